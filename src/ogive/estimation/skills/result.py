"""`SkillFit`: a fit of the DINA model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ogive.arrays import Floats
from ogive.data.reading import read
from ogive.data.responses import Label
from ogive.display.document import Part, Table
from ogive.estimation.nesting import Nesting
from ogive.estimation.precision.covariance import Covariance
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.result import Fit
from ogive.families.compensatory import needs_one_trait
from ogive.model.skills import SkillModel, patterns_of
from ogive.model.tables import by_item

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class SkillEstimation(Estimation):
    """Every parameter is reported as it is estimated."""

    @cached_property
    def covariance(self) -> Covariance:
        found, point = super().covariance, self.solution.point
        if self.sampling is not None:
            return found
        # The information takes each group's size for a Poisson count, but it is known. A sandwich knows that.
        assert found.matrix is not None
        sections, matrix = self.solution.parameters.sections, found.matrix.copy()
        for cells, size in zip(sections[-1].cells, point.counts[-1][0].sum(axis=1), strict=True):
            matrix[np.ix_(cells, cells)] -= np.outer(point.values[cells], point.values[cells]) / size
        return Covariance([matrix[each.cells[:, :, None], each.cells[:, None]] for each in sections], matrix)

    def errors(self, letter: str) -> list[Floats]:
        pairs = zip(self.covariance.blocks, self.solution.parameters.split(self.values), strict=True)
        return [_roots(np.einsum("jpp->jp", block) * (own < 1)) for block, own in pairs]


@dataclass(frozen=True, eq=False, repr=False)
class SkillFit(Fit):
    """The result of `ogive.fit` with a `q_matrix`."""

    model: SkillModel

    @property
    def n_params(self) -> int:
        """Every pattern counts, even those that no item tells apart."""
        trait = self.model.trait
        of_items = len(self.estimation.solution.parameters.leaders) - trait.values.size
        return of_items + len(trait.groups) * (2 ** len(trait.density.factors) - 1)

    @property
    def items(self) -> pd.DataFrame:
        """One row per item: answers, guess and slip with their standard errors, and status."""
        table, model = self.model.items, self.model
        errors = by_item(len(table), model.sets, self.estimation.errors("d")[:1])
        table.insert(0, "n", self.data.tally.sum(axis=1).round().astype(int))
        table.insert(2, "se_guess", errors[:, 0])
        table.insert(4, "se_slip", errors[:, 1])
        return table

    @property
    def patterns(self) -> pd.DataFrame:
        """`model.patterns` with `se`, which is missing at zero and for a pattern that shares its class."""
        table, density = self.model.patterns, patterns_of(self.model.trait)
        errors = np.where(density.sizes == 1, self.estimation.errors("d")[-1], np.nan)
        table.insert(table.shape[1] - 1, "se", errors[:, density.class_of].ravel())
        return table

    @property
    def skills(self) -> pd.DataFrame:
        """`model.skills` with `se`, which is missing where the answers do not determine the share."""
        table, parts = self.model.skills, patterns_of(self.model.trait).mastery
        blocks = self.estimation.covariance.blocks[-1]
        variances = (np.nan_to_num(blocks) @ parts * parts).sum(axis=1)
        variances[np.isnan(np.einsum("gcc->gc", blocks)) @ (parts > 0)] = np.nan
        known = (table["most"] - table["least"] < 1e-9) & (table["mastery"] < 1 - 1e-9)
        table.insert(1, "se", np.where(known, _roots(variances).ravel(), np.nan))
        return table

    @property
    def latent(self) -> pd.DataFrame:
        return self.model.latent

    @property
    def lost_groups(self) -> list[Label]:
        return []

    slope_intercept = normal_ogive = loadings = needs_one_trait

    @property
    def shape_test(self) -> NoReturn:
        needs_one_trait()

    def refit(self, data: Any = None, *, items: str | Iterable[str] | None = None, **changes: Any) -> Fit:
        """As for any fit. The Q-matrix loses the items that are left out, and goes with a change of model."""
        responses = self.data if data is None else read(data)
        if items is not None:
            responses = responses.only([items] if isinstance(items, str) else list(items))
        kept = {
            skill: left
            for skill, own in self.arguments["q_matrix"].items()
            if (left := [item for item in own if item in responses.items])
        }
        stays = str(changes.get("model", "dina")).strip().lower() == "dina"
        return super().refit(responses, **{"q_matrix": kept if stays else None} | changes)

    def nesting(self, smaller: Fit) -> Nesting | None:
        """Only fits that differ in what is fixed or tied have a test."""
        own, other = self.model.trait, smaller.model.trait
        return Nesting() if (own.density, own.groups) == (other.density, other.groups) else None

    def _parts(self) -> list[Part]:
        return [Table(self.skills), Table(self.items)]


def _roots(variances: Floats) -> Floats:
    """Missing for what does not vary."""
    return np.sqrt(np.where(variances > 0, variances, np.nan))
