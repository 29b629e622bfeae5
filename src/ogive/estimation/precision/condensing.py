"""Stand-ins for the scores of stored persons, so that a sandwich needs little from each part."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import partial

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.indicators import Indicators
from ogive.model.parts import Trait


def condensed_scores(
    likelihood: Likelihood, parameters: Parameters, point: Point, clusters: Ints | None
) -> Iterator[tuple[slice | Ints, Floats]]:
    """As `person_scores`, with fewer columns that have the same outer product, or the same cluster totals.

    A cluster's total goes by the row of one of its members.
    """
    parts = likelihood.indicators.parts
    if parts is None or type(likelihood) is not Likelihood:
        return likelihood.person_scores(parameters, point)
    return parts.map(partial(_of_part, likelihood.trait, parameters, point), parts.split(clusters))


def _of_part(
    trait: Trait, parameters: Parameters, point: Point, part: Indicators, clusters: Ints | None
) -> tuple[slice | Ints, Floats]:
    alone = copy(part)
    alone.first_row = 0
    pieces = Likelihood(alone, trait).person_scores(parameters, point)
    if clusters is None:
        strengths, directions = np.linalg.eigh(sum(piece @ piece.T for _, piece in pieces))
        return slice(0), directions * np.sqrt(np.maximum(strengths, 0))
    _, members, own = np.unique(clusters, return_index=True, return_inverse=True)
    totals = np.zeros((len(members), len(point.values)))
    for rows, piece in pieces:
        np.add.at(totals, own[rows], piece.T)
    return part.first_row + members, totals.T
