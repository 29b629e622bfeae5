"""A document as one HTML file, which needs nothing else and may fetch nothing."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from itertools import pairwise
from string import Template
from typing import Any

from ogive.display.document import Document, Heading, Part, Text
from ogive.display.html import block, element, inline

_SCRIPTS = ("numbers", "controls", "charts", "reader", "items", "sliders", "pattern", "precision", "start")
"""In the order in which they need each other. They share one module's scope."""
_EXPLORER = Heading("Explore the Model", anchor="explorer")


@dataclass(frozen=True)
class _Section:
    anchor: str
    title: Text
    markup: str
    inner: Sequence["_Section"] = ()


def render(document: Document, explorer: Mapping[str, Any] | None = None) -> bytes:
    """The page. With `explorer`, from `explorer.explorer_data`, its items can be picked and explored.

    The script looks for the table with the anchor "items", and copies the sections with the anchors "method",
    "results" and "references". The explorer follows the section with the anchor "reading", or else the last.
    """
    opening, sections = _divided(document.parts, "section")
    if explorer is not None:
        anchors = [section.anchor for section in sections]
        place = anchors.index("reading") + 1 if "reading" in anchors else len(sections)
        sections.insert(place, _section(_EXPLORER, "explorer", _asset("explorer.html")))
    style, script = _asset("page.css"), "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    page = Template(_asset("page.html")).substitute(
        title=inline(document.title or "Report"),
        contents=_contents(sections),
        body="\n".join([opening, *(section.markup for section in sections)]),
        # With no "<" in it, no text can end the element or open a comment.
        data=json.dumps(explorer, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )
    return page.encode()


def _divided(parts: Sequence[Part], path: str) -> tuple[str, list[_Section]]:
    """The markup before the first heading, and a section for each heading that no earlier one holds."""
    starts = [*_starts(parts), len(parts)]
    sections = []
    for number, (start, end) in enumerate(pairwise(starts), 1):
        heading = parts[start]
        assert isinstance(heading, Heading)
        anchor = heading.anchor or f"{path}-{number}"
        sections.append(_section(heading, anchor, *_divided(parts[start + 1 : end], anchor)))
    return "\n".join(map(block, parts[: starts[0]])), sections


def _starts(parts: Sequence[Part]) -> Iterator[int]:
    level = None
    for place, part in enumerate(parts):
        if isinstance(part, Heading) and (level is None or part.level <= level):
            level = part.level
            yield place


def _section(heading: Heading, anchor: str, opening: str, inner: Sequence[_Section] = ()) -> _Section:
    markup = "\n".join([block(heading), opening, *(section.markup for section in inner)])
    return _Section(anchor, heading.text, element("section", markup, {"id": anchor}), inner)


def _contents(sections: Sequence[_Section], depth: int = 2) -> str:
    entries = [
        element("a", inline(section.title), {"href": f"#{section.anchor}"})
        + _contents(section.inner, depth - 1)
        for section in sections
    ]
    return element("ol", "".join(element("li", entry) for entry in entries)) if entries and depth else ""


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
