"""How many traits the items measure: parallel analysis against a one-trait model (Drasgow & Lissak, 1983)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arguments import generator
from ogive.arrays import Bools, Floats, Ints
from ogive.data.inspection import factoring
from ogive.data.responses import Responses
from ogive.diagnostics.banks import core_choice, core_items
from ogive.diagnostics.categories import read_scores
from ogive.diagnostics.factors.parallel import MOST_PERSONS, Parallel
from ogive.diagnostics.keyed import Keyed
from ogive.display.document import Bullets, Document, Heading, Paragraph, Table
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

MOST_ITEMS = 1_000
MOST_FACTORS = 15
REPLICATIONS = 40
NOISE_SDS = 2.5
LEAST_SHARE = 0.05
"""Of the sum of the earlier eigenvalues. However large the sample, a smaller factor is not counted."""
_FEWEST_ITEMS = 4
_FEWEST_ANSWERS = 6
_DEFINING_ITEMS = 3
_FURTHER_ROWS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Dimensions(Keyed):
    """The result of `ogive.parallel_analysis`."""

    data: Responses
    n_factors: int
    """0 if the items share nothing beyond chance."""
    item_groups: tuple[tuple[str, ...], ...]
    """For each factor, largest first, the items that load most on it."""
    notes: tuple[str, ...]
    _observed: Floats
    _thresholds: Floats
    _loadings: Floats

    @property
    def method(self) -> str:
        return (
            f"parallel analysis against {REPLICATIONS} samples simulated from a one-trait model, on "
            "correlations with that model's difficulty factors removed"
        )

    @property
    def ratio(self) -> float:
        """The second eigenvalue over the first."""
        return float(self._observed[1] / self._observed[0])

    @property
    def excess(self) -> float:
        """The effect size: how far the second eigenvalue passes its threshold, as a share of the first."""
        return float(max(self._observed[1] - self._thresholds[1], 0) / self._observed[0])

    @property
    def eigenvalues(self) -> pd.DataFrame:
        """Per factor: `observed` in what the earlier factors leave, and the `threshold` that it must pass."""
        import pandas as pd

        index = pd.RangeIndex(1, len(self._observed) + 1, name="factor")
        return pd.DataFrame({"observed": self._observed, "threshold": self._thresholds}, index)

    @property
    def loadings(self) -> pd.DataFrame:
        """Items x factors: the promax pattern of the standardised item scores. NaN for an item left out."""
        import pandas as pd

        columns = [f"F{factor + 1}" for factor in range(self.n_factors)]
        return pd.DataFrame(self._loadings, pd.Index(self.data.items, name="item"), columns, copy=True)

    def document(self) -> Document:
        summary = (
            f"{counted(self.data.n_persons, 'person')}, {counted(len(self.data.items), 'item')}; "
            f"{self.method}. The second eigenvalue is {self.ratio:.0%} of the first"
            + (
                f", with {self.excess:.0%} beyond its threshold."
                if self.excess
                else ", within its threshold."
            )
        )
        groups = [f"F{place + 1}: {listing(names, 12)}" for place, names in enumerate(self.item_groups)]
        return Document(
            [
                Heading(f"Parallel analysis: {counted(self.n_factors, 'factor')}"),
                Paragraph(summary),
                Table(self.eigenvalues),
                Bullets([*(groups if self.n_factors > 1 else ()), *self.notes]),
            ]
        )


def parallel_analysis(data: Any, seed: int | None = 0) -> Dimensions:
    """Count the factors behind binary or ordered items, and say which items go with which.

    Factors are taken out one at a time, for as long as the largest eigenvalue of the remaining correlations
    passes what one trait would leave. Very easy items, very hard ones and guessing make no factors.

    Args:
        data: `Responses`, or anything that `ogive.read` takes.
        seed: For the simulated samples.
    """
    data = read_scores(data)
    random = generator(seed)
    whole, kept = data, core_items(data.cells)
    if len(kept) < len(data.items):
        data = _core_of(data, kept)
    _check_size(int((np.count_nonzero(data.tally, axis=1) > 1).sum()), data.n_persons)
    with own_threads():
        parallel = Parallel(data, random)
        _check_size(len(parallel.items), data.n_persons)
        observed, thresholds, solutions = _extracted(parallel)
        candidates = _candidates(solutions)
        pattern = _fewest(candidates, data, parallel.items, random) if candidates else solutions[:2][-1]

    names = np.array(data.items, dtype=object)[parallel.items]
    notes = _notes(data, parallel, len(solutions) - 1)
    if data is not whole:
        choice = core_choice(whole.cells)
        notes.append(f"These are the {len(kept)} {choice} of the bank's {len(whole.items):,} items.")
    if spare := len(solutions) - 1 - pattern.shape[1]:
        notes.append(
            f"Past the threshold but not counted: {counted(spare, 'factor')} with under {_DEFINING_ITEMS} "
            "items, or within a group that has one trait on its own."
        )
        defining = _defining(factoring.promax(solutions[-1]))
        if pairs := [listing(names[own]) for own in defining.T if own.sum() == 2]:
            notes.append(f"Pairs with a factor of their own: {'; '.join(pairs)}.")
    pattern = pattern[:, np.argsort(-(pattern**2).sum(axis=0))]
    pattern = pattern * np.where(pattern.sum(axis=0) < 0, -1, 1)
    groups = tuple(tuple(names[own]) for own in _main(pattern).T)
    loadings = np.full((len(data.items), len(groups)), np.nan)
    loadings[parallel.items] = pattern
    return Dimensions(data, len(groups), groups, tuple(notes), observed, thresholds, loadings)


def _only(data: Responses, items: Ints) -> Responses:
    return replace(
        data,
        cells=data.cells.take_items(items),
        items=tuple(data.items[item] for item in items),
        codings=tuple(data.codings[item] for item in items),
        options=None,
    )


def _core_of(bank: Responses, items: Ints) -> Responses:
    data = _only(bank, items)
    if (usual := np.average(data.cells.answered, weights=data.cells.answered)) < _FEWEST_ANSWERS:
        raise ModelError(
            "Parallel analysis needs items that the same persons answered. In this bank, a person who met "
            f"any of the {len(items)} most answered items met about {usual:.0f}. Choose a set that goes "
            "together with `items`."
        )
    return data


def _check_size(n_items: int, n_persons: int) -> None:
    if n_items > MOST_ITEMS:
        raise ModelError(
            f"Parallel analysis takes up to {MOST_ITEMS:,} items, and the data have {n_items:,} that vary. "
            "Choose fewer with `items`."
        )
    if n_items < _FEWEST_ITEMS:
        raise ModelError(
            f"Parallel analysis needs {_FEWEST_ITEMS} distinct items that vary, and the data have {n_items}: "
            "one factor fits any three. Add items."
        )
    if n_persons <= n_items:
        raise ModelError(
            f"Parallel analysis needs more persons than items, and the data have {n_persons:,} for "
            f"{n_items:,} items. Choose fewer with `items`."
        )


def _noise(parallel: Parallel) -> Floats:
    """Thresholds for the largest eigenvalue of the matrix's sampling error, and of what one factor leaves."""
    found = []
    for matrices in parallel.simulated(REPLICATIONS):
        refitted = factoring.one_factor(matrices, parallel.trust, parallel.loadings)
        left = [factoring.residuals(matrices, parallel.trust, each) for each in (parallel.loadings, refitted)]
        found.append(np.linalg.eigvalsh(np.array(left))[..., -1])
    values = np.concatenate(found, axis=1)
    return values.mean(axis=1) + NOISE_SDS * values.std(axis=1, ddof=1)


def _extracted(parallel: Parallel) -> tuple[Floats, Floats, list[Floats]]:
    """Eigenvalues, their thresholds, and the loadings for 0, 1, ... factors, up to the last that passes."""
    matrix, trust = parallel.matrix, parallel.trust
    whole, left = _noise(parallel)
    solutions: list[Floats] = [np.zeros((len(matrix), 0))]
    observed: list[float] = []
    thresholds: list[float] = []
    while True:
        # Whether there is any factor is judged without the model, whose priors presume one.
        remaining = factoring.residuals(matrix if observed else parallel.plain, trust, solutions[-1])
        values, vectors = np.linalg.eigh(remaining)
        limit = max(left, LEAST_SHARE * sum(observed)) if observed else whole
        if values[-1] <= limit or len(observed) == min(MOST_FACTORS, len(matrix) // 2):
            further = values[::-1][: min(_FURTHER_ROWS, len(matrix) - len(observed))]
            return np.r_[observed, further], np.r_[thresholds, [limit] * len(further)], solutions
        wider = np.c_[solutions[-1], vectors[:, -1] * np.sqrt(values[-1])]
        if observed:
            solutions.append(factoring.refined(matrix, trust, wider))
        else:
            # With pairs unseen, the model's loadings are a far better start than the eigenvector.
            start = wider if trust.sum() > trust.size / 2 else parallel.loadings
            solutions.append(factoring.one_factor(matrix, trust, start))
        observed.append(values[-1])
        thresholds.append(limit)


def _candidates(solutions: list[Floats]) -> list[Floats]:
    """The rotated loadings for two traits, three and so on, without any factor of too few items.

    The last solution says how many traits there can be, and the first that has so many describes them.
    """
    patterns = map(factoring.promax, solutions[2:])
    broad = [each[:, _defining(each).sum(axis=0) >= _DEFINING_ITEMS] for each in patterns]
    counts = [each.shape[1] for each in broad]
    # A later factor may split a short trait into pairs, which must not bring the count back down to one.
    most = max([2, *counts[-1:]])
    return [broad[counts.index(count)] for count in range(2, most + 1) if count in counts]


def _fewest(candidates: list[Floats], data: Responses, items: Ints, random: np.random.Generator) -> Floats:
    """The first candidate whose groups of items each have one trait on their own, or else the last.

    One model for all items misses the difficulty factors within each of several traits. Their own do not.
    """

    @cache
    def splits(group: tuple[int, ...]) -> bool:
        if len(group) < 2 * _DEFINING_ITEMS:
            return False
        return bool(_candidates(_extracted(Parallel(_only(data, np.array(group)), random))[2]))

    for pattern in candidates[:-1]:
        groups = sorted((tuple(items[own].tolist()) for own in _main(pattern).T), key=len, reverse=True)
        if not any(map(splits, groups)):
            return pattern
    return candidates[-1]


def _main(pattern: Floats) -> Bools:
    """(items, factors) where each item loads most."""
    return np.abs(pattern) == np.abs(pattern).max(axis=1, keepdims=True, initial=0)


def _defining(pattern: Floats) -> Bools:
    """The main loadings that reach a third of their factor's largest."""
    return _main(pattern) & (np.abs(pattern) >= np.abs(pattern).max(axis=0) / 3)


def _notes(data: Responses, parallel: Parallel, extracted: int) -> list[str]:
    notes, n_items = [], len(parallel.items)
    if out := np.delete(np.array(data.items, dtype=object), parallel.items).tolist():
        notes.append(f"Left out, as constant, unanswered or copies: {listing(out)}.")
    if unseen := (int((parallel.trust == 0).sum()) - n_items) // 2:
        notes.append(
            f"Of {n_items * (n_items - 1) // 2:,} pairs of items, {unseen:,} were never answered together. "
            "Only the others count, in the data and in the simulated samples alike."
        )
        from scipy.sparse.csgraph import connected_components

        if (apart := connected_components(parallel.trust > 0)[0]) > 1:
            notes.append(
                f"Nobody links {apart} sets of items, so whether the sets share a trait is untested."
            )
    if data.n_persons > MOST_PERSONS:
        notes.append(f"The correlations come from about {MOST_PERSONS:,} persons taken at random.")
    if extracted == MOST_FACTORS:
        notes.append(f"The search stops at {MOST_FACTORS} factors, so there may be more.")
    return notes
