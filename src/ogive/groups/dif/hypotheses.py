"""Fits that differ from each other only in which item parameters the groups share.

The log-likelihood is a sum over groups, each with its own copy of every cell, and a hypothesis only says
which copies are equal. So one observed information per group serves all the neighbours of a fit, and
quasi-Newton steps from it reach each of them in a pass or two.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.densities.grid import Nodes
from ogive.estimation.climbing.blockwise import bounded_step
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import FIXED, all_free, flattened
from ogive.estimation.climbing.point import Point
from ogive.estimation.climbing.runaway import STEEP
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.shortcuts import distinct_patterns
from ogive.estimation.precision.uncertainty import Estimation
from ogive.model.parts import Trait

_MOST_STEPS = 120
_RENEWAL = 8
"""Steps after which the information is computed anew."""
_UNNOTICED = 0.3
"""A change in the values too small to matter to the grids."""
_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class State:
    """(groups, cells) values, and the log-likelihood plus log prior there with its gradient."""

    values: Floats
    grids: tuple[Nodes, ...]
    objective: float
    gradient: Floats
    converged: bool = True


class Hypothesis:
    """Which free parameter each of the (groups, cells) copies is."""

    def __init__(self, leader: Ints) -> None:
        self.free = leader != FIXED
        self.leaders, places = np.unique(leader[self.free], return_inverse=True)
        self.size = len(self.leaders)
        self.places = np.full(leader.shape, self.size)
        self.places[self.free] = places

    def gathered(self, by_copy: Floats) -> Floats:
        return np.bincount(self.places.ravel(), by_copy.ravel(), self.size + 1)[:-1].astype(float)

    def scattered(self, by_parameter: Floats) -> Floats:
        """Along the first axis, from parameters to (groups, cells). Fixed copies get 0."""
        return np.concatenate([by_parameter, np.zeros((1, *by_parameter.shape[1:]))])[self.places]

    def matrix(self, by_group: Floats) -> Floats:
        """(parameters, parameters) from (groups, cells, cells)."""
        side = self.size + 1
        entries = self.places[:, :, None] * side + self.places[:, None]
        return np.bincount(entries.ravel(), by_group.ravel(), side**2).reshape(side, side)[:-1, :-1] * 1.0


def testable_cells(pooled: Estimation) -> tuple[Bools, Bools]:
    """(cells,) the slopes and the intercepts that may differ by group: those neither fixed nor tied."""
    table = pooled.solution.parameters
    slopes, intercepts = np.zeros((2, len(table.leader)), dtype=bool)
    for each, section in zip(pooled.likelihood.indicators.sets, table.sections, strict=False):
        slopes[section.cells[:, : each.family.n_slopes]] = True
        intercepts[section.cells[:, each.family.intercepts]] = True
    alone = table.free & ~table.ties.any(axis=1)
    return slopes & alone, intercepts & alone


class Groups:
    """The likelihood of a fit in which all items are shared, taken apart by group.

    Each group's copy of a cell bears an equal share of that cell's prior. Freeing an item then adds no prior,
    so hypotheses stay nested and their objectives can be compared.
    """

    def __init__(self, pooled: Estimation) -> None:
        whole, table, trait = (
            pooled.likelihood.indicators,
            pooled.solution.parameters,
            pooled.likelihood.trait,
        )
        assert whole.groups is not None
        self.sampling, self.reference = pooled.sampling, trait.reference
        self.rows = [np.flatnonzero(whole.groups == group) for group in range(whole.n_groups)]
        self.likelihoods = []
        for rows in self.rows:
            cells = whole.cells.take_persons(rows)
            weights = None if whole.weights is None else whole.weights[rows]
            if self.sampling is None:
                cells, weights = distinct_patterns(cells, weights)
            self.likelihoods.append(Likelihood(Indicators(cells, whole.sets, weights), Trait.normal()))

        *of_items, of_trait = table.sections
        self.table = all_free([each.term for each in table.sections], [*(e.n_rows for e in of_items), 1])
        on_items = ((prior, cells[cells < of_trait.start]) for prior, cells in table.priors)
        self._priors = replace(self.table, priors=tuple(on_items))
        origins = np.hstack([np.tile(np.arange(of_trait.start), (len(self.rows), 1)), of_trait.cells])
        self._copies = np.arange(origins.size).reshape(origins.shape)
        self._shared = table.leader[origins]
        self._shared[:, -2:] = np.where(table.free[of_trait.cells], self._copies[:, -2:], FIXED)
        # A group has no value of its own for an item that it did not answer, and takes the reference's.
        self._answered = np.ones(origins.shape, dtype=bool)
        for answered, likelihood in zip(self._answered, self.likelihoods, strict=True):
            seen = likelihood.indicators.cells.tally(likelihood.indicators.weights).sum(axis=1) > 0
            for each, section in zip(whole.sets, of_items, strict=True):
                answered[section.cells] = seen[each.items, None]
        self._copies = np.where(self._answered, self._copies, self._copies[self.reference])
        values = pooled.solution.point.values[origins]

        self.slopes, self.intercepts = (each[origins[0]] for each in testable_cells(pooled))
        # A slope that runs away in one group stops where more steepness would add next to nothing.
        limit = np.where(self.slopes, np.maximum(STEEP, 1.5 * np.abs(values)), np.inf)
        low, high = table.support
        self.lower = np.maximum(np.maximum(table.lower, low)[origins], -limit)
        self.upper = np.minimum(np.minimum(table.upper, high)[origins], limit)
        grids = tuple(
            each.first_grid(self.table, own) for each, own in zip(self.likelihoods, values, strict=True)
        )
        self.pooled = self._evaluate(values, grids)[0]

    def hypothesis(self, own: Bools) -> Hypothesis:
        """The one under which each group has its `own` value of these (cells,)."""
        return Hypothesis(np.where(own, self._copies, self._shared))

    def focal(self, cells: Bools | Ints) -> Ints:
        """The groups, apart from the reference, that answered the item with these `cells`."""
        return np.setdiff1d(np.flatnonzero(self._answered[:, cells].all(axis=1)), self.reference)

    def information(self, state: State) -> Floats:
        """(groups, cells, cells) minus the objective's second derivatives."""
        return np.array(
            [
                likelihood.observed_information(self.table, own, grid)
                + np.diag(self._priors.prior_derivatives(own)[1] / len(self.rows))
                for likelihood, own, grid in zip(self.likelihoods, state.values, state.grids, strict=True)
            ]
        )

    def times(self, state: State, direction: Floats) -> Floats:
        """The information times a (groups, cells) `direction`, in one pass from a state that `at` gave."""
        step = _NUDGE / np.abs(direction).max()
        nudged = self._evaluate(state.values + step * direction, state.grids)[0]
        return (state.gradient - nudged.gradient) / step

    def updated(self, information: Floats, state: State, cells: Ints) -> Floats:
        """A nearby fit's `information`, with the rows and columns of these `cells` taken anew by `times`."""
        information, places = information.copy(), np.arange(state.values.shape[1])
        for cell in cells.tolist():
            information[:, cell] = information[:, :, cell] = self.times(state, 1.0 * (places == cell))
        return information

    def maximise(self, hypothesis: Hypothesis, start: State, information: Floats, tolerance: float) -> State:
        """Climb by BFGS steps from a `start` with this `information`, until less than `tolerance` is to gain.

        The last step is taken on trust: its predicted gain is added, and the gradient is that before it.
        """
        state, points = self._feasible(hypothesis, start, information)
        matrix, checked = hypothesis.matrix(information), start.values
        for count in range(1, _MOST_STEPS):
            gradient = hypothesis.gathered(state.gradient)
            matrix, step = self._step(hypothesis, state, matrix)
            gain = float(gradient @ step - step @ matrix @ step / 2)
            # A long climb is on a ridge, where the predicted gain falls short of the real one.
            arrived = gain < (tolerance if count < 4 else min(tolerance, 2e-5))
            moved = None if arrived else self._uphill(state, hypothesis.scattered(step))
            if moved is not None:
                step = (moved[0].values - state.values).flat[hypothesis.leaders]
                state, points = moved
                fall, expected = gradient - hypothesis.gathered(state.gradient), matrix @ step
                if count % _RENEWAL == 0:
                    matrix = hypothesis.matrix(self.information(state))
                elif fall @ step > 0.01 * (expected @ step) > 0:
                    matrix += np.outer(fall, fall / (fall @ step))
                    matrix -= np.outer(expected, expected / (expected @ step))
            if points and np.abs(state.values - checked).max() > _UNNOTICED:
                checked, grids = state.values, self._suited(state, points)
                if grids != state.grids:
                    state, points = self._evaluate(state.values, grids)
                    continue
            if arrived:
                values = state.values + hypothesis.scattered(step) * (np.abs(step).max() < _UNNOTICED / 10)
                return replace(state, values=values, objective=state.objective + gain, converged=True)
            if moved is None:
                break
        return replace(state, converged=gain < 0.01)

    def at(self, state: State) -> State:
        """`state` with its objective and gradient exact, as a start needs them."""
        return replace(self._evaluate(state.values, state.grids)[0], converged=state.converged)

    def _feasible(
        self, hypothesis: Hypothesis, start: State, information: Floats
    ) -> tuple[State, list[Point]]:
        """`start`, with copies that must now be equal at a mean that favours the better determined."""
        leading = hypothesis.scattered(start.values.flat[hypothesis.leaders])
        apart = hypothesis.free & (leading != start.values)
        if not apart.any():
            return start, []
        # One weight for each group keeps an item's thresholds in order.
        cells = apart.any(axis=0)
        weights = np.abs(np.einsum("gcc->gc", information))[:, cells].sum(axis=1, keepdims=True) + 1e-9
        weights = np.broadcast_to(weights, apart.shape)
        means = hypothesis.scattered(
            hypothesis.gathered(start.values * weights) / hypothesis.gathered(weights)
        )
        return self._evaluate(np.where(cells & hypothesis.free, means, start.values), start.grids)

    def _step(self, hypothesis: Hypothesis, state: State, matrix: Floats) -> tuple[Floats, Floats]:
        """The matrix, made positive definite if need be, and the Newton step within bounds."""
        from scipy.linalg.lapack import dposv

        def solve(gradient: Floats, movable: Bools) -> Floats:
            solved = np.zeros(len(gradient))
            part = matrix if movable.all() else matrix[np.ix_(movable, movable)]
            _, solved[movable], failed = dposv(part, gradient[movable])
            if failed:
                raise np.linalg.LinAlgError
            return solved

        down, up = ((limit - state.values).flat[hypothesis.leaders] for limit in (self.lower, self.upper))
        arguments = hypothesis.gathered(state.gradient), np.ones(hypothesis.size, dtype=bool), (down, up)
        try:
            return matrix, bounded_step(solve, matrix.dot, *arguments)
        except np.linalg.LinAlgError:
            strengths, directions = np.linalg.eigh(matrix)
            matrix = (directions * np.maximum(np.abs(strengths), 1e-4)) @ directions.T
            return matrix, bounded_step(solve, matrix.dot, *arguments)

    def _uphill(self, state: State, step: Floats) -> tuple[State, list[Point]] | None:
        step = step / max(1, (np.abs(step) / (1 + np.abs(state.values) / 2)).max())
        for attempt in range(12):
            trial = self._evaluate(state.values + step * 0.4**attempt, state.grids)
            if trial[0].objective > state.objective:
                return trial
        return None

    def _evaluate(self, values: Floats, grids: tuple[Nodes, ...]) -> tuple[State, list[Point]]:
        points, gradient, objective = [], np.zeros(values.shape), 0.0
        for likelihood, own, grid, row in zip(self.likelihoods, values, grids, gradient, strict=True):
            points.append(point := likelihood.evaluate(self.table, own, grid))
            objective += point.loglik + self._priors.log_prior(own).sum() / len(values)
            if not np.isfinite(objective):
                break
            terms = zip(self.table.sections, self.table.split(own), point.nodes, point.counts, strict=True)
            row += flattened([each.term.scoring(part, at, counts)[0] for each, part, at, counts in terms])
            row += self._priors.prior_derivatives(own)[0] / len(values)
        return State(values, grids, objective, gradient), points

    def _suited(self, state: State, points: list[Point]) -> tuple[Nodes, ...]:
        return tuple(
            likelihood.suited_grid(self.table, own, point)
            for likelihood, point, own in zip(self.likelihoods, points, state.values, strict=True)
        )
