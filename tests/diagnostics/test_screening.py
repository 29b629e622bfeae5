"""What is noticed in the data before any fit, and that it reaches the fit's notes."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from reference.datasets import load

import ogive


def said(result, text):
    return any(text in note for note in result.notes)


def exam(seed, n=600, items=20):
    """Simulated choices among four options, and the key."""
    rng = np.random.default_rng(seed)
    key, theta = rng.integers(0, 4, items), rng.normal(size=(n, 1))
    knows = rng.logistic(size=(n, items)) < 1.4 * theta + rng.normal(0.3, 0.7, items)
    chosen = np.where(knows, key, rng.integers(0, 4, (n, items))) + 1
    return pd.DataFrame(chosen).add_prefix("q"), key + 1


def ratings(seed, n=400):
    rng = np.random.default_rng(seed)
    felt = 1.3 * rng.normal(size=(n, 1)) + rng.normal(0, 1, 10) + rng.logistic(size=(n, 10))
    return pd.DataFrame(np.digitize(felt, [-2, -0.7, 0.7, 2]) + 1).add_prefix("q")


def test_sat12_points_at_item_32(real_data):
    fit = ogive.fit(ogive.read(real_data / "sat12_raw.csv", key=real_data / "sat12_key.csv"))
    assert said(fit, "item32 (option 3")
    assert fit.items.index[fit.items["status"].str.contains("miskeyed")].tolist() == ["item32"]
    remedies = [fault.remedy for fault in ogive.check(fit).faults if fault.item == "item32"]
    assert any("check the key" in remedy for remedy in remedies)
    assert "rewrite or drop" not in remedies


def test_bfi_names_its_reversed_item_and_the_remedy(real_data):
    assert said(ogive.fit(ogive.read(real_data / "bfi.csv", items="A?")), "--reverse A1")
    assert ogive.screen(ogive.read(real_data / "bfi.csv", items="A?", reverse=["A1"])).status == {}


@pytest.mark.parametrize("seed", range(10))
def test_a_wrong_key_is_found_and_sound_data_pass(seed):
    choices, key = exam(seed)
    assert ogive.screen(ogive.read(choices, key=key.tolist())).signs == ()
    assert ogive.screen(ratings(seed)).signs == ()
    wrong = [key[0] % 4 + 1, *key[1:].tolist()]
    status = ogive.screen(ogive.read(choices, key=wrong)).status
    assert list(status) == ["q0"]
    assert f"option {key[0]} behaves like the key" in status["q0"]


def test_options_fitted_as_ratings_are_warned_of(real_data):
    for source in exam(0)[0], real_data / "sat12_raw.csv":
        with pytest.warns(ogive.DataWarning, match="--key"):
            ogive.fit(source)


def test_empty_rows_and_rare_categories_are_named():
    frame = ratings(0).astype(float)
    frame.iloc[7] = np.nan
    frame["q1"] = frame["q1"].replace(3, 2)
    frame.loc[frame.index[frame["q2"] == 5][3:], "q2"] = 4
    for result in ogive.screen(frame), ogive.fit(frame):
        assert said(result, "1 row with no answers (counting from 0: 7)")
        assert said(result, "Nobody chose some categories of q1 (3)")
        assert said(result, "chose some categories of q2 (5)")


def test_a_transposed_table_is_pointed_out(real_data):
    turned = ratings(0, n=40).T.add_prefix("student")
    assert said(ogive.screen(ogive.read(turned, items="student*")), "--transpose")
    assert not said(ogive.screen(real_data / "chembench.csv"), "transposed")


def multiple_choice(seed, n=600, k=30):
    """Simulated options 1 to 4 and their key. Wrong options differ in slope, all below the key's."""
    rng = np.random.default_rng(seed)
    key, slopes, intercepts = (
        rng.integers(4, size=k),
        rng.uniform(-0.5, 0.5, (k, 4)),
        rng.normal(0, 0.5, (k, 4)),
    )
    slopes[range(k), key], intercepts[range(k), key] = rng.uniform(0.8, 1.8, k), rng.normal(1.2, 1, k)
    utility = rng.normal(size=(n, 1, 1)) * slopes + intercepts + rng.gumbel(size=(n, k, 4))
    names = [f"q{j}" for j in range(k)]
    return pd.DataFrame(utility.argmax(axis=2) + 1, columns=names), dict(zip(names, key + 1, strict=True))


def test_screening_an_array_imports_nothing_heavy():
    code = """
import sys, numpy as np, ogive
rng = np.random.default_rng(0)
x = np.clip(np.round(rng.normal(size=(300, 1)) + rng.normal(2, 1, (300, 8))), 0, 4)
x[0], x[:, 0] = np.nan, 4 - x[:, 0]
assert ogive.screen(x).status
ogive.fit(x)
assert not {"pandas", "scipy", "numpy.ma"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", range(10))
def test_hard_items_with_popular_wrong_options(seed):
    options, key = multiple_choice(seed)
    assert said(ogive.screen(options), "no order")
    assert not ogive.screen(ogive.read(options, key=key)).status


@pytest.mark.parametrize("name", ["chess", "chembench"])
def test_rows_named_like_items(real_data, name):
    turned = load(real_data, name).T.rename(columns=str).rename_axis("id").reset_index()
    assert said(ogive.screen(turned), "rows are named like items")


@pytest.mark.parametrize("n_scales", [1, 3])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_flipping_is_advised_only_within_one_scale(n_scales, missing):
    random = np.random.default_rng(0)
    traits = random.multivariate_normal(np.zeros(3), 0.3 + 0.7 * np.eye(3), 800)
    latent = traits[:, np.arange(12) // 4 % n_scales] * np.resize([1, 1, -1], 12)
    x = np.digitize(latent + random.normal(size=latent.shape), [-1, 0, 1]).astype(float)
    x[random.random(x.shape) < missing] = np.nan
    for notes in (ogive.screen(x).notes, ogive.fit(x).notes):
        (note,) = (each for each in notes if "lower trait" in each)
        assert ("--reverse" in note, "several scales" in note) == (n_scales == 1, n_scales > 1)


def test_bfi_is_not_told_to_reverse_items_across_its_scales(real_data):
    notes = " ".join(ogive.screen(ogive.read(real_data / "bfi.csv", items="A1:O5")).notes)
    assert "several scales" in notes
    assert "--reverse" not in notes


def test_options_without_order_are_not_called_reversed():
    rng = np.random.default_rng(0)
    scores = np.digitize(2 * rng.normal(size=(600, 1)) + rng.logistic(size=(600, 6)), [-1.5, 0, 1.5])
    scores[:, 0] = 3 - scores[:, 0]
    table = pd.DataFrame(scores).add_prefix("q")
    assert said(ogive.screen(table), "q0")
    assert not ogive.screen(ogive.read(table.map("ABCD".__getitem__), unordered=True)).signs
