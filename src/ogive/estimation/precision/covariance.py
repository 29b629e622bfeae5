"""The sampling covariance of the estimates: the inverse observed information, or a sandwich around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.compressed import compressed
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.passes import Posteriors, summed
from ogive.estimation.precision.condensing import condensed_scores
from ogive.estimation.precision.information import Scores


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
    """(cells, cells), where the likelihood `inverts_whole`."""
    shared: tuple[Floats, Floats] | None = None
    """Without the matrix: two (cells, m) factors, whose product is the covariance between different rows."""

    def along(self, parameters: Parameters, gradients: Floats) -> Floats:
        """The variances of functions with these (..., cells) gradients. Undetermined cells count as known."""
        if self.matrix is not None:
            return np.asarray((gradients @ np.nan_to_num(self.matrix) * gradients).sum(axis=-1))
        assert self.shared is not None
        own = Blockwise(parameters, list(map(np.nan_to_num, self.blocks))).times(gradients.T).T * gradients
        left, right = (gradients @ each for each in self.shared)
        variances = own.sum(axis=-1) + (left * right).sum(axis=-1)
        for cells in (each.cells for each in parameters.sections):
            left, right = (gradients[..., cells][..., None, :] @ each[cells] for each in self.shared)
            variances -= (left * right).sum(axis=(-3, -2, -1))
        return np.maximum(variances, 0.0)

    @classmethod
    def whole(cls, parameters: Parameters, matrix: Floats) -> Covariance:
        return cls(
            [matrix[each.cells[:, :, None], each.cells[:, None]] for each in parameters.sections], matrix
        )


def covariance(
    likelihood: Likelihood, parameters: Parameters, point: Point, estimated: Bools, sampling: Sampling | None
) -> Covariance:
    """The covariance of the `estimated` cells, with the others taken as known."""
    dense = likelihood.inverts_whole(parameters)
    inverse = (_Exact if dense else _ByItem)(likelihood, parameters, point, estimated)
    if sampling is None:
        result = inverse.matrix if isinstance(inverse, _Exact) else inverse.blocks()
    else:
        few = dense and (sampling.counts is None or sampling.clusters is not None)
        scores = (
            condensed_scores(likelihood, parameters, point, sampling.clusters)
            if few
            else inverse.person_scores()
        )
        result = inverse.sandwich(_independent_scores(scores, parameters, point, sampling))

    unknown = np.where(inverse.undetermined, np.nan, 1.0)
    if isinstance(result, list):
        pairs = zip(result, parameters.split(unknown), strict=True)
        assert isinstance(inverse, _ByItem)
        shared = inverse.shared @ inverse.weights, inverse.shared
        return Covariance([each * own[:, None] * own[:, :, None] for each, own in pairs], None, shared)
    return Covariance.whole(parameters, result * unknown * unknown[:, None])


class _Exact:
    """The inverse of the whole observed information."""

    def __init__(
        self, likelihood: Likelihood, parameters: Parameters, point: Point, estimated: Bools
    ) -> None:
        self.person_scores = lambda: likelihood.person_scores(parameters, point)
        kept = estimated[parameters.leaders]
        information = likelihood.observed_information(parameters, point.values, point.grid)
        inverse, undetermined = np.zeros(information.shape), np.zeros(len(kept))
        (inverse[np.ix_(kept, kept)],), (undetermined[kept],) = _inverted(
            information[np.ix_(kept, kept)][None]
        )
        self.matrix = parameters.scattered(parameters.scattered(inverse).T)
        self.undetermined = parameters.scattered(undetermined) > 0

    def sandwich(self, pieces: Iterable[tuple[float, Any]]) -> Floats:
        influences = ((weight, self.matrix @ piece) for weight, piece in pieces)
        return np.asarray(summed((weight * (each @ each.T),) for weight, each in influences)[0])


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

        self.scores = scores = Scores(likelihood, parameters, point.values, point.grid)
        along = []
        for direction in self.shared.T:
            pairs = zip(scores.gradients, parameters.split(direction), strict=True)
            *of_items, of_groups = (np.einsum("pkjq,jp->kjq", gradients, part) for gradients, part in pairs)
            along.append(likelihood.indicators.fold(of_items, of_groups[0]))

        def reducer(posteriors: Posteriors) -> tuple[Floats, ...]:
            shape = (len(along), *posteriors.chances.shape)
            paths = np.array([scores.grid.spread(table.T @ posteriors.ones.T) for table in along]).reshape(
                shape
            )
            paths -= np.einsum("tqn,qn->tn", paths, posteriors.chances)[:, None]
            lost = np.einsum("tqn,uqn->tu", paths * posteriors.weighted(posteriors.chances), paths)
            products = _own_products(parameters, _of_persons(scores, posteriors, 0.5))
            return scores.counts(posteriors), lost, *products

        sums, lost, *products = scores.summed(reducer, scores.by_answers)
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

    def person_scores(self) -> Iterator[tuple[slice | Ints, Any]]:
        """As the likelihood's, but as sparse as the answers."""
        scores = self.scores
        return scores.run(lambda each: (each.block.rows, _of_persons(scores, each, 1)), scores.by_answers)

    def sandwich(self, pieces: Iterable[tuple[float, Any]]) -> list[Floats]:
        """The diagonal blocks, which need only the middle's own blocks and its product with T."""
        parameters, shared, weights = self.parameters, self.shared, self.weights
        along, *middle = summed(
            tuple(weight * each for each in (piece @ (piece.T @ shared), *_own_products(parameters, piece)))
            for weight, piece in pieces
        )
        half = self.own.times(along) @ weights + shared @ (weights @ shared.T @ along @ weights) / 2
        parts = zip(self.own.blocks, middle, _outer_blocks(parameters, half, shared), strict=True)
        return [own @ inner @ own + across + across.mT for own, inner, across in parts]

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
    terms = zip(parameters.sections, parameters.split(point.values), point.nodes, point.counts, strict=True)
    complete = Blockwise(
        parameters, [each.term.scoring(values, nodes, counts)[1] for each, values, nodes, counts in terms]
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


def _of_persons(scores: Scores, posteriors: Posteriors, power: float) -> Any:
    """(cells, persons) scores, dense or sparse, times that power of the persons' weights."""
    weights = posteriors.block.weights
    if isinstance(posteriors.ones, np.ndarray):
        return scores.of_persons(posteriors) * (1.0 if weights is None else weights**power)
    found = scores.of_answers(posteriors)
    if weights is not None:
        found.data *= np.repeat(weights**power, np.diff(found.indptr))
    return found.T


def _own_products(parameters: Parameters, piece: Any) -> list[Floats]:
    """The diagonal blocks of piece @ piece.T. A sparse column must hold each item's cells side by side."""
    if isinstance(piece, np.ndarray):
        return _outer_blocks(parameters, piece, piece)
    piece, most = piece.tocsc(), max(each.cells.shape[1] for each in parameters.sections)
    cells, values, size = piece.indices.astype(np.intp), piece.data, piece.shape[0] * (most + 1)
    # Row c of the band has the products of cell c with c, c + 1, ..., and last with anything else.
    places = cells + np.repeat(np.arange(piece.shape[1]) * (piece.shape[0] + most), np.diff(piece.indptr))
    band = np.bincount(cells * (most + 1), values**2, size)
    for step in range(1, most):
        apart = np.minimum((places[step:] - places[:-step]).view(np.uintp), most).view(np.intp)
        band += np.bincount(cells[:-step] * (most + 1) + apart, values[:-step] * values[step:], size)
    pairs = ((each.cells[:, :, None], each.cells[:, None]) for each in parameters.sections)
    return [band[np.minimum(one, other) * (most + 1) + np.abs(one - other)] for one, other in pairs]


def _independent_scores(
    pieces: Iterable[tuple[slice | Ints, Any]], parameters: Parameters, point: Point, sampling: Sampling
) -> Iterator[tuple[float, Any]]:
    """Weights and (cells, m) pieces, whose outer products add up to the variance of the objective's gradient.

    Each column is a person or a cluster (Binder, 1983). Each prior counts as one more observation.
    """
    if sampling.clusters is None:
        for rows, piece in pieces:
            yield 1.0, piece if sampling.counts is None else piece * sampling.counts[rows] ** -0.5
    else:
        totals = _by_cluster(pieces, sampling.clusters, len(point.values))
        n_clusters = totals.shape[1]
        yield n_clusters / (n_clusters - 1), totals
        yield -1 / (n_clusters - 1), totals.sum(axis=1)[:, None]

    firmness = np.sqrt(np.maximum(parameters.prior_derivatives(point.values)[1], 0))
    if len(cells := np.flatnonzero(firmness)):
        yield 1.0, compressed(firmness[cells], cells, np.arange(len(cells) + 1), len(firmness)).T


def _by_cluster(pieces: Iterable[tuple[slice | Ints, Any]], codes: Ints, n_cells: int) -> Any:
    """(cells, clusters) totals of the persons' scores, as sparse as those are."""
    labels, clusters = np.unique(codes, return_inverse=True)
    shape = len(labels), n_cells
    subtotals: list[Any] = []
    for rows, piece in pieces:
        if isinstance(piece, np.ndarray):
            subtotals = subtotals or [np.zeros(shape)]
            np.add.at(subtotals[0], clusters[rows], piece.T)
            continue
        own = clusters[rows]
        members = compressed(np.ones(len(own)), own, np.arange(len(own) + 1), len(labels))
        subtotals.append(members.T.tocsr() @ piece.T)
        # Adding only subtotals of like size keeps the work in proportion to the answers.
        while len(subtotals) > 1 and 2 * subtotals[-1].nnz > subtotals[-2].nnz:
            subtotals.append(subtotals.pop() + subtotals.pop())
    totals = sum(subtotals[1:], subtotals[0])
    return totals.T if isinstance(totals, np.ndarray) else totals.sorted_indices().T
