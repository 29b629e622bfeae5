"""Signs that a table is not what it was read as. Each check gives notes, and none changes the data."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import Cells, StoredCells, first_look, from_entries
from ogive.data.inspection import structure
from ogive.data.inspection.choices import choices, labels_scored
from ogive.data.responses import Responses
from ogive.display.doubts import Doubt
from ogive.display.text import counted, listing

REVERSED = "reversed: runs against the other items"
THIN = 10
"""With fewer persons than this in a category, its thresholds are rough."""

_SEVERAL = 3
"""Fewer reversed items than this do not make a scale of their own."""
_NUMBER = r"[ _.#-]?\d+"
_ITEM = re.compile(rf"(q|item|question|problem|task){_NUMBER}[a-z]?", re.IGNORECASE)
_PERSON = re.compile(
    rf"(id|person|student|pupil|subject|subj|respondent|participant|examinee|candidate|patient|case){_NUMBER}",
    re.IGNORECASE,
)
_INITIAL = re.compile(rf"[ps]{_NUMBER}", re.IGNORECASE)
_SERIAL = re.compile(rf"[a-z]+{_NUMBER}", re.IGNORECASE)
_BARE = re.compile(r"\d+")
# Where notes name persons: in `empty_rows`, in the note on repeated ids, and in `transposition`.
_NAMED_PERSONS = re.compile(
    r"(?<=with no answers) \(.*\)(?=\.$)|(?<=on more than one row): .*(?=\. Each row)"
    r"|(?<=rows are named like items) \(.*\)(?=\. Rows were)",
    re.DOTALL,
)


def anonymous(note: str) -> str:
    """A note on the data, less the ids of any persons."""
    return _NAMED_PERSONS.sub("", note)


def empty_rows(data: Responses) -> list[str]:
    if data.cells.complete or not len(rows := np.flatnonzero(data.cells.answered == 0)):
        return []
    first = rows[:5].tolist() if data.ids is None else data.ids[rows[:5]].tolist()
    named = listing([*first, f"{len(rows) - 5:,} more"] if len(rows) > 5 else first)
    where = f"counting from 0: {named}" if data.ids is None else f"id {named}"
    return [f"Left out {counted(len(rows), 'row')} with no answers ({where})."]


def transposition(data: Responses) -> list[str]:
    """Only names can tell: a benchmark of few models and many questions has the shape of a turned test."""

    def mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
        return sum(pattern.fullmatch(name) is not None for name in names) > 0.8 * len(names)

    columns = data.items[:12]
    rows = [] if data.ids is None else [str(label) for label in data.ids[:12]]
    if mostly(_ITEM, columns) or mostly(_PERSON, rows):
        return []
    wide = data.cells.shape[1] > data.cells.shape[0]
    initials = mostly(_INITIAL, rows)
    if mostly(_PERSON, columns) or (wide and rows and not initials and mostly(_INITIAL, columns)):
        sign = f"its columns are named like persons ({', '.join(columns[:3])})"
    elif mostly(_ITEM, rows) or (wide and not initials and mostly(_BARE, columns) and mostly(_SERIAL, rows)):
        sign = f"its rows are named like items ({', '.join(rows[:3])})"
    else:
        return []
    return [
        f"{Doubt.TRANSPOSED}: {sign}. Rows were taken as persons and columns as items. "
        "If it is the other way round, read it with transpose=True (--transpose)."
    ]


def rare_categories(data: Responses, items: Ints) -> list[str]:
    """Notes on the categories of ordered `items` that few chose, and those that only other items use."""
    if data.tally.shape[1] <= 2 or data.tally.min() >= THIN:
        return []
    ordered = np.array([item for item in items.tolist() if max(data.codings[item].scores) > 1], dtype=int)
    tally = data.tally[ordered]
    thin, skipped = (tally > 0) & (tally < THIN), (tally == 0) & tally.any(axis=0)

    def named(chosen: Bools) -> str:
        return listing(
            f"{data.items[item]} ({listing(labels_scored(data.codings[item], np.flatnonzero(row)), 4)})"
            for item, row in zip(ordered.tolist(), chosen, strict=True)
            if row.any()
        )

    notes = []
    if skipped.any():
        notes.append(
            f"Nobody chose some categories of {named(skipped)}. An item is fitted on the categories that "
            "were chosen, and its thresholds keep their labels."
        )
    if thin.any():
        notes.append(
            f"Fewer than {THIN} persons chose some categories of {named(thin)}. The thresholds beside a "
            "thin category are rough; consider merging it with its neighbour."
        )
    return notes


def miskeyed(data: Responses) -> tuple[dict[int, str], list[str]]:
    """The status of each item in which a wrong option behaves like the key, and a note on them.

    Such an option correlates with the rest score beyond chance (5% over all wrong options in the test) and
    more than the key does, and those who chose it do better than those who chose the key.
    """
    data = data.scored or data
    if data.options is None:
        return {}, []
    table = choices(data, data.options, data.counts)
    keyed = np.array([name in data.keyed for name in data.items])[:, None]
    wrong, right = keyed & (table.scores == 0) & (table.n > 0), keyed & (table.scores > 0)
    if not wrong.any():
        return {}, []
    correlation = np.nan_to_num(table.correlation)
    key_mean, key_correlation = table.merged(right)
    sure = correlation * np.sqrt(table.weight.sum(axis=1, keepdims=True)) > NormalDist().inv_cdf(
        1 - 0.05 / np.count_nonzero(wrong)
    )
    # A key that nobody chose has no mean, and loses to any such option.
    rivals = wrong & sure & ~(correlation <= key_correlation[:, None]) & ~(table.mean <= key_mean[:, None])
    best = {
        item: int(np.where(rivals[item], correlation[item], 0).argmax())
        for item in np.flatnonzero(rivals.any(axis=1)).tolist()
    }
    if not best:
        return {}, []
    labels = {item: labels_scored(data.options.codings[item], [option])[0] for item, option in best.items()}
    evidence = (
        f"{data.items[item]} (option {labels[item]} correlates {correlation[item, option]:.2f} with the rest "
        f"score, and the key, {listing(labels_scored(data.codings[item], [1]))}, "
        + ("was never chosen)" if np.isnan(key_mean[item]) else f"{key_correlation[item]:z.2f})")
        for item, option in best.items()
    )
    note = (
        f"A wrong option behaves like the key in {counted(len(best), 'item')}: {listing(evidence)}. "
        "The key was used as given: check it."
    )
    return {item: f"likely miskeyed: option {x} behaves like the key" for item, x in labels.items()}, [note]


def unordered_codes(cells: Cells, tally: Floats, weights: Floats | None, loadings: Floats) -> list[str]:
    """A note if the codes behave like the options of multiple-choice items and not like ratings.

    The commonest answer stands in for the key. Where it is a middle code, choosing it then says more about
    the shared factor than the code's size does. On ratings it is the other way round.
    """
    if tally.shape[1] <= 2:
        return []
    modes, seen = tally.argmax(axis=1), (tally > 0).cumsum(axis=1)
    rank = seen[np.arange(len(modes)), modes]
    middle = (rank > 1) & (rank < seen[:, -1])
    # Keys move from item to item, unlike the midpoint that some persons tick throughout.
    if np.count_nonzero(middle) < 3 or np.bincount(modes[seen[:, -1] > 2]).max() > 0.6 * len(modes):
        return []
    if (by_size := np.mean(loadings[middle] ** 2)) > 0.35**2:
        return []
    if isinstance(cells, StoredCells):
        cells, weights = first_look(cells, weights)
    persons, items, scores = cells.entries()
    modal = from_entries(persons, items, (scores == modes[items]).view(np.int8), cells.shape)
    by_choice = structure.trait_loadings(modal, modal.tally(weights), weights)[middle]
    chance = 2.5 / np.sqrt(np.mean(tally[middle].sum(axis=1)))
    # Squares, as a hard item's commonest answer may be a wrong one, whose loading is negative.
    if by_choice.mean() < max(chance, 0.15) or np.mean(by_choice**2) < 1.2**2 * by_size:
        return []
    return [
        f"{Doubt.NO_ORDER}, and behave like the options of multiple-choice items: choosing an item's "
        "commonest answer goes with choosing it on the others. Taken as ratings, they give results that mean "
        "nothing. Score them with key=... (--key FILE)."
    ]


def runs_against(loadings: Floats, answers: Floats) -> Bools:
    """(items,) whether each loading is negative beyond chance, given how many answers it rests on."""
    signal = loadings**2 / (1 - loadings**2)
    # A loading is only as sure as the other items are reliable, beyond what noise alone would show.
    others = np.maximum(signal.sum() - signal - 2 * np.sqrt(len(signal) / answers), 1e-12)
    return loadings < -np.maximum(2.5 * np.sqrt((1 + 1 / others) / answers), 0.05)


def reversal(data: Responses, items: Sequence[int]) -> list[str]:
    """The note on `items` that run against the others, with the remedy that fits how each was read."""
    if not items:
        return []
    names = [data.items[item] for item in items]
    turned = [data.items[j] for j in items if data.codings[j].scores[0] > data.codings[j].scores[-1]]
    turned = [name for name in turned if name not in data.keyed]
    plain = [name for name in names if name not in data.n_options and name not in turned]
    note = f"Higher scores go with a lower trait for {counted(len(names), 'item')} ({listing(names)})."
    if len(plain) >= _SEVERAL and structure.several_factors(data.cells, data.tally):
        return [
            f"{note} But the items seem to form several scales, and then their direction on one trait says "
            "little about their wording. Nothing was flipped. Take one scale at a time with items=... "
            "(--items), which `ogive check` can find for you, and reverse items within it."
        ]
    if len(turned) < len(names):
        note += " Nothing was flipped: check the key" + (
            ", or whether the wording is reversed." if plain else "."
        )
    if plain:
        plain, lead = (
            (plain, "To flip, use") if len(plain) <= 8 else (plain[:2], "To flip some, use for example")
        )
        note += (
            f" {lead} reverse={json.dumps(plain, ensure_ascii=False)} "
            f"(--reverse {shlex.quote(','.join(plain))})."
        )
    if turned:
        note += f" Check whether {listing(turned)} should be in `reverse` at all."
    return [note]
