"""A table's cells as text, the same for every renderer."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ogive.display.text import printable

if TYPE_CHECKING:
    import pandas as pd

    from ogive.display.document import Table

GAP = "..."


@dataclass(frozen=True)
class TextColumn:
    header: str
    cells: list[str]
    numeric: bool


def text_columns(table: Table) -> tuple[list[TextColumn], str]:
    """The index and the columns as text, and a caption that says how many rows were left out, if any."""
    frame, limit = table.frame, table.max_rows
    head = hidden = 0
    if limit is not None and len(frame) > limit:
        head, hidden = (limit + 1) // 2, len(frame) - limit
        frame = frame.iloc[[*range(head), *range(head + hidden, len(frame))]]
    columns = [
        _text_column("" if name is None else name, frame.index.get_level_values(level).to_series())
        for level, name in enumerate(frame.index.names)
    ]
    columns += [_text_column(name, values) for name, values in frame.items()]
    if not hidden:
        return columns, ""
    for column in columns:
        column.cells.insert(head, GAP)
    return columns, f"{len(frame):,} of {len(table.frame):,} rows shown."


def _text_column(name: object, values: pd.Series[Any]) -> TextColumn:
    present = values.dropna().tolist()
    if values.dtype.kind == "f":
        texts = iter(_numbers(present, name))
    else:
        texts = (printable(f"{value:.3f}" if isinstance(value, float) else str(value)) for value in present)
    cells = ["" if absent else next(texts) for absent in values.isna()]
    return TextColumn(printable(str(name)), cells, values.dtype.kind in "iuf")


def _numbers(values: list[float], name: object) -> list[str]:
    """One number of decimals for the whole column, so that the points line up."""
    sizes = sorted(abs(value) for value in values if math.isfinite(value))
    typical = sizes[len(sizes) // 2] if sizes else 0
    counts = name in ("n", "df") or typical >= 100
    digits = 0 if counts and all(size == round(size) for size in sizes) else 2 if typical >= 100 else 3
    return [
        "<0.001"
        if name == "p" and value < 0.001
        else format(value, f"z.{digits}f" if abs(value) < 1e10 else ".2e")
        for value in values
    ]
