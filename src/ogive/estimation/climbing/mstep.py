"""The M-step: Fisher scoring on the expected counts, for all items at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.parameters import Parameters, flattened
from ogive.estimation.climbing.point import Point

_SHORT = 0.3
"""A step no longer than this needs no second one: the next pass corrects it as cheaply."""
_SAFE = 0.1
"""A step whose length and gain are both below this is taken on trust."""


@dataclass(frozen=True, eq=False)
class Step:
    """Where the M-step leads from a point, and the objective's derivatives at that point."""

    values: Floats
    gradient: Floats
    """By cell. The expected complete-data objective's is the marginal one's too (Fisher's identity)."""
    information: Blockwise
    gain: float
    """The rise in the objective that a scoring step predicts."""


def m_step(parameters: Parameters, point: Point) -> Step:
    """Raise the expected complete-data log-likelihood plus log prior."""
    values, tables = point.values, point.tables
    first = None
    for _ in range(3):
        gradient, information = _derivatives(parameters, values, point)
        step = information.step(gradient, values)
        gain, length = abs(float(gradient @ step)) / 2, np.abs(step).max()
        first = first or (gradient, information, gain)
        if max(gain, length) < _SAFE:
            values = np.minimum(np.maximum(values + step, parameters.lower), parameters.upper)
            break
        values, tables = uphill(parameters, point, values, tables, step)
        if length < _SHORT:
            break
    assert first is not None
    return Step(values, *first)


def _derivatives(parameters: Parameters, values: Floats, point: Point) -> tuple[Floats, Blockwise]:
    gradients, blocks = [], []
    for section, own, nodes, counts, moving in zip(
        parameters.sections,
        parameters.split(values),
        point.nodes,
        point.counts,
        parameters.moving,
        strict=True,
    ):
        if moving:
            gradient, block = section.term.scoring(own, nodes, counts)
        else:
            gradient, block = np.zeros(own.shape), np.zeros((*own.shape, own.shape[1]))
        gradients.append(gradient)
        blocks.append(block)
    gradient, information = flattened(gradients), Blockwise(parameters, blocks)
    if parameters.priors:
        pull, firmness = parameters.prior_derivatives(values)
        return gradient + pull, information.plus_diagonal(np.abs(firmness))
    return gradient, information


def uphill(
    parameters: Parameters, point: Point, values: Floats, tables: list[Floats], step: Floats
) -> tuple[Floats, list[Floats]]:
    """Take the step, shortened for each row that it would make worse; for all alike if any are tied."""
    widths = np.concatenate([np.full(each.n_rows, len(each.term.names)) for each in parameters.sections])
    row_starts = np.cumsum(widths) - widths

    def by_row(values: Floats, tables: list[Floats]) -> Floats:
        rows = np.concatenate(
            [np.einsum("kjq,kjq->j", *pair) for pair in zip(point.counts, tables, strict=True)]
        )
        rows += np.add.reduceat(parameters.log_prior(values), row_starts)
        return rows.sum(keepdims=True) if parameters.ties.size else rows

    before = by_row(values, tables)
    lengths = 1 / np.maximum(1, np.maximum.reduceat(np.abs(step) / (2 + np.abs(values)), row_starts))
    lengths[:] = lengths.min() if parameters.ties.size else lengths
    tables, worse = [each.copy() for each in tables], np.ones(len(widths), dtype=bool)
    for attempt in range(12):
        trial = np.clip(values + np.repeat(lengths, widths) * step, parameters.lower, parameters.upper)
        row = 0
        for section, own, nodes, table, moving in zip(
            parameters.sections, parameters.split(trial), point.nodes, tables, parameters.moving, strict=True
        ):
            if moving:
                changed = np.flatnonzero(worse[row : row + section.n_rows]) if attempt else slice(None)
                table[:, changed] = section.term.of_rows(changed).log_table(own[changed], nodes)
            row += section.n_rows
        worse[:] = ~(by_row(trial, tables) >= before - 1e-12 * np.abs(before))
        if not worse.any():
            break
        lengths[worse] *= 0.3 if attempt < 10 else 0
    return trial, tables
