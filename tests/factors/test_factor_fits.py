"""Exploratory and confirmatory fits: their tables, hard data, and what they refuse."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.factors import log_likelihood, scales, simulated
from scipy.sparse import coo_array
from scipy.special import expit

import ogive
from ogive import ConvergenceWarning, DataError, ModelError

DATA, TWO = simulated(400), scales(2, 5)
SAVED = Path(__file__).parents[1] / "model_files" / "version-1-factors.json"
either = pytest.mark.parametrize("factors", [2, TWO], ids=["exploratory", "confirmatory"])


@pytest.fixture(scope="module")
def fit():
    return ogive.fit(DATA, factors=TWO)


def test_every_table_names_slopes_by_factor(fit):
    for source in fit, fit.model:
        assert source.items.loc["q0", "a_f1"] == source.slope_intercept().loc["q5", "a_f0"] == 0
        normal = source.normal_ogive().filter(regex="^(se_)?a")
        assert {"a", "a_f0", "a_f1"} <= set(normal)
        assert_allclose(normal * 1.702, source.items[list(normal)])
    assert fit.intervals().loc[("q5", "a_f1"), "se"] == fit.items.loc["q5", "se_a_f1"]
    assert_allclose(np.diag(fit.covariance()), fit.intervals()["se"] ** 2)


def test_intervals_are_of_plain_correlations_and_keep_in_range():
    fit = ogive.fit(simulated(300, count=3, size=3, correlation=0.6), "rasch", factors=scales(3, 3))
    table = fit.intervals(0.9999, "intercept").loc["trait"]
    assert table.loc["r_f1_f2", "estimate"] == fit.factor_correlation.loc["f2", "f1"]
    assert table.loc["r_f1_f2", "se"] == fit.factor_correlation_se.loc["f1", "f2"]
    assert table.filter(like="r_", axis=0)["upper"].max() < 1
    turned = fit.refit(factors=dict(reversed(scales(3, 3).items())))
    assert turned.factor_correlation_se.loc["f1", "f2"] == pytest.approx(table.loc["r_f1_f2", "se"], rel=0.02)


def test_one_factor_is_the_one_trait_model():
    fit = ogive.fit(DATA, factors=1)
    pd.testing.assert_frame_equal(fit.items, ogive.fit(DATA).items)
    assert fit.factor_correlation.to_dict() == {"F1": {"F1": 1}}


def test_refitting_fewer_items():
    fit = ogive.fit(DATA, factors={"f0": "q0:q4", "f1": "q[5-9]"})
    assert fit.refit(items=list(DATA)[1:]).n_params == 19
    assert fit.refit(items=TWO["f1"]).loglik == ogive.fit(DATA[TWO["f1"]]).loglik


def test_taking_items_keeps_their_curves(fit):
    part = fit.model.take(["q1", "q7"])
    assert_allclose(part.probabilities([0.5, -1]), fit.model.probabilities([0.5, -1])[[1, 7]])


def test_constraints_name_slopes_as_tables_do(fit):
    held = fit.refit(fixed={"a_f1": {"q5": 1.0}}, tied="a_f0", priors={"a_f1": {"q6": "normal(3, 0.01)"}})
    assert held.n_params == fit.n_params - 5
    assert held.items.loc[TWO["f0"], "a_f0"].nunique() == 1
    assert_allclose(held.items.loc[["q5", "q6"], "a_f1"], [1, 3], atol=0.01)


@either
def test_order_storage_and_empty_rows_change_nothing(factors):
    data = DATA.where(np.random.default_rng(0).random(DATA.shape) > 0.2)
    fit, (rows, columns) = ogive.fit(data, factors=factors), np.nonzero(data.notna())
    shuffled = fit.refit(data.reindex(range(402, -1, -1)).iloc[:, ::-1])
    assert shuffled.loglik == pytest.approx(fit.loglik, abs=0.002)
    assert_allclose(shuffled.loadings().iloc[::-1], fit.loadings(), atol=0.002)
    sparse = coo_array((data.to_numpy()[rows, columns], (rows, columns)))
    by_place = 2 if factors == 2 else {"f0": "1:5", "f1": "6:10"}
    assert_allclose(ogive.fit(sparse, factors=by_place).loadings(), fit.loadings(), atol=1e-4)


@either
def test_weights_act_as_repeats_and_clusters_change_only_errors(factors):
    repeats = np.arange(400) % 2 + 1
    weighted = ogive.fit(ogive.read(DATA.assign(w=repeats), weights="w"), factors=factors)
    repeated = DATA.loc[DATA.index.repeat(repeats)].rename_axis("person").reset_index()
    clustered = ogive.fit(ogive.read(repeated, cluster="person"), factors=factors)
    assert_allclose(weighted.loadings(), clustered.loadings(), atol=0.002)
    plain = ogive.fit(repeated.drop(columns="person"), factors=factors)
    assert np.nanmedian(clustered.items["se_a"] / plain.items["se_a"]) == pytest.approx(
        (5 / 3) ** 0.5, abs=0.1
    )


@either
def test_constant_and_copied_items_are_left_out(factors):
    fit = ogive.fit(DATA.assign(q0=1, q6=DATA["q5"]), factors=factors)
    assert fit.items["a"].isna().tolist() == [name in ("q0", "q6") for name in DATA]
    assert fit.items.loc["q6", "status"].startswith("copy of q5")


def test_reversing_an_item_or_a_whole_scale(fit):
    turned = fit.refit(DATA.assign(q1=1 - DATA["q1"], **(1 - DATA[TWO["f1"]])))
    assert_allclose(turned.items["a"], fit.items["a"] * np.where(np.arange(10) == 1, -1, 1), atol=0.01)
    assert_allclose(turned.factor_correlation.iloc[0, 1], -fit.factor_correlation.iloc[0, 1], atol=0.002)
    assert turned.items["status"].str.startswith("reversed").tolist() == [name == "q1" for name in DATA]


@pytest.mark.filterwarnings("ignore::ogive.ConvergenceWarning")
def test_an_sd_that_collapses_does_not_outrun_the_nodes():
    data = DATA.assign(q3=1 - DATA["q3"])
    fit = ogive.fit(data, "rasch", factors=TWO)
    assert fit.loglik == pytest.approx(log_likelihood(fit.model, data), abs=0.01)
    assert fit.loglik > sum(ogive.fit(data[items], "rasch").loglik for items in TWO.values())
    assert fit.items.loc["q3", "status"].startswith("reversed")


def test_mixed_families_and_a_factor_of_two_items():
    data = simulated(400, categories=4).iloc[:, :7].assign(q0=lambda table: table["q0"].clip(upper=1))
    fit = ogive.fit(data, factors={"f0": "q0:q4", "f1": "q5:q6"})
    assert fit.loglik == pytest.approx(log_likelihood(fit.model, data), abs=0.01)
    assert fit.items["se_a"].notna().all()
    assert fit.refit(model={"q1": "gpcm"}).items["family"].tolist()[:3] == ["2pl", "gpcm", "graded"]


def test_a_pair_that_nothing_else_bears_on_is_named():
    data = simulated(400, correlation=0).iloc[:, :7]
    fit = ogive.fit(data, "rasch", factors={"f0": "q0:q4", "f1": "q5:q6"})
    assert not any("third item" in note for note in fit.notes)
    assert any("others (f1)" in note for note in fit.refit(model="2pl").notes)


def test_factors_that_are_one():
    data = simulated(400, correlation=1, seed=1)
    with pytest.warns(ConvergenceWarning, match="cannot be told apart"):
        fit = ogive.fit(data, factors=TWO)
    assert fit.loglik == pytest.approx(log_likelihood(fit.model, data), abs=0.01)
    assert ogive.compare(ogive.fit(data), fit)["p"].iloc[1] == 1


def test_guttman_data_are_held_by_priors():
    traits = np.repeat(np.random.default_rng(0).normal(size=(100, 2)), 3, axis=1)
    fit = ogive.fit(1 * (traits > np.tile([-0.7, 0, 0.7], 2)), factors=2)
    assert fit.converged
    assert fit.items["status"].str.contains("held by a weak prior").all()
    with pytest.warns(ConvergenceWarning, match="keeps rising"):
        plain = fit.refit(priors="none")
    assert plain.converged
    assert plain.passes < 50
    assert plain.loglik > fit.loglik


def test_a_factor_too_many_in_a_tiny_sample():
    data = simulated(30, count=1, size=6)
    fit = ogive.fit(data, factors=2)
    assert fit.converged
    assert fit.items["a"].max() < 10
    assert fit.loglik == pytest.approx(log_likelihood(fit.model, data), abs=0.01)


@either
def test_a_tiny_group_is_held_and_can_be_saved(factors, tmp_path):
    alike = DATA.iloc[[0] * 4].assign(g="y")
    data = ogive.read(pd.concat([DATA.assign(g="x"), alike], ignore_index=True), group="g")
    with pytest.warns(ConvergenceWarning, match=r"not usable in 1 group \(y\)"):
        fit = ogive.fit(data, factors=factors)
    fit.model.save(tmp_path / "model.json")
    assert ogive.load(tmp_path / "model.json").to_json() == fit.model.to_json()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": 0}, "whole number"),
        ({"factors": True}, "whole number"),
        ({"factors": 9}, "the most is 8"),
        ({"factors": 7}, "10 usable items cannot determine 7"),
        ({"factors": {"x": "q0:q3", "y": "q5:q9"}}, "no factor to 1 item: q4"),
        ({"factors": {"x": "q0:q8", "y": "q9"}}, "needs at least 2"),
        ({"factors": {"x": "q0:q9", "y": "q5:q9"}}, "not identified"),
        ({"factors": {"x": "q0:q4", "se_x": "q5:q9"}}, "taken"),
        ({"factors": 2, "model": "rasch"}, "no exploratory 2-factor Rasch"),
        ({"factors": 2, "tied": "a"}, "a constraint on a"),
        ({"factors": TWO, "fixed": {"b": 0}}, "use the intercept d"),
        ({"factors": TWO, "density": "ramsay"}, "other than the normal"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ModelError, match=message):
        ogive.fit(DATA, **options)


def test_factors_that_nobody_links():
    data = DATA.where((np.arange(400) < 200)[:, None] == (np.arange(10) < 5))
    with pytest.raises(ModelError, match="Nobody answered items of both f0 and f1"):
        ogive.fit(data, factors=TWO)


ONE_TRAIT_ONLY = {
    "score_table": ogive.score_table,
    "person_fit": ogive.person_fit,
    "AdaptiveTest": ogive.AdaptiveTest,
    "plan": lambda fit: ogive.plan(fit, 100),
    "short_form": lambda fit: ogive.short_form(fit, 3),
    "simulate_adaptive": lambda fit: ogive.simulate_adaptive(fit, max_items=3),
    "classification": lambda fit: ogive.classification(fit, [0]),
    "link": lambda fit: ogive.link(fit, fit),
    "equate": lambda fit: ogive.equate(fit, fit),
    "anchors": lambda fit: ogive.fit(DATA, anchors=fit),
    "information": lambda fit: fit.model.information(0),
    "item_information": lambda fit: fit.model.item_information(0),
    "reliability": lambda fit: fit.model.reliability(),
    "peak_information": lambda fit: fit.model.peak_information(),
    "item_peaks": lambda fit: fit.model.item_peaks(),
    "crossings": lambda fit: fit.model.crossings("q0", "q1"),
    "density": lambda fit: fit.model.density(0),
}


@pytest.mark.parametrize("name", ONE_TRAIT_ONLY)
def test_what_needs_one_trait_says_so(fit, name):
    with pytest.raises(ModelError, match="one trait"):
        ONE_TRAIT_ONLY[name](fit)


def test_the_kept_model_file_opens():
    model = ogive.load(SAVED)
    assert model.factors == ("words", "numbers", "shapes")
    assert_allclose(model.factor_correlation["shapes"], [0.6, 0.36 + 0.5 * 0.64, 1])
    assert_allclose(model.category_probabilities([1, 2, 0])[:2, 1], expit([1.5, -1 + 1 + 2 * 0.5]))
    assert model.in_group("y").latent.loc["y", ["mean_words", "sd_shapes"]].tolist() == [0.5, 2]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["trait"].pop("factors"),
        lambda file: file["trait"].update(factors=["words", "words", "shapes"]),
        lambda file: file["trait"].update(density="normal"),
        lambda file: file["trait"]["groups"][0]["parameters"].update(r1=1),
        lambda file: file["trait"]["groups"][0]["parameters"].pop("r3"),
        lambda file: file["items"][0]["curve"].pop("factors"),
        lambda file: file["items"][0]["curve"].update(factors=["shapes"]),
        lambda file: file["items"][1]["curve"].update(factors=["numbers", "words"]),
        lambda file: file["items"][2]["curve"]["parameters"].update(d2=5),
    ],
)
def test_a_damaged_model_file(damage, tmp_path):
    damage(file := json.loads(SAVED.read_text()))
    (path := tmp_path / "model.json").write_text(json.dumps(file))
    with pytest.raises(DataError, match="not a valid model file"):
        ogive.load(path)
