"""Fits with versions or anchors give what separate one-group models give. All data are simulated."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli.app import main

NAMES = [f"q{number}" for number in range(1, 9)]


def answers(n=700, shift=0.9, seed=1):
    random = np.random.default_rng(seed)
    later = np.arange(2 * n) % 2
    theta = random.normal(0.5 * later, 1 + 0.2 * later)
    b = np.linspace(-1.2, 1.2, 8) + shift * later[:, None] * (np.arange(8) == 2)
    right = random.logistic(size=b.shape) < np.linspace(1.0, 1.8, 8) * (theta[:, None] - b)
    return pd.DataFrame(right * 1, columns=NAMES).assign(g=np.array(["a", "b"])[later])


FRAME = answers()
DATA = ogive.read(FRAME, group="g")
OWN = {label: part.drop(columns="g") for label, part in FRAME.groupby("g")}


@pytest.fixture(scope="module")
def partial():
    return ogive.fit(DATA, free=["q3"])


@pytest.fixture(scope="module")
def apart():
    return {label: ogive.fit(part) for label, part in OWN.items()}


def test_test_curves_count_each_item_once(partial):
    theta, model = np.linspace(-3, 3, 7), partial.model
    for label, other in ("a", "b"), ("b", "a"):
        a, b = partial.items.drop(f"q3 [{other}]")[["a", "b"]].to_numpy().T
        chances = 1 / (1 + np.exp(-a * (theta[:, None] - b)))
        for form in [model.in_group(label), *[model] * (label == "a")]:
            assert form.expected_score(theta) == pytest.approx(chances.sum(axis=1))
            assert form.information(theta) == pytest.approx((a**2 * chances * (1 - chances)).sum(axis=1))
    assert model.reliability() == pytest.approx(model.in_group().reliability())
    assert len(ogive.score_table(model, group="b")) == 9
    with pytest.raises(ogive.ModelError, match="groups are 'a' and 'b'"):
        model.in_group("c")


def test_simulation_draws_one_group(partial):
    drawn = ogive.simulate(partial, 20_000, group="b")
    assert drawn.mean().to_dict() == pytest.approx(OWN["b"].mean().to_dict(), abs=0.04)


@pytest.mark.parametrize("method", ["eap", "map", "ml", "wle"])
def test_a_saved_model_scores_each_person_on_their_own_form(partial, method, tmp_path):
    partial.model.save(tmp_path / "model.json")
    model = ogive.load(tmp_path / "model.json")
    own = ogive.score(partial, method=method)[["theta", "se"]]
    for data, options in (FRAME.iloc[:, ::-1], {"group": "g"}), (DATA, {}), (partial.data, {}):
        assert np.allclose(ogive.score(model, data, method, **options)[["theta", "se"]], own)
    only = ogive.score(model, FRAME[FRAME.g == "b"], method, group="g")
    assert np.allclose(only, ogive.score(model.in_group("b"), OWN["b"], method), atol=1e-5)
    with pytest.raises(ogive.DataError, match=r"group=.*q3 differ by group"):
        ogive.score(model, OWN["a"], method)


def test_a_file_that_lacks_a_version_is_refused(partial, tmp_path):
    record = json.loads(partial.model.to_json())
    del record["items"][3]
    (tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(ogive.DataError, match="'q3' needs one entry"):
        ogive.load(tmp_path / "model.json")


@pytest.mark.parametrize(("on", "cuts"), [("theta", [0, 1]), ("total", [3.5, 6])])
def test_classification_pools_the_groups(partial, on, cuts):
    whole = ogive.classification(partial, cuts, on=on)
    parts = [ogive.classification(partial.model.in_group(label), cuts, OWN[label], on=on) for label in OWN]
    assert whole.accuracy == pytest.approx(np.mean([part.accuracy for part in parts]), abs=1e-6)
    assert np.allclose(whole.persons.iloc[1::2], parts[1].persons, atol=1e-6)
    assert np.allclose(whole.cuts.iloc[:, 1:6], sum(part.cuts.iloc[:, 1:6] for part in parts) / 2, atol=1e-6)
    draws = ogive.plausible_values(partial.model, 200, FRAME, group="g")
    assert np.abs(draws.mean(axis=1) - ogive.score(partial)["theta"]).max() < 0.25


def test_configural_diagnostics_are_those_of_separate_fits(apart):
    fit = ogive.fit(DATA, invariance="configural")
    overall, each = ogive.m2(fit), [ogive.m2(own) for own in apart.values()]
    assert (overall.kind, overall.df, overall.note) == ("M2", sum(own.df for own in each), "")
    assert overall.stat == pytest.approx(sum(own.stat for own in each), abs=0.01)
    columns = ["s_x2", "df", "p", "infit", "rmsd"]
    assert np.allclose(ogive.item_fit(fit)[columns][1::2], ogive.item_fit(apart["b"])[columns], atol=0.01)
    assert np.allclose(ogive.person_fit(fit)[1::2], ogive.person_fit(apart["b"]), atol=0.01)
    pairs = ogive.local_dependence(fit)
    own = pairs[pairs.item1.str.endswith("[b]") & pairs.item2.str.endswith("[b]")]
    assert np.allclose(own["q3"], ogive.local_dependence(apart["b"])["q3"], atol=0.001)
    assert "Nobody" not in " ".join(pairs.attrs["notes"])


@pytest.mark.parametrize("kind", ["free", "metric", "configural", "anchors"])
def test_checks_and_refits_keep_what_sets_the_scale(kind, apart):
    anchors = ogive.Model.from_items(apart["a"].items.loc[["q1", "q4", "q5", "q8"], ["a", "b"]])
    asked = {"free": {"free": ["q3"]}, "anchors": {"anchors": anchors, "free": ["q3"]}}
    fit = ogive.fit(DATA, **asked.get(kind, {"invariance": kind}))
    checks = ogive.check(fit)
    assert [checks[name].verdict for name in checks] == ["ok"] * 4 + ["untested"]
    for without, gone in ("q3", 2), ("q1", 1 if kind in asked else 2):
        reduced = ogive.sensitivity(fit, without, checks=checks).reduced
        assert len(reduced.items) == len(fit.items) - gone
    if kind == "anchors":
        assert list(fit.items.index[fit.items["anchor"]]) == list(anchors.names)
        assert reduced.items["anchor"].sum() == 3
    choice = ogive.choose_model(fit, ["rasch", "2pl"], folds=2)
    assert {each.model.names for each in choice.fits.values()} == {fit.model.names}
    assert (choice.table["log_loss"] < choice.table.attrs["baseline_log_loss"]).all()


def test_freeing_an_item_that_differs_predicts_better():
    data = ogive.read(answers(shift=2), group="g")
    shared, free = (ogive.cross_validate(data, "2pl", free=free)["log_loss"].item() for free in ([], ["q3"]))
    assert free < shared - 0.01


def test_the_testlet_step_keeps_free_items(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = FRAME.assign(q9=np.where(np.arange(len(FRAME)) % 7 < 5, FRAME.q3, FRAME.q6[::-1]))
    fit = ogive.fit(ogive.read(frame, group="g"), free=["q3", "q7"])
    step = ogive.check(fit)["local_independence"].step
    summed = eval(step.call, {"ogive": ogive, "fit": fit})
    assert {"set1 [a]", "q7 [b]"} <= set(summed.model.names)
    from ogive.cli.invocation import Invocation
    from ogive.cli.options import Estimation, Reading

    frame.to_csv("answers.csv", index=False)
    run = Invocation("answers.csv", "auto", Reading(group="g"), Estimation(free=["q3,q7"]), fit.data)
    assert main(["fit", *shlex.split(run.step(step))[2:]]) == 0
    assert "set1 [b]" in capsys.readouterr().out


def test_invariance_finds_the_level(apart):
    table = ogive.invariance(DATA)
    assert table.loc["configural", "loglik"] == pytest.approx(sum(f.loglik for f in apart.values()), abs=0.01)
    assert list(table["df"][1:]) == [7, 7]
    assert list(table["verdict"]) == ["baseline", "not rejected", "rejected"]
    assert table.attrs["level"] == "metric"
    assert ogive.invariance(DATA, free=["q3"]).attrs["level"] == "scalar"
    for model in "rasch", "1pl":
        assert list(ogive.invariance(DATA, model).index) == ["configural", "scalar"]
    weighted = ogive.invariance(ogive.read(FRAME.assign(w=FRAME.index % 3 + 1), group="g", weights="w"))
    assert weighted["p"].isna().all()
    assert weighted.attrs["level"] is None
    with pytest.raises(ogive.ModelError, match="two or more groups"):
        ogive.invariance(OWN["a"])


def test_stacked_forms_are_one_table_with_gaps():
    old, new = OWN["a"][NAMES[:6]], OWN["b"][NAMES[:1:-1]]
    stacked = ogive.stack({"2026": new, "2025": old})
    by_hand = ogive.read(pd.concat([new.assign(form=2026), old.assign(form=2025)]), group="form")
    assert list(stacked.index) == [*new.index, *old.index]
    assert np.allclose(ogive.fit(stacked).latent, ogive.fit(by_hand).latent, equal_nan=True, atol=1e-4)


def test_stacking_gives_an_item_one_coding():
    ratings = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (60, 3)), columns=["x", "y", "z"])
    stacked = ogive.stack({1: ratings.clip(lower=2), 2: ratings})
    assert np.array_equal(stacked.cells.dense(slice(None)), np.vstack([ratings.clip(lower=2), ratings]) - 1)
    for other in ratings - 1, ogive.read(ratings, reverse="x"):
        with pytest.raises(ogive.DataError, match="x is scored one way"):
            ogive.stack({1: ratings, 2: other})


def test_commands(apart, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("both.csv", index=False)
    assert main(["invariance", "both.csv", "--group=g", "--free=q3=b", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["level"] == "scalar"
    OWN["b"].drop(columns="q1").to_csv("new.csv", index=False)
    apart["a"].refit(items=NAMES[:6]).model.save("old.json")
    assert main(["fit", "new.csv", "--anchors=old.json", "--bank=new.csv"]) == 2
    assert main(["fit", "new.csv", "--anchors=old.json", "--bank=bank.json"]) == 0
    assert ogive.load("bank.json").names == tuple(NAMES)
