import json
from contextlib import contextmanager
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive import AdaptiveTest, DataError, ExposureCap, ModelError, simulate_adaptive
from ogive.cli.app import main

AREAS = {f"q{j}": ("Algebra", "Algebra", "Ratios", "Shapes")[j % 4] for j in range(120)}
SHARES = {"Algebra": 0.5, "Ratios": 0.3, "Shapes": 0.2}
MIXED = {f"q{j}": ("2pl", "3pl")[j % 2] for j in range(6)}
MIXED |= {f"r{j}": ("graded", "gpcm")[j % 2] for j in range(6)}


def table(n=120, ordered=False, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.lognormal(0.3, 0.3, n), rng.normal(0, 1, n)
    columns = {"a": a, "b1": b - 0.8, "b2": b, "b3": b + 0.8} if ordered else {"a": a, "b": b}
    return pd.DataFrame(columns).rename(index=("r{}" if ordered else "q{}").format)


def bank(n=120, family=None):
    return ogive.Model.from_items(table(n, bool(family)), family=family)


BANK = bank()


def taken(test, answers):
    while item := test.next_item():
        test.answer(item, answers[item])
    return test


def agrees_with_score(model, test, **options):
    expected = ogive.score(model, pd.DataFrame([test.responses]), **options).iloc[0]
    assert_allclose([test.theta, test.se], expected[["theta", "se"]], rtol=0, atol=1e-9)


def fitted(family, **options):
    binary, ordered = ogive.simulate(bank(6), 600), ogive.simulate(bank(6, "graded"), 600) + 1
    data = ordered if family in ("graded", "gpcm", "pcm", "rsm") else binary
    data = binary.join(ordered) if family == "mixed" else data
    return ogive.fit(data, MIXED if family == "mixed" else family, **options), data


@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
@pytest.mark.parametrize(
    "family", ["rasch", "1pl", "2pl", "3pl", "4pl", "lpe", "graded", "gpcm", "pcm", "rsm", "mixed"]
)
def test_every_family_scores_as_score_does_and_covers(family):
    fit, data = fitted(family)
    for person in range(3):
        answers = data.iloc[person].astype(object).mask(np.arange(data.shape[1]) == person)
        agrees_with_score(fit, taken(AdaptiveTest(fit, max_items=5), answers))
    found = simulate_adaptive(fit, 4000, max_items=5)
    scores = ogive.score(fit, found.responses)
    assert_allclose(found.persons[["theta", "se"]], scores[["theta", "se"]], rtol=0, atol=1e-9)
    assert 0.93 < found.coverage < 0.97


@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
def test_a_histogram_density_and_a_focal_group():
    fit, data = fitted("2pl", density="histogram")
    agrees_with_score(fit, taken(AdaptiveTest(fit, 4), data.iloc[0]))
    fit = ogive.fit(ogive.read(data.assign(g=np.where(data["q0"] + data["q1"] > 0, "x", "y")), group="g"))
    test = taken(AdaptiveTest(fit, 4, group="y"), data.iloc[0])
    expected = ogive.score(fit, pd.DataFrame([test.responses | {"g": "y"}]), group="g")
    assert test.theta == pytest.approx(expected["theta"].iloc[0], abs=1e-9)
    assert AdaptiveTest.from_json(fit, test.to_json()).theta == test.theta


def test_a_very_long_test_scores_as_score_does():
    model = bank(200)
    test = taken(AdaptiveTest(model, se=0), ogive.simulate(model, 1).iloc[0])
    assert (test.reason, len(test.responses)) == ("no_items", 200)
    agrees_with_score(model, test)


@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
def test_answers_are_in_the_datas_labels_and_items_without_estimates_are_never_asked():
    right = ogive.simulate(bank(8), 500).assign(q3=1)
    letters = right.map(lambda score: "B" if score else "A")
    letters[::2] = letters[::2].replace("A", "C")
    fit = ogive.fit(ogive.read(letters, key=["B"] * 8))
    test = taken(AdaptiveTest(fit, 8), letters.iloc[0])
    assert set(test.responses) == set(letters) - {"q3"}
    agrees_with_score(fit, test)
    found = simulate_adaptive(fit, 50, max_items=4)
    assert found.notes == test.notes == ("Left out (no estimates): q3.",)
    assert_allclose(ogive.score(fit, found.responses)["theta"], found.persons["theta"], atol=1e-9)
    with pytest.raises(DataError, match="'q3' has no estimates"):
        AdaptiveTest(fit).answer("q3", "B")


@pytest.mark.parametrize(
    "model", [bank(400), bank(400, "graded"), ogive.Model.from_items(table().assign(c=0.2))]
)
def test_the_choice_is_the_most_informative_item_left(model):
    for _, answers in ogive.simulate(model, 3).iterrows():
        test = AdaptiveTest(model, 15)
        while item := test.next_item():
            information = pd.Series(model.item_information([test.theta])[0], model.names)
            assert information[item] >= information.drop(list(test.responses)).max() * (1 - 1e-6)
            test.answer(item, answers[item])


def test_doubtful_and_excluded_items_are_not_chosen():
    items = table(20)
    items.loc[["q0", "q1"], ["a", "b"]] = [[12, 0], [-4, 0]]
    model = ogive.Model.from_items(items)
    found = simulate_adaptive(model, 100, se=0, exclude="q2:q4")
    assert found.exposure.tolist() == [0] * 5 + [1] * 15
    assert "q0" in found.notes[0]
    test = AdaptiveTest(model, allow=["q0"], exclude=["q2"], se=0)
    test = taken(AdaptiveTest.from_json(model, test.to_json()), dict.fromkeys(model.names, 1))
    assert set(model.names) - set(test.responses) == {"q1", "q2"}


def test_each_rule_stops_at_the_first_chance():
    answers = ogive.simulate(BANK, 1, seed=1).iloc[0]
    precise = taken(AdaptiveTest(BANK, 60, 0.4), answers)
    assert precise.reason == "se"
    assert precise.history["se"].iloc[-2] > 0.4 >= precise.se
    placed = taken(AdaptiveTest(BANK, cut=1.5), answers)
    clear = (placed.history["theta"] - 1.5).abs() > 1.96 * placed.history["se"]
    assert (placed.reason, clear.sum(), clear.iloc[-1]) == ("classified", 1, True)
    assert len(taken(AdaptiveTest(BANK, se=0.9, min_items=7), answers).responses) == 7
    assert taken(AdaptiveTest(BANK, 3, 0.1), answers).reason == "max_items"


@pytest.mark.parametrize(
    "rules", [{}, {"cut": 0.5, "max_items": 30}, {"max_items": 20, "max_exposure": 0.25, "randomesque": 4}]
)
def test_a_population(rules):
    found = simulate_adaptive(BANK, 5000, **rules)
    persons, error = found.persons, found.persons["theta"] - found.persons["true_theta"]
    assert 0.93 < (error.abs() < 1.96 * persons["se"]).mean() < 0.97
    assert found.bias == pytest.approx(0, abs=3 * error.sem())
    assert found.rmse == pytest.approx(np.sqrt(np.mean(persons["se"] ** 2)), rel=0.04)
    assert found.length == pytest.approx(len(found.responses) / 5000)
    assert not found.responses.duplicated(["id", "item"]).any()
    counts = found.responses["item"].value_counts().reindex(BANK.names, fill_value=0)
    assert_allclose(found.exposure, counts / 5000)


def test_a_simulation_takes_the_live_tests_path_and_repeats():
    rules = {"max_items": 20, "se": 0.35, "content": AREAS, "shares": SHARES}
    found = simulate_adaptive(BANK, theta=[-2, 0, 0.5, 2], **rules)
    for _, rows in found.responses.groupby("id"):
        answers = dict(zip(rows["item"], rows["resp"], strict=True))
        assert list(taken(AdaptiveTest(BANK, **rules), answers).responses) == list(answers)
    first, again, other = (simulate_adaptive(BANK, 50, seed=seed).persons for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(("n", "cap"), [(1003, 0.21), (60, 0.3)])
def test_cap_and_shares_hold_for_everyone_in_a_simulation(n, cap):
    rules = {"max_items": 20, "content": AREAS, "shares": SHARES}
    assert simulate_adaptive(BANK, n, **rules).exposure.max() == 1
    found = simulate_adaptive(BANK, n, max_exposure=cap, **rules)
    answers = found.responses
    assert answers["item"].value_counts().max() <= cap * n
    assert (pd.crosstab(answers["id"], answers["item"].map(AREAS)) == [10, 6, 4]).all(axis=None)


def test_cap_and_shares_hold_for_every_live_test():
    cap, seen = ExposureCap(0.21), []
    for n, (_, answers) in enumerate(ogive.simulate(BANK, 30).iterrows(), 1):
        if n == 12:
            cap = ExposureCap(0.21, cap.n_tests, cap.counts)
        items = list(
            taken(AdaptiveTest(BANK, 20, content=AREAS, shares=SHARES, exposure=cap), answers).responses
        )
        assert [[AREAS[item] for item in items].count(area) for area in SHARES] == [10, 6, 4]
        seen += items
        assert max(map(seen.count, set(seen))) <= np.ceil(0.21 * n)


def test_long_tests_do_not_use_up_the_bank_for_later_persons():
    cap = ExposureCap(0.1)
    for _, answers in ogive.simulate(BANK, 12).iterrows():
        assert len(taken(AdaptiveTest(BANK, se=0.1, exposure=cap), answers).responses) >= 12


def test_randomesque_draws_evenly_from_the_best():
    shown = simulate_adaptive(BANK, 4000, max_items=1, randomesque=4).exposure
    assert_allclose(shown.iloc[np.argsort(-BANK.item_information([0.0])[0])[:4]], 0.25, atol=0.025)


def test_an_area_that_runs_out_is_reported():
    content = {name: "few" if name in ("q0", "q1") else "many" for name in BANK.names}
    found = simulate_adaptive(BANK, 20, content=content, shares={"few": 1, "many": 1})
    assert "In 20 tests an area ran out" in found.notes[-1]


@pytest.mark.parametrize("capped", [False, True])
def test_a_test_saved_at_every_step_ends_the_same(tmp_path, capped):
    BANK.save(tmp_path / "bank.json")
    reloaded, answers = ogive.load(tmp_path / "bank.json"), ogive.simulate(BANK, 1).iloc[0].to_dict()
    answers |= dict.fromkeys(BANK.names[::5])
    rules = {"max_items": 20, "se": 0.3, "randomesque": 3, "seed": 7, "content": AREAS, "shares": SHARES}
    caps = [ExposureCap(0.5) if capped else None for _ in range(2)]
    whole = taken(AdaptiveTest(BANK, exposure=caps[0], **rules), answers)
    test = AdaptiveTest(BANK, exposure=caps[1], **rules)
    while item := test.next_item():
        test = AdaptiveTest.from_json(reloaded, test.to_json(), exposure=caps[1])
        assert test.next_item() == item
        test.answer(item, answers[item])
        test = AdaptiveTest.from_json(reloaded, test.to_json(), exposure=caps[1])
    assert None in test.responses.values()
    assert test.history.equals(whole.history)
    if capped:
        assert (caps[1].n_tests, caps[1].counts) == (1, caps[0].counts)


def test_a_wrong_state_or_answer_is_refused_and_changes_nothing():
    test = AdaptiveTest(BANK, 5)
    test.answer("q0", 1)
    item, saved = test.next_item(), test.to_json()
    for name, response, cause in (item, 2, "not one of its codes"), ("q0", 0, "already"), ("z", 1, "not in"):
        with pytest.raises(DataError, match=cause):
            test.answer(name, response)
    assert test.to_json() == saved
    with pytest.raises(ModelError, match="another bank"):
        AdaptiveTest.from_json(ogive.Model.from_items(table(seed=1)), saved)
    with pytest.raises(DataError, match="not a saved test"):
        AdaptiveTest.from_json(BANK, saved[:-9])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_items": 0}, "max_items is 0"),
        ({"se": float("nan")}, "se is nan"),
        ({"max_items": 5, "min_items": 6}, "min_items is 6"),
        ({"max_items": 30, "max_exposure": 0.2}, "needs 30 items from the bank"),
        ({"max_items": 110, "content": AREAS, "shares": SHARES}, "needs 33 items from the area Ratios"),
        ({"content": AREAS, "shares": {"Algebra": 1}}, "Ratios and Shapes"),
        ({"content": {"q0": "x"}}, "no area for q1"),
        ({"exclude": "q*"}, "nothing to ask"),
        ({"n": 10**9}, "Lower n"),
        ({"theta": [0, np.nan]}, "theta must hold"),
    ],
)
def test_bad_settings(options, cause):
    with pytest.raises(ModelError, match=cause):
        simulate_adaptive(BANK, **options)


def test_progress_moves_with_each_item(monkeypatch):
    fractions = []

    @contextmanager
    def progress(label):
        yield fractions.append

    monkeypatch.setattr("ogive.design.adaptive.simulation.progress", progress)
    simulate_adaptive(BANK, 100, max_items=10)
    assert_allclose(fractions, np.linspace(0, 1, 11))


def test_the_command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    BANK.save("bank.json")
    pd.Series(AREAS, name="area").rename_axis("item").to_csv("areas.csv")
    command = ["adaptive", "bank.json", "--n", "200", "--max-items", "10", "--content", "areas.csv"]
    command += ["--shares", "Algebra=0.5,Ratios=0.3,Shapes=0.2"]
    expected = simulate_adaptive(BANK, 200, max_items=10, content=AREAS, shares=SHARES)
    assert main([*command, "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["rmse"] == pytest.approx(expected.rmse)
    assert main([*command, "--table", "persons"]) == 0
    assert_allclose(
        pd.read_csv(StringIO(capfd.readouterr().out))["theta"], expected.persons["theta"], atol=1e-5
    )
    assert main([*command, "--figure", "error.png"]) == 0
    assert (tmp_path / "error.png").read_bytes()[1:4] == b"PNG"
    assert "Mean length 10.0" in capfd.readouterr().out
    assert main([*command, "--max-exposure", "25"]) == 2


def test_the_figure_draws_the_results():
    found = simulate_adaptive(BANK, 500, max_exposure=0.4)
    for show, label, expected in (
        ("error", "RMSE", found.by_theta.query("n >= 20")["rmse"]),
        ("length", "Mean length", found.by_theta.query("n >= 20")["length"]),
        ("exposure", "Exposure", found.exposure.sort_values(ascending=False)),
    ):
        lines = {line.get_label(): line for line in ogive.plot.adaptive(found, show).axes[0].lines}
        assert_allclose(lines[label].get_ydata(), expected)
