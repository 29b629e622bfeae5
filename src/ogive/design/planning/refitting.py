"""Fitting one model to many samples: together where they are plain, and by `fit` where they are not."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.design.planning.population import Population
from ogive.errors import ModelError, OgiveError, quietly
from ogive.estimation.climbing.batch import Batch
from ogive.estimation.fitting import fit
from ogive.estimation.result import Fit
from ogive.estimation.specifying.request import Request, responses_for, tied_names
from ogive.estimation.specifying.selection import select
from ogive.estimation.specifying.sharing import Sharing
from ogive.estimation.specifying.specification import specify
from ogive.model.model import RUNAWAY
from ogive.model.parts import ItemSet
from ogive.threads import mapped

TROUBLES = "stabilised", "incomplete", "failed"
TRAIT = "trait", "sd"
_TYPICAL = 1000
_FEWEST_TOGETHER = 4
"""Samples so large that a stream holds fewer are fitted as fast one by one."""


@dataclass(frozen=True, eq=False)
class Replications:
    """What R samples of one size gave."""

    estimates: Floats
    """(R, labels), NaN where a fit has none."""
    bic: Floats
    troubles: Floats
    """(R, 3) 1 for each of `TROUBLES` that a fit met."""


@dataclass(frozen=True, eq=False)
class Refitter:
    """`fit` with these `arguments`. Estimates go from its scale, (theta - origin) / unit, to theta's."""

    population: Population
    arguments: Mapping[str, Any]
    origin: float = 0.0
    unit: float = 1.0

    @cached_property
    def batch(self) -> Batch:
        population, random = self.population, np.random.default_rng(0)
        # Unrelated answers in every category, so that the layout leaves nothing out.
        noise = np.empty((_TYPICAL, len(population.model.names)), np.int8)
        for each in population.model.sets:
            for item, scores in zip(each.items, each.scores, strict=True):
                noise[:, item] = random.permutation(np.resize(scores, _TYPICAL))
        typical = population.draw(_TYPICAL, random)
        for drawn, every in zip(typical.T, map(np.unique, noise.T), strict=True):
            if len(np.unique(drawn)) < len(every):
                drawn[: len(every)] = every
        data, recipes = responses_for(population.responses(noise), self.arguments["model"])
        priors, fixed, tied = (self.arguments[name] for name in ("priors", "fixed", "tied"))
        by_name, sharing = dict(zip(data.items, recipes, strict=True)), Sharing.of(data, "scalar", ())
        request = Request(by_name, priors, fixed, tied_names(tied), None, sharing, {}, None)
        return Batch(specify(data, select(data, recipes), request), typical)

    @cached_property
    def cells(self) -> dict[tuple[str, str], int]:
        """The cell of each item's parameter that is estimated, in the test's order, then of a free SD."""
        parameters, names = self.batch.parameters, self.population.model.names
        found = sorted(
            (item, cell, label)
            for each, section in zip(self.batch.specification.sets, parameters.sections, strict=False)
            for item, labels, cells in zip(each.items, each.labels("b"), section.cells.tolist(), strict=True)
            for label, cell in zip(labels, cells, strict=True)
            if parameters.free[cell]
        )
        trait = {TRAIT: len(parameters.free) - 1} if parameters.free[-1] else {}
        return {(names[item], label): cell for item, cell, label in found} | trait

    @cached_property
    def meaningful(self) -> Bools:
        """(labels,) false for the locations of items so flat that they mean nothing."""
        model = self.population.model
        flat = {
            name for name, sound in zip(model.names, model.locations_meaningful, strict=True) if not sound
        }
        return np.array([not (item in flat and label.startswith("b")) for item, label in self.cells])

    def reported(self, values: Floats) -> Floats:
        """(R, labels) from (R, cells)."""
        sets, sections = self.batch.specification.sets, self.batch.parameters.sections
        pairs = zip(sections[:-1], self.batch.split(values), strict=False)
        parts = self._on_theta(sets, [section.term.plain(own) for section, own in pairs])
        parts = [each.reshape(len(values), -1) for each in parts]
        return np.hstack([*parts, values[:, -2:] * self.unit])[:, list(self.cells.values())]

    def run(self, n: int, replications: int, advance: Callable[[int], None]) -> Replications:
        population, size, batch = self.population, self.population.per_stream(n), self.batch

        def together(first: int) -> tuple[Ints, Floats, Floats]:
            samples = population.samples(n, first // size)[: replications - first]
            if size < _FEWEST_TOGETHER:
                return samples, np.empty((len(samples), len(self.cells))), np.full(len(samples), np.nan)
            values, loglik = batch.solve(samples)
            penalty = np.log((samples >= 0).any(axis=2).sum(axis=1)) * len(batch.parameters.leaders)
            return samples, self.reported(values), penalty - 2 * loglik

        parts, refusal = [], None
        with quietly(), np.errstate(all="ignore"):  # They are counted as troubles.
            for samples, estimates, bic in mapped(together, range(0, replications, size)):
                troubles = np.zeros((len(samples), len(TROUBLES)))
                for row in np.flatnonzero(np.isnan(bic)):
                    try:
                        alone = fit(population.responses(samples[row]), **self.arguments)
                    except OgiveError as error:
                        estimates[row], troubles[row, -1], refusal = np.nan, 1, error
                    else:
                        (estimates[row], troubles[row]), bic[row] = self._read(alone), alone.bic
                parts.append((estimates, bic, troubles))
                advance(len(samples))
        result = Replications(*map(np.concatenate, zip(*parts, strict=True)))
        if np.isnan(result.bic).all():
            raise ModelError(f"No sample of {n:,} could be fitted. {refusal}")
        return result

    def _read(self, alone: Fit) -> tuple[Floats, list[bool]]:
        model, unbounded = alone.model, alone.estimation.estimates("b")
        found = {TRAIT: unbounded[-1][0, 1] * self.unit}
        reported = self._on_theta(model.sets, [each.values for each in model.sets])
        for each, known, own in zip(model.sets, unbounded, reported, strict=False):
            rows = np.where(np.isnan(known), np.nan, own)
            for item, labels, row in zip(each.items, each.labels("b"), rows, strict=True):
                found |= {(model.names[item], label): value for label, value in zip(labels, row, strict=True)}
        runaway = any(RUNAWAY in status for status in model.status)
        troubles = [runaway, not found.keys() >= self.cells.keys(), not alone.converged]
        return np.array([found.get(label, np.nan) for label in self.cells]), troubles

    def _on_theta(self, sets: Sequence[ItemSet], values: Sequence[Floats]) -> list[Floats]:
        """Each set's (R * J, P) values as reported, with the trait pointing the way that the true one does.

        A fit points it the way of most items, which is a toss-up when half of them are reversed.
        """
        pairs, true = list(zip(sets, values, strict=True)), self.population.model.slopes
        agreement = np.sum(
            [each.family.slopes(own).reshape(-1, len(each.items)) @ true[each.items] for each, own in pairs],
            axis=0,
        )
        reported = []
        for each, own in pairs:
            mirrored = np.repeat(agreement < 0, len(each.items))[:, None]
            turned = np.where(mirrored, each.family.rescaled(own, 0.0, -1.0), own)
            reported.append(
                each.family.to_reported(each.family.rescaled(turned, -self.origin / self.unit, 1 / self.unit))
            )
        return reported
