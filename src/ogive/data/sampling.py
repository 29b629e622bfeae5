"""Some of the persons: a simple random sample, for what needs its responses in memory, or given rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ogive.arguments import whole_number
from ogive.arrays import Floats, Ints
from ogive.data.cells import held
from ogive.data.responses import Factor, Responses
from ogive.errors import DataError


def sampled(data: Responses, n: int, seed: int) -> Responses:
    """See `Responses.sample`. Where rows have counts, it is the persons behind them who are drawn."""
    n = whole_number(n, "The size of the sample", 1, error=DataError)
    seed = whole_number(seed, "seed", 0, error=DataError)
    present = data.cells.answered > 0
    ends = np.cumsum(present if data.counts is None else present * data.counts.astype(np.int64))
    if not (everyone := int(ends[-1])):
        raise DataError("Nobody answered any item, so there is no one to sample.")
    drawn = np.random.default_rng(seed).choice(everyone, min(n, everyone), replace=False)
    rows, counts = np.unique(np.searchsorted(ends, drawn, side="right"), return_counts=True)
    note = f"A random sample of {len(drawn):,} of the {everyone:,} persons (seed {seed})."
    sample = _rows(data, rows, counts.astype(float))
    return replace(sample, notes=(*data.notes, note)) if n < everyone else sample


def persons_of(data: Responses, rows: Ints) -> Responses:
    """Some rows of `data` as one group, with the codings of the whole."""
    part = replace(
        data,
        cells=data.cells.take_persons(rows),
        ids=data.index[rows],
        counts=None if data.counts is None else data.counts[rows],
        weights=None,
        group=None,
        cluster=data.cluster and replace(data.cluster, codes=data.cluster.codes[rows]),
        covariates={name: values[rows] for name, values in data.covariates.items()},
        options=data.options and persons_of(data.options, rows),
        scored=data.scored and persons_of(data.scored, rows),
        notes=(),
    )
    if data.weights is None:
        return part
    persons = (part.cells.answered > 0) * (1.0 if part.counts is None else part.counts)
    return replace(part, weights=data.weights[rows] * persons.sum() / (persons @ data.weights[rows] or 1))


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
