import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.special import expit

import ogive


def simulated(n, items, *, traits=1, r=0.4, c=0.0, steps=(0.0,), apart=1.0, missing=0.0, seed=0):
    """Item j measures trait j % traits. The first half are easy and the second half hard."""
    random = np.random.default_rng(seed)
    theta = r**0.5 * random.normal(size=(n, 1)) + (1 - r) ** 0.5 * random.normal(size=(n, traits))
    b = np.where(np.arange(items) < items / 2, -apart, apart) + random.normal(0, 0.3, items)
    gaps = (theta[:, np.arange(items) % traits] - b)[:, :, None] - np.array(steps)
    above = c + (1 - c) * expit(random.uniform(1.2, 2.2, (items, 1)) * gaps)
    table = pd.DataFrame((random.random((n, items, 1)) < above).sum(axis=2)).add_prefix("q")
    return table.mask(random.random(table.shape) < missing)


def planted(table, traits):
    return {tuple(table.columns[first::traits]) for first in range(traits)}


def in_booklets(table, blocks=8):
    """Each person sees two neighbouring blocks of items."""
    block = np.arange(table.shape[1]) * blocks // table.shape[1]
    return table.where((block - np.arange(len(table))[:, None]) % blocks < 2)


@pytest.mark.parametrize(
    "kind", [{"apart": 2}, {"apart": 1.5, "c": 0.25}, {"steps": (-1, 0, 1), "apart": 2, "missing": 0.3}]
)
def test_difficulty_makes_no_factor_in_a_huge_sample(kind):
    table = simulated(50_000, 16, **kind)
    result = ogive.parallel_analysis(table)
    assert (result.n_factors, result.excess, result.item_groups) == (1, 0, (tuple(table),))


def test_one_trait_gives_one_factor_in_small_samples():
    found = [
        ogive.parallel_analysis(simulated(300, 12, missing=0.3, seed=seed)).n_factors for seed in range(40)
    ]
    assert found.count(1) >= 38


@pytest.mark.parametrize("kind", [{}, {"c": 0.2, "apart": 0.5}, {"steps": (-1, 0, 1)}, {"missing": 0.3}])
@pytest.mark.parametrize("traits", [2, 3])
def test_planted_traits_are_found_with_their_items(traits, kind):
    table = simulated(2_000, 18, traits=traits, **kind)
    result = ogive.parallel_analysis(table)
    assert set(result.item_groups) == planted(table, traits)
    assert result["n_factors"] == traits == result.loadings.shape[1]
    assert result.eigenvalues.eval("observed > threshold").loc[:traits].all()
    assert result.excess > 0.05


def test_difficulty_makes_no_factor_within_each_of_two_traits():
    table = simulated(20_000, 24, traits=2, apart=1.5)
    assert set(ogive.parallel_analysis(table).item_groups) == planted(table, 2)


def test_unrelated_items_have_no_factor():
    result = ogive.parallel_analysis(np.random.default_rng(0).integers(2, size=(300, 40)))
    assert (result.n_factors, result.item_groups, result.loadings.shape) == (0, (), (40, 0))
    assert "0 factors" in str(result)


@pytest.mark.parametrize("items", [8, 20])
def test_a_dependent_pair_is_named_and_is_no_trait(items):
    table = simulated(2_000, items, apart=0.3)
    table["q1"] = table["q0"].where(np.arange(2_000) % 5 > 0, table["q1"])
    result = ogive.parallel_analysis(table)
    assert result.n_factors == 1
    assert "q0 and q1" in result.notes[-1]


@pytest.mark.parametrize("traits", [1, 2])
def test_booklets_use_the_pairs_that_were_seen(traits):
    table = simulated(6_000, 48, traits=traits, apart=0.3)
    result = ogive.parallel_analysis(in_booklets(table))
    assert set(result.item_groups) == planted(table, traits)
    assert "720 were never answered together" in result.notes[0]


def test_unlinked_forms_are_noted():
    table = simulated(1_000, 12).where(np.arange(1_000)[:, None] % 2 == np.arange(12) % 2)
    assert "Nobody links 2 sets" in ogive.parallel_analysis(table).notes[1]


def test_routing_by_earlier_answers_makes_no_factor():
    table = simulated(20_000, 24)
    high = table.iloc[:, 8:16].sum(axis=1) > 4
    table = table.astype(float)
    table.loc[high, table.columns[:8]] = table.loc[~high, table.columns[16:]] = np.nan
    assert ogive.parallel_analysis(table).n_factors == 1


@pytest.mark.parametrize("traits", [1, 2])
def test_counts_weights_groups_and_sparse_storage(traits):
    table = simulated(3_000, 10, traits=traits, apart=0.5)
    weights = np.random.default_rng(1).lognormal(0, 0.7, 3_000)
    rows, items = np.indices(table.shape).reshape(2, -1)
    for data in (
        ogive.read(table.value_counts().reset_index(), counts="count"),
        ogive.read(table.assign(w=weights, g=np.arange(3_000) % 2), weights="w", group="g"),
        coo_array((table.to_numpy().ravel(), (rows, items)), shape=(60_000, 10)),
    ):
        assert ogive.parallel_analysis(data).n_factors == traits


def test_odd_items_are_left_out_and_reversed_ones_stay_with_their_trait():
    table = simulated(2_000, 12, traits=2, apart=0.3)
    odd = table.assign(q0=1 - table["q0"], q3=1 - table["q3"], q5=2 * table["q5"], still=1)
    result = ogive.parallel_analysis(odd.reindex(range(2_010)))
    assert set(result.item_groups) == planted(table, 2)
    assert result.loadings.loc["still"].isna().all()
    assert result.loadings.loc["q0"].min() < -0.3
    assert "still" in result.notes[0]


def test_the_seed_decides_the_simulation():
    table = simulated(500, 8)
    first, again, other = (ogive.parallel_analysis(table, seed=seed).eigenvalues for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    with pytest.raises(ogive.ModelError, match="seed is -1"):
        ogive.parallel_analysis(table, seed=-1)


@pytest.mark.parametrize(
    ("shape", "message"), [((500, 3), "needs 4"), ((30, 40), "more persons"), ((30, 1_100), "up to 1,000")]
)
def test_sizes_out_of_reach_are_refused(shape, message):
    with pytest.raises(ogive.ModelError, match=message):
        ogive.parallel_analysis(np.random.default_rng(0).integers(2, size=shape))


def test_bfi_gives_its_five_scales(real_data):
    table = pd.read_csv(real_data / "bfi.csv").filter(regex=r"^[ACENO]\d$")
    scales = {tuple(f"{letter}{place}" for place in range(1, 6)) for letter in "ACENO"}
    assert set(ogive.parallel_analysis(table).item_groups) == scales
