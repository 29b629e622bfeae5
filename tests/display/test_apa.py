import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ogive.display import apa
from ogive.display.document import Document, Span, Table, plain, spans
from ogive.display.tables import text_columns


def typeset(text):
    """`text` with a minus sign for each hyphen, and a no-break space for each underscore."""
    return text.replace("-", "\N{MINUS SIGN}").replace("_", "\N{NO-BREAK SPACE}")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (apa.number(0.5), "0.50"),
        (apa.number(-1.256), "-1.26"),
        (apa.number(-0.004), "0.00"),
        (apa.number(12345.678, 1), "12,345.7"),
        (apa.number(math.nan), "\N{EM DASH}"),
        (apa.number(-math.inf), "-∞"),
        (apa.bounded(0.874), ".87"),
        (apa.bounded(-0.05), "-.05"),
        (apa.bounded(0.999), "1.00"),
        (apa.bounded(10.5), "10.50"),
        (apa.count(1200), "1,200"),
        (apa.spelled(9), "nine"),
        (apa.spelled(10), "10"),
        (apa.percent(0.125, 1), "12.5%"),
        (apa.percent(0), "0%"),
        (apa.percent(0.002), "<_1%"),
        (apa.percent(0.998), ">_99%"),
        (apa.percent(1), "100%"),
        (apa.p_value(0.0421), ".042"),
        (apa.p_value(0.001), ".001"),
        (apa.p_value(0.00099), "<_.001"),
        (apa.p_value(1), ">_.999"),
        (apa.p(0), "p_<_.001"),
        (apa.p(0.5), "p_=_.500"),
        (apa.interval(-0.1, 0.48, 0.95), "95%_CI_[-0.10,_0.48]"),
        (apa.interval(0, 0.04, write=apa.bounded), "[.00,_.04]"),
        (apa.statistic("M2", 14191.234, 1200, 0.8211), "M2(1200)_=_14,191.23, p_=_.821"),
        (apa.statistic("t", -2, 17.456, math.nan), "t(17.46)_=_-2.00"),
    ],
)
def test_numbers_follow_the_manual(written, expected):
    assert plain(written) == typeset(expected)


@settings(derandomize=True, database=None)
@given(st.floats(-1e9, 1e9), st.integers(0, 4))
def test_a_written_number_reads_back_as_its_rounding(value, digits):
    for write in apa.number, apa.bounded:
        text = write(value, digits)
        assert "-" not in text
        assert float(text.replace(apa.MINUS, "-").replace(",", "")) == round(value, digits)


def test_latin_symbols_are_italic_while_greek_and_scripts_are_not():
    assert spans(apa.symbol("M", "2")) == [Span("M", italic=True), Span("2", subscript=True)]
    assert spans(apa.symbol("χ", superscript="2")) == [Span("χ"), Span("2", superscript=True)]


def test_spans_are_flattened_joined_and_made_printable():
    text = ["a", ("", ["b\n", Span("c", bold=True)]), Span("d", bold=True)]
    assert spans(text) == [Span(r"ab\n"), Span("cd", bold=True)]


def test_a_labelled_table_is_in_apa_style():
    frame = pd.DataFrame(
        {"n": [1200], "b": [-0.5], "r": [0.25], "p": [1e-9], "fit": ["< .001"], "why": ["2 keys"]},
        index=pd.Index([2019], name="item"),
    )
    table = Table(frame, label="Table 1", title="Items", note="Few.", formats={"r": apa.bounded})
    columns, _ = text_columns(table)
    expected = ["2019", "1,200", "-0.50", ".25", "<_.001", "< .001", "2 keys"]
    assert [column.cells[0] for column in columns] == [typeset(text) for text in expected]
    assert [column.numeric for column in columns] == [False, *[True] * 5, False]
    lines = str(Document([table])).splitlines()
    assert [*lines[:2], lines[-1]] == ["Table 1", "Items", "Note. Few."]
