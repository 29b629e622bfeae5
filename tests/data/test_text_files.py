import csv
import gzip
import io

import numpy as np
import pytest

import ogive
from ogive import DataError
from ogive.data import sources
from ogive.data.sources import blocks, delimited

NAMES = ["id", "q1", "Größe", "item three", "q4", "w"]
ROWS = [
    [f"{i:03}", *("" if code == 5 else str(code % 2) for code in codes), f"{1 + i / 8:g}"]
    for i, codes in enumerate(np.random.default_rng(0).integers(0, 6, (150, 4)).tolist(), 1)
]


def text(rows=(NAMES, *ROWS), separator=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return out.getvalue()


def cells(sheet):
    return [[column.name, *column.values[column.codes]] for column in sheet.columns]


def by_column(*rows):
    return [list(column) for column in zip(*rows, strict=True)]


@pytest.fixture(params=["small", "large"])
def load(request, tmp_path, monkeypatch):
    """Loads text as a small file is read, or as a large one is, in many blocks."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 1)
        monkeypatch.setattr(blocks, "_BLOCK_ROWS", 9)
        monkeypatch.setattr(blocks, "_SAMPLE", 8)

    def load(content, **options):
        (tmp_path / "a.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return sources.load(tmp_path / "a.csv", **options)

    return load


FORMS = {
    "plain": text(),
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "spaces": text([[f'"{cell}"' for cell in row] for row in (NAMES, *ROWS)], "@", quotechar="'").replace(
        "@", " "
    ),
    "decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text([[cell.replace(".", ",") for cell in row] for row in (NAMES, *ROWS)]),
    "sep line": "sep=:\n" + text(separator=":"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "padded": text().replace(",", " , "),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "no last line end": text().rstrip(),
    "double spaced": text().replace("\n", "\n\n"),
    "empty rows": text([NAMES, *ROWS[:5], [""] * 6, *ROWS[5:], *[[""] * 6] * 200]),
    "trailing separators": text().replace("\n", ",\n"),
    "trailing separators below the header": text([NAMES, *([*row, ""] for row in ROWS)]),
    "BOM": text().encode("utf-8-sig"),
    "UTF-16": text(separator="\t").encode("utf-16"),
    "Windows-1252": text().encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
}
EXTRAS = {
    "title": ("Spring test, form A\n\n" + text(), "1 line above"),
    "padded titles": ("Spring test,,,,,\nDate:,2024-05-01,,,,\n,,,,,\n" + text(), "2 lines above"),
    "band over the header": ("Who,Part A,Part A,Part B,Part B,\n" + text(), "1 line above"),
    "questions": (text([NAMES, ["Code", "Why?", "How?", "Who?", "When?", "Weight"], *ROWS]), "wording"),
    "totals": (text() + "Total,70,71,72,73,\n", "1 line below the table: 'Total'"),
    "remarks": (text() + "\nSource: our survey,,,,,\nPrinted by the office\n", "2 lines below"),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_same_cells(load, form):
    assert cells(load(FORMS[form])) == by_column(NAMES, *ROWS)


@pytest.mark.parametrize("form", EXTRAS)
def test_lines_around_the_table_are_left_out_with_a_note(load, form):
    content, note = EXTRAS[form]
    sheet = load(content)
    assert cells(sheet) == by_column(NAMES, *ROWS)
    assert note in " ".join(sheet.notes)


def test_a_large_regular_file_takes_the_shortcut(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Title\nid,a,rt\n" + "".join(f"{i},{i % 2},{i / 7}\n" for i in range(60_000))
    )
    ids, _, times = sources.load(tmp_path / "a.csv").columns
    assert ids.lines == range(3, 60_003)
    assert times.exceeds(1000)
    assert "values" not in vars(times)
    assert times.labels[times.codes[-1]] == 59_999 / 7


@pytest.mark.parametrize("last", [["Max", "1", "0", "1", "1", "2"], ["Ann Lee", "", "", "", "", ""]])
def test_the_last_person_is_no_footer(load, last):
    rows = [NAMES, *([f"Pupil {row[0]}", *row[1:]] for row in ROWS), last]
    assert cells(load(text(rows))) == by_column(*rows)


@pytest.mark.parametrize("ids", [True, False])
def test_a_file_with_no_header_keeps_its_first_person(load, ids):
    rows = [row[0 if ids else 1 : 5] for row in ROWS]
    names = ["id"] * ids + ["item1", "item2", "item3", "item4"]
    assert cells(load(text(rows))) == cells(load(text(rows), header=False)) == by_column(names, *rows)


@pytest.mark.parametrize(
    "names", [["id", "1", "2", "3", "4"], ["", "0", "1", "2", "3"], ["", "17", "5", "230", "8"]]
)
def test_numbers_can_be_names(load, names):
    sheet = load(text([names, *(row[:5] for row in ROWS)]))
    assert ([column.name for column in sheet.columns[1:]], sheet.n_rows) == (names[1:], 150)


def test_a_first_row_that_could_be_either_needs_the_option(load):
    content = "3,1,2\n1,2,3\n2,2,1\n3,3,1\n"
    with pytest.raises(DataError, match="could be a header or answers"):
        load(content)
    assert (load(content, header=1).n_rows, load(content, header=False).n_rows) == (3, 4)


def test_the_header_may_be_far_down(load):
    assert cells(load("a,b,c,d,e,f\n" * 99 + text(), header=100)) == by_column(NAMES, *ROWS)


def test_r_row_names_do_not_shift_the_columns(load):
    assert cells(load(text([NAMES[1:], *ROWS], "\t")))[1:] == by_column(NAMES, *ROWS)[1:]


def test_lines_without_their_last_empty_cells_are_filled(load):
    rows = [row[:5] for row in (NAMES, *ROWS)]
    sheet = load("\n".join(line.rstrip(",") for line in text(rows).splitlines()))
    assert cells(sheet) == by_column(*rows)
    assert "end early" in sheet.notes[0]


def test_a_cell_may_span_lines(load):
    rows = [NAMES, *ROWS[:70], [*ROWS[70][:5], "late,\nand ill"], *ROWS[71:]]
    sheet = load(text(rows))
    assert cells(sheet) == by_column(*rows)
    assert sheet.columns[0].lines[-1] == 152


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_blank_lines_are_counted_in_line_numbers(load, end):
    sheet = load(text([NAMES, *ROWS[:5], [], [], *ROWS[5:]]).replace("\n", end))
    assert list(sheet.columns[0].lines) == [*range(2, 7), *range(9, 154)]


def test_a_comma_that_may_mark_thousands_is_not_guessed(load):
    assert load("a\tw\n1\t1,234\n0\t2\n").columns[1].labels == ["1,234", 2]
    assert load("a;w\n1;1,234\n0;2.000,5\n").columns[1].labels == [1.234, 2000.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text([NAMES, *ROWS[:70], ROWS[70][1:], *ROWS[71:]]), "Line 72 .* has 5 cells"),
        (text([NAMES, *ROWS[:70], [*ROWS[70], "5"], *ROWS[71:]]), "Line 72 .* has 7 cells"),
        (text()[:-9], "Line 151 .* has 4 cells"),
        (text().replace("\n071,", '\n"071,'), "Line 72 .* quote"),
        (text().replace(",9.875", ',"9.875'), "Line 72 .* quote"),
        ("a,a,b\n1,0,1\n", "names repeat"),
        ("a,b\n", "no rows"),
        (" \n\n", "empty"),
        ("<!DOCTYPE html><title>Log in</title>", "web page"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (gzip.compress(text().encode())[:-20], "incomplete gzip"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_file_is_refused_with_the_cause(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content)


def test_a_stray_cell_is_named_by_its_line_in_the_file(tmp_path):
    rows = [["Title"], [], NAMES[:5], *(row[:5] for row in ROWS[:9]), [], ["x", "1", "l", "0", "1"]]
    (tmp_path / "a.csv").write_text(text(rows), encoding="utf-8")
    with pytest.raises(DataError, match=r"'l' in row 10 .*line 14"):
        ogive.read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        ("id,a,b,c\np,never,often,always\n" + "q,rarely,seldom,rarely\n" * 4, 5),
        ("name,a,b,rt\nAl,1,0,2.5\nBo,0,1,3.5\nCy,1,1,1.5\nSum Ling,1,0,7.5\n", 4),
        ("item,id,resp\nq1,1,0\nq1,2,1\nq2,1,1\nq2,2,0\ntotal,1,2\n", 5),
        ("Test,Algebra\nDate,2024-01-01\n\nid,item,resp\n" + "1,q1,0\n2,q2,1\n" * 9, 18),
        ("id,a,b\nx,1,0\ny,0,1\nz,1,1\nMax score,1,1\n", 3),
        ("id,A,B,C\nKEY,A,C,B\nx,A,B,C\ny,C,B,A\nz,B,A,C\n", 3),
        ("answer pattern\n0101\n1100\n", 2),
    ],
)
def test_rows_near_the_edges_are_told_from_titles_and_footers(load, content, n_rows):
    assert load(content).n_rows == n_rows


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("kind", ["short lines", "cells of several lines"])
def test_uneven_large_files_are_still_parsed_in_blocks(tmp_path, monkeypatch, kind, newline):
    if kind == "short lines":
        content = "\n\n".join(",".join(row[:5]).rstrip(",") for row in (NAMES, *ROWS))
    else:
        remarks = ["", 'a "good" one,\nall told', "none", "x\n\ny"]
        content = text([[*NAMES, "remark"], *([*row, remarks[i % 4]] for i, row in enumerate(ROWS))])
    (tmp_path / "a.csv").write_bytes(content.replace("\n", newline).encode())
    by_rows = sources.load(tmp_path / "a.csv")
    monkeypatch.setattr(delimited, "LARGE_BYTES", 0)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1)
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 9)
    monkeypatch.delattr(delimited, "read_rows")
    by_blocks = sources.load(tmp_path / "a.csv")
    assert (cells(by_blocks), by_blocks.notes) == (cells(by_rows), by_rows.notes)
    assert list(by_blocks.columns[0].lines) == list(by_rows.columns[0].lines)


def test_runs_of_ids_are_read_across_blocks(load, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 100)
    monkeypatch.setattr(blocks, "_SAMPLE", 40)
    rows = [["id", "item", "resp"], *([f"p{i // 30 % 7}", f"q{i % 30}", str(i % 2)] for i in range(600))]
    assert cells(load(text(rows))) == by_column(*rows)
