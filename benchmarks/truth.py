"""Simulated responses and the common log-likelihood, in code that no contender shares."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logsumexp

from benchmarks.workloads import Workload

# In units of the trait's SD. The spacing, 0.025, is a quarter of the posterior SD on 400 items.
NODES = np.linspace(-8, 8, 641)


@dataclass(frozen=True)
class Parameters:
    """P(response > k) = c + (u - c) logistic(a (theta - b[k])), with theta ~ N(0, sd)."""

    a: ArrayLike
    b: ArrayLike
    c: ArrayLike = 0.0
    u: ArrayLike = 1.0
    sd: float = 1.0

    def above(self, z: np.ndarray) -> np.ndarray:
        """P(response > k) at standardised trait values, as (items, thresholds, len(z))."""
        a, c, u = (np.reshape(column, (-1, 1, 1)) for column in (self.a, self.c, self.u))
        b = np.reshape(self.b, (len(a), -1, 1))
        return c + (u - c) * expit(a * (self.sd * z - b))


def simulate(workload: Workload, seed: int = 0) -> np.ndarray:
    """Complete responses, persons x items, as int8."""
    rng = np.random.default_rng(seed)
    items, model = workload.items, workload.model
    steps = rng.uniform(0.6, 1.2, (items, workload.categories - 1)).cumsum(axis=1)
    location = rng.normal(0, 1 if workload.categories == 2 else 0.5, (items, 1)).clip(-2.5, 2.5)
    truth = Parameters(
        a=np.ones(items) if model == "rasch" else rng.lognormal(0.2, 0.3, items),
        b=location + steps - steps.mean(axis=1, keepdims=True),
        c=rng.uniform(0.1, 0.3, items) if model in ("3pl", "4pl") else 0.0,
        u=rng.uniform(0.88, 0.99, items) if model == "4pl" else 1.0,
        sd=1.2 if model == "rasch" else 1.0,
    )
    above = truth.above(rng.normal(size=workload.persons))
    passed = rng.random((items, 1, workload.persons)) < above
    return np.ascontiguousarray(passed.sum(axis=1).T, dtype=np.int8)


def log_likelihood(responses: np.ndarray, estimates: Parameters) -> float:
    """The marginal log-likelihood of complete responses, on NODES."""
    above = estimates.above(NODES)
    edge = np.ones_like(above[:, :1])
    probabilities = -np.diff(np.concatenate([edge, above, 0 * edge], axis=1), axis=1)
    table = np.log(probabilities.clip(1e-300)).reshape(-1, len(NODES))
    log_weights = -(NODES**2) / 2 - logsumexp(-(NODES**2) / 2)
    total = 0.0
    for block in np.array_split(responses, 1 + len(responses) // 2_000):
        chosen = block[:, :, None] == np.arange(probabilities.shape[1])
        joint = chosen.reshape(len(block), -1).astype(float) @ table + log_weights
        peak = joint.max(axis=1, keepdims=True)
        total += peak.sum() + np.log(np.exp((joint - peak).clip(-50)).sum(axis=1)).sum()
    return float(total)
