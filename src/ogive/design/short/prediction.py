"""The total on a whole bank, predicted from the answers to some of its items."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arguments import probability
from ogive.arrays import Floats
from ogive.data.responses import Responses
from ogive.data.versions import form_columns
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import SharedGrid, block_size, run_pass
from ogive.model import curves
from ogive.model.model import Model
from ogive.model.totals import by_points, total_chances, with_item
from ogive.scoring.inputs import group_codes, n_answered, responses_for
from ogive.scoring.posterior import log_joint, scoring_grid

if TYPE_CHECKING:
    import pandas as pd

_FINER = 8
"""The rest of a long bank needs closer nodes than the form does, up to this many times as close."""
_HELD_CELLS = 4_000_000
_FEWEST_KNOWN = 10
_UNCHECKED = (
    "The intervals take the model as exactly right, and are too short if it misfits or rests on few persons. "
    f"`known` checks them against {_FEWEST_KNOWN} or more rows with answers to every item."
)


def predicted_totals(
    bank: Model, form: Model, data: object, known: object, level: float, options: Mapping[str, Any]
) -> pd.DataFrame:
    """See `ShortForm.predict`."""
    import pandas as pd

    level = probability(level, "level", 0.95)
    if data is None:
        raise ModelError("Give the answers to the short form: result.predict(data).")
    responses, notes = responses_for(form, data, options)
    found, answered, earned = (
        _predicted(bank, form, responses, level),
        n_answered(form, responses.cells),
        _earned(form, responses),
    )
    margin, verdict = 0.0, _UNCHECKED
    if known is not None:
        whole = responses_for(bank, known, {} if isinstance(known, Responses) else options)[0]
        margin, verdict = _margin(bank, form, whole, level)
    highest = sum(int(each.points.max(axis=1).sum()) for each in bank.in_group().sets)
    columns = {
        "answered": answered,
        "points": np.where(answered > 0, earned, np.nan),
        "total": found[:, 0],
        "lower": np.maximum(found[:, 1] - margin, earned),
        "upper": np.minimum(found[:, 2] + margin, highest),
    }
    if unknown := [bank.names[item] for item in np.flatnonzero(np.isnan(bank.slopes))]:
        notes += (
            f"The total leaves out {counted(len(unknown), 'item')} with no estimates: {listing(unknown)}.",
        )
    table = pd.DataFrame(columns, responses.index)
    table.attrs = {"level": level, "highest": highest, "margin": margin, "notes": (*notes, verdict)}
    return table


def _margin(bank: Model, form: Model, known: Responses, level: float) -> tuple[float, str]:
    """The points to add at both ends, if the intervals miss the known totals more often than chance allows.

    Misfit, and items chosen for the luck of their estimates, both make a model's intervals too short.
    """
    from scipy.special import bdtr

    complete = n_answered(bank, known.cells) == sum(len(each.items) for each in bank.in_group().sets)
    if (n := int(complete.sum())) < _FEWEST_KNOWN:
        return 0.0, _UNCHECKED
    _, lower, upper = _predicted(bank, form, responses_for(form, known, {})[0], level)[complete].T
    totals = _earned(bank, known)[complete]
    beyond = np.sort(np.maximum(lower - totals, totals - upper))
    held = int((beyond <= 0).sum())
    said = f"The model's intervals hold {held / n:.0%} of the known totals of {counted(n, 'row')}"
    if bdtr(held, n, level) > 0.05:
        return 0.0, f"{said}."
    margin = float(beyond[min(math.ceil(level * (n + 1)), n) - 1])
    return margin, f"{said}, so each end was moved out by {counted(margin, 'point')}."


def _earned(model: Model, responses: Responses) -> Floats:
    """(persons,) the points on the answered items that have estimates."""
    persons, items, scores = responses.cells.entries()
    worth = np.zeros((len(model.names), np.iinfo(np.int8).max + 1))
    for each in model.sets:
        worth[each.items, each.scores.T] = each.points.T
    return np.bincount(persons, worth[items, scores], responses.cells.shape[0]).astype(float)


def _predicted(bank: Model, form: Model, responses: Responses, level: float) -> Floats:
    """(persons, 3) the points earned, plus the posterior predictive mean and interval of all the others."""
    groups = group_codes(responses, form.trait, "Or choose the form for one group.")
    theta, answered = _nodes(bank, form), np.zeros((len(groups), len(form.names)), dtype=bool)
    answered[responses.cells.entries()[:2]] = True
    tables = {
        bank.names[item]: table
        for each in bank.sets
        for item, table in zip(each.items, by_points(curves.chances(each, theta), each.points), strict=True)
    }
    found = np.full((len(groups), 3), np.nan)
    for group in np.unique(groups[answered.any(axis=1)]):
        own = {bank.names[item] for item in form_columns(bank.codings, bank.trait.groups[group])}
        others = own.difference(form.names)
        rest = total_chances([np.ones((1, len(theta))), *(tables[name] for name in tables if name in others)])
        rows = np.flatnonzero((groups == group) & answered.any(axis=1))
        size = max(1, _HELD_CELLS // max(rest.shape))
        for some in np.split(rows, range(size, len(rows), size)):
            cells = responses.cells.take_persons(some)
            posteriors = _posteriors(
                Indicators(cells, form.sets, None, groups[some], len(form.trait.groups)), form, theta
            )
            patterns, which = np.unique(answered[some], axis=0, return_inverse=True)
            for number, pattern in enumerate(patterns):
                skipped = [
                    tables[name]
                    for name, seen in zip(form.names, pattern, strict=True)
                    if name in own and not seen
                ]
                alike = which.ravel() == number
                found[some[alike]] = _summary(posteriors[alike] @ reduce(with_item, skipped, rest).T, level)

    return found + _earned(form, responses)[:, None]


def _nodes(bank: Model, form: Model) -> Floats:
    if own := form.trait.density.own_grid:
        return own.theta
    grid = scoring_grid(form.sets, form.trait, len(form.names))
    needed = scoring_grid(bank.sets, bank.trait, len(bank.names)).spacing
    return replace(grid, spacing=min(max(needed, grid.spacing / _FINER), grid.spacing)).theta


def _posteriors(indicators: Indicators, form: Model, theta: Floats) -> Floats:
    """(persons, Q)"""
    chances = np.empty((indicators.cells.shape[0], len(theta)))
    blocks = indicators.blocks(block_size(indicators, len(theta)))
    grid = SharedGrid(log_joint(indicators, form.trait, theta))
    for block, own in zip(blocks, run_pass(blocks, grid, lambda each: each.chances.T.copy()), strict=True):
        chances[block.rows] = own
    return chances


def _summary(chances: Floats, level: float) -> Floats:
    """(persons, 3) the mean and the equal-tailed interval, from (persons, S) chances of each total."""
    below, tail = chances.cumsum(axis=1), (1 - level) / 2
    ends = [(below < share * below[:, -1:]).sum(axis=1) for share in (tail, 1 - tail)]
    return np.column_stack([chances @ np.arange(chances.shape[1]), *ends])
