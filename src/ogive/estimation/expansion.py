"""Parameter expansion (Liu, Rubin & Wu, 1998): moving the whole scale, which plain EM does very slowly."""

from __future__ import annotations

import math

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.likelihood import Point
from ogive.estimation.parameters import Parameters, flattened


class Scale:
    """Shifts and stretches of the trait that leave every fixed and tied cell as it is.

    The reference group's mean and SD are freed for a step, then standardised again with every parameter
    following. Priors join the step that finds them, so the fixed point stays the penalised maximum.
    """

    def __init__(self, parameters: Parameters, values: Floats, reference: int) -> None:
        self.parameters, self.reference = parameters, reference
        self.anchors = parameters.sections[-1].cells[reference, :2]
        self.held = self.anchors[~parameters.free[self.anchors]]
        tangents = self.tangents(values)
        allowed = np.where(parameters.free[:, None], tangents[parameters.leader], 0)
        self.open = (
            np.isclose(tangents, allowed, rtol=0, atol=1e-7).all(axis=0) & ~parameters.free[self.anchors]
        )
        """Whether the scale may shift, and whether it may stretch."""

    def moved(self, values: Floats, mean: float, sd: float) -> Floats:
        """`values` for the trait (theta - mean) / sd, with the cells that fix the scale left alone."""
        pairs = zip(self.parameters.sections, self.parameters.split(values), strict=True)
        moved = flattened([section.term.rescaled(own, mean, sd) for section, own in pairs])
        moved[self.held] = values[self.held]
        return moved

    def tangents(self, values: Floats) -> Floats:
        """(cells, 2) how the values change with a shift, and with a stretch."""
        nudge = 1e-6
        moves = [self.moved(values, nudge, 1.0), self.moved(values, 0.0, 1 + nudge)]
        return (np.array(moves) - values).T / nudge

    def restandardised(self, values: Floats, point: Point) -> Floats:
        """`values`, moved so that the reference group's posteriors at `point` agree with its density."""
        if not self.open.any():
            return values
        parameters, theta = self.parameters, point.grid.theta
        counts = point.counts[-1][0, self.reference]
        size, variance = counts.sum(), values[self.anchors[1]] ** 2
        mean = counts @ theta / size
        spread = math.sqrt(max(counts @ (theta - mean * self.open[0]) ** 2 / size, 1e-12))
        move = np.array([mean, spread - 1]) * self.open
        if parameters.priors:
            tangents = self.tangents(values) * self.open
            pull, firmness = parameters.prior_derivatives(values)
            information = size * np.array([1 / variance, 1 + spread])
            matrix = np.diag(information) + (tangents.T * np.abs(firmness)) @ tangents
            move = np.linalg.solve(matrix, information * move + pull @ tangents)
        moved = self.moved(values, move[0], 1 + max(move[1], -0.5))
        down, up = parameters.room(values)
        if not ((moved - values >= down) & (moved - values <= up)).all():
            return values
        return np.where(parameters.free, moved, values)
