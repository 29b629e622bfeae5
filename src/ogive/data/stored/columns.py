"""A table in stored parts, behind the interface of one in memory.

So the columns' roles are settled by the same code as for a small file, and from all the rows. That code asks
most columns only for their few distinct values. A column's cells are fetched if and when they are needed.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Bools, Ints
from ogive.data.codes.scales import MAX_LABELS
from ogive.data.columns import Column, Sheet, place, stacked
from ogive.data.responses import Label
from ogive.data.sources.texts import TextColumn
from ogive.data.stored.shelf import Shelf

if TYPE_CHECKING:
    import pandas as pd

Part: TypeAlias = dict[str, Column]
"""Some rows, by column. A file may lack columns that others have."""
ROW_LABELS = "__row_labels__"
"""The column that holds a frame's index, if that has no name of its own."""
_HEAD = 1000


@dataclass(frozen=True, eq=False)
class Origin:
    """A file, or a partition of a Dask DataFrame."""

    name: str
    convert: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    """What the values of a column of text become, given those of the whole file."""


class Digest(NamedTuple):
    """What is known here of one part's column."""

    size: int
    """How many distinct values it has."""
    order: tuple[Label, ...] | None
    few: tuple[NDArray[Any], list[int]] | None
    """The values and how often each occurs, unless they are many."""


@dataclass(frozen=True, eq=False)
class Table:
    """The parts, each with its digests and its origin."""

    parts: Shelf[Part]
    digests: Sequence[dict[str, Digest]]
    origins: Sequence[Origin]

    @cached_property
    def n_rows(self) -> int:
        return sum(self.parts.sizes)

    @cached_property
    def several(self) -> bool:
        return self.origins[0] is not self.origins[-1]

    @cached_property
    def first_rows(self) -> list[Part]:
        n_parts = 1 + sum(rows.stop < _HEAD for rows in self.parts.rows[:-1])
        return list(self.parts.only(range(n_parts)).map(_head))

    def part_of(self, row: int) -> int:
        return bisect_right(self.parts.rows, row, key=lambda rows: rows.start) - 1

    def line(self, row: int) -> int | None:
        part = self.part_of(row)
        (line,) = self.parts.only([part]).map(partial(_line, row - self.parts.rows[part].start))
        return line

    def place(self, row: int, ids: pd.Index[Any] | None) -> str:
        """A row as messages name it, counted within its own file. `ids` has only this row's."""
        origin = self.origins[self.part_of(row)]
        start = self.parts.rows[self.origins.index(origin)].start
        return place(0, ids, self.line(row), np.array([row - start])) + f" of {origin.name}" * self.several

    def take(self, kept: Bools) -> Table:
        used = [part for part, rows in enumerate(self.parts.rows) if kept[rows].any()]
        chosen = [kept[self.parts.rows[part]] for part in used]
        parts = self.parts.only(used).derived(_taken, chosen, costly=True)
        parts = replace(parts, sizes=[int(each.sum()) for each in chosen])
        return Table(parts, list(parts.map(digested)), [self.origins[part] for part in used])


class StoredColumn(Column):
    """One column of a `Table`."""

    table: Table

    @classmethod
    def of(cls, name: str, table: Table) -> StoredColumn:
        column = cls.__new__(cls)
        orders = (own[name].order for own in table.digests if name in own)
        vars(column).update(name=name, table=table, order=max(filter(None, orders), key=len, default=None))
        return column

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @cached_property
    def values(self) -> NDArray[Any]:
        return self._merged[0]

    @cached_property
    def codes(self) -> Ints:
        codes = np.empty(self.n_rows, self.places[0].dtype)
        found = self._map(lambda column: column.codes.copy())
        for rows, places, own in zip(self.table.parts.rows, self.places, found, strict=True):
            codes[rows] = np.append(places, places.dtype.type(-1))[own]
        return codes

    @property
    def places(self) -> list[Ints]:
        """For each part, where its own values are among `values`."""
        return self._merged[1]

    @cached_property
    def _frequencies(self) -> list[int]:
        sums = np.bincount(np.concatenate(self.places), self._merged[2], len(self.values))
        return sums.astype(int).tolist()

    @cached_property
    def _digests(self) -> list[Digest]:
        absent = Digest(0, None, (np.empty(0, np.int8), []))
        return [own.get(self.name, absent) for own in self.table.digests]

    @cached_property
    def _merged(self) -> tuple[NDArray[Any], list[Ints], list[int]]:
        found = [each.few for each in self._digests if each.few is not None]
        if len(found) < len(self._digests):
            found = list(self._map(_counted))
        values: list[NDArray[Any]] = []
        for origin, run in groupby(zip(self.table.origins, found, strict=True), lambda pair: pair[0]):
            own = np.concatenate([each for _, (each, _) in run])
            values.append(origin.convert(own) if origin.convert and len(own) else own)
        merged = stacked([Column(self.name, own, np.arange(len(own))) for own in values])
        places = np.split(merged.codes, np.cumsum([len(own) for own, _ in found])[:-1])
        return merged.values, places, [n for _, counts in found for n in counts]

    @cached_property
    def _n_hashes(self) -> int:
        """How many distinct values there are, at 8 bytes for each. Ids as text would take ten times that."""
        hashes, start = np.empty(sum(each.size for each in self._digests), np.uint64), 0
        for own in self._map(_hashed):
            hashes[start : start + len(own)] = own
            start += len(own)
        hashes.sort()
        return 1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))

    def exceeds(self, n: int) -> bool:
        sizes = [each.size for each in self._digests]
        if not max(sizes) <= n < sum(sizes):
            return max(sizes) > n
        return (len(self.values) if max(sizes) <= MAX_LABELS else self._n_hashes) > n

    def head(self, n: int) -> Column:
        assert n <= _HEAD
        return stacked([column_in(part, self.name) for part in self.table.first_rows]).head(n)

    def empty(self) -> Bools:
        return np.concatenate(list(self._map(lambda column: column.empty())))

    def as_index(self) -> pd.Index[Any]:
        own = list(self._map(lambda column: column.as_index()))
        if len({each.inferred_type for each in own} & {"string", "integer"}) > 1:
            own = [each.astype(str) if each.inferred_type == "integer" else each for each in own]
        return own[0].append(own[1:])

    def place(self, row: int, ids: pd.Index[Any] | None = None, rows: Ints | None = None) -> str:
        return self.table.place(row, None if ids is None else ids[row : row + 1])

    def _map(self, work: Callable[[Column], Any]) -> Iterable[Any]:
        name = self.name
        return self.table.parts.map(lambda part: work(column_in(part, name)))


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredSheet(Sheet):
    """A frame's index is among the columns until `with_ids`, as a long table has no use for it."""

    table: Table
    index: tuple[str, ...] = ()
    """The columns that were a frame's index."""
    from_folders: frozenset[str] = field(default_factory=frozenset)
    """The columns that only the names of folders hold."""
    ids_differ: bool = False

    @property
    def has_repeated_ids(self) -> bool:
        return not self.ids_differ and super().has_repeated_ids

    def take(self, kept: Bools) -> StoredSheet:
        table = self.table.take(kept)
        columns = tuple(StoredColumn.of(column.name, table) for column in self.columns)
        return replace(self, table=table, columns=columns, ids=None if self.ids is None else self.ids[kept])

    def with_ids(self) -> StoredSheet:
        """With the index as row labels, by the rules for a whole frame."""
        import pandas as pd

        if len(self.index) != 1:
            return self
        column = StoredColumn.of(self.index[0], self.table)
        differ, unnamed = column.exceeds(self.n_rows - 1), column.name == ROW_LABELS
        if not differ and not unnamed:
            return self
        ids = column.as_index().rename(None if unnamed else column.name)
        # Numbering may start again in every file, and is then no id.
        restarts = self.table.several and not differ and ids.inferred_type != "string"
        if unnamed and (restarts or ids.equals(pd.RangeIndex(len(ids)))):
            return self
        others = tuple(each for each in self.columns if each.name != column.name)
        return replace(self, columns=others, ids=ids, ids_differ=differ)


def compact(column: Column) -> Column:
    """`column` in the form in which it is stored."""
    import pyarrow as pa
    from pandas.api.types import infer_dtype

    many = not isinstance(column, TextColumn) and len(column.values) > MAX_LABELS
    if many and infer_dtype(column.values, skipna=False) == "string":
        return TextColumn.of(
            column.name, pa.array(column.values, pa.large_string()), column.codes, column.lines
        )
    return column.plain()


def digested(part: Part) -> dict[str, Digest]:
    return {
        name: Digest(
            len(column.texts if isinstance(column, TextColumn) else column.values),
            column.order,
            None if column.exceeds(MAX_LABELS) else _counted(column),
        )
        for name, column in part.items()
    }


def column_in(part: Part, name: str) -> Column:
    """The column of that name, or an empty one."""
    if name in part:
        return part[name]
    return Column(name, np.empty(0, np.int8), np.full(next(iter(part.values())).n_rows, -1, np.int8))


def _counted(column: Column) -> tuple[NDArray[Any], list[int]]:
    return column.values.copy(), column._frequencies


def _hashed(column: Column) -> Ints:
    """A number for each value. A text's comes from its first bytes, eight at a time."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from pandas.util import hash_array

    if isinstance(column, TextColumn):
        texts = column.texts
    elif column.values.dtype.kind in "iuf":
        return hash_array(column.values.astype(np.float64 if column.values.dtype.kind == "f" else np.int64))
    else:
        texts = pa.array(list(map(str, column.values.tolist())), pa.string())
    texts = pc.utf8_slice_codeunits(texts, 0, 200)
    n_words = 1 + (pc.max(pc.binary_length(texts)).as_py() or 0) // 8
    padded = pc.ascii_rpad(texts, 8 * n_words, "\0").buffers()[2]
    words = hash_array(np.frombuffer(padded, np.uint64, n_words * len(texts))).reshape(-1, n_words)
    return np.asarray(words @ np.arange(1, 2 * n_words, 2, dtype=np.uint64))


def _head(part: Part) -> Part:
    first = np.arange(next(iter(part.values())).n_rows) < _HEAD
    return {name: column.take(first) for name, column in part.items()}


def _taken(part: Part, kept: Bools) -> Part:
    return {name: compact(column.take(kept)) for name, column in part.items()}


def _line(row: int, part: Part) -> int | None:
    lines = next(iter(part.values())).lines
    return None if lines is None else int(lines[row])
