"""A long table in parts: each person's rows are brought together, and then read as a small table is."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Ints
from ogive.data import limits
from ogive.data.codes.scales import MAX_LABELS
from ogive.data.columns import Column, Sheet, narrow, stacked
from ogive.data.options import Options
from ogive.data.selection import select
from ogive.data.shaping.answers import LongAnswers
from ogive.data.shaping.long import LongColumns, in_order, item_names, long_answers, shape_note
from ogive.data.shaping.persons import PersonColumns
from ogive.data.shaping.repeats import count_repeats, has_repeats, without_repeats
from ogive.data.stored.answers import StoredLong
from ogive.data.stored.columns import Origin, Part, StoredSheet, column_in
from ogive.data.stored.kinship import require_in_all
from ogive.data.stored.shelf import Shelf
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

_ROW_CELLS = 8
"""A row takes about as much memory to regroup as this many cells of a wide table."""


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some rows, with persons and items numbered as in the whole table."""

    persons: Ints
    items: Ints
    places: Ints
    """Among all the rows."""
    others: list[Column]
    """The answers first."""


@dataclass(frozen=True, eq=False)
class _Persons:
    """All the rows of some persons."""

    answers: LongAnswers
    columns: PersonColumns
    unused: list[Column]
    places: Ints


class Regrouping:
    """The steps of `long.py`, for a stored sheet."""

    def __init__(self, sheet: StoredSheet, columns: LongColumns) -> None:
        self.sheet, self.columns, self.table = sheet, columns, sheet.table
        self.core = columns.id.name, columns.item.name, columns.resp.name
        require_in_all(sheet, self.core)

    @cached_property
    def items(self) -> list[str]:
        """In order of first appearance."""
        name = self.columns.item.name
        found = self.table.parts.map(lambda part: item_names(in_order(part[name])))
        return list(dict.fromkeys(item for own in found for item in own))

    def read(
        self, options: Options, wanted: Collection[str], rows: Ints | None
    ) -> tuple[StoredLong, PersonColumns, list[str]]:
        """As `read_long`."""
        sheet = self.sheet
        roles = [sheet.column(name, role).name for role, name in options.roles.items() if role != "id"]
        taken = {
            *self.core,
            *roles,
            *select(list(sheet.by_name), options.covariates, "covariates", self.core),
        }
        unused = [column for column in sheet.columns if column.name not in taken]
        # Those with few values may tell repeated rows apart.
        carried = [each.name for each in sheet.columns if each.name in taken or not each.exceeds(MAX_LABELS)]
        carried = [self.core[2], *(name for name in carried if name not in self.core)]
        options = replace(options, key=None, wording=None, client=None)
        parts, ids = self._by_person(
            carried, partial(_read, self.core, self.items, options, set(wanted)), rows
        )
        notes = [shape_note(self.columns, unused)]
        try:
            found = list(parts.map(_described))
            totals = tuple(np.sum([repeats for _, repeats in found], axis=0).tolist())
            settled = parts.derived(partial(_settled, options.repeats, totals), costly=bool(totals[0]))
            notes += set(settled.map(lambda part: part[1]) if totals[0] else ()) - {""}
        except DataError as error:
            if self.table.several and " row " in str(error):
                raise DataError(f"{error} Rows are counted through all the files in turn.") from None
            raise
        names = tuple(name for name in self.items if name in wanted)
        orders = [self.columns.resp.order] * len(names)
        answers = StoredLong(names, orders, settled.derived(lambda part: part[0]), self.table, rows)
        return answers, _everyone([own for own, _ in found], ids), notes

    def _by_person(
        self, carried: Sequence[str], read: Any, rows: Ints | None
    ) -> tuple[Shelf[_Persons], pd.Index[Any]]:
        """What `read` makes of runs of persons, who are numbered in order of first appearance."""
        table, store, name = self.table, self.table.parts.store, self.core[0]
        as_text = len(set(table.parts.map(lambda part: part[name].values.dtype.kind in "iuf"))) > 1
        numbering = _Numbering(table.parts.map(partial(_ids, name, as_text)))
        places = table.parts.split(range(table.n_rows) if rows is None else rows)
        position = {item: place for place, item in enumerate(self.items)}
        ordered = table.parts.derived(
            partial(_sorted, self.core, position, carried), table.origins, numbering, places, costly=True
        )
        ids = numbering.everyone
        if not len(ids):
            raise DataError(f"The column {name} is empty. It must name the person of each row.")
        size = max(1, len(ids) * limits.PART_CELLS // (_ROW_CELLS * table.n_rows))
        reached = list(ordered.map(lambda own: set(np.unique(own.persons.clip(0) // size).tolist())))
        starts = range(0, len(ids), size)

        def job(first: int) -> tuple[Any, ...]:
            holders = (
                each for each, own in zip(ordered.handles, reached, strict=True) if first // size in own
            )
            # The first run also takes the rows with no id.
            shares = store.defer(_within, [(each, first or -1, first + size) for each in holders])
            return first, ids[first : first + size], *shares

        sizes = [min(size, len(ids) - first) for first in starts]
        return Shelf(store, store.keep(read, map(job, starts)), sizes), ids


class _Numbering:
    """Yields the numbers of each piece's ids. It holds about twice as many ids as there are persons."""

    def __init__(self, pieces: Iterable[pd.Index[Any]]) -> None:
        self.pieces = pieces
        self.everyone: pd.Index[Any]

    def __iter__(self) -> Iterator[Ints]:
        held: list[pd.Index[Any]] = []
        for ids in self.pieces:
            held = [*(held or [ids[:0]]), ids]
            if sum(map(len, held)) >= 2 * len(held[0]):
                yield from self._numbered(held)
                held = [self.everyone]
        yield from self._numbered(held)

    def _numbered(self, held: Sequence[pd.Index[Any]]) -> list[Ints]:
        codes, everyone = held[0].append(list(held[1:])).factorize()
        self.everyone = cast("pd.Index[Any]", everyone).rename("id")
        return np.split(narrow(codes, len(everyone)), np.cumsum(list(map(len, held)))[:-1])[1:]


def _ids(name: str, as_text: bool, part: Part) -> pd.Index[Any]:
    import pandas as pd

    column = in_order(part[name])
    return pd.Index(item_names(column) if as_text else column.values, copy=True)


def _sorted(
    core: Sequence[str],
    position: dict[str, int],
    carried: Sequence[str],
    part: Part,
    origin: Origin,
    numbers: Ints,
    places: Ints | range,
) -> _Rows:
    """A piece's rows in order of person."""
    ids, item = in_order(part[core[0]]), in_order(part[core[1]])
    persons = np.append(numbers, -1).astype(np.int32)[ids.codes]
    order = np.argsort(persons, kind="stable")
    items = narrow(np.array([*(position[name] for name in item_names(item)), -1]), len(position))
    where = np.arange(places.start, places.stop) if isinstance(places, range) else places

    def values(column: Column) -> NDArray[Any]:
        return origin.convert(column.values) if origin.convert and len(column.values) else column.values

    columns = (column_in(part, name) for name in carried)
    others = [Column(each.name, values(each), each.codes[order]) for each in columns]
    return _Rows(persons[order], items[item.codes[order]], narrow(where, int(where[-1]))[order], others)


def _within(rows: _Rows, first: int, stop: int) -> _Rows:
    own = slice(*np.searchsorted(rows.persons, np.array([first, stop], rows.persons.dtype)))
    every = np.ones(own.stop - own.start, dtype=bool)
    others = [replace(each, codes=each.codes[own]).take(every) for each in rows.others]
    return _Rows(rows.persons[own].copy(), rows.items[own].copy(), rows.places[own].copy(), others)


def _read(
    core: Sequence[str],
    items: Sequence[str],
    options: Options,
    wanted: Collection[str],
    first: int,
    ids: pd.Index[Any],
    *shares: _Rows,
) -> _Persons:
    persons, codes, places = (
        np.concatenate([getattr(each, name) for each in shares]) for name in ("persons", "items", "places")
    )
    resp, *others = map(stacked, zip(*(each.others for each in shares), strict=True))
    who = Column(core[0], ids.to_numpy(), persons - np.int32(first))
    what = Column(core[1], np.array(items, dtype=object), codes)
    sheet = Sheet((who, what, resp, *others))
    return _Persons(*long_answers(sheet, LongColumns(who, what, resp), options, wanted, places), places)


def _described(part: _Persons) -> tuple[PersonColumns, tuple[int, int]]:
    """The person columns but for the id, and how many pairs repeat and conflict."""

    def own(column: Column) -> Column:
        return Column(column.name, column.values.copy(), column.codes.copy())

    roles = {role: own(column) for role, column in part.columns.roles.items() if role != "id"}
    columns = PersonColumns(Sheet(()), roles, tuple(map(own, part.columns.covariates)))
    return columns, count_repeats(part.answers) if has_repeats(part.answers) else (0, 0)


def _settled(repeats: str | None, totals: tuple[int, int], part: _Persons) -> tuple[LongAnswers, str]:
    answers, note = part.answers, ""
    if totals[0] and has_repeats(answers):
        answers, note = without_repeats(answers, part.unused, repeats, part.places, totals)
    return replace(answers, rows=part.places if answers.rows is None else part.places[answers.rows]), note


def _everyone(found: Sequence[PersonColumns], ids: pd.Index[Any]) -> PersonColumns:
    roles = {role: stacked([each.roles[role] for each in found]) for role in found[0].roles}
    covariates = tuple(map(stacked, zip(*(each.covariates for each in found), strict=True)))
    return PersonColumns(Sheet((*roles.values(), *covariates), ids), roles, covariates, in_rows=False)
