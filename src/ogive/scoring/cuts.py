"""`classification`: each person's posterior on either side of cut scores, and what follows for decisions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import DenseCells
from ogive.data.responses import Responses
from ogive.display.text import counted
from ogive.errors import DataError, ModelError
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import Posteriors, SharedGrid, block_size, run_pass, summed
from ogive.model.model import HasModel, Model, model_of
from ogive.model.peaks import search_nodes
from ogive.model.simulation import draw_scores, draw_trait
from ogive.scoring.decisions import Classification, agreement
from ogive.scoring.inputs import group_codes, n_answered, responses_for
from ogive.scoring.modes import person_sums
from ogive.scoring.posterior import log_joint, scoring_grid
from ogive.scoring.scores import estimates
from ogive.scoring.sums import check_total, describe_total, total_range

_MOST_CUTS = 100
_FEWEST_PERSONS = 50
_SIMULATED_PERSONS = 10_000, 200_000
_SIMULATED_CELLS = 10_000_000
_PANEL_NODES = 6


def classification(
    fit: Model | HasModel,
    cuts: ArrayLike,
    data: object = None,
    *,
    on: Literal["theta", "total"] = "theta",
    **options: Any,
) -> Classification:
    """Each person's probability of being above each of `cuts`, and how accurate and consistent decisions are.

    A person is placed above a cut if their EAP score reaches it. With `on="total"` the cuts are sums of
    points from 0, persons are placed by their total, and they are truly above if their expected total is.
    `data` and `options` are as in `ogive.score`. A `Model` without data gives the figures for its population.
    """
    import pandas as pd

    model, marks = model_of(fit), checked_cuts(cuts)
    if on not in ("theta", "total"):
        raise ModelError(f'on is {on!r}, but must be "theta" or "total".')
    notes: list[str] = []
    if population := data is None and not options and isinstance(fit, Model):
        model = model.in_group()
    forms = [model.in_group(label) if model.has_versions else model for label in model.trait.groups]
    reference, bounds = model.trait.reference, np.tile(marks, (len(forms), 1))
    if on == "total":
        notes.append(describe_total(forms[reference]))
        found = {form: _traits_at(form, marks) for form in dict.fromkeys(forms)}
        for form in found:
            notes += [doubt for doubt in check_total(form) if doubt not in notes]
        bounds = np.array([found[form] for form in forms])
        if model.has_versions:
            notes.append("Each group reaches a total at its own theta. The table has the reference group's.")
    if population:
        responses = _population(model)
    else:
        responses, read = responses_for(fit, data, options, "classification")
        notes += read

    groups, answered = group_codes(responses, model.trait), n_answered(model, responses.cells)
    if not answered.any():
        raise DataError("Nobody answered an item that has estimates, so there is nobody to classify.")
    indicators = Indicators(responses.cells, model.sets, None, groups, len(model.trait.groups))
    eap = estimates(model, responses.cells, groups, "eap")["theta"]
    levels = sum((eap >= own[groups] for own in bounds.T), np.zeros(len(eap), np.intp))
    if on == "total":
        complete = (
            answered == np.array([sum(len(each.items) for each in form.sets) for form in forms])[groups]
        )
        points = indicators.fold([each.points.T[:, :, None] * 1.0 for each in model.sets])
        levels[complete] = np.searchsorted(marks, person_sums(indicators, points)[complete, 0], side="right")
        if partial := int(np.count_nonzero(~complete & (answered > 0))):
            notes.append(f"Placed by the EAP score, for want of a full total: {counted(partial, 'row')}.")
    elif outside := [f"{mark:g}" for mark in marks if not np.nanmin(eap) < mark <= np.nanmax(eap)]:
        notes.append(f"Everyone is on one side of theta = {', '.join(outside)}.")

    theta, log_weights = _panels(model, int(answered.max()), bounds.ravel())
    sides = theta > bounds.T[:, :, None]
    integrator = SharedGrid(log_joint(indicators, model.trait, theta))
    integrator.table[indicators.group_columns] += log_weights
    above, placed, own_pairs = _posterior_sums(indicators, integrator, responses, answered, levels, sides)
    if (n_persons := responses.n_persons) < _FEWEST_PERSONS:
        own_pairs[:] = np.nan
        notes.append(f"Consistency needs {_FEWEST_PERSONS} persons. The model alone gives its population's.")

    table = pd.DataFrame(
        [_at_cut(placed, own_pairs, rank, side) for rank, side in enumerate(sides)],
        pd.Index(marks, name="cut"),
    )
    table.insert(0, "theta", bounds[reference])
    true_levels = sides.sum(axis=0)
    accuracy = float(np.take_along_axis(placed, true_levels[None], axis=0).sum() / placed.sum())
    names = [f"above_{np.format_float_positional(mark, trim='-')}" for mark in marks]
    who = counted(n_persons, "simulated person" if population else "person")
    if population and len(model_of(fit).trait.groups) > 1:
        notes.append("The population is the reference group's.")
    return Classification(
        accuracy,
        *agreement(placed, own_pairs),
        table,
        None if population else pd.DataFrame(above, responses.index, names),
        None
        if population
        else pd.Series(np.where(answered > 0, levels, np.nan), responses.index, name="level"),
        f"{who}, placed by {'EAP score' if on == 'theta' else 'total'}.",
        tuple(notes),
    )


def checked_cuts(cuts: ArrayLike) -> Floats:
    """The distinct cuts in ascending order."""
    try:
        marks = np.unique(np.asarray(cuts, dtype=float)) + 0.0
    except (TypeError, ValueError):
        marks = np.empty(0)
    if not (0 < len(marks) <= _MOST_CUTS and np.isfinite(marks).all()):
        raise ModelError(
            f"The cuts are {repr(cuts)[:60]}, but must be 1 to {_MOST_CUTS} finite numbers, such as 0.5 or "
            "[-1, 0.5]."
        )
    return marks


def _population(model: Model) -> Responses:
    """Many simulated persons of a model's one group."""
    n_persons = int(np.clip(_SIMULATED_CELLS // len(model.names), *_SIMULATED_PERSONS))
    random = np.random.default_rng(0)
    scores = draw_scores(model, draw_trait(model.trait, n_persons, random), random)
    return Responses(DenseCells(scores), model.names, model.codings)


def _traits_at(model: Model, totals: Floats) -> Floats:
    """The theta at which the expected total rises through each of `totals`."""
    nodes = search_nodes(model.sets, model.trait, fineness=0.1)
    expected, centre, found = model.expected_score(nodes), model.trait.means[model.trait.reference], []
    for total in totals:
        cells = np.flatnonzero((expected[:-1] < total) & (expected[1:] >= total))
        if not len(cells) or not expected.min() + 1e-6 < total < expected.max() - 1e-6:
            lowest, highest = total_range(model)
            raise ModelError(
                f"No theta has an expected total that rises through {total:g}. Totals run from {lowest} to "
                f"{highest}, and expected ones lie between {expected.min():.1f} and {expected.max():.1f}. "
                "Give a cut inside those; halves, such as 4.5, are allowed."
            )
        low, high = nodes[cells[np.abs(nodes[cells] - centre).argmin()] + np.arange(2)]
        for _ in range(6):
            theta = np.linspace(low, high, 33)
            low, high = theta[np.argmax(model.expected_score(theta[1:]) >= total) + np.arange(2)]
        found.append((low + high) / 2)
    return np.maximum.accumulate(found)


def _panels(model: Model, longest: int, bounds: Floats) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and log weights, in panels that end at each cut and at any corner of the density.

    An equally spaced grid is exact only for a whole posterior, and errs badly on a part of one.
    """
    grid, own = scoring_grid(model.sets, model.trait, longest), model.trait.density.own_grid
    edges = replace(own or grid, spacing=2 * grid.spacing).theta
    if own:
        edges = np.union1d(edges.clip(own.low, own.high), own.theta)
    edges = np.union1d(edges, bounds.clip(edges[0], edges[-1]))
    places, weights = np.polynomial.legendre.leggauss(_PANEL_NODES)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (1 + places)).ravel(), np.log(halves * weights).ravel()


def _posterior_sums(
    indicators: Indicators,
    integrator: SharedGrid,
    responses: Responses,
    answered: Ints,
    levels: Ints,
    sides: Bools,
) -> tuple[Floats, Floats, Floats]:
    """(persons, cuts) chances of the upper (cuts, groups, Q) `sides`, and the sums for `agreement`."""
    n_groups, n_levels, upper = indicators.n_groups, len(sides) + 1, sides.astype(float)
    groups = np.asarray(indicators.groups, dtype=np.intp)
    weights = (answered > 0) * (1.0 if responses.row_weights is None else responses.row_weights)
    squares = weights * (1.0 if responses.weights is None else responses.weights)
    above = np.empty((len(groups), len(sides)))

    def reducer(each: Posteriors) -> tuple[Floats, Floats]:
        rows, chances = each.block.rows, each.chances
        by_group = groups[rows] == np.arange(n_groups)[:, None]
        by_level = levels[rows] == np.arange(n_levels)[:, None, None]
        above[rows] = np.minimum(((upper @ chances) * by_group).sum(axis=1).T, 1.0)
        placed = (by_level * by_group * weights[rows]) @ chances.T
        return placed, (by_group * squares[rows]) @ np.square(chances, out=chances).T

    blocks = indicators.blocks(block_size(indicators, upper.shape[2]))
    placed, own_pairs = summed(run_pass(blocks, integrator, reducer))
    above[answered == 0] = np.nan
    return above, placed, own_pairs


def _at_cut(placed: Floats, own_pairs: Floats, rank: int, side: Bools) -> dict[str, float]:
    """The figures for one cut alone. `side` marks each group's nodes above it."""
    two = np.array([placed[: rank + 1].sum(axis=0), placed[rank + 1 :].sum(axis=0)])
    low, high = two / two.sum()
    consistency, kappa = agreement(two, own_pairs)
    return {
        "share_above": high.sum(),
        "true_share": (low + high)[side].sum(),
        "accuracy": low[~side].sum() + high[side].sum(),
        "false_above": high[~side].sum(),
        "false_below": low[side].sum(),
        "consistency": consistency,
        "kappa": kappa,
    }
