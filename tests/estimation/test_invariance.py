"""The same answers give the same fit, however they are ordered, stored or computed."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.marginal import MIXED, base, person_logliks, ratings, uneven, values_of
from threadpoolctl import threadpool_limits

import ogive
from ogive.data import cells
from ogive.estimation import calibration
from ogive.estimation.climbing import likelihood
from ogive.estimation.estep import passes, shortcuts

BINARY = ["rasch", "1pl", "2pl", "3pl", "4pl", "lpe"]
ON_RATINGS = ["graded", "gpcm", "pcm", "rsm", "nominal"]
each_model = pytest.mark.parametrize("model", [*BINARY, *ON_RATINGS, pytest.param(MIXED, id="mixed")])


def answers(model, n=1000, missing=0.15):
    if model not in BINARY:
        return (ratings if model in ("graded", "rsm") else uneven)(n, missing=missing)
    return base(n, 8, c=0.15 * (model in ("3pl", "4pl")), missing=missing, seed=4)


def assert_same(one, other):
    assert (one.n_params, one.n_persons) == (other.n_params, other.n_persons)
    assert one.loglik == pytest.approx(other.loglik, abs=0.005)
    first = one.intervals()
    second = other.intervals().loc[first.index]
    assert_allclose((first["estimate"] - second["estimate"]) / first["se"], 0, atol=0.01)
    assert_allclose(first["se"], second["se"], rtol=0.01, equal_nan=False)
    assert one.items["status"].to_dict() == other.items["status"].to_dict()


@each_model
def test_order_of_rows_and_columns(model):
    table = answers(model)
    shuffled = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    assert_same(ogive.fit(table, model), ogive.fit(shuffled, model))


@each_model
def test_coding_and_long_form(model):
    table = answers(model)
    long = (table + 1).rename_axis(index="id", columns="item").stack().dropna().rename("resp").reset_index()
    assert_same(ogive.fit(table, model), ogive.fit(long, model))


@each_model
def test_equal_weights_and_clusters_keep_the_estimates(model):
    table = answers(model)
    data = ogive.read(table.assign(w=7.0, school=np.arange(len(table)) % 50), weights="w", cluster="school")
    plain, designed = (ogive.fit(each, model).intervals() for each in (table, data))
    assert_allclose((designed["estimate"] - plain["estimate"]) / plain["se"], 0, atol=0.01)


def test_nominal_model_ignores_the_order_of_options():
    table = ratings(1000, missing=0.15)
    relabel = {0: 2, 1: 0, 2: 3, 3: 1}
    plain, moved = (ogive.fit(each, "nominal") for each in (table, table.assign(q2=table["q2"].map(relabel))))
    assert moved.loglik == pytest.approx(plain.loglik, abs=0.005)
    first, second = plain.options.loc["q2"], moved.options.loc["q2"].iloc[list(relabel.values())]
    for name in "slope", "intercept":
        assert_allclose((first[name] - second[name].to_numpy()) / first[f"se_{name}"], 0, atol=0.01)
        assert_allclose(first[f"se_{name}"], second[f"se_{name}"], rtol=0.01)


@pytest.mark.parametrize(
    ("model", "same"), [("gpcm", "2pl"), ("nominal", "2pl"), ("pcm", "rasch"), ("rsm", "rasch")]
)
def test_on_binary_items_each_family_is_its_binary_model(model, same):
    fit, plain = (ogive.fit(answers("2pl"), each) for each in (model, same))
    assert (fit.n_params, fit.loglik) == (plain.n_params, pytest.approx(plain.loglik, abs=0.005))
    assert_allclose(ogive.score(fit), ogive.score(plain), atol=0.002)


def test_direction_of_a_half_reversed_scale_ignores_column_order():
    table = base()
    table.iloc[:, ::2] = 1 - table.iloc[:, ::2]
    assert_same(ogive.fit(table), ogive.fit(table.iloc[:, ::-1]))


@each_model
def test_counts_equal_repeated_rows(model):
    table = answers(model)
    counts = np.arange(len(table)) % 4
    repeated = table.loc[table.index.repeat(counts)].reset_index(drop=True)
    assert_same(ogive.fit(ogive.read(table.assign(n=counts), counts="n"), model), ogive.fit(repeated, model))


@each_model
@pytest.mark.parametrize("missing", [0, 0.15])
def test_sparse_storage(monkeypatch, model, missing):
    dense = ogive.read(answers(model, missing=missing).assign(constant=1))
    monkeypatch.setattr(cells, "SPARSE_BELOW", 2)
    sparse = replace(dense, cells=cells.from_entries(*dense.cells.entries(), dense.cells.shape))
    assert isinstance(sparse.cells, cells.SparseCells)
    assert_same(ogive.fit(dense, model), ogive.fit(sparse, model))


@each_model
def test_block_size_and_thread_count(monkeypatch, model):
    table = answers(model)
    whole = ogive.fit(table, model)
    monkeypatch.setattr(passes, "_BLOCK_CELLS", 1)
    fits = []
    for n_threads in 1, 3:
        with threadpool_limits(n_threads):
            fits.append(ogive.fit(table, model))
    assert_same(whole, fits[0])
    assert values_of(fits[0]) == values_of(fits[1])


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl"])
@pytest.mark.parametrize("design", [{}, {"weights": "w"}])
def test_weighted_scores_equal_the_general_pass(monkeypatch, model, design):
    table = base(4000, 27)
    data = ogive.read(table.assign(w=1 + np.arange(4000) % 5 / 2) if design else table, **design)
    quick = ogive.fit(data, model)
    assert shortcuts.WeightedScores.pays(quick.estimation.likelihood.indicators)
    monkeypatch.setattr(shortcuts.WeightedScores, "pays", staticmethod(lambda indicators: False))
    assert_same(quick, ogive.fit(data, model))


@pytest.mark.parametrize("model", ["2pl", "3pl", "lpe", *ON_RATINGS])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_distinct_patterns_equal_the_general_pass(monkeypatch, model, missing):
    table = answers(model, 2000, missing)
    quick = ogive.fit(table, model)
    assert quick.estimation.likelihood.indicators.n_rows < 1500
    monkeypatch.setattr(calibration, "distinct_patterns", lambda *both: both)
    assert_same(quick, ogive.fit(table, model))


@each_model
def test_single_precision_passes_leave_no_trace(monkeypatch, model):
    table = answers(model)
    exact = ogive.fit(table, model)
    monkeypatch.setattr(likelihood, "_ROUGH_FROM", 0)
    fit = ogive.fit(table, model)
    assert_same(fit, exact)
    assert fit.loglik == pytest.approx(person_logliks(table, values_of(fit)).sum(), abs=0.01)


def test_fitting_an_array_imports_nothing_heavy():
    script = """
import sys, numpy as np, ogive
rng = np.random.default_rng(0)
answers = (rng.normal(size=(300, 1)) + rng.logistic(size=(300, 12)) > 0).astype(np.int8)
for model in "rasch", "2pl", "3pl", "lpe", "graded", "gpcm", "pcm", "rsm", "nominal":
    ogive.fit(answers, model)
parts = "factors.several", "skills.diagnosis", "conditional.regressing"
structures = [f"ogive.estimation.{name}" for name in parts]
print(*{"pandas", "scipy", "numpy.ma", *structures} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
