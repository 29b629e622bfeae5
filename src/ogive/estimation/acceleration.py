"""Two ways to go further than the EM step. Each proposes a point, and retreats if that proves worse."""

from __future__ import annotations

from collections import deque

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.estimation.blockwise import bounded_step
from ogive.estimation.information import observed_information
from ogive.estimation.likelihood import Likelihood, Point
from ogive.estimation.mstep import Step
from ogive.estimation.parameters import Parameters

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

    A step costs many passes, and pays only on the long flat ridges of weakly identified models.
    """

    def __init__(self, likelihood: Likelihood, parameters: Parameters) -> None:
        self.likelihood, self.parameters = likelihood, parameters
        self.damping = 0.01
        self.base: tuple[Point, Step, Floats, Floats] | None = None

    def propose(self, point: Point, step: Step) -> Floats:
        parameters = self.parameters
        complete = parameters.gathered(parameters.gathered(step.information.dense()).T)
        observed = observed_information(self.likelihood, parameters, point.values, point.grid)
        # On a bound the exact curvature reflects far tails, and says nothing about a step of any size.
        bound = parameters.at_bound(point.values)[parameters.leaders]
        observed[bound] = observed[:, bound] = 0
        observed[bound, bound] = complete[bound, bound]
        self.base = point, step, observed, complete
        self.damping = max(self.damping / 5, 1e-9)
        return self._damped()

    def retreat(self) -> Floats | None:
        if self.base is None:
            return None
        if self.damping > 10:
            fallback, self.damping, self.base = self.base[1].values, 0.1, None
            return fallback
        self.damping = max(self.damping * 8, 1e-6)
        return self._damped()

    def _damped(self) -> Floats:
        assert self.base is not None
        point, step, observed, complete = self.base
        parameters, leaders = self.parameters, self.parameters.leaders
        gradient = parameters.gathered(step.gradient)
        down, up = (each[leaders] for each in parameters.room(point.values))
        metric = complete + np.diag(1e-9 * complete.diagonal() + 1e-9)

        def solve(gradient: Floats, movable: Bools) -> Floats:
            part = matrix[np.ix_(movable, movable)]
            np.linalg.cholesky(part)
            solved = np.zeros(len(gradient))
            solved[movable] = np.linalg.solve(part, gradient[movable])
            return solved

        while self.damping < 1e3:
            matrix = observed + self.damping * metric
            try:
                move = bounded_step(
                    solve, matrix.dot, gradient, np.ones(len(leaders), dtype=bool), (down, up)
                )
            except np.linalg.LinAlgError:
                self.damping *= 4
                continue
            if gradient @ move >= 0 and (np.abs(move) <= 1 + np.abs(point.values[leaders]) / 2).all():
                return np.clip(point.values + parameters.scattered(move), parameters.lower, parameters.upper)
            self.damping *= 3
        self.damping, self.base = 0.1, None
        return step.values
