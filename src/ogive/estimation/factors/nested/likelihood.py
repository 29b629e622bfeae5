"""The likelihood of a general factor beside any number of independent specific ones."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.grid import Nodes, spacing_for
from ogive.densities.multinormal import matching_counts
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.mstep import Step
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import summed
from ogive.estimation.factors.likelihood import CURVATURE, Effort, FactorLikelihood
from ogive.estimation.factors.nested.cohorts import Cohort, cohorts_of, specific_of
from ogive.estimation.factors.nested.information import GroupScores
from ogive.estimation.factors.nested.lines import Lines
from ogive.estimation.factors.nested.posterior import Inner, Posterior, weighted
from ogive.model.factors import family_of, slopes_of
from ogive.model.parts import Trait

_WIDEST = 1.2
"""The spacing, in SDs, beyond which nodes would not even hold a normal density."""
_MOST_HALF = 150
_COHORT_PATTERNS = 100_000
_PATH_CELLS = 3_000_000


@dataclass(frozen=True, eq=False)
class NestedPoint(Point):
    """A point at which each item set has nodes of its own."""

    planes: list[Floats] = field(default_factory=list)
    at_edge: float = 0.0
    """The most persons that are expected at the outermost nodes of any one factor."""
    stretches: Floats = field(default_factory=lambda: np.empty(0))
    """(2, groups, factors) the gradient in the log of each specific SD, and its information if the general
    factor were known."""

    @property
    def nodes(self) -> list[Floats]:
        return [*self.planes, super().nodes[-1]]


class NestedLikelihood(FactorLikelihood):
    """Every sum is over two dimensions at most (Gibbons & Hedeker, 1992; Gibbons et al., 2007)."""

    def __init__(self, indicators: Indicators, trait: Trait, effort: Effort) -> None:
        super().__init__(indicators, trait, effort)
        self.n_factors = len(trait.density.factors)
        self._by_size: dict[int, list[Cohort]] = {}

    def rule(self, grid: Nodes) -> str:
        assert isinstance(grid, Lines)
        most = 2 * max(grid.halves[1:]) + 1
        return f"dimension reduction, on {len(grid)} general nodes by up to {most} specific ones"

    def first_grid(self, parameters: Parameters, values: Floats) -> Lines:
        # A normal's mass beyond a radius, from the leading terms of its tail.
        tail = 2 * math.log(self._n_integrals / self.effort.neglected)
        return self._lines(parameters, values, math.sqrt(tail - math.log(tail)))

    def suited_grid(self, parameters: Parameters, values: Floats, point: Point) -> Nodes:
        grid = point.grid
        assert isinstance(grid, Lines)
        assert isinstance(point, NestedPoint)
        if point.at_edge > 20 * self.effort.neglected and grid.radius < 10:
            return self._lines(parameters, values, grid.radius + 0.5)
        wanted = self._lines(parameters, values, grid.radius)
        return grid if grid.serves_as(wanted) else wanted

    def evaluate(self, parameters: Parameters, values: Floats, grid: Nodes, *, rough: bool = False) -> Point:
        assert isinstance(grid, Lines)
        means, sds = self._margins(parameters, values)
        planes, tables = self._tables(parameters, values, grid)
        if not np.isfinite(sum(table.sum() for table in tables)):
            return NestedPoint(values, grid, tables, [], np.nan, np.nan, rough=False)

        counts: list[Floats] = [np.zeros(table.shape) for table in tables]
        moments = np.zeros((len(means), self.n_factors + 1, self.n_factors + 1))
        stretches, at_edge, loglik = np.zeros((2, *sds.shape)), np.zeros(self.n_factors), 0.0
        line = np.vander(grid.theta, 2, increasing=True)
        for cohort in self._cohorts():
            group, posterior = cohort.group, Posterior(cohort, grid, self._in_group(tables, cohort.group))
            loglik += posterior.loglik
            general = posterior.chances @ cohort.weights
            moments[group, :2, :2] += (line.T * general) @ line
            at_edge[0] += general[[0, -1]].sum()
            targets = self._in_group(counts, group)
            for each, (sums, *stretch) in zip(cohort.patterns, posterior.by_factor(_counted), strict=True):
                for place, own in zip(each.places, each.indicators.unfold(sums), strict=False):
                    targets[place] += np.maximum(own, 0)
                if each.factor:
                    at_nodes = sums[-1].reshape(-1, len(grid))
                    moments[group, each.factor + 1, :2] += grid.specific(each.factor)[0] @ at_nodes @ line
                    stretches[:, group, each.factor] += stretch
                    at_edge[each.factor] += at_nodes[[0, -1]].sum()

        nodes, of_trait = _density_counts(moments, stretches[0], means, sds)
        tables.append(self.trait.density.log_table(parameters.split(values)[-1], nodes))
        objective = loglik + float(parameters.log_prior(values).sum())
        found = values, grid, tables, [*counts, of_trait], loglik, objective
        return NestedPoint(*found, False, nodes, planes, at_edge.max(), stretches)

    def m_step(self, parameters: Parameters, point: Point) -> Step:
        """The usual step, but for the specific SDs, which EM would take for ever to bring to zero or back.

        Their variances take a scoring step on the likelihood with the specific factors summed out.
        """
        assert isinstance(point, NestedPoint)
        step = super().m_step(parameters, point)
        places = np.arange(3, 2 * self.n_factors, 2)
        cells = parameters.sections[-1].cells[:, places]
        moving = parameters.free[cells] & ~parameters.has_prior[cells]
        if not moving.any():
            return step
        by_cell = np.zeros((2, len(point.values)))
        by_cell[:, cells] = point.stretches[:, :, 1:]
        pull, firmness = (parameters.pooled(each)[cells] for each in by_cell)
        firmness += 1e-20
        sds = point.values[cells]
        wanted = sds * np.sqrt(np.maximum(1 + 2 * pull / firmness, 0))
        wanted = wanted.clip(sds / 2 - 0.1, 1.5 * sds + 0.1).clip(
            parameters.lower[cells], parameters.upper[cells]
        )
        values, of_trait = step.values.copy(), step.information.blocks[-1].copy()
        values[cells[moving]] = wanted[moving]
        of_trait[:, places, places] = np.where(moving, firmness / sds**2, of_trait[:, places, places])
        information = Blockwise(parameters, [*step.information.blocks[:-1], of_trait])
        return replace(step, values=values, information=information)

    def observed_information(self, parameters: Parameters, values: Floats, grid: Nodes) -> Floats:
        assert isinstance(grid, Lines)
        if self.effort.spacing < CURVATURE.spacing:
            grid = self._lines(parameters, values, grid.radius, CURVATURE)
        large, small = self._cohorts(), self._cohorts(self._few(parameters))
        by_cell = np.diag(parameters.prior_derivatives(values)[1])
        for group, scores in enumerate(self._scores(parameters, values, grid)):
            by_cell += scores.information(
                *([each for each in own if each.group == group] for own in (large, small))
            )
        return parameters.gathered(parameters.gathered(by_cell).T)

    def person_scores(self, parameters: Parameters, point: Point) -> Iterator[tuple[slice | Ints, Floats]]:
        assert isinstance(point.grid, Lines)
        for group, scores in enumerate(self._scores(parameters, point.values, point.grid)):
            for cohort in self._cohorts(self._few(parameters)):
                if cohort.group == group:
                    yield cohort.rows, scores.of_persons(cohort)

    def posterior_moments(self, parameters: Parameters, values: Floats) -> tuple[Floats, ...]:
        grid = self.first_grid(parameters, values)
        tables = self._tables(parameters, values, grid)[1]
        powers = np.zeros((2, self.indicators.n_rows, self.n_factors))
        powers[1] = 1
        for cohort in self._cohorts():
            posterior = Posterior(cohort, grid, self._in_group(tables, cohort.group))
            powers[:, cohort.rows, 0] = _powers(grid.theta) @ posterior.chances
            for inner in (inner for inner in posterior.inners if inner.patterns.factor):
                each, pieces = inner.patterns, inner.pieces()
                given = np.dstack([np.tensordot(_powers(inner.scores), piece.chances, 1) for piece in pieces])
                powers[:, cohort.rows[each.persons], each.factor] = np.einsum(
                    "mgn,gn->mn", given[:, :, each.chosen], posterior.chances[:, each.persons]
                )
        groups = 0 if self.indicators.groups is None else self.indicators.groups
        means, sds = (own[groups] for own in self._margins(parameters, values))
        return means + sds * powers[0], sds * np.sqrt(np.maximum(powers[1] - powers[0] ** 2, 0))

    def _lines(
        self, parameters: Parameters, values: Floats, radius: float, effort: Effort | None = None
    ) -> Lines:
        """Nodes as close as the narrowest posterior and the steepest item need.

        A specific factor's posterior is taken given the general one, and the general one's as marginal.
        """
        effort, sets = effort or self.effort, self.parts(parameters, values)[0]
        sds = self._margins(parameters, values)[1]
        slopes = np.vstack([slopes_of(each, self.n_factors) for each in sets]) * sds.max(axis=0)
        peaks = [np.sqrt(family_of(each).peak_information(each.values))[:, None] for each in sets]
        telling = slopes * np.vstack(peaks)
        precisions = 1 + (telling**2).sum(axis=0)
        # The group in which a specific factor varies least gets least blur from it.
        blur = sds.min(axis=0)[1:] / sds.max(axis=0)[1:]
        spreads = blur**2 / (1 + (precisions[1:] - 1) * blur**2)
        seen = 1.0
        if not effort.by_person:
            by_set = np.split(telling[:, :1], np.cumsum([len(own) for own in peaks[:-1]]))
            seen = float(np.max(self._most_seen(by_set)))
        lost = (telling[:, 0] @ telling[:, 1:]) ** 2 @ spreads
        precisions[0] = 1 + min((precisions[0] - 1) * seen, precisions[0] - 1 - lost)
        slopes[:, 0] /= np.sqrt(1 + slopes[:, 1:] ** 2 @ spreads / 3)
        pairs = zip(precisions, np.abs(slopes).max(axis=0), strict=True)
        spacings = (min(spacing_for(*pair, self._n_integrals) * effort.spacing, _WIDEST) for pair in pairs)
        most = _MOST_HALF / effort.spacing
        return Lines(tuple(math.ceil(min(radius / spacing, most)) for spacing in spacings), radius)

    @property
    def _n_integrals(self) -> float:
        return 1e4 if self.effort.by_person else max(self.n_persons, 100.0) * math.sqrt(self.n_factors)

    def _margins(self, parameters: Parameters, values: Floats) -> tuple[Floats, Floats]:
        """(groups, factors) means and SDs."""
        own, density = parameters.split(values)[-1], self.trait.density
        return own[:, density.mean_places], own[:, density.sd_places]

    def _tables(
        self, parameters: Parameters, values: Floats, grid: Lines
    ) -> tuple[list[Floats], list[Floats]]:
        """For each set its nodes, group after group, and its log probabilities there."""
        margins, sets = self._margins(parameters, values), self.indicators.sets
        planes = [grid.plane(specific_of(each), *margins) for each in sets]
        parts = zip(parameters.sections, parameters.split(values), planes, strict=False)
        return planes, [section.term.log_table(own, nodes) for section, own, nodes in parts]

    def _in_group(self, tables: list[Floats], group: int) -> list[Floats]:
        """Views of one group's nodes."""
        return [each.reshape(*each.shape[:2], self.indicators.n_groups, -1)[:, :, group] for each in tables]

    def _scores(self, parameters: Parameters, values: Floats, grid: Lines) -> Iterator[GroupScores]:
        sets, trait = self.parts(parameters, values)
        return (GroupScores(parameters, sets, trait, group, grid) for group in range(len(trait.groups)))

    def _cohorts(self, most: int = 25_000) -> list[Cohort]:
        size = min(most, max(500, _COHORT_PATTERNS // self.n_factors), self.indicators.n_rows + 1)
        if size not in self._by_size:
            self._by_size[size] = cohorts_of(self.indicators, size)
        return self._by_size[size]

    def _few(self, parameters: Parameters) -> int:
        """How many persons have room for a score in every cell at some 30 nodes."""
        return max(100, _PATH_CELLS // (30 * len(parameters.leader)))


def _counted(inner: Inner, masses: Floats) -> tuple[Floats, float, float]:
    """(columns, S * G) expected counts, and the two sums of `NestedPoint.stretches`."""

    def of_pieces() -> Iterator[tuple[Floats, float, float]]:
        for piece in inner.pieces():
            excess = (inner.scores**2 - 1) @ piece.chances.reshape(len(inner.scores), -1)
            pulls = excess * masses[:, piece.rows].ravel()
            yield piece.ones.T @ weighted(piece, masses).T, pulls.sum(), float(pulls @ excess)

    return summed(of_pieces())


def _density_counts(moments: Floats, excess: Floats, means: Floats, sds: Floats) -> tuple[Floats, Floats]:
    """`matching_counts`, from the first two columns of the standard scores' moments and their excess squares.

    Products of two specific factors are left at zero, as no step reads them.
    """
    specific = np.arange(2, moments.shape[1])
    moments[:, :2, 2:] = moments[:, 2:, :2].mT
    moments[:, specific, specific] = moments[:, :1, 0] + excess[:, 1:]
    maps = np.eye(moments.shape[1]) * np.insert(sds, 0, 1, axis=1)[:, None]
    maps[:, 1:, 0] = means
    nodes, counts = matching_counts(maps @ moments @ maps.mT)
    used = counts.any(axis=(0, 1))
    return nodes[used], counts[:, :, used]


def _powers(scores: Floats) -> Floats:
    return np.array([scores, scores**2])
