"""Documents as plain text."""

import shutil
import textwrap
from typing import assert_never

from ogive.display import apa
from ogive.display.document import (
    Bullets,
    Code,
    Document,
    Figure,
    Heading,
    Paragraph,
    Part,
    Table,
    Text,
    plain,
)
from ogive.display.tables import text_columns

WIDEST_PROSE = 100


def render(document: Document) -> str:
    """Prose is wrapped to the terminal. Tables are never wrapped or cut, so that they can be piped."""
    width = max(40, min(shutil.get_terminal_size((WIDEST_PROSE, 24)).columns, WIDEST_PROSE))
    text, gap = "", ""
    for part in document.parts:
        if block := _block(part, width):
            text += gap + block
            gap = "\n" if isinstance(part, Heading) else "\n\n"
    return text


def _block(part: Part, width: int) -> str:
    match part:
        case Heading(text):
            return f"{plain(text)}\n{'-' * min(len(plain(text)), width)}"
        case Code(text) | Paragraph(text, "code"):
            return f"    {plain(text)}"
        case Paragraph(text):
            return _wrapped(text, width)
        case Bullets(texts):
            return "\n".join(_wrapped(text, width, "- ") for text in texts)
        case Table() | Figure():
            body = _table(part) if isinstance(part, Table) else _wrapped(part.alt, width)
            note = _wrapped(apa.note(part.note), width)
            return "\n".join(filter(None, [plain(part.label), _wrapped(part.title or "", width), body, note]))
        case _:
            assert_never(part)


def _wrapped(text: Text, width: int, marker: str = "") -> str:
    return textwrap.fill(
        plain(text),
        width,
        initial_indent=marker,
        subsequent_indent=" " * len(marker),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Table) -> str:
    from rich.cells import cell_len

    columns, caption = text_columns(table)
    padded = []
    for column in columns:
        cells = [plain(cell) for cell in (column.header, *column.cells)]
        width = max(map(cell_len, cells))
        pads = (" " * (width - cell_len(cell)) for cell in cells)
        padded.append([p + c if column.numeric else c + p for c, p in zip(cells, pads, strict=True)])
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join([*lines, caption] if caption else lines)
