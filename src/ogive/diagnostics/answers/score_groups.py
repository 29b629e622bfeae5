"""Observed and expected counts of each item's categories, in groups of persons that need no trait estimate.

By sum score within a booklet, they give S-X2 (Orlando & Thissen, 2000; Kang & Chen, 2008). By the EAP score
on a person's other answers, they need no complete rows (after Hosmer & Lemeshow, 1980).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, blocks_of
from ogive.data.compressed import compressed
from ogive.data.inspection.choices import row_blocks
from ogive.diagnostics.answers.fitted import Fitted
from ogive.diagnostics.categories import by_score, ranks
from ogive.model.totals import score_and_total_chances
from ogive.threads import mapped

_LEAST_BOOKLET = 20
_MOST_WORK = 5e8
"""The limit on the sum over booklets and groups of categories x (highest total)^2: a few seconds."""
_HALVED_FROM = 20_000_000
"""So many numbers of posteriors are kept in single precision."""
_USUAL_BINS = 10
_LEAST_BIN = 20
_LEAST_CHANCE = 1e-15
"""Posteriors are not exact in their far tails, which dividing by a smaller chance would bring out."""
_LATTICE = 1e-3
"""Rest scores are rounded to this many SDs, so that rounding error cannot part persons who are tied."""


@dataclass(frozen=True, eq=False)
class Booklet:
    """Persons who answered the same calibrated items."""

    rows: Ints
    items: Ints


@dataclass(frozen=True, eq=False)
class RestTable:
    """One item's persons, in bins of rising score on their other answers."""

    item: int
    scores: Ints
    order: Ints
    """(K,) the categories from lowest to highest, which says which are neighbours."""
    theta: Floats
    """(bins,) the mean of that score."""
    observed: Floats
    expected: Floats
    """(bins, K) weighted counts, like `observed`."""
    n: Floats
    effective_n: Floats
    """(bins,) persons, and as many unweighted persons as would be equally precise (Kish)."""


def booklets(fitted: Fitted) -> list[Booklet] | None:
    """The booklets, or None if some pattern of missing cells is too rare or the test too long for S-X2.

    None also for keyed options, whose sum score would hide what the distractors tell.
    """
    data, calibrated = fitted.fit.data, fitted.calibrated
    if any(each.keyed is not None for each in fitted.sets):
        return None
    present = fitted.answered > 0
    rows = np.flatnonzero(present if data.row_weights is None else present & (data.row_weights > 0))
    found = [Booklet(rows, calibrated)]
    if fitted.answered[rows].min() < len(calibrated):
        keys = _pattern_keys(data.cells, calibrated)[rows]
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        if np.bincount(inverse, None if data.counts is None else data.counts[rows]).min() < _LEAST_BOOKLET:
            return None
        members = np.split(rows[np.argsort(inverse, kind="stable")], np.bincount(inverse).cumsum()[:-1])
        found = [
            Booklet(own, calibrated[data.cells.dense(rows[first])[0, calibrated] >= 0])
            for own, first in zip(members, firsts[:, None], strict=True)
        ]
    widths = fitted.by_item([np.full(len(each.items), each.scores.shape[1]) for each in fitted.sets])
    work = sum(widths[each.items].sum() * (widths[each.items] - 1).sum() ** 2 for each in found)
    return found if work * len(fitted.shares) <= _MOST_WORK else None


def _pattern_keys(cells: Cells, items: Ints) -> Ints:
    """(persons,) a 64-bit hash of which of these `items` each answered."""
    marks = np.zeros(cells.shape[1], np.uint64)
    marks[items] = np.random.default_rng(0).integers(2**64, size=len(items), dtype=np.uint64)
    keys = np.zeros(cells.shape[0], np.uint64)
    for rows in row_blocks(cells, int(cells.answered.mean())):
        persons, answered, _ = cells.take_persons(rows).entries()
        np.add.at(keys[rows], persons, marks[answered])
    return keys


def sum_score_tables(fitted: Fitted, booklet: Booklet) -> Iterator[tuple[Ints, Floats, Floats]]:
    """For each item set: its items in the booklet, and their (J, totals, K) observed and expected counts.

    The K - 1 totals at either end, short of the extreme one, rule out some category and are pooled.
    """
    members = [np.flatnonzero(np.isin(each.items, booklet.items)) for each in fitted.sets]
    places = list(map(ranks, fitted.sets))
    curves = [
        chances[own[row].argsort(), row]
        for chances, own, rows in zip(fitted.chances, places, members, strict=True)
        for row in rows
    ]
    sets = [each.take(rows) for each, rows in zip(fitted.sets, members, strict=True) if len(rows)]
    items = np.concatenate([each.items for each in sets])
    n_totals, width = 1 + sum(len(curve) - 1 for curve in curves), max(map(len, curves))

    data = fitted.fit.data
    ranked = by_score(data.tally.shape, fitted.sets, places)[items]
    moved = np.flatnonzero((ranked != np.arange(ranked.shape[1])).any(axis=1))
    observed = np.zeros(len(items) * n_totals * width)
    sizes = np.zeros((len(fitted.shares), n_totals))
    for block in blocks_of(len(booklet.rows), max(256, 2_000_000 // data.cells.shape[1])):
        rows = booklet.rows[block]
        answers = data.cells.dense(rows).T[items]
        for place in moved:
            answers[place] = ranked[place, answers[place]]
        totals = answers.sum(axis=0, dtype=np.int16).astype(np.intp)
        weights = None if data.row_weights is None else data.row_weights[rows]
        np.add.at(sizes, (fitted.groups[rows], totals), 1.0 if weights is None else weights)
        cells = totals * width
        for own, counts in zip(answers, observed.reshape(len(items), -1), strict=True):
            counts += np.bincount(cells + own, weights, len(counts))

    expected = np.zeros((len(items), n_totals, width))
    for size, shares in zip(sizes, fitted.shares, strict=True):
        if size.any():
            joint = score_and_total_chances(curves, shares)
            expected += joint * (size / joint[0].sum(axis=1))[:, None]
    tables, start = np.stack([observed.reshape(expected.shape), expected]), 0
    for each in sets:
        n_items, n_categories = each.scores.shape
        starts = np.r_[0, n_categories - 1 : n_totals - n_categories]
        own = tables[:, start : start + n_items, 1:-1, :n_categories]
        start += n_items
        if n_totals >= 2 * n_categories - 1:
            pooled = np.add.reduceat(own, starts, axis=2)
            yield each.items, pooled[0], pooled[1]


def rest_score_tables(fitted: Fitted, bins: int | None = None) -> Iterator[RestTable]:
    """A table for each calibrated item, with up to `bins` bins of about equal size.

    Dividing a posterior by the chance of one answer gives the posterior from the other answers, and so the
    chance of each category that owes nothing to the answer being judged.
    """
    data, theta = fitted.fit.data, fitted.theta
    shape = data.cells.shape[0], len(theta)
    posteriors = np.empty(shape, float if shape[0] * shape[1] < _HALVED_FROM else np.float32)
    for _ in fitted.run(lambda each: np.copyto(posteriors[each.block.rows], each.chances.T)):
        pass
    width = data.tally.shape[1]
    persons, edges = _by_answer(data.cells, width)
    step = _LATTICE * fitted.fit.model.reference_sd

    def table(job: tuple[int, Ints, Ints, Floats]) -> RestTable:
        item, scores, order, chances = job
        takers = [persons[edges[key] : edges[key + 1]] for key in item * width + scores]
        if data.row_weights is not None:
            takers = [rows[data.row_weights[rows] > 0] for rows in takers]
        wanted = np.vstack([chances, theta])
        sums = np.hstack(
            [
                (wanted / np.maximum(own, _LEAST_CHANCE)) @ posteriors.take(rows, axis=0).T
                for own, rows in zip(chances, takers, strict=True)
            ]
        )
        sums /= sums[:-1].sum(axis=0)
        rows = np.concatenate(takers)
        counts = np.ones(len(rows)) if data.counts is None else data.counts[rows]
        weights = counts if data.row_weights is None else data.row_weights[rows]
        n_bins = bins or int(np.clip(counts.sum() // _LEAST_BIN, 1, _USUAL_BINS))
        binned = _bins(np.rint(sums[-1] / step).astype(np.intp), counts, n_bins)
        *expected, moment, squares, n = (
            np.bincount(binned, each).astype(float) for each in (*sums * weights, weights**2 / counts, counts)
        )
        given = np.repeat(np.arange(len(scores)), list(map(len, takers)))
        observed = np.bincount(binned * len(scores) + given, weights, len(n) * len(scores)).reshape(
            len(n), -1
        )
        mass = observed.sum(axis=1)
        return RestTable(
            item, scores, order, moment / mass, observed * 1.0, np.transpose(expected), n, mass**2 / squares
        )

    def tables(jobs: list[tuple[int, Ints, Ints, Floats]]) -> list[RestTable]:
        return list(map(table, jobs))

    jobs = [
        job
        for each, chances in zip(fitted.sets, fitted.chances, strict=True)
        for job in zip(
            each.items.tolist(), each.scores, ranks(each).argsort(axis=1), chances.swapaxes(0, 1), strict=True
        )
    ]
    batch = max(1, 50_000 * len(jobs) // len(persons))
    for found in mapped(tables, [jobs[block] for block in blocks_of(len(jobs), batch)]):
        yield from found


def _by_answer(cells: Cells, width: int) -> tuple[Ints, Ints]:
    """The persons of all answers, by item and then score, and where each item and score starts."""
    _, items, scores = cells.entries()
    keys = items.astype(np.int32) * np.int32(width)
    keys += scores
    turned = compressed(scores, keys, np.r_[0, cells.answered.cumsum()], cells.shape[1] * width).tocsc()
    return turned.indices, turned.indptr


def _bins(levels: Ints, counts: Floats, n_bins: int) -> Ints:
    """Each row's bin, from 0 up with none empty. Rows at one level stay together."""
    levels = levels - levels.min()
    sizes = np.bincount(levels, counts)
    used = np.flatnonzero(sizes)
    middles = (np.cumsum(sizes[used]) - sizes[used] / 2) / sizes.sum()
    of_level = np.zeros(len(sizes), dtype=np.intp)
    of_level[used[1:]] = np.cumsum(np.diff(np.floor(middles * n_bins)) > 0)
    return of_level[levels]
