"""Excel and OpenDocument workbooks: choosing the sheet, and its cells as the text that a CSV would hold."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import TYPE_CHECKING, Any

from ogive.data import limits
from ogive.data.columns import Sheet
from ogive.data.labels import shown
from ogive.data.shaping.names import words
from ogive.data.sources.grid import read_rows
from ogive.display.text import listing
from ogive.errors import DataError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(
    content: bytes, name: str, wanted: str | int | None, header: int | bool | None, topic: str
) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        uncomputed = _inspect(content, name) if content.startswith(b"PK") else {}
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheet, notes = _choose(book, name, _named_for(topic, book) or wanted)
            formulas = uncomputed.get(book.sheet_names.index(sheet.name) + 1, [])
    except DataError:
        raise
    except PasswordError as error:
        raise DataError(f"{name} is protected by a password. Save a copy without one.") from error
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        ValueError,
        RuntimeError,
    ) as error:
        raise DataError(
            f"{name} is damaged, or is an archive or a document and not a workbook. Unpack it, or save it "
            "again as .xlsx or CSV."
        ) from error
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row, column in formulas:
        if row <= len(cells) and column <= len(cells[0]):
            cells[row - 1][column - 1] = "formula with no saved result"
    table = read_rows(((line, list(map(_text, row))) for line, row in enumerate(cells, 1)), name, header)
    return replace(table, notes=(*notes, *table.notes))


def _inspect(content: bytes, name: str) -> dict[int, list[tuple[int, int]]]:
    """Check the limits, and find by sheet number the formulas that would otherwise be read as empty."""
    uncomputed = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), name)
        for member in archive.namelist():
            if found := re.fullmatch(r"xl/worksheets/sheet(\d+)\.xml", member):
                xml = archive.read(member)
                # Past column Z, a stray value far from the table makes the sheet too large to hold.
                if far := set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', xml)):
                    rows = re.findall(rb'<row r="(\d+)"[^>]*(?<!/)>', xml)
                    extent = max(map(int, rows), default=1), max(map(_column_number, far))
                    limits.check_cells(*extent, f"A sheet of {name}", limits.MAX_WORKBOOK_CELLS)
                formulas = _UNCOMPUTED.findall(xml) if b"<f" in xml else []
                uncomputed[int(found[1])] = [(int(row), _column_number(at)) for at, row in formulas]
    return uncomputed


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _named_for(topic: str, book: CalamineWorkbook) -> str | None:
    named = [name for name in book.sheet_names if topic in words(name).split()]
    return named[0] if len(named) == 1 else None


def _choose(book: CalamineWorkbook, name: str, wanted: str | int | None) -> tuple[CalamineSheet, list[str]]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): each for number, each in enumerate(names, 1)}
        chosen = wanted if wanted in names else numbered.get(str(wanted))
        if chosen is None:
            raise DataError(f"{name} has no sheet {shown(wanted)}. It has {listing(map(shown, names), 20)}.")
        return book.get_sheet_by_name(str(chosen), load_merged_cells=False), []
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in sheets if sheet.start is not None]
    if not filled:
        raise DataError(f"{name} is empty. It needs item names, then one row per person.")
    if len(filled) == 1:
        return filled[0], []
    tables = [sheet for sheet in filled if _holds_answers(sheet)]
    if len(tables) != 1:
        raise DataError(
            f"{name} has several sheets: {listing((shown(sheet.name) for sheet in filled), 20)}. "
            "Name the one with the responses in `sheet`."
        )
    others = listing(shown(sheet.name) for sheet in filled if sheet is not tables[0])
    return tables[0], [f"The sheet {shown(tables[0].name)} is read, not {others}. To choose, use `sheet`."]


def _holds_answers(sheet: CalamineSheet) -> bool:
    """Answers repeat. Notes, codebooks and summaries hardly do."""
    cells = [cell for row in islice(sheet.iter_rows(), 200) for cell in row if cell != ""]
    return sheet.width > 1 and 2 * len(set(cells)) <= len(cells)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else repr(cell)
    return cell.isoformat() if isinstance(cell, date) else str(getattr(cell, "value", cell))
