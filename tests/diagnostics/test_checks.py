import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ogive
from ogive.cli import main
from ogive.diagnostics.checks.normal_trait import with_shape

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
NAMES = ["one_trait", "local_independence", "curve_shape", "normal_trait", "independent_observations"]


def simulated(fault=None, n=2000, items=10, size=None, seed=0):
    """2PL answers to q0, q1, ... and a column of schools of 20, with one fault of this `size`."""
    random = np.random.default_rng(seed)
    theta, school = np.repeat(random.normal(size=(n, 1)), items, axis=1), np.arange(n) // 20
    if fault == "two traits":
        r = size or 0.4
        theta[:, ::3] = r * theta[:, :1] + (1 - r**2) ** 0.5 * random.normal(size=(n, 1))
    elif fault == "skew":
        shape = 4 / (size or 1.6) ** 2
        theta[:] = (random.gamma(shape, size=(n, 1)) - shape) / shape**0.5
    elif fault == "clusters":
        icc = size or 0.3
        theta = (1 - icc) ** 0.5 * theta + icc**0.5 * random.normal(size=(n, 1))[school]
    chances = expit(random.uniform(1.1, 1.9, items) * (theta - random.uniform(-1.3, 1.3, items)))
    if fault == "peak":
        chances[:, 0] = expit(1.2 - theta[:, 0] ** 2)
    elif fault == "guessing":
        chances = 0.25 + 0.75 * chances
    answers = (random.random((n, items)) < chances) * 1
    for copy in range(1, {"duplicate": 2, "triplicate": 3}.get(fault, 0)):
        repeats = random.random(n) < (size or 0.9)
        answers[repeats, copy] = answers[repeats, 0]
    return pd.DataFrame(answers, columns=[f"q{item}" for item in range(items)]).assign(school=school)


def fitted(frame, model="auto", **options):
    return ogive.fit(ogive.read(frame, items="q*", **options), model)


def verdicts(checks):
    return [each.verdict for each in checks.values()]


def test_the_true_model_passes_and_what_cannot_be_tested_does_not():
    fit = fitted(simulated())
    checks = ogive.check(fit)
    assert list(checks) == NAMES
    assert verdicts(checks) == ["ok"] * 4 + ["untested"]
    assert "cluster" in checks["independent_observations"].evidence
    assert checks.flagged.empty
    assert checks.design_effects is None
    assert checks.m2.stat == ogive.m2(fit).stat == checks["one_trait"]["numbers"]["stat"]
    assert f"{checks.m2.rmsea:.3f}" in checks["one_trait"].evidence
    assert verdicts(ogive.check(fitted(simulated(), cluster="school"))) == ["ok"] * 5


PLANTED = [
    ("two traits", 10, "one_trait", {"q0", "q3", "q6", "q9"}),
    ("duplicate", 10, "local_independence", {"q0", "q1"}),
    ("duplicate", 40, "local_independence", {"q0", "q1"}),
    ("triplicate", 12, "local_independence", {"q0", "q1", "q2"}),
    ("peak", 10, "curve_shape", {"q0"}),
    ("skew", 20, "normal_trait", set()),
    ("clusters", 10, "independent_observations", set()),
]


@pytest.mark.parametrize(("fault", "items", "assumption", "culprits"), PLANTED)
def test_a_planted_fault_is_named_and_the_advice_runs(fault, items, assumption, culprits):
    fit = fitted(simulated(fault, items=items), cluster="school" if fault == "clusters" else None)
    checks = ogive.check(fit)
    finding = checks[assumption]
    assert finding.verdict == "violated"
    assert set(finding.items) == culprits <= set(checks.flagged.index)
    outcome = eval(finding.advice.split("`")[1])
    if isinstance(outcome, ogive.Fit):
        assert ogive.check(outcome)[assumption].verdict == "ok"
    elif culprits:
        assert list(outcome.verdicts.loc[assumption]) == ["violated", "ok"]
    else:
        assert outcome.icc == pytest.approx(0.3, abs=0.1)


def test_a_pair_that_takes_over_the_trait_is_found_though_q3_misses_it():
    fit = fitted(simulated("duplicate"))
    assert ogive.local_dependence(fit)["q3_adjusted"].iloc[0] < 0.2
    numbers = ogive.check(fit)["local_independence"].numbers
    assert numbers["slope"] > 5 > 2.5 > numbers["slope_alone"]


def test_honestly_steep_items_are_not_a_takeover():
    table = pd.DataFrame({"a": [4, 4] + [1] * 8, "b": np.linspace(-1, 1, 10)}).rename(index="q{}".format)
    fit = ogive.fit(ogive.simulate(ogive.Model.from_items(table), 2000))
    assert ogive.check(fit)["local_independence"].verdict == "ok"


def test_an_exact_copy_is_named():
    frame = simulated(n=500)
    finding = ogive.check(fitted(frame.assign(q10=frame["q3"])))["local_independence"]
    assert (finding.verdict, finding.items) == ("caution", ("q3", "q10"))


def test_guessing_is_not_taken_for_a_skewed_trait():
    fit = fitted(simulated("guessing", n=4000, items=20))
    finding = ogive.check(fit)["normal_trait"]
    assert finding.numbers["p"] < 0.001
    assert finding.verdict == "caution"
    assert eval(finding.step.call).title == "3PL"


def test_the_distance_from_the_normal_matches_numerical_integration():
    from scipy.stats import norm

    fit = fitted(simulated("skew"))
    theta = np.linspace(-8, 8, 32001)
    gap = np.abs(with_shape(fit).model.density(theta).cumsum() * 0.0005 - norm.cdf(theta)).max()
    assert ogive.check(fit)["normal_trait"].numbers["distance"] == pytest.approx(gap, abs=0.003)


@pytest.mark.parametrize(
    ("fault", "size", "assumption"),
    [
        ("two traits", 0.9, "one_trait"),
        ("skew", 0.3, "normal_trait"),
        ("duplicate", 0.06, "local_independence"),
    ],
)
def test_trivial_misfit_in_a_huge_sample_is_significant_but_ok(fault, size, assumption):
    checks = ogive.check(fitted(simulated(fault, n=60_000, size=size)))
    assert checks[assumption].numbers["p"] < 0.001
    assert verdicts(checks)[:4] == ["ok"] * 4


def awkward():
    frame = simulated(n=400, items=8)
    gappy = frame.mask((np.random.default_rng(1).random(frame.shape) < 0.3) & (frame.columns != "school"))
    gappy.iloc[:5, :8] = np.nan
    ordered = frame.assign(q0=frame["q0"] * 2 + frame.pop("q7"))
    patterns = frame.drop(columns="school").value_counts().reset_index(name="n")
    booklets = frame.mask((frame.index.to_numpy()[:, None] % 2 == np.arange(8) // 3) & (np.arange(8) < 6))
    return {
        "three items": lambda: fitted(frame[["q0", "q1", "q2"]]),
        "two items": lambda: fitted(frame[["q0", "q1"]], "rasch"),
        "gaps and a constant item": lambda: fitted(gappy.assign(q8=1), "3pl"),
        "mixed, by group": lambda: fitted(ordered.assign(g=frame.index % 2), group="g"),
        "patterns": lambda: fitted(patterns, "1pl", counts="n"),
        "booklets, weights": lambda: fitted(booklets.assign(w=1 + frame.index % 3), weights="w"),
        "clusters of one": lambda: fitted(frame.assign(school=frame.index), cluster="school"),
        "histogram": lambda: fitted(frame).refit(density="histogram"),
        "all fixed": lambda: fitted(frame, cluster="school").refit(fixed={"a": 1.5, "b": 0}),
        "noise": lambda: ogive.fit(np.random.default_rng(0).integers(0, 2, (300, 6))),
        "guttman": lambda: ogive.fit((np.arange(300)[:, None] % 7 > np.arange(6)) * 1, priors="none"),
    }


@pytest.mark.parametrize("case", awkward())
def test_any_valid_fit_gets_five_findings_that_print(case):
    checks = ogive.check(awkward()[case]())
    assert list(checks) == NAMES
    assert "nan" not in str(checks).replace("dominant", "")
    assert all(each.evidence and each.rule and each.advice for each in checks.values())
    if case in ("three items", "two items"):
        assert set(verdicts(checks)[:2]) == {"untested"}
    if case == "noise":
        assert checks["one_trait"].verdict != "ok"


def test_too_few_persons_or_an_unfinished_fit_never_pass():
    assert set(verdicts(ogive.check(fitted(simulated(n=80))))) == {"untested"}
    assert (
        ogive.check(fitted(simulated("duplicate", 90, 30, 0.75)))["local_independence"].verdict == "violated"
    )
    unfinished = ogive.check(fitted(simulated(n=400)).refit(max_passes=1))
    assert set(verdicts(unfinished)[1:]) == {"untested"}
    with pytest.raises(ogive.ModelError, match="not DataFrame"):
        ogive.check(simulated(n=10))


def test_a_refit_keeps_what_was_asked():
    frame = simulated(n=400, items=6)
    data, fixed = (
        ogive.read(frame.assign(g=frame.index % 2), items="q*", group="g"),
        {"a": {"q0": 1, "q1": 2}},
    )
    asked = {"priors": {"c": {"q0": "beta(2,8)", "q2": "beta(5,17)"}}, "reference": 1}
    fit = ogive.fit(data, {"q0": "3pl", "q2": "3pl"}, fixed=fixed, **asked)
    fixed["a"]["q1"] = 5
    direct = ogive.fit(
        ogive.read(frame.assign(g=frame.index % 2), items="q1:q5", group="g"),
        {"q2": "3pl"},
        fixed={"a": {"q1": 2}},
        priors={"c": {"q2": "beta(5,17)"}},
        reference=1,
    )
    pd.testing.assert_frame_equal(fit.refit(items="q1:q5").items, direct.items)
    assert fit.refit(fixed=None).n_params == fit.n_params + 2


def test_sensitivity_matches_two_separate_fits():
    frame = simulated(items=20)
    fit, other = fitted(frame), fitted(frame.drop(columns="q4"))
    result = ogive.sensitivity(fit, without=["q4"])
    np.testing.assert_allclose(result.estimates.xs("b", level=1)["after"], other.items["b"])
    assert result["score_correlation"] == pytest.approx(
        ogive.score(fit)["theta"].corr(ogive.score(other)["theta"])
    )
    assert result.figures.loc["marginal reliability", "without"] == other.model.reliability()
    assert not result.changed
    assert "conclusions hold" in str(result)
    assert ogive.sensitivity(fit).without == ()


def test_sensitivity_leaves_out_the_flagged_items_by_default():
    result = ogive.sensitivity(fitted(simulated("duplicate")))
    assert result.without in (("q0",), ("q1",))
    assert result.changed
    assert "local independence goes from violated to ok" in result.conclusion


@pytest.mark.parametrize(
    ("without", "message"), [("q77", "no such item"), ("q*", "every item"), ("q2:q9", "name fewer")]
)
def test_sensitivity_refuses_what_it_cannot_do(without, message):
    with pytest.raises(ogive.OgiveError, match=message):
        ogive.sensitivity(fitted(simulated(n=300)), without)


@pytest.mark.parametrize("fault", ["two traits", "duplicate", "skew", "misfit", "peak"])
def test_the_commands_that_check_prints_run(fault, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = simulated(fault, n=1000)
    if fault == "misfit":
        frame.iloc[:, :3] = np.random.default_rng(1).integers(0, 2, (1000, 3))
    frame.assign(q3=1 - frame["q3"]).to_csv("my answers.csv", index=False)
    model = "rasch" if fault == "misfit" else "2pl"
    assert main(["check", "my answers.csv", "--items", "q*", "--reverse", "q3", "--model", model]) == 0
    commands = [line for line in capsys.readouterr().out.splitlines() if line.startswith("    ogive ")]
    assert len(commands) > 1
    for command in commands:
        assert main(shlex.split(command)[1:]) == 0, capsys.readouterr().err


def test_json_and_analyze_hold_the_librarys_findings(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated("peak").to_csv("answers.csv", index=False)
    fit = fitted("answers.csv")
    checks = ogive.check(fit)
    assert eval(checks["independent_observations"].step.call).data.cluster.name == "school"
    assert main(["check", "answers.csv", "--items", "q*", "--without", "flagged", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert [each["verdict"] for each in record["findings"].values()] == verdicts(checks)
    assert record["sensitivity"]["without"] == [row["item"] for row in record["flagged"]] == ["q0"]
    assert main(["analyze", "answers.csv", "--items", "q*", "--reports", "none"]) == 0
    assert "Curve shape: violated" in capsys.readouterr().out
    assert (
        json.loads((tmp_path / "answers-results/results.json").read_text())["findings"] == record["findings"]
    )


def test_real_faults(real_data):
    bfi = ogive.check(ogive.fit(ogive.read(real_data / "bfi.csv", items="A1:O5")))["one_trait"]
    assert (bfi.verdict, bfi.numbers["n_factors"]) == ("violated", 5)
    sets = ogive.check(ogive.fit(real_data / "read_testlets.csv"))["local_independence"].numbers["sets"]
    assert sorted("".join({name[0] for name in each}) for each in sets) == ["A", "B", "C"]
    assert "Y15" in ogive.check(ogive.fit(real_data / "chess.csv", "rasch"))["curve_shape"].items
    assert set(verdicts(ogive.check(ogive.fit(real_data / "chembench.csv")))) == {"untested"}


def test_a_weighted_clustered_sample_in_booklets(real_data):
    data = ogive.read(real_data / "timss2011.csv.gz", items="M05*", weights="weight", cluster="school")
    checks = ogive.check(ogive.fit(data))
    assert "untested" not in verdicts(checks)
    assert checks["independent_observations"].verdict != "ok"
    assert {"M051031A", "M051031B"} <= set(checks["local_independence"].items)


def test_the_remaining_advice_runs():
    frame = simulated(n=600)
    noise = pd.DataFrame(np.random.default_rng(1).integers(0, 2, (600, 10)), columns=frame.columns[:10])
    mixed = pd.concat([noise.iloc[:, :3], frame.iloc[:, 3:]], axis=1)
    calls = {
        'ogive.choose_model(fit.data, ["rasch", "2pl", "3pl", "lpe", "4pl"])': (
            fitted(mixed, "rasch"),
            "curve_shape",
        ),
        "ogive.local_dependence(fit)": (fitted(simulated("duplicate", size=0.5)), "one_trait"),
        "fit.data": (fitted(noise), "one_trait"),
    }
    for call, (fit, assumption) in calls.items():
        assert ogive.check(fit)[assumption].advice.endswith(f"`{call}`")
        assert str(eval(call, {"ogive": ogive, "fit": fit}))


def test_a_reversed_item_is_flagged_and_called_negative():
    frame = simulated(n=500)
    fit = fitted(frame.assign(q2=1 - frame["q2"]))
    assert fit.items.loc["q2", "discrimination"] == "negative"
    assert ogive.check(fit).flagged["what_to_do"].to_dict() == {"q2": "check the key, or reverse the scoring"}


def test_the_table_and_the_verdict_agree_on_a_pair_with_a_reversed_item():
    frame = simulated("duplicate", items=20, size=0.5)
    plain = ogive.local_dependence(fitted(frame))
    checks = ogive.check(fitted(frame.assign(q1=1 - frame["q1"], q5=1 - frame["q5"])))
    turned = checks.local_dependence
    np.testing.assert_allclose(turned["q3_adjusted"], plain["q3_adjusted"], atol=1e-3)
    assert turned["q3"].iloc[0] == pytest.approx(-plain["q3"].iloc[0], abs=1e-3)
    assert checks["local_independence"].numbers["q3_adjusted"] == turned["q3_adjusted"].max() > 0.3
    assert "q1 and q5" in turned.attrs["notes"][0]


def test_a_dependent_pair_is_found_whichever_way_a_flat_slope_falls():
    frame, random = simulated(), np.random.default_rng(3)
    coin = random.integers(0, 2, len(frame))
    total = frame.filter(like="q").sum(axis=1).to_numpy()
    # Each departs from the coin for a few able persons, one upward and one downward.
    few = (total > 6) & (random.random(len(frame)) < 0.05)
    noisy = np.where(random.random(len(frame)) < 0.2, 1 - coin, coin)
    first, second = np.where(few, 1, coin), np.where(few, 0, noisy)
    fit = fitted(frame.assign(q10=first, q11=second))
    assert fit.items.loc["q11", "a"] < 0 < fit.items.loc["q10", "a"]
    assert ogive.check(fit)["local_independence"].items == ("q10", "q11")


@pytest.mark.parametrize(("width", "items", "verdict"), [(0.5, 15, "violated"), (0.12, 30, "caution")])
def test_a_dip_in_a_curve_is_judged_by_its_size(width, items, verdict):
    random = np.random.default_rng(0)
    theta = random.normal(size=(6000, 1))
    logits = 1.4 * (theta - np.linspace(-1.3, 1.3, items))
    logits[:, 0] = 1.5 * (theta[:, 0] + 0.5) - 3 * np.exp(-(((theta[:, 0] - 0.5) / width) ** 2) / 2)
    frame = pd.DataFrame(1 * (random.random(logits.shape) < expit(logits))).add_prefix("q")
    finding = ogive.check(fitted(frame))["curve_shape"]
    assert (finding.verdict, finding.items) == (verdict, ("q0",))
    assert finding.numbers["rmsd"] < 0.08


@pytest.mark.parametrize("table", ["items", "persons", "pairs", "correlations", "design"])
def test_the_command_prints_the_tables_behind_the_verdicts(table, capsys, tmp_path):
    path = tmp_path / "answers.csv"
    simulated(n=200, items=5).to_csv(path, index=False)
    fit = fitted(path, cluster="school")
    expected = {
        "items": lambda: ogive.item_fit(fit),
        "persons": lambda: ogive.person_fit(fit),
        "pairs": lambda: ogive.local_dependence(fit).drop(columns=["item1", "item2"]),
        "correlations": lambda: ogive.tetrachoric(fit.data),
        "design": lambda: ogive.design_effects(fit).items,
    }[table]()
    command = ["check", str(path), "--cluster", "school", "--table", table]
    assert main(command) == 0
    np.testing.assert_allclose(pd.read_csv(io.StringIO(capsys.readouterr().out))[expected.columns], expected)
    assert main([*command, "--json"]) == 0
    rows = pd.DataFrame(json.loads(capsys.readouterr().out)[table])
    np.testing.assert_allclose(rows[expected.columns].astype(float), expected)
    assert main([*command, "--without", "q1"]) == 2


def test_every_result_can_be_looked_up_by_name():
    fit = fitted(simulated(n=200, items=5))
    results = {
        "advice": ogive.check(fit)["one_trait"],
        "rmsea": ogive.m2(fit),
        "conclusion": ogive.sensitivity(fit),
        "alpha": ogive.classical(fit.data),
    }
    for name, result in results.items():
        assert result[name] == getattr(result, name)
        for wrong in ("nothing", "_columns", 0):
            with pytest.raises(KeyError):
                result[wrong]


@pytest.mark.parametrize("awkwardness", ["typed key", "fixed", "commas"])
def test_the_command_for_one_factors_items_fits_those_items(awkwardness, capsys, tmp_path):
    frame, path = simulated("two traits").drop(columns="school"), tmp_path / "answers.csv"
    fixed, options = {}, []
    if awkwardness == "commas":
        frame = frame.add_suffix(", [a]")
    written = frame
    if awkwardness == "typed key":
        written = pd.DataFrame(np.array([*"ABCD"])[(np.arange(10) + 1 - frame) % 4], columns=frame.columns)
        options = ["--key", "ABCDABCDAB"]
    elif awkwardness == "fixed":
        fixed, options = {"a": {"q1": 1.5}}, ["--fixed", "a:q1=1.5", "--fixed", "a:q3=1"]
    written.to_csv(path, index=False)
    assert main(["check", str(path), *options]) == 0
    command = next(line for line in capsys.readouterr().out.splitlines() if "ogive analyze" in line)
    assert main(["fit", *shlex.split(command)[2:], "--json"]) == 0
    expected = ogive.fit(frame.drop(columns=frame.columns[::3]), fixed=fixed)
    assert json.loads(capsys.readouterr().out)["loglik"] == pytest.approx(expected.loglik)


def test_rough_item_estimates_do_not_pass_for_a_shape_of_the_trait():
    random = np.random.default_rng(0)
    x = 1.0 * (random.random((300, 120)) < expit(random.normal(size=(300, 1)) - random.normal(size=120)))
    x[random.random(x.shape) > 0.1] = np.nan
    fit = ogive.fit(x, "rasch")
    finding, shaped = ogive.check(fit)["normal_trait"], fit.refit(density="ramsay")
    assert finding.verdict == "untested"
    assert finding.evidence in shaped.notes
    assert np.isnan(shaped.shape_test["p"])
    assert "nan" not in str(shaped)


@pytest.mark.parametrize("seed", range(4))
def test_extreme_items_do_not_look_dependent_among_few_persons(seed):
    random = np.random.default_rng(seed)
    chances = expit(1.3 * (random.normal(size=(60, 1)) - random.normal(0, 1.3, 150)))
    checks = ogive.check(ogive.fit(1 * (random.random(chances.shape) < chances), "rasch"))
    assert checks.local_dependence["q3_adjusted"].max() > 0.55
    assert checks["local_independence"].verdict == "untested"
