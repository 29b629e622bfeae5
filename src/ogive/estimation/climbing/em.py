"""The EM loop (Bock & Aitkin, 1981), accelerated, on a grid that follows the estimates."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.climbing.acceleration import Anderson, Newton
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.precision.information import DENSE_LIMIT

_UNNOTICED = 0.02
"""A change in the values too small to matter to the grid."""
_PATIENCE = 30
"""Passes after which slow progress is put down to a ridge, and Newton steps take over.

The more parameters, the more a Newton step costs, and the longer the loop waits beyond this.
"""
_ON_A_RIDGE = 5e-5
"""The tolerance once Newton steps too have crawled for long. It leaves 1% of a standard error."""

Revise = Callable[[Parameters, Floats, Point], tuple[Parameters, Floats] | None]


@dataclass(frozen=True, eq=False)
class Solution:
    """Where the loop ended."""

    parameters: Parameters
    point: Point
    converged: bool
    passes: int

    def after(self, earlier: Solution) -> Solution:
        """This solution, counting the passes of the one that it started from."""
        return replace(self, passes=earlier.passes + self.passes)


def maximise(
    likelihood: Likelihood,
    parameters: Parameters,
    values: Floats,
    max_passes: int,
    revise: Revise,
    report: Callable[[float], None],
) -> Solution:
    """Climb the log-likelihood plus log prior from `values`, which must make a valid model.

    After each M-step `revise` may give new constraints and values to go on from. `report` hears the share of
    the way that has been covered.
    """
    grid = likelihood.first_grid(parameters, values)
    restandardised = likelihood.expansion(parameters, values)
    accelerator: Anderson | Newton = Anderson(parameters)
    best: Point | None = None
    checked: Floats | None = None
    tolerance = likelihood.tolerance
    rough, first_gain, settled_at = True, 0.0, 0

    for passes in range(1, max_passes + 1):
        point = likelihood.evaluate(parameters, values, grid, rough=rough)
        if best is not None and not point.objective >= best.objective - best.noise:
            if (fallback := accelerator.retreat()) is not None:
                values = fallback
                continue
            if math.isnan(point.objective):
                break
        best, grid = point, point.grid
        step = likelihood.m_step(parameters, point)
        step = replace(step, values=restandardised(step.values, point))

        if revised := revise(parameters, step.values, point):
            parameters, values = revised
            restandardised = likelihood.expansion(parameters, values)
            accelerator, settled_at, checked = Anderson(parameters), passes, None
            grid = likelihood.suited_grid(parameters, values, point)
            best = replace(best, objective=-math.inf)
            continue
        if checked is None or np.abs(step.values - checked).max() > _UNNOTICED:
            grid = likelihood.suited_grid(parameters, step.values, point)
            checked = step.values if grid is point.grid else None

        if passes - settled_at > _PATIENCE + len(parameters.leaders) / 5 and isinstance(
            accelerator, Anderson
        ):
            rough = False
            if len(parameters.leaders) <= DENSE_LIMIT:
                accelerator = Newton(likelihood, parameters)
        if passes - settled_at > 3 * _PATIENCE + len(parameters.leaders) / 5:
            tolerance = max(tolerance, _ON_A_RIDGE)
        values = accelerator.propose(point, step)
        gain = max(step.gain, abs(float(step.gradient @ (values - point.values))) / 2)
        if gain < tolerance and grid is point.grid and not point.rough:
            return Solution(parameters, point, True, passes)
        rough = rough and gain > 20 * tolerance
        first_gain = max(first_gain, gain, 1.0)
        report(min(1.0, math.log(first_gain / max(gain, tolerance)) / math.log(first_gain / tolerance)))

    assert best is not None
    return Solution(parameters, likelihood.evaluate(parameters, best.values, best.grid), False, passes)
