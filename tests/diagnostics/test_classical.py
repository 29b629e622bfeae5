"""Classical statistics, against R psych and against their definitions."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.datasets import load
from scipy import sparse

import ogive
from ogive.cli import main
from ogive.diagnostics import covariances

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
    assert result.omega == pytest.approx(expected["omega"], abs=1e-5)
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


def ratings(n=300, k=6, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = np.clip(np.round(rng.normal(size=(n, 1)) + rng.normal(1.5, 1, (n, k))), 0, 3)
    x[rng.random((n, k)) < missing] = np.nan
    return pd.DataFrame(x, columns=[f"q{j}" for j in range(k)])


def alpha_of_matrix(c):
    return len(c) / (len(c) - 1) * (1 - np.trace(c) / c.sum())


def assert_same(one, other):
    assert_allclose([one.alpha, one.omega, one.sem], [other.alpha, other.omega, other.sem], rtol=1e-6)
    for name in "items", "totals", "distractors":
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), rtol=1e-8)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("shape", [(300, 6), (25, 60)])
def test_agrees_with_brute_force(shape, missing):
    x = ratings(*shape, missing)
    found, c = ogive.classical(x), x.cov().to_numpy()
    assert found.alpha == pytest.approx(alpha_of_matrix(c))
    assert found.sem == pytest.approx(np.sqrt(c.sum() * (1 - alpha_of_matrix(c))))
    rest = c[1:, 1:]
    expected = [x.q0.count(), x.q0.mean(), x.q0.std(), c[0, 1:].sum() / np.sqrt(c[0, 0] * rest.sum())]
    assert_allclose(found.items.iloc[0], [*expected, alpha_of_matrix(rest)])
    assert found.totals.query("n > 0")["n"].to_dict() == x.dropna().sum(axis=1).value_counts().to_dict()


def test_blocks_of_pairs_change_nothing(monkeypatch):
    x = ratings(missing=0.1)
    whole = ogive.classical(x)
    monkeypatch.setattr("ogive.diagnostics.pairwise.pairs.STRIP", 8)
    monkeypatch.setattr(covariances, "_HELD", 2)
    assert_same(ogive.classical(x), whole)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_counts_are_repeated_rows(missing):
    x, times = ratings(missing=missing), np.arange(300) % 4
    repeated = x.loc[x.index.repeat(times)].reset_index(drop=True)
    assert_same(ogive.classical(ogive.read(x.assign(f=times), counts="f")), ogive.classical(repeated))


@pytest.mark.parametrize("missing", [0, 0.1])
def test_weights(missing):
    x, w = ratings(missing=missing), np.random.default_rng(1).uniform(0.2, 3, 300)

    def covariance(i, j):
        both = (x[i] + x[j]).notna()
        return np.cov(x[i][both], x[j][both], aweights=w[both], ddof=0)[0, 1] * both.sum() / (both.sum() - 1)

    c = np.array([[covariance(i, j) for i in x] for j in x])
    found = ogive.classical(ogive.read(x.assign(w=w), weights="w"))
    assert (found.alpha, found.sd) == pytest.approx((alpha_of_matrix(c), np.sqrt(c.sum())))


def test_long_test_allocates_nothing_items_by_items(real_data):
    data, classical = ogive.read(real_data / "chembench.csv"), ogive.classical
    tracemalloc.start()
    found = classical(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2854**2 / 2
    assert 0.99 < found.alpha <= found.omega < 1
