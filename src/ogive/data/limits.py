"""The largest inputs that are read. Past these, a refusal is kinder than running out of memory."""

import os
from functools import cache

from ogive.errors import DataError

MAX_BYTES = 2_000_000_000
"""Of a file, a download or standard input, after decompression."""
MAX_CELLS = 1_000_000_000
"""Rows times columns of a table. Sparse arrays and maps of responses count only their entries."""
MAX_WORKBOOK_CELLS = 50_000_000
"""A worksheet is held whole, at 32 bytes for every cell up to its last row and column."""
PART_CELLS = 8_000_000
"""About how many cells a part holds, of a table that is read in parts."""
DOWNLOAD_SECONDS = 300
SILENCE_SECONDS = 30


@cache
def comfortable_bytes() -> int:
    """The largest table of scores that is kept in memory unasked. A fit needs a few times as much."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 8e9
    return int(min(memory / 16, 400e6))


def check_held(n_bytes: int) -> None:
    if n_bytes > max(MAX_CELLS, comfortable_bytes()):
        raise DataError(
            f"This needs all the responses in memory, where they would take {n_bytes / 1e9:.1f} GB. Fitting, "
            "standard errors and scores work in parts; for the rest, take a sample with data.sample(100_000)."
        )


def check_bytes(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise DataError(
            f"{name} holds more than {MAX_BYTES / 1e9:g} GB of data, the most that ogive reads from one "
            "file at once. Save it as Parquet or UTF-8 CSV on disk, which are read in parts at any size."
        )


def check_cells(rows: int, columns: int, name: str, limit: int | None = None) -> None:
    if rows * columns > (limit := limit or MAX_CELLS):
        raise DataError(
            f"{name} has {rows:,} rows and {columns:,} columns, which is over the limit of {limit:,} cells. "
            "If most are empty, give one row per answer (id, item, resp) or a SciPy sparse array."
        )
