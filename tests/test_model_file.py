"""Saving and loading. The files in model_files/ must open for ever: add to them, and never edit one."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.models import KINDS, model_from, random_table

import ogive
from ogive import DataError, OgiveError

VERSION_1 = Path(__file__).parent / "model_files" / "version-1.json"


def test_version_1_opens():
    model = ogive.load(VERSION_1)
    assert model.names == ("Größe", "=guess", "slip", "mood", "constant")
    assert model.latent.to_dict("index") == {"x": {"mean": 0.5, "sd": 1.5}, "y": {"mean": 0, "sd": 1}}
    assert (model.trait.reference, model.missing) == (1, (-99, "skipped"))
    assert model.wording == {"mood": "I feel calm"}
    assert model.status[-1] == "everyone gave the same answer"
    assert model.locations_meaningful.tolist() == [False, True, True, True, False]
    assert model.items.loc["mood", ["a", "b1", "b3"]].tolist() == [2, -1, 0.5]
    assert_allclose(model.category_probabilities(0)[:3, 1], [0.5, 0.6, 0.5])
    assert model.codings[3].labels == (1, 2, 3, 4)
    assert model.codings[3].scores == (3, 2, 1, 0)


@pytest.mark.parametrize(
    ("name", "theta", "se"),
    [
        ("bifactor", -0.2022, 0.5380),
        ("conditioning", -0.2443, 0.5091),
        ("versions", -0.1006, 0.4639),
        ("davidian", -0.2438, 0.4699),
        ("histogram", -0.2341, 0.4759),
    ],
)
def test_version_1_scores_as_the_model_did_before_it_was_saved(name, theta, se):
    model = ogive.load(VERSION_1.with_stem(f"version-1-{name}"))
    answers = pd.DataFrame([[1, None, 0, 1, 1, 0, 1, 0, 0]], columns=[f"q{n}" for n in range(1, 10)])
    person = answers.assign(age=1.5, school=1, g="y")
    scores = ogive.score(model, person, **({"group": "g"} if name == "versions" else {}))
    assert_allclose(scores.iloc[0, :2], [theta, se], atol=2e-4)


@pytest.mark.parametrize("kind", [*KINDS, "every field"])
def test_the_round_trip_is_exact(kind, tmp_path):
    model = model_from(random_table(kind), sd=1 / 3) if kind in KINDS else ogive.load(VERSION_1)
    model.save(tmp_path / "model.json")
    again = ogive.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(again.items, model.items, check_exact=True)
    pd.testing.assert_frame_equal(again.latent, model.latent, check_exact=True)
    assert_array_equal(again.locations_meaningful, model.locations_meaningful)
    for field in ("title", "codings", "method", "missing", "wording"):
        assert getattr(again, field) == getattr(model, field)
    assert again.to_json() == model.to_json()
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_numpy_and_infinite_labels_are_saved(tmp_path):
    replace(ogive.load(VERSION_1), missing=(np.int64(9), np.inf)).save(tmp_path / "model.json")
    assert ogive.load(tmp_path / "model.json").missing == (9, "inf")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_on_windows_opens(encoding, tmp_path):
    (tmp_path / "model.json").write_text(VERSION_1.read_text("utf-8"), encoding, newline="\r\n")
    assert ogive.load(tmp_path / "model.json").to_json() == ogive.load(VERSION_1).to_json()


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OgiveError, match="No space"):
        ogive.load(VERSION_1).save(tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", [".", "absent/model.json"])
def test_a_bad_path_is_named(name, tmp_path):
    with pytest.raises(OgiveError, match="Cannot save"):
        ogive.load(VERSION_1).save(tmp_path / name)
    with pytest.raises(DataError, match="Cannot open"):
        ogive.load(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"id,q1\n1,0\n",
        b"[]",
        b"{}",
        b"\x80\x04\x95",
        b'{"format": "ogive-results"}',
        VERSION_1.read_bytes()[:900],
    ],
    ids=["empty", "csv", "list", "object", "binary", "results", "cut short"],
)
def test_other_and_damaged_files_are_refused(content, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(DataError, match=r"model\.json is not an? (ogive )?model file"):
        ogive.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("version", 2, "version 2.*Upgrade"),
        ("metric", "normal", "metric"),
        ("factors", 2, "unknown field `factors`"),
        ("items", [], "No item has parameters"),
        ("items.1.name", "slip", "named 'slip'"),
        ("items.0.labels", [0, 0], "distinct labels"),
        ("items.0.curve.family", "5pl", "family '5pl'"),
        ("items.0.curve.scores", [0, 5], "scores"),
        ("items.0.curve.parameters", {"a": 1}, "needs a and d"),
        ("items.0.curve.parameters.a", None, r"items\[0\]"),
        ("items.0.curve.parameters.a", float("nan"), "a = nan"),
        ("items.1.curve.parameters.c", 1.5, "c = 1.5"),
        ("items.3.curve.parameters.d3", 9, "intercepts must fall"),
        ("items.3.curve.family", "2pl", "scores"),
        ("trait.density", "cauchy", "density 'cauchy'"),
        ("trait.reference", "z", "reference"),
        ("trait.groups.0.parameters.sd", -1, "no distribution"),
    ],
)
def test_an_invalid_or_newer_file_is_refused(place, value, message, tmp_path):
    record = part = json.loads(VERSION_1.read_bytes())
    *steps, last = (int(step) if step.isdigit() else step for step in place.split("."))
    for step in steps:
        part = part[step]
    part[last] = value
    (tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(DataError, match=message):
        ogive.load(tmp_path / "model.json")
