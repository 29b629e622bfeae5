"""Long tables, with a row for each answer. The usual names are the Item Response Warehouse's."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import blocks_of
from ogive.data.codes.scales import MAX_LABELS
from ogive.data.columns import Column, Sheet
from ogive.data.labels import shown
from ogive.data.options import Options
from ogive.data.selection import select
from ogive.data.shaping.answers import LongAnswers
from ogive.data.shaping.names import ID, ITEM, LIKELY_ID, RAW_RESPONSE, RESPONSE, called
from ogive.data.shaping.persons import PersonColumns
from ogive.data.shaping.repeats import has_repeats, without_repeats
from ogive.display.text import listing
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
    # A wide table may happen to have columns named `question` and `score`.
    guessed = not options.given & {"item", "resp"} and len(sheet.columns) > 5 and sheet.n_rows > 12
    if guessed and not called([columns["resp"]], "resp") and columns["id"].exceeds(sheet.n_rows - 1):
        return None
    return LongColumns(**columns)


def tidied(columns: LongColumns, listed: bool) -> LongColumns:
    """`columns` with one value for each person and each item, in the source's order."""
    tidy = _trimmed if listed else in_order
    return LongColumns(tidy(columns.id), tidy(columns.item), columns.resp)


def in_order(column: Column) -> Column:
    """A column of ids or items with one value for each, in order of first appearance."""
    return _by_appearance(_trimmed(column))


def item_names(column: Column) -> list[str]:
    return list(map(_name, column.values.tolist()))


def read_long(
    sheet: Sheet, columns: LongColumns, options: Options, wanted: Collection[str], rows: Ints | None
) -> tuple[LongAnswers, PersonColumns, list[str]]:
    """The answers to the `wanted` items, the person columns, and notes.

    `rows` are the sheet's rows' places in the source, if some were left out. No step sorts a dense table.
    """
    answers, persons, unused = long_answers(sheet, columns, options, wanted, rows)
    notes = [] if sheet.listed else [shape_note(columns, unused)]
    if has_repeats(answers):
        answers, note = without_repeats(answers, unused, options.repeats, rows)
        notes.append(note)
    if rows is not None:
        answers = replace(answers, rows=rows if answers.rows is None else rows[answers.rows])
    return answers, persons, notes


def long_answers(
    sheet: Sheet, columns: LongColumns, options: Options, wanted: Collection[str], rows: Ints | None
) -> tuple[LongAnswers, PersonColumns, list[Column]]:
    """The answers with any repeats still in, the person columns, and the columns that are not used."""
    ids, item, resp = columns.id, columns.item, columns.resp
    for column in ids, item:
        if column.codes.min(initial=0) < 0:
            answered = np.array([label is not None for label in [*resp.labels, None]])[resp.codes]
            if (lost := answered & (column.codes < 0)).any():
                raise DataError(
                    f"The column {column.name} is empty in {resp.place(int(lost.argmax()), rows=rows)}, "
                    "which has an answer. Fill it in on every row, or remove the row."
                )
    persons = _person_columns(sheet, columns, ids, options, rows)
    assert persons.ids is not None
    names = item_names(item)
    kept = np.array([*(name in wanted for name in names), False])
    answers = LongAnswers(tuple(n for n in names if n in wanted), ids.codes, item.codes, resp, persons.ids)
    if not kept[:-1].all() or min(ids.codes.min(initial=0), item.codes.min(initial=0)) < 0:
        answers = answers.take(kept[item.codes] & (ids.codes >= 0))
        answers = replace(answers, items=(np.cumsum(kept, dtype=np.int32) - 1)[answers.items])
    if answers.resp.exceeds(MAX_LABELS):
        raise DataError(
            f"The column {resp.name} has over {MAX_LABELS:,} different values, so it does not hold the "
            "categories of items. Name the column of scored answers in `resp`, or choose some `items`."
        )

    taken = {ids.name, item.name, resp.name, *(column.name for column in persons.sheet.columns)}
    return answers, persons, [column for column in sheet.columns if column.name not in taken]


def shape_note(columns: LongColumns, unused: Sequence[Column]) -> str:
    note = (
        f"Read as a long table, with persons in {columns.id.name}, items in {columns.item.name} and answers "
        f"in {columns.resp.name}."
    )
    return f"{note} Not used: {listing(column.name for column in unused)}." if unused else note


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
    with suppress(TypeError):  # Raised where some are not text.
        if list(map(str.strip, values)) == values and "" not in values and "NA" not in values:
            return column
    names = list(map(_name, values))
    first: dict[str, int] = {}
    same = np.array([first.setdefault(name, i) if name else -1 for i, name in enumerate(names)] + [-1])
    kept = np.array(list(first.values()), dtype=int)
    renumbered = np.where(same < 0, -1, np.searchsorted(kept, same)).astype(np.int32)
    tidy = [names[i] if isinstance(values[i], str) else values[i] for i in kept.tolist()]
    dtype = float if column.values.dtype.kind == "f" else object
    return Column(column.name, np.array(tidy, dtype=dtype), renumbered[column.codes])


def _by_appearance(column: Column) -> Column:
    """`column` with its values in the order of their first rows, as most sources have them already."""
    highest = -1
    for rows in blocks_of(column.n_rows):
        codes = column.codes[rows]
        if np.diff(codes).max(initial=0) > 1:
            codes = np.maximum(np.maximum.accumulate(codes), highest)
        if codes[0] > highest + 1 or np.diff(codes).max(initial=0) > 1:
            break
        if (highest := max(highest, int(codes.max()))) == len(column.values) - 1:
            return column
    first = np.full(len(column.values) + 1, column.n_rows)
    np.minimum.at(first, column.codes, np.arange(column.n_rows))
    order = np.argsort(first[:-1])[: np.count_nonzero(first[:-1] < column.n_rows)]
    rank = np.full(len(first), -1, dtype=column.codes.dtype)
    rank[order] = np.arange(len(order))
    return Column(column.name, column.values[order], rank[column.codes])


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
            f"{ids.values[ids.codes[row]]} has {shown(column.labels[codes[row]])} in "
            f"{column.place(row, rows=rows)} and {shown(column.labels[own[ids.codes[row]]])} in another. "
            "Correct it, or keep some rows with `wave`, `rater` or `where`."
        )
    return Column(column.name, column.values, own[:-1]).take(np.ones(len(ids.values), dtype=bool))
