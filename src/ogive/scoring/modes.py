"""MAP, ML and WLE scores: the highest point of each person's log-likelihood, plus a prior or a weight.

That curve and its derivatives, on shared nodes, are one matrix product each. Every local maximum is then
found by interpolation, so no search can stop at a lesser one. The standard error comes from the curvature.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.indicators import Block, Indicators, Matrix
from ogive.estimation.passes import block_size, joined
from ogive.estimation.threads import mapped
from ogive.model.curves import in_pieces
from ogive.model.parts import Trait
from ogive.model.peaks import Jet, highest, numerical_jet, search_nodes
from ogive.scoring.posterior import posterior_range

_ROUNDING = 8 * np.finfo(float).eps
_TIE = 1e-9
"""Log-likelihoods this close count as equal."""


def posterior_modes(indicators: Indicators, trait: Trait) -> tuple[Floats, ...]:
    """Each person's MAP score and its standard error."""
    theta = search_nodes(indicators.sets, trait)
    first, last = np.searchsorted(theta, posterior_range(indicators.sets, trait, theta))
    theta = theta[max(first - 1, 0) : last + 1]
    tables = _log_likelihood(indicators, theta)
    prior = numerical_jet(lambda at: trait.density.log_table(trait.values, at[:, None])[0], theta)
    tables[:, indicators.group_columns] += prior
    return _by_block(indicators, theta, lambda ones: highest(theta, _summed(ones, tables)))


def likelihood_modes(indicators: Indicators, trait: Trait) -> tuple[Floats, ...]:
    """Each person's ML score and its standard error. Both are infinite if no finite score does better."""
    theta = search_nodes(indicators.sets, trait, fineness=0.1)
    tables = _log_likelihood(indicators, theta)
    noise = _ROUNDING * len(tables[1]) ** 0.5 * float(np.abs(tables[1]).sum(axis=0).max())
    margins = _TIE + _ROUNDING * np.abs(tables[0][:, [0, -1]]).sum(axis=0)

    def search(ones: Matrix) -> Jet:
        jet = _summed(ones, tables)
        place, height, bend = highest(theta, jet, noise)
        # Every item has levelled off at the outermost nodes, which therefore stand for the infinities.
        left, right = jet[0][:, 0], jet[0][:, -1]
        beyond = np.flatnonzero(np.maximum(left + margins[0], right + margins[1]) >= height)
        lean = right[beyond] - left[beyond]
        place[beyond] = np.where(np.abs(lean) > margins.sum(), np.copysign(np.inf, lean), np.nan)
        bend[beyond] = 0.0
        return place, height, bend

    return _by_block(indicators, theta, search)


def weighted_modes(indicators: Indicators, trait: Trait) -> tuple[Floats, ...]:
    """Each person's WLE and its standard error. The weight is the square root of their information."""
    sets = indicators.sets
    theta = search_nodes(sets, trait, fineness=0.07)
    tables = _log_likelihood(indicators, theta)

    def information(at: Floats) -> Floats:
        by_set = [each.family.information(each.values, at) for each in sets]
        shapes = [(*each.scores.T.shape, len(at)) for each in sets]
        return indicators.fold(list(map(np.broadcast_to, by_set, shapes)), np.finfo(float).tiny)

    weights = np.array(numerical_jet(lambda at: in_pieces(information, at, sets), theta))
    if shared := not weights[:, : indicators.group_columns.start].any():
        # With no gaps in the answers everyone has the same information, which rides on the group's column.
        tables[:, indicators.group_columns] += _log_root(*weights[:, indicators.group_columns])

    def search(ones: Matrix) -> Jet:
        jet = _summed(ones, tables)
        if not shared:
            for part, more in zip(jet, _log_root(*_summed(ones, weights)), strict=True):
                part += more
        return highest(theta, jet)

    return _by_block(indicators, theta, search)


def _log_likelihood(indicators: Indicators, theta: Floats) -> Floats:
    """(3, columns, Q) the folded log probabilities, and their first and second derivatives in the trait."""

    def folded(at: Floats) -> Floats:
        jets = [
            (each.family.log_table(each.values, at[:, None]), *each.family.trait_derivatives(each.values, at))
            for each in indicators.sets
        ]
        return np.array([indicators.fold(tables) for tables in zip(*jets, strict=True)])

    return in_pieces(folded, theta, indicators.sets)


def _summed(ones: Matrix, tables: Floats) -> Jet:
    """Each person's jet, as three (persons, Q) arrays."""
    return ones @ tables[0], ones @ tables[1], ones @ tables[2]


def _log_root(value: Floats, first: Floats, second: Floats) -> Jet:
    """The jet of log(sqrt(f)), from that of f."""
    rate = first / value
    return np.log(value) / 2, rate / 2, (second / value - rate**2) / 2


def _by_block(indicators: Indicators, theta: Floats, search: Callable[[Matrix], Jet]) -> tuple[Floats, ...]:
    def work(block: Block) -> tuple[Floats, Floats]:
        place, _, bend = search(block.ones.astype(float))
        with np.errstate(divide="ignore"):
            return place, np.where(np.isnan(place), np.nan, np.maximum(-bend, 0.0) ** -0.5)

    return joined(mapped(work, indicators.blocks(block_size(indicators, len(theta)))))
