import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import f_oneway

import ogive


def simulated(icc, *, clusters=200, size=20, items=8, seed=0, shift=0.0):
    random = np.random.default_rng(seed)
    school = np.repeat(np.arange(clusters), size)
    theta = icc**0.5 * random.normal(size=clusters)[school] + (1 - icc) ** 0.5 * random.normal(
        size=len(school)
    )
    chances = expit(1.2 * ((theta + shift * (school % 2))[:, None] - np.linspace(-1, 1, items)))
    return pd.DataFrame(1 * (random.random(chances.shape) < chances)).add_prefix("q").assign(school=school)


def effects(table, model="2pl", **roles):
    return ogive.design_effects(ogive.fit(ogive.read(table, **roles), model))


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_ratios_are_those_of_the_robust_and_plain_fits(model):
    table = simulated(0.3)
    fit, plain = ogive.fit(ogive.read(table, cluster="school"), model), ogive.fit(table.iloc[:, :-1], model)
    result = ogive.design_effects(fit)
    np.testing.assert_allclose(result.items["b"], (fit.items["se_b"] / plain.items["se_b"]) ** 2, rtol=1e-3)
    assert list(result.items) == (["b"] if model == "rasch" else ["a", "b"])
    assert result["mean"] == pytest.approx(result.items.mean(axis=None))
    assert (result.n_clusters, result.from_weights) == (200, 1)
    assert result.mean > 1.3
    assert "4,000 persons in 200 clusters" in str(result)


@pytest.mark.parametrize("icc", [0.0, 0.1, 0.3])
def test_the_intraclass_correlation_is_free_of_measurement_error(icc):
    # The scores' own correlation is a third smaller.
    found = [effects(simulated(icc, seed=seed), cluster="school").icc for seed in range(8)]
    assert np.mean(found) == pytest.approx(icc, abs=0.02)


def test_p_is_that_of_a_one_way_analysis_of_the_scores():
    table = simulated(0.01).sample(frac=0.7, random_state=0).reset_index(drop=True)
    fit = ogive.fit(ogive.read(table, cluster="school"))
    scores = [own for _, own in ogive.score(fit)["theta"].groupby(table["school"].to_numpy())]
    assert ogive.design_effects(fit).p == pytest.approx(f_oneway(*scores).pvalue)


def test_differences_between_groups_are_not_put_down_to_clusters():
    table = simulated(0.0, shift=1.5)
    assert effects(table, cluster="school").icc > 0.25
    assert effects(table.assign(kind=table["school"] % 2), cluster="school", group="kind").icc < 0.02


def test_random_weights_cost_what_kish_says():
    table = simulated(0.3, clusters=500).assign(w=np.random.default_rng(1).lognormal(0, 0.6, 10_000))
    alone, both = (
        effects(table.drop(columns="school"), weights="w"),
        effects(table, weights="w", cluster="school"),
    )
    assert alone.mean == pytest.approx(np.exp(0.36), rel=0.05) == alone.kish
    assert np.isnan([alone.icc, alone.p, alone.from_clusters]).all()
    assert both.from_weights == pytest.approx(alone.mean, rel=1e-3)
    assert both.icc == pytest.approx(0.3, abs=0.05)


def test_counts_empty_rows_and_constant_items_change_nothing():
    table = simulated(0.2, clusters=20, size=100, items=5)
    packed = pd.concat(
        [table.value_counts().reset_index().assign(still=1), pd.DataFrame({"school": [99], "count": 3})]
    )
    whole, found = (
        effects(table, cluster="school"),
        effects(packed.reset_index(drop=True), cluster="school", counts="count"),
    )
    for name in "mean", "icc", "p", "n_clusters":
        assert found[name] == pytest.approx(whole[name], rel=1e-3)
    assert found.items.loc["still"].isna().all()
    assert "under 30 clusters" in found.notes[0]


def test_clusters_of_one_have_no_intraclass_correlation():
    result = effects(simulated(0.0, clusters=2_000, size=1), cluster="school")
    assert np.isnan(result.icc)
    assert result.mean == pytest.approx(1, abs=0.05)


def test_a_simple_sample_is_refused():
    with pytest.raises(ogive.ModelError, match="no sampling weights or clusters"):
        effects(simulated(0.0).drop(columns="school"))


def test_timss_loses_precision_to_its_weights_and_schools(real_data):
    table = pd.read_csv(real_data / "timss2011.csv.gz").drop(columns=["booklet", "female"])
    result = effects(table, weights="weight", cluster="school")
    assert result.n_clusters == 158
    assert 1 < result.kish < result.mean < 2
    assert 0.1 < result.icc < 0.25
    assert result.p < 1e-10
