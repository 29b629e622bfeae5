"""What every part of the calibration study shares: conditions, seeded samples and the table.

def study(condition, seed):
    return {"M2": rejects(ogive.m2(ogive.fit(sample(condition, seed))).p)}

def main():
    tabulate(study, replications=400)
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from benchmarks.truth import Parameters

LEVEL = 0.05


@dataclass(frozen=True)
class Condition:
    persons: int
    items: int
    missing: float = 0.0
    """The share of cells that are missing completely at random."""
    categories: int = 2
    effort: float = 1.0
    """The share of a study's replications that this condition gets: less where a sample is costly."""

    def __str__(self) -> str:
        kind = "binary" if self.categories == 2 else f"graded ({self.categories})"
        missing = f", {self.missing:.0%} missing" if self.missing else ""
        return f"{self.persons:,} x {self.items} {kind}{missing}"


CONDITIONS = (
    Condition(300, 8),
    Condition(300, 20, missing=0.3),
    Condition(1_000, 20),
    Condition(2_000, 60, effort=0.25),
    Condition(5_000, 30, missing=0.3, effort=0.25),
    Condition(50_000, 12, effort=0.25),
    Condition(500, 10, categories=4),
    Condition(2_000, 15, missing=0.3, categories=4, effort=0.5),
)


def draw_items(condition: Condition, random: np.random.Generator) -> Parameters:
    """A 2PL or graded truth. `dataclasses.replace` makes another of it, such as a Rasch model or a 3PL."""
    items = condition.items
    steps = random.uniform(0.6, 1.2, (items, condition.categories - 1)).cumsum(axis=1)
    location = random.normal(0, 0.9 if condition.categories == 2 else 0.5, (items, 1)).clip(-2, 2)
    return Parameters(
        a=random.lognormal(0.3, 0.25, items), b=location + steps - steps.mean(axis=1, keepdims=True)
    )


def answer(truth: Parameters, theta: np.ndarray, random: np.random.Generator, missing: float = 0.0):
    """Persons x items, with NaN for missing, at standardised `theta`: (persons,) or one for each cell."""
    a, c, u = (np.reshape(column, (-1, 1)) for column in (truth.a, truth.c, truth.u))
    b = np.reshape(truth.b, (len(a), -1))
    above = c + (u - c) * expit(a * (truth.sd * theta.reshape(len(theta), -1, 1) - b))
    responses = (random.random((len(theta), len(a), 1)) < above).sum(axis=2, dtype=float)
    if missing:
        responses[random.random(responses.shape) < missing] = np.nan
    return responses


def generator(condition: Condition, seed: int) -> np.random.Generator:
    """A stream of its own for each condition and replication."""
    return np.random.default_rng([seed, condition.persons, condition.items, condition.categories])


def sample(condition: Condition, seed: int) -> np.ndarray:
    """Responses under the true model, with new items in every replication."""
    random = generator(condition, seed)
    truth = draw_items(condition, random)
    return answer(truth, random.normal(size=condition.persons), random, condition.missing)


def rejects(p: ArrayLike) -> float:
    """The share of the p values below LEVEL. Those that are NaN do not count."""
    values = np.ravel(np.asarray(p, dtype=float))
    values = values[~np.isnan(values)]
    return float(np.mean(values < LEVEL)) if len(values) else np.nan


def percentage(shares: ArrayLike) -> str:
    """The mean of one share per replication, with its Monte Carlo standard error."""
    values = np.asarray(shares, dtype=float)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return "n/a"
    return f"{100 * values.mean():.1f} ± {100 * values.std(ddof=1) / np.sqrt(len(values)):.1f}"


def tabulate(
    study: Callable[[Condition, int], Mapping[str, float]],
    replications: int,
    conditions: Iterable[Condition] = CONDITIONS,
    heading: str = "Condition",
) -> None:
    """Print a Markdown table of percentages: a row per condition, a column per share that `study` returns."""
    columns = None
    for condition in conditions:
        results = [study(condition, seed) for seed in range(max(2, round(replications * condition.effort)))]
        if columns is None:
            columns = list(results[0])
            print(
                f"\n| {heading} | Samples | {' | '.join(columns)} |\n| --- |{' --: |' * (len(columns) + 1)}"
            )
        cells = [percentage([result.get(column, np.nan) for result in results]) for column in columns]
        print(f"| {condition} | {len(results):,} | {' | '.join(cells)} |", flush=True)
