"""How often each DIF method, at its defaults, flags clean and shifted items, and the size of its test."""

from dataclasses import replace

import numpy as np
import pandas as pd

import ogive
from benchmarks.calibration.harness import Condition, answer, draw_items, generator, rejects, tabulate
from benchmarks.truth import IMPACT, SHIFT

METHODS = {"lr": "LR", "wald": "Wald", "mh": "MH", "logistic": "Logistic"}
CONDITIONS = (
    Condition(2_000, 20),
    Condition(2_000, 40, effort=0.5),
    Condition(2_000, 30, missing=0.3, effort=0.5),
    Condition(2_000, 10, categories=4, effort=0.5),
    Condition(500, 20),
)


def two_groups(condition, seed, shifted):
    """Equal groups, the focal one IMPACT lower and finding the `shifted` items SHIFT harder."""
    random = generator(condition, seed)
    truth, n = draw_items(condition, random), condition.persons // 2
    harder = replace(truth, b=truth.b + SHIFT * shifted[:, None])
    reference = answer(truth, random.normal(0, 1, n), random, condition.missing)
    focal = answer(harder, random.normal(-IMPACT, 1, n), random, condition.missing)
    table = pd.DataFrame(np.vstack([reference, focal])).add_prefix("item")
    return ogive.read(table.assign(group=np.repeat([0, 1], n)), group="group")


def flags(condition, seed):
    shifted = np.arange(condition.items) % 5 == 4
    data, shares = two_groups(condition, seed, shifted), {}
    for method, name in METHODS.items():
        flagged = ogive.dif(data, method=method)["flagged"].to_numpy(bool)
        shares |= {f"{name} clean": flagged[~shifted].mean(), f"{name} shifted": flagged[shifted].mean()}
    return shares


def size(condition, seed):
    data = two_groups(condition, seed, np.zeros(condition.items))
    return {name: rejects(ogive.dif(data, method=method)["p"]) for method, name in METHODS.items()}


def main(replications=100):
    print(
        f"\nItems flagged (%), with groups {IMPACT} SD apart and a fifth of the items {SHIFT} harder for one."
    )
    tabulate(flags, replications, CONDITIONS)
    print(f"\nUnadjusted p under 0.05 (%), with groups {IMPACT} SD apart and no DIF.")
    tabulate(size, replications, CONDITIONS)
