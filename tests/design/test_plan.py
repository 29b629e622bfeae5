import json
import warnings

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import ogive
from ogive.cli.app import main
from ogive.data.examples import CHECKLIST

ITEMS = pd.DataFrame(CHECKLIST, ["a", "b"]).T
MODEL = ogive.Model.from_items(ITEMS)
RARE = pd.DataFrame(
    {"a": [1.5, 1.2, 1.0, 1.4, 1.1], "b1": [-1, -0.5, 0, 3.8, -1], "b2": [0, -0.45, 1, None, 4.5]},
    list("vwxyz"),
)


def fitted_alone(plan, n, replication, model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.OgiveWarning)
        return ogive.fit(plan.answers(n, replication), model)


def assert_equals_fit(plan, n, model):
    """Within 1% of each fit's own standard error."""
    fits = []
    for replication, row in plan.estimates(n).iterrows():
        fits.append(fitted_alone(plan, n, replication, model))
        alone = fits[-1].intervals().reindex(row.index)
        assert (row.isna() == alone["estimate"].isna()).all()
        assert not ((row - alone["estimate"]).abs() > 0.01 * alone["se"].fillna(0.1)).any()
        assert plan.study.runs[n].bic[replication] == pytest.approx(fits[-1].bic, abs=0.02)
    return fits


def test_checklist():
    plan = ogive.plan(MODEL, [200])
    assert isinstance(plan, pd.DataFrame)
    assert plan.index.names == ["n", "item", "parameter"]
    row, slopes = plan.loc[(200, "overwhelmed", "a")], plan.estimates(200)["overwhelmed", "a"]
    # Twice the Monte Carlo error of each quantile in 500 samples.
    assert row["lower"] == pytest.approx(1.3, abs=0.1)
    assert row["upper"] == pytest.approx(3.5, abs=0.4)
    assert (row["bias"], row["sd"]) == pytest.approx((slopes.mean() - 1.9942705, slopes.std()))


@pytest.mark.parametrize(
    "family", ["rasch", "1pl", "2pl", "3pl", "4pl", "lpe", "graded", "gpcm", "pcm", "rsm"]
)
def test_replications_equal_fit(family):
    assert_equals_fit(ogive.plan(6, 400, 4, family=family, missing=0.1), 400, family)


def test_runaway_slopes_are_held_as_in_fit():
    plan = ogive.plan(MODEL, 50, 30)
    held = [bool(each.priors) for each in assert_equals_fit(plan, 50, "2pl")]
    assert 0 < np.mean(held) == plan.fits.loc[50, "stabilised"]


def test_constant_items_and_empty_categories_are_as_in_fit():
    model = ogive.Model.from_items(RARE, family="graded")
    plan = ogive.plan(model, 100, 25)
    assert_equals_fit(plan, 100, "graded")
    assert all(0 < plan.loc[(100, *cell), "estimated"] < 1 for cell in [("y", "a"), ("z", "b2"), ("w", "b1")])
    assert 0 < plan.fits.loc[100, "incomplete"] < 1


def test_only_the_seed_matters():
    with threadpool_limits(1):
        one = ogive.plan(MODEL, 200, 130)
    with threadpool_limits(3):
        assert ogive.plan(MODEL, [200], 130).equals(one)
    few = ogive.plan(MODEL, [150, 200], 5).estimates(200)
    np.testing.assert_allclose(few, one.estimates(200)[:5], atol=1e-7)
    assert not np.allclose(few, ogive.plan(MODEL, 200, 5, seed=1).estimates(200))


@pytest.mark.parametrize(
    "options",
    [
        {"family": "1pl"},
        {"family": "rsm", "categories": 3},
        {"family": "rasch", "booklets": [["item1", "item2", "item3", "item4"], ["item3", "item4", "item5"]]},
    ],
)
def test_analytic_errors_are_calibrated(options):
    plan = ogive.plan(5, 1000, 300, **options)
    assert (plan["sd"] / plan["se"]).between(0.85, 1.17).all()
    assert (plan["bias"].abs() < 0.3 * plan["sd"]).all()


def test_results_are_on_the_models_scale():
    far = ogive.Model.from_items(ITEMS.assign(a=ITEMS.a / 100, b=500 + 100 * ITEMS.b), mean=500, sd=100)
    plain, scaled = (ogive.plan(each, 200, 10) for each in (MODEL, far))
    for parameter, unit in ("a", 0.01), ("b", 100):
        ours, theirs = (
            each.xs(parameter, level="parameter")[["bias", "sd", "se"]] for each in (scaled, plain)
        )
        np.testing.assert_allclose(ours / unit, theirs, atol=1e-4)


def test_pilot_keeps_its_constraints_and_drops_constant_items():
    pilot = ogive.fit(ogive.example("checklist").assign(always=1), "rasch", fixed={"b": {"tired": -1.0}})
    plan = ogive.plan(pilot, 300, 10).loc[300]
    assert list(plan.index) == [*((name, "b") for name in list(CHECKLIST)[1:]), ("trait", "sd")]
    np.testing.assert_allclose(plan["true"], pilot.intervals()["estimate"])


def test_needed_is_a_small_size_that_simulation_confirms():
    plan = ogive.plan(6, family="rasch", se={"b": 0.2}, replications=200)
    table = plan.xs("b", level="parameter")
    assert list(plan.index.unique("n")) == [plan.needed]
    assert (table["upper"] - table["lower"]).max() <= 3.92 * 0.2
    assert 0.16 < table["se"].max() <= 0.2
    assert f"about {plan.needed} persons" in plan.paragraph


def test_bic_choices_are_those_of_fit():
    plan = ogive.plan(MODEL, 400, 16, models=["rasch", "2pl"])
    wins = [
        fitted_alone(plan, 400, r, "rasch").bic < fitted_alone(plan, 400, r, "2pl").bic for r in range(16)
    ]
    assert 0 < np.mean(wins) < 1
    assert plan.choices.loc[400].to_dict() == {"2PL": 1 - np.mean(wins), "Rasch": np.mean(wins)}


def test_the_true_model_wins_a_tie_with_itself_by_another_name():
    plan = ogive.plan(8, 100, 20, family="rasch", models=["1pl", "pcm"])
    assert list(plan.choices.loc[100]) == [1, 0, 0]
    assert "slope" not in plan.paragraph


def test_a_pilots_blanks_are_pointed_out():
    complete = ogive.simulate(MODEL, 400)
    pilot = ogive.fit(complete.mask(np.arange(400)[:, None] % 4 == np.arange(8) % 4))
    plan = ogive.plan(pilot, 300, 2)
    assert "missing=0.25" in plan.notes[-1]
    assert "no missing answers" in plan.paragraph
    for other in ogive.plan(pilot, 300, 2, missing=0.25), ogive.plan(ogive.fit(complete), 300, 2):
        assert "lacks" not in " ".join(other.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [0]}, "sample size is 0"),
        ({"sizes": []}, "empty"),
        ({"sizes": 10**6, "replications": 10**5}, "limit"),
        ({"family": "rasch"}, "number of items"),
        ({"models": 5}, "5"),
        ({"missing": 10}, "share"),
        ({"booklets": [["tired"]]}, "No booklet has restless"),
        ({"se": {"c": 0.1}}, "a and b"),
        ({"se": 1e-5}, "Even 1,000,000"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ogive.ModelError, match=message):
        ogive.plan(MODEL, **options)


def test_command_and_figure(tmp_path, capsys):
    MODEL.save(file := tmp_path / "model.json")
    words = [
        "plan",
        str(file),
        "--sizes",
        "150,300",
        "--replications",
        "10",
        "--figure",
        str(tmp_path / "p.svg"),
    ]
    assert main([*words, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert [row["sd"] for row in record["table"]] == pytest.approx(
        list(ogive.plan(MODEL, [150, 300], 10)["sd"])
    )
    assert "overwhelmed" in (tmp_path / "p.svg").read_text()
    assert main(words) == 0, "It may replace its own figure."
    (tmp_path / "p.svg").write_text("A drawing.")
    assert main(words) == 2
    assert "Give a new name" in capsys.readouterr().err


def test_half_reversed_items_keep_their_direction():
    plan = ogive.plan(ogive.Model.from_items({"a": [1.5, -1.5] * 3, "b": [0.5] * 6}), 300, 20)
    slopes = plan.xs("a", level="parameter")
    assert (slopes["lower"] * slopes["upper"] > 0).all()
    assert (plan["bias"].abs() < plan["se"]).all()


def test_a_flat_items_location_decides_nothing():
    answers = ogive.simulate(MODEL, 400)
    pilot = ogive.fit(
        pd.concat(
            [answers.assign(coin=0), answers.assign(coin=1), answers[:40].assign(coin=1)], ignore_index=True
        )
    )
    plan = ogive.plan(pilot, se=0.4, replications=10)
    assert plan.loc[(plan.needed, "coin", "b"), "se"] > 0.4
    assert "b of coin" not in plan.paragraph
    assert "coin" in plan.notes[-1]
    assert max(np.abs(ogive.plot.plan(plan, "b").axes[0].get_xlim())) < 5


def test_fixed_values_are_true_and_held():
    plan = ogive.plan(6, 300, 3, family="3pl", fixed={"c": 0.25})
    assert list(plan.index.unique("parameter")) == ["a", "b"]
    assert "priors" not in plan.paragraph
    model = plan.study.population.model
    free = ogive.plan(model, 300, 2)
    assert "Every c is 0.25" in free.notes[0]
    assert "with priors" in free.paragraph
    with pytest.raises(ogive.ModelError, match="not the true ones"):
        ogive.plan(model, 300, 2, fixed={"c": 0.1})


def test_a_truth_on_the_edge_of_its_prior_keeps_the_priors_curvature():
    plan = ogive.plan(ogive.Model.from_items(ITEMS.assign(c=[0, 0.2] * 4)), 500, 2)
    assert plan.xs("c", level="parameter")["se"].between(0.01, 0.15).all()


def test_mixed_pilot_with_groups_blanks_and_clusters():
    answers = ogive.plan(6, 500, 2, family="gpcm", categories=3, missing=0.15).answers(500, 0)
    answers.iloc[:, :2] = answers.iloc[:, :2].clip(upper=1)
    answers = answers.assign(form=["x", "y"] * 250, school=np.arange(500) // 10)
    pilot = ogive.fit(ogive.read(answers, group="form", cluster="school"))
    plan = ogive.plan(pilot, 2000, 8, group="y")
    assert plan.loc[(2000, "item5", "b2"), "true"] == pytest.approx(pilot.items.loc["item5", "b2"])
    assert (plan["bias"].abs() < 1.5 * plan["se"]).all()
    assert any("design effect" in note for note in plan.notes)
