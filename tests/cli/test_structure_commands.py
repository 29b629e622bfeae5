"""The options for several factors, skills, covariates and clusters."""

import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli.app import main

SETS = {"a": "q0:q3", "b": "q4:q7"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, school = np.random.default_rng(0), np.arange(600) % 30
    age = random.normal(size=600)
    common = 0.3 * age + 0.6 * random.normal(size=30)[school]
    traits = np.repeat(common[:, None] + random.normal(size=(600, 2)), 4, axis=1)
    data = pd.DataFrame((1.5 * traits + random.logistic(size=(600, 8)) > 0) * 1).add_prefix("q")
    data.to_csv("answers.csv", index=False)
    data.assign(age=age, school=school).to_csv("pupils.csv", index=False)
    pd.DataFrame({"item": data.columns, "factor": list("aaaabbbb")}).to_csv("sets.csv", index=False)
    pd.DataFrame({"item": data.columns, "a": [1] * 4 + [0] * 3 + [1], "b": [0] * 4 + [1] * 4}).to_csv(
        "q.csv", index=False
    )


def run(capsys, command):
    assert main(shlex.split(command)) == 0, capsys.readouterr().err
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "arguments", "table"),
    [
        ("--factors 2 --rotation varimax", {"factors": 2, "rotation": "varimax"}, "loadings"),
        ("--factors a=q0:q3 --factors b=q4,q5,q6,q7", {"factors": SETS}, "factor_correlation"),
        ("--factors sets.csv", {"factors": SETS}, "loadings"),
        ("--bifactor a=q0:q3", {"factors": ogive.Bifactor({"a": "q0:q3"})}, "bifactor_indices"),
        (
            "--testlet-model sets.csv --model rasch",
            {"factors": ogive.Bifactor(SETS, True), "model": "rasch"},
            "loadings",
        ),
        ("--model DINA --q-matrix q.csv", {"q_matrix": "q.csv"}, "patterns"),
    ],
)
def test_fit_gives_the_librarys_model(capsys, options, arguments, table):
    record, fit = (
        json.loads(run(capsys, f"fit answers.csv {options} --json")),
        ogive.fit("answers.csv", **arguments),
    )
    assert (record["model"], record["method"], record["loglik"]) == (
        fit.title,
        fit.method,
        pytest.approx(fit.loglik),
    )
    assert record[table]


@pytest.mark.parametrize(
    ("options", "tables", "column"),
    [
        ("answers.csv --factors 2", {"loadings", "factor_correlation"}, "theta_F2"),
        ("answers.csv --q-matrix q.csv", {"skills", "patterns"}, "p_b"),
        (
            "pupils.csv --cluster school --multilevel --regression age",
            {"coefficients", "cluster_scores"},
            "theta",
        ),
    ],
)
def test_analyze_then_score_and_simulate(capsys, options, tables, column):
    assert "Assumptions" in run(capsys, f"analyze {options} --out out --reports none")
    record = json.loads(Path("out/results.json").read_text())
    assert {f"{name}.csv" for name in (*tables, "items", "scores")} <= set(record["files"])
    assert tables <= set(record)
    scores = pd.read_csv(io.StringIO(run(capsys, f"score out/model.json {options.split()[0]}")))
    np.testing.assert_allclose(scores[column], pd.read_csv("out/scores.csv")[column], atol=1e-4)
    assert len(run(capsys, "simulate out/model.json --n 5").splitlines()) == 6


def test_compare_counts_the_factors(capsys):
    assert "BIC is lowest with 2 factors. That is the most" in run(capsys, "compare answers.csv --factors 2")


def test_clustered_persons_are_offered_two_levels(capsys):
    lines = run(capsys, "check pupils.csv --items q0:q3 --cluster school").splitlines()
    command = next(line for line in lines if "--multilevel" in line)
    record = json.loads(run(capsys, f"fit {shlex.join(shlex.split(command)[2:])} --json"))
    fit = ogive.fit(ogive.read("pupils.csv", items="q0:q3", cluster="school"))
    mended = eval(ogive.check(fit)["independent_observations"].step.otherwise.call)
    assert record["icc"] == pytest.approx(mended.icc)
    assert ogive.check(mended)["independent_observations"].verdict == "ok"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit answers.csv --factors two", "takes a number of factors, a file or sets"),
        ("fit answers.csv --factors 0", "from 1 up"),
        ("fit answers.csv --factors q.csv", "needs two columns"),
        ("fit answers.csv --factors a=q0:q3 --factors a=q4:q7", "--factors gives a twice"),
        ("fit answers.csv --factors 2 --bifactor sets.csv", "Keep one"),
        ("fit answers.csv --rotation geomin", "--factors 2"),
        ("fit answers.csv --model dina", "--q-matrix"),
        ("fit answers.csv --multilevel", "--cluster"),
        ("fit pupils.csv --regression height", "height"),
        ("compare answers.csv --factors 2 --models rasch,2pl", "one model"),
        ("analyze answers.csv --factors 2 --cut 0", "Cut scores need one trait"),
        ("check answers.csv --factors 2 --table items", "one trait"),
        ("check answers.csv --q-matrix q.csv --table persons", "one trait"),
        ("check answers.csv --factors 2 --without q1", "one trait"),
    ],
)
def test_bad_options_get_one_message(capsys, command, message):
    assert main(shlex.split(command)) == 2
    assert message in capsys.readouterr().err
