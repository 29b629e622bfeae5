"""From the labels in item columns to scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import MISSING
from ogive.data.columns import Column, place
from ogive.data.labels import WORD_PAIRS, WORD_SCORES, parse, shown
from ogive.data.responses import Coding, Label
from ogive.data.scales import MAX_CATEGORIES, answer_range, item_scales, unusual_ranges
from ogive.display.text import counted, listing
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


def infer_codings(
    columns: Sequence[Column], missing: Collection[Label], ids: pd.Index[Any] | None
) -> tuple[list[Coding], list[str]]:
    """Each item's coding, from the codes of the whole table, and notes. Refuses cells that are no answers."""
    tallies = [column.tally(missing) for column in columns]
    worded = [_word_coding(tally) for tally in tallies]
    numbers = [
        {} if words else {label: n for label, n in tally.items() if isinstance(label, int)}
        for tally, words in zip(tallies, worded, strict=True)
    ]
    counts: Counter[int] = Counter()
    for each in numbers:
        counts.update(each)
    answers = answer_range(counts)
    if len(answers) > MAX_CATEGORIES:
        raise DataError(
            f"The codes run from {answers[0]} to {answers[-1]}, and an item can have at most "
            f"{MAX_CATEGORIES} categories. Choose the item columns with `items`."
        )
    odd = {
        column: [label for label in tally if label not in (WORD_SCORES if words else answers)]
        for column, tally, words in zip(columns, tallies, worded, strict=True)
    }
    if any(odd.values()):
        usual = f"the other answers are {listing(answers, 12)}" if answers else "it is no known answer"
        raise _odd_cells(odd, ids, usual)
    lows = np.array([min(each, default=1) for each in numbers])
    highs = np.array([max(each, default=0) for each in numbers])
    scales = item_scales(lows, highs)
    if not counts:  # Empty columns among words are on the words' scale.
        scales = [next(filter(None, worded), scales[0])] * len(scales)
    totals = np.array([tally.total() for tally in tallies])
    notes = unusual_ranges([column.name for column in columns], lows, highs, totals)
    return [words or scale for words, scale in zip(worded, scales, strict=True)], notes


def listed_coding(codes: Sequence[Label], missing: Collection[Label]) -> Coding:
    """The coding that the `codes` option spells out."""
    if not 2 <= len(codes) <= MAX_CATEGORIES:
        raise DataError(f"`codes` needs 2 to {MAX_CATEGORIES} different labels, from lowest to highest.")
    if both := [shown(label) for label in codes if label in missing]:
        raise DataError(f"{listing(both)} cannot be in both `codes` and `missing`.")
    return Coding(tuple(codes), tuple(range(len(codes))))


@cache
def score_map(coding: Coding) -> Mapping[Label | None, int]:
    """Label to score. On a 0/1 or yes/no item, every way of writing yes and no is understood."""
    scores = {parse(label): score for label, score in zip(coding.labels, coding.scores, strict=True)}
    for no, yes in ((0, 1), *WORD_PAIRS):
        if scores.keys() == {no, yes}:
            by_truth = scores[no], scores[yes]
            return {0: by_truth[0], 1: by_truth[1], **{word: by_truth[i] for word, i in WORD_SCORES.items()}}
    return scores


def apply_codings(
    columns: Sequence[Column],
    codings: Sequence[Coding],
    missing: Collection[Label],
    ids: pd.Index[Any] | None,
) -> Ints:
    """(persons, items) scores. A label that an item's coding lacks is refused."""
    scores = np.empty((len(columns), len(columns[0].codes)), dtype=np.int8)
    for row, column, coding in zip(scores, columns, codings, strict=True):
        known = score_map(coding)
        for label in column.labels:
            if label is not None and label not in known and label not in missing:
                raise unknown_label(column.name, label, coding, place(column.first_row(label), ids))
        lookup = [MISSING if label is None or label in missing else known[label] for label in column.labels]
        np.array([*lookup, MISSING], dtype=np.int8).take(column.codes, out=row, mode="wrap")
    return scores.T


def unknown_label(item: str, label: Label, coding: Coding, where: str) -> DataError:
    return DataError(
        f"Item {item} has {shown(label)} in {where}, which is not one of its codes "
        f"({listing(map(shown, coding.labels), 12)}). Correct the cell or, if it means no answer, "
        f"{_declare(label)}."
    )


def coding_notes(items: Sequence[str], codings: Sequence[Coding]) -> list[str]:
    """A note for each coding whose labels are not already the scores."""
    users: dict[Coding, list[str]] = {}
    for item, coding in zip(items, codings, strict=True):
        users.setdefault(coding, []).append(item)
    return [
        f"Answers are scored {coding}" + ("." if len(users) == 1 else f" on {listing(names, 4)}.")
        for coding, names in users.items()
        if coding.labels != coding.scores
    ]


def _word_coding(tally: Counter[Label]) -> Coding | None:
    """The pair of words that a column uses most, if words outnumber numbers in it."""
    words = sum(n for label, n in tally.items() if label in WORD_SCORES)
    if words <= sum(n for label, n in tally.items() if isinstance(label, int)):
        return None
    return Coding(max(WORD_PAIRS, key=lambda pair: tally[pair[0]] + tally[pair[1]]), (0, 1))


def _odd_cells(odd: Mapping[Column, Sequence[Label]], ids: pd.Index[Any] | None, usual: str) -> DataError:
    counts: Counter[Label] = Counter()
    for column, labels in odd.items():
        tally = column.tally()
        counts.update({label: tally[label] for label in labels})
    (label, count), *others = counts.most_common()
    holders = [column for column, labels in odd.items() if label in labels]
    where = f"{place(holders[0].first_row(label), ids)} of item {holders[0].name}"
    if count == 1:
        message = f"The value {shown(label)} in {where} is not an answer: {usual}. Correct the cell. "
    else:
        message = (
            f"The value {shown(label)} is in {counted(count, 'cell')} of {listing(c.name for c in holders)}, "
            f"first in {where}, but {usual}. "
        )
    if others:
        rest = [f"{shown(other)} ({counted(n, 'cell')})" for other, n in others]
        message += f"Also out of place: {listing(rest, 4)}. "
    return DataError(
        f"{message}If it means no answer, {_declare(label)}. If it is an answer, list all the codes in "
        "order in `codes`. If the column is not an item, choose the items with `items`."
    )


def _declare(label: Label) -> str:
    return f"declare it with missing=[{shown(label)}] (--missing={shown(label)})"
