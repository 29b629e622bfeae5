import json
import os
from contextlib import nullcontext
from itertools import combinations
from threading import Event

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli.app import main
from ogive.design.short.exchange import evened
from ogive.design.short.goal import goal_for
from ogive.design.short.program import Program
from ogive.design.short.rules import Rule

AIMS = [0.7, (-1.5, 1.0), [-2.0, 0.0, 1.5], None]
RULES = {
    "none": ({}, lambda form: True),
    "quotas": (
        {"content": list("xxxxyyyzzz"), "quotas": {"x": (None, 1), "z": (2, None)}},
        lambda form: len(form & {0, 1, 2, 3}) <= 1 and len(form & {7, 8, 9}) >= 2,
    ),
    "items": ({"require": "q1", "exclude": ["q4:q5"]}, lambda form: 1 in form and not form & {4, 5}),
    "enemies": (
        {"enemies": [(f"q{j}", f"q{j + 1}") for j in range(9)]},
        lambda form: not any(j + 1 in form for j in form),
    ),
}


def bank(n=10, seed=1, graded=False, mean=0.0, sd=1.0):
    rng = np.random.default_rng(seed)
    a, b = rng.lognormal(0.3, 0.35, n) / sd, mean + sd * rng.normal(0, 1, n)
    table = {"a": a, "b1": b - sd / 2, "b2": b + sd / 2} if graded else {"a": a, "b": b, "c": 0.1}
    frame = pd.DataFrame(table).rename(index="q{}".format)
    return ogive.Model.from_items(frame, family="graded" if graded else None, mean=mean, sd=sd)


def errors(model, theta, length, keeps=lambda form: True):
    """The standard error of every form that keeps to the rules, by brute force."""
    if theta is None:
        points = np.linspace(-7, 7, 281)
    else:
        points = np.linspace(*theta, 501) if isinstance(theta, tuple) else np.atleast_1d(theta)
    information, shares, found = model.item_information(points), np.exp(-(points**2) / 2), {}
    for form in combinations(range(len(model.names)), length):
        if keeps(set(form)):
            total = information[:, form].sum(axis=1)
            variance = np.average(1 / (1 + total), weights=shares) if theta is None else 1 / total.min()
            found[tuple(model.names[j] for j in form)] = variance**0.5
    return found


@pytest.mark.parametrize("theta", AIMS)
@pytest.mark.parametrize("rule", RULES)
def test_equal_to_exhaustive_search(theta, rule):
    (options, keeps), model = RULES[rule], bank(graded=rule == "items")
    every = errors(model, theta, 4, keeps)
    found = ogive.short_form(model, 4, theta, **options)
    assert tuple(found.items) == found.model.names == min(every, key=every.get)
    assert found.gap == 0
    assert found.se == pytest.approx(min(every.values()), rel=2e-3)
    shorter = min(errors(model, theta, 3, keeps).values())
    fewest = ogive.short_form(model, se=(shorter + found.se) / 2, theta=theta, **options)
    assert (fewest.items, fewest.least_length) == (found.items, 4)


@pytest.mark.parametrize("theta", AIMS)
def test_parallel_forms_equal_exhaustive_search(theta):
    model = bank(8, seed=2)
    every = errors(model, theta, 3, lambda form: 0 in form)
    best = min(max(every[x], every[y]) for x, y in combinations(every, 2) if set(x) & set(y) == {"q0"})
    found = ogive.short_form(model, 3, theta, forms=2, require=["q0"])
    assert set(found.forms[0]) & set(found.forms[1]) == {"q0"}
    assert max(every[form] for form in found.forms) == pytest.approx(best)


def test_ruling_items_out_by_the_relaxation_loses_nothing():
    model, points = bank(150), [-1.5, 0.0, 1.5]
    information = model.item_information(points).T
    best = (information[:, None] + information).min(axis=2)[np.triu_indices(150, 1)].max()
    assert ogive.short_form(model, 2, points, gap=0).model.information(points).min() == pytest.approx(best)


def test_the_scale_does_not_matter():
    plain, scaled = bank(20), bank(20, mean=500, sd=100)
    assert ogive.short_form(scaled, se=55).items == ogive.short_form(plain, se=0.55).items
    assert ogive.short_form(scaled, 5, (400, 600)).items == ogive.short_form(plain, 5, (-1, 1)).items


def test_doubtful_items_are_left_out_unless_allowed():
    table = pd.DataFrame({"a": [1, 1.2, -3, 25, 0.5], "b": 0.0}, list("vwxyz"))
    model = ogive.Model.from_items(table)
    found = ogive.short_form(model, 2, 0)
    assert (found.items, list(found.left_out)) == (["v", "w"], ["x", "y"])
    assert "wrong key" in " ".join(found.notes)
    assert found.precision["lost"].iloc[0] == pytest.approx(0.25 / 2.69)
    assert ogive.short_form(model, 2, 0, allow="x").items == ["w", "x"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (
            {"length": 4, "require": ["q1", "q2"], "enemies": [("q1", "q2")]},
            "requiring q1; requiring q2; keeping q1",
        ),
        (
            {"length": 4, "quotas": {"q0:q3": 3, "q4:q6": (2, 3)}},
            r"length of 4.*exactly 3 from q0:q3.*2 to 3",
        ),
        ({"length": 6, "forms": 2}, "No 2 forms.*length of 6"),
        ({"se": 0.1}, "All 10 items together give"),
        ({"se": 0.7, "exclude": "q0:q8"}, "excluding q0"),
        ({"length": 2.5}, "whole number"),
        ({"length": 2, "theta": "high"}, "theta is 'high'"),
        ({}, "either a length or se"),
    ],
)
def test_refusals_name_only_the_cause(options, named):
    bystander = {"enemies": [*options.get("enemies", ()), ("q8", "q9")]}
    with pytest.raises(ogive.ModelError, match=named) as caught:
        ogive.short_form(bank(), **options | bystander)
    assert "q8 and q9" not in str(caught.value)


@pytest.mark.parametrize("graded", [False, True])
def test_predicted_totals_cover(graded):
    model = bank(300, graded=graded)
    found, answers = ogive.short_form(model, 15, 0), ogive.simulate(model, 4000, seed=3)
    given, totals = answers[found.items].astype(float), answers.sum(axis=1)
    given.iloc[::2, :5] = np.nan
    predicted = found.predict(given)
    assert 0.94 < totals.between(predicted["lower"], predicted["upper"]).mean() < 0.97
    misses = totals - predicted["total"]
    assert abs(misses.mean()) < 3 * misses.sem()


def test_intervals_widen_where_the_model_misfits():
    halves = [ogive.simulate(bank(60, seed), 2000, seed).add_prefix(f"{seed}") for seed in (1, 2)]
    answers = pd.concat(halves, axis=1)  # Two unrelated traits.
    new = answers[1000:]
    predicted = ogive.short_form(ogive.fit(answers[:1000]), 10).predict(new)
    assert predicted.attrs["margin"] > 0
    assert 0.92 < new.sum(axis=1).between(predicted["lower"], predicted["upper"]).mean() < 0.98


def test_a_form_of_every_item_predicts_its_own_total():
    answers = ogive.simulate(bank(graded=True), 20)
    predicted = ogive.short_form(bank(graded=True), 10, 0).predict(answers)
    for column in "total", "lower", "upper":
        np.testing.assert_allclose(predicted[column], answers.sum(axis=1), atol=1e-5)


def test_the_command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    bank().save("bank.json")
    command = ["short-form", "bank.json", "--length", "4", "--theta", "-1:2", "--quotas", "q0:q3=2:"]
    assert main([*command, "--out", "short.json", "--json", "--figure", "short.svg"]) == 0
    assert "Full test" in (tmp_path / "short.svg").read_text()
    expected = ogive.short_form(bank(), 4, (-1, 2), quotas={"q0:q3": (2, None)}).items
    assert json.loads(capfd.readouterr().out)["items"] == list(ogive.load("short.json").names) == expected
    assert main([*command, "--out", "bank.json"]) == 2
    assert len(ogive.load("bank.json").names) == 10


@pytest.mark.skipif(os.name == "nt", reason="There the solver runs in the caller's thread.")
def test_progress_and_interrupts_do_not_wait_for_the_solver(monkeypatch):
    solving, released = Event(), Event()

    def advance(fraction):
        if solving.is_set():
            raise KeyboardInterrupt

    def slow(*arguments, **options):
        solving.set()
        released.wait(5)
        solving.clear()

    monkeypatch.setattr("scipy.optimize.milp", slow)
    monkeypatch.setattr("ogive.design.short.assembly.progress", lambda label: nullcontext(advance))
    with pytest.raises(KeyboardInterrupt):
        ogive.short_form(bank(), 4, (-1, 1))
    assert solving.is_set()
    released.set()


def test_the_figure_draws_each_forms_error():
    found = ogive.short_form(bank(), 4, (-1, 1))
    theta, drawn = ogive.plot.short_form(found).axes[0].lines[0].get_data()
    np.testing.assert_allclose(drawn, found.model.standard_error(theta))


def test_only_the_solvers_stray_lines_are_dropped(monkeypatch, capfd):
    from scipy import optimize

    def noisy(*args, solve=optimize.milp, **options):
        os.write(1, b"HighsMipSolverData::transformNewIntegerFeasibleSolution tmpSolver.run();\nmine\n")
        return solve(*args, **options)

    monkeypatch.setattr(optimize, "milp", noisy)
    ogive.short_form(bank(), 4, (-1, 1))
    assert set(capfd.readouterr().out.splitlines()) == {"mine"}


def test_trading_items_helps_the_weakest_form_and_keeps_the_rules():
    model, every = bank(30), np.arange(30)
    goal = goal_for(model, (-1, 1), 3)
    rules = [Rule("length", every, 5, 5), Rule("even", every[::2], 3, 3), Rule("first", every[:1], 1, 1)]
    program = Program(goal, goal.information(model), rules, 3, every == 0)
    start = np.array([(every == 0) | ((every - 1) // 4 == form) for form in range(3)])
    end = evened(program, start, every)
    before, after = (goal.precision(each @ program.information).min() for each in (start, end))
    assert after > before
    assert end.sum(axis=0)[1:].max() == 1
    assert all((end[:, rule.items].sum(axis=1) == rule.least).all() for rule in rules)
