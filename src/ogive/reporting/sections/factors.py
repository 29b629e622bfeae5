"""Exploratory, confirmatory, bifactor and testlet fits, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ogive.arrays import Bools
from ogive.display import apa
from ogive.display.document import Bullets, Part, Span, Table, Text
from ogive.estimation.factors.rotation import Rotated
from ogive.estimation.factors.structure import Bifactor
from ogive.model.model import RUNAWAY
from ogive.reporting.loadings import SALIENT, Loadings
from ogive.reporting.sections import figures, items, method, results
from ogive.reporting.sections.prose import paragraph, reliability, say, series, some
from ogive.reporting.sections.several import Account, Column, table, with_errors
from ogive.reporting.several import FactorSummary

_OMEGA = "\N{GREEK SMALL LETTER OMEGA}"
_OMEGA_H = apa.symbol(_OMEGA, "H")
_H2 = apa.symbol("h", superscript="2")
_MOST_TOLD = 8
_DOMINANT_ECV, _DOMINANT_OMEGA = 0.7, 0.8
"""Past both, a total mostly reflects the general factor (Rodriguez, Reise & Haviland, 2016)."""
_IN_PARENTHESES = "Standard errors are in parentheses."


@dataclass(frozen=True, eq=False)
class Factors(Account):
    found: FactorSummary

    @property
    def _names(self) -> tuple[str, ...]:
        return self.found.fit.model.factors

    @property
    def _testlet(self) -> bool:
        asked = self.found.fit.arguments["factors"]
        return isinstance(asked, Bifactor) and asked.testlet

    @property
    def _grouped(self) -> bool:
        return len(self.found.fit.model.trait.groups) > 1

    def lead(self) -> Iterator[Text]:
        values = pd.Series(self.found.reliability).dropna()
        if self.found.indices is not None and self._names[0] in values:
            yield f"Scores on the general factor have a reliability of {reliability(values.iloc[0])}."
        elif len(values):
            ends = dict.fromkeys(map(reliability, (values.min(), values.max())))
            yield f"Scores on the factors have reliabilities of {' to '.join(ends)}."

    def findings(self) -> Iterator[Part]:
        found, analysis = self.found, self.analysis
        lines: list[Text] = [
            (
                Span(f"{name}.", bold=True),
                say(" Clear loadings: {}.", analysis.listed(own, 8))
                if own
                else " No item loads clearly on it.",
                f" Reliability: {reliability(found.reliability[name])}.",
            )
            for name, own in list(found.salient.items())[:_MOST_TOLD]
        ]
        if rest := len(self._names) - len(lines):
            lines.append(f"The results give the other {some(rest, 'factor')}.")
        yield Bullets(lines)
        clear = f"A clear loading is one of {apa.bounded(SALIENT)} or more in size."
        if found.indices is not None:
            dominant = found.fit.ecv > _DOMINANT_ECV and found.fit.omega_hierarchical > _DOMINANT_OMEGA
            yield paragraph(
                clear,
                f"The general factor accounts for {apa.percent(found.fit.ecv)} of what the items share, and "
                f"for {apa.percent(found.fit.omega_hierarchical)} of the variance of their total.",
                "One overall score therefore loses little."
                if dominant
                else "A total also carries the specific factors, so prefer the general factor's score.",
            )
        else:
            explored = isinstance(found.fit.estimation, Rotated)
            yield paragraph(
                clear, "The factors were explored, so name them from their items' content." * explored
            )

    def method(self) -> Iterator[Text]:
        fit, size = self.found.fit, len(self._names)
        if isinstance(fit.estimation, Rotated):
            rotation = fit.estimation.rotation
            turned = "left unrotated" if rotation == "none" else f"rotated by {rotation} (Browne, 2001)"
            yield (
                f"In a full-information exploratory item factor analysis (Bock et al., 1988), every item "
                f"loaded on {some(size, 'factor')}, which were {turned}."
            )
        elif self.found.indices is None:
            yield say(
                "Each item loaded only on the factors that were specified for it, of {} correlated ones "
                "({}; Reckase, 2009).",
                apa.spelled(size),
                series(self._names, _MOST_TOLD),
            )
        else:
            kind = (
                "testlet model (Bradlow et al., 1999)"
                if self._testlet
                else "bifactor model (Gibbons & Hedeker, 1992)"
            )
            yield (
                f"In this {kind}, every item loaded on a general factor and on at most "
                f"{'one of ' * (size > 2)}{some(size - 1, 'specific factor')}, all independent."
            )
            yield "An item's two slopes were equal." * self._testlet
        free = self._free_sds().any()
        yield (
            "The factors were assumed to be normally distributed, with means of 0"
            + (
                ", and with standard deviations estimated where slopes were fixed or equal"
                if free
                else " and standard deviations of 1"
            )
            + (" in the reference group. The groups shared all item parameters." if self._grouped else ".")
        )
        yield (
            f"{method.BY_EM} The factors were integrated out by {fit.integration}. The estimated error "
            f"in the log-likelihood was {_error(fit.integration_error)}."
        )
        yield from method.priors(self.analysis)
        source = method.error_source(fit)
        yield f"Standard errors came from {source}; those of the loadings used the delta method."
        yield method.BY_EAP

    def results(self) -> Iterator[Text]:
        analysis, found = self.analysis, self.found
        where = " in the reference group" * self._grouped
        yield f"{analysis.label('Table', 'items')} gives the standardized loadings{where}."
        yield results.span(analysis, "Communalities", found.loadings[["communality"]], apa.bounded)
        if len(between := found.correlations) == 1:
            error = found.fit.factor_correlation_se.to_numpy()[0, 1]
            spread = "" if np.isnan(error) else say(" (*SE* = {})", apa.bounded(error))
            yield say("The factors correlated {}{}.", apa.bounded(between.iloc[0]), spread)
        elif len(between):
            yield (
                f"Correlations between the factors ranged from {apa.bounded(between.min())} "
                f"({between.idxmin()}) to {apa.bounded(between.max())} ({between.idxmax()})."
            )
        if found.indices is not None:
            yield say(
                "The general factor's explained common variance was {}, and omega hierarchical was {}, of an "
                "omega total of {} (Rodriguez et al., 2016).",
                *map(apa.bounded, found.indices[["ecv", "omega_h", "omega"]].iloc[0]),
            )
        yield say(
            "The empirical reliability of the EAP scores was {} ({}).",
            series(
                (f"{reliability(value)} for {name}" for name, value in found.reliability.items()), _MOST_TOLD
            ),
            analysis.label("Table", "factors"),
        )

    def estimates(self) -> Iterator[Part]:
        analysis, fit = self.analysis, self.found.fit
        yield self.item_table(
            "items",
            f"Standardized Loadings of the {items.in_title_case(fit.title)} Model",
            [
                *self._by_factor(self.found.loadings, apa.bounded),
                (_H2, self.found.loadings["communality"].map(apa.bounded)),
            ],
            say(
                "{} = communality, the share of an item's underlying variance that the factors explain.", _H2
            ),
            _IN_PARENTHESES,
        )
        yield self._factor_table()
        yield from figures.shown(analysis, "loadings")
        yield paragraph(
            f"{analysis.label('Table', 'slopes')} gives the items' slopes and intercepts.",
            f"{analysis.label('Table', 'groups')} compares the groups." if self._grouped else "",
        )
        yield self._slope_table()
        if self._grouped:
            yield self._group_table()

    def _by_factor(self, estimates: pd.DataFrame, write: items.Writer) -> list[Column]:
        found = Loadings.of(self.found.fit.model, estimates)
        own: list[Column] = [] if found.specific is None else [("Specific factor", found.specific)]
        return own + [
            (name, with_errors(found.values[name], found.errors[name], write))
            for name in map(str, found.values)
        ]

    def _factor_table(self) -> Table:
        found, fit = self.found, self.found.fit
        columns: list[Column] = [("Reliability", map(reliability, found.reliability.values()))]
        notes: list[Text] = ["Reliability = empirical reliability of the EAP scores."]
        if self._free_sds().any():
            row = fit.latent.iloc[fit.model.trait.reference]
            sds, spreads = (row[[f"{prefix}sd_{name}" for name in self._names]] for prefix in ("", "se_"))
            columns.append((say("*SD*"), with_errors(sds, spreads)))
        if found.indices is not None:
            headers: dict[str, Text] = {"ecv": "ECV", "omega": _OMEGA, "omega_h": _OMEGA_H}
            columns += [(header, found.indices[name].map(apa.bounded)) for name, header in headers.items()]
            notes.append(
                say(
                    "ECV = the factor's share of all common variance. In the sum of its items, {} = the "
                    "share of variance that all factors explain, and {} = the share that it explains alone.",
                    _OMEGA,
                    _OMEGA_H,
                )
            )
        if len(found.correlations):
            below = fit.factor_correlation.where(np.tri(len(self._names), k=-1, dtype=bool))
            errors = fit.factor_correlation_se
            columns += [
                (name, with_errors(below[name], errors[name], apa.bounded)) for name in self._names[:-1]
            ]
            notes.append("The other columns hold the factors' correlations.")
        notes.append(_IN_PARENTHESES * bool(len(found.correlations) or self._free_sds().any()))
        return table(self.analysis, "factors", "The Factors", ("Factor", self._names), columns, notes)

    def _slope_table(self) -> Table:
        estimates = self.found.fit.slope_intercept()
        of_slopes = {f"{se}a_{name}": f"{se}{name}" for name in self._names for se in ("", "se_")}
        slopes = estimates[list(of_slopes)].rename(columns=of_slopes)
        slopes.loc[self.analysis.marked(RUNAWAY)] = np.nan
        others = [str(name) for name in estimates if name not in of_slopes and f"se_{name}" in estimates]
        return self.item_table(
            "slopes",
            "Slopes and Intercepts",
            self._by_factor(slopes, apa.number)
            + [
                (items.symbol(name), with_errors(estimates[name], estimates[f"se_{name}"])) for name in others
            ],
            say("Each factor's column holds slopes in the logistic metric, and *d* = intercept."),
            _IN_PARENTHESES,
        )

    def _group_table(self) -> Table:
        latent, groups = self.found.fit.latent, self.found.fit.model.trait.groups
        stacked = partial(_stacked, latent, self._names)
        return table(
            self.analysis,
            "groups",
            "The Factors in Each Group",
            ("Factor", [name for name in self._names for _ in groups]),
            [
                ("Group", [str(group) for _ in self._names for group in groups]),
                (say("*M*"), with_errors(stacked("mean"), stacked("se_mean"))),
                (say("*SD*"), with_errors(stacked("sd"), stacked("se_sd"))),
            ],
            [
                _IN_PARENTHESES,
                "The comparison assumes that the items work alike in all groups, which was not tested.",
            ],
        )

    def _free_sds(self) -> Bools:
        trait, parameters = self.found.fit.model.trait, self.found.fit.estimation.solution.parameters
        return np.asarray(
            parameters.free[parameters.sections[-1].cells[trait.reference, trait.density.sd_places]]
        )


def _stacked(latent: pd.DataFrame, names: tuple[str, ...], prefix: str) -> list[float]:
    return [value for name in names for value in latent[f"{prefix}_{name}"]]


def _error(size: float) -> str:
    return "less than 0.01" if size < 0.01 else f"about {apa.number(size)}"
