"""`FactorFit`: a fit of several factors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.display.document import Paragraph, Part, Table
from ogive.errors import ModelError
from ogive.estimation.factors.criteria import rotation_named
from ogive.estimation.factors.likelihood import FactorLikelihood
from ogive.estimation.factors.nesting import within_explored, within_pattern
from ogive.estimation.factors.rotation import Rotated, rotated
from ogive.estimation.nesting import Nesting
from ogive.estimation.precision.uncertainty import delta
from ogive.estimation.result import Fit
from ogive.model.bifactor import bifactor_indices
from ogive.model.factors import FactorModel, is_bifactor, normal_of, slope_labels, standardised
from ogive.model.parts import ItemSet, Trait
from ogive.model.tables import by_item, family_column
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

_NOTICEABLE = 0.5
"""An error in a chi-square statistic that could change what is made of it."""


@dataclass(frozen=True, eq=False, repr=False)
class FactorFit(Fit):
    """The result of `ogive.fit` with `factors`."""

    model: FactorModel

    @property
    def items(self) -> pd.DataFrame:
        """One row per item: `a` and `b` in its steepest or general direction, its slopes, and status."""
        table = self._table("b")
        table.insert(0, "n", self.data.tally.sum(axis=1).round().astype(int))
        return table.assign(**family_column(len(table), self.model.sets), status=self.model.status)

    @property
    def latent(self) -> pd.DataFrame:
        """Each factor's mean and SD in each group, with standard errors where any is estimated."""
        table = self.model.latent
        errors = (
            self.estimation.errors("d")[-1][:, : table.shape[1]] if self._margins_vary else np.empty((0, 0))
        )
        return table.assign(**{f"se_{name}": own for name, own in zip(table, errors.T, strict=False)})

    @property
    def factor_correlation(self) -> pd.DataFrame:
        """A square table, for the reference group."""
        return self.model.factor_correlation

    @property
    def factor_correlation_se(self) -> pd.DataFrame:
        """The standard errors of `factor_correlation`, missing where it is not estimated."""
        table, size = self.factor_correlation, len(self.model.factors)
        errors = np.full((size, size), np.nan)
        if normal_of(self.model.trait).correlated:
            own = self.estimation.errors("d")[-1][self.model.trait.reference]
            errors[np.tril_indices(size, -1)] = own[2 * size :]
        table[:] = np.fmax(errors, errors.T)
        return table

    @property
    def ecv(self) -> float:
        """Of a bifactor or testlet fit, the general factor's share of the common variance."""
        return float(bifactor_indices(self)["ecv"].iloc[0])

    @property
    def omega_hierarchical(self) -> float:
        """Of a bifactor or testlet fit, the general factor's share of the total score's variance."""
        return float(bifactor_indices(self)["omega_h"].iloc[0])

    @property
    def integration(self) -> str:
        """A phrase on how the factors were summed out."""
        return self._likelihood.rule(self.estimation.solution.point.grid)

    @cached_property
    def integration_error(self) -> float:
        """An estimate of how far `loglik` lies from the exact integral."""
        solution = self.estimation.solution
        with own_threads(), np.errstate(all="ignore"):
            return self._likelihood.integration_error(solution.parameters, solution.point)

    def loadings(self) -> pd.DataFrame:
        """Standardised loadings by factor, communalities, and the loadings' standard errors."""
        model, sections = self.model, self.estimation.solution.parameters.sections
        table, trait = model.loadings(), model.trait.in_group()
        of_trait = sections[-1].cells[model.trait.reference]
        errors = []
        for each, section in zip(model.sets, sections, strict=False):
            slopes = section.cells[:, : each.family.n_slopes]
            cells = np.hstack([slopes, np.tile(of_trait, (len(slopes), 1))])
            errors.append(self._errors(partial(_loadings, each, trait), cells))
        found = by_item(len(table), model.sets, errors).T
        return table.assign(**{f"se_{name}": own for name, own in zip(model.factors, found, strict=False)})

    def intervals(self, level: float = 0.95, form: str = "location") -> pd.DataFrame:
        """As `Fit.intervals`. Those of correlations are made on Fisher's z, and so keep in range too."""
        table = super().intervals(level, form)
        rows = table.index.get_level_values("parameter").str.startswith("r_")
        r, ends = table.loc[rows, ["estimate"]].to_numpy(), table.loc[rows, ["lower", "upper"]].to_numpy()
        table.loc[rows, ["lower", "upper"]] = np.tanh(np.arctanh(r) + (ends - r) / (1 - r**2))
        return table

    def rotated(self, rotation: str) -> FactorFit:
        """This exploratory fit under another `rotation`, without fitting again."""
        if not isinstance(before := self.estimation, Rotated):
            raise ModelError(
                f"Only explored factors can be rotated, and this fit is {self.title}. Give `factors` "
                "a number."
            )
        after, model = rotated(before, rotation_named(rotation)), self.model
        sets, trait = after.likelihood.parts(after.solution.parameters, after.values)
        model = replace(
            model,
            sets=tuple(replace(old, values=new.values) for old, new in zip(model.sets, sets, strict=True)),
            trait=trait,
            method=model.method.replace(before.phrase, after.phrase),
        )
        return replace(
            self, model=model, estimation=after, arguments={**self.arguments, "rotation": after.rotation}
        )

    def nesting(self, smaller: Fit) -> Nesting | None:
        model = smaller.model
        plain = type(smaller) is Fit and not model.trait.density.shape_names and not model.has_versions
        if not plain and not isinstance(smaller, FactorFit):
            return None
        if isinstance(self.estimation, Rotated):
            found = within_explored(smaller, len(self.model.factors))
        else:
            found = within_pattern(smaller, self)
        fits = [each for each in (self, smaller) if isinstance(each, FactorFit)]
        if found and (error := 2 * sum(each.integration_error for each in fits)) > _NOTICEABLE:
            return replace(found, doubts=(*found.doubts, f"integration may move chi2 by {error:.1f}"))
        return found

    def _parts(self) -> list[Part]:
        parts: list[Part] = [
            Paragraph(
                f"Integrated by {self.integration}, with an error of about {self.integration_error:.1g}."
            )
        ]
        parts += [Table(self.latent)] if self._margins_vary else []
        parts += [Table(self.factor_correlation)] if normal_of(self.model.trait).correlated else []
        parts += [Table(bifactor_indices(self))] if is_bifactor(self.model.sets, self.model.trait) else []
        return [*parts, Table(self.items)]

    def _table(self, letter: str) -> pd.DataFrame:
        return self.model.by_factor(super()._table(letter))

    def _cells(self, letter: str) -> tuple[pd.MultiIndex, list[int]]:
        index, cells = super()._cells(letter)
        density = normal_of(self.model.trait)
        labels = slope_labels(density.factors) | dict(zip(density.names, density.labels, strict=True))
        return index.set_levels([labels.get(name, name) for name in index.levels[1]], level=1), cells

    @property
    def _likelihood(self) -> FactorLikelihood:
        assert isinstance(self.estimation.likelihood, FactorLikelihood)
        return self.estimation.likelihood

    @property
    def _margins_vary(self) -> bool:
        parameters = self.estimation.solution.parameters
        return bool(parameters.free[parameters.sections[-1].cells[:, : 2 * len(self.model.factors)]].any())

    def _errors(self, function: Callable[[Floats], Floats], cells: Ints) -> Floats:
        """(rows, n) standard errors of a `function` of the (rows, P) values in `cells`, row by row."""
        matrix, values, step = self.estimation.covariance.matrix, self.estimation.values[cells], 1e-6
        assert matrix is not None
        block = matrix[cells[:, :, None], cells[:, None]]
        varies = np.einsum("jpp->jp", block).any(axis=0)
        if not varies.any():
            return function(values) * np.nan
        nudges = step * np.eye(cells.shape[1])[varies]
        rises = np.stack([function(values + nudge) - function(values - nudge) for nudge in nudges], axis=2)
        return delta(np.where(np.abs(rises) > 1e-14, rises, 0) / (2 * step), block[:, varies][:, :, varies])


def _loadings(each: ItemSet, trait: Trait, values: Floats) -> Floats:
    """From rows that hold an item's slopes, then the reference group's values."""
    own, shared = np.hsplit(values, [each.family.n_slopes])
    return standardised(replace(each, values=own), replace(trait, values=shared[:1]))
