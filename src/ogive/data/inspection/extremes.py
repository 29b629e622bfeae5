"""Missing codes that join the scale, such as 8 and 9 after 1 to 7. Only who chose them gives them away."""

from dataclasses import replace

import numpy as np

from ogive.arrays import Floats
from ogive.data.cells import Cells, held
from ogive.data.inspection.structure import trait_loadings
from ogive.data.responses import Responses

_RARE = 0.08
"""A code in a larger share of the cells is not examined."""
_ENOUGH_ANSWERS = 50_000
_SURE = 4.0
"""Standard errors."""


def with_suspects_noted(data: Responses) -> Responses:
    """`data`, and a note on each rare code at an end of the scale whose choosers are not at that end."""
    tally = data.tally
    if (top := tally.shape[1] - 1) < 2 or data.counts is not None:
        return data
    totals = tally.sum(axis=0)
    ends = [end for end in sorted({0, max(top - 1, 2), top}) if 0 < totals[end] < _RARE * totals.sum()]
    scale = data.codings[int(tally[:, top].argmax())]
    if not ends or scale.scores != tuple(range(top + 1)):
        return data
    items = np.flatnonzero([coding.labels == scale.labels for coding in data.codings])
    cells = held(data.cells.take_persons(slice(None, None, 1 + int(totals.sum()) // _ENOUGH_ANSWERS)))
    items = items[np.count_nonzero(cells.tally()[items], axis=1) > 1]
    if len(items) < 3:
        return data
    n, standing = _standing(cells.take_items(items), top + 1)
    rising = np.array([data.codings[item].scores == scale.scores for item in items.tolist()])[:, None]
    n, standing = np.where(rising, n, n[:, ::-1]), np.where(rising, standing, -standing[:, ::-1])
    notes = []
    for end in ends:
        # Against every other code, within items: how much further out its choosers stand.
        weights = n * n[:, [end]] / np.maximum(n + n[:, [end]], 1)
        gaps = (weights * (standing - standing[:, [end]])).sum(axis=0) / np.sqrt(weights.sum(axis=0) + 1e-9)
        if (gaps[:end].max() if end else -gaps.min()) > _SURE:
            code, side = scale.labels[end], "higher" if end == 0 else "lower"
            notes.append(
                f"The code {code} may mean no answer: those who gave it answer the other items less "
                f"extremely than those who gave a {side} code. It was scored as an answer. If it is none, "
                f"declare it with missing=[{code!r}] (--missing={code})."
            )
    return replace(data, notes=(*data.notes, *notes)) if notes else data


def _standing(cells: Cells, width: int) -> tuple[Floats, Floats]:
    """(items, width) how many gave each score, and their mean standardised rest score, the item's way up."""
    tally = cells.tally()
    signs = np.where(trait_loadings(cells, tally) < 0, -1, 1)
    persons, items, scores = cells.entries()
    own = (scores - (tally @ np.arange(tally.shape[1]) / tally.sum(axis=1))[items]) * signs[items]
    rest = (np.bincount(persons, own)[persons] - own) / np.maximum(cells.answered[persons] - 1, 1)
    kinds, size = items.astype(np.intp) * width + scores, len(tally) * width
    n = np.bincount(kinds, minlength=size).reshape(-1, width).astype(float)
    sums = np.bincount(kinds, rest / (rest.std() or 1), size).reshape(-1, width)
    return n, signs[:, None] * sums / np.maximum(n, 1)
