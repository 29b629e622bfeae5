"""Rows of a long table that repeat a person and item. They are never averaged, or dropped unasked."""

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import blocks_of, person_blocks
from ogive.data.codes.scales import MAX_LABELS
from ogive.data.columns import Column
from ogive.data.labels import shown
from ogive.data.shaping.answers import LongAnswers
from ogive.data.shaping.names import called
from ogive.display.text import counted, listing
from ogive.errors import DataError


def _pairs(answers: LongAnswers, rows: slice = slice(None)) -> Ints:
    """(rows,) a number for each pair of person and item."""
    kind = np.min_scalar_type(-len(answers.ids) * len(answers.names) - 1)
    pairs = answers.persons[rows].astype(kind)
    pairs *= len(answers.names)
    pairs += answers.items[rows]
    return pairs


def has_repeats(answers: LongAnswers) -> bool:
    n_rows, size = len(answers.persons), len(answers.ids) * len(answers.names)
    if size <= 16 * n_rows:
        seen = np.zeros(size, dtype=bool)
        for rows in blocks_of(n_rows):
            seen[_pairs(answers, rows)] = True
        return bool(np.count_nonzero(seen) < n_rows)
    pieces = (_pairs(answers, rows) for rows in person_blocks(answers.persons))
    ordered = (np.sort(pairs) for pairs in pieces if (pairs[1:] <= pairs[:-1]).any())
    return any((pairs[1:] == pairs[:-1]).any() for pairs in ordered)


def _repeated(answers: LongAnswers) -> tuple[Ints, Ints, tuple[int, int]]:
    """The rows that a later one repeats, those later ones, and what `count_repeats` gives."""
    pairs = _pairs(answers)
    order = np.argsort(pairs, kind="stable")
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    earlier, later = order[again], order[again + 1]
    codes: dict[object, int] = {}
    said = np.array([codes.setdefault(label, len(codes)) for label in [*answers.resp.labels, None]])
    differ = said[answers.resp.codes[earlier]] != said[answers.resp.codes[later]]
    return earlier, later, (len(np.unique(pairs[later])), len(np.unique(pairs[later[differ]])))


def count_repeats(answers: LongAnswers) -> tuple[int, int]:
    """How many pairs of person and item are on several rows, and how many of those have several answers."""
    return _repeated(answers)[2]


def without_repeats(
    answers: LongAnswers,
    others: Sequence[Column],
    repeats: str | None,
    rows: Ints | None,
    totals: tuple[int, int] | None = None,
) -> tuple[LongAnswers, str]:
    """`totals` are the counts of the whole table, if these answers are a part of it."""
    earlier, later, counts = _repeated(answers)
    n_pairs, n_conflicts = totals or counts
    found = (
        f"{counted(n_pairs, 'pair')} of person and item on more than one row "
        f"({n_pairs - n_conflicts:,} agreeing, {n_conflicts:,} conflicting)"
    )
    if repeats in ("first", "last"):
        kept = np.ones(len(answers.persons), dtype=bool)
        kept[later if repeats == "first" else earlier] = False
        return answers.take(kept), f"The table has {found}. The {repeats} row of each is kept."

    own = np.arange(len(answers.persons)) if answers.rows is None else answers.rows
    telling = [
        column
        for column in others
        if not column.exceeds(MAX_LABELS)
        and np.mean(column.codes[own[earlier]] != column.codes[own[later]]) >= 0.5
    ]
    remedy = "Remove the repeats"
    if telling:
        column = (called(telling, "wave|rater") or sorted(telling, key=lambda each: len(each.values)))[0]
        value = next(iter(column.tally()), "")
        pick = f"where={{{shown(column.name)}: {shown(value)}}} (--where {column.name}={value})"
        if called([column], "wave|rater"):
            pick = f"{column.name.lower()}={shown(value)} (--{column.name.lower()} {value})"
        remedy = f"They differ in {listing(each.name for each in telling)}. Pick one, as in {pick}"
    one, other = earlier[later.argmin()], later.min()
    first, second = (answers.resp.place(row, rows=own if rows is None else rows[own]) for row in (one, other))
    raise DataError(
        f"This long table has {found}, first id {answers.ids[answers.persons[one]]} and item "
        f"{answers.names[answers.items[one]]} in {first} and {second}. {remedy}, or keep one row of each "
        "pair with repeats='first' or 'last' (--repeats first)."
    )
