"""The answer first: what was fitted to whom, how well the test measures, and which items need attention."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive.data.versions import joined
from ogive.diagnostics.checks.checking import check
from ogive.diagnostics.checks.result import Checks
from ogive.diagnostics.wrong_labels import like_a_benchmark, wrong_labels
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Part
from ogive.display.text import capital, counted, listing
from ogive.estimation.conditional.result import ConditionalFit
from ogive.estimation.specifying.request import recipes_for
from ogive.families.catalogue import Recipe
from ogive.families.glossary import SLOPE
from ogive.model.model import OK, Model
from ogive.reporting import forms, totals
from ogive.reporting.exports import MODEL_TABLES, model_tables
from ogive.reporting.groups import GroupComparison
from ogive.reporting.quantities import Quantity, quantities
from ogive.reporting.sampled import examined, sample_notes
from ogive.scoring.cuts import classification
from ogive.scoring.decisions import Classification
from ogive.scoring.scores import empirical_reliability, score

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

_ANALYSES = "items", "scores", "options", "score_table", "dif", "wrong_labels"
TABLES = tuple(f"{name}.csv" for name in (*_ANALYSES, *MODEL_TABLES))
_WEAK_LABELS = ("none", "very low")
_WEAK = "very low slope, so it says little about the trait"
_MOST_REASONS = 5
_WEAK_PEAK = 0.35**2 / 3
"""The most information, on a unit-SD trait, of a graded item with such a slope. Steps can give more."""


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Displayable):
    """The headline results of a fit. The numbers are attributes, and the prose is made from them."""

    fit: Fit
    cuts: ArrayLike | None = None
    """Trait levels at which to classify the respondents."""

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """`Fit.items`, with each item's `model` where they differ."""
        items = self.fit.items
        titles = pd.Series([each.title for each in self.recipes], items.index)
        if titles[self.fit.model.calibrated].nunique() > 1:
            items.insert(0, "model", titles)
        return items

    @cached_property
    def form(self) -> Model:
        """What every figure of the whole test describes."""
        return forms.form(self.fit.model)

    def n_items(self, names: Iterable[str] | None = None) -> int:
        """How many items these rows, or all, stand for. An item's versions count once."""
        sources = forms.source_of(self.fit.model)
        return len({sources.get(name, name) for name in (sources if names is None else names)})

    @cached_property
    def recipes(self) -> list[Recipe]:
        return recipes_for(self.fit.data, self.fit.arguments["model"])

    @cached_property
    def quantities(self) -> list[Quantity]:
        return quantities(self.fit.model)

    @property
    def logistic(self) -> bool:
        """Whether every slope is in the logistic metric, which a user's own function need not be."""
        return self.fit.model.metric == "logistic"

    @cached_property
    def options(self) -> pd.DataFrame | None:
        return None if all(each.family.ordered for each in self.fit.model.sets) else self.fit.options

    @cached_property
    def score_table(self) -> pd.DataFrame | str:
        """The table from totals to scores, or why there is none."""
        return totals.table(self.fit)

    @cached_property
    def wrong_labels(self) -> pd.DataFrame | None:
        """Only on a benchmark, whose items are too many to read one by one."""
        model = self.fit.model
        directed = not model.trait.density.factors and any(each.family.ordered for each in model.sets)
        return wrong_labels(self.fit) if directed and like_a_benchmark(self.fit) else None

    @cached_property
    def classification(self) -> Classification | None:
        return None if self.cuts is None else classification(self.fit, self.cuts)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that apply to this fit, by their names in `TABLES`."""
        scores, decisions = self.scores, self.classification
        if decisions is not None and decisions.persons is not None:
            scores = scores.assign(**{str(name): each.to_numpy() for name, each in decisions.persons.items()})
        dif = None if self.groups is None or isinstance(self.groups.dif, str) else self.groups.dif.items
        frames = dict(
            zip(
                _ANALYSES,
                (self.fit.items, scores, self.options, self.score_table, dif, self.wrong_labels),
                strict=True,
            )
        )
        frames |= model_tables(self.fit)
        return {f"{name}.csv": frame for name, frame in frames.items() if isinstance(frame, pd.DataFrame)}

    @property
    def record(self) -> dict[str, Any]:
        """How well the test measures, for results.json."""
        return {
            "reliability": self.reliability,
            "peak_information": self.peak,
            "standard_errors": self.precision,
        }

    @cached_property
    def scores(self) -> pd.DataFrame:
        return score(self.fit)

    @cached_property
    def examined(self) -> Fit:
        return examined(self.fit)

    @property
    def sample_notes(self) -> list[str]:
        return sample_notes(self.fit, self.examined)

    @cached_property
    def checks(self) -> Checks:
        return check(self.examined)

    @cached_property
    def groups(self) -> GroupComparison | None:
        return GroupComparison.of(self.examined)

    @property
    def has_dif(self) -> bool:
        return (
            self.groups is not None and not isinstance(self.groups.dif, str) and bool(self.groups.dif.flagged)
        )

    @cached_property
    def reliability(self) -> dict[str, float]:
        return {"marginal": self.form.reliability(), "empirical": empirical_reliability(self.scores)}

    @cached_property
    def peak(self) -> dict[str, float]:
        theta, information = self.form.peak_information()
        return {
            "theta": theta,
            "information": information,
            "se": float(self.form.standard_error([theta])[0]),
        }

    @cached_property
    def precision(self) -> pd.DataFrame:
        """The standard error at the trait's mean, and 1 and 2 SDs either side of it."""
        theta = self._trait["mean"] + self._trait["sd"] * np.arange(-2, 3)
        return pd.DataFrame({"se": self.form.standard_error(theta)}, index=pd.Index(theta, name="theta"))

    @cached_property
    def attention(self) -> dict[str, list[str]]:
        """The items that need a look, by reason: those that a finding names, then odd estimates."""
        items = self.estimates
        reasons = defaultdict(list)
        for fault in (fault for finding in self.checks.values() for fault in finding.faults):
            reasons[fault.why].append(fault.item)
        for name, status, is_weak in zip(items.index, items["status"], self._weak, strict=True):
            if status != OK:
                reasons[status].append(name)
            elif is_weak:
                reasons[_WEAK].append(name)
        return dict(reasons)

    @property
    def _weak(self) -> pd.Series[bool]:
        model, weak = self.fit.model, self.estimates["discrimination"].isin(_WEAK_LABELS)
        if weak.any():
            weak &= model.item_peaks()["information"] * model.reference_sd**2 < _WEAK_PEAK
        return weak

    @property
    def _trait(self) -> pd.Series[float]:
        return self.fit.latent.iloc[self.fit.model.trait.reference]

    def document(self) -> Document:
        fit = self.fit
        persons, items = counted(fit.n_persons, "person"), counted(self.n_items(), "item")
        flagged = self.n_items(name for names in self.attention.values() for name in names)
        return Document(
            [
                Heading(f"{capital(fit.title)} model: {persons}, {items}"),
                Bullets([*self._estimation(), *self.sample_notes]),
                Heading("How well the test measures"),
                Bullets([*self._measurement(), *self._ranges(), *self._reporting()]),
                *self._levels(),
                *self._groups(),
                *self._labels(),
                Heading("Assumptions (`ogive check` gives the evidence and the next steps)"),
                Bullets(self.checks.verdict_lines()),
                *(
                    [Heading(f"{counted(flagged, 'item')} to look at"), Bullets(self._flags())]
                    if flagged
                    else [Paragraph(f"No item calls for attention{' otherwise' * self.has_dif}.")]
                ),
            ]
        )

    def _levels(self) -> list[Part]:
        if not isinstance(fit := self.fit, ConditionalFit):
            return []
        lines = [
            f"{name}: {row['estimate']:.3g} a unit (95% interval {row['lower']:.3g} to {row['upper']:.3g})."
            for name, row in fit.coefficients.iterrows()
        ]
        if "clusters" in fit.variances.index:
            lower, upper = fit.icc_interval()
            lines.append(f"Intraclass correlation {fit.icc:.3f} (95% interval {lower:.3f} to {upper:.3f}).")
        return [Heading("What explains the trait"), Bullets(lines)]

    def _groups(self) -> list[Part]:
        if self.groups is None:
            return []
        return [Heading(f"Groups by {self.groups.group.name}"), Bullets(self.groups.lines())]

    def _labels(self) -> list[Part]:
        if self.wrong_labels is None or self.wrong_labels.empty:
            return []
        likely = self.wrong_labels.query("likely").index
        line = (
            f"{len(likely):,} ({listing(likely, 3)})" if len(likely) else "None"
        ) + f" beyond chance, of {counted(len(self.wrong_labels), 'negative slope')}: see wrong_labels.csv."
        return [Heading("Likely wrong labels"), Bullets([line])]

    def _estimation(self) -> list[str]:
        fit = self.fit
        passes = counted(fit.passes, "pass", "passes")
        models = self.estimates.get("model", pd.Series())
        return [
            *(
                f"{capital(str(title))}: {listing(own.index, 5)}."
                for title, own in models.groupby(models, sort=False)
            ),
            f"Method: {fit.method}{'; logistic metric' * self.logistic}.",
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
        scope = "" if joined(self.fit.data).cells.complete else ", if all items are answered"
        where = f", {forms.group_name(self.groups.reference)}" if self.groups else ""
        return [
            "Reliability: {marginal:.2f} marginal (all items{0}), {empirical:.2f} empirical (EAP).".format(
                where, **self.reliability
            ),
            f"Most precise at theta = {self.peak['theta']:z.2f} (standard error {self.peak['se']:.2f})."
            + f" The trait has mean {self._trait['mean']:z.2f} and SD {self._trait['sd']:.2f}." * (not where),
            f"Standard error by theta{scope}: {errors}.",
        ]

    def _ranges(self) -> list[str]:
        items, meaningful = self.estimates, self.fit.model.locations_meaningful
        lines = []
        for each in self.quantities:
            values = each.of(items)
            if each.gloss.on_trait:
                values = values[meaningful[each.items]]
            title = capital(each.gloss.plural if len(each.columns) > 1 else each.gloss.noun)
            title += f" {each.symbol}" * (each.symbol not in each.gloss.noun.split())
            if len(values):
                lines.append(
                    span(title, values) + " Flat items are left out." * bool(len(values) < each.items.sum())
                )
            labels = items.loc[each.items].sort_values("a")["discrimination"].value_counts(sort=False)
            if each.key == "a" and each.gloss == SLOPE and self.logistic and len(labels) > 1:
                lines.append(f"Baker's labels for a: {', '.join(f'{n:,} {x}' for x, n in labels.items())}.")
        return lines

    def _reporting(self) -> list[str]:
        if self.classification is None:
            return []
        return [
            f"Cut at theta = {cut:zg}: {row.share_above:.1%} are placed above it, "
            f"with accuracy {row.accuracy:.1%}"
            + f" and consistency {row.consistency:.1%}" * bool(np.isfinite(row.consistency))
            + "."
            for cut, row in self.classification.cuts.iterrows()
        ]

    def _flags(self) -> list[str]:
        reasons = list(self.attention.items())
        lines = [f"{capital(reason)} ({listing(names, 5)})." for reason, names in reasons[:_MOST_REASONS]]
        if rest := [name for _, names in reasons[_MOST_REASONS:] for name in names]:
            lines.append(f"{listing(dict.fromkeys(rest), 5)}: see `attention` in results.json.")
        return lines


def span(title: str, values: pd.DataFrame) -> str:
    """A sentence on the span of some estimates, naming the items at its ends."""
    lows, highs = values.min(axis=1), values.max(axis=1)
    if lows.isna().all():
        return f"{title}: no item has a finite estimate."
    if values.count().sum() == 1:
        return f"{title}: {lows.min():z.2f} ({lows.idxmin()})."
    if lows.min() == highs.max():
        return f"{title}: {lows.min():z.2f} for every item that has one."
    median = np.nanmedian(values.to_numpy(dtype=float))
    return (
        f"{title}: from {lows.min():z.2f} ({lows.idxmin()}) to {highs.max():z.2f} ({highs.idxmax()}), "
        f"median {median:z.2f}."
    )
