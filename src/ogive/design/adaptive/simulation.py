"""`simulate_adaptive`: a whole population through the code that runs a live test."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ogive.arguments import whole_number
from ogive.arrays import Bools, Floats, Ints
from ogive.data.responses import Label
from ogive.design.adaptive.cohort import Cohort
from ogive.design.adaptive.exposure import ExposureCap
from ogive.design.adaptive.pool import Pool, pool_of
from ogive.design.adaptive.result import AdaptiveSimulation
from ogive.design.adaptive.rules import NO_ITEMS, Rules
from ogive.display.progress import progress
from ogive.errors import ModelError
from ogive.model.simulation import draw_trait
from ogive.model.storage import ModelSource, opened
from ogive.threads import own_threads

_USUAL_PERSONS, _MOST_PERSONS = 10_000, 2_000_000
_MOST_ANSWERS = 200_000_000
_WAVE_CELLS, _LARGEST_WAVE = 20_000_000, 20_000
_CAPPED_WAVES = 50
"""Under a cap, persons come in this many waves, so that each one meets the counts of those before."""


def simulate_adaptive(
    model: ModelSource,
    n: int | None = None,
    *,
    theta: ArrayLike | None = None,
    max_items: int | None = None,
    se: float | None = None,
    min_items: int = 1,
    cut: float | None = None,
    confidence: float = 0.95,
    randomesque: int = 1,
    content: object = None,
    shares: Mapping[Any, float] | None = None,
    max_exposure: float | None = None,
    exclude: Iterable[str] | None = None,
    allow: Iterable[str] | None = None,
    group: Label | None = None,
    seed: int = 0,
) -> AdaptiveSimulation:
    """Give adaptive tests to `n` simulated persons of the model's population, or to persons at `theta`.

    `n` is 10,000 by default. No item is shown to more than the share `max_exposure` of them. The other
    settings are those of `AdaptiveTest`.
    """
    pool, random = pool_of(opened(model), group), np.random.default_rng(whole_number(seed, "seed", 0))
    rules = Rules.checked(
        pool, max_items, se, min_items, cut, confidence, randomesque, content, shares, exclude, allow
    )
    truth = _persons(pool, rules, n, theta, random)
    n, n_items = len(truth), len(pool.names)
    size, cap = max(1, min(_LARGEST_WAVE, _WAVE_CELLS // n_items)), None
    if max_exposure is not None:
        size, cap = min(size, math.ceil(n / _CAPPED_WAVES)), ExposureCap(max_exposure)
        cap.serve(pool, rules)
        if cap.rate * n < 1:
            raise ModelError(f"A cap of {cap.rate:g} allows no item among {n} persons. Simulate more.")
        cap.rate = math.floor(round(cap.rate * n, 9)) / n  # So that no item's count is rounded up.

    estimates, reasons = np.empty((2, n)), np.empty(n, np.intp)
    blocks: list[tuple[Ints, Ints]] = []
    shown, done = cap.shown if cap else np.zeros(n_items, np.int64), 0
    arrivals = random.permutation(n) if cap else np.arange(n)
    with own_threads(), progress("Simulating adaptive tests") as advance:
        for start in range(0, n, size):
            wave, closed = arrivals[start : start + size], np.zeros((1, n_items), bool)
            if cap:
                cap.n_tests += len(wave)
                closed = _rationed(cap.places_left(rules), rules, len(wave), random)
            cohort = Cohort(pool, rules, closed)
            for persons, paths, why in _endings(cohort, truth[wave], random):
                persons, rows = wave[persons], cohort.rows[paths]
                estimates[:, persons], reasons[persons] = (cohort.theta[paths], cohort.se[paths]), why
                blocks.append((persons, rows))
                shown += np.bincount(pool.row_items[rows].ravel(), minlength=n_items)
                done += len(persons)
                advance((done + (start + len(wave) - done) * rows.shape[1] / rules.longest) / n)
    return AdaptiveSimulation.of(pool, rules, max_exposure, truth, estimates, reasons, blocks, shown)


def _endings(cohort: Cohort, truth: Floats, random: np.random.Generator) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Run the tests, giving after each item the persons who are done, their paths and their reasons."""
    pool, persons = cohort.pool, np.arange(len(truth))
    paths = persons % len(cohort.theta)
    cells, weights = pool.locate(truth)
    while True:
        reasons, items = cohort.reasons()[paths], np.full(len(persons), -1)
        if (going := reasons == 0).any():
            items[going] = cohort.choose(paths[going], random.random(np.count_nonzero(going)))
        done = items < 0
        yield persons[done], paths[done], np.where(going, NO_ITEMS, reasons)[done]
        persons, paths, items = persons[~done], paths[~done], items[~done]
        if not len(persons):
            return
        rows = pool.draw(items, cells[persons], weights[persons], random.random(len(persons)))
        branches, paths = np.unique(paths * pool.skip_row + rows, return_inverse=True)
        parents, rows = np.divmod(branches, pool.skip_row)
        cohort.advance(parents, pool.row_items[rows], rows)


def _rationed(left: Ints, rules: Rules, n: int, random: np.random.Generator) -> Bools:
    """(n, J) closed items, such that each is open to only as many persons as it has showings `left`."""
    closed, scarce = (
        np.zeros((n, len(left)), bool),
        random.permutation(np.flatnonzero((left < n) & ~rules.barred)),
    )
    scarce = scarce[rules.areas[scarce].argsort(kind="stable")]
    # Dealing the places out in turn leaves every person the same number of open items in each area.
    starts = left[scarce].cumsum()
    closed[:, scarce] = (starts - 1 - np.arange(n)[:, None]) % n >= left[scarce]
    return closed


def _persons(pool: Pool, rules: Rules, n: int | None, theta: Any, random: np.random.Generator) -> Floats:
    """The true thetas."""
    if theta is not None:
        if n is not None:
            raise ModelError("Both n and theta are given. Give a number of persons, or each one's theta.")
        try:
            theta = np.array(theta, dtype=float).ravel()
        except (TypeError, ValueError):
            theta = np.empty(0)
        low, high = pool.span
        if not len(theta) or not ((low <= theta) & (theta <= high)).all():
            raise ModelError(f"theta must hold a number from {low:.3g} to {high:.3g} for each person.")
        n = len(theta)
    n = _USUAL_PERSONS if n is None else whole_number(n, "n", 1)
    if n > (most := min(_MOST_PERSONS, _MOST_ANSWERS // rules.longest)):
        raise ModelError(
            f"Tests of up to {rules.longest:,} items can be simulated for {most:,} persons, not {n:,}. "
            "Lower n or max_items."
        )
    return draw_trait(pool.model.trait, n, random) if theta is None else np.asarray(theta)
