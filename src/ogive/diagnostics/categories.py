"""What an answer counts for in residuals, products and totals, where its code may be a mere label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import MISSING, Cells, DenseCells, held
from ogive.data.codes.scales import consecutive
from ogive.data.reading import read
from ogive.data.responses import Responses
from ogive.data.versions import joined
from ogive.display.text import listing
from ogive.errors import DataError
from ogive.estimation.result import Fit
from ogive.model.curves import chances
from ogive.model.model import Model
from ogive.model.parts import ItemSet
from ogive.model.tables import by_item


def ranks(each: ItemSet) -> Ints:
    """(J, K) each category's place from 0 up: as it is scored, or by its slope where there is no order."""
    if each.family.ordered:
        return np.broadcast_to(np.arange(each.scores.shape[1]), each.scores.shape)
    return each.option_slopes.argsort(axis=1).argsort(axis=1)


def worth(each: ItemSet) -> Ints:
    """(J, K) the points of options under a key, and otherwise `ranks`, as also where nobody chose the key."""
    if each.keyed is None:
        return ranks(each)
    return np.where(np.ptp(each.keyed, axis=1, keepdims=True) > 0, each.keyed, ranks(each))


def moments(table: Floats, values: Ints | Floats) -> tuple[Floats, Floats]:
    """(J, Q) means and variances, from (K, J, Q) chances of categories with (J, K) `values`."""
    means = np.einsum("jk,kjq->jq", values.astype(float), table)
    return means, ((values.T[:, :, None] - means) ** 2 * table).sum(axis=0)


def directions(model: Model) -> Floats:
    """(items,) 1 where `worth` rises with the trait and -1 where it falls; NaN without estimates."""

    def trend(each: ItemSet) -> Floats:
        if each.family.ordered:
            return each.family.slopes(each.values)
        shares, values = chances(each, np.zeros(1))[:, :, 0].T, worth(each)
        centred = values - (shares * values).sum(axis=1, keepdims=True)
        return np.asarray((shares * centred * each.option_slopes).sum(axis=1))

    return np.sign(by_item(len(model.names), model.sets, list(map(trend, model.sets))))


def by_score(shape: tuple[int, ...], sets: Sequence[ItemSet], values: Sequence[Ints]) -> Ints:
    """(items, scores) each set's (J, K) `values` under their scores. Other scores stand for themselves."""
    table = np.tile(np.arange(shape[1], dtype=np.int8), (shape[0], 1))
    for each, own in zip(sets, values, strict=True):
        table[each.items[:, None], each.scores] = own
    return table


def recoded(cells: Cells, sets: Sequence[ItemSet], values: Sequence[Ints]) -> Cells:
    """`cells` with each set's (J, K) `values` in place of its scores."""
    if all(np.array_equal(each.scores, own) for each, own in zip(sets, values, strict=True)):
        return cells
    cells = held(cells)
    table = by_score((cells.shape[1], 2 + int(cells.scores.max())), sets, values)
    table[:, MISSING] = MISSING
    items = np.arange(cells.shape[1]) if isinstance(cells, DenseCells) else cells.items
    return replace(cells, scores=table[items, cells.scores])


def read_scores(source: Any) -> Responses:
    """Responses whose scores are quantities: right or wrong under a key, and never mere labels."""
    data = read(source)
    if data.unordered:
        raise DataError(
            f"The options of {listing(data.unordered)} have no order, so no means or correlations. Score "
            "them by `key`, or give their order in `codes`."
        )
    return joined(data.scored or data)


def in_order(fit: Fit) -> Responses:
    """A fit's responses as quantities: right or wrong under a key, and other options by rising slope."""
    data = fit.data.scored or fit.data
    sets = [each for each in fit.model.sets if each.unscored]
    if not sets:
        return replace(data, unordered=()) if data.unordered else data
    places, codings = list(map(ranks, sets)), list(data.codings)
    for each, own in zip(sets, places, strict=True):
        for item in each.items.tolist():
            codings[item] = consecutive(0, own.shape[1] - 1)
    return replace(data, cells=recoded(data.cells, sets, places), codings=tuple(codings), unordered=())
