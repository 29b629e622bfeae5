"""`Analysis`: the numbers that a report quotes, each computed once, and which of them may be quoted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter

import numpy as np
import pandas as pd

from ogive.data.responses import Responses
from ogive.data.versions import joined
from ogive.diagnostics.answers.item_fit import observed_expected
from ogive.diagnostics.checks.checking import FEWEST_TO_PASS
from ogive.diagnostics.checks.finding import Step
from ogive.diagnostics.checks.result import Checks
from ogive.diagnostics.choice.choosing import choose_model
from ogive.diagnostics.choice.result import Choice
from ogive.diagnostics.classical import Classical, classical
from ogive.display.document import Text
from ogive.display.doubts import Doubt
from ogive.errors import OgiveError, attempt
from ogive.estimation.result import Fit
from ogive.estimation.specifying.sharing import Sharing
from ogive.estimation.status import COLLAPSED
from ogive.families.catalogue import Recipe
from ogive.model.model import HELD, RUNAWAY
from ogive.reporting import forms, totals
from ogive.reporting.plot.pictures import Chart, group_pictures, pictures
from ogive.reporting.quantities import Quantity
from ogive.reporting.sections.prose import series, some, typeset
from ogive.reporting.summary import Summary

MOST_LISTED = 200
"""Past this many items, only the table of estimates has a row for each. The others give distributions."""
_LONGEST_QUOTED = 80
_DOUBTS = {
    Doubt.NO_ORDER: "The answers behaved like multiple-choice options and not like ratings. If "
    "that is what they are, these results mean nothing, and the answers must be scored with their key.",
    Doubt.TRANSPOSED: "The file may have items in its rows and respondents in its columns. "
    "If so, these results mean nothing.",
    Doubt.DISCONNECTED: "The items fall into blocks that no respondent links, so they may not share a scale.",
    Doubt.LIKE_CHANCE: "The items were barely related to one another, so the results may "
    "reflect chance alone.",
    Doubt.SAME_FACTORS: "Some factors correlated almost perfectly, so the answers do not "
    "support telling them apart.",
    Doubt.UNIDENTIFIED_SKILLS: "The Q-matrix does not identify the model, so other estimates may fit the "
    "answers equally well.",
}
"""For each of a fit's notes that puts the whole analysis in doubt, what a reader must hear first."""


@dataclass(frozen=True, eq=False)
class Analysis:
    """`source` names the data, and `command` repeats the run. Both are known at the command line."""

    summary: Summary
    source: str = ""
    command: str = ""
    how: Callable[[Step], str] = attrgetter("call")
    """Spells out a finding's next step."""
    credit: str = ""
    """Where the data come from, if they say."""
    _labels: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def fit(self) -> Fit:
        return self.summary.fit

    @property
    def checks(self) -> Checks:
        return self.summary.checks

    @property
    def several(self) -> bool:
        """Whether the model has factors or skills in place of one trait."""
        return bool(self.fit.model.trait.density.factors)

    @property
    def explainer(self) -> str:
        return "the model" if self.several else "the trait"

    @property
    def scored(self) -> Responses:
        """The answers as points, even where the model is for the options chosen."""
        return self.fit.data.scored or self.fit.data

    @cached_property
    def drawn(self) -> Fit:
        """Everyone's estimates, with the answers that were examined."""
        sample = self.summary.examined
        return self.fit if sample is self.fit else replace(self.fit, data=sample.data)

    @cached_property
    def whole(self) -> Responses:
        """The answers with one column for each item, whatever versions it has."""
        return joined(self.fit.data)

    @cached_property
    def sharing(self) -> Sharing:
        return Sharing.of(self.whole, self.fit.arguments["invariance"], self.fit.arguments["free"])

    @cached_property
    def freed(self) -> dict[str, set[str]]:
        """The items that `free` names, each with its kinds of parameter."""
        return dict(Sharing.of(self.whole, "scalar", self.fit.arguments["free"]).kinds)

    @cached_property
    def has_total(self) -> bool:
        """Whether every item's answers can be added up."""
        return not totals.unordered(self.fit)

    @cached_property
    def total_suffices(self) -> bool:
        """Whether every point, on whichever item, has the same weight in the likelihood."""
        weights = []
        for each in self.fit.model.sets:
            slopes, gains = (
                each.family.sufficient_slopes(each.values),
                (each.points - each.points[:, :1]).T[1:],
            )
            if slopes is None or not gains.all():
                return False
            weights.append((slopes / gains).ravel())
        return bool(np.ptp(np.concatenate(weights)) < 1e-9)

    @cached_property
    def choice(self) -> Choice | str:
        """The fit beside its neighbours, or why there is no comparison."""
        if self.several:
            return "Item models are compared under one trait."
        choice = attempt(lambda: choose_model(self.summary.examined, cross_validate=False))
        return choice if isinstance(choice, str) or len(choice.fits) > 1 else " ".join(choice.remarks)

    @property
    def own_label(self) -> str:
        """What the comparison calls the fit."""
        fits = {} if isinstance(self.choice, str) else self.choice.fits
        return next((label for label, each in fits.items() if each is self.summary.examined), self.fit.title)

    @cached_property
    def classical(self) -> Classical | str:
        if not self.has_total:
            return "They need scores, and options without a key or an order have none."
        try:
            return classical(joined(self.drawn.data.scored or self.drawn.data))
        except OgiveError as error:
            return str(error)

    @cached_property
    def observed(self) -> pd.DataFrame:
        return observed_expected(self.drawn)

    @cached_property
    def charts(self) -> dict[str, Chart]:
        if self.several:
            return pictures(self.drawn, self.checks)
        scores, cuts = self.summary.scores if self.drawn is self.fit else None, self.summary.cuts
        charts = pictures(self.drawn, self.checks, scores=scores, observed=self.observed, cuts=cuts)
        return charts | ({} if self.summary.groups is None else group_pictures(self.summary.groups))

    @cached_property
    def calibrated(self) -> pd.Series[bool]:
        return pd.Series(self.fit.model.calibrated, self.summary.estimates.index)

    @cached_property
    def recipes(self) -> dict[Recipe, list[str]]:
        """The calibrated items that follow each model."""
        found = defaultdict(list)
        for item in np.flatnonzero(self.calibrated):
            found[self.summary.recipes[item]].append(self.fit.data.items[item])
        return dict(found)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """`Fit.items` with `mean` and `peak`, and NaN for a runaway slope and for a b that means nothing."""
        fit, tally = self.fit, self.scored.weighted_tally
        with np.errstate(invalid="ignore"):
            means = tally @ np.arange(tally.shape[1]) / tally.sum(axis=1)
        table = self.summary.estimates.assign(mean=means, peak=fit.model.item_peaks()["information"])
        table.loc[totals.unordered(fit), "mean"] = np.nan
        table.loc[self.marked(RUNAWAY), ["a", "se_a", "peak", "discrimination"]] = np.nan
        for each in (each for each in self.quantities if each.gloss.on_trait):
            located = [prefix + name for name in each.columns for prefix in ("", "se_")]
            table.loc[each.items & ~fit.model.locations_meaningful, located] = np.nan
        return table

    @property
    def quantities(self) -> list[Quantity]:
        return self.summary.quantities

    @cached_property
    def shared(self) -> dict[Quantity, tuple[float, float]]:
        """The estimates that all their items have in common, with a standard error unless they are fixed."""
        table = self.summary.estimates
        return {each: common for each in self.quantities if (common := each.common(table))}

    @property
    def asymptotes(self) -> list[str]:
        return [each.key for each in self.quantities if each.gloss.chance]

    @cached_property
    def common_slope(self) -> bool:
        """Whether the model gives every item one slope, fixed or estimated."""
        return bool(np.nanmin(self.fit.model.slopes) == np.nanmax(self.fit.model.slopes))

    @property
    def binary(self) -> bool:
        return self.scored.tally.shape[1] <= 2

    @property
    def mean(self) -> float:
        """Of the trait, in the group that fixes the scale."""
        trait = self.fit.model.trait
        return float(trait.means[trait.reference])

    @property
    def sd(self) -> float:
        return self.fit.model.reference_sd

    def trait_is_free(self, parameter: str) -> bool:
        """Whether the "mean" or the "sd" is estimated even in the reference group."""
        parameters, trait = self.fit.estimation.solution.parameters, self.fit.model.trait
        cell = parameters.sections[-1].cells[trait.reference, trait.density.names.index(parameter)]
        return bool(parameters.free[cell])

    @cached_property
    def anchored(self) -> list[str]:
        return forms.anchored(self.fit)

    @property
    def unit(self) -> str:
        if self.anchored:
            return "the units of the anchors' scale"
        residual = "residual " * (self.fit.model.conditioning is not None)
        spread = f"{residual}standard deviations of the trait{self._scale_group}"
        return "logits" if self.trait_is_free("sd") else spread

    @property
    def _scale_group(self) -> str:
        if len(self.fit.model.trait.groups) == 1:
            return ""
        return " in each group" if self.fit.model.trait.sds.std() == 0 else " in the reference group"

    @cached_property
    def answered(self) -> tuple[int, float]:
        """How many items the median respondent answered, and the share of all answers that is missing."""
        data = self.fit.data
        answered = data.cells.answered
        weights = (answered > 0) * (1.0 if data.counts is None else data.counts)
        median = np.searchsorted(np.bincount(answered, weights).cumsum(), weights.sum() / 2)
        return int(median), float(1 - np.average(answered, weights=weights) / self.summary.n_items())

    @property
    def partial(self) -> bool:
        """Whether the typical respondent took too little of the test for its information to apply."""
        return self.answered[0] < totals.MOST_OF_THE_TEST * self.summary.n_items(
            self.calibrated.index[self.calibrated]
        )

    @property
    def sd_ran_away(self) -> bool:
        """With every slope fixed, it is the trait's SD that runs away in their place."""
        return self.common_slope and self.trait_is_free("sd") and bool(self.marked(RUNAWAY))

    @cached_property
    def no_precision(self) -> str:
        """Why information and reliability mean nothing for this fit, or "" if they do."""
        if self.sd < COLLAPSED:
            return "the trait had no variance: The items have nothing in common"
        if self.sd_ran_away:
            return (
                "the answers were so nearly perfectly ordered that the trait's standard deviation has no "
                "usable estimate"
            )
        if set(self.marked(RUNAWAY)) - set(self.marked(HELD)):
            return "discriminations without a usable estimate would dominate them"
        return ""

    @property
    def doubts(self) -> list[str]:
        notes = self.fit.notes
        return [text for doubt, text in _DOUBTS.items() if any(note.startswith(doubt) for note in notes)]

    @property
    def small(self) -> bool:
        """Whether respondents are so few that the item estimates are rough."""
        return self.fit.n_persons < FEWEST_TO_PASS

    def marked(self, start: str) -> list[str]:
        """The items whose status has a mark that starts so."""
        pairs = zip(self.fit.model.names, self.fit.model.status, strict=True)
        return [name for name, status in pairs if any(mark.startswith(start) for mark in status.split("; "))]

    @property
    def unplaced(self) -> list[str]:
        """The flat items that would otherwise have a location."""
        located = {
            name
            for each in self.quantities
            if each.gloss.on_trait
            for name in self.estimates.index[each.items]
        }
        return [name for name in self.marked("flat") if name in located]

    def named(self, item: str) -> str:
        """An item in prose: by its wording where that is known and short."""
        wording = self.fit.data.wording.get(item, "")
        if 0 < len(wording) <= _LONGEST_QUOTED:
            return f"\N{LEFT DOUBLE QUOTATION MARK}{wording.removesuffix('.')}\N{RIGHT DOUBLE QUOTATION MARK}"
        return _called(item)

    def counted(self, items: Iterable[str] | None = None) -> str:
        """'eight items', of these rows or of all."""
        return some(self.summary.n_items(items), "item")

    def listed(self, items: Iterable[str], limit: int = 6) -> Text:
        return series(map(_called, items), limit)

    def typeset(self, text: str) -> Text:
        return typeset(text, self.fit.data.items)

    def label(self, kind: str, key: str) -> str:
        """'Table 1' or 'Figure 2'. As APA style asks, numbers follow the order of first mention."""
        number = 1 + sum(each == kind for each, _ in self._labels)
        return self._labels.setdefault((kind, key), f"{kind} {number}")


def _called(item: str) -> str:
    """A bare number would read as a statistic."""
    return f"Item {item}" if item.isdigit() else item
