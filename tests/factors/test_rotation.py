"""What a rotation changes, what it must leave, and its standard errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.factors import log_likelihood, scales, simulated

import ogive
from ogive.estimation.factors.rotation import rotated

DATA = simulated(500, size=4)


@pytest.fixture(scope="module")
def fit():
    return ogive.fit(DATA, factors=2)


@pytest.mark.parametrize("rotation", ["oblimin", "geomin", "varimax", "none"])
def test_a_rotated_model_says_the_same_of_the_answers(fit, rotation):
    turned = fit.rotated(rotation)
    table = turned.loadings()
    assert log_likelihood(turned.model, DATA) == pytest.approx(fit.loglik, abs=0.01)
    assert_allclose(table[["communality"]], fit.loadings()[["communality"]])
    assert (table["F1"] ** 2).sum() > (table["F2"] ** 2).sum()
    assert ((table * table.abs())[["F1", "F2"]].sum() > 0).all()
    independent = rotation in ("varimax", "none")
    assert (turned.factor_correlation.iloc[0, 1] == 0) == independent
    assert np.isnan(turned.factor_correlation_se.iloc[0, 1]) == independent


def test_no_rotation_gives_the_principal_axes(fit):
    table = fit.rotated("none").loadings()
    assert table["F1"] @ table["F2"] == pytest.approx(0, abs=1e-9)


def test_rotating_again_is_as_fitting_again(fit):
    turned, again = fit.rotated("Varimax"), ogive.fit(DATA, factors=2, rotation="varimax")
    pd.testing.assert_frame_equal(turned.items, again.items)
    assert turned.method == again.method == turned.refit().method != fit.method
    pd.testing.assert_frame_equal(turned.rotated("oblimin").loadings(), fit.loadings())


def test_other_groups_turn_with_the_factors():
    data = pd.concat([DATA, simulated(300, size=4, correlation=0.1, seed=1)], keys=["x", "y"], names=["g"])
    fit = ogive.fit(ogive.read(data.reset_index("g"), group="g"), factors=2)
    total = sum(log_likelihood(fit.model, data.loc[group], group=group) for group in "xy")
    assert total == pytest.approx(fit.loglik, abs=0.01)
    assert fit.latent.loc["x"].dropna().tolist() == [0, 1, 0, 1]
    assert fit.latent.loc["y"].notna().all()


@pytest.mark.parametrize("rotation", ["oblimin", "geomin", "varimax"])
def test_the_covariance_follows_the_rotation_as_the_estimates_move(fit, rotation):
    """The reference rotates afresh after a nudge along each principal direction of the first covariance."""
    first, step = fit.estimation.unrotated, 1e-2
    variances, directions = np.linalg.eigh(first.covariance.matrix)

    def values_at(nudge):
        point = replace(first.solution.point, values=first.values + nudge)
        return rotated(replace(first, solution=replace(first.solution, point=point)), rotation).values

    nudges = step * (directions * variances.clip(0) ** 0.5).T[variances > 1e-10]
    moves = np.array([values_at(nudge) - values_at(-nudge) for nudge in nudges]) / (2 * step)
    assert_allclose(fit.rotated(rotation).estimation.covariance.matrix, moves.T @ moves, atol=1e-4)


def test_refusals(fit):
    with pytest.raises(ogive.ModelError, match="Choose oblimin, geomin, varimax, none"):
        fit.rotated("promax")
    with pytest.raises(ogive.ModelError, match="Only explored factors"):
        ogive.fit(DATA, factors=scales(2, 4)).rotated("varimax")
