"""Residuals of answers, and curves at a trait value for each person.

Every curve is smooth in the trait. So persons with nearby scores share a few Chebyshev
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
from ogive.data.cells import DenseCells, blocks_of
from ogive.diagnostics.answers.fitted import Fitted
from ogive.diagnostics.categories import by_score, moments, worth
from ogive.errors import DataError
from ogive.model.curves import chances
from ogive.model.parts import ItemSet
from ogive.scoring.scores import score

_LEAST_VARIANCE = 10**-2.5
"""R mirt's floor, which keeps one freak answer from deciding an outfit."""
_WIDTH = 2.0
"""The range of one set of nodes, in logits of the steepest item."""
_NODES = chebpts1(11)
_TO_NODES = np.linalg.inv(chebvander(_NODES, len(_NODES) - 1)).T
_FAR_SDS = 1e6
_BLOCK_ANSWERS = 40_000


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Persons with nearby scores."""

    rows: Ints
    mix: Floats
    """(Q, persons) the weights that interpolate from the nodes to each person's score."""


def mean_square_terms(each: ItemSet, table: Floats) -> Floats:
    """(4, K, J, Q) from chances: what each answer adds to the top and bottom of infit, then of outfit.

    Each bottom is the expected value of its top, so that the floor on the variance leaves both centred on 1.
    """
    values = worth(each)
    means, variances = moments(table, values)
    terms = np.empty((4, *table.shape))
    terms[0], terms[1] = (values.T[:, :, None] - means) ** 2, variances
    terms[2:] = terms[:2] / np.maximum(variances, _LEAST_VARIANCE)
    return terms


def mean_squares_at(fitted: Fitted, theta: Floats, *, of_items: bool) -> tuple[Floats, Floats]:
    """Infit and outfit (Wright & Masters, 1982) at the persons' scores, of items or else of persons."""
    data = fitted.fit.data
    cells = data.cells if fitted.all_calibrated else data.cells.take_items(fitted.calibrated)
    worths = list(map(worth, fitted.sets))
    width, by_place = (
        data.tally.shape[1],
        by_score(data.tally.shape, fitted.sets, worths)[fitted.calibrated].ravel(),
    )
    sums = np.zeros((4, len(data.items) if of_items else len(theta)))
    for nodes, blocks in neighbourhoods(fitted, theta):
        pairs = zip(fitted.sets, worths, strict=True)
        tables = fitted.by_item([np.stack(moments(chances(each, nodes), own), axis=1) for each, own in pairs])
        tables = tables[fitted.calibrated].swapaxes(0, 1)
        for block in blocks:
            persons, items, scores = cells.take_persons(block.rows).entries()
            if isinstance(cells, DenseCells):
                means, variances = (
                    (tables @ block.mix).reshape(2, -1).take(items * len(block.rows) + persons, 1)
                )
            else:
                means, variances = np.einsum("teq,eq->te", tables[:, items], block.mix.T[persons])
            squares = (by_place[items * width + scores] - means) ** 2
            variances = np.maximum(variances, _LEAST_VARIANCE)
            terms = np.array([squares, variances, squares / variances, np.ones(len(squares))])
            if of_items and data.row_weights is not None:
                terms *= data.row_weights[block.rows][persons]
            owners, places = (items, fitted.calibrated) if of_items else (persons, block.rows)
            sums[:, places] += [np.bincount(owners, term, len(places)) for term in terms]
    with np.errstate(invalid="ignore"):
        return sums[0] / sums[1], sums[2] / sums[3]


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
        values: Floats = np.ma.filled(np.ma.asarray(given, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f'theta must be a scoring method, such as "eap", or numbers: {error}.') from None
    if values.shape not in ((len(data.index),), (len(data.index), 1)):
        raise DataError(
            f"theta has the shape {values.shape}, but must hold one value for each of the "
            f"{len(data.index):,} input rows, with NaN for a person who has none."
        )
    return values.ravel(), "the scores given"


def neighbourhoods(fitted: Fitted, theta: Floats) -> Iterator[tuple[Floats, Iterator[Neighbours]]]:
    """Sets of (Q,) nodes, each with its blocks of persons. It leaves out those with no finite score."""
    model = fitted.fit.model
    width = _WIDTH / max(float(np.nanmax(np.abs(model.slopes))), 0.1 / model.reference_sd)
    rows = np.flatnonzero((np.abs(theta) < _FAR_SDS * model.reference_sd) & (fitted.answered > 0))
    rows = rows[np.argsort(theta[rows])]
    ordered = theta[rows]
    size = max(16, _BLOCK_ANSWERS * len(theta) // int(fitted.answered.sum()))

    def blocks(rows: Ints, centre: float) -> Iterator[Neighbours]:
        for block in blocks_of(len(rows), size):
            own = rows[block]
            basis = chebvander((theta[own] - centre) * (2 / width), len(_NODES) - 1)
            yield Neighbours(own, _TO_NODES @ basis.T)

    start = 0
    while start < len(rows):
        end = int(np.searchsorted(ordered, ordered[start] + width, side="right"))
        centre = ordered[start] + width / 2
        yield centre + _NODES * (width / 2), blocks(rows[start:end], centre)
        start = end
