"""Any text as LaTeX that pdflatex can set with its standard fonts."""

import re
import unicodedata
from functools import cache

from ogive.display.document import Span, Text, spans
from ogive.reporting.writers.layout import LONGEST_WORD, ems

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P - Sigma T Upsilon Phi X Psi Omega"
_MATHS = {
    **{chr(0x3B1 + k): "o" if name == "omicron" else f"\\{name}" for k, name in enumerate(_GREEK.split())},
    **{
        chr(0x391 + k): f"\\{name}" if name[1:] else rf"\mathrm{{{name}}}"
        for k, name in enumerate(_CAPITALS.split())
        if name != "-"
    },
    "\N{MINUS SIGN}": "-",
    "\N{PRIME}": "'",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "≈": r"\approx",
    "∞": r"\infty",
    "√": r"\surd",
    "∑": r"\Sigma",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
}
_LETTERS = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    # In braces, these cannot be read as options of the \\ or \item before them.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    **{letter: rf"\ensuremath{{{maths}}}" for letter, maths in _MATHS.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{NO-BREAK SPACE}": "~",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_COMMANDS = {
    "code": "texttt",
    "italic": "textit",
    "bold": "textbf",
    "subscript": "textsubscript",
    "superscript": "textsuperscript",
}
_LIGATURE = re.compile(r"([-,']|\\text(?:less|greater)\{\})(?=\1)")
_PIECE = re.compile(r".{1,12}?(?:[/_.,=-]+|$)|.{1,6}")
_CODE_POINT_EMS = 3.6


def inline(text: Text) -> str:
    return "".join(map(_span, spans(text)))


def fallbacks(source: str) -> list[str]:
    r"""For each letter in `source` beyond ASCII, a \fallback that says what to print if pdflatex lacks it."""
    return [
        rf"\fallback{{{letter}}}{{{ord(letter):04X}}}{{{_composed(letter) or _code_point(letter)}}}"
        for letter in sorted(set(source))
        if not letter.isascii()
    ]


@cache
def printed_ems(letter: str) -> float:
    """A letter's width, or that of the code point that may stand for it."""
    known = letter < "\u0180" or "\u2010" <= letter <= "\u2026" or letter in _LETTERS or _composed(letter)
    return 0.7 if letter == "\N{MINUS SIGN}" else ems(letter) if known else _CODE_POINT_EMS


def _span(span: Span) -> str:
    text = " ".join(_word(word, span.code) for word in unicodedata.normalize("NFC", span.text).split(" "))
    for style, command in _COMMANDS.items():
        if getattr(span, style):
            text = f"\\{command}{{{text}}}"
    return text


def _word(word: str, code: bool) -> str:
    pieces = _PIECE.findall(word) if sum(map(ems, word)) > LONGEST_WORD else [word]
    text = r"\allowbreak{}".join("".join(_LETTERS.get(letter, letter) for letter in p) for p in pieces)
    return _LIGATURE.sub(r"\1{\\kern0pt}", text.replace("'", r"\textquotesingle{}") if code else text)


def _composed(letter: str) -> str:
    """The letter built from plain letters and accents, or nothing if it cannot be."""
    built = ""
    base, *marks = list(unicodedata.normalize("NFKD", letter))
    # TeX can put a mark below an accented letter, but not the other way round.
    for piece in [base, *sorted(marks, key=lambda mark: mark in "\u0323\u0327")]:
        if piece in _ACCENTS and built:
            built = f"\\{_ACCENTS[piece]}{{{built}}}"
        elif piece.isascii() or piece in _LETTERS:
            built += _LETTERS.get(piece, piece)
        else:
            return ""
    return built


def _code_point(letter: str) -> str:
    return rf"\codepoint{{{ord(letter):04X}}}"
