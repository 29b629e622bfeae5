"""`m2` and `local_dependence`: against R mirt, against every pattern of a short test, and on hard inputs."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.datasets import load
from reference.patterns import Patterns
from scipy.special import expit
from threadpoolctl import ThreadpoolController

import ogive
from ogive.data import cells
from ogive.diagnostics.pairwise import dependence, overall, pairs
from ogive.threads import own_threads

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")

RECORDED = json.loads((Path(__file__).parents[1] / "reference/mirt/overall.json").read_text())
MIXED = dict(
    zip(["N1", "N2", "N3", "N4", "N5"], ["graded", "gpcm", "nominal", "gpcm", "graded"], strict=True)
)
FIGURES = ["stat", "df", "rmsea", "rmsea_lower", "rmsea_upper", "srmsr", "cfi", "tli"]


def simulated(n, sizes, missing=0.0, seed=0, second_trait=()):
    """Graded items with `sizes` categories, or that many binary ones."""
    random = np.random.default_rng(seed)
    sizes = [2] * sizes if isinstance(sizes, int) else sizes
    theta, columns = random.normal(size=(2, n, 1)), {}
    for item, size in enumerate(sizes):
        steps = random.uniform(-1, 1) + np.arange(size - 1) - (size - 2) / 2
        above = expit(random.uniform(0.9, 2) * (theta[int(item in second_trait)] - steps))
        columns[f"q{item}"] = (random.random((n, 1)) < above).sum(axis=1).astype(float)
    return pd.DataFrame(columns).mask(random.random((n, len(sizes))) < missing)


def in_booklets(data):
    """Each person keeps two neighbouring blocks of four."""
    return data.mask((np.arange(data.shape[1]) - np.arange(len(data))[:, None]) % 4 > 1)


def assert_same(one, other):
    np.testing.assert_allclose(
        *([ogive.m2(fit)[name] for name in FIGURES] for fit in (one, other)), 1e-3, 1e-4
    )
    pd.testing.assert_frame_equal(*map(ogive.local_dependence, (one, other)), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("case", RECORDED)
def test_real_data_agree_with_r(real_data, case):
    (name, model), recorded = case.split("/"), RECORDED[case]
    fit = ogive.fit(load(real_data, name).dropna(), MIXED if model == "mixed" else model)
    if "stat" in recorded:
        result = ogive.m2(fit)
        assert result.kind == ("M2" if model in ("2pl", "rasch") else "C2")
        for figure in FIGURES:
            assert result[figure] == pytest.approx(recorded[figure], rel=5e-4), figure
        assert result.p == pytest.approx(recorded["p"], rel=1e-3, abs=1e-9)
    table = ogive.local_dependence(fit)
    np.testing.assert_allclose(table.q3[:40], recorded["q3"], atol=1e-4)
    assert table.q3.mean() == pytest.approx(recorded["q3_mean"], abs=1e-4)
    signs = np.where(fit.items["status"].str.contains("reversed"), -1, 1)
    aligned = table.q3 * np.outer(signs, signs)[np.triu_indices(len(signs), 1)]
    np.testing.assert_allclose(table.q3_adjusted, aligned - aligned.mean(), atol=1e-9)
    # R's tables leave out the trait beyond 6, which is 1% of this population.
    if case != "fraction/rasch":
        np.testing.assert_allclose(table.x2[:40], recorded["x2"], rtol=5e-4, atol=1e-3)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        (6, {}),
        (6, {"model": "1pl"}),
        (7, {"model": "3pl"}),
        (6, {"fixed": {"b": {"q0": 0.1}, "a": {"q2": 1.2}}}),
        (7, {"density": "davidian-2"}),
        ([3, 2, 4, 2, 3], {}),
    ],
)
def test_statistics_equal_those_from_every_pattern(sizes, options, missing, grouped):
    data = simulated(700, sizes, missing).dropna(how="all")
    groups = np.arange(len(data)) % 2 if grouped else None
    if grouped and missing:
        data.loc[groups == 1, "q1"] = np.nan
    fit = ogive.fit(ogive.read(data.assign(g=groups), group="g") if grouped else data, **options)
    reference, result, table = Patterns(fit, data, groups), ogive.m2(fit), ogive.local_dependence(fit)
    assert (result.stat, result.df) == pytest.approx(reference.m2(), rel=1e-4)
    assert result.srmsr == pytest.approx(reference.srmsr())
    np.testing.assert_allclose(table.x2.abs(), [reference.x2(*pair) for pair in reference.pairs], 1e-5, 1e-8)
    chances = fit.model.category_probabilities(ogive.score(fit).theta)
    q3 = (data - chances @ np.arange(chances.shape[2])).corr().to_numpy()
    np.testing.assert_allclose(table.q3, [q3[pair] for pair in reference.pairs], atol=2e-4)


def test_rasch_is_the_1pl():
    data = simulated(600, 8, 0.2)
    assert_same(ogive.fit(data, "rasch"), ogive.fit(data, "1pl"))


@pytest.mark.parametrize("by_design", [False, True])
def test_missing_answers_leave_the_test_its_size(by_design):
    samples = (simulated(800, 12, 0.3 * (not by_design), seed) for seed in range(150))
    results = [ogive.m2(ogive.fit(in_booklets(each) if by_design else each)) for each in samples]
    assert np.mean([each.stat / each.df for each in results]) == pytest.approx(1, abs=0.06)
    assert 0.01 <= np.mean([each.p < 0.05 for each in results]) <= 0.1


@pytest.mark.parametrize(("n_items", "kind"), [(12, "M2"), (90, "M2 (reduced)")])
def test_a_second_trait_is_found(n_items, kind):
    result = ogive.m2(ogive.fit(simulated(1000, n_items, second_trait=range(n_items // 2))))
    assert result.kind == kind
    assert result.p < 1e-10
    assert result.srmsr > 0.08
    assert result.rmsea_lower < result.rmsea < result.rmsea_upper


def test_a_near_copy_is_the_one_flagged_pair():
    data = simulated(2000, 15, 0.2)
    data["q9"] = data.q9.where(np.arange(2000) % 2 == 0, data.q4)
    table = ogive.local_dependence(ogive.fit(data)).set_index(["item1", "item2"])
    assert table.q3_adjusted.idxmax() == table.x2.idxmax() == ("q4", "q9")
    assert table.query("p_adjusted < 0.05 and x2 > 0").index.tolist() == [("q4", "q9")]


def test_thin_tables_flag_no_pair():
    table = ogive.local_dependence(ogive.fit(simulated(1000, 300, 0.933)))
    assert table.p.min() * table.p.count() < 0.05 < table.p_adjusted.min()


def test_pairs_never_seen_together_are_missing():
    fit = ogive.fit(in_booklets(simulated(800, 12)))
    table = ogive.local_dependence(fit)
    apart = table.n == 0
    assert apart.sum() == 18
    assert "18 pairs" in table.attrs["notes"][0]
    assert table[apart].iloc[:, 3:].isna().all(axis=None)
    assert table[~apart].notna().all(axis=None)
    assert ogive.m2(fit).df == 12 + 66 - 18 - 24


@pytest.mark.parametrize(("sizes", "model"), [(3, "2pl"), (5, "3pl"), (4, "4pl"), ([4, 4, 4], "graded")])
def test_no_degrees_of_freedom_is_not_testable(sizes, model):
    result = ogive.m2(ogive.fit(simulated(500, sizes), model))
    assert result.kind == "not testable"
    assert "more items" in result.note
    assert np.isnan([result.stat, result.p, result.rmsea, result.cfi]).all()
    assert result.srmsr < 0.1


def test_items_without_estimates_and_empty_rows_change_nothing():
    data = simulated(500, 8, 0.1)
    more = data.assign(copy=data.q0, empty=np.nan).reindex(range(-3, 500))
    more.insert(2, "easy", more.q1 * 0 + 1)
    plain, padded = ogive.fit(data), ogive.fit(more)
    assert ogive.m2(padded).stat == pytest.approx(ogive.m2(plain).stat)
    table = ogive.local_dependence(padded)
    assert len(table) == 55
    pd.testing.assert_frame_equal(table.dropna().reset_index(drop=True), ogive.local_dependence(plain))
    assert table.set_index(["item1", "item2"]).n["q1", "easy"] == data.q1.count()


def test_a_skipped_category_is_closed_up():
    data = simulated(600, [4, 4, 3, 4, 4], 0.1)
    assert_same(ogive.fit(data), ogive.fit(data.assign(q2=data.q2.replace(2, 3))))


def test_counts_stand_for_repeated_rows():
    data, counts = simulated(300, 8, 0.2), np.arange(300) % 4
    counted = ogive.read(data.assign(times=counts), counts="times")
    assert_same(ogive.fit(counted), ogive.fit(data.loc[data.index.repeat(counts)].reset_index(drop=True)))


@pytest.mark.parametrize("weighted", [False, True])
def test_storage_and_block_size_change_nothing(monkeypatch, weighted):
    data = simulated(1500, [2, 3, 2, 2, 3, 4, 2, 2], 0.4).assign(g=np.arange(1500) % 2)
    options = {"group": "g"}
    if weighted:
        data, options = data.assign(w=np.linspace(0, 2, 1500)), {"group": "g", "weights": "w"}
    dense = ogive.fit(ogive.read(data, **options))
    expected, table = ogive.m2(dense), ogive.local_dependence(dense)
    monkeypatch.setattr(cells, "SPARSE_BELOW", 0.9)
    for module in pairs, dependence:
        monkeypatch.setattr(module, "STRIP", 20)
    sparse = ogive.fit(ogive.read(data, **options))
    assert isinstance(sparse.estimation.likelihood.indicators.cells, cells.SparseCells)
    for fit in dense, sparse:
        np.testing.assert_allclose([ogive.m2(fit)[x] for x in FIGURES], [expected[x] for x in FIGURES], 1e-3)
        pd.testing.assert_frame_equal(ogive.local_dependence(fit), table, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_the_reduced_form_ignores_the_order_of_rows_and_columns(monkeypatch, model):
    monkeypatch.setattr(overall, "MOST_MARGINS", 200)
    data = simulated(200, 60)
    shuffled = data.sample(frac=1, random_state=1).sample(frac=1, random_state=2, axis=1)
    one, other = (ogive.m2(ogive.fit(each, model)) for each in (data, shuffled))
    assert one.kind == "M2 (reduced)"
    assert one.stat == pytest.approx(other.stat, rel=1e-4)


def test_weights_and_clusters_give_sizes_but_no_p():
    data = simulated(600, 8, 0.1)
    plain = ogive.m2(ogive.fit(data))
    clustered = ogive.fit(ogive.read(data.assign(school=np.arange(600) // 20), cluster="school"))
    assert ogive.m2(clustered).stat == pytest.approx(plain.stat, rel=1e-3)
    # A weight of zero is as good as leaving the person out.
    others = pd.concat([data.assign(w=3.0), simulated(200, 8, seed=1).assign(w=0.0)], ignore_index=True)
    weighted = ogive.fit(ogive.read(others, weights="w"))
    for figure in "stat", "srmsr", "tli":
        assert ogive.m2(weighted)[figure] == pytest.approx(plain[figure], rel=1e-3)
    for fit in clustered, weighted:
        result, table = ogive.m2(fit), ogive.local_dependence(fit)
        assert np.isnan([result.p, result.rmsea_upper]).all()
        assert "no p" in result.note
        assert table.p.isna().all()
        assert table.p_adjusted.isna().all()
        assert table.x2.notna().all()


def peak_megabytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_500_items_take_the_reduced_form():
    fit = ogive.fit(simulated(1000, 500))
    result, megabytes = peak_megabytes(lambda: ogive.m2(fit))
    assert result.kind == "M2 (reduced)"
    assert result.df == 2000
    assert megabytes < 200
    assert result.stat == pytest.approx(2000, rel=0.1)
    assert 0.02 < result.srmsr < result.srmsr_chance


def test_far_more_items_than_persons(real_data):
    fit = ogive.fit(load(real_data, "chembench"))
    result, megabytes = peak_megabytes(lambda: ogive.m2(fit))
    assert result.kind == "not testable"
    assert "chance alone" in result.note
    assert result.srmsr > 0.2
    assert megabytes < 2720**2 * 8 / 1e6
    with pytest.raises(ogive.ModelError, match="up to 2,000 items, and this test has 2,854"):
        ogive.local_dependence(fit)


@pytest.mark.parametrize("function", [ogive.m2, ogive.local_dependence])
def test_a_model_without_answers_is_refused(function):
    with pytest.raises(ogive.ModelError, match="needs a Fit, which holds responses, not Model"):
        function(ogive.fit(simulated(200, 5)).model)


def test_the_result_prints_and_indexes():
    result = ogive.m2(ogive.fit(ogive.example("lsat7")))
    assert "M2 = 11.94 on 5 df, p = 0.036" in str(result)
    assert "RMSEA 0.037" in result._repr_html_()
    assert result["rmsea"] == result.rmsea
    with pytest.raises(KeyError):
        result["document"]


def test_scipys_blas_is_held_with_numpys_and_given_back():
    ogive.m2(ogive.fit(ogive.example("lsat7")))
    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=2):
        before = blas.info()
        with own_threads():
            assert {each["num_threads"] for each in blas.info()} == {1}
        assert blas.info() == before
