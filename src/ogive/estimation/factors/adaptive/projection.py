"""The M-step's view of items whose expected counts are known only along their own lines."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import NoReturn

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.families.base import Family
from ogive.families.term import Term
from ogive.model.factors import family_of
from ogive.model.parts import ItemSet


@dataclass(frozen=True, eq=False)
class Projected(Term):
    """An expected log-likelihood with the exact gradient at `start`, and about the right shape around it.

    The factors are regressed on the item's line. A change of slopes is then a stretch and a shift of that
    line, which the counts judge, and a remainder across it, whose effect is taken as quadratic.
    """

    items: ItemSet
    start: Floats
    """(J, P)."""
    on_line: Floats
    """(J, base's P) the base family's values at `start`."""
    carry: Floats
    """(J, P, base's P) how those follow the values."""
    pull: Floats
    """(J, P) the gradient of the remainder."""
    firmness: Floats
    """(J, P, P) its curvature."""
    totals: Floats
    """(J,) answers."""

    @classmethod
    def of(
        cls, items: ItemSet, on_line: Floats, nodes: Floats, counts: Floats, moments: Floats, pulls: Floats
    ) -> Projected:
        """From (J, D + 1, D + 1) moments of (1, theta) among answerers, and (J, D) gradients in slopes."""
        family = family_of(items)
        base, own, n = family.base, np.array(family.factors), family.n_slopes
        totals = np.maximum(moments[:, 0, 0], 1e-300)
        means = moments[:, 0, 1 + own] / totals[:, None]
        spread = (
            moments[:, 1 + own[:, None], 1 + own] / totals[:, None, None] - means[:, None] * means[..., None]
        )
        slopes = items.values[:, :n] / on_line[:, :1]
        shared = (spread @ slopes[:, :, None])[:, :, 0]
        variances = (shared * slopes).sum(axis=1, keepdims=True) + (nodes[1, 0] - nodes[0, 0]) ** 2
        middles = counts.sum(axis=0) @ nodes / totals[:, None]

        carry = np.zeros((*items.values.shape, on_line.shape[1]))
        carry[:, n:, 1:] = np.eye(on_line.shape[1] - 1)
        carry[:, :n, 0] = shared / variances
        carry[:, :n, base.intercepts] = (means - shared / variances * middles)[:, :, None]
        gradient, information = base.scoring(on_line, nodes, counts)
        along = information[:, base.intercepts, base.intercepts].sum(axis=(1, 2), keepdims=True)
        pull, firmness = np.zeros(items.values.shape), np.zeros((*carry.shape[:2], carry.shape[1]))
        pull[:, :n] = pulls[:, own] - (carry[:, :n] @ gradient[:, :, None])[:, :, 0]
        firmness[:, :n, :n] = along * (spread - carry[:, :n, :1] * shared[:, None])
        return cls(items, items.values, on_line, carry, pull, firmness, totals)

    @property
    def names(self) -> tuple[str, ...]:
        return self.items.family.names

    def of_rows(self, rows: slice | Ints) -> Projected:
        return replace(self, **{each.name: getattr(self, each.name)[rows] for each in fields(self)[1:]})

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        on_line, pull = self._moved(values)
        remainder = ((self.pull + pull) * (values - self.start)).sum(axis=1) / 2
        return self._base.log_table(on_line, nodes) + (remainder / self.totals)[:, None]

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        on_line, pull = self._moved(values)
        gradient, information = self._base.scoring(on_line, nodes, counts)
        return (
            (self.carry @ gradient[:, :, None])[:, :, 0] + pull,
            self.carry @ information @ self.carry.mT + self.firmness,
        )

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("Counts along a line serve only the M-step.")

    gradients = rescaled = _refuse

    @property
    def _base(self) -> Family:
        return family_of(self.items).base

    def _moved(self, values: Floats) -> tuple[Floats, Floats]:
        """The base family's values, and the gradient of the remainder."""
        change = (values - self.start)[:, None]
        return self.on_line + (change @ self.carry)[:, 0], self.pull - (change @ self.firmness)[:, 0]
