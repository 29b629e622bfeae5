"""Responses as blocks of one-hot rows, so that a person's log-likelihood is a row times a table.

The columns are: for each item set, categories 1 and up, then category 0 of the items that someone left
unanswered; and last, the person's group. An item that everyone answered needs no column for category 0,
as its share can ride on the group's column. That halves the work on complete binary data.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, DenseCells, SparseCells, StoredCells, held, in_order
from ogive.data.compressed import compressed, run_of
from ogive.data.stored.shelf import Shelf
from ogive.model.parts import ItemSet

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "np.ndarray[Any, Any] | csr_array[Any]"
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Block:
    """Some persons."""

    rows: slice | Ints
    ones: Matrix
    """(persons, columns), dense or sparse."""
    weights: Floats | None


@dataclass(frozen=True, eq=False)
class StoredBlocks:
    """The blocks of stored parts. `map` takes work to them; iterating brings them here, a part at a time."""

    parts: Shelf[Indicators]
    size: int

    def map(self, work: Callable[[Blocks], Result]) -> Iterator[Result]:
        size = self.size
        return self.parts.map(lambda part: work(part.blocks(size)))

    def __iter__(self) -> Iterator[Block]:
        for part in range(len(self.parts.sizes)):
            yield from next(replace(self, parts=self.parts.only([part])).map(list))


Blocks: TypeAlias = Sequence[Block] | StoredBlocks


@dataclass(frozen=True, eq=False)
class Columns:
    """Where one item set's columns are."""

    upper: slice
    """Categories 1 and up, category by category."""
    lowest: slice
    gappy: Ints
    """The set's items that have a column for category 0."""
    full: Floats
    """(J,) 1 for its other items, 0 for those."""


class Indicators:
    """The one-hot form of `cells` for the items in `sets`. Each answer must be among its item's `scores`."""

    def __init__(
        self,
        cells: Cells,
        sets: Sequence[ItemSet],
        weights: Floats | None = None,
        groups: Ints | None = None,
        n_groups: int = 1,
        *,
        all_gappy: bool = False,
        first_row: int = 0,
    ) -> None:
        """A part of stored cells has the columns of the whole, and numbers its rows as the whole does."""
        self.first_row = first_row
        self.cells, self.sets, self.weights, self.groups, self.n_groups = (
            cells,
            sets,
            weights,
            groups,
            n_groups,
        )
        if isinstance(cells, DenseCells) and not (all_gappy or cells.complete):
            has_gaps = cells.scores.min(axis=0) < 0
        else:
            has_gaps = np.full(cells.shape[1], all_gappy or cells.sparse or not cells.complete)
        self.columns: list[Columns] = []
        start = 0
        for each in sets:
            gaps = has_gaps[each.items]
            middle = start + each.scores[:, 1:].size
            end = middle + int(gaps.sum())
            self.columns.append(
                Columns(slice(start, middle), slice(middle, end), gaps.nonzero()[0], 1.0 - gaps)
            )
            start = end
        self.group_columns = slice(start, start + n_groups)
        self.n_columns = start + n_groups
        self.n_rows = cells.shape[0]

    def fold(self, tables: Sequence[Floats], by_group: Floats | float = 0.0) -> Floats:
        """(columns, Q) from a (K, J, Q) table for each item set and a (groups, Q) one.

        A block's `ones` times this is, for each person, the sum of the tables' entries for their answers.
        """
        folded = np.empty((self.n_columns, tables[0].shape[2]))
        folded[self.group_columns] = by_group
        for table, columns in zip(tables, self.columns, strict=True):
            upper = folded[columns.upper].reshape(table[1:].shape)
            np.subtract(table[1:], table[0], out=upper)
            if len(columns.gappy):
                upper[:, columns.gappy] = table[1:, columns.gappy]
                folded[columns.lowest] = table[0, columns.gappy]
            folded[self.group_columns] += columns.full @ table[0]
        return folded

    def unfold(self, sums: Floats) -> list[Floats]:
        """From (columns, Q) sums over persons: (K, J, Q) for each item set, and last (1, groups, Q)."""
        by_group = sums[self.group_columns]
        everyone = by_group.sum(axis=0)
        unfolded = []
        for each, columns in zip(self.sets, self.columns, strict=True):
            table = np.empty((*each.scores.T.shape, sums.shape[1]))
            table[1:] = sums[columns.upper].reshape(table[1:].shape)
            np.subtract(everyone, table[1:].sum(axis=0), out=table[0])
            table[0, columns.gappy] = sums[columns.lowest]
            unfolded.append(table)
        return [*unfolded, by_group[None]]

    def blocks(self, size: int) -> Blocks:
        """The persons in order, in equal blocks of at most `size`."""
        if self.parts is not None:
            return StoredBlocks(self.parts, size)
        return [
            Block(
                slice(rows.start + self.first_row, rows.stop + self.first_row),
                self.of_rows(rows),
                None if self.weights is None else self.weights[rows],
            )
            for rows in _equal_cuts(self.n_rows, size)
        ]

    @property
    def size(self) -> int:
        """How many numbers `ones` holds."""
        return (
            int(self.cells.answered.sum()) + self.n_rows
            if self.cells.sparse
            else self.n_rows * self.n_columns
        )

    @cached_property
    def parts(self) -> Shelf[Indicators] | None:
        """For stored cells, each part's own indicators."""
        if not isinstance(self.cells, StoredCells):
            return None
        shelf, make = self.cells.parts, partial(_of_part, self.sets, self.n_groups, self._all_gappy)
        firsts = [rows.start for rows in shelf.rows]
        return shelf.derived(make, shelf.split(self.weights), shelf.split(self.groups), firsts)

    @cached_property
    def ones(self) -> Matrix:
        """(persons, columns). Stored cells are brought into memory for this."""
        groups, cells = (
            np.zeros(self.n_rows, np.int8) if self.groups is None else self.groups,
            held(self.cells),
        )
        return (
            self._dense(cells.scores, groups)
            if isinstance(cells, DenseCells)
            else self._sparse(cells, groups)
        )

    def of_rows(self, rows: slice) -> Matrix:
        """`ones[rows]`, for few enough rows to hold."""
        if self.parts is None:
            return self.ones[rows] if isinstance(self.ones, np.ndarray) else run_of(self.ones, rows)
        cells, groups = (
            held(self.cells.take_persons(rows)),
            None if self.groups is None else self.groups[rows],
        )
        return _of_part(self.sets, self.n_groups, self._all_gappy, cells, None, groups, 0).ones

    def __getstate__(self) -> dict[str, Any]:
        """Work that is sent to stored parts needs the columns' layout, and nothing that is kept by person."""
        by_person = ("cells", "weights", "groups", "parts") if isinstance(self.cells, StoredCells) else ()
        return vars(self) | dict.fromkeys(by_person)

    @property
    def _all_gappy(self) -> bool:
        return bool(len(self.columns[0].gappy))

    def _dense(self, scores: Ints, groups: Ints) -> Matrix:
        # Column by column in memory, which is the order that BLAS multiplies fastest.
        ones = np.empty((self.n_columns, self.n_rows), dtype=bool)
        by_item = in_order(scores, "F").T
        for each, columns in zip(self.sets, self.columns, strict=True):
            answers = by_item if len(each.items) == len(by_item) else by_item[each.items]
            wanted = each.scores.T.astype(np.int8)[:, :, None]
            np.equal(answers, wanted[1:], out=ones[columns.upper].reshape(-1, *answers.shape))
            np.equal(answers[columns.gappy], wanted[0, columns.gappy], out=ones[columns.lowest])
        ones[self.group_columns] = groups == np.arange(self.n_groups, dtype=groups.dtype)[:, None]
        return ones.view(np.uint8).T

    def _sparse(self, cells: SparseCells, groups: Ints) -> Matrix:
        width = 1 + max(int(cells.scores.max(initial=0)), *(int(each.scores.max()) for each in self.sets))
        column_of = np.full((cells.n_items, width), -1, dtype=np.int32)
        for each, columns in zip(self.sets, self.columns, strict=True):
            places = np.r_[columns.lowest, columns.upper].reshape(each.scores.T.shape)
            column_of[each.items, each.scores.T] = places
        found, starts = np.empty(len(cells.items) + self.n_rows, np.int32), np.zeros(self.n_rows + 1, np.intp)
        for rows, run in cells.runs():
            own, ends = column_of.take(run.items * np.intp(width) + run.scores), run.starts[1:]
            if len(outside := np.flatnonzero(own < 0)):
                own, ends = np.delete(own, outside), ends - outside.searchsorted(ends)
            own = np.insert(own, ends, groups[rows].astype(np.int32) + self.group_columns.start)
            first = starts[rows.start]
            found[first : first + len(own)] = own
            starts[1:][rows] = first + ends + np.arange(1, len(ends) + 1)
        return compressed(np.ones(starts[-1], np.uint8), found[: starts[-1]], starts, self.n_columns)


def _of_part(
    sets: Sequence[ItemSet],
    n_groups: int,
    all_gappy: bool,
    cells: Cells,
    weights: Floats | None,
    groups: Ints | None,
    first_row: int,
) -> Indicators:
    return Indicators(cells, sets, weights, groups, n_groups, all_gappy=all_gappy, first_row=first_row)


def _equal_cuts(n_rows: int, size: int) -> Iterator[slice]:
    n_blocks = max(1, -(-n_rows // size))
    edges = [n_rows * block // n_blocks for block in range(n_blocks + 1)]
    return map(slice, edges, edges[1:])
