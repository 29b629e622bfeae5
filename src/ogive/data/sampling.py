"""A simple random sample of persons, for what needs its responses in memory."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import held
from ogive.data.responses import Factor, Responses
from ogive.errors import DataError


def sampled(data: Responses, n: int, seed: int) -> Responses:
    """See `Responses.sample`. Where rows have counts, it is the persons behind them who are drawn."""
    for name, value, least in ("size of the sample", n, 1), ("seed", seed, 0):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
            raise DataError(f"The {name} is {value!r}, but must be a whole number from {least} up.")
    present = data.cells.answered > 0
    ends = np.cumsum(present if data.counts is None else present * data.counts.astype(np.int64))
    if not (everyone := int(ends[-1])):
        raise DataError("Nobody answered any item, so there is no one to sample.")
    drawn = np.random.default_rng(seed).choice(everyone, min(n, everyone), replace=False)
    rows, counts = np.unique(np.searchsorted(ends, drawn, side="right"), return_counts=True)
    note = f"A random sample of {len(drawn):,} of the {everyone:,} persons (seed {seed})."
    sample = _rows(data, rows, counts.astype(float))
    return replace(sample, notes=(*data.notes, note)) if n < everyone else sample


def _rows(data: Responses, rows: Ints, counts: Floats) -> Responses:
    weights = None if data.weights is None else data.weights[rows]
    if weights is not None and not weights.any():
        raise DataError("Everyone in the sample has a weight of 0. Take a larger one.")
    return replace(
        data,
        cells=held(data.cells.take_persons(rows)),
        ids=data.index[rows],
        counts=None if data.counts is None else counts,
        weights=None if weights is None else weights / np.average(weights, weights=counts),
        group=data.group and replace(data.group, codes=data.group.codes[rows]),
        cluster=data.cluster and _among(data.cluster, rows),
        covariates={name: values[rows] for name, values in data.covariates.items()},
        options=data.options and _rows(data.options, rows, counts),
        scored=data.scored and _rows(data.scored, rows, counts),
    )


def _among(clusters: Factor, rows: Ints) -> Factor:
    used, codes = np.unique(clusters.codes[rows], return_inverse=True)
    return Factor(clusters.name, tuple(clusters.labels[code] for code in used.tolist()), codes)
