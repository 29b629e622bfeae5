"""The likelihood of several factors, on nodes that follow each person's posterior."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.grid import Nodes
from ogive.densities.multinormal import matching_counts
from ogive.estimation.climbing import mstep
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import joined, summed
from ogive.estimation.factors.adaptive.answers import Answers, Persons
from ogive.estimation.factors.adaptive.expectation import expected
from ogive.estimation.factors.adaptive.information import NodeScores
from ogive.estimation.factors.adaptive.lines import Bins, Lines, Placement
from ogive.estimation.factors.adaptive.modes import Surface
from ogive.estimation.factors.adaptive.projection import Projected
from ogive.estimation.factors.adaptive.rule import Rule, rule_of
from ogive.estimation.factors.likelihood import Effort, FactorLikelihood
from ogive.model.factors import family_of
from ogive.model.parts import Trait
from ogive.threads import mapped

Reduced = TypeVar("Reduced")

_FEWEST_NODES, _MOST_NODES = 128, 4096
_MOST_LOOKUPS = 1e8
"""In a pass, unless the fewest nodes need more."""
_WANTED_ERROR = 0.25
_SAMPLE = 256
_NARROW = 0.1
"""An eigenvalue of the factors' correlations below which some of them nearly coincide."""
_MOST_TIER = 5
_TOLERANCE = 2e-5
_STALE, _LOST = 0.25, 1.0
"""The drifts at which nodes are placed anew: for the next pass, and at once."""
_NOTICED = 0.05
"""After a smaller change in the model, a drift is the rule's own error, which new nodes would not mend."""
_CHANGED = 0.3
"""After a larger one, the nodes may be too few, wherever they are."""


@dataclass(frozen=True, eq=False)
class Adapted(Bins):
    """Everyone's nodes, kept over passes so that the objective is smooth. Items' counts are on the bins."""

    n_nodes: int
    placement: Placement
    values: Floats
    """Where the nodes were placed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AdaptedPoint(Point):
    terms: list[Projected]
    log_marginals: Floats
    """(patterns,)."""
    drift: float
    """How far the posteriors have moved from their nodes, in their own SDs."""
    stale: bool

    @property
    def noise(self) -> float:
        """New nodes give a slightly different objective."""
        return super().noise + (self.stale * 0.02 * math.sqrt(len(self.log_marginals))) + 1e-5


@dataclass(frozen=True, eq=False)
class _Block:
    span: slice
    """Among the patterns."""
    persons: Persons
    weights: Floats
    rule: Rule


class AdaptiveLikelihood(FactorLikelihood):
    """Adaptive quadrature (Naylor & Smith, 1982) with a random rule, whose cost hardly grows with factors.

    Identical answers share their nodes and so their error. A frequent pattern therefore gets more nodes.
    """

    def __init__(self, indicators: Indicators, trait: Trait, effort: Effort) -> None:
        super().__init__(indicators, trait, effort)
        self.answers, self.size = Answers(indicators), len(trait.density.factors)
        firsts, patterns = self.answers.distinct()
        weights = np.bincount(patterns, indicators.weights).astype(float)
        tiers = np.log2(np.maximum(weights / weights.mean(), 1)).clip(0, _MOST_TIER).astype(int)
        tiers *= not effort.by_person
        order = np.lexsort((np.log2(indicators.cells.answered[firsts] + 1).astype(int), tiers))
        self._rows, self._weights, self._tiers = firsts[order], weights[order], tiers[order]
        self._by_key = np.argsort(order)
        self._patterns = self._by_key[patterns]
        self._rough = effort.tolerance > 1

    @property
    def tolerance(self) -> float:
        return _TOLERANCE * self.effort.tolerance

    def rule(self, grid: Nodes) -> str:
        assert isinstance(grid, Adapted)
        return (
            f"an adaptive spherical-radial rule of {len(rule_of(self.size, grid.n_nodes)):,} nodes a person"
        )

    def first_grid(self, parameters: Parameters, values: Floats) -> Adapted:
        lines = self._lines(parameters, values)
        return self._adapted(lines, values, self._nodes_needed(lines))

    def suited_grid(self, parameters: Parameters, values: Floats, point: Point) -> Nodes:
        assert isinstance(point, AdaptedPoint)
        assert isinstance(point.grid, Adapted)
        if not point.stale:
            return point.grid
        lines = self._lines(parameters, values)
        return self._adapted(lines, values, max(point.grid.n_nodes, self._nodes_needed(lines)))

    def expansion(self, parameters: Parameters, values: Floats) -> Callable[[Floats, Point], Floats]:
        """None: nodes that stay put would pull against any move of the whole scale."""
        return lambda values, point: values

    def evaluate(self, parameters: Parameters, values: Floats, grid: Nodes, *, rough: bool = False) -> Point:
        assert isinstance(grid, Adapted)
        lines = self._lines(parameters, values)
        if not lines.valid:
            return Point(values, grid, [], [], np.nan, np.nan, False)
        point = self._point(parameters, values, lines, grid)
        if point.stale and point.drift > _LOST:
            return self._point(parameters, values, lines, self._adapted(lines, values, grid.n_nodes))
        return point

    def m_step(self, parameters: Parameters, point: Point) -> mstep.Step:
        assert isinstance(point, AdaptedPoint)
        *of_items, of_trait = parameters.sections
        sections = (replace(each, term=term) for each, term in zip(of_items, point.terms, strict=True))
        return mstep.m_step(replace(parameters, sections=(*sections, of_trait)), point)

    def observed_information(self, parameters: Parameters, values: Floats, grid: Nodes) -> Floats:
        lines, grid = self._for_curvature(parameters, values, grid)
        scores = NodeScores(lines, parameters, self.parts(parameters, values)[1])
        (by_cell,) = summed(
            self._run(
                lines,
                grid,
                lambda each, maps: (scores.information(each.persons, maps, each.rule, each.weights),),
            )
        )
        point = self._point(parameters, values, lines, grid)
        blocks = []
        for each, on_line, counts in zip(lines.surface.sets, lines.values, point.counts, strict=False):
            family = family_of(each)
            others = family.base.curvature(on_line, grid.nodes, counts)[:, 1:, 1:]
            blocks.append(np.pad(others, [(0, 0), (family.n_slopes, 0), (family.n_slopes, 0)]))
        blocks.append(
            self.trait.density.curvature(parameters.split(values)[-1], point.nodes[-1], point.counts[-1])
        )
        by_cell += (
            Blockwise(parameters, blocks).plus_diagonal(parameters.prior_derivatives(values)[1]).dense()
        )
        return parameters.gathered(parameters.gathered((by_cell + by_cell.T) / 2).T)

    def person_scores(self, parameters: Parameters, point: Point) -> Iterator[tuple[slice | Ints, Floats]]:
        lines, grid = self._for_curvature(parameters, point.values, point.grid)
        scores = NodeScores(lines, parameters, self.parts(parameters, point.values)[1])
        rows, weights = np.argsort(self._patterns, kind="stable"), self.indicators.weights
        patterns = self._patterns[rows]
        for span, found in self._run(
            lines, grid, lambda each, maps: (each.span, scores.of_persons(each.persons, maps, each.rule))
        ):
            first, end = np.searchsorted(patterns, [span.start, span.stop])
            for own in np.array_split(rows[first:end], 1 + (end - first) // 1000):
                yield (
                    own,
                    found[:, self._patterns[own] - span.start] * (1 if weights is None else weights[own]),
                )

    def integration_error(self, parameters: Parameters, point: Point) -> float:
        """The change on four times as many fresh nodes, together with the size that chance gives it."""
        assert isinstance(point, AdaptedPoint)
        assert isinstance(point.grid, Adapted)
        lines = self._lines(parameters, point.values, 2)
        finer = self._adapted(lines, point.values, 4 * point.grid.n_nodes, stream=1)
        (log_marginals,) = joined(
            self._run(lines, finer, lambda each, maps: lines.moments(each.persons, maps, each.rule)[:1])
        )
        changes = self._weights * (log_marginals - point.log_marginals)
        # The finer rule is taken to keep a quarter of any bias.
        return math.hypot(changes.sum() * 4 / 3, float(np.linalg.norm(changes)))

    def posterior_moments(self, parameters: Parameters, values: Floats) -> tuple[Floats, ...]:
        lines = self._lines(parameters, values)

        def moments(block: _Block) -> tuple[Floats, Floats]:
            maps = lines.maps(block.persons, lines.placed(block.persons, 0))
            found = maps @ lines.moments(block.persons, maps, block.rule)[1] @ maps.mT
            means = found[:, 0, 1:]
            return means, np.sqrt(np.maximum(np.einsum("ndd->nd", found)[:, 1:] - means**2, 0))

        return tuple(
            each[self._patterns] for each in joined(self._mapped(self._nodes_needed(lines), moments))
        )

    def _lines(self, parameters: Parameters, values: Floats, fineness: int = 1) -> Lines:
        bins = Bins((256 if self._rough else 1024) * fineness)
        return Lines(Surface(self.answers, *self.parts(parameters, values)), bins)

    def _adapted(self, lines: Lines, values: Floats, n_nodes: int, stream: int = 0) -> Adapted:
        pieces = self._mapped(n_nodes, lambda each: lines.placed(each.persons, stream))
        return Adapted(lines.bins.n, n_nodes, Placement(*joined(pieces)), values)

    def _for_curvature(self, parameters: Parameters, values: Floats, grid: Nodes) -> tuple[Lines, Adapted]:
        """Errors in second derivatives average out over persons, so fewer nodes serve."""
        assert isinstance(grid, Adapted)
        lines = self._lines(parameters, values)
        return lines, replace(grid, n_nodes=min(grid.n_nodes, max(_fewest_nodes(lines), grid.n_nodes // 2)))

    def _nodes_needed(self, lines: Lines) -> int:
        """The fewest nodes whose error, judged on a sample of patterns against a finer rule, is as wanted."""
        if self.effort.by_person:
            return 1024 if self.size <= 5 else 2048
        if self._rough:
            return 64 if self.size <= 6 else 96
        sample = self._by_key[: max(16, min(_SAMPLE, 20_000 // self.longest))]
        persons, repeats = self.answers.persons(self._rows[sample]), 2.0**self._tiers
        turned = [lines.maps(persons, lines.placed(persons, stream)) for stream in (2, 3)]
        lookups = float(self.indicators.cells.answered[self._rows] @ repeats)
        n_nodes, wanted = _fewest_nodes(lines), _WANTED_ERROR if self.size > 3 else 0.01
        while n_nodes < _MOST_NODES and 2 * n_nodes * lookups <= _MOST_LOOKUPS:
            errors = lines.moments(persons, turned[0], rule_of(self.size, n_nodes))[0]
            errors -= lines.moments(persons, turned[1], rule_of(self.size, 4 * n_nodes))[0]
            # The logarithm of an unbiased estimate falls short by half its variance. Radii may add to that.
            bias = max(errors.var() / 2, abs(errors.mean()) - 2 * errors.std() / len(errors) ** 0.5)
            chance = errors.std() * math.sqrt((self._weights**2 / repeats).sum())
            if chance + bias * (self._weights / repeats).sum() < wanted:
                break
            n_nodes *= 2
        return n_nodes

    def _point(self, parameters: Parameters, values: Floats, lines: Lines, grid: Adapted) -> AdaptedPoint:
        log_marginals = np.empty(len(self._rows))

        def sums_of(block: _Block) -> tuple[Floats, ...]:
            placement = grid.placement.of(block.span)
            return expected(
                lines, block.persons, block.weights, placement, block.rule, log_marginals[block.span]
            )

        binned, pulls, by_item, by_group, drift = summed(self._mapped(grid.n_nodes, sums_of))
        sets, trait = self.parts(parameters, values)
        counts, cuts = lines.by_set(binned), self.answers.first_items[1:]
        pulls = pulls[:, 1:] / lines.widths[:, None]
        parts = zip(sets, lines.values, counts, np.split(by_item, cuts), np.split(pulls, cuts), strict=False)
        terms = [Projected.of(each, on_line, grid.nodes, *sums) for each, on_line, *sums in parts]
        trait_nodes, of_groups = matching_counts(by_group)
        tables = [term.log_table(term.start, grid.nodes) for term in terms]
        loglik, drift = float(self._weights @ log_marginals), math.sqrt(drift / self.n_persons)
        change = np.abs((values - grid.values) / (1 + np.abs(values))).max()
        return AdaptedPoint(
            values,
            grid,
            [*tables, trait.density.log_table(trait.values, trait_nodes)],
            [*counts, of_groups],
            loglik,
            loglik + float(parameters.log_prior(values).sum()),
            False,
            trait_nodes,
            terms=terms,
            log_marginals=log_marginals,
            drift=drift,
            stale=bool(change > (_NOTICED if drift > _STALE else _CHANGED)),
        )

    def _run(
        self, lines: Lines, grid: Adapted, reducer: Callable[[_Block, Floats], Reduced]
    ) -> Iterator[Reduced]:
        """What `reducer` makes of each block and its maps, in order."""
        return self._mapped(
            grid.n_nodes,
            lambda block: reducer(block, lines.maps(block.persons, grid.placement.of(block.span))),
        )

    def _mapped(self, n_nodes: int, work: Callable[[_Block], Reduced]) -> Iterator[Reduced]:
        def on_span(span: slice) -> Reduced:
            rule = rule_of(self.size, min(n_nodes << int(self._tiers[span.start]), 4 * _MOST_NODES))
            return work(_Block(span, self.answers.persons(self._rows[span]), self._weights[span], rule))

        return mapped(on_span, self._spans)

    @cached_property
    def _spans(self) -> list[slice]:
        """Blocks of patterns, each within one tier."""
        firsts = [some.start for some in self.answers.blocks(self.size, self._rows)]
        edges = np.union1d(firsts, [*(np.flatnonzero(np.diff(self._tiers)) + 1), len(self._rows)]).tolist()
        return list(map(slice, edges, edges[1:]))


def _fewest_nodes(lines: Lines) -> int:
    """Where factors nearly coincide, the information on them is a small difference of large sums."""
    covariances = lines.surface.covariances
    sds = np.sqrt(np.einsum("gdd->gd", covariances))
    narrowest = np.linalg.eigvalsh(covariances / (sds[:, None] * sds[:, :, None])).min()
    return _FEWEST_NODES * (4 if narrowest < _NARROW else 1)
