"""`FactorModel`: a model of several factors."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.densities.multinormal import MultiNormal
from ogive.display.document import Document, Heading, Paragraph, Part, Table
from ogive.display.text import capital, counted, listing
from ogive.families.compensatory import Compensatory
from ogive.model.parts import ItemSet, Trait
from ogive.model.tables import D, by_item, family_column, item_index
from ogive.model.vector import VectorModel

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class FactorModel(VectorModel):
    """Its curves take a `theta` whose last axis is the factors. What assumes one trait is refused."""

    @property
    def items(self) -> pd.DataFrame:
        """Each item's `a` and locations in its steepest or general direction, its slopes, and status."""
        families = family_column(len(self.names), self.sets)
        return self._located().assign(**families, status=self.status)

    @property
    def latent(self) -> pd.DataFrame:
        """One row per group, with each factor's mean and SD."""
        import pandas as pd

        columns = list(normal_of(self.trait).labels[: 2 * len(self.factors)])
        index = pd.Index(self.trait.groups, name="group")
        return pd.DataFrame(self.trait.values[:, : len(columns)], index, columns, copy=True)

    @property
    def factor_correlation(self) -> pd.DataFrame:
        """In the reference group. `in_group` gives another group's model."""
        import pandas as pd

        matrix = normal_of(self.trait).correlations(self.trait.values[self.trait.reference])
        return pd.DataFrame(matrix, pd.Index(self.factors, name="factor"), self.factors)

    def slope_intercept(self) -> pd.DataFrame:
        return self.by_factor(super().slope_intercept())

    def loadings(self) -> pd.DataFrame:
        """Each item's standardised loading on each factor, and the share of variance that they explain."""
        import pandas as pd

        found = by_item(len(self.names), self.sets, [standardised(each, self.trait) for each in self.sets])
        return pd.DataFrame(found, item_index(self.names), [*self.factors, "communality"])

    def by_factor(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with its slopes named by their factors, and 0 where an item does not load on one."""
        slopes = slope_labels(self.factors)
        for each in self.sets:
            absent = table.columns.isin(slopes.keys() - set(each.family.names))
            table.iloc[each.items, np.flatnonzero(absent)] = 0.0
        return table.rename(columns=lambda name: _renamed(name, slopes))

    def document(self) -> Document:
        heading = f"{capital(self.title)} model: {counted(len(self.names), 'item')}"
        summary = f"Logistic metric. Source: {self.method}. The factors are {listing(self.factors)}."
        parts: list[Part] = [Heading(heading), Paragraph(summary), Table(self.items)]
        return Document(parts + [Table(self.factor_correlation)] * normal_of(self.trait).correlated)

    def _located(self) -> pd.DataFrame:
        return self.by_factor(super()._located())


def slope_labels(factors: Sequence[str]) -> dict[str, str]:
    """From each slope's name as it is estimated and saved, such as a2, to its name in tables."""
    return {f"a{number}": f"a_{name}" for number, name in enumerate(factors, start=1)}


def normal_of(trait: Trait) -> MultiNormal:
    assert isinstance(trait.density, MultiNormal)
    return trait.density


def family_of(each: ItemSet) -> Compensatory:
    assert isinstance(each.family, Compensatory)
    return each.family


def slopes_of(each: ItemSet, n_factors: int) -> Floats:
    """(J, factors) with zeros where the items do not load."""
    slopes = np.zeros((len(each.items), n_factors))
    slopes[:, family_of(each).factors] = each.values[:, : each.family.n_slopes]
    return slopes


def standardised(each: ItemSet, trait: Trait) -> Floats:
    """(J, factors + 1) loadings in the reference group, then communalities."""
    covariance = normal_of(trait).covariances(trait.values[trait.reference])
    slopes = slopes_of(each, len(covariance)) / D
    explained = np.einsum("jd,de,je->j", slopes, covariance, slopes)[:, None]
    return np.hstack([slopes * np.sqrt(covariance.diagonal() / (1 + explained)), explained / (1 + explained)])


def is_bifactor(sets: Sequence[ItemSet], trait: Trait) -> bool:
    """Whether the factors are independent, and each item loads on the first and at most one more."""
    independent = isinstance(trait.density, MultiNormal) and not trait.density.correlated
    return independent and all(each.family.first_factor == 0 and each.family.n_slopes <= 2 for each in sets)


def _renamed(name: str, slopes: Mapping[str, str]) -> str:
    return re.sub(r"a\d+$", lambda found: slopes.get(found[0], found[0]), name)
