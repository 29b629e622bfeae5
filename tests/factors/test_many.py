"""Nodes adapted to each person, against the lattice and brute force; and scores on several factors."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats
from threadpoolctl import threadpool_limits

import ogive
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.factors import integration
from ogive.estimation.factors.adaptive import answers
from ogive.estimation.factors.adaptive.rule import rule_of


def simulated(n, n_factors, length, categories=2, missing=0.0, first_slope=1.5):
    """Answers to `length` items on each factor, all correlated 0.4; the factors' items; the slopes."""
    random, size = np.random.default_rng(n), n_factors * length
    slopes = np.r_[first_slope, random.uniform(1, 2, size - 1)]
    theta = random.multivariate_normal(np.zeros(n_factors), 0.4 + 0.6 * np.eye(n_factors), n)
    latent = theta.repeat(length, axis=1) * slopes + random.logistic(
        random.normal(0, 0.7, size), 1, (n, size)
    )
    scores = np.digitize(latent, 1.5 * (np.arange(1, categories) - categories / 2))
    table = pd.DataFrame(scores).add_prefix("q").mask(random.random((n, size)) < missing)
    return table, {f"f{k}": list(own) for k, own in enumerate(np.split(table.columns, n_factors))}, slopes


def log_posterior(model, row, theta):
    """By brute force, at (points, factors) `theta`, where every factor has mean 0 and SD 1."""
    seen = np.flatnonzero(row.notna())
    chances = model.category_probabilities(theta)[:, seen, row.to_numpy()[seen].astype(int)]
    return np.log(chances).sum(axis=1) + stats.multivariate_normal(cov=model.factor_correlation).logpdf(theta)


@pytest.fixture(scope="module")
def four():
    table, factors, _ = simulated(200, 4, 4, categories=3, missing=0.1)
    return table, factors, ogive.fit(table, factors=factors)


@pytest.mark.parametrize("size", [2, 5, 8])
def test_the_rule_integrates_a_shifted_normal(size):
    rule = rule_of(size, 1024)
    density = stats.multivariate_normal(np.full(size, 0.1), 0.9).logpdf(rule.basis[1:].T)
    assert np.exp(density + rule.log_volumes).sum() == pytest.approx(1, abs=2e-4)


@pytest.mark.parametrize("case", ["exploratory", "3pl", "weighted groups"])
def test_it_equals_the_lattice(case, monkeypatch):
    table, factors, _ = simulated(300, 2, 5, 3 if case == "weighted groups" else 2, missing=0.1)
    data, model = table, "3pl" if case == "3pl" else "auto"
    if case == "weighted groups":
        table = table.assign(g=np.arange(300) % 2, w=1 + np.arange(300) % 3)
        data = ogive.read(table, group="g", weights="w")
        model = {f"q{j}": "gpcm" if j % 2 else "graded" for j in range(10)}
    found = []
    for most in 1e9, 0:
        monkeypatch.setattr(integration, "MOST_SHARED_NODES", most)
        fit = ogive.fit(data, model, factors=2 if case == "exploratory" else factors)
        found.append((fit, fit.items.select_dtypes("number"), ogive.score(fit)))
    (lattice, items, scores), (adapted, own_items, own_scores) = found
    assert "grid" in lattice.integration
    assert "adaptive" in adapted.integration
    assert adapted.loglik == pytest.approx(lattice.loglik, abs=0.02)
    np.testing.assert_allclose(own_items, items, rtol=0.02, atol=0.01)
    np.testing.assert_allclose(own_scores, scores, atol=0.01)


@pytest.mark.parametrize("n_factors", [6, 8])
def test_many_factors_are_recovered(n_factors):
    table, factors, slopes = simulated(400, n_factors, 4, categories=4)
    fit = ogive.fit(table, factors=factors)
    errors = (fit.items["a"] - slopes) / fit.items["se_a"]
    between = ((fit.factor_correlation - 0.4) / fit.factor_correlation_se).to_numpy()
    assert fit.converged
    assert fit.integration_error < 1
    assert 0.6 < np.sqrt(np.mean(errors**2)) < 1.4
    assert 0.5 < np.sqrt(np.nanmean(between**2)) < 1.5


def test_blocks_threads_and_storage_change_nothing(four, monkeypatch):
    table, factors, fit = four
    monkeypatch.setattr(answers, "_MOST_PERSONS", 70)
    scores = table.to_numpy()
    stored = sparse.coo_array((scores[scores >= 0], np.nonzero(scores >= 0)), shape=scores.shape)
    data = ogive.read(stored)
    with threadpool_limits(2):
        other = ogive.fit(
            data, factors=dict(zip(factors, np.reshape(data.items, (4, 4)).tolist(), strict=True))
        )
    assert other.loglik == pytest.approx(fit.loglik, abs=1e-6)
    np.testing.assert_allclose(other.items[["a", "se_a"]], fit.items[["a", "se_a"]], rtol=1e-4)


def test_the_likelihood_ignores_the_order_of_rows(four):
    estimation = four[2].estimation
    own, parameters = estimation.likelihood, estimation.solution.parameters
    cells = own.indicators.cells
    found = []
    for rows in np.arange(cells.shape[0]), np.random.default_rng(0).permutation(cells.shape[0]):
        indicators = Indicators(cells.take_persons(rows), own.indicators.sets)
        likelihood = type(own)(indicators, own.trait, own.effort)
        grid = likelihood.first_grid(parameters, estimation.values)
        found.append(likelihood.evaluate(parameters, estimation.values, grid).loglik)
    assert found[0] == found[1]


@pytest.mark.parametrize("method", ["eap", "map"])
def test_a_score_depends_on_no_other_row(four, method):
    table, _, fit = four
    together = ogive.score(fit, pd.concat([table[:20], table[:1] * np.nan], ignore_index=True), method)
    np.testing.assert_allclose(ogive.score(fit, table[7:8], method), together[7:8], atol=1e-9)
    assert together.iloc[-1].isna().all()


def test_means_and_draws_match_brute_force(four):
    table, _, fit = four
    nodes = np.stack(np.meshgrid(*[np.linspace(-4.5, 4.5, 15)] * 4), axis=-1).reshape(-1, 4)
    chances = np.exp(log_posterior(fit.model, table.iloc[0], nodes))
    mean, covariance = np.average(nodes, 0, chances), np.cov(nodes.T, aweights=chances, ddof=0)
    expected = np.column_stack([mean, covariance.diagonal() ** 0.5]).ravel()
    np.testing.assert_allclose(ogive.score(fit, table[:1]).iloc[0], expected, atol=0.002)
    draws = ogive.plausible_values(fit, 4000, table[:1])
    assert list(draws.columns[[0, -1]]) == ["pv1_f0", "pv4000_f3"]
    np.testing.assert_allclose(draws.to_numpy().reshape(4, -1).mean(axis=1), mean, atol=0.04)
    np.testing.assert_allclose(np.cov(draws.to_numpy().reshape(4, -1)), covariance, atol=0.04)
    assert ogive.plausible_values(fit, 2, table[:3]).equals(ogive.plausible_values(fit, 2, table[:3]))


@pytest.mark.parametrize("nested", [False, True])
def test_modes_match_an_optimiser(four, nested):
    table, factors, fit = four
    fit = ogive.fit(table, factors=ogive.Bifactor(factors)) if nested else fit
    size = len(fit.model.factors)

    def depth(theta):
        return -log_posterior(fit.model, table.iloc[0], theta[None])[0]

    mode, steps = optimize.minimize(depth, np.zeros(size)).x, 1e-3 * np.eye(size)
    bends = [
        [sum(s * t * depth(mode + s * a + t * b) for s in (1, -1) for t in (1, -1)) for a in steps]
        for b in steps
    ]
    expected = np.column_stack([mode, np.linalg.inv(np.array(bends) / 4e-6).diagonal() ** 0.5]).ravel()
    np.testing.assert_allclose(ogive.score(fit, table[:1], "map").iloc[0], expected, atol=1e-4)


def test_reliability_is_by_factor_and_ml_is_refused(four):
    fit = four[2]
    scores = ogive.score(fit, method="map")
    spread, error = scores["theta_f1"].var(), (scores["se_f1"] ** 2).mean()
    assert ogive.empirical_reliability(scores, factor="f1") == pytest.approx(spread / (spread + error))
    with pytest.raises(ogive.DataError, match="Choose one of f0"):
        ogive.empirical_reliability(scores)
    with pytest.raises(ogive.ModelError, match='"eap" or "map"'):
        ogive.score(fit, method="ml")


def test_a_runaway_slope_is_held():
    table, factors, _ = simulated(200, 4, 4, first_slope=200)
    fit = ogive.fit(table, factors=factors)
    assert fit.converged
    assert "held by a weak prior" in fit.items["status"].iloc[0]


def test_five_factors_recover_the_big_five(real_data):
    table = pd.read_csv(real_data / "bfi.csv").filter(regex=r"^[ACENO]\d$")
    fit = ogive.fit(table, factors=5)
    strongest = fit.model.loadings().iloc[:, :5].abs().idxmax(axis=1)
    assert strongest.groupby(lambda item: item[0]).nunique().eq(1).all()
    assert strongest.nunique() == 5
    assert fit.integration_error < 1
