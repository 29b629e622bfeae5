"""EAP scores: the posterior's mean and SD (Bock & Mislevy, 1982), on a grid made to suit the test."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Grid
from ogive.densities.knots import Knotted
from ogive.estimation.estep import gpu
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.interpolation import Interpolated, with_knots
from ogive.estimation.estep.passes import Integrator, Posteriors, SharedGrid, block_size, joined, run_pass
from ogive.model.curves import in_pieces, pieces
from ogive.model.parts import ItemSet, Trait, resolution
from ogive.model.peaks import search_nodes

_DROP = 17.0
"""At the ends of the grid, every possible log posterior is at least this far below its peak."""
_AS_FOR_PERSONS = 1e7
"""Moments need a finer grid than one person's likelihood does: as fine as that of this many persons."""
_LONG, _SCORING_ERROR = 512, 1e-7
"""With more answers than this, log-likelihoods are interpolated from knots, to within that error."""


def posterior_moments(indicators: Indicators, trait: Trait, longest: int) -> tuple[Floats, ...]:
    """Each person's posterior mean and SD. Nobody answered more than `longest` items."""
    sets = indicators.sets
    grid = trait.density.own_grid or scoring_grid(sets, trait, longest, knots=not gpu.current())
    centre = trait.means[trait.reference]

    def integrate(theta: Floats) -> tuple[Floats, ...]:
        """The log of each posterior's mass on these nodes, and its first two moments there."""
        powers = (theta - centre) ** np.array([[1], [2]])

        def moments(each: Posteriors) -> tuple[Floats, ...]:
            return each.log_marginal, *np.asarray(powers, like=each.chances) @ each.chances

        if device := gpu.current():
            table = log_joint(indicators, trait, theta)
            return joined(device.run_pass(device.uploaded(indicators, len(theta)), table, moments))
        return _reduced(indicators, integrator_on(indicators, trait, grid, theta), theta, moments)

    runs = [grid.theta] if isinstance(grid, Knotted) else pieces(grid.theta, sets)
    _, first, second = reduce(_pooled, map(integrate, runs))
    return centre + first, np.sqrt(np.maximum(second - first**2, 0))


def posterior_peaks(indicators: Indicators, trait: Trait) -> tuple[Floats, Floats]:
    """Each person's highest node and posterior SD, for densities whose bumps defeat a search for the mode."""
    sets, n_items = indicators.sets, indicators.cells.shape[1]
    grid = trait.density.own_grid or replace(
        scoring_grid(sets, trait, n_items), spacing=trait.sds.min() / 400
    )

    def search(theta: Floats) -> Floats:
        def peak(each: Posteriors) -> tuple[Floats, Floats]:
            return each.log_marginal + np.log(each.chances.max(axis=0)), theta[each.chances.argmax(axis=0)]

        return np.array(_reduced(indicators, integrator_on(indicators, trait, grid, theta), theta, peak))

    _, place = reduce(
        lambda best, more: np.where(more[0] > best[0], more, best), map(search, pieces(grid.theta, sets))
    )
    return place, posterior_moments(indicators, trait, n_items)[1]


def scoring_grid(sets: Sequence[ItemSet], trait: Trait, longest: int, *, knots: bool = False) -> Grid:
    """Nodes that hold and resolve the posterior of every pattern of up to `longest` answers.

    On a long test it has `knots`, if they are allowed.
    """
    probe = search_nodes(sets, trait, fineness=0.5)
    low, high = posterior_range(sets, trait, probe)
    inside = np.unique(probe.clip(low, high))
    spacing, sharpness = resolution(sets, trait, inside, longest, _AS_FOR_PERSONS)
    grid, answers = Grid(low, high, spacing), min(longest, sum(map(len, sharpness)))
    return with_knots(grid, sets, sharpness, answers, _SCORING_ERROR) if knots and answers > _LONG else grid


def integrator_on(indicators: Indicators, trait: Trait, grid: Grid, theta: Floats) -> Integrator:
    """For the nodes `theta` of a grid. They must be all of them, if it has knots."""
    if not isinstance(grid, Knotted):
        return SharedGrid(log_joint(indicators, trait, theta))

    def folded(at: Floats) -> Floats:
        return indicators.fold([each.family.log_table(each.values, at[:, None]) for each in indicators.sets])

    table = in_pieces(folded, grid.knots[:, 0], indicators.sets)
    return Interpolated(grid, table, trait.density.log_table(trait.values, grid.nodes)[0])


def log_joint(indicators: Indicators, trait: Trait, theta: Floats) -> Floats:
    """(columns, Q) the folded log probabilities of the answers and log density of the trait."""

    def folded(at: Floats) -> Floats:
        tables = [each.family.log_table(each.values, at[:, None]) for each in indicators.sets]
        return indicators.fold(tables, trait.density.log_table(trait.values, at[:, None])[0])

    return in_pieces(folded, theta, indicators.sets)


def _reduced(
    indicators: Indicators,
    integrator: Integrator,
    theta: Floats,
    reducer: Callable[[Posteriors], tuple[Floats, ...]],
) -> tuple[Floats, ...]:
    """What `reducer` makes of every person's posterior over the nodes `theta`."""
    return joined(run_pass(indicators.blocks(block_size(indicators, len(theta))), integrator, reducer))


def _pooled(one: tuple[Floats, ...], other: tuple[Floats, ...]) -> tuple[Floats, ...]:
    """The log mass and the moments of two parts of a posterior together."""
    mass = np.logaddexp(one[0], other[0])
    share = np.exp(other[0] - mass)
    return mass, *(x + share * (y - x) for x, y in zip(one[1:], other[1:], strict=True))


def posterior_range(sets: Sequence[ItemSet], trait: Trait, probe: Floats) -> tuple[float, float]:
    """An interval that holds the posterior of every possible pattern of answers, in every group.

    From one node of `probe` to the next, no log-likelihood gains more than the sum of each item's greatest
    gain. So no posterior reaches further than the one with those gains; likewise downward.
    """
    up, down = np.zeros((2, len(probe) - 1))
    for each in sets:
        gains = np.diff(each.family.log_table(each.values, probe[:, None]))
        up += gains.max(axis=0).sum(axis=0)
        down -= gains.min(axis=0).sum(axis=0)
    prior = trait.density.log_table(trait.values, probe[:, None])[0]
    return -_reach(-probe[::-1], down[::-1], prior[:, ::-1]), _reach(probe, up, prior)


def _reach(probe: Floats, gains: Floats, prior: Floats) -> float:
    """The furthest point at which a group's log posterior, with these gains, has dropped enough for good."""
    bound = np.r_[0.0, np.cumsum(gains)] + prior
    # Beyond the cell of the peak, the root of the drop is nearly straight, and so can be interpolated.
    fall = np.sqrt(bound.max(axis=1, keepdims=True) - np.maximum.accumulate(bound[:, ::-1], axis=1)[:, ::-1])
    past_peak = probe[min(bound.argmax(axis=1).max() + 1, len(probe) - 1)]
    return float(max(past_peak, *(np.interp(np.sqrt(_DROP), each, probe) for each in fall)))
