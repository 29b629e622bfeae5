"""A document is a sequence of parts that hold content only. Each renderer is a module of its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from ogive.display.text import printable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Span:
    """A stretch of text in one style."""

    text: str
    italic: bool = False
    bold: bool = False
    subscript: bool = False
    superscript: bool = False
    code: bool = False


Text: TypeAlias = str | Span | Sequence["Text"]


def spans(text: Text) -> list[Span]:
    """`text` as a flat list of printable spans: none is empty, and neighbours differ in style."""
    if isinstance(text, str):
        return [Span(printable(text))] if text else []
    if isinstance(text, Span):
        return [replace(text, text=printable(text.text))] if text.text else []
    joined: list[Span] = []
    for span in (span for piece in text for span in spans(piece)):
        if joined and replace(joined[-1], text=span.text) == span:
            joined[-1] = replace(span, text=joined[-1].text + span.text)
        else:
            joined.append(span)
    return joined


def plain(text: Text) -> str:
    """`text` without its styles, printable."""
    return printable(text) if isinstance(text, str) else "".join(span.text for span in spans(text))


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 1
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    """A lead stands out on screen, a note is small, a reference hangs, and code is monospaced."""

    text: Text
    role: Literal["body", "lead", "note", "reference", "code"] = "body"


@dataclass(frozen=True)
class Bullets:
    texts: Sequence[Text]


@dataclass(frozen=True)
class Code:
    """A line to copy and run, which is never broken."""

    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """A frame with its index. Past `max_rows`, the first and last rows stand for the rest.

    Cells are numbers or `Text`. `headers` and `formats` go by column or index name: what heads the column,
    and what writes each of its values. A table with a `label` ("Table 1") writes its other numbers in APA
    style. Renderers put "Note." before the `note`.
    """

    frame: pd.DataFrame
    max_rows: int | None = 60
    title: Text | None = None
    note: Text | None = None
    headers: Mapping[Any, Text] = field(default_factory=dict)
    anchor: str = ""
    label: str = ""
    formats: Mapping[Any, Callable[[Any], Text]] = field(default_factory=dict)


class Picture(Protocol):
    @property
    def size(self) -> tuple[float, float]:
        """Width and height in inches."""

    def svg(self) -> str: ...

    def png(self) -> bytes: ...


@dataclass(frozen=True, eq=False)
class Figure:
    """`label` is "Figure 1", and `alt` describes the picture. Renderers put "Note." before the `note`."""

    picture: Picture
    label: str = ""
    title: Text | None = None
    note: Text | None = None
    alt: str = ""
    anchor: str = ""


Part: TypeAlias = Heading | Paragraph | Bullets | Code | Table | Figure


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
    title: str = ""

    def document(self) -> Document:
        return self
