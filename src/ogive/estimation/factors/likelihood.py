"""The likelihood of several factors, summed over a lattice that everyone shares."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Nodes, spacing_for
from ogive.densities.lattice import Lattice
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import Posteriors, SharedGrid, block_size, joined, run_pass
from ogive.estimation.factors.expansion import Axes
from ogive.model.factors import family_of, normal_of, slopes_of
from ogive.model.parts import Trait

_MOST_NODES = 100_000
_SHELL = 0.5
"""The thickness, in SDs, of the edge whose counts show whether a lattice is wide enough."""


@dataclass(frozen=True)
class Effort:
    """How accurately to integrate, and to climb."""

    spacing: float
    """The distance between nodes, as a multiple of the one that gives full accuracy."""
    neglected: float
    """The expected number of persons beyond the outermost nodes."""
    tolerance: float = 1.0
    """A multiple of the usual one."""
    by_person: bool = False
    """Whether one person's result must not depend on who else is there."""


ROUGH = Effort(1.5, 1e-2, 300)
FULL = Effort(1.0, 1e-3)
CHECK = Effort(0.8, 1e-5)
CURVATURE = Effort(1.25, 1e-2)
SCORING = Effort(0.9, 1e-7, by_person=True)


class FactorLikelihood(Likelihood):
    """The base of every integrator for several factors, and itself the one for up to three."""

    dense_limit = 3000

    def __init__(self, indicators: Indicators, trait: Trait, effort: Effort) -> None:
        super().__init__(indicators, trait)
        self.effort = effort

    @property
    def tolerance(self) -> float:
        return super().tolerance * self.effort.tolerance

    def rule(self, grid: Nodes) -> str:
        """A phrase on how the factors are summed out."""
        return f"a pruned product grid of {len(grid):,} nodes"

    def first_grid(self, parameters: Parameters, values: Floats) -> Nodes:
        return self.lattice(parameters, values, self.effort)

    def suited_grid(self, parameters: Parameters, values: Floats, point: Point) -> Nodes:
        grid, wanted = point.grid, self.lattice(parameters, values, self.effort)
        assert isinstance(grid, Lattice)
        at_edge = point.counts[-1][0][:, grid.distances(grid.nodes) > grid.radius - _SHELL].sum()
        if at_edge > 40 * self.effort.neglected and grid.radius < 2 * wanted.radius:
            return replace(wanted, radius=grid.radius + _SHELL)
        wanted = replace(wanted, radius=grid.radius)
        return grid if grid.serves_as(wanted) else wanted

    def evaluate(self, parameters: Parameters, values: Floats, grid: Nodes, *, rough: bool = False) -> Point:
        """A leap may make the density narrower than a lattice resolves, and is then judged on a new one."""
        if isinstance(grid, Lattice):
            roots = normal_of(self.trait).roots(parameters.split(values)[-1])
            if np.isfinite(values).all() and not grid.resolves(roots):
                grid = replace(self.lattice(parameters, values, self.effort), radius=grid.radius)
        return super().evaluate(parameters, values, grid, rough=rough)

    def expansion(self, parameters: Parameters, values: Floats) -> Callable[[Floats, Point], Floats]:
        return Axes(parameters, values, self.indicators.sets, self.trait).restandardised

    def observed_information(self, parameters: Parameters, values: Floats, grid: Nodes) -> Floats:
        assert isinstance(grid, Lattice)
        # Second derivatives bear coarser steps, but feel the tails more.
        effort = replace(self.effort, spacing=max(self.effort.spacing, CURVATURE.spacing))
        nodes = replace(self.lattice(parameters, values, effort), radius=grid.radius + _SHELL)
        return super().observed_information(parameters, values, nodes)

    def integration_error(self, parameters: Parameters, point: Point) -> float:
        """How far the log-likelihood at `point` may be from the exact integral: its change on finer nodes."""
        finer = type(self)(self.indicators, self.trait, CHECK)
        grid = finer.first_grid(parameters, point.values)
        return abs(finer.evaluate(parameters, point.values, grid).loglik - point.loglik)

    def posterior_moments(self, parameters: Parameters, values: Floats) -> tuple[Floats, ...]:
        """(persons, factors) means and SDs."""
        grid = self.first_grid(parameters, values)
        powers = np.hstack([grid.nodes, grid.nodes**2])

        def moments(each: Posteriors) -> tuple[Floats, Floats]:
            first, second = np.hsplit(each.chances.T @ powers, 2)
            return first, np.sqrt(np.maximum(second - first**2, 0))

        integrator = SharedGrid(self.folded(self.tables(parameters, values, grid), grid))
        return joined(
            run_pass(self.indicators.blocks(block_size(self.indicators, len(grid))), integrator, moments)
        )

    def lattice(self, parameters: Parameters, values: Floats, effort: Effort) -> Lattice:
        """Nodes as close, in each direction, as the narrowest posterior and the steepest item need."""
        sets, trait = self.parts(parameters, values)
        density = normal_of(trait)
        size, roots = len(density.factors), density.roots(trait.values)
        n_persons = 1e4 if effort.by_person else max(self.n_persons, 100.0)
        slopes = [slopes_of(each, size) for each in sets]
        telling = [
            own * np.sqrt(family_of(each).peak_information(each.values))[:, None]
            for each, own in zip(sets, slopes, strict=True)
        ]
        sharp = np.vstack(telling) * (1 if effort.by_person else np.sqrt(self._most_seen(telling)))
        # An error in the density's own mass is the same for everyone, so it never averages out.
        narrowest = np.linalg.inv(roots[np.linalg.det(roots).argmin()]) * max(effort.spacing, 1)
        strengths, axes = np.linalg.eigh(narrowest.T @ narrowest + sharp.T @ sharp)
        widths = axes / np.sqrt(strengths)
        spacing = spacing_for(1.0, np.linalg.norm(np.vstack(slopes) @ widths, axis=1).max(), n_persons)
        # The error depends on the shortest steps of the dual lattice. These pack them most densely.
        dual = np.linalg.cholesky((np.eye(size) + 1) / 2)
        # A normal's mass beyond a radius, from the leading terms of the chi-square's tail.
        tail = 2 * math.log(n_persons / effort.neglected)
        radius = math.sqrt(tail + (size - 2) * math.log(tail))
        steps = widths @ np.linalg.inv(dual) * spacing * effort.spacing
        lattice = Lattice(steps, trait.values[:, density.mean_places], roots, radius)
        return replace(lattice, steps=steps * max(1, lattice.rough_size / _MOST_NODES) ** (1 / size))

    def _most_seen(self, telling: list[Floats]) -> Floats | float:
        """(factors,) the largest share of the information about each that one person's items hold."""
        indicators = self.indicators
        if self.longest == indicators.cells.shape[1]:
            return 1.0
        pairs = zip(indicators.sets, telling, strict=True)
        table = indicators.fold([np.tile(own**2, (each.family.n_categories, 1, 1)) for each, own in pairs])
        most = np.max([(block.ones @ table).max(axis=0) for block in indicators.blocks(4096)], axis=0)
        return most / np.maximum((np.vstack(telling) ** 2).sum(axis=0), 1e-12)
