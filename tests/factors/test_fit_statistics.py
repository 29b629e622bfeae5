"""M2, local dependence and the findings, for several factors and for skills."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.special import expit

import ogive
from ogive.diagnostics.pairwise.pairs import Sample

REFERENCE = Path(__file__).parents[1] / "reference"
NEEDS = [[0], [0], [1], [1], [2], [2], [0, 1], [0, 1], [0, 2], [0, 2], [1, 2]]
SKILLS = np.array([np.isin(range(3), own) for own in NEEDS]) * 1


def sets_of(count, size):
    return {f"f{k}": [f"q{item}" for item in range(k * size, (k + 1) * size)] for k in range(count)}


def simulated(n, count, size, shared=0.4, own=None, seed=0):
    """`count` sets of items. Each has a trait with `shared` of its variance common, or `own` more added."""
    random = np.random.default_rng(seed)
    traits = shared**0.5 * random.normal(size=(n, 1)) + (own or 1 - shared) ** 0.5 * random.normal(
        size=(n, count)
    )
    lines = np.repeat(traits, size, axis=1) * random.uniform(1.2, 2, count * size)
    answers = lines + random.logistic(size=lines.shape) > random.uniform(-1, 1, count * size)
    return pd.DataFrame(answers * 1.0).add_prefix("q")


def skilled(n, seed):
    random = np.random.default_rng(seed)
    has = random.normal(size=(n, 1)) + random.normal(size=(n, 3)) > 0
    masters = np.column_stack([has[:, own].all(axis=1) for own in NEEDS])
    return pd.DataFrame((random.random(masters.shape) < np.where(masters, 0.85, 0.2)) * 1.0).add_prefix("q")


def with_holes(data, share=0.2):
    return data.mask(np.random.default_rng(1).random(data.shape) < share)


def with_echo(data, share=0.6):
    """Many persons give q7 the answer that they gave to q0."""
    return data.assign(q7=data["q7"].mask(np.arange(len(data)) < share * len(data), data["q0"]))


@pytest.mark.parametrize(
    ("case", "file", "factors"),
    [
        ("exploratory", "factors_binary", 2),
        ("graded", "factors_graded", 2),
        ("confirmatory", "factors_binary", {"A": "q1:q6", "B": ["q1", "q7:q12"]}),
        ("bifactor", "passages", ogive.Bifactor({"A": "q1:q4", "B": "q5:q8"})),
    ],
)
def test_statistics_agree_with_r(case, file, factors):
    recorded = json.loads((REFERENCE / "mirt/factor_fit.json").read_text())[case]
    fit = ogive.fit(pd.read_csv(REFERENCE / f"simulated/{file}.csv").dropna(), factors=factors)
    result, pairs = ogive.m2(fit), ogive.local_dependence(fit)
    assert result.df == recorded["df"]
    assert (result.stat, result.srmsr) == pytest.approx((recorded["stat"], recorded["srmsr"]), rel=2e-3)
    np.testing.assert_allclose(pairs["q3"], recorded["q3"], atol=1e-3)
    np.testing.assert_allclose(pairs["x2"].abs(), recorded["x2"], rtol=2e-3, atol=5e-3)


def test_the_series_gives_a_steep_pairs_table_in_another_group():
    data = simulated(600, 2, 4).assign(g=np.arange(600) % 2)
    fit = ogive.fit(ogive.read(data, group="g"), factors=sets_of(2, 4), fixed={"a": {"q0": 6, "q1": 6}})
    population, items = Sample(fit).populations[1], np.arange(4)
    z = np.stack(np.meshgrid(*[np.linspace(-7, 7, 301)] * 2), axis=-1).reshape(-1, 2)
    weights = np.exp(-(z**2).sum(axis=1) / 2)
    table = fit.model.slope_intercept()
    curves = expit(
        (population.mean + z @ population.root.T) @ table[["a_f0", "a_f1"]].T.to_numpy()
        + table["d"].to_numpy()
    )
    exact = curves.T * weights @ curves / weights.sum()
    found = np.hstack(
        [
            population.products(population.terms[0], terms, items, items + 4 * place)[1, :, 1]
            for place, terms in enumerate(population.terms)
        ]
    )
    np.testing.assert_allclose(found, exact[:4], atol=1e-6)


def test_m2_has_its_size_for_dina_with_missing_answers():
    results = [
        ogive.m2(ogive.fit(with_holes(skilled(800, seed)), "dina", q_matrix=SKILLS)) for seed in range(60)
    ]
    assert {each.df for each in results} == {66 - 22 - 7}
    # The mean of 60 such statistics has an SD of 1.1.
    assert np.mean([each.stat for each in results]) == pytest.approx(37, abs=2.8)
    assert sum(each.p < 0.05 for each in results) <= 7


def test_sharp_items_of_one_skill_are_not_dependent(real_data):
    with pytest.warns(ogive.OgiveWarning, match="does not identify"):
        real = ogive.fit(real_data / "fraction.csv", q_matrix=real_data / "fraction_q.csv")
    with pytest.warns(ogive.OgiveWarning, match="does not identify"):
        fit = real.refit(with_holes(ogive.simulate(real.model, 3000)))
    assert ogive.local_dependence(fit)["q3_adjusted"].abs().max() < 0.15


def test_a_wrong_q_matrix_is_found():
    data = skilled(1500, 0)
    right, wrong = (
        ogive.check(ogive.fit(data, "dina", q_matrix=each))
        for each in (SKILLS, np.eye(3, dtype=int)[np.arange(11) // 4])
    )
    assert [each.verdict for each in right.values()] == ["ok", "ok", *["untested"] * 3]
    assert wrong["one_trait"].title == "Skill structure"
    assert wrong["one_trait"].verdict != "ok"
    echoed = ogive.local_dependence(ogive.fit(with_echo(data, 0.4), q_matrix=SKILLS))
    assert tuple(echoed.nlargest(1, "q3_adjusted").iloc[0, :2]) == ("q0", "q7")


@pytest.mark.parametrize(
    ("data", "factors", "df"),
    [
        (simulated(700, 5, 4), sets_of(5, 4), 210 - 40 - 10),
        (simulated(700, 10, 3, 1, 0.8), ogive.Bifactor(sets_of(10, 3), testlet=True), 465 - 60 - 10),
    ],
    ids=["five factors", "ten testlets"],
)
def test_true_models_of_many_factors_pass(data, factors, df):
    data = with_holes(data, 0.1)
    fit = ogive.fit(data, factors=factors)
    checks = ogive.check(fit)
    residuals = data - fit.model.probabilities(ogive.score(fit).filter(like="theta_").to_numpy())
    q3 = residuals.corr().to_numpy()[np.triu_indices(data.shape[1], 1)]
    np.testing.assert_allclose(checks.local_dependence["q3"], q3, atol=5e-3)
    assert checks.m2.df == df
    assert 0.01 < checks.m2.p < 0.99
    assert [each.verdict for each in checks.values()] == ["ok", "ok", *["untested"] * 3]


def test_reversed_items_are_not_dependent_but_an_echo_is():
    data = simulated(1500, 2, 4)
    data[["q1", "q5"]] = 1 - data[["q1", "q5"]]
    pairs = ogive.local_dependence(ogive.fit(data, factors=sets_of(2, 4)))
    assert pairs["q3"].max() > 0.2 > 0.1 > pairs["q3_adjusted"].abs().max()
    finding = ogive.check(ogive.fit(with_echo(simulated(1500, 2, 7)), factors=sets_of(2, 7)))[
        "local_independence"
    ]
    assert (finding.verdict, finding.numbers["sets"][0][:2]) == ("violated", ("q0", "q7"))


def test_too_few_factors_are_found_and_the_step_mends_it():
    fit = ogive.fit(simulated(1000, 3, 4, 0.1), factors=2)
    finding = ogive.check(fit)["one_trait"]
    assert (finding.title, finding.step.call) == ("Factor structure", "fit.refit(factors=3)")
    assert ogive.m2(eval(finding.step.call)).p > 0.01


@pytest.mark.parametrize(
    ("data", "options"),
    [(simulated(600, 2, 4), {"factors": 2}), (skilled(600, 0), {"model": "dina", "q_matrix": SKILLS})],
    ids=["factors", "skills"],
)
def test_storage_groups_and_weights(data, options):
    data = with_holes(data)
    rows, columns = np.nonzero(data.notna().to_numpy())
    sparse = ogive.read(coo_array((data.to_numpy()[rows, columns], (rows, columns)), data.shape))
    dense = ogive.fit(data, **options)
    figures = (ogive.local_dependence(each).iloc[:, 2:] for each in (dense, ogive.fit(sparse, **options)))
    pd.testing.assert_frame_equal(*figures, rtol=1e-2, atol=2e-3)

    grouped = ogive.m2(ogive.fit(ogive.read(data.assign(g=np.arange(600) % 2), group="g"), **options))
    assert grouped.df > ogive.m2(dense).df
    assert grouped.p > 0.01
    design = data.assign(w=1.0 + np.arange(600) % 3, school=np.arange(600) % 40)
    checks = ogive.check(ogive.fit(ogive.read(design, weights="w", cluster="school"), **options))
    assert np.isnan(checks.m2.p)
    assert checks.local_dependence["p"].isna().all()
    assert (checks["one_trait"].verdict, checks["independent_observations"].verdict) == ("ok", "untested")


@pytest.mark.parametrize(
    ("data", "assumption", "options", "title"),
    [
        (simulated(1000, 2, 5, 0.1), "one_trait", ["--model=rasch"], "exploratory 2-factor 2PL"),
        (with_echo(simulated(1000, 1, 12)), "local_independence", ["--model=2pl"], "testlet 2PL"),
    ],
    ids=["one trait", "local independence"],
)
def test_findings_offer_a_model_that_mends_them(
    data, assumption, options, title, tmp_path, monkeypatch, capsys
):
    from ogive.cli.app import main

    fit = ogive.fit(data, options[0].removeprefix("--model="))
    mended = eval(ogive.check(fit)[assumption].advice.split("`")[3])
    assert mended.title == title
    assert ogive.check(mended)[assumption].verdict == "ok"

    monkeypatch.chdir(tmp_path)
    data.to_csv("answers.csv", index=False)
    assert main(["check", "answers.csv", *options]) == 0
    lines = capsys.readouterr().out.splitlines()
    command = next(line for line in lines if "--factors" in line or "--testlet-model" in line)
    assert main(["fit", *shlex.split(command)[2:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["loglik"] == pytest.approx(mended.loglik)
