"""Known values, and the inputs on which IRT programs commonly go wrong."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.marginal import base, person_logliks, quiet_fit, ratings, simulated, values_of

import ogive

MODELS = ["rasch", "1pl", "2pl", "3pl", "4pl", "graded"]
ESTIMATES = ["a", "se_a", "b", "se_b"]
BASE = base()


def said(fit, words):
    return any(words in note for note in fit.notes)


def marked(fit, words):
    return list(fit.items.index[fit.items["status"].str.contains(words)])


def test_chess(real_data):
    rasch, one, two = (ogive.fit(real_data / "chess.csv", model) for model in ("rasch", "1PL", "2pl"))
    assert (two.n_persons, len(two.items), two.priors) == (256, 40, ())
    assert (rasch.bic, two.bic) == pytest.approx((8959.76, 8906.35), abs=0.01)
    assert rasch.latent["sd"].item() == pytest.approx(1.22, abs=0.005)
    assert_allclose(one.items["a"], rasch.latent["sd"].item(), atol=1e-3)
    items = two.items
    assert items.loc["Y15", "a"] == pytest.approx(0.018, abs=0.0005)
    assert list(items.loc["Y29", ["a", "b"]]) == pytest.approx([3.78, 1.56], abs=0.005)
    assert np.log(items["a"]).std() == pytest.approx(0.87, abs=0.005)
    assert two.model.crossings("Y15", "Y29")["theta"].item() == pytest.approx(0.91, abs=0.005)
    assert "Y15" in marked(two, "flat")
    twenty = (two.data.cells.dense() == 1).sum(axis=1) == 20
    assert_allclose(ogive.score(rasch)["theta"][twenty], np.full(15, 0.29), atol=0.005)
    assert_allclose(ogive.score(two)["theta"][twenty].agg(["min", "max"]), [0.06, 0.39], atol=0.005)


def test_constant_and_empty_items_keep_their_rows_and_change_nothing():
    fit, plain = ogive.fit(BASE.assign(ones=1, zeros=0, empty=np.nan)), ogive.fit(BASE)
    extra = fit.items.iloc[10:]
    assert list(extra["status"]) == [
        "constant: every answer is 1",
        "constant: every answer is 0",
        "no answers",
    ]
    assert extra[ESTIMATES].isna().all(axis=None)
    assert list(extra["n"]) == [500, 500, 0]
    assert (fit.n_params, fit.loglik) == (20, pytest.approx(plain.loglik))
    assert_allclose(fit.items[ESTIMATES][:10], plain.items[ESTIMATES], rtol=1e-6)


def test_item_that_is_constant_in_one_group_is_still_estimated():
    table = BASE.assign(group=np.arange(500) % 2, q1=BASE["q1"].where(BASE.index % 2 == 0, 1))
    fit = ogive.fit(ogive.read(table, group="group"))
    assert fit.converged
    assert np.isfinite(fit.items[ESTIMATES]).all(axis=None)


def test_persons_without_answers_are_not_counted_but_keep_their_rows():
    ids = [f"p{number}" for number in np.random.default_rng(0).permutation(500)]
    table = BASE.copy()
    table.iloc[[0, 77, 499]] = np.nan
    fit, plain = ogive.fit(table.assign(id=ids)), ogive.fit(table.dropna())
    assert (fit.n_persons, fit.bic) == (497, pytest.approx(plain.bic))
    scores = ogive.score(fit)
    assert list(scores.index) == ids
    assert list(np.flatnonzero(scores["theta"].isna())) == [0, 77, 499]


def test_skipped_category_keeps_the_labels_of_the_others():
    table = ratings()
    fit = ogive.fit(table.assign(q2=table["q2"].replace(2, 1)) + 1)
    closed = ogive.fit(table.assign(q2=table["q2"].replace({2: 1, 3: 2})))
    assert (fit.n_params, fit.loglik) == (19, pytest.approx(closed.loglik, abs=1e-4))
    assert np.isnan(fit.items.loc["q2", "b2"])
    assert fit.items.loc["q2", "b3"] == pytest.approx(closed.items.loc["q2", "b2"], abs=1e-3)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("priors", ["auto", "weak"])
def test_reversed_item_is_flagged_and_not_flipped(model, priors):
    fit = ogive.fit(BASE.assign(q5=1 - BASE["q5"]), model, priors=priors)
    assert marked(fit, "reversed") == ["q5"]
    assert (fit.items.loc["q5", "a"] < 0) == (model not in ("rasch", "1pl"))


@pytest.mark.parametrize(("table", "top"), [(BASE, 1), (ratings(), 3)])
def test_reversing_an_item_negates_its_slope_and_keeps_the_likelihood(table, top):
    fit, plain = ogive.fit(table.assign(q5=top - table["q5"])), ogive.fit(table)
    assert fit.loglik == pytest.approx(plain.loglik, abs=1e-4)
    assert_allclose(fit.items["a"], plain.items["a"] * np.where(table.columns == "q5", -1, 1), atol=2e-3)


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_scale_points_the_way_of_most_items(model):
    strongest = ["q7", "q8", "q9", "q10"]
    fit = quiet_fit(BASE.assign(**(1 - BASE[strongest])), model)
    assert marked(fit, "reversed") == strongest


def test_flat_item_has_the_right_intercept_and_no_usable_location():
    flat = (np.random.default_rng(1).random(500) < 0.08) * 1
    fit = ogive.fit(BASE.assign(flat=flat))
    row = fit.slope_intercept().loc["flat"]
    assert abs(row["a"]) < 2 * row["se_a"]
    assert row["d"] == pytest.approx(np.log(0.08 / 0.92), abs=row["se_d"])
    assert fit.items.loc["flat", "status"] == "flat: b is not interpretable"
    assert list(fit.model.locations_meaningful) == [True] * 10 + [False]


@pytest.mark.parametrize("copy", [BASE["q5"], 1 - BASE["q5"]])
def test_copy_is_named_and_left_out(copy):
    fit, plain = ogive.fit(BASE.assign(again=copy)), ogive.fit(BASE)
    assert list(fit.items.loc[["q5", "again"], "status"]) == ["has a copy, again", "copy of q5: left out"]
    assert_allclose(fit.items[ESTIMATES][:10], plain.items[ESTIMATES], rtol=1e-6)
    assert_allclose(ogive.score(fit), ogive.score(plain), atol=1e-6)


def test_items_that_agree_by_chance_are_not_copies():
    table = base(15)
    assert marked(ogive.fit(table.assign(again=table["q5"])), "copy") == []


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("priors", ["auto", "weak", "none"])
def test_guttman_data_report_no_runaway_slope(model, priors):
    answers = (np.random.default_rng(0).normal(size=(200, 1)) > np.linspace(-1.5, 1.5, 8)) * 1
    if priors == "none":
        with pytest.warns(ogive.ConvergenceWarning, match="keeps rising"):
            fit = ogive.fit(answers, model, priors=priors)
        assert len(marked(fit, "no finite estimate")) == 8
        assert fit.items[["a", "se_a"]].isna().all(axis=None)
        assert fit.intervals().query("parameter == 'sd'").isna().all(axis=None)
    else:
        fit = ogive.fit(answers, model, priors=priors)
        assert fit.converged
        assert (fit.items["a"] * fit.latent["sd"].item()).between(0, 10).all()
        assert len(marked(fit, "held by a weak prior")) == (8 if priors == "auto" else 0)
        assert said(fit, "Priors used")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("priors", ["auto", "weak", "none"])
def test_thirty_persons(model, priors):
    fit = quiet_fit(base(30, seed=3), model, priors=priors)
    assert said(fit, "only 30 persons")
    steep = fit.model.items["a"].abs() > 10
    assert set(fit.items.index[steep]) <= set(marked(fit, "runaway"))
    if priors != "none":
        assert fit.converged
        assert not steep.any()


def test_asymptotes_on_their_bounds():
    table = base(1000, seed=2)
    two, three, four = (quiet_fit(table, model, priors="none") for model in ("2pl", "3pl", "4pl"))
    assert four.loglik >= three.loglik >= two.loglik
    items = three.items
    bound = items["c"] == 0
    assert 0 < bound.sum() < 10
    assert marked(three, "c at its bound") == list(items.index[bound])
    assert items.loc[bound, "se_c"].isna().all()
    for errors in items["se_a"], items["se_b"], items.loc[~bound, "se_c"]:
        assert errors.between(1e-3, 100).all()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("max_passes", [1, 2])
def test_iteration_limit(model, max_passes):
    with pytest.warns(ogive.ConvergenceWarning, match="did not converge"):
        fit = ogive.fit(BASE, model, max_passes=max_passes)
    assert not fit.converged
    assert "not converged" in fit.method
    assert fit.loglik == pytest.approx(person_logliks(BASE, values_of(fit)).sum(), abs=0.01)


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_bank_with_rare_items_and_disconnected_blocks(model):
    rng = np.random.default_rng(0)
    b = rng.normal(size=300)
    full = simulated(1000, np.full(300, 1.2), b)
    seen = np.zeros(full.shape, dtype=bool)
    for person, row in enumerate(seen):
        row[rng.choice(np.arange(3, 200) if person < 650 else np.arange(200, 300), 20, replace=False)] = True
    seen[0, 1] = seen[:3, 2] = True
    full.iloc[:3, 2] = [0, 1, 1]
    with pytest.warns(ogive.DataWarning, match="2 disconnected blocks"):
        fit = ogive.fit(full.where(seen), model)
    items = fit.items
    assert fit.converged
    assert list(items["n"]) == list(seen.sum(axis=0))
    assert list(items["b"].isna()) == [True] * 2 + [False] * 298
    assert items["a"].abs().max() < 10
    assert np.corrcoef(fit.slope_intercept()["d"][3:], -b[3:])[0, 1] > 0.8


def test_pair_cut_off_from_the_rest_is_left_out():
    fit = ogive.fit(BASE.where((np.arange(500) < 250)[:, None] == (np.arange(10) < 2)))
    assert marked(fit, "not identified") == ["q1", "q2"]
    assert fit.n_params == 16


def test_far_more_items_than_persons(real_data):
    data = ogive.read(real_data / "chembench.csv")
    tracemalloc.start()
    fit = ogive.fit(data)
    items, peak = fit.items, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    varies = np.count_nonzero(data.tally, axis=1) > 1
    assert fit.converged
    assert np.isfinite(items.loc[varies, ESTIMATES]).all(axis=None)
    assert said(fit, "only 22 persons")
    assert peak < 8 * fit.n_params**2


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl"])
@pytest.mark.parametrize("seed", range(4))
def test_pure_noise_is_called_so(model, seed):
    fit = quiet_fit(np.random.default_rng(seed).integers(0, 2, (500, 10)), model)
    assert fit.converged
    assert said(fit, "chance alone") or said(fit, "nothing in common")
    if model != "2pl":
        assert marked(fit, "reversed") == []


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl"])
def test_sound_data_get_no_remarks(model):
    fit = ogive.fit(BASE, model)
    assert (fit.notes, set(fit.items["status"])) == ((), {"ok"})


def test_group_with_only_perfect_scores_is_pointed_out():
    table = pd.concat([BASE.assign(group="many"), BASE[:10].clip(lower=1).assign(group="perfect")])
    with pytest.warns(ogive.ConvergenceWarning, match=r"not usable in 1 group \(perfect\)"):
        ogive.fit(ogive.read(table.reset_index(drop=True), group="group"))


@pytest.mark.parametrize("seed", range(36))
def test_random_small_problems(seed):
    rng = np.random.default_rng(seed)
    model, n, n_items = MODELS[seed % 6], int(20 * 25 ** rng.random()), rng.integers(5, 16)
    a = rng.lognormal(0, 0.6, n_items) * rng.choice([1, -1], n_items, p=[0.9, 0.1])
    b = np.sort(rng.normal(size=(n_items, 3 if model == "graded" else 1)))
    table = simulated(n, a, b, missing=rng.choice([0, 0.1, 0.4]), seed=seed)
    fit = quiet_fit(table, model)
    assert fit.converged
    fine = np.linspace(-9, 9, 601) * fit.latent["sd"].item()
    assert fit.loglik == pytest.approx(person_logliks(table, values_of(fit), nodes=fine).sum(), abs=0.01)
    assert np.sign(fit.items["a"]).sum() >= 0
    sound = fit.items.query("status == 'ok'")
    assert sound["a"].between(0, 10).all()
    assert (sound.filter(like="se_b").max(axis=1) > 0).all()


def test_a_nominal_item_unrelated_to_the_trait_is_flat():
    random = np.random.default_rng(0)
    ratings = np.digitize(
        1.5 * random.normal(size=(1000, 1)) + random.logistic(size=(1000, 8)), [-1.5, 0, 1.5]
    )
    status = ogive.fit(np.column_stack([ratings, random.integers(4, size=1000)]), "nominal").model.status
    assert [each.startswith("flat") for each in status] == [False] * 8 + [True]
