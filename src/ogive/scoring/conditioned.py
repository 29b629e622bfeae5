"""Posteriors for scoring under a model with covariates or a random mean for each cluster."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import held
from ogive.data.responses import Responses
from ogive.densities.grid import Grid
from ogive.display.text import listing
from ogive.errors import DataError
from ogive.estimation.conditional.levels import covariate_matrix
from ogive.estimation.conditional.posteriors import ConditionalGrid, Conditioned, Prior, cluster_blocks
from ogive.estimation.estep.indicators import Blocks, Indicators
from ogive.estimation.estep.passes import block_size, normalise
from ogive.model.model import Model
from ogive.scoring.inputs import WITHOUT_CONDITIONING, n_answered
from ogive.scoring.posterior import scoring_grid

_FARTHEST = 50.0
"""Covariates that put a person this many SDs from the trait's mean are taken for a mistake."""
_FINER_FOR_MODES = 8


@dataclass(frozen=True, eq=False)
class Conditions:
    """The persons who answered, each with the prior that their covariates give, and their clusters."""

    model: Model
    rows: Ints
    indicators: Indicators
    prior: Prior
    clusters: Ints | None
    counts: Floats
    note: str

    @classmethod
    def of(cls, model: Model, responses: Responses, groups: Ints) -> Conditions | None:
        """None if the model has no conditioning, or if nobody answered."""
        rows, known = np.flatnonzero(n_answered(model, responses.cells)), model.conditioning
        if known is None or not len(rows):
            return None
        lacking = [name for name in known.coefficients if name not in responses.covariates]
        lacking += [str(known.cluster)] if known.cluster_sd and responses.cluster is None else []
        if lacking:
            raise DataError(
                f"The model conditions on {listing(lacking)}, which these responses were read without. Name "
                f"those columns in `covariates` and `cluster`. {WITHOUT_CONDITIONING}"
            )
        covariates = covariate_matrix(responses, list(known.coefficients), rows, WITHOUT_CONDITIONING)
        groups, trait = groups[rows], model.trait
        means = np.array(known.intercepts)[groups] + covariates @ np.array([*known.coefficients.values()])
        if (far := np.abs(means - trait.means[groups]) / trait.sds[groups]).max() > _FARTHEST:
            raise DataError(
                f"The covariates ({listing(known.coefficients)}) of id {responses.index[rows[far.argmax()]]} "
                f"put that person {far.max():,.0f} SDs from the trait's mean. Check their units, and any "
                "code for a missing value."
            )
        clusters = None
        if known.cluster_sd and responses.cluster is not None:
            clusters = np.unique(responses.cluster.codes[rows], return_inverse=True)[1]
        counts = np.ones(len(rows)) if responses.counts is None else np.maximum(responses.counts[rows], 1e-9)
        indicators = Indicators(held(responses.cells.take_persons(rows)), model.sets)
        prior = Prior(means, np.array(known.residual_sds)[groups], known.cluster_sd)
        sources = [*known.coefficients, *[f"the others in the same {known.cluster}"] * (clusters is not None)]
        note = f"Conditioned on {listing(sources) or 'nothing more, as the clusters do not differ'}."
        return cls(model, rows, indicators, prior, clusters, counts, note)

    def grid(self, finer: int) -> Grid:
        longest = int(self.indicators.cells.answered.max())
        grid = scoring_grid(self.model.sets, self.prior.envelope(5.0), longest)
        return replace(grid, spacing=grid.spacing / finer)

    def posteriors(self, theta: Floats) -> Iterator[tuple[Ints, Conditioned]]:
        """Some input rows at a time, and their posteriors on the nodes `theta`."""
        tables = [each.family.log_table(each.values, theta[:, None]) for each in self.model.sets]
        integrator = ConditionalGrid(self.indicators.fold(tables), theta, self.prior)
        size = block_size(self.indicators, len(theta))
        blocks: Blocks = (
            self.indicators.blocks(size)
            if self.clusters is None
            else cluster_blocks(self.indicators, self.clusters, self.counts, size)
        )
        return ((self.rows[block.rows], integrator(block)) for block in blocks)

    def estimates(self, n_rows: int, method: str) -> dict[str, Floats]:
        """EAP or MAP scores, with the cluster's effect summed out."""
        theta, found = (
            self.grid(1 if method == "eap" else _FINER_FOR_MODES).theta,
            np.full((2, n_rows), np.nan),
        )
        for rows, each in self.posteriors(theta):
            found[:, rows] = (_moments if method == "eap" else _modes)(theta, each.chances)
        return {"theta": found[0], "se": found[1]}

    def given_effects(self, each: Conditioned, theta: Floats, random: np.random.Generator) -> Floats:
        """(Q, persons) the posteriors given one draw of each cluster's effect, which its members share."""
        if (nested := each.nested) is None:
            return each.chances
        below = nested.chances[:-1].cumsum(axis=0) < random.random(len(nested.block.labels))
        effects = self.prior.cluster_sd * nested.z[below.sum(axis=0)][nested.block.owners]
        joint = each.log_answers + self.prior.log_density(theta, each.block.rows, effects)
        normalise(joint)
        return joint


def _moments(theta: Floats, chances: Floats) -> tuple[Floats, Floats]:
    means = theta @ chances
    return means, np.sqrt((np.subtract.outer(theta, means) ** 2 * chances).sum(axis=0))


def _modes(theta: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """From the cubic whose bends match the log posterior's about its highest node."""
    peaks, step = chances.argmax(axis=0).clip(2, len(theta) - 3), theta[1] - theta[0]
    logs = np.log(np.take_along_axis(chances, peaks + np.arange(-2, 3)[:, None], axis=0))
    bends = np.diff(logs, 2, axis=0)
    third = (bends[2] - bends[0]) / 2
    slope = (logs[3] - logs[1]) / 2 - third / 6
    offsets = -slope / (bends[1] - third * slope / bends[1] / 2)
    return theta[peaks] + step * offsets, step / np.sqrt(-bends[1] - third * offsets)
