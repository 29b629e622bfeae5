"""The standard errors that the expected information gives at any sample size."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import DenseCells
from ogive.design.planning.refitting import Refitter
from ogive.errors import ModelError
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import Posteriors
from ogive.estimation.estep.quadrature import first_grid
from ogive.estimation.precision.information import Scores
from ogive.estimation.specifying.anchoring import calibrated, known_values

_PERSONS = 30_000
"""A test with more patterns of answers than this is averaged over as many simulated persons."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the fits of the true model aim at."""

    refitter: Refitter

    @cached_property
    def values(self) -> Floats:
        """(cells,) the truth, on the scale of the fits."""
        refitter, model = self.refitter, self.refitter.population.model
        specification, origin, unit = refitter.batch.specification, refitter.origin, refitter.unit
        sets = tuple(
            replace(each, values=each.family.rescaled(each.values, origin, unit)) for each in model.sets
        )
        known, names = calibrated(replace(model, sets=sets)), [[name] for name in model.names]
        values = known_values(known, names, specification.sets, specification.parameters)
        values[-2:] = 0.0, model.reference_sd / unit
        if (np.abs(values - specification.fixed_values) > 1e-6).any():
            raise ModelError(
                "The values that the refits would hold fixed are not the true ones on this group's scale. "
                "Fix only values that the model has, or estimate them all with fixed={}."
            )
        return values

    def errors(self, n: float) -> Floats:
        """(labels,) for `n` persons. Priors add their curvature, as in the standard errors of a fit."""
        parameters, (information, jacobian) = self.refitter.batch.parameters, self._per_person
        # A truth on the edge of its prior, such as c = 0, has no curvature, and the fits stay well inside.
        low, high = parameters.support
        inside = np.where((low < self.values) & (self.values < high), self.values, self.refitter.batch.start)
        firmness = parameters.prior_derivatives(inside)[1][parameters.leaders]
        total = n * information + np.diag(firmness.clip(0) + 1e-12)
        return np.sqrt(np.abs((jacobian * np.linalg.solve(total, jacobian)).sum(axis=0)))

    @cached_property
    def _per_person(self) -> tuple[Floats, Floats]:
        """One person's information on the free parameters, and the reported ones' derivatives in them."""
        specification, (patterns, exact) = self.refitter.batch.specification, self._patterns()
        parameters, values = specification.parameters, self.values
        likelihood = Likelihood(Indicators(DenseCells(patterns), specification.sets), specification.trait)
        scores = Scores(
            likelihood, parameters, values, first_grid(likelihood, *likelihood.parts(parameters, values))
        )

        def products(posteriors: Posteriors) -> tuple[Floats]:
            persons = parameters.gathered(scores.of_persons(posteriors))
            persons *= np.exp(posteriors.log_marginal / 2) if exact else 1.0
            return (persons @ persons.T,)

        # The inverse of a mean of n outer products in p dimensions is too large by about n / (n - p).
        (total,) = scores.summed(products, least=500)
        information = total if exact else total / (len(patterns) - len(total))
        nudges = 1e-6 * parameters.scattered(np.eye(len(total))).T
        rises = self.refitter.reported(values + nudges) - self.refitter.reported(values - nudges)
        return information, rises / 2e-6

    def _patterns(self) -> tuple[Ints, bool]:
        """Every pattern of answers and True, or simulated persons and False."""
        population = self.refitter.population
        scales = {
            item: own
            for each in population.model.sets
            for item, own in zip(each.items, each.scores, strict=True)
        }
        if population.complete and math.prod(map(len, scales.values())) <= _PERSONS:
            return np.array(
                list(itertools.product(*(scales[item] for item in sorted(scales)))), np.int8
            ), True
        random = np.random.default_rng(population.seed)
        return population.blanked(population.draw(_PERSONS, random), random), False
