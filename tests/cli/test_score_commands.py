import io
import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.cli import main

FILE = "example:checklist"


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = ogive.fit(ogive.example("checklist"))
    fit.model.save("model.json")
    return fit


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        actual, printed = main(line.split()), capsys.readouterr()
        assert actual == status, printed.err
        return printed.err if status else printed.out

    return run


def table(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


def test_score_adds_cuts_and_plausible_values(fit, run):
    line = f"score model.json {FILE} --cut -0.5,1 --plausible 2 --seed 3"
    result = ogive.classification(fit, [-0.5, 1])
    scores = table(run(line))
    assert_allclose(scores[["above_-0.5", "above_1"]], result.persons)
    assert_allclose(scores[["pv1", "pv2"]], ogive.plausible_values(fit, 2, seed=3))
    assert json.loads(run(f"{line} --json"))["classification"]["kappa"] == pytest.approx(result.kappa)


def test_analyze_reports_cuts(fit, run):
    result = ogive.classification(fit, [-0.5, 1])
    record = json.loads(run(f"analyze {FILE} --cut -0.5,1 --reports md --out out --json"))
    assert record["classification"]["accuracy"] == pytest.approx(result.accuracy)
    assert_allclose(pd.read_csv("out/scores.csv")[["above_-0.5", "above_1"]], result.persons)
    assert "--cut=-0.5 --cut=1.0" in Path("out/report.md").read_text(encoding="utf-8")


def test_score_table(fit, run):
    expected = ogive.score_table(fit, scale=(100, 15))
    assert_allclose(table(run("score-table model.json --scale 100,15")), expected)
    rows = json.loads(run("score-table model.json --json"))["table"]
    assert_allclose([row["scale"] for row in rows], 50 + 10 * expected["theta"])


def test_classify_persons_or_the_population(fit, run):
    accuracy = ogive.classification(fit, 4, on="total").accuracy
    assert f"Accuracy {accuracy:.1%}" in run(f"classify model.json {FILE} --cut 4 --cut-on total")
    record = json.loads(run("classify model.json --cut 4 --cut-on total --json"))
    assert "simulated persons" in record["basis"]
    assert record["accuracy"] == pytest.approx(accuracy, abs=0.02)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"score model.json {FILE} --cut high", "takes numbers"),
        (f"score model.json {FILE} --plausible 0", "from 1 up"),
        ("classify model.json --cut 0 --missing 9", "need a FILE"),
        ("score-table model.json --scale 100", "a mean and a positive SD"),
    ],
)
def test_bad_options_are_refused(fit, run, line, message):
    assert message in run(line, status=2)
