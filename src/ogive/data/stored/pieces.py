"""Cutting a large source into pieces of rows, each of which can be read by itself."""

from __future__ import annotations

import gzip
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from ogive.data import limits, sources
from ogive.data.columns import Sheet
from ogive.data.sources.content import as_utf8
from ogive.data.sources.files import read_file
from ogive.data.stored.stores import Cluster, Store
from ogive.errors import DataError

_TEXTS = (".csv", ".tsv", ".txt")
_TABLES = (".parquet", ".pq", *_TEXTS, *(f"{suffix}.gz" for suffix in _TEXTS))
_FEWEST_ROWS = 2_000
"""In a piece, so that the work for each column stays small beside the work for its cells."""
_LONG_ROW = 16
"""A row of a long table takes as much memory to read as this many cells of a wide one."""


@dataclass(frozen=True, eq=False)
class Piece:
    """`read(*arguments)` is its sheet. An argument may be a handle of the store."""

    origin: str
    """Ends a phrase such as "row 3 ..."."""
    read: Callable[..., Sheet | None]
    arguments: tuple[Any, ...]


def comes_in_parts(source: object) -> bool:
    """Whether `source` is a folder or a Dask DataFrame."""
    return hasattr(source, "npartitions") or ((path := _path(source)) is not None and path.is_dir())


def can_be_cut(source: object) -> bool:
    path = _path(source)
    return path is not None and path.is_file() and (_is_parquet(path) or _is_plain_text(path))


def is_large(source: object) -> bool:
    """Whether reading a file that `can_be_cut` all at once would take an uncomfortable share of memory."""
    path = _path(source)
    assert path is not None
    if not _is_parquet(path):
        return path.stat().st_size * (5 if _is_gzip(path) else 1) > limits.comfortable_bytes()
    about = _opened(path).metadata
    return about.num_rows * max(about.num_columns, _LONG_ROW) > limits.comfortable_bytes() / 2


def pieces_of(source: Any, header: int | bool | None, store: Store) -> Iterator[Piece]:
    """A Dask DataFrame's partitions, or the rows of a file or of a folder's files, in order."""
    if hasattr(source, "npartitions"):
        frames = source.to_delayed()
        for number, frame in enumerate(
            store.client.compute(frames) if isinstance(store, Cluster) else frames
        ):
            yield Piece(f"of partition {number}", _of_frame, (frame,))
        return
    root = _path(source)
    assert root is not None
    for path in _tables_in(root) if root.is_dir() else [root]:
        if _is_parquet(path):
            own = _parquet_pieces(path, by_reference=isinstance(store, Cluster))
        elif _is_plain_text(path):
            own = _text_pieces(path, header)
        else:
            own = iter([Piece(f"of {path}", read_file, (path.resolve(), None, header))])
        # Folders such as country=NO hold a column's value for their files.
        named = dict(part.split("=", 1) for part in path.relative_to(root).parts[:-1] if "=" in part)
        for piece in own:
            yield replace(piece, read=partial(_with_constants, piece.read, named)) if named else piece


def _path(source: object) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on ~typo)
    return path if os.access(path, os.R_OK) and os.fspath(source) else None


def _tables_in(folder: Path) -> list[Path]:
    """In natural order: part.2 before part.10. Names that start with . or _ are a writer's own notes."""
    found = [
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(_TABLES)
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise DataError(f"{folder} is a folder with no Parquet or CSV file. Give a file of responses.")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _is_parquet(path: Path) -> bool:
    return _start(path, 4) == b"PAR1" and path.stat().st_size > 12 and _start(path, 5)[4] == 0x15


def _is_gzip(path: Path) -> bool:
    return _start(path, 2) == b"\x1f\x8b"


def _is_plain_text(path: Path) -> bool:
    """Whether the file can be cut at line feeds, as UTF-16 cannot."""
    if not path.name.lower().removesuffix(".gz").endswith(_TEXTS):
        return False
    start = _start(path, 1 << 20)
    return _is_gzip(path) or (
        b"\0" not in start and b"\n" in start and not start.lstrip().startswith((b"{", b"["))
    )


def _opened(path: Path) -> Any:
    from pyarrow import parquet

    from ogive.data.sources.frames import parquet_errors

    with parquet_errors(str(path)):
        return parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)


def _parquet_pieces(path: Path, *, by_reference: bool) -> Iterator[Piece]:
    """Workers read their own rows. Here one reader goes through the file, whatever its row groups' size."""
    from ogive.data.sources.frames import parquet_errors

    file, first = _opened(path), 0
    about = file.metadata
    size = max(limits.PART_CELLS // max(about.num_columns, 4), min(_FEWEST_ROWS, limits.PART_CELLS))
    if by_reference:
        sizes = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
        for first in range(0, about.num_rows, size):
            yield Piece(_from_row(first, path), _parquet_rows, (path.resolve(), sizes, first, size))
        return
    with parquet_errors(str(path)):
        for batch in file.iter_batches(size, use_threads=False):
            yield Piece(_from_row(first, path), _of_arrow, (batch,))
            first += batch.num_rows


def _from_row(first: int, path: Path) -> str:
    return f"after row {first:,} of {path}" if first else f"of {path}"


def _parquet_rows(path: Path, sizes: list[int], first: int, size: int) -> Sheet | None:
    import numpy as np

    from ogive.data.sources.frames import parquet_errors

    ends = np.cumsum(sizes)
    groups = np.flatnonzero((ends > first) & (ends - sizes < first + size)).tolist()
    with parquet_errors(str(path)):
        table = _opened(path).read_row_groups(groups, use_threads=False)
    return _of_arrow(table.slice(first - ends[groups[0]] + sizes[groups[0]], size))


def _of_arrow(rows: Any) -> Sheet | None:
    """pandas' own numbering of rows starts again in every file, so it is no id."""
    import pyarrow as pa

    table = pa.table(rows)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    stored = [name for name in index if isinstance(name, str)]
    numbering = [name for name in stored if name.startswith("__") and pa.types.is_integer(table[name].type)]
    if stored == numbering:
        table = table.drop_columns(numbering).replace_schema_metadata()
    return sources.load(table) if table.num_rows else None


def _of_frame(frame: Any) -> Sheet | None:
    frame = frame.compute(scheduler="synchronous") if hasattr(frame, "compute") else frame
    numbered = frame.index.name is None and frame.index.dtype.kind in "iu"
    return sources.load(frame.reset_index(drop=True) if numbered else frame) if len(frame) else None


def _text_pieces(path: Path, header: int | bool | None) -> Iterator[Piece]:
    """Each piece after the first gets the lines that stand above the first's rows."""
    from ogive.data.sources.delimited import lines_above

    try:
        with gzip.open(path) if _is_gzip(path) else path.open("rb") as file:
            head, line = None, 0
            for chunk in _whole_lines(file):
                origin = f"after line {line:,} of {path}" if line else f"of {path}"
                if head is None:
                    yield Piece(origin, _of_text, (chunk, str(path), header, False))
                    n_above = lines_above(as_utf8(chunk, str(path)), str(path), header)
                    head = b"".join(chunk[: 1 << 24].splitlines(keepends=True)[:n_above])
                elif chunk.strip():
                    yield Piece(origin, _of_text, (head + chunk, str(path), header if head else False, True))
                line += chunk.count(b"\n")
    except (OSError, EOFError) as error:
        raise DataError(f"{path} cannot be read: {error}. Save or download it again.") from error


def _whole_lines(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    """Chunks that end at a line end outside quotes."""
    while chunk := file.read(max(2 * limits.PART_CELLS, 1 << 12)):
        lines = [chunk, file.readline()]
        open_quotes = sum(each.count(b'"') for each in lines)
        while open_quotes % 2 and lines[-1] and len(lines) < 10_000:
            lines.append(file.readline())
            open_quotes += lines[-1].count(b'"')
        yield b"".join(lines)


def _of_text(content: bytes, name: str, header: int | bool | None, later: bool) -> Sheet:
    from ogive.data.sources.delimited import read_delimited

    sheet = read_delimited(as_utf8(content, name), name, header)
    for column in sheet.columns if later else ():
        vars(column)["lines"] = range(1, column.n_rows + 1)  # Lines here would count the added header too.
    return sheet


def _with_constants(
    read: Callable[..., Sheet | None], values: dict[str, str], *arguments: Any
) -> Sheet | None:
    from urllib.parse import unquote

    import numpy as np

    from ogive.data.columns import Column

    if (sheet := read(*arguments)) is None:
        return None
    constants = [
        Column(
            name,
            np.array([unquote(value)], dtype=object),
            np.full(sheet.n_rows, -("__HIVE" in value), np.int8),
        )
        for name, value in values.items()
        if name not in sheet.by_name
    ]
    return replace(sheet, columns=(*sheet.columns, *constants))
