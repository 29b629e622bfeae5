"""RMSD: how far an item's curves lie from the posterior counts' proportions (Oliveri & von Davier, 2011)."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats
from ogive.diagnostics.answers.fitted import Fitted

_EMPTY_NODE = 1e-9


def rmsd(fitted: Fitted) -> Floats:
    """(items, 2) the RMSD, and the RMSD after its square has lost what sampling error alone would give."""
    parameters, point = fitted.fit.estimation.solution.parameters, fitted.fit.estimation.solution.point
    by_set, products = fitted.posterior_sums
    root = np.sqrt(by_set[-1].sum(axis=(0, 1)) + _EMPTY_NODE)
    overlap = products / root / root[:, None]
    own = fitted.parameter_shares == 1
    found = []
    for section, values, chances, counts in zip(
        parameters.sections, parameters.split(point.values), fitted.chances, by_set, strict=False
    ):
        at_nodes = counts.sum(axis=0)
        n = at_nodes.sum(axis=1, keepdims=True)
        weight = 1 / (np.maximum(at_nodes, _EMPTY_NODE * n) * n * len(chances))
        square = ((counts - at_nodes * chances) ** 2 * weight).sum(axis=(0, 2))
        free = own[section.cells].T[:, None, :, None]
        gradients = section.term.gradients(values, fitted.theta[:, None]) * free
        noise = (_count_variance(chances, gradients, at_nodes, overlap) * weight).sum(axis=(0, 2))
        found.append(np.sqrt(np.column_stack([square, np.maximum(square - noise, 0)])))
    return fitted.by_item(found)


def _count_variance(chances: Floats, gradients: Floats, at_nodes: Floats, overlap: Floats) -> Floats:
    """(K, J, Q) the sampling variance of count less expected count, after fitting the item's own parameters.

    `overlap` is the (Q, Q) summed outer products of posteriors, over the root of the mass at both nodes.
    It takes the chance of an answer from a person spread over two nodes as the geometric mean of the two.
    """
    roots = np.sqrt(chances * np.maximum(at_nodes, 0))
    spread = roots * ((gradients * roots).reshape(-1, len(overlap)) @ overlap).reshape(gradients.shape)
    information = np.einsum("pkjq,rkjq->jpr", gradients, spread)
    with_score = (spread - chances * spread.sum(axis=1, keepdims=True)).transpose(2, 0, 1, 3)
    flat = with_score.reshape(*information.shape[:2], -1)
    ridge = 1e-9 * np.eye(len(gradients))
    fitted = (flat * (np.linalg.inv(information + ridge) @ flat)).sum(axis=1)
    total = at_nodes * np.diag(overlap) * chances * (1 - chances)
    return total - fitted.reshape(len(flat), len(chances), -1).swapaxes(0, 1)
