"""The figures under families other than the logistic and graded ones."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, ndtr, softmax

import ogive
from ogive import plot
from ogive.reporting.plot.pictures import pictures

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")


def marks(ax, name):
    return [line for line in ax.lines if line.get_gid() == name]


def words(ax):
    return [text.get_text() for text in ax.texts]


def option_chances(fit, item, theta):
    lines = fit.options.loc[item]
    return pd.DataFrame(
        softmax(np.outer(theta, lines.slope) + lines.intercept.to_numpy(), 1), None, lines.index
    )


def test_option_curves_carry_their_labels_the_key_and_the_shares(keyed):
    observed = ogive.observed_expected(keyed, 4)
    ax = plot.options(keyed, "q2", observed=observed).axes[0]
    curves = marks(ax, "category")
    assert_allclose(
        [each.get_ydata() for each in curves], option_chances(keyed, "q2", curves[0].get_xdata()).T
    )
    assert words(ax) == ["q2", "A", "B", "C\N{CHECK MARK}", "D"]
    assert np.argmax([each.get_linewidth() for each in curves]) == 2
    shares = observed[observed["item"] == "q2"].sort_values(["score", "theta"])[["theta", "observed"]]
    assert_allclose(np.vstack([each.get_xydata() for each in marks(ax, "observed")]), shares)
    assert not marks(plot.options(keyed.model, "q2").axes[0], "observed")


def test_option_labels_do_not_overprint(keyed):
    boxes = [text.get_window_extent().padded(-3) for text in plot.options(keyed).axes[0].texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_keyed_item_is_drawn_by_its_key_and_not_by_the_numbers_of_its_options(keyed, chosen):
    answers, key = chosen
    for draw in plot.curves, plot.item_fit:
        theta, chance = draw(keyed, "q1").axes[0].lines[0].get_data()
        assert_allclose(chance, option_chances(keyed, "q1", theta)["B"])
    theta, total = plot.expected_score(keyed).axes[0].lines[0].get_data()
    assert_allclose(total, sum(option_chances(keyed, item, theta)[key[item]] for item in key))
    medians = ogive.score(keyed).theta.groupby(answers.eq(pd.Series(key)).sum(axis=1).to_numpy()).median()
    assert_allclose(
        plot.score_against_total(keyed).axes[0].lines[-1].get_xydata(), medians.reset_index(), atol=0.05
    )
    (place,) = marks(plot.wright_map(keyed, "q1").axes[0], "locations")[0].get_ydata()
    assert option_chances(keyed, "q1", [place])["B"][0] == pytest.approx(0.5, abs=1e-4)


def test_option_slopes_are_those_of_the_table(keyed):
    ax = plot.estimates(keyed, parameter="options").axes[0]
    table = keyed.options
    filled = [each for each in marks(ax, "estimates") if each.get_markerfacecolor() != "white"]
    assert_allclose(
        np.sort(np.hstack([each.get_xdata() for each in filled])), np.sort(table.slope[table.points > 0])
    )
    upper = marks(ax, "intervals")[1].get_xdata()[1::3]
    assert_allclose(upper, (table.slope + 1.959964 * table.se_slope).xs("B", level="option"), atol=1e-6)


def test_options_without_a_key_have_no_total_and_stand_where_they_take_over(chosen):
    fit = ogive.fit(chosen[0], "nominal")
    assert not {"expected_score", "conversion", "score_against_total"} & set(pictures(fit))
    assert "The total misleads" in plot.expected_score(fit).axes[0].get_label()
    assert all((np.diff(line.get_ydata()) > 0).all() for line in plot.curves(fit).axes[0].lines)
    ax = plot.wright_map(fit, "q1").axes[0]
    places = [
        (text.get_text(), text.get_position()[1]) for text in ax.texts if text.get_text() in set("ABCD")
    ]
    assert places
    for option, place in places:
        before, after = option_chances(fit, "q1", [place - 1e-6, place + 1e-6]).idxmax(axis=1)
        assert before != after == option


@pytest.mark.parametrize("slope", [1.2, -1.2])
def test_only_steps_out_of_order_are_marked(slope):
    steps = np.sign(slope) * np.array([[-1, 0, 1], [-1, 0.8, 0.1]])
    table = pd.DataFrame(steps, ["even", "odd"], ["b1", "b2", "b3"]).assign(a=slope)
    model = ogive.Model.from_items(table, family="gpcm")
    (triangles,) = marks(plot.categories(model).axes[0], "disordered")
    assert_allclose(triangles.get_xdata(), steps[1, 1:])
    circles, squares = marks(plot.wright_map(model).axes[0], "locations")
    assert_allclose(squares.get_ydata(), steps[1, 1:])
    assert len(circles.get_ydata()) == 4
    ax = plot.estimates(model, parameter="b").axes[0]
    (bar,) = ax.collections
    assert_allclose(bar.get_paths()[0].get_extents().intervalx, np.sort(steps[1, 1:]))
    assert ax.get_xlabel() == "Step (b)"


def test_an_asymmetric_curve_is_placed_where_its_chance_is_a_half(binary):
    fit = binary.refit(model="lpe", fixed={"s": 3})
    items, ax = fit.items, plot.estimates(fit, parameter="b").axes[0]
    places = marks(ax, "estimates")[0].get_xdata()
    assert_allclose(expit(items.a * (places - items.b)) ** 3, 0.5)
    assert_allclose(marks(ax, "intervals")[0].get_xdata()[1::3], places + 1.959964 * items.se_b50, atol=1e-6)
    assert_allclose(marks(plot.wright_map(fit).axes[0], "locations")[0].get_ydata(), np.sort(places))


def test_a_shared_parameter_is_stated_and_has_no_panel(binary):
    fit = binary.refit(model="3pl", tied="c")
    axes = plot.estimates(fit).axes
    assert len(axes) == 2
    assert f"share c = {fit.items.c.iloc[0]:.2f}" in axes[0].get_label()


def test_conversion_is_the_score_table_with_its_cuts(graded):
    table = ogive.score_table(graded, scale=(100, 15))
    ax, right = plot.conversion(graded, [0.5, 9], scale=(100, 15)).axes
    assert_allclose(ax.lines[0].get_xydata(), table.theta.reset_index())
    heights = ax.transData.transform(table.theta.reset_index())
    assert_allclose(right.transData.inverted().transform(heights)[:, 1], table.scale)
    assert ax.collections[0].get_paths()[0].get_extents().y1 == pytest.approx((table.theta + table.se).max())
    first = table.index[table.theta >= 0.5][0]
    assert words(ax) == [f"Cut at 0.5: totals from {first}", "Cut at 9: no total reaches it"]
    ax = plot.conversion(graded, 7.5, on="total").axes[0]
    assert words(ax) == [f"Cut at 7.5: θ from {table.theta[8]:.2f}"]


def test_a_test_of_many_families_is_drawn_whole(graded):
    probit = ogive.custom_family("probit", lambda theta, a, b: ndtr(a * (theta - b)))
    ratings = ogive.simulate(graded, 500, seed=3)
    answers = ratings.join((ogive.simulate(graded, 500, seed=3) > 2).astype(int).add_suffix("2").iloc[:, :3])
    random = np.random.default_rng(0)
    answers.iloc[:, 4:] = answers.iloc[:, 4:].to_numpy() ^ (random.random((500, 3)) < 0.25)
    models = ["graded", "gpcm", "nominal", "pcm", "lpe", "3pl", probit]
    fit = ogive.fit(answers, dict(zip(answers, models, strict=True)))
    charts = pictures(fit)
    comparisons = {"dif_effects", "group_curves", "group_expected_score", "equating", "linking"}
    others = {"residuals", "scree", "loadings", "mastery", "short_form", "plan", "adaptive", "survey"}
    assert set(charts) == set(plot.__all__) - comparisons - others
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not [name for name, chart in charts.items() if "nan" in chart.svg().replace("xmlns", "")]
    titles = [ax.xaxis.label.get_window_extent() for ax in charts["estimates"].figure.axes]
    assert len(titles) == 5
    assert not any(one.overlaps(other) for one, other in combinations(titles, 2))
