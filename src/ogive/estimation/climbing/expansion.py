"""Parameter expansion (Liu, Rubin & Wu, 1998): moving the whole scale, which plain EM does very slowly."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.climbing.parameters import Parameters, flattened
from ogive.estimation.climbing.point import Point

_DRIFT = 0.05
"""How far priors may shift or stretch the scale, in SDs, before they are offset."""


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
        self.follows = tangents[:, self.open].any(axis=1)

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
        """`values` after a Newton step on the scale, toward agreement of the density and the posteriors."""
        parameters = self.parameters
        # The step rests on the normal density. Any other is fitted after it, and starts on the right scale.
        if not self.open.any() or len(parameters.sections[-1].term.names) > 2:
            return values
        line = np.vander(point.grid.theta, 2, increasing=True)
        moments = (line.T * point.counts[-1][0, self.reference]) @ line
        mean, sd = values[self.anchors]
        size = np.array([0, moments[0, 0]])
        gradient = (moments[1] - mean * moments[0]) / sd**2 - size
        information = moments / sd**2 + np.diag(size)
        if (parameters.has_prior & self.follows).any():
            tangents = self.tangents(values)
            pull, firmness = parameters.prior_derivatives(values)
            gradient += pull @ tangents
            information += (tangents.T * np.abs(firmness)) @ tangents
        # The step is in mean / sd and 1 - 1 / sd, in which a normal log-likelihood is concave.
        information = np.where(self.open[:, None] & self.open, information, np.eye(2))
        shift, stretch = np.linalg.solve(information, gradient * self.open)
        sd = 1 / max(1 - stretch, 0.5)
        moved = np.where(parameters.free, self.moved(values, shift * sd, sd), values)
        down, up = parameters.room(values)
        return moved if ((moved - values >= down) & (moved - values <= up)).all() else values

    def counterweighted(self, values: Floats, n_persons: float) -> Floats | None:
        """`values` with a reference density that offsets the priors' pull on the scale, if that must change.

        The pull grows with the number of items, and only the persons resist it. With far more items than
        persons it would stretch the scale severalfold. A narrower, shifted normal density acts as the
        Lagrange multiplier that keeps the persons at mean 0 and SD 1, and barely touches their posteriors.
        """
        pull = self.parameters.prior_derivatives(values)[0] @ self.tangents(values) * self.open / n_persons
        mean, sd = values[self.anchors]
        precision = max(1 - pull[1], 1.0)
        wanted = np.array([pull[0] / precision, precision**-0.5])
        if abs(wanted[0] - mean) < _DRIFT and (not self.open[1] or abs(wanted[1] / sd - 1) < _DRIFT):
            return None
        changed = values.copy()
        changed[self.anchors[self.open]] = wanted[self.open]
        return changed
