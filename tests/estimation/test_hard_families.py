"""Hard inputs under the partial credit, rating scale, nominal and positive exponent models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.marginal import base, person_logliks, quiet_fit, ratings, simulated, values_of

import ogive
from ogive.estimation.climbing.runaway import SLOPE_LIMIT

MODELS = ["gpcm", "pcm", "rsm", "nominal", "lpe"]
each_model = pytest.mark.parametrize("model", MODELS)


def answers(model, n=500, **options):
    return (base if model == "lpe" else ratings)(n, 8, **options)


def marked(fit, words):
    return list(fit.items.index[fit.items["status"].str.contains(words)])


def steepness(fit):
    return fit.model.items["a"].abs() * fit.latent["sd"].item()


def exact_loglik(fit, table):
    fine = np.linspace(-9, 9, 601) * fit.latent["sd"].item()
    return person_logliks(table, values_of(fit), nodes=fine).sum()


@each_model
def test_constant_empty_and_copied_items_and_empty_rows_change_nothing(model):
    table = answers(model)
    padded = table.assign(ones=1, empty=np.nan, again=table["q5"]).reindex(range(503))
    fit, plain = ogive.fit(padded, model), ogive.fit(table, model)
    assert list(fit.items["status"][8:]) == [
        "constant: every answer is 1",
        "no answers",
        "copy of q5: left out",
    ]
    assert (fit.n_persons, fit.n_params) == (500, plain.n_params)
    assert fit.loglik == pytest.approx(plain.loglik, abs=1e-4)
    assert_allclose(fit.intervals(), plain.intervals(), atol=1e-4)
    assert_allclose(ogive.score(fit)[:500], ogive.score(plain), atol=1e-4)


@pytest.mark.parametrize("model", ["gpcm", "pcm", "nominal"])
def test_skipped_category_keeps_the_labels_of_the_others(model):
    table, letter = ratings(), "d" if model == "nominal" else "b"
    fit = ogive.fit(table.assign(q2=table["q2"].replace(2, 1)) + 1, model)
    closed = ogive.fit(table.assign(q2=table["q2"].replace({2: 1, 3: 2})), model)
    assert (fit.n_params, fit.loglik) == (closed.n_params, pytest.approx(closed.loglik, abs=1e-4))
    assert np.isnan(fit.items.loc["q2", f"{letter}2"])
    assert fit.items.loc["q2", f"{letter}3"] == pytest.approx(closed.items.loc["q2", f"{letter}2"], abs=1e-3)


@pytest.mark.parametrize("unused", [{0: 1}, {2: 1}, {3: 2}], ids=str)
def test_rating_scale_keeps_a_category_that_one_item_lacks(unused):
    table = ratings()
    table["q2"] = table["q2"].replace(unused)
    fit = ogive.fit(table, "rsm")
    gaps = np.diff(fit.items[["b1", "b2", "b3"]])
    assert fit.n_params == 8
    assert_allclose(gaps - gaps[0], 0, atol=1e-9)
    assert fit.loglik == pytest.approx(exact_loglik(fit, table), abs=0.01)


@pytest.mark.parametrize("model", ["gpcm", "pcm", "rsm", "lpe"])
@pytest.mark.parametrize("priors", ["auto", "weak"])
def test_reversed_item_is_flagged_and_not_flipped(model, priors):
    table = answers(model)
    fit = ogive.fit(table.assign(q5=table["q5"].max() - table["q5"]), model, priors=priors)
    assert marked(fit, "reversed") == ["q5"]
    assert (fit.items.loc["q5", "a"] < 0) == (model in ("gpcm", "lpe"))


@pytest.mark.parametrize("model", ["gpcm", "nominal"])
def test_reversing_an_item_keeps_the_likelihood_and_the_scores(model):
    table = ratings()
    fit, plain = ogive.fit(table.assign(q5=3 - table["q5"]), model), ogive.fit(table, model)
    assert fit.loglik == pytest.approx(plain.loglik, abs=1e-4)
    assert_allclose(ogive.score(fit)[["theta", "se"]], ogive.score(plain)[["theta", "se"]], atol=0.002)
    assert np.corrcoef(ogive.score(fit)["theta"], table.sum(axis=1))[0, 1] > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_key_fixes_the_direction_wherever_it_stands_among_the_options(seed):
    table, rng = ratings(600, 8), np.random.default_rng(seed)
    letters = {item: rng.permutation(list("ABCD")) if seed else np.array(list("DCBA")) for item in table}
    chosen = pd.DataFrame({item: letters[item][table[item].astype(int)] for item in table})
    fit = ogive.fit(ogive.read(chosen, key={item: str(letters[item][3]) for item in table}), "nominal")
    plain = ogive.fit(table, "nominal")
    assert fit.loglik == pytest.approx(plain.loglik, abs=0.005)
    assert_allclose(ogive.score(fit)[["theta", "se"]], ogive.score(plain)[["theta", "se"]], atol=0.002)


@each_model
@pytest.mark.parametrize("priors", ["auto", "weak", "none"])
def test_guttman_data_report_no_runaway_slope(model, priors):
    cuts = np.linspace(-1.2, 1.2, 6)[:, None] + ([0] if model == "lpe" else [-0.7, 0, 0.7])
    table = (np.random.default_rng(0).normal(size=(200, 1, 1)) > cuts).sum(axis=2)
    if priors == "none":
        with pytest.warns(ogive.ConvergenceWarning, match="keeps rising"):
            fit = ogive.fit(table, model, priors=priors)
        assert len(marked(fit, "no finite estimate")) == 6
        assert fit.items[["a", "se_a"]].isna().all(axis=None)
    else:
        fit = ogive.fit(table, model, priors=priors)
        assert fit.converged
        assert len(marked(fit, "held by a weak prior")) == (6 if priors == "auto" else 0)
        assert np.isfinite(ogive.score(fit)).all(axis=None)
        # Eighteen perfect cuts pull harder against the prior than six do, so it settles above 10.
        assert steepness(fit).between(0, 10 if model == "lpe" else SLOPE_LIMIT / 2).all()


@each_model
@pytest.mark.parametrize("priors", ["auto", "weak", "none"])
def test_thirty_persons(model, priors):
    fit = quiet_fit(answers(model, 30, seed=3), model, priors=priors)
    steep = steepness(fit) > (30 if model == "nominal" else 10)
    assert set(fit.items.index[steep]) <= set(marked(fit, "runaway"))
    if priors != "none":
        assert fit.converged
        assert not steep.any()


@pytest.mark.parametrize("model", ["gpcm", "pcm", "nominal"])
def test_category_that_one_person_chose(model):
    table = ratings()
    table["q2"] = table["q2"].clip(upper=2)
    table.loc[table.sum(axis=1).idxmax(), "q2"] = 3
    fit = ogive.fit(table, model)
    assert fit.converged
    assert "q2" in marked(fit, "thin category|runaway")
    assert np.isfinite(fit.intervals()).all(axis=None)
    assert fit.loglik == pytest.approx(exact_loglik(fit, table), abs=0.01)


def test_disordered_steps_are_flagged():
    table = simulated(2000, np.full(4, 2.0), [[-1.2, 0, 1.2]] * 3 + [[-1.2, -0.1, 0.1]])
    fit = ogive.fit(table, "gpcm")
    assert marked(fit, "disordered steps") == ["q4"]
    assert fit.items.loc["q4", "b2"] > fit.items.loc["q4", "b3"]


@each_model
def test_iteration_limit(model):
    table = answers(model)
    with pytest.warns(ogive.ConvergenceWarning, match="did not converge"):
        fit = ogive.fit(table, model, max_passes=2)
    assert not fit.converged
    assert fit.loglik == pytest.approx(exact_loglik(fit, table), abs=0.01)


@each_model
def test_pure_noise_is_called_so(model):
    fit = quiet_fit(np.random.default_rng(0).integers(0, 2 if model == "lpe" else 4, (500, 10)), model)
    assert fit.converged
    assert any("chance alone" in note or "nothing in common" in note for note in fit.notes)


@pytest.mark.parametrize("seed", range(30))
def test_random_small_problems(seed):
    rng = np.random.default_rng(seed)
    model, n, n_items = MODELS[seed % 5], int(30 * 20 ** rng.random()), rng.integers(5, 13)
    a = rng.lognormal(0, 0.6, n_items) * rng.choice([1, -1], n_items, p=[0.9, 0.1])
    b = np.sort(rng.normal(size=(n_items, 1 if model == "lpe" else 3)))
    table = simulated(n, a, b, missing=rng.choice([0, 0.1, 0.4]), seed=seed)
    fit = quiet_fit(table, model)
    assert fit.converged
    assert fit.loglik == pytest.approx(exact_loglik(fit, table), abs=0.01)
    assert (fit.items.query("status == 'ok'").filter(regex="^se_[bd]").max(axis=1) > 0).all()


def test_a_shared_asymptote_stays_shared_as_it_falls_to_zero():
    theta = np.random.default_rng(11).normal(size=(500, 1))
    fit = quiet_fit((theta > (np.arange(8) - 3.5) * 0.21).astype(int), "3pl", tied="c")
    assert fit.converged
    assert fit.items["c"].nunique() == 1
    assert 0 < fit.items["c"].iloc[0] < 0.005


def test_rating_scales_of_different_lengths_keep_their_own_steps():
    table = ratings()
    short = table.columns[:3]
    table[short] = table[short].clip(upper=2)
    fit = quiet_fit(table, "rsm")
    assert fit.items.b3.isna().tolist() == [name in short for name in table]
    assert fit.n_params == table.shape[1] + 1 + 2 + 1
    assert fit.loglik == pytest.approx(exact_loglik(fit, table), abs=0.01)
    assert ogive.compare(fit, quiet_fit(table, "pcm")).p.notna().iloc[1]


def test_many_options_are_no_sign_of_a_runaway_slope():
    random, scores = np.random.default_rng(0), np.arange(11)
    logits = 1.5 * scores * random.normal(size=(1000, 1, 1)) - 0.27 * (scores - 5) ** 2
    table = (logits + random.gumbel(size=(1000, 6, 11))).argmax(axis=2)
    fit = quiet_fit(table, "nominal")
    assert not fit.priors
    assert set(fit.items.status) == {"ok"}
    assert fit.items.a.mean() == pytest.approx(15, rel=0.1)


@pytest.mark.parametrize(("fixed", "tied"), [({"c": 0.97}, ()), ({"c": 0.97}, "u"), ({"u": 0.1}, "c")])
def test_one_asymptote_may_be_fixed_beyond_the_usual_value_of_the_other(fixed, tied):
    table = base(3000)
    first, (floor, ceiling) = table.columns[0], (fixed.get("c", 0), fixed.get("u", 1))
    table[first] = (np.random.default_rng(1).random(3000) < np.where(table[first], ceiling, floor)) * 1
    fit = quiet_fit(table, "4pl", fixed={name: {first: value} for name, value in fixed.items()}, tied=tied)
    assert fit.converged
    assert fit.items.loc[first, list(fixed)].to_dict() == fixed
    assert (fit.items.c <= fit.items.u).all()
