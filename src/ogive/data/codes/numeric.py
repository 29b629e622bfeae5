"""The shortcut for an array of small whole numbers: the same `Responses`, with no work per column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Ints
from ogive.data.cells import MISSING, DenseCells, from_array
from ogive.data.codes.coding import coding_notes
from ogive.data.codes.scales import answer_range, consecutive, item_scales, stranded, unusual_ranges
from ogive.data.responses import Label, Responses
from ogive.data.sources import numbered_items

_HIGHEST = 10


def read_plain(array: NDArray[Any], missing: tuple[Label, ...]) -> Responses | None:
    """`array` (persons, items) as responses, or None if some cell needs a closer look."""
    if (found := small_codes(array, missing)) is None:
        return None
    codes, highest = found
    items = numbered_items(codes.shape[1])
    if highest <= 1:
        return Responses(from_array(codes), items, (consecutive(0, 1),) * len(items), missing=missing)
    tally = DenseCells(codes).tally()
    counts = {code: int(n) for code, n in enumerate(tally.sum(axis=0)) if n}
    answers = answer_range(counts)
    if any(code not in answers for code in counts):
        return None
    if any(
        stranded({c: n for c, n in enumerate(row) if n}) for row in tally[tally[:, 7:].any(axis=1)].tolist()
    ):
        return None
    seen, values = tally > 0, np.arange(tally.shape[1])
    lows, highs = np.where(seen, values, _HIGHEST).min(axis=1), np.where(seen, values, 0).max(axis=1)
    codings = item_scales(lows, highs)
    if (origins := np.array([coding.labels[0] for coding in codings], dtype=np.int8)).any():
        codes = np.maximum(codes - origins, MISSING)
    notes = unusual_ranges(items, lows, highs, tally.sum(axis=1).astype(int)) + coding_notes(items, codings)
    return Responses(from_array(codes), items, tuple(codings), missing=missing, notes=tuple(notes))


def small_codes(array: NDArray[Any], missing: Sequence[Label]) -> tuple[Ints, int] | None:
    """An int8 copy with `MISSING` for no answer, and its highest code, if all answers are 0 to 10."""
    if array.dtype.kind not in "biuf":
        return None
    data = np.asarray(array)
    gaps = [data == code for code in missing if not isinstance(code, str)]
    if data.dtype.kind == "f":
        gaps.append(np.isnan(data))
    if type(array) is not np.ndarray:
        gaps.append(np.ma.getmaskarray(array))
    absent = np.logical_or.reduce(gaps) if gaps else None
    if absent is not None:
        data = np.where(absent, data.dtype.type(0), data)
    # Seen as unsigned, a negative byte is a large one, so one pass checks both ends.
    bytewise = data.dtype.itemsize == 1
    highest = (data.view(np.uint8) if bytewise else data).max()
    if highest > _HIGHEST or not (bytewise or data.min() >= 0):
        return None
    codes = data.astype(np.int8, order="C")
    if data.dtype.kind == "f" and not np.array_equal(codes, data):
        return None
    if absent is not None:
        codes -= absent  # Those cells hold 0, and `MISSING` is -1.
    return codes, int(highest)
