"""Simulated responses and the common log-likelihood, in code that no contender shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logsumexp, softmax

from benchmarks.workloads import Workload, item_models

# In units of the trait's SD. The spacing, 0.025, is a quarter of the posterior SD on 400 items.
NODES = np.linspace(-8, 8, 641)
BINARY = ("rasch", "2pl", "3pl", "4pl", "lpe")
UNIT_SLOPES = ("rasch", "pcm", "rsm")
# A focal group is IMPACT lower, and finds every fifth item SHIFT harder.
IMPACT, SHIFT = 0.5, 0.6


@dataclass(frozen=True)
class Parameters:
    """P(response > k) = c + (u - c) logistic(a (theta - b[k])), with theta ~ N(0, sd)."""

    a: ArrayLike
    b: ArrayLike
    c: ArrayLike = 0.0
    u: ArrayLike = 1.0
    sd: float = 1.0


def chances(item: dict, theta: np.ndarray) -> np.ndarray:
    """(categories, len(theta)) for an item given by one of three sets of parameters.

    `slopes` and `intercepts` of each option; `a` and adjacent-category `steps`; or `a` and `b`, with any of
    `c`, `u` and `s`, for P(response > k) = c + (u - c) logistic(a (theta - b[k])) ** s.
    """
    if "slopes" in item:
        return softmax(np.outer(item["slopes"], theta) + np.reshape(item["intercepts"], (-1, 1)), axis=0)
    logits = item["a"] * (theta - np.reshape(item["steps" if "steps" in item else "b"], (-1, 1)))
    if "steps" in item:
        return softmax(np.vstack([0 * theta, logits.cumsum(axis=0)]), axis=0)
    c, u = item.get("c", 0), item.get("u", 1)
    return -np.diff(c + (u - c) * expit(logits) ** item.get("s", 1), axis=0, prepend=1, append=0)


def true_items(workload: Workload, rng: np.random.Generator) -> list[dict]:
    size, model = workload.items, workload.model
    steps = rng.uniform(0.6, 1.2, (size, workload.categories - 1)).cumsum(axis=1)
    steps -= steps.mean(axis=1, keepdims=True)
    location = rng.normal(0, 1 if workload.categories == 2 else 0.5, (size, 1)).clip(-2.5, 2.5)
    columns = {
        "a": np.ones(size) if model in UNIT_SLOPES else rng.lognormal(0.2, 0.3, size),
        "b": location + (steps[0] if model == "rsm" else steps),
    }
    if model in ("3pl", "4pl"):
        columns["c"] = rng.uniform(0.1, 0.3, size)
    if model == "4pl":
        columns["u"] = rng.uniform(0.88, 0.99, size)
    if model == "lpe":
        columns["s"] = rng.lognormal(0, 0.5, size)

    def item(row: dict, model: str) -> dict:
        if model in ("gpcm", "pcm", "rsm"):
            return {"a": row["a"], "steps": row["b"]}
        if model == "nominal":
            slopes = np.r_[0, rng.uniform(-0.5, 1, workload.categories - 2), 1.5] * row["a"]
            return {"slopes": slopes, "intercepts": rng.normal(0, 0.5, workload.categories)}
        return row | {"b": row["b"].mean()} if model in BINARY else row

    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return list(map(item, rows, item_models(model, size)))


def simulate(workload: Workload, seed: int = 0) -> np.ndarray:
    """Complete responses, persons x items, as int8."""
    rng = np.random.default_rng(seed)
    items = true_items(workload, rng)
    theta = rng.normal(0, 1.2 if workload.model in UNIT_SLOPES else 1, workload.persons)
    focal = workload.grouped * (np.arange(len(theta)) >= len(theta) // 2)
    passed = (
        rng.random(len(theta))
        < chances(item, theta - focal * (IMPACT + SHIFT * (place % 5 == 4)))[:0:-1].cumsum(axis=0)
        for place, item in enumerate(items)
    )
    return np.column_stack([each.sum(axis=0, dtype=np.int8) for each in passed])


def log_likelihood(responses: np.ndarray, items: list[dict], sd: float = 1.0) -> float:
    """The marginal log-likelihood of complete responses, on NODES. `items` are as `chances` takes them."""
    tables = [chances(item, sd * NODES) for item in items]
    table = np.log(np.vstack(tables).clip(1e-300))
    first_rows = np.cumsum([0, *map(len, tables[:-1])])
    log_weights = -(NODES**2) / 2 - logsumexp(-(NODES**2) / 2)
    total = 0.0
    for block in np.array_split(responses, 1 + len(responses) // 2_000):
        chosen = np.zeros((len(block), len(table)))
        np.put_along_axis(chosen, first_rows + block, 1, axis=1)
        joint = chosen @ table + log_weights
        peak = joint.max(axis=1, keepdims=True)
        total += peak.sum() + np.log(np.exp((joint - peak).clip(-50)).sum(axis=1)).sum()
    return float(total)
