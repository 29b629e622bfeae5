"""The Q3 that a true model of several factors or skills gives each pair.

Scores take up part of the noise in their own items, so Q3 is lower within a factor than across two.
"""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats
from ogive.data.cells import DenseCells
from ogive.diagnostics.pairwise.pairs import Persons, Sample, correlations
from ogive.estimation.estep.passes import normalise

_OPPOSED = -0.05
"""Two items that the model expects to correlate below this are taken as scored opposite ways."""
_MOST_PERSONS, _MOST_CELLS = 20_000, 5_000_000


def bias_of_q3(sample: Sample) -> tuple[Floats, Floats]:
    """(J, J) the bias, and -1 where two items run opposite ways."""
    items = np.arange(len(sample.positions))
    group, persons = max(sample.groups, key=lambda each: each[1].total(each[1].weights))
    implied = sample.implied(group).correlations(items, items)
    bias = _as_if_straight(implied) if sample.on_factors else _simulated(sample, group, persons)
    return bias, np.where(implied < _OPPOSED, -1.0, 1.0)


def _as_if_straight(implied: Floats) -> Floats:
    """With straight curves, the residuals covary as the inverse of the items' correlations does."""
    inverse = np.linalg.inv(np.where(np.eye(len(implied)), 1 + 1e-9, implied))
    sizes = np.sqrt(inverse.diagonal())
    return inverse / np.outer(sizes, sizes)


def _simulated(sample: Sample, group: int, persons: Persons) -> Floats:
    """A skill is a step, which no straight line comes near. The real persons lend their missing answers."""
    population, random = sample.populations[group], np.random.default_rng(0)
    wrong, right = population.chances(sample.sets[0])
    n = min(_MOST_PERSONS, _MOST_CELLS // max(right.shape))
    shares = None if persons.counts is None else persons.counts / persons.counts.sum()
    lenders = np.sort(random.choice(persons.cells.shape[0], n, p=shares))
    given = persons.cells.take_persons(lenders).dense(slice(0, n)) >= 0
    solved = random.random(given.shape) < right.T[random.choice(right.shape[1], n, p=population.shares)]
    posteriors = np.log(right).T @ (given & solved).T + np.log(wrong).T @ (given & ~solved).T
    posteriors += np.log(population.shares)[:, None]
    normalise(posteriors)
    residuals = solved - (right @ posteriors).T
    simulated = Persons(DenseCells(np.where(given, solved, -1).astype(np.int8)), None, None)
    strips = correlations(simulated, lambda rows, items, _: residuals[rows, items])
    return np.nan_to_num(np.vstack([r for _, _, r, _ in strips]))
