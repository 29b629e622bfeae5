"""Classical test theory: item statistics, alpha (Cronbach, 1951), omega (McDonald, 1999) and distractors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Floats, Ints
from ogive.data.inspection import screening, structure
from ogive.data.inspection.choices import choices, labels_scored, ratio
from ogive.data.responses import Responses
from ogive.diagnostics.banks import is_bank
from ogive.diagnostics.categories import read_scores
from ogive.diagnostics.covariances import Covariances, covariances
from ogive.diagnostics.keyed import Keyed
from ogive.diagnostics.screen import screen
from ogive.display.document import Bullets, Document, Heading, Part, Table
from ogive.display.text import counted, listing
from ogive.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class Classical(Keyed):
    """Classical statistics of a test. What the data leave undefined is NaN, and `notes` says why."""

    data: Responses
    alpha: float
    omega: float
    """Omega total, from one factor fitted to the items' correlations."""
    sd: float
    """Of the total score, as the items' covariances imply it."""
    sem: float
    """The standard error of measurement of the total score: `sd` times the root of 1 - `alpha`."""
    _columns: dict[str, Floats]
    _remarks: tuple[str, ...]

    @property
    def items(self) -> pd.DataFrame:
        """Per item: `n`, `mean` (a proportion if scored 0/1), `sd`, `item_rest` and `alpha_if_deleted`."""
        return pd.DataFrame(self._columns, index=pd.Index(self.data.items, name="item"))

    @property
    def totals(self) -> pd.DataFrame:
        """Per total score, among the persons who answered every item: `n`, `share` and `cumulative`."""
        data, used = self.data, self.data.tally.any(axis=1)
        rows = np.flatnonzero(data.cells.answered >= np.count_nonzero(used))
        totals = data.cells.dense(rows).sum(axis=1, where=used)
        highest = sum(
            max(coding.scores)
            for coding, kept in zip(data.codings, np.atleast_1d(used).tolist(), strict=True)
            if kept
        )
        size = highest + 1 if len(rows) else 0
        n, weight = (
            np.bincount(totals, None if each is None else each[rows], size)
            for each in (data.counts, data.row_weights)
        )
        share = ratio(weight.astype(float), weight.sum())
        table = {"n": n.astype(int), "share": share, "cumulative": share.cumsum()}
        return pd.DataFrame(table).rename_axis("total")

    @property
    def distractors(self) -> pd.DataFrame:
        """Per item and option or category: `score`, `key`, `n`, `share`, `mean_rest` and `correlation`."""
        return self._distractors.copy()

    @cached_property
    def _distractors(self) -> pd.DataFrame:
        data, options = self.data, self.data.options or self.data
        table = choices(data, options, data.row_weights)
        items, places = np.nonzero(table.scores >= 0)
        n = np.zeros(table.n.shape, dtype=int)
        n[:, : options.tally.shape[1]] = options.tally
        columns = {
            "score": table.scores,
            "key": (table.scores == 1) & (table.scores.max(axis=1, keepdims=True) == 1),
            "n": n,
            "share": ratio(table.n, table.n.sum(axis=1, keepdims=True)),
            "mean_rest": table.mean,
            "correlation": table.correlation,
        }
        labels = [
            (data.items[item], labels_scored(options.codings[item], [place])[0])
            for item, place in zip(items.tolist(), places.tolist(), strict=True)
        ]
        index = pd.MultiIndex.from_tuples(labels, names=["item", "option"])
        return pd.DataFrame({name: values[items, places] for name, values in columns.items()}, index=index)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What reading and screening found, and what is undefined or was computed another way."""
        return (*self.data.notes, *screen(self.data).signs, *self._remarks)

    def document(self, max_rows: int | None = 60, *, notes: bool = True) -> Document:
        def shown(value: float, digits: int) -> str:
            return "undefined" if math.isnan(value) else f"{value:z.{digits}f}"

        size = f"{counted(self.data.n_persons, 'person')}, {counted(len(self.data.items), 'item')}"
        facts = [
            f"Reliability: alpha {shown(self.alpha, 3)}, omega total {shown(self.omega, 3)}.",
            f"Total score: mean {np.nansum(self._columns['mean']):.2f}, SD {shown(self.sd, 2)}, "
            f"standard error of measurement {shown(self.sem, 2)}.",
        ]
        totals = self.totals
        if len(seen := totals[totals["share"] > 0]):
            middle = seen.index[seen["cumulative"].searchsorted(np.array([0.25, 0.5, 0.75]) - 1e-12)]
            facts.append(
                f"Totals of the {counted(seen['n'].sum(), 'person')} who answered every item: from "
                f"{seen.index[0]} to {seen.index[-1]}, with quartiles {listing(middle)}."
            )
        parts: list[Part] = [Heading(f"Classical statistics: {size}"), Bullets(facts)]
        parts.append(Table(self.items.dropna(axis=1, how="all"), max_rows))
        return Document([*parts, Bullets(self.notes if notes else ())])


def classical(data: Any) -> Classical:
    """Item means, item-rest correlations, alpha, omega, the distribution of totals and a distractor table.

    With missing answers each covariance uses the persons who answered both items. No item is flipped.

    Args:
        data: `Responses`, or anything that `ogive.read` takes.
    """
    data = read_scores(data)
    tally, n = data.weighted_tally, data.tally.sum(axis=1)
    scores = np.arange(tally.shape[1])
    means = ratio(tally @ scores, tally.sum(axis=1))
    variances = ratio((tally * (scores - means[:, None]) ** 2).sum(axis=1), tally.sum(axis=1)) * ratio(
        n, n - 1
    )
    varies = np.count_nonzero(tally, axis=1) > 1
    items, k = np.flatnonzero(varies), int(varies.sum())
    if k < 2:
        raise DataError(
            f"Classical statistics need two items whose answers differ between persons, and the data have "
            f"{k}. Check that rows are persons and columns are items."
        )
    remarks = screening.empty_rows(data)
    if still := [data.items[item] for item in np.flatnonzero(~varies)]:
        remarks.append(
            f"Left out of alpha and omega: {counted(len(still), 'item')} that nobody answered or everyone "
            f"answered alike ({listing(still)})."
        )

    item_rest, if_deleted = np.full((2, len(n)), np.nan)
    alpha = omega = sd = math.nan
    pairs = None if is_bank(data.cells) else _covariances(data, items)
    if is_bank(data.cells):
        trouble = "each person answered a small part of a large bank, so there is no total score"
    elif pairs is None:
        trouble = "some pairs of items were answered by fewer than two persons, as in a booklet design"
    else:
        own, total = variances[items], pairs.with_total.sum()
        rest = total - 2 * pairs.with_total + own
        item_rest[items] = ratio(pairs.with_total - own, np.sqrt(own * np.where(rest > 1e-9, rest, 0)))
        impossible = min(total, rest.min()) < -1e-9 or (np.abs(item_rest) > 1 + 1e-9).any()
        trouble = "the pairwise covariances contradict each other, as too few persons answered each pair"
        if impossible or _alpha(k, own.sum(), total) > 1 + 1e-9:
            pairs = None
    if pairs is None:
        table = choices(data, data, data.row_weights)
        item_rest = table.correlation_of(table.scores)
        remarks.append(
            f"Alpha, omega and the standard error of measurement are undefined: {trouble}. Analyse one "
            "booklet at a time, or use a fitted model's reliability. Item-rest correlations use the other "
            "items that each person answered."
        )
    else:
        alpha, sd = float(_alpha(k, own.sum(), total)), math.sqrt(max(total, 0))
        if math.isnan(alpha):
            remarks.append("Alpha and omega are undefined: everyone has the same total.")
        elif k == 2:
            remarks.append("Omega and alpha if deleted are undefined with fewer than three items that vary.")
        else:
            if_deleted[items], omega = _alpha(k - 1, own.sum() - own, rest), _omega(pairs, k)
        if (data.cells.answered[data.cells.answered > 0] < np.count_nonzero(n)).any():
            remarks.append(
                "Some answers are missing, so each covariance uses the persons who answered both items. "
                "Reliability is that of a total over all items."
            )
    columns = {"n": n.astype(int), "mean": means, "sd": np.sqrt(variances), "item_rest": item_rest}
    sem = sd * math.sqrt(np.maximum(1 - alpha, 0))
    return Classical(data, alpha, omega, sd, sem, columns | {"alpha_if_deleted": if_deleted}, tuple(remarks))


def _covariances(data: Responses, items: Ints) -> Covariances | None:
    cells = data.cells if len(items) == len(data.items) else data.cells.take_items(items)
    counts, weights = data.counts, data.row_weights
    if not (present := cells.answered > 0).all():
        cells = cells.take_persons(np.flatnonzero(present))
        counts = None if counts is None else counts[present]
        weights = counts if weights is None or data.weights is None else weights[present]
    return covariances(cells, counts, weights)


def _alpha(k: int, variances: Any, total: Any) -> Floats:
    """From the number of items, the sum of their variances, and the variance of their total."""
    return k / (k - 1) * (1 - ratio(variances, np.where(total > 1e-9, total, 0)))


def _omega(pairs: Covariances, k: int) -> float:
    """One less the share of the standardised total's variance that is unique to the items."""
    loadings = structure.one_factor(
        lambda x: (pairs.correlate(x) - x) / np.maximum(x @ x - x * x, 1e-9),
        # Unequal first values keep a scale with half its items reversed from starting at a saddle.
        start=np.linspace(0.45, 0.55, k),
        limit=1.0,
        tolerance=1e-7,
        steps=2000,
    )
    return float(1 - ratio(k - loadings @ loadings, pairs.correlate(np.ones(k)).sum()))
