"""From the labels in item columns to scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np

from ogive.data.cells import MISSING, Cells, spread
from ogive.data.codes.scales import (
    MAX_CATEGORIES,
    answer_range,
    item_scales,
    remedy_for_labels,
    stranded,
    unusual_ranges,
)
from ogive.data.codes.skips import SKIPPED, settle
from ogive.data.labels import WORD_PAIRS, WORD_SCORES, parse, shown
from ogive.data.options import Codes, folded
from ogive.data.responses import Coding, Label
from ogive.data.shaping.answers import Answers
from ogive.display.text import counted, listing
from ogive.errors import DataError


def infer_codings(
    table: Answers, every_tally: Sequence[Counter[Label]], items: Sequence[int]
) -> tuple[dict[int, Coding], list[str]]:
    """The coding of each of `items`, from the codes of them all, and notes. Refuses odd cells."""
    if not items:
        return {}, []
    tallies = [every_tally[j] for j in items]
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
        j: labels
        for j, tally, words in zip(items, tallies, worded, strict=True)
        if (labels := [label for label in tally if label not in (WORD_SCORES if words else answers)])
    }
    if odd and not answers and not any(worded):
        labels = list(dict.fromkeys(label for each in odd.values() for label in each))
        raise DataError(f"The answers include {listing(map(shown, labels), 5)}. {remedy_for_labels(labels)}")
    if odd:
        usual = f"the other answers are {listing(answers, 12)}" if answers else "it is no known answer"
        raise odd_cells(table, every_tally, odd, usual)
    if odd := {j: [*codes] for j, each in zip(items, numbers, strict=True) if (codes := stranded(each))}:
        raise odd_cells(table, every_tally, odd, "the item's other answers are all far lower")
    lows = np.array([min(each, default=1) for each in numbers])
    highs = np.array([max(each, default=0) for each in numbers])
    scales = item_scales(lows, highs)
    if not counts:  # Empty columns among words are on the words' scale.
        scales = [next(filter(None, worded), scales[0])] * len(scales)
    totals = np.array([tally.total() for tally in tallies])
    notes = unusual_ranges([table.names[j] for j in items], lows, highs, totals)
    return {j: words or scale for j, words, scale in zip(items, worded, scales, strict=True)}, notes


def listed_coding(codes: Sequence[Label], missing: Collection[Label]) -> Coding:
    """The coding that the `codes` option spells out."""
    if not 2 <= len(codes) == len(set(map(folded, codes))) <= MAX_CATEGORIES:
        raise DataError(f"`codes` needs 2 to {MAX_CATEGORIES} different labels, from lowest to highest.")
    if both := [shown(label) for label in codes if label in missing]:
        raise DataError(f"{listing(both)} cannot be in both `codes` and `missing`.")
    return Coding(tuple(codes), tuple(range(len(codes))))


@lru_cache(maxsize=1024)
def score_map(coding: Coding) -> Mapping[Label, int]:
    """Folded label to score. On a 0/1 or yes/no item, every way of writing yes and no is understood."""
    pairs = zip(map(parse, coding.labels), coding.scores, strict=True)
    scores = {folded(label): score for label, score in pairs if label is not None}
    for no, yes in ((0, 1), *WORD_PAIRS):
        if scores.keys() == {no, yes}:
            by_truth = scores[no], scores[yes]
            return {0: by_truth[0], 1: by_truth[1], **{word: by_truth[i] for word, i in WORD_SCORES.items()}}
    return scores


def reversed_codings(
    items: Sequence[str], codings: Sequence[Coding], reverse: Collection[str], keyed: Collection[str] = ()
) -> tuple[list[Coding], list[str]]:
    """`codings` with those of the `reverse` items falling over their whole scale, and notes."""
    result = list(codings)
    users: dict[Coding, list[str]] = {}
    for j, (item, coding) in enumerate(zip(items, codings, strict=True)):
        if item in reverse:
            falling = tuple(reversed(range(len(coding.scores))))
            if item in keyed or coding.points or coding.scores not in (falling, falling[::-1]):
                raise DataError(f"Item {item} is scored by a key, so it cannot be in `reverse`.")
            result[j] = Coding(coding.labels, falling)
            users.setdefault(result[j], []).append(item)
    return result, [f"Reversed, as {coding}: {listing(names, 20)}." for coding, names in users.items()]


def score_answers(
    answers: Answers,
    tallies: Sequence[Counter[Label]],
    codings: Sequence[Coding],
    missing: Collection[Label],
    test: Sequence[str] | None = None,
) -> tuple[Cells, list[str]]:
    """The scores, and a note on skipped answers. A label that an item's coding lacks is refused.

    The result has the items of the `test`, if given, whose order says what was reached.
    """
    maps, skips = [score_map(coding) for coding in codings], codings[0].skips
    for j, (tally, known) in enumerate(zip(tallies, maps, strict=True)):
        for label in tally:
            if folded(label) not in known:
                raise unknown_label(answers.names[j], label, codings[j], answers.place(j, label))
    marks = Codes(skips.codes)

    def score(item: int, label: Label | None) -> int:
        if label is not None and label not in missing:
            return maps[item].get(folded(label), MISSING)  # Only a label that no row holds is unknown.
        return SKIPPED if skips.wrong and (not marks or label in marks) else MISSING

    position = {name: j for j, name in enumerate(test or answers.names)}
    targets = np.array([position[name] for name in answers.names])
    cells = spread(answers.scored(score), targets, len(position))
    if not skips.wrong:
        return cells, []
    wrong_scores = np.zeros(len(position), dtype=np.int8)
    wrong_scores[targets] = [coding.skip_score for coding in codings]
    cells, note = settle(cells, skips, wrong_scores)
    return cells, [note]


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


def odd_cells(
    answers: Answers, tallies: Sequence[Counter[Label]], odd: Mapping[int, Sequence[Label]], usual: str
) -> DataError:
    """The refusal of the `odd` labels, by item. `usual` says what they are unlike."""
    counts: Counter[Label] = Counter()
    for j, labels in odd.items():
        counts.update({label: tallies[j][label] for label in labels})
    (label, count), *others = counts.most_common()
    holders = [j for j, labels in odd.items() if label in labels]
    where = f"{answers.place(holders[0], label)} of item {answers.names[holders[0]]}"
    if count == 1:
        message = f"The value {shown(label)} in {where} is not an answer: {usual}. Correct the cell. "
    else:
        cells = f"{counted(count, 'cell')} of {listing(answers.names[j] for j in holders)}"
        message = f"The value {shown(label)} is in {cells}, first in {where}, but {usual}. "
    if others:
        rest = [f"{shown(other)} ({counted(n, 'cell')})" for other, n in others]
        message += f"Also out of place: {listing(rest, 4)}. "
    return DataError(
        f"{message}If it means no answer, {_declare(label)}. If it is an answer, list all the codes in "
        "order in `codes`, or score multiple-choice options with `key`. If the column is not an item, choose "
        "the items with `items`."
    )


def _declare(label: Label) -> str:
    return f"declare it with missing=[{shown(label)}] (--missing={shown(label)})"
