"""Omitted and not-reached answers, where they are to count as wrong."""

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import MISSING, Cells, StoredCells, from_entries
from ogive.data.responses import Skips
from ogive.display.text import counted

SKIPPED = np.iinfo(np.int8).max
"""Stands for a skipped answer until it is settled. No score is as high."""


def settle(cells: Cells, skips: Skips, wrong_scores: Ints) -> tuple[Cells, str]:
    """`cells` with each `SKIPPED` made missing or its item's wrong score, and a note.

    A skipped item before a person's last answer is omitted, and one after it is not reached. Those who
    answered nothing stay missing.
    """
    if isinstance(cells, StoredCells):
        counts = np.sum(list(cells.parts.map(lambda part: _settled(part, skips, wrong_scores)[1:])), axis=0)
        cells = StoredCells.of(
            cells.parts.derived(lambda part: _settled(part, skips, wrong_scores)[0], costly=True)
        )
        n_omitted, n_not_reached = counts.tolist()
    else:
        cells, n_omitted, n_not_reached = _settled(cells, skips, wrong_scores)
    first, second = ("scored 0" if wrong else "left missing" for wrong in (skips.omitted, skips.not_reached))
    return cells, (
        f"Omitted, and {first}: {counted(n_omitted, 'answer')}. "
        f"Not reached, and {second}: {counted(n_not_reached, 'answer')}."
    )


def _settled(cells: Cells, skips: Skips, wrong_scores: Ints) -> tuple[Cells, int, int]:
    persons, items, scores = cells.entries()
    skipped = scores == SKIPPED
    last = np.full(cells.shape[0], -1, dtype=items.dtype)
    np.maximum.at(last, persons[~skipped], items[~skipped])
    omitted = skipped & (items < last[persons])
    not_reached = skipped & ~omitted & (last >= 0)[persons]
    scores = np.where(skipped, np.int8(MISSING), scores)
    counting = (omitted & skips.omitted) | (not_reached & skips.not_reached)
    scores[counting] = wrong_scores[items[counting]]
    return from_entries(persons, items, scores, cells.shape), int(omitted.sum()), int(not_reached.sum())
