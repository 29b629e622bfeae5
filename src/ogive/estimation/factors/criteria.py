"""Criteria of simple structure, and the search for their minimum by gradient projection (Jennrich, 2002)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats
from ogive.errors import ModelError

_MOST_STEPS = 1000
_LEVEL = 1e-7
"""The size of projected gradient at which a search has ended."""
_GEOMIN_OFFSET = 0.01


@dataclass(frozen=True)
class Criterion:
    """A rotation is given by its `axes`: the rotated loadings are `loadings @ axes`."""

    measure: Callable[[Floats], tuple[Floats, Floats]]
    """From (..., items, factors) loadings, the (...) values to minimise and their gradients."""
    oblique: bool
    n_starts: int = 30

    def best_axes(self, loadings: Floats) -> Floats:
        """The lowest minimum from the principal axes and from seeded random ones, all searched at once."""
        size = loadings.shape[1]
        starts = np.linalg.qr(np.random.default_rng(0).standard_normal((self.n_starts, size, size)))[0]
        starts[0] = np.eye(size)
        principal = np.linalg.eigh(loadings.T @ loadings)[1]
        factors = principal * np.where(((loadings @ principal) ** 3).sum(axis=0) < 0, -1, 1) @ starts
        values, gradients = self._projected(loadings, factors)
        steps = np.ones(self.n_starts)
        for _ in range(_MOST_STEPS):
            slopes = (gradients**2).sum(axis=(1, 2))
            going = np.flatnonzero(steps * slopes > _LEVEL**2)
            if not len(going):
                break
            tried = self._admissible(factors[going] - steps[going, None, None] * gradients[going])
            reached, onward = self._projected(loadings, tried)
            fell = reached <= values[going] - 1e-4 * steps[going] * slopes[going]
            # After a fall, the next step is Barzilai and Borwein's (1988).
            moved, turned = tried - factors[going], onward - gradients[going]
            suited = np.abs((moved * turned).sum(axis=(1, 2))) / ((turned**2).sum(axis=(1, 2)) + 1e-300)
            steps[going] = np.where(fell, suited.clip(1e-4, 1e6), steps[going] / 4)
            kept = going[fell]
            factors[kept], values[kept], gradients[kept] = tried[fell], reached[fell], onward[fell]
        return np.linalg.inv(factors[values.argmin()]).T

    def conditions(self, loadings: Floats, axes: Floats) -> Floats:
        """(factors, factors) numbers that are all zero at a minimum (Jennrich, 1973)."""
        rotated, precision, eye = loadings @ axes, axes.T @ axes, np.eye(len(axes))
        pull, excess = rotated.T @ self.measure(rotated)[1], np.linalg.inv(precision) - eye
        if self.oblique:
            return np.where(eye, excess, pull @ precision)
        return np.tril(excess) + np.triu(pull - pull.T)

    def _projected(self, loadings: Floats, factors: Floats) -> tuple[Floats, Floats]:
        """Values and projected gradients, where each of `factors` has the new factors as unit columns."""
        axes = np.linalg.inv(factors).mT if self.oblique else factors
        rotated = loadings @ axes
        values, in_loadings = self.measure(rotated)
        pull = rotated.mT @ in_loadings
        if not self.oblique:
            return values, factors @ (pull - pull.mT) / 2
        gradients = -axes @ pull.mT
        return values, gradients - factors * (factors * gradients).sum(axis=1, keepdims=True)

    def _admissible(self, factors: Floats) -> Floats:
        if self.oblique:
            return factors / np.linalg.norm(factors, axis=1, keepdims=True)
        left, _, right = np.linalg.svd(factors)
        return left @ right


def _quartimin(loadings: Floats) -> tuple[Floats, Floats]:
    """Direct oblimin with gamma 0 (Jennrich & Sampson, 1966)."""
    squares = loadings**2
    others = squares.sum(axis=-1, keepdims=True) - squares
    return (squares * others).sum(axis=(-2, -1)) / 4, loadings * others


def _geomin(loadings: Floats) -> tuple[Floats, Floats]:
    """Yates (1987), as amended by Browne (2001)."""
    squares = loadings**2 + _GEOMIN_OFFSET
    means = squares.prod(axis=-1, keepdims=True) ** (1 / loadings.shape[-1])
    return means.sum(axis=(-2, -1)), 2 / loadings.shape[-1] * loadings / squares * means


def _varimax(loadings: Floats) -> tuple[Floats, Floats]:
    """Kaiser (1958), without his normalisation of rows."""
    centred = loadings**2 - (loadings**2).mean(axis=-2, keepdims=True)
    return -(centred**2).sum(axis=(-2, -1)) / 4, -loadings * centred


def _principal(loadings: Floats) -> tuple[Floats, Floats]:
    """The factors differ most in size on the principal axes."""
    sizes = (loadings**2).sum(axis=-2, keepdims=True)
    return -(sizes**2).sum(axis=(-2, -1)) / 4, -loadings * sizes


CRITERIA = {
    "oblimin": Criterion(_quartimin, oblique=True),
    "geomin": Criterion(_geomin, oblique=True),
    "varimax": Criterion(_varimax, oblique=False),
    "none": Criterion(_principal, oblique=False, n_starts=1),
}


def rotation_named(rotation: str | None) -> str:
    """The key in `CRITERIA` that a user means."""
    name = str(rotation).strip().lower()
    if name not in CRITERIA:
        raise ModelError(f"rotation={rotation!r} is not known. Choose {', '.join(CRITERIA)}.")
    return name
