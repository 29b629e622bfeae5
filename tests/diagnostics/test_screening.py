"""What is noticed in the data before any fit, and that it reaches the fit's notes."""

import numpy as np
import pandas as pd
import pytest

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
