"""The items of a bank that few persons answered: marking them, and taking the steep ones to their maxima.

A third or more of their slopes run away, which EM takes hundreds of passes to show. With the other items
held, such an item's marginal likelihood is a small sum, and is climbed directly (ECME; Liu & Rubin, 1994).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.compressed import Compressed, compressed
from ogive.estimation.climbing.mstep import Step
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.climbing.stragglers import newton_step, of_rows
from ogive.estimation.estep.indicators import Block, Blocks, StoredBlocks
from ogive.estimation.estep.passes import as_type, block_size, joined
from ogive.model.model import Model
from ogive.threads import mapped

if TYPE_CHECKING:
    from ogive.estimation.climbing.likelihood import Likelihood

STATUS = "few answers"
_FEW_ANSWERS = 50
_FEW_UNUSUAL = 10
"""Answers other than an item's commonest. A slope rests on these."""
_RARELY_GIVEN = 0.06
_LEAST_ITEMS = 20
"""Fewer do not make a bank."""
_SLOW = 2.5, 10.0
"""The slopes, on a unit-SD trait, at which EM crawls. Beyond them an item has run away."""
_MOST_ANSWERS_EACH, _MOST_ANSWERS = 150, 100_000
"""Limits on the answers to an item that is climbed, and to all of them."""
_NEGLIGIBLE = 1e-11
_MOST_STEPS = 8
_SETTLED = 1e-5
"""After a Newton step that gains less, the next would gain next to nothing."""


def scarce(tally: Floats, n_persons: float) -> Bools:
    """(items,) those with few answers, from their (items, scores) `tally`."""
    n = tally.sum(axis=1)
    few = ((n < _FEW_ANSWERS) | (n - tally.max(axis=1) < _FEW_UNUSUAL)) & (n < _RARELY_GIVEN * n_persons)
    return few & (np.count_nonzero(few) >= _LEAST_ITEMS)


def well_answered(model: Model) -> Bools:
    """(items,) the calibrated items that a check can speak for: those not marked, if there are any."""
    others = model.calibrated & np.array([STATUS not in status for status in model.status])
    return others if others.any() else model.calibrated


def climbed(likelihood: Likelihood, parameters: Parameters, point: Point, step: Step) -> Step:
    """`step`, with each steep and rarely given item taken toward the maximum of its marginal likelihood."""
    indicators, values = likelihood.indicators, step.values.copy()
    if likelihood.usual_answers > indicators.cells.shape[1] - _LEAST_ITEMS:
        return step
    sd = values[parameters.sections[-1].cells[likelihood.trait.reference, 1]]
    for each, columns, section, counts in zip(
        indicators.sets, indicators.columns, parameters.sections, point.counts, strict=False
    ):

        def steepness(own: Floats, family: Any = each.family, term: Any = section.term) -> Floats:
            return np.asarray(family.steepness(term.plain(own)) * sd)

        n, now = counts.sum(axis=(0, 2)), steepness(point.values[section.cells])
        rare = (n < min(_MOST_ANSWERS_EACH, _RARELY_GIVEN * likelihood.n_persons)) & (columns.full == 0)
        slow = (np.maximum(now, steepness(values[section.cells])) > _SLOW[0]) & (now <= _SLOW[1])
        rows = np.flatnonzero(rare & slow & ~parameters.common[section.cells[:, 0]])
        rows = rows[np.argsort(-now[rows])]
        rows = rows[n[rows].cumsum() < _MOST_ANSWERS]
        if not len(rows) or np.count_nonzero(rare) < _LEAST_ITEMS:
            continue
        upper = np.r_[columns.upper].reshape(-1, section.n_rows)[:, rows]
        places = np.vstack([columns.lowest.start + columns.gappy.searchsorted(rows), upper]).T.ravel()
        blocks = indicators.blocks(block_size(indicators, len(point.grid)))
        table = likelihood.folded(point.tables, point.grid)
        found, weights, lengths, nodes, chances = _answers_in(blocks, table, places)
        nodes = nodes + np.repeat(found * len(point.grid), lengths)
        others = compressed(chances, nodes, np.r_[0, lengths.cumsum()], len(places) * len(point.grid))
        answers = _Answers(found // len(counts), weights, others, point.grid.nodes)
        cells = section.cells[rows]
        # The grid suits the items as they were, so none gets much steeper before the next pass.
        limits = np.minimum(2 * now[rows], _SLOW[1])
        alone = partial(of_rows, parameters, section)
        values[cells] = _maxima(alone, rows, values[cells], answers, steepness, limits)
    return replace(step, values=values)


def _answers_in(blocks: Blocks, table: Floats, columns: Ints) -> tuple[Any, ...]:
    """The answers in these `columns`: which of them each is in, its weight, and on how many nodes its
    person's posterior from their other answers lies. Then those nodes and that posterior, end to end."""
    if isinstance(blocks, StoredBlocks):
        return joined(blocks.map(lambda own: _answers_in(own, table, columns)))

    def of_block(block: Block) -> tuple[Any, ...]:
        ones: Any = block.ones
        rows, found = ones[:, columns].nonzero()
        persons, places = np.unique(rows, return_inverse=True)
        others = (as_type(ones[persons], table.dtype) @ table)[places] - table[columns[found]]
        others = np.exp(np.maximum(others - others.max(axis=1, keepdims=True), -50))
        near = others > _NEGLIGIBLE
        weights = np.ones(len(rows)) if block.weights is None else block.weights[rows]
        return found, weights, near.sum(axis=1), near.nonzero()[1].astype(np.int32), others[near]

    return joined(mapped(of_block, blocks))


@dataclass(frozen=True, eq=False)
class _Answers:
    """The answers to some items, each with its person's posterior from all their other answers."""

    items: Ints
    weights: Floats
    others: Compressed
    """(answers, items x K x Q) each posterior up to a factor, under its answer's item and category."""
    nodes: Floats

    def to(self, kept: Bools) -> _Answers:
        if kept.all():
            return self
        own, width = kept[self.items], self.others.shape[1] // len(kept)
        items, others = (kept.cumsum() - 1)[self.items[own]], self.others[own]
        places = others.indices - np.repeat((self.items[own] - items) * width, np.diff(others.indptr))
        others = compressed(others.data, places, others.indptr, int(kept.sum()) * width)
        return _Answers(items, self.weights[own], others, self.nodes)

    def objective(self, alone: Parameters, values: Floats) -> Floats:
        """(J,) each item's log-likelihood plus log prior, at (J, P) values."""
        logs = self.weights * np.log(self._means(self._curves(alone, values)))
        priors = alone.log_prior(values.ravel()).reshape(values.shape).sum(axis=1)
        return np.asarray(np.bincount(self.items, logs, len(values)) + priors)

    def derivatives(self, alone: Parameters, values: Floats) -> tuple[Floats, Floats]:
        """The (J, P) gradients and (J, P, P) observed information of the log-likelihoods (Louis, 1982)."""
        term, curves = alone.sections[0].term, self._curves(alone, values)
        gradients, chances = term.gradients(values, self.nodes), self._means(curves)
        shares = (self.weights / chances) @ self.others
        counts = curves * shares.reshape(len(values), len(curves), -1).swapaxes(0, 1)
        scores = np.column_stack([self._means(each * curves) / chances for each in gradients])
        weighted = gradients * counts
        information = term.curvature(values, self.nodes, counts)
        information = information - np.einsum("pkjq,rkjq->jpr", weighted, gradients)
        np.add.at(information, self.items, scores[:, None] * (scores * self.weights[:, None])[:, :, None])
        return weighted.sum(axis=(1, 3)).T, information

    def _curves(self, alone: Parameters, values: Floats) -> Floats:
        return np.exp(np.maximum(alone.sections[0].term.log_table(values, self.nodes), -200))

    def _means(self, table: Floats) -> Floats:
        """(answers,) the posterior means of a (K, J, Q) table."""
        return np.asarray(self.others @ table.swapaxes(0, 1).ravel())


def _maxima(
    table: Callable[[Ints], Parameters],
    rows: Ints,
    values: Floats,
    answers: _Answers,
    steepness: Callable[[Floats], Floats],
    limits: Floats,
) -> Floats:
    """Newton steps from the (J, P) `values` of `rows`, until each settles or is steeper than its limit."""
    active, heights = np.arange(len(rows)), answers.objective(table(rows), values)
    for _ in range(_MOST_STEPS):
        alone, start = table(rows[active]), values[active]
        gradient, step = newton_step(alone, start, *answers.derivatives(alone, start))
        step /= np.maximum(1, (np.abs(step) / (1 + np.abs(start) / 2)).max(axis=1, keepdims=True))
        gains = (gradient * step).sum(axis=1) / 2
        trying, moved = gains > 0, np.zeros(len(active), dtype=bool)
        for length in 1, 0.3, 0.05:
            if not len(tried := active[trying]):
                break
            trial = (start + length * step)[trying]
            reached = answers.to(trying).objective(table(rows[tried]), trial)
            better = reached >= heights[tried] - 1e-12
            values[tried[better]], heights[tried[better]] = trial[better], reached[better]
            moved[trying] = better
            trying &= ~moved
        going = moved & (gains > _SETTLED) & (steepness(values[active]) <= limits[active])
        active, answers = active[going], answers.to(going)
        if not len(active):
            break
    return values
