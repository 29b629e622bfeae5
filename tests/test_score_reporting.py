"""Score tables, classification and plausible values, against brute force and simulation."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.models import CHECKLIST, model_from, random_table
from scipy.special import expit, logsumexp
from scipy.stats import binom, kstest
from threadpoolctl import threadpool_limits

import ogive
from ogive import DataError, DataWarning, Model, ModelError
from ogive.data.cells import SparseCells
from ogive.densities.normal import NormalDensity
from ogive.estimation.estep import passes
from ogive.model.parts import Trait

THETA = np.arange(-12, 12, 0.002) + 0.001
"""Midpoints, so that a cut with two decimals falls on the edge of a cell."""
TWO_GROUPS = Trait(NormalDensity(), np.array([[0.0, 1.0], [0.8, 1.4]]), ("x", "y"))
PLAIN = model_from(CHECKLIST)


def log_joint(model, answers, theta=THETA):
    """(persons, nodes) on a fine grid, for answers that are scores."""
    with np.errstate(divide="ignore"):
        table, joint = np.log(model.category_probabilities(theta)), np.log(model.density(theta))
    rows = [[(j, int(x)) for j, x in enumerate(row) if x == x] for row in np.asarray(answers, dtype=float)]
    return np.array([joint + sum(table[:, j, x] for j, x in row) for row in rows])


def posteriors(joint):
    return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))


def assert_table(table, joint, theta, atol=1e-5):
    chances = posteriors(joint)
    mean = chances @ theta
    assert_allclose(table["theta"], mean, atol=atol)
    assert_allclose(table["se"], np.sqrt(chances @ theta**2 - mean**2), atol=atol)
    assert_allclose(table["share"], np.exp(logsumexp(joint, axis=1) - logsumexp(joint)), 1e-4, 1e-300)


def assert_table_by_enumeration(model, theta=THETA[::20]):
    worth = {
        int(item): dict(zip(scores, points, strict=True))
        for each in model.sets
        for item, scores, points in zip(each.items, each.scores, each.points, strict=True)
    }
    worth = [worth.get(item, {np.nan: 0}) for item in range(len(model.names))]
    totals = np.array([sum(each) for each in product(*(item.values() for item in worth))])
    joint, table = log_joint(model, list(product(*worth)), theta), ogive.score_table(model)
    assert table.index.tolist() == sorted(set(totals))
    assert_table(table, np.array([logsumexp(joint[totals == total], axis=0) for total in table.index]), theta)
    return table


def answers_at(model, theta, random):
    below = model.category_probabilities(theta).cumsum(axis=2)[:, :, :-1]
    return (below < random.random((*below.shape[:2], 1))).sum(axis=2)


@pytest.fixture(scope="module", params=["ramsay", "histogram"])
def skewed(request):
    random = np.random.default_rng(0)
    answers = answers_at(PLAIN, (random.chisquare(4, 1500) - 4) / 8**0.5, random)
    return ogive.fit(answers, density=request.param)


# Score tables


def test_table_matches_enumeration_and_warns_of_a_reversed_item():
    model = model_from(random_table("mixed", 8), mean=0.3, sd=1.2)
    with pytest.warns(DataWarning, match="fall as the trait rises"):
        table = assert_table_by_enumeration(model)
    assert_allclose(table["percentile"], 100 * (table["share"].cumsum() - table["share"] / 2))
    assert_allclose(table["scale"], 50 + 10 * (table["theta"] - 0.3) / 1.2)
    assert_allclose(table["scale_se"], 10 * table["se"] / 1.2)


def test_table_under_a_skewed_trait(skewed):
    grid = skewed.model.trait.density.own_grid
    assert_table_by_enumeration(skewed.model, grid.theta if grid else THETA[::20])


@pytest.mark.parametrize(("c", "u"), [(0, 1), (0.35, 0.7)])
def test_every_total_of_a_long_test_is_right(c, u):
    """With like items the total is binomial. With asymptotes, extreme ones have chances below 1e-300."""
    model = Model.from_items(pd.DataFrame({"a": 1.3, "b": np.zeros(2000), "c": c, "u": u}))
    theta, table = THETA[::8], ogive.score_table(model)
    joint = binom.logpmf(np.arange(2001)[:, None], 2000, c + (u - c) * expit(1.3 * theta)) - theta**2 / 2
    assert_table(table, joint, theta)


def test_totals_that_need_a_skipped_category_have_no_row():
    model = Model.from_items(pd.DataFrame({"a": [1, 2], "b1": [-1, 0], "b2": [1, 2]}), family="graded")
    coding = replace(model.codings[0], labels=tuple(range(5)), scores=tuple(range(5)))
    sets = (replace(model.sets[0], scores=np.array([[0, 2, 4], [1, 3, 4]])),)
    table = assert_table_by_enumeration(replace(model, sets=sets, codings=(coding, coding)))
    assert table.index.tolist() == [1, 3, 4, 5, 6, 7, 8]
    assert "No row for 2 totals" in table.attrs["notes"][-1]


def test_table_leaves_out_an_item_without_estimates():
    fit = ogive.fit(ogive.simulate(PLAIN, 300).assign(q3=1))
    with pytest.warns(DataWarning, match="leaves out q3"):
        assert assert_table_by_enumeration(fit.model).index[-1] == 7


def test_table_gives_the_sum_of_the_users_own_ratings():
    answers = ogive.simulate(model_from(random_table("graded", 6).iloc[2:]), 600) + 1
    backward = answers.assign(graded_2=5 - answers["graded_2"])
    table = ogive.score_table(ogive.fit(answers))
    assert table["label_sum"].tolist() == list(range(4, 17))
    assert "the total plus 4" in table.attrs["notes"][0]
    reversed_table = ogive.score_table(ogive.fit(ogive.read(backward, reverse="graded_2")))
    assert_allclose(reversed_table, table)
    assert "after reversing" in reversed_table.attrs["notes"][0]
    assert "label_sum" not in ogive.score_table(PLAIN)


def test_each_group_has_its_own_table_on_one_scale():
    model = replace(PLAIN, trait=TWO_GROUPS)
    table = ogive.score_table(model, group="y", scale=(100, 15))
    alone = ogive.score_table(model_from(CHECKLIST, mean=0.8, sd=1.4))
    assert_allclose(table.iloc[:, :4], alone.iloc[:, :4], atol=1e-5)
    assert_allclose(table["scale"], 100 + 15 * table["theta"])
    assert_allclose(ogive.score_table(model), ogive.score_table(PLAIN), atol=1e-4)


# Classification


@pytest.mark.parametrize("n_items", [12, 600])
def test_probabilities_match_brute_force_between_nodes(n_items):
    model, cuts = model_from(random_table("mixed", n_items), mean=0.3, sd=1.2), [-0.77, 0.13, 0.14, 1.9]
    answers = answers_at(model, np.r_[cuts, -3, 3], np.random.default_rng(0)).astype(float)
    answers[::2, ::3] = np.nan
    theta = np.arange(-8, 8, 0.001) + 0.0005
    expected = posteriors(log_joint(model, answers, theta)) @ (theta[:, None] > cuts)
    assert_allclose(ogive.classification(model, cuts, answers).persons, expected, atol=1e-5)


def test_probabilities_under_a_skewed_trait(skewed):
    answers = np.tril(np.ones((9, 8)), -1)
    expected = posteriors(log_joint(skewed.model, answers)) @ (THETA[:, None] > [-0.33, 1.0])
    assert_allclose(ogive.classification(skewed, [-0.33, 1], answers).persons, expected, atol=1e-5)


@pytest.mark.parametrize(("on", "cuts"), [("theta", [-0.4, 1.1]), ("total", [3, 5.5])])
def test_figures_match_two_simulated_sittings(on, cuts):
    random = np.random.default_rng(1)
    theta = random.normal(size=100_000)
    sittings = [answers_at(PLAIN, theta, random) for _ in range(2)]
    truth, *placed = (
        np.searchsorted(cuts, values, side="right")
        for values in (
            [theta, *(ogive.score(PLAIN, each)["theta"] for each in sittings)]
            if on == "theta"
            else [PLAIN.expected_score(theta), *(each.sum(axis=1) for each in sittings)]
        )
    )
    same, by_chance = np.mean(placed[0] == placed[1]), ((np.bincount(placed[0]) / len(theta)) ** 2).sum()
    persons = ogive.classification(PLAIN, cuts, sittings[0], on=on)
    assert (persons.levels == placed[0]).all()
    for result in persons, ogive.classification(PLAIN, cuts, on=on):
        assert result.accuracy == pytest.approx(np.mean(placed[0] == truth), abs=0.004)
        assert result.consistency == pytest.approx(same, abs=0.004)
        assert result.kappa == pytest.approx((same - by_chance) / (1 - by_chance), abs=0.008)
        top, (first, second), true = result.cuts.iloc[1], np.equal(placed, 2), truth == 2
        assert_allclose(
            top[["share_above", "true_share", "accuracy", "false_above", "false_below", "consistency"]],
            np.mean([first, true, first == true, first & ~true, ~first & true, first == second], axis=1),
            atol=0.004,
        )


def test_consistency_of_small_samples_is_nearly_unbiased():
    """At 60 persons the bias is -0.004, and this mean has a standard error of 0.002."""
    model = model_from(random_table("2pl", 80))
    samples = np.split(ogive.simulate(model, 9000).to_numpy(), 150)
    mean = np.mean([ogive.classification(model, [-1, 0, 1], each).consistency for each in samples])
    assert mean == pytest.approx(ogive.classification(model, [-1, 0, 1]).consistency, abs=0.01)


def test_counted_rows_are_as_many_persons():
    answers = ogive.simulate(PLAIN, 400)
    counted = ogive.classification(PLAIN, 0.2, answers.value_counts().reset_index(), counts="count")
    assert_allclose(counted.cuts, ogive.classification(PLAIN, 0.2, answers).cuts)


def test_weights_and_sparse_storage():
    answers = ogive.simulate(PLAIN, 400)
    answers = answers.mask(np.random.default_rng(0).random(answers.shape) < 0.3).assign(w=[1, 3] * 200)
    dense = ogive.read(answers, weights="w")
    _, items, scores = dense.cells.entries()
    sparse = replace(dense, cells=SparseCells(np.r_[0, dense.cells.answered.cumsum()], items, scores, 8))
    result = ogive.classification(PLAIN, 0.2, sparse)
    above = result.persons["above_0.2"]
    right = above.where(result.levels == 1, 1 - above)
    assert result.accuracy == pytest.approx(np.average(right, weights=answers["w"]))
    assert_allclose(result.cuts, ogive.classification(PLAIN, 0.2, dense).cuts)
    assert_allclose(*(ogive.plausible_values(PLAIN, 2, each) for each in (dense, sparse)), atol=1e-7)


def test_groups_empty_rows_and_few_persons():
    answers = ogive.simulate(PLAIN, 6).astype(float)
    answers.iloc[0] = np.nan
    grouped = replace(PLAIN, trait=TWO_GROUPS), answers.assign(form=list("xxxyyy"))
    result = ogive.classification(grouped[0], 0.5, grouped[1], group="form")
    alone = ogive.classification(model_from(CHECKLIST, mean=0.8, sd=1.4), 0.5, answers)
    assert_allclose(result.persons[3:], alone.persons[3:], atol=1e-6)
    assert (
        result.persons["above_0.5"].isna().tolist() == result.levels.isna().tolist() == [True] + [False] * 5
    )
    assert np.isnan(result.consistency)
    assert "Consistency needs 50 persons" in str(result)
    draws = ogive.plausible_values(grouped[0], 4000, grouped[1], group="form")
    assert draws.iloc[0].isna().all()
    assert_allclose(draws.mean(axis=1), ogive.score(*grouped, group="form")["theta"], atol=0.04)


def test_an_incomplete_row_is_not_placed_by_its_total():
    result = ogive.classification(PLAIN, 5, np.array([[1] * 8, [np.nan] * 4 + [1] * 4]), on="total")
    assert result.levels.tolist() == [1, 1]
    assert PLAIN.expected_score(result.cuts["theta"].iloc[0]) == pytest.approx(5)


# Plausible values


@pytest.mark.parametrize("n_items", [8, 600])
def test_draws_are_the_posteriors_quantiles(n_items):
    model = model_from(random_table("mixed", n_items), mean=0.3, sd=1.2)
    answers = answers_at(model, np.array([-3, 0, 0.4, 2.5]), np.random.default_rng(0))
    assert_draws(model, answers)


def test_draws_under_a_skewed_trait(skewed):
    assert_draws(skewed.model, np.tril(np.ones((9, 8)), -1))


def assert_draws(model, answers):
    """Whatever the posterior, one seed gives the same levels of its distribution function."""

    def levels(model, answers):
        draws = ogive.plausible_values(model, 2000, answers).to_numpy()
        below = posteriors(log_joint(model, answers)).cumsum(axis=1)
        return np.array([np.interp(x, THETA + 0.001, y) for x, y in zip(draws, below, strict=True)])

    found = levels(model, answers)
    assert kstest(found.ravel(), "uniform").pvalue > 0.01
    assert_allclose(found, levels(PLAIN, np.ones((len(answers), 8))), atol=5e-4)


def test_draws_recover_the_population_that_scores_shrink():
    model = model_from(CHECKLIST, mean=0.5, sd=1.3)
    answers = ogive.simulate(model, 40_000)
    draws, scores = ogive.plausible_values(model, 10, answers), ogive.score(model, answers)
    assert kstest(draws["pv1"], "norm", (0.5, 1.3)).pvalue > 0.01
    z = draws.sub(scores["theta"], axis=0).div(scores["se"], axis=0).to_numpy()
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.005)
    assert draws["pv1"].is_unique


def test_draws_depend_on_the_seed_and_not_on_blocks_or_threads(monkeypatch):
    answers = ogive.simulate(PLAIN, 3000)
    draws = ogive.plausible_values(PLAIN, 3, answers)
    assert (draws != ogive.plausible_values(PLAIN, 3, answers, seed=1)).all(axis=None)
    monkeypatch.setattr(passes, "_BLOCK_CELLS", 1)
    with threadpool_limits(1):
        assert_allclose(ogive.plausible_values(PLAIN, 3, answers), draws, rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ogive.score_table(PLAIN, scale=(100, 0)), "positive SD"),
        (lambda: ogive.score_table(PLAIN, scale="IQ"), "must be T"),
        (lambda: ogive.score_table(PLAIN, group="x"), "no groups"),
        (lambda: ogive.score_table(model_from(random_table("2pl", 10_001))), "stops at 10,000"),
        (lambda: ogive.classification(PLAIN, []), "finite numbers"),
        (lambda: ogive.classification(PLAIN, [0, np.nan]), "finite numbers"),
        (lambda: ogive.classification(PLAIN, 8, on="total"), "Totals run from 0 to 8"),
        (lambda: ogive.classification(PLAIN, 1, on="sum"), '"theta" or "total"'),
        (lambda: ogive.plausible_values(PLAIN, 0), "whole number from 1"),
        (lambda: ogive.plausible_values(PLAIN, CHECKLIST), "a DataFrame"),
        (lambda: ogive.plausible_values(PLAIN), "holds no responses"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises((ModelError, DataError), match=message):
        call()


def test_a_difference_under_a_skewed_trait_is_the_same_alone_as_among_all(skewed):
    everyone, one = ogive.difference(skewed, 0), ogive.difference(skewed, 0, 1400)
    assert_allclose(everyone.loc[[1400]], one)
    assert (everyone["se"] / everyone["se_items_known"]).between(1, 1.2).all()
