"""`plausible_values`: random draws from each person's posterior (Mislevy, 1991)."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arguments import whole_number
from ogive.arrays import Floats
from ogive.errors import ModelError
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import Posteriors, block_size, run_pass
from ogive.model.factors import FactorModel
from ogive.model.model import HasModel, Model, model_of
from ogive.model.parts import Trait
from ogive.scoring.conditioned import Conditions
from ogive.scoring.factors import factor_draws
from ogive.scoring.inputs import frequencies, group_codes, n_answered, responses_for
from ogive.scoring.posterior import integrator_on, scoring_grid

if TYPE_CHECKING:
    import pandas as pd

_FINER = 3
"""With this many cells to each of the EAP grid's, a draw's distribution function is right within 0.0005."""
_MOST_DRAWS = 200_000_000
_STREAM = 1991
"""Keeps the draws apart from those of data that were simulated with the same seed."""


def plausible_values(
    fit: Model | HasModel,
    n: int = 10,
    data: object = None,
    seed: int = 0,
    *,
    conditioned: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """One row per input person, with `n` draws `pv1`, `pv2`, ... that are NaN for those with no answers.

    Each draw is from the person's posterior under their own group, with the model taken as known. `data`,
    `conditioned` and `options` are as in `ogive.score`. The same `seed` gives the same draws.

    Several factors give `pv1_<factor>`, ...; the columns of one number are one joint draw.
    """
    import pandas as pd

    n, seed = whole_number(n, "The number of plausible values", 1), whole_number(seed, "seed", 0)
    model = model_of(fit, several=isinstance(getattr(fit, "model", fit), FactorModel))
    responses, notes = responses_for(fit, data, options, "plausible_values", conditioned=conditioned)
    trait, answered = model.trait, n_answered(model, responses.cells)
    if n * len(answered) * max(1, len(trait.density.factors)) > _MOST_DRAWS:
        raise ModelError(f"{n:,} draws for {len(answered):,} rows are over {_MOST_DRAWS:,}. Ask for fewer.")
    groups = group_codes(responses, trait)
    random = np.random.default_rng([_STREAM, seed])
    draws: Floats = random.random((len(answered), n))
    names = [f"pv{number + 1}" for number in range(n)]
    if trait.density.factors:
        draws, names = factor_draws(model, responses.cells, groups, n, random)
    elif conditioned and (conditions := Conditions.of(model, responses, groups)):
        _draw_conditioned(conditions, draws, random)
        notes = (*notes, conditions.note)
    else:
        indicators = Indicators(responses.cells, model.sets, None, groups, len(trait.groups))
        _draw(indicators, trait, int(answered.max()), draws)
    draws[answered == 0] = np.nan
    table = pd.DataFrame(draws, responses.index, names, copy=False)
    table = table.assign(**frequencies(responses))
    table.attrs = {"model": model.title, "seed": seed, "notes": notes}
    return table


def _draw(indicators: Indicators, trait: Trait, longest: int, draws: Floats) -> None:
    """Turn (persons, n) uniform `draws` into plausible values, in place."""
    grid = scoring_grid(indicators.sets, trait, longest, knots=True)
    spacing = grid.spacing / _FINER
    if own := trait.density.own_grid:
        # Such a density has corners at its own nodes, which must therefore be among these.
        grid, spacing = own, own.spacing / max(np.ceil(own.spacing / spacing), 16)
    grid = replace(grid, spacing=spacing)
    theta = grid.theta

    def draw(each: Posteriors) -> Floats:
        return theta[0] + spacing * _quantiles(each.chances, draws[each.block.rows])

    blocks = indicators.blocks(block_size(indicators, len(theta)))
    found = run_pass(blocks, integrator_on(indicators, trait, grid, theta), draw)
    for block, values in zip(blocks, found, strict=True):
        draws[block.rows] = values


def _draw_conditioned(conditions: Conditions, draws: Floats, random: np.random.Generator) -> None:
    """As `_draw`. Within a column, the members of a cluster share one draw of its effect."""
    grid = conditions.grid(_FINER)
    for rows, each in conditions.posteriors(grid.theta):
        for columns in np.array_split(np.arange(draws.shape[1]), draws.shape[1] if each.nested else 1):
            heights, cells = conditions.given_effects(each, grid.theta, random), np.ix_(rows, columns)
            draws[cells] = grid.theta[0] + grid.spacing * _quantiles(heights, draws[cells])


def _quantiles(heights: Floats, levels: Floats) -> Floats:
    """(persons, n) quantiles, counted in nodes, of densities with these (Q, persons) heights at the nodes.

    A running sum of the heights finds the nearest node. Only there is it corrected for the density's bend
    (Euler-Maclaurin), and the log density taken as straight. Flat cells would inflate the variance.
    """
    n_nodes, n_persons = heights.shape
    sums = np.cumsum(heights, axis=0)
    targets, flat = levels.T * sums[-1], np.ravel(heights)
    at, left = np.tile(np.arange(n_persons), (len(targets), 1)), n_nodes
    while half := left // 2:
        at += (sums.take(at + (half - 1) * n_persons) <= targets) * (half * n_persons)
        left -= half
    nodes = at // n_persons
    before, here, after = (
        flat.take(at + side) for side in (-n_persons * (nodes > 0), 0, n_persons * (nodes < n_nodes - 1))
    )
    beyond = (sums.take(at) - targets + (after - here) / 24) / (here + (after - 2 * here + before) / 24)
    rates = np.log(after / before).clip(-2, 2) / 2 + 1e-9
    return (nodes + np.log1p((1 - beyond).clip(-0.1, 1.1) * np.expm1(rates)) / rates - 0.5).T
