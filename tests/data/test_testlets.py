"""Sums of items, against pandas, and new data under a model of them."""

import shlex

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import DataError, DataWarning
from ogive.cli import main
from ogive.cli.invocation import Invocation
from ogive.cli.options import Estimation, Reading
from ogive.data.cells import SparseCells
from ogive.data.matching import match
from ogive.diagnostics.checks.finding import Step

ITEMS = [f"q{j}" for j in range(1, 9)]
SETS = {"A": ["q5", "q2"], "B": "q6:q8"}


def answers(n=500, gaps=0.0, categories=2):
    """Simulated from one trait."""
    random = np.random.default_rng(0)
    latent = 1.5 * random.normal(size=(n, 1)) + random.logistic(size=(n, 8))
    frame = pd.DataFrame(np.digitize(latent, np.linspace(-2, 2, categories + 1)[1:-1]), columns=ITEMS)
    return frame.mask(random.random(frame.shape) < gaps)


def sums(frame):
    return frame.assign(A=frame.q2 + frame.q5, B=frame.q6 + frame.q7 + frame.q8)[["q1", "A", "q3", "q4", "B"]]


def assert_holds(data, frame):
    assert data.items == tuple(frame)
    np.testing.assert_array_equal(data.cells.dense(), frame.fillna(-1))


def test_a_sum_stands_for_its_first_item_and_the_persons_keep_their_facts(read):
    frame = answers(gaps=0.05)
    persons = {"id": range(700, 1200), "w": [1, 3] * 250, "g": ["x", "y"] * 250, "k": list(range(50)) * 10}
    before = read(frame.assign(**persons), weights="w", group="g", cluster="k", n_options=4)
    data = ogive.testlets(before, SETS)
    assert_holds(data, sums(frame))
    assert all(
        getattr(data, name) is getattr(before, name) for name in ("ids", "weights", "group", "cluster")
    )
    assert list(data.n_options) == ["q1", "q3", "q4"]
    assert f"A ({(frame.q2.isna() ^ frame.q5.isna()).sum()} persons)" in data.notes[-1]


def test_large_and_sparse_tables_are_summed_alike():
    frame = answers(70_000, gaps=0.01)
    assert_holds(ogive.testlets(frame, SETS), sums(frame))
    long = (
        frame[:3000].rename_axis("id").reset_index().melt("id", var_name="item", value_name="resp").dropna()
    )
    long["item"] = long["item"] + "_" + (long["id"] % 30).astype(str)
    data = ogive.testlets(long, {f"A_{form}": [f"q2_{form}", f"q5_{form}"] for form in range(30)})
    assert isinstance(data.cells, SparseCells)
    table = pd.DataFrame(data.cells.dense(), data.index.astype(int), data.items).sort_index()
    np.testing.assert_array_equal(table.filter(like="A_").max(axis=1), sums(frame[:3000])["A"].fillna(-1))


def test_ratings_are_summed_from_0_after_reversal():
    frame = answers(categories=4)
    raw = (frame + 1).assign(q5=4 - frame.q5)
    assert_holds(ogive.testlets(ogive.read(raw, reverse="q5"), SETS), sums(frame))
    with pytest.warns(DataWarning, match="q2 and q5 .* cancel in the sum"):
        ogive.testlets(raw, SETS)


def test_keyed_items_are_summed_as_scored_and_the_others_keep_their_options():
    frame = answers()
    raw = frame.map({1: "A", 0: "B"}.get).mask((frame == 0) & (frame.index % 2 == 0)[:, None], "C")
    data = ogive.testlets(ogive.read(raw, key="A" * 8).by_option("*"), SETS)
    assert_holds(data, sums(frame))
    assert_holds(data.by_option("*"), sums(frame).assign(**raw[["q1", "q3", "q4"]].map("ABC".index)))
    with pytest.warns(DataWarning) as caught:
        ogive.testlets(ogive.read(raw, key="AAAAAAAB"), SETS)
    assert "q8 was summed into B, but is likely miskeyed" in str(caught[0].message)


def test_a_testlet_may_take_in_another_and_keeps_sums_that_nobody_reached():
    frame = answers().query("q2 + q5 + q1 < 3").reset_index(drop=True)
    data = ogive.testlets(ogive.testlets(frame, SETS), {"C": ["q1", "A"]})
    assert data.codings[0].labels == (0, 1, 2, 3)
    expected = sums(frame).assign(C=frame.q1 + frame.q2 + frame.q5)[["C", "q3", "q4", "B"]]
    assert_holds(data, expected)
    assert_holds(match(frame.to_numpy(), data.items, data.codings), expected)


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ({"A": "q1:q3", "B": "q3:q4"}, "q3 is in the testlets A and B"),
        ({"q8": "q1:q2"}, "named like an item"),
        ({"A": ["q1", "q22"]}, "no such item. Did you mean 'q2'"),
        ({"A": ["q1", "q1"]}, "at least two"),
        ({1: "q1:q2"}, "name in text"),
        (["q1", "q2"], "map a name"),
        ({"A": "q7:q8"}, "Nobody answered all of testlet A"),
    ],
)
def test_sets_that_make_no_testlet_are_refused(sets, message):
    frame = answers()
    with pytest.raises(DataError, match=message):
        ogive.testlets(frame.assign(q7=frame.q7[:250], q8=frame.q8[250:]), sets)


def test_a_saved_model_scores_single_items_or_their_sums(tmp_path):
    frame = answers(gaps=0.05, categories=3)
    raw = (frame + 1).assign(q5=3 - frame.q5)
    single = ogive.read(raw, reverse="q5")
    fit = ogive.fit(ogive.testlets(single, SETS))
    fit.model.save(tmp_path / "model.json")
    model, expected = ogive.load(tmp_path / "model.json"), ogive.score(fit)["theta"]
    assert model.codings == fit.model.codings
    summed = sums(frame) + np.array([1, 0, 1, 1, 0])
    for new in raw, raw.iloc[:, ::-1], raw.to_numpy(), single, fit.data, summed, summed.to_numpy():
        np.testing.assert_allclose(ogive.score(model, new)["theta"], expected)
    assert ogive.score(model, raw.iloc[3].to_dict(), testlets=SETS)["theta"].item() == pytest.approx(
        expected[3]
    )
    with pytest.warns(DataWarning, match="unanswered: q8"):
        lacking = ogive.score(model, raw.drop(columns="q8"))["theta"]
    np.testing.assert_allclose(lacking, ogive.score(model, summed.assign(B=np.nan))["theta"])
    with pytest.raises(DataError, match="no testlet A of q1 and q2"):
        ogive.score(model, raw, testlets={"A": "q1:q2"})
    with pytest.raises(DataError, match="no testlet A of q2"):
        ogive.score(model, ogive.testlets(single, {"A": "q2:q3"}))


def test_what_was_reached_follows_the_order_before_summing():
    frame = answers(gaps=0.4)
    data = ogive.read(frame, omitted="wrong", testlets={"A": ["q1", "q8"], "B": ["q3", "q6"]})
    np.testing.assert_array_equal(match(frame, data.items, data.codings).cells.dense(), data.cells.dense())


def test_a_suggested_command_keeps_the_testlets_and_options_of_its_items(tmp_path, capsys):
    answers().map({1: "A", 0: "B"}.get).to_csv(path := tmp_path / "answers.csv", index=False)
    reading = Reading(key="A" * 8, testlets=["A=q2,q5", "B=q6:q8"], n_options=["q1:q4=4"])
    data = ogive.read(path, **reading.arguments())
    run = Invocation(str(path), "q1,q3=rasch,B=gpcm", reading, Estimation(), data)
    command = run.step(Step("", "", "fit", {"items": ("q3", "q4", "B")}, (2, 3, 4)))
    assert main(shlex.split(command)[1:]) == 0
    printed = capsys.readouterr().out
    assert [line.split()[0] for line in printed.splitlines()[-3:]] == ["q3", "q4", "B"]
    assert "Rasch, 2PL and generalized partial credit" in printed


def test_real_passages_are_summed_by_glob(real_data):
    data = ogive.read(real_data / "read_testlets.csv")
    summed = ogive.testlets(data, {name: f"{name}*" for name in "ABC"})
    frame = pd.read_csv(real_data / "read_testlets.csv")
    assert_holds(summed, pd.DataFrame({name: frame.filter(like=name).sum(axis=1) for name in "ABC"}))
