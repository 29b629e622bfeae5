"""Omitted and not-reached answers, where they are to count as wrong."""

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import MISSING, Cells, from_entries
from ogive.data.responses import Skips
from ogive.display.text import counted

SKIPPED = np.iinfo(np.int8).max
"""Stands for a skipped answer until it is settled. No score is as high."""


def settle(cells: Cells, skips: Skips, wrong_scores: Ints) -> tuple[Cells, str]:
    """`cells` with each `SKIPPED` made missing or its item's wrong score, and a note.

    A skipped item before a person's last answer is omitted, and one after it is not reached. Those who
    answered nothing stay missing.
    """
    persons, items, scores = cells.entries()
    skipped = scores == SKIPPED
    last = np.full(cells.shape[0], -1, dtype=items.dtype)
    np.maximum.at(last, persons[~skipped], items[~skipped])
    omitted = skipped & (items < last[persons])
    not_reached = skipped & ~omitted & (last >= 0)[persons]
    scores = np.where(skipped, np.int8(MISSING), scores)
    counting = (omitted & skips.omitted) | (not_reached & skips.not_reached)
    scores[counting] = wrong_scores[items[counting]]
    first, second = ("scored 0" if wrong else "left missing" for wrong in (skips.omitted, skips.not_reached))
    note = (
        f"Omitted, and {first}: {counted(omitted.sum(), 'answer')}. "
        f"Not reached, and {second}: {counted(not_reached.sum(), 'answer')}."
    )
    return from_entries(persons, items, scores, cells.shape), note
