"""The contract of every item family, density and prior. A family joins by being in the catalogue."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import ogive
from ogive.densities.normal import NormalDensity
from ogive.families.catalogue import FAMILIES, RECIPES
from ogive.families.logistic import TwoParameter
from ogive.families.priors import Beta, LogNormal, Normal, as_prior

THETA = np.linspace(-4, 4, 21)
NODES = THETA[:, None]
EVERY_FAMILY = [kind(size) for kind in FAMILIES.values() for size in ([2] if kind.binary else [2, 3, 5])]


def label(term):
    return f"{term.key}-{getattr(term, 'n_categories', 1)}"


families = pytest.mark.parametrize("term", EVERY_FAMILY, ids=label)
terms = pytest.mark.parametrize("term", [*EVERY_FAMILY, NormalDensity()], ids=label)


def plausible(term, n_rows=6, backward=True):
    """Values near those that the term itself offers as a start, so that they are valid in any family."""
    random = np.random.default_rng(0)
    if isinstance(term, NormalDensity):
        return np.array([0, 1]) + random.uniform(-0.5, 0.5, (n_rows, 2))
    loadings = random.uniform(0.45, 0.6, n_rows)
    loadings[0] *= -1 if backward else 1
    values = term.start(random.dirichlet(np.full(term.n_categories, 6.0), n_rows), loadings)
    # A start may be a special case, with evenly spaced slopes or an exponent of 1.
    values[:, 1 : term.n_slopes] *= random.uniform(0.4, 1.3, (n_rows, term.n_slopes - 1))
    for place, name in enumerate(term.names):
        if name.startswith("log_"):
            values[:, place] += random.uniform(-0.7, 0.7, n_rows)
    return values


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
    assert_allclose(term.probabilities(values, theta[:, None]), np.exp(table), rtol=1e-12, atol=1e-100)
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
def test_labels_and_slices(term):
    scores = (0, *range(2, term.n_categories + 1))
    assert len(set(term.labels("b", scores))) == len(term.names) == plausible(term).shape[1]
    assert [name[0] for name in term.names[: term.intercepts.stop]] == (
        ["a"] * term.n_slopes + ["d"] * (term.n_categories - 1)
    )
    if not term.binary:
        assert [int(label[1:]) for label in term.labels("b", scores)[term.intercepts]] == list(scores[1:])


@families
def test_slopes_give_the_direction_and_move_with_the_scale(term):
    values = plausible(term)
    expected = np.tensordot(np.arange(term.n_categories), np.exp(term.log_table(values, NODES)), 1)
    slopes = term.slopes(values)
    assert (np.sign(slopes) == (np.sign(expected[:, -1] - expected[:, 0]) if term.ordered else 1)).all()
    assert (term.steepness(values) >= np.abs(slopes)).all()
    moved = term.rescaled(values, 0.4, 1.7)
    close(term.slopes(moved), 1.7 * slopes)
    close(term.locations(moved), (term.locations(values) - 0.4) / 1.7)


@families
def test_locations_are_where_the_item_divides_its_categories(term):
    values = plausible(term)
    locations = term.locations(values)
    assert locations.shape == (len(values), term.n_categories - 1)
    for row, places in zip(values[:, None], locations, strict=True):
        chances = np.exp(term.log_table(row, places[:, None]))[:, 0]
        if term.sufficient_slopes(row) is None:
            # Half way between the asymptotes of each cumulative curve.
            ends = np.exp(term.log_table(row, np.array([[-1e3], [1e3]])))[:, 0]
            close(np.diag(chances.cumsum(axis=0)), ends.cumsum(axis=0)[:-1].mean(axis=1))
        else:
            order = np.argsort(np.r_[0, term.sufficient_slopes(row)[:, 0]])
            neighbours = chances if term.ordered else chances[order]
            close(np.diag(neighbours), np.diag(neighbours[1:]))


@families
def test_derived_columns(term):
    values = plausible(term)
    known = {"a": term.slopes(values)} | dict.fromkeys(
        ["location", "b50"], term.locations(values).mean(axis=1)
    )
    for name, column in term.derived(values).items():
        close(column, known[name])


@families
def test_starting_values_point_the_way_of_the_category_means(term):
    shares = np.full((2, term.n_categories), 1 / term.n_categories)
    values = term.start_from_means(shares, np.outer([1, -1], np.linspace(-0.5, 0.5, term.n_categories)))
    first, _ = term.trait_derivatives(values, np.zeros(1))
    assert list(np.sign(first[-1, :, 0])) == [1, -1]


@pytest.mark.parametrize("term", [each for each in EVERY_FAMILY if not each.extras], ids=label)
def test_within_says_whether_another_family_can_draw_the_same_curves(term):
    values = plausible(term, 1, backward=False)
    table = term.log_table(values, NODES)
    for other in (each for each in EVERY_FAMILY if each.n_categories == term.n_categories):
        size = other.intercepts.stop
        held = [TwoParameter.implied[name] for name in other.extras]

        def gaps(free, other=other, held=held):
            return (other.log_table(np.r_[free, held][None], NODES) - table).ravel()

        closest = least_squares(gaps, plausible(other, 1, backward=False)[0, :size])
        assert term.within(other) == (closest.cost < 1e-8), label(other)


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if recipe.coordinates])
@pytest.mark.parametrize("size", [2, 3, 5])
def test_other_coordinates_have_the_right_derivatives(name, size):
    term = RECIPES[name].coordinates(RECIPES[name].family(size))
    values = np.random.default_rng(0).uniform(-1, 1, (6, len(term.names)))
    counts = counts_for(term, values)
    gradients = derivatives(lambda at: term.log_table(at, NODES), values)
    close(term.gradients(values, NODES), gradients)
    close(term.scoring(values, NODES, counts)[0].T, (counts * gradients).sum(axis=(1, 3)))
    bends = -derivatives(lambda at: term.scoring(at, NODES, counts)[0], values)
    close(term.curvature(values, NODES, counts), bends.transpose(1, 0, 2))


def test_known_values_of_the_lpe():
    model = ogive.Model.from_items(pd.DataFrame({"a": [1.0], "b": 0.0, "s": 2.0}, index=["q1"]))
    close(model.expected_score([0.0]), 0.25, 1e-12)
    close(model.information([0.0]), 1 / 3, 1e-12)
    close(model.expected_score(model.items["b50"].to_numpy()), 0.5, 1e-12)


def drawn(term, values, theta, random):
    below = np.exp(term.log_table(values, theta)).cumsum(axis=0)[:-1]
    return (below < random.random(below.shape[1:])).sum(axis=0).T


def steep(term, n_rows, random):
    values = plausible(term, n_rows, backward=False)
    values[:, : term.n_slopes] *= (random.uniform(1.5, 2.5, n_rows) / term.slopes(values))[:, None]
    return values


def errors_in_standard_errors(fit, items, term, values, scores):
    names = list(term.labels("b", scores))
    errors = fit.items.loc[items, [f"se_{name}" for name in names]].to_numpy()
    return ((fit.items.loc[items, names].to_numpy() - term.to_reported(values)) / errors).ravel()


def assert_standard_normal(z):
    assert np.abs(z).max() < 4
    assert 0.5 < np.sqrt(np.mean(z**2)) < 1.5


@families
def test_parameters_are_recovered(term):
    random = np.random.default_rng(2)
    values = steep(term, 15, random)
    fit = ogive.fit(drawn(term, values, random.normal(size=(20_000, 1)), random), term.key, priors="none")
    assert fit.converged
    scores = tuple(range(term.n_categories))
    assert_standard_normal(errors_in_standard_errors(fit, fit.items.index, term, values, scores))


@pytest.mark.parametrize("key", [key for key, kind in FAMILIES.items() if not kind.binary])
def test_unequal_and_skipped_categories_are_recovered_under_their_own_labels(key):
    random = np.random.default_rng(3)
    theta, table, sets = random.normal(size=(5000, 1)), pd.DataFrame(), []
    for scores in (0, 1), (0, 1, 2), (0, 1, 3, 4), (0, 1, 2, 3, 4), (0, 2, 4):
        term, items = FAMILIES[key](len(scores)), [f"q{len(table.columns) + row}" for row in range(3)]
        values = steep(term, 3, random)
        table[items] = np.array(scores)[drawn(term, values, theta, random)]
        sets.append((items, term, values, scores))
    fit = ogive.fit(table, key)
    assert fit.converged
    assert fit.n_params == sum(values.size for _, _, values, _ in sets)
    assert_standard_normal(np.concatenate([errors_in_standard_errors(fit, *each) for each in sets]))
    again = ogive.simulate(fit.model, 5000)
    assert [set(again[item]) for item in table] == [set(table[item]) for item in table]


@pytest.mark.parametrize("prior", [Normal(0.3, 2), LogNormal(-0.5, 0.6), Beta(3, 9), Beta(1, 4)], ids=str)
def test_prior_derivatives(prior):
    x = np.linspace(0.05, 0.95, 10)[:, None]
    first, minus_second = prior.derivatives(x)
    close(first, derivatives(prior.log_density, x)[0])
    close(minus_second, -derivatives(lambda at: prior.derivatives(at)[0], x)[0])
    assert prior.support[0] < prior.typical < prior.support[1]
    assert as_prior(str(prior)) == prior
