"""The file that lets a survey resume: a heading, then a line of JSON for each row. It only ever grows."""

import hashlib
import json
import os
import pickle
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from ogive.data.limits import MAX_BYTES
from ogive.errors import DataError

Row: TypeAlias = dict[str, Any]

HEADING = b'{"format": "ogive survey"}\n'
_CSV_HEADING = b"table,status,n_persons,n_items,"


def is_results(path: Path) -> bool:
    """Whether this is some survey's results file, or its table saved as CSV."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(100).startswith((HEADING, _CSV_HEADING))
    return False


def fingerprint(value: object) -> str:
    """Text that differs whenever `value` does. A `Path` stands for its content."""
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return hashlib.sha256(repr(list(map(fingerprint, value))).encode()).hexdigest()
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    with suppress(OSError, pickle.PicklingError, TypeError, AttributeError):
        if not isinstance(value, Path):
            return hashlib.sha256(pickle.dumps(value)).hexdigest()
        if value.is_file() and value.stat().st_size <= MAX_BYTES:
            with value.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return uuid.uuid4().hex  # What cannot be compared counts as changed.


@contextmanager
def journal(path: Path | None) -> Iterator[tuple[dict[str, Row], Callable[[str, Row], None]]]:
    """The rows that `path` holds already, by key, and `keep(key, row)` to add one."""
    if path is None:
        yield {}, lambda key, row: None
        return
    if os.path.lexists(path) and not path.is_file():
        raise DataError(f"`results` names {path}, which is not a file. Give a name such as survey.jsonl.")
    try:
        file = path.open("a+b")
    except OSError as error:
        raise DataError(f"`results` names {path}, which cannot be written: {error.strerror}.") from error
    with file:
        file.seek(0)
        if not HEADING.startswith(start := file.read(len(HEADING))):
            raise DataError(f"`results` names {path}, which is not a survey's results. Give a new name.")
        rows = {}
        for line in file:
            with suppress(ValueError, KeyError, TypeError):  # A torn line: its table is done again.
                entry = json.loads(line)
                rows[entry["key"]] = dict(entry["row"])
        file.write(HEADING[len(start) :])
        file.flush()

        def keep(key: str, row: Row) -> None:
            # The line break comes first, which also closes any line that an interruption tore.
            file.write(b"\n" + json.dumps({"key": key, "row": row}).encode())
            file.flush()

        yield rows, keep
