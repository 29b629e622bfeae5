import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import false_discovery_control

import ogive
from ogive.cli.app import main
from ogive.groups.dif.purification import MOST_ROUNDS, purified

MIRT = json.loads((Path(__file__).parents[1] / "reference/mirt/dif.json").read_text())


def simulated(seed=0, n=600, items=8, shifted=1, steps=1, groups=2, shift=0.6, stretch=1.0, guess=0.0):
    """Graded answers. The last group is 0.5 SD lower, and finds the first items harder by `shift`."""
    random = np.random.default_rng(seed)
    group = np.arange(n * groups) % groups
    last = group == groups - 1
    a, b = random.uniform(0.6, 2.2, items), random.uniform(-1.5, 1.5, items)
    differs = np.outer(last, np.arange(items) < shifted)
    theta = random.normal(-0.5 * last)[:, None]
    draws = random.random(differs.shape)
    answers = sum(
        draws < guess + (1 - guess) * expit(a * stretch**differs * (theta - b - shift * differs - step))
        for step in np.arange(steps) - (steps - 1) / 2
    )
    return pd.DataFrame(answers).add_prefix("q").assign(g=np.array(list("abc"))[group])


def grouped(frame, **options):
    return ogive.read(frame, group="g", **options)


def wald_of_first_item(data):
    fit = ogive.fit(data, free="q0")
    gap = fit.slope_intercept()[["a", "d"]].iloc[:2].diff().iloc[1].to_numpy()
    contrast = np.hstack([-np.eye(2), np.eye(2)])
    covariance = contrast @ fit.covariance("intercept").to_numpy()[:4, :4] @ contrast.T
    return gap @ np.linalg.solve(covariance, gap)


def real(folder, name):
    if name.startswith("verbal"):
        frame = pd.read_csv(folder / "verbal_aggression.csv")
        items = frame.filter(regex="^S")
        return grouped((items if "graded" in name else items.clip(upper=1)).assign(g=frame.gender))
    if name.startswith("bfi"):
        frame = pd.read_csv(folder / "bfi.csv")
        group = frame.education if "education" in name else frame.gender
        return grouped(frame.filter(regex="^N").assign(g=group).dropna(subset="g"))
    frame = pd.read_csv(folder / "timss2011.csv.gz")
    return grouped(frame.filter(regex="^M|female").rename(columns={"female": "g"}))


@pytest.mark.parametrize("name", MIRT)
def test_likelihood_ratios_match_r_mirt(real_data, name):
    data, expected = real(real_data, name), MIRT[name]
    model = {"verbal/rasch": "rasch", "bfi/education": "gpcm"}.get(name, "2pl")
    anchors = [item for item in data.items if item not in expected["free"]]
    table = ogive.dif(data, model, anchors=anchors, priors="none")
    assert table.stat[list(expected["stat"])].to_dict() == pytest.approx(expected["stat"], abs=0.05)


@pytest.mark.parametrize(
    ("model", "steps", "df"),
    [
        ("2pl", 1, 4),
        ("rasch", 1, 2),
        ("1pl", 1, 2),
        ("3pl", 1, 4),
        ("graded", 2, 6),
        ("gpcm", 2, 6),
        ("pcm", 2, 4),
        ("rsm", 2, 2),
        ("nominal", 2, 8),
        ({"q0": "gpcm", "q1": "nominal"}, 2, 6),
    ],
)
def test_statistics_equal_those_of_separate_fits(model, steps, df):
    frame = simulated(n=400, items=6, steps=steps, groups=3, guess=0.15 * (model == "3pl"))
    frame.iloc[::7, 0] = frame.iloc[::5, 3] = np.nan
    data = grouped(frame)
    result = ogive.dif_analysis(data, model, reference="b", purify=False)
    fits = [
        ogive.fit(data, "auto" if model == "2pl" else model, reference="b", free=free)
        for free in (
            (),
            {"d": "q0"},
            dict.fromkeys("d" if model in ("rasch", "1pl", "pcm", "rsm") else "ad", "q0"),
        )
    ]
    shared, shifted, free = (2 * each.estimation.solution.point.objective for each in fits)
    row = result.items.loc["q0"]
    assert row.df == df == fits[2].n_params - fits[0].n_params
    assert (row.stat, row.stat_uniform) == pytest.approx((free - shared, shifted - shared), abs=0.01)
    assert result.curves([0.0, 1.0]).shape == (2, 18)


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"weights": "w", "cluster": "school"}])
def test_wald_uses_the_covariance_of_the_fit_with_the_item_free(design):
    frame = simulated()
    columns = {"w": np.random.default_rng(1).lognormal(0, 0.6, len(frame)), "school": frame.index // 20}
    data = grouped(frame.assign(**{name: columns[name] for name in design.values()}), **design)
    result = ogive.dif_analysis(data, method="lr" if design else "wald", purify=False)
    assert result.items.stat["q0"] == pytest.approx(wald_of_first_item(data), abs=0.05)
    assert result.method == "wald"
    assert any("sandwich" in note for note in result.notes) == bool(design)


def test_wald_on_a_long_test_needs_only_the_studied_items_information_anew():
    data = grouped(simulated(n=300, items=80))
    stat = ogive.dif(data, method="wald", purify=False).stat["q0"]
    assert stat == pytest.approx(wald_of_first_item(data), abs=0.05)


def test_defaults_find_shifted_items_and_spare_clean_ones():
    flags = np.array([ogive.dif(grouped(simulated(seed, 1000, 10, 2))).flagged for seed in range(15)])
    assert flags[:, :2].mean() > 0.85
    assert flags[:, 2:].mean() < 0.05


@pytest.mark.parametrize("method", ["lr", "wald", "mh", "logistic"])
def test_every_method_names_the_item_and_the_group_it_favours(method):
    data = grouped(simulated(n=1500, items=12, groups=3, shift=-1))
    result = ogive.dif_analysis(data, method=method)
    row = result.items.loc["q0"]
    assert (row.flagged, row.favours, row.anchor, result.settled) == (True, "c", False, True)
    assert result.items.p_adjusted.to_numpy() == pytest.approx(false_discovery_control(result.items.p))
    assert result.test_effect.signed["c"] == pytest.approx(
        result.items.effect[list(result.flagged)].sum(), abs=0.03
    )
    assert "of 12 tested items: q0" in str(result)


def test_effects_are_mean_gaps_between_the_curves():
    result = ogive.dif_analysis(grouped(simulated(n=3000, shift=0, stretch=0.3)))
    mean, sd = result.fit.latent.loc["b", ["mean", "sd"]]
    curves = result.curves(np.random.default_rng(0).normal(mean, sd, 100_000))
    gap, row = curves["b", "q0"] - curves["a", "q0"], result.items.loc["q0"]
    assert row.kind == "non-uniform"
    assert (row.effect, row.effect_unsigned) == pytest.approx((gap.mean(), gap.abs().mean()), abs=0.002)
    assert result.test_effect.unsigned["b"] == pytest.approx(gap.abs().mean(), abs=0.002)


def test_a_significant_but_tiny_effect_is_not_flagged():
    row = ogive.dif(grouped(simulated(n=50_000, shift=0.1))).loc["q0"]
    assert row.p_adjusted < 0.001
    assert not row.flagged


@pytest.mark.parametrize("method", ["lr", "wald", "mh", "logistic"])
@pytest.mark.parametrize(("absent", "reference"), ["ba", "ab"])
def test_an_item_that_one_of_three_groups_lacks_is_tested_in_the_others(method, absent, reference):
    frame = simulated(groups=3, n=400, shift=1)
    options = {"method": method, "reference": reference, "anchors": "q1:q7"}
    result = ogive.dif_analysis(grouped(frame.assign(q0=frame.q0.mask(frame.g == absent))), **options)
    found, two = result.items.loc["q0"], ogive.dif(grouped(frame[frame.g != absent]), **options).loc["q0"]
    assert (found.status, found.flagged, found.favours, found.df) == ("ok", True, reference, two.df)
    # The third group still helps to estimate the anchors.
    close = 0.05 if method in ("lr", "wald") else 1e-6
    assert [found.stat, found.effect] == pytest.approx([two.stat, two.effect], rel=close)
    assert result.items.df["q1"] == 2 * two.df
    assert f"q0: no answers in group {absent}, so the other groups are compared." in result.notes
    assert result.test_effect.signed["c"] < -0.1


def test_items_that_a_group_lacks_are_not_testable_and_leave_the_others_alone():
    frame = simulated(steps=2, items=10)
    focal = frame.g == "b"
    spoilt = frame.assign(q7=frame.q7.mask(focal, 0), q8=frame.q8.mask(focal & (frame.q8 == 1), 0), q9=1)
    result = ogive.dif_analysis(grouped(spoilt))
    clean = ogive.dif(grouped(frame.drop(columns=["q7", "q8", "q9"])))
    assert result.items.status.iloc[7:].str.startswith("not testable").all()
    assert result.items.status["q8"] == "not testable: nobody in group b answered 1"
    assert result.items.stat.iloc[:7].to_numpy() == pytest.approx(clean.stat, abs=0.01)
    assert result.anchors == tuple(clean.index[clean.anchor])
    assert np.isfinite(result.test_effect.signed["b"])
    unasked = ogive.dif(grouped(frame.assign(q9=frame.q9.mask(focal))))
    assert unasked.status["q9"] == "not testable: no answers in group b"
    assert list(unasked.index[unasked.flagged]) == ["q0"]


@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
@pytest.mark.parametrize("seed", range(4))
def test_small_samples_give_no_negative_or_missing_statistic(seed):
    table = ogive.dif(grouped(simulated(seed, n=30, items=6, shifted=0)))
    tested = table[~table.status.str.contains("nobody")]
    assert (tested[["stat", "stat_uniform", "stat_nonuniform"]] >= 0).all(axis=None)
    assert not table.flagged.any()


def test_identical_groups_give_zero_whatever_the_priors():
    frame = simulated(n=150, shifted=0, guess=0.2)
    data = grouped(pd.concat([frame.assign(g="a"), frame.assign(g="b")], ignore_index=True))
    assert ogive.dif(data, "3pl", priors="weak").stat.max() < 0.01


@pytest.mark.filterwarnings("ignore::ogive.ConvergenceWarning")
def test_a_group_too_small_for_any_test_is_named():
    frame = simulated(n=100)
    frame.loc[0, "g"] = "typo"
    with pytest.raises(ogive.DataError, match="nobody in group typo"):
        ogive.dif(grouped(frame))


def test_a_sole_anchor_is_not_testable():
    result = ogive.dif_analysis(grouped(simulated()), anchors="q5")
    assert (result.anchors, result.rounds) == (("q5",), 1)
    assert list(result.items.index[result.items.p.isna()]) == ["q5"]
    assert len(result.fit.items) == 15


def flagging(rule, names):
    return lambda anchors: pd.DataFrame(
        {"flagged": [name in rule(anchors) for name in names], "p": 0.0, "stat": 1.0}, names
    )


def test_purification_ends_with_anchors_whatever_the_tests_say():
    names = list(range(40))
    everything = purified(flagging(lambda anchors: names, names), set(names))
    assert len(everything.anchors) == 20
    cycle = purified(flagging(lambda anchors: {0} if 0 in anchors else {1}, names), set(names))
    assert (cycle.anchors, cycle.settled) == (set(names[2:]), False)
    endless = purified(flagging(lambda anchors: range(min(anchors) + 1), names), set(names))
    assert (endless.rounds, endless.settled) == (MOST_ROUNDS, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sibtest"}, "not known"),
        ({"reference": "z"}, "z.* is not known"),
        ({"anchors": []}, "at least one"),
        ({"anchors": "q99"}, "q99"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"density": "ramsay"}, "no `density`"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ogive.OgiveError, match=message):
        ogive.dif(grouped(simulated(n=50)), **options)


def test_the_command(tmp_path, capsys):
    frame, path = simulated(shift=1), str(tmp_path / "answers.csv")
    frame.to_csv(path, index=False)
    assert main(["dif", path, "--group", "g", "--reference", "b", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    expected = ogive.dif(grouped(frame), reference="b")
    assert [row["effect"] for row in record["items"]] == pytest.approx(list(expected.effect))
    assert main(["dif", path, "--group", "g", "--method", "mh", "--anchors", "q3:q7"]) == 0
    assert "on 5 anchors" in capsys.readouterr().out
    assert main(["dif", path, "--items", "q*"]) == 2
    assert "no groups" in capsys.readouterr().err
