"""The parts of a document as HTML, for a page with a style sheet or for a notebook without one."""

from base64 import b64encode
from html import escape
from typing import assert_never

from ogive.display import apa
from ogive.display.document import (
    Bullets,
    Code,
    Figure,
    Heading,
    Paragraph,
    Part,
    Span,
    Table,
    Text,
    plain,
    spans,
)
from ogive.display.tables import TextColumn, text_columns

_TAGS = {"italic": "i", "bold": "b", "subscript": "sub", "superscript": "sup", "code": "code"}
_PIXELS_PER_INCH = 96
_WORDY = 30
"""A column with longer text than this is kept from being squeezed."""


def element(tag: str, markup: str, attributes: dict[str, str] | None = None) -> str:
    """`markup` in a tag. Attributes are escaped, and empty ones are left out."""
    written = "".join(f' {name}="{escape(value)}"' for name, value in (attributes or {}).items() if value)
    return f"<{tag}{written}>{markup}</{tag}>"


def inline(text: Text) -> str:
    """`text` escaped, with its styles as tags."""
    return escape(plain(text)) if isinstance(text, str) else "".join(map(_span, spans(text)))


def block(part: Part, *, embedded: bool = False) -> str:
    """One part. `embedded` in another program's page, it takes small headings and aligns its own cells."""
    match part:
        case Heading(text, level):
            return element(f"h{min(level + (3 if embedded else 1), 6)}", inline(text))
        case Paragraph(text, role):
            return element("p", inline(text), {"class": "" if role == "body" else role})
        case Bullets(texts):
            return element("ul", "".join(element("li", inline(text)) for text in texts)) if texts else ""
        case Code(text):
            return element("pre", inline(text), {"tabindex": "0"})
        case Table():
            return _captioned(part, *_table(part, embedded))
        case Figure():
            return _captioned(part, _image(part))
        case _:
            assert_never(part)


def _span(span: Span) -> str:
    markup = escape(span.text)
    for style, tag in _TAGS.items():
        if getattr(span, style):
            markup = element(tag, markup)
    return markup


def _captioned(part: Table | Figure, body: str, omitted: str = "") -> str:
    lines = [inline(line) for line in (Span(part.label, bold=True), part.title or "")]
    caption = "<br/>".join(line for line in (lines[0], lines[1] and element("span", lines[1])) if line)
    notes = [block(Paragraph(note, "note")) for note in (omitted, apa.note(part.note)) if note]
    markup = (caption and element("figcaption", caption)) + body + "".join(notes)
    return element("figure", markup, {"id": part.anchor}) if caption or part.anchor else markup


def _image(figure: Figure) -> str:
    # As an image, an SVG keeps its ids and styles to itself and can run nothing.
    source = b64encode(figure.picture.svg().encode()).decode()
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in figure.picture.size)
    return (
        f'<img alt="{inline(figure.alt)}" width="{width}" height="{height}" '
        f'src="data:image/svg+xml;base64,{source}"/>'
    )


def _table(table: Table, embedded: bool) -> tuple[str, str]:
    """The table, and a line on any rows left out."""

    def cells(tag: str, scope: str, column: TextColumn, texts: list[Text]) -> list[str]:
        side = "right" if column.numeric else "left"
        wordy = scope == "col" and any(len(plain(text)) > _WORDY for text in column.cells)
        kind = ' class="n"' if column.numeric else ' class="long"' * wordy
        opening = (
            tag + f' scope="{scope}"' * bool(scope) + (f' style="text-align:{side}"' if embedded else kind)
        )
        return [f"<{opening}>{inline(text)}</{tag}>" for text in texts]

    (stub, *rest), omitted = text_columns(table)
    head = "".join(cells("th", "col", column, [column.header])[0] for column in (stub, *rest))
    columns = [cells("th", "row", stub, stub.cells)]
    columns += [cells("td", "", column, column.cells) for column in rest]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    markup = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    if embedded:
        return markup, omitted
    # A wide table scrolls, which a keyboard can do only once it has the focus.
    name = table.label or plain(table.title or "Table")
    scrolling = {"class": "scroll", "tabindex": "0", "role": "group", "aria-label": name}
    return element("div", markup, scrolling), omitted
