"""A spherical-radial rule for nearly normal integrands, turned at random (Genz & Monahan, 1999)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ogive.arrays import Floats, Ints

_MOST_AXES = 128
"""On a sphere, at most this many axes are spread out together. More are turned copies of those."""


@dataclass(frozen=True, eq=False)
class Rule:
    """Nodes z for integrals over all of space, of functions that look like a standard normal density."""

    basis: Floats
    """(D + 1, Q) a row of ones, then z."""
    log_volumes: Floats
    """(Q,) added to a log density, these give the nodes' log weights."""
    reach: float
    """The outermost radius."""

    @cached_property
    def products(self) -> Floats:
        """((D + 1)^2, Q) the products of every two rows of `basis`."""
        return (self.basis[:, None] * self.basis).reshape(-1, len(self))

    def __len__(self) -> int:
        return len(self.log_volumes)


@cache
def rule_of(size: int, n_nodes: int) -> Rule:
    """About `n_nodes` nodes in `size` dimensions, in opposite pairs on spheres of Gauss-Laguerre radii.

    The outer spheres get far more nodes than their normal weight asks for, since a posterior's tails are
    heavier than its curvature suggests.
    """
    radii, shares = _spheres(size, round(math.log2(n_nodes) * (1.3 if size < 4 else 1)) - 2)
    claims = np.sqrt(shares) * radii**2
    n_axes = np.maximum(size, np.rint(n_nodes / 2 * claims / claims.sum()).astype(int))
    random = np.random.default_rng(n_nodes)
    spheres = []
    for wanted in n_axes.tolist():
        copies = -(-wanted // _MOST_AXES)
        turns = _orthogonal(random.standard_normal((copies, size, size)))
        axes = (_spread(size, wanted // copies) @ turns).reshape(-1, size)
        spheres.append(np.vstack([axes, -axes]))
    counts = np.array([len(each) for each in spheres])
    nodes = np.vstack(spheres).T * np.repeat(radii, counts)
    log_volumes = np.log(shares / counts) + (radii**2 + size * math.log(2 * math.pi)) / 2
    return Rule(np.vstack([np.ones(counts.sum()), nodes]), np.repeat(log_volumes, counts), float(radii[-1]))


def rotations(keys: Ints, size: int, stream: int) -> Floats:
    """(persons, D, D) uniformly random orthogonal matrices, each fixed by its key and the `stream`."""
    lengths, angles = uniform(keys, 2 * size * size, stream).reshape(-1, 2, size, size).swapaxes(0, 1)
    return _orthogonal(np.sqrt(-2 * np.log(lengths)) * np.cos(2 * np.pi * angles))


def uniform(keys: Ints, n: int, stream: int) -> Floats:
    """(persons, n) numbers between 0 and 1, each fixed by its key and the `stream`."""
    counters = scrambled(scrambled(np.array([n])) + scrambled(stream * n + np.arange(n)))
    return ((scrambled(keys[:, None] + counters) >> 12) + 0.5) * 2.0**-52


def scrambled(numbers: Ints) -> Ints:
    """Unsigned 64-bit numbers that look independent: the output of SplitMix (Steele, Lea & Flood, 2014)."""
    bits = (numbers.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _orthogonal(normal: Floats) -> Floats:
    axes, triangles = np.linalg.qr(normal)
    return axes * np.sign(np.einsum("ndd->nd", triangles))[:, None]


def _spheres(size: int, n: int) -> tuple[Floats, Floats]:
    """The `n` radii and weights of Gauss's rule for the chi distribution (Golub & Welsch, 1969)."""
    order, shape = np.arange(n), size / 2
    jacobi = np.diag(2 * order + shape) + np.diag(np.sqrt(order * (order + shape - 1))[1:], -1)
    halves, vectors = np.linalg.eigh(jacobi)
    return np.sqrt(2 * halves), vectors[0] ** 2


@cache
def _spread(size: int, n: int) -> Floats:
    """(n, D) unit axes that nearly form a spherical design, of as high a degree as so many allow.

    Designs are the minima of the sum of a power of all the cosines (Sidelnikov, 1974).
    """
    if size == 2:
        angles = np.pi * np.arange(n) / n
        return np.column_stack([np.cos(angles), np.sin(angles)])
    power = 4
    while math.comb(power + size + 1, size - 1) <= n * (size - 1):
        power += 2
    axes = np.random.default_rng(n).standard_normal((n, size))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    move = np.zeros((n, size))
    for _ in range(150):
        cosines = axes @ axes.T
        nearness, squares = cosines.copy(), cosines**2
        for _ in range(power // 2 - 1):
            nearness *= squares
        push = nearness @ axes
        outward = (push * axes).sum(axis=1, keepdims=True)
        move = 0.85 * move - (push - outward * axes) * (2 / (power * outward))
        axes = axes + move
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return axes
