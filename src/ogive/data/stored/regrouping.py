"""Bringing each person's rows together, where a long table has them in several pieces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Ints
from ogive.data import limits
from ogive.data.answers import LongAnswers
from ogive.data.columns import Column, Sheet, stacked
from ogive.data.long import per_person
from ogive.data.options import Options
from ogive.data.persons import PersonColumns
from ogive.data.repeats import has_repeats, without_repeats
from ogive.data.responses import Label
from ogive.data.stored.shelf import Shelf

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class _Rows:
    """Answers with persons and items numbered as in the whole table."""

    persons: Ints
    items: Ints
    resp: Column


def by_person(
    pieces: Shelf[LongAnswers],
    names: tuple[str, ...],
    ids: Sequence[pd.Index[Any]],
    roles: dict[str, Column],
    covariates: tuple[Column, ...],
    options: Options,
) -> tuple[Shelf[LongAnswers], PersonColumns, list[dict[str, Counter[Label]]], list[str]]:
    """Parts of whole persons in order of first appearance, their person columns, their tallies, and notes.

    `ids` are each piece's own, and the person columns have a row for each of those in turn.
    """
    if len({each.dtype.kind in "iuf" for each in ids}) > 1:
        ids = [each.astype(str) for each in ids]
    import pandas as pd

    codes, distinct = ids[0].append(list(ids[1:])).factorize()
    everyone, numbers = pd.Index(distinct, name="id"), pieces.split(codes.astype(np.int32))
    who = Column("id", everyone.to_numpy(), codes)
    roles = {role: per_person(column, role, who, None) for role, column in roles.items()}
    covariates = tuple(per_person(column, "covariates", who, None) for column in covariates)
    sheet = Sheet((Column("", np.empty(0), np.empty(0, np.int8), lines=range(len(everyone))),), everyone)

    n_rows = sum(pieces.map(lambda piece: len(piece.persons)))
    size = max(1, len(everyone) * limits.PART_CELLS // (4 * max(n_rows, 1)))
    spans = [slice(start, min(start + size, len(everyone))) for start in range(0, len(everyone), size)]
    position = {name: place for place, name in enumerate(names)}
    renumbered, store = pieces.derived(partial(_renumbered, position), numbers, costly=True), pieces.store
    reached = [set(np.unique(own // size).tolist()) for own in numbers]
    handles = []
    for target, span in enumerate(spans):
        holders = [handle for handle, own in zip(renumbered.handles, reached, strict=True) if target in own]
        shares = store.defer(_within, [(handle, span.start, span.stop) for handle in holders])
        handles.append((span.start, everyone[span], *shares))
    merged: Shelf[tuple[LongAnswers, str]] = Shelf(
        store,
        store.keep(partial(_merged, names, options.repeats), handles),
        [each.stop - each.start for each in spans],
    )
    missing = options.missing
    found = list(merged.map(lambda part: (dict(zip(names, part[0].tallies(missing), strict=True)), part[1])))
    notes = [f"Some persons have an item on more than one row. The {options.repeats} row of each is kept."]
    persons = PersonColumns(sheet, roles, covariates, in_rows=False)
    tallies, repeated = [own for own, _ in found], any(note for _, note in found)
    return merged.derived(lambda part: part[0]), persons, tallies, notes * repeated


def _renumbered(position: dict[str, int], piece: LongAnswers, numbers: Ints) -> _Rows:
    """In order of person."""
    persons, places = numbers[piece.persons], np.array([position[name] for name in piece.names], np.int32)
    order = np.argsort(persons, kind="stable")
    resp = replace(piece.resp, codes=piece.resp.codes[order], lines=None)
    return _Rows(persons[order], places[piece.items[order]], resp)


def _within(rows: _Rows, first: int, stop: int) -> _Rows:
    own = slice(*np.searchsorted(rows.persons, [first, stop]))
    resp = replace(rows.resp, codes=rows.resp.codes[own].copy())
    return _Rows(rows.persons[own].copy(), rows.items[own].copy(), resp)


def _merged(
    names: tuple[str, ...], repeats: str | None, first: int, ids: pd.Index[Any], *shares: _Rows
) -> tuple[LongAnswers, str]:
    persons = np.concatenate([each.persons for each in shares]) - np.int32(first)
    items, resp = np.concatenate([each.items for each in shares]), stacked([each.resp for each in shares])
    answers = LongAnswers(names, persons, items, resp, ids)
    return without_repeats(answers, (), repeats, None) if has_repeats(answers) else (answers, "")
