"""The headline results of a fit that has several factors or skills in place of one trait."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.factors.result import FactorFit
from ogive.estimation.result import Fit
from ogive.estimation.skills.result import SkillFit
from ogive.families.catalogue import DINA, Recipe
from ogive.model.bifactor import bifactor_indices
from ogive.model.factors import is_bifactor
from ogive.reporting.loadings import SALIENT
from ogive.reporting.summary import Summary, span
from ogive.scoring.scores import empirical_reliability

_MOST_LINES = 8


def summary_of(fit: Fit, cuts: ArrayLike | None = None) -> Summary:
    if not isinstance(fit, FactorFit | SkillFit):
        return Summary(fit, cuts)
    if cuts is not None:
        raise ModelError(f"Cut scores need one trait, and this {fit.title} model has none. Leave them out.")
    return FactorSummary(fit) if isinstance(fit, FactorFit) else SkillSummary(fit)


@dataclass(frozen=True, eq=False, repr=False)
class SeveralSummary(Summary):
    """Without what needs one trait: totals, information, and tests of the groups' items."""

    @property
    def groups(self) -> None:
        return None

    @property
    def score_table(self) -> str:
        return "A total cannot stand for several factors or skills."

    @property
    def _weak(self) -> pd.Series[bool]:
        return pd.Series(False, self.estimates.index)


@dataclass(frozen=True, eq=False, repr=False)
class FactorSummary(SeveralSummary):
    fit: FactorFit

    @cached_property
    def loadings(self) -> pd.DataFrame:
        return self.fit.loadings()

    @cached_property
    def indices(self) -> pd.DataFrame | None:
        """Those of a bifactor or testlet model."""
        model = self.fit.model
        return bifactor_indices(model) if is_bifactor(model.sets, model.trait) else None

    @cached_property
    def reliability(self) -> dict[str, float]:
        """The empirical reliability of each factor's scores."""
        scores, found = self.scores, {}
        for name in self.fit.model.factors:
            own = scores.rename(columns={f"theta_{name}": "theta", f"se_{name}": "se"})
            found[name] = empirical_reliability(own, "eap")
        return found

    @cached_property
    def salient(self) -> dict[str, list[str]]:
        """For each factor, the items that load clearly on it, strongest first."""
        sizes = {name: self.loadings[name].abs() for name in self.fit.model.factors}
        return {
            name: own[own >= SALIENT].sort_values(ascending=False).index.tolist()
            for name, own in sizes.items()
        }

    @property
    def correlations(self) -> pd.Series[float]:
        """By pair of factors. Empty where the model or its rotation keeps them independent."""
        matrix = self.fit.factor_correlation
        rows, columns = np.nonzero(np.triu(matrix.to_numpy(), 1))
        names = self.fit.model.factors
        pairs = [f"{names[one]} and {names[other]}" for one, other in zip(rows, columns, strict=True)]
        return pd.Series(matrix.to_numpy()[rows, columns], pairs)

    @property
    def record(self) -> dict[str, Any]:
        return {"reliability": self.reliability}

    def _measurement(self) -> list[str]:
        lines = [
            f"{name}: reliability {self.reliability[name]:.2f}; "
            + (
                f"loadings of {SALIENT} or more on {listing(items, 6)}."
                if items
                else f"no loading of {SALIENT}."
            )
            for name, items in self.salient.items()
        ]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = ["The other factors are in loadings.csv and results.json."]
        if self.indices is not None:
            lines.append(
                f"The general factor has {self.fit.ecv:.0%} of the common variance; omega hierarchical is "
                f"{self.fit.omega_hierarchical:.2f}."
            )
        return lines

    def _ranges(self) -> list[str]:
        between = [span("Factor correlation", self.correlations.to_frame())] if len(self.correlations) else []
        return [*between, span("Communality", self.loadings[["communality"]])]


@dataclass(frozen=True, eq=False, repr=False)
class SkillSummary(SeveralSummary):
    fit: SkillFit

    @cached_property
    def recipes(self) -> list[Recipe]:
        return [DINA] * len(self.fit.data.items)

    @cached_property
    def accuracy(self) -> dict[str, float]:
        """For each skill, the model's estimate of the share whom their likelier state classifies rightly."""
        chances = self.scores[[f"p_{name}" for name in self.fit.model.factors]].to_numpy()
        weights, scored = self.fit.data.row_weights, np.isfinite(chances[:, 0])
        sure = np.maximum(chances, 1 - chances)[scored]
        shares = np.average(sure, axis=0, weights=None if weights is None else weights[scored])
        return dict(zip(self.fit.model.factors, shares.tolist(), strict=True))

    @cached_property
    def mastery(self) -> pd.DataFrame:
        """`SkillFit.skills` for the reference group."""
        size, group = len(self.fit.model.factors), self.fit.model.trait.reference
        return self.fit.skills.iloc[group * size : (group + 1) * size].set_axis(list(self.fit.model.factors))

    @property
    def undetermined(self) -> list[str]:
        """The skills for whose mastery the answers give only a range."""
        return [
            str(name) for name in self.mastery.index[self.mastery["most"] - self.mastery["least"] > 0.005]
        ]

    @property
    def record(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy}

    def _measurement(self) -> list[str]:
        where = " of the reference group" * (len(self.fit.model.trait.groups) > 1)
        return [
            f"{name}: mastered by {row['mastery']:.0%}{where}"
            + f" (anything from {row['least']:.0%} to {row['most']:.0%} fits)" * (name in self.undetermined)
            + f", classified with {self.accuracy[str(name)]:.0%} accuracy."
            for name, row in self.mastery.iterrows()
        ]

    def _ranges(self) -> list[str]:
        return [span(name.title(), self.estimates[[name]]) for name in ("guess", "slip")]
