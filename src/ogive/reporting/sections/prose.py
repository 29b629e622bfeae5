"""Sentences with styled symbols. Only templates hold markup, so users' text always stays text."""

import re
from collections.abc import Callable, Collection, Iterable
from string import ascii_lowercase

from ogive.display import apa
from ogive.display.document import Paragraph, Span, Text, plain

THETA = "\N{GREEK SMALL LETTER THETA}"
CHI_SQUARE = apa.symbol("\N{GREEK SMALL LETTER CHI}", superscript="2")
Q3 = apa.symbol("Q", "3")
S_X2 = (apa.symbol("S"), "-", apa.symbol("X", superscript="2"))

_SYMBOLS: dict[str, Text] = {
    "M2": apa.symbol("M", "2"),
    "C2": apa.symbol("C", "2"),
    "Q3": Q3,
    "S-X2": S_X2,
    "X2": apa.symbol("X", superscript="2"),
    "chi-square": CHI_SQUARE,
    "SD": apa.symbol("SD"),
    "df": apa.symbol("df"),
    **{letter: apa.symbol(letter) for letter in "bcpu"},
}
_BEFORE_BOUNDED = (
    *("RMSEA", "SRMSR", "RMSD of", "ICC", "Q3", "Q3 is", "distance", "distance of"),
    *("correlation is", "correlate", "as little as"),
)
_TOKENS = (
    rf"(?P<one>p = 1\.000)|(?P<symbol>{'|'.join(_SYMBOLS)})(?![\w-])|`(?P<code>[^`]+)`"
    r"|(?P<parameter>[ad])(?= ~)|(?P<minus>-)(?=\.?\d)"
    r"|(?P<several>[A-Z]\w+), [A-Z]\w+ & [A-Z]\w+(?=, \d{4})"
    rf"|(?:{'|'.join(f'(?<={words} )' for words in _BEFORE_BOUNDED)}|(?=[\d.]+ less sampling))"
    r"(?P<zero>0)(?=\.\d)"
)


def say(template: str, *values: Text) -> Text:
    """`template` with each {} filled by the next value, and with *starred* words in italics."""
    pieces = re.split(r"(\{\}|\*[^*]+\*)", template)
    places = [place for place, piece in enumerate(pieces) if piece == "{}"]
    texts: list[Text] = [Span(each[1:-1], italic=True) if each[:1] == "*" else each for each in pieces]
    for place, value in zip(places, values, strict=True):
        texts[place] = value
    return tuple(texts)


def joined(texts: Iterable[Text], between: str = " ") -> Text:
    """The texts that are not empty, with `between` between them."""
    return tuple(piece for text in texts if plain(text) for piece in (between, text))[1:]


def paragraph(*sentences: Text) -> Paragraph:
    return Paragraph(joined(sentences))


def series(texts: Iterable[Text], limit: int = 6, last: str = "and") -> Text:
    """'A', 'A and B', 'A, B, and C' or, past `limit`, 'A, B, and 3 more'."""
    found = list(texts)
    if len(found) > limit + 1:
        found = [*found[:limit], f"{apa.count(len(found) - limit)} more"]
    if len(found) < 3:
        return joined(found, f" {last} ")
    return joined(found[:-1], ", "), f", {last} ", found[-1]


def lettered(notes: Iterable[tuple[Text, Collection[str]]]) -> tuple[Callable[[str], Text], list[Text]]:
    """A table's specific notes, from each text and its rows: what marks a row, and the lettered texts."""
    used = dict(zip(ascii_lowercase, ((text, set(rows)) for text, rows in notes if rows), strict=False))

    def marks(row: str) -> Text:
        return Span(",".join(letter for letter, (_, rows) in used.items() if row in rows), superscript=True)

    return marks, [(Span(letter, superscript=True), apa.SPACE, text) for letter, (text, _) in used.items()]


def some(n: int, noun: str, plural: str = "") -> str:
    """'one item', 'eight items', '1,200 items'."""
    return f"{apa.spelled(n)} {noun if n == 1 else plural or noun + 's'}"


def part(n: int, total: int) -> str:
    """'two of the eight items', 'all eight items'."""
    whole = some(total, "item")
    if total == 1:
        return "the one item" if n else "no item"
    return f"all {whole}" if n == total > 2 else f"{apa.spelled(n)} of the {whole}"


def worded(number: str) -> str:
    """A bound such as '< 1%' as it stands in a sentence."""
    return number.replace(f"<{apa.SPACE}", "less than ").replace(f">{apa.SPACE}", "more than ")


def at(theta: float) -> Text:
    return apa.equals(THETA, apa.number(theta))


def equal(name: Text, value: float, write: Callable[[float], str] = apa.number) -> Text:
    return apa.equals(name, write(value))


def reliability(value: float) -> str:
    """No test is perfectly reliable, so rounding must not say so."""
    return "over .99" if value > 0.995 else apa.bounded(value)


def typeset(text: str, names: Collection[str] = ()) -> Text:
    """A sentence written for the terminal, in APA style. `names`, such as an item Q3, stay as they are."""
    present = sorted((name for name in names if name and name in text), key=len, reverse=True)
    kept = "".join(rf"{re.escape(name)}(?!\w)|" for name in present)
    pieces: list[Text] = []
    done = 0
    for found in re.finditer(rf"(?<![\w'.-])(?:{kept}{_TOKENS})", text):
        pieces += text[done : found.start()], _styled(found.lastgroup, found[found.lastgroup or 0])
        done = found.end()
    return (*pieces, text[done:])


def _styled(kind: str | None, token: str) -> Text:
    styled: dict[str | None, Text] = {
        "symbol": _SYMBOLS.get(token, token),
        "code": Span(token, code=True),
        "parameter": apa.symbol(token),
        "minus": apa.MINUS,
        "zero": "",
        "one": apa.p(1.0),
        "several": f"{token} et al.",
    }
    return styled.get(kind, token)
