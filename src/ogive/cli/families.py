"""The --families option, which every command takes: item families from a Python file of the user's."""

from __future__ import annotations

import runpy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import ogive
from ogive.errors import OgiveError

if TYPE_CHECKING:
    from ogive.families.catalogue import Recipe

OPTION = "--families"
FILES: dict[str, list[Recipe]] = {}
"""The running command's files, and the families that each makes."""


@contextmanager
def with_families(arguments: Sequence[str]) -> Iterator[list[str]]:
    """The other arguments, while the families are known."""
    words, others = iter(arguments), []
    try:
        for word in words:
            option, equals, file = word.partition("=")
            if option == OPTION:
                file = file if equals else next(words, "")
                FILES[file] = _made_by(file)
            else:
                others.append(word)
        yield others
    finally:
        FILES.clear()


def family(name: str) -> str | Recipe:
    """The user's family of that name, in any letter case, or else the name."""
    return next((each for each in _own() if each.name.lower() == name.lower()), name)


def load(path: str) -> ogive.Model:
    return ogive.load(path, _own())


def _own() -> list[Recipe]:
    return [each for made in FILES.values() for each in made]


def _made_by(file: str) -> list[Recipe]:
    from ogive.families.catalogue import Recipe

    remedy = "Give a Python file with a line such as: cloglog = ogive.custom_family('cloglog', probability)"
    if not (path := Path(file).expanduser()).is_file():
        raise OgiveError(f"{OPTION} names {file!r}, which is no file. {remedy}")
    try:
        values = runpy.run_path(str(path)).values()
    except Exception as error:  # The user's code can raise anything.
        raise OgiveError(f"{file} stopped with {type(error).__name__}: {error}") from None
    if not (made := [each for each in values if isinstance(each, Recipe)]):
        raise OgiveError(f"{file} makes no family. {remedy}")
    return made
