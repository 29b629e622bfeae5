"""Files that must survive the group commands, and inputs that must not mislead the analyses."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli.app import main

ITEMS = pd.DataFrame(
    {"a": np.tile([1.0, 1.8], 5), "b": np.linspace(-1.2, 1.2, 10)}, [f"q{i}" for i in range(10)]
)


@pytest.fixture
def frame():
    parts = [
        ogive.simulate(ogive.Model.from_items(ITEMS, mean=mean), 400, seed=seed)[ITEMS.index].assign(g=label)
        for seed, (label, mean) in enumerate([("b", 0.0), ("c", -0.5)])
    ]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture
def files(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame[ITEMS.index].to_csv("new.csv", index=False)
    ogive.Model.from_items(ITEMS[:6]).save("old.json")
    ogive.Model.from_items(ITEMS[2:]).save("new.json")


def test_analyze_grows_a_bank_and_spares_its_anchors(files, capsys):
    command = ["analyze", "new.csv", "--reports=none", "--out=results"]
    assert main([*command, "--anchors=old.json", "--bank=results/model.json"]) == 2
    assert not Path("results").exists()
    assert main([*command, "--anchors=old.json", "--bank=results/bank.json"]) == 0
    assert ogive.load("results/bank.json").names == tuple(ITEMS.index)
    before = Path("results/model.json").read_bytes()
    assert main([*command, "--anchors=results/model.json"]) == 2
    assert "would overwrite the input" in capsys.readouterr().err
    assert Path("results/model.json").read_bytes() == before


@pytest.mark.parametrize("option", ["--out", "--bank"])
def test_link_replaces_only_a_model(files, option):
    before = Path("new.csv").read_bytes()
    assert main(["link", "new.json", "old.json", option, "new.csv"]) == 2
    assert Path("new.csv").read_bytes() == before
    for _ in range(2):
        assert main(["link", "new.json", "old.json", option, "saved.json"]) == 0


@pytest.mark.parametrize("method", ["mh", "logistic"])
def test_matching_on_reverse_keyed_items_warns(frame, method):
    frame["q3"] = 1 - frame["q3"]
    with pytest.warns(ogive.OgiveWarning, match="Scores on q3 fall"):
        table = ogive.dif(ogive.read(frame, group="g"), method=method)
    assert (table.attrs["method"], table.attrs["reference"]) == (method, "b")
    assert any("q3 fall" in note for note in table.attrs["notes"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not ogive.dif(ogive.read(frame, group="g", reverse=["q3"]), method=method)["flagged"].any()


def test_an_item_outside_the_totals_is_no_anchor(frame):
    third = frame[frame["g"] == "b"].assign(g="d", q0=np.nan)
    table = ogive.dif(ogive.read(pd.concat([frame, third], ignore_index=True), group="g"), method="mh")
    assert list(table.index[~table["anchor"]]) == ["q0"]


def test_stability_passes_over_a_group_without_answers(frame):
    padded = pd.concat([frame, pd.DataFrame({"g": ["a"] * 3})], ignore_index=True)
    found, clean = (ogive.stability(ogive.read(each, group="g")) for each in (padded, frame))
    assert found.labels == clean.labels == ("g b", "g c")
    assert found.link.intercept == pytest.approx(clean.link.intercept)
