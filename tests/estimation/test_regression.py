"""Latent regression, against TAM and brute force, on hard covariates, and in every other analysis."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.levels import THETA, log_answers, prior_of, simulated
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax
from scipy.stats import chi2, norm

import ogive
from ogive.data.cells import DenseCells

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="module")
def table():
    return simulated([1] * 500, cluster_sd=0).drop(columns=["school", "theta"])


@pytest.fixture(scope="module")
def fit(table):
    return ogive.fit(table, regression=["x", "w"])


def log_joint(fit, table, theta=THETA):
    items, (means, sds, _) = fit.model.slope_intercept(), prior_of(fit, table)
    prior = norm.logpdf(theta, means[:, None], np.reshape(sds, (-1, 1)))
    return log_answers(table, items["a"], items["d"], theta) + prior


@pytest.mark.parametrize("name", ["rasch", "weighted", "2pl"])
def test_tam_agrees_on_timss(real_data, name):
    theirs = json.loads((REFERENCE / "regression.json").read_text())[name]
    table = pd.read_csv(real_data / "timss2011.csv.gz").copy()
    table["size"] = table.groupby("school")["female"].transform("size")
    weights = "weight" if name == "weighted" else None
    data = ogive.read(table, items="M*", covariates=["female", "size"], weights=weights)
    fit = ogive.fit(data, "2pl" if name == "2pl" else "rasch", regression=["female", "size"])
    assert fit.loglik == pytest.approx(theirs["loglik"], abs=0.02)
    assert fit.model.conditioning.intercepts == (theirs["intercept"],)
    np.testing.assert_allclose(fit.coefficients["estimate"], theirs["coefficients"], rtol=2e-3)
    assert fit.variances.loc["residual", "variance"] == pytest.approx(theirs["variance"], abs=1e-3)
    np.testing.assert_allclose(fit.model.slope_intercept(), np.c_[theirs["a"], theirs["d"]], atol=3e-3)


def test_likelihood_and_scores_are_those_of_brute_force(fit, table):
    joint = log_joint(fit, table)
    assert fit.loglik == pytest.approx((logsumexp(joint, axis=1) + np.log(0.2)).sum(), abs=1e-3)
    assert fit.n_params == 14
    posteriors = softmax(joint, axis=1)
    means = posteriors @ THETA
    np.testing.assert_allclose(
        ogive.score(fit), np.c_[means, np.sqrt(posteriors @ THETA**2 - means**2)], atol=1e-5
    )
    modes = [
        minimize_scalar(lambda at, row=row: -log_joint(fit, table[row : row + 1], [at]).item()).x
        for row in range(2)
    ]
    np.testing.assert_allclose(ogive.score(fit, method="map")["theta"][:2], modes, atol=1e-4)
    prior_means = prior_of(fit, table)[0]
    np.testing.assert_allclose(fit.latent.iloc[0], [prior_means.mean(), np.sqrt(1 + prior_means.var())])


def test_plausible_values_carry_the_coefficients(fit, table):
    predictors = np.c_[np.ones(len(table)), table[["x", "w"]]]

    def slopes(**options):
        return np.linalg.lstsq(predictors, ogive.plausible_values(fit, 100, **options))[0][1:].mean(axis=1)

    np.testing.assert_allclose(slopes(), fit.coefficients["estimate"], atol=0.01)
    assert slopes(conditioned=False)[0] < 0.8 * fit.coefficients.loc["x", "estimate"]


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_a_birth_year_moves_only_the_origin(table, model):
    near = ogive.fit(table, model, regression=["x", "w"])
    far = ogive.fit(table.assign(x=1990 + 5 * table["x"], w=1e9 * table["w"]), model, regression=["x", "w"])
    assert far.loglik == pytest.approx(near.loglik, abs=1e-6)
    np.testing.assert_allclose(
        far.coefficients[["estimate", "se"]] * np.c_[[5, 1e9]],
        near.coefficients[["estimate", "se"]],
        rtol=1e-5,
    )
    shift, se = 1990 * far.coefficients.loc["x", ["estimate", "se"]]
    np.testing.assert_allclose(far.items["b"], near.items["b"] + shift, atol=1e-5)
    np.testing.assert_allclose(far.items["se_b"], se, rtol=0.02)
    np.testing.assert_allclose(ogive.score(far)["theta"], ogive.score(near)["theta"] + shift, atol=1e-5)
    assert far.model.reliability() == pytest.approx(near.model.reliability())
    assert ogive.m2(far).stat == pytest.approx(ogive.m2(near).stat, rel=1e-3)
    assert set(far.model.status) == {"ok"}
    assert any("Centre the covariates" in note for note in far.notes)


def test_a_fixed_location_holds_where_the_covariates_are_zero(table):
    table = table.assign(x=table["x"] + 2)
    fit = ogive.fit(table, regression=["x", "w"], fixed={"b": {"q1": 0.0}})
    assert fit.items.loc["q1", "b"] == fit.model.conditioning.intercepts[0] == 0
    assert fit.loglik == pytest.approx(
        (logsumexp(log_joint(fit, table), axis=1) + np.log(0.2)).sum(), abs=1e-3
    )


def test_anchors_free_the_intercept_and_the_residual_sd(fit, table):
    anchored = ogive.fit(table.assign(x=table["x"] + 10), regression=["x", "w"], anchors=fit)
    known, own = anchored.model.conditioning, fit.model.conditioning
    assert anchored.n_params == 4
    assert known.coefficients == pytest.approx(own.coefficients, abs=1e-3)
    assert known.residual_sds == pytest.approx((1,), abs=1e-3)
    assert known.intercepts[0] == pytest.approx(-10 * known.coefficients["x"], abs=1e-3)
    assert np.isfinite(anchored.latent).all(axis=None)


@pytest.mark.parametrize("model", ["1pl", "3pl", "4pl", "lpe", "graded", "gpcm", "pcm", "rsm", "nominal"])
def test_every_family_recovers_the_effects(model):
    table = simulated([12] * 50, seed=3, categories=2 if "pl" in model or model == "lpe" else 3)
    data = ogive.read(table, items="q*", cluster="school", covariates=["x", "w"])
    fit = ogive.fit(data, model, regression=["x", "w"], multilevel=True)
    assert fit.converged
    sd, found = fit.model.conditioning.residual_sds[0], fit.coefficients
    assert (np.abs(found["estimate"] - np.array([0.5, -0.3]) * sd) < 3 * found["se"]).all()
    assert abs(fit.icc - 0.36 / 1.36) < 3 * fit.icc_se < 0.25
    scores = [ogive.score(fit, conditioned=each)["theta"] for each in (True, False)]
    conditioned, plain = np.corrcoef(table["theta"], scores)[0, 1:]
    assert conditioned > plain > 0.75


def test_sparse_storage_changes_nothing():
    table = simulated([10] * 60, n_items=80, seed=4).drop(columns="theta").rename_axis("id").reset_index()
    long = table.melt(["id", "school", "x", "w"], var_name="item", value_name="resp").sample(
        frac=0.04, random_state=0
    )
    sparse = ogive.read(long, cluster="school", covariates="x")
    assert sparse.cells.sparse
    dense = replace(sparse, cells=DenseCells(sparse.cells.dense()))
    one, other = (ogive.fit(each, "rasch", regression="x", multilevel=True) for each in (sparse, dense))
    assert one.loglik == pytest.approx(other.loglik, abs=1e-3)
    np.testing.assert_allclose(one.items["se_b"], other.items["se_b"], rtol=1e-3)
    np.testing.assert_allclose(ogive.score(one), ogive.score(other), atol=1e-3)


def test_the_sandwich_is_near_the_information_when_the_model_holds(fit, table):
    robust = fit.refit(ogive.read(table.assign(weight=1), weights="weight", covariates=["x", "w"]))
    assert "sandwich" in robust.se_method
    np.testing.assert_allclose(robust.coefficients["se"], fit.coefficients["se"], rtol=0.1)


def test_nested_regressions_are_tested(fit, table):
    found = ogive.compare(fit.refit(regression=()), fit.refit(regression="x"), fit)
    np.testing.assert_allclose(found["p"][1:], chi2.sf(found["chi2"][1:], 1))
    assert found["chi2"].iloc[2] == pytest.approx(fit.coefficients.loc["w", "z"] ** 2, rel=0.1)
    assert ogive.compare(fit.refit(model="rasch"), fit)["df"].iloc[1] == 5
    other = fit.refit(table.assign(x=table["x"] ** 2).drop(columns="w"), regression="x")
    assert "not nested" in ogive.compare(other, fit)["note"].iloc[1]


def test_diagnostics_judge_the_items_as_in_a_plain_fit(fit):
    plain = fit.refit(regression=())
    assert ogive.m2(fit).df == ogive.m2(plain).df
    assert ogive.m2(fit).stat == pytest.approx(ogive.m2(plain).stat, rel=0.05)
    np.testing.assert_allclose(ogive.item_fit(fit)["infit"], ogive.item_fit(plain)["infit"], atol=0.05)
    np.testing.assert_allclose(fit.loadings()["se"], plain.loadings()["se"], rtol=0.15)
    checks = ogive.check(fit)
    assert checks["local_independence"].verdict == checks["one_trait"].verdict == "ok"
    assert checks["normal_trait"].verdict == "untested"


def test_linking_carries_the_conditioning(fit, table):
    link = ogive.link(fit, ogive.fit(table.filter(like="q"), "rasch"))
    moved = link.slope * ogive.score(fit)["theta"] + link.intercept
    np.testing.assert_allclose(ogive.score(link.model, table)["theta"], moved, atol=1e-5)


def test_new_data_need_the_covariates_or_no_conditioning(fit, table):
    np.testing.assert_allclose(ogive.score(fit.model, table[:1]), ogive.score(fit)[:1], atol=1e-6)
    answers = table.filter(like="q")
    with pytest.raises(ogive.DataError, match="conditioned=False"):
        ogive.score(fit.model, answers)
    with pytest.raises(ogive.DataError, match="SDs from the trait's mean"):
        ogive.score(fit.model, table.assign(x=table["x"] + 1990))
    for options in {"conditioned": False}, {"method": "wle"}:
        pd.testing.assert_frame_equal(ogive.score(fit.model, answers, **options), ogive.score(fit, **options))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda own: own["x"].mask(own.index == 7), "bad is empty in 1 row"),
        (lambda own: 1 * (own.filter(like="q").sum(axis=1) == 6), "bad has no finite estimate"),
        (lambda own: 1 * (own.filter(like="q").sum(axis=1).eq(0) & (own.index < 60)), "no finite"),
        (3, "bad is 3 for everyone"),
        (lambda own: 1990 - 2 * own["x"], "bad follows from x,"),
        (lambda own: np.where(own["x"] > 0, "boy", "girl"), "code categories as columns of 0 and 1"),
        (lambda own: own.filter(like="q").sum(axis=1), "residual variance runs to zero"),
    ],
)
def test_a_covariate_that_cannot_serve_is_refused(table, column, message):
    with pytest.raises(ogive.OgiveError, match=message):
        ogive.fit(table.assign(bad=column), regression=["x", "w", "bad"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": 2}, "cannot go with `factors`"),
        ({"model": "dina", "q_matrix": {"s": ["q1", "q2", "q3"], "t": ["q4", "q5", "q6"]}}, "DINA"),
        ({"density": "ramsay"}, "residual is normal"),
        ({"regression": "age"}, "no such covariate"),
        ({"regression": [1.0, 2.0]}, "must name columns"),
    ],
)
def test_what_cannot_go_with_a_regression_is_refused(fit, options, message):
    with pytest.raises(ogive.OgiveError, match=message):
        fit.refit(**options)


def test_a_group_leads_by_what_it_would_as_a_covariate(table):
    table = table.assign(sex=1 * (table["w"] > 0), x=table["x"] + 3)
    found = ogive.fit(
        ogive.read(table, items="q*", group="sex", covariates="x"), "rasch", regression="x"
    ).intercepts
    wanted = ogive.fit(table.drop(columns="w"), "rasch", regression=["x", "sex"]).coefficients.loc["sex"]
    assert found.loc[0, "intercept"] == 0
    assert np.isnan(found.loc[0, "se_intercept"])
    assert found.loc[1, "intercept"] == pytest.approx(wanted["estimate"], abs=wanted["se"] / 3)
    assert found.loc[1, "se_intercept"] == pytest.approx(wanted["se"], rel=0.1)


def test_a_covariate_cannot_repeat_the_groups(table):
    data = ogive.read(
        table.assign(sex=1 * (table["x"] > 0), x=1 * (table["x"] > 0)),
        items="q*",
        group="sex",
        covariates="x",
    )
    with pytest.raises(ogive.ModelError, match="x follows from the groups"):
        ogive.fit(data, regression="x")
