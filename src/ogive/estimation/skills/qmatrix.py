"""The Q-matrix, which says what skills each item needs: reading it, and whether it identifies the model."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Bools
from ogive.data.itemtables import named, rows_by_item
from ogive.data.labels import as_code, parse, shown
from ogive.densities.patterns import MOST_SKILLS
from ogive.display.doubts import Doubt
from ogive.display.text import counted, listing
from ogive.errors import DataError, ModelError

Rows: TypeAlias = list[tuple[str | None, Any]]
_COLUMNS = ("probability", "se", "class")
"""These stand beside the skills in the table of patterns."""


@dataclass(frozen=True, eq=False)
class QMatrix:
    skills: tuple[str, ...]
    items: tuple[str, ...]
    needs: Bools
    """(items, skills)."""

    @classmethod
    def of(cls, source: Any, items: Sequence[str]) -> QMatrix:
        """From a path, a table, an array, or a dict from skill to items. Rows for other items are ignored."""
        if isinstance(source, Mapping):
            skills, rows = _listed(source, items)
        elif isinstance(source, list | tuple | np.ndarray):
            skills, rows = _unnamed(source)
        elif isinstance(source, str | os.PathLike) or hasattr(source, "columns"):
            skills, rows = rows_by_item(source, "q_matrix")
        else:
            raise DataError(
                f"`q_matrix` is of the type {type(source).__name__}, but must be a file, a table or an array "
                "with a row for each item and a column for each skill, or a dict from skill to items."
            )
        if set(items) <= set(skills):
            raise DataError("`q_matrix` has the items as its columns. Transpose it, to a row for each item.")
        pairs = named(rows, items, items, "q_matrix")
        _require_skills(skills)
        if twice := [name for name, n in Counter(name for name, _ in pairs).items() if n > 1]:
            raise DataError(f"`q_matrix` has more than one row for {listing(twice)}. Keep one.")
        by_name = dict(pairs)
        if absent := [item for item in items if item not in by_name]:
            raise DataError(
                f"`q_matrix` has no row for {listing(absent)}; its rows are {listing(by_name, 4) or 'none'}. "
                "Give every item a row under its name in the data, or leave such items out with `items`."
            )
        needs = np.array(
            [[_mark(item, *pair) for pair in zip(skills, by_name[item], strict=True)] for item in items]
        )
        if idle := [item for item, row in zip(items, needs, strict=True) if not row.any()]:
            raise DataError(
                f"`q_matrix` gives no skill to {listing(idle)}. Give every item at least one, or leave such "
                "items out with `items`."
            )
        if unused := [skill for skill, column in zip(skills, needs.T, strict=True) if not column.any()]:
            raise DataError(f"In `q_matrix`, no item needs {listing(unused)}. Remove such a skill.")
        return cls(tuple(skills), tuple(items), needs)

    def by_skill(self) -> dict[str, list[str]]:
        return {
            skill: [self.items[item] for item in np.flatnonzero(column)]
            for skill, column in zip(self.skills, self.needs.T, strict=True)
        }


def unidentified(skills: Sequence[str], needs: Bools) -> list[str]:
    """A caution unless the Q-matrix meets the necessary and sufficient conditions of Gu and Xu (2019)."""
    alone, faults = needs & (needs.sum(axis=1, keepdims=True) == 1), []
    if lacking := [skill for skill, own in zip(skills, alone.T, strict=True) if not own.any()]:
        faults.append(f"each skill needs an item that asks for it alone, and {_have(lacking)} none")
    if few := [skill for skill, own in zip(skills, needs.T, strict=True) if own.sum() < 3]:
        faults.append(f"each skill needs three items, and {_have(few)} fewer")
    others = np.delete(needs, alone.argmax(axis=0)[alone.any(axis=0)], axis=0)
    alike: dict[bytes, list[str]] = defaultdict(list)
    for skill, own in zip(skills, others.T, strict=True):
        alike[own.tobytes()] += [skill] * bool(own.any())
    faults += [
        f"beyond one item of a skill's own, {listing(own, MOST_SKILLS)} are always needed together"
        for own in alike.values()
        if len(own) > 1
    ]
    caution = (
        f"{Doubt.UNIDENTIFIED_SKILLS} (Gu & Xu, 2019): {'; '.join(faults)}. Other estimates fit "
        "the answers equally well, so do not rely on the mastery of these skills. Add items or merge skills."
    )
    return [caution] if faults else []


def _have(skills: Sequence[str]) -> str:
    return f"{listing(skills, MOST_SKILLS)} {'have' if skills[1:] else 'has'}"


def _listed(source: Mapping[Any, Any], items: Sequence[str]) -> tuple[list[str], Rows]:
    members = []
    for skill, own in source.items():
        names = [own] if isinstance(own, str) or not isinstance(own, Iterable) else own
        marks = own if isinstance(own, Mapping) else dict.fromkeys(map(str, names), 1)
        members.append({str(name): mark for name, mark in marks.items()})
        if unknown := [name for name in members[-1] if name not in items]:
            raise DataError(
                f"`q_matrix` lists {listing(map(repr, unknown))} under {skill}, but the items are "
                f"{listing(items)}. A dict goes from each skill to the names of its items."
            )
    return list(map(str, source)), [(item, [own.get(item, 0) for own in members]) for item in items]


def _unnamed(source: Any) -> tuple[list[str], Rows]:
    cells = np.array(source, dtype=object)
    if cells.ndim != 2:
        raise DataError("An array for `q_matrix` needs a row for each item and a column for each skill.")
    return [f"skill{place + 1}" for place in range(cells.shape[1])], [(None, row) for row in cells.tolist()]


def _require_skills(skills: Sequence[str]) -> None:
    if not 2 <= len(skills) <= MOST_SKILLS:
        remedy = "Merge skills, or fit parts of the test apart" if skills[1:] else 'For one trait, fit "2pl"'
        raise ModelError(
            f"`q_matrix` has {counted(len(skills), 'skill')}, and the DINA model takes 2 to {MOST_SKILLS}. "
            f"{remedy}."
        )
    if taken := [name for name, n in Counter([*skills, *_COLUMNS]).items() if n > 1]:
        raise DataError(
            f"In `q_matrix`, rename the skill {listing(map(repr, taken))}. Each needs a name of its own, "
            f"other than {', '.join(_COLUMNS)}."
        )


def _mark(item: str, skill: str, cell: Any) -> bool:
    label = cell if type(cell) is int else parse(cell)
    if (mark := None if label is None else as_code(label)) not in (0, 1):
        raise DataError(
            f"`q_matrix` has {'nothing' if label is None else shown(label)} for item {item} and skill "
            f"{skill}. Write 1 if the item needs the skill, and 0 if not."
        )
    return mark == 1
