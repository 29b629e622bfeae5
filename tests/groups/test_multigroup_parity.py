"""Multi-group and fixed-anchor fits against R mirt, as reference/groups.R recorded it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.datasets import load

import ogive

RECORDED = json.loads((Path(__file__).parents[1] / "reference/mirt/groups.json").read_text())
SHIFTED = ["S2WantShout", "S2DoCurse", "S3DoCurse"]
SETS = {
    "binary": ("verbal_aggression_binary", "verbal_aggression.csv", "gender", SHIFTED),
    "graded": ("verbal_aggression", "verbal_aggression.csv", "gender", SHIFTED),
    "gender": ("bfi_n", "bfi.csv", "gender", ["N5"]),
    "education": ("bfi_n", "bfi.csv", "education", ["N5"]),
    "timss": ("timss2011", "timss2011.csv.gz", "female", []),
}


def with_groups(real_data, name):
    items, file, column, _ = SETS[name]
    return (
        load(real_data, items)
        .copy()
        .assign(g=pd.read_csv(real_data / file, index_col=0)[column])
        .dropna(subset="g")
    )


def assert_agrees(fit, wanted):
    assert wanted["converged"]
    assert fit.converged
    assert fit.loglik == pytest.approx(wanted["loglik"], abs=0.01)
    assert fit.n_params == wanted["n_params"]
    table, latent = fit.slope_intercept(), fit.latent
    names = [name for name in table if not name.startswith("se_")]
    for (label, trait), (group, values) in zip(latent.iterrows(), wanted["values"].items(), strict=True):
        items = [item for item in values if item != "GroupPars"]
        rows = table.loc[[item if item in table.index else f"{item} [{label}]" for item in items]]
        np.testing.assert_allclose([trait["mean"], trait["sd"] ** 2], values["GroupPars"], atol=0.005)
        np.testing.assert_allclose(rows[names], [values[item][: len(names)] for item in items], atol=0.005)
        if wanted["se"]:
            errors = {key: np.array(each, dtype=float) for key, each in wanted["se"][group].items()}
            np.testing.assert_allclose(
                [trait["se_mean"], 2 * trait["sd"] * trait["se_sd"]], errors["GroupPars"], rtol=0.01
            )
            np.testing.assert_allclose(
                rows[[f"se_{name}" for name in names]],
                [errors[item][: len(names)] for item in items],
                rtol=0.01,
            )


@pytest.mark.parametrize(("name", "level"), [(name, level) for name in SETS for level in RECORDED[name]])
def test_groups(real_data, name, level):
    options = {"free": SETS[name][3]} if level == "partial" else {"invariance": level}
    assert_agrees(
        ogive.fit(ogive.read(with_groups(real_data, name), group="g"), **options), RECORDED[name][level]
    )


@pytest.mark.parametrize(
    ("kind", "name", "new", "n_anchors"), [("binary", "binary", "male", 12), ("graded", "gender", 1, 3)]
)
def test_anchors(real_data, kind, name, new, n_anchors):
    wanted, table = RECORDED["anchored"][kind], with_groups(real_data, name)
    values = pd.DataFrame({item: wanted["values"]["all"][item] for item in table.columns[:n_anchors]}).T
    steps = {1: "b"} if kind == "binary" else {step: f"b{step}" for step in values.columns[1:]}
    published = pd.DataFrame({"a": values[0]} | {b: -values[step] / values[0] for step, b in steps.items()})
    anchors = ogive.Model.from_items(published, family=None if kind == "binary" else "graded")
    assert_agrees(ogive.fit(table[table["g"] == new].drop(columns="g"), anchors=anchors), wanted)
