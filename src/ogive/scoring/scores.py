"""`score`: a trait estimate and its standard error for each person."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, StoredCells
from ogive.data.responses import Responses
from ogive.data.writing import checked_target, write_table
from ogive.display.text import counted, listing
from ogive.errors import DataError, ModelError
from ogive.estimation.estep.gpu import on_device
from ogive.estimation.estep.indicators import Indicators
from ogive.model.model import HasModel, Model, model_of
from ogive.model.skills import SkillModel
from ogive.scoring.conditioned import Conditions
from ogive.scoring.factors import factor_estimates, scores_on
from ogive.scoring.inputs import frequencies, group_codes, n_answered, responses_for
from ogive.scoring.mastery import mastery_estimates
from ogive.scoring.modes import likelihood_modes, person_sums, posterior_modes, weighted_modes
from ogive.scoring.posterior import posterior_moments
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

_MODES = {"map": posterior_modes, "ml": likelihood_modes, "wle": weighted_modes}
_METHODS = ("eap", *_MODES)
_BAYESIAN = ("eap", "map")
SHORT = 128
"""One EAP grid serves persons with up to this many answers, the next up to 4 times as many, and so on."""


@overload
def score(
    fit: Model | HasModel, data: object = ..., method: str = ..., *, out: None = ..., **options: Any
) -> pd.DataFrame: ...
@overload
def score(
    fit: Model | HasModel, data: object = ..., method: str = ..., *, out: str | PathLike[str], **options: Any
) -> Path: ...
def score(
    fit: Model | HasModel,
    data: object = None,
    method: str = "eap",
    *,
    conditioned: bool = True,
    device: str = "cpu",
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> pd.DataFrame | Path:
    """One row per input person, in input order: `theta` and `se`, which are NaN for those with no answers.

    `fit` is a `Fit` or a `Model`. `data` are new responses, matched by item name and read with `options`, as
    in `ogive.read`; by default they are the fit's own. `method` is "eap" (the posterior's mean and SD), "map"
    (its mode), "ml" (maximum likelihood, which may be infinite) or "wle" (weighted likelihood).
    `device="cuda"` computes EAP scores of one trait on an NVIDIA GPU.

    After `regression` or `multilevel`, EAP and MAP scores draw on a person's covariates and on the answers of
    the others in their cluster, unless `conditioned` is false.

    Several factors give `theta_<factor>` and `se_<factor>` for each, and skills `p_<skill>` and `pattern`.

    With `out`, a .csv or .parquet file, the scores are written as they come, and the result is its path.
    """
    target = None if out is None else checked_target(out, [data, options.get("key")])
    conditioned = conditioned and _method(method) in _BAYESIAN
    responses, notes = responses_for(fit, data, options, conditioned=conditioned)
    scores = Scores(model_of(fit, several=True), responses, method, conditioned, list(notes))
    with on_device(device, options.get("client")):
        if target is None:
            return scores.table()
        write_table(target, scores.runs())
    return target


@dataclass(eq=False)
class Scores:
    """The scores of `responses`. Stored ones are scored where they lie, each part as a table in memory is."""

    model: Model
    responses: Responses
    method: str
    conditioned: bool
    notes: list[str]
    """Complete once all the rows have been taken."""

    def table(self) -> pd.DataFrame:
        import pandas as pd

        runs = list(self._columns())
        columns = (
            runs[0]
            if len(runs) == 1
            else {name: np.concatenate([run.pop(name) for run in runs]) for name in list(runs[0])}
        )
        scores = pd.DataFrame(columns | frequencies(self.responses), index=self.responses.index)
        scores.attrs = {"model": self.model.title, "method": _method(self.method), "notes": tuple(self.notes)}
        return scores

    def runs(self, more: Mapping[str, Any] | None = None) -> Iterator[pd.DataFrame]:
        """The rows of `table` some at a time, with any `more` (persons,) columns."""
        import pandas as pd

        index, given, start = self.responses.index, {**frequencies(self.responses), **(more or {})}, 0
        for columns in self._columns():
            rows = slice(start, start := start + len(next(iter(columns.values()))))
            yield pd.DataFrame(columns | {name: each[rows] for name, each in given.items()}, index[rows])

    def _columns(self) -> Iterator[dict[str, Floats]]:
        model, method, cells = self.model, _method(self.method), self.responses.cells
        several = bool(model.trait.density.factors)
        if method not in _BAYESIAN and not several:
            model = replace(model, trait=model.trait.normal(*model.trait.values[model.trait.reference, :2]))
        groups = group_codes(self.responses, model.trait)
        scorer = mastery_estimates if isinstance(model, SkillModel) else factor_estimates
        work = partial(scorer if several else estimates, model, method=method)
        conditioned = self.conditioned and method in _BAYESIAN
        runs: Iterable[dict[str, Floats]]
        with own_threads():
            if conditioned and (conditions := Conditions.of(model, self.responses, groups)):
                runs = [conditions.estimates(len(groups), method)]
                self.notes.append(conditions.note)
            elif isinstance(cells, StoredCells):
                runs = cells.parts.map(work, cells.parts.split(groups))
            else:
                runs = [work(cells, groups)]
        unscored = infinite = 0
        for columns in runs:
            theta = next(iter(columns.values()))
            unscored, infinite = unscored + int(np.isnan(theta).sum()), infinite + int(np.isinf(theta).sum())
            yield columns
        self.notes += _notes(unscored, infinite)


def empirical_reliability(
    scores: pd.DataFrame, method: str | None = None, *, factor: str | None = None
) -> float:
    """The share of variance that is not error, among the finite scores in a table from `score`.

    With V the variance of the scores and E their mean squared standard error, it is V / (V + E) for EAP and
    MAP scores, which are shrunken, and 1 - E / V for ML and WLE scores, whose spread includes their error.
    `method` is needed only if the table no longer says how it was made. Of several factors, name a `factor`.
    """
    scores = scores_on(scores, factor)
    if not {"theta", "se"} <= set(getattr(scores, "columns", ())):
        raise DataError("Expected a table with columns theta and se, as ogive.score gives.")
    method = method or scores.attrs.get("method")
    if method is None:
        raise DataError(
            'The table does not say how its scores were made. Give method=, such as method="eap".'
        )
    table = scores.reindex(columns=["theta", "se", "count", "weight"], fill_value=1.0).to_numpy(dtype=float)
    theta, se, counts, weights = table[np.isfinite(table).all(axis=1)].T
    weights, n_persons = weights * counts, counts[weights > 0].sum()
    if n_persons < 2 or not np.ptp(theta[weights > 0]):
        return float("nan")
    spread = np.cov(theta, aweights=weights, ddof=0) * n_persons / (n_persons - 1)
    error = np.average(se**2, weights=weights)
    return float(spread / (spread + error) if _method(method) in _BAYESIAN else 1 - error / spread)


def _method(name: str) -> str:
    plain = str(name).strip().lower()
    if plain not in _METHODS:
        raise ModelError(f"There is no scoring method called {name!r}. The methods are {listing(_METHODS)}.")
    return plain


def estimates(model: Model, cells: Cells, groups: Ints, method: str) -> dict[str, Floats]:
    n_items = sum(len(each.items) for each in model.sets)
    answered = n_answered(model, cells)
    everyone = Indicators(cells, model.sets, None, groups, len(model.trait.groups))
    weighted = _weighted_scores(everyone)

    # Where the sum score is sufficient, each one is scored once. That is quick, and ties stay exact.
    twins = np.arange(len(answered))
    if weighted is not None and (slope := _common_slope(model)):
        full, sums = answered == n_items, np.rint(weighted / slope)
        keys = sums[full] * everyone.n_groups + groups[full]
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        twins[full], weighted = twins[full][first][inverse], sums * slope

    found = np.full((2, len(answered)), np.nan)
    needed = np.flatnonzero((answered > 0) & (twins == np.arange(len(twins))))
    for longest, rows in _by_length(needed, answered, n_items, split=method == "eap"):
        some = everyone
        if len(rows) < len(answered):
            some = Indicators(cells.take_persons(rows), model.sets, None, groups[rows], everyone.n_groups)
        found[:, rows] = (
            posterior_moments(some, model.trait, longest)
            if method == "eap"
            else _MODES[method](some, model.trait)
        )
    columns = dict(zip(("theta", "se"), found.take(twins, axis=1), strict=True))
    if weighted is not None:
        columns["weighted_score"] = np.where(answered > 0, weighted, np.nan)
    return columns


def _common_slope(model: Model) -> float:
    """The slope of every step from one category to the next, if all have the same, and else 0."""
    by_set = [each.family.sufficient_slopes(each.values) for each in model.sets]
    steps = np.concatenate([np.diff(np.asarray(own), axis=0, prepend=0).ravel() for own in by_set])
    return float(steps[0]) if np.allclose(steps, steps[0], rtol=1e-12, atol=0) else 0.0


def _by_length(rows: Ints, answered: Ints, n_items: int, *, split: bool) -> Iterator[tuple[int, Ints]]:
    """`rows` in classes by number of answers, so that a person's grid depends on nobody else's answers."""
    longest = SHORT if split else n_items
    while len(rows):
        within = answered[rows] <= longest
        if within.any():
            yield longest, rows[within]
        rows, longest = rows[~within], 4 * longest


def _weighted_scores(indicators: Indicators) -> Floats | None:
    """Each person's sufficient statistic for the trait, if every item's family has one."""
    tables = []
    for each in indicators.sets:
        slopes = each.family.sufficient_slopes(each.values)
        if slopes is None:
            return None
        tables.append(np.vstack([np.zeros(len(each.items)), slopes])[:, :, None])
    return person_sums(indicators, indicators.fold(tables))[:, 0]


def _notes(unscored: int, infinite: int) -> Iterator[str]:
    if unscored:
        yield f"No score for {counted(unscored, 'row')}, for want of an answer that bears on the trait."
    if infinite:
        yield f"The ML score is infinite in {counted(infinite, 'row')}. WLE and EAP scores are always finite."
