"""The contract of every item family, density and prior. A family joins by being in the catalogue."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive.densities.normal import NormalDensity
from ogive.families.catalogue import FAMILIES
from ogive.families.priors import Beta, LogNormal, Normal, as_prior

THETA = np.linspace(-4, 4, 21)
NODES = THETA[:, None]
EVERY_FAMILY = [kind(size) for kind in FAMILIES.values() for size in ([2] if kind.binary else [2, 3, 5])]


def label(term):
    return f"{term.key}-{getattr(term, 'n_categories', 1)}"


families = pytest.mark.parametrize("term", EVERY_FAMILY, ids=label)
terms = pytest.mark.parametrize("term", [*EVERY_FAMILY, NormalDensity()], ids=label)


def plausible(term, n_rows=6, backward=True):
    """Values that the term itself offers as a start, so that they are valid in any family."""
    random = np.random.default_rng(0)
    if isinstance(term, NormalDensity):
        return np.array([0, 1]) + random.uniform(-0.5, 0.5, (n_rows, 2))
    loadings = random.uniform(0.45, 0.6, n_rows)
    loadings[0] *= -1 if backward else 1
    return term.start(random.dirichlet(np.full(term.n_categories, 6.0), n_rows), loadings)


def derivatives(function, values, step=1e-6):
    """(P, ...) central differences in each column of `values`."""
    nudges = step * np.eye(values.shape[1])
    return np.array([function(values + nudge) - function(values - nudge) for nudge in nudges]) / (2 * step)


def counts_for(term, values):
    return np.random.default_rng(1).uniform(0, 5, term.log_table(values, NODES).shape)


def close(actual, expected, tolerance=1e-6):
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


@families
def test_probabilities_sum_to_one_and_stay_finite_far_out(term):
    values, theta = plausible(term), np.r_[-1e6, THETA, 1e6]
    table = term.log_table(values, theta[:, None])
    assert table.shape == (term.n_categories, len(values), len(theta))
    close(np.exp(table).sum(axis=0), 1, 1e-12)
    assert np.isfinite([table, *term.trait_derivatives(values, theta)]).all()
    assert (term.information(values, theta) >= 0).all()


def test_the_density_integrates_to_one_and_rescales():
    density, theta = NormalDensity(), np.linspace(-15, 15, 301)
    values = plausible(density)
    table = density.log_table(values, theta[:, None])
    close(np.exp(table).sum(axis=2) * 0.1, 1, 1e-10)
    close(
        density.log_table(density.rescaled(values, 0.4, 1.7), (theta[:, None] - 0.4) / 1.7),
        table + np.log(1.7),
    )


@terms
def test_gradients(term):
    values = plausible(term)
    close(term.gradients(values, NODES), derivatives(lambda at: term.log_table(at, NODES), values))


@terms
def test_scoring_gives_the_gradient_and_a_positive_information(term):
    values = plausible(term)
    counts = counts_for(term, values)
    gradient, information = term.scoring(values, NODES, counts)
    close(gradient.T, derivatives(lambda at: (counts * term.log_table(at, NODES)).sum(axis=(0, 2)), values))
    close(information, information.transpose(0, 2, 1))
    assert (np.linalg.eigvalsh(information) > 0).all()


@terms
def test_scoring_information_is_near_the_curvature_where_the_model_holds(term):
    values, nodes = plausible(term), np.linspace(-10, 10, 81)[:, None]
    counts = 100 * np.exp(term.log_table(values, nodes))
    if not isinstance(term, NormalDensity):
        counts *= np.exp(-(nodes[:, 0] ** 2) / 2)
    ratios = np.linalg.solve(term.curvature(values, nodes, counts), term.scoring(values, nodes, counts)[1])
    close(np.linalg.eigvals(ratios), 1, 0.005)


@terms
def test_curvature(term):
    values = plausible(term)
    counts = counts_for(term, values)
    expected = -derivatives(lambda at: term.scoring(at, NODES, counts)[0], values)
    close(term.curvature(values, NODES, counts), expected.transpose(1, 0, 2))


@families
def test_trait_derivatives_and_information(term):
    values = plausible(term)
    first, second = term.trait_derivatives(values, THETA)
    close(first, derivatives(lambda at: term.log_table(values, at), NODES)[0])
    close(second, derivatives(lambda at: term.trait_derivatives(values, at[:, 0])[0], NODES)[0])
    close(term.information(values, THETA), -(np.exp(term.log_table(values, NODES)) * second).sum(axis=0))


@families
def test_reported_parameters(term):
    values = plausible(term)
    close(term.from_reported(term.to_reported(values)), values, 1e-12)
    close(term.reported_jacobian(values), derivatives(term.to_reported, values).transpose(1, 2, 0))


@families
def test_rescaling_keeps_the_curves(term):
    values = plausible(term)
    close(
        term.log_table(term.rescaled(values, 0.4, 1.7), (NODES - 0.4) / 1.7),
        term.log_table(values, NODES),
        1e-12,
    )


@pytest.mark.parametrize(
    "term", [each for each in EVERY_FAMILY if each.sufficient_slopes(plausible(each)) is not None], ids=label
)
def test_sufficient_slopes_are_those_of_the_log_odds(term):
    values = plausible(term)
    first, _ = term.trait_derivatives(values, THETA)
    close(first[1:] - first[0] - term.sufficient_slopes(values)[:, :, None], 0)


@pytest.mark.parametrize("term", [each for each in EVERY_FAMILY if each.simpler()], ids=label)
def test_a_family_contains_its_simpler_one(term):
    values, simpler = plausible(term), term.simpler()
    values[:, -1] = simpler.implied[term.names[-1]]
    close(term.log_table(values, NODES), simpler.log_table(values[:, :-1], NODES), 1e-12)


@families
def test_parameters_are_recovered(term):
    values, random = plausible(term, 15, backward=False), np.random.default_rng(2)
    values[:, 0] = random.uniform(1.5, 2.5, len(values))
    below = np.exp(term.log_table(values, random.normal(size=(20_000, 1)))).cumsum(axis=0)[:-1]
    answers = (below < random.random(below.shape[1:])).sum(axis=0).T
    fit = ogive.fit(answers, term.key, priors="none")
    assert fit.converged
    names = list(fit.model.items)[: values.shape[1]]
    errors = fit.items[[f"se_{name}" for name in names]].to_numpy()
    z = (fit.items[names].to_numpy() - term.to_reported(values)) / errors
    assert np.abs(z).max() < 4
    assert 0.5 < np.sqrt(np.mean(z**2)) < 1.5


@pytest.mark.parametrize("prior", [Normal(0.3, 2), LogNormal(-0.5, 0.6), Beta(3, 9), Beta(1, 4)], ids=str)
def test_prior_derivatives(prior):
    x = np.linspace(0.05, 0.95, 10)[:, None]
    first, minus_second = prior.derivatives(x)
    close(first, derivatives(prior.log_density, x)[0])
    close(minus_second, -derivatives(lambda at: prior.derivatives(at)[0], x)[0])
    assert prior.support[0] < prior.typical < prior.support[1]
    assert as_prior(str(prior)) == prior
