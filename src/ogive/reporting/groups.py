"""`GroupComparison`: what a report tests when the data have groups, within what it can afford."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ogive.arrays import Ints
from ogive.data.responses import Factor, Label, Responses
from ogive.data.sampling import persons_of
from ogive.data.versions import joined
from ogive.densities.normal import Z_95
from ogive.display import apa
from ogive.display.text import counted, listing
from ogive.errors import attempt
from ogive.estimation.result import Fit
from ogive.groups.dif.analysis import dif_analysis
from ogive.groups.dif.result import METHODS, DifAnalysis
from ogive.groups.invariance import invariance
from ogive.groups.linking.stability import Stability, stability
from ogive.reporting import totals
from ogive.reporting.forms import group_name

FEWEST = 30
"""A smaller group takes no part in the tests, where it would only keep items from being tested."""
MOST_GROUPS = 30
_MOST_BY_MODEL = 400, 5e6
"""Of the items' categories times the groups, and times the persons, for likelihood-ratio or Wald tests."""
_MOST_REFITTED = 1_500, 5e7
"""The same, for models with parameters by group."""
_MOST_LINES = 4
_FEWEST_TO_PLOT = 8
_PASSED_ON = "priors", "fixed", "tied", "max_passes"


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """Where an analysis is left out, a sentence on why stands in its place."""

    fit: Fit
    group: Factor

    @classmethod
    def of(cls, fit: Fit) -> GroupComparison | None:
        group = fit.data.group
        return cls(fit, group) if group is not None and len(fit.model.trait.groups) > 1 else None

    @cached_property
    def sizes(self) -> pd.Series[int]:
        data, labels = self.fit.data, self.group.labels
        present = (data.cells.answered > 0) * (1.0 if data.counts is None else data.counts)
        sizes = np.bincount(self.group.codes, present, len(labels)).round().astype(int)
        return pd.Series(sizes, pd.Index(labels, name="group"))

    @property
    def reference(self) -> Label:
        return self.fit.model.trait.groups[self.fit.model.trait.reference]

    @property
    def comparable(self) -> bool:
        """Whether the fit puts the groups on one scale."""
        return str(self.fit.arguments["invariance"]).strip().lower() == "scalar"

    @property
    def too_small(self) -> list[Label]:
        return list(self.sizes.index[self.sizes < FEWEST])

    @property
    def collapsed(self) -> list[Label]:
        """The groups whose persons are too few or too alike for a usable mean and SD."""
        return self.fit.lost_groups

    @cached_property
    def adds_up(self) -> bool:
        """Whether the flagged items have an effect on a total that means something."""
        return not isinstance(self.freed, str) and not totals.unordered(self.fit)

    @cached_property
    def traits(self) -> pd.DataFrame:
        """Each group's `n`, and the mean and SD of the fit with their 95% intervals."""
        table = _with_intervals(self.fit.latent)
        table.insert(0, "n", self.sizes)
        return table

    @cached_property
    def dif(self) -> DifAnalysis | str:
        if isinstance(data := self._tested, str):
            return data
        asked = self.fit.arguments
        method = "lr" if self._within(_MOST_BY_MODEL) else "mh"
        options = {name: asked[name] for name in _PASSED_ON}
        found = attempt(lambda: dif_analysis(data, asked["model"], method, self._tested_reference, **options))
        if not isinstance(found, str) and found.items["p"].isna().all():
            return (
                f"No item could be tested ({found.items['status'].iloc[0].removeprefix('not testable: ')})."
            )
        return found

    @cached_property
    def freed(self) -> DifAnalysis | str:
        """`dif`, where it flags items and the model that sets them free has been fitted."""
        if isinstance(dif := self.dif, str) or not dif.flagged:
            return ""
        if not self._within(_MOST_REFITTED):
            return "The data are too large to refit with parameters by group in a report."
        if isinstance(fit := attempt(lambda: dif.fit), str):
            return fit
        return dif if fit.converged else "The model with those items set free did not converge."

    @cached_property
    def freed_traits(self) -> pd.DataFrame | None:
        """Like `traits` with the flagged items set free, if that is on the same scale."""
        if isinstance(freed := self.freed, str) or freed.reference != self.reference:
            return None
        return None if self.fit.arguments["anchors"] is not None else _with_intervals(freed.fit.latent)

    @cached_property
    def invariance(self) -> pd.DataFrame | str:
        if isinstance(data := self._tested, str):
            return data
        if not self._within(_MOST_REFITTED):
            return "The data are too large to refit with parameters by group in a report."
        asked = self.fit.arguments
        options = {name: asked[name] for name in (*_PASSED_ON, "free")}
        return attempt(lambda: invariance(data, asked["model"], reference=self._tested_reference, **options))

    @cached_property
    def stability(self) -> Stability | str:
        """Two groups fitted apart and linked, where that shows more than the tests of a few items do."""
        data = self._tested
        if isinstance(data, str) or (self.sizes >= FEWEST).sum() > 2 or len(data.items) < _FEWEST_TO_PLOT:
            return ""
        if not self._within(_MOST_BY_MODEL):
            return ""
        asked, first = self.fit.arguments, self._tested_reference
        pair = [first, *(label for label in self.sizes.index if label not in (first, *self.too_small))]
        options = {name: asked[name] for name in _PASSED_ON}
        return attempt(lambda: stability(data, asked["model"], groups=pair, **options))

    @property
    def rejected(self) -> bool:
        """Whether a joint test finds that the items differ between the groups."""
        return not isinstance(table := self.invariance, str) and bool((table["verdict"] == "rejected").any())

    @property
    def record(self) -> dict[str, object]:
        """For results.json."""
        dif, levels = self.dif, self.invariance
        return {
            "variable": self.group.name,
            "reference": self.reference,
            "comparable": self.comparable,
            "latent": self.traits,
            "latent_with_flagged_items_free": self.freed_traits,
            "too_small_to_test": self.too_small,
            "invariance": {"left_out": levels}
            if isinstance(levels, str)
            else {"level": levels.attrs["level"], "table": levels},
            "dif": {"left_out": dif}
            if isinstance(dif, str)
            else {
                name: getattr(dif, name) for name in ("method", "reference", "flagged", "anchors", "settled")
            }
            | {"test_effect": dif.test_effect if self.adds_up else None, "items": dif.items},
        }

    def lines(self) -> list[str]:
        """For the terminal."""
        dif = self.dif
        if isinstance(dif, str):
            return [self._means(), f"Items were not tested for DIF. {dif}"]
        tested = counted(int(dif.items["p"].notna().sum()), "tested item")
        found = (
            f"{len(dif.flagged)} of {tested} ({listing(dif.flagged, 4)})"
            if dif.flagged
            else f"none of {tested}"
        )
        lines = [self._means(), f"DIF by {METHODS[dif.method]} tests: {found}."]
        if self.adds_up:
            label, effect = self.largest_test_effect()
            lines.append(f"That moves the expected total of {group_name(label)} by {effect:+z.2f} points.")
        elif not dif.flagged and self.rejected:
            lines[-1] += " Taken together, the items do differ."
        if self.too_small:
            lines.append(f"Too small to test: {listing(map(group_name, self.too_small), 3)}.")
        return lines

    def largest_test_effect(self) -> tuple[Label, float]:
        """The focal group whose expected total the flagged items move most, and by how many points."""
        assert not isinstance(self.freed, str)
        signed = self.freed.test_effect["signed"]
        place = int(signed.abs().argmax())
        return signed.index[place], float(signed.iloc[place])

    def _means(self) -> str:
        if not self.comparable:
            return "The model sets every group's mean to 0, so means and scores cannot be compared."
        traits = self.traits
        if len(traits) > _MOST_LINES:
            low, high = (
                f"{traits['mean'][at]:z.2f} ({group_name(at)})"
                for at in traits["mean"].agg(["idxmin", "idxmax"])
            )
            return f"The means of {len(traits):,} groups run from {low} to {high}."
        each = (
            f"{row['mean']:z.2f} for {group_name(label)} ("
            + (
                f"SE {row['se_mean']:.2f}"
                if row["se_mean"] > 0
                else "no variance"
                if label in self.collapsed
                else "reference"
            )
            + f", n {row['n']:,.0f})"
            for label, row in traits.iterrows()
        )
        return f"Means: {'; '.join(each)}."

    @cached_property
    def _tested(self) -> Responses | str:
        """The answers of the groups that are large enough."""
        kept = np.flatnonzero(self.sizes >= FEWEST)
        if len(kept) < 2:
            return f"The tests need two groups of at least {FEWEST} respondents."
        if len(kept) > MOST_GROUPS:
            return f"A report tests up to {MOST_GROUPS} groups, and there are {apa.count(len(kept))}."
        data = joined(self.fit.data.scored or self.fit.data)
        return _of_groups(data, kept) if self.too_small else data

    @property
    def _tested_reference(self) -> Label:
        largest = self.group.labels[int(self.sizes.argmax())]
        return largest if self.reference in self.too_small else self.reference

    def _within(self, limits: tuple[float, float]) -> bool:
        data = self._tested
        assert not isinstance(data, str)
        categories = np.count_nonzero(data.tally)
        work = categories * int(data.cells.answered.sum()) / len(data.items)
        return bool(categories * (self.sizes >= FEWEST).sum() <= limits[0] and work <= limits[1])


def _with_intervals(latent: pd.DataFrame) -> pd.DataFrame:
    """As in `Fit.intervals`, that of the SD is made on its logarithm."""
    mean, sd = latent["mean"], latent["sd"]
    reach, ratio = Z_95 * latent["se_mean"], np.exp((Z_95 * latent["se_sd"] / sd).clip(upper=700))
    return latent.assign(
        mean_lower=mean - reach, mean_upper=mean + reach, sd_lower=sd / ratio, sd_upper=sd * ratio
    )


def _of_groups(data: Responses, kept: Ints) -> Responses:
    group = data.group
    assert group is not None
    rows = np.flatnonzero(np.isin(group.codes, kept))
    labels = tuple(group.labels[place] for place in kept)
    return replace(
        persons_of(data, rows), group=Factor(group.name, labels, np.searchsorted(kept, group.codes[rows]))
    )
