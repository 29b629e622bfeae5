"""Choosing columns or items by name, by glob or by range."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ogive.data.labels import shown
from ogive.display.text import listing
from ogive.errors import DataError


def select(
    names: Sequence[str], wanted: Iterable[str], option: str, skip: Collection[str] = (), noun: str = "column"
) -> list[str]:
    """The `names` that `wanted` lists, in their own order. Globs and ranges pass over those in `skip`.

    'A1:A5' is a range of names, and '2:6' one of positions from 1. Both include their ends.
    """
    position = {name: j for j, name in enumerate(names)}
    chosen: set[str] = set()
    for text in wanted:
        if text in position:
            chosen.add(text)
            continue
        spanned = _span(text, position, option, noun)
        matches = names[spanned] if spanned else [name for name in names if fnmatchcase(name, text)]
        if not (matches := [name for name in matches if name not in skip]):
            raise _no_such(text, position, option, noun)
        chosen.update(matches)
    return [name for name in names if name in chosen]


def _span(text: str, position: Mapping[str, int], option: str, noun: str) -> slice | None:
    splits = [(text[:i].strip(), text[i + 1 :].strip()) for i, mark in enumerate(text) if mark == ":"]
    for ends in splits:
        if all(end in position for end in ends):
            first, last = (position[end] for end in ends)
        elif all(end.isdecimal() for end in ends):
            first, last = (int(end) - 1 for end in ends)
        else:
            continue
        if not 0 <= first <= last < len(position):
            raise DataError(
                f"`{option}` has the range {shown(text)}, which must run forward within the {noun}s: "
                f"from {shown(next(iter(position)))} (position 1) to {shown(list(position)[-1])} "
                f"(position {len(position)})."
            )
        return slice(first, last + 1)
    for ends in splits:
        if any(end in position for end in ends):
            raise _no_such(next(end for end in ends if end not in position), position, option, noun)
    return None


def _no_such(text: str, names: Collection[str], option: str, noun: str) -> DataError:
    close = [name for name in names if name.casefold() == text.casefold()] or get_close_matches(text, names)
    hint = f"Did you mean {shown(close[0])}?" if close else f"The {noun}s are {listing(names)}."
    return DataError(f"`{option}` names {shown(text)}, but there is no such {noun}. {hint}")
