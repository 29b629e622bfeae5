"""JSON Lines: an object per person or per answer, or an object per person with a map of responses."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Ints
from ogive.data.columns import Column, Sheet
from ogive.data.labels import shown
from ogive.data.limits import check_cells
from ogive.data.sources.arrays import numbered_items
from ogive.data.sources.grid import TextCoder
from ogive.data.sources.naming import named, typed_name
from ogive.display.text import listing
from ogive.errors import DataError

Record: TypeAlias = dict[str, Any]

_MAP_NAMES = ("responses", "answers", "response", "resp", "scores", "results", "items")
_ID_NAME = re.compile(
    r"id|(subject|person|model|student|respondent|participant|user|examinee|submission)[ _-]?(id|name)?|name",
    re.IGNORECASE,
)
_BETWEEN = re.compile(r"(?:[\s,\[\]\ufeff\x1a\x1e]+|(?:#|//|```).*)*")
"""Brackets and commas too, so that one JSON array of objects is read as its lines would be."""


def read_json(text: str, name: str) -> Sheet:
    numbers, records = zip(*_records(text, name), strict=True)
    lines = np.array(numbers)
    if (field := _map_field(records, name)) is None:
        return Sheet(named(_fields(records, lines, name)))
    maps = [
        _responses(record.pop(field, None), line, name) for line, record in zip(lines, records, strict=True)
    ]
    facts = _fields(records, lines, name)
    ids = _ids(facts, lines)
    # A person with no response keeps one row, with no item.
    sizes = np.array([len(each) for each in maps])
    owner = np.repeat(np.arange(len(maps)), np.maximum(sizes, 1))
    columns = [Column("id", ids.values, ids.codes[owner], lines=(at := lines[owner]))]
    for title, cells in (("item", (item for each in maps for item in each)), ("resp", _answers(maps))):
        entries = _column(title, cells, None)
        codes = np.full(len(owner), -1, dtype=entries.codes.dtype)
        codes[sizes[owner] > 0] = entries.codes
        columns.append(Column(title, entries.values, codes, lines=at))
    columns += [Column(c.name, c.values, c.codes[owner], lines=at) for c in facts if c is not ids]
    notes = (f"The field {ids.name} is used as the id.",) if ids.name not in ("id", "subject_id") else ()
    return Sheet(named(columns), notes=notes, listed=True)


def _records(text: str, name: str) -> Iterator[tuple[int, Record]]:
    # Numbers stay as typed, like the cells of a CSV file.
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=str)
    newline, line, counted_to, end = "\n" if "\n" in text else "\r", 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and (start := gap.end()) < len(text):
        line, counted_to = line + text.count(newline, counted_to, start), start
        try:
            record, end = decoder.raw_decode(text, start)
            if not isinstance(record, dict):
                raise ValueError("it is not in braces")
        except (ValueError, RecursionError) as error:
            raise DataError(
                f"Line {line:,} of {name} cannot be read as a JSON object: {getattr(error, 'msg', error)}. "
                "Correct or remove that line."
            ) from error
        yield line, record


def _object(pairs: list[tuple[str, Any]]) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError(f"it has {shown(Counter(key for key, _ in pairs).most_common(1)[0][0])} twice")
    return record


def _map_field(records: Sequence[Record], name: str) -> str | None:
    """The field that holds each person's responses, unless the answers are fields themselves."""
    nested = {key: None for r in records for key, value in r.items() if isinstance(value, dict | list)}
    if known := [key for wanted in _MAP_NAMES for key in nested if key.strip().casefold() == wanted]:
        return known[0]
    keys = {key for record in records for key in record}
    if not nested or len(keys) - len(nested) > 2:
        return None
    if len(nested) > 1:
        raise DataError(
            f"In {name}, any of {listing(map(shown, nested))} could hold the answers. "
            "Name that field 'responses'."
        )
    return next(iter(nested))


def _responses(value: Any, line: int, name: str) -> Record:
    if isinstance(value, list):
        value = dict(zip(numbered_items(len(value)), value, strict=True))
    if value is None or (isinstance(value, dict) and not {dict, list} & set(map(type, value.values()))):
        return value or {}
    raise DataError(
        f"The responses in line {line:,} of {name} must map each item to one answer, "
        'as in {"subject_id": "a", "responses": {"q1": 1, "q2": 0}}.'
    )


def _answers(maps: Iterable[Record]) -> Iterator[Any]:
    return (answer for each in maps for answer in each.values())


def _fields(records: Sequence[Record], lines: Ints, name: str) -> list[Column]:
    flat = [dict(_flattened(record)) for record in records]
    keys = dict.fromkeys(key for record in flat for key in record)
    check_cells(len(flat), len(keys), name)
    return [_column(typed_name(key), [record.get(key) for record in flat], lines) for key in keys]


def _flattened(record: Record) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", each) for inner, each in value.items())
        else:
            yield key, value


def _column(name: str, cells: Iterable[Any], lines: Ints | None) -> Column:
    coder = TextCoder()
    coder.add("" if cell is None else str(cell) for cell in cells)
    return Column(name, *coder.finish(), lines=lines)


def _ids(facts: Sequence[Column], lines: Ints) -> Column:
    """The field named as an id, else one that differs in every object, else the objects' numbers."""
    likely = sorted(
        (c for c in facts if _ID_NAME.fullmatch(c.name)), key=lambda c: "id" not in c.name.lower()
    )
    distinct = [column for column in facts if len(column.values) == len(lines)]
    numbers = Column("id", np.arange(1, len(lines) + 1), np.arange(len(lines)))
    return next(iter([c for c in facts if c.name == "id"] + likely + distinct[:1]), numbers)
