"""Figures on awkward fits, with awkward names, in a user's own session and in a report."""

import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import ogive
from ogive import plot
from ogive.reporting.plot.lettering import shortened, width
from ogive.reporting.plot.pictures import pictures

HOSTILE = ["<script>", "=SUM(A1)", "a_b & 50%", r"$\x^$", "Größe", "数学", "bell\x07", "_url(#a)"]
OF_TWO_FORMS = {"equating", "linking"}
OF_DESIGNS = {
    "adaptive": lambda fit: ogive.simulate_adaptive(fit, 200, max_items=3),
    "mastery": lambda fit: ogive.fit(
        fit.data, q_matrix={"a": fit.model.names[::2], "b": fit.model.names[1::2]}
    ),
    "plan": lambda fit: ogive.plan(fit, [200, 400], 5),
    "short_form": lambda fit: ogive.short_form(fit, 3, 0.0),
    "survey": lambda fit: surveyed(dict.fromkeys(fit.model.names, fit.data)),
}
OF_GROUPS = {"dif_effects", "group_curves", "group_expected_score"}
ONE_PANEL = {
    "options": {"items": "q1"},
    "item_fit": {"items": "q1"},
    "categories": {"items": "q1"},
    "estimates": {"parameter": "b"},
}


def surveyed(tables):
    with ThreadPoolExecutor(1) as executor:
        return ogive.survey(tables, executor=executor)


def on_the_page(figure):
    """Whether every piece of lettering lies within the figure."""
    lettering = [text for ax in figure.axes for text in (*ax.texts, ax.xaxis.label, ax.yaxis.label)]
    page = figure.bbox.padded(1)
    corners = [text.get_window_extent().corners() for text in lettering if text.get_text()]
    return all(page.contains(*corner) for each in corners for corner in each)


def test_plot_loads_on_first_use_and_without_pyplot():
    script = (
        "import sys, ogive; assert 'matplotlib' not in sys.modules; "
        "import ogive.reporting.plot.pictures; assert 'matplotlib' not in sys.modules; "
        "figure = ogive.plot.curves(ogive.fit(ogive.example('checklist'))); "
        "assert figure._repr_png_()[0][1:4] == b'PNG'; assert 'matplotlib.pyplot' not in sys.modules; "
        "import matplotlib; assert matplotlib.get_backend(auto_select=False) is None"
    )
    subprocess.run(
        [sys.executable, "-c", "import os; os.environ.pop('MPLBACKEND', 0); " + script], check=True
    )


def test_settings_are_neither_changed_nor_heeded(binary):
    plain = pictures(binary)["information"]
    expected = plain.png(), plain.svg()
    odd = {"font.size": 30, "text.usetex": True, "axes.grid": True, "savefig.bbox": "tight"}
    with matplotlib.rc_context(odd | {"figure.autolayout": True, "xtick.labelsize": 20}):
        before = dict.copy(matplotlib.rcParams)
        chart = pictures(binary)["information"]
        assert (chart.png(), chart.svg()) == expected
        assert dict.copy(matplotlib.rcParams) == before


@pytest.mark.parametrize("name", sorted(set(plot.__all__) - OF_TWO_FORMS - OF_GROUPS))
def test_drawing_on_given_axes(binary, keyed, name):
    figure = Figure()
    ax, other = figure.subfigures(1, 1).subplots(1, 2)
    place = ax.get_position().bounds
    subject = OF_DESIGNS[name](binary) if name in OF_DESIGNS else keyed if name == "options" else binary
    assert getattr(plot, name)(subject, ax=ax, **ONE_PANEL.get(name, {})) is figure
    assert ax.has_data()
    assert not other.has_data()
    assert ax.get_position().bounds == place
    figure.savefig(BytesIO(), format="pdf")


def test_report_pictures_keep_names_as_text_and_ids_apart(answers):
    fit = ogive.fit(answers(8, 400).set_axis(HOSTILE, axis=1))
    charts, ids = pictures(fit, ogive.check(fit)), []
    assert set(charts) == set(plot.__all__) - OF_TWO_FORMS - OF_GROUPS - {
        *OF_DESIGNS,
        "categories",
        "loadings",
        "options",
    }
    for name, chart in charts.items():
        elements = list(ElementTree.fromstring(chart.svg()).iter())
        assert not {"script", "style", "metadata"} & {each.tag.partition("}")[2] for each in elements}
        own = [each.get("id") for each in elements if each.get("id")]
        used = re.findall(r'(?:href="|clip-path="url\()#([^")]+)', chart.svg())
        assert set(used) == set(own)
        ids += own
        if name in ("curves", "item_fit", "item_information", "wright_map", "estimates", "residuals"):
            written = "\n".join(each.text or "" for each in elements)
            assert all(item.replace("\x07", r"\x07") in written for item in HOSTILE)
        image = Image.open(BytesIO(chart.png()))
        assert np.allclose(image.size, np.multiply(chart.size, 200), atol=1)
        assert chart.size[0] == 6.5
        assert chart.note.endswith(".")
        assert on_the_page(chart.figure), name
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize("name", OF_DESIGNS)
def test_design_figures_keep_names_as_text(answers, name):
    fit = ogive.fit(answers(8, 400).set_axis(HOSTILE, axis=1))
    figure = getattr(plot, name)(OF_DESIGNS[name](fit))
    figure.savefig(BytesIO(), format="png")
    assert on_the_page(figure)
    if name in ("plan", "survey"):
        written = "\n".join(text.get_text() for text in figure.axes[0].texts)
        assert all(item.replace("\x07", r"\x07") in written for item in HOSTILE)


def awkward(kind, answers, graded):
    random = np.random.default_rng(2)
    if kind == "few persons":
        return ogive.fit(answers(12, 20).assign(same=1), priors="none")
    if kind == "unrelated":
        return ogive.fit(random.integers(0, 2, (150, 4)), "rasch")
    if kind == "sparse":
        data = answers(60, 600).rename(columns="A rather long name for item {} of the test".format)
        return ogive.fit(data.mask(random.random(data.shape) < 0.95))
    data = ogive.simulate(graded, 400).astype(float)
    data["w"], data["x"] = (data["w"] > 2) * 1.0, data["x"].replace(2, 1)
    data.iloc[:3] = np.nan
    return ogive.fit(ogive.read(data.assign(g=["$a", "数"] * 200), group="g"))


@pytest.mark.parametrize("kind", ["few persons", "unrelated", "sparse", "mixed"])
def test_awkward_fits_are_drawn_whole_and_without_warnings(kind, answers, graded):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.OgiveWarning)
        fit = awkward(kind, answers, graded)
        checks = ogive.check(fit)
    for name, chart in pictures(fit, checks).items():
        assert "nan" not in chart.svg().replace("xmlns", "").split("base64")[0], name
        assert chart.size[1] < 7.6, name
        assert on_the_page(chart.figure), name


def test_names_do_not_overprint_on_a_long_wright_map(long_test):
    boxes = [text.get_window_extent().padded(-2) for text in plot.wright_map(long_test).axes[0].texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_shortened_names_stay_apart():
    names = [f"How often in the last week, part {part}, did you feel like this" for part in "ab"] + ["q3"]
    short = shortened(names, 80)
    assert len(set(short)) == 3
    assert short[2] == "q3"
    assert max(map(width, short)) <= 80


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: plot.curves(fit, "q77"), "no such item"),
        (lambda fit: plot.curves(fit, []), "`items` is empty"),
        (lambda fit: plot.curves(fit, highlight="Q1"), "Did you mean 'q1'"),
        (lambda fit: plot.curves(fit, span=(2, -2)), r"such as \(-3, 3\)"),
        (lambda fit: plot.curves(fit.items), "Expected a Fit or a Model"),
        (lambda fit: plot.curves(fit, ax=Figure()), "one matplotlib Axes"),
        (lambda fit: plot.item_fit(fit.model), "needs a Fit"),
        (lambda fit: plot.scree(fit.model), "needs a Fit"),
        (lambda fit: plot.item_fit(fit, ax=Figure().subplots()), "one item's panel"),
        (lambda fit: plot.item_fit(fit, observed=fit.items), "observed_expected"),
        (lambda fit: plot.estimates(fit, ax=Figure().subplots()), "Choose among a and b"),
        (lambda fit: plot.estimates(fit, parameter="c"), "has a and b"),
        (plot.options, 'Fit the "nominal" model'),
        (lambda fit: plot.conversion(fit, "high"), "finite numbers"),
        (lambda fit: plot.conversion(fit, 1, on="sum"), '"theta" or "total"'),
        (lambda fit: plot.residuals(fit, "q1"), "No pair"),
        (lambda fit: plot.trait(fit, scores=ogive.score(fit)[:5]), "all its 800 rows"),
    ],
)
def test_refusals(binary, call, message):
    with pytest.raises(ogive.OgiveError, match=message):
        call(binary)


@pytest.mark.parametrize("name", ["credential", "chembench"])
def test_large_real_tests_stay_small(real_data, name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.OgiveWarning)
        fit = ogive.fit(real_data / f"{name}.csv")
    assert sum(len(chart.svg()) for chart in pictures(fit).values()) < 600_000
