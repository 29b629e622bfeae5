"""Draws from each person's posterior on several factors, by Hamiltonian Monte Carlo (Neal, 2011)."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.factors.adaptive.answers import Persons
from ogive.estimation.factors.adaptive.lines import Lines

_MOVES, _LEAPS = 20, 4
_STEPS = 0.15, 0.55
"""The range of a leap's length in SDs. Four of middling length make a normal draw forget its start."""


def posterior_draws(lines: Lines, persons: Persons, n: int, random: np.random.Generator) -> Floats:
    """(persons, D, n) the ends of `n` independent chains, which start from the normal at the mode."""
    maps = lines.surface.frames(persons, lines.surface.quadratics(persons))
    places, log_priors = lines.in_terms_of_z(persons, maps)

    def with_ones(z: Floats) -> Floats:
        return np.concatenate([np.ones_like(z[:, :1]), z], axis=1)

    def height_and_gradient(z: Floats) -> tuple[Floats, Floats]:
        basis = with_ones(z)
        _, rises, height = lines.looked_up(persons.rows, places @ basis)
        pull = log_priors @ basis
        return height + (pull * basis).sum(axis=1), (places.mT @ rises + 2 * pull)[:, 1:]

    z = random.standard_normal((len(persons), lines.surface.size, n))
    height, gradient = height_and_gradient(z)
    for _ in range(_MOVES):
        speed, step = random.standard_normal(z.shape), random.uniform(*_STEPS, (len(z), 1, n))
        before, there, slope = height - (speed**2).sum(axis=1) / 2, z, gradient
        for _ in range(_LEAPS):
            speed += step / 2 * slope
            there = there + step * speed
            level, slope = height_and_gradient(there)
            speed += step / 2 * slope
        taken = before - level + (speed**2).sum(axis=1) / 2 < random.standard_exponential(height.shape)
        height = np.where(taken, level, height)
        z, gradient = np.where(taken[:, None], (there, slope), (z, gradient))
    return maps[:, 1:] @ with_ones(z)
