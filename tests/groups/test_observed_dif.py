"""Mantel-Haenszel and logistic DIF, against R and by their size in simulation."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ogive
from ogive.data.cells import SparseCells
from ogive.groups.dif.observed import logistic, mantel_haenszel

RECORDED = json.loads((Path(__file__).parents[1] / "reference" / "observed_dif.json").read_text())
both = pytest.mark.parametrize("method", [mantel_haenszel, logistic])


def grouped(scores, group, **columns):
    frame = pd.DataFrame(scores).add_prefix("q").assign(group=group, **columns)
    return ogive.read(frame, group="group", **{name: name for name in columns})


def run(method, data, reference=0):
    return method(data, np.ones(len(data.items), bool), reference)


def simulated(seed, n=1_000, items=20, categories=2, shift=0.0, impact=0.5):
    """Partial credit scores, for which the total is sufficient, with `shift` against group 1 on item 0."""
    random = np.random.default_rng(seed)
    group = np.arange(2 * n) % 2
    logits = (random.normal(size=2 * n) - impact * group)[:, None] - random.uniform(-1.5, 1.5, items)
    logits[:, 0] -= shift * group
    noise = random.gumbel(size=(2 * n, items, categories))
    return (logits[..., None] * np.arange(categories) + noise).argmax(axis=2).astype(float), group, random


def real(folder, name):
    if name == "timss":
        return ogive.read(folder / "timss2011.csv.gz", group="female", items="M*")
    if name.startswith("bfi"):
        group = "education" if name == "bfi_education" else "gender"
        frame = pd.read_csv(folder / "bfi.csv")[[*(f"N{k}" for k in range(1, 6)), group]].dropna()
        return ogive.read(frame, group=group)
    frame = pd.read_csv(folder / "verbal_aggression.csv")
    scores = frame.filter(regex="^S").clip(upper=1 if "binary" in name else 2)
    group = np.digitize(frame["anger"], [18, 22]) if name.endswith("anger") else frame["gender"]
    return ogive.read(scores.assign(group=group), group="group")


@pytest.mark.parametrize("name", RECORDED)
def test_statistics_equal_those_of_r(real_data, name):
    data, wanted = real(real_data, name), pd.DataFrame(RECORDED[name])
    anchors = np.arange(len(data.items)) < (12 if name.endswith("anchored") else len(data.items))
    mh, regression = mantel_haenszel(data, anchors, 0), logistic(data, anchors, 0)
    ok = (mh["status"] == "ok").to_numpy()
    assert (~ok).sum() <= 1
    mh, regression, wanted = mh[ok], regression[ok], wanted[ok]
    np.testing.assert_allclose(mh["stat"], wanted["mh"], rtol=1e-6, atol=1e-9)
    if "odds_ratio" in wanted:
        np.testing.assert_allclose(mh["odds_ratio"], wanted["odds_ratio"], rtol=1e-6)
        np.testing.assert_allclose(mh["se_delta"], 2.35 * wanted["se_log"], rtol=1e-6)
        delta = 2.35 * np.abs(np.log(wanted["odds_ratio"]))
        large = (delta >= 1.5) & ((delta - 1) / (2.35 * wanted["se_log"]) > 1.645)
        classes = np.select([(wanted["mh"] < 3.8415) | (delta < 1), large], ["A", "C"], "B")
        assert list(mh["ets_class"]) == list(classes)
    np.testing.assert_allclose(regression["stat_uniform"], wanted["uniform"], atol=1e-3)
    np.testing.assert_allclose(regression["stat_nonuniform"], wanted["nonuniform"], atol=1e-3)
    np.testing.assert_allclose(regression["r2_change"], wanted["r2_change"], atol=1e-5)


def test_effect_is_the_difference_between_matched_means():
    scores, group, _ = simulated(1, items=6, categories=3, shift=0.5)
    by_total = pd.Series(scores[:, 0]).groupby([scores.sum(axis=1), group])
    means, sizes = by_total.mean().unstack().dropna(), by_total.size().unstack().dropna()
    wanted = np.average(means[1] - means[0], weights=sizes[1])
    sd = np.sqrt(pd.Series(scores[:, 0]).groupby(group).var().mean())
    data = grouped(scores, group)
    found = run(mantel_haenszel, data).iloc[0]
    assert (found["effect"], found["smd"]) == pytest.approx((wanted, wanted / sd))
    assert run(logistic, data)["effect"].iloc[0] == pytest.approx(wanted, abs=0.02)


@both
@pytest.mark.parametrize("categories", [2, 4])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_shifted_item_is_found_whichever_group_is_the_reference(method, categories, missing):
    scores, group, random = simulated(2, n=2_000, categories=categories, shift=0.8)
    data = grouped(np.where(random.random(scores.shape) < missing, np.nan, scores), group)
    found, turned = run(method, data), run(method, data, reference=1)
    assert list(found.index[found["matters"] & (found["p"] < 0.001)]) == ["q0"]
    assert found["effect"].iloc[0] < 0 < turned["effect"].iloc[0]
    np.testing.assert_allclose(found["stat"], turned["stat"], atol=1e-5)


@both
def test_the_effect_is_that_of_the_group_that_differs_most(method):
    scores, group, _ = simulated(7, n=2_000, shift=0.8)
    group = np.where(group == 1, 0, 1 + np.arange(len(group)) // 2 % 2)
    found = run(method, grouped(scores, group), reference=1).iloc[0]
    assert (found["focal"], found["df"]) == (0, 4 if method is logistic else 2)
    assert found["effect"] < -0.08


def test_crossing_curves_are_non_uniform():
    random = np.random.default_rng(3)
    group, slopes = np.arange(4_000) % 2, np.ones((4_000, 20))
    slopes[:, 0] = np.where(group, 0.5, 2)
    scores = random.random(slopes.shape) < expit(slopes * random.normal(size=(4_000, 1)))
    found = run(logistic, grouped(scores.astype(int), group)).iloc[0]
    assert found["p_nonuniform"] < 1e-10 < 0.01 < found["p_uniform"]
    assert found["matters"]


@both
@pytest.mark.parametrize("rates", [(0.3, 0.3), (0.05, 0.25)])
def test_scattered_gaps_keep_the_size_when_groups_differ_in_ability(method, rates):
    p = []
    for seed in range(20):
        scores, group, random = simulated(seed, impact=1.0)
        scores[random.random(scores.shape) < np.take(rates, group)[:, None]] = np.nan
        # The regression's non-uniform test is liberal at such a difference even without gaps.
        p.extend(run(method, grouped(scores, group))["p_uniform" if method is logistic else "p"])
    assert 0.015 < np.mean(np.less(p, 0.05)) < 0.085


@both
@pytest.mark.parametrize("design", ["weights", "cluster"])
def test_weights_and_clusters_keep_the_size(method, design):
    p = []
    for seed in range(20):
        scores, group, random = simulated(seed, n=500)
        if design == "weights":
            data = grouped(scores, group, weights=random.lognormal(0, 0.8, len(group)))
        else:
            rows = np.repeat(np.arange(400), 4)
            data = grouped(scores[rows], group[rows], cluster=rows)
        p.extend(run(method, data)["p"])
    assert 0.015 < np.mean(np.less(p, 0.05)) < 0.085


@both
@pytest.mark.parametrize("weighted", [False, True])
def test_counts_empty_rows_and_sparse_storage_change_nothing(method, weighted):
    scores, group, random = simulated(4, n=300, items=8, categories=3)
    scores[random.random(scores.shape) < 0.1] = np.nan
    scores[:5] = np.nan
    counts, weights = random.integers(0, 4, len(group)), random.uniform(0.5, 2, len(group))
    rows = np.repeat(np.arange(5, len(group)), counts[5:])
    wanted = run(
        method, grouped(scores[rows], group[rows], **({"weights": weights[rows]} if weighted else {}))
    )
    data = grouped(scores, group, counts=counts, **({"weights": weights} if weighted else {}))
    _, items, given = data.cells.entries()
    sparse = SparseCells(np.r_[0, data.cells.answered.cumsum()], items, given, 8)
    for each in data, replace(data, cells=sparse):
        pd.testing.assert_frame_equal(run(method, each), wanted, atol=1e-6)


@both
def test_items_that_a_group_lacks_are_not_testable(method):
    scores, group, _ = simulated(5, n=300, items=8, categories=3)
    scores[group == 1, 0] = np.nan
    scores[group == 0, 1] = scores[group == 0, 1].clip(max=1)
    scores[:, 2] = 1
    found = run(method, grouped(scores, group))
    assert list(found["status"][:3].str.removeprefix("not testable: ")) == [
        "nobody in group 1 answered it",
        "nobody in group 0 scored 2",
        "everyone has the same score",
    ]
    assert found["p"][:3].isna().all()
    assert not found["matters"][:3].any()
    np.testing.assert_allclose(found["stat"][3:], run(method, grouped(scores[:, 1:], group))["stat"][2:])


@both
def test_nothing_is_tested_without_anchors_or_with_few_clusters(method):
    scores, group, _ = simulated(6, n=100, items=5)
    assert method(grouped(scores, group), np.zeros(5, bool), 0)["status"].str.contains("match on").all()
    assert (
        run(method, grouped(scores, group, cluster=np.arange(200) % 5))["status"]
        .str.contains("clusters")
        .all()
    )


@both
def test_tiny_separated_samples_give_finite_statistics(method):
    tested = 0
    for seed in range(30):
        scores, group, random = simulated(seed, n=8, items=6, categories=2 + seed % 2, shift=3)
        scores[random.random(scores.shape) < 0.1] = np.nan
        found = run(method, grouped(scores, group)).query("status == 'ok'")
        assert np.isfinite(found[["stat", "p", "effect"]].to_numpy()).all()
        assert (found["stat"] >= 0).all()
        tested += len(found)
    assert tested > 50
