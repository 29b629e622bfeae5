"""Reports and figures for several factors, skills, covariates and clusters."""

import html
import re
from functools import cache

import docx
import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.display import apa
from ogive.reporting.sections.references import WORKS

ODD = "<b>$x_1$ & *d*"
NEEDS = np.array([[1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 1], [1, 1], [1, 1]])


def answers(count, size, shared=0.4, n=500):
    random = np.random.default_rng(0)
    traits = shared**0.5 * random.normal(size=(n, 1)) + 0.8 * random.normal(size=(n, count))
    lines = 1.6 * np.repeat(traits, size, axis=1) + random.logistic(size=(n, count * size))
    return pd.DataFrame((lines > random.uniform(-1, 1, count * size)) * 1).add_prefix("q")


@cache
def fitted(kind):
    random = np.random.default_rng(1)
    if kind == "exploratory":
        return ogive.fit(answers(2, 4), factors=2)
    if kind == "confirmatory":
        data = answers(2, 4).assign(flat=1, g=np.arange(500) % 2, w=random.uniform(1, 2, 500))
        data["q0"] += data["q1"] * (random.random(500) < 0.3)
        return ogive.fit(ogive.read(data, group="g", weights="w"), factors={ODD: "q0:q3", "d": "q4:flat"})
    if kind == "testlet":
        sets = {f"p{k}": f"q{3 * k}:q{3 * k + 2}" for k in range(7)}
        return ogive.fit(answers(7, 3, 1), factors=ogive.Bifactor(sets, testlet=True))
    if kind == "dina":
        masters = (random.random((500, 2)) < [0.7, 0.4]) @ NEEDS.T == NEEDS.sum(axis=1)
        data = pd.DataFrame((random.random(masters.shape) < np.where(masters, 0.9, 0.15)) * 1).add_prefix("q")
        return ogive.fit(data, "dina", q_matrix=pd.DataFrame(NEEDS, data.columns, [ODD, "carry"]))
    school, income = np.arange(500) % 25, random.normal(30_000, 10_000, 500)
    theta = income / 20_000 - 1.5 + 0.5 * random.normal(size=25)[school] + 0.8 * random.normal(size=500)
    data = pd.DataFrame((1.5 * theta[:, None] + random.logistic(size=(500, 8)) > 0) * 1).add_prefix("q")
    data = ogive.read(data.assign(school=school, income=income), cluster="school", covariates=["income"])
    return ogive.fit(data, multilevel=True, regression=["income"])


def written(kind, path):
    return ogive.report(fitted(kind), path).read_text()


@pytest.mark.parametrize(
    ("kind", "citation"),
    [
        ("exploratory", "Bock et al., 1988"),
        ("confirmatory", "Reckase, 2009"),
        ("testlet", "Bradlow et al., 1999"),
        ("dina", "Junker & Sijtsma, 2001"),
        ("levels", "Mislevy, 1985"),
    ],
)
def test_apa_text_cites_the_model_and_lists_every_work(kind, citation):
    text, references = ogive.apa(fitted(kind)).split("\n\nReferences\n\n")
    assert citation in text
    cited = re.findall(r"[A-Z][\w-]+(?: & [A-Z]\w+| et al\.)?, \d{4}", text)
    assert all(WORKS[each].split(" (")[0] in references for each in cited)
    assert not re.search(r"\bnan\b|\{|  ", text)


def test_apa_text_quotes_the_fits_numbers():
    fit = fitted("exploratory")
    assert f"The factors correlated {apa.bounded(fit.factor_correlation.iloc[0, 1])}" in ogive.apa(fit)
    assert f"M2({ogive.m2(fit).df}) = {ogive.m2(fit).stat:.2f}" in ogive.apa(fit)
    fit = fitted("testlet")
    assert f"omega hierarchical was {apa.bounded(fit.omega_hierarchical)}" in ogive.apa(fit)
    fit = fitted("dina")
    assert f"ranged from {fit.skills['mastery']['carry']:.0%} (carry)" in ogive.apa(fit)
    fit, text = fitted("levels"), ogive.apa(fitted("levels"))
    assert f"given the covariates, was {apa.bounded(fit.icc)}, 95% CI" in text
    slope, error = map(float, re.search(r"For income, B = ([\d.]+), SE = ([\d.]+)", text).groups())
    assert (slope, error) == pytest.approx(tuple(fit.coefficients.iloc[0, :2]), rel=0.2)


def test_a_factor_report_has_the_loadings_and_keeps_names_as_text(tmp_path):
    fit, page = fitted("confirmatory"), written("confirmatory", tmp_path / "report.html")
    row = fit.loadings().loc["q2"]
    assert f"{apa.bounded(row[ODD])} ({apa.bounded(row[f'se_{ODD}'])})" in page
    assert ODD not in page
    assert html.escape(ODD) in page
    for words in "The Factors in Each Group", "Left out, because everyone gave", 'id="loadings-figure"':
        assert words in page
    assert "Explore the Model" not in page


def test_many_specific_factors_share_a_column_and_the_report_can_be_repeated(tmp_path):
    text = written("testlet", tmp_path / "report.md")
    assert re.search(r"\| Item +\| Specific factor +\| +General \| +Specific \|", text)
    call = re.search(r"ogive\.report\((ogive\.fit.*), \"report.html\"\)", text)[1]
    assert eval(call, {"ogive": ogive, "data": fitted("testlet").data}).loglik == pytest.approx(
        fitted("testlet").loglik
    )


def test_a_report_on_skills_in_word_and_latex(tmp_path):
    tables = docx.Document(ogive.report(fitted("dina"), tmp_path / "report.docx")).tables
    last = [cell.text for cell in tables[0].rows[-1].cells]
    assert last[:3] == ["q7", f"{ODD}, carry", apa.bounded(fitted("dina").items["guess"]["q7"])]
    assert "The Most Common Patterns of Skills" in written("dina", tmp_path / "report.tex")


def test_a_two_level_report_gains_a_section(tmp_path):
    page = written("levels", tmp_path / "report.html")
    for words in "Latent Regression of the Trait", "Between clusters", "Independent observations: OK.":
        assert words in page


def test_the_figures_show_the_estimates():
    fit = fitted("exploratory")
    shown = ogive.plot.loadings(fit).axes[0].collections[0].get_array()
    np.testing.assert_allclose(np.sort(shown, axis=0), np.sort(fit.loadings()[["F1", "F2"]], axis=0))
    assert list(np.abs(shown).argmax(axis=1)) == [0] * 4 + [1] * 4
    assert ogive.plot.loadings(fitted("levels").model, "q0:q2").axes[0].collections[0].get_array().shape == (
        3,
        1,
    )
    bars = ogive.plot.mastery(fitted("dina")).axes[0].patches
    np.testing.assert_allclose([bar.get_width() for bar in bars], fitted("dina").skills["mastery"])


@pytest.mark.parametrize("kind", ["exploratory", "dina"])
def test_what_needs_one_trait_is_refused(kind):
    others = {"loadings", "mastery", "residuals", "scree", "adaptive", "dif_effects", "equating", "linking"}
    for name in sorted(set(ogive.plot.__all__) - others - {"plan", "short_form", "survey"}):
        with pytest.raises(ogive.ModelError, match="one trait"):
            getattr(ogive.plot, name)(fitted(kind))
    with pytest.raises(ogive.ModelError, match="model of skills"):
        (ogive.plot.loadings if kind == "dina" else ogive.plot.mastery)(fitted(kind))
    for analysis in ogive.choose_model, ogive.item_fit, ogive.person_fit:
        with pytest.raises(ogive.ModelError, match="one trait"):
            analysis(fitted(kind))
    with pytest.raises(ogive.ModelError, match="Cut scores need one trait"):
        ogive.apa(fitted(kind), cuts=[0])
