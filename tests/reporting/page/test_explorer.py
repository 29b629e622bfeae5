"""The numbers that the page's script shows, against the library's and against direct computation."""

import itertools
import json
import warnings
from base64 import b64decode
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import ogive
from ogive.display.document import Document
from ogive.reporting.writers import explorer, page

CLOSE = {"abs": 1e-6, "rel": 0}


def simulated(n_persons, n_items, categories=2, sd=1.0, seed=0):
    random = np.random.default_rng(seed)
    theta = sd * random.normal(size=(n_persons, 1))
    logits = random.uniform(0.8, 2, n_items) * (theta - random.uniform(-1.2, 1.2, n_items))
    steps = np.linspace(-1, 1, categories - 1) * (categories - 2) * 0.6
    scores = ((logits + random.logistic(size=logits.shape))[..., None] > steps).sum(axis=2)
    return pd.DataFrame(scores).add_prefix("q")


def mixed():
    """Binary and ordered items, one with a category that nobody chose, and one without estimates."""
    answers = simulated(600, 6, categories=4)
    return answers.assign(q0=answers.q0 // 2, q1=answers.q1 // 2, q2=answers.q2.replace(1, 0), q3=1)


def options():
    """The ablest answer is another letter on each item."""
    letters = np.array(list("ABC"))[(simulated(600, 5, categories=3) + np.arange(5)) % 3]
    return pd.DataFrame(letters).add_prefix("q")


def families():
    answers = simulated(700, 7, categories=3)
    answers.iloc[:, :2] //= 2
    loglog = ogive.custom_family("loglog", lambda theta, a, b: np.exp(-np.exp(-a * (theta - b))))
    models = ["lpe", loglog, "gpcm", "nominal", "graded", "gpcm", "graded"]
    return ogive.fit(answers, dict(zip(answers, models, strict=True)))


KEY = dict(zip(["q0", "q1", "q2", "q3", "q4"], "CABCA", strict=True))
CASES = {
    "rsm": lambda: ogive.fit(simulated(500, 4, categories=4), "rsm"),
    "keyed": lambda: ogive.fit(ogive.read(options(), key=KEY), "nominal"),
    "families": families,
    "2pl": lambda: ogive.fit(ogive.example("checklist")),
    "rasch": lambda: ogive.fit(simulated(500, 7, sd=1.5), "rasch"),
    "4pl": lambda: ogive.fit(simulated(800, 8), "4pl"),
    "ratings": lambda: ogive.fit(simulated(500, 4, categories=5) + 1),
    "mixed": lambda: ogive.fit(mixed()),
    "histogram": lambda: ogive.fit(simulated(800, 10), density="histogram"),
    "davidian": lambda: ogive.fit(simulated(800, 10), density="davidian-4"),
    "groups": lambda: ogive.fit(
        ogive.read(
            pd.concat(
                [simulated(300, 6).assign(g="a"), simulated(300, 6, sd=1.5).assign(g="b")], ignore_index=True
            ),
            group="g",
        )
    ),
    "long": lambda: ogive.fit(simulated(400, 170)),
    "bank": lambda: ogive.fit(simulated(60, 2000)),
}


@cache
def case(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.OgiveWarning)
        fit = CASES[name]()
    data = explorer.explorer_data(fit)
    return fit, data, page.render(Document([]), data)


def values(shown, selector):
    return shown.locator(f"{selector} data").evaluate_all("all => all.map(each => Number(each.value))")


def numbers(shown, panel):
    return shown.locator(f"#{panel}-numbers div").evaluate_all(
        "all => Object.fromEntries(all.map(each => [each.dataset.key, +each.querySelector('data').value]))"
    )


def set_all(shown, selector, states):
    shown.locator(f"{selector} :is(input, select)").evaluate_all(
        """(controls, states) => {
            const property = each => each.type === "checkbox" ? "checked" : "selectedIndex";
            controls.forEach((each, at) => each[property(each)] = states[at]);
            controls[0].dispatchEvent(new Event("change", { bubbles: true }));
        }""",
        [int(state) for state in states],
    )


def scored(fit, names, patterns):
    """The library's scores for patterns of item scores, with every other item unanswered."""
    answers = pd.DataFrame(patterns, columns=names).reindex(columns=list(fit.model.names))
    for name, coding in zip(fit.model.names, fit.model.codings, strict=True):
        answers[name] = answers[name].map(dict(zip(coding.scores, coding.labels, strict=True)))
    trait = fit.model.trait
    alone = replace(trait, values=trait.values[[trait.reference]], groups=("all",), reference=0)
    return ogive.score(replace(fit.model, trait=alone), answers)


def weighted_score(fit, names, scores):
    """A nominal item has a slope for each score, in the columns a1, a2, ..."""
    items = fit.model.items
    own = [items.loc[name].get(f"a{score}", np.nan) for name, score in zip(names, scores, strict=True)]
    return np.where(np.isnan(own), items["a"][names] * scores, own).sum()


def without(model, names):
    gone = [model.names.index(name) for name in names]
    sets = [each.take(np.flatnonzero(~np.isin(each.items, gone))) for each in model.sets]
    return replace(model, sets=tuple(each for each in sets if len(each.items)))


@pytest.mark.parametrize("name", CASES)
def test_scores_and_precision_equal_the_librarys(visit, name):
    fit, data, content = case(name)
    shown, random = visit(content), np.random.default_rng(1)
    names, sizes = (
        [item["name"] for item in data["items"]],
        np.array([len(item["scores"]) for item in data["items"]]),
    )
    for categories in 0 * sizes, sizes - 1, random.integers(sizes):
        set_all(shown, "#pattern-answers", categories)
        scores = [item["scores"][category] for item, category in zip(data["items"], categories, strict=True)]
        expected = scored(fit, names, [scores]).iloc[0]
        weighted = expected.get("weighted_score", weighted_score(fit, names, scores))
        total = sum(scores)
        if name == "keyed":
            total = sum("ABC"[score] == KEY[item] for item, score in zip(names, scores, strict=True))
        assert numbers(shown, "pattern") == pytest.approx(
            {"theta": expected.theta, "se": expected.se, "total": total, "weighted": weighted}, **CLOSE
        )
    assert ("all that matters" in shown.inner_text("#pattern-weights")) == ("weighted_score" in expected)

    kept = np.arange(len(names)) % 3 > 0
    set_all(shown, "#precision-items", kept)
    shorter = without(fit.model, np.array(names)[~kept])
    found = numbers(shown, "precision")
    assert found["items"] == np.isfinite(shorter.slopes).sum()
    assert [found["reliability"], found["whole"]] == pytest.approx(
        [shorter.reliability(), fit.model.reliability()], **CLOSE
    )
    levels = values(shown, "#precision-table thead")
    errors = [*fit.model.standard_error(levels), *shorter.standard_error(levels)]
    assert values(shown, "#precision-table tbody") == pytest.approx(errors, **CLOSE)


@pytest.mark.parametrize("name", ["2pl", "rasch", "mixed", "rsm"])
def test_every_pattern_with_the_same_total_is_listed(visit, name):
    fit, data, content = case(name)
    shown = visit(content)
    names, total = [item["name"] for item in data["items"]], numbers(shown, "pattern")["total"]
    listed = [tuple(map(int, text)) for text in shown.locator("#pattern-table .pick").all_inner_texts()]
    every = itertools.product(*(item["scores"] for item in data["items"]))
    assert sorted(listed) == [each for each in every if sum(each) == total]

    theta, se, _, chances = np.reshape(values(shown, "#pattern-table tbody"), (-1, 4)).T
    expected = scored(fit, names, listed)
    assert [*theta, *se] == pytest.approx([*expected.theta, *expected.se], **CLOSE)
    nodes, places = np.linspace(-15, 15, 1501), [fit.model.names.index(each) for each in names]
    masses = fit.model.density(nodes) @ fit.model.category_probabilities(nodes)[:, places, listed].prod(
        axis=2
    )
    assert chances == pytest.approx(masses / masses.sum(), **CLOSE)
    assert ("All get the same score" in shown.inner_text("#pattern-others")) == (name in ("rasch", "rsm"))

    shown.locator("#pattern-table .pick").last.press("Enter")
    assert numbers(shown, "pattern")["theta"] == pytest.approx(expected.theta.iloc[-1], **CLOSE)
    assert shown.inner_text(":focus") == "".join(map(str, listed[-1]))


def test_a_keyed_total_counts_keys_and_options_without_a_key_have_none(visit):
    fit, _, content = case("keyed")
    shown = visit(content)
    shown.get_by_role("button", name="All highest").click()
    picked = shown.locator("#pattern-answers option:checked").all_inner_texts()
    assert picked == [f"{option} (key)" for option in KEY.values()]
    set_all(shown, "#pattern-answers", [0, 0, 1, 2, 0])
    listed = shown.locator("#pattern-table .pick").all_inner_texts()
    every = map("".join, itertools.product("ABC", repeat=5))
    assert sorted(listed) == [each for each in every if sum(map(str.__eq__, each, KEY.values())) == 4]
    expected = ogive.score(fit, pd.DataFrame(map(list, listed), columns=list(KEY)))
    assert values(shown, "#pattern-table tbody")[::4] == pytest.approx(list(expected.theta), **CLOSE)

    fit = ogive.fit(options(), "nominal")
    shown = visit(page.render(Document([]), explorer.explorer_data(fit)))
    shown.get_by_role("button", name="All highest").click()
    best = fit.options.groupby("item")["slope"].idxmax().str[1]
    assert numbers(shown, "pattern").keys() == {"theta", "se", "weighted"}
    expected = ogive.score(fit, best.to_frame().T).theta.iloc[0]
    assert numbers(shown, "pattern")["theta"] == pytest.approx(expected, **CLOSE)


def test_sliders_start_from_steps_and_options_and_show_curves_they_cannot_give(visit):
    fit, data, content = case("families")
    shown, items = visit(content), fit.items
    slope, intercept = items.loc["q3", ["a2", "d2"]].to_numpy() - items.loc["q3", ["a1", "d1"]].to_numpy()
    for start, line in {
        "q2, step 2": items.loc["q2", ["a", "b2"]],
        "q3, 2 against 1": [slope, -intercept / slope],
        "q4, threshold 1": items.loc["q4", ["a", "b1"]],
    }.items():
        shown.select_option("#start-item", start)
        assert values(shown, "#slider-controls")[:2] == pytest.approx(list(line), **CLOSE)
    shown.select_option("#start-item", "q0")
    assert values(shown, "#slider-controls")[1] == pytest.approx(items.b50["q0"])
    theta = np.linspace(*data["drawn"], data["drawnSteps"] + 1)
    for item in 0, 1:
        shown.select_option("#start-item", f"q{item}")
        assert "cannot give" in shown.inner_text("#start-note")
        path = shown.locator("#slider-curve svg[role=img] .faint").get_attribute("d")
        down = np.array([point.split()[1] for point in path.split("L")], dtype=float)
        chances = fit.model.category_probabilities(theta)[:, item, 1]
        assert down == pytest.approx(np.polyval(np.polyfit(chances, down, 1), chances), abs=0.07)
        table = b64decode(data["items"][item]["starts"][0]["fitted"]["information"])
        assert np.frombuffer(table, "<f4") == pytest.approx(
            fit.model.item_information(theta)[:, item], **CLOSE
        )


def closest_2pl(curve, mean, sd):
    """By a general root finder on the likelihood equations of an endless sample."""
    theta = mean + sd * np.linspace(-9, 9, 4001)
    shares, truth = stats.norm.pdf(theta, mean, sd), curve.probabilities(theta)[:, 0]
    shares /= shares.sum()

    def errors(line):
        return truth - special.expit(line[0] * theta + line[1])

    line = optimize.root(
        lambda line: [shares @ (errors(line) * theta), shares @ errors(line)], [0, 0], tol=1e-13
    ).x
    return {"a": line[0], "b": -line[1] / line[0], "gap": np.sqrt(shares @ errors(line) ** 2)}


def test_sliders_give_the_curve_its_information_and_the_closest_2pl(visit):
    fit, _, content = case("4pl")
    shown = visit(content)
    shown.select_option("#start-item", "q3")
    state = dict(fit.model.items.loc["q3", list("abcu")], mean=0, sd=1)
    for moves in (
        {},
        {"c": 0.25, "mean": -1.5},
        {"a": 4, "b": 1, "u": 0.8, "sd": 2.5},
        {"a": -0.7, "c": 0, "u": 1},
    ):
        for key, value in moves.items():
            shown.fill(f"#slider-{key}", str(value))
        state |= moves
        curve = ogive.Model.from_items(pd.DataFrame([state], ["item"])[list("abcu")])
        at_mean = {
            "chance": curve.probabilities(state["mean"])[0],
            "information": curve.information(state["mean"]),
        }
        expected = at_mean | closest_2pl(curve, state["mean"], state["sd"])
        assert numbers(shown, "slider") == pytest.approx(expected, **CLOSE)


def test_sliders_start_from_each_threshold_and_from_the_traits_own_spread(visit):
    fit, _, content = case("mixed")
    shown = visit(content)
    starts = shown.locator("#start-item option").all_inner_texts()
    assert starts[:5] == ["q0", "q1", "q2, threshold 2", "q2, threshold 3", "q4, threshold 1"]
    shown.select_option("#start-item", "q2, threshold 3")
    assert values(shown, "#slider-controls") == pytest.approx([*fit.items.loc["q2", ["a", "b3"]], 0, 1, 0, 1])
    assert "leave out 1 item without estimates" in shown.inner_text("#explorer-scope")

    fit, _, content = case("rasch")
    assert values(visit(content), "#slider-controls")[-1] == pytest.approx(fit.latent["sd"].iloc[0])


def test_extreme_settings_draw_cleanly(visit):
    shown = visit(case("2pl")[2])
    for key, end in itertools.product(["c", "a", "b", "mean", "sd", "u"], ["Home", "End"]):
        shown.press(f"#slider-{key}", end)
        _, _, floor, ceiling, *_ = values(shown, "#slider-controls")
        assert 0 <= floor < ceiling <= 1
    shown.fill("#slider-a", "0")
    assert numbers(shown, "slider")["gap"] == pytest.approx(0, **CLOSE)
    shown.get_by_role("button", name="Untick all").click()
    assert numbers(shown, "precision")["lost"] == 100
    assert "NaN" not in shown.inner_text("#explorer")


def test_a_bank_keeps_the_items_asked_for_and_says_what_it_left_out(visit):
    fit, data, content = case("bank")
    assert len(content) < 3_000_000
    shown = visit(content)
    assert f"{len(data['items'])} of the {np.isfinite(fit.model.slopes).sum():,}" in shown.inner_text(
        "#explorer-scope"
    )
    assert "too many to list" in shown.inner_text("#pattern-others")
    absent = fit.items["a"].drop([item["name"] for item in data["items"]]).idxmax()
    assert absent in [item["name"] for item in explorer.explorer_data(fit, first=[absent])["items"]]
    assert len(case("long")[1]["items"]) == 170


def test_the_data_do_not_grow_with_the_persons():
    few, many = (len(json.dumps(explorer.explorer_data(ogive.fit(simulated(n, 6))))) for n in (1000, 20_000))
    assert many < 1.2 * few
