"""Each person's chance of having mastered each skill."""

from __future__ import annotations

from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells
from ogive.densities.patterns import Classes
from ogive.errors import ModelError
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.passes import Posteriors, SharedGrid, block_size, joined, run_pass
from ogive.families.dina import code
from ogive.model.model import Model
from ogive.model.skills import patterns_of
from ogive.scoring.inputs import n_answered


def mastery_estimates(model: Model, cells: Cells, groups: Ints, method: str) -> dict[str, Any]:
    """The columns `p_<skill>`, and the `pattern` of the skills that are more likely mastered than not.

    With `method="map"` the pattern has the skills that the most probable class of patterns is sure of.
    """
    if method not in ("eap", "map"):
        raise ModelError(f'Skills are scored by method="eap" or "map", not {method!r}.')
    trait, density = model.trait, patterns_of(model.trait)
    indicators, classes = Indicators(cells, model.sets, None, groups, len(trait.groups)), Classes(density)

    def reducer(each: Posteriors) -> tuple[Floats, Floats]:
        chances = np.minimum(each.chances.T @ density.mastery, 1)
        return chances, classes.nodes[each.chances.argmax(axis=0)] if method == "map" else chances

    blocks = indicators.blocks(block_size(indicators, len(classes)))
    chances, judged = joined(run_pass(blocks, SharedGrid.of(indicators, model.sets, trait, classes), reducer))
    # A skill that the answers say nothing about has a chance of one half, give or take rounding.
    patterns = np.array(density.labels, dtype=object)[code(judged - 1e-9)]
    silent = n_answered(model, cells) == 0
    chances[silent], patterns[silent] = np.nan, None
    columns = {f"p_{skill}": own for skill, own in zip(density.factors, chances.T, strict=True)}
    return {**columns, "pattern": patterns}
