"""Models for tests, and their curves written straight from the textbook formulas."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

from ogive import Model

CHECKLIST = pd.DataFrame(
    {
        "a": [0.9064023, 0.9564745, 2.0033904, 1.3088886, 0.5822952, 1.9942705, 1.6055738, 1.5834780],
        "b": [-1.4114587, -0.6543111, 0.1454668, -0.2059688, 0.8383392, 0.5030995, 1.0560889, 1.5656170],
    },
    index=[f"q{number}" for number in range(1, 9)],
)
KINDS = ["2pl", "3pl", "4pl", "graded", "mixed"]


def random_table(kind, n_items=12, seed=0):
    """Item parameters of one kind. The second item runs backward."""
    if kind == "mixed":
        parts = [random_table(each, n_items // 4, seed + 1 + place) for place, each in enumerate(KINDS[:4])]
        return pd.concat(parts).sample(frac=1, random_state=seed).assign(status="ok")
    random = np.random.default_rng(seed)
    a, b = random.uniform(0.7, 2.5, n_items), random.uniform(-1.5, 1.5, n_items)
    a[1] *= -1
    columns = {"a": a, "b": b}
    if kind in ("3pl", "4pl"):
        columns["c"] = random.uniform(0.05, 0.25, n_items)
    if kind == "4pl":
        columns["u"] = random.uniform(0.85, 0.99, n_items)
    if kind == "graded":
        steps = np.sign(a) * random.uniform(0.3, 1.0, (2, n_items))
        columns = {"a": a, "b1": b - steps[0], "b2": b, "b3": b + steps[1]}
        columns["b3"][0] = np.nan
    return pd.DataFrame(columns, index=[f"{kind}_{item}" for item in range(n_items)])


def model_from(table, **options):
    return Model.from_items(table, family="graded" if "b1" in table else None, **options)


def chances(item, theta):
    """(categories, len(theta)) for one row of a table, as a dict."""
    item = {name: value for name, value in item.items() if not pd.isna(value)}
    if "b" in item:
        c, u, logit = item.get("c", 0), item.get("u", 1), item["a"] * (theta - item["b"])
        return np.array([1 - u + (u - c) * expit(-logit), c + (u - c) * expit(logit)])
    logits = [np.inf, *(item["a"] * (theta - item[b]) for b in ("b1", "b2", "b3") if b in item), -np.inf]
    # Each difference is taken on the side where it does not round to zero.
    return np.array(
        [
            np.where(lower > 0, expit(-lower) - expit(-upper), expit(upper) - expit(lower))
            for upper, lower in pairwise(logits)
        ]
    )


def information(item, theta, step=1e-4):
    rise = (chances(item, theta + step) - chances(item, theta - step)) / (2 * step)
    return (rise**2 / chances(item, theta)).sum(axis=0)
