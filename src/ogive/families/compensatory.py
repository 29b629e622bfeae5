"""Items on several factors: any one-slope family, with a . theta in place of a * theta (Reckase, 2009)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from ogive.arrays import Floats
from ogive.errors import ModelError
from ogive.families.base import Family, Flag
from ogive.families.graded import Graded
from ogive.families.priors import Prior


def needs_one_trait(*_: Any, **__: Any) -> NoReturn:
    """Stands in for any method that several factors or skills do not have."""
    raise ModelError(
        "This works with one trait, but the model has several factors or skills. Fit the items of one factor "
        "by themselves for it, as in ogive.fit(ogive.read(source, items=[...]))."
    )


@dataclass(frozen=True)
class OnFactors(Family):
    """Items that depend on some columns of the nodes. Whatever assumes one trait is refused here."""

    factors: tuple[int, ...] = ()

    start = trait_derivatives = information = bends = slopes = rescaled = locations = needs_one_trait

    @property
    def first_factor(self) -> int:
        return self.factors[0]

    def coordinates(self, nodes: Floats) -> Floats:
        """(Q, own factors)."""
        if nodes.shape[1] <= max(self.factors[-1], 1):
            needs_one_trait()
        return nodes[:, self.factors]


@dataclass(frozen=True)
class Compensatory(OnFactors):
    """A slope for each of `factors`, named by the factor's number, then the other parameters of `base`."""

    base: Family = field(default_factory=Graded)
    nested: bool = False
    """Whether the first factor is a general one, on which the item is then located."""

    @classmethod
    def of(cls, base: Family, factors: tuple[int, ...], *, nested: bool = False) -> Compensatory:
        return cls(base.n_categories, factors, base, nested)

    def __post_init__(self) -> None:
        for name in "key", "extras", "binary", "logistic":
            object.__setattr__(self, name, getattr(self.base, name))

    @property
    def n_slopes(self) -> int:
        return len(self.factors)

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return self.base.bounds

    def labels(self, letter: str, scores: tuple[int, ...]) -> tuple[str, ...]:
        return (*(f"a{factor + 1}" for factor in self.factors), *self.base.labels(letter, scores)[1:])

    def weak_priors(self, n_options: int | None) -> dict[str, Prior]:
        return self.base.weak_priors(n_options)

    def flags(self, values: Floats, tally: Floats, points: Floats | None) -> list[Flag]:
        return self.base.flags(self.on_line(values), tally, points)

    def steepness(self, values: Floats) -> Floats:
        return np.linalg.norm(values[:, : self.n_slopes], axis=1)

    def derived(self, values: Floats) -> dict[str, Floats]:
        """The slope on the only or general factor, or else in the steepest direction."""
        return {"a": values[:, 0] if self.n_slopes == 1 or self.nested else self.steepness(values)}

    def to_reported(self, values: Floats) -> Floats:
        """With locations in the direction of `a`. In the steepest they are Reckase's difficulty."""
        along = np.column_stack([self.derived(values)["a"], values[:, self.n_slopes :]])
        return np.hstack([values[:, : self.n_slopes], self.base.to_reported(along)[:, 1:]])

    def reported_jacobian(self, values: Floats) -> Floats:
        slopes, length, n = values[:, : self.n_slopes], self.derived(values)["a"][:, None], self.n_slopes
        inner = self.base.reported_jacobian(np.hstack([length, values[:, n:]]))
        jacobian = self.plain_jacobian(values)
        jacobian[:, n:, n:] = inner[:, 1:, 1:]
        with np.errstate(divide="ignore", invalid="ignore"):
            jacobian[:, n:, :n] = (
                inner[:, 1:, :1] * (np.eye(1, n) if self.nested else slopes / length)[:, None]
            )
        return jacobian

    def on_line(self, values: Floats) -> Floats:
        """The values of `base` that give the same curves along each item's own line a . theta."""
        return np.column_stack([np.ones(len(values)), values[:, self.n_slopes :]])

    def lines(self, values: Floats, nodes: Floats) -> Floats:
        """(J, 1, Q) a . theta, which `base` takes as nodes that differ by item."""
        return (values[:, : self.n_slopes] @ self.coordinates(nodes).T)[:, None]

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        return self.base.log_table(self.on_line(values), self.lines(values, nodes))

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        others, along = self._gradients(values, nodes)
        return np.concatenate([along * self.coordinates(nodes).T[:, None, None], others])

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        # A slope's derivative is that along the line times a coordinate, so no array needs a row for each.
        others, along = self._gradients(values, nodes)
        x, n = self.coordinates(nodes), self.n_slopes
        weighted = others * (counts.sum(axis=0) * np.exp(self.log_table(values, nodes)))
        with_line = np.einsum("pkjq,kjq->jpq", weighted, along)
        gradient = np.hstack(
            [np.einsum("kjq,kjq->jq", along, counts) @ x, np.einsum("pkjq,kjq->jp", others, counts)]
        )
        information = np.empty((*values.shape, values.shape[1]))
        information[:, :n, :n] = (with_line[:, : self.n_categories - 1].sum(axis=1)[:, None] * x.T) @ x
        information[:, n:, :n] = with_line @ x
        information[:, :n, n:] = information[:, n:, :n].mT
        information[:, n:, n:] = (weighted.transpose(1, 2, 0, 3) @ others.transpose(1, 2, 3, 0)).sum(axis=0)
        return gradient, information

    def peak_information(self, values: Floats) -> Floats:
        """(J,) the most information that each item has about its own line."""
        unit = self.on_line(values)
        return self.base.information(unit, -unit[:, self.base.intercepts]).max(axis=1)

    def _gradients(self, values: Floats, nodes: Floats) -> tuple[Floats, Floats]:
        """Derivatives in all but the slopes, and (K, J, Q) along the line, which moves every intercept."""
        others = self.base.gradients(self.on_line(values), self.lines(values, nodes))[1:]
        return others, others[: self.n_categories - 1].sum(axis=0)
