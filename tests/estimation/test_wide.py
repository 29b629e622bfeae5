"""Far more items than persons: the route through knots, wrong labels, and differences between respondents."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp

import ogive
from ogive.cli import main
from ogive.densities.grid import Grid
from ogive.densities.knots import Knotted
from ogive.diagnostics.banks import core_items
from ogive.display.document import Document
from ogive.estimation.climbing import likelihood
from ogive.estimation.climbing.parameters import flattened
from ogive.estimation.estep.interpolation import with_knots
from ogive.estimation.precision import covariance
from ogive.reporting.sections import labels
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.summary import Summary
from ogive.scoring import posterior


def simulated(n_persons, n_items, *, floor=0.0, steps=(0.0,), missing=0.0, wrong=0, seed=0):
    """Answers, NaN where missing, and the true traits. The first `wrong` items are scored backward."""
    random = np.random.default_rng(seed)
    a, b = random.uniform(0.8, 1.8, n_items), random.uniform(-1.2, 1.2, n_items)
    theta, draws = random.normal(size=n_persons), random.random((n_persons, n_items))
    answers = sum(1.0 * (draws < floor + (1 - floor) * expit(a * (theta[:, None] - b - t))) for t in steps)
    answers[:, :wrong] = 1 - answers[:, :wrong]
    answers[random.random(answers.shape) < missing] = np.nan
    return answers, theta


def gradient(fit, point):
    sections = fit.estimation.solution.parameters.sections
    parts = zip(
        sections,
        fit.estimation.solution.parameters.split(point.values),
        point.nodes,
        point.counts,
        strict=True,
    )
    return flattened([each.term.scoring(values, nodes, counts)[0] for each, values, nodes, counts in parts])


THREE = {"steps": (-0.6, 0.6)}


@pytest.mark.parametrize(
    ("model", "design"),
    [
        ("2pl", {}),
        ("rasch", {}),
        ("2pl", {"missing": 0.2}),
        ("3pl", {"floor": 0.15}),
        ("4pl", {"floor": 0.15}),
        ("lpe", {}),
        ("graded", THREE),
        ("gpcm", THREE),
        ("rsm", THREE),
        ("nominal", THREE),
    ],
)
def test_knots_give_what_every_node_gives(model, design):
    answers, _ = simulated(150, 1500 if model in ("3pl", "4pl", "lpe") else 700, **design)
    with pytest.warns(ogive.ConvergenceWarning):
        fit = ogive.fit(answers, model, max_passes=1)
    estimation, point = fit.estimation, fit.estimation.solution.point
    assert isinstance(point.grid, Knotted)
    plain = estimation.likelihood.evaluate(estimation.solution.parameters, point.values, point.grid.plain)
    assert point.loglik == pytest.approx(plain.loglik, abs=0.002)
    assert_allclose(point.counts[-1], plain.counts[-1], atol=1e-3)
    assert_allclose(gradient(fit, point), gradient(fit, plain), atol=0.01)


@pytest.fixture(scope="module")
def gappy():
    answers, theta = simulated(120, 800, missing=0.1)
    return answers, theta, ogive.fit(answers)


def assert_same_fit(one, other):
    assert one.loglik == pytest.approx(other.loglik, abs=0.002)
    for name in "ab":
        assert ((one.items[name] - other.items[name]).abs() / other.items[f"se_{name}"]).max() < 0.01
        assert_allclose(one.items[f"se_{name}"], other.items[f"se_{name}"], rtol=0.01)


def test_estimates_errors_and_scores_are_those_without_knots(monkeypatch):
    answers, _ = simulated(120, 800, missing=0.1)
    table = pd.DataFrame(answers).add_prefix("q").assign(kind=np.arange(120) % 2, w=1 + np.arange(120) % 3)
    data = ogive.read(table, group="kind", weights="w")
    fit = ogive.fit(data)
    assert isinstance(fit.estimation.solution.point.grid, Knotted)
    assert isinstance(posterior.scoring_grid(fit.model.sets, fit.model.trait, 800, knots=True), Knotted)
    scores, draws = ogive.score(fit), ogive.plausible_values(fit, 2)
    for module in (likelihood, posterior):
        monkeypatch.setattr(module, "_LONG", np.inf)
    assert_same_fit(fit, ogive.fit(data))
    assert_allclose(scores, ogive.score(fit), atol=1e-7)
    assert_allclose(draws, ogive.plausible_values(fit, 2), atol=1e-6)


def test_the_likelihood_and_scores_match_brute_force(gappy):
    answers, _, fit = gappy
    theta = np.linspace(-6, 6, 1201)
    right = expit(fit.items["a"].to_numpy()[:, None] * (theta - fit.items["b"].to_numpy()[:, None]))
    joint = (answers == 1) @ np.log(right) + (answers == 0) @ np.log1p(-right) - theta**2 / 2
    totals = logsumexp(joint, axis=1)
    assert fit.loglik == pytest.approx((totals + np.log(0.01 / np.sqrt(2 * np.pi))).sum(), abs=0.002)
    assert_allclose(ogive.score(fit)["theta"], np.exp(joint - totals[:, None]) @ theta, atol=1e-6)


@pytest.mark.parametrize("storage", ["sparse", "stored"])
def test_every_storage_agrees(gappy, storage):
    answers, _, fit = gappy
    seen = np.nonzero(~np.isnan(answers))
    data = csr_array((answers[seen], seen)) if storage == "sparse" else ogive.read(answers, stream=True)
    other = ogive.fit(data)
    assert isinstance(other.estimation.solution.point.grid, Knotted)
    assert other.loglik == pytest.approx(fit.loglik, rel=1e-8)
    assert_same_fit(other, fit)


def test_curves_that_are_sharper_than_their_family_says_get_more_knots(gappy):
    (items,), grid = gappy[2].model.sets, Grid(-4, 4, 0.01)
    knotted = with_knots(grid, [items], [items.values[:, 0] / 3], answers=800, error=1e-6)
    assert isinstance(knotted, Knotted)
    at_knots, at_nodes = (items.family.log_table(items.values, at)[1].T for at in (knotted.knots, grid.nodes))
    assert_allclose(knotted.spread(at_knots), at_nodes, atol=1e-6)


def test_lagging_items_do_not_hold_up_a_3pl():
    fit = ogive.fit(simulated(200, 1200, floor=0.2)[0], "3pl", max_passes=40)
    assert fit.converged


def test_nothing_is_items_by_items():
    answers = simulated(60, 4000)[0].astype(np.int8)
    tracemalloc.start()
    try:
        fit = ogive.fit(answers, "rasch")
        assert fit.items["se_b"].notna().sum() > 3990
        assert len(core_items(fit.data.cells)) == 200
        assert ogive.score(fit)["se"].max() < 0.1
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4000**2 * 4


@pytest.fixture(scope="module")
def mislabelled():
    return simulated(80, 800, wrong=10)[0]


@pytest.mark.parametrize("model", ["2pl", "rasch"])
def test_wrong_labels_are_found_and_no_others(mislabelled, model):
    fit = ogive.fit(mislabelled, model)
    table = ogive.wrong_labels(fit)
    likely = set(table.index[table["likely"]])
    assert likely <= set(fit.model.names[:10])
    assert len(likely) >= 7
    assert table["p"].is_monotonic_increasing

    name = table.index[0]
    given = mislabelled[:, fit.model.names.index(name)].copy()
    without = pd.DataFrame(mislabelled, columns=list(fit.model.names)).assign(**{name: np.nan})
    rest = ogive.score(fit, without)["theta"].to_numpy()
    assert table.loc[name, "r"] == pytest.approx(np.corrcoef(given, rest)[0, 1], abs=1e-3)
    assert table.loc[name, "strongest"] == pytest.approx(given[rest.argsort()[-26:]].mean(), abs=0.05)


def test_sound_labels_give_no_likely_ones(gappy):
    assert not ogive.wrong_labels(gappy[2])["likely"].any()


def test_a_difference_carries_the_item_estimates_uncertainty():
    fit = ogive.fit(simulated(2000, 12)[0])
    scores, ids = ogive.score(fit), list(fit.data.index[:2])
    found = ogive.difference(fit, *ids).iloc[0]
    assert found["difference"] == pytest.approx(scores["theta"].iloc[0] - scores["theta"].iloc[1])
    assert found["se_items_known"] == pytest.approx(np.hypot(*scores["se"].iloc[:2]))

    # The same variance from scores under models whose estimates are nudged one at a time.
    estimation, two = (
        fit.estimation,
        pd.DataFrame(fit.data.cells.dense(slice(2)), columns=list(fit.model.names)),
    )
    slopes = np.zeros(len(estimation.values))
    for cell in range(24):
        a, d = (estimation.values + 1e-4 * (np.arange(26) == cell))[:24].reshape(12, 2).T
        model = ogive.Model.from_items(pd.DataFrame({"a": a, "b": -d / a}, list(fit.model.names)))
        slopes[cell] = (-np.diff(ogive.score(model, two)["theta"])[0] - found["difference"]) / 1e-4
    added = found["se"] ** 2 - found["se_items_known"] ** 2
    assert added == pytest.approx(slopes @ estimation.covariance.matrix @ slopes, rel=0.1)

    known = ogive.difference(fit.model, *ids, data=fit.data).iloc[0]
    assert known["se"] == known["se_items_known"] == pytest.approx(found["se_items_known"])


def test_the_variance_by_item_is_near_the_exact_one(monkeypatch):
    fit = ogive.fit(simulated(300, 80)[0])
    solution = fit.estimation.solution
    slopes = np.r_[np.tile([1.0, 0.0], 80), 0, 0]
    exact = fit.estimation.covariance.along(solution.parameters, slopes)
    monkeypatch.setattr(fit.estimation.likelihood, "dense_limit", 10)
    by_item = covariance.covariance(
        fit.estimation.likelihood, solution.parameters, solution.point, solution.parameters.free, None
    )
    assert by_item.matrix is None
    assert by_item.along(solution.parameters, slopes) == pytest.approx(exact, rel=0.05)


def test_intervals_for_differences_cover():
    covered = []
    for seed in range(5):
        answers, theta = simulated(60, 800, seed=seed)
        fit = ogive.fit(answers)
        table = ogive.difference(fit, fit.data.index[0])
        covered.append((table["lower"] < theta[0] - theta[1:]) & (theta[0] - theta[1:] < table["upper"]))
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("nobody",), {}, "No respondent has the id"),
        ((1, [2, 1]), {}, "both sides"),
        ((1,), {"level": 95}, "0.95"),
    ],
)
def test_a_difference_refuses_bad_input(gappy, arguments, options, message):
    with pytest.raises(ogive.OgiveError, match=message):
        ogive.difference(gappy[2], *arguments, **options)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    answers = simulated(45, 210, wrong=3, seed=1)[0].astype(int)
    pd.DataFrame(answers, [f"m{i}" for i in range(45)]).add_prefix("q").to_csv(
        "results.csv", index_label="id"
    )
    fit = ogive.fit("results.csv")
    expected = ogive.wrong_labels(fit)

    assert main(["difference", "results.csv", "m0", "m1", "m2", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["differences"]
    assert [row["se"] for row in rows] == pytest.approx(list(ogive.difference(fit, "m0", ["m1", "m2"])["se"]))
    assert main(["wrong-labels", "results.csv"]) == 0
    assert f"\n{expected.index[0]} " in capsys.readouterr().out
    assert main(["analyze", "results.csv", "--reports", "none", "--out", "out"]) == 0
    assert "Likely wrong labels" in capsys.readouterr().out
    assert list(pd.read_csv("out/wrong_labels.csv", index_col=0).index) == list(expected.index)

    document = Document(list(labels.section(Analysis(Summary(fit)))))
    assert expected.index[0] in str(document)
