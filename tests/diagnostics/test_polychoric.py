import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.sparse import coo_array
from scipy.special import ndtr, ndtri

import ogive

PSYCH = json.loads((Path(__file__).parents[1] / "reference" / "polychoric.json").read_text())


def mixed(n=600, rho=0.6, seed=0):
    random = np.random.default_rng(seed)
    latent = rho**0.5 * random.normal(size=(n, 1)) + (1 - rho) ** 0.5 * random.normal(size=(n, 4))
    cuts = [[0.3], [-1, 0, 1.5], [-0.5, 0.5], [-1.2]]
    table = pd.DataFrame({f"q{j}": np.digitize(latent[:, j], own) for j, own in enumerate(cuts)})
    return table.mask(random.random(table.shape) < 0.2)


def by_brute_force(x, y):
    h, k = (
        np.r_[-8, ndtri(each.value_counts(normalize=True).sort_index().cumsum()[:-1]), 8] for each in (x, y)
    )
    table = pd.crosstab(x, y).to_numpy()
    nodes, weights = np.polynomial.legendre.leggauss(200)
    z = h[:-1, None] + np.diff(h)[:, None] * (nodes + 1) / 2
    mass = np.exp(-z * z / 2) * weights * np.diff(h)[:, None]

    def loss(rho):
        given = np.diff(ndtr((k - rho * z[:, :, None]) / np.sqrt(1 - rho**2)))
        return -(table * np.log(np.einsum("an,anb->ab", mass, given) + 1e-300)).sum()

    return minimize_scalar(loss, bounds=(-0.99, 0.99), options={"xatol": 1e-8}).x


@pytest.mark.parametrize("name", PSYCH)
def test_matches_psych(real_data, name):
    recorded = PSYCH[name]
    answers = pd.read_csv(real_data / recorded["file"])[recorded["items"]]
    found = ogive.tetrachoric(answers, smooth=recorded["smooth"]).to_numpy()
    # psych's own search stops within about 3e-5.
    np.testing.assert_allclose(
        found[np.triu_indices(len(found), 1)], np.array(recorded["rho"], float), atol=4e-5
    )


@pytest.mark.parametrize("rho", [0.05, 0.6, 0.85])
def test_mixed_items_with_gaps_match_numerical_integration(rho):
    table = mixed(rho=rho).assign(q2=lambda each: 2 - each["q2"])
    found = ogive.tetrachoric(table)
    np.testing.assert_array_equal(found, found.T)
    for first, second in ("q0", "q1"), ("q1", "q2"), ("q2", "q3"):
        assert found.loc[first, second] == pytest.approx(
            by_brute_force(table[first], table[second]), abs=1e-6
        )


def test_median_splits_follow_the_cosine_law():
    answers = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [40, 10, 10, 40], axis=0)
    assert ogive.tetrachoric(answers).iloc[0, 1] == pytest.approx(np.cos(np.pi * 0.2), abs=1e-7)


def test_an_ordered_item_and_its_copy_or_mirror_correlate_perfectly():
    x = mixed()["q1"].dropna()
    found = ogive.tetrachoric(pd.DataFrame({"x": x, "same": x, "mirror": 3 - x}))
    np.testing.assert_allclose(found["x"], [1, 1, -1], atol=1e-4)


def test_counts_weights_and_sparse_storage_agree_with_repeated_rows():
    table = mixed()
    times = np.arange(len(table)) % 3 + 1
    repeated = ogive.tetrachoric(table.loc[table.index.repeat(times)].reset_index(drop=True))
    for role in "counts", "weights":
        np.testing.assert_allclose(
            ogive.tetrachoric(ogive.read(table.assign(w=times), **{role: "w"})), repeated
        )
    rows, items = np.nonzero(table.notna().to_numpy())
    sparse = coo_array((table.to_numpy()[rows, items], (rows, items)), shape=(20_000, 4))
    np.testing.assert_allclose(ogive.tetrachoric(sparse), ogive.tetrachoric(table))


def test_unseen_pairs_and_constant_items_are_missing():
    table = mixed().assign(still=1)
    table.loc[:299, "q0"] = table.loc[300:, "q1"] = np.nan
    found = ogive.tetrachoric(table)
    assert found.isna().sum().tolist() == [2, 2, 1, 1, 5]
    assert "still" in found.attrs["notes"][0]
    assert "1 pair" in found.attrs["notes"][1]
    with pytest.raises(ogive.ModelError, match="every pair"):
        ogive.tetrachoric(table, smooth=True)


def test_too_many_items_are_refused():
    with pytest.raises(ogive.ModelError, match="4,000 categories"):
        ogive.tetrachoric(np.random.default_rng(0).integers(2, size=(30, 2_100)))
