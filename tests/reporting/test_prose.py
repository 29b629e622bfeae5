"""Each number in the prose equals the computed one, and each claim follows the results."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.display.document import Bullets, Code, Heading, Paragraph, Span, Table, plain, spans
from ogive.display.tables import text_columns
from ogive.reporting.report import document
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import say, typeset
from ogive.reporting.sections.references import WORKS
from ogive.reporting.summary import Summary

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
NUMBER = r"(-?(?:\d[\d,]*)?\.?\d+)"


def ascii_like(text):
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def says(text, template, *values):
    """The text has this sentence, in which each # is a value rounded to as many places as it shows."""
    found = re.search(re.escape(template).replace(r"\#", NUMBER), ascii_like(text))
    assert found, f"{template!r} is not in {text!r}"
    for shown, value in zip(found.groups(), values, strict=True):
        assert float(shown.replace(",", "")) == round(value, len(shown.partition(".")[2])), template


class Report:
    def __init__(self, fit):
        analysis = Analysis(Summary(fit))
        vars(analysis)["charts"] = {}  # Drawing is slow, and has tests of its own.
        self.parts = document(analysis).parts
        texts = [part.text for part in self.parts if isinstance(part, Heading | Paragraph)]
        texts += [text for part in self.parts if isinstance(part, Bullets) for text in part.texts]
        texts += [part.note for part in self.parts if isinstance(part, Table) and part.note]
        self.text = ascii_like("\n".join(map(plain, texts)))

    def table(self, anchor):
        (table,) = (part for part in self.parts if isinstance(part, Table) and part.anchor == anchor)
        columns = [[ascii_like(plain(cell)) for cell in each.cells] for each in text_columns(table)[0]]
        return pd.DataFrame(np.transpose(columns), table.frame.index, ["stub", *table.frame])


def simulated(slopes, n=600, traits=None, seed=1):
    random = np.random.default_rng(seed)
    theta = random.normal(size=(n, 2))[:, traits or [0] * len(slopes)]
    logits = np.array(slopes) * theta - np.linspace(-1, 1, len(slopes))
    return pd.DataFrame((random.logistic(size=logits.shape) < logits) * 1).add_prefix("q")


def ratings(n=500):
    random = np.random.default_rng(2)
    latent = random.normal(size=(n, 1)) * [1, 1.5, 2, 1.2, 1.7] + random.logistic(size=(n, 5))
    return pd.DataFrame(np.digitize(latent, [-2, -1, 0, 1, 2])).add_prefix("r")


@pytest.fixture(scope="module")
def good():
    return ogive.fit(ogive.example("checklist"))


def test_good_fit(good):
    text, test, model, items = ogive.apa(good), ogive.m2(good), good.model, good.items
    says(text, "answers of # respondents to eight items", 800)
    says(
        text,
        "no evidence of misfit, M2(#) = #, p = #, RMSEA = #, 90% CI [#, #], SRMSR = #.",
        *(test[name] for name in ("df", "stat", "p", "rmsea", "rmsea_lower", "rmsea_upper", "srmsr")),
    )
    for values in items["a"], items["b"]:
        template = f"from # ({values.idxmin()}) to # ({values.idxmax()}), with a median of #."
        says(text, template, values.min(), values.max(), values.median())
    theta, peak = model.peak_information()
    says(
        text, "peaked at # at θ = #, where the standard error of measurement was #.", peak, theta, peak**-0.5
    )
    for level in range(-2, 3):
        says(text, f"# at θ = {level:.2f}", model.information([level])[0] ** -0.5)
    says(text, "Marginal reliability was #,", model.reliability())
    says(text, "EAP scores was #.", ogive.empirical_reliability(ogive.score(good)))
    says(text, "2PL model (#; next, # for the Rasch", good.bic, good.refit(model="rasch").bic)
    says(text, "relative to the mean = #)", ogive.local_dependence(good)["q3_adjusted"].max())
    shaped = good.refit(density="ramsay")
    says(text, "(skewness = #, excess kurtosis = #)", *shaped.latent.iloc[0][["skewness", "kurtosis"]])
    says(text, "χ2(#) = #, p = #.", *(shaped.shape_test[name] for name in ("df", "chi2", "p")))
    assert "\N{MINUS SIGN}" in text
    assert not re.search(r" -\d|(p|RMSEA|SRMSR) = 0\.", text)


def test_the_item_table_holds_the_estimates_in_the_order_asked(good):
    table = Report(good).table("items")
    assert list(table["stub"]) == list(good.data.items)
    expected = good.items.assign(mean=ogive.example("checklist").mean(), peak=good.items["a"] ** 2 / 4)
    for name in "mean", "a", "se_a", "b", "se_b", "peak":
        np.testing.assert_allclose(table[name].astype(float), expected[name], atol=0.00501)


def test_the_reading_matches_brute_force(good):
    report, answers = Report(good), ogive.example("checklist")
    a, b, text = good.items["a"], good.items["b"], report.text
    says(text, f"by # on {a.idxmax()}, and by # on {a.idxmin()}.", math.exp(a.max()), math.exp(a.min()))
    upper = np.exp(good.intervals().xs("a", level="parameter")["upper"])
    np.testing.assert_allclose(report.table("odds-table")["upper"].astype(float), upper, atol=0.00501)

    by_total = ogive.score(good)["theta"].groupby(answers.sum(axis=1)).agg(["min", "max"])
    total = (by_total["max"] - by_total["min"]).idxmax()
    says(text, "a total of #, yet one scored #", total, by_total["min"][total])
    says(text, "and the other #", by_total["max"][total])

    one, other = re.search(r"the curves of (\w+) and (\w+) cross", text).groups()
    point = (a[one] * b[one] - a[other] * b[other]) / (a[one] - a[other])
    says(text, "cross at θ = #, with #% of", point, 50 + 50 * math.erf(point / 2**0.5))
    chances = [100 / (1 + math.exp(a[item] * (b[item] - at))) for at in (-1, 1) for item in (one, other)]
    says(text, "is #% on the first and #% on the second", *chances[:2])
    says(text, "reversed: #% against #%", *chances[2:])

    theta = np.linspace(-4, 4, 8001)
    low, high = theta[good.model.information(theta) >= 4][[0, -1]]
    says(text, "half a standard deviation, from # to #,", low, high)
    share = float(re.search(r"which covers (\d+)%", text)[1])
    assert share == pytest.approx(50 * (math.erf(high / 2**0.5) - math.erf(low / 2**0.5)), abs=1)
    classical = ogive.classical(answers)
    says(text, "1951) is # and omega total (McDonald, 1999) is #.", classical.alpha, classical.omega)
    says(text, "a mean of #, a standard deviation of #,", *answers.sum(axis=1).agg(["mean", "std"]))


def test_misfit_is_never_called_fit():
    fit = ogive.fit(simulated([2] * 10, n=1000, traits=[0, 1] * 5))
    text, test = Report(fit).text, ogive.m2(fit)
    says(text, "rejected the model, M2(#) = #, p < .001, RMSEA = #", test.df, test.stat, test.rmsea)
    assert "The overall test of fit rejects the model, and the misfit is too large to ignore." in text
    assert "Unidimensionality was violated" in text
    assert "Both indices were above" in text
    assert "no evidence of misfit" not in text


@pytest.mark.parametrize(
    ("data", "options", "sentence"),
    [
        (simulated([1, 2] * 4), {"max_passes": 2}, "Estimation did not converge in two iterations."),
        (simulated([1, 2] * 4, n=30), {}, "could not be tested with only 30 respondents"),
        (simulated([1, 2, 1.5]), {}, "could not be tested (the model has a parameter for every margin)"),
    ],
)
def test_untested_fit_is_said_to_be_untested(data, options, sentence):
    fit = ogive.fit(data, **options)
    text = Report(fit).text
    assert sentence in ogive.apa(fit)
    assert not re.search("no evidence of misfit|rejected the model|Overall fit was assessed", text)
    assert ("do not rely on any figure" in text) == ("values are provisional" in text) == (not fit.converged)


def test_flagged_items_are_named_and_their_estimates_withheld():
    data = simulated([1.5, 1.5, 1.5, 0.0, -1.5, 1.5, 1.5, 1.2]).assign(same=1)
    fit = ogive.fit(data.assign(twin=data["q0"]))
    report, b = Report(fit), fit.items["b"].drop("q3")
    assert abs(fit.items["b"]["q3"]) > b.abs().max()
    says(report.text, f"from # ({b.idxmin()}) to # ({b.idxmax()})", b.min(), b.max())
    assert "No b is reported for q3" in report.text
    assert "Scores on q4 ran against" in report.text
    assert "eight of the items, because everyone gave the same answer to same" in report.text
    assert list(report.table("items").loc["q3", ["stub", "b", "se_b"]]) == [
        "q3a",
        "\N{EM DASH}",
        "\N{EM DASH}",
    ]
    remedies = report.table("attention")["remedy"]
    assert set(remedies.index) >= {"q3", "q4", "same"}
    assert "key" in remedies["q4"]


@pytest.mark.parametrize("priors", ["auto", "none"])
def test_a_runaway_slope_is_not_an_estimate(priors):
    fit = ogive.fit(simulated([1, 1.3, 60, 60, 60, 1.1], n=150), priors=priors)
    steep = fit.items.index[fit.items["status"].str.contains("runaway")]
    report, a = Report(fit), fit.items["a"].drop(steep)
    assert len(steep)
    says(report.text, f"to # ({a.idxmax()}), with a median of #.", a.max(), a.median())
    assert set(report.table("items").loc[steep, ["a", "peak"]].stack()) == {"\N{EM DASH}"}
    assert not set(steep) & set(report.table("odds-table").index)
    assert ("peaked at" in report.text) == ("posterior modes" in report.text) == (priors == "auto")


def test_a_trait_that_collapses_or_runs_away_has_no_precision():
    ordered = (np.random.default_rng(0).normal(size=(120, 1)) > np.linspace(-1, 1, 5)) * 1
    noise = (np.random.default_rng(3).random((300, 6)) < 0.5) * 1
    runaway, collapsed = (Report(ogive.fit(data, "rasch")).text for data in (ordered, noise))
    assert "standard deviation has no usable estimate" in runaway
    assert not re.search(r"deviation was \d|SD = \d+\.\d+\.|peaked|a reliability of", runaway)
    assert "no variance" in collapsed
    assert "peaked" not in collapsed


def test_the_call_in_the_report_reproduces_the_fit(good, monkeypatch):
    fit = good.refit(priors={"a": ogive.LogNormal(0, 0.5)}, fixed={"b": {"tired": np.float64(-1)}})
    call = [part.text for part in Report(fit).parts if isinstance(part, Code)][-1]
    monkeypatch.setattr(ogive, "report", lambda fit, path: fit)
    assert eval(call, {"ogive": ogive, "data": good.data}).loglik == fit.loglik != good.loglik


def test_rasch_is_reported_with_its_sd(good):
    fit = good.refit(model="rasch")
    text, sd = Report(fit).text, fit.intervals().loc["trait", "sd"]
    says(text, "standard deviation was # (SE = #).", sd["estimate"], sd["se"])
    says(text, "multiplies the odds of scoring 1 by # on every item", math.exp(sd["estimate"]))
    says(text, "lowest for the 2PL model (#), not for the Rasch model reported here (#)", good.bic, fit.bic)
    for words in "in logits", "only the total matters", "never cross", "favors the 2PL model":
        assert words in text


def test_the_design_is_named():
    frame = simulated([1, 2] * 4, n=800).mask(np.random.default_rng(3).random((800, 8)) < 0.1)
    people = np.arange(800)
    design = frame.assign(school=people // 20, w=1 + people % 3, sex=np.where(people % 2, "f", "m"))
    fit = ogive.fit(ogive.read(design, cluster="school", weights="w", group="sex"), reference="m")
    text, rows = ogive.apa(fit), fit.intervals().loc["trait in f"]
    says(text, "answers, #% were missing", 100 * frame.isna().mean(axis=None))
    says(
        text,
        "f (n = 400) had a mean of #, 95% CI [#, #], and a standard deviation of #, 95% CI [#, #]",
        *rows[["estimate", "lower", "upper"]].stack(),
    )
    says(text, "intraclass correlation = #", ogive.design_effects(fit).icc)
    says(text, "# at θ = 0.00", fit.model.standard_error([0.0])[0])
    for words in "40 clusters", "Sampling weights", "(sex = m)", "Binder, D. A.", "Rao, J. N. K.":
        assert words in text


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (simulated([1, 2] * 3), {"model": "1pl"}, ["common discrimination", "Thissen, D. (1982)"]),
        (simulated([1, 2] * 3), {"model": "3pl"}, ["c ~ Beta(3, 9)", "Lower asymptotes (c) ranged"]),
        (simulated([1, 2] * 3), {"model": "3pl", "fixed": {"c": 0.1}}, ["c was fixed at 0.1"]),
        (simulated([1, 2] * 3), {"model": "4pl"}, ["Upper asymptotes (u) ranged", "Barton, M. A."]),
        (simulated([1, 2] * 3), {"fixed": {"b": {"q0": -1}}}, ["b was fixed at -1 for q0"]),
        (ratings(), {"density": "ramsay"}, ["C2(", "Samejima, F.", "estimated as a Ramsay curve"]),
        (ratings(), {"density": "davidian-2"}, ["Thresholds (b)", "Woods, C. M., & Lin"]),
        (ratings(), {"density": "histogram", "max_passes": 30}, ["an empirical histogram"]),
        (ogive.read(ratings(), reverse="r1"), {}, ["We reversed the scoring of r1."]),
        (ratings().assign(r0=lambda table: (table["r0"] > 2) * 1), {}, ["one binary and four with six"]),
    ],
)
def test_every_model_reads_well_and_cites_what_it_lists(data, options, expected):
    report = Report(ogive.fit(data, **options))
    for words in expected:
        assert words in report.text
    assert not re.search(
        r"\b(nan|inf|None(?! of))\b|[{}*]|\.\.|  | [,.;] |\(\)", report.text.split("\nReferences\n")[0]
    )
    listed = [plain(part.text) for part in report.parts if getattr(part, "role", "") == "reference"]
    cited = set(re.findall(r"[A-Z][\w-]+(?: & [A-Z]\w+| et al\.)?, \d{4}", report.text))
    assert cited <= WORKS.keys()
    assert sorted((each.split()[0].strip(","), each[-4:]) for each in cited) == sorted(
        (each.split(",")[0], re.search(r"\((\d{4})\)", each)[1]) for each in listed
    )
    assert listed == sorted(listed)
    labels = [part.label for part in report.parts if isinstance(part, Table) and part.label]
    assert labels == [f"Table {number}" for number in range(1, len(labels) + 1)]
    assert all(label in report.text for label in labels)


def test_wording_names_the_items(good):
    fit = ogive.fit(ogive.read(ogive.example("checklist"), wording={"headaches": "My head hurts."}))
    says(ogive.apa(fit), "from # (“My head hurts”)", good.items["a"]["headaches"])
    assert Report(fit).table("items")["wording"]["headaches"] == "My head hurts."


def test_a_large_bank_gets_quartiles():
    fit = ogive.fit(simulated([1.5] * 220, n=40), "rasch")
    report = Report(fit)
    assert len(report.table("items")) == 220
    median = float(report.table("classical-table").loc["Median", "item_rest"])
    assert median == pytest.approx(ogive.classical(fit.data).items["item_rest"].median(), abs=0.005)


def test_only_templates_and_symbols_are_styled():
    assert spans(say("*a* of {}", "*b* {}")) == [Span("a", italic=True), Span(" of *b* {}")]
    text = typeset("Q3 and x-1 have M2 = -2, p = 1.000", names=["Q3", "x-1"])
    assert ascii_like(plain(text)) == "Q3 and x-1 have M2 = -2, p > .999"
    assert [span.text for span in spans(text) if span.italic] == ["M", "p"]
    assert plain(text).count("\N{MINUS SIGN}") == 1


@pytest.mark.parametrize(
    ("slopes", "n", "size"),
    [([1.2, 1.5] * 4, 20_000, "although the misfit is small on average"), ([0.4, 3] * 4, 600, "too large")],
)
def test_a_rejection_comes_with_the_size_of_the_misfit(slopes, n, size):
    fit = ogive.fit(simulated(slopes, n), "rasch")
    test = ogive.m2(fit)
    assert test.p < 0.05
    assert (test.rmsea <= 0.05) == (test.srmsr <= 0.05) == ("small" in size)
    assert re.search(f"rejects the model, [^.]*{size}", Report(fit).text)


@pytest.mark.parametrize(
    ("data", "model", "expected"),
    [
        (simulated([1, 2] * 4), "2pl", ["share a single trait", "None of the eight items tested departs"]),
        (simulated([2] * 10, 1000, [0, 1] * 5), "2pl", ["Violated. The items fall into two groups"]),
        (simulated([1, 2] * 4, 1000), "rasch", ["Answers depart from", "Try the analysis without "]),
        (simulated([1.5] * 8, 8), "2pl", ["One trait: Untested. Too few"]),
        (simulated([1, 1.3, 60, 60, 60, 1.1], 150), "2pl", ["probably optimistic, as some curves"]),
    ],
)
def test_the_summary_is_in_everyday_words(data, model, expected):
    report = Report(ogive.fit(data, model))
    lines = next(part for part in report.parts if isinstance(part, Bullets)).texts
    tables = [part for part in report.parts if isinstance(part, Table) and part.anchor == "attention"]
    remedies = [each for table in tables for each in table.frame["remedy"]]
    summary = " ".join([report.text.partition("\nMethod\n")[0], *map(plain, lines), *remedies])
    assert not re.search(r"RMSEA|Q3|ICC|kewness|distance|[<>]|\b0 of", summary)
    for words in expected:
        assert words in summary


def test_weak_factors_are_explained_under_their_verdict(real_data):
    text = Report(ogive.fit(real_data / "chess.csv")).text
    assert "One Trait: OK\nOne trait dominates the answers, and a second is too weak to matter." in text


def choices():
    """Options 1 to 5, of which 1, 2, 3 and 4 are right in turn."""
    wrong = 1 - simulated([1.5] * 12, 1500)
    return (np.arange(12) % 4 + wrong * np.random.default_rng(4).integers(1, 5, wrong.shape)) % 5 + 1


def blocks():
    return pd.concat(
        [simulated([1.5] * 4, 300), simulated([1.5] * 4, 300).add_suffix("x")], ignore_index=True
    )


@pytest.mark.parametrize(
    ("data", "doubt"),
    [
        (choices(), "behaved like multiple-choice options"),
        (blocks(), "blocks that no respondent links"),
        (simulated([1.5] * 8).rename(columns=lambda name: f"person{name[1:]}"), "items in its rows"),
        (simulated([0] * 8), "chance alone"),
    ],
)
def test_what_undermines_the_analysis_is_said_first(data, doubt):
    fit = ogive.fit(data)
    lead = next(part for part in Report(fit).parts if getattr(part, "role", "") == "lead")
    assert any(span.bold and doubt in span.text for span in spans(lead.text))
    assert doubt in ogive.apa(fit)


def test_a_miskeyed_item_is_to_be_rekeyed_and_not_dropped():
    report = Report(ogive.fit(ogive.read(choices(), key=[1, 2, 3, 4] * 2 + [1, 2, 3, 5])))
    row = report.table("attention").loc["q11"]
    assert row["why"] == "Likely miskeyed: option 4 behaves like the key"
    assert row["remedy"].startswith("Check the key")
    assert "In q11, a wrong option behaved like the key" in report.text


def test_bounds_are_words_in_a_sentence():
    data = simulated([0.5, 0.8, 1, 1.5, 2, 6, 6, 6], 2000).astype(float)
    data.iloc[0, 0] = np.nan
    text = Report(ogive.fit(data)).text
    assert "answers, less than 0.1% were missing" in text
    assert not re.search(r"[a-z,:]{2} [<>] [\d.]+%|by [<>]", text)
