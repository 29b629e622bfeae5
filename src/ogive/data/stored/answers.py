"""Unscored answers in parts, behind the interface of those in memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive.arrays import Ints
from ogive.data.answers import LongAnswers, Scorer, WideAnswers
from ogive.data.cells import Cells, StoredCells, spread
from ogive.data.responses import Label
from ogive.data.stored.shelf import Shelf


@dataclass(frozen=True, eq=False)
class StoredAnswers:
    """A part may lack some items, and have the others in any order."""

    names: tuple[str, ...]
    orders: list[tuple[Label, ...] | None]
    parts: Shelf[WideAnswers | LongAnswers]
    part_tallies: Sequence[dict[str, Counter[Label]]]
    origins: Sequence[str]
    """For each part, a phrase that says where its rows are counted from."""

    def tallies(self, missing: Collection[Label]) -> list[Counter[Label]]:
        """The `missing` codes are those that the parts were tallied without."""
        totals: dict[str, Counter[Label]] = {name: Counter() for name in self.names}
        for tallies in self.part_tallies:
            for name, tally in tallies.items():
                totals[name].update(tally)
        return list(totals.values())

    def place(self, item: int, label: Label) -> str:
        name = self.names[item]
        part = next(i for i, tallies in enumerate(self.part_tallies) if label in tallies.get(name, ()))
        (found,) = self.parts.only([part]).map(lambda own: own.place(own.names.index(name), label))
        return f"{found} {self.origins[part]}".strip()

    def scored(self, score: Scorer) -> Cells:
        position = {name: j for j, name in enumerate(self.names)}
        return StoredCells.of(self.parts.derived(partial(_scored, position, score), costly=True))


def _scored(position: dict[str, int], score: Scorer, part: WideAnswers | LongAnswers) -> Cells:
    targets: Ints = np.array([position[name] for name in part.names])
    return spread(part.scored(lambda item, label: score(int(targets[item]), label)), targets, len(position))
