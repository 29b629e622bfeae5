"""Who is sampled, and which items each person answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ogive.arrays import Bools, Ints
from ogive.data.cells import MISSING, DenseCells
from ogive.data.responses import Coding, Responses
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.families.catalogue import Recipe, recipe_for
from ogive.model.model import Model
from ogive.model.simulation import draw_scores, draw_trait

_STREAM_CELLS = 100_000
_FLOOR, _CEILING = 0.2, 0.95


@dataclass(frozen=True, eq=False)
class Population:
    """The true model, all of whose items have estimates, and the design."""

    model: Model
    booklets: Bools
    """(booklets, items), handed out in turn."""
    missing: float
    seed: int
    n_options: Mapping[str, int]

    @classmethod
    def of(
        cls, model: Model, booklets: Any, missing: float, seed: int, n_options: Mapping[str, int]
    ) -> Population:
        """`model` less the items that have no estimates."""
        if not isinstance(missing, Real) or not 0 <= missing < 1:
            raise ModelError(f"missing is {missing!r}. Give the share of answers left blank, such as 0.1.")
        if not all(each.family.ordered for each in model.sets):
            raise ModelError("Planning is for binary and ordered items, and this model has nominal ones.")
        kept = np.sort(np.concatenate([each.items for each in model.sets]))
        given = _given(model.names, booklets)[:, kept]
        scales = [tuple(range(max(model.codings[item].scores) + 1)) for item in kept]
        model = replace(
            model,
            names=tuple(model.names[item] for item in kept),
            codings=tuple(Coding(scale, scale) for scale in scales),
            sets=tuple(replace(each, items=np.searchsorted(kept, each.items)) for each in model.sets),
            status=tuple(model.status[item] for item in kept),
            locations_meaningful=model.locations_meaningful[kept],
        )
        if unused := [name for name, used in zip(model.names, given.any(axis=0), strict=True) if not used]:
            raise ModelError(f"No booklet has {listing(unused)}. Put every item in at least one booklet.")
        return cls(model, given, float(missing), seed, n_options)

    @property
    def complete(self) -> bool:
        return bool(self.booklets.all()) and not self.missing

    def per_stream(self, n: int) -> int:
        """How many samples of `n` one random stream gives."""
        return max(1, _STREAM_CELLS // (n * len(self.model.names)))

    def samples(self, n: int, stream: int) -> Ints:
        """(samples, n, items) scores, which depend on nothing but the seed, `n` and the `stream`."""
        random, size = np.random.default_rng([self.seed, n, stream]), self.per_stream(n)
        return self.blanked(self.draw(size * n, random).reshape(size, n, -1), random)

    def draw(self, n: int, random: np.random.Generator) -> Ints:
        """(n, items) complete answers."""
        return draw_scores(self.model, draw_trait(self.model.trait, n, random), random)

    def blanked(self, scores: Ints, random: np.random.Generator) -> Ints:
        """(..., persons, items) scores as the design leaves them."""
        seen = self.booklets[np.arange(scores.shape[-2]) % len(self.booklets)]
        if self.missing:
            seen = seen & (random.random(scores.shape) >= self.missing)
        return np.where(seen, scores, np.int8(MISSING))

    def responses(self, scores: Ints) -> Responses:
        return Responses(DenseCells(scores), self.model.names, self.model.codings, n_options=self.n_options)


def _given(names: Sequence[str], booklets: Any) -> Bools:
    if booklets is None:
        return np.ones((1, len(names)), dtype=bool)
    booklets = list(booklets.values()) if isinstance(booklets, Mapping) else booklets
    if (
        not np.iterable(booklets)
        or not (booklets := list(booklets))
        or any(isinstance(each, str) or not np.iterable(each) for each in booklets)
    ):
        raise ModelError('booklets must list the items of each, such as [["q1", "q2"], ["q2", "q3"]].')
    booklets = [[str(name) for name in each] for each in booklets]
    if unknown := sorted({name for each in booklets for name in each} - set(names)):
        raise ModelError(f"The booklets name {listing(unknown)}, but the items are {listing(names)}.")
    return np.array([np.isin(names, each) for each in booklets])


def typical_test(
    n_items: int, family: str | Recipe | None, categories: int | None, fixed: Mapping[str, Any]
) -> Model:
    """Locations evenly from -1.5 to 1.5, and slopes from 0.8 to 2 in an order unrelated to them."""
    import pandas as pd

    recipe = recipe_for(family or "auto", binary=categories in (None, 2))
    categories = categories or (2 if recipe.family.binary else 5)
    if not recipe.family.ordered or (recipe.family.binary and categories != 2):
        raise ModelError(
            f"The {recipe.title} model is not for {categories} ordered categories. "
            "Use graded, gpcm, pcm or rsm."
        )
    kind = recipe.family(categories)
    slopes = 0.8 + 1.2 * (np.arange(0.5, n_items) * 0.6180339887 % 1)
    table = {"a": np.full(n_items, recipe.fixed.get("a", 1.4)) if recipe.fixed or recipe.tied else slopes}
    steps = np.linspace(-1.5, 1.5, 2 * categories - 1)[1::2]
    centres = np.linspace(-1.5, 1.5, n_items) / (1 if categories == 2 else 2)
    _, *labels = kind.labels("b", tuple(range(categories)))
    table |= {label: centres + step for label, step in zip(labels, steps, strict=False)}
    usual = {"c": _FLOOR, "u": _CEILING, "s": 1.0}
    usual |= {name: float(fixed[name]) for name in usual if isinstance(fixed.get(name), Real)}
    if unknown := [name for name in labels[len(steps) :] if name not in usual]:
        raise ModelError(f"No typical value of {listing(unknown)} is known. Give a Model.from_items instead.")
    table |= {name: np.full(n_items, usual[name]) for name in labels[len(steps) :]}
    names = [f"item{number}" for number in range(1, n_items + 1)]
    return Model.from_items(pd.DataFrame(table, names), family=recipe)
