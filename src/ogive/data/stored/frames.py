"""Runs of rows from Parquet files, and the partitions of Dask DataFrames."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ogive.data import limits, sources
from ogive.data.columns import Sheet
from ogive.data.stored.columns import ROW_LABELS
from ogive.data.stored.stores import require_visible

Indexed: TypeAlias = tuple[Sheet | None, tuple[str, ...]]
"""A sheet unless there are no rows, and those of its columns that were a frame's index."""

_FEWEST_ROWS = 2_000
"""In a piece, so that the work for each column stays small beside the work for its cells."""
_LONG_ROW = 16
"""A row of a long table takes as much memory to read as this many cells of a wide one."""


def is_parquet(path: Path) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def size_in_memory(path: Path) -> int:
    """About how many bytes reading the whole file would take."""
    with _opened(path) as file:
        return 2 * file.metadata.num_rows * max(file.metadata.num_columns, _LONG_ROW)


def in_turn(path: Path) -> Iterator[Indexed]:
    with _opened(path) as file:
        first = 0
        for batch in file.iter_batches(_piece_rows(file.metadata)):
            yield _of_arrow(batch, first)
            first += batch.num_rows


def cuts(path: Path) -> list[range]:
    """The rows of each piece."""
    with _opened(path) as file:
        n_rows, size = file.metadata.num_rows, _piece_rows(file.metadata)
    n_pieces = -(-n_rows // size)
    ends = [n_rows * piece // max(n_pieces, 1) for piece in range(n_pieces + 1)]
    return [range(*pair) for pair in pairwise(ends)]


def of_rows(path: Path, rows: range) -> Indexed:
    """A row group can only be read from its start, so earlier rows are passed over a batch at a time."""
    import pyarrow as pa

    require_visible(path)
    with _opened(path) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        ends = np.cumsum(sizes)
        groups = np.flatnonzero((ends > rows.start) & (ends - sizes < rows.stop)).tolist()
        first, batches = int(ends[groups[0]]) - sizes[groups[0]], []
        for batch in file.iter_batches(1 << 16, groups, use_threads=False):
            start, first = first, first + batch.num_rows
            if first > rows.start:
                batches.append(batch[max(rows.start - start, 0) : rows.stop - start])
            if first >= rows.stop:
                break
        return _of_arrow(pa.Table.from_batches(batches), rows.start)


def of_partition(frame: Any) -> Indexed:
    frame = frame.compute(scheduler="synchronous") if hasattr(type(frame), "__dask_graph__") else frame
    if not len(frame):
        return None, ()
    index = tuple(str(name) for name in frame.index.names if name is not None and name not in frame.columns)
    if len(index) < frame.index.nlevels:
        index, frame = (ROW_LABELS,), frame.set_axis(frame.index.to_flat_index().rename(ROW_LABELS))
    return sources.load(frame.reset_index()), index


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import parquet

    from ogive.data.sources.frames import parquet_errors

    with parquet_errors(str(path)), parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
        yield file


def _piece_rows(about: Any) -> int:
    return max(limits.PART_CELLS // max(about.num_columns, 8), min(_FEWEST_ROWS, limits.PART_CELLS // 8))


def _of_arrow(rows: Any, first: int) -> Indexed:
    """`first` is the position in the file, from which an index that is stored as a range follows."""
    import pyarrow as pa

    table = pa.table(rows)
    table.validate(full=True)
    about = table.schema.pandas_metadata or {}
    names = {each.get("field_name"): each["name"] for each in about.get("columns", ())}
    levels = {}
    for level in about.get("index_columns", ()):
        if isinstance(level, str):
            name, cells = names[level], table[level]
            table = table.drop_columns(level)
        elif (level["name"], level["start"], level["step"]) == (None, 0, 1):
            continue
        else:
            name, cells = level["name"], level["start"] + level["step"] * np.arange(first, first + len(table))
        levels[ROW_LABELS if name is None or name in table.column_names else str(name)] = cells
    titles = table.column_names
    if len(about.get("column_indexes", ())) > 1:
        titles = [each.name for each in sources.load(pa.table(rows).slice(0, 1)).columns[-len(titles) :]]
    table = pa.table([*levels.values(), *table.columns], [*levels, *titles])
    return sources.load(table) if len(table) else None, tuple(levels)
