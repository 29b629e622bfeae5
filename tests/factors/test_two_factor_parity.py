"""Two factors against R mirt, and five rotated factors against GPArotation. See reference/factors.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.datasets import load
from reference.factors import log_likelihood

import ogive
from ogive.estimation.factors.criteria import CRITERIA

RECORDED = json.loads((Path(__file__).parents[1] / "reference/mirt/factors.json").read_text())
SETS = ["simulated_factors_binary", "simulated_factors_graded", "lsat7", "bfi_an"]
ROTATIONS = "oblimin", "geomin", "varimax"


@pytest.fixture
def data(name, request):
    folder = None if name.startswith("simulated") else request.getfixturevalue("real_data")
    if name == "bfi_an":
        return pd.concat([load(folder, "bfi_a"), load(folder, "bfi_n")], axis=1)
    return load(folder, name)


def matched(ours, theirs):
    """`theirs` with its factors in our order and direction, and the signs that did it."""
    theirs = np.array(theirs)
    cosines = np.asarray(ours).T @ theirs / np.linalg.norm(theirs, axis=0)
    order = np.abs(cosines).argmax(axis=1)
    signs = np.sign(cosines[range(len(order)), order])
    return theirs[:, order] * signs, signs


@pytest.mark.parametrize("name", SETS)
def test_exploratory(name, data):
    fit, theirs = ogive.fit(data, factors=2), RECORDED[name]["exploratory"]
    assert fit.loglik == pytest.approx(theirs["loglik"], abs=0.01)
    assert (fit.n_params, fit.converged, fit.priors) == (theirs["n_params"], True, ())
    for rotation in ROTATIONS:
        turned = fit.rotated(rotation)
        table = turned.loadings()
        loadings, signs = matched(table[["F1", "F2"]], theirs[rotation]["loadings"])
        assert_allclose(table[["F1", "F2"]], loadings, atol=0.001)
        assert (np.abs(table[["F1", "F2"]] - loadings).to_numpy() < 0.05 * table[["se_F1", "se_F2"]]).all(
            axis=None
        )
        correlation = theirs[rotation]["correlation"] * signs.prod()
        assert turned.factor_correlation.iloc[0, 1] == pytest.approx(correlation, abs=0.005)


def test_four_ordered_items_are_explored_with_a_note(real_data):
    fit, theirs = ogive.fit(load(real_data, "science"), factors=2), RECORDED["science"]["exploratory"]
    assert fit.loglik == pytest.approx(theirs["loglik"], abs=0.01)
    assert (fit.n_params, fit.converged, fit.priors) == (theirs["n_params"], True, ())
    assert any("do not determine 2 factors" in note for note in fit.notes)


@pytest.mark.parametrize("name", [*SETS, "science"])
def test_confirmatory(name, data):
    theirs = RECORDED[name]["confirmatory"]
    fit = ogive.fit(data, factors=theirs["factors"])
    assert fit.loglik == pytest.approx(theirs["loglik"], abs=0.01)
    assert (fit.n_params, fit.converged, fit.priors) == (theirs["n_params"], True, ())
    table, errors = fit.slope_intercept(), np.array(theirs["se"], dtype=float)
    assert_allclose(table.iloc[:, 1::2], errors, rtol=0.02)
    assert np.nanmax(np.abs(table.iloc[:, ::2] - np.array(theirs["values"])) / errors) < 0.02
    ours = fit.factor_correlation.iloc[0, 1], fit.factor_correlation_se.iloc[0, 1]
    assert_allclose(ours, theirs["correlation"], atol=0.001)


@pytest.mark.parametrize("name", ["simulated_factors_binary", "simulated_factors_graded"])
@pytest.mark.parametrize("kind", ["exploratory", "confirmatory"])
def test_far_more_nodes_leave_the_likelihood_as_it_is(name, kind, data):
    fit = ogive.fit(data, factors=RECORDED[name][kind].get("factors", 2))
    assert len(fit.estimation.solution.point.grid) < 61**2 / 4
    assert fit.loglik == pytest.approx(log_likelihood(fit.model, data, nodes=61), abs=0.01)
    assert fit.integration_error < 0.01


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_five_rotated_factors(rotation):
    unrotated = np.array(RECORDED["five"]["unrotated"])
    ours = unrotated @ CRITERIA[rotation].best_axes(unrotated)
    assert_allclose(ours, matched(ours, RECORDED["five"][rotation])[0], atol=1e-5)
