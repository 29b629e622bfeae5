"""Two ways to go further than the EM step. Each proposes a point, and retreats if that proves worse."""

from __future__ import annotations

from collections import deque

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.estimation.climbing.blockwise import bounded_step
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.mstep import Step
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point

_HISTORY = 10


class Anderson:
    """Anderson acceleration (Walker & Ni, 2011): the mix of recent EM steps with the smallest residual.

    Residuals are measured by the complete-data information, so the units of parameters do not matter.
    """

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.history: deque[tuple[Floats, Floats]] = deque(maxlen=_HISTORY + 1)
        self.fallback: Floats | None = None

    def propose(self, point: Point, step: Step) -> Floats:
        self.history.append((step.values, step.values - point.values))
        if len(self.history) == 1:
            self.fallback = None
            return step.values
        history = np.array(self.history)
        moves, changes = (history[-1] - history[:-1]).transpose(1, 0, 2)
        weighted = step.information.times(changes.T).T
        products = weighted @ changes.T
        products.flat[:: len(products) + 1] = products.diagonal() * (1 + 1e-9) + 1e-300
        extra = -np.linalg.solve(products, weighted @ history[-1, 1]) @ moves
        if step.gradient @ (extra + history[-1, 1]) < 0:
            # The mix aims at any stationary point. One that lies downhill is a saddle, so go the other way.
            extra = -extra
        extra /= max(1, (np.abs(extra) / (1 + np.abs(step.values) / 2)).max())
        self.fallback = step.values
        return step.values + np.clip(extra, *self.parameters.room(step.values))

    def retreat(self) -> Floats | None:
        fallback, self.fallback = self.fallback, None
        self.history.clear()
        return fallback


class Newton:
    """Steps by the observed information, damped toward EM's as needed (Levenberg-Marquardt).

    The matrix costs many passes, so it pays only on the long flat ridges of weakly identified models, and a
    large one is carried forward by BFGS updates for a while.
    """

    def __init__(self, likelihood: Likelihood, parameters: Parameters) -> None:
        self.likelihood, self.parameters = likelihood, parameters
        self.damping, self.uses_left = 0.01, 0
        self.base: tuple[Point, Step] | None = None
        self.observed = self.complete = np.empty((0, 0))

    def propose(self, point: Point, step: Step) -> Floats:
        parameters = self.parameters
        complete = parameters.gathered(parameters.gathered(step.information.dense()).T)
        self.complete = complete + np.diag(1e-9 * complete.diagonal() + 1e-9)
        if self.uses_left and self.base is not None:
            self._update(point.values - self.base[0].values, self.base[1].gradient - step.gradient)
        else:
            self._renew(point)
        self.base, self.damping = (point, step), max(self.damping / 5, 1e-9)
        return self._damped(point, step)

    def retreat(self) -> Floats | None:
        if self.base is None:
            return None
        if self.damping > 10:
            fallback, self.damping, self.base = self.base[1].values, 0.1, None
            return fallback
        self.damping = max(self.damping * 10, 1e-4)
        return self._damped(*self.base)

    def _renew(self, point: Point) -> None:
        parameters = self.parameters
        observed = self.likelihood.observed_information(parameters, point.values, point.grid)
        # On a bound the exact curvature reflects far tails, and says nothing about a step of any size.
        bound = parameters.at_bound(point.values)[parameters.leaders] & (
            observed.diagonal() > self.complete.diagonal()
        )
        observed[bound] = observed[:, bound] = 0
        observed[bound, bound] = self.complete[bound, bound]
        # Where the objective curves upward, the size of its curvature still says how far to go.
        root = np.linalg.cholesky(self.complete)
        shares, directions = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, observed).T))
        directions = root @ directions
        self.observed = (directions * np.abs(shares)) @ directions.T
        self.uses_left = len(observed) // 30

    def _update(self, moved: Floats, fall: Floats) -> None:
        moved, fall = moved[self.parameters.leaders], self.parameters.gathered(fall)
        expected = self.observed @ moved
        self.uses_left -= 1
        if fall @ moved > 0.1 * (expected @ moved) > 0:
            self.observed += np.outer(fall, fall / (fall @ moved))
            self.observed -= np.outer(expected, expected / (expected @ moved))

    def _damped(self, point: Point, step: Step) -> Floats:
        parameters, leaders = self.parameters, self.parameters.leaders
        matrix = self.observed + self.damping * self.complete
        down, up = (each[leaders] for each in parameters.room(point.values))
        reach = 1 + np.abs(point.values[leaders]) / 2

        def solve(gradient: Floats, movable: Bools) -> Floats:
            solved = np.zeros(len(gradient))
            solved[movable] = np.linalg.solve(matrix[np.ix_(movable, movable)], gradient[movable])
            return solved

        room, everything = (
            (np.maximum(down, -reach), np.minimum(up, reach)),
            np.ones(len(leaders), dtype=bool),
        )
        move = bounded_step(solve, matrix.dot, parameters.gathered(step.gradient), everything, room)
        return np.clip(point.values + parameters.scattered(move), parameters.lower, parameters.upper)
