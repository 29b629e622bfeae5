"""The answer first: what was fitted to whom, how well the test measures, and which items need attention."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ogive.diagnostics.checks.checking import check
from ogive.diagnostics.checks.result import Checks
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph
from ogive.display.text import counted, listing
from ogive.model.model import OK
from ogive.scoring.scores import empirical_reliability, score

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

_WEAK_LABELS = ("none", "very low")
_WEAK = "very low slope, so it says little about the trait"
_MOST_REASONS = 5
_ASYMPTOTES = {"c": "Lower asymptote c", "u": "Upper asymptote u"}


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Displayable):
    """The headline results of a fit. The numbers are attributes, and the prose is made from them."""

    fit: Fit

    @cached_property
    def scores(self) -> pd.DataFrame:
        return score(self.fit)

    @cached_property
    def checks(self) -> Checks:
        return check(self.fit)

    @cached_property
    def reliability(self) -> dict[str, float]:
        return {"marginal": self.fit.model.reliability(), "empirical": empirical_reliability(self.scores)}

    @cached_property
    def peak(self) -> dict[str, float]:
        theta, information = self.fit.model.peak_information()
        return {
            "theta": theta,
            "information": information,
            "se": float(self.fit.model.standard_error([theta])[0]),
        }

    @cached_property
    def precision(self) -> pd.DataFrame:
        """The standard error at the trait's mean, and 1 and 2 SDs either side of it."""
        theta = self._trait["mean"] + self._trait["sd"] * np.arange(-2, 3)
        return pd.DataFrame({"se": self.fit.model.standard_error(theta)}, index=pd.Index(theta, name="theta"))

    @cached_property
    def attention(self) -> dict[str, list[str]]:
        """The items that need a look, by reason: those that a finding names, then odd estimates."""
        items = self.fit.items
        reasons = defaultdict(list)
        for fault in (fault for finding in self.checks.values() for fault in finding.faults):
            reasons[fault.why].append(fault.item)
        for name, status, label in zip(items.index, items["status"], items["discrimination"], strict=True):
            if status != OK:
                reasons[status].append(name)
            elif label in _WEAK_LABELS:
                reasons[_WEAK].append(name)
        return dict(reasons)

    @property
    def _trait(self) -> pd.Series[float]:
        return self.fit.latent.iloc[self.fit.model.trait.reference]

    def document(self) -> Document:
        fit = self.fit
        persons, items = counted(fit.n_persons, "person"), counted(len(fit.items), "item")
        flagged = len({name for names in self.attention.values() for name in names})
        return Document(
            [
                Heading(f"{fit.title[0].upper()}{fit.title[1:]} model: {persons}, {items}"),
                Bullets(self._estimation()),
                Heading("How well the test measures"),
                Bullets([*self._measurement(), *self._ranges()]),
                Heading("Assumptions (`ogive check` gives the evidence and the next steps)"),
                Bullets(self.checks.verdict_lines()),
                *(
                    [Heading(f"{counted(flagged, 'item')} to look at"), Bullets(self._flags())]
                    if flagged
                    else [Paragraph("No item calls for attention.")]
                ),
            ]
        )

    def _estimation(self) -> list[str]:
        fit = self.fit
        passes = counted(fit.passes, "pass", "passes")
        return [
            f"Method: {fit.method}; logistic metric.",
            f"Converged in {passes}."
            if fit.converged
            else f"NOT CONVERGED after {passes}: do not rely on the figures below.",
            f"Log-likelihood {fit.loglik:.2f} with {counted(fit.n_params, 'parameter')}; "
            f"AIC {fit.aic:.2f}, BIC {fit.bic:.2f}.",
        ]

    def _measurement(self) -> list[str]:
        errors = ", ".join(
            f"{se:.2f} at {theta:z.1f}" if se < 10 else f"over 10 at {theta:z.1f}"
            for theta, se in self.precision["se"].items()
        )
        scope = "" if self.fit.data.cells.complete else ", if all items are answered"
        return [
            "Reliability: {marginal:.2f} marginal (all items), {empirical:.2f} empirical (EAP).".format(
                **self.reliability
            ),
            f"Most precise at theta = {self.peak['theta']:z.2f} (standard error {self.peak['se']:.2f}). "
            f"The trait has mean {self._trait['mean']:z.2f} and SD {self._trait['sd']:.2f}.",
            f"Standard error by theta{scope}: {errors}.",
        ]

    def _ranges(self) -> list[str]:
        items, meaningful = self.fit.items, self.fit.model.locations_meaningful
        locations = [name for name in items.columns if re.fullmatch(r"b\d*", name)]
        lines = [_range("Slope a", items[["a"]])]
        labels = items["discrimination"].value_counts()
        if len(labels) > 1:
            rising = items.sort_values("a")["discrimination"].dropna().unique()
            lines.append(f"Baker's labels for a: {', '.join(f'{labels[x]:,} {x}' for x in rising)}.")
        if meaningful.any():
            lines.append(
                _range(
                    "Location b" if locations == ["b"] else "Thresholds b", items.loc[meaningful, locations]
                )
            )
        if flat := list(items.index[~meaningful & items["a"].notna().to_numpy()]):
            lines.append(f"Too flat for b to mean anything: {listing(flat, 5)}.")
        return lines + [_range(title, items[[name]]) for name, title in _ASYMPTOTES.items() if name in items]

    def _flags(self) -> list[str]:
        reasons = list(self.attention.items())
        lines = [
            f"{reason[0].upper()}{reason[1:]} ({listing(names, 5)})."
            for reason, names in reasons[:_MOST_REASONS]
        ]
        if rest := [name for _, names in reasons[_MOST_REASONS:] for name in names]:
            lines.append(f"{listing(dict.fromkeys(rest), 5)}: see `attention` in results.json.")
        return lines


def _range(title: str, values: pd.DataFrame) -> str:
    """A sentence on the span of some estimates, naming the items at its ends."""
    lows, highs = values.min(axis=1), values.max(axis=1)
    if lows.isna().all():
        return f"{title}: no item has a finite estimate."
    if lows.min() == highs.max():
        return f"{title}: {lows.min():z.2f} for every item that has one."
    median = np.nanmedian(values.to_numpy(dtype=float))
    return (
        f"{title}: from {lows.min():z.2f} ({lows.idxmin()}) to {highs.max():z.2f} ({highs.idxmax()}), "
        f"median {median:z.2f}."
    )
