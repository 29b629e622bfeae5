"""Numbers and statistics in the style of the APA Publication Manual (7th edition, sections 6.36 to 6.45)."""

import math
import re
from collections.abc import Callable

from ogive.display.document import Span, Text, spans

MINUS = "\N{MINUS SIGN}"
ABSENT = "\N{EM DASH}"
# Keeps "p = .03" on one line.
SPACE = "\N{NO-BREAK SPACE}"
_SMALL = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def number(value: float, digits: int = 2) -> str:
    """A quantity that can pass 1, so with its leading zero: 0.52, 1,204.50. A dash stands for NaN."""
    if math.isnan(value):
        return ABSENT
    text = format(value, f"z,.{digits}f" if abs(value) < 1e10 else ".2e")
    return text.replace("-", MINUS).replace("inf", "\N{INFINITY}")


def bounded(value: float, digits: int = 2) -> str:
    """A quantity that cannot pass 1 (a proportion, correlation or reliability), so with no leading zero."""
    return re.sub(r"(?<![\d,])0\.", ".", number(value, digits))


def count(value: float) -> str:
    """1,200."""
    return number(value, 0)


def spelled(value: int) -> str:
    """A count in prose: a word below 10, numerals from there on."""
    return _SMALL[value] if 0 <= value < len(_SMALL) else count(value)


def percent(share: float, digits: int = 0) -> str:
    """0.125 as 12.5%. Only none is 0%, and only all is 100%."""
    if math.isnan(share):
        return ABSENT
    step = 10.0**-digits
    if 0 < 100 * share <= step / 2:
        return f"<{SPACE}{number(step, digits)}%"
    if share < 1 and round(100 * share, digits) == 100:
        return f">{SPACE}{number(100 - step, digits)}%"
    return f"{number(100 * share, digits)}%"


def p_value(value: float) -> str:
    """For a table's cell: .042, or a bound where three decimals would claim impossibility or certainty."""
    if value < 0.001:
        return f"<{SPACE}.001"
    return f">{SPACE}.999" if value > 0.999 else bounded(value, 3)


def symbol(letters: str, subscript: str = "", superscript: str = "") -> Text:
    """A statistic's symbol: Latin letters in italics, Greek letters and scripts upright."""
    greek = any("\u0370" <= letter <= "\u03ff" for letter in letters)
    scripts = Span(subscript, subscript=True), Span(superscript, superscript=True)
    return tuple(spans([Span(letters, italic=not greek), *scripts]))


def equals(name: Text, value: str) -> Text:
    """'name = value' on one line, or 'name < value' where `value` is a bound."""
    return name, f"{SPACE}{value}" if value.startswith(("<", ">")) else f"{SPACE}={SPACE}{value}"


def p(value: float) -> Text:
    """For prose: p = .042, p < .001."""
    return equals(symbol("p"), p_value(value))


def statistic(name: Text, value: float, df: float | None = None, p_level: float | None = None) -> Text:
    """M2(20) = 14.19, p = .821, for `name` from `symbol`. Degrees of freedom take no thousands comma."""
    freedom = "" if df is None else f"({df:.{0 if df % 1 == 0 else 2}f})"
    text = equals((name, freedom), number(value))
    return text if p_level is None or math.isnan(p_level) else (text, ", ", p(p_level))


def interval(
    low: float, high: float, level: float | None = None, write: Callable[[float], str] = number
) -> str:
    """[0.12, 0.48] or, with the `level` 0.95, 95% CI [0.12, 0.48]."""
    name = "" if level is None else f"{100 * level:g}%{SPACE}CI{SPACE}"
    return f"{name}[{write(low)},{SPACE}{write(high)}]"


def note(text: Text | None) -> Text:
    """What stands under a table or figure: nothing, or "Note." in italics and then `text`."""
    return (Span("Note.", italic=True), " ", text) if text else ""
