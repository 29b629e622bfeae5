"""Scores and plausible values on several factors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, blocks_of
from ogive.display.text import listing
from ogive.errors import DataError, ModelError
from ogive.estimation.climbing.parameters import all_free, flattened
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import joined
from ogive.estimation.factors.adaptive.answers import Answers
from ogive.estimation.factors.adaptive.draws import posterior_draws
from ogive.estimation.factors.adaptive.lines import Bins, Lines
from ogive.estimation.factors.adaptive.modes import Surface
from ogive.estimation.factors.integration import likelihood_for
from ogive.estimation.factors.likelihood import SCORING
from ogive.model.model import Model
from ogive.scoring.inputs import n_answered
from ogive.threads import mapped

if TYPE_CHECKING:
    import pandas as pd

_BINS = 1024
_LOOKUPS = 100_000
"""About how many answers times draws are handled at a time."""


def factor_estimates(model: Model, cells: Cells, groups: Ints, method: str) -> dict[str, Floats]:
    """The columns `theta_<factor>` and `se_<factor>`."""
    if method not in ("eap", "map"):
        raise ModelError(
            f'Several factors are scored by method="eap" or "map", not {method!r}: without their '
            "distribution, many persons have no finite or no unique score. For such a score on one factor, "
            "fit its items by themselves."
        )
    indicators = Indicators(cells, model.sets, None, groups, len(model.trait.groups))
    found = np.array((_means if method == "eap" else _modes)(model, indicators))
    found[:, n_answered(model, cells) == 0] = np.nan
    return {
        f"{name}_{factor}": own[:, place]
        for place, factor in enumerate(model.trait.density.factors)
        for name, own in zip(("theta", "se"), found, strict=True)
    }


def scores_on(scores: pd.DataFrame, factor: str | None) -> pd.DataFrame:
    """A table from `score`, with the columns of `factor` as `theta` and `se`."""
    names = list(map(str, getattr(scores, "columns", ())))
    factors = [name.removeprefix("theta_") for name in names if name.startswith("theta_")]
    if factor is None and ("theta" in names or not factors):
        return scores
    if factor is None or str(factor) not in factors:
        remedy = f"Choose one of {listing(factors)}." if factors else "These scores have none: leave it out."
        raise DataError(f"`factor` is {factor!r}, but must name a factor of the scores. {remedy}")
    others = scores.drop(columns=["theta", "se"], errors="ignore")
    return others.rename(columns={f"theta_{factor}": "theta", f"se_{factor}": "se"})


def factor_draws(
    model: Model, cells: Cells, groups: Ints, n: int, random: np.random.Generator
) -> tuple[Floats, list[str]]:
    """(persons, factors * n) plausible values, and their names. Those of one number are one joint draw."""
    factors = model.trait.density.factors
    answers = Answers(Indicators(cells, model.sets, None, groups, len(model.trait.groups)))
    lines, rows = Lines(Surface(answers, model.sets, model.trait), Bins(_BINS)), np.arange(len(groups))
    width = int(cells.answered.max()) + len(factors)
    pieces = [
        (own, some)
        for some in blocks_of(n, max(1, _LOOKUPS // width))
        for own in blocks_of(len(rows), max(1, _LOOKUPS // (width * max(n, len(factors)))))
    ]
    draws = np.empty((len(rows), len(factors), n))

    def draw(job: tuple[tuple[slice, slice], np.random.Generator]) -> Floats:
        (own, some), stream = job
        return posterior_draws(lines, answers.persons(rows[own]), len(range(n)[some]), stream)

    jobs = list(zip(pieces, random.spawn(len(pieces)), strict=True))
    for (own, some), found in zip(pieces, mapped(draw, jobs), strict=True):
        draws[own, :, some] = found
    return draws.reshape(len(rows), -1), [f"pv{k + 1}_{factor}" for factor in factors for k in range(n)]


def _means(model: Model, indicators: Indicators) -> tuple[Floats, ...]:
    sets, trait = model.sets, model.trait
    terms = [*(each.family for each in sets), trait.density]
    by_term = [*(each.values for each in sets), trait.values]
    parameters, values = all_free(terms, list(map(len, by_term))), flattened(by_term)
    return likelihood_for(indicators, trait, parameters, values, SCORING).posterior_moments(
        parameters, values
    )


def _modes(model: Model, indicators: Indicators) -> tuple[Floats, ...]:
    answers = Answers(indicators)
    surface, (rows, patterns) = Surface(answers, model.sets, model.trait), answers.distinct()
    found = mapped(
        lambda some: surface.peaks(answers.persons(rows[some])), answers.blocks(surface.size, rows)
    )
    return tuple(each[patterns] for each in joined(found))
