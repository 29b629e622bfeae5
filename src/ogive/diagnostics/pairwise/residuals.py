"""Each answer less what the model expects of it at the person's EAP score, which is what Q3 correlates."""

from __future__ import annotations

from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.diagnostics.categories import moments
from ogive.diagnostics.pairwise.pairs import Sample, Values
from ogive.diagnostics.pairwise.population import along_lines
from ogive.estimation.estep.passes import block_size, joined, run_pass
from ogive.estimation.factors.likelihood import FactorLikelihood
from ogive.model.factors import slopes_of

_STEPS = 400
"""Expected answers are interpolated among this many traits, which moves no Q3 by more than about 1e-5."""


def residuals(sample: Sample) -> Values:
    of_several = _on_factors if sample.on_factors else _on_skills
    expected, valued = (of_several if sample.several else _on_trait)(sample), sample.valued()
    return lambda rows, items, ranks: valued(rows, items, ranks) - expected(rows, items, ranks)


def _on_trait(sample: Sample) -> Values:
    theta = _posterior_means(sample, sample.point.grid.nodes)[:, 0]
    spacing = max(float(np.ptp(theta)), 1e-6) / (_STEPS - 2)
    nodes = theta.min() + spacing * np.arange(_STEPS)[:, None]
    curves = _means(sample, [np.exp(each.family.log_table(each.values, nodes)) for each in sample.sets])
    heights = np.ascontiguousarray(curves.T)
    rises = np.diff(heights, axis=0)
    beyond, whole = np.modf((theta - theta.min()) / spacing)
    step = whole.astype(np.intp)

    def expected(rows: Any, items: Any, _: Ints) -> Floats:
        part = beyond[rows, None] if isinstance(items, slice) else beyond[rows]
        return np.asarray(heights[step[rows], items] + part * rises[step[rows], items])

    return expected


def _on_factors(sample: Sample) -> Values:
    """Each item's curve is interpolated along its own line."""
    assert isinstance(sample.likelihood, FactorLikelihood)
    theta = sample.likelihood.posterior_moments(sample.parameters, sample.point.values)[0]
    slopes = sample.by_item([slopes_of(each, theta.shape[1]) for each in sample.sets])
    reach = np.abs(slopes) @ np.abs(theta).max(axis=0) + 1e-6
    lines = reach[:, None] * np.linspace(-1, 1, 2 * _STEPS + 1)
    heights = _means(sample, [along_lines(each, lines[each.items]) for each in sample.sets])
    rises, in_steps = np.diff(heights), slopes * (_STEPS / reach[:, None])

    def expected(rows: Any, items: Any, _: Ints) -> Floats:
        if isinstance(items, slice):
            places, items = theta[rows] @ in_steps[items].T, np.arange(len(slopes))[items]
        else:
            places = np.einsum("nd,nd->n", theta[rows], in_steps[items])
        beyond, whole = np.modf(places + _STEPS)
        step = whole.astype(np.intp)
        return np.asarray(heights[items, step] + beyond * rises[items, step])

    return expected


def _on_skills(sample: Sample) -> Values:
    """No pattern lies between two others, so this is the posterior mean of the expected answer."""
    means = _posterior_means(sample, _means(sample, list(map(np.exp, sample.point.tables[:-1]))).T)
    return lambda rows, items, _: means[rows, items]


def _means(sample: Sample, chances: list[Floats]) -> Floats:
    """(J, Q) from each item set's (K, J, Q) chances."""
    pairs = zip(chances, sample.worths, strict=True)
    return np.asarray(sample.by_item([moments(*pair)[0] for pair in pairs]))


def _posterior_means(sample: Sample, at_nodes: Floats) -> Floats:
    """(persons, n) from (Q, n)."""
    indicators, point = sample.indicators, sample.point
    integrator = sample.likelihood.interpolated(point.tables, point.grid)
    blocks = indicators.blocks(block_size(indicators, len(at_nodes)))
    return joined(run_pass(blocks, integrator, lambda each: (each.chances.T @ at_nodes,)))[0]
