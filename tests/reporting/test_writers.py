import io
import itertools
import re
import shutil
import subprocess
import time
import zipfile
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest
from docx.shared import Inches
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from ogive.display import apa
from ogive.display.document import (
    Bullets,
    Code,
    Document,
    Figure,
    Heading,
    Paragraph,
    Span,
    Table,
    plain,
    spans,
)
from ogive.display.tables import text_columns
from ogive.reporting.writers import latex, layout, markdown, word

# Names that pdflatex can print as typed, and then the rest.
PRINTABLE = [
    *["<script>", "=SUM(A1)", "a_b & 50%", "$x$", "Größe", "a|b", "a\\|b\\", "[x](y)", "![x](y)", "*a*"],
    *["`a`", "```", "# a", "1. a", "2)", "- a", "---", "+ a", "> a", "&amp;", "~~a~~", "]]>", '"a"', "a--b"],
    *[r"\input{x}", "}{", "^^5c", "<<a>>", "http://a.invalid", "www.a.invalid"],
]
HOSTILE = [*PRINTABLE, "数学", "Привет", "θ ά Việt 😀", "a\x00\x1b\nb\u202e\uffff", "x" * 300]
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
thorough = settings(derandomize=True, database=None, deadline=None, max_examples=200)


class Blank:
    def __init__(self, size=(2.0, 0.2)):
        self.size = size

    def png(self):
        Image.new("L", (20, 2), 255).save(file := io.BytesIO(), "png")
        return file.getvalue()


def everywhere(text):
    """Parts that show `text` 14 times, twice in a note, and have it as alt text."""
    frame = pd.DataFrame({text: [text]}, index=pd.Index([text], name=text))
    return [
        *[Heading(text), Paragraph(text), Paragraph(text, "reference"), Bullets([text]), Code(text)],
        Table(frame, title=text, note=text, label=text),
        Figure(Blank(), title=text, note=text, alt=text),
    ]


def shown(text):
    return sorted([plain(text)] * 13 + [f"Note. {plain(text)}"] * 2)


def numbers(n_rows, n_columns):
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    index = pd.Index([f"item{k}" for k in range(n_rows)], name="Item")
    frame = pd.DataFrame(values, index, [f"b{k}" for k in range(n_columns)])
    return Table(frame, None, title="Estimates", note="Simulated.", label="Table 1")


def opened(*parts, title=""):
    return docx.Document(io.BytesIO(word.render(Document(parts, title))[""]))


def parsed(*parts, title=""):
    source = markdown.render(Document(parts, title))[""].decode()
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source)
    return ElementTree.fromstring(f"<body>{html}</body>")


@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_names_stay_text_in_word(name):
    file = opened(*everywhere(name), title=name)
    texts = ("".join(t.text for t in p.iter(f"{W}t")) for p in file.element.iter(f"{W}p"))
    assert sorted(filter(None, texts)) == shown(name)
    assert file.element.xpath("//wp:docPr/@descr") == [plain(name)]
    assert file.core_properties.title == plain(name)[:255]


@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_names_stay_text_in_markdown(name):
    body = parsed(*everywhere(name), title=name)
    blocks = [e for e in body.iter() if e.tag in ("h1", "h2", "p", "li", "pre", "th", "td")]
    assert sorted(filter(None, ("".join(block.itertext()).strip() for block in blocks))) == shown(name)
    assert {e.tag for e in body.iter()} == {
        *["body", "h1", "h2", "p", "ul", "li", "pre", "code", "em", "strong", "img"],
        *["table", "thead", "tbody", "tr", "th", "td"],
    }


@thorough
@given(st.lists(st.builds(Span, st.text("ab1 .,)*_`\\<&$|!-", max_size=3), *[st.booleans()] * 5), max_size=5))
def test_markdown_keeps_every_letter_in_its_style(text):
    tags = {"em": "italic", "strong": "bold", "sub": "subscript", "sup": "superscript", "code": "code"}

    def read(element, **styles):
        styles |= {tags[element.tag]: True} if element.tag in tags else {}
        children = [(read(child, **styles), Span(child.tail or "", **styles)) for child in element]
        return Span(element.text or "", **styles), children

    text = ["(", text, ")"]
    assert spans(read(parsed(Paragraph(text))[0])) == spans(text)


def test_markdown_aligns_numbers_and_has_links_only_in_references():
    doi = "https://doi.org/10.1007/978-1_2"
    body = parsed(numbers(1, 1), Paragraph(f"See {doi}", "reference"), Paragraph(doi))
    assert [cell.get("style") for cell in body.iter("td")] == ["text-align:left", "text-align:right"]
    assert [link.get("href") for link in body.iter("a")] == [doi]


@pytest.mark.parametrize("writer", [markdown, latex])
def test_a_file_name_that_is_not_unicode_is_spelled_out(writer):
    assert b"udce9" in writer.render(Document([], "caf\udce9.csv"), "caf\udce9.txt")[""]


def test_figure_files_are_named_safely_and_apart():
    document = Document([Figure(Blank()), Figure(Blank())])
    taken = []
    for stem in "report", "my report", "my-report", "数学", "物理", "50% (a.b)", "../a":
        for writer, suffix in (markdown, "md"), (latex, "tex"):
            files = writer.render(document, f"{stem}.{suffix}")
            text = files.pop("").decode()
            assert all(re.fullmatch(r"\w[\w-]+\.png", name, re.ASCII) and name in text for name in files)
            taken += files
    assert len(set(taken)) == 7 * 2 * 2


def test_word_has_real_styles_scripts_and_page_numbers():
    statistic = apa.statistic(apa.symbol("M", "2"), 14.19, 20)
    parts = Heading("A", 2), Paragraph(statistic), Paragraph("B", "reference"), Bullets(["C"])
    file = opened(*parts, Figure(Blank((13, 4)), "Figure 1", "D"), title="T")
    _, _, body, reference, _, label, title, _ = file.paragraphs
    names = ["Title", "Heading 2", "Body Text", "Bibliography", "List Bullet", "Caption"]
    assert [paragraph.style.name for paragraph in file.paragraphs[:6]] == names
    assert [(run.text, run.italic, run.font.subscript) for run in body.runs[:2]] == [
        ("M", True, None),
        ("2", None, True),
    ]
    assert (label.style.font.bold, title.style.font.italic) == (True, True)
    assert reference.style.paragraph_format.first_line_indent == Inches(-0.5)
    assert [(shape.width, shape.height) for shape in file.inline_shapes] == [(Inches(6.5), Inches(2))]
    assert file.sections[0].header._element.xpath("//w:fldSimple/@w:instr") == ["PAGE"]


@pytest.mark.parametrize(("n_columns", "n_tables"), [(3, 1), (11, 1), (30, 3)])
def test_word_tables_have_apa_rules_and_fit_the_page(n_columns, n_tables):
    source = numbers(4, n_columns)
    file = opened(source)
    assert len(file.tables) == n_tables
    read = []
    for table in file.tables:
        xml = table._tbl
        assert [rule.tag for rule in xml.xpath(".//w:tblBorders/*")] == [f"{W}top", f"{W}bottom"]
        assert xml.xpath(".//w:tcBorders/*") == xml.xpath("w:tr[1]/w:tc/w:tcPr/w:tcBorders/w:bottom") != []
        assert xml.xpath("w:tr[w:trPr/w:tblHeader]") == xml.xpath("w:tr[1]")
        assert sum(column.width for column in table.columns) == pytest.approx(Inches(6.5), rel=1e-3)
        stub, *columns = ([cell.text for cell in column.cells] for column in table.columns)
        assert stub == ["Item", *source.frame.index]
        read += columns
    assert read == [[name, *map(apa.number, values)] for name, values in source.frame.items()]


def test_decimal_points_line_up():
    table = Table(pd.DataFrame({"x": ["1,200", "0.52", "< .001"]}), label="Table 1")
    (panel,) = layout.panels(text_columns(table)[0], 1)
    # In Times, a point is a quarter of an em wide and a digit half of one.
    points = np.add(panel.columns[1].insets, panel.type_size * np.array([0, 1.25, 1.75]))
    assert points == pytest.approx(points[0])


def test_word_gives_the_same_bytes_at_any_time(monkeypatch):
    document = Document(everywhere("a"))
    first = word.render(document)[""]
    later = time.time() + 1e6
    monkeypatch.setattr(time, "time", lambda: later)
    assert word.render(document)[""] == first
    assert b"dcterms:modified" not in zipfile.ZipFile(io.BytesIO(first)).read("docProps/core.xml")


@pytest.fixture
def typeset(tmp_path):
    """Compiles parts, and gives the log and, in order, the letters on the pages."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed, so the LaTeX was not compiled")

    def run(parts):
        for name, content in latex.render(Document(parts, "A & B"), "my report.tex").items():
            (tmp_path / (name or "report.tex")).write_bytes(content)
        # With \showoutput, the log lists each letter that was set.
        job = r"\AtBeginDocument{\showoutput\batchmode}\input{report}"
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-jobname=report", job]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"", timeout=120, check=False)
        log = (tmp_path / "report.log").read_text("latin-1")
        assert done.returncode == 0, log[-2000:]
        assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
        return log, "".join(re.findall(r"^\.+\\TS?1/\S+ (\S+)", log, re.MULTILINE))

    return run


def test_names_stay_text_in_latex(typeset):
    log, letters = typeset([part for name in HOSTILE for part in everywhere(name)])
    assert "Overfull" not in log
    for name in set(PRINTABLE) - {"Größe"}:
        assert letters.count(name.replace(" ", "")) >= 14, name
    assert letters.count("[U+6570][U+5B66]") == 14


def test_latex_sets_long_wide_and_empty_tables_within_the_page(typeset):
    tall = Figure(Blank((6, 20)), "Figure 1", "Tall", "A note.")
    log, letters = typeset([numbers(120, 6), numbers(3, 30), numbers(0, 2), tall, Bullets([])])
    assert "Overfull" not in log
    assert re.findall(r"item(\d+?)\d\.", letters)[:120] == [str(k) for k in range(120)]
    assert letters.count("Table1(continued)Item") >= 4


def test_no_letter_breaks_latex(typeset):
    blocks = range(0x600), range(0x1E00, 0x2800), range(0xFB00, 0xFB10), range(0xFE00, 0xFF70), [0x10FFFF]
    letters = "".join(map(chr, itertools.chain(*blocks)))
    log, _ = typeset([Paragraph(" ".join(letters[k : k + 200])) for k in range(0, len(letters), 200)])
    assert "Missing character" not in log
