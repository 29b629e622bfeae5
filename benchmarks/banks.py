"""Simulated item banks, in which each person answers a few items."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ogive.arrays import Floats, Ints


@dataclass(frozen=True)
class Bank:
    answers: csr_array[Any]
    a: Floats
    b: Floats


def simulated_bank(
    n_persons: int,
    n_items: int,
    length: int,
    design: str = "even",
    *,
    guessing: float = 0.0,
    n_categories: int = 2,
    seed: int = 0,
) -> Bank:
    """The `design` is "even", "uneven" in both items' and persons' numbers of answers, or "adaptive"."""
    random = np.random.default_rng(seed)
    a, b = random.lognormal(0.1, 0.3, n_items), np.sort(random.normal(size=n_items))
    steps = np.linspace(-1, 1, n_categories + 1)[1:-1] * 1.5
    pieces = []
    for start in range(0, n_persons, 20_000):
        theta = random.normal(size=min(20_000, n_persons - start))

        def scores(persons: Ints, items: Ints, theta: Floats = theta) -> Ints:
            logits = a[items] * (theta[persons] - b[items] - steps[:, None])
            reached = random.random(len(items)) < guessing + (1 - guessing) / (1 + np.exp(-logits))
            return np.asarray(reached.sum(axis=0, dtype=np.int8))

        if design == "adaptive":
            persons, items, given = _adaptive(random, b, len(theta), length, scores)
        else:
            persons, items = (_even if design == "even" else _uneven)(random, len(theta), n_items, length)
            given = scores(persons, items)
        keys, firsts = np.unique(persons * n_items + items, return_index=True)
        pieces.append((given[firsts], (keys % n_items).astype(np.int32), np.bincount(keys // n_items)))
    given, items, lengths = map(np.concatenate, zip(*pieces, strict=True))
    starts = np.r_[0, lengths.cumsum()].astype(np.int32)
    return Bank(csr_array((given, items, starts), shape=(n_persons, n_items)), a, b)


def _even(random: np.random.Generator, n_persons: int, n_items: int, length: int) -> tuple[Ints, Ints]:
    """Exactly `length` different items for each person."""
    items = np.sort(random.integers(n_items - length + 1, size=(n_persons, length))) + np.arange(length)
    items = (items + random.integers(n_items, size=(n_persons, 1))) % n_items
    return np.arange(n_persons).repeat(length), items.ravel()


def _uneven(random: np.random.Generator, n_persons: int, n_items: int, length: int) -> tuple[Ints, Ints]:
    """Log-normal numbers of draws from Zipf's law, in which popularity has nothing to do with difficulty."""
    lengths = random.lognormal(np.log(length) - 0.8, 1.27, n_persons).clip(1, 4000).astype(int)
    popularity = 1 / (np.random.default_rng(0).permutation(n_items) + 10.0) ** 1.8
    items = random.choice(n_items, lengths.sum(), p=popularity / popularity.sum())
    return np.arange(n_persons).repeat(lengths), items


def _adaptive(
    random: np.random.Generator, b: Floats, n_persons: int, length: int, scores: Any
) -> tuple[Ints, Ints, Ints]:
    """Each item lies near a running level, which a right answer raises and a wrong one lowers."""
    persons, level, asked = np.arange(n_persons), np.zeros(n_persons), np.empty((0, n_persons), int)
    answers = []
    for step in range(length):
        items = b.searchsorted(level + random.normal(0, 0.5, n_persons)).clip(max=len(b) - 1)
        while (again := (asked == items).any(axis=0)).any():
            items[again] = (items[again] + random.integers(-30, 31, again.sum())) % len(b)
        asked = np.vstack([asked, items])
        answers.append(scores(persons, items))
        level += np.where(answers[-1] > 0, 1, -1) * 2 / (step + 3)
    return np.tile(persons, length), asked.ravel(), np.concatenate(answers)
