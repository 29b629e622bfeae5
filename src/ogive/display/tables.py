"""A table's cells as text, the same for every renderer."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeGuard

from ogive.display import apa
from ogive.display.document import Span, Table, Text, plain
from ogive.display.text import printable

if TYPE_CHECKING:
    import pandas as pd

GAP = "..."
# A number as a builder may have written it, such as "< .001", "1,200", "12%" or "0.52 (0.04)", or a dash.
_WRITTEN_NUMBER = re.compile(rf"[<>]?\s?[-+{apa.MINUS}]?\.?\d[\d,.]*[%*]*(\s\([\d.]+\))?|{apa.ABSENT}|")


@dataclass(frozen=True)
class TextColumn:
    """Its text is printable, or holds spans that `spans` and `plain` make so."""

    header: Text
    cells: list[Text]
    numeric: bool


def text_columns(table: Table) -> tuple[list[TextColumn], str]:
    """The index and the columns as text, and a caption that says how many rows were left out, if any."""
    frame, limit = table.frame, table.max_rows
    head = hidden = 0
    if limit is not None and len(frame) > limit:
        head, hidden = (limit + 1) // 2, len(frame) - limit
        frame = frame.iloc[[*range(head), *range(head + hidden, len(frame))]]
    columns = [
        _text_column(table, name, frame.index.get_level_values(level).to_series(), stub=True)
        for level, name in enumerate(frame.index.names)
    ]
    columns += [_text_column(table, name, values) for name, values in frame.items()]
    if not hidden:
        return columns, ""
    for column in columns:
        column.cells.insert(head, GAP)
    return columns, f"{len(frame):,} of {len(table.frame):,} rows shown."


def _text_column(table: Table, name: object, values: pd.Series[Any], *, stub: bool = False) -> TextColumn:
    present = values.dropna().tolist()
    numeric = values.dtype.kind in "iuf"
    texts: list[Text]
    if name in table.formats:
        texts = [table.formats[name](value) for value in present]
    elif table.label and numeric and not stub:
        whole = values.dtype.kind != "f" or (name in ("n", "df") and all(v % 1 == 0 for v in present))
        texts = [
            apa.p_value(v) if name in ("p", "p_adjusted") else apa.number(v, 0 if whole else 2)
            for v in present
        ]
    elif values.dtype.kind == "f":
        texts = [*_numbers(present, name)]
    else:
        texts = [_cell(value, bool(table.label)) for value in present]
    if table.label:
        numeric = not stub and (numeric or all(_WRITTEN_NUMBER.fullmatch(plain(text)) for text in texts))
    shown = (printable(text) if isinstance(text, str) else text for text in texts)
    cells = ["" if absent else next(shown) for absent in values.isna()]
    return TextColumn(table.headers.get(name, printable("" if name is None else str(name))), cells, numeric)


def _cell(value: object, in_apa_style: bool) -> Text:
    if isinstance(value, float):
        return apa.number(value) if in_apa_style else f"{value:.3f}"
    return value if _is_text(value) else str(value)


def _is_text(value: object) -> TypeGuard[Text]:
    return isinstance(value, str | Span) or (isinstance(value, list | tuple) and all(map(_is_text, value)))


def _numbers(values: list[float], name: object) -> list[str]:
    """One number of decimals for the whole column, so that the points line up."""
    sizes = sorted(abs(value) for value in values if math.isfinite(value))
    typical = sizes[len(sizes) // 2] if sizes else 0
    counts = name in ("n", "df") or typical >= 100
    digits = 0 if counts and all(size == round(size) for size in sizes) else 2 if typical >= 100 else 3
    return [
        "<0.001"
        if name in ("p", "p_adjusted") and value < 0.001
        else format(value, f"z.{digits}f" if abs(value) < 1e10 else ".2e")
        for value in values
    ]
