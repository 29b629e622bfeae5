"""Least-squares factor analysis of correlations whose pairs count unequally, or not at all.

`trust` is always an (items, items) array of weights from 0 to 1, with zeros on its diagonal.
"""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats

_ROUNDS = 40


def one_factor(matrices: Floats, trust: Floats, start: Floats) -> Floats:
    """(..., items, 1) loadings for each of (..., items, items) `matrices`, from (items, 1) nearby ones."""
    weighted, loadings = matrices * trust, start
    for _ in range(_ROUNDS):
        # Each loading is regressed on the others. All move at once, so a full step would overshoot.
        target = weighted @ loadings / (trust @ loadings**2 + 1e-9)
        loadings = (0.4 * loadings + 0.6 * target).clip(-1, 1)
    return loadings


def refined(matrix: Floats, trust: Floats, loadings: Floats) -> Floats:
    """(items, factors) loadings improved by iterated principal axes, with one power step a round."""
    for _ in range(_ROUNDS):
        implied = loadings @ loadings.T
        filled = implied + trust * (matrix - implied)
        basis = np.linalg.qr(filled @ loadings)[0]
        values, vectors = np.linalg.eigh(basis.T @ filled @ basis)
        loadings = basis @ vectors * np.sqrt(np.maximum(values, 1e-9))
        loadings /= np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1)
    return loadings


def residuals(matrices: Floats, trust: Floats, loadings: Floats) -> Floats:
    """What the factors leave, shrunk so that a seldom seen pair is no noisier than a typical one."""
    return (matrices - loadings @ loadings.mT) * np.sqrt(trust)


def promax(loadings: Floats) -> Floats:
    """The oblique pattern (Hendrickson & White, 1964) after normalised varimax (Kaiser, 1958)."""
    lengths = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-9)
    rotated = unit = loadings / lengths
    for _ in range(_ROUNDS * 3):
        left, _, right = np.linalg.svd(unit.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0) / 2))
        rotated = unit @ left @ right
    transform = np.linalg.lstsq(rotated * lengths, rotated * np.abs(rotated) ** 3 * lengths)[0]
    transform *= np.sqrt(np.linalg.pinv(transform.T @ transform).diagonal())
    pattern: Floats = rotated * lengths @ transform
    return pattern
