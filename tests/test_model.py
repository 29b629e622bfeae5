"""A model's curves and tables, building one from a table, and simulating from it."""

import io
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import models
from reference.datasets import load
from reference.models import CHECKLIST, KINDS, model_from, random_table
from scipy.integrate import quad
from scipy.stats import chisquare, norm

import ogive
from ogive import DataError, Model, ModelError
from ogive.data.responses import Coding
from ogive.model.tables import baker_label, loading

THETA = np.linspace(-4, 4, 17)


def test_checklist():
    model = model_from(CHECKLIST)
    assert_allclose(model.information([-2, 0, 2]), [0.6359995, 3.1278723, 1.4716985], rtol=0, atol=1e-7)
    assert model.standard_error(0) == pytest.approx(3.1278723**-0.5)
    assert model.peak_information() == pytest.approx((0.436, 3.458), abs=5e-4)
    assert model.reliability() == pytest.approx(0.683, abs=5e-4)
    assert model.loadings().loc[["q1", "q6"], "loading"].tolist() == pytest.approx([0.470, 0.761], abs=5e-4)
    assert_allclose(model.item_peaks().T, [CHECKLIST["b"], CHECKLIST["a"] ** 2 / 4], rtol=0, atol=1e-6)
    assert_allclose(model.slope_intercept()["d"], -CHECKLIST["a"] * CHECKLIST["b"])
    assert model.latent.to_dict("records") == [{"mean": 0, "sd": 1}]
    assert "2PL model: 8 items" in str(model)
    assert "very high" in model._repr_html_()


@pytest.mark.parametrize("kind", KINDS)
def test_curves_match_the_textbook_formulas(kind):
    table = random_table(kind)
    model, items = model_from(table), table.to_dict("records")
    probabilities, expected_score = model.category_probabilities(THETA), 0
    for place, item in enumerate(items):
        chances = models.chances(item, THETA)
        assert_allclose(probabilities[:, place, : len(chances)], chances.T)
        expected_score += np.arange(len(chances)) @ chances
    assert_allclose(probabilities.sum(axis=2), 1)
    assert_allclose(model.probabilities(THETA), probabilities if "b1" in table else probabilities[:, :, 1])
    assert_allclose(model.expected_score(THETA), expected_score)
    information = np.array([models.information(item, THETA) for item in items]).T
    assert_allclose(model.item_information(THETA), information, rtol=1e-5, atol=1e-10)
    assert_allclose(model.information(THETA), information.sum(axis=1), rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_peaks_and_reliability_match_brute_force(kind):
    model, theta = model_from(random_table(kind), mean=0.5, sd=1.5), np.linspace(-4, 4, 16_001)
    by_item = model.item_information(theta)
    assert model.peak_information()[0] == pytest.approx(theta[by_item.sum(axis=1).argmax()], abs=5e-4)
    peaks = model.item_peaks()
    assert_allclose(peaks["information"], by_item.max(axis=0), rtol=1e-6)
    assert_allclose(model.item_information(peaks["theta"]).diagonal(), peaks["information"], rtol=1e-6)
    expected = quad(lambda x: norm.pdf(x, 0.5, 1.5) / (1 + 1 / (2.25 * model.information(x))), -12, 12)[0]
    assert model.reliability() == pytest.approx(expected, abs=1e-7)


def test_the_highest_peak_is_found_however_narrow_or_far():
    model = Model.from_items({"a": [1, 1, 40], "b": [0, 0, 30.123]})
    assert model.peak_information() == pytest.approx((30.123, 400))


def test_rasch_and_1pl_forms_of_one_test_agree():
    rasch = model_from(CHECKLIST.assign(a=1, b=CHECKLIST["b"] * 1.8), sd=1.8)
    one = model_from(CHECKLIST.assign(a=1.8))
    assert rasch.reliability() == pytest.approx(one.reliability())
    assert_allclose(rasch.loadings(), one.loadings())
    assert rasch.items["discrimination"].equals(one.items["discrimination"])


@pytest.mark.parametrize("kind", KINDS)
def test_theta_may_have_any_shape_and_be_infinite_or_missing(kind):
    model = model_from(random_table(kind))
    assert model.information(0.5) == pytest.approx(model.information([0.5])[0])
    assert model.item_information(np.zeros((2, 3))).shape == (2, 3, 12)
    assert model.expected_score([]).shape == (0,)
    assert_allclose(
        model.expected_score([-np.inf, np.inf, np.nan]), [*model.expected_score([-99, 99]), np.nan]
    )
    assert_allclose(model.information([-np.inf, np.nan]), [0, np.nan], atol=1e-12)
    with pytest.raises(DataError, match="theta must be"):
        model.information("high")


def test_two_2pl_curves_cross_once_unless_parallel():
    model = Model.from_items({"item": ["x", "y", "z"], "a": [0.5, 2, 2], "b": [-1, 0.5, 1]})
    (crossing,) = model.crossings("x", "y").to_dict("records")
    assert crossing.pop("easier_above") == "y"
    expected = {
        "theta": 1,
        "probability": 1 / (1 + np.exp(-1)),
        "share_below": norm.cdf(1),
        "share_above": norm.sf(1),
    }
    assert crossing == pytest.approx(expected)
    assert model.crossings("y", "z").empty
    with pytest.raises(ModelError, match="no item 'w'"):
        model.crossings("x", "w")


def test_3pl_curves_may_cross_twice_or_never():
    model = Model.from_items({"a": [3, 1, 3], "b": [0, 0, 1], "c": [0.2, 0.05, 0.2]})
    crossings = model.crossings(0, 1)
    assert crossings["easier_above"].tolist() == ["1", "0"]
    assert_allclose(model.probabilities(crossings["theta"])[:, :2].T, [crossings["probability"]] * 2)
    assert model.crossings(0, 2).empty


def test_bakers_labels_and_the_derivative_of_a_loading():
    slopes = np.array([-1, 0, 0.34, 0.35, 0.65, 1.35, 1.7, np.nan])
    assert list(baker_label(slopes)) == [
        "negative",
        "none",
        "very low",
        "low",
        "moderate",
        "high",
        "very high",
        None,
    ]
    change = loading(slopes + 1e-6, 2)[0] - loading(slopes - 1e-6, 2)[0]
    assert_allclose(loading(slopes, 2)[1], change / 4e-6, rtol=1e-6)


def test_the_normal_metric():
    model = Model.from_items(CHECKLIST.rename(columns=str.upper), metric="normal")
    assert_allclose(model.items[["a", "b"]], CHECKLIST * [1.702, 1])
    assert_allclose(model.normal_ogive(), CHECKLIST)


def test_an_item_table_comes_back_from_csv():
    table = random_table("mixed").assign(n=100, se_a=0.1)
    table.loc["constant", "status"] = "everyone gave the same answer"
    table.loc["graded_2", "b2"] = np.nan
    model = model_from(table)
    again = model_from(pd.read_csv(io.StringIO(model.items.to_csv())))
    pd.testing.assert_frame_equal(again.items, model.items)
    assert list(model.items) == ["a", "b", "b1", "b2", "b3", "c", "u", "family", "discrimination", "status"]
    assert_allclose(model.items[list(model.items)[:7]], table[list(model.items)[:7]].astype(float))
    assert_allclose(model.information(THETA), model_from(table.drop("constant")).information(THETA))
    assert np.isnan(model.probabilities(0)[-1]).all()
    assert model.probabilities(0)[model.names.index("graded_2"), 2] == 0


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"a": [1, None], "b": 0}, {}, "'y' has no value for a"),
        ({"a": [1, None], "b": [0, None]}, {}, "'y' has no value for a"),
        ({"a": 1, "b": [0, None]}, {}, "'y' has no value for b"),
        ({"a": 1, "b": 0, "c": [0.2, None]}, {}, "'y' has no value for c. Write 0"),
        ({"a": 1, "b": [0, np.inf]}, {}, "'y' has b = 'inf'"),
        ({"a": ["1", "1,5"], "b": 0}, {}, "'y' has a = '1,5'"),
        ({"a": [1, 1e200], "b": 0}, {}, "'y' .* too large"),
        ({"a": 1, "b": 0, "c": [0, -0.1]}, {}, "'y' .* 0 <= c < u <= 1"),
        ({"a": 1, "b": 0, "c": [0, 1]}, {}, "'y' .* 0 <= c < u <= 1"),
        ({"a": 1, "b": 0, "c": 0.5, "u": [1, 0.4]}, {}, "'y' .* 0 <= c < u <= 1"),
        ({"a": 1, "b": 0, "u": [1, 95]}, {}, "'y' .* 0 <= c < u <= 1"),
        ({"a": 1, "b": 0, "g": 0.2}, {}, "'g' looks like a parameter"),
        ({"a": 1, "d": 0}, {}, "b = -d / a"),
        ({"b": 0}, {}, "no column a"),
        ({"a": 1}, {}, "no column b"),
        ({"a": 1, "A": 2, "b": 0}, {}, "two columns named 'a'"),
        ({"item": "x", "a": 1, "b": 0}, {}, "named 'x'"),
        ({"item": ["x", None], "a": 1, "b": 0}, {}, "Row 2 .* no item name"),
        ({"a": None, "b": None, "status": "constant"}, {}, "No item has parameters"),
        ({"a": 1, "b1": 0, "b2": 1}, {}, 'family="graded"'),
        ({"a": 1, "b1": 0, "b2": [1, -1]}, {"family": "graded"}, "'y' .* must rise"),
        ({"a": 1, "b1": 0, "b2": [1, 0]}, {"family": "graded"}, "'y' .* must rise"),
        ({"a": 1, "b1": 0, "c": 0.2}, {"family": "graded"}, "both b1 and c"),
        ({"a": 1, "b": 0, "c": 0.2}, {"family": "2pl"}, "not the parameters of the 2PL"),
        ({"a": 1, "b": 0}, {"family": "3pl"}, "not the parameters of the 3PL"),
        ({"a": 1, "b": 0}, {"metric": "probit"}, "no metric called"),
        ({"a": 1, "b": 0}, {"sd": 0}, "SD 0"),
    ],
)
def test_a_bad_table_is_refused(columns, options, message):
    with pytest.raises((DataError, ModelError), match=message):
        Model.from_items(pd.DataFrame(columns, index=["x", "y"]), **options)


def test_simulated_patterns_follow_the_model_and_its_trait():
    table = random_table("mixed").loc[["graded_1", "4pl_0", "2pl_1"]]
    answers = ogive.simulate(model_from(table, mean=0.5, sd=1.5), 50_000)
    theta = np.linspace(-12, 12, 481)
    curves = [models.chances(item, theta) for item in table.to_dict("records")]
    expected = np.einsum("iq,jq,kq,q->ijk", *curves, norm.pdf(theta, 0.5, 1.5) * 0.05).ravel()
    observed = np.bincount(np.ravel_multi_index(answers.to_numpy().T, (4, 2, 2)))
    assert chisquare(observed, 50_000 * expected).pvalue > 0.01


def test_simulation_is_repeatable_and_uses_the_models_labels():
    model = Model.from_items({"a": [1, 1, None], "b": [0, 1, None], "status": ["ok", "ok", "constant"]})
    plain = ogive.simulate(model, 50, seed=3)
    assert not plain.equals(ogive.simulate(model, 50, seed=4))
    codings = (Coding(("no", "yes"), (0, 1)), Coding((1, 2), (1, 0)), model.codings[2])
    labelled = ogive.simulate(replace(model, codings=codings), 50, seed=3)
    assert labelled["0"].eq("yes").equals(plain["0"].eq(1))
    assert labelled["1"].equals(2 - plain["1"])
    assert labelled["2"].isna().all()


@pytest.mark.parametrize("arguments", [(0,), (-5,), (2.5,), ("ten",), (10**12,), (5, -1)])
def test_simulation_refuses_a_bad_size_or_seed(arguments):
    with pytest.raises(ModelError, match="whole number"):
        ogive.simulate(model_from(CHECKLIST), *arguments)


def test_chess_curves_cross_above_most_players(real_data):
    fit = ogive.fit(load(real_data, "chess"), "2pl")
    crossings = fit.model.crossings("Y15", "Y29")
    assert_allclose(crossings[["theta", "share_below"]], [[0.91, 0.82]], rtol=0, atol=0.005)


def test_a_fit_gives_its_model_to_from_items_and_simulate():
    answers = ogive.simulate(model_from(random_table("graded"), lowest=1), 500).assign(constant=2)
    answers["graded_2"] = answers["graded_2"].replace(3, 2)
    with warnings.catch_warnings(action="ignore", category=ogive.DataWarning):
        fit = ogive.fit(answers)
    again = model_from(fit.items, lowest=1)
    assert_allclose(ogive.score(again, answers), ogive.score(fit), rtol=0, atol=1e-9)
    assert set(ogive.simulate(fit, 500)["graded_2"]) == {1, 2, 4}
