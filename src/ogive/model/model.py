"""`Model`: item parameters and a trait distribution, with no responses."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Bools, Floats
from ogive.data.responses import Coding, Label
from ogive.data.selection import select
from ogive.data.versions import form_columns, sources
from ogive.display.document import Displayable, Document, Heading, Paragraph, Table
from ogive.display.text import capital, counted, listing
from ogive.errors import ModelError
from ogive.families.catalogue import Recipe
from ogive.families.compensatory import needs_one_trait
from ogive.model import curves
from ogive.model.conditioning import Conditioning
from ogive.model.parts import ItemSet, Trait
from ogive.model.tables import (
    baker_label,
    by_item,
    family_column,
    in_normal_metric,
    item_index,
    loading,
    parameter_table,
    reported_values,
)

if TYPE_CHECKING:
    import pandas as pd

OK = "ok"
RUNAWAY = "runaway"
"""How the status of every item with too steep a slope begins."""
HELD, ENDLESS = f"{RUNAWAY} slope: held by a weak prior", f"{RUNAWAY} slope: no finite estimate"


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayable):
    """A calibrated test. Where items differ by group, the whole test's curves are the reference group's."""

    title: str
    """What it is called in prose, such as "2PL" or "graded response"."""
    names: tuple[str, ...]
    """Every item, calibrated or not, in input order."""
    codings: tuple[Coding, ...]
    sets: tuple[ItemSet, ...]
    """The calibrated items. An item in no set has no estimates, and `status` says why."""
    trait: Trait
    status: tuple[str, ...]
    """For each item, "ok" or the reason it is not."""
    locations_meaningful: Bools
    """False for an item without estimates, or so flat that its b says nothing."""
    method: str
    """One phrase on where the numbers come from."""
    missing: tuple[Label, ...] = ()
    """The codes that meant no answer in the calibration data."""
    wording: Mapping[str, str] = field(default_factory=dict)
    conditioning: Conditioning | None = None
    """How the trait depends on covariates and clusters. `trait` is its distribution over all of them."""

    @staticmethod
    def from_items(
        table: Any,
        metric: str = "logistic",
        *,
        family: str | Recipe | Mapping[str, str | Recipe] | None = None,
        mean: float = 0.0,
        sd: float = 1.0,
        lowest: int = 0,
    ) -> Model:
        """A model from a table indexed by item: a, b and perhaps c, u or s; or a, b1, b2, ... and a `family`.

        Nominal items have a1, a2, ... and d1, d2, ... A mixed test's `family` is a dict by item, or a column.
        With `metric="normal"` the slopes are multiplied by D = 1.702. The trait is normal with this `mean`
        and `sd`, and answers are whole numbers from `lowest` up.
        """
        from ogive.model.published import from_items

        return from_items(table, metric, family, mean, sd, lowest)

    def in_group(self, label: Label | None = None) -> Model:
        """The test as one group takes it, by default the reference group.

        It has that group's mean and SD, and its version of each item under the item's own name.
        """
        trait, own = self.trait.in_group(label), sources(self.names, self.codings)
        kept = form_columns(self.codings, trait.groups[0]).tolist()
        return replace(
            self._at(kept),
            names=tuple(own[item] for item in kept),
            codings=tuple(replace(self.codings[item], version=None) for item in kept),
            trait=trait,
            conditioning=self.conditioning and self.conditioning.in_group(self.trait.position(label)),
            wording={
                own[item]: self.wording[self.names[item]] for item in kept if self.names[item] in self.wording
            },
        )

    def take(self, items: str | Iterable[str]) -> Model:
        """The test of only these items (names, globs or ranges), in their order here and on this scale."""
        own = sources(self.names, self.codings)
        wanted = [items] if isinstance(items, str) else map(str, items)
        chosen = set(select(list(dict.fromkeys(own)), wanted, "items", noun="item"))
        part = self._at([item for item, name in enumerate(own) if name in chosen])
        if not part.sets:
            raise ModelError("None of those items has estimates. Take at least one that has.")
        return part

    def _at(self, kept: list[int]) -> Model:
        sets = [each.take(np.flatnonzero(np.isin(each.items, kept))) for each in self.sets]
        names = tuple(self.names[item] for item in kept)
        return replace(
            self,
            names=names,
            codings=tuple(self.codings[item] for item in kept),
            sets=tuple(
                replace(each, items=np.searchsorted(kept, each.items)) for each in sets if len(each.items)
            ),
            status=tuple(self.status[item] for item in kept),
            locations_meaningful=self.locations_meaningful[kept],
            wording={name: self.wording[name] for name in names if name in self.wording},
        )

    @property
    def has_versions(self) -> bool:
        """Whether some item has parameters by group."""
        return any(coding.version for coding in self.codings)

    @cached_property
    def _form(self) -> tuple[ItemSet, ...]:
        """The items that add up to the test: nobody takes two versions of one."""
        return self.in_group().sets if self.has_versions else self.sets

    @property
    def items(self) -> pd.DataFrame:
        """Each item's parameters, Baker's label for its slope on a unit-SD trait, and its status."""
        labels = baker_label(self.slopes * self.reference_sd)
        families = family_column(len(self.names), self.sets)
        return self._located().assign(**families, discrimination=labels, status=self.status)

    @property
    def latent(self) -> pd.DataFrame:
        """The trait's distribution: one row per group, with its mean and SD.

        A shape other than the normal adds its skewness and excess kurtosis.
        """
        import pandas as pd

        table = pd.DataFrame(
            self.trait.values[:, :2], pd.Index(self.trait.groups, name="group"), ["mean", "sd"], copy=True
        )
        return table.assign(**curves.shape_moments(self.trait)) if self.trait.density.shape_names else table

    def density(self, theta: ArrayLike) -> Floats:
        """The density of the trait in the reference group, in the shape of `theta`."""
        return curves.along(partial(curves.density, self.trait), theta, self.sets)

    @property
    def slopes(self) -> Floats:
        """(items,) with NaN for an item without estimates."""
        return by_item(len(self.names), self.sets, [each.family.slopes(each.values) for each in self.sets])

    @property
    def calibrated(self) -> Bools:
        """(items,) whether each has estimates."""
        return np.isin(np.arange(len(self.names)), np.concatenate([each.items for each in self.sets]))

    @property
    def reference_sd(self) -> float:
        """The trait's SD in the group that fixes the scale."""
        return float(self.trait.sds[self.trait.reference])

    @property
    def metric(self) -> str:
        """The unit of the slopes: "logistic", or "custom" where a user's own function sets it."""
        return "logistic" if all(each.family.logistic for each in self.sets) else "custom"

    def slope_intercept(self) -> pd.DataFrame:
        """The parameters of the logit a * theta + d."""
        return parameter_table(self.names, self.sets, "d", [each.values for each in self.sets])

    def normal_ogive(self) -> pd.DataFrame:
        """The parameters in the normal-ogive metric, whose slopes are a / 1.702."""
        return in_normal_metric(self._located())

    def loadings(self) -> pd.DataFrame:
        """Each item's standardised factor loading, and its square, the communality."""
        import pandas as pd

        values, _ = loading(self.slopes, self.reference_sd)
        return pd.DataFrame({"loading": values, "communality": values**2}, item_index(self.names))

    def probabilities(self, theta: ArrayLike) -> Floats:
        """(theta, items) chances of a 1 if every item is binary, else `category_probabilities`."""
        if any(each.family.n_categories > 2 for each in self.sets):
            return self.category_probabilities(theta)
        return curves.along(partial(curves.upper_probabilities, len(self.names), self.sets), theta, self.sets)

    def category_probabilities(self, theta: ArrayLike) -> Floats:
        """(theta, items, scores) chances: 0 for a score that an item lacks, NaN if it has no estimates."""
        return curves.along(partial(curves.score_probabilities, len(self.names), self.sets), theta, self.sets)

    def information(self, theta: ArrayLike) -> Floats:
        """The test's Fisher information, in the shape of `theta`."""
        return curves.along(partial(curves.information, self._form), theta, self.sets)

    def item_information(self, theta: ArrayLike) -> Floats:
        """(theta, items) each item's Fisher information; 0 if it has no estimates."""
        return curves.along(partial(curves.item_information, len(self.names), self.sets), theta, self.sets)

    def standard_error(self, theta: ArrayLike) -> Floats:
        """The conditional standard error of measurement, 1 / sqrt(information)."""
        with np.errstate(divide="ignore"):
            return self.information(theta) ** -0.5

    def expected_score(self, theta: ArrayLike) -> Floats:
        """The expected total, counting scores from 0 or one point for a key, in the shape of `theta`."""
        return curves.along(partial(curves.expected_score, self._form), theta, self.sets)

    def peak_information(self) -> tuple[float, float]:
        """The theta at which the test is most informative, and its information there."""
        place, height = curves.peaks(
            lambda at: curves.information(self._form, at)[None], self._form, self.trait
        )
        return float(place[0]), float(height[0])

    def item_peaks(self) -> pd.DataFrame:
        """For each item, the theta at which it is most informative, and its information there."""
        import pandas as pd

        peaks = by_item(
            len(self.names), self.sets, [curves.item_peaks(each, self.trait) for each in self.sets]
        )
        return pd.DataFrame(peaks, item_index(self.names), ["theta", "information"])

    def reliability(self) -> float:
        """Marginal reliability: the population's mean of I / (I + 1), on a unit-SD trait."""
        return curves.marginal_reliability(self._form, self.trait)

    def crossings(self, item1: str, item2: str) -> pd.DataFrame:
        """One row for each theta at which two items' curves cross, with the population on either side."""
        names = str(item1), str(item2)
        return curves.crossings([self._alone(name) for name in names], names, self.trait)

    def to_json(self) -> bytes:
        """The model file's contents."""
        from ogive.model.storage import to_json

        return to_json(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, which `ogive.load` reads. A failure leaves any earlier file as it was."""
        from ogive.model.storage import save

        save(self, path)

    def document(self) -> Document:
        trait = self.trait
        groups = [f" in {label}" for label in trait.groups] if len(trait.groups) > 1 else [""]
        spreads = [
            f"mean {mean:z.2f} and SD {sd:.2f}{group}"
            for mean, sd, group in zip(trait.means, trait.sds, groups, strict=True)
        ]
        return Document(
            [
                Heading(f"{capital(self.title)} model: {counted(len(self.names), 'item')}"),
                Paragraph(
                    f"{self.metric.capitalize()} metric. Source: {self.method}. "
                    f"The trait has {listing(spreads)}."
                ),
                Table(self.items),
            ]
        )

    def _located(self) -> pd.DataFrame:
        return parameter_table(self.names, self.sets, "b", list(map(reported_values, self.sets)))

    def _alone(self, name: str) -> ItemSet:
        if name not in self.names:
            raise ModelError(f"The model has no item {name!r}. Its items are {listing(self.names)}.")
        position = self.names.index(name)
        for each in self.sets:
            if position in each.items:
                return each.take(np.flatnonzero(each.items == position))
        raise ModelError(f"Item {name!r} has no curve: {self.status[position]}.")


class HasModel(Protocol):
    """A `Fit`, as seen from the layers below it."""

    @property
    def model(self) -> Model: ...


def model_of(source: Model | HasModel, *, several: bool = False) -> Model:
    """`source` itself, or the model of a fit. It must have one trait, unless the caller takes `several`."""
    model = getattr(source, "model", source)
    if not isinstance(model, Model):
        raise ModelError(
            f"Expected a Fit or a Model, not {type(source).__name__}. Get one from ogive.fit, ogive.load or "
            "ogive.Model.from_items."
        )
    if model.trait.density.factors and not several:
        needs_one_trait()
    return model
