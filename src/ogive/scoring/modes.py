"""MAP, ML and WLE scores: the highest point of each person's log-likelihood, plus a prior or a weight.

That curve and its derivatives, on shared nodes, are one matrix product each. Every local maximum is then
found by interpolation, so no search can stop at a lesser one. The standard error comes from the curvature.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.estep.indicators import Indicators, Matrix
from ogive.estimation.estep.passes import block_size, joined
from ogive.model.curves import pieces
from ogive.model.parts import Trait
from ogive.model.peaks import Jet, highest, numerical_jet, search_nodes
from ogive.scoring.posterior import posterior_peaks, posterior_range
from ogive.threads import mapped

Objective: TypeAlias = Callable[[Matrix], Jet]
"""From a block's indicators to each person's curve on some nodes, as three (persons, Q) arrays."""

_ROUNDING = 8 * np.finfo(float).eps
_TIE = 1e-9
"""Log-likelihoods this close count as equal."""


def posterior_modes(indicators: Indicators, trait: Trait) -> tuple[Floats, Floats]:
    """Each person's MAP score and its standard error."""
    if trait.density.shape_names:
        return posterior_peaks(indicators, trait)
    nodes, probe = (search_nodes(indicators.sets, trait, fineness) for fineness in (0.15, 0.5))
    first, last = np.searchsorted(nodes, posterior_range(indicators.sets, trait, probe))

    def log_posterior(theta: Floats) -> Objective:
        tables = _log_likelihood(indicators, theta)
        prior = numerical_jet(lambda at: trait.density.log_table(trait.values, at[:, None])[0], theta)
        tables[:, indicators.group_columns] += prior
        return partial(_summed, tables)

    place, _, error = _maxima(indicators, nodes[max(first - 1, 0) : last + 1], log_posterior)
    return place, error


def likelihood_modes(indicators: Indicators, trait: Trait) -> tuple[Floats, Floats]:
    """Each person's ML score and its standard error. Both are infinite if no finite score does better."""
    nodes = search_nodes(indicators.sets, trait, fineness=0.1)
    # On a plateau the likelihood's slope is rounding error, in a sum of terms as large as the items' slopes.
    terms = sum(
        np.abs(each.family.slopes(each.values)).sum() * each.scores.shape[1] for each in indicators.sets
    )
    noise = float(_ROUNDING * terms * indicators.n_columns**0.5)
    place, height, error = _maxima(
        indicators, nodes, lambda theta: partial(_summed, _log_likelihood(indicators, theta)), noise
    )

    # Every item has levelled off at the outermost nodes, which therefore stand for the infinities.
    ends = _log_likelihood(indicators, nodes[[0, -1]])[0]
    margin = _TIE + _ROUNDING * np.abs(ends).sum()
    left, right = person_sums(indicators, ends).T
    beyond = np.maximum(left, right) + margin >= height
    flat = beyond & (np.abs(right - left) <= margin)
    place[beyond], error[beyond] = np.copysign(np.inf, right - left)[beyond], np.inf
    place[flat] = error[flat] = np.nan
    return place, error


def weighted_modes(indicators: Indicators, trait: Trait) -> tuple[Floats, Floats]:
    """Each person's WLE and its standard error. The weight is the square root of their information."""
    sets, groups = indicators.sets, indicators.group_columns

    def information(at: Floats) -> Floats:
        by_set = [each.family.information(each.values, at) for each in sets]
        shapes = [(*each.scores.T.shape, len(at)) for each in sets]
        return indicators.fold(list(map(np.broadcast_to, by_set, shapes)), np.finfo(float).tiny)

    def log_weighted(theta: Floats) -> Objective:
        tables, weights = _log_likelihood(indicators, theta), np.array(numerical_jet(information, theta))
        if not weights[:, : groups.start].any():
            # With no gaps in the answers, everyone's information is the same and is in the group's column.
            tables[:, groups] += _log_root(*weights[:, groups])
            return partial(_summed, tables)

        def objective(ones: Matrix) -> Jet:
            jet = _summed(tables, ones)
            for part, more in zip(jet, _log_root(*_summed(weights, ones)), strict=True):
                part += more
            return jet

        return objective

    place, _, error = _maxima(indicators, search_nodes(sets, trait, fineness=0.07), log_weighted)
    return place, error


def person_sums(indicators: Indicators, table: Floats) -> Floats:
    """(persons, Q) each person's sum over their answers, from a folded (columns, Q) table."""
    blocks = indicators.blocks(block_size(indicators, table.shape[1]))
    return np.concatenate([block.ones.astype(float) @ table for block in blocks])


def _maxima(
    indicators: Indicators, nodes: Floats, objective_on: Callable[[Floats], Objective], noise: float = 0.0
) -> Jet:
    """The place, height and standard error of each person's highest local maximum among `nodes`."""

    def search(theta: Floats) -> Floats:
        objective, blocks = objective_on(theta), indicators.blocks(block_size(indicators, len(theta)))
        return np.array(
            joined(mapped(lambda block: highest(theta, objective(block.ones.astype(float)), noise), blocks))
        )

    found = map(search, pieces(nodes, indicators.sets, overlap=1))
    place, height, bend = reduce(lambda best, more: np.where(more[1] > best[1], more, best), found)
    with np.errstate(divide="ignore"):
        return place, height, np.maximum(-bend, 0.0) ** -0.5


def _log_likelihood(indicators: Indicators, theta: Floats) -> Floats:
    """(3, columns, Q) the folded log probabilities, and their first and second derivatives in the trait."""
    jets = [
        (
            each.family.log_table(each.values, theta[:, None]),
            *each.family.trait_derivatives(each.values, theta),
        )
        for each in indicators.sets
    ]
    return np.array([indicators.fold(tables) for tables in zip(*jets, strict=True)])


def _summed(tables: Floats, ones: Matrix) -> Jet:
    return ones @ tables[0], ones @ tables[1], ones @ tables[2]


def _log_root(value: Floats, first: Floats, second: Floats) -> Jet:
    """The jet of log(sqrt(f)), from that of f."""
    rate = first / value
    return np.log(value) / 2, rate / 2, (second / value - rate**2) / 2
