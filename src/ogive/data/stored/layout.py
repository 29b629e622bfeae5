"""What laying out a wide table needs more, if it is in parts."""

from __future__ import annotations

from dataclasses import replace
from fnmatch import fnmatch

from ogive.data.options import Options
from ogive.data.shaping.answers import WideAnswers
from ogive.data.shaping.persons import PersonColumns
from ogive.data.stored import kinship
from ogive.data.stored.answers import StoredWide
from ogive.data.stored.columns import StoredColumn, StoredSheet
from ogive.display.text import listing


def as_wide(sheet: StoredSheet, options: Options, *, chosen: bool) -> StoredSheet:
    """`sheet` with its row labels, and only those columns from folders that an option names.

    Unless the items are `chosen`, the files must be linked by shared columns.
    """
    asked = [*options.roles.values(), *options.covariates, *(options.where or ()), *options.given]
    unused = [name for name in sheet.from_folders if not any(fnmatch(name, str(each)) for each in asked)]
    if not chosen:
        kinship.require_linked(sheet, sheet.by_name.keys() - sheet.from_folders, "column")
    if unused:
        note = f"Not used, from the names of folders: {listing(sorted(unused))}."
        columns = tuple(column for column in sheet.columns if column.name not in unused)
        sheet = replace(sheet, columns=columns, notes=(*sheet.notes, note))
    return sheet.with_ids()


def stored_answers(
    sheet: StoredSheet, answers: WideAnswers, persons: PersonColumns, *, chosen: bool
) -> WideAnswers:
    """`answers`, to be scored where they lie. Items that were spread from patterns are in memory already."""
    columns = [column for column in answers.columns if isinstance(column, StoredColumn)]
    if len(columns) < len(answers.columns):
        return answers
    kinship.require_some(sheet, answers.names)
    if not chosen:
        kinship.require_linked(sheet, set(answers.names), "item")
    if "id" in persons.roles:
        kinship.require_in_all(sheet, [persons.roles["id"].name])
    return StoredWide(columns, answers.ids)
