"""Bifactor and testlet models, against R mirt, psych and the three-dimensional lattice."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.data.cells import SparseCells
from ogive.estimation.factors.likelihood import FULL, FactorLikelihood
from ogive.estimation.factors.nested import likelihood as nested
from ogive.estimation.factors.nested import posterior

REFERENCE = Path(__file__).parents[1] / "reference"


def simulated(n, specific, categories=2, seed=0):
    """`specific` gives the specific slopes of each letter's items. Those of z go with no factor."""
    random, columns = np.random.default_rng(seed), {}
    general = random.standard_normal(n)
    for letter, slopes in specific.items():
        own = random.standard_normal(n)
        for number, slope in enumerate(slopes, start=1):
            line = 1.3 * general + slope * own + random.logistic(size=n) + random.uniform(-0.7, 0.7)
            columns[f"{letter}{number}"] = np.digitize(
                line, 1.5 * (np.arange(1, categories) - categories / 2)
            )
    return pd.DataFrame(columns)


def by_letter(letters, testlet=False):
    return ogive.Bifactor({letter: f"{letter}*" for letter in letters}, testlet=testlet)


def holed(table, share, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


def mentions(fit, words):
    return any(words in note for note in fit.notes)


@pytest.mark.parametrize("name", ["binary", "graded", "testlet"])
def test_matches_mirt_and_psych(name):
    recorded = json.loads((REFERENCE / "bifactor.json").read_text())[name]
    fit = ogive.fit(
        REFERENCE / "simulated" / f"bifactor_{name}.csv", factors=by_letter("abc", name == "testlet")
    )
    assert fit.loglik == pytest.approx(recorded["loglik"], abs=0.005)
    assert fit.n_params == recorded["n_params"]
    assert fit.integration_error < 0.002
    table = fit.slope_intercept()
    for item, theirs in recorded["items"].items():
        errors = table.loc[item].filter(regex="^se_").dropna()
        assert_allclose(table.loc[item, errors.index.str[3:]].astype(float), theirs["estimate"], atol=0.01)
        assert_allclose(errors.astype(float), theirs["se"], rtol=0.02)
    if name == "testlet":
        sds, errors = (
            fit.latent.filter(regex=f"^{start}sd_[abc]").iloc[0].to_numpy() for start in ("", "se_")
        )
        assert_allclose(sds**2, recorded["variances"]["estimate"], atol=0.005)
        assert_allclose(2 * sds * errors, recorded["variances"]["se"], rtol=0.02)
        return
    theirs = {key: np.atleast_1d(own) for key, own in recorded["omega"].items()}
    indices = ogive.bifactor_indices(fit)[: len(theirs["total"])]
    assert_allclose(indices["omega"], theirs["total"], atol=0.001)
    assert_allclose(indices["omega_h"], [theirs["general"][0], *theirs["group"][1:]], atol=0.001)
    assert fit.omega_hierarchical == indices["omega_h"].iloc[0]
    squares = fit.loadings()[["general", *"abc"]] ** 2
    assert fit.ecv == pytest.approx(squares["general"].sum() / squares.sum(axis=None))


@pytest.mark.parametrize(
    ("model", "testlet"),
    [
        ("rasch", True),
        ("1pl", False),
        ("3pl", True),
        ("4pl", True),
        ("lpe", True),
        ("graded", False),
        ("gpcm", True),
    ],
)
def test_equals_the_lattice_with_groups_weights_and_gaps(model, testlet):
    categories = 3 if model in ("graded", "gpcm") else 2
    table = holed(simulated(400, {"a": [1.8] * 4, "b": [1.8] * 3, "z": [0, 0]}, categories), 0.15)
    table.loc[:19, "a1":"a4"] = np.nan
    random = np.random.default_rng(1)
    table["group"] = table["z1"].fillna(0) + random.normal(0, 2, len(table)) > 0.5
    table["weight"] = random.uniform(0.5, 2, len(table))
    data = ogive.read(table, group="group", weights="weight")
    fit = ogive.fit(data, model, factors=by_letter("ab", testlet), priors="weak")
    ours, solution = fit.estimation.likelihood, fit.estimation.solution
    parameters, point = solution.parameters, solution.point
    assert isinstance(ours, nested.NestedLikelihood)
    assert fit.converged

    lattice = FactorLikelihood(ours.indicators, ours.trait, FULL)
    grid = lattice.first_grid(parameters, point.values)
    direction = (
        random.normal(size=len(parameters.leaders)) * ~parameters.at_bound(point.values)[parameters.leaders]
    )
    step, moved = 1e-3, parameters.scattered(direction)
    below, at, above = (
        lattice.evaluate(parameters, point.values + k * step * moved, grid) for k in (-1, 0, 1)
    )
    assert fit.loglik == pytest.approx(at.loglik, abs=0.002)
    assert (above.objective - below.objective) / (2 * step) == pytest.approx(0, abs=0.1)
    bend = (2 * at.objective - above.objective - below.objective) / step**2
    assert direction @ ours.observed_information(
        parameters, point.values, point.grid
    ) @ direction == pytest.approx(bend, rel=0.002)
    if model == "graded":
        assert_allclose(
            *(own.posterior_moments(parameters, point.values) for own in (ours, lattice)), atol=1e-3
        )
        scores = np.zeros((2, len(point.values), ours.indicators.n_rows))
        for target, own, where in zip(scores, (ours, lattice), (point, at), strict=True):
            for rows, piece in own.person_scores(parameters, where):
                target[:, rows] = piece
        assert_allclose(*scores[:, parameters.free], atol=0.005)


def test_storage_and_block_sizes_change_nothing(monkeypatch):
    table = simulated(1200, {letter: [1.0] * 3 for letter in "abcdefghijkl"})
    starts = np.random.default_rng(0).integers(12, size=len(table))
    table = table.where((np.arange(36) // 3 - starts[:, None]) % 12 < 2).assign(school=table.index // 20)

    def results():
        fit = ogive.fit(ogive.read(table, cluster="school"), "rasch", factors=by_letter("abcdefghijkl"))
        found = fit.loglik, fit.items[["b", "se_b"]], fit.latent, ogive.score(fit)
        return isinstance(fit.data.cells, SparseCells), np.concatenate(found, axis=None)

    monkeypatch.setattr("ogive.data.cells.SPARSE_BELOW", 0.0)
    was_sparse, plain = results()
    monkeypatch.setattr("ogive.data.cells.SPARSE_BELOW", 0.9)
    monkeypatch.setattr(nested, "_COHORT_PATTERNS", 1)
    monkeypatch.setattr(nested, "_PATH_CELLS", 1)
    monkeypatch.setattr(posterior, "_KEPT_CELLS", 0)
    is_sparse, blocked = results()
    assert (was_sparse, is_sparse) == (False, True)
    assert_allclose(blocked, plain, atol=1e-5)


def test_a_saved_model_scores_and_has_indices(tmp_path):
    table = simulated(500, {letter: [1.2] * 3 for letter in "abc"})
    fit = ogive.fit(table, factors=by_letter("abc", testlet=True))
    fit.model.save(tmp_path / "model.json")
    model = ogive.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(ogive.bifactor_indices(model), ogive.bifactor_indices(fit))
    pd.testing.assert_frame_equal(model.items, fit.model.items)
    assert_allclose(fit.items["b"], -fit.slope_intercept()["d"] / fit.items["a_general"])
    table = table[:3].astype(float)
    table.loc[1], table.loc[2, "a1":"a3"] = np.nan, np.nan
    scores = ogive.score(model, table)
    assert_allclose(scores.iloc[0], ogive.score(fit).iloc[0], atol=1e-9)
    assert scores.iloc[1].isna().all()
    assert_allclose(scores.iloc[2][["theta_a", "se_a"]], [0, model.latent["sd_a"].item()])


def test_reversing_an_item_of_a_pair_changes_neither_fit_nor_indices():
    table = simulated(1500, {"a": [1.5, 1.5], "b": [1.2] * 4, "z": [0] * 3}, categories=3)
    plain, turned = (
        ogive.fit(own, factors=by_letter("ab")) for own in (table, table.assign(a2=2 - table["a2"]))
    )
    assert plain.n_params == turned.n_params == 9 * 3 + 4 + 1
    assert turned.loglik == pytest.approx(plain.loglik, abs=0.002)
    assert_allclose(ogive.bifactor_indices(turned), ogive.bifactor_indices(plain), atol=0.001)
    assert plain.items.loc["a1", "a_a"] == plain.items.loc["a2", "a_a"] == pytest.approx(1.5, abs=0.3)
    for fit in plain, turned:
        assert mentions(fit, "held equal in size")
        assert fit.items["se_a_general"].max() < 0.2


def test_two_testlets_that_cover_everything_are_two_correlated_factors():
    table = simulated(800, {"a": [1.5] * 4, "b": [0.8] * 4})
    fit, correlated = (
        ogive.fit(table, factors=own) for own in (by_letter("ab", True), {"a": "a*", "b": "b*"})
    )
    assert fit.n_params == correlated.n_params
    assert fit.loglik == pytest.approx(correlated.loglik, abs=0.003)
    sd = fit.latent["sd_a"].item()
    assert 1 / (1 + sd**2) == pytest.approx(correlated.factor_correlation.iloc[0, 1], abs=0.002)
    assert mentions(fit, "held equal")
    assert fit.items["se_a_general"].max() < 0.5
    assert ogive.fit(table, "rasch", factors=by_letter("ab", True)).n_params == 8 + 3


@pytest.mark.parametrize(
    ("specific", "testlet"), [({"a": [1] * 5, "z": [0]}, True), ({"a": [1] * 3, "b": [1] * 3}, False)]
)
def test_too_little_outside_the_specific_factors_is_refused(specific, testlet):
    with pytest.raises(ogive.ModelError, match="tell the general factor from the specific"):
        ogive.fit(simulated(300, specific), factors=by_letter(sorted(specific.keys() - {"z"}), testlet))


def test_an_sd_that_collapses_does_so_promptly():
    table = simulated(1000, {"a": [1.3] * 4, "b": [1.3] * 4, "c": [0.9, -0.9] * 2})
    fit = ogive.fit(table, factors=by_letter("abc", testlet=True))
    assert fit.converged
    assert fit.passes < 30
    assert fit.latent["sd_c"].item() < 0.002
    assert mentions(fit, "about zero")
    without = ogive.fit(table, factors=by_letter("ab", testlet=True))
    assert fit.loglik == pytest.approx(without.loglik, abs=0.001)
    assert_allclose(fit.items["se_b"], without.items["se_b"], rtol=0.005)


def test_a_level_ridge_is_climbed_to_its_maximum():
    # On these simulated answers the usual tolerance is met 0.16 lower, where the objective curves upward.
    data = ogive.read(REFERENCE / "simulated" / "bifactor_ridge.csv", group="group")
    fit = ogive.fit(data, factors=by_letter("abcd"))
    assert fit.loglik > -1107.1
    assert fit.items["se_a"].notna().all()


def test_a_steep_specific_slope_with_a_finite_maximum_is_left_alone():
    fit = ogive.fit(simulated(1500, {"a": [6, 3, 3], "z": [0] * 3}, categories=5), factors=by_letter("a"))
    assert 5 < fit.items.loc["a1", "a_a"] < 10
    assert (fit.priors, set(fit.items["status"])) == ((), {"ok"})


def test_a_testlet_of_copies_is_reported():
    table = simulated(300, {"a": [1.0], "b": [1.0] * 3, "z": [0] * 3})
    table["a2"] = table["a1"].where(table.index > 0, 1 - table["a1"])
    with pytest.warns(ogive.ConvergenceWarning, match="SD ran to its limit of 10 for a"):
        assert ogive.fit(table, "rasch", factors=by_letter("ab")).converged


def test_indices_need_a_bifactor_model():
    with pytest.raises(ogive.ModelError, match="need a bifactor or testlet model"):
        ogive.bifactor_indices(ogive.fit(simulated(200, {"z": [0] * 5})))


@pytest.mark.parametrize(
    ("name", "starts", "runaways"),
    [
        ("ability", ["reason", "letter", "matrix", "rotate"], ["matrix.45"]),
        ("read_testlets", "ABC", ["A1", "B3", "C1"]),
    ],
)
def test_real_data_converge_with_runaways_marked(real_data, name, starts, runaways):
    fit = ogive.fit(real_data / f"{name}.csv", factors=by_letter(starts))
    assert fit.converged
    assert fit.passes < 150
    assert list(fit.items.index[fit.items["status"].str.contains("runaway")]) == runaways
    assert fit.items["se_a"].max() < 2
