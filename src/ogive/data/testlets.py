"""Testlets: sets of items that depend on one another, each summed into one ordered item."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import TypeAlias

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, StoredCells, from_entries
from ogive.data.codes.scales import MAX_CATEGORIES, consecutive
from ogive.data.inspection import screening
from ogive.data.inspection.choices import ratio, row_blocks
from ogive.data.labels import shown
from ogive.data.responses import Coding, Part, Responses
from ogive.data.selection import select
from ogive.data.versions import joined
from ogive.display.text import counted, listing
from ogive.errors import DataError, DataWarning

Sets: TypeAlias = Mapping[str, str | Iterable[str]]

_SURE = 3.0
"""Standard errors."""


def with_testlets(data: Responses, sets: Sets) -> Responses:
    """See `ogive.testlets`."""
    data = joined(data.scored or data)
    every = unfolded(data.items, data.codings)
    members = members_of(sets, data.items, every)
    if unordered := [item for items in members.values() for item in items if item in data.unordered]:
        raise DataError(f"The options of {listing(unordered)} have no order, so no sum. Score them by `key`.")
    owner = {item: name for name, items in members.items() for item in items}
    places, own = {item: j for j, item in enumerate(every)}, dict(zip(data.items, data.codings, strict=True))
    own |= {name: _sum_coding(name, items, own, places) for name, items in members.items()}
    items = tuple(dict.fromkeys(owner.get(item, item) for item in data.items))
    result = summed_into(data, owner, items, tuple(own[item] for item in items))

    for name in (name for name, n in zip(items, result.tally.sum(axis=1), strict=True) if not n):
        if name in members:
            raise DataError(
                f"Nobody answered all of testlet {name} ({listing(members[name])}), so it has no sums. "
                "Sum only items that were presented together."
            )
    doubts = _hidden_faults(data, owner, items)
    for doubt in doubts:
        warnings.warn(doubt, DataWarning, stacklevel=3)
    described = listing((f"{name} ({listing(own)})" for name, own in members.items()), 10)
    notes = (*data.notes, f"Summed into testlets: {described}.", *result.notes[len(data.notes) :], *doubts)
    return replace(result, notes=notes)


def members_of(sets: Sets, items: Sequence[str], taken: Collection[str] = ()) -> dict[str, list[str]]:
    """Each testlet's `items`. No testlet is named like one of them, or of the `taken`."""
    if not isinstance(sets, Mapping) or not sets:
        raise DataError("Testlets map a name to its items, such as {'passage': ['q1', 'q2']}.")
    members: dict[str, list[str]] = {}
    owner: dict[str, str] = {}
    for name, wanted in sets.items():
        if not isinstance(name, str) or not name.strip():
            raise DataError(f"A testlet is named {shown(name)}. Give each a name in text, such as 'passage'.")
        if name in items or name in taken:
            raise DataError(f"Testlet {name} is named like an item. Give it a name of its own.")
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        members[name] = select(items, map(str, wanted if several else [wanted]), "testlets", noun="item")
        if len(members[name]) < 2:
            raise DataError(
                f"Testlet {name} has {counted(len(members[name]), 'item')}. It needs at least two."
            )
        for item in members[name]:
            if owner.setdefault(item, name) != name:
                raise DataError(
                    f"Item {item} is in the testlets {owner[item]} and {name}, so it would count twice. "
                    "Keep it in one, or join the two."
                )
    return members


def unfolded(
    items: Sequence[str], codings: Sequence[Coding], given: Collection[str] = ()
) -> dict[str, Coding]:
    """The single items in the test's order. A testlet stays whole if it is `given` and its items are not."""
    whole, parts, given = [], list[Part](), set(given)
    for item, coding in zip(items, codings, strict=True):
        if not coding.parts or (item in given and given.isdisjoint(part.name for part in coding.parts)):
            whole.append((item, coding))
        else:
            parts += coding.parts
    for part in sorted(parts, key=lambda part: part.place):
        whole.insert(part.place, (part.name, part.coding))
    return dict(whole)


def summed_into(
    data: Responses, owner: Mapping[str, str], items: tuple[str, ...], codings: tuple[Coding, ...]
) -> Responses:
    """`data` as answers to `items`: its own, and testlets, each the sum of the items whose `owner` it is."""
    targets = _targets(data, owner, items)
    cells, partial = _summed(data.cells, targets, data.counts)
    notes = data.notes
    if lacking := [f"{items[j]} ({counted(round(partial[j]), 'person')})" for j in np.flatnonzero(partial)]:
        notes += (
            f"Left missing where answered only in part, as a sum would be too low: {listing(lacking, 10)}. "
            'If skipped items are wrong, read the data with omitted="wrong" (--omitted wrong).',
        )
    result = replace(
        data,
        cells=cells,
        items=items,
        codings=codings,
        wording={item: text for item, text in data.wording.items() if item not in owner},
        n_options={item: number for item, number in data.n_options.items() if item not in owner},
        options=None,
        notes=notes,
    )
    if data.options is None or not (keyed := [item for item in data.keyed if item not in owner]):
        return result
    # The remaining keyed items keep their options, beside which a testlet stands as its sum.
    chosen = data.options.only(keyed)
    raw = dict(zip(chosen.items, chosen.codings, strict=True))
    places = np.flatnonzero([item in raw for item in items])
    (persons, columns, scores), (rows, own, options) = cells.entries(), chosen.cells.entries()
    rest = ~np.isin(columns, places)
    options_cells = from_entries(
        np.r_[persons[rest], rows],
        np.r_[columns[rest], places[own]],
        np.r_[scores[rest], options],
        cells.shape,
    )
    raw_codings = tuple(raw.get(item, coding) for item, coding in zip(items, codings, strict=True))
    chosen = replace(result, cells=options_cells, codings=raw_codings, n_options=chosen.n_options, notes=())
    return replace(result, options=chosen)


def _sum_coding(
    name: str, items: Sequence[str], codings: Mapping[str, Coding], places: Mapping[str, int]
) -> Coding:
    parts = tuple(
        part for item in items for part in codings[item].parts or [Part(item, codings[item], places[item])]
    )
    if (top := sum(max(part.coding.scores) for part in parts)) >= MAX_CATEGORIES:
        raise DataError(
            f"Testlet {name} has sums up to {top}, and an item can have at most {MAX_CATEGORIES} categories. "
            "Split it."
        )
    return replace(consecutive(0, top), skips=parts[0].coding.skips, parts=parts)


def _targets(data: Responses, owner: Mapping[str, str], items: Sequence[str]) -> Ints:
    position = {item: j for j, item in enumerate(items)}
    return np.array([position[owner.get(item, item)] for item in data.items])


def _runs(cells: Cells, targets: Ints) -> Iterator[tuple[Ints, Ints, Ints, Ints, Ints]]:
    """In blocks: each answer's person, item and score, and the start and length of each run to be summed."""
    for rows in row_blocks(cells, int(cells.answered.max())):
        persons, items, scores = cells.take_persons(rows).entries()
        keys = persons.astype(np.int64) * len(targets) + targets[items]
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        yield (
            persons[order] + rows.start,
            items[order],
            scores[order],
            starts,
            np.diff(starts, append=len(keys)),
        )


def _summed(cells: Cells, targets: Ints, counts: Floats | None) -> tuple[Cells, Floats]:
    """The sums over the items of each target, and (targets,) how many persons answered only some of them."""
    if isinstance(cells, StoredCells):
        shares = cells.parts.split(counts)
        found = cells.parts.derived(lambda part, own: _summed(part, targets, own), shares, costly=True)
        return StoredCells.of(found.derived(itemgetter(0))), np.sum(list(found.map(itemgetter(1))), axis=0)
    sizes = np.bincount(targets)
    partial, blocks = np.zeros(len(sizes)), []
    for persons, items, scores, starts, lengths in _runs(cells, targets):
        rows, columns = persons[starts].astype(np.int32), targets[items[starts]].astype(np.int32)
        whole = lengths == sizes[columns]
        partial += np.bincount(columns[~whole], None if counts is None else counts[rows[~whole]], len(sizes))
        blocks.append((rows[whole], columns[whole], np.add.reduceat(scores, starts, dtype=np.int8)[whole]))
    rows, columns, sums = map(np.concatenate, zip(*blocks, strict=True))
    return from_entries(rows, columns, sums, (cells.shape[0], len(sizes))), partial


def _hidden_faults(data: Responses, owner: Mapping[str, str], items: Sequence[str]) -> list[str]:
    """Notes on items that look miskeyed or run against their testlet, which no fit could see in a sum."""
    notes = [
        f"Item {data.items[j]} was summed into {owner[data.items[j]]}, but is {status}. Check the key."
        for j, status in screening.miskeyed(data)[0].items()
        if data.items[j] in owner
    ]
    parts = data.only(owner)
    targets = _targets(parts, owner, items)
    sizes, sums = np.bincount(targets), np.zeros((6, len(targets)))
    sample = slice(None, None, 1 + int(parts.tally.sum(axis=1).min()) // 20_000 if data.counts is None else 1)
    for persons, columns, scores, starts, lengths in _runs(parts.cells.take_persons(sample), targets):
        own = scores.astype(float)
        rest = np.repeat(np.add.reduceat(own, starts), lengths) - own
        each = np.repeat(lengths, lengths) == sizes[targets[columns]]
        each = each if data.counts is None else each * data.counts[persons]
        for total, terms in zip(sums, (1.0, own, rest, own**2, rest**2, own * rest), strict=True):
            total += np.bincount(columns, each * terms, len(targets))
    x, y, xx, yy, xy = ratio(sums[1:], sums[0])
    correlation = ratio(xy - x * y, np.sqrt(np.abs((xx - x**2) * (yy - y**2))))
    if against := [parts.items[j] for j in np.flatnonzero(correlation * np.sqrt(sums[0]) < -_SURE)]:
        notes.append(
            f"Higher scores on {listing(against)} go with lower scores on the rest of the testlet, so they "
            "cancel in the sum. Check the key, or whether an item belongs in `reverse`."
        )
    return notes
