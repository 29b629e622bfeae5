"""What one cell says: nothing, a number or a word."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Real

import numpy as np

from ogive.arguments import as_list
from ogive.data.responses import Label

BLANKS = frozenset({"", "na", "n/a", "nan", "<na>", "null", "#null!", "."})
"""What statistics programs write for an empty cell."""
WORD_PAIRS = (("no", "yes"), ("n", "y"), ("false", "true"), ("incorrect", "correct"), ("wrong", "right"))
WORD_SCORES: dict[Label, int] = {word: score for pair in WORD_PAIRS for score, word in enumerate(pair)}

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)
_ASCII_DIGITS = {0x2212: "-", **{code: chr(code - 0xFEE0) for code in range(0xFF0B, 0xFF1A)}}
"""The typeset minus, and the full-width digits of East Asian keyboards."""


def parse(value: object) -> Label | None:
    """A cell's label, or None if it is empty. '1', '1.0' and True are all 1, and ' Yes' is 'yes'."""
    if isinstance(value, Real | np.bool_):
        number = float(value)
        whole = number.is_integer() and abs(number) <= 2**53  # Beyond that, floats skip integers.
        return None if math.isnan(number) else int(number) if whole else number
    return _parse_text("" if value is None else str(value))


@lru_cache(maxsize=1 << 10)
def _parse_text(cell: str) -> Label | None:
    text = unguard_formula(cell.strip())
    folded = text.casefold()
    if _NUMBER.fullmatch(digits := folded if folded.isascii() else folded.translate(_ASCII_DIGITS)):
        return parse(float(digits))
    return None if folded in BLANKS else folded if folded in WORD_SCORES else text


def parse_all(values: Label | Iterable[Label]) -> tuple[Label, ...]:
    """The labels that an option lists. One value stands for a list of one."""
    return tuple(dict.fromkeys(label for label in map(parse, as_list(values)) if label is not None))


def position_of(label: object, labels: Sequence[Label]) -> int | None:
    """Where `label` stands among `labels`, however it is typed: '2', 2 and 2.0 are one label."""
    for spelling in str, parse:
        if (wanted := spelling(label)) is not None and wanted in (known := list(map(spelling, labels))):
            return known.index(wanted)
    return None


def as_code(label: Label) -> int | None:
    """The whole number that a label stands for, if it could be an answer."""
    return label if isinstance(label, int) else WORD_SCORES.get(label)


def shown(label: object) -> str:
    """A label as a message quotes it."""
    if not isinstance(label, str):
        return str(label)
    text = " ".join(label.splitlines())
    return f"'{text if len(text) <= 40 else text[:37] + '...'}'"


def guard_formula(text: str) -> str:
    """`text` for a CSV cell: behind an apostrophe if a spreadsheet would take it for a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if formula and not _NUMBER.fullmatch(text) else text


def unguard_formula(text: str) -> str:
    """The text that `guard_formula` was given."""
    return text[1:] if text.startswith("'") and guard_formula(text[1:]) == text else text
