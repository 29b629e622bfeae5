"""Simulated responses, and a marginal likelihood written from the definitions with nothing from ogive."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax, logsumexp

import ogive

NODES = np.linspace(-9, 9, 121)


def simulated(n, a, b, *, c=0.0, u=1.0, s=1.0, missing=0.0, theta=None, seed=0):
    """Items q1, q2, ... For ordered items `b` has a row of rising thresholds for each item."""
    rng = np.random.default_rng(seed)
    b = np.asarray(b, dtype=float).reshape(len(b), -1)
    theta = rng.normal(size=n) if theta is None else theta
    above = c + (u - c) * expit(np.reshape(a, (-1, 1)) * (theta[:, None, None] - b)) ** s
    answers = (rng.random((n, len(b), 1)) < above).sum(axis=2).astype(float)
    answers[rng.random(answers.shape) < missing] = np.nan
    return pd.DataFrame(answers, columns=[f"q{item + 1}" for item in range(len(b))])


def base(n=500, items=10, **options):
    return simulated(n, np.linspace(0.8, 2, items), np.linspace(-1.5, 1.5, items), **options)


def ratings(n=400, items=5, **options):
    thresholds = np.linspace(-0.5, 0.5, items)[:, None] + [-1, 0, 1]
    return simulated(n, np.linspace(1, 2, items), thresholds, **options)


MIXED = {"q1": "2pl", "q2": "graded", "q3": "gpcm", "q4": "nominal"}


def uneven(n=400, items=5, **options):
    """Ratings of which q1 has two categories, q2 skips one, and q3 lacks the highest."""
    table = ratings(n, items, **options)
    return table.assign(q1=table["q1"] // 2, q2=table["q2"].replace(2, 1), q3=table["q3"].clip(upper=2))


def quiet_fit(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.OgiveWarning)
        return ogive.fit(*arguments, **options)


def values_of(fit):
    """Every reported estimate, labelled as in `Fit.covariance`."""
    table = fit.model.items.select_dtypes("number")
    values = {key: value for key, value in table.stack().items() if np.isfinite(value)}
    for group, row in fit.latent.iterrows():
        values |= {
            (f"trait in {group}" if fit.data.group else "trait", name): row[name] for name in row.index
        }
    return values


def log_chances(item, theta):
    """(categories, len(theta)) from an item's reported estimates, by name."""

    def numbered(letter):
        return np.array([[item[f"{letter}{k}"]] for k in range(1, 10) if f"{letter}{k}" in item])

    if len(numbered("d")):
        return log_softmax(np.vstack([0 * theta, numbered("a") * theta + numbered("d")]), axis=0)
    logits = item["a"] * (theta - (np.array([[item["b"]]]) if "b" in item else numbered("b")))
    # Only partial credit items report a location beside their steps.
    if "location" in item:
        return log_softmax(np.vstack([0 * theta, logits.cumsum(axis=0)]), axis=0)
    c, u = item.get("c", 0), item.get("u", 1)
    above = c + (u - c) * expit(logits) ** item.get("s", 1)
    return np.log(np.maximum(-np.diff(above, axis=0, prepend=1, append=0), 1e-300))


def person_logliks(answers, values, groups=None, nodes=NODES):
    """Each person's marginal log-likelihood by the rectangle rule."""
    traits = ["trait"] if groups is None else [f"trait in {group}" for group in groups]
    mean, sd = (np.array([[values[trait, name]] for trait in traits]) for name in ("mean", "sd"))
    joint = -0.5 * ((nodes - mean) / sd) ** 2 + np.log((nodes[1] - nodes[0]) / sd / np.sqrt(2 * np.pi))
    by_item = {}
    for (item, name), value in values.items():
        by_item.setdefault(item, {})[name] = value
    codes = answers.to_numpy(float)
    for item, column in zip(answers, codes.T, strict=True):
        if by_item.get(item, {}).keys() & {"b", "b1", "b2", "b3", "d1", "d2", "d3"}:
            table, used = log_chances(by_item[item], nodes), np.unique(column[~np.isnan(column)])
            # On a rating scale an item also has the categories that only other items use.
            labels = used if len(used) == len(table) else np.unique(codes[~np.isnan(codes)])
            joint = joint + np.vstack([table, 0 * nodes])[np.searchsorted(labels, column)]
    return logsumexp(joint, axis=1)


def first_derivatives(function, size, step=1e-4):
    """At zero, with the variables on the last axis."""
    return np.stack([function(move) - function(-move) for move in step * np.eye(size)], axis=-1) / (2 * step)


def second_derivatives(function, size, step=2e-4):
    moves, middle = step * np.eye(size), function(np.zeros(size))
    bends = [function(move) + function(-move) - 2 * middle for move in moves]
    matrix = np.diag(bends)
    for row, column in zip(*np.triu_indices(size, 1), strict=True):
        move = moves[row] + moves[column]
        both = function(move) + function(-move) - 2 * middle
        matrix[row, column] = matrix[column, row] = (both - bends[row] - bends[column]) / 2
    return matrix / step**2
