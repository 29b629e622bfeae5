"""Starting values for several factors, from a least-squares factor analysis of the items' correlations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.inspection import factoring
from ogive.data.inspection.structure import direction
from ogive.estimation.climbing.parameters import flattened
from ogive.estimation.factors.structure import Structure
from ogive.estimation.specifying.specification import Specification
from ogive.estimation.specifying.starts import category_shares, constrained
from ogive.model.factors import family_of, normal_of

_WEAKEST = 0.15
"""The least loading that a factor's strongest item starts with, as all zeros are a stationary point."""


def explored(matrix: Floats, trust: Floats, n_factors: int) -> tuple[Floats, Ints]:
    """(items, factors) loadings that are triangular on some well-spread items, and those items."""
    strengths, axes = np.linalg.eigh(matrix + np.diag(np.abs(matrix).max(axis=1)))
    loadings = axes[:, : -n_factors - 1 : -1] * np.sqrt(np.maximum(strengths[: -n_factors - 1 : -1], 0.05))
    loadings = factoring.refined(matrix, trust, loadings)
    loadings *= np.maximum(1, _WEAKEST / np.abs(loadings).max(axis=0))
    left, pivots = loadings.copy(), []
    for _ in range(n_factors):
        pivots.append(int(np.linalg.norm(left, axis=1).argmax()))
        axis = left[pivots[-1]] / np.linalg.norm(left[pivots[-1]])
        left -= np.outer(left @ axis, axis)
    return loadings @ np.linalg.qr(loadings[pivots].T)[0], np.array(pivots)


def confirmed(
    matrix: Floats, trust: Floats, structure: Structure, names: Sequence[str]
) -> tuple[Floats, Floats]:
    """(items, factors) loadings in the structure's pattern, and the factors' correlations."""
    size = len(structure.factors)
    pattern = structure.pattern(names)
    loadings, left = np.zeros(pattern.shape), matrix
    # A pair that shares another factor too says little about this one.
    alone = trust * np.where(pattern @ pattern.T > 1, 0.02, 1)
    for factor, own in enumerate(pattern.T):
        among = np.ix_(*[np.flatnonzero(own)] * 2)
        axis = np.linalg.eigh(left[among])[1][:, -1:]
        found = factoring.one_factor(left[among], alone[among], 0.6 * axis / np.abs(axis).max())[:, 0]
        found = found.clip(-0.85, 0.85) * direction(found)
        loadings[own > 0, factor] = np.copysign(np.maximum(np.abs(found), _WEAKEST), found)
        if structure.nested and not factor:
            left = (matrix - loadings @ loadings.T) * (trust > 0)
    if structure.nested:
        return loadings, np.eye(size)
    loadings /= pattern.sum(axis=1, keepdims=True)
    squares = loadings**2
    correlations = (loadings.T @ (matrix * trust) @ loadings / (squares.T @ trust @ squares + 1e-9)).clip(
        -1, 1
    )
    np.fill_diagonal(correlations, 1)
    lift = max(0.0, 0.1 - np.linalg.eigvalsh(correlations)[0])
    return loadings, (correlations + lift * np.eye(size)) / (1 + lift)


def starting_values(
    specification: Specification, tally: Floats, loadings: Floats, correlations: Floats
) -> Floats:
    """By cell. Where slopes are fixed or shared between factors, the SDs take up their size."""
    parameters, trait, size = specification.parameters, specification.trait, len(correlations)
    starts, slopes = [], np.zeros(loadings.shape)
    for each, section in zip(specification.sets, parameters.sections, strict=False):
        family, own = family_of(each), loadings[each.items]
        whole = np.sqrt(np.einsum("jd,de,je->j", own, correlations, own)).clip(1e-3)
        along = family.base.start(category_shares(each, tally), whole.clip(max=0.9))
        slopes[each.items] = own * (along[:, 0] / whole)[:, None]
        start = np.hstack([slopes[each.items][:, family.factors], along[:, 1:]])
        cells = section.cells[:, : family.n_slopes]
        with_first = parameters.free[cells] & (parameters.leader[cells] == parameters.leader[cells[:, :1]])
        np.copyto(start[:, : family.n_slopes], start[:, :1], where=with_first)
        starts.append(start)
    density, n_groups = normal_of(trait), len(trait.groups)
    of_trait = density.values_of(np.zeros((n_groups, size)), np.tile(correlations, (n_groups, 1, 1)))
    values = constrained(specification, flattened([*starts, of_trait]))

    reached = np.zeros(size)
    for each, own in zip(specification.sets, parameters.split(values), strict=False):
        reached[list(family_of(each).factors)] += np.abs(own[:, : each.family.n_slopes]).sum(axis=0)
    sds = parameters.sections[-1].cells[:, density.sd_places]
    wanted = (np.abs(slopes).sum(axis=0) / reached).clip(0.2, 3)
    values[sds] = np.where(parameters.free[sds[trait.reference]], wanted, values[sds])
    return parameters.pooled(values)
