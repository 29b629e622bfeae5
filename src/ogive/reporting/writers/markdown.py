"""A document as GitHub Flavored Markdown."""

import re
from dataclasses import replace
from typing import assert_never

from ogive.display import apa
from ogive.display.document import (
    Bullets,
    Code,
    Document,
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
from ogive.display.tables import text_columns
from ogive.reporting.writers.companions import figure_files

# Markup anywhere in a line, with what GitHub would take for a formula or the start of a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]|:(?=//)|(?<=www)\.")
# Markup only at the start of a line: where its backslash goes.
_LIST_OR_RULE = re.compile(r"^(?=[-+=])|^\d+(?=[.)](?: |$))")
_ESCAPED_LINK = re.compile(r"https\\://[\w./()\\-]*\w(?!\S)")


def render(document: Document, name: str = "report.md") -> dict[str, bytes]:
    """The text of the file `name`, under the key "", and the figures that go beside it."""
    files = figure_files(document, name)
    blocks = [f"# {_line(document.title)}"] if document.title else []
    blocks += [_block(part, files, depth=1 if document.title else 0) for part in document.parts]
    text = "\n\n".join(filter(None, blocks)) + "\n"
    return {"": text.encode(), **{file: figure.picture.png() for figure, file in files.items()}}


def _block(part: Part, files: dict[Figure, str], depth: int) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * min(level + depth, 6)} {_line(text)}"
        case Code(text) | Paragraph(text, "code"):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", plain(text)))])
            return f"{fence}\n{plain(text)}\n{fence}"
        case Paragraph(text, "reference"):
            return _ESCAPED_LINK.sub(lambda link: "<" + link[0].replace("\\", "") + ">", _line(text))
        case Paragraph(text):
            return _line(text)
        case Bullets(texts):
            return "\n".join(f"- {_line(text)}" for text in texts)
        case Table():
            return _captioned(part, _table(part))
        case Figure():
            return _captioned(part, f"![{_line(part.alt)}]({files[part]})")
        case _:
            assert_never(part)


def _captioned(part: Table | Figure, body: str) -> str:
    title = [replace(span, italic=True) for span in spans(part.title or "")]
    blocks = _line(Span(part.label, bold=True)), _line(title), body, _line(apa.note(part.note))
    return "\n\n".join(filter(None, blocks))


def _table(table: Table) -> str:
    columns, omitted = text_columns(table)
    padded = []
    for column in columns:
        header, *cells = (_inline(cell) for cell in (column.header, *column.cells))
        # Padded for those who read the source, unless a long cell would push the others out of sight.
        width = min(40, max(4, len(header), *map(len, cells)))
        rule = "-" * (width - 1) + ":" if column.numeric else ":" + "-" * (width - 1)
        pad = str.rjust if column.numeric else str.ljust
        padded.append([pad(cell, width) for cell in (header, rule, *cells)])
    grid = "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))
    return f"{grid}\n\n{omitted}" if omitted else grid


def _line(text: Text) -> str:
    return _LIST_OR_RULE.sub(r"\g<0>\\", _inline(text).strip(" "), count=1)


def _inline(text: Text) -> str:
    pieces = spans(text)
    written = ""
    for k, span in enumerate(pieces, 1):
        written += _span(span, written[-1:], pieces[k] if k < len(pieces) else Span(" "))
    return written


def _span(span: Span, before: str, after: Span) -> str:
    """Markdown's own marks where they are sure to be read as such, and HTML's tags elsewhere."""
    text = _MARKUP.sub(r"\\\g<0>", span.text)
    if span.code:
        simple = before != "`" and span.text == span.text.strip() and not set(span.text) & set("`|")
        text = f"`{span.text}`" if simple else f"<code>{text}</code>"
    tags = ["sub"] * span.subscript + ["sup"] * span.superscript
    if not tags and before != "*" and text[0].isalnum() and _closes(text[-1], after):
        stars = "*" * (span.italic + 2 * span.bold)
        return f"{stars}{text}{stars}"
    for tag in ["em"] * span.italic + ["strong"] * span.bold + tags:
        text = f"<{tag}>{text}</{tag}>"
    return text


def _closes(last: str, after: Span) -> bool:
    return last.isalnum() or (last in ".,:?)" and after.text[0] == " " and after == Span(after.text))
