"""Shapes of the trait other than the normal."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.datasets import load
from scipy import stats
from scipy.special import expit

import ogive
from ogive.densities.catalogue import density_for

SHAPES = ["ramsay", "davidian-4", "histogram"]
THETA = np.linspace(-8, 8, 161)
RECORDED = json.loads((Path(__file__).parents[1] / "reference" / "mirt" / "densities.json").read_text())


@pytest.fixture(scope="module")
def skewed():
    rng = np.random.default_rng(3)
    theta = (rng.gamma(3, size=3000) - 3) / 3**0.5
    a, b = rng.uniform(1.2, 2.2, 20), np.linspace(-1.3, 2, 20)
    answers = 1.0 * (rng.random((3000, 20)) < expit(a * (theta[:, None] - b)))
    answers[rng.random(answers.shape) < 0.05] = np.nan
    return answers, theta, b


@pytest.fixture(scope="module", params=SHAPES)
def fit(request, skewed):
    return ogive.fit(skewed[0], density=request.param)


def joint(fit, answers, theta):
    """(persons, nodes) the chance of each person's answers and trait, from the public curves alone."""
    chances, weights = fit.model.probabilities(theta), fit.model.density(theta)
    logs = (answers == 1) @ np.log(chances.T) + (answers == 0) @ np.log1p(-chances.T)
    return np.exp(logs) * weights / weights.sum()


def nodes(fit):
    return THETA if "histogram" in fit.method else np.linspace(-9, 9, 1801)


def test_a_skewed_trait_is_found_on_a_standardised_scale(fit, skewed):
    theta = nodes(fit)
    weights = fit.model.density(theta) * (theta[1] - theta[0])
    assert fit.converged
    assert [weights @ theta**power for power in range(3)] == pytest.approx([1, 0, 1], abs=2e-3)
    assert fit.latent.loc["all", "skewness"] == pytest.approx(weights @ theta**3, abs=0.01)
    found, assumed = (
        stats.wasserstein_distance(theta, skewed[1], w) for w in (weights, stats.norm.pdf(theta))
    )
    assert found < 0.8 * assumed
    assert fit.shape_test["chi2"] > 100
    normal = ogive.fit(skewed[0])
    assert np.abs(fit.items["b"] - skewed[2]).mean() < 0.7 * np.abs(normal.items["b"] - skewed[2]).mean()
    assert ogive.compare(normal, fit).iloc[1][["chi2", "df", "p"]].to_dict() == pytest.approx(fit.shape_test)


def test_likelihood_and_scores_equal_brute_force(fit, skewed):
    theta = nodes(fit)
    table = joint(fit, skewed[0], theta)
    assert fit.loglik == pytest.approx(np.log(table.sum(axis=1)).sum(), abs=0.01)
    posterior = table / table.sum(axis=1, keepdims=True)
    scores = ogive.score(fit)
    assert scores["theta"].to_numpy() == pytest.approx(posterior @ theta, abs=1e-3)
    assert scores["se"].to_numpy() == pytest.approx(
        np.sqrt(posterior @ theta**2 - (posterior @ theta) ** 2), abs=1e-3
    )
    modes = ogive.score(fit, method="map")["theta"].to_numpy()
    assert np.quantile(np.abs(modes - theta[posterior.argmax(axis=1)]), 0.995) < 0.007


def test_the_shape_is_saved_and_simulated(fit, skewed, tmp_path):
    fit.model.save(tmp_path / "model.json")
    model = ogive.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(ogive.score(model, skewed[0]), ogive.score(fit))
    totals = ogive.simulate(model, 20_000).sum(axis=1)
    assert stats.skew(totals) == pytest.approx(stats.skew(np.nanmean(skewed[0], axis=1)), abs=0.1)


@pytest.mark.parametrize("name", SHAPES[:2])
def test_derivatives_of_smooth_densities(name):
    density, rng, at = density_for(name), np.random.default_rng(0), np.linspace(-3, 3, 13)[:, None]
    values = np.hstack([[[0.2, 1.3], [0, 1]], rng.normal(0, 0.05, (2, len(density.shape_names)))])
    counts, nudges = rng.uniform(1, 9, (1, 2, 13)), 1e-3 * np.eye(values.shape[1])

    def total(values):
        return (counts * density.log_table(values, at)).sum(axis=(0, 2))

    first = np.array([total(values + p) - total(values - p) for p in nudges]).T / 2e-3
    second = [
        [sum(s * t * total(values + s * p + t * r) for s in (1, -1) for t in (1, -1)) for p in nudges]
        for r in nudges
    ]
    assert density.scoring(values, at, counts)[0] == pytest.approx(first, rel=1e-3, abs=1e-2)
    assert density.curvature(values, at, counts) == pytest.approx(
        -np.transpose(second) / 4e-6, rel=2e-3, abs=0.1
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("model", ["rasch", "3pl"])
def test_shapes_combine_with_models_and_groups(skewed, shape, model):
    frame = pd.DataFrame(skewed[0][:600, ::2]).add_prefix("q").assign(arm=["x", "y"] * 300)
    data = ogive.read(frame, group="arm" if shape == "ramsay" else None, items="q*")
    fit = ogive.fit(data, model, density=shape)
    assert fit.converged
    assert (
        fit.estimation.solution.point.objective > ogive.fit(data, model).estimation.solution.point.objective
    )
    assert (fit.items["se_b"] > 0).all()


@pytest.mark.parametrize(("name", "shape"), [(name, shape) for name in RECORDED for shape in SHAPES[1:]])
def test_at_least_mirts_likelihood(real_data, name, shape):
    assert ogive.fit(load(real_data, name), density=shape).loglik >= RECORDED[name][shape] - 0.01


@pytest.mark.parametrize(
    ("items", "density", "message"),
    [(20, "davidian-0", "no density called 'davidian-0'"), (3, "ramsay", "not identified.*1 degrees")],
)
def test_refusals(skewed, items, density, message):
    with pytest.raises(ogive.ModelError, match=message):
        ogive.fit(skewed[0][:, :items], density=density)
