"""Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import sys
from collections.abc import Iterable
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


def print_csv(frame: pd.DataFrame) -> None:
    from ogive.reporting.exports import csv_text

    text = csv_text(frame)
    sys.stdout.write("\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text)
