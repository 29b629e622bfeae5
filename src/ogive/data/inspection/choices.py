"""How the persons who gave each answer to an item did on the other items."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import Cells, blocks_of
from ogive.data.responses import Coding, Label, Responses


@dataclass(frozen=True, eq=False)
class Choices:
    """Sums over the persons who chose each option, each of shape (items, options).

    The rest score is the total on the other items. An unanswered item counts as its mean plus the person's
    average distance from the means, so that an easy booklet earns no more than a hard one.
    """

    scores: Ints
    """What each option scores; -1 where the item has no such option."""
    n: Floats
    weight: Floats
    """`n` without the persons who answered no other item, and so have no rest score."""
    sums: Floats
    squares: Floats
    """Of the rest score's distance from `centre`, as is `sums`."""
    centre: Floats
    """(items,)"""

    @property
    def mean(self) -> Floats:
        """The mean rest score of those who chose each option."""
        return self.centre[:, None] + ratio(self.sums, self.weight)

    @property
    def correlation(self) -> Floats:
        """Of choosing each option with the rest score."""
        return np.column_stack([self.correlation_of(row) for row in np.eye(self.n.shape[1])])

    def correlation_of(self, values: Floats | Ints | Bools) -> Floats:
        """(items,) the rest score's correlation with a variable that has these `values` for the options."""
        total = self.weight.sum(axis=1)
        centred = values - ratio((self.weight * values).sum(axis=1), total)[:, None]
        spread = self.squares.sum(axis=1) - ratio(self.sums.sum(axis=1) ** 2, total)
        scale = (self.weight * centred**2).sum(axis=1) * np.where(spread > 1e-9 * total, spread, 0)
        return ratio((self.sums * centred).sum(axis=1), np.sqrt(scale))

    def merged(self, options: Bools) -> tuple[Floats, Floats]:
        """(items,) `mean` and `correlation` for choosing any of each item's `options`."""
        distance = ratio((self.sums * options).sum(axis=1), (self.weight * options).sum(axis=1))
        return self.centre + distance, self.correlation_of(options)


def choices(data: Responses, options: Responses, weights: Floats | None) -> Choices:
    """Sums by the answers in `options`, which are `data`'s own or the raw options behind them."""
    n_items, width = len(data.items), 1 + max(max(coding.scores) for coding in set(options.codings))
    scores = np.full((n_items, width), -1)
    for row, raw, coding in zip(scores, options.codings, data.codings, strict=True):
        scored = dict(zip(coding.labels, coding.scores, strict=True))
        row[list(raw.scores)] = [scored.get(label, 0) for label in raw.labels]
    tally = data.cells.tally(weights)
    means = np.nan_to_num(ratio(tally @ np.arange(tally.shape[1]), tally.sum(axis=1)))
    n_others = np.count_nonzero(tally.any(axis=1)) - 1

    sums = np.zeros((4, scores.size))
    for rows in row_blocks(data.cells, int(data.cells.answered.max())):
        block = data.cells.take_persons(rows)
        persons, items, own = block.entries()
        distances = np.bincount(persons, own - means[items], block.shape[0])
        if options is not data:
            persons, items, own = options.cells.take_persons(rows).entries()
        others = block.answered[persons] - 1
        rest = (distances[persons] - scores[items, own] + means[items]) * n_others / np.maximum(others, 1)
        each = np.ones(len(persons)) if weights is None else weights[rows][persons]
        counting, places = each * (others > 0), items.astype(np.intp) * width + own
        for total, terms in zip(sums, (each, counting, counting * rest, counting * rest**2), strict=True):
            total += np.bincount(places, terms, scores.size)
    n, weight, first, second = sums.reshape(4, n_items, width)
    return Choices(scores, n, weight, first, second, means.sum() - means)


def labels_scored(coding: Coding, scores: Iterable[int]) -> list[Label]:
    wanted = set(scores)
    return [label for label, score in zip(coding.labels, coding.scores, strict=True) if score in wanted]


def row_blocks(cells: Cells, width: int) -> list[slice]:
    """The rows in runs of about half a million cells, at `width` cells a row."""
    return blocks_of(cells.shape[0], 1 + 500_000 // max(width, 1))


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where `bottom` is not positive."""
    return top / np.where(bottom > 1e-12, bottom, np.nan)
