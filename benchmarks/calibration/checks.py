"""The verdicts of `ogive.check`: under the true model, with one planted fault, and with trivial misfit.

A planted fault gives the responses, the finding that should notice, and a test of the items that it names.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import ogive
from benchmarks.calibration.harness import CONDITIONS, Condition, answer, draw_items, generator, tabulate

ASSUMPTIONS = ("one_trait", "local_independence", "curve_shape", "normal_trait", "independent_observations")
CLUSTER_SIZE = 20


def framed(responses, **columns):
    names = [f"q{item}" for item in range(responses.shape[1])]
    return ogive.read(
        pd.DataFrame(responses, columns=names).assign(**columns), **{role: role for role in columns}
    )


def clusters(condition, random, icc=0.3):
    """The trait has this intraclass correlation."""
    cluster = np.arange(condition.persons) // CLUSTER_SIZE
    theta = icc**0.5 * random.normal(size=cluster[-1] + 1)[cluster]
    theta += (1 - icc) ** 0.5 * random.normal(size=condition.persons)
    responses = answer(draw_items(condition, random), theta, random, condition.missing)
    return framed(responses, cluster=cluster), "independent_observations", set()


def two_traits(condition, random, correlation=0.4):
    """Alternate items follow one trait or the other. Either half may be named."""
    traits = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], condition.persons)
    theta = traits[:, np.arange(condition.items) % 2]
    responses = answer(draw_items(condition, random), theta, random, condition.missing)
    return framed(responses), "one_trait", {f"q{item}" for item in range(0, condition.items, 2)}


def near_duplicate(condition, random, copied=None):
    """From 60% to 98% of persons repeat their first answer as their second."""
    truth = draw_items(condition, random)
    responses = answer(truth, random.normal(size=condition.persons), random, condition.missing)
    repeats = random.random(condition.persons) < (copied or random.uniform(0.6, 0.98))
    responses[repeats, 1] = responses[repeats, 0]
    return framed(responses), "local_independence", {"q0", "q1"}


def non_monotone(condition, random):
    """The first item's curve peaks within one SD of the mean."""
    theta = random.normal(size=condition.persons)
    responses = answer(draw_items(condition, random), theta, random, condition.missing)
    responses[:, 0] = random.random(len(theta)) < expit(1.2 - (theta - random.uniform(-1, 1)) ** 2)
    return framed(responses), "curve_shape", {"q0"}


def skewed(condition, random, skewness=1.5):
    """A gamma distribution, to the left or to the right."""
    shape = 4 / skewness**2
    theta = random.choice([-1, 1]) * (random.gamma(shape, size=condition.persons) - shape) / shape**0.5
    responses = answer(draw_items(condition, random), theta, random, condition.missing)
    return framed(responses), "normal_trait", set()


FAULTS = (two_traits, near_duplicate, non_monotone, skewed, clusters)
TRIVIAL = (
    partial(two_traits, correlation=0.95),
    partial(near_duplicate, copied=0.05),
    partial(skewed, skewness=0.3),
    partial(clusters, icc=0.01),
)


def found(fault, condition, seed):
    """Whether the right finding leaves "ok" and names the culprits, with at most one in ten items wrong."""
    data, assumption, culprits = fault(condition, generator(condition, seed))
    finding = ogive.check(ogive.fit(data))[assumption]
    named = set(finding.items)
    if fault is two_traits:
        wrong = len(named ^ culprits)
        right = min(wrong, condition.items - wrong) <= condition.items // 10
    else:
        right = culprits <= named and len(named - culprits) <= condition.items // 10
    return finding.verdict in ("caution", "violated") and right


def true_model(condition, seed):
    """A third of the samples have clusters that mean nothing, and a third such clusters and weights too."""
    random = generator(condition, seed)
    truth = draw_items(condition, random)
    responses = answer(truth, random.normal(size=condition.persons), random, condition.missing)
    design = {"cluster": np.arange(condition.persons) // CLUSTER_SIZE} if seed % 3 else {}
    if seed % 3 == 2:
        design["weights"] = random.lognormal(0, 0.5, condition.persons)
    verdicts = {
        name: each.verdict for name, each in ogive.check(ogive.fit(framed(responses, **design))).items()
    }
    violated = {name: np.nan if each == "untested" else each == "violated" for name, each in verdicts.items()}
    return violated | {"any caution": "caution" in verdicts.values()}


def planted(condition, seed):
    return {fault.__name__: found(fault, condition, seed) for fault in FAULTS}


def trivial(condition, seed):
    results = {
        fault.func.__name__: ogive.check(ogive.fit(fault(condition, generator(condition, seed))[0]))
        for fault in TRIVIAL
    }
    return {
        name: any(each.verdict == "violated" for each in found.values()) for name, found in results.items()
    }


def main():
    tabulate(true_model, 80, CONDITIONS, "True model: % violated")
    lengths = [Condition(2_000, 10), Condition(2_000, 20), Condition(2_000, 40, effort=0.6)]
    tabulate(planted, 50, lengths, "One fault: % found")
    tabulate(trivial, 5, [Condition(50_000, 20)], "Trivial misfit: % with any violated")
