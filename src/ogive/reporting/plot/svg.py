"""A figure as a small SVG element that can stand inside a page beside others."""

from __future__ import annotations

import re
from io import BytesIO
from xml.etree import ElementTree

from matplotlib.figure import Figure

from ogive.reporting.plot.canvas import styled

_ROOT = {
    "xmlns": "http://www.w3.org/2000/svg",
    "font-family": "'DejaVu Sans', Arial, sans-serif",
    "stroke-linejoin": "round",
}
_REFERENCE = re.compile(r"(?:^|(?<=url\())#([^)]+)")
_SPARE_DIGITS = re.compile(r"(\.\d\d)\d+")
_COMMAND = re.compile(r"\s*([A-Za-z])\s*")


def svg(figure: Figure, prefix: str) -> str:
    """Text stays text, every id starts with `prefix`, and no style reaches beyond the element."""
    file = BytesIO()
    with styled():
        figure.savefig(file, format="svg")
    root = ElementTree.fromstring(file.getvalue())
    ids: dict[str, str] = {}

    def renamed(found: re.Match[str]) -> str:
        return "#" + ids.setdefault(found[1], f"{prefix}-{len(ids)}")

    for element in root.iter():
        element.tag, element.tail = _local(element.tag), None
        element[:] = [child for child in element if _local(child.tag) not in ("metadata", "style")]
        given, element.attrib = element.attrib, {}
        if element.tag != "text":
            element.text = None
        for name, value in given.items():
            name = _local(name)
            if name in ("href", "clip-path"):
                value = _REFERENCE.sub(renamed, value)
            elif name in ("d", "x", "y"):
                value = _COMMAND.sub(r"\1", _SPARE_DIGITS.sub(r"\1", value))
            elif name == "style":
                value = re.sub("font-family: [^;]*(; )?", "", value).replace(": ", ":").replace("; ", ";")
            if not value.startswith("rotate(-0 "):
                element.set(name, value)
    for element in root.iter():
        if (name := element.attrib.pop("id", "")) in ids:
            element.set("id", ids[name])
    root.attrib |= _ROOT
    return ElementTree.tostring(root, "unicode").replace("<g />", "")


def _local(name: str) -> str:
    return name.rpartition("}")[2]
