"""A report carries its own checksum and those of its figures, out of sight, in a comment at its very end.

That is how a later run knows that it may replace the file: ogive wrote it, and nobody has edited it since.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from ogive.reporting.folder import checksum, unchanged

_MARK = b"ogive checksums "
_COMMENTS = {".html": b"<!-- %b -->\n", ".md": b"\n<!-- %b -->\n", ".tex": b"%% %b\n"}
_RECORD = re.compile(rb"\{.*\}")


def sealed(files: Mapping[str, bytes], name: str) -> dict[str, bytes]:
    """A writer's `files` by name, the main one as `name`."""
    record = json.dumps({key: checksum(content) for key, content in files.items()}).encode()
    main = _with_comment(files[""], record, Path(name).suffix)
    return {key or name: content if key else main for key, content in files.items()}


def replaceable(path: Path) -> set[str]:
    """The names of the report at `path` and of its figures, as far as they are as ogive wrote them."""
    if not path.is_file() or path.is_symlink():
        return set()
    content = path.read_bytes()
    if not (found := _RECORD.match(content.rpartition(_MARK)[2])):
        return set()
    try:
        checksums = json.loads(found[0])
    except ValueError:
        return set()
    body = _without_comment(content, found[0], path.suffix)
    if checksums.get("") != checksum(body) or _with_comment(body, found[0], path.suffix) != content:
        return set()
    return {path.name} | unchanged(path.parent, checksums)


def _with_comment(body: bytes, record: bytes, suffix: str) -> bytes:
    if template := _COMMENTS.get(suffix.lower()):
        return body + template % (_MARK + record)
    # A Word file is a ZIP archive, whose last two bytes give the length of its comment.
    return body[:-2] + len(_MARK + record).to_bytes(2, "little") + _MARK + record


def _without_comment(content: bytes, record: bytes, suffix: str) -> bytes:
    if template := _COMMENTS.get(suffix.lower()):
        return content.removesuffix(template % (_MARK + record))
    return content.removesuffix(_MARK + record)[:-2] + bytes(2)
