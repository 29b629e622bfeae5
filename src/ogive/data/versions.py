"""Items that have a version for each group: a column of its own, which only that group has answered."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ogive.arrays import Ints
from ogive.data.cells import MISSING, Cells, DenseCells, by_part, from_array, from_entries
from ogive.data.responses import Coding, Label, Responses, Version
from ogive.errors import DataError


def sources(items: Sequence[str], codings: Sequence[Coding]) -> list[str]:
    """Each item's name in the source, which all its versions share."""
    return [
        coding.version.item if coding.version else item for item, coding in zip(items, codings, strict=True)
    ]


def form_columns(codings: Sequence[Coding], group: Label) -> Ints:
    """The columns that one group answers: one for each item in the source."""
    return np.flatnonzero([not coding.version or coding.version.group == group for coding in codings])


def split_by_group(data: Responses, items: Collection[str]) -> Responses:
    """`data` with a version for each group, named such as "q1 [female]", in the place of each of `items`."""
    assert data.group is not None
    names, codings, origins, owners = [], [], [], []
    for place, (item, coding) in enumerate(zip(data.items, data.codings, strict=True)):
        for owner, label in enumerate(data.group.labels) if item in items else [(-1, "")]:
            names.append(item if owner < 0 else f"{item} [{label}]")
            codings.append(coding if owner < 0 else replace(coding, version=Version(item, label)))
            origins.append(place)
            owners.append(owner)
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{twice!r} is an item, and also the name for another item in one group. Rename it.")
    return replace(
        _renamed(data, names, origins),
        cells=by_part(
            data.cells, partial(_split, np.array(origins), np.array(owners)), data.group.codes, costly=True
        ),
        codings=tuple(codings),
        options=data.options and split_by_group(replace(data.options, group=data.group), items),
        scored=data.scored and split_by_group(data.scored, items),
    )


def joined(data: Responses) -> Responses:
    """The inverse of `split_by_group`. Data without versions come back as they are."""
    if not any(coding.version for coding in data.codings):
        return data
    own = sources(data.items, data.codings)
    columns = {name: column for column, name in enumerate(own)}
    places = {name: place for place, name in enumerate(columns)}
    targets = np.array([places[name] for name in own])
    return replace(
        _renamed(data, list(columns), list(columns.values())),
        cells=by_part(data.cells, partial(_merged, targets), costly=True),
        codings=tuple(replace(data.codings[column], version=None) for column in columns.values()),
        options=data.options and joined(data.options),
        scored=data.scored and joined(data.scored),
    )


def _renamed(data: Responses, names: Sequence[str], origins: Sequence[int]) -> Responses:
    """What `data` knows by name, for new items that each stem from the old one at its `origins`."""
    old = {name: data.items[place] for name, place in zip(names, origins, strict=True)}
    return replace(
        data,
        items=tuple(names),
        wording={name: data.wording[item] for name, item in old.items() if item in data.wording},
        n_options={name: data.n_options[item] for name, item in old.items() if item in data.n_options},
        unordered=tuple(name for name, item in old.items() if item in data.unordered),
    )


def _merged(targets: Ints, cells: Cells) -> Cells:
    persons, items, scores = cells.entries()
    return from_entries(persons, targets[items], scores, (cells.shape[0], int(targets.max()) + 1))


def _split(origins: Ints, owners: Ints, cells: Cells, groups: Ints) -> Cells:
    if isinstance(cells, DenseCells):
        scores = cells.scores.take(origins, axis=1)
        for column in np.flatnonzero(owners >= 0).tolist():
            scores[groups != owners[column], column] = MISSING
        return from_array(scores)
    persons, items, scores = cells.entries()
    firsts = np.searchsorted(origins, items)
    targets = firsts + (owners[firsts] >= 0) * groups[persons]
    return from_entries(persons, targets, scores, (cells.shape[0], len(origins)))
