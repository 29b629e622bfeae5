"""Simulated responses on several factors, and their likelihood written from the definitions."""

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp


def scales(count, size):
    """A dict from each of `count` factors to its `size` items."""
    return {f"f{k}": [f"q{item}" for item in range(k * size, (k + 1) * size)] for k in range(count)}


def simulated(n, count=2, size=5, correlation=0.4, categories=2, seed=0):
    """Graded items that each follow one of `scales(count, size)`."""
    random = np.random.default_rng(seed)
    common, own = random.normal(size=(n, 1)), random.normal(size=(n, count))
    traits = np.repeat(correlation**0.5 * common + (1 - correlation) ** 0.5 * own, size, axis=1)
    lines = traits * np.tile(np.linspace(1.2, 2, size), count) + random.logistic(size=traits.shape)
    cuts = np.cos(np.arange(count * size))[:, None] + 1.3 * (np.arange(1, categories) - categories / 2)
    return pd.DataFrame((lines[:, :, None] > cuts).sum(axis=2) * 1.0).add_prefix("q")


def log_likelihood(model, data, nodes=61, group=None):
    """Of 2PL and graded items scored from 0, from a model's tables alone, on a square grid out to 7 SDs."""
    model = model.in_group(group)
    table, (means, sds) = model.slope_intercept(), model.latent.to_numpy().reshape(-1, 2).T
    z = np.stack(np.meshgrid(*[np.linspace(-7, 7, nodes)] * len(sds)), axis=-1).reshape(-1, len(sds))
    theta = means + z @ np.linalg.cholesky(model.factor_correlation).T * sds
    patterns = data.fillna(-1).astype(int).value_counts().reset_index()
    prior = -(z**2).sum(axis=1) / 2
    total = np.tile(prior - logsumexp(prior), (len(patterns), 1))
    for name, row in table.iterrows():
        intercepts = row.filter(regex=r"^d\d*$").dropna().to_numpy()
        above = expit(
            theta @ row.filter(regex="^a_").to_numpy() + np.r_[np.inf, intercepts, -np.inf][:, None]
        )
        total += np.log(np.vstack([above[:-1] - above[1:], np.ones(len(z))]) + 1e-300)[patterns[name]]
    return patterns["count"] @ logsumexp(total, axis=1)
