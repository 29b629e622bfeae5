"""Which reader a file goes to. Its content decides, since suffixes are often wrong and pipes have none."""

import os
import re

from ogive.data.columns import Sheet
from ogive.data.sources.content import as_utf8, fetch
from ogive.data.sources.delimited import read_delimited
from ogive.data.sources.jsonlines import read_json
from ogive.data.sources.statistical import package_of, read_statistical
from ogive.data.sources.workbooks import read_workbook
from ogive.errors import DataError

_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(rb"(?i)\s*<(!doctype|html|\?xml|table)")
_JSON = re.compile(rb'(\s*(#|//|```).*\n)*\s*(\[\s*)?\{\s*["}]')


def read_file(
    source: str | os.PathLike[str], sheet: str | int | None, header: int | bool | None, topic: str = ""
) -> Sheet:
    check_header(header)
    content, name = fetch(source)
    if content.startswith(_WORKBOOK):
        return read_workbook(content, name, sheet, header, topic)
    if sheet is not None:
        raise DataError(f"{name} is not a workbook, so it has no sheets. Leave out `sheet`.")
    if content.startswith(b"PAR1\x15"):
        from ogive.data.sources.frames import read_parquet

        refuse_header(header, name)
        return read_parquet(content, name)
    if package := package_of(content):
        refuse_header(header, name)
        return read_statistical(content, name, package)
    content = as_utf8(content, name)
    if _MARKUP.match(content):
        raise DataError(f"{name} is a web page or XML, not a table. Download or export the data as CSV.")
    if _JSON.match(content[:10_000]):
        refuse_header(header, name)
        return read_json(content.decode(), name)
    return read_delimited(content, name, header)


def is_delimited(start: bytes) -> bool:
    """Whether a file that starts so goes to the reader of CSV."""
    start = start[:10_000].removeprefix(b"\xef\xbb\xbf")
    return not (
        start.startswith(_WORKBOOK) or package_of(start) or _MARKUP.match(start) or _JSON.match(start)
    )


def check_header(header: int | bool | None) -> None:
    if not (header is None or header is False or (isinstance(header, int) and header >= 1)):
        raise DataError(f"`header` is {header!r}. Give a row number, counted from 1, or False for no header.")


def refuse_header(header: int | bool | None, name: str) -> None:
    if header is not None:
        raise DataError(f"{name} stores its column names, so it has no header row. Leave out `header`.")
