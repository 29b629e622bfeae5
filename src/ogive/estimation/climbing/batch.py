"""Many small samples of one test fitted at once, each climbing on its own.

One small fit is nearly all overhead, so here the rows of every table are samples x items. Only plain cases
are settled: a sample that `fit` might treat in any special way is left for `fit`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import MISSING, DenseCells
from ogive.data.inspection.structure import trait_loadings
from ogive.densities.grid import Grid, spacing_for
from ogive.estimation.climbing.likelihood import TOLERANCE
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.runaway import STEEP
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import normalise
from ogive.estimation.specifying.specification import Specification
from ogive.estimation.specifying.starts import Sketch, starting_values

_STEEP = STEEP / 2
"""Whether a slope beyond this is taken for a runaway can depend on the path that leads to it."""
_MOST_PASSES = 80
_HISTORY = 8
_LEAST_OVERLAP = 5


@dataclass(frozen=True, eq=False)
class Batch:
    """A model for one group, ready for (R, persons, items) samples. Values are (R, cells)."""

    specification: Specification
    typical: Ints
    """(persons, items) a large sample with every category, which gives the grid and a start."""

    @property
    def parameters(self) -> Parameters:
        return self.specification.parameters

    def split(self, values: Floats) -> list[Floats]:
        """(R * J, P) for each section."""
        return [values[:, each.span].reshape(-1, len(each.term.names)) for each in self.parameters.sections]

    def solve(self, samples: Ints) -> tuple[Floats, Floats]:
        """The estimates and (R,) log-likelihoods, with NaN for each sample that is left for `fit`."""
        values = np.full((len(samples), len(self.start)), np.nan)
        loglik = np.full(len(samples), np.nan)
        if len(plain := np.flatnonzero(self._plain(samples))):
            # With extras there can be several maxima, so each sample starts just where `fit` would.
            extras = any(each.family.extras for each in self.specification.sets)
            starts = np.array([self._start_for(samples[each]) if extras else self.start for each in plain])
            values[plain], loglik[plain] = self._climb(starts, *self._patterns(samples[plain]))
        return values, loglik

    def _plain(self, samples: Ints) -> Bools:
        """(R,) where every category is used, no item may be a copy or cut off, and one start is enough."""
        parameters, (_, n_persons, n_items) = self.parameters, samples.shape
        plain = np.full(len(samples), n_items < n_persons / 2)
        for each, section in zip(self.specification.sets, parameters.sections, strict=False):
            last, answers = section.cells[:, -1], samples[:, :, each.items]
            plain &= not (each.family.extras and (parameters.free & ~parameters.has_prior)[last].any())
            for scores in each.scores.T:
                plain &= (answers == scores).any(axis=1).all(axis=1)
        seen, x = 1.0 * (samples >= 0), samples.clip(0).astype(float)
        n, sums = seen.mT @ seen, x.mT @ seen
        variance, covariance = n * ((x * x).mT @ seen) - sums**2, n * (x.mT @ x) - sums * sums.mT
        alike = (variance > 0) & (variance == np.abs(covariance)) & (variance == variance.mT)
        copied = (alike & (n >= _LEAST_OVERLAP)).sum(axis=2) > 1
        return plain & ~copied.any(axis=1) & (np.count_nonzero(n, axis=2) >= 3).all(axis=1)

    def _patterns(self, samples: Ints) -> tuple[Floats, Floats]:
        """Each sample's distinct rows as (R, columns, n) indicators, and (R, n) how often each occurs."""
        n_samples, n_persons, n_items = samples.shape
        weights: Floats = np.ones((n_samples, n_persons))
        base = int(self.typical.max()) + 2
        if base**n_items < 2**62:
            keys = (samples + 1) @ base ** np.arange(n_items)
            order = keys.argsort(axis=1)
            place = np.cumsum(np.diff(np.take_along_axis(keys, order, axis=1), prepend=-1) > 0, axis=1) - 1
            rows, width = np.arange(n_samples)[:, None], place.max() + 1
            weights = 1.0 * np.bincount((rows * width + place).ravel(), minlength=n_samples * width)
            distinct = np.full((n_samples, width, n_items), MISSING, np.int8)
            distinct[rows, place] = samples[rows, order]
            samples, weights = distinct, weights.reshape(n_samples, width)
        answered = samples.max(axis=2) >= 0
        columns = [
            (samples.mT[:, None, each.items] == each.scores.T[:, :, None]).reshape(
                n_samples, each.scores.size, -1
            )
            for each in self.specification.sets
        ]
        return np.concatenate([*columns, answered[:, None]], axis=1).astype(float), weights * answered

    def _climb(self, values: Floats, ones: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """EM with one scoring step a pass (Lange, 1995), mixed as in `Anderson`, until each is done."""
        found, logliks = np.full(values.shape, np.nan), np.full(len(values), np.nan)
        active, best = np.arange(len(values)), np.full(len(values), -np.inf)
        base, retreat = values, np.zeros(values.shape)
        targets, steps = np.zeros((2, len(values), _HISTORY, values.shape[1]))
        remembered = np.zeros((len(values), _HISTORY), dtype=bool)
        for passes in range(_MOST_PASSES):
            loglik, counts = self._expected_counts(values, ones, weights)
            objective, gradient, blocks = self._derivatives(values, loglik, counts)
            better = objective >= best - 1e-11 * np.abs(best)
            gradient[~better] = 0
            for each in blocks:
                each[~better] = np.eye(each.shape[2])
            step = self._scoring_step(gradient, blocks)
            gain = np.abs((gradient * step).sum(axis=1)) / 2
            step = self._within_reach(values, step)

            target, slot = values + step, passes % _HISTORY
            remembered[~better] = False
            moves = (target[:, None] - targets) * remembered[:, :, None]
            changes = (step[:, None] - steps) * remembered[:, :, None]
            weighted = self._times(blocks, changes.mT).mT
            products = weighted @ changes.mT
            products += (1e-9 * products + 1e-30) * np.eye(_HISTORY)
            extra = -(np.linalg.solve(products, weighted @ step[:, :, None]).mT @ moves)[:, 0]
            extra[(gradient * (extra + step)).sum(axis=1) < 0] *= -1
            extra = self._within_reach(target, extra)
            targets[:, slot], steps[:, slot], remembered[:, slot] = target, step, better
            gain = np.maximum(gain, np.abs((gradient * (extra + step)).sum(axis=1)) / 2)

            done = better & (gain < TOLERANCE / 10)
            if done.any():
                kept = np.flatnonzero(done)[self._settled(values[done], counts[done])]
                found[active[kept]], logliks[active[kept]] = values[kept], loglik[kept]
            # After a move that proved worse, the plain step is tried, and then ever less of it.
            base, best = np.where(better[:, None], values, base), np.where(better, objective, best)
            values = np.where(better[:, None], target + extra, base + retreat)
            retreat = np.where(better[:, None], step, 0.3 * retreat)
            going = ~done & (self._steepest(base) < _STEEP)
            if not going.any():
                break
            if not going.all():
                state = active, best, base, values, retreat, targets, steps, remembered, ones, weights
                active, best, base, values, retreat, targets, steps, remembered, ones, weights = (
                    each[going] for each in state
                )
        return found, logliks

    def _expected_counts(self, values: Floats, ones: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """(R,) log-likelihoods and (R, columns, Q) expected counts."""
        grid, size = self._grid, len(values)
        tables = [
            section.term.log_table(own, grid.nodes).reshape(-1, size, section.n_rows * len(grid))
            for section, own in zip(self.parameters.sections, self.split(values), strict=True)
        ]
        table = np.concatenate([each.swapaxes(0, 1).reshape(size, -1, len(grid)) for each in tables], axis=1)
        table[:, -1] += grid.log_volume
        joint = np.empty((len(grid), *weights.shape))
        np.matmul(table.mT, ones, out=joint.swapaxes(0, 1))
        marginal = normalise(joint.reshape(len(grid), -1)).reshape(weights.shape)
        joint *= weights
        return (marginal * weights).sum(axis=1), ones @ joint.transpose(1, 2, 0)

    def _derivatives(
        self, values: Floats, loglik: Floats, counts: Floats
    ) -> tuple[Floats, Floats, list[Floats]]:
        """The objective, its gradient, and (R, J, P, P) complete-data information for each section."""
        parameters, size = self.parameters, len(values)
        objective, (gradient, firmness) = loglik.copy(), np.zeros((2, *values.shape))
        for prior, cells in parameters.priors:
            objective += prior.log_density(values[:, cells]).sum(axis=1)
            gradient[:, cells], firmness[:, cells] = prior.derivatives(values[:, cells])
        widths = np.cumsum([each.scores.size for each in self.specification.sets])
        blocks = []
        for section, own, part in zip(
            parameters.sections, self.split(values), np.split(counts, widths, axis=1), strict=True
        ):
            part = part.reshape(size, -1, section.n_rows, part.shape[2]).swapaxes(0, 1)
            rise, block = section.term.scoring(own, self._grid.nodes, part.reshape(len(part), len(own), -1))
            gradient[:, section.span] += rise.reshape(size, -1)
            diagonal = np.abs(firmness[:, section.cells, None]) * np.eye(own.shape[1])
            blocks.append(block.reshape(diagonal.shape) + diagonal)
        return objective, gradient, blocks

    def _times(self, blocks: list[Floats], vectors: Floats) -> Floats:
        """The product with (R, cells, m)."""
        pairs = zip(self.parameters.sections, blocks, strict=True)
        shape = len(vectors), -1, vectors.shape[2]
        return np.hstack([(block @ vectors[:, section.cells]).reshape(shape) for section, block in pairs])

    def _scoring_step(self, gradient: Floats, blocks: list[Floats]) -> Floats:
        """As `Blockwise.solve`, in all the free cells."""
        ties = self.parameters.ties
        own = self.parameters.free & ~ties.any(axis=1)
        sides = gradient[:, :, None]
        if ties.size:
            coupling = self._times(blocks, np.broadcast_to(ties, (len(gradient), *ties.shape)))
            sides = np.concatenate([sides, coupling], axis=2)
        solved = sides * own[:, None]
        for section, block in zip(self.parameters.sections, blocks, strict=True):
            if (kept := own[section.cells]).any():
                eye = np.eye(block.shape[2])
                block = np.where(kept[:, None] & kept[:, :, None], block + (1e-11 * block + 1e-13) * eye, eye)
                solved[:, section.cells] = np.linalg.solve(block, solved[:, section.cells])
        if not ties.size:
            return solved[:, :, 0]
        reduced = ties.T @ sides - coupling.mT @ solved
        shared = np.linalg.solve(reduced[:, :, 1:] + 1e-13 * np.eye(ties.shape[1]), reduced[:, :, :1])
        return solved[:, :, 0] + ((ties - solved[:, :, 1:]) @ shared)[:, :, 0]

    def _within_reach(self, values: Floats, step: Floats) -> Floats:
        down, up = self.parameters.room(values)
        reach = np.minimum(1 + np.abs(values) / 2, np.where(step < 0, -down, up))
        return step / np.maximum(1, (np.abs(step) / (reach + 1e-300)).max(axis=1, keepdims=True))

    def _plain_values(self, values: Floats) -> list[Floats]:
        pairs = zip(self.parameters.sections[:-1], self.split(values), strict=False)
        return [section.term.plain(own) for section, own in pairs]

    def _steepest(self, values: Floats) -> Floats:
        pairs = zip(self.specification.sets, self._plain_values(values), strict=True)
        slopes = np.hstack([each.family.steepness(own).reshape(len(values), -1) for each, own in pairs])
        return slopes.max(axis=1) * values[:, -1]

    def _demands(self, values: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """(R,) the narrowest posterior's precision and the sharpest item's slope, which set the spacing."""
        total, sharpest = values[:, -1:] ** -2, np.zeros(len(values))
        for each, own in zip(self.specification.sets, self._plain_values(values), strict=True):
            information = each.family.information(own, theta)
            total = total + information.reshape(len(values), -1, len(theta)).sum(axis=1)
            sharpness = each.family.sharpness(own, information).reshape(len(values), -1)
            sharpest = np.maximum(sharpest, sharpness.max(axis=1))
        return total.max(axis=1), sharpest

    def _settled(self, values: Floats, counts: Floats) -> Bools:
        """(R,) whether the grid served these estimates, and they neither are steep nor point two ways."""
        grid, persons = self._grid, counts[:, -1]
        demands = zip(*self._demands(values, grid.theta), persons.sum(axis=1), strict=True)
        fine = np.array([spacing_for(*each) for each in demands]) >= grid.spacing
        wide = persons[:, [0, -1]].max(axis=1) * values[:, -1] < 5e-4 * grid.spacing
        pairs = zip(self.specification.sets, self._plain_values(values), strict=True)
        slopes = np.hstack([each.family.slopes(own).reshape(len(values), -1) for each, own in pairs])
        return fine & wide & (self._steepest(values) < _STEEP) & (np.sign(slopes).sum(axis=1) > 0)

    def _start_for(self, scores: Ints) -> Floats:
        cells, sets = DenseCells(scores[(scores >= 0).any(axis=1)]), self.specification.sets
        tally = cells.tally()
        sketch = Sketch.of(Indicators(cells, sets), tally, trait_loadings(cells, tally))
        return starting_values(self.specification, [each.family for each in sets], sketch)

    @cached_property
    def start(self) -> Floats:
        """(cells,) starting values for the typical sample."""
        return self._start_for(self.typical)

    @cached_property
    def _grid(self) -> Grid:
        """With room for samples whose slopes, or whose SD, come out well above the typical."""
        sd, n_persons = self.start[-1], len(self.typical)
        reach = sd * (7.5 if self.parameters.free[-1] else 5.6)
        precision, sharpest = self._demands(self.start[None], np.linspace(-reach, reach, 41))
        spacing = spacing_for(2 * precision[0], min(2 * sharpest[0], _STEEP / sd), n_persons)
        return Grid(-reach, reach, spacing)
