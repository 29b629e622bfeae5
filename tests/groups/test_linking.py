"""Links, equating tables and banks, against sirt, brute force and simulation."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import brentq, minimize
from scipy.special import expit

import ogive
from ogive import DataWarning, ModelError
from ogive.cli.app import main

METHODS = ["stocking-lord", "haebara", "mean-mean", "mean-sigma"]
SIRT = json.loads((Path(__file__).parents[1] / "reference" / "linking.json").read_text())
OLD, NEW = (pd.DataFrame(SIRT[form]).set_index("item") for form in ("old", "new"))
THETA = np.linspace(-3, 3, 13)
model, approx = ogive.Model.from_items, pytest.approx


def steps(table):
    return table.drop(columns="b").assign(b1=table.b - 1, b2=table.b, b3=table.b + 0.7)


def rescaled(table, slope=1.2, intercept=0.5):
    return table.assign(
        a=table.a * slope, **{b: (table[b] - intercept) / slope for b in table if b[0] == "b"}
    )


def shifted(table, items, by):
    return table.assign(b=table.b + by * table.index.isin(items))


def fitted(table, seed, name="2pl", n=1000, **trait):
    return ogive.fit(ogive.simulate(model(table, **trait), n, seed), name)


def curves(table, theta):
    c = table.get("c", 0 * table.a).to_numpy()
    return c + (1 - c) * expit(table.a.to_numpy() * (np.asarray(theta)[..., None] - table.b.to_numpy()))


@pytest.fixture(scope="module")
def years():
    """Two fits with q5 to q12 in common, of which q9 became harder."""
    return fitted(shifted(OLD, ["q9"], 0.9)[4:], 2, n=2000, mean=0.5, sd=1.2), fitted(OLD[:12], 1, n=2000)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("table", "family"),
    [
        (OLD, None),
        (OLD.assign(a=OLD.a * np.resize([1, -1], 15)), None),
        (OLD.assign(c=0.2, u=0.95), None),
        (OLD.assign(s=2.5), None),
        (steps(OLD), "graded"),
        (steps(OLD), "gpcm"),
    ],
)
def test_an_exact_change_of_scale_is_recovered(table, family, method):
    old = model(table, family=family)
    found = ogive.link(model(rescaled(table)[::-1], family=family), old, method)
    assert (found.slope, found.intercept) == approx((1.2, 0.5), abs=1e-8)
    assert found.model.expected_score(THETA) == approx(old.expected_score(THETA))
    assert found.model.latent.to_numpy()[0] == approx([0.5, 1.2])
    assert not found.drifted
    assert np.isnan(found.se_slope)
    assert "theta_old = 1.200 * theta_new + 0.500" in str(found)


@pytest.mark.parametrize(("name", "expected"), SIRT["rasch"].items())
def test_rasch_constants_match_sirt(name, expected):
    new, old = (model(each.assign(a=1.0)) for each in (NEW, OLD))
    found = ogive.link(new, old, name, theta=np.linspace(-4, 4, 100))
    assert found.slope == 1
    assert found.intercept == approx(expected, abs=1e-4)


def test_haebara_is_close_to_sirts_which_fits_joint_item_parameters():
    found = ogive.link(model(NEW), model(OLD), "haebara")
    assert {"slope": found.slope, "intercept": found.intercept} == approx(SIRT["haebara"], abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_constants_match_brute_force(method):
    new, old, theta = NEW.assign(c=0.15), OLD.assign(c=0.17), np.linspace(-8, 8, 801)

    def loss(x):
        gaps = curves(new, (theta - x[1]) / x[0]) - curves(old, theta)
        return np.exp(-(theta**2) / 2) @ ((gaps**2).sum(1) if method == "haebara" else gaps.sum(1) ** 2)

    if method.startswith("mean"):
        slope = new.a.mean() / old.a.mean() if method == "mean-mean" else old.b.std() / new.b.std()
        expected = slope, old.b.mean() - slope * new.b.mean()
    else:
        expected = minimize(loss, [1, 0], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12}).x
    found = ogive.link(model(new), model(old), method)
    assert (found.slope, found.intercept) == approx(tuple(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "method"), [("2pl", "haebara"), ("2pl", "mean-sigma"), ("1pl", "sl"), ("gpcm", "sl")]
)
def test_standard_errors_match_differences_of_the_link_itself(name, method):
    table, family = (steps(OLD[:3]), name) if name == "gpcm" else (OLD[2:7], None)
    fit = fitted(table, 3, name, family=family)
    old, covariance = (
        model(rescaled(fit.model.items.filter(regex=r"^(a|b\d?)$")), family=family),
        fit.covariance(),
    )
    values, rises = fit.model.items.filter(regex=r"^(a|b\d?)$"), []
    cells = [cell for cell in covariance.index if name != "1pl" or cell[1] != "a" or cell[0] == "q3"]
    for item, parameter in cells:
        nudged = values.copy()
        nudged.loc[slice(None) if (name, parameter) == ("1pl", "a") else item, parameter] += 1e-5
        found = ogive.link(model(nudged, family=family), old, method)
        rises.append([(found.slope - 1 / 1.2) / 1e-5, (found.intercept + 0.5 / 1.2) / 1e-5])
    expected = np.sqrt(np.diag(np.transpose(rises) @ covariance.loc[cells, cells].to_numpy() @ rises))
    found = ogive.link(fit, old, method)
    assert (found.se_slope, found.se_intercept) == approx(tuple(expected), rel=1e-3)
    assert "The old form is a Model" in " ".join(found.notes)


@pytest.mark.filterwarnings("ignore::ogive.DataWarning")
def test_errors_and_drift_tests_hold_their_level():
    links = [
        ogive.link(fitted(OLD[2:10], 2 * seed, mean=0.5, sd=1.2), fitted(OLD[2:10], 2 * seed + 1))
        for seed in range(30)
    ]
    z = [[(each.slope - 1.2) / each.se_slope, (each.intercept - 0.5) / each.se_intercept] for each in links]
    assert np.sqrt(np.mean(np.square(z))) == approx(1, abs=0.25)
    assert np.mean([each.drift["stat"] for each in links]) == approx(2, abs=0.4)


def test_drifted_anchors_do_not_hide_one_another():
    bad = ("q3", "q7", "q8", "q13")
    new, old = model(rescaled(shifted(OLD, bad, 0.8))), model(OLD)
    with pytest.warns(DataWarning, match=r"4 anchors drifted.*1\.200 \* theta_new \+ 0\.500"):
        kept = ogive.link(new, old, keep_drifted=True)
    with pytest.warns(DataWarning, match=f"leave out what drifted.*{kept.intercept:.3f}"):
        dropped = ogive.link(new, old)
    assert kept.drifted == dropped.drifted == bad
    assert kept.intercept < 0.35
    assert (dropped.slope, dropped.intercept) == approx((1.2, 0.5))
    assert dropped.anchors == tuple(OLD.index.drop(list(bad)))


def test_different_items_under_the_same_names_are_noticed():
    others = OLD.assign(b=np.random.default_rng(0).normal(size=15))
    with pytest.warns(DataWarning, match="drifted"), pytest.warns(DataWarning, match="agree poorly"):
        ogive.link(model(others), model(OLD))


def test_unfit_items_stay_out():
    new = rescaled(OLD)
    new.loc["q1"], new.loc["q2", "a"], new.loc["q3", "a"] = (0.02, 90), -1.0, 30
    new = replace(model(new), status=("ok", "ok", "runaway slope: beyond 10", *["ok"] * 12))
    found = ogive.link(new, model(OLD), "mean-sigma")
    assert (found.slope, found.intercept) == approx((1.2, 0.5))
    assert found.drift["status"].tolist()[:3] == [
        "flat in the new form",
        "it runs the other way in one form",
        "a runaway slope in the new form",
    ]


def test_copies_constants_and_other_scorings_stay_out():
    answers = ogive.simulate(model(steps(OLD[:7]), family="graded"), 800)
    changed = answers.assign(q2=answers.q1, q3=1, q4=answers.q4.clip(upper=2), q5=3 - answers.q5)
    new = ogive.fit(ogive.read(changed, reverse=["q5"]))
    status = ogive.link(new, ogive.fit(answers)).drift["status"]
    for item, why in {
        "q2": "copy",
        "q3": "no estimates",
        "q4": "categories",
        "q5": "score differently",
    }.items():
        assert why in status[item]


def test_different_families_compare_only_by_their_curves():
    new, old = model(rescaled(OLD).assign(c=1e-9)), model(OLD)
    assert ogive.link(new, old).slope == approx(1.2)
    with pytest.raises(ModelError, match="model differs"):
        ogive.link(new, old, "mean/mean")


def test_opposite_traits_get_a_negative_slope():
    with pytest.warns(DataWarning, match="opposite"):
        found = ogive.link(model(rescaled(OLD, -1.2)), model(OLD))
    assert (found.slope, found.intercept) == approx((-1.2, 0.5))
    assert found.model.latent.to_numpy()[0] == approx([0.5, 1.2])


@pytest.mark.parametrize("density", ["ramsay", "davidian-4", "histogram"])
def test_a_shaped_trait_moves_with_its_items(density):
    fit = ogive.fit(ogive.simulate(model(OLD), 600), density=density)
    moved = ogive.link(fit, model(rescaled(fit.items[["a", "b"]], 1 / 1.2, -0.5 / 1.2))).model
    theta = np.linspace(-8, 8, 3201)
    heights = moved.density(theta) / moved.density(theta).sum()
    assert heights @ theta == approx(0.5, abs=0.01)
    assert (heights @ (theta - 0.5) ** 2) ** 0.5 == approx(1.2, abs=0.01)


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        (OLD.rename("x{}".format), {}, "share no item"),
        (OLD[:1], {}, "Only q1"),
        (OLD.assign(b=-OLD.b), {}, "hard in one form are easy in the other"),
        (OLD.assign(b=0.3), {"method": "mean-sigma"}, "all have one b"),
        (OLD, {"method": "median"}, "no linking method"),
        (OLD, {"theta": [0, 1], "weights": [1]}, "as many numbers"),
    ],
)
def test_refusals(new, options, message):
    with pytest.raises(ModelError, match=message):
        ogive.link(model(new), model(OLD), **options)


def test_true_scores_match_root_finding():
    new, old = OLD[4:].assign(c=0.25), OLD[:9].assign(c=0.25)
    table = ogive.equate(model(rescaled(new)), model(old))
    for total in range(3, 11):
        theta = brentq(lambda at, total=total: curves(new, at).sum() - total, -30, 30)
        assert table.loc[total].tolist()[:2] == approx([theta, curves(old, theta).sum()], abs=1e-6)
    assert table["equivalent"][[0, 1, 2, 11]].tolist() == approx([0, 9 / 11, 18 / 11, 9])


def test_observed_scores_match_a_sum_over_all_patterns():
    new, old, theta = OLD[3:10].assign(c=0.2), OLD[:6].assign(c=0.2), np.linspace(-10, 10, 801)
    mixture = 0.3 * np.exp(-(((theta - 0.5) / 1.2) ** 2) / 2) / 1.2 + 0.7 * np.exp(-(theta**2) / 2)

    def shares(table):
        patterns, p = np.array(list(product([0, 1], repeat=len(table)))), curves(table, theta)
        chances = np.where(patterns[:, None], p, 1 - p).prod(axis=2) @ mixture / mixture.sum()
        return np.bincount(patterns.sum(axis=1), chances)

    ranks = shares(new).cumsum() - shares(new) / 2
    expected = np.interp(ranks, np.append(0, shares(old).cumsum()), np.arange(8) - 0.5)
    table = ogive.equate(model(rescaled(new)), model(old), "observed-score", weight=0.3)
    assert table["equivalent"].to_numpy() == approx(expected, abs=1e-6)
    assert table["percentile"].to_numpy() == approx(100 * ranks, abs=1e-6)


@pytest.mark.parametrize("method", ["true-score", "observed-score"])
@pytest.mark.parametrize(
    "form",
    [model(steps(OLD), family="graded"), model(pd.concat([OLD] * 12, ignore_index=True).assign(c=0.3))],
)
def test_a_form_equates_to_itself(form, method):
    table = ogive.equate(form, form, method)
    assert table["equivalent"].to_numpy() == approx(table.index, abs=1e-6)


def test_unlinked_scales_are_never_combined():
    new, old = model(rescaled(OLD[4:])), model(OLD[:9])
    for call in lambda: ogive.equate(new, old, link=False), lambda: ogive.bank(old, new):
        with pytest.raises(ModelError, match="not on the old form's scale"):
            call()
    with pytest.raises(ModelError, match="link=False"):
        ogive.equate(ogive.fit(ogive.simulate(model(OLD[9:]), 500), "rasch"), old)
    with pytest.warns(ogive.DataWarning, match="share no item"):
        ogive.equate(model(OLD[9:]), old)
    assert "not linked" in ogive.equate(model(OLD[9:]), old, link=False).attrs["link"]
    with pytest.raises(ModelError, match="Reverse or leave out q1"):
        ogive.equate(model(OLD[:3].assign(a=[-2, 1, 1])), model(OLD[3:]), link=False)


def despite_drift(*arguments):
    with pytest.warns(DataWarning, match="leave out what drifted"):
        return ogive.link(*arguments)


def test_a_bank_keeps_old_values_and_adds_new_items(years, tmp_path):
    new, old = years
    for later in despite_drift(new, old), ogive.fit(new.data, anchors=old):
        ogive.bank(old, later).save(tmp_path / "bank.json")
        items = ogive.load(tmp_path / "bank.json").items[["a", "b"]]
        expected = pd.concat([old.model.items, later.model.items[-3:]])[["a", "b"]]
        pd.testing.assert_frame_equal(items, expected)


def test_stability_of_groups_and_of_halves(years):
    both = ogive.stack({"2025": years[1].data, "2026": years[0].data})
    found = ogive.stability(both)
    assert found.flagged == ("q9",)
    assert found.link.slope == approx(despite_drift(*years).slope, abs=1e-3)
    patterns = ogive.simulate(model(OLD[2:8]), 1001).value_counts().reset_index()
    halves = ogive.stability(ogive.read(patterns, counts="count"), "rasch")
    assert [each.n_persons for each in halves.fits] == [500, 501]
    assert halves.link.slope == 1
    with pytest.raises(ModelError, match="Name two"):
        ogive.stability(both, groups=[2025, 2027])


def test_figures_show_the_tables(years):
    found, (left, right) = despite_drift(*years), Figure().subplots(1, 2)
    ogive.plot.linking(found, ax=left)
    assert left.lines[2].get_xydata() == approx(found.drift.loc[["q9"], ["b_old", "b_new"]].to_numpy())
    assert "q9" in [text.get_text() for text in left.texts]
    table = ogive.equate(found, years[1])
    ogive.plot.equating(table, ax=right)
    assert right.lines[0].get_ydata() == approx(table["equivalent"].to_numpy())


def test_commands(years, tmp_path, capsys):
    new, old, out = (str(tmp_path / name) for name in ("new.json", "old.json", "out.json"))
    years[0].model.save(new)
    years[1].model.save(old)
    assert main(["link", new, old, "--method", "haebara", "--out", out, "--json"]) == 0
    record, found = json.loads(capsys.readouterr().out), despite_drift(new, old, "haebara")
    assert (record["slope"], record["drifted"], record["se_slope"]) == (found.slope, ["q9"], None)
    assert ogive.load(out).slopes == approx(found.model.slopes)
    assert main(["link", new, old, "--equate", "observed-score"]) == 0
    assert capsys.readouterr().out.startswith("total,percentile,equivalent,rounded\n0,")
    assert main(["link", new, old, "--out", old]) == 2
    assert ogive.load(old).names == years[1].model.names
    assert main(["stability", "example:checklist", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["correlations"]["b"] > 0.9
