"""Fixed-anchor calibration, on simulated data."""

import numpy as np
import pandas as pd
import pytest
from reference.marginal import base, person_logliks, quiet_fit, ratings, values_of

import ogive
from ogive import Model

ABLER = np.random.default_rng(5).normal(0.6, 1.2, 800)
TRUE = pd.DataFrame(
    {"a": np.linspace(0.8, 2, 10), "b": np.linspace(-1.5, 1.5, 10)}, [f"q{k}" for k in range(1, 11)]
)
FAMILIES = [
    *((model, base) for model in ("rasch", "1pl", "2pl", "3pl", "4pl", "lpe")),
    *((model, ratings) for model in ("graded", "gpcm", "pcm", "rsm", "nominal")),
]


def some(model, names):
    return Model.from_items(model.items.loc[names], family=next(iter(model.items.get("family", ["graded"]))))


def estimates(fit):
    return fit.model.slope_intercept()


@pytest.mark.parametrize(("model", "make"), FAMILIES)
def test_new_items_land_on_the_anchors_scale(model, make):
    old = quiet_fit(make(800, items=8).iloc[:, :5], model)
    new = make(800, items=8, theta=ABLER, seed=1, missing=0.1)
    fit = quiet_fit(new, model, anchors=old)
    assert fit.converged
    pd.testing.assert_frame_equal(estimates(fit)[:5], estimates(old), rtol=1e-9)
    assert fit.loglik == pytest.approx(
        person_logliks(new, values_of(fit), nodes=np.linspace(-14, 14, 200)).sum(), abs=0.01
    )
    assert fit.latent["mean"].item() / old.latent["sd"].item() == pytest.approx(0.6, abs=0.25)


@pytest.mark.parametrize(("model", "make"), FAMILIES)
def test_a_fit_anchored_on_itself_is_reproduced(model, make):
    table = make()
    old = quiet_fit(table, model)
    fit = quiet_fit(table, anchors=old)
    assert fit.n_params == 2
    if not old.priors:
        assert fit.loglik == pytest.approx(old.loglik, abs=0.002)
        np.testing.assert_allclose(fit.latent[["mean", "sd"]], old.latent, atol=0.002)
    assert fit.loglik > old.loglik - 0.002
    assert fit.title == old.title


@pytest.mark.parametrize(
    ("model", "make"), [each for each in FAMILIES if each[0] not in ("3pl", "4pl", "lpe")]
)
def test_some_of_its_own_anchors_reproduce_the_rest(model, make):
    table = make()
    old = quiet_fit(table, model)
    fit = quiet_fit(table.rename(columns={"q1": "new1", "q4": "new4"}), model, anchors=old)
    np.testing.assert_allclose(estimates(fit), estimates(old), atol=0.003)


@pytest.mark.parametrize("model", ["1pl", "rsm"])
def test_new_items_share_what_the_model_ties_with_the_anchors(model):
    make = base if model == "1pl" else ratings
    old = quiet_fit(make(800).iloc[:, :3], model)
    table = estimates(quiet_fit(make(800, theta=ABLER, seed=1), model, anchors=old))
    shared = (
        table[["a"]] if model == "1pl" else table.filter(regex=r"^d\d").diff(axis=1).diff(axis=1).iloc[:, 2:]
    )
    np.testing.assert_allclose(shared - shared.iloc[0], 0, atol=1e-9)


@pytest.mark.parametrize(("mean", "sd"), [(500, 100), (50, 10), (-3, 0.05)])
@pytest.mark.parametrize(
    "options", [{}, {"model": "3pl"}, {"model": "1pl"}, {"priors": "weak"}, {"density": "ramsay"}], ids=str
)
def test_the_anchors_may_be_on_any_scale(mean, sd, options):
    new, table = base(800, theta=ABLER), TRUE[::2]
    far = Model.from_items(table.assign(a=table["a"] / sd, b=table["b"] * sd + mean), mean=mean, sd=sd)
    fit, near = (quiet_fit(new, anchors=each, **options) for each in (far, Model.from_items(table)))
    assert fit.converged
    assert fit.loglik == pytest.approx(near.loglik, abs=0.01)
    assert fit.model.status == near.model.status
    np.testing.assert_allclose((fit.items["b"] - mean) / sd, near.items["b"], atol=0.01)
    np.testing.assert_allclose(fit.items["se_b"] / sd, near.items["se_b"], rtol=0.01)
    np.testing.assert_allclose(fit.latent["se_mean"] / sd, near.latent["se_mean"], rtol=0.01)


def test_a_runaway_item_is_held_alike_on_any_scale():
    new, table = base(40, theta=ABLER[:40]), TRUE[:9]
    new["q10"] = 1 * (new.iloc[:, :9].sum(axis=1) > 5)
    near, far, farther = (
        quiet_fit(new, anchors=Model.from_items(table.assign(a=table["a"] / sd, b=table["b"] * sd + 5 * sd)))
        for sd in (1, 10, 100)
    )
    assert "held by a weak prior" in farther.model.status[-1]
    assert farther.loglik == pytest.approx(far.loglik, abs=0.01)
    assert near.loglik == pytest.approx(far.loglik, abs=0.01)
    with pytest.raises(ogive.ModelError, match="ramsay"):
        quiet_fit(new, anchors=far, density="histogram")


@pytest.mark.parametrize("lost", [{}, {1: 2}, {2: 3}, {4: 3}, dict.fromkeys(range(1, 5), 2)], ids=str)
@pytest.mark.parametrize("reverse", [(), "q1"])
@pytest.mark.parametrize("told", [False, True])
def test_ratings_are_scored_as_they_were(lost, reverse, told):
    first, new = ratings(800) + 1, ratings(800, theta=ABLER, seed=1) + 1
    new[["q1", "q2"]] = new[["q1", "q2"]].replace(lost)
    wanted = quiet_fit(new - 1, anchors=quiet_fit(first.iloc[:, :3] - 1))
    if reverse:
        first["q1"], new["q1"] = 5 - first["q1"], 5 - new["q1"]
    old = quiet_fit(ogive.read(first.iloc[:, :3], reverse=reverse))
    fit = quiet_fit(ogive.read(new, reverse=reverse if told else ()), anchors=old)
    assert fit.loglik == pytest.approx(wanted.loglik, abs=0.01)
    assert fit.items["n"].tolist() == [800] * 5


def test_a_sample_that_never_uses_the_lowest_rating():
    first, new = ratings(800), ratings(800, theta=ABLER, seed=1).clip(lower=1)
    fits = [quiet_fit(new + up, anchors=quiet_fit(first.iloc[:, :3] + up)) for up in (0, 1)]
    assert fits[1].loglik == pytest.approx(fits[0].loglik, abs=0.002)
    assert fits[0].latent["mean"].item() > 0.6


def test_published_anchors_take_ratings_from_one():
    first, new = quiet_fit(ratings(800)), ratings(800, theta=ABLER, seed=1)
    wanted = quiet_fit(new, anchors=some(first.model, ["q1", "q2"]))
    assert quiet_fit(new + 1, anchors=some(first.model, ["q1", "q2"])).loglik == pytest.approx(wanted.loglik)


@pytest.mark.parametrize(("answer", "end"), [(0, "lowest"), (1, "highest")])
def test_anchors_that_all_answer_at_one_end_are_refused(answer, end):
    with pytest.raises(ogive.DataError, match=end):
        quiet_fit(base().assign(q1=answer, q2=answer), anchors=Model.from_items(TRUE[:2]))


def test_a_category_that_the_anchor_lacks_is_refused():
    old = quiet_fit(ratings().assign(q1=lambda table: table["q1"].clip(upper=2)))
    with pytest.raises(ogive.DataError, match="q1"):
        quiet_fit(ratings(), anchors=old)


@pytest.mark.parametrize("model", ["2pl", "nominal"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_keyed_answers(model, shuffled):
    def keyed(table, letters="ABCD"):
        return ogive.read(table.replace(dict(enumerate(letters))), key=dict.fromkeys(table, letters[-1]))

    first, new = ratings(800).iloc[:, :3], ratings(800, theta=ABLER, seed=1)
    plain = (lambda table: table) if model == "nominal" else (lambda table: table // 3)
    wanted = quiet_fit(plain(new), model, anchors=quiet_fit(plain(first), model))
    old, data = quiet_fit(keyed(first), model), keyed(new, "DCBA" if shuffled else "ABCD")
    if shuffled and model == "nominal":
        with pytest.raises(ogive.DataError, match="key"):
            quiet_fit(data, model, anchors=old)
        return
    fit = quiet_fit(data, model, anchors=old)
    assert fit.loglik == pytest.approx(wanted.loglik, abs=0.01)
    assert fit.refit().loglik == pytest.approx(fit.loglik)


def test_anchors_with_groups():
    new, anchors = base(800, theta=ABLER - 0.6 * (np.arange(800) % 2)), Model.from_items(TRUE)
    data = ogive.read(new.assign(g=np.arange(800) % 2), group="g")
    apart = pd.concat([quiet_fit(new[place::2], anchors=anchors).latent for place in (0, 1)])
    np.testing.assert_allclose(quiet_fit(data, anchors=anchors).latent, apart, atol=0.002)
    some_free = quiet_fit(data, anchors=Model.from_items(TRUE[::2]), free="q2")
    assert some_free.n_params == 16
    assert (abs(some_free.latent["mean"] - [0.6, 0]) < 3 * some_free.latent["se_mean"]).all()
    with pytest.raises(ogive.ModelError, match="same in every group"):
        quiet_fit(data, anchors=anchors, free="q2")


def test_items_that_no_anchor_reaches_are_refused():
    new = base(800, theta=ABLER).assign(g=np.arange(800) % 2)
    new.loc[new["g"] == 0, "q1":"q5"] = new.loc[new["g"] == 1, "q6":"q10"] = np.nan
    with pytest.raises(ogive.ModelError, match="no anchor"):
        quiet_fit(ogive.read(new, group="g"), anchors=Model.from_items(TRUE[:3]))
    with pytest.raises(ogive.ModelError, match="None of the anchors"):
        quiet_fit(base().add_prefix("x"), anchors=Model.from_items(TRUE))


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_a_start_on_another_scale_does_no_harm(model):
    far = Model.from_items(TRUE.assign(a=TRUE["a"] / 100, b=TRUE["b"] * 100 + 500)[:7], mean=500, sd=100)
    table, anchors = base(), Model.from_items(TRUE[::2])
    for options in {}, {"anchors": anchors}:
        fit = quiet_fit(table, model, start=far, **options)
        assert fit.loglik == pytest.approx(quiet_fit(table, model, **options).loglik, abs=0.01)
    pd.testing.assert_frame_equal(
        estimates(fit)[::2][["a", "d"]], anchors.slope_intercept(), check_names=False
    )
