"""Model-based tests of every item against a set of anchors (Thissen, Steinberg & Wainer, 1993).

In the base fit the anchors are shared and all other items are free. An anchor is tested by freeing it, and
any other item by sharing it, so each test changes one item.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.estimation.result import Fit
from ogive.groups.dif.effects import item_effect
from ogive.groups.dif.gaps import Gaps
from ogive.groups.dif.hypotheses import Groups, State
from ogive.groups.dif.wald import p_values, wald_statistics
from ogive.model.model import OK

if TYPE_CHECKING:
    import pandas as pd

_BASE, _FINAL, _SCREENING = 1e-6, 1e-3, 0.05
"""Gains left at which to stop: in the base fit, in a reported test, and in one that only chooses anchors."""
_NUMBERS = ["stat", "stat_nonuniform", "df", "df_nonuniform", "effect", "effect_unsigned", "share", "focal"]


class Sweep:
    """Likelihood-ratio or Wald tests, from a fit in which all items are shared."""

    def __init__(self, pooled: Fit, gaps: Gaps, *, wald: bool) -> None:
        self.model, self.wald = pooled.model, wald
        self.groups = groups = Groups(pooled.estimation)
        self.reasons = dict(zip(self.model.names, self.model.status, strict=True))
        self.places: dict[str, tuple[int, int]] = {}
        """Each testable item's set and row."""
        self.cells: dict[str, Bools] = {}
        testable = groups.slopes | groups.intercepts
        for place, (each, section) in enumerate(zip(self.model.sets, groups.table.sections, strict=False)):
            for row, item in enumerate(each.items.tolist()):
                name, cells = self.model.names[item], np.zeros(len(testable), dtype=bool)
                cells[section.cells[row]] = testable[section.cells[row]]
                if name in gaps.reasons or not cells.any():
                    self.reasons[name] = gaps.reasons.get(name, "its parameters are fixed or tied")
                else:
                    self.places[name], self.cells[name] = (place, row), cells
        fitted = {self.model.names[item] for each in self.model.sets for item in each.items.tolist()}
        self._linking = fitted - set(gaps.partial)
        self._free = np.zeros(len(testable), dtype=bool)
        self._base, self._information = groups.pooled, groups.information(groups.pooled)

    def __call__(self, anchors: set[str], *, final: bool) -> pd.DataFrame:
        """A row for each item. Unless `final`, the figures are just good enough to choose anchors by."""
        import pandas as pd

        self._rebase(anchors)
        rows, reasons = {}, dict(self.reasons)
        for name in self.cells:
            if not (anchors & self._linking) - {name}:
                reasons[name] = "no other item anchors the groups"
            elif isinstance(found := self._test(name, final), str):
                reasons[name] = found
            else:
                rows[name] = found
        table = pd.DataFrame(list(rows.values()), list(rows), _NUMBERS, float).reindex(self.model.names)
        stat, of_slopes, df, slope_df = table.to_numpy().T[:4]
        of_slopes = np.where(slope_df > 0, np.minimum(of_slopes, stat), np.nan)
        of_intercepts = stat - np.nan_to_num(of_slopes)
        p = p_values(self.groups, stat, df)
        for name in table.index[np.isnan(p) & ~np.isnan(stat)]:
            reasons[name] = "too few clusters"
        return table.drop(columns="df_nonuniform").assign(
            p=p,
            stat_uniform=of_intercepts,
            p_uniform=p_values(self.groups, of_intercepts, df - slope_df),
            stat_nonuniform=of_slopes,
            p_nonuniform=p_values(self.groups, of_slopes, slope_df),
            status=[
                f"not testable: {reasons[name]}" if np.isnan(own) else OK
                for name, own in zip(table.index, p, strict=True)
            ],
        )

    def _rebase(self, anchors: set[str]) -> None:
        free = np.zeros(len(self._free), dtype=bool)
        for name in self.cells.keys() - anchors:
            free |= self.cells[name]
        if (free != self._free).any():
            self._base, self._free = self.groups.at(self._refit(free, _BASE)), free
            self._information = self.groups.information(self._base)

    def _refit(self, free: Bools, tolerance: float) -> State:
        if (free == self._free).all():
            return self._base
        return self.groups.maximise(self.groups.hypothesis(free), self._base, self._information, tolerance)

    def _test(self, name: str, final: bool) -> list[float] | str:
        """An item's `_NUMBERS`, or why it has none."""
        groups, cells, tolerance = self.groups, self.cells[name], _FINAL if final else _SCREENING
        without, slopes = self._free & ~cells, cells & groups.slopes
        fits = [freed := self._refit(without | cells, tolerance)]
        if not self.wald:
            fits.append(self._refit(without, tolerance))
            if final and slopes.any():
                fits.append(self._refit(without | (cells & groups.intercepts), tolerance))
            stat, of_slopes = (max(2 * (freed.objective - each.objective), 0) for each in (fits[1], fits[-1]))
        else:
            stat, of_slopes = self._wald(freed, without | cells, np.flatnonzero(cells), final)
        if not all(each.converged for each in fits):
            return "a fit did not converge"
        if np.isnan(stat):
            return "the data do not determine its parameters in every group"
        n_focal = len(groups.focal(cells))
        return [
            stat,
            of_slopes,
            n_focal * cells.sum(),
            n_focal * slopes.sum(),
            *self._effect(name, freed.values),
        ]

    def _wald(self, freed: State, free: Bools, cells: Ints, final: bool) -> tuple[float, float]:
        """The base fit's information is far off for an item that has moved, but screens the others."""
        groups, information = self.groups, self._information
        if moved := freed is not self._base and (final or freed.objective - self._base.objective >= 1):
            freed = groups.at(freed)
            information = groups.updated(information, freed, cells)
        hypothesis = groups.hypothesis(free)
        return wald_statistics(groups, hypothesis, freed, information, cells, refine=moved and final)

    def _effect(self, name: str, values: Floats) -> tuple[float, float, float, int]:
        place, row = self.places[name]
        section = self.groups.table.sections[place]
        own = section.term.plain(values[:, section.cells[row]])
        return item_effect(self.model.sets[place], row, own, values[:, -2:], self.groups.reference)
