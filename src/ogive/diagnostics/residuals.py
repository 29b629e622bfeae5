"""Residuals of answers, and their sums at a trait value for each person.

Any sum over a person's answers is smooth in the trait. So persons with nearby scores share a few Chebyshev
nodes, and each is a weighted mix of those nodes, much as a posterior is. The error is about 1 in 10^8.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.typing import ArrayLike

from ogive.arrays import Floats, Ints
from ogive.data.cells import blocks_of
from ogive.diagnostics.fitted import Fitted
from ogive.errors import DataError
from ogive.estimation.passes import block_size
from ogive.scoring.scores import score

LEAST_VARIANCE = 1e-10
_WIDTH = 2.0
"""The range of one set of nodes, in logits of the steepest item."""
_NODES = chebpts1(11)
_TO_NODES = np.linalg.inv(chebvander(_NODES, len(_NODES) - 1)).T
_FAR_SDS = 1e6


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Persons with nearby scores."""

    rows: Ints
    ones: Any
    """(persons, columns) their indicators, as floats."""
    mix: Floats
    """(Q, persons) the weights that interpolate from the nodes to each person's score."""

    def sums(self, tables: Floats) -> Floats:
        """(T, persons) each person's sum over their answers, from (T, columns, Q) folded tables."""
        at_nodes = tables.mT.reshape(-1, tables.shape[1]) @ self.ones.T
        return np.asarray(np.einsum("tqn,qn->tn", at_nodes.reshape(len(tables), *self.mix.shape), self.mix))


def mean_square_terms(chances: Floats) -> Floats:
    """(3, K, J, Q) each category's squared residual, the item's variance, and their ratio.

    Categories count 0, 1, 2, ... whether or not nobody chose one between them.
    """
    ranks = np.arange(len(chances))[:, None, None]
    terms = np.empty((3, *chances.shape))
    terms[0] = (ranks - (ranks * chances).sum(axis=0)) ** 2
    terms[1] = (terms[0] * chances).sum(axis=0)
    terms[2] = terms[0] / np.maximum(terms[1, 0], LEAST_VARIANCE)
    return terms


def chosen_scores(fitted: Fitted, theta: str | ArrayLike) -> tuple[Floats, str]:
    """(persons,) the scores that a user's `theta` asks for, and a phrase for them."""
    import pandas as pd

    data = fitted.fit.data
    if isinstance(theta, str):
        scores = score(fitted.fit, method=theta)
        return scores["theta"].to_numpy(), f"{scores.attrs['method'].upper()} scores"
    given: Any = theta["theta"] if isinstance(theta, pd.DataFrame) and "theta" in theta else theta
    if isinstance(given, pd.Series) and len(given) == len(data.index) and not given.index.equals(data.index):
        if not (given.index.is_unique and given.index.isin(data.index).all()):
            raise DataError(
                "The index of theta is not the persons' ids. Index it as ogive.score does, or give "
                "theta.to_numpy() if it is in input order."
            )
        given = given.reindex(data.index)
    try:
        values = np.ma.filled(np.ma.asarray(given, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f'theta must be a scoring method, such as "eap", or numbers: {error}.') from None
    if values.shape not in ((len(data.index),), (len(data.index), 1)):
        raise DataError(
            f"theta has the shape {values.shape}, but must hold one value for each of the "
            f"{len(data.index):,} input rows, with NaN for a person who has none."
        )
    return values.ravel(), "the scores given"


def neighbourhoods(fitted: Fitted, theta: Floats) -> Iterator[tuple[Floats, Iterator[Neighbours]]]:
    """Sets of (Q,) nodes, each with its blocks of persons. Those with no answers or finite score are left out."""
    model, indicators = fitted.fit.model, fitted.indicators
    width = _WIDTH / max(float(np.nanmax(np.abs(model.slopes))), 0.1 / model.reference_sd)
    rows = np.flatnonzero((np.abs(theta) < _FAR_SDS * model.reference_sd) & (fitted.answered > 0))
    rows = rows[np.argsort(theta[rows])]
    ordered, ones = theta[rows], indicators.ones

    def blocks(rows: Ints, centre: float) -> Iterator[Neighbours]:
        for block in blocks_of(len(rows), block_size(indicators, len(_NODES))):
            own = rows[block]
            chosen = ones.T.take(own, axis=1).T if isinstance(ones, np.ndarray) else ones[own]
            basis = chebvander((theta[own] - centre) * (2 / width), len(_NODES) - 1)
            yield Neighbours(own, chosen.astype(float), _TO_NODES @ basis.T)

    start = 0
    while start < len(rows):
        end = int(np.searchsorted(ordered, ordered[start] + width, side="right"))
        centre = ordered[start] + width / 2
        yield centre + _NODES * (width / 2), blocks(rows[start:end], centre)
        start = end
