"""Finding the highest point of many smooth curves at once, from their values on shared nodes.

A curve is known by its `Jet`: its value and first two derivatives at each node. Those fix a quintic in each
cell (Hermite interpolation), which is solved in place of the curve.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.model.parts import ItemSet, Trait

Jet: TypeAlias = tuple[Floats, Floats, Floats]

_SATURATED = 26.0
"""This many logits from its location, a curve is within 1e-11 of its limit."""
_FLATTEST = 1e-4
"""No search follows a flatter curve to its end."""


def search_nodes(sets: Sequence[ItemSet], trait: Trait, fineness: float) -> Floats:
    """Ascending nodes that reach to where every curve has levelled off, and crowd where one bends.

    A logistic curve has poles at b + i pi / a, and interpolation errs by about (width / distance to a
    pole) ** 4. So cells are halved until that ratio is under `fineness`.
    """
    lines = [np.column_stack([1 / trait.sds, -trait.means / trait.sds])]
    for each in sets:
        lines.append(np.column_stack([part.ravel() for part in each.family.bends(each.values)]))
    slopes, intercepts = np.concatenate(lines).T
    slopes = np.copysign(np.maximum(np.abs(slopes), _FLATTEST / trait.sds.max()), slopes)
    centres, widths = -intercepts / slopes, 1 / np.abs(slopes)
    half = float((np.abs(centres) + _SATURATED * widths).max())
    nodes, middles = [np.array([-half, half])], np.zeros(1)
    while len(middles):
        squared = ((middles[:, None] - centres) ** 2 + (np.pi * widths) ** 2).min(axis=1)
        middles = middles[(2 * half / fineness) ** 2 > squared]
        nodes.append(middles)
        half /= 2
        middles = np.concatenate([middles - half, middles + half])
    return np.sort(np.concatenate(nodes))


def numerical_jet(curves: Callable[[Floats], Floats], theta: Floats) -> Jet:
    """The jet of `curves`, which maps (Q,) nodes to (..., Q) values, by central differences."""
    step = 2e-3 * np.gradient(theta)
    below, value, above = (curves(theta + side * step) for side in (-1, 0, 1))
    return value, (above - below) / (2 * step), (above - 2 * value + below) / step**2


def highest(theta: Floats, jet: Jet, noise: float = 0.0) -> Jet:
    """The place, height and second derivative, each (n,), of the highest local maximum of (n, Q) curves.

    A curve with no local maximum has height -inf. A slope below `noise` does not count as a rise.
    """
    rising = jet[1] > noise
    curves, cells = np.divmod(np.flatnonzero(rising[:, :-1] > rising[:, 1:]), len(theta) - 1)
    found = _summits(theta, jet, curves, cells)
    place, height, bend = np.full((3, len(rising)), np.nan)
    height[:] = -np.inf
    np.maximum.at(height, curves, found[1])
    best = found[1] == height[curves]
    place[curves[best]], bend[curves[best]] = found[0][best], found[2][best]
    return place, height, bend


def _summits(theta: Floats, jet: Jet, curves: Ints, cells: Ints) -> Jet:
    """As `highest`, for cells across which a curve turns from rising to falling."""
    width = np.diff(theta)[cells]
    (c0, end0), (c1, end1), (c2, end2) = (
        (table[curves, cells] * scale, table[curves, cells + 1] * scale)
        for table, scale in zip(jet, (np.ones_like(width), width, width**2 / 2), strict=True)
    )
    # What the left end's parabola leaves unexplained at the right end gives the other coefficients.
    rest0, rest1, rest2 = end0 - c0 - c1 - c2, end1 - c1 - 2 * c2, end2 - c2
    c3, c4, c5 = (
        10 * rest0 - 4 * rest1 + rest2,
        7 * rest1 - 15 * rest0 - 2 * rest2,
        6 * rest0 - 3 * rest1 + rest2,
    )
    quintic = np.array([c0, c1, c2, c3, c4, c5])
    first = quintic[1:] * np.arange(1.0, 6)[:, None]
    second = first[1:] * np.arange(1.0, 5)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        at = _root(first, second, np.fmin(np.abs(c1 / (c1 - end1)), 1.0))
    return theta[cells] + at * width, _evaluated(quintic, at), _evaluated(second, at) / width**2


def _root(first: Floats, second: Floats, start: Floats) -> Floats:
    """Where each falling polynomial `first` crosses zero in [0, 1]: Newton's method, kept in a bracket."""
    root = start.copy()
    todo: Ints = np.arange(len(start))
    at, low, high = start, np.zeros_like(start), np.ones_like(start)
    while len(todo):
        slope = _evaluated(first, at)
        low, high = np.where(slope > 0, at, low), np.where(slope > 0, high, at)
        step = slope / _evaluated(second, at)
        # A step of over half the bracket gives way to bisection.
        safe = (at - step >= low) & (at - step <= high) & (np.abs(step) <= (high - low) / 2)
        step = np.where(safe, step, at - (low + high) / 2)
        root[todo] = at = at - step
        going = np.flatnonzero(np.abs(step) > 1e-6)
        if len(going) < len(todo):
            todo, at, low, high = todo[going], at[going], low[going], high[going]
            first, second = first[:, going], second[:, going]
    return root


def _evaluated(coefficients: Floats, at: Floats) -> Floats:
    """Horner's rule for (degree + 1, n) coefficients, lowest power first."""
    total = coefficients[-1].copy()
    for coefficient in coefficients[-2::-1]:
        total *= at
        total += coefficient
    return total
