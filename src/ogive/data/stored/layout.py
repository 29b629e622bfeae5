"""Laying out a source piece by piece. The first piece settles the role of each of its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.answers import LongAnswers, WideAnswers
from ogive.data.columns import Column, Sheet, stacked
from ogive.data.keys import Key
from ogive.data.layout import Layout, lay_out
from ogive.data.options import Options
from ogive.data.persons import PersonColumns
from ogive.data.responses import Label
from ogive.data.stored.answers import StoredAnswers
from ogive.data.stored.pieces import Piece, pieces_of
from ogive.data.stored.regrouping import by_person
from ogive.data.stored.shelf import Shelf
from ogive.data.stored.stores import Store
from ogive.display.text import listing
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

WHOLE_ONLY = frozenset({"transpose", "sheet", "where", "wave", "rater", "pattern"})
"""The options of `read` that need the whole table at once."""


@dataclass(frozen=True, eq=False)
class Summary:
    """What is brought back of a piece: everything but its answers."""

    origin: str
    long: bool
    tallies: dict[str, Counter[Label]]
    orders: dict[str, tuple[Label, ...] | None]
    size: int
    ids: pd.Index[Any] | None
    roles: dict[str, Column]
    covariates: tuple[Column, ...]
    offered: Sequence[str]
    notes: Sequence[str]


def lay_out_in_parts(
    source: object, options: Options, key: Key | None, store: Store, known: Sequence[str] | None = None
) -> Layout:
    """As `lay_out`, with the answers left in `store`."""
    if whole := options.given & WHOLE_ONLY:
        raise DataError(
            f"`{min(whole)}` needs the whole table at once, but this source is read in parts. Give one file "
            "with stream=False, or save just the rows and columns that you need."
        )
    pieces = pieces_of(source, options.header, store)
    for piece in pieces:
        (first,) = store.run(partial(_first_look, options, key, known), [_job(piece)])
        if first is not None:
            break
    else:
        raise DataError(f"{source if isinstance(source, str) else 'The source'} has no rows. Give responses.")
    handles = store.keep(partial(_laid_out, first, options, key, known), map(_job, chain([piece], pieces)))
    found = list(store.run(_summary_of, zip(handles)))
    summaries = [each for each in found if each is not None]
    shelf: Shelf[Any] = Shelf(store, handles, [each.size if each else 0 for each in found])
    parts: Shelf[Any] = shelf.only([place for place, each in enumerate(found) if each]).derived(_answers_of)

    orders = {name: order for each in summaries for name, order in each.orders.items()}
    names, head = tuple(orders), summaries[0]
    if odd := [each for each in summaries if each.long != head.long]:
        raise DataError(
            f"Some of the tables are long and some wide, such as the rows {odd[0].origin}. Give one kind."
        )
    roles = {role: stacked([each.roles[role] for each in summaries]) for role in head.roles}
    covariates = tuple(map(stacked, zip(*(each.covariates for each in summaries), strict=True)))
    tallies, origins = [each.tallies for each in summaries], [each.origin for each in summaries]
    notes = list(dict.fromkeys(chain(first.notes, *(each.notes for each in summaries))))
    if head.long:
        ids = [each.ids for each in summaries if each.ids is not None]
        parts, persons, tallies, said = by_person(parts, names, ids, roles, covariates, options)
        origins, notes = ["among the regrouped rows"] * len(tallies), notes + said
    else:
        numbered = Column("", np.empty(0), np.empty(0, np.int8), lines=range(sum(parts.sizes)))
        sheet = Sheet((numbered, *roles.values(), *covariates), _all_ids(summaries))
        persons = PersonColumns(sheet, roles, covariates, first.persons.notes, in_rows=False)
    answers = StoredAnswers(names, list(orders.values()), parts, tallies, origins)
    offered = list(dict.fromkeys(chain(*(each.offered for each in summaries))))
    return replace(first, answers=answers, persons=persons, offered=offered, notes=notes)


def _job(piece: Piece) -> tuple[Any, ...]:
    return piece.origin, piece.read, *piece.arguments


def _first_look(
    options: Options, key: Key | None, known: Sequence[str] | None, origin: str, read: Any, *arguments: Any
) -> Layout | None:
    """The layout of a piece, without its rows."""
    if (sheet := read(*arguments)) is None:
        return None
    layout = _placed(origin, sheet, options, key, known)

    def empty(column: Column) -> Column:
        return Column(column.name, np.empty(0), np.empty(0, np.int8))

    roles = {role: empty(column) for role, column in layout.persons.roles.items()}
    items = (
        []
        if isinstance(layout.answers, LongAnswers)
        else [sheet.by_name[name] for name in layout.answers.names]
    )
    persons = PersonColumns(Sheet(()), roles, (), layout.persons.notes)
    return replace(layout, answers=WideAnswers(list(map(empty, items)), None), persons=persons)


def _laid_out(
    first: Layout,
    options: Options,
    key: Key | None,
    known: Sequence[str] | None,
    origin: str,
    read: Any,
    *arguments: Any,
) -> tuple[Summary, WideAnswers | LongAnswers] | None:
    if (sheet := read(*arguments)) is None:
        return None
    notes = list(sheet.notes)
    if first.answers.names:
        # A column that the first piece lacks is judged as the user's options and its own piece say.
        new = sheet.by_name.keys() - set(first.offered)
        items = {
            *first.answers.names,
            *(new & set(_placed(origin, sheet, options, key, known).answers.names) if new else ()),
        }
        pinned: dict[str, Any] = {role: column.name for role, column in first.persons.roles.items()}
        pinned["items"] = tuple(name for name in sheet.by_name if name in items)
        if not pinned["items"]:
            raise DataError(f"The rows {origin} have none of the items ({listing(first.answers.names, 4)}).")
        options = replace(options, **pinned, given=options.given | set(pinned))
        known = pinned["items"]
    layout = _placed(origin, sheet, options, key, known)
    answers, persons = layout.answers, layout.persons
    assert isinstance(answers, WideAnswers | LongAnswers)
    long, ids = isinstance(answers, LongAnswers), persons.ids
    named = long or "id" in first.persons.roles or sheet.ids is not None
    summary = Summary(
        origin,
        long,
        dict(zip(answers.names, answers.tallies(options.missing), strict=True)),
        dict(zip(answers.names, answers.orders, strict=True)),
        persons.sheet.n_rows,
        ids if named else None,
        {role: column.plain() for role, column in persons.roles.items() if role != "id"},
        tuple(column.plain() for column in persons.covariates),
        layout.offered,
        layout.notes if long else notes,
    )
    if isinstance(answers, WideAnswers):
        return summary, replace(answers, columns=[column.plain() for column in answers.columns])
    return summary, replace(answers, resp=answers.resp.plain())


def _placed(
    origin: str, sheet: Sheet, options: Options, key: Key | None, known: Sequence[str] | None
) -> Layout:
    try:
        return lay_out(sheet, options, key, known)
    except DataError as error:
        raise DataError(f"In the rows {origin}: {error}") from None


def _summary_of(part: tuple[Summary, object] | None) -> Summary | None:
    return part and part[0]


def _answers_of(part: tuple[Summary, WideAnswers | LongAnswers]) -> WideAnswers | LongAnswers:
    return part[1]


def _all_ids(summaries: Sequence[Summary]) -> pd.Index[Any] | None:
    ids = [each.ids for each in summaries if each.ids is not None]
    if 0 < len(ids) < len(summaries):
        lacking = next(each for each in summaries if each.ids is None)
        raise DataError(
            f"The rows {lacking.origin} have no ids, and others do. Give all of them ids, or none."
        )
    return ids[0].append(ids[1:]) if ids else None
