"""A user's own family, from one probability function. Its derivatives are five-point differences."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from ogive.arrays import Floats
from ogive.errors import ModelError
from ogive.families.base import Family, cumulative_start
from ogive.families.catalogue import FAMILIES, RECIPES, Recipe
from ogive.families.priors import Prior, PriorLike, as_prior

_FLOOR = 1e-10
"""Added to every probability: 1 - P has few digits below this, and a log-likelihood cannot hold a 0."""
_ROUNDING = 1e-12
_STEP = 2e-3
_STENCIL = np.arange(-2.0, 3.0)
_TO_QUARTIC = np.linalg.inv(np.vander(_STENCIL, increasing=True))
_NAME = re.compile(r"[a-z]([a-z0-9_]*[a-z])?")
_TAKEN = re.compile(r"[abdnt]|theta|mean|sd|item|status|family|discrimination|location|(se|log)_.*")


def custom_family(
    name: str,
    probability: Callable[..., Any],
    *,
    ordered: bool = False,
    start: Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    priors: Mapping[str, PriorLike] | None = None,
) -> Recipe:
    """A model of your own, which `ogive.fit` and `Model.from_items` take in place of a model's name.

    Args:
        name: What reports and model files call it.
        probability: `probability(theta, a, b, **extras)`, the chance of a 1, for NumPy arrays of one shape.
            It may use theta, a and b only as a * (theta - b).
        ordered: Whether it is for ordered categories. Then `b` has one more axis, the first, for the K - 1
            thresholds, and the function returns the K categories' probabilities along its first axis.
        start: The starting value of each extra parameter, such as `{"c": 0.2}`.
        bounds: The lowest and highest value of any extra, such as `{"c": (0, 1)}`.
        priors: The default prior of any extra, such as `{"c": "beta(3, 9)"}`.
    """
    if not (isinstance(name, str) and name.strip() and name.isprintable() and callable(probability)):
        raise ModelError('Give a name and then a function, as in custom_family("probit", probability).')
    name = name.strip()
    if name.lower() in ("auto", *RECIPES, *FAMILIES):
        raise ModelError(f'{name!r} is the name of a built-in model. Choose another, such as "my {name}".')
    if not all(each is None or isinstance(each, Mapping) for each in (start, bounds, priors)):
        raise ModelError('`start`, `bounds` and `priors` are dicts by parameter, such as start={"c": 0.2}.')
    start, bounds = dict(start or {}), dict(bounds or {})
    defaults = {extra: as_prior(prior) for extra, prior in (priors or {}).items()}
    for extra in {**bounds, **defaults, **start}:
        bounds[extra] = _range(extra, start.get(extra), bounds.get(extra), defaults.get(extra))
    traits = {
        "key": name,
        "binary": not ordered,
        "extras": tuple(start),
        "function": staticmethod(probability),
    }
    kind = type("Custom", (Custom,), traits | {"first_values": start, "ranges": bounds, "priors": defaults})
    if not ordered:
        kind().verify()
    return Recipe(name, name, name, "a user-defined response function", kind)


def _range(extra: str, start: Any, bounds: Any, prior: Prior | None) -> tuple[float, float]:
    """An extra's bounds, which by default are its prior's, or 0 and 1 for the asymptotes c and u."""
    if not isinstance(extra, str) or not _NAME.fullmatch(extra) or _TAKEN.fullmatch(extra):
        raise ModelError(
            f"An extra parameter cannot be called {extra!r}. Use a lower-case name that ends in a letter and "
            "is not already a column of the item table, such as c or shape."
        )
    support = prior.support if prior else (-math.inf, math.inf)
    widest = (max(support[0], 0.0), min(support[1], 1.0)) if extra in ("c", "u") else support
    try:
        low, high = map(float, widest if bounds is None else bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if not widest[0] <= low < high <= widest[1]:
        raise ModelError(
            f"The bounds of {extra} are {bounds!r}. Give (lowest, highest), within {widest[0]:g} and "
            f"{widest[1]:g}. A prior limits them, and c and u are always probabilities."
        )
    if not (isinstance(start, Real) and low < float(start) < high):
        raise ModelError(f"The start of {extra} is {start!r}. Give `start` one between {low:g} and {high:g}.")
    return low, high


class Custom(Family):
    """Probabilities are a function of the logits z = a * theta + d and of the extras."""

    logistic = False
    function: ClassVar[Callable[..., Any]]
    first_values: ClassVar[dict[str, float]]
    ranges: ClassVar[dict[str, tuple[float, float]]]
    priors: ClassVar[dict[str, Prior]]

    def __init__(self, n_categories: int = 2) -> None:
        super().__init__(n_categories)
        if not self.binary:
            self.verify()

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return self.ranges

    def weak_priors(self, n_options: int | None) -> dict[str, Prior]:
        return self.priors

    def start(self, shares: Floats, loadings: Floats) -> Floats:
        extras = np.tile(list(self.first_values.values()), (len(shares), 1))
        return np.hstack([cumulative_start(shares, loadings), extras])

    def bends(self, values: Floats) -> tuple[Floats, Floats]:
        # A curve with thin tails, such as the probit, bends like a logistic one of twice its slope.
        slopes, intercepts = super().bends(values)
        return np.hstack([slopes, 2 * slopes]), np.hstack([intercepts, 2 * intercepts])

    def sharpness(self, values: Floats, information: Floats) -> Floats:
        # A logistic curve's information peaks at a^2 / 4. Lopsided curves need a finer grid than that says.
        return np.maximum(np.abs(values[:, 0]), 3 * np.sqrt(information.max(axis=1)))

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        chances = self._chances(values, nodes)
        valid = np.where(chances >= -_ROUNDING, np.maximum(chances, 0), np.nan)
        return np.log((valid + _FLOOR) / (1 + self.n_categories * _FLOOR))

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        return self._rises(values, nodes) / self._floored(values, nodes)

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        rises, chances = self._rises(values, nodes), self._floored(values, nodes)
        # As in the 3PL, the small addition keeps the far tails from holding an asymptote on its bound.
        weighted = rises * (counts.sum(axis=0) / (chances + 1e-4))
        return np.einsum("pkjq,kjq->jp", rises, counts / chances), np.einsum(
            "pkjq,rkjq->jpr", weighted, rises
        )

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        gradients, ratios = self.gradients(values, nodes), counts / self._floored(values, nodes)
        bends = self._partials(lambda at: (self._rises(at, nodes) * ratios).sum(axis=1), values, nodes)
        curvature = np.einsum("pkjq,rkjq->jpr", gradients * counts, gradients) - bends.sum(axis=3).T
        return (curvature + curvature.mT) / 2

    def trait_derivatives(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        nodes, shift = theta[:, None], np.zeros(values.shape[1])
        shift[self.intercepts] = _STEP
        around = np.array([self._chances(values + place * shift, nodes) for place in _STENCIL])
        rise, half_bend = np.tensordot(_TO_QUARTIC[1:3], around - around[2], 1)
        # Where a curve has levelled off, its differences are rounding errors of either sign.
        scale = (np.abs(rise) + np.abs(half_bend) > 2e-15) / (np.maximum(around[2], 0) + _FLOOR)
        first = rise * scale * values[:, :1] / _STEP
        return first, 2 * half_bend * scale * (values[:, :1] / _STEP) ** 2 - first**2

    def verify(self) -> None:
        """Refuse a function that the engine would fit wrongly, trying it at the extras' starting values."""
        owner, size = f"The function of the family {self.key!r}", self.n_categories
        locations = np.linspace(-1, 1, size + 1)[1:-1] + 0.3
        reported = np.array([[a, *locations, *self.first_values.values()] for a in (1.0, 1.7)])
        values, theta = self.from_reported(reported), np.sinh(np.linspace(-6.5, 6.5, 131))
        chances = self._chances(values, theta[:, None])
        valid = (chances >= -_ROUNDING).all(axis=0) & (np.abs(chances.sum(axis=0) - 1) < 1e-9)
        if not valid.all():
            row, node = min(np.argwhere(~valid).tolist(), key=lambda place: abs(theta[place[1]]))
            shown = ", ".join(f"{chance:.6g}" for chance in chances[self.binary :, row, node])
            raise ModelError(
                f"{owner} gives {shown} at theta = {theta[node]:.3g} and a = {values[row, 0]:g}. It must "
                f"give {'a probability from 0 to 1' if self.binary else 'probabilities that sum to 1'}."
            )
        near = np.abs(theta) < 4
        direct = self._called(theta[near], reported[:, :1], locations[:, None, None], reported)
        if not np.allclose(direct, chances[:, :, near], rtol=0, atol=1e-9):
            raise ModelError(
                f"{owner} must use theta, a and b only as a * (theta - b), so that the trait's origin and "
                "unit are free to choose. Write it in z = a * (theta - b), and any other shape as an extra."
            )
        fine = np.arange(-10, 10, _STEP)
        roughness = np.abs(np.diff(self._chances(values[:1], fine[:, None]), 4)).max(axis=(0, 1))
        if not roughness.max() < 1e-6:
            raise ModelError(
                f"{owner} has a jump or a corner near theta = {fine[roughness.argmax() + 2]:.2f} (a = 1). "
                "Standard errors and scores need a smooth curve, so write it without clipping or steps."
            )
        steps = np.diff(np.arange(size) @ chances[:, 0])
        if not steps.sum() > max(-steps[steps < 0].sum(), 1e-6):
            raise ModelError(
                f"{owner} must give higher scores at a higher theta when a is positive. It may dip on the "
                "way, but flat, falling and single-peaked (unfolding) curves cannot be fitted."
            )

    def _called(self, theta: Floats, a: Floats | float, b: Floats, values: Floats) -> Floats:
        """(K, J, Q) from the user's function, which gets arrays of one shape that it is free to change."""
        shape = (len(values), theta.shape[-1])
        thresholds = np.full((self.n_categories - 1, *shape), b)
        columns = zip(self.extras, values[:, self.intercepts.stop :].T, strict=True)
        extras = {extra: np.full(shape, column[:, None]) for extra, column in columns}
        given = np.full(shape, theta), np.full(shape, a), thresholds[0] if self.binary else thresholds
        try:
            with np.errstate(all="ignore"):
                chances = np.asarray(type(self).function(*given, **extras), dtype=float)
        except (TypeError, ValueError, IndexError, ArithmeticError) as error:
            raise ModelError(
                f"The function of the family {self.key!r} failed when given NumPy arrays for "
                f"({', '.join(['theta', 'a', 'b', *self.extras])}): {error}. Use NumPy's functions, such as "
                "np.exp and np.where, and give each extra parameter a `start`."
            ) from error
        if chances.shape != (wanted := shape if self.binary else (self.n_categories, *shape)):
            raise ModelError(
                f"The function of the family {self.key!r} gave shape {chances.shape} for thetas of shape "
                f"{shape}, not {wanted}. Return the chance of a 1 for each theta or, with ordered=True, such "
                "an array for each category."
            )
        return np.array([1 - chances, chances]) if self.binary else chances

    def _chances(self, values: Floats, nodes: Floats) -> Floats:
        # Within this reach, even the exponential of a sum of logits does not overflow.
        logits, reach = self.logits(values, nodes), max(300 / (self.n_categories - 1), 30)
        logits = logits.clip(-reach, reach)
        centre = logits.mean(axis=0)
        return self._called(centre, 1.0, centre - logits, values)

    def _floored(self, values: Floats, nodes: Floats) -> Floats:
        return np.maximum(self._chances(values, nodes), 0) + _FLOOR

    def _rises(self, values: Floats, nodes: Floats) -> Floats:
        return self._partials(lambda at: self._chances(at, nodes), values, nodes)

    def _partials(self, table: Callable[[Floats], Floats], values: Floats, nodes: Floats) -> Floats:
        """(P, ..., J, Q) derivatives of a (..., J, Q) `table`. Near a bound, the five points move inward."""
        partials = []
        for place, name in list(enumerate(self.names))[1:]:
            own, (low, high) = values[:, place], self.bounds.get(name, (-math.inf, math.inf))
            unit = np.maximum(np.abs(own), 0.05) if name in self.extras else np.ones(len(own))
            step = np.minimum(_STEP * unit, (high - low) / 8)
            centre = own.clip(low + 2 * step, high - 2 * step)
            powers = np.vander((own - centre) / step, 4, increasing=True) * np.arange(1, 5)
            weights, moved, terms = powers @ _TO_QUARTIC[1:] / step[:, None], values.copy(), []
            for offset in _STENCIL:
                moved[:, place] = (centre + offset * step).clip(low, high)
                terms.append(table(moved))
            partials.append(np.einsum("s...jq,js->...jq", np.array(terms) - terms[2], weights))
        return np.array([np.sum(partials[: self.n_categories - 1], axis=0) * nodes[:, 0], *partials])
