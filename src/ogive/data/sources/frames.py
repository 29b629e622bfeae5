"""pandas frames, Arrow tables (which polars and others provide) and Parquet files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ogive.data.columns import Column, Sheet, narrow
from ogive.data.labels import parse_all
from ogive.data.limits import check_bytes, check_cells
from ogive.data.sources.naming import named
from ogive.data.sources.texts import TextColumn
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

_SHORT_RANGE = 13


def from_pandas(frame: pd.DataFrame) -> Sheet:
    import pandas as pd

    check_cells(len(frame), frame.shape[1], "The frame")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels and (frame.index.nlevels > 1 or not frame.index.is_unique):
        frame = frame.reset_index(levels)  # Such an index is no list of persons: the table may be long.
    columns = [_of_series(_flat(name), cells) for name, cells in frame.items()]
    default = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    return Sheet(named(columns), None if default else frame.index.to_flat_index())


def _of_series(name: str, cells: pd.Series[Any]) -> Column:
    import pandas as pd

    plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf"
    if plain and len(cells) and (small := _small_numbers(name, cells.to_numpy())):
        return small
    try:
        codes, values = cells.factorize()
    except (TypeError, pa.ArrowException):  # Cells that hold lists or dicts.
        codes, values = cells.map(str).factorize()
    ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    order = parse_all(cells.cat.categories) if ordered else None
    return Column(name, np.asarray(values), narrow(codes, len(values)), order)


def from_arrow(source: Any) -> Sheet:
    try:
        table = pa.table(source)
    except pa.ArrowException as error:
        raise DataError(f"This {type(source).__name__} is not a table with a column per item.") from error
    check_cells(table.num_rows, table.num_columns, "The table")
    if (table.schema.pandas_metadata or {}).get("index_columns"):
        return from_pandas(table.to_pandas(integer_object_nulls=True))
    return Sheet(named([_column(*pair) for pair in zip(table.column_names, table.columns, strict=True)]))


def read_parquet(content: bytes, name: str) -> Sheet:
    from pyarrow import parquet

    with parquet_errors(name):
        file = parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_cells(about.num_rows, about.num_columns, name)
        check_bytes(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)), name)
        table = file.read()
        table.validate(full=True)
        return from_arrow(table)


@contextmanager
def parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{name} is a damaged Parquet file. Save or download it again.") from error


def whole_numbers(values: NDArray[Any]) -> NDArray[Any]:
    """Integers, if the floats are: statistics programs store the id 7 as 7.0."""
    whole = values.dtype.kind == "f" and ((np.abs(values) < 2**53) & (values == np.floor(values))).all()
    return values.astype(np.int64) if whole else values


def _flat(name: object) -> str:
    parts: Iterable[object] = name if isinstance(name, tuple) else [name]
    return "_".join(str(part) for part in parts if part != "")


def _small_numbers(name: str, numbers: NDArray[Any]) -> Column | None:
    """Numbers that fill a short range in whole steps need no hashing. NaN is an empty cell."""
    numbers = np.ascontiguousarray(numbers)
    low, high = np.fmin.reduce(numbers).item(), np.fmax.reduce(numbers).item()
    if not (high - low < _SHORT_RANGE and abs(low) < 1000):
        return None
    values = low + np.arange(int(high - low) + 1, dtype=numbers.dtype)
    codes, left = np.full(len(numbers), -1, np.int8), np.count_nonzero(numbers == numbers)
    for rank, value in enumerate(values, 1):
        if not (count := np.count_nonzero(same := numbers == value)):
            return None
        codes += same * np.int8(rank)
        left -= count
    return None if left else Column(name, values, codes)


def _small_integers(name: str, cells: pa.ChunkedArray) -> Column | None:
    if pa.types.is_boolean(cells.type) and (coded := _small_integers(name, cells.cast(pa.int8()))):
        return Column(name, coded.values.astype(bool), coded.codes)
    if not pa.types.is_integer(cells.type) or cells.null_count == len(cells):
        return None
    filled = cells.fill_null(cells.drop_null()[0]) if cells.null_count else cells
    if (small := _small_numbers(name, filled.to_numpy())) and cells.null_count:
        return Column(name, small.values, small.codes | -cells.is_null().to_numpy().view(np.int8))
    return small


def _column(name: str, cells: pa.ChunkedArray) -> Column:
    if small := _small_integers(name, cells):
        return small
    order = None
    if pa.types.is_dictionary(cells.type):
        whole = cells.combine_chunks()
        order = parse_all(whole.dictionary.to_pylist()) if cells.type.ordered else None
        text = pa.types.is_string_view(cells.type.value_type)
        cells = (whole.dictionary.cast(pa.large_string()) if text else whole.dictionary).take(whole.indices)
    try:
        coded = pa.chunked_array(cells).dictionary_encode().combine_chunks()
    except pa.ArrowNotImplementedError:  # Lists, structs and other cells that cannot be answers.
        texts = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        coded = pa.array(texts, pa.string()).dictionary_encode()
    codes = narrow(coded.indices.fill_null(-1).to_numpy(), len(coded.dictionary))
    if order is None and coded.dictionary.type in (pa.string(), pa.large_string()):
        return TextColumn.of(name, coded.dictionary, codes)
    return Column(name, coded.dictionary.to_numpy(zero_copy_only=False), codes, order)
