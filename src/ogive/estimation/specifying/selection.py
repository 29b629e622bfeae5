"""Which items and persons can take part in a calibration, and why the others cannot."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import Cells, StoredCells
from ogive.data.inspection import screening
from ogive.data.inspection.connection import linked_blocks
from ogive.data.inspection.copies import find_copies
from ogive.data.responses import Responses
from ogive.display.doubts import Doubt
from ogive.display.text import counted, listing
from ogive.errors import DataError
from ogive.families.catalogue import Recipe


@dataclass(frozen=True, eq=False)
class Selection:
    """The part of the data that is calibrated."""

    items: Ints
    """Positions among the data's items."""
    rows: Ints | slice
    cells: Cells
    tally: Floats
    """(items, scores) under the row weights."""
    categories: Bools
    """(items, scores) those to be modelled."""
    seen: Bools | None
    """(items, groups) whether anyone in a group answered an item."""
    reasons: dict[int, str]
    """The status of each item that is left out, has a copy or looks miskeyed."""
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    """Notes that deserve a warning."""
    signs: tuple[str, ...]
    """Those of the notes and cautions that bear on any analysis, not just on a fit."""


def select(data: Responses, recipes: Sequence[Recipe] = (), known: Collection[str] = ()) -> Selection:
    """Leave out items that do not vary, copies of items, and items that nothing links to the rest.

    The items' `recipes` say which of those that are cut off can be fitted all the same. Items whose
    parameters are `known` need neither vary nor be linked.
    """
    names, tally = data.items, data.weighted_tally
    n_categories = np.count_nonzero(tally, axis=1)
    reasons: dict[int, str] = {}
    notes, cautions = screening.empty_rows(data), screening.transposition(data)

    def leave_out(items: Sequence[int], statuses: Sequence[str], why: str) -> None:
        reasons.update(zip(items, statuses, strict=True))
        if items:
            notes.append(
                f"Left out {counted(len(items), 'item')} {why}: {listing(names[item] for item in items)}."
            )

    empty = np.flatnonzero(n_categories == 0).tolist()
    leave_out(empty, ["no answers"] * len(empty), "that nobody answered")
    constant = [item for item in np.flatnonzero(n_categories == 1).tolist() if names[item] not in known]
    leave_out(constant, [_constant(data, item) for item in constant], "that everyone answered alike")
    copies = find_copies(data.cells, data.tally)
    copies = dict(
        pair[::-1] if names[pair[0]] in known and names[pair[1]] not in known else pair
        for pair in copies.items()
    )
    leave_out(
        list(copies),
        [f"copy of {names[original]}: left out" for original in copies.values()],
        f"whose answers only repeat or mirror those to {listing(names[item] for item in copies.values())}",
    )
    signs = cautions + (notes[-1:] if copies else [])
    if len(reasons) == len(names):
        raise DataError(
            f"None of the {counted(len(names), 'item')} has answers that differ between persons, so there is "
            "nothing to fit. Check that rows are persons and columns are items."
        )

    items, rows, cells = _without(data, reasons)
    blocks = linked_blocks(cells)
    if len(blocks) > 1:
        small = [items[block].tolist() for block in blocks[1:] if len(block) < 3]
        stray = [
            item
            for block in small
            for item in block
            if not (recipes and (recipes[item].fixed or recipes[item].tied)) and names[item] not in known
        ]
        leave_out(
            stray, ["not identified: cut off from the other items"] * len(stray), "cut off from the rest"
        )
        items, rows, cells = _without(data, reasons)
        blocks = linked_blocks(cells)
    if len(blocks) > 1:
        described = (f"{counted(len(block), 'item')} from {names[items[block[0]]]}" for block in blocks)
        cautions.append(
            f"{Doubt.DISCONNECTED} {len(blocks)} disconnected blocks that no person links "
            f"({listing(described, 4)}). They share a scale only if the persons who took each block have the "
            "same trait distribution; otherwise do not compare items or persons across blocks."
        )
    for copy, original in copies.items():
        reasons.setdefault(original, f"has a copy, {names[copy]}")
    miskeyed, on_keys = screening.miskeyed(data)
    for item, status in miskeyed.items():
        reasons[item] = f"{reasons[item]}; {status}" if item in reasons else status
    # The notes on rare categories speak of an item's own thresholds.
    by_item = [
        not recipes or (recipes[item].family.ordered and not recipes[item].by_scale)
        for item in items.tolist()
    ]
    notes += screening.rare_categories(data, items[by_item]) + on_keys
    return Selection(
        items,
        rows,
        cells,
        tally[items],
        tally[items] > 0,
        _seen(data, rows, cells),
        reasons,
        tuple(notes),
        tuple(cautions),
        (*signs, *on_keys),
    )


def _constant(data: Responses, item: int) -> str:
    coding, score = data.codings[item], int(data.weighted_tally[item].argmax())
    labels = coding.labels_of(score)
    return f"constant: every answer is {labels[0] if len(labels) == 1 else f'scored {score}'}"


def _without(data: Responses, left_out: dict[int, str]) -> tuple[Ints, Ints | slice, Cells]:
    """The other items, the persons who count and answered one of them, and those cells."""
    items = np.delete(np.arange(len(data.items)), list(left_out))
    cells = data.cells.take_items(items) if left_out else data.cells
    present = (
        cells.answered > 0 if data.row_weights is None else (cells.answered > 0) & (data.row_weights > 0)
    )
    if present.all():
        return items, slice(None), cells
    return items, np.flatnonzero(present), cells.take_persons(np.flatnonzero(present))


def _seen(data: Responses, rows: Ints | slice, cells: Cells) -> Bools | None:
    if data.group is None:
        return None
    groups, n_groups = data.group.codes[rows], len(data.group.labels)
    if cells.complete:
        return np.tile(np.bincount(groups, minlength=n_groups) > 0, (cells.shape[1], 1))
    if isinstance(cells, StoredCells):
        return np.any(list(cells.parts.map(partial(_seen_by, n_groups), cells.parts.split(groups))), axis=0)
    return _seen_by(n_groups, cells, groups)


def _seen_by(n_groups: int, cells: Cells, groups: Ints) -> Bools:
    seen = np.zeros((cells.shape[1], n_groups), dtype=bool)
    persons, items, _ = cells.entries()
    seen[items, groups[persons]] = True
    return seen
