"""Classical statistics, against R psych and against their definitions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.datasets import load
from scipy import sparse

import ogive
from ogive.cli import main

PSYCH = json.loads((Path(__file__).parents[1] / "reference" / "psych.json").read_text())


@pytest.fixture(scope="module")
def frame():
    return ogive.example("checklist")


def alpha(frame):
    k = frame.shape[1]
    return k / (k - 1) * (1 - frame.var().sum() / frame.sum(axis=1).var())


@pytest.mark.parametrize("name", [name for name in PSYCH if name != "version"])
def test_agrees_with_psych(real_data, name):
    result, expected = ogive.classical(load(real_data, name)), PSYCH[name]
    assert result.alpha == pytest.approx(expected["alpha"], abs=1e-6)
    assert result.omega == pytest.approx(expected["omega"], abs=1e-3)
    for column in "n", "sd", "item_rest", "alpha_if_deleted":
        assert result.items[column].tolist() == pytest.approx(expected[column], abs=1e-6)


def test_equals_the_definitions(frame):
    result, total = ogive.classical(frame), frame.sum(axis=1)
    assert result.alpha == pytest.approx(alpha(frame))
    assert result.sem == pytest.approx(total.std() * (1 - alpha(frame)) ** 0.5)
    assert result.totals["n"].tolist() == total.value_counts().sort_index().tolist()
    for name, answers in frame.items():
        expected = answers.mean(), answers.corr(total - answers), alpha(frame.drop(columns=name))
        assert result.items.loc[name, ["mean", "item_rest", "alpha_if_deleted"]].tolist() == pytest.approx(
            expected
        )


def test_counts_empty_rows_and_constant_items_change_nothing(frame):
    patterns = frame.value_counts().reset_index(name="freq")
    padded = frame.assign(always=1).reindex([*frame.index, -1])
    for source in ogive.read(patterns, counts="freq"), ogive.read(padded, items=list(padded)):
        result = ogive.classical(source)
        assert (result.alpha, result.omega) == pytest.approx((alpha(frame), ogive.classical(frame).omega))


def test_booklets_leave_alpha_undefined_and_say_so():
    rng = np.random.default_rng(0)
    rows, items = np.repeat(np.arange(3000), 6), (rng.integers(0, 114, (3000, 1)) + np.arange(6)).ravel()
    answers = (rng.logistic(size=len(rows)) < 1.5 * rng.normal(size=3000)[rows]).astype(int)
    result = ogive.classical(sparse.coo_array((answers, (rows, items))))
    assert np.isnan(result.alpha)
    assert any("booklet" in note for note in result.notes)
    assert result.items["item_rest"].mean() > 0.3


def test_the_distractor_table(real_data):
    options = pd.read_csv(real_data / "sat12_raw.csv", index_col=0).dropna()
    right = load(real_data, "sat12").loc[options.index]
    table = ogive.classical(ogive.read(options, key=real_data / "sat12_key.csv")).distractors.loc["item32"]
    rest = right.drop(columns="item32").sum(axis=1)
    assert table.index[table["key"]].tolist() == [5]
    assert table["mean_rest"].tolist() == pytest.approx(rest.groupby(options["item32"]).mean().tolist())
    assert table.loc[3, "correlation"] == pytest.approx(rest.corr(options["item32"] == 3))


def test_one_varying_item_is_refused():
    with pytest.raises(ogive.DataError, match="need two items"):
        ogive.classical(np.array([[0, 1], [1, 1], [0, 1]]))


def test_the_command(frame, capsys):
    assert main(["classical", "example:checklist", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["alpha"] == pytest.approx(alpha(frame))
    assert main(["classical", "example:checklist", "--totals", "--distractors"]) == 0
    assert f"alpha {alpha(frame):.3f}" in capsys.readouterr().out
