"""Standard errors and covariances in the forms that are reported, by the delta method."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.errors import ModelError
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import flattened
from ogive.estimation.precision.covariance import Covariance, Sampling, covariance
from ogive.model.parts import ItemSet
from ogive.threads import own_threads


@dataclass(frozen=True, eq=False)
class Estimation:
    """How a fit was reached, kept so that its covariance can be computed when first needed.

    `letter` is "b" for locations or "d" for intercepts. Lists have a (J, P) array for each item set, and a
    last one for the trait.
    """

    likelihood: Likelihood
    solution: Solution
    unbounded: Bools
    """The slopes and intercepts that have no finite estimate."""
    sampling: Sampling | None
    normal_loglik: float
    """The maximum under a normal trait, against which any other density is tested."""

    @property
    def se_method(self) -> str:
        """Where the standard errors come from."""
        parameters = self.solution.parameters
        method = ("penalised " if parameters.priors else "") + "observed information"
        if not self.likelihood.inverts_whole(parameters):
            method += " by item, corrected for the uncertainty of the scale"
        if self.likelihood.trait.density.own_grid is not None:
            method += ", with the histogram taken as known"
        if self.sampling is None:
            return f"the {method}"
        return f"a {'' if self.sampling.clusters is None else 'cluster-robust '}sandwich around the {method}"

    @property
    def values(self) -> Floats:
        """By cell, the estimates as the model holds them."""
        return self.solution.point.values

    @cached_property
    def covariance(self) -> Covariance:
        parameters, point = self.solution.parameters, self.solution.point
        estimated = parameters.free & ~parameters.at_bound(point.values) & ~self.unbounded
        if self.likelihood.trait.density.own_grid is not None:
            # Far too many weights for a quadratic approximation: the data determine hardly any one of them.
            estimated[parameters.sections[-1].span] = False
        with own_threads(), np.errstate(all="ignore"):
            return covariance(self.likelihood, parameters, point, estimated, self.sampling)

    def estimates(self, letter: str) -> list[Floats]:
        """NaN where there is no finite estimate. A runaway item is a step, which still has a location."""
        parameters = self.solution.parameters
        sets, trait = self.likelihood.parts(parameters, self.values)
        estimates = []
        for each, endless in zip(sets, parameters.split(self.unbounded * 1.0), strict=False):
            values = each.values if letter == "d" else each.family.to_reported(each.values)
            endless[:, 1:] *= letter == "d" or not each.family.ordered
            estimates.append(np.where(endless, np.nan, values))
        endless = parameters.split(self.unbounded * 1.0)[-1]
        return [*estimates, np.where(endless, np.nan, trait.density.reported(trait.values))]

    def errors(self, letter: str) -> list[Floats]:
        """NaN for what is fixed, on a bound or undetermined."""
        return list(map(delta, self._jacobians(letter), self.covariance.blocks))

    def derived(self, place: int, function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """(J, n) estimates and standard errors of a `function` of the values of the item set at `place`."""
        parameters = self.solution.parameters
        with np.errstate(all="ignore"):
            values, jacobian = self._differentiated(place, function)
            errors = delta(jacobian, self.covariance.blocks[place])
        endless = self.unbounded[parameters.sections[place].cells].any(axis=1, keepdims=True)
        return np.where(endless, np.nan, values), np.where(endless, np.nan, errors)

    def matrix(self, letter: str) -> Floats:
        """(cells, cells), with NaN in the rows and columns that have no standard error."""
        if self.covariance.matrix is None:
            raise ModelError(
                f"The covariance matrix is formed for up to {self.likelihood.dense_limit:,} free "
                "parameters, and for fewer where the persons are very many. This model has "
                f"{len(self.solution.parameters.leaders):,}. Its standard errors are in `items`."
            )
        # A trait with nothing free in it may still vary, through a rotation or a regression.
        table = self.solution.parameters
        freed = replace(table, leader=np.arange(len(table.leader)))
        jacobian = Blockwise(freed, [np.nan_to_num(each) for each in self._jacobians(letter)])
        known = flattened(self.errors(letter)) * 0 + 1
        return (
            jacobian.times(jacobian.times(np.nan_to_num(self.covariance.matrix)).T) * known * known[:, None]
        )

    def standardised_slope_errors(self) -> list[Floats]:
        """For each item set, the (J,) standard errors of slope times SD. Either or both may be estimated."""
        parameters, values = self.solution.parameters, self.solution.point.values
        blocks, matrix = self.covariance.blocks, self.covariance.matrix
        reference = self.likelihood.trait.reference
        sd = parameters.sections[-1].cells[reference, 1]
        found = []
        for place, each in enumerate(self.likelihood.indicators.sets):
            cells = parameters.sections[place].cells
            slopes, jacobian = self._differentiated(place, partial(_slopes, each))
            variances = (delta(jacobian, blocks[place])[:, 0] * values[sd]) ** 2
            variances[~parameters.free[cells[:, 0]]] = 0
            if parameters.free[sd] or blocks[-1][reference, 1, 1] > 0:
                variances += slopes[:, 0] ** 2 * blocks[-1][reference, 1, 1]
                shared = (
                    0 if matrix is None else (jacobian[:, 0] * np.nan_to_num(matrix[cells, sd])).sum(axis=1)
                )
                variances += 2 * slopes[:, 0] * values[sd] * shared
            found.append(np.sqrt(np.where(variances > 0, variances, np.nan)))
        return found

    def _differentiated(self, place: int, function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """(J, n) values of a function of one set's parameters, and its (J, n, P) derivatives in the cells."""
        parameters, step = self.solution.parameters, 1e-6
        term, own = parameters.sections[place].term, parameters.split(self.values)[place]
        plain = term.plain(own)
        rises = [function(plain + nudge) - function(plain - nudge) for nudge in step * np.eye(own.shape[1])]
        return function(plain), np.stack(rises, axis=2) / (2 * step) @ term.plain_jacobian(own)

    def _jacobians(self, letter: str) -> list[Floats]:
        parameters = self.solution.parameters
        return [
            section.term.plain_jacobian(own)
            if letter == "d" and section is not parameters.sections[-1]
            else section.term.reported_jacobian(own)
            for section, own in zip(parameters.sections, parameters.split(self.values), strict=True)
        ]


def _slopes(each: ItemSet, values: Floats) -> Floats:
    return each.family.slopes(values)[:, None]


def delta(jacobian: Floats, block: Floats) -> Floats:
    """(J, n) standard errors from (J, n, P) derivatives and (J, P, P) covariances."""
    variances = np.einsum("jpr,jrs,jps->jp", jacobian, np.nan_to_num(block), jacobian)
    unknown = ((jacobian != 0) & np.isnan(np.einsum("jpp->jp", block))[:, None]).any(axis=2)
    return np.sqrt(np.where((variances > 0) & ~unknown, variances, np.nan))
