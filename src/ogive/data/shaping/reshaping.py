"""Steps from one sheet to another: keeping some rows, transposing, and spreading patterns over columns."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ogive.arrays import Bools, Ints
from ogive.data import sources
from ogive.data.codes.scales import MAX_LABELS
from ogive.data.columns import Column, Sheet
from ogive.data.labels import parse, shown
from ogive.data.options import Options, folded
from ogive.data.responses import Label
from ogive.data.shaping import roles
from ogive.data.shaping.names import ITEM, PATTERN, called
from ogive.display.text import counted, listing
from ogive.errors import DataError


def picked(sheet: Sheet, options: Options, needed: Collection[str] = ()) -> tuple[Sheet, Ints | None]:
    """The rows that `wave`, `rater` and `where` keep, and their positions unless nothing was asked.

    The columns that picked them are left out, unless they have a role or are `needed`.
    """
    asked = {sheet.column(name, "where"): value for name, value in (options.where or {}).items()}
    for name in sorted(options.given & {"wave", "rater"}):
        column = next(iter(called(sheet.columns, name)), None) or sheet.column(name, name)
        asked[column] = getattr(options, name)
    if not asked:
        return sheet, None
    kept = np.ones(sheet.n_rows, dtype=bool)
    for column, value in asked.items():
        wanted = _plain(parse(value))
        rows = np.array([_plain(label) == wanted for label in [*column.labels, None]])[column.codes]
        if not (rows & kept).any():
            others = listing(map(shown, column.take(kept).tally())) or "nothing"
            raise DataError(f"No row has {shown(value)} in {column.name}, which holds {others}.")
        kept &= rows
    chosen = listing(f"{column.name} is {value}" for column, value in asked.items())
    note = f"Only the rows where {chosen} are used: {np.count_nonzero(kept):,} of {sheet.n_rows:,}."
    needed = {*needed, *options.roles.values(), *options.covariates}
    columns = [column for column in sheet.columns if column not in asked or column.name in needed]
    if not columns:
        raise DataError("The table has no item columns, only those that pick the rows.")
    return _only(sheet, columns, kept, note)


def grouped(sheet: Sheet, options: Options, ids: Column | None = None) -> tuple[Sheet, Ints | None]:
    """`sheet` without the persons whom `ungrouped` drops, and the other rows' positions if it drops any.

    In a long table, whose persons are `ids`, a label on one of a person's rows is enough.
    """
    if options.ungrouped != "drop":
        return sheet, None
    if options.group is None:
        raise DataError("`ungrouped` leaves out the persons with no group. Name their column in `group`.")
    column = sheet.column(options.group, "group")
    kept = np.array([label is not None for label in [*column.labels, None]])[column.codes]
    if not kept.any():
        raise DataError(f"The `group` column {column.name} is empty in every row. Name another.")
    has_label = kept
    if ids is not None:
        has_label = np.zeros(len(ids.values) + 1, dtype=bool)
        has_label[ids.codes[kept]] = True
        has_label[-1] = True  # Rows with no id are refused later, with their own message.
        kept, has_label = has_label[ids.codes], has_label[:-1]
    if has_label.all():
        return sheet, None
    note = (
        f"Left out for having no {column.name}: {np.count_nonzero(~has_label):,} of "
        f"{counted(len(has_label), 'row' if ids is None else 'person')}."
    )
    return _only(sheet, sheet.columns, kept, note)


def _only(sheet: Sheet, columns: Sequence[Column], kept: Bools, note: str) -> tuple[Sheet, Ints]:
    return replace(sheet, columns=tuple(columns), notes=(*sheet.notes, note)).take(kept), np.flatnonzero(kept)


def _plain(label: Label | None) -> Label | None:
    return None if label is None else folded(label)


def with_index(sheet: Sheet) -> Sheet:
    """`sheet` with the named levels of a frame's index as columns."""
    if sheet.ids is None:
        return sheet
    levels = []
    for level, name in enumerate(sheet.ids.names):
        if name is not None and str(name) not in sheet.by_name:
            codes, values = sheet.ids.get_level_values(level).factorize()
            levels.append(Column(str(name), np.asarray(values), codes))
    return replace(sheet, columns=(*levels, *sheet.columns))


def transposed(sheet: Sheet, item: str | None) -> Sheet:
    """A table with a row for each item, turned so that its column names are the persons' ids."""
    import pandas as pd

    naming = sheet.column(item, "item") if item is not None else next(iter(called(sheet.columns, ITEM)), None)
    naming = naming or roles.find_id(sheet, sheet.columns[:1])
    if naming is not None:
        names = [str(value).strip() for value in np.append(naming.values.astype(object), [""])[naming.codes]]
    else:
        names = list(map(str, sources.numbered_items(sheet.n_rows) if sheet.ids is None else sheet.ids))
    if (bad := pd.Index(["", *names]).duplicated()[1:]).any():
        row = int(bad.argmax())
        raise DataError(
            f"With `transpose`, each row needs an item name of its own, but row {row + 1} has "
            f"{shown(names[row])}. Correct it, or name the column of item names in `item`."
        )
    if not (persons := [column for column in sheet.columns if column is not naming]):
        raise DataError("With `transpose`, the table needs a column for each person.")
    position: dict[Label | None, int] = {None: -1}
    codes = np.empty((sheet.n_rows, len(persons)), dtype=np.int32)
    for i, column in enumerate(persons):
        own = [position.setdefault(label, len(position) - 1) for label in [*column.labels, None]]
        codes[:, i] = np.array(own)[column.codes]
    values, everyone = np.array(list(position)[1:], dtype=object), np.ones(len(persons), dtype=bool)
    columns = tuple(Column(name, values, row).take(everyone) for name, row in zip(names, codes, strict=True))
    note = f"Transposed: {counted(len(names), 'row')} as items, {counted(len(persons), 'column')} as persons."
    return Sheet(columns, pd.Index([c.name for c in persons], name="id"), notes=(*sheet.notes, note))


def with_patterns_spread(sheet: Sheet, pattern: str | None) -> Sheet:
    """`sheet` with a column of patterns such as '01101' replaced by item1, item2, and so on."""
    if pattern is not None:
        column = sheet.column(pattern, "pattern")
    elif len(sheet.columns) <= 4 and (found := called(sheet.columns, PATTERN)) and _only_patterns(sheet):
        column = found[0]
    else:
        return sheet
    texts = [str(value) for value in column.values.tolist()]
    spaced = all(set(text.strip()[1::2]) <= set(" ,;|") for text in texts) and any(
        len(text) > 2 for text in texts
    )
    texts = [text.strip()[::2] for text in texts] if spaced else texts
    lengths = np.array([*map(len, texts), 0])[column.codes]
    if not lengths.any():
        raise DataError(f"The `pattern` column {column.name} is empty.")
    if (short := (lengths > 0) & (lengths < lengths.max())).any():
        row = int(short.argmax())
        raise DataError(
            f"The pattern in {column.place(row)} of {column.name} has {counted(lengths[row], 'character')}, "
            f"but others have {lengths.max()}. Each needs one for every item, with '.' for no answer. "
            "If leading zeros were lost, store the patterns as text."
        )
    width = max(map(len, texts))
    letters = np.array([*texts, ""], dtype=f"U{width}").view("U1").reshape(-1, width)
    names = sources.numbered_items(width)
    if clash := [name for name in names if name in sheet.by_name and name != column.name]:
        raise DataError(f"The patterns' items need the names {listing(clash)}. Rename those columns.")
    items = [
        Column(each.name, each.values, each.codes[column.codes], lines=column.lines)
        for each in sources.from_array(letters, names).columns
    ]
    note = f"Each character in {column.name} is an answer, to {names[0]} through {names[-1]}."
    others = [each for each in sheet.columns if each is not column]
    return replace(sheet, columns=(*others, *items), notes=(*sheet.notes, note))


def _only_patterns(sheet: Sheet) -> bool:
    """Whether the column that is named like patterns holds strings of codes, not answers or prose."""
    values = [str(v) for v in called(sheet.columns, PATTERN)[0].values[:MAX_LABELS].tolist()]
    coded = all(text == text.upper() for text in values) or len(set(map(len, values))) == 1
    return coded and any(len(text) > 2 and not isinstance(parse(text), float) for text in values)
