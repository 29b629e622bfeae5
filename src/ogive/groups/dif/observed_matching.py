"""Persons matched on a total score, as tables of stratum x group x score for each item.

Totals compare only within a form. Each booklet is a form, and so are complete rows. Persons with gaps of
their own share a form with those who answered about as many anchors, and their totals are counted from the
mean total of the anchors that they answered, so that a hard or short set of items does not bias the match.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import Cells, Rows
from ogive.data.responses import Factor, Responses
from ogive.groups.dif.gaps import Lack, lacks
from ogive.model.model import OK

BOOKLET_PERSONS = 30
BOOKLET_SHARE = 0.05
"""A pattern of answered anchors is a form if it has this many persons and this share of its items' takers."""
BAND = 1.25
"""Within a form of persons with gaps, the most anchors answered over the fewest."""
FEWEST_CLUSTERS = 10
BLOCK_CELLS = 200_000


class Matched(NamedTuple):
    """One item's answers: row `rows[i]` lies in the flattened `table` at `places[i]`."""

    item: int
    rows: Rows
    places: Ints
    table: Floats
    """(strata, groups, categories) weighted counts."""
    forms: Ints
    totals: Ints
    """(strata,) each stratum's form, numbered from 0, and its total."""
    scores: Ints
    """(categories,) the scores that anyone gave."""
    groups: tuple[int, ...]
    """The groups that answered it, as places among the data's labels."""


@dataclass(frozen=True, eq=False)
class Block:
    """Items alike in groups and categories, padded with empty strata. Group 0 is the reference."""

    data: Responses
    members: list[Matched]

    @property
    def items(self) -> list[int]:
        return [member.item for member in self.members]

    @property
    def designed(self) -> bool:
        """Whether sampling weights or clusters rule out the usual variances."""
        return self.data.weights is not None or self.data.cluster is not None

    def stacked(self, field: str) -> Floats:
        """A field of `Matched`, with a first axis for the items."""
        parts = [getattr(member, field) for member in self.members]
        result = np.zeros((len(parts), max(map(len, parts)), *parts[0].shape[1:]))
        for place, part in enumerate(parts):
            result[place, : len(part)] = part
        return result

    def persons(self) -> Floats:
        """(items, strata, groups, categories) counts without sampling weights."""
        result, counts = self.stacked("table"), self.data.counts
        for table, member in zip(result, self.members, strict=True):
            table.flat = np.bincount(
                member.places, None if counts is None else counts[member.rows], table.size
            )
        return result

    def design_variance(self, shares: Floats) -> Floats:
        """(items, q, q) the variance of a weighted sum of `shares`, whose expectation is 0, over clusters.

        `shares` is (items, strata, groups, categories, q): what one person in each cell adds.
        """
        data, variances = self.data, []
        for cells, member in zip(shares, self.members, strict=True):
            each = cells.reshape(-1, cells.shape[-1])[member.places]
            if data.weights is not None:
                each *= data.weights[member.rows, None]
            counted = each if data.counts is None else each * data.counts[member.rows, None]
            if data.cluster is not None:
                clusters = data.cluster.codes[member.rows]
                each = counted = np.column_stack([np.bincount(clusters, column) for column in counted.T])
            variances.append(counted.T @ each)
        return np.array(variances)


class Matching:
    """The blocks of testable items. Once they have been read, `status` says why the others are not."""

    def __init__(self, data: Responses, anchors: Bools, reference: int) -> None:
        self.data = data = data.scored or data
        assert isinstance(data.group, Factor)
        self.weights = data.row_weights
        counted = np.full(data.cells.shape[0], True) if self.weights is None else self.weights > 0
        self.answers = _by_item(data.cells, counted)
        present = np.unique(data.group.codes[counted & (data.cells.answered > 0)]).tolist()
        self.order = order = [reference, *(code for code in present if code != reference)]
        self.labels = [data.group.labels[code] for code in order]
        renumbered = np.zeros(len(data.group.labels), dtype=np.intp)
        renumbered[order] = np.arange(len(order))
        self.groups = renumbered[data.group.codes]

        shape = len(order), data.tally.shape[1]
        starts = self.groups * shape[1]
        self.tally = np.array(
            [self._table(rows, starts[rows] + scores, shape) for rows, scores in self.answers]
        )
        ordered = ~np.isin(data.items, data.unordered)
        # An anchor that one group lacks would put the groups on different forms.
        self.anchors = anchors & ordered & (self.tally.sum(axis=2) > 0).all(axis=1)
        lacking = lacks(self.tally.swapaxes(0, 1), reference=0)
        self.status = [
            self._status(item, lacking.get(item))
            if ordered[item]
            else "not testable: its options have no order"
            for item in range(len(data.items))
        ]
        self.answered = self._summed(np.ones(len(data.items), dtype=np.intp))
        self.forms, self.totals = self._forms_and_totals()

    def blocks(self) -> Iterator[Block]:
        waiting: dict[object, list[Matched]] = {}
        for item in range(len(self.status)):
            if self.status[item] == OK and (matched := self._matched(item)):
                members = waiting.setdefault(kind := (len(matched.scores), matched.groups), [])
                members.append(matched)
                if len(members) * max(matched.table.size, len(matched.places) // 50) > BLOCK_CELLS:
                    yield Block(self.data, waiting.pop(kind))
        yield from (Block(self.data, members) for members in waiting.values())

    def _status(self, item: int, lack: Lack | None) -> str:
        if (n_used := self.tally[item].any(axis=0).sum()) < 2:
            return f"not testable: {'everyone has the same score' if n_used else 'nobody answered it'}"
        if len(self.labels) < 2:
            return "not testable: only one group has answers"
        if lack is None:
            return OK
        what = "answered it" if lack.score is None else f"scored {lack.score}"
        return f"not testable: nobody in group {self.labels[lack.group]} {what}"

    def _table(self, rows: Rows, places: Ints, shape: tuple[int, ...]) -> Floats:
        weights = None if self.weights is None else self.weights[rows]
        return np.bincount(places, weights, math.prod(shape)).reshape(shape).astype(float)

    def _summed(self, values: NDArray[Any]) -> NDArray[Any]:
        """(persons,) the sum of the items' `values` over the anchors that each answered."""
        sums = np.zeros(len(self.groups), dtype=values.dtype)
        for item in np.flatnonzero(self.anchors):
            sums[self.answers[item][0]] += values[item]
        return sums

    def _forms_and_totals(self) -> tuple[Ints, Ints]:
        """Each person's form and total, from the answers to the anchors."""
        n_groups, summed = len(self.labels), self._summed
        totals = np.zeros(len(self.groups), dtype=np.intp)
        for rows, scores in compress(self.answers, self.anchors):
            totals[rows] += scores
        if not (self.answered % max(self.anchors.sum(), 1)).any():
            return np.zeros_like(totals), totals

        # Sums of random numbers tell patterns apart without a persons x items table.
        marks = np.random.default_rng(0).random(len(self.anchors))
        _, firsts, patterns = np.unique(summed(marks), return_index=True, return_inverse=True)
        sizes = np.bincount(patterns * n_groups + self.groups, self.data.counts, len(firsts) * n_groups)
        sizes = sizes.reshape(-1, n_groups)
        size, answered = sizes.sum(axis=1), self.answered.clip(1)
        takers = (summed(self.data.tally.sum(axis=1)) / answered)[firsts]
        # A pattern that is nearly one group's own has nobody to be compared with.
        mixed = (sizes >= np.outer(size, sizes.sum(axis=0)) / size.sum() / 4).sum(axis=1) > 1
        booklet = (mixed & (size >= np.maximum(BOOKLET_PERSONS, BOOKLET_SHARE * takers)))[patterns]

        pooled = self.tally.sum(axis=1)
        means = pooled @ np.arange(pooled.shape[1]) / pooled.sum(axis=1).clip(1e-300)
        bands = (np.log(answered.max() / answered) / np.log(BAND)).astype(np.intp)
        forms = np.unique(np.where(booklet, patterns, -1 - bands), return_inverse=True)[1]
        return forms, totals + np.rint(means[self.anchors].sum() - summed(means)).astype(np.intp)

    def _matched(self, item: int) -> Matched | None:
        rows, scores = self.answers[item]
        kept = self.answered[rows] > self.anchors[item]
        if not kept.all():
            rows, scores = (np.flatnonzero(kept) if isinstance(rows, slice) else rows[kept]), scores[kept]
        totals = self.totals[rows] + (0 if self.anchors[item] else scores)
        lowest = totals.min(initial=0)
        width = totals.max(initial=0) - lowest + 1
        keys, strata = _numbered(self.forms[rows] * width + totals - lowest)
        values, categories = _numbered(scores)
        present = self.tally[item].any(axis=1)
        shape = len(keys), int(present.sum()), len(values)
        places = (strata * shape[1] + (present.cumsum() - 1)[self.groups[rows]]) * shape[2] + categories
        table = self._table(rows, places, shape)

        given = table.sum(axis=2) > 0
        varied = table.any(axis=1).sum(axis=1) > 1
        if not (given & given[:, :1])[varied].any(axis=0).all():
            self.status[item] = "not testable: too few persons of different groups match on the anchors"
            return None
        cluster = self.data.cluster
        if cluster is not None and len(_numbered(cluster.codes[rows])[0]) < FEWEST_CLUSTERS:
            self.status[item] = f"not testable: it was answered in under {FEWEST_CLUSTERS} clusters"
            return None
        forms, groups = _numbered(keys // width)[1], tuple(compress(self.order, present))
        return Matched(item, rows, places, table, forms, keys % width, values, groups)


def _by_item(cells: Cells, counted: Bools) -> list[tuple[Rows, Ints]]:
    """For each item, the `counted` rows that answered it, and their scores."""
    if cells.complete and counted.all():
        return [(slice(None), column) for column in np.ascontiguousarray(cells.dense().T)]
    persons, items, scores = cells.entries()
    kept = np.flatnonzero(counted[persons])
    kept = kept[np.argsort(items[kept].astype(np.min_scalar_type(cells.shape[1])), kind="stable")]
    ends = np.cumsum(np.bincount(items[kept], minlength=cells.shape[1]))[:-1]
    return list(zip(np.split(persons[kept], ends), np.split(scores[kept], ends), strict=True))


def _numbered(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct values among small whole numbers, and each one's rank, without sorting."""
    used = np.bincount(keys) > 0
    return np.flatnonzero(used), keys if used.all() else (np.cumsum(used) - 1).take(keys)


def quadratic_form(sums: Floats, variance: Floats) -> Floats:
    """(items,) chi-square statistics of (items, q) sums with (items, q, q) variances."""
    inverse = np.linalg.pinv(variance, 1e-10, hermitian=True)
    statistics: Floats = np.einsum("ip,ipq,iq->i", sums, inverse, sums).clip(0)
    return statistics


def largest(values: Floats, sizes: Floats) -> Floats:
    """(items,) of (items, focal groups) `values`, those of the group with the largest of `sizes`."""
    chosen: Floats = values[np.arange(len(values)), sizes.argmax(axis=1)]
    return chosen
