"""Scores against brute force, known values and R mirt."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import models
from reference.datasets import load
from reference.models import CHECKLIST, KINDS, model_from, random_table
from scipy.optimize import minimize_scalar

import ogive
from ogive import DataError, DataWarning, Model, ModelError
from ogive.data.cells import DenseCells, SparseCells
from ogive.densities.normal import NormalDensity
from ogive.model.parts import Trait

METHODS = ["eap", "map", "ml", "wle"]
FIVE = pd.DataFrame({"a": [1, 2, 1, 1, 2], "b": [-1.5, -0.5, 0, 0.5, 1.5]})


def patterns(*texts):
    return np.array([[np.nan if digit == "." else int(digit) for digit in text] for text in texts])


def with_gaps(model, n, share=0.25):
    answers = ogive.simulate(model, n)
    return answers.mask(np.random.default_rng(1).random(answers.shape) < share)


def brute_force(table, answers, method, mean=0.0, sd=1.0, limit=40):
    """One person's score and standard error, by evaluating every item on a fine grid."""
    given = [(item, int(x)) for item, x in zip(table.to_dict("records"), answers, strict=True) if x == x]

    def objective(theta):
        theta = np.atleast_1d(theta)
        total = sum(np.log(models.chances(item, theta)[x]) for item, x in given)
        if method == "wle":
            return (
                total + np.log(sum(models.information(item, theta, 1e-3) for item, _ in given) + 1e-300) / 2
            )
        return total if method == "ml" else total - ((theta - mean) / sd) ** 2 / 2

    theta = np.linspace(-limit, limit, 2001)
    heights = objective(theta)
    if method == "eap":
        weights = np.exp(heights - heights.max())
        return np.average(theta, weights=weights), np.sqrt(np.cov(theta, aweights=weights, ddof=0))
    if max(heights[0], heights[-1]) > heights.max() - 1e-9:
        return np.copysign(np.inf, heights[-1] - heights[0]), np.inf
    bounds = theta[heights.argmax() + np.array([-1, 1])]
    best = minimize_scalar(lambda x: -objective(x)[0], bounds=bounds, options={"xatol": 1e-8}).x
    return best, (-np.diff(objective(best + np.array([-2e-3, 0, 2e-3])), 2)[0] / 4e-6) ** -0.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("share", [0, 0.3])
def test_scores_match_brute_force(kind, method, share):
    table = random_table(kind)
    model = model_from(table, mean=0.3, sd=1.2)
    ends = model.category_probabilities([-50, 50]).argmax(axis=2)
    answers = np.vstack([with_gaps(model, 10, share), ends])
    expected = np.array([brute_force(table, row, method, 0.3, 1.2) for row in answers])
    scores = ogive.score(model, answers, method)
    assert_allclose(scores["theta"], expected[:, 0], rtol=0, atol=2e-5, equal_nan=False)
    assert_allclose(scores["se"], expected[:, 1], rtol=2e-4, equal_nan=False)


@pytest.mark.parametrize(
    ("method", "theta", "se"),
    [
        ("eap", [-0.54599, 0.40094, 1.13291], [0.74401, 0.75278, 0.83729]),
        ("map", [-0.54588, 0.43555, 1.22976], [0.67516, 0.73065, 0.80505]),
        ("ml", [-1.04554, 0.90547, np.inf], [1.04331, 1.00158, np.inf]),
        ("wle", [-0.73065, 1.16338, 2.08100], [0.70485, 0.82284, 0.79154]),
    ],
)
def test_4pl_scores_match_r_mirts_fscores(method, theta, se):
    scores = ogive.score(model_from(FIVE.assign(c=0.2, u=0.95)), patterns("10100", "11.10", "11111"), method)
    assert_allclose(scores[["theta", "se"]].T, [theta, se], rtol=0, atol=2e-4)


def test_checklist():
    scores = ogive.score(model_from(CHECKLIST), patterns("11001000", "10100100"))
    assert_allclose(scores[["theta", "se"]], [[-0.502, 0.561], [0.176, 0.500]], rtol=0, atol=5e-4)


def test_the_weighted_score_is_sufficient_only_without_guessing():
    answers = patterns("01000", "00001", "10100", "10010", "00110", "10000")
    scores = ogive.score(model_from(FIVE), answers, "ml")
    assert_allclose(scores["theta"], [-0.750] * 5 + [-1.549], rtol=0, atol=5e-4)
    assert scores["weighted_score"].tolist() == [2, 2, 2, 2, 2, 1]
    scores = ogive.score(model_from(FIVE.assign(c=0.2)), patterns("10100", "01000"), "ml")
    assert_allclose(scores["theta"], [-1.083, -np.inf], rtol=0, atol=5e-4)
    assert "weighted_score" not in scores


def test_two_thousand_items():
    answers = (np.arange(2000) < np.array([[1030], [1000]])).astype(int)
    scores = ogive.score(Model.from_items({"a": np.ones(2000), "b": 0}), answers)
    assert_allclose(scores[["theta", "se"]], [[0.05993, 0.04471], [0, 0.04469]], rtol=0, atol=5e-6)


def test_five_items_all_correct():
    model = Model.from_items({"a": np.ones(5), "b": 0})
    scores = {method: ogive.score(model, patterns("11111"), method) for method in METHODS}
    theta = [scores[method]["theta"].item() for method in METHODS]
    assert_allclose(theta, [1.23834, 1.17751, np.inf, 2.39790], rtol=0, atol=5e-6)
    assert scores["eap"]["se"].item() == pytest.approx(0.73917, abs=5e-6)
    assert "infinite in 1 row" in scores["ml"].attrs["notes"][0]


def test_ml_finds_the_higher_of_two_maxima():
    model = Model.from_items({"a": 2, "b": [-1] * 3 + [2] * 5, "c": 0.2})
    assert ogive.score(model, patterns("11011111"), "ml")["theta"].item() == pytest.approx(2.5033, abs=5e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n_items", "b"), [(300, 0), (40, -12), (60, 45), (400, 37)])
def test_extreme_patterns_are_not_truncated(method, n_items, b):
    table = pd.DataFrame({"a": 1.0, "b": b + np.linspace(-0.1, 0.1, n_items)})
    answers = (np.arange(n_items) < np.array([[1], [n_items - 1]])).astype(int)
    expected = [brute_force(table, row, method, limit=70)[0] for row in answers]
    assert_allclose(ogive.score(model_from(table), answers, method)["theta"], expected, rtol=0, atol=1e-4)


def test_ml_follows_flat_and_steep_items_wherever_they_lead():
    table = pd.DataFrame({"a": [0.02, 0.03, 1.5, 12], "b": [135, -20, 0, 1]})
    answers = patterns("0111", "01..", "..10", "0100")
    expected = [
        brute_force(table.loc[~np.isnan(x)], x[~np.isnan(x)], "ml", limit=limit)[0]
        for x, limit in zip(answers, [55, 2000, 10, 50], strict=True)
    ]
    assert_allclose(ogive.score(model_from(table), answers, "ml")["theta"], expected, rtol=1e-5, atol=1e-4)


def test_an_item_with_no_slope_gives_no_ml_score():
    scores = ogive.score(Model.from_items({"a": [0, 1], "b": 0}), patterns("1.", "01"), "ml")
    assert_allclose(scores["theta"], [np.nan, np.inf])


@pytest.mark.parametrize("method", METHODS)
def test_a_score_depends_on_neither_other_rows_nor_storage(method):
    model = model_from(random_table("mixed", 140))
    answers = pd.concat([with_gaps(model, 400, 0.97), ogive.simulate(model, 3)], ignore_index=True)
    together = ogive.score(model, answers, method)
    for rows in ([0], [401], [5, 402, 7]):
        assert_allclose(
            ogive.score(model, answers.iloc[rows], method), together.iloc[rows], rtol=1e-6, atol=1e-8
        )
    data = ogive.read(answers.fillna(np.nan))
    assert isinstance(data.cells, SparseCells)
    sparse, dense = (
        ogive.score(SimpleNamespace(model=model, data=replace(data, cells=cells)), method=method)
        for cells in (data.cells, DenseCells(data.cells.dense()))
    )
    assert_allclose(sparse, dense, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_equal_sum_scores_tie_exactly_under_equal_slopes(method):
    model = model_from(CHECKLIST.assign(a=1.3))
    answers = with_gaps(model, 300, 0.03)
    scores, complete = ogive.score(model, answers, method), answers.notna().all(axis=1)
    assert (scores[complete].groupby(answers.sum(axis=1)).nunique() == 1).all(axis=None)
    unequal = model_from(CHECKLIST.assign(a=1.3 + 1e-10 * np.arange(8)))
    assert_allclose(scores, ogive.score(unequal, answers, method), rtol=0, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_people_with_no_calibrated_answer_keep_their_row(method):
    table = CHECKLIST.assign(status="ok")
    table.loc["q8"] = [np.nan, np.nan, "constant"]
    answers = pd.DataFrame(patterns("1010010.", "........", ".......1", "10100101"), columns=table.index)
    scores = ogive.score(model_from(table), answers.assign(id=["z", "007", "b", "a"]), method)
    assert scores.index.tolist() == ["z", "007", "b", "a"]
    assert scores.isna().all(axis=1).tolist() == [False, True, True, False]
    assert scores.loc["z"].tolist() == pytest.approx(scores.loc["a"].tolist())
    assert ogive.score(model_from(table), answers.iloc[[1]], method).isna().all(axis=None)


def test_new_data_are_matched_by_name():
    model = model_from(CHECKLIST)
    answers = ogive.simulate(model, 20)
    with pytest.warns(DataWarning, match="q1 and q2"):
        scores = ogive.score(model, answers.iloc[:, :1:-1].assign(extra=1))
    assert_allclose(scores, ogive.score(model, answers.assign(q1=np.nan, q2=np.nan)))
    assert "extra" in " ".join(scores.attrs["notes"])


def test_missing_codes_add_to_the_models_own():
    model = replace(model_from(FIVE), missing=(9,))
    scores = ogive.score(model, np.array([[1, 9, 0, -99, 1]]), missing=-99)
    assert_allclose(scores, ogive.score(model, patterns("1.0.1")))


def test_a_category_without_a_parameter_is_refused():
    model = Model.from_items(
        {"item": ["x", "y"], "a": 1, "b1": -1, "b2": [0, None], "b3": 1}, family="graded", lowest=1
    )
    with pytest.raises(DataError, match="Item y has 3 in row 2"):
        ogive.score(model, pd.DataFrame({"x": [3, 1], "y": [4, 3]}))


def test_each_person_is_scored_under_their_own_group():
    model = model_from(CHECKLIST)
    grouped = replace(model, trait=Trait(NormalDensity(), np.array([[0, 1], [3, 0.5]]), ("x", "y")))
    answers = ogive.simulate(model, 6)
    for method in ("eap", "map"):
        scores = ogive.score(grouped, answers.assign(g=list("yxyxyx")), method, group="g")
        assert_allclose(scores[1::2], ogive.score(model, answers[1::2], method), rtol=0, atol=1e-5)
        shifted = model_from(CHECKLIST, mean=3, sd=0.5)
        assert_allclose(scores[::2], ogive.score(shifted, answers[::2], method), rtol=0, atol=1e-5)
        assert_allclose(ogive.score(grouped, answers[::2].assign(g="y"), method, group="g"), scores[::2])
    assert_allclose(ogive.score(grouped, answers, "wle"), ogive.score(model, answers, "wle"))
    with pytest.raises(DataError, match="group="):
        ogive.score(grouped, answers)
    with pytest.raises(DataError, match="group 'z'"):
        ogive.score(grouped, answers.assign(g=list("xyzxyz")), group="g")


def test_mistaken_calls_say_what_to_do():
    model = model_from(FIVE)
    with pytest.raises(DataError, match="holds no responses"):
        ogive.score(model)
    with pytest.raises(DataError, match="method='ml'"):
        ogive.score(model, "ml")
    with pytest.raises(ModelError, match="eap, map, ml and wle"):
        ogive.score(model, patterns("10100"), "mle")
    with pytest.raises(DataError, match="no option metod"):
        ogive.score(model, patterns("10100"), metod="ml")
    with pytest.raises(ModelError, match="Fit or a Model"):
        ogive.score(FIVE)


@pytest.mark.parametrize("method", METHODS)
def test_empirical_reliability_is_the_squared_correlation_with_the_trait(method):
    model, random = Model.from_items({"a": 1, "b": np.linspace(-1.5, 1.5, 24)}), np.random.default_rng(0)
    theta = random.normal(size=20_000)
    scores = ogive.score(
        model, (random.random((20_000, 24)) < model.probabilities(theta)).astype(int), method
    )
    finite = np.isfinite(scores["theta"])
    truth = np.corrcoef(theta[finite], scores["theta"][finite])[0, 1] ** 2
    assert ogive.empirical_reliability(scores) == pytest.approx(truth, abs=0.012)


def test_empirical_reliability_counts_each_row_as_its_persons():
    model = model_from(CHECKLIST)
    answers = ogive.simulate(model, 500)
    counted = ogive.score(model, answers.value_counts().reset_index(name="n"), counts="n")
    assert ogive.empirical_reliability(counted) == pytest.approx(
        ogive.empirical_reliability(ogive.score(model, answers))
    )


def test_empirical_reliability_of_a_bare_table_needs_the_method():
    table = pd.DataFrame({"theta": [-2, 0, 2, np.inf, np.nan], "se": [1, 1, 1, np.inf, np.nan]})
    assert ogive.empirical_reliability(table, "eap") == pytest.approx(0.8)
    assert ogive.empirical_reliability(table, "ml") == pytest.approx(0.75)
    with pytest.raises(DataError, match="method="):
        ogive.empirical_reliability(table)


@pytest.mark.parametrize("method", METHODS)
def test_scores_do_not_depend_on_how_the_nodes_are_cut_into_pieces(method, monkeypatch):
    model = model_from(random_table("mixed"))
    answers = with_gaps(model, 300)
    whole = ogive.score(model, answers, method)
    monkeypatch.setattr("ogive.model.curves._PIECE_CELLS", 1)
    assert_allclose(ogive.score(model, answers, method), whole, rtol=1e-6, atol=1e-7)


def test_chess_players_with_twenty_correct(real_data):
    answers = load(real_data, "chess")
    twenty = (answers.sum(axis=1) == 20).to_numpy()
    rasch, two = (ogive.score(ogive.fit(answers, model))[twenty] for model in ("rasch", "2pl"))
    assert rasch["theta"].unique() == pytest.approx([0.29], abs=0.005)
    ordered = two.sort_values("weighted_score")["theta"]
    assert len(ordered) == 15
    assert ordered.is_monotonic_increasing
    assert ordered.iloc[[0, -1]].tolist() == pytest.approx([0.06, 0.39], abs=0.005)
