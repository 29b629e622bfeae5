"""What groups share. An item that may differ is split into versions, whose shared parameters are tied."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ogive.arguments import as_list
from ogive.arrays import Bools, Ints
from ogive.data import selection as naming
from ogive.data.cells import from_entries
from ogive.data.inspection.connection import linked_blocks
from ogive.data.responses import Responses
from ogive.data.versions import sources, split_by_group
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.specifying.selection import Selection
from ogive.estimation.specifying.wishes import kind_of
from ogive.families.base import LOGGED
from ogive.model.parts import ItemSet

Free: TypeAlias = str | Iterable[str] | Mapping[str, str | Iterable[str]]

_EVERY, _BUT_SLOPES = "every", "but slopes"
_LEVELS = {"scalar": None, "metric": _BUT_SLOPES, "configural": _EVERY}


@dataclass(frozen=True, eq=False)
class Sharing:
    """The level of invariance, and for each item that may differ between groups, the kinds of parameter."""

    level: str
    kinds: Mapping[str, set[str]]

    @classmethod
    def of(cls, data: Responses, invariance: str, free: Free | None) -> Sharing:
        level = str(invariance).strip().lower()
        if level not in _LEVELS:
            raise ModelError(f"invariance={invariance!r} is not known. Choose {', '.join(_LEVELS)}.")
        asked: dict[str, str | Iterable[str]] = (
            dict(free) if isinstance(free, Mapping) else {_EVERY: () if free is None else free}
        )
        if everywhere := _LEVELS[level]:
            asked[everywhere] = data.items
        kinds = defaultdict(set)
        for kind, items in asked.items():
            if (name := str(kind)) != kind_of(name):
                raise ModelError(f"`free` takes a whole kind of parameter: {kind_of(name)!r}, not {name!r}.")
            wanted = as_list(items)
            for item in naming.select(data.items, wanted, "free", noun="item") if wanted else ():
                kinds[item].add(_kind(str(kind).lower()))
        if kinds and (data.group is None or len(data.group.labels) < 2):
            raise ModelError(
                "`free` and `invariance` let items differ between groups, but the data do not have two "
                "groups. Name their column with `group`."
            )
        return cls(level, dict(kinds))

    def frees(self, item: str, label: str) -> bool:
        """Whether the groups each have their own value of this parameter of `item`."""
        kinds, kind = self.kinds.get(item, ()), _kind(label)
        return _EVERY in kinds or kind in kinds or (_BUT_SLOPES in kinds and kind != "a")

    def split(self, data: Responses, selection: Selection) -> tuple[Responses, Selection, Ints]:
        """The data and the selection by version, and where each selected version's item stood before.

        A version with intercepts of its own is fitted on the categories that its group chose.
        """
        assert data.group is not None
        assert selection.seen is not None
        before = {data.items[item]: place for place, item in enumerate(selection.items.tolist())}
        split = split_by_group(data, self.kinds.keys() & before.keys())
        own = sources(split.items, split.codings)
        reasons = {data.items[item]: reason for item, reason in selection.reasons.items()}
        why = {column: reasons[name] for column, name in enumerate(own) if name in reasons}
        columns, categories, seen, lacking = [], [], [], []
        for column, (name, coding) in enumerate(zip(own, split.codings, strict=True)):
            if name not in before:
                continue
            chosen, by_group = selection.categories[before[name]], selection.seen[before[name]]
            if coding.version:
                answers = split.weighted_tally[column] > 0
                by_group = np.array([label == coding.version.group for label in data.group.labels])
                if not answers.any() or (self.frees(name, "d") and answers.sum() == 1):
                    why[column] = "constant in this group" if answers.any() else "no answers"
                    lacking.append(split.items[column])
                    continue
                if self.frees(name, "d"):
                    chosen = np.pad(answers, (0, len(chosen) - len(answers)))
            columns.append(column)
            categories.append(chosen)
            seen.append(by_group)
        items = np.array(columns)
        cells = split.cells if len(items) == len(own) else split.cells.take_items(items)
        tally = np.zeros((len(items), selection.tally.shape[1]))
        tally[:, : split.weighted_tally.shape[1]] = split.weighted_tally[items]
        notes = [f"Left out where a group's answers do not vary: {listing(lacking)}."] if lacking else []
        by_version = replace(
            selection,
            items=items,
            cells=cells.take_persons(selection.rows),
            tally=tally,
            categories=np.array(categories),
            seen=np.array(seen),
            reasons=why,
            notes=(*selection.notes, self._described(), *notes),
        )
        return split, by_version, np.array([before[own[column]] for column in columns])

    def ties(self, names: Sequence[str], sets: Sequence[ItemSet], parameters: Parameters) -> list[list[int]]:
        """The cells that the versions of an item share. `names` are those of the items in the source."""
        shared = defaultdict(list)
        for item, label, baseline, cell in self._cells(names, sets, parameters):
            if not self.frees(item, label):
                shared[item, label, baseline].append(cell)
        return list(shared.values())

    def require_effect(self, names: Sequence[str], sets: Sequence[ItemSet], parameters: Parameters) -> None:
        """Refuse a `free` that frees nothing, as the items lack that parameter or the model holds it."""
        cells = list(self._cells(names, sets, parameters))
        named: dict[int, str] = {}
        for kind in sorted(set().union(*self.kinds.values()) - {_LEVELS[self.level]}):
            asked = [(item, _kind(label), cell) for item, label, _, cell in cells if kind in self.kinds[item]]
            meant = {cell: f"{own} of {item}" for item, own, cell in asked if kind in (own, _EVERY)}
            if asked and not meant:
                raise ModelError(
                    f"`free` names the parameter {kind!r}, but the model for {asked[0][0]} has "
                    f"{listing(sorted({own for item, own, _ in asked if item == asked[0][0]}))}. "
                    "Give a list of items, or a dict from parameter to items."
                )
            named |= meant
        if named and not (parameters.free & ~parameters.ties.any(axis=1))[list(named)].any():
            raise ModelError(
                "`free` would change nothing, as all that it names is fixed or tied to other items: "
                f"{listing(dict.fromkeys(named.values()))}. Free another parameter, or choose a model that "
                "estimates these for each item."
            )

    def _cells(
        self, names: Sequence[str], sets: Sequence[ItemSet], parameters: Parameters
    ) -> Iterator[tuple[str, str, int, int]]:
        """For each parameter of a version: its item, its label, the option it is measured from, its cell."""
        for each, section in zip(sets if self.kinds else (), parameters.sections, strict=False):
            for item, scores, cells in zip(
                each.items.tolist(), each.scores.tolist(), section.cells.tolist(), strict=True
            ):
                if names[item] in self.kinds:
                    for label, cell in zip(section.term.cell_labels(tuple(scores)), cells, strict=True):
                        yield names[item], label, 0 if each.family.ordered else scores[0], cell

    def _described(self) -> str:
        if self.level == "scalar":
            items = f"{counted(len(self.kinds), 'item')}: {listing(self.kinds)}"
            return f"Each group has its own parameters for {items}."
        shared = "only the slopes" if self.level == "metric" else "no item's parameters"
        return (
            f"Under {self.level} invariance the groups share {shared}. Each group's mean is set to 0, so "
            "means and scores cannot be compared between groups."
        )


def _kind(name: str) -> str:
    """To free a location is to free its intercept."""
    return "d" if kind_of(name) == "b" else kind_of(name).removeprefix(LOGGED)


def unlinked_groups(parameters: Parameters, sets: Sequence[ItemSet], seen: Bools, *, by_slopes: bool) -> Ints:
    """Groups that no chain of shared or fixed intercepts, or slopes, joins to the others.

    `seen` is (items, groups). Slopes carry the unit of the scale from group to group, intercepts its origin.
    """
    links = np.empty(len(seen), dtype=np.intp)
    for each, section in zip(sets, parameters.sections, strict=False):
        links[each.items] = parameters.leader[section.cells[:, 0 if by_slopes else each.family.n_slopes]] + 1
    joins = np.zeros((links.max() + 1, seen.shape[1]), dtype=bool)
    np.logical_or.at(joins, links, seen)
    if joins.all(axis=1).any():
        return links[:0]
    rows, groups = np.nonzero(joins)
    blocks = linked_blocks(from_entries(rows, groups, np.zeros(len(rows), np.int8), joins.shape))
    return blocks[-1] if len(blocks) > 1 else links[:0]
