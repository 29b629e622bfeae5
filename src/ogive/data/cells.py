"""The persons x items table of scores, dense, sparse or in stored parts, behind one interface.

A score is a small whole number from 0 up. `MISSING` stands where there is no answer.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data import limits
from ogive.data.compressed import row_runs

if TYPE_CHECKING:
    from ogive.data.stored.shelf import Shelf

MISSING = -1
SPARSE_BELOW = 0.06
"""The share of answered cells under which sparse products beat dense ones."""

_BLOCK = 1 << 16
_SAMPLE_ANSWERS = 2_000
"""For each item."""

Rows: TypeAlias = slice | Ints


@dataclass(frozen=True, eq=False)
class DenseCells:
    """Every cell, as a C-ordered (persons, items) int8 array."""

    scores: Ints
    sparse: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.scores.flags.writeable = False

    @property
    def n_bytes(self) -> int:
        return self.scores.size

    @property
    def shape(self) -> tuple[int, int]:
        return self.scores.shape[0], self.scores.shape[1]

    @cached_property
    def complete(self) -> bool:
        return bool(self.scores.min(initial=0) >= 0)

    @cached_property
    def answered(self) -> Ints:
        """(persons,) how many items each person answered."""
        if self.complete:
            return np.full(self.shape[0], self.shape[1])
        answered = np.zeros(self.shape[0], dtype=np.intp)
        for rows in blocks_of(self.shape[0], 1 + (1 << 20) // self.shape[1]):
            for items in blocks_of(self.shape[1], 255):  # Adding in bytes is several times as fast.
                answered[rows] += np.einsum("nj->n", (self.scores[rows, items] >= 0).view(np.uint8))
        return answered

    def dense(self, rows: Rows = slice(None)) -> Ints:
        """(rows, items) scores, with `MISSING` for no answer."""
        return self.scores[rows]

    def entries(self) -> tuple[Ints, Ints, Ints]:
        """Person, item and score of each answer, in order of person, then item."""
        persons, items = np.nonzero(self.scores >= 0)
        return persons, items, self.scores[persons, items]

    def take_persons(self, rows: Rows) -> DenseCells:
        return DenseCells(np.ascontiguousarray(self.scores[rows]))

    def take_items(self, items: Ints) -> DenseCells:
        return DenseCells(self.scores.take(items, axis=1))

    def tally(self, weights: Floats | None = None) -> Floats:
        """(items, highest score + 1) how many persons, or how much weight, gave each score."""
        tally = np.zeros((self.shape[1], int(self.scores.max(initial=0)) + 1))
        # In strips, since a temporary as large as the table would cost more than the counting.
        step = 255 * (1 + 2_000 // max(self.shape[1], 1))
        for rows in blocks_of(self.shape[0], step):
            for score in range(tally.shape[1]):
                chosen = self.scores[rows] == score
                tally[:, score] += (
                    _column_counts(chosen.view(np.uint8))
                    if weights is None
                    else np.einsum("n,nj->j", weights[rows], chosen)
                )
        return tally


@dataclass(frozen=True, eq=False)
class SparseCells:
    """Only the answers, as compressed rows: person i owns `starts[i]:starts[i + 1]`, sorted by item."""

    starts: Ints
    items: Ints
    scores: Ints
    n_items: int
    sparse: ClassVar[bool] = True

    @property
    def n_bytes(self) -> int:
        return self.items.nbytes + self.scores.nbytes

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.n_items

    @property
    def complete(self) -> bool:
        return len(self.scores) == self.shape[0] * self.shape[1]

    @cached_property
    def answered(self) -> Ints:
        return np.diff(self.starts)

    def dense(self, rows: Rows = slice(None)) -> Ints:
        chosen = self.take_persons(rows)
        return _scattered(*chosen.entries(), chosen.shape)

    def entries(self) -> tuple[Ints, Ints, Ints]:
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), self.answered), self.items, self.scores

    def runs(self, size: int = 2 * _BLOCK) -> Iterator[tuple[slice, SparseCells]]:
        """Successive persons with about `size` answers in all, so that what is made from them is small."""
        return ((rows, self.take_persons(rows)) for rows in row_runs(self.starts, size))

    def take_persons(self, rows: Rows) -> SparseCells:
        lengths = self.answered[rows]
        starts, firsts = np.concatenate([[0], np.cumsum(lengths)]), self.starts[:-1][rows]
        if isinstance(rows, slice) and rows.step is None and len(firsts):
            own = slice(firsts[0], firsts[0] + starts[-1])
            return SparseCells(starts, self.items[own], self.scores[own], self.n_items)
        items, scores = np.empty(starts[-1], self.items.dtype), np.empty(starts[-1], np.int8)
        for run in row_runs(starts, _BLOCK):
            own = slice(starts[run.start], starts[run.stop])
            picked = np.repeat(firsts[run] - starts[run], lengths[run]) + np.arange(own.start, own.stop)
            items[own], scores[own] = self.items[picked], self.scores[picked]
        return SparseCells(starts, items, scores, self.n_items)

    def take_items(self, items: Ints) -> Cells:
        place = np.full(self.n_items, -1, dtype=np.int32)
        place[items] = np.arange(len(items))
        pieces = [(np.zeros(0, np.int32), self.items[:0], self.scores[:0])]
        for rows, run in self.runs():
            new = place.take(run.items)
            kept = np.flatnonzero(new >= 0)
            pieces.append((run.entries()[0][kept] + rows.start, new[kept], run.scores[kept]))
        persons, columns, scores = map(np.concatenate, zip(*pieces, strict=True))
        del pieces
        return from_entries(persons, columns, scores, (self.shape[0], len(items)))

    def tally(self, weights: Floats | None = None) -> Floats:
        width = int(self.scores.max(initial=0)) + 1
        flat = np.zeros(self.n_items * width)
        for rows, run in self.runs(max(2 * _BLOCK, 8 * len(flat))):
            each = None if weights is None else np.repeat(weights[rows], run.answered)
            flat += np.bincount(run.items.astype(np.intp) * width + run.scores, each, len(flat))
        return flat.reshape(-1, width)


@dataclass(frozen=True, eq=False)
class StoredCells:
    """Runs of persons that stay on disk or on a cluster. What needs all of them at once may be refused."""

    parts: Shelf[Cells]
    n_items: int
    answered: Ints
    counts: Floats
    """The tally without weights."""
    sparse: bool
    """Whether any part is."""

    @classmethod
    def of(cls, parts: Shelf[Cells]) -> StoredCells:
        answered, tallies, sparse = zip(*parts.map(_described), strict=True)
        return cls(parts, len(tallies[0]), np.concatenate(answered), _added(tallies), any(sparse))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.answered), self.n_items

    @cached_property
    def complete(self) -> bool:
        return bool(self.answered.min() == self.n_items)

    @property
    def n_bytes(self) -> int:
        """What they would take in memory."""
        n_answers, size = int(self.counts.sum()), self.shape[0] * self.n_items
        return 5 * n_answers if n_answers < SPARSE_BELOW * size else size

    def dense(self, rows: Rows = slice(None)) -> Ints:
        return held(self.take_persons(rows)).dense()

    def entries(self) -> tuple[Ints, Ints, Ints]:
        limits.check_held(20 * int(self.counts.sum()))
        return held(self).entries()

    def take_persons(self, rows: Rows) -> Cells:
        """Many persons stay stored. A short run of them comes into memory, as a loop over blocks needs."""
        if isinstance(rows, slice):
            return self if rows == slice(None) else self._run(range(self.shape[0])[rows])
        if not len(rows) or (rows[1:] < rows[:-1]).any():
            distinct, back = np.unique(np.append(rows, 0), return_inverse=True)
            return held(self.take_persons(distinct)).take_persons(back[:-1])
        starts = [each.start for each in self.parts.rows]
        shares = np.split(rows, np.searchsorted(rows, starts[1:]))
        used = [part for part, own in enumerate(shares) if len(own)]
        chosen = [(shares[part] - starts[part]).astype(np.int32) for part in used]
        taken = self.parts.only(used).derived(lambda part, own: part.take_persons(own), chosen)
        return StoredCells.of(replace(taken, sizes=list(map(len, chosen))))

    def _run(self, rows: range) -> Cells:
        for part, own in enumerate(self.parts.rows if rows and rows.step == 1 else ()):
            if own.start <= rows.start < rows.stop <= own.stop:
                if (last := vars(self).get("_last", (-1,)))[0] != part:
                    last = vars(self)["_last"] = part, *self.parts.only([part]).map(lambda cells: cells)
                return last[1].take_persons(slice(rows.start - own.start, rows.stop - own.start))
        taken = self.take_persons(np.arange(rows.start, rows.stop, rows.step))
        return held(taken) if taken.n_bytes <= limits.comfortable_bytes() else taken

    def take_items(self, items: Ints) -> Cells:
        return by_part(self, lambda part: part.take_items(items))

    def tally(self, weights: Floats | None = None) -> Floats:
        if weights is None:
            return self.counts.copy()
        return _added(self.parts.map(lambda part, own: part.tally(own), self.parts.split(weights)))

    @cached_property
    def sample_rows(self) -> Ints:
        """Persons from all over the table, enough for a first look at the items."""
        wanted = min(max(_SAMPLE_ANSWERS * self.n_items / self.counts.sum(), 5e6 / self.n_bytes), 1.0)
        return spaced_rows(self.shape[0], min(wanted, 5e7 / self.n_bytes))

    @cached_property
    def sample(self) -> DenseCells | SparseCells:
        return held(self.take_persons(self.sample_rows))


Cells: TypeAlias = DenseCells | SparseCells | StoredCells


def held(cells: Cells) -> DenseCells | SparseCells:
    """`cells` in memory."""
    if not isinstance(cells, StoredCells):
        return cells
    limits.check_held(cells.n_bytes)
    parts = zip(cells.parts.rows, cells.parts.map(lambda part: part), strict=True)
    if cells.counts.sum() >= SPARSE_BELOW * cells.shape[0] * cells.n_items:
        scores = np.empty(cells.shape, np.int8)
        for rows, part in parts:
            scores[rows] = part.dense()
        return DenseCells(scores)
    starts = np.concatenate([[0], np.cumsum(cells.answered, dtype=np.int64)])
    items, scores = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int8)
    for rows, part in parts:
        own = slice(starts[rows.start], starts[rows.stop])
        _, items[own], scores[own] = part.entries()
    return SparseCells(starts, items, scores, cells.n_items)


def by_part(cells: Cells, change: Callable[..., Cells], *by_person: Any, costly: bool = False) -> Cells:
    """`change(cells, *by_person)`, for a change that treats each person alone. Stored cells stay so."""
    if not isinstance(cells, StoredCells):
        return change(cells, *by_person)
    return StoredCells.of(cells.parts.derived(change, *map(cells.parts.split, by_person), costly=costly))


def first_with(cells: Cells, item: int, score: int) -> int:
    """The first person who has that score on that item."""
    return int((cells.take_items(np.array([item])).dense()[:, 0] == score).argmax())


def first_look(cells: StoredCells, weights: Floats | None) -> tuple[DenseCells | SparseCells, Floats | None]:
    """The cells' sample, with its persons' weights."""
    return cells.sample, None if weights is None else weights[cells.sample_rows]


def spaced_rows(n_rows: int, share: float) -> Ints:
    """That share of the rows, by the golden ratio: every k-th might follow a rotation of booklets."""
    if share >= 1:
        return np.arange(n_rows)
    return np.unique((np.arange(share * n_rows) * 0.6180339887498949 % 1 * n_rows).astype(np.intp))


def _described(part: Cells) -> tuple[Ints, Floats, bool]:
    return part.answered.astype(np.int32), part.tally(), part.sparse


def _added(tallies: Iterable[Floats]) -> Floats:
    own = list(tallies)
    width = max(each.shape[1] for each in own)
    return np.sum([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in own], axis=0)


def from_array(scores: Ints) -> Cells:
    """Cells that own `scores` (persons, items), in whichever storage suits how full the table is."""
    cells = DenseCells(in_order(scores.astype(np.int8, copy=False), "C"))
    if cells.complete or cells.answered.sum() >= SPARSE_BELOW * scores.size:
        return cells
    return from_entries(*cells.entries(), cells.shape)


def in_order(table: Ints, order: Literal["C", "F"]) -> Ints:
    """`table` with that layout in memory. A copy is made in strips of rows that stay in cache."""
    if table.flags.c_contiguous if order == "C" else table.flags.f_contiguous:
        return table
    result = np.empty_like(table, order=order)
    for rows in blocks_of(len(table), 512):
        result[rows] = table[rows]
    return result


def from_entries(persons: Ints, items: Ints, scores: Ints, shape: tuple[int, int]) -> Cells:
    """Cells from entries in any order, with no person-item pair twice, in whichever storage suits."""
    present = scores >= 0
    if np.count_nonzero(present) >= SPARSE_BELOW * shape[0] * shape[1]:
        return DenseCells(_scattered(persons, items, scores, shape))
    if not present.all():
        persons, items, scores = persons[present], items[present], scores[present]
    own_items, own_scores = np.empty(len(items), np.int32), np.empty(len(items), np.int8)
    lengths = np.zeros(shape[0] + 1, dtype=np.int64)
    bits = shape[1].bit_length()
    for rows in person_blocks(persons):
        # With the score in the low bits, one plain sort orders all three, much faster than argsort.
        packed = np.left_shift(persons[rows], bits, dtype=np.int64)
        packed |= items[rows]
        packed <<= 7
        packed |= scores[rows]
        if (packed[1:] < packed[:-1]).any():
            packed.sort()
        own_scores[rows] = packed.astype(np.int8) & 127
        packed >>= 7
        own_items[rows] = packed & (1 << bits) - 1
        packed >>= bits
        if len(packed):
            lengths[packed[0] + 1 : packed[-1] + 2] = np.bincount(packed - packed[0])
    return SparseCells(np.cumsum(lengths), own_items, own_scores, shape[1])


def person_blocks(persons: Ints) -> list[slice]:
    """Short slices of the entries that split no person's, or one for all if persons are not in order."""
    if (persons[1:] < persons[:-1]).any():
        return [slice(None)]
    firsts = persons[::_BLOCK]
    return [slice(*ends) for ends in pairwise([*np.searchsorted(persons, firsts).tolist(), len(persons)])]


def spread(cells: Cells, targets: Ints, n_items: int) -> Cells:
    """`cells` among `n_items` items, with its own at the positions `targets` and no answers to the others."""
    shape = cells.shape[0], n_items
    if np.array_equal(targets, np.arange(n_items)):
        return cells
    if isinstance(cells, StoredCells):
        return by_part(cells, lambda part: spread(part, targets, n_items))
    if isinstance(cells, DenseCells) and len(targets) >= SPARSE_BELOW * n_items:
        table = np.full(shape, MISSING, dtype=np.int8)
        table[:, targets] = cells.scores
        return from_array(table)
    persons, items, scores = cells.entries()
    return from_entries(persons, targets[items], scores, shape)


def overlaid(cells: Cells, other: Cells, chosen: Bools, fallback: Ints) -> Cells:
    """`cells` with `other`'s scores for the `chosen` items, and (items,) `fallback` where only it has a gap.

    `other` has no answer where `cells` has none.
    """
    if (
        isinstance(cells, StoredCells)
        and isinstance(other, StoredCells)
        and cells.parts.pairs_with(other.parts)
    ):
        change = partial(overlaid, chosen=chosen, fallback=fallback)
        return StoredCells.of(cells.parts.derived(change, other.parts.handles))
    cells = held(cells)
    if isinstance(cells, DenseCells):
        table = other.dense()
        if not other.complete:
            table = np.where((table < 0) & (cells.scores >= 0), fallback.astype(np.int8), table)
        return DenseCells(table if chosen.all() else np.where(chosen, table, cells.scores))
    (persons, items, scores), (rows, columns, given) = cells.entries(), other.entries()
    places = persons.astype(np.int64) * cells.n_items + items
    new = fallback.astype(np.int8)[items]
    new[np.searchsorted(places, rows.astype(np.int64) * cells.n_items + columns)] = given
    return SparseCells(cells.starts, items, np.where(chosen[items], new, scores), cells.n_items)


def _scattered(persons: Ints, items: Ints, scores: Ints, shape: tuple[int, int]) -> Ints:
    table = np.full(shape, MISSING, dtype=np.int8)
    for rows in blocks_of(len(scores)):
        places = np.multiply(persons[rows], shape[1], dtype=np.intp)
        places += items[rows]
        table.reshape(-1)[places] = scores[rows]
    return table


def blocks_of(n: int, size: int = _BLOCK) -> list[slice]:
    """Slices that cover `n` entries, each so short that what is made from it stays in the cache."""
    return [slice(start, start + size) for start in range(0, n, size)]


def _column_counts(ones: Ints) -> Ints:
    """Column sums of a 0/1 byte table. Adding 255 rows at a time in bytes is ten times as fast."""
    whole = len(ones) // 255 * 255
    partial = ones[:whole].reshape(255, ones[:whole].size // 255).sum(axis=0, dtype=np.uint8)
    return partial.reshape(whole // 255, ones.shape[1]).sum(axis=0) + ones[whole:].sum(axis=0)
