"""A document is a sequence of parts that hold content only. Each renderer is a module of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    texts: Sequence[str]


@dataclass(frozen=True)
class Code:
    """A line to copy and run, which is never wrapped."""

    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """A frame with its index. Past `max_rows`, the first and last rows stand for the rest."""

    frame: pd.DataFrame
    max_rows: int | None = 60


Part: TypeAlias = Heading | Paragraph | Bullets | Code | Table


class Displayable:
    """Gives a terminal and a notebook form to any class that defines `document`.

    A dataclass must be declared with `repr=False` to keep them.
    """

    def document(self) -> Document:
        raise NotImplementedError

    def __str__(self) -> str:
        from ogive.display.terminal import render

        return render(self.document())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from ogive.display.notebook import render

        return render(self.document())


@dataclass(frozen=True, eq=False, repr=False)
class Document(Displayable):
    """Parts in reading order. Text in them is never markup: each renderer escapes it."""

    parts: Sequence[Part]

    def document(self) -> Document:
        return self
