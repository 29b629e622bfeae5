"""From a source to its item cells and person columns: the steps that `read` and `match` share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ogive.arrays import Ints
from ogive.data.codes.keys import Key
from ogive.data.codes.unordered import likely_options
from ogive.data.columns import Sheet
from ogive.data.options import Options
from ogive.data.selection import select
from ogive.data.shaping import reshaping, roles
from ogive.data.shaping.answers import Answers, WideAnswers
from ogive.data.shaping.long import LongColumns, find_long, item_names, read_long, tidied
from ogive.data.shaping.names import ID, called
from ogive.data.shaping.persons import PersonColumns
from ogive.data.stored.columns import StoredSheet
from ogive.data.stored.layout import as_wide, stored_answers
from ogive.data.stored.regrouping import Regrouping
from ogive.display.text import listing
from ogive.errors import DataError


@dataclass(frozen=True, eq=False)
class Layout:
    """A source with every column's role settled, and nothing scored yet."""

    answers: Answers
    persons: PersonColumns
    offered: Sequence[str]
    """Every name that could be an item's: a wide table's columns, or a long table's items."""
    ignored: Sequence[str]
    """Those that would have been used, were they among the known items."""
    wording: Mapping[str, str]
    notes: Sequence[str]

    def named(self, wanted: Sequence[str], option: str) -> set[str]:
        """The items that an option names. It may also name some that `items` has left out."""
        noun = "column" if isinstance(self.answers, WideAnswers) else "item"
        return set(select(self.offered, wanted, option, noun=noun)) & set(self.answers.names)


def lay_out(sheet: Sheet, options: Options, key: Key | None, known: Sequence[str] | None = None) -> Layout:
    """Settle the shape of `sheet` and the role of each column. With `known` items, only those are items."""
    if options.transpose and sheet.listed:
        raise DataError(
            "`transpose` is for a table with a row for each item. For a sparse array, give its .T."
        )
    if options.transpose:
        sheet = reshaping.transposed(sheet, options.item)
    elif columns := find_long(indexed := reshaping.with_index(sheet), options):
        return _long(indexed, columns, options, known)
    chosen = options.items is not None or known is not None
    if isinstance(sheet, StoredSheet):
        sheet = as_wide(sheet, options, chosen=chosen)
    if unfit := options.given & {"repeats", "resp"}:
        raise DataError(
            f"`{min(unfit)}` is for long tables, but this one is read as wide. If it has a row for each "
            "answer, name its columns in `id`, `item` and `resp`."
        )
    sheet, _ = reshaping.grouped(reshaping.picked(sheet, options)[0], options)
    sheet = reshaping.with_patterns_spread(sheet, options.pattern)
    layout = _wide(sheet, options, key, known)
    if isinstance(sheet, StoredSheet) and isinstance(layout.answers, WideAnswers):
        return replace(layout, answers=stored_answers(sheet, layout.answers, layout.persons, chosen=chosen))
    return layout


def _long(sheet: Sheet, columns: LongColumns, options: Options, known: Sequence[str] | None) -> Layout:
    core = [columns.id.name, columns.item.name, columns.resp.name]
    sheet, rows = reshaping.picked(sheet, options, core)
    if options.ungrouped == "drop":
        ids = tidied(LongColumns(*(sheet.by_name[name] for name in core)), sheet.listed).id
        sheet, labelled = reshaping.grouped(sheet, options, ids)
        rows = rows if labelled is None else labelled if rows is None else rows[labelled]
    columns = LongColumns(*(sheet.by_name[name] for name in core))
    read: Callable[[Options, set[str], Ints | None], tuple[Answers, PersonColumns, list[str]]]
    if isinstance(sheet, StoredSheet):
        regrouping = Regrouping(sheet, columns)
        offered, read = regrouping.items, regrouping.read
    else:
        columns = tidied(columns, sheet.listed)
        offered, read = item_names(columns.item), partial(read_long, sheet, columns)
    if not offered:
        raise DataError(f"The column {columns.item.name} is empty. It must name the item of each row.")
    chosen, ignored = _among(_chosen(offered, options, (), "item"), known)
    answers, persons, notes = read(options, set(chosen), rows)
    return Layout(answers, persons, offered, ignored, {}, [*sheet.notes, *notes])


def _wide(sheet: Sheet, options: Options, key: Key | None, known: Sequence[str] | None) -> Layout:
    offered, notes = list(sheet.by_name), list(sheet.notes)
    persons = PersonColumns.named(sheet, select(offered, options.covariates, "covariates"), options.roles)
    taken = set(offered) - {column.name for column in persons.free()}
    ignored: Sequence[str] = ()
    if options.items is None and known is None:
        roles.refuse_items_in_rows(persons.free())
        persons = persons.with_id()
        certain, likely = (key.names, key.likely_answers) if key else ((), set())
        if options.unordered:
            likely |= likely_options(persons.free(), options.missing)
        columns, reasons, doubts = roles.find_items(
            persons.free(), options.missing, options.codes, certain, likely
        )
        roles.refuse_long_by_shape(sheet, persons.roles.get("id"), columns)
        persons = persons.with_counts(columns, chosen=False)
        notes += roles.left_out_notes(persons.free(columns), reasons) + doubts
    else:
        skip = taken | {column.name for column in called(sheet.columns, ID)}
        chosen, ignored = _among(_chosen(offered, options, skip, "column"), known)
        if both := [name for name in chosen if name in taken]:
            raise DataError(f"{listing(both)} cannot be both an item and a person column. Choose one.")
        columns = [sheet.by_name[name] for name in chosen]
        persons = persons.with_id(columns)
        persons = persons.with_counts(columns, chosen=True) if known is None else persons
        free = {column.name for column in persons.free()}
        ignored = [name for name in ignored if name in free]
    if known is None:
        notes += roles.count_notes(persons.free(columns))
        if not options.codes and key is None:
            roles.refuse_non_answers(columns, sheet.non_answers, options.missing)
    return Layout(WideAnswers(columns, persons.ids), persons, offered, ignored, sheet.wording, notes)


def _chosen(offered: Sequence[str], options: Options, skip: Collection[str], noun: str) -> Sequence[str]:
    if options.items is None:
        return offered
    if not options.items:
        raise DataError("`items` is empty. Name the items, or leave it out to use them all.")
    return select(offered, options.items, "items", skip, noun)


def _among(names: Sequence[str], known: Sequence[str] | None) -> tuple[Sequence[str], Sequence[str]]:
    """The `names` that are known items, and the others."""
    if known is None:
        return names, ()
    require_overlap(known, names)
    items = set(known)
    return [name for name in names if name in items], [name for name in names if name not in items]


def require_overlap(items: Sequence[str], names: Sequence[str]) -> None:
    if set(items).isdisjoint(names):
        raise DataError(
            f"The data have none of the model's items. The model has {listing(items, 5)}; the data have "
            f"{listing(names, 5)}. Items are matched by name, so name them as the model does."
        )
