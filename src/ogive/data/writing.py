"""Tables as CSV or Parquet that other programs can read safely."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ogive.data.cells import blocks_of
from ogive.data.labels import guard_formula
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

_PARQUET = ".parquet", ".pq"


def csv_text(frame: pd.DataFrame) -> str:
    """`frame` and its index as CSV in which no cell is a spreadsheet formula."""
    return "".join(csv_pieces([frame]))


def csv_pieces(frames: Iterable[pd.DataFrame]) -> Iterator[str]:
    """As `csv_text`, for runs of one table's rows."""
    runs = (flat(frame.iloc[rows]) for frame in frames for rows in blocks_of(max(len(frame), 1)))
    for number, table in enumerate(runs):
        for position, dtype in enumerate(table.dtypes):
            if dtype.kind not in "biuf":
                table.isetitem(position, table.iloc[:, position].map(_guarded, na_action="ignore").to_numpy())
        header = False if number else [guard_formula(str(name)) for name in table]
        yield table.to_csv(index=False, header=header, lineterminator="\n")


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The index as the first column."""
    named = frame.rename_axis("id") if frame.index.names == [None] else frame
    return named.reset_index(allow_duplicates=True)


def checked_target(out: str | os.PathLike[str], inputs: Iterable[object] = ()) -> Path:
    """The path to write to, unless that is or lies in one of the `inputs`."""
    path = Path(os.path.expanduser(out))  # noqa: PTH111 (Path's raises on ~typo)
    if path.suffix.lower() not in (".csv", *_PARQUET) or path.is_dir():
        raise DataError(f"Scores cannot be written to {out}. Name a file that ends in .csv or .parquet.")
    if not path.parent.is_dir():
        raise DataError(f"The folder {path.parent} does not exist. Make it, or name another for the scores.")
    for source in (each for each in inputs if isinstance(each, str | os.PathLike)):
        if path.resolve().is_relative_to(os.path.realpath(os.path.expanduser(source))):  # noqa: PTH111
            raise DataError(f"The scores would be written over or into {source}. Name another place.")
    return path


def write_table(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    """Write runs of rows as they come. `path` gets all of them or, on any failure, stays as it was.

    It replaces only a file that has the table's first column too, as earlier scores do.
    """
    frames, parquet = iter(frames), path.suffix.lower() in _PARQUET
    first = next(frames)
    try:
        if path.exists() and not _has_column(path, str(first.columns[0]), parquet):
            raise DataError(f"{path} holds something other than scores. Move it, or name another file.")
        with TemporaryDirectory(prefix=".ogive-", dir=path.resolve().parent) as staging:
            draft = Path(staging, "table")
            if parquet:
                _write_parquet(draft, chain([first], frames))
            else:
                with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                    file.writelines(csv_pieces(chain([first], frames)))
            draft.replace(path.resolve())
    except OSError as error:
        raise DataError(f"{path} cannot be written: {error.strerror or error}.") from error


def _has_column(path: Path, name: str, parquet: bool) -> bool:
    if not parquet:
        with path.open(encoding="utf-8", errors="replace") as file:
            return not (line := file.readline(1 << 16)) or name in line.strip().split(",")
    import pyarrow as pa
    from pyarrow import parquet as files

    try:
        return name in files.read_schema(path).names
    except pa.ArrowInvalid:
        return not path.stat().st_size


def _write_parquet(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    def arrow(frame: pd.DataFrame) -> pa.Table:
        table = flat(frame)
        # A run's own cells must not settle a column's type, as they may all be empty.
        columns = [cells.astype("string") if cells.dtype.kind == "O" else cells for _, cells in table.items()]
        return pa.table([pa.array(each) for each in columns], list(map(str, table.columns)))

    tables = map(arrow, frames)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _guarded(value: object) -> str:
    return guard_formula(str(value))
