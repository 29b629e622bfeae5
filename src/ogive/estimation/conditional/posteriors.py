"""Posteriors under a prior mean for each person, and perhaps a random effect that a cluster shares.

The sum over a cluster's effect is nested around the sums over its members' traits (Gibbons & Hedeker, 1992).
Both are trapezoid rules, and the inner one is a matrix product for all effects at once.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.grid import Grid, spacing_for
from ogive.densities.normal import NormalDensity
from ogive.estimation.estep.indicators import Block, Indicators
from ogive.estimation.estep.passes import Posteriors, normalise
from ogive.model.parts import Trait

_REACH = 7.0
"""The effects first tried, in their own SDs."""
_DROP = 18.0
"""A node this far below the peak of a log posterior is not needed."""
_PROBES = 25
_AS_FOR_CLUSTERS = 1e5
_BAND = 3.0
"""Persons whose prior means lie in a band this many SDs wide share a kernel, which then cannot underflow."""
_UNDERFLOW = -345.0
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Prior:
    """theta ~ N(mean + the cluster's effect, SD) for each person, with effects ~ N(0, `cluster_sd`)."""

    means: Floats
    sds: Floats
    cluster_sd: float

    def envelope(self, reach: float) -> Trait:
        """Normal distributions at both ends of the prior means, from which a grid can be chosen."""
        ends = self.means.min() - reach * self.cluster_sd, self.means.max() + reach * self.cluster_sd
        values = np.array([(mean, sd) for mean in ends for sd in (self.sds.min(), self.sds.max())])
        return Trait(NormalDensity(), values, tuple(range(len(values))))

    def log_density(self, theta: Floats, rows: slice | Ints, effects: Floats | float = 0.0) -> Floats:
        """(Q, persons) given the persons' `effects`."""
        sds = self.sds[rows]
        z = np.subtract.outer(theta, self.means[rows] + effects)
        z *= z
        z *= -0.5 / sds**2
        z -= np.log(sds * math.sqrt(2 * math.pi))
        return z


@dataclass(frozen=True, eq=False)
class ClusterBlock(Block):
    """Whole clusters, one after another."""

    labels: Ints
    """(clusters,) their numbers."""
    starts: Ints
    owners: Ints
    """(persons,) each one's position among these clusters."""
    within: Floats
    """(persons,) what each counts for within their cluster."""
    between: Floats
    """(clusters,) what each cluster counts for."""

    def totals(self, by_person: Floats) -> Floats:
        """(..., clusters) from (..., persons), under the weights within clusters."""
        return np.add.reduceat(by_person * self.within, self.starts, axis=-1)


def cluster_blocks(indicators: Indicators, clusters: Ints, counts: Floats, size: int) -> list[ClusterBlock]:
    """Blocks of about `size` persons, whose clusters are alike in size and so need the same nodes.

    A cluster counts for its members' mean weight, and their own are scaled to sum to their number
    (Rabe-Hesketh & Skrondal, 2006, method 2).
    """
    weights, sizes = indicators.weights, np.bincount(clusters, counts)
    between = np.ones(len(sizes)) if weights is None else np.bincount(clusters, weights) / sizes
    within = counts if weights is None else weights / between[clusters]
    order = np.lexsort((clusters, sizes[clusters]))
    firsts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
    cuts = firsts[np.diff(firsts // size, prepend=-1) > 0]
    blocks = []
    for start, stop in pairwise([*cuts.tolist(), len(order)]):
        rows = order[start:stop]
        opens = np.diff(clusters[rows], prepend=-1) != 0
        labels, own = clusters[rows][opens], None if weights is None else weights[rows]
        layout = labels, np.flatnonzero(opens), opens.cumsum() - 1
        blocks.append(ClusterBlock(rows, indicators.ones[rows], own, *layout, within[rows], between[labels]))
    return blocks


@dataclass(frozen=True, eq=False)
class Conditioned(Posteriors):
    """Posteriors given the covariates, and given the answers of a whole cluster if there is one."""

    log_answers: Floats
    """(Q, persons) the log probability of the answers at each node, and the node's log volume."""
    nested: Nested | None

    @property
    def loglik(self) -> float:
        if self.nested is None:
            return float(self.weighted(self.log_marginal).sum())
        return float(self.nested.block.between @ self.nested.log_marginal)


@dataclass(frozen=True, eq=False)
class ConditionalGrid:
    """The integrator. Blocks of clusters get nested sums, and have no `log_marginal` by person."""

    table: Floats
    """(columns, Q) the folded log probabilities of the answers, and the log volume."""
    theta: Floats
    prior: Prior

    def __call__(self, block: Block) -> Conditioned:
        ones = block.ones.astype(float)
        log_answers = np.ascontiguousarray((ones @ self.table).T)
        if isinstance(block, ClusterBlock):
            nested = Nested(block, log_answers, self.theta, self.prior)
            return Conditioned(block, ones, nested.of_persons(), np.empty(0), log_answers, nested)
        joint = log_answers + self.prior.log_density(self.theta, block.rows)
        return Conditioned(block, ones, joint, normalise(joint), log_answers, None)


class Nested:
    """The joint posterior of each cluster's effect, on K nodes `z` in its own SDs, and of its members."""

    def __init__(self, block: ClusterBlock, log_answers: Floats, theta: Floats, prior: Prior) -> None:
        self.block, self.theta, self.cluster_sd = block, theta, prior.cluster_sd
        means, self.sds = prior.means[block.rows], prior.sds[block.rows]
        centres = np.rint((means - means[0]) / (_BAND * self.sds)) * _BAND * self.sds + means[0]
        self.offsets = means - centres
        kinds, kind_of = np.unique(centres + 1j * self.sds, return_inverse=True)
        self.bands: list[tuple[float, float, slice | Ints]] = [
            (kind.real, kind.imag, np.flatnonzero(kind_of == place) if len(kinds) > 1 else slice(None))
            for place, kind in enumerate(kinds.tolist())
        ]
        # With r = theta - centre - effect, the exponent -(r - offset)^2 / 2 sd^2 splits into a kernel in
        # r alone, a tilt of the answers' likelihood along theta, and a part free of theta.
        self.tilts = self.offsets / self.sds**2
        tilted = log_answers + np.subtract.outer(theta, centres) * self.tilts
        peaks = tilted.max(axis=0)
        self.tilted = _exp(tilted - peaks)
        self.constants = peaks - self.offsets * self.tilts / 2 - np.log(self.sds * math.sqrt(2 * math.pi))

        grid = self._effect_grid()
        while True:
            self.z = grid.theta
            self.masses, joint = self._joint(self.z)
            cut = (joint[[0, -1]] > joint.max(axis=0) - _DROP).any(axis=1) * (grid.high - grid.low) / 2
            if not cut.any() or grid.high - grid.low > 100 * _REACH:
                break
            grid = Grid(grid.low - cut[0], grid.high + cut[1], grid.spacing)
        self.log_marginal = normalise(joint) + grid.log_volume - math.log(2 * math.pi) / 2
        self.chances = joint
        """(K, clusters)."""

    def of_persons(self, factor: Floats | float = 1.0) -> Floats:
        """(Q, persons) the joint posterior, times a (K, clusters) `factor`, summed over the effect."""
        shares = (self.chances * factor)[:, self.block.owners] / self.masses
        found = np.empty(self.tilted.shape)
        for centre, sd, persons in self.bands:
            found[:, persons] = self._kernel(self.z, centre, sd, 0).T @ shares[:, persons]
        found *= self.tilted
        return found

    def residual_moments(self) -> tuple[Floats, Floats, Floats]:
        """Each person's posterior means of e, of e^2 and of e z, with e the trait less its prior mean."""
        shares = self.chances[:, self.block.owners] / self.masses
        first, second = (self._sums(self.z, power) * shares for power in (1, 2))
        mean, offsets = first.sum(axis=0), self.offsets
        with_effect = self.z @ first - offsets * self.moments[0][self.block.owners]
        return mean - offsets, second.sum(axis=0) - 2 * offsets * mean + offsets**2, with_effect

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The (clusters,) posterior means and SDs of z."""
        means = self.z @ self.chances
        return means, np.sqrt((np.subtract.outer(self.z, means) ** 2 * self.chances).sum(axis=0))

    def polynomials(self, degree: int) -> list[Floats]:
        """(K, clusters) for each degree from 1: orthonormal under each cluster's posterior of z."""
        found: list[Floats] = [np.ones(self.chances.shape)]
        centred = np.subtract.outer(self.z, self.moments[0])
        for _ in range(degree):
            new = centred * found[-1]
            for old in found:
                new -= old * (new * old * self.chances).sum(axis=0)
            found.append(new / np.sqrt((new**2 * self.chances).sum(axis=0)))
        return found[1:]

    def _effect_grid(self) -> Grid:
        """Nodes that would resolve an effect even if the traits were known, closed in on large clusters."""
        precision = 1 + self.cluster_sd**2 * self.block.totals(self.sds**-2.0).max()
        grid = Grid(-_REACH, _REACH, spacing_for(precision, 0.0, _AS_FOR_CLUSTERS))
        while grid.high - grid.low > 4 * _PROBES * grid.spacing:
            z, step = np.linspace(grid.low, grid.high, _PROBES, retstep=True)
            joint = self._joint(z)[1]
            needed = z[(joint > joint.max(axis=0) - _DROP).any(axis=1)]
            wide, grid = grid, Grid(needed[0] - step, needed[-1] + step, grid.spacing)
            if 2 * (grid.high - grid.low) > wide.high - wide.low:
                break
        return grid

    def _joint(self, z: Floats) -> tuple[Floats, Floats]:
        """The (K, persons) inner sums, and the (K, clusters) log posteriors but for a constant."""
        masses, block = np.maximum(self._sums(z, 0), _TINY), self.block
        rest = block.totals(self.constants) - np.outer(self.cluster_sd * z, block.totals(self.tilts))
        return masses, block.totals(np.log(masses)) + rest - z[:, None] ** 2 / 2

    def _sums(self, z: Floats, power: int) -> Floats:
        found = np.empty((len(z), len(self.sds)))
        for centre, sd, persons in self.bands:
            found[:, persons] = self._kernel(z, centre, sd, power) @ self.tilted[:, persons]
        return found

    def _kernel(self, z: Floats, centre: float, sd: float, power: int) -> Floats:
        """(K, Q) r^power exp(-r^2 / 2 sd^2)."""
        r = self.theta - centre - self.cluster_sd * z[:, None]
        return _exp(-0.5 * (r / sd) ** 2) * r**power


def _exp(logs: Floats) -> Floats:
    """Zero where a product of two such numbers could be denormal, which is very slow."""
    return np.exp(np.maximum(logs, _UNDERFLOW)) * (logs > _UNDERFLOW)
