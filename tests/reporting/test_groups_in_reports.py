"""The comparison of groups, and reports on fits with versions or anchors. All data are simulated."""

import json
import re
import shlex
import warnings
import zipfile
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit

import ogive
from ogive import plot
from ogive.cli.app import main
from ogive.diagnostics.checks.normal_trait import with_shape
from ogive.display.document import Paragraph, Table, plain
from ogive.errors import ModelError, OgiveWarning
from ogive.reporting import groups as comparing
from ogive.reporting.sections import groups, items, provenance
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.summary import Summary
from ogive.reporting.writers.explorer import explorer_data


def simulated(sizes, shift=1.2):
    """The first item is harder by `shift` in the last group, whose mean is 0.5."""
    random = np.random.default_rng(4)
    labels = np.repeat(list(sizes), list(sizes.values()))
    focal = labels == labels[-1]
    gaps = (random.normal(size=len(labels)) + 0.5 * focal)[:, None] - np.linspace(-0.5, 1, 8)
    gaps[:, 0] -= shift * focal
    answers = (random.random(gaps.shape) < expit(1.4 * gaps)).astype(int)
    return pd.DataFrame(answers, columns=[f"q{n}" for n in range(1, 9)]).assign(g=labels)


def fitted(frame, **options):
    return ogive.fit(ogive.read(frame, group="g"), **options)


def said(fit):
    return ogive.apa(fit).replace("\N{MINUS SIGN}", "-")


@pytest.fixture(scope="module")
def frame():
    return simulated({"a": 700, "b": 600})


@pytest.fixture(scope="module")
def freed(frame):
    return fitted(frame, free=["q1"])


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(Analysis, "charts", {})


def test_the_text_quotes_an_independent_refit(frame, freed):
    text, table = said(fitted(frame)), freed.items
    mean, lower, upper = freed.intervals().loc[("trait in b", "mean"), ["estimate", "lower", "upper"]]
    assert f"set free, the mean of b was {mean:.2f}, 95% CI [{lower:.2f}, {upper:.2f}]" in text
    theta = np.random.default_rng(0).normal(*freed.latent.loc["b", ["mean", "sd"]], 200_000)
    first, second = (expit(row.a * (theta - row.b)) for row in table.loc[["q1 [a]", "q1 [b]"]].itertuples())
    points = re.search(r"lowered the expected total of b by ([\d.]+) points out of 8", text)[1]
    assert float(points) == pytest.approx((first - second).mean(), abs=0.006)
    for words in "favored a on q1.", "(scalar invariance) were rejected", "Meade, A. W.", "Meredith, W.":
        assert words in text


def test_analyze_writes_the_comparison_and_its_next_step_runs(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    charts = Analysis.charts.func
    wanted = "dif_effects", "group_curves", "group_expected_score", "linking"
    monkeypatch.setattr(Analysis, "charts", property(lambda self: {key: charts(self)[key] for key in wanted}))
    frame.replace({"g": {"b": "b<i>$x"}}).to_csv("in.csv", index=False)
    main(["analyze", "in.csv", "--group", "g", "--out", "out", "--reports", "html,docx,md,tex"])
    assert "1 of 8 tested items (q1)" in capsys.readouterr().out
    assert pd.read_csv("out/dif.csv").query("flagged")["item"].tolist() == ["q1"]
    record = json.loads((tmp_path / "out/results.json").read_text())["groups"]
    assert [row["n"] for row in record["latent"]] == [700, 600]
    assert record["dif"]["flagged"] == ["q1"]
    texts = [(tmp_path / f"out/report.{suffix}").read_text("utf-8") for suffix in ("html", "md", "tex")]
    with zipfile.ZipFile("out/report.docx") as archive:
        texts.append(archive.read("word/document.xml").decode())
    for text in texts:
        assert "b<i>" not in text
        assert all(words in text for words in ("Tests of Differential Item", "Figure 4", "What to Do Next"))
    step = re.search(r"ogive (analyze .*--free.*)", texts[1])[1]
    main([*shlex.split(step), "--out", "next", "--reports", "none"])
    assert "q1 [a]" in (tmp_path / "next/items.csv").read_text()


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("sizes", "limits", "expected"),
    [
        ({"a": 8, "b": 500, "c": 450}, {}, ["left out a,", "tests was therefore b", "favored b on q1"]),
        ({"a": 400, "b": 20}, {}, ["need two groups of at least 30"]),
        (dict.fromkeys("abcdefg", 60), {"MOST_GROUPS": 6}, ["up to 6 groups", "seven groups of g ranged"]),
        (
            {"a": 500, "b": 500},
            {"_MOST_BY_MODEL": (0, 0), "_MOST_REFITTED": (0, 0)},
            ["Haenszel", "too large"],
        ),
    ],
)
def test_what_cannot_be_done_is_said(sizes, limits, expected, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(comparing, name, value)
    fit = fitted(simulated(sizes))
    parts = list(groups.section(Analysis(Summary(fit))))
    text = said(fit) + " ".join(plain(part.text) for part in parts if isinstance(part, Paragraph))
    assert [words for words in expected if words not in text] == []
    assert next(part for part in parts if isinstance(part, Table)).frame["n"].tolist() == list(sizes.values())


def test_a_group_without_variance_gets_no_interval(frame):
    flat = frame.copy()
    flat.loc[flat["g"] == "b", "q1":"q8"] = np.tile([[1, 0] * 4, [0, 1] * 4], (300, 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OgiveWarning)
        fit = fitted(flat, model="rasch")
    groups = Summary(fit).groups
    assert groups.collapsed == ["b"]
    assert groups.traits.loc["b", ["mean_lower", "sd_lower"]].isna().all()
    with pytest.raises(ModelError, match="too few or too alike"):
        with_shape(fit)


def test_versions_count_once(frame, freed):
    analysis, own = Analysis(Summary(freed)), freed.items.drop("q1 [b]")
    text = said(freed)
    assert "1,300 respondents to eight items" in text
    assert "its own parameters for q1" in text
    assert "missing" not in text
    assert analysis.classical.alpha == ogive.classical(frame.drop(columns="g")).alpha
    assert "free=['q1']" in list(provenance.reproduction(analysis))[-1].text

    def information(theta):
        chances = expit(own["a"].to_numpy() * (np.c_[theta] - own["b"].to_numpy()))
        return chances * (1 - chances) @ own["a"] ** 2

    line = plot.information(freed).axes[0].lines[0]
    assert_allclose(line.get_ydata(), information(line.get_xdata()))
    assert_allclose(analysis.summary.precision["se"], information(np.arange(-2, 3)) ** -0.5)
    page = explorer_data(freed)
    total = sum(np.frombuffer(b64decode(item["information"]), "<f4") for item in page["items"])
    assert_allclose(total + page["otherInformation"], information(page["theta"]), rtol=1e-5)
    assert plot.score_against_total(freed).axes[0].get_xlabel() == "Total score"


def test_groups_on_separate_scales_are_not_compared(frame):
    text = said(fitted(frame, invariance="metric"))
    assert "means were not compared" in text
    assert "had a mean of" not in text


def test_anchors_are_marked_and_set_the_scale(frame):
    old, new = (own.drop(columns="g") for _, own in frame.groupby("g"))
    fit = ogive.fit(new, anchors=ogive.fit(old[["q3", "q4", "q5", "q6"]]))
    text, analysis = said(fit), Analysis(Summary(fit))
    assert "four anchor items (q3, q4, q5, and q6)" in text
    assert f"The trait's mean was {fit.latent['mean'].iloc[0]:.2f}" in text
    assert "mean at 0" not in text
    assert [plain(items.table(analysis).formats["item"](name)) for name in ("q2", "q3")] == ["q2", "q3a"]
    assert "anchors=your_anchors" in list(provenance.reproduction(analysis))[-1].text
    assert "q3\N{DAGGER}" in [each.get_text() for each in plot.estimates(fit).axes[0].texts]


def test_the_figures_draw_the_estimates(frame, freed):
    table = freed.items
    ax = Figure().subplots()
    plot.group_curves(freed, ax=ax)
    theta = ax.lines[0].get_xdata()
    curves = [expit(row.a * (theta - row.b)) for row in table.loc[["q1 [a]", "q1 [b]"]].itertuples()]
    assert_allclose([line.get_ydata() for line in ax.lines[:2]], curves)
    below = plot.group_expected_score(freed).axes[1]
    assert_allclose(below.lines[1].get_ydata(), curves[1] - curves[0], atol=1e-12)
    dif = ogive.dif_analysis(ogive.read(frame, group="g"))
    marks = [line for line in plot.dif_effects(dif).axes[0].lines if line.get_gid() == "effects"]
    assert_allclose(marks[1].get_xdata(), dif.items.loc[["q1"], "effect"])
    assert len(marks[0].get_xdata()) == 7
    with pytest.raises(ModelError, match="curves coincide"):
        plot.group_curves(fitted(frame))
    with pytest.raises(ModelError, match="dif_analysis"):
        plot.dif_effects(freed)
