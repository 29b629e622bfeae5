"""Parallel analysis: how often it finds one factor under one trait, and the right groups under two."""

from dataclasses import replace
from functools import partial

import numpy as np

import ogive
from benchmarks.calibration.harness import CONDITIONS, Condition, answer, draw_items, generator, tabulate

PLANTED = (
    Condition(2_000, 8),
    Condition(2_000, 20),
    Condition(2_000, 20, missing=0.3),
    Condition(2_000, 60, effort=0.5),
    Condition(2_000, 12, categories=4),
)


def says_one(condition, truth, theta, random):
    return ogive.parallel_analysis(answer(truth, theta, random, condition.missing)).n_factors == 1


def one_trait(condition, seed):
    random = generator(condition, seed)
    truth, theta = draw_items(condition, random), random.normal(size=condition.persons)
    verdict = partial(says_one, condition, random=random)
    # Half of the items very easy and half very hard: what makes difficulty factors.
    apart = replace(truth, b=truth.b / 3 + np.resize([-2.0, 2.0], (condition.items, 1)))
    found = {"2PL or graded": verdict(truth, theta), "Extreme items": verdict(apart, theta)}
    guessing = {"3PL": replace(truth, c=0.2), "3PL, extreme": replace(apart, c=0.2)}
    found |= {
        name: verdict(each, theta) if condition.categories == 2 else np.nan for name, each in guessing.items()
    }
    return found | {"Skewed trait": verdict(truth, (random.gamma(4, size=condition.persons) - 4) / 2)}


def two_traits(condition, seed):
    random = generator(condition, seed)
    truth, side, found = draw_items(condition, random), np.arange(condition.items) % 2, {}
    for correlation in 0.4, 0.7:
        theta = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], condition.persons)
        result = ogive.parallel_analysis(answer(truth, theta[:, side], random, condition.missing))
        right = {result.data.items[0::2], result.data.items[1::2]}
        found[f"Two, r = {correlation}"] = result.n_factors == 2
        found[f"Right groups, r = {correlation}"] = set(result.item_groups) == right
    return found


def main():
    tabulate(one_trait, 200, (*CONDITIONS, Condition(50_000, 60, effort=0.04)))
    tabulate(two_traits, 100, PLANTED)
