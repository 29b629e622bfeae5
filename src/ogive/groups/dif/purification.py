"""Flags, and the search for anchors that are free of DIF themselves (Candell & Drasgow, 1988)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ogive.diagnostics.multiplicity import false_discovery

if TYPE_CHECKING:
    import pandas as pd

MOST_ROUNDS = 10


@dataclass(frozen=True)
class Purified:
    anchors: set[str]
    rounds: int
    settled: bool
    notes: tuple[str, ...] = ()


def with_flags(table: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """A flag needs a small adjusted p value and an effect that `matters`."""
    adjusted = false_discovery(table["p"].to_numpy(float))
    return table.assign(p_adjusted=adjusted, flagged=(adjusted < alpha) & table["matters"].to_numpy(bool))


def worst(table: pd.DataFrame) -> set[str]:
    """The flagged items, but at most half of those tested: the majority defines what the groups share."""
    ranked = table[table["flagged"]].sort_values(["p", "stat"], ascending=[True, False], kind="stable")
    return set(ranked.index[: int(table["p"].notna().sum()) // 2])


def purified(test: Callable[[set[str]], pd.DataFrame], candidates: set[str]) -> Purified:
    """Test, take the flagged items out of the anchors, and repeat until they stay the same."""
    tried = [candidates]
    while True:
        table = test(tried[-1])
        anchors = candidates - worst(table)
        if anchors == tried[-1]:
            return Purified(anchors, len(tried), True)
        if anchors in tried:
            cycle = tried[tried.index(anchors) :]
            note = "Purification went round in a cycle. The anchors are the items that stayed throughout it."
            return Purified(set.intersection(*cycle) or anchors, len(tried), False, (note,))
        if len(tried) == MOST_ROUNDS:
            note = f"Purification had not settled after {MOST_ROUNDS} rounds. The anchors are the last found."
            return Purified(anchors, len(tried), False, (note,))
        tried.append(anchors)
