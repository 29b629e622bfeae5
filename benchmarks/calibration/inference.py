"""The coverage of 95% intervals, and the size of the tests of Rasch, the trait's shape and clustering."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

import ogive
from benchmarks.calibration.harness import (
    Condition,
    answer,
    draw_items,
    generator,
    rejects,
    sample,
    tabulate,
)

ICC = 0.3
CLUSTERS = 100
"""Or as many as have five persons each."""
BINARY = Condition(300, 8), Condition(1_000, 20)
GRADED = Condition(2_000, 15, missing=0.3, categories=4, effort=0.5)


def fitted(condition, truth, theta, random, **design):
    table = pd.DataFrame(answer(truth, theta, random, condition.missing)).add_prefix("q").assign(**design)
    return ogive.fit(ogive.read(table, **{name: name for name in design}))


def covered(fit, truth):
    """The share of the item parameters whose interval holds the truth."""
    true = {}
    for name, a, locations in zip(fit.model.names, truth.a, truth.b, strict=True):
        true |= {(name, "a"): a, (name, "b"): locations[0]}
        true |= {(name, f"b{step + 1}"): b for step, b in enumerate(locations)}
    intervals = fit.intervals()
    values = [true[key] for key in intervals.index]
    return np.mean((intervals["lower"] <= values) & (values <= intervals["upper"]))


def clusters_of(condition):
    return np.arange(condition.persons) % min(CLUSTERS, condition.persons // 5)


def coverage(condition, seed):
    random, n = generator(condition, seed), condition.persons
    truth, theta = draw_items(condition, random), random.normal(size=n)
    # The abler a person, the likelier to be sampled: up to five times.
    population = random.normal(size=4 * n)
    chance = 0.2 + 0.8 * expit(1.5 * population)
    taken = np.flatnonzero(random.random(4 * n) < chance)[:n]
    clusters = clusters_of(condition)
    nested = np.sqrt(ICC) * random.normal(size=CLUSTERS)[clusters] + np.sqrt(1 - ICC) * theta
    return {
        "Plain": covered(fitted(condition, truth, theta, random), truth),
        "Weights": covered(
            fitted(condition, truth, population[taken], random, weights=1 / chance[taken]), truth
        ),
        "Clusters": covered(clustered := fitted(condition, truth, nested, random, cluster=clusters), truth),
        "ICC found (30)": ogive.design_effects(clustered).icc,
    }


def sizes(condition, seed):
    random = generator(condition, seed)
    truth, theta = draw_items(condition, random), random.normal(size=condition.persons)
    found = {"Rasch against 2PL": np.nan}
    if condition.categories == 2:
        data = answer(replace(truth, a=np.full(condition.items, 1.3)), theta, random, condition.missing)
        found["Rasch against 2PL"] = rejects(ogive.compare(ogive.fit(data, "rasch"), ogive.fit(data))["p"])
    if seed % 4 == 0:
        fit = fitted(condition, truth, theta, random, cluster=clusters_of(condition))
        found["Clusters differ (a quarter of the samples)"] = rejects(ogive.design_effects(fit).p)
    return found


def shape(density):
    return lambda condition, seed: {
        density: rejects(ogive.fit(sample(condition, seed), density=density).shape_test["p"])
    }


def main():
    tabulate(coverage, 200)
    tabulate(sizes, 600)
    tabulate(shape("ramsay"), 200)
    tabulate(shape("davidian-4"), 200, (*BINARY, replace(GRADED, effort=0.15)))
    tabulate(shape("histogram"), 16, (*BINARY, GRADED))
