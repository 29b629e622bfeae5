"""Every family through item tables, model files and simulation."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import ogive
from ogive import DataError, Model, ModelError

EVERY_FAMILY = Path(__file__).parent / "model_files" / "version-1-families.json"
THETA = np.linspace(-3, 3, 7)
MIXED = {"0": "lpe", "1": "3pl", "2": "2pl", "3": "gpcm", "4": "graded", "5": "nominal"}


def answers(n_categories, n=600):
    random = np.random.default_rng(1)
    latent = random.normal(size=(n, 1)) + random.normal(size=(n, len(n_categories)))
    cuts = [np.linspace(-2, 2, size + 1)[1:-1] for size in n_categories]
    return pd.DataFrame({str(j): np.digitize(latent[:, j], own) for j, own in enumerate(cuts)})


def reloaded(model, folder):
    model.save(folder / "model.json")
    return ogive.load(folder / "model.json")


@pytest.mark.parametrize("model", ["rasch", "lpe", "gpcm", "pcm", "rsm", "nominal", MIXED], ids=str)
def test_a_fit_comes_back_from_its_tables_and_its_file(model, tmp_path):
    sizes = [2] * 6 if model in ("rasch", "lpe") else [2, 2, 2, 3, 5, 4]
    data = answers([4] * 6 if model == "rsm" else sizes).replace({"4": {2: 3}})
    with warnings.catch_warnings(action="ignore", category=ogive.OgiveWarning):
        fit = ogive.fit(data, model)
    expected, family = fit.model.category_probabilities(THETA), None if model is MIXED else model
    assert ("family" in fit.items) == ("family" in fit.model.items) == (model is MIXED)
    for again in (
        Model.from_items(fit.items, family=family),
        Model.from_items(pd.read_csv(io.StringIO(fit.model.items.to_csv())), family=family),
        Model.from_items(fit.normal_ogive(), "normal", family=model),
        reloaded(fit.model, tmp_path),
    ):
        assert_allclose(again.category_probabilities(THETA), expected, atol=1e-12)
        assert again.title == fit.title
    assert set(ogive.simulate(fit, 2000)["4"]) >= set(data["4"])


def test_tables_give_the_textbook_curves():
    def chances(columns, **options):
        return Model.from_items(pd.DataFrame(columns, index=["x"]), **options).category_probabilities(0.7)[0]

    assert_allclose(chances({"a": 2, "b": -1, "s": 3})[1], expit(3.4) ** 3)
    assert_allclose(chances({"b": 0.2}, family="rasch")[1], expit(0.5))
    assert_allclose(chances({"a": 2, "b1": 1, "b2": 0}, family="gpcm"), softmax([0, -0.6, 0.8]))
    assert_allclose(chances({"b1": 1, "b2": 0, "location": 0.5}, family="rsm"), softmax([0, -0.3, 0.4]))
    assert_allclose(chances({"a1": 1, "a2": -2, "d1": 0.5, "d2": 1}), softmax([0, 1.2, -0.4]))
    centred = {"a0": -1, "a1": 0.4, "a2": 0.6, "d0": 1, "d1": -3, "d2": 2}
    assert_allclose(chances(centred, family="nominal"), softmax([0.3, -2.72, 2.42]))
    assert len(chances({f"b{k}": k / 50 for k in range(1, 101)}, family="pcm")) == 101


@pytest.mark.parametrize(
    ("columns", "family", "message"),
    [
        ({"a": 1, "b": 0, "s": 0}, None, "s = 0.*with s from"),
        ({"a": 1, "b": 0, "s": [2, None]}, None, "'y' has no value for s. Write 1"),
        ({"a": 1, "b": 0, "s": 0.1, "c": 0.2}, None, "c and s, which no model combines"),
        ({"a": 1, "b": 0}, "lpe", "not the parameters of the LPE"),
        ({"b1": 0, "b2": 1}, "gpcm", "no column a"),
        ({"b": 0, "tau1": -1, "tau2": 1}, "rsm", "'tau1' looks like a parameter"),
        ({"a": 1, "b1": 0, "b2": 1}, "nominal", "a pair for each option"),
        ({"a1": 1, "d1": 1, "d2": -1}, None, "a pair for each option"),
        ({"a1": 1, "d1": 1}, "graded", "a pair for each option"),
        ({"a1": -1, "a2": 1, "d1": 0.5, "d2": -0.5}, "nominal", "from a0 and d0"),
        ({"a1": 0, "a2": 1, "d1": 0, "d2": -0.5}, "nominal", "from a0 and d0"),
        ({"a": 1, "b1": 0, "b2": 1}, {"x": "gpcm"}, "'y' has the threshold"),
        ({"a": 1, "b": 0}, {"z": "2pl"}, "names 'z'"),
        ({"a": 1, "b": 0, "family": ["2pl", "verbal"]}, None, "'y'.*no model called 'verbal'"),
    ],
)
def test_a_bad_table_is_refused(columns, family, message):
    with pytest.raises((DataError, ModelError), match=message):
        Model.from_items(pd.DataFrame(columns, index=["x", "y"]), family=family)


@pytest.mark.parametrize("omitted", ["missing", "wrong"])
def test_keyed_options_keep_their_labels_and_points(omitted, tmp_path):
    raw = answers([4] * 6).map("CADB".__getitem__)
    raw.iloc[:60, 0] = None
    fit = ogive.fit(ogive.read(raw, key=["B"] * 6, omitted=omitted), "nominal")
    again = reloaded(fit.model, tmp_path)
    assert again.codings == fit.model.codings
    assert_allclose(again.expected_score(THETA), again.category_probabilities(THETA)[:, :, 1].sum(axis=1))
    assert_allclose(ogive.score(again, raw), ogive.score(fit), atol=1e-9)
    simulated = ogive.simulate(again, 3000)["0"]
    assert set(simulated.dropna()) == set("ABCD")
    assert simulated.isna().mean() == pytest.approx(0.1 * (omitted == "wrong"), abs=0.02)


def test_a_saved_model_remembers_its_testlets(tmp_path):
    data = answers([2] * 6)
    fit = ogive.fit(ogive.testlets(data, {"passage": ["1", "2"]}))
    assert_allclose(ogive.score(reloaded(fit.model, tmp_path), data), ogive.score(fit), atol=1e-9)


def test_the_file_with_every_family_opens():
    own = ogive.custom_family("cloglog", lambda theta, a, b: -np.expm1(-np.exp(a * (theta - b))))
    model = ogive.load(EVERY_FAMILY, families=[own])
    chances = dict(zip(model.names, model.category_probabilities(1.0), strict=True))
    assert_allclose([chances[name][1] for name in ("2pl", "3pl", "4pl")], [0.5, 0.6, 0.55])
    assert_allclose([chances["lpe"][1], chances["own"][1]], [0.25, 1 - np.exp(-1)])
    assert_allclose(chances["testlet"][:3], [expit(-2), 0.5 - expit(-2), 0.5])
    assert_allclose(chances["gpcm"][[0, 1, 3]], softmax([0, 0, 2]))
    assert_allclose(chances["nominal"][:3], softmax([0, 2, -1]))
    assert_allclose(chances["keyed"][:3], softmax([0, 2, -1]))
    assert [each.points.tolist() for each in model.sets if each.keyed is not None] == [[[0, 1, 0]]]
    assert [part.name for part in model.codings[4].parts] == ["p1", "p2"]
    assert json.loads(model.to_json())["items"][:-1] == json.loads(EVERY_FAMILY.read_bytes())["items"][:-1]
