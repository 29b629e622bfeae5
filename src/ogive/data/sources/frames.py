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


def from_pandas(frame: pd.DataFrame) -> Sheet:
    import pandas as pd

    check_cells(len(frame), frame.shape[1], "The frame")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels and (frame.index.nlevels > 1 or not frame.index.is_unique):
        frame = frame.reset_index(levels)  # Such an index is no list of persons: the table may be long.
    columns = []
    for name, cells in frame.items():
        try:
            codes, values = cells.factorize()
        except (TypeError, pa.ArrowException):  # Cells that hold lists or dicts.
            codes, values = cells.map(str).factorize()
        ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
        order = parse_all(cells.cat.categories) if ordered else None
        columns.append(Column(_flat(name), np.asarray(values), narrow(codes, len(values)), order))
    default = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    return Sheet(named(columns), None if default else frame.index.to_flat_index())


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


def _small_numbers(name: str, cells: pa.ChunkedArray) -> Column | None:
    """Whole numbers that span a short range are their own codes, with no hashing."""
    if pa.types.is_boolean(cells.type) and (coded := _small_numbers(name, cells.cast(pa.int8()))):
        return Column(name, coded.values.astype(bool), coded.codes)
    if not pa.types.is_integer(cells.type) or cells.null_count == len(cells):
        return None
    numbers = cells.to_numpy() if not cells.null_count else cells.fill_null(cells.drop_null()[0]).to_numpy()
    low, high = int(numbers.min()), int(numbers.max())
    if high - low > 12:
        return None
    codes = numbers.astype(
        np.int8
    )  # Both this and `low` may wrap around, and their difference is still right.
    codes -= np.array(low, numbers.dtype).astype(np.int8)
    if not all((codes == code).any() for code in range(1, high - low)):
        return None
    if cells.null_count:
        codes |= -cells.is_null().to_numpy().view(np.int8)
    return Column(name, np.arange(low, high + 1, dtype=numbers.dtype), codes)


def _column(name: str, cells: pa.ChunkedArray) -> Column:
    if small := _small_numbers(name, cells):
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
