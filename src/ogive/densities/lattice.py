"""Equally spaced nodes in several dimensions, pruned to where persons can be."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Floats
from ogive.densities.grid import Nodes


@dataclass(frozen=True, eq=False)
class Lattice(Nodes):
    """The whole-number combinations of `steps` that lie within `radius` SDs of some group's mean."""

    steps: Floats
    """(D, D) in columns. Slanted steps follow correlated factors with no more nodes than independent ones."""
    means: Floats
    """(groups, D)."""
    roots: Floats
    """(groups, D, D) Cholesky factors of the covariance matrices."""
    radius: float

    @cached_property
    def nodes(self) -> Floats:
        to_steps = np.linalg.inv(self.steps)
        middles, reaches = (
            self.means @ to_steps.T,
            self.radius * np.linalg.norm(to_steps @ self.roots, axis=2),
        )
        ends = zip(np.ceil(middles - reaches).min(axis=0), (middles + reaches).max(axis=0), strict=True)
        box = np.meshgrid(*(np.arange(low, high) for low, high in ends), indexing="ij")
        nodes = np.reshape(box, (len(box), -1)).T @ self.steps.T
        return nodes[self.distances(nodes) <= self.radius]

    @property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.steps)[1])

    @property
    def rough_size(self) -> float:
        """About how many nodes the widest group has, without making them."""
        half = len(self.steps) / 2
        ball = math.pi**half / math.gamma(half + 1) * self.radius ** len(self.steps)
        return ball * float(np.linalg.det(self.roots).max()) / math.exp(self.log_volume)

    def distances(self, nodes: Floats) -> Floats:
        """(Q,) in SDs, from the nearest group's mean."""
        z = np.linalg.inv(self.roots) @ (nodes.T - self.means[:, :, None])
        return np.linalg.norm(z, axis=1).min(axis=0)

    def resolves(self, roots: Floats) -> bool:
        """Whether densities with these `roots` are in no direction much narrower than its own."""
        return bool(np.linalg.svd(np.linalg.solve(roots, self.roots), compute_uv=False).max() < 1.15)

    def serves_as(self, wanted: Lattice) -> bool:
        """Whether this one is nearly as fine and as wide as `wanted`, without much waste."""
        coarser = np.linalg.svd(np.linalg.solve(wanted.steps, self.steps), compute_uv=False)
        narrower = np.linalg.svd(np.linalg.solve(self.roots, wanted.roots), compute_uv=False)
        moved = np.linalg.norm(np.linalg.solve(self.roots, (wanted.means - self.means)[:, :, None]), axis=1)
        reach = (wanted.radius * narrower[:, 0] + moved[:, 0]).max()
        return bool(
            coarser[0] < 1.05 and reach < 1.04 * self.radius and self.rough_size < 1.4 * wanted.rough_size
        )
