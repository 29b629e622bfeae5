"""Figures as files beside a text file."""

import re
import zlib

from ogive.display.document import Document, Figure


def figure_files(document: Document, name: str) -> dict[Figure, str]:
    """A file name for each figure that needs no quoting, and that no other report in the folder would use."""
    stem, _, suffix = name.rpartition(".")
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", stem).strip("-")[:80]
    if safe != stem:
        safe = f"{safe or 'report'}-{zlib.crc32(stem.encode(errors='backslashreplace')):08x}"
    figures = [part for part in document.parts if isinstance(part, Figure)]
    return {figure: f"{safe}-{suffix}-figure-{k}.png" for k, figure in enumerate(figures, 1)}
