"""Long tables, with a row for each answer. The usual names are the Item Response Warehouse's."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Bools, Ints
from ogive.data.answers import LongAnswers
from ogive.data.columns import Column, Sheet
from ogive.data.labels import shown
from ogive.data.names import ID, ITEM, LIKELY_ID, RAW_RESPONSE, RESPONSE, called
from ogive.data.options import Options
from ogive.data.persons import PersonColumns
from ogive.data.scales import MAX_LABELS
from ogive.data.selection import select
from ogive.display.text import counted, listing
from ogive.errors import DataError


@dataclass(frozen=True, eq=False)
class LongColumns:
    """The three columns that make a table long."""

    id: Column
    item: Column
    resp: Column


def find_long(sheet: Sheet, options: Options) -> LongColumns | None:
    """The columns of a long table, or None if it is not one."""

    def find(option: str, *patterns: str) -> list[Column]:
        if option in options.given:
            return [sheet.column(getattr(options, option), option)]
        return next(filter(None, (called(sheet.columns, pattern) for pattern in patterns)), [])

    raw_first = [RAW_RESPONSE] if options.key is not None else []
    found = {
        "item": find("item", "item", ITEM),
        "resp": find("resp", *raw_first, "resp", RAW_RESPONSE, RESPONSE),
    }
    if not all(found.values()) and not options.given & found.keys():
        return None
    found["id"] = find("id", "id", ID, LIKELY_ID)
    for option, holds in ("item", "the item"), ("resp", "the answer"), ("id", "the person"):
        if len(found[option]) != 1:
            raise DataError(
                f"In this long table, it is not clear which column holds {holds} of each row. Name it in "
                f"`{option}`: one of {listing(column.name for column in found[option] or sheet.columns)}."
            )
    columns = {option: column for option, (column,) in found.items()}
    if len(set(columns.values())) < 3:
        raise DataError("`id`, `item` and `resp` must be three different columns.")
    return LongColumns(**columns)


def item_names(columns: LongColumns) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in map(_name, columns.item.values.tolist()) if name))


def read_long(
    sheet: Sheet, columns: LongColumns, options: Options, wanted: Collection[str], rows: Ints | None
) -> tuple[LongAnswers, PersonColumns, list[str]]:
    """The answers to the `wanted` items, the person columns, and notes.

    `rows` are the sheet's rows' places in the source, if some were left out. No step sorts a dense table.
    """
    resp = columns.resp
    if resp.exceeds(MAX_LABELS) and options.items is None:
        raise DataError(
            f"The column {resp.name} has over {MAX_LABELS:,} different values, so it does not hold the "
            "categories of items. Name the column of scored answers in `resp`."
        )
    ids, item = _trimmed(columns.id), _trimmed(columns.item)
    for column in ids, item:
        if column.codes.min(initial=0) < 0:
            answered = np.array([label is not None for label in [*resp.labels, None]])[resp.codes]
            if (lost := answered & (column.codes < 0)).any():
                raise DataError(
                    f"The column {column.name} is empty in {_row(int(lost.argmax()), rows)}, which has an "
                    "answer. Fill it in on every row, or remove the row."
                )
    persons = _person_columns(sheet, columns, ids, options, rows)
    assert persons.ids is not None
    names = [_name(value) for value in item.values.tolist()]
    kept = np.array([*(name in wanted for name in names), False])
    answers = LongAnswers(tuple(n for n in names if n in wanted), ids.codes, item.codes, resp, persons.ids)
    if not kept[:-1].all() or min(ids.codes.min(initial=0), item.codes.min(initial=0)) < 0:
        answers = _take(answers, kept[item.codes] & (ids.codes >= 0))
        answers = replace(answers, items=(np.cumsum(kept, dtype=np.int32) - 1)[answers.items])

    taken = {ids.name, item.name, resp.name, *(column.name for column in persons.sheet.columns)}
    unused = [column for column in sheet.columns if column.name not in taken]
    notes = [] if sheet.listed else [_shape_note(columns, unused)]
    if _has_repeats(answers):
        answers, note = _without_repeats(answers, unused, options.repeats, rows)
        notes.append(note)
    if rows is not None:
        answers = replace(answers, rows=rows if answers.rows is None else rows[answers.rows])
    return answers, persons, notes


def _shape_note(columns: LongColumns, unused: Sequence[Column]) -> str:
    note = (
        f"Read as a long table, with persons in {columns.id.name}, items in {columns.item.name} and answers "
        f"in {columns.resp.name}."
    )
    return f"{note} Not used: {listing(column.name for column in unused)}." if unused else note


def _row(row: int, rows: Ints | None) -> str:
    return f"row {(row if rows is None else rows[row]) + 1}"


def _name(value: object) -> str:
    """An id or an item's name as text, or '' for none. R writes NA for none."""
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    text = "" if value is None else str(value).strip()
    return "" if text == "NA" else text


def _trimmed(column: Column) -> Column:
    """`column` without blank values, and with those that differ only in padding or type made one."""
    if column.values.dtype.kind in "iu":
        return column
    values = column.values.tolist()
    names = list(map(_name, values))
    if names == values and "" not in names:
        return column
    first: dict[str, int] = {}
    same = np.array([first.setdefault(name, i) if name else -1 for i, name in enumerate(names)] + [-1])
    kept = np.array(list(first.values()), dtype=int)
    renumbered = np.where(same < 0, -1, np.searchsorted(kept, same)).astype(np.int32)
    tidy = [names[i] if isinstance(values[i], str) else values[i] for i in kept.tolist()]
    dtype = float if column.values.dtype.kind == "f" else object
    return Column(column.name, np.array(tidy, dtype=dtype), renumbered[column.codes])


def _person_columns(
    sheet: Sheet, columns: LongColumns, ids: Column, options: Options, rows: Ints | None
) -> PersonColumns:
    """The columns that the options name, with a row for each person."""
    if not len(ids.values):
        raise DataError(f"The column {ids.name} is empty. It must name the person of each row.")
    core = columns.id.name, columns.item.name, columns.resp.name
    covariates = select(list(sheet.by_name), options.covariates, "covariates", skip=core)
    roles = {role: name for role, name in options.roles.items() if role != "id"}
    named = {sheet.column(name, role): role for role, name in roles.items()}
    named |= {sheet.by_name[name]: "covariates" for name in covariates}
    collapsed = [_per_person(column, role, ids, rows) for column, role in named.items()]
    own = Sheet((Column(ids.name, ids.values, np.arange(len(ids.values))), *collapsed))
    return replace(PersonColumns.named(own, covariates, {**roles, "id": ids.name}), in_rows=False)


def _per_person(column: Column, role: str, ids: Column, rows: Ints | None) -> Column:
    """The one value that each person has. It may be left empty on some of their rows."""
    first: dict[object, int] = {None: -1}
    same = np.array([first.setdefault(label, i) for i, label in enumerate(column.labels)] + [-1], np.int32)
    codes = same[column.codes]
    own = np.full(len(ids.values) + 1, -1, dtype=np.int32)  # The last is for rows with no id.
    np.maximum.at(own, ids.codes, codes)
    if (differs := (codes != own[ids.codes]) & (codes >= 0) & (ids.codes >= 0)).any():
        row = int(differs.argmax())
        raise DataError(
            f"The `{role}` column {column.name} must be the same on all of a person's rows, but id "
            f"{ids.values[ids.codes[row]]} has {shown(column.labels[codes[row]])} in {_row(row, rows)} and "
            f"{shown(column.labels[own[ids.codes[row]]])} in another. Correct it, or keep some rows with "
            "`wave`, `rater` or `where`."
        )
    return Column(column.name, column.values, own[:-1]).take(np.ones(len(ids.values), dtype=bool))


def _take(answers: LongAnswers, kept: Bools) -> LongAnswers:
    return replace(
        answers,
        persons=answers.persons[kept],
        items=answers.items[kept],
        resp=answers.resp.take(kept),
        rows=np.flatnonzero(kept) if answers.rows is None else answers.rows[kept],
    )


def _pairs(answers: LongAnswers) -> Ints:
    """(rows,) a number for each pair of person and item."""
    pairs = answers.persons.astype(np.min_scalar_type(-len(answers.ids) * len(answers.names) - 1))
    pairs *= len(answers.names)
    pairs += answers.items
    return pairs


def _has_repeats(answers: LongAnswers) -> bool:
    pairs, size = _pairs(answers), len(answers.ids) * len(answers.names)
    if (pairs[1:] > pairs[:-1]).all():
        return False
    if size <= 16 * len(pairs):
        seen = np.zeros(size, dtype=bool)
        seen[pairs] = True
        return bool(np.count_nonzero(seen) < len(pairs))
    pairs.sort()
    return bool((pairs[1:] == pairs[:-1]).any())


def _without_repeats(
    answers: LongAnswers, others: Sequence[Column], repeats: str | None, rows: Ints | None
) -> tuple[LongAnswers, str]:
    pairs = _pairs(answers)
    order = np.argsort(pairs, kind="stable")
    again = np.flatnonzero(np.diff(pairs[order]) == 0)
    earlier, later = order[again], order[again + 1]
    codes: dict[object, int] = {}
    said = np.array([codes.setdefault(label, len(codes)) for label in [*answers.resp.labels, None]])
    differ = said[answers.resp.codes[earlier]] != said[answers.resp.codes[later]]
    n_pairs, n_conflicts = len(np.unique(pairs[later])), len(np.unique(pairs[later[differ]]))
    found = (
        f"{counted(n_pairs, 'pair')} of person and item on more than one row "
        f"({n_pairs - n_conflicts:,} agreeing, {n_conflicts:,} conflicting)"
    )
    if repeats in ("first", "last"):
        kept = np.ones(len(pairs), dtype=bool)
        kept[later if repeats == "first" else earlier] = False
        return _take(answers, kept), f"The table has {found}. The {repeats} row of each is kept."

    own = np.arange(len(pairs)) if answers.rows is None else answers.rows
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
    raise DataError(
        f"This long table has {found}, first id {answers.ids[answers.persons[one]]} and item "
        f"{answers.names[answers.items[one]]} in {_row(own[one], rows)} and {_row(own[other], rows)}. "
        f"{remedy}, or keep one row of each pair with repeats='first' or 'last' (--repeats first)."
    )
