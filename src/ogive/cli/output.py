"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ogive.display.text import printable

if TYPE_CHECKING:
    import pandas as pd


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def tell_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        tell(f"Note: {note}")


def print_json(record: object) -> None:
    from ogive.reporting.exports import json_text

    sys.stdout.write(json_text(record))


def print_csv(frames: pd.DataFrame | Iterator[pd.DataFrame]) -> None:
    """A table, or runs of its rows."""
    from ogive.data.writing import csv_pieces

    for text in csv_pieces(frames if isinstance(frames, Iterator) else [frames]):
        sys.stdout.write("\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text)
