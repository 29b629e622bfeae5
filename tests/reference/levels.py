"""Simulated persons in clusters, and their likelihood by plain nested sums that share no code with ogive."""

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp
from scipy.stats import norm

THETA = np.linspace(-9, 9, 91)


def simulated(sizes, n_items=6, cluster_sd=0.6, seed=0, categories=2):
    """Items q1, q2, ... and the columns school, x (by person), w (by school) and the true theta."""
    random = np.random.default_rng(seed)
    school = np.repeat(np.arange(len(sizes)), sizes)
    x, w = random.normal(size=len(school)), random.normal(size=len(sizes))[school]
    theta = 0.5 * x - 0.3 * w + cluster_sd * random.normal(size=len(sizes))[school]
    theta += random.normal(size=len(school))
    steps = np.linspace(-1, 1, n_items)[:, None] + np.arange(categories - 1) - (categories - 2) / 2
    above = expit(np.linspace(0.9, 1.5, n_items)[:, None] * (theta[:, None, None] - steps))
    scores = (random.random((len(school), n_items, 1)) < above).sum(axis=2)
    table = pd.DataFrame(scores, columns=[f"q{item + 1}" for item in range(n_items)])
    return table.assign(school=school, x=x, w=w, theta=theta).sample(frac=1, random_state=seed)


def log_answers(table, a, d, theta=THETA):
    """(persons, nodes) for binary items."""
    answers, logits = table.filter(regex=r"^q\d").to_numpy(float), np.outer(a, theta) + np.c_[d]
    return -(answers == 1).dot(np.logaddexp(0, -logits)) - (answers == 0).dot(np.logaddexp(0, logits))


def by_cluster(logs, school, means, sds, cluster_sd, within=1.0, n_effects=31, theta=THETA):
    """Each cluster's rows, the effects, their log weights, and (effects, members, nodes) posteriors."""
    z, spacing = np.linspace(-6, 6, n_effects, retstep=True)
    means, sds, within = (np.broadcast_to(each, len(school)) for each in (means, sds, within))
    for label in np.unique(school):
        rows = np.flatnonzero(school == label)
        gaps = (theta - means[rows, None] - cluster_sd * z[:, None, None]) / sds[rows, None]
        joint = np.exp(logs[rows] - gaps**2 / 2) / sds[rows, None] * norm.pdf(0) * (theta[1] - theta[0])
        totals = joint.sum(axis=2)
        weights = np.log(totals) @ within[rows] - z**2 / 2 + np.log(spacing / np.sqrt(2 * np.pi))
        yield rows, cluster_sd * z, weights, joint / totals[:, :, None]


def cluster_logliks(*arguments, **options):
    return np.array([logsumexp(weights) for _, _, weights, _ in by_cluster(*arguments, **options)])


def prior_of(fit, table):
    """Each person's prior mean and SD, and the SD of the clusters' effects."""
    known = fit.model.conditioning
    groups = 0 if fit.data.group is None else fit.data.group.codes
    added = table[list(known.coefficients)].to_numpy(float) @ np.array([*known.coefficients.values()])
    return np.array(known.intercepts)[groups] + added, np.array(known.residual_sds)[groups], known.cluster_sd
