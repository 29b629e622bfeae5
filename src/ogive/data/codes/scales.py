"""Which whole numbers are answers, and the scale that each item is on."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from ogive.arrays import Ints
from ogive.data.responses import Coding, Label
from ogive.display.text import listing

MAX_CATEGORIES = 101
MAX_LABELS = 10 * MAX_CATEGORIES
"""A column with more distinct values than this holds no answers, however many of them are slips."""
_RARE = 8
"""Beside a code in so few cells, the next may well be in none."""


def remedy_for_labels(labels: Iterable[Label]) -> str:
    """What to do about answers that are neither whole numbers nor yes/no words."""
    texts = [label for label in labels if isinstance(label, str)]
    if 2 * sum(len(text) == 1 for text in texts) > max(2, len(texts)):
        return (
            "The letters look like multiple-choice options: give the right ones in `key` (--key key.csv). "
            "If they are grades, list them from lowest to highest in `codes`. The nominal model takes them "
            "without either."
        )
    return (
        "Answers must be whole numbers or yes/no words. For other labels, list them from lowest to highest "
        "in `codes`, or give the right options in `key`."
    )


def answer_range(counts: Mapping[int, int]) -> range:
    """The consecutive run of codes that are answers, given how many cells of the table hold each code.

    A code outside it is a missing code or a slip, or else needs the `codes` option.
    """
    codes = sorted(counts)
    if codes and codes[0] <= -2 and codes[0] >= -10 and set(range(codes[0], 1 - codes[0])) == set(codes):
        return range(codes[0], 1 - codes[0])
    # Other negative numbers are missing codes far more often than answers, even where they join the run.
    runs = _runs({code: counts[code] for code in codes if code >= 0})
    if not runs:
        return range(0)
    low, high = max(
        runs,
        key=lambda run: (
            run[1] > run[0],
            run[0] <= 1,
            sum(counts.get(c, 0) for c in range(run[0], run[1] + 1)),
        ),
    )
    if low > 5 and runs[0][0] <= 1 and high - low < 3:  # Such as 8 and 9 beside a constant 1.
        low, high = runs[0]
    while high - low >= 2 and _is_slip(counts, high, high - 1):
        high -= 1
    while high - low >= 2 and _is_slip(counts, low, low + 1):
        low += 1
    return range(low, high + 1)


def _runs(counts: Mapping[int, int]) -> list[tuple[int, int]]:
    """First and last code of each run, from rising codes.

    A rating that nobody chose does not break a run if its neighbours are rare too, or most answers lie above
    it. Otherwise what follows is a set of missing codes, such as 7, 8 and 9 after 1 to 5.
    """
    runs: list[tuple[int, int]] = []
    for _, pairs in groupby(enumerate(counts), lambda pair: pair[1] - pair[0]):
        run = [code for _, code in pairs]
        if runs and run[0] == runs[-1][1] + 2 and len(run) > 1 and run != [8, 9]:
            rare = counts[run[0]] * counts[run[0] - 2] <= _RARE**2
            if rare or sum(counts[code] for code in run) > sum(n for c, n in counts.items() if c < run[0]):
                runs[-1] = runs[-1][0], run[-1]
                continue
        runs.append((run[0], run[-1]))
    return runs


def stranded(counts: Mapping[int, int]) -> list[int]:
    """One item's 7, 8 or 9, far above its other codes, which a longer scale elsewhere in the table hides."""
    own, high = [code for code in counts if code < 7], [code for code in counts if code >= 7]
    if len(own) < 2 or not high or max(high) > 9:
        return []
    return high if min(high) - max(own) > 3 and counts[max(own)] > 2 * _RARE else []


def _is_slip(counts: Mapping[int, int], end: int, neighbour: int) -> bool:
    """Whether an end of the run is a typing slip, as a single 2 among thousands of 0s and 1s is."""
    return 0 < counts.get(end, 0) <= min(2, counts.get(neighbour, 0) / 500)


@cache
def consecutive(low: int, high: int) -> Coding:
    """Labels `low` to `high`, scored from 0. Items on one scale share the object."""
    return Coding(tuple(range(low, high + 1)), tuple(range(high - low + 1)))


def item_scales(lows: Ints, highs: Ints) -> list[Coding]:
    """Each item's scale, from the (items,) lowest and highest codes seen. An empty item has low > high.

    Items share the table's scale whichever codes they happen to use, except that 0/1 items keep their own,
    and so do ratings from 1 that plainly differ from the items that count from 0.
    """
    seen = lows <= highs
    binary = seen & (lows >= 0) & (highs <= 1)
    rated = seen & ~binary
    if not rated.any():
        return [consecutive(0, 1)] * len(lows)
    low, high = int(lows[rated].min()), int(highs[rated].max())
    if low < 0 or not (binary & (lows == 0)).any():
        low, binary = int(lows[seen].min()), np.zeros_like(binary)
    if low == high:  # Beside 0/1 items, a constant column says nothing of its scale.
        low = min(low, 1)
    scales = [consecutive(0, 1) if own else consecutive(low, high) for own in binary.tolist()]
    from_one = np.flatnonzero(rated & (lows > 0))
    if low == 0 and len(from_one) > 1 and (from_zero := rated & (lows == 0)).any():
        top, other_top = int(highs[from_one].max()), int(highs[from_zero].max())
        if lows[from_one].min() == 1 and (top > other_top or top < other_top - 2):
            for item in np.flatnonzero(rated).tolist():
                scales[item] = consecutive(0, other_top) if from_zero[item] else consecutive(1, top)
    return scales


def unusual_ranges(items: Sequence[str], lows: Ints, highs: Ints, answers: Ints) -> list[str]:
    """A note on the items whose codes differ from the usual ones by more than chance would explain."""
    telling = np.flatnonzero((lows < highs) & (answers >= 30)).tolist()
    ranges = {items[j]: (int(lows[j]), int(highs[j])) for j in telling}
    if not ranges:
        return []
    (low, high), _ = Counter(ranges.values()).most_common(1)[0]
    unusual = [
        f"{item} ({first} to {last})"
        for item, (first, last) in ranges.items()
        if first < low or last > high or 2 * (last - first) <= high - low
    ]
    if not unusual:
        return []
    return [
        f"Coded unlike the other items ({low} to {high}), and kept: {listing(unusual)}. "
        "If any of them is not an item, choose the items with `items`."
    ]
