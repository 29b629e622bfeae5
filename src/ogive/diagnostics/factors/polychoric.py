"""Tetrachoric and polychoric correlations by two-step maximum likelihood (Olsson, 1979)."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import blocks_of
from ogive.data.inspection.choices import row_blocks
from ogive.data.responses import Responses
from ogive.diagnostics.categories import read_scores
from ogive.display.text import counted, listing
from ogive.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd

MOST_CATEGORIES = 4_000
"""Over all items: 2,000 binary items, or 800 of five categories."""
_EMPTY_CELL = 0.5
_BLOCK_CELLS = 200_000


def tetrachoric(data: Any, *, smooth: bool = False) -> pd.DataFrame:
    """The square table of tetrachoric correlations, or polychoric ones for ordered items.

    An item's thresholds come from all its answers, and a correlation from the persons who answered both
    items. An empty cell of a 2 x 2 table counts as half a person, as in R psych.

    Args:
        data: `Responses`, or anything that `ogive.read` takes.
        smooth: Raise any negative eigenvalues to zero, as factor analysis may need. It moves every entry.
    """
    import pandas as pd

    data = read_scores(data)
    used = data.weighted_tally > 0
    used &= used.sum(axis=1, keepdims=True) > 1
    if used.sum() > MOST_CATEGORIES:
        raise ModelError(
            f"Correlations are computed for up to {MOST_CATEGORIES:,} categories over all items, and these "
            f"{len(data.items):,} items have {used.sum():,}. Choose fewer with `items`."
        )
    matrix, varies = _correlations(data, used), used.any(axis=1)
    among = np.ix_(varies, varies)
    notes = []
    if still := [data.items[item] for item in np.flatnonzero(~varies)]:
        notes.append(f"No correlations for {listing(still)}, which nobody answered or all answered alike.")
    if unknown := int(np.isnan(matrix[among]).sum()) // 2:
        notes.append(
            f"No correlation for {counted(unknown, 'pair')} that nobody answered together, or whose shared "
            "persons all gave one answer to one of the items."
        )
    method = f"two-step maximum likelihood by pairs, with {_EMPTY_CELL} in empty cells of 2 x 2 tables"
    if smooth:
        if unknown:
            raise ModelError(f"Smoothing needs every pair, so leave `smooth` out. {notes[-1]}")
        matrix[among], method = _smoothed(matrix[among]), f"{method}, smoothed"
    names = pd.Index(data.items, name="item")
    table = pd.DataFrame(matrix, names, names.rename(None))
    table.attrs.update(method=method, notes=tuple(notes))
    return table


def _correlations(data: Responses, used: Bools) -> Floats:
    """(items, items), given which of each item's scores take part."""
    from scipy.special import ndtri

    items, scores = np.nonzero(used)
    joint = np.zeros((len(items), len(items)))
    for rows in row_blocks(data.cells, min(len(items), 500)):
        chosen = data.cells.dense(rows)[:, items] == scores.astype(np.int8)
        # Plain counts within a block are exact in single precision.
        weights = data.row_weights
        ones = chosen.astype(np.float32) if weights is None else chosen * np.sqrt(weights[rows, None])
        joint += ones.T @ ones

    sizes = used.sum(axis=1).astype(int)
    starts = np.cumsum(sizes) - sizes

    def columns(of: Ints, size: int) -> Ints:
        return starts[of, None] + np.arange(size)

    def thresholds(own: Ints) -> Floats:
        below = joint.diagonal()[own].cumsum(axis=1)
        found: Floats = ndtri(below[:, :-1] / below[:, -1:])
        return np.where(found == 0, 1e-12, found)  # Owen's formula divides by them.

    matrix = np.where(np.diag(sizes > 0), 1.0, np.nan)
    for high, wide in product(np.unique(sizes[sizes > 0]).tolist(), repeat=2):
        firsts, seconds = np.nonzero(np.triu(np.outer(sizes == high, sizes == wide), 1))
        for block in blocks_of(len(firsts), 1 + _BLOCK_CELLS // (high * wide)):
            down, across = columns(firsts[block], high), columns(seconds[block], wide)
            found = _most_likely(
                joint[down[:, :, None], across[:, None]],
                thresholds(down)[:, :, None],
                thresholds(across)[:, None],
            )
            matrix[firsts[block], seconds[block]] = matrix[seconds[block], firsts[block]] = found
    return matrix


def _most_likely(tables: Floats, h: Floats, k: Floats) -> Floats:
    """The correlations of (pairs, A, B) tables, with thresholds (pairs, A - 1, 1) and (pairs, 1, B - 1).

    Newton's method, which bisects whenever a step would leave the interval known to hold the maximum.
    """
    informative = (tables.any(axis=1).sum(axis=1) > 1) & (tables.any(axis=2).sum(axis=1) > 1)
    if tables.shape[1:] == (2, 2):
        tables = np.where(tables > 0, tables, _EMPTY_CELL)
    rho = np.where(informative, 0.0, np.nan)
    low, high = np.full(len(rho), -1.0), np.full(len(rho), 1.0)
    active = np.flatnonzero(informative)
    for _ in range(60):
        if not len(active):
            break
        now = rho[active]
        chance, first, second = _cells(h[active], k[active], now[:, None, None])
        # Where rounding swamps a cell's probability, the correlation is too far from zero.
        lost = ((chance < 1e-15) & (tables[active] > 0)).any(axis=(1, 2)) & (now != 0)
        chance = np.maximum(chance, 1e-15)
        slope = np.where(lost, -now, (tables[active] * first / chance).sum(axis=(1, 2)))
        bend = (tables[active] * ((first / chance) ** 2 - second / chance)).sum(axis=(1, 2))
        low[active], high[active] = (
            np.where(slope > 0, now, low[active]),
            np.where(slope < 0, now, high[active]),
        )
        step = now + slope / np.where((bend > 0) & ~lost, bend, np.nan)
        inside = (low[active] <= step) & (step <= high[active]) & (np.abs(step) < 1)
        rho[active] = np.where(inside, step, (low[active] + high[active]) / 2)
        active = active[np.abs(rho[active] - now) > 1e-7]
    return rho


def _cells(h: Floats, k: Floats, rho: Floats) -> Floats:
    """(3, pairs, A, B) bivariate normal cell probabilities (Owen, 1956) and two derivatives in `rho`."""
    from scipy.special import ndtr, owens_t

    rest = 1 - rho**2
    root, form = np.sqrt(rest), (h * h - 2 * rho * h * k + k * k) / rest
    density = np.exp(-form / 2) / (2 * np.pi * root)
    corners = np.zeros((3, len(rho), h.shape[1] + 2, k.shape[2] + 2))
    corners[0, :, 1:-1, -1:], corners[0, :, -1:, 1:-1], corners[0, :, -1, -1] = ndtr(h), ndtr(k), 1
    corners[:, :, 1:-1, 1:-1] = (
        (ndtr(h) + ndtr(k) - (h * k < 0)) / 2
        - owens_t(h, (k - rho * h) / (h * root))
        - owens_t(k, (h - rho * k) / (k * root)),
        density,
        density * (rho + h * k - rho * form) / rest,
    )
    return np.diff(np.diff(corners, axis=2), axis=3)


def _smoothed(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    raised = vectors * np.maximum(values, 1e-10) @ vectors.T
    return raised / np.sqrt(np.outer(raised.diagonal(), raised.diagonal()))
