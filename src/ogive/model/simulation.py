"""Drawing responses from a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arguments import generator, whole_number
from ogive.arrays import Floats, Ints
from ogive.data.cells import MISSING
from ogive.data.responses import SKIP, Coding, Label
from ogive.model import curves
from ogive.model.model import HasModel, Model, model_of
from ogive.model.parts import Trait

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_CELLS = 50_000
_MOST_CELLS = 2_000_000_000


def simulate(
    model: Model | HasModel, n: int, seed: int | None = 0, *, group: Label | None = None
) -> pd.DataFrame:
    """A wide table of simulated answers from `n` persons, in the model's own labels.

    The persons are of `group`, by default the reference group, and take its version of each item.
    An item without estimates has a column with no answers.
    """
    import pandas as pd

    model = model_of(model, several=True).in_group(group)
    n = whole_number(n, "n", 1, _MOST_CELLS // len(model.names))
    random = generator(seed)
    scores = draw_scores(model, draw_trait(model.trait, n, random), random)
    columns = {
        name: labels_by_score(coding)[column] if column[0] != MISSING else np.full(len(column), np.nan)
        for name, coding, column in zip(model.names, model.codings, scores.T, strict=True)
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(scores), name="id"), copy=False)


def draw_trait(trait: Trait, n: int, random: np.random.Generator) -> Floats:
    """(n,) or (n, factors) draws from the reference group. One trait's distribution function is inverted."""
    if trait.density.factors:
        return trait.density.draw(trait.values[trait.reference], n, random)
    mean, sd = trait.values[trait.reference, :2]
    edges = mean + sd * np.linspace(-8, 8, 3201)
    below = np.cumsum(np.r_[0.0, curves.density(trait, (edges[1:] + edges[:-1]) / 2)])
    return np.interp(random.random(n), below / below[-1], edges)


def draw_scores(model: Model, theta: Floats, random: np.random.Generator) -> Ints:
    """(persons, items) scores of persons at `theta`, with `MISSING` for items without estimates."""
    scores = np.full((len(theta), len(model.names)), MISSING, dtype=np.int8)
    size = max(1, _BLOCK_CELLS // len(model.names))
    for start in range(0, len(theta), size):
        rows = slice(start, start + size)
        draws = random.random(scores[rows].shape)
        for each in model.sets:
            left, chosen = draws.T[each.items], each.scores[:, :1].astype(np.int8)
            steps = np.diff(each.scores).T.astype(np.int8)
            for chance, step in zip(curves.chances(each, theta[rows]), steps, strict=False):
                left -= chance
                chosen = chosen + (left >= 0) * step[:, None]
            scores[rows, each.items] = chosen.T
    return scores


def labels_by_score(coding: Coding) -> Ints:
    """The label for each score. Where several share one, as wrong options do, it is the first.

    Where skipping is an option of its own, it is written as the data wrote it.
    """
    first = dict(zip(reversed(coding.scores), reversed(coding.labels), strict=True))
    labels = [first.get(score, coding.labels[0]) for score in range(max(first) + 1)]
    skip = coding.skips.codes[0] if coding.skips.codes else np.nan
    labels = [skip if label == SKIP else label for label in labels]
    return np.array(labels, dtype=object if any(isinstance(label, str) for label in labels) else None)
