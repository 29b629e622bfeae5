"""A user's own family, against the built-in ones and against the truth."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import norm

import ogive
from ogive import Model, ModelError, custom_family


def two(theta, a, b):
    return 1 / (1 + np.exp(-a * (theta - b)))


def three(theta, a, b, c):
    return c + (1 - c) * two(theta, a, b)


def graded(theta, a, b):
    return -np.diff(two(theta, a, b), axis=0, prepend=1, append=0)


def adjacent(theta, a, b):
    return softmax([0 * theta, *np.cumsum(a * (theta - b), axis=0)], axis=0)


def cloglog(theta, a, b):
    return 1 - np.exp(-np.exp(a * (theta - b)))


OWN = {
    "2pl": custom_family("two", two),
    "3pl": custom_family("three", three, start={"c": 0.2}, priors={"c": "beta(3, 9)"}),
    "graded": custom_family("cumulative", graded, ordered=True),
    "gpcm": custom_family("adjacent", adjacent, ordered=True),
}
CLOGLOG = custom_family("cloglog", cloglog)
TABLE = pd.DataFrame({"a": np.tile([0.9, 1.4, 1.9], 4), "b": np.linspace(-1.5, 1.2, 12)}).rename("q{}".format)
STEPS = pd.DataFrame({"a": TABLE["a"], "b1": TABLE["b"] - 0.7, "b2": TABLE["b"], "b3": [1.5, None] * 6})


@pytest.mark.parametrize("name", OWN)
def test_a_hand_written_model_reproduces_the_built_in_one(name):
    table = {"2pl": TABLE, "3pl": TABLE.assign(c=0.2)}.get(name, STEPS)
    data = ogive.simulate(Model.from_items(table, family=name), 1000)
    own, built_in = ogive.fit(data, OWN[name]), ogive.fit(data, name)
    assert own.loglik == pytest.approx(built_in.loglik, abs=0.005)
    assert_allclose(own.intervals()["estimate"], built_in.intervals()["estimate"], atol=0.003)
    assert_allclose(own.intervals()["se"], built_in.intervals()["se"], rtol=0.003)

    own, built_in = (Model.from_items(table, family=family) for family in (OWN[name], name))
    theta = np.linspace(-5, 5, 21)
    assert_allclose(own.information(theta), built_in.information(theta), rtol=1e-5)
    for method in "eap", "map", "ml", "wle":
        scores = (ogive.score(model, data, method=method)[["theta", "se"]] for model in (own, built_in))
        assert_allclose(*scores, rtol=1e-4, atol=1e-4)


def test_an_extra_may_end_on_its_bound():
    data = ogive.simulate(Model.from_items(TABLE), 1000)
    own, built_in = (ogive.fit(data, model, priors="none") for model in (OWN["3pl"], "3pl"))
    assert own.model.status == built_in.model.status
    assert "c at its bound" in own.model.status
    assert_allclose(own.slope_intercept(), built_in.slope_intercept(), rtol=0.01, atol=0.003)


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    chances = cloglog(random.normal(size=(3000, 1)), *TABLE.to_numpy().T)
    data = pd.DataFrame(1 * (random.random(chances.shape) < chances), columns=TABLE.index)
    return data, ogive.fit(data, CLOGLOG)


def test_a_cloglog_model_is_recovered_with_its_exact_likelihood(fitted):
    data, fit = fitted
    misses = (fit.items[["a", "b"]] - TABLE).to_numpy() / fit.items[["se_a", "se_b"]].to_numpy()
    assert np.abs(misses).max() < 3.5
    assert 0.5 < misses.std() < 1.5
    theta = np.linspace(-8, 8, 801)
    log_wrong = -np.exp(fit.items[["a"]].to_numpy() * (theta - fit.items[["b"]].to_numpy()))
    table = data.to_numpy() @ np.log(-np.expm1(log_wrong)) + (1 - data.to_numpy()) @ log_wrong
    exact = logsumexp(table + norm.logpdf(theta) + np.log(0.02), axis=1).sum()
    assert fit.loglik == pytest.approx(exact, abs=0.01)


def test_the_general_code_takes_it(fitted, tmp_path):
    data, fit = fitted
    extreme = data.sum(axis=1).isin([0, 12])
    assert np.isinf(ogive.score(fit, method="ml")["theta"]).tolist() == extreme.tolist()
    assert ogive.score(fit, method="wle")["theta"].abs().max() < 5
    assert ogive.item_fit(fit)["outfit"].between(0.3, 1.3).all()
    assert ogive.compare(ogive.fit(data, "2pl"), fit)["p"].isna().all()
    assert_allclose(ogive.simulate(fit, 20_000).mean(), data.mean(), atol=0.02)
    assert "cloglog" in ogive.cross_validate(data[:500], ["2pl", CLOGLOG]).index.str.lower()
    ogive.report(fit, tmp_path / "report.md")
    assert "cloglog model" in (tmp_path / "report.md").read_text("utf-8")


def test_a_file_opens_only_with_the_same_function(fitted, tmp_path):
    model, path = fitted[1].model, tmp_path / "model.json"
    model.save(path)
    assert ogive.load(path, families=[CLOGLOG]).to_json() == model.to_json()
    with pytest.raises(ModelError, match=r"custom family 'cloglog'.*families="):
        ogive.load(path)
    with pytest.raises(ModelError, match="other probabilities"):
        ogive.load(path, families=[custom_family("cloglog", two)])
    with pytest.raises(ModelError, match="must list"):
        ogive.load(path, families=[cloglog])


def test_a_mixed_table_names_it_in_the_family_column():
    model = Model.from_items(TABLE, family={"q0": CLOGLOG})
    assert model.items["family"].tolist() == ["cloglog"] + ["2pl"] * 11
    assert_allclose(Model.from_items(model.items, family=CLOGLOG).probabilities(0), model.probabilities(0))


@pytest.mark.parametrize(
    ("name", "function", "options", "message"),
    [
        ("2PL", two, {}, "built-in"),
        (two, "own", {}, "a name and then a function"),
        ("own", lambda theta, a, b: 0.5, {}, r"gave shape \(\)"),
        ("own", two, {"ordered": True}, "for each category"),
        ("own", lambda theta, a, b: a * (theta - b), {}, "a probability from 0 to 1"),
        ("own", lambda *given: 0.9 * graded(*given), {"ordered": True}, "sum to 1"),
        ("own", lambda theta, a, b: 1 / (1 + math.exp(b - theta)), {}, "NumPy's functions"),
        ("own", lambda theta, a, b: two(a * theta, 1, b), {}, "only as a"),
        ("own", lambda theta, a, b: two(theta, 1, b), {}, "only as a"),
        ("own", lambda theta, a, b: two(theta, -a, b), {}, "higher scores"),
        ("own", lambda theta, a, b: np.exp(-((a * (theta - b)) ** 2)), {}, "unfolding"),
        ("own", lambda theta, a, b: np.clip(a * (theta - b), 0, 1), {}, "a corner"),
        ("own", three, {}, "a `start`"),
        ("own", three, {"bounds": {"c": (0, 1)}}, "start of c is None"),
        ("own", three, {"start": {"c": 0.2}, "bounds": {"c": (1, 0)}}, "bounds of c"),
        ("own", three, {"start": {"d": 0.2}}, "cannot be called 'd'"),
    ],
)
def test_a_function_that_makes_no_model_is_refused(name, function, options, message):
    with pytest.raises(ModelError, match=message):
        custom_family(name, function, **options).family(2)


def test_its_slopes_are_not_printed_as_logistic():
    data = ogive.example("checklist")
    own, plain = ogive.fit(data, custom_family("cloglog", cloglog)), ogive.fit(data)
    assert all("Custom metric" in str(each) for each in (own, own.model))
    assert all("Logistic metric" in str(each) for each in (plain, plain.model))
