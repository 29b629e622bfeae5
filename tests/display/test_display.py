import io
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.display import progress as bars
from ogive.display.document import Bullets, Document, Heading, Paragraph, Table
from ogive.display.text import counted, listing


def everywhere(text):
    frame = pd.DataFrame({text: [text]}, index=pd.Index([text], name=text))
    return Document([Heading(text), Paragraph(text), Bullets([text]), Table(frame)])


@pytest.mark.parametrize("name", ["<script>", "=SUM(A1)", "a_b & 50%", "Größe", "[bold]x[/]", "$a$"])
def test_users_text_is_shown_as_typed(name):
    document = everywhere(name)
    assert str(document).count(name) == 7
    assert list(ElementTree.fromstring(document._repr_html_()).itertext()) == [name] * 7


def test_control_characters_are_spelled_out():
    assert str(everywhere("a\x1b[2J\nb\u202e")).count(r"a\x1b[2J\nb\u202e") == 7


def test_numbers_line_up_and_gaps_are_blank():
    frame = pd.DataFrame(
        {
            "n": [250.0, 3],
            "b": [-0.0001, np.nan],
            "bic": [8959.761, np.inf],
            "p": [1e-9, 0.25],
            "s": ["ok", None],
        },
        index=pd.Index(["数学", "q"], name="item"),
    )
    assert str(Document([Table(frame)])).splitlines() == [
        "item    n      b      bic       p  s",
        "数学  250  0.000  8959.76  <0.001  ok",
        "q       3             inf   0.250",
    ]


def test_a_long_table_shows_its_ends():
    lines = str(Document([Table(pd.DataFrame({"x": range(3000)}), max_rows=4)])).splitlines()
    assert [line.split()[0] for line in lines[1:-1]] == ["0", "1", "...", "2998", "2999"]
    assert lines[-1] == "4 of 3,000 rows shown."


def test_responses_print_themselves():
    responses = ogive.read(ogive.example("lsat7") + 1)
    for text in repr(responses), responses._repr_html_():
        assert "1,000 persons to 5 items" in text
        assert "1 = 0, 2 = 1" in text


def test_listing_and_counting():
    assert [listing("ABCDE"[:n], 3) for n in (0, 1, 2, 3, 5)] == [
        "",
        "A",
        "A and B",
        "A, B and C",
        "A, B, C and 2 more",
    ]
    assert [counted(1, "item"), counted(1200, "item")] == ["1 item", "1,200 items"]


@pytest.mark.parametrize(
    ("terminal", "wait", "shows"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_the_bar_needs_a_terminal_and_a_long_job(monkeypatch, terminal, wait, shows):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream := Stream())
    monkeypatch.setattr(bars, "QUIET_SECONDS", wait)
    with bars.progress("Fitting [2PL]") as advance:
        advance(0.5)
    assert ("Fitting [2PL]" in stream.getvalue()) == shows
