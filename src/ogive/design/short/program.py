"""Test assembly as a mixed-integer linear program (van der Linden, 2005).

The columns are each form's items, then its auxiliaries, and last a cost that every form bounds from below.
A population's mean error variance is convex in the information, so tangents bound it from below: any bound
on the cost holds for the true variance too, and it is exact wherever a tangent touches.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.design.short.goal import Goal
from ogive.design.short.rules import Rule
from ogive.design.short.solver_output import without_stray_lines
from ogive.design.short.waiting import awaited

_AROUND = np.exp([-1.2, -0.5, -0.25, -0.12, -0.05, 0, 0.05, 0.12, 0.25, 0.5, 1.2])[:, None]
_INFEASIBLE = 2


@dataclass(frozen=True, eq=False)
class Program:
    goal: Goal
    information: Floats
    """(items, Q)"""
    rules: Sequence[Rule]
    forms: int
    shared: Bools
    """(items,) those that several forms may have."""
    scale: float = 1.0
    """About the best precision, and for the weakest point no less. It keeps the cost near 1 in size."""
    tangents: Floats | None = None
    """(T, Q) values of 1 + information."""

    def around(self, information: Floats) -> Program:
        """With tangents at and on both sides of this (Q,) test information, in place of any others."""
        return replace(self, tangents=_AROUND * (1 + information))

    def touching(self, information: Floats) -> Program:
        """With more tangents, which make it exact for forms of this (forms, Q) information."""
        assert self.tangents is not None
        return replace(self, tangents=np.vstack([self.tangents, 1 + information]))

    def precision(self, cost: float) -> float:
        if self.goal.shares is None:
            return -cost * self.scale
        return self.scale / cost if cost > 0 else math.inf

    def cost(self, precision: float) -> float:
        return -precision / self.scale if self.goal.shares is None else self.scale / precision

    def relaxed(self, items: Ints, target: float | None = None) -> tuple[float, Floats, Floats] | None:
        """The average form, with fractions of `items`: the least cost or, to reach a `target`, length.

        Also each item's fraction, and the least that taking it adds to the cost. None if there is none.
        """
        from scipy import sparse
        from scipy.optimize import linprog

        matrix, low, high = self._rows(items)
        bounds: Any = np.tile([-np.inf, np.inf], (matrix.shape[1], 1))
        bounds[: len(items), 0], bounds[: len(items), 1] = 0, np.where(self.shared[items], 1, 1 / self.forms)
        costs = np.zeros(len(bounds))
        if target is None:
            costs[-1] = 1
        else:
            costs[: len(items)], bounds[-1, 1] = 1, self.cost(target)
        equal = low == high
        above, below = np.isfinite(high) & ~equal, np.isfinite(low) & ~equal
        found: Any = linprog(
            costs,
            sparse.vstack([matrix[above], -matrix[below]]),
            np.r_[high[above], -low[below]],
            matrix[equal],
            low[equal],
            bounds,
            options={"presolve": False},
        )
        if not found.success:
            return None
        return float(found.fun), found.x[: len(items)], found.lower.marginals[: len(items)] / self.forms

    def solved(
        self, items: Ints, seconds: float, gap: float, tick: Callable[[], object]
    ) -> tuple[Bools | None, float]:
        """The best (forms, all items) choice from `items` that was found, and a bound on any one's cost."""
        from scipy import sparse
        from scipy.optimize import Bounds, LinearConstraint, milp

        block, low, high = self._rows(items)
        forms, width = self.forms, block.shape[1] - 1
        each, every = sparse.eye_array(forms), np.ones((forms, 1))
        once = sparse.eye_array(len(items), width, format="csr")[~self.shared[items] & (forms > 1)]
        matrix = sparse.block_array(
            [
                [sparse.kron(each, block[:, :-1]), sparse.kron(every, block[:, -1:])],
                [sparse.kron(every.T, once), None],
            ],
            format="csc",
        )
        matrix.eliminate_zeros()
        ones = np.ones(once.shape[0])
        binary = np.r_[np.tile(np.arange(width) < len(items), forms), False]
        solve = partial(
            milp,
            np.r_[np.zeros(forms * width), 1.0],
            integrality=binary,
            bounds=Bounds(np.where(binary, 0, -np.inf), np.where(binary, 1, np.inf)),
            constraints=LinearConstraint(
                matrix, np.r_[np.tile(low, forms), 0 * ones], np.r_[np.tile(high, forms), ones]
            ),
            options={"time_limit": seconds, "mip_rel_gap": gap, "presolve": False},
        )
        with without_stray_lines():
            found = awaited(solve, tick)
        if found.x is None:
            return None, math.inf if found.status == _INFEASIBLE else -math.inf
        chosen = np.zeros((forms, len(self.information)), dtype=bool)
        chosen[:, items] = found.x[binary].reshape(forms, -1) > 0.5
        return chosen, float(found.mip_dual_bound)

    def possible(self, rules: Sequence[Rule], seconds: float, tick: Callable[[], object]) -> bool:
        """Whether forms of any precision keep to `rules`, or at least were not shown not to."""
        blank = np.zeros((len(self.information), 1))
        bare = Program(replace(self.goal, shares=None), blank, rules, self.forms, self.shared)
        return bare.solved(np.arange(len(blank)), seconds, 1.0, tick)[1] < math.inf

    def members(self, items: Ints) -> Any:
        """Sparse (rules, items), with 1 where a rule counts an item."""
        from scipy import sparse

        members = np.concatenate([np.zeros(0, dtype=int), *(rule.items for rule in self.rules)])
        starts = np.cumsum([0, *(len(rule.items) for rule in self.rules)])
        return sparse.csr_array(
            (np.ones(len(members)), members, starts), shape=(len(self.rules), len(self.information))
        )[:, items]

    def _rows(self, items: Ints) -> tuple[Any, Floats, Floats]:
        """One form's constraints, and their lower and upper bounds."""
        from scipy import sparse

        counts = self.members(items)
        matrix, low, high = self._cost_rows(self.information[items].T)
        counts.resize((len(self.rules), matrix.shape[1]))
        return (
            sparse.vstack([counts, matrix], format="csr"),
            np.r_[[rule.least or -np.inf for rule in self.rules], low],
            np.r_[[rule.most for rule in self.rules], high],
        )

    def _cost_rows(self, information: Floats) -> tuple[Any, Floats, Floats]:
        from scipy import sparse

        n = len(information)
        if self.goal.shares is None:
            # No item can give a point more than the best precision, and saying so tightens the relaxation.
            rows = np.c_[np.minimum(information / self.scale, 1), np.ones(n)]
            return sparse.csr_array(rows), np.zeros(n), np.full(n, np.inf)
        assert self.tangents is not None
        # The auxiliaries are 1 + information and its reciprocal, each relative to its usual size.
        usual = np.median(self.tangents, axis=0)
        at = (self.tangents / usual).ravel()
        node = sparse.vstack([sparse.eye_array(n)] * len(self.tangents))
        variance = sparse.coo_array(-self.scale * self.goal.shares[None] / usual)
        blocks: Any = [
            [sparse.coo_array(-information / usual[:, None]), sparse.eye_array(n), None, None],
            [None, sparse.diags_array(at**-2) @ node, node, None],
            [None, None, variance, sparse.eye_array(1)],
        ]
        return (
            sparse.block_array(blocks),
            np.r_[1 / usual, 2 / at, 0],
            np.r_[1 / usual, np.full(len(at) + 1, np.inf)],
        )
