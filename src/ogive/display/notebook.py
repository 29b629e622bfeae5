"""Documents as an HTML fragment for a notebook."""

import html
from typing import assert_never

from ogive.display.document import (
    Bullets,
    Code,
    Document,
    Figure,
    Heading,
    Paragraph,
    Part,
    Table,
    Text,
    plain,
)
from ogive.display.tables import TextColumn, text_columns


def render(document: Document) -> str:
    # The classes keep MathJax from reading dollar signs in users' text as formulas.
    return f'<div class="ogive tex2jax_ignore mathjax_ignore">{"".join(map(_block, document.parts))}</div>'


def _block(part: Part) -> str:
    match part:
        case Heading(text):
            return _element("h4", text)
        case Paragraph(text):
            return _element("p", text)
        case Bullets(texts):
            return f"<ul>{''.join(_element('li', text) for text in texts)}</ul>" if texts else ""
        case Code(text):
            return _element("pre", text)
        case Table():
            return _table(part)
        case Figure():
            return part.picture.svg()
        case _:
            assert_never(part)


def _element(tag: str, text: Text, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{html.escape(plain(text))}</{tag}>"


def _table(table: Table) -> str:
    def cell(tag: str, text: Text, column: TextColumn) -> str:
        return _element(tag, text, f' style="text-align:{"right" if column.numeric else "left"}"')

    columns, caption = text_columns(table)
    head = "".join(cell("th", column.header, column) for column in columns)
    cells = [[cell("td", text, column) for text in column.cells] for column in columns]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True))
    foot = _element("p", caption) if caption else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{foot}"
