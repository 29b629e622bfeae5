"""`Fit`: a model, the responses that it was fitted to, and how sure its estimates are."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arguments import as_list, probability
from ogive.arrays import Floats
from ogive.data.responses import Label, Responses
from ogive.data.versions import joined, sources
from ogive.densities.normal import critical_z
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Part, Table
from ogive.display.text import capital, counted
from ogive.errors import ModelError
from ogive.estimation.climbing.parameters import flattened
from ogive.estimation.climbing.runaway import held_groups
from ogive.estimation.conditional.levels import Levels
from ogive.estimation.factors.structure import narrowed
from ogive.estimation.nesting import Nesting
from ogive.estimation.option_table import option_table
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.shapes import too_thin
from ogive.estimation.specifying.anchoring import anchors_among
from ogive.estimation.specifying.sharing import Sharing
from ogive.estimation.status import COLLAPSED
from ogive.families.base import LOGGED, Family
from ogive.model.model import Model, model_of
from ogive.model.tables import (
    baker_label,
    by_item,
    family_column,
    in_normal_metric,
    item_index,
    loading,
    parameter_columns,
)

if TYPE_CHECKING:
    import pandas as pd

_FORMS = {"location": "b", "intercept": "d"}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayable):
    """The result of `ogive.fit`. Standard errors are computed when first needed."""

    model: Model
    data: Responses
    notes: tuple[str, ...]
    """Everything that the user was told or warned about."""
    priors: tuple[str, ...]
    """A phrase for each prior in use; empty under plain maximum likelihood."""
    estimation: Estimation
    arguments: Mapping[str, Any]
    """What `ogive.fit` was asked, apart from the data."""

    @property
    def title(self) -> str:
        return self.model.title

    @property
    def method(self) -> str:
        return self.model.method

    @property
    def se_method(self) -> str:
        return self.estimation.se_method

    @property
    def converged(self) -> bool:
        return self.estimation.solution.converged

    @property
    def passes(self) -> int:
        """How many passes over the data the fit took."""
        return self.estimation.solution.passes

    @property
    def loglik(self) -> float:
        """The marginal log-likelihood at the estimates, without any prior."""
        return self.estimation.solution.point.loglik

    @property
    def n_params(self) -> int:
        density = self.model.trait.density
        redundant = (len(density.shape_names) - density.shape_df) * len(self.model.trait.groups)
        return len(self.estimation.solution.parameters.leaders) - redundant

    @property
    def n_persons(self) -> int:
        return self.data.n_persons

    @property
    def aic(self) -> float:
        return -2 * self.loglik + 2 * self.n_params

    @property
    def bic(self) -> float:
        return -2 * self.loglik + math.log(self.n_persons) * self.n_params

    @property
    def latent(self) -> pd.DataFrame:
        """The trait's mean and SD in each group. Among groups or on anchors, they have standard errors."""
        table = self.model.latent
        if len(table) == 1 and self.arguments["anchors"] is None:
            return table
        errors = self.estimation.errors("d")[-1]
        errors[table.index.isin(self.lost_groups)] = np.nan
        return table.assign(se_mean=errors[:, 0], se_sd=errors[:, 1])

    @property
    def factor_correlation(self) -> pd.DataFrame:
        """A square table of the factors' correlations. One trait is the single factor F1."""
        import pandas as pd

        model_of(self)
        return pd.DataFrame([[1.0]], pd.Index(["F1"], name="factor"), ["F1"])

    @property
    def lost_groups(self) -> list[Label]:
        """The groups whose persons are too few or too alike for a usable mean and SD."""
        trait = self.model.trait
        held = held_groups(self.estimation.solution.parameters, trait.reference)
        return [
            trait.groups[group]
            for group in np.flatnonzero(held | (trait.sds < COLLAPSED * self.model.reference_sd))
        ]

    @property
    def shape_test(self) -> dict[str, float]:
        """The likelihood-ratio test of the trait's shape against the normal: `chi2`, `df` and `p`.

        It errs toward keeping the normal. Under weights or clusters, or with few answers an item, there is
        no p.
        """
        from scipy.special import chdtrc

        trait = self.model.trait
        if not trait.density.shape_names:
            raise ModelError('This fit assumes a normal trait. Fit with density="ramsay" to test that.')
        chi2, df = (
            max(2 * (self.loglik - self.estimation.normal_loglik), 0.0),
            trait.density.shape_df * len(trait.groups),
        )
        unsound = self.estimation.sampling or too_thin(self.data.tally)
        return {"chi2": chi2, "df": df, "p": math.nan if unsound else float(chdtrc(df, chi2))}

    @property
    def items(self) -> pd.DataFrame:
        """One row per item: answers, estimates and standard errors, Baker's label for the slope, status.

        A fit on anchors marks them in the column `anchor`.
        """
        import pandas as pd

        model, columns = self.model, self._columns("b")
        answers = self.data.tally.sum(axis=1).round().astype(int)
        words: dict[str, Any] = {
            **family_column(len(model.names), model.sets),
            "discrimination": baker_label(columns["a"] * model.reference_sd),
            "status": list(model.status),
        }
        if anchors := anchors_among(self.data, self.arguments["anchors"]):
            words["anchor"] = [name in anchors for name in model.names]
        return pd.DataFrame({"n": answers, **columns, **words}, item_index(model.names))

    @property
    def options(self) -> pd.DataFrame:
        """One row per option of each nominal item: who chose it, its points, and its slope and intercept.

        Within an item these sum to 0 (Bock, 1972). Abler persons choose the options with higher slopes.
        """
        return option_table(self.model, self.data.tally, self.estimation)

    def slope_intercept(self) -> pd.DataFrame:
        """The parameters of the logit a * theta + d, with standard errors."""
        return self._table("d")

    def normal_ogive(self) -> pd.DataFrame:
        """The parameters in the normal-ogive metric, whose slopes are a / 1.702, with standard errors."""
        return in_normal_metric(self._table("b"))

    def loadings(self) -> pd.DataFrame:
        """Each item's standardised factor loading with its standard error, and its communality."""
        table, model = self._table("b"), self.model
        values, sensitivity = loading(table["a"].to_numpy(), model.reference_sd)
        errors = (
            by_item(len(model.names), model.sets, self.estimation.standardised_slope_errors()) * sensitivity
        )
        return table[[]].assign(loading=values, se=errors, communality=values**2)

    def intervals(self, level: float = 0.95, form: str = "location") -> pd.DataFrame:
        """Wald intervals, a row for each item and parameter. Those of c, u, s and the SD keep in range."""
        import pandas as pd

        level, letter = probability(level, "level", 0.95), _letter(form)
        index, order = self._cells(letter)
        estimate, se = (
            flattened(each(letter))[order] for each in (self.estimation.estimates, self.estimation.errors)
        )
        reach = critical_z(level) * np.array([[-1.0], [1.0]]) * se
        names = index.get_level_values("parameter")
        logged = (name for each in self.model.sets for name in each.family.extras if name.startswith(LOGGED))
        positive = ["sd", *(name.removeprefix(LOGGED) for name in logged)]
        is_positive = names.isin(positive) | names.str.startswith("sd_")
        shares = names.isin(["c", "u"]) | (self.model.metric == "probability")
        with np.errstate(all="ignore"):
            odds = estimate / (1 - estimate) * np.exp(reach / (estimate * (1 - estimate)))
            ends = np.select(
                [np.tile(shares, (2, 1)), np.tile(is_positive, (2, 1))],
                [1 / (1 + 1 / odds), estimate * np.exp(reach / estimate)],
                estimate + reach,
            )
        return pd.DataFrame({"estimate": estimate, "se": se, "lower": ends[0], "upper": ends[1]}, index)

    def covariance(self, form: str = "location") -> pd.DataFrame:
        """The covariance matrix of the estimates that are not fixed. `form="intercept"` gives d for b."""
        import pandas as pd

        letter = _letter(form)
        index, order = self._cells(letter)
        return pd.DataFrame(self.estimation.matrix(letter)[np.ix_(order, order)], index, index)

    def refit(self, data: Any = None, *, items: str | Iterable[str] | None = None, **changes: Any) -> Fit:
        """Fit again with the same arguments but for `changes`, perhaps to other `data` or to some `items`."""
        from ogive.data.reading import read
        from ogive.estimation.fitting import fit

        covariates = Levels.asked({**self.arguments, **changes}["regression"], False).to_read(data)
        responses = (self.data.scored or self.data) if data is None else read(data, covariates=covariates)
        if items is not None:
            names = as_list(items)
            responses = (responses if set(names) <= set(responses.items) else joined(responses)).only(names)
        gone = set(sources(self.data.items, self.data.codings)) - set(
            sources(responses.items, responses.codings)
        )
        arguments = dict(self.arguments, model=_without(self.arguments["model"], gone))
        for name in "priors", "fixed":
            if isinstance(asked := arguments[name], Mapping):
                arguments[name] = {parameter: _without(wish, gone) for parameter, wish in asked.items()}
        if gone:
            arguments["factors"] = narrowed(arguments["factors"], joined(self.data).items, gone)
        if gone and arguments["free"]:
            kinds = Sharing.of(joined(self.data), "scalar", arguments["free"]).kinds
            arguments["free"] = {
                kind: [item for item in kinds.keys() - gone if kind in kinds[item]]
                for kind in set().union(*kinds.values())
            }
        return fit(responses, **arguments | changes)

    def nesting(self, smaller: Fit) -> Nesting | None:
        """How the latent variables of `smaller` are a special case of this fit's, or None if they are not.

        `compare` asks this before it judges the items. A kind of fit with no rule of its own contains none.
        """
        plain = type(self) is type(smaller) is Fit
        return Nesting() if plain and self.model.trait.density.contains(smaller.model.trait.density) else None

    def document(self) -> Document:
        summary = (
            f"{self.model.metric.capitalize()} metric; {self.method}. Log-likelihood {self.loglik:,.2f} "
            f"with {counted(self.n_params, 'parameter')}; AIC {self.aic:,.2f}; BIC {self.bic:,.2f}. "
            f"Standard errors from {self.se_method}."
        )
        size = f"{counted(self.n_persons, 'person')}, {counted(len(self.model.names), 'item')}"
        heading = Heading(f"{capital(self.title)} fit: {size}")
        parts: list[Part] = [heading, Paragraph(summary), *self._parts()]
        return Document([*parts, Bullets(self.notes)] if self.notes else parts)

    def _parts(self) -> list[Part]:
        """What `document` shows between its summary and its notes."""
        parts: list[Part] = []
        if self.model.trait.density.shape_names:
            test = "Against a normal trait: chi-square({df}) = {chi2:.2f}, p = {p:.3g}.".format(
                **self.shape_test
            )
            parts.append(Paragraph(test.replace(", p = nan", "")))
        if self.estimation.solution.parameters.moving[-1]:
            parts.append(Table(self.latent))
        return [*parts, Table(self.items)]

    def _table(self, letter: str) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self._columns(letter), item_index(self.model.names))

    def _columns(self, letter: str) -> dict[str, Floats]:
        estimates, errors = self.estimation.estimates(letter), self.estimation.errors(letter)
        for place, each in enumerate(self.model.sets):
            if letter == "b" and each.family.derived(each.values[:0]):
                more = self.estimation.derived(place, partial(_derived, each.family))
                for table, columns in zip((estimates, errors), more, strict=True):
                    table[place] = np.hstack([table[place], columns])
        return parameter_columns(len(self.model.names), self.model.sets, letter, estimates[:-1], errors[:-1])

    def _cells(self, letter: str) -> tuple[pd.MultiIndex, list[int]]:
        """Labels and positions of the cells that are not fixed: by item in input order, then the trait."""
        import pandas as pd

        parameters, model = self.estimation.solution.parameters, self.model
        rows = [
            (item, model.names[item], labels, cells)
            for each, section in zip(model.sets, parameters.sections, strict=False)
            for item, labels, cells in zip(
                each.items.tolist(), each.labels(letter), section.cells.tolist(), strict=True
            )
        ]
        rows.sort()
        for group, cells in zip(model.trait.groups, parameters.sections[-1].cells.tolist(), strict=True):
            rows.append(
                (-1, f"trait in {group}" if self.data.group else "trait", model.trait.density.names, cells)
            )
        varies = parameters.free | np.isfinite(flattened(self.estimation.errors(letter)))
        found = {
            cell: (name, label)
            for _, name, labels, cells in rows
            for label, cell in zip(labels, cells, strict=True)
            if varies[cell]
        }
        return pd.MultiIndex.from_tuples(list(found.values()), names=["item", "parameter"]), list(found)


def require_fit(fit: object, needed_by: str) -> Fit:
    if not isinstance(fit, Fit):
        raise ModelError(
            f"{needed_by} needs a Fit, which holds responses, not {type(fit).__name__}. "
            "Get one from ogive.fit."
        )
    return fit


def _derived(family: Family, values: Floats) -> Floats:
    return np.column_stack(list(family.derived(values).values()))


def _without(wish: Any, items: Collection[str]) -> Any:
    """A wish that is given item by item, less these `items`."""
    if not isinstance(wish, Mapping):
        return wish
    return {name: value for name, value in wish.items() if name not in items}


def _letter(form: str) -> str:
    if form not in _FORMS:
        raise ModelError(f'The form is {form!r}, but must be "location" (a and b) or "intercept" (a and d).')
    return _FORMS[form]
