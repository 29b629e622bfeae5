"""The sampling covariance of the estimates: the inverse observed information, or a sandwich around it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.estimation.blockwise import Blockwise
from ogive.estimation.expansion import Scale
from ogive.estimation.information import Scores
from ogive.estimation.likelihood import Likelihood
from ogive.estimation.parameters import Parameters
from ogive.estimation.passes import Posteriors, expected_counts, summed
from ogive.estimation.point import Point


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the persons were sampled, where that is not independently and with equal chances."""

    counts: Floats | None
    """How many separate persons each row stands for."""
    clusters: Ints | None


@dataclass(frozen=True, eq=False)
class Covariance:
    """By cell: zeros for cells that are not estimated, and NaN for those that the data do not determine."""

    blocks: list[Floats]
    """(J, P, P) for each section."""
    matrix: Floats | None
    """(cells, cells), up to the likelihood's `dense_limit` of free parameters."""

    @classmethod
    def whole(cls, parameters: Parameters, matrix: Floats) -> Covariance:
        return cls(
            [matrix[each.cells[:, :, None], each.cells[:, None]] for each in parameters.sections], matrix
        )


def covariance(
    likelihood: Likelihood, parameters: Parameters, point: Point, estimated: Bools, sampling: Sampling | None
) -> Covariance:
    """The covariance of the `estimated` cells, with the others taken as known."""
    dense = len(parameters.leaders) <= likelihood.dense_limit
    inverse = (_Exact if dense else _ByItem)(likelihood, parameters, point, estimated)
    if sampling is None:
        result = inverse.matrix if isinstance(inverse, _Exact) else inverse.blocks()
    else:
        influences = map(inverse.times, _independent_scores(likelihood, parameters, point, sampling))
        if dense:
            result = summed((each @ each.T,) for each in influences)[0]
        else:
            result = list(summed(tuple(_outer_blocks(parameters, each, each)) for each in influences))

    unknown = np.where(inverse.undetermined, np.nan, 1.0)
    if isinstance(result, list):
        pairs = zip(result, parameters.split(unknown), strict=True)
        return Covariance([each * own[:, None] * own[:, :, None] for each, own in pairs], None)
    return Covariance.whole(parameters, result * unknown * unknown[:, None])


class _Exact:
    """The inverse of the whole observed information."""

    def __init__(
        self, likelihood: Likelihood, parameters: Parameters, point: Point, estimated: Bools
    ) -> None:
        kept = estimated[parameters.leaders]
        information = likelihood.observed_information(parameters, point.values, point.grid)
        inverse, undetermined = np.zeros(information.shape), np.zeros(len(kept))
        (inverse[np.ix_(kept, kept)],), (undetermined[kept],) = _inverted(
            information[np.ix_(kept, kept)][None]
        )
        self.matrix = parameters.scattered(parameters.scattered(inverse).T)
        self.undetermined = parameters.scattered(undetermined) > 0

    def times(self, vectors: Floats) -> Floats:
        return self.matrix @ vectors


class _ByItem:
    """The inverse of each item's own block D of the observed information I, corrected for what items share.

    On a long test items are nearly independent, but for the origin and unit of the scale and any shared
    parameters. With those directions as the columns of T, the inverse is taken as
    inv(D) + T (inv(T' I T) - inv(T' D T)) T', a coarse-space correction that needs no large square matrix.
    """

    def __init__(
        self, likelihood: Likelihood, parameters: Parameters, point: Point, estimated: Bools
    ) -> None:
        self.parameters = parameters
        own = estimated & ~parameters.ties.any(axis=1)
        own[parameters.sections[-1].span] = False
        self.shared = _shared_directions(likelihood, parameters, point, estimated, own)

        scores = Scores(likelihood, parameters, point.values, point.grid)
        along = []
        for direction in self.shared.T:
            pairs = zip(scores.gradients, parameters.split(direction), strict=True)
            *of_items, of_groups = (np.einsum("pkjq,jp->kjq", gradients, part) for gradients, part in pairs)
            along.append(likelihood.indicators.fold(of_items, of_groups[0]))

        def reducer(posteriors: Posteriors) -> tuple[Floats, ...]:
            shape = (len(along), *posteriors.chances.shape)
            paths = np.array([table.T @ posteriors.ones.T for table in along]).reshape(shape)
            paths -= np.einsum("tqn,qn->tn", paths, posteriors.chances)[:, None]
            lost = np.einsum("tqn,uqn->tu", paths * posteriors.weighted(posteriors.chances), paths)
            persons = scores.of_persons(posteriors)
            return (
                expected_counts(posteriors)[1],
                lost,
                *_outer_blocks(parameters, posteriors.weighted(persons), persons),
            )

        sums, lost, *products = scores.summed(reducer)
        complete = scores.complete(sums)
        observed = [
            block + product - np.einsum("pkjq,rkjq->jpr", gradients * counts, gradients)
            for block, product, gradients, counts in zip(
                complete.blocks, products, scores.gradients, likelihood.indicators.unfold(sums), strict=True
            )
        ]
        diagonal = Blockwise(parameters, observed)
        inverses, undetermined = zip(*map(_inverted, diagonal.restricted(own)), strict=True)
        masks = parameters.split(own.astype(float))
        self.own = Blockwise(
            parameters, [each * mask[:, None] for each, mask in zip(inverses, masks, strict=True)]
        )
        self.undetermined = np.concatenate(undetermined, axis=None) > 0

        # What inv(D) already gives in the shared directions comes off: T' D T over the items' own cells, but
        # only within the span that has no other cells, since inv(D) is zero elsewhere.
        inside = ~(self.shared * ~own[:, None]).any(axis=0)
        self.weights = _inverted((self.shared.T @ complete.times(self.shared) - lost)[None])[0][0]
        if inside.any():
            within = self.shared[:, inside]
            self.weights[np.ix_(inside, inside)] -= _inverted((within.T @ diagonal.times(within))[None])[0][0]

    def times(self, vectors: Floats) -> Floats:
        return self.own.times(vectors) + self.shared @ (self.weights @ (self.shared.T @ vectors))

    def blocks(self) -> list[Floats]:
        corrections = _outer_blocks(self.parameters, self.shared @ self.weights, self.shared)
        return [own + correction for own, correction in zip(self.own.blocks, corrections, strict=True)]


def _shared_directions(
    likelihood: Likelihood, parameters: Parameters, point: Point, estimated: Bools, own: Bools
) -> Floats:
    """(cells, m) the items' `own` cells shifting and stretching together, then each shared parameter.

    Shift and stretch count even where a fixed value rules them out exactly, as a few items barely hold a
    long test. The way in which the own cells respond to a tied parameter is a direction too.
    """
    tangents = Scale(parameters, point.values, likelihood.trait.reference).tangents(point.values)
    terms = zip(parameters.sections, parameters.split(point.values), point.counts, strict=True)
    complete = Blockwise(
        parameters, [each.term.scoring(values, point.grid.nodes, counts)[1] for each, values, counts in terms]
    )
    ties = parameters.ties * estimated[:, None]
    responses = [complete.solve(complete.times(tie), own) for tie in ties.T]
    of_trait = np.arange(len(own))[:, None] == parameters.sections[-1].cells.ravel()
    directions = np.column_stack([tangents * own[:, None], *responses, ties, of_trait * estimated[:, None]])
    return directions[:, directions.any(axis=0)]


def _inverted(matrices: Floats) -> tuple[Floats, Floats]:
    """Inverses of (n, P, P) information matrices over the directions that have information, and (n, P) flags
    for the parameters that move in any other."""
    unit = 1 / np.sqrt(np.maximum(np.abs(np.einsum("npp->np", matrices)), 1e-12))
    units = unit[:, None] * unit[:, :, None]
    strengths, directions = np.linalg.eigh(matrices * units)
    empty = strengths < 1e-8
    inverses = (directions / np.where(empty, np.inf, strengths)[:, None]) @ directions.mT * units
    return inverses, 1.0 * ((directions**2 * empty[:, None]).sum(axis=2) > 1e-4)


def _outer_blocks(parameters: Parameters, left: Floats, right: Floats) -> list[Floats]:
    """The diagonal blocks of left @ right.T, for two (cells, m) arrays."""
    return [left[section.cells] @ right[section.cells].mT for section in parameters.sections]


def _independent_scores(
    likelihood: Likelihood, parameters: Parameters, point: Point, sampling: Sampling
) -> Iterator[Floats]:
    """(cells, m) pieces whose outer products add up to the variance of the objective's gradient.

    Each column is a person or a cluster (Binder, 1983). Each prior counts as one more observation.
    """
    pieces = likelihood.person_scores(parameters, point)
    if sampling.clusters is None:
        for rows, piece in pieces:
            yield piece if sampling.counts is None else piece / np.sqrt(sampling.counts[rows])
    else:
        labels, clusters = np.unique(sampling.clusters, return_inverse=True)
        totals = np.zeros((len(labels), len(point.values)))
        for rows, piece in pieces:
            np.add.at(totals, clusters[rows], piece.T)
        yield (totals - totals.mean(axis=0)).T * np.sqrt(len(labels) / (len(labels) - 1))

    firmness = np.sqrt(np.maximum(parameters.prior_derivatives(point.values)[1], 0))
    under_prior = np.flatnonzero(firmness)
    for start in range(0, len(under_prior), 256):
        cells = under_prior[start : start + 256]
        yield (np.arange(len(firmness))[:, None] == cells) * firmness[cells]
