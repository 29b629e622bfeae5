"""A random mean for each cluster, against nested sums by brute force, lme4 and simulation."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.levels import THETA, by_cluster, cluster_logliks, log_answers, prior_of, simulated
from scipy.special import softmax
from scipy.stats import chi2

import ogive

REFERENCE = Path(__file__).parents[1] / "reference"


def read(table, **options):
    return ogive.read(table, items="q*", cluster="school", covariates=["x", "w"], **options)


def sums_of(fit, table, theta=THETA):
    items = fit.model.slope_intercept()
    return (
        log_answers(table, items["a"], items["d"], theta),
        table["school"].to_numpy(),
        *prior_of(fit, table),
    )


@pytest.fixture(scope="module")
def table():
    return simulated([1, 2, 3, 8, 26] * 8)


@pytest.fixture(scope="module")
def fit(table):
    return ogive.fit(read(table), multilevel=True, regression=["x", "w"])


@pytest.mark.parametrize(
    ("sizes", "cluster_sd", "n_effects", "theta"),
    [
        ([2] * 150, 1.5, 61, np.linspace(-16, 16, 81)),
        ([2000, 40, 3, 1, 30, 25], 0.5, 301, np.linspace(-8, 8, 33)),
    ],
    ids=["pairs", "a cluster of 2,000"],
)
def test_the_likelihood_is_that_of_nested_sums(sizes, cluster_sd, n_effects, theta):
    table = simulated(sizes, cluster_sd=cluster_sd, seed=1)
    fit = ogive.fit(read(table), "rasch", multilevel=True, regression="x")
    assert fit.converged
    assert fit.passes < 40
    assert fit.icc > 0.05
    logliks = cluster_logliks(*sums_of(fit, table, theta), n_effects=n_effects, theta=theta)
    assert fit.loglik == pytest.approx(logliks.sum(), abs=2e-3)


def test_the_estimates_are_a_maximum_and_the_errors_its_curvature():
    table = simulated([2, 5, 23] * 5, n_items=4, seed=2).assign(x=lambda own: own["x"] + 1)
    fit = ogive.fit(read(table), "rasch", multilevel=True, regression="x")
    items, variances = fit.slope_intercept(), fit.variances.loc[["clusters", "residual"]]
    best = np.r_[items["d"], fit.coefficients["estimate"], variances["variance"]]
    school, x = table["school"].to_numpy(), table["x"].to_numpy()

    def loglik(at):
        logs = log_answers(table, np.ones(4), at[:4])
        return cluster_logliks(logs, school, at[4] * x, at[6] ** 0.5, at[5] ** 0.5).sum()

    steps, middle = 1e-3 * np.eye(7), loglik(best)
    assert max(abs(loglik(best + step) - loglik(best - step)) for step in steps) < 2e-5
    bends = np.zeros((7, 7))
    for i, j in zip(*np.triu_indices(7), strict=True):
        both = (steps[i] + steps[j]) / (1 + (i == j))
        bends[i, j] = bends[j, i] = (2 * middle - loglik(best + both) - loglik(best - both)) / 1e-6
    own = bends.diagonal()
    covariance = np.linalg.inv((bends - own - own[:, None]) / 2 + np.diag(1.5 * own))
    errors = np.r_[items["se_d"], fit.coefficients["se"], variances["se"]]
    np.testing.assert_allclose(errors, np.sqrt(covariance.diagonal()), rtol=2e-3)
    slopes = np.array([best[6], -best[5]]) / best[5:].sum() ** 2
    assert fit.icc_se == pytest.approx(np.sqrt(slopes @ covariance[5:, 5:] @ slopes), rel=2e-3)


def test_lme4_agrees_as_far_as_its_approximation_goes():
    theirs = json.loads((REFERENCE / "regression.json").read_text())["lme4"]
    table = pd.read_csv(REFERENCE / "simulated" / "two_level.csv")
    fit = ogive.fit(
        ogive.read(table, cluster="school", covariates="x"), "rasch", multilevel=True, regression="x"
    )
    # Its own log-likelihood is Laplace's approximation, so the exact one is taken at its estimates.
    prior = theirs["coefficient"] * table["x"], theirs["residual"] ** 0.5, theirs["clusters"] ** 0.5
    logs = log_answers(table, np.ones(24), theirs["d"])
    assert 0 < fit.loglik - cluster_logliks(logs, table["school"], *prior).sum() < 0.02
    assert fit.coefficients.loc["x", "estimate"] == pytest.approx(theirs["coefficient"], abs=0.003)
    assert fit.coefficients.loc["x", "se"] == pytest.approx(theirs["se"], rel=0.03)
    for name in "clusters", "residual":
        assert fit.variances.loc[name, "variance"] == pytest.approx(theirs[name], rel=0.02)
    np.testing.assert_allclose(fit.slope_intercept()["d"], theirs["d"], atol=0.005)
    # Its effects are joint modes, which shrink further than posterior means do.
    assert np.corrcoef(fit.cluster_scores["effect"], theirs["effects"])[0, 1] > 0.999


def test_scores_of_persons_and_clusters_are_posterior_moments(fit, table):
    scores, modes, schools = ogive.score(fit), ogive.score(fit, method="map"), fit.cluster_scores
    sums = sums_of(fit, table)
    for (rows, effects, weights, given), (_, school) in zip(
        by_cluster(*sums, n_effects=61), schools.iterrows(), strict=True
    ):
        shares = softmax(weights)
        posteriors = np.einsum("k,knq->nq", shares, given)
        means, effect = posteriors @ THETA, shares @ effects
        np.testing.assert_allclose(
            scores.iloc[rows], np.c_[means, np.sqrt(posteriors @ THETA**2 - means**2)], atol=1e-5
        )
        np.testing.assert_allclose(modes["theta"].iloc[rows], THETA[posteriors.argmax(axis=1)], atol=0.102)
        wanted = len(rows), sums[2][rows].mean() + effect, np.sqrt(shares @ effects**2 - effect**2), effect
        np.testing.assert_allclose(school, wanted, atol=1e-4)


def test_plausible_values_of_a_cluster_share_its_effect(fit, table):
    draws, scores = ogive.plausible_values(fit, 300).to_numpy(), ogive.score(fit)
    standard = (draws - scores[["theta"]].to_numpy()) / scores[["se"]].to_numpy()
    assert abs(standard.mean()) < 0.02
    assert standard.std() == pytest.approx(1, abs=0.01)
    found, wanted = [], []
    for rows, _, weights, given in by_cluster(*sums_of(fit, table)):
        shares, means = softmax(weights), given @ THETA
        within, totals = (given @ THETA**2 - means**2).sum(axis=1), means.sum(axis=1)
        wanted.append(shares @ (within + totals**2) - (shares @ totals) ** 2)
        found.append(draws[rows].sum(axis=0).var())
    assert sum(found) == pytest.approx(sum(wanted), rel=0.06)
    assert sum(found) > 1.2 * (scores["se"] ** 2).sum()


def test_a_saved_model_scores_new_clusters_by_their_members(fit, table, tmp_path):
    fit.model.save(tmp_path / "model.json")
    model, some = ogive.load(tmp_path / "model.json"), table["school"] > 30
    assert model.conditioning == fit.model.conditioning
    new = table[some].assign(school=lambda own: own["school"] + 100)
    np.testing.assert_allclose(ogive.score(model, new), ogive.score(fit)[some.to_numpy()], atol=1e-6)
    with pytest.raises(ogive.DataError, match="school"):
        ogive.score(model, new.drop(columns="school"))


def test_weights_groups_gaps_and_empty_rows_combine(table):
    random = np.random.default_rng(0)
    table = table.assign(weight=random.uniform(0.5, 2, len(table)), sex=random.integers(2, size=len(table)))
    names = [f"q{item}" for item in range(1, 7)]
    table[names] = table[names].mask(random.random((len(table), 6)) < 0.15)
    table.loc[table["school"] == 3, [*names, "x"]] = np.nan
    fit = ogive.fit(read(table, weights="weight", group="sex"), multilevel=True, regression="x")
    logs, school, means, sds, cluster_sd = sums_of(fit, table)
    kept = table[names].notna().any(axis=1).to_numpy()
    weights = pd.Series(fit.data.weights[kept]).groupby(school[kept])
    within = fit.data.weights[kept] / weights.transform("mean").to_numpy()
    logliks = cluster_logliks(logs[kept], school[kept], means[kept], sds[kept], cluster_sd, within)
    assert fit.loglik == pytest.approx(logliks @ weights.mean(), abs=2e-3)
    assert "sandwich" in fit.se_method
    assert np.isfinite([fit.icc_se, *fit.coefficients["se"], *fit.items["se_b"]]).all()
    assert fit.cluster_scores.loc[3, "n"] == 0
    assert ogive.score(fit)["theta"].notna().tolist() == kept.tolist()


def test_design_effects_and_prediction_know_the_clusters(fit):
    plain = fit.refit(multilevel=False, regression=())
    assert ogive.design_effects(fit).mean == ogive.design_effects(plain).mean
    losses = [
        ogive.cross_validate(fit.data, ["2pl"], folds=2, **options)["log_loss"].iloc[-1]
        for options in ({}, {"multilevel": True, "regression": ["x", "w"]})
    ]
    assert losses[1] < losses[0] - 0.01


def test_counts_stand_for_repeated_rows(table):
    counts = np.arange(len(table)) % 3 + 1
    counted = ogive.fit(read(table.assign(n=counts), counts="n"), multilevel=True)
    repeated = ogive.fit(
        read(table.iloc[np.arange(len(table)).repeat(counts)].reset_index(drop=True)), multilevel=True
    )
    assert counted.loglik == pytest.approx(repeated.loglik, abs=1e-3)
    assert counted.icc_interval() == pytest.approx(repeated.icc_interval(), abs=1e-3)
    np.testing.assert_allclose(counted.items["se_a"], repeated.items["se_a"], rtol=2e-3)


def test_the_interval_covers_the_intraclass_correlation():
    true, found = 0.25 / 1.25, []
    for seed in range(20):
        data = read(simulated([10] * 40, cluster_sd=0.5, seed=seed))
        fit = ogive.fit(data, multilevel=True, regression=["x", "w"])
        found.append((fit.icc, fit.icc_se, *fit.icc_interval()))
    icc, se, lower, upper = np.transpose(found)
    assert np.count_nonzero((lower < true) & (true < upper)) >= 17
    assert icc.mean() == pytest.approx(true, abs=0.03)
    assert se.mean() == pytest.approx(icc.std(), rel=0.3)


def test_a_few_large_clusters_among_single_persons_count_as_few():
    def reach(sizes):
        fit = ogive.fit(read(simulated(sizes, cluster_sd=0.3)), "rasch", multilevel=True)
        (ratio, se), upper = fit._ratio(), fit.icc_interval()[1]
        return (upper / (1 - upper) - ratio) / se

    assert reach([80] * 4 + [1] * 26) > 1.5 * reach([12] * 30)


def test_a_variance_of_zero_is_reached_and_said():
    table = simulated([400], cluster_sd=0)
    # Dealing the persons out in order of their totals makes the clusters more alike than chance would.
    table["school"] = table.filter(like="q").sum(axis=1).rank(method="first").astype(int) % 25
    data = read(table)
    plain, fit = ogive.fit(data), ogive.fit(data, multilevel=True)
    assert fit.converged
    assert fit.icc == fit.icc_interval()[0] == 0
    assert 0 < fit.icc_interval()[1] < 0.1
    assert any("estimated at zero" in note for note in fit.notes)
    assert fit.loglik == pytest.approx(plain.loglik, abs=1e-3)
    assert ogive.compare(plain, fit)["p"].iloc[1] == 1
    np.testing.assert_allclose(ogive.score(fit)["theta"], ogive.score(plain)["theta"], atol=1e-3)


def test_comparisons_allow_for_the_boundary(fit):
    plain, schools = fit.refit(multilevel=False, regression=()), fit.refit(regression=())
    table = ogive.compare(plain, schools, fit)
    assert table["df"].tolist()[1:] == [1, 2]
    np.testing.assert_allclose(table["p"][1:], chi2.sf(table["chi2"][1:], [1, 2]) * [0.5, 1])
    regression = fit.refit(multilevel=False)
    assert "no p" in ogive.compare(plain, regression)["note"].iloc[1]
    assert "not nested" in ogive.compare(schools, regression)["note"].iloc[1]


@pytest.mark.parametrize(
    ("school", "options", "message"),
    [
        (lambda own: np.arange(len(own)), {}, "holds one person"),
        (lambda own: own["school"] % 2, {"group": "sex"}, "its own mean"),
        (lambda own: own.filter(like="q").sum(axis=1), {}, "residual variance runs to zero"),
    ],
)
def test_clusters_that_leave_no_two_levels_are_refused(table, school, options, message):
    data = read(table.assign(sex=table["school"] % 2, school=school), **options)
    with pytest.raises(ogive.ModelError, match=message):
        ogive.fit(data, multilevel=True)


def test_clusters_must_be_named(table, fit):
    with pytest.raises(ogive.ModelError, match="needs clusters"):
        ogive.fit(table.filter(like="q"), multilevel=True)
    with pytest.raises(ogive.ModelError, match="True or False"):
        ogive.fit(table.filter(like="q"), multilevel="school")
    with pytest.raises(ogive.ModelError, match="multilevel=True"):
        fit.refit(multilevel=False).icc_interval()
