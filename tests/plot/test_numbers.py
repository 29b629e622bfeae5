"""What is drawn equals what is computed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm

import ogive
from ogive import plot


def marks(ax, name):
    return [line for line in ax.lines if name in (line.get_gid(), line.get_label())]


def ends(line):
    """(2, strokes, 2) the starts and ends of a line made of strokes."""
    return line.get_xydata().reshape(-1, 3, 2)[:, :2].swapaxes(0, 1)


def texts(ax):
    return {text.get_text(): text for text in ax.texts}


def test_curves_are_logistic_and_each_name_lies_on_its_own(binary):
    ax = plot.curves(binary).axes[0]
    for line, (name, item) in zip(ax.lines, binary.items.iterrows(), strict=True):
        theta, chance = line.get_data()
        assert_allclose(chance, expit(item.a * (theta - item.b)))
        x, y = texts(ax)[name].get_position()
        assert y == pytest.approx(expit(item.a * (x - item.b)), abs=1e-3)


def test_ordered_curves_are_expected_scores(graded):
    (line,) = plot.curves(graded, "y").axes[0].lines
    item, theta = graded.items.loc["y"], line.get_xdata()
    assert_allclose(line.get_ydata(), sum(expit(item.a * (theta - item[f"b{k}"])) for k in (1, 2, 3)))


def test_items_of_unlike_ranges_are_drawn_as_shares():
    table = pd.DataFrame({"a": 1.0, "b1": [0.0, -1], "b2": [np.nan, 1]}, ["two", "three"])
    ax = plot.curves(ogive.Model.from_items(table, family="graded")).axes[0]
    theta = ax.lines[0].get_xdata()
    assert_allclose(ax.lines[0].get_ydata(), expit(theta))
    assert_allclose(ax.lines[1].get_ydata(), (expit(theta + 1) + expit(theta - 1)) / 2)
    assert "Share" in ax.get_ylabel()


def test_a_long_test_draws_every_curve_and_labels_those_chosen(long_test):
    ax = plot.curves(long_test, highlight=["q9", "q3"]).axes[0]
    assert set(texts(ax)) == {"q3", "q9"}
    theta = ax.lines[0].get_xdata()
    chances = long_test.model.probabilities(theta).T
    assert_allclose([line.get_ydata() for line in ax.lines], chances[[2, 8]])
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 1], np.delete(chances, [2, 8], axis=0))


def test_a_bank_is_summarised():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.uniform(0.5, 2, 3000), "b": random.normal(size=3000)})
    bank = ogive.Model.from_items(table.rename(index="i{}".format))
    for draw, values in (plot.curves, bank.probabilities), (plot.item_information, bank.item_information):
        (line,) = draw(bank).axes[0].lines
        assert_allclose(line.get_ydata(), np.median(values(line.get_xdata()), axis=1))
    bars = next(each for each in plot.wright_map(bank).axes[0].patches if each.get_gid() == "items")
    lengths, edges, _ = bars.get_data()
    counts = np.histogram(table.b, edges)[0]
    assert_allclose(lengths / lengths.max(), counts / counts.max())


def test_information_and_its_standard_error(graded):
    left, right = plot.information(graded).axes
    theta, information = left.lines[0].get_data()
    assert_allclose(information, graded.model.information(theta))
    assert_allclose(right.lines[0].get_ydata(), graded.model.standard_error(theta))
    band = left.patches[0]
    assert_allclose([band.get_x(), band.get_x() + band.get_width()], [-1.96, 1.96], atol=0.005)
    lines = plot.item_information(graded).axes[0].lines
    assert_allclose([line.get_ydata() for line in lines], graded.model.item_information(theta).T)


def test_totals_over_some_items(binary):
    chosen = binary.items.loc[["q2", "q3", "q4"]]
    theta, total = plot.expected_score(binary, "q2:q4", span=(-2, 1)).axes[0].lines[0].get_data()
    chances = expit(chosen.a.to_numpy() * (theta[:, None] - chosen.b.to_numpy()))
    assert (theta[0], theta[-1]) == (-2, 1)
    assert_allclose(total, chances.sum(axis=1))
    information = plot.information(binary, "q2:q4", span=(-2, 1)).axes[0].lines[0].get_ydata()
    assert_allclose(information, chances * (1 - chances) @ chosen.a**2)


@pytest.mark.parametrize("weighted", [False, True])
def test_item_fit_shows_the_observed_table(answers, weighted):
    data = answers(5, 600).assign(w=np.random.default_rng(1).uniform(0.2, 3, 600))
    fit = ogive.fit(ogive.read(data, items="q*", weights="w" if weighted else None))
    table, ax = ogive.observed_expected(fit).query("score == 1"), plot.item_fit(fit).axes[0]
    for panel, name in enumerate(fit.model.names):
        own = table[table["item"] == name]
        for column in "observed", "expected":
            assert_allclose(marks(ax, column)[panel].get_xydata(), own[["theta", column]], atol=1e-12)
        assert_allclose(ends(marks(ax, "intervals")[panel])[..., 1].T, own[["lower", "upper"]], atol=1e-9)
        theta, curve = marks(ax, "curve")[panel].get_data()
        assert_allclose(curve, fit.model.probabilities(theta)[:, panel])


def test_panels_agree_with_their_printed_scales(binary):
    ax = plot.item_fit(binary).axes[0]
    bottom_left = marks(ax, "curve")[3].get_transform() - ax.transData
    x, y = bottom_left.transform((-2, 0.5))
    places = [(text.get_text(), *text.get_position()) for text in ax.texts]
    assert any(text == "\N{MINUS SIGN}2" and at == pytest.approx(x) for text, at, _ in places)
    assert any(text == "0.5" and at == pytest.approx(y) for text, _, at in places)
    assert 0 < texts(ax)["q4"].get_position()[1] - bottom_left.transform((0, 1))[1] < 12


def test_ordered_item_fit_has_the_interval_of_a_mean(graded):
    table = ogive.observed_expected(graded, bins=2).query("item == 'x'")
    ax = plot.item_fit(graded, "x", observed=table).axes[0]
    shares = table.pivot(index="theta", columns="score", values="observed").to_numpy()
    mean = shares @ np.arange(4)
    error = np.sqrt((shares @ np.arange(4) ** 2 - mean**2) / table.groupby("theta").n.first().to_numpy())
    assert_allclose(marks(ax, "observed")[0].get_ydata(), mean)
    assert_allclose(
        ends(marks(ax, "intervals")[0])[..., 1], mean + 1.96 * np.array([-error, error]), atol=0.005
    )


def test_a_long_test_shows_the_chosen_and_the_worst_items(long_test):
    table = ogive.observed_expected(long_test)
    table.loc[table["item"] == "q66", "expected"] = 0.5
    ax = plot.item_fit(long_test, observed=table, highlight="q50").axes[0]
    assert len(marks(ax, "curve")) == 20
    assert {"q50*", "q66"} <= set(texts(ax))
    assert any("20 of 70" in text for text in texts(ax))


def test_categories_carry_the_answers_as_given(graded):
    ax = plot.categories(graded, "z").axes[0]
    theta = ax.lines[0].get_xdata()
    chances = graded.model.category_probabilities(theta)[:, 3].T
    assert_allclose([line.get_ydata() for line in ax.lines], chances)
    assert set(texts(ax)) == {"z", "1", "2", "3", "4"}
    assert texts(ax)["3"].get_position()[0] == theta[chances[2].argmax()]


def test_wright_map_puts_names_under_their_thresholds(graded):
    ax = plot.wright_map(graded).axes[0]
    x, y = marks(ax, "locations")[0].get_data()
    for name, item in graded.items.iterrows():
        assert_allclose(y[x == texts(ax)[name].get_position()[0]], item[["b1", "b2", "b3"]].astype(float))
    lengths, edges, _ = ax.patches[0].get_data()
    counts = np.histogram(ogive.score(graded).theta, edges)[0]
    assert counts.sum() == graded.n_persons
    assert_allclose(lengths / lengths.min(), counts / counts.max())


def test_wright_map_names_every_item_of_a_long_test(long_test):
    written = texts(plot.wright_map(long_test, highlight=()).axes[0])
    heights = [written[name].get_position()[1] for name in long_test.model.names]
    assert_allclose(heights, long_test.items.b, atol=0.1)


def test_estimates_and_their_intervals(graded):
    slopes, thresholds = plot.estimates(graded, level=0.9).axes
    drawn = [(slopes, 0, "a"), *((thresholds, step, f"b{step + 1}") for step in range(3))]
    for ax, which, parameter in drawn:
        table = graded.intervals(0.9).xs(parameter, level="parameter")
        x, y = marks(ax, "estimates")[which].get_data()
        assert_allclose(x, table.estimate)
        assert_allclose(ends(marks(ax, "intervals")[which])[..., 0].T, table[["lower", "upper"]])
        assert_allclose(y, [texts(slopes)[name].get_position()[1] for name in table.index], atol=0.3)


def test_estimates_of_a_long_test_are_sorted(long_test):
    ax = plot.estimates(long_test, parameter="a").axes[0]
    assert_allclose(marks(ax, "estimates")[0].get_xdata(), np.sort(long_test.items.a))


@pytest.mark.parametrize(("model", "titles"), [("rasch", "b"), ("2pl", "ab"), ("4pl", "abcu")])
def test_estimates_have_a_panel_for_what_varies(binary, model, titles):
    assert "".join(ax.get_xlabel()[-2] for ax in plot.estimates(binary.refit(model=model)).axes) == titles


def test_an_uninterpretable_location_moves_no_limit(answers):
    data = answers(6, 900).assign(flat=(np.random.default_rng(3).random(900) < 0.08) * 1)
    fit = ogive.fit(data)
    assert not fit.model.locations_meaningful[-1]
    assert abs(fit.items.b["flat"]) > 10
    for draw in plot.curves, plot.information, plot.wright_map, plot.estimates:
        with_it, without = (draw(fit, items).axes[-1] for items in (None, "q*"))
        side = "get_ylim" if draw is plot.wright_map else "get_xlim"
        assert getattr(with_it, side)() == getattr(without, side)()
    written = " ".join(texts(plot.wright_map(fit).axes[0]))
    assert "flat" not in written
    assert "1 item with no interpretable location" in written
    assert len(marks(plot.estimates(fit).axes[1], "estimates")[0].get_xdata()) == 6


def test_a_runaway_slope_flattens_nothing():
    table = pd.DataFrame({"a": [1, 1.5, 2, 400], "b": [-1, 0, 1, 0.313]}, list("wxyz"))
    model = ogive.Model.from_items(table)
    for draw in plot.information, plot.item_information:
        ax = draw(model).axes[0]
        assert ax.get_ylim()[1] < 3
        assert max(line.get_ydata().max() for line in ax.lines) == pytest.approx(400**2 / 4, rel=1e-3)
        assert any("cut off" in text for text in texts(ax))
    assert plot.estimates(model).axes[0].get_xlim()[1] < 4


def test_the_trait_axis_follows_a_rasch_sd():
    table = pd.DataFrame({"a": 1.0, "b": [-1, 0, 1]}, list("xyz"))
    model = ogive.Model.from_items(table, mean=1, sd=2.5)
    assert plot.curves(model).axes[0].get_xlim() == (-9, 11)
    theta, density = plot.trait(model).axes[0].lines[0].get_data()
    assert_allclose(density, norm.pdf(theta, 1, 2.5))


def test_residuals_hold_adjusted_q3(binary):
    ax = plot.residuals(binary).axes[0]
    cells = ax.collections[0].get_array()
    assert cells.count() == 15
    for pair in ogive.local_dependence(binary).itertuples():
        assert cells[int(pair.item2[1]) - 2, int(pair.item1[1]) - 1] == pair.q3_adjusted
    sides = [(text.get_text(), *text.get_position()) for text in ax.texts]
    assert {("q2", 0, 0), ("q6", 0, 4), ("q1", 0, 0), ("q5", 4, 0)} <= set(sides)


def test_residuals_name_the_largest_pair(long_test, answers):
    largest = ogive.local_dependence(long_test).q3_adjusted.max()
    assert f"q1 and q2: {largest:.2f}".replace("0.", ".") in texts(plot.residuals(long_test).axes[0])
    data = answers(210, 300)
    data["q205"] = np.where(np.arange(300) % 8, data["q7"], data["q205"])
    written = texts(plot.residuals(ogive.fit(data)).axes[0])
    assert any(text.startswith("q7 and q205: ") for text in written)
    assert any("45 of 210" in text for text in written)


def test_scree(binary):
    table, ax = ogive.parallel_analysis(binary.data).eigenvalues, plot.scree(binary).axes[0]
    assert_allclose(marks(ax, "Observed")[0].get_ydata(), table.observed)
    assert_allclose(marks(ax, "Parallel analysis")[0].get_ydata(), table.threshold)


def test_trait_by_group_and_by_shape(answers, binary):
    fit = ogive.fit(ogive.read(answers(6, 400).assign(g=["u", "v"] * 200), group="g"))
    ax = plot.trait(fit).axes[0]
    for line, group in zip(ax.lines, fit.latent.itertuples(), strict=True):
        assert_allclose(line.get_ydata(), norm.pdf(line.get_xdata(), group.mean, group.sd))
    assert set(texts(ax)) == {"u", "v"}
    shaped = binary.refit(density="ramsay")
    for figure in plot.trait(shaped), plot.trait(binary, shaped=shaped):
        theta, density = marks(figure.axes[0], "Estimated shape")[0].get_data()
        assert_allclose(density, shaped.model.density(theta))
        heights, edges, _ = figure.axes[0].patches[0].get_data()
        assert heights @ np.diff(edges) == pytest.approx(1)


def test_score_against_total_counts_persons_not_patterns(answers):
    data = answers(5, 500)
    fit = ogive.fit(data)
    by_total = ogive.score(fit).theta.groupby(data.sum(axis=1).to_numpy())
    counted = ogive.fit(ogive.read(data.value_counts().reset_index(), counts="count"))
    for each in fit, counted:
        ax = plot.score_against_total(each).axes[0]
        assert_allclose(ends(marks(ax, "Range")[0])[..., 1], [by_total.min(), by_total.max()], atol=1e-3)
        medians = by_total.quantile(0.5, interpolation="lower")
        assert_allclose(marks(ax, "Median")[0].get_xydata(), medians.reset_index(), atol=1e-3)


def test_totals_are_not_compared_across_missing_answers(answers):
    data = answers(5, 500).astype(float)
    data.iloc[:30, 0] = np.nan
    fit = ogive.fit(data)
    complete = ogive.score(fit).theta[30:].groupby(data.sum(axis=1).to_numpy()[30:])
    ax = plot.score_against_total(fit).axes[0]
    assert_allclose(ends(marks(ax, "Range")[0])[1, :, 1], complete.max())
    data.iloc[:300, 0] = np.nan
    ax = plot.score_against_total(ogive.fit(data)).axes[0]
    assert "Percentage" in ax.get_xlabel()
    assert_allclose(marks(ax, "Median")[0].get_xdata(), np.unique(100 * data.mean(axis=1)), atol=1)


def test_names_keep_away_from_where_steep_curves_cross():
    table = pd.DataFrame({"a": [3.8, 3.2, 2.9, 2.75], "b": [1.55, 1.1, 0, 1.05]}, ["Y29", "Y26", "Y9", "Y25"])
    ax = plot.item_information(ogive.Model.from_items(table)).axes[0]
    theta = np.linspace(-4, 4, 4000)
    paths = [ax.transData.transform(np.c_[theta, np.interp(theta, *line.get_data())]) for line in ax.lines]
    for own, name in enumerate(table.index):
        place = ax.transData.transform(texts(ax)[name].get_position())
        points = [np.hypot(*(path - place).T).min() * 72 / ax.figure.dpi for path in paths]
        assert points.pop(own) < 1
        assert min(points) > 5
