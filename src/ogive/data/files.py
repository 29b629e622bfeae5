"""Files as columns of text. What the text means is decided later, so that `007` stays `007`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ogive.data.columns import Column
from ogive.data.labels import shown, unguard_formula
from ogive.display.text import counted
from ogive.errors import DataError

_REMEDY = "Save it as comma-separated UTF-8 text ('CSV UTF-8' in Excel), with column names in the first row."
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars"}
_BLOCK_BYTES = 1 << 23
"""Also the longest line that can be read."""


def read_columns(path: Path) -> list[Column]:
    """The columns of a comma-separated UTF-8 file, which may be compressed."""
    try:
        if not path.is_file():
            reason = "is not a file" if path.exists() else "does not exist"
            raise DataError(f"{path} {reason}. Give the path of a CSV file of responses.")
        table = _read_csv(path)
    except (UnicodeError, pa.ArrowException) as error:
        cause = "is not UTF-8 text" if "utf" in str(error).lower() else "is empty or is not a CSV file"
        raise DataError(f"{path} {cause}. {_REMEDY}") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror or error}.") from error
    return [_column(name, cells) for name, cells in zip(table.column_names, table.columns, strict=True)]


def _read_csv(path: Path) -> pa.Table:
    reading = csv.ReadOptions(block_size=_BLOCK_BYTES)
    skipping = csv.ParseOptions(newlines_in_values=True, invalid_row_handler=lambda row: "skip")
    with pa.input_stream(path) as stream:
        start = stream.read(_BLOCK_BYTES)
    if b"\0" in start:
        raise DataError(f"{path} is not UTF-8 text: it may be UTF-16 or a workbook. {_REMEDY}")
    header = start.lstrip(b"\r\n").splitlines()[0].decode("utf-8-sig") if start.strip() else ""
    for separator, name in _SEPARATORS.items():
        if header.count(separator) > header.count(","):
            raise DataError(f"{path} separates its columns with {name}. {_REMEDY}")
    names = csv.open_csv(path, reading, skipping).schema.names
    as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())))
    ragged = []

    def refuse(row: csv.InvalidRow) -> str:
        if not row.text.strip(", \t"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        parsing = csv.ParseOptions(newlines_in_values=True, invalid_row_handler=refuse)
        return csv.read_csv(path, reading, parsing, as_text)
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        raise DataError(
            f"In {path}, the line {shown(ragged[0].text)} has {counted(ragged[0].actual_columns, 'cell')}, "
            f"but the first line has {len(names):,}. The first line must name the columns, with no title "
            "above it, and every line needs a cell for each."
        ) from error


def _column(name: str, cells: pa.ChunkedArray) -> Column:
    whole = cells.combine_chunks()
    codes = whole.indices.to_numpy().astype(np.min_scalar_type(-len(whole.dictionary) - 1))
    return Column(unguard_formula(name), whole.dictionary.to_numpy(zero_copy_only=False), codes)
