"""Cutting a large source into pieces of rows, each of which can be read by itself."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ogive.data import limits
from ogive.data.columns import Sheet
from ogive.data.sources.arrays import numbered_items
from ogive.data.sources.files import read_file, refuse_header
from ogive.data.sources.grid import ShortLines, decimal_points
from ogive.data.sources.naming import NO_ROWS
from ogive.data.stored import frames, lines
from ogive.data.stored.columns import Origin
from ogive.data.stored.stores import Cluster, Store
from ogive.errors import DataError

_TEXTS = (".csv", ".tsv", ".txt")
_TABLES = (".parquet", ".pq", *_TEXTS, *(f"{suffix}.gz" for suffix in _TEXTS))
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, eq=False)
class Rows:
    """What reading a piece gives."""

    sheet: Sheet | None
    """None if it has no rows."""
    index: tuple[str, ...] = ()
    """The columns that were a frame's index."""
    short: ShortLines | None = None
    """For lines of text."""


@dataclass(frozen=True, eq=False)
class Piece:
    """`read(*arguments)` gives its rows. An argument may be a handle of the store."""

    origin: Origin
    read: Callable[..., Rows]
    arguments: tuple[Any, ...]
    constants: dict[str, str] = field(default_factory=dict)
    """The values that folders such as country=NO give to all its rows."""


def as_frame(source: Any) -> Any:
    """A persons x items Dask array as a Dask DataFrame. Other sources stay as they are."""
    if not hasattr(source, "to_dask_dataframe") or getattr(source, "ndim", None) != 2:
        return source
    return source.rechunk({1: -1}).to_dask_dataframe(columns=list(numbered_items(source.shape[1])))


def comes_in_parts(source: object) -> bool:
    """Whether `source` is a folder or a Dask DataFrame."""
    return _is_dask(source) or ((path := _path(source)) is not None and path.is_dir())


def is_to_be_cut(source: object, *, asked: bool) -> bool:
    """Whether `source` is a file that can be read in parts, and should be: it is large, or we are `asked`."""
    if (path := _path(source)) is None or not path.is_file():
        return False
    if frames.is_parquet(path):
        return asked or frames.size_in_memory(path) > limits.comfortable_bytes()
    return (asked or lines.size_in_memory(path) > limits.comfortable_bytes()) and lines.is_plain(path)


def pieces_of(source: Any, header: int | bool | None, store: Store) -> Iterator[Piece]:
    """A Dask DataFrame's partitions, or the rows of a file or of a folder's files, in order."""
    if _is_dask(source):
        refuse_header(header, "A Dask DataFrame")
        partitions = source.to_delayed()
        for number, frame in enumerate(
            store.client.compute(partitions) if isinstance(store, Cluster) else partitions
        ):
            yield Piece(Origin(f"partition {number}"), partial(_framed, frames.of_partition), (frame,))
        return
    root = _path(source)
    assert root is not None
    for path in _tables_in(root) if root.is_dir() else [root]:
        pairs = (part.split("=", 1) for part in path.relative_to(root).parts[:-1] if "=" in part)
        constants = {name: "" if value == _NO_VALUE else unquote(value) for name, value in pairs}
        for piece in _of_file(path, header, on_cluster=isinstance(store, Cluster)):
            yield replace(piece, constants=constants)


def _of_file(path: Path, header: int | bool | None, *, on_cluster: bool) -> Iterator[Piece]:
    """Workers read their own rows. Here one reader goes through a Parquet file, whatever its row groups."""
    origin = Origin(str(path))
    if frames.is_parquet(path):
        refuse_header(header, origin.name)
        if on_cluster:
            read = partial(_framed, frames.of_rows)
            yield from (Piece(origin, read, (path.resolve(), rows)) for rows in frames.cuts(path))
        else:
            yield from (Piece(origin, Rows, found) for found in frames.in_turn(path))
    elif lines.is_plain(path):
        for run in lines.cuts(path, header):
            if origin.convert is None:
                origin = replace(origin, convert=decimal_points(run.separator))
            yield Piece(origin, _of_lines, (run,))
    else:
        yield Piece(origin, _whole, (path.resolve(), header))


def _framed(read: Callable[..., frames.Indexed], *arguments: Any) -> Rows:
    return Rows(*read(*arguments))


def _of_lines(run: lines.Lines) -> Rows:
    sheet, short = run.read()
    return Rows(sheet, short=short)


def _whole(path: Path, header: int | bool | None) -> Rows:
    try:
        return Rows(read_file(path, None, header) if path.stat().st_size else None)
    except DataError as error:
        if str(error) == NO_ROWS:
            return Rows(None)
        raise


def _is_dask(source: object) -> bool:
    return hasattr(type(source), "npartitions") and hasattr(source, "columns")


def _path(source: object) -> Path | None:
    if not isinstance(source, str | os.PathLike) or os.fspath(source) in ("", "-"):
        return None
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on ~typo)
    return path if os.path.exists(path) and os.access(path, os.R_OK) else None  # noqa: PTH110 (nor on a NUL)


def _tables_in(folder: Path) -> list[Path]:
    """In natural order: part.2 before part.10. Names that start with . or _ are a writer's own notes."""
    found = [
        path
        for path in folder.rglob("*")
        if not path.is_dir()
        and not any(
            part.startswith((".", "_")) and "=" not in part for part in path.relative_to(folder).parts
        )
        and (path.name.lower().endswith(_TABLES) or (path.is_file() and frames.is_parquet(path)))
    ]
    if not found:
        raise DataError(f"{folder} is a folder with no Parquet or CSV file. Give a file of responses.")
    if lost := [path for path in found if not (path.is_file() and os.access(path, os.R_OK))]:
        raise DataError(f"{lost[0]} cannot be read. Allow reading it, or move it out of the folder.")
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))
