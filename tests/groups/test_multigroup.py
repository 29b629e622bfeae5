"""Multi-group fits on simulated data: against a likelihood written apart, and on awkward designs."""

import numpy as np
import pandas as pd
import pytest
from reference.marginal import (
    base,
    first_derivatives,
    person_logliks,
    quiet_fit,
    ratings,
    second_derivatives,
    simulated,
    values_of,
)

import ogive

TRAITS = {"x": (0.0, 1.0), "y": (0.5, 1.3), "z": (-0.6, 0.8)}


def grouped(make=base, n=900, traits=TRAITS, **options):
    """Interleaved groups, in the column g."""
    random = np.random.default_rng(1)
    groups = random.permutation(np.resize(list(traits), n))
    mean, sd = np.array([traits[group] for group in groups]).T
    return make(n, theta=random.normal(mean, sd), **options).assign(g=groups)


def fitted(table, model="auto", reading=(), **options):
    return quiet_fit(ogive.read(table, group="g", **dict(reading)), model, **options)


def own_logliks(table, fit, values=None):
    """From the reported estimates, with each version answered by its own group alone."""
    answers = {
        name: table[coding.version.item].where(table["g"] == coding.version.group)
        if coding.version
        else table[name]
        for name, coding in zip(fit.model.names, fit.model.codings, strict=True)
    }
    return person_logliks(
        pd.DataFrame(answers), values or values_of(fit), table["g"], np.linspace(-13, 13, 131)
    )


@pytest.mark.parametrize(
    ("model", "make", "added"),
    [
        ("rasch", base, 2),
        ("1pl", base, 2),
        ("2pl", base, 4),
        ("3pl", base, 6),
        ("4pl", base, 8),
        ("lpe", base, 6),
        ("graded", ratings, 8),
        ("gpcm", ratings, 8),
        ("pcm", ratings, 6),
        ("rsm", ratings, 2),
        ("nominal", ratings, 12),
        ({"q1": "gpcm", "q2": "nominal", "q3": "pcm"}, ratings, 12),
    ],
)
def test_every_family_frees_an_item(model, make, added):
    table = grouped(make, missing=0.1)
    scalar, partial = fitted(table, model), fitted(table, model, free="q2")
    for fit in scalar, partial:
        assert fit.converged
        assert fit.loglik == pytest.approx(own_logliks(table, fit).sum(), abs=0.01)
        assert (fit.latent.loc[["y", "z"], "se_mean"] > 0).all()
    assert ogive.compare(scalar, partial)["df"].iloc[1] == added


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl", "graded", "gpcm", "pcm", "rsm", "nominal"])
@pytest.mark.parametrize(
    "options", [{"free": "q2"}, {"invariance": "metric"}, {"invariance": "configural"}], ids=str
)
def test_neither_the_reference_nor_the_order_of_rows_matters(model, options):
    table = grouped(base if model in ("rasch", "1pl", "2pl") else ratings)
    one, other = fitted(table, model, **options), fitted(table[::-1], model, reference="z", **options)
    assert one.converged
    assert (other.loglik, other.n_params) == (pytest.approx(one.loglik, abs=0.002), one.n_params)
    unit = one.latent.loc["z", "sd"] / other.latent.loc["z", "sd"]
    moved = (one.latent["mean"] - one.latent.loc["z", "mean"]) / unit
    np.testing.assert_allclose(other.latent["mean"], moved, atol=0.002)
    np.testing.assert_allclose(other.latent["sd"], one.latent["sd"] / unit, atol=0.002)


@pytest.mark.parametrize(
    ("model", "make"),
    [("2pl", base), ("graded", ratings), ("gpcm", ratings), ("rsm", ratings), ("pcm", ratings)],
)
def test_configural_invariance_is_a_fit_to_each_group(model, make):
    table = grouped(make)
    apart = [quiet_fit(part.drop(columns="g"), model) for _, part in table.groupby("g")]
    fit = fitted(table, model, invariance="configural")
    assert fit.loglik == pytest.approx(sum(each.loglik for each in apart), abs=0.002)
    assert fit.n_params == sum(each.n_params for each in apart)


def test_estimates_and_errors_are_those_of_the_likelihood():
    table = grouped(n=1200, items=4, traits={"x": (0, 1), "y": (0.5, 1.2)})
    fit = fitted(table, free="q2")
    values, covariance = values_of(fit), fit.covariance()

    def loglik(move):
        return own_logliks(
            table, fit, values | {key: values[key] + by for key, by in zip(covariance, move, strict=True)}
        ).sum()

    wanted = np.linalg.inv(-second_derivatives(loglik, len(covariance)))
    assert np.abs(wanted @ first_derivatives(loglik, len(covariance))).max() < 0.002
    np.testing.assert_allclose(np.diag(covariance) ** 0.5, np.diag(wanted) ** 0.5, rtol=0.01)


def test_a_chain_of_booklets_recovers_the_means():
    random, means, sizes = np.random.default_rng(2), np.arange(5) * 0.6, [1500, 400, 900, 600, 1200]
    groups, blocks = np.repeat(np.arange(5), sizes), np.arange(60) // 10
    b = blocks * 0.6 - 0.3 + random.normal(0, 0.7, 60)
    table = simulated(len(groups), random.uniform(0.9, 2, 60), b, theta=random.normal(means[groups]))
    fit = fitted(table.where(np.isin(blocks - groups[:, None], [0, 1])).assign(g=groups))
    assert fit.converged
    assert fit.passes < 60
    assert (abs(fit.latent["mean"] - means) < 3 * fit.latent["se_mean"]).iloc[1:].all()
    assert fit.latent["se_mean"].max() < 0.3


@pytest.mark.parametrize("model", ["graded", "gpcm", "rsm", "nominal"])
@pytest.mark.parametrize("free", [(), "q2", {"d": "q2"}], ids=str)
@pytest.mark.parametrize(
    "change",
    [dict.fromkeys(range(4), np.nan), {1: 2}, {0: 1}, dict.fromkeys(range(4), 3)],
    ids=["absent", "no middle", "no lowest", "constant"],
)
def test_an_item_that_one_group_barely_uses(model, free, change):
    table = grouped(ratings, n=600)
    table["q2"] = table["q2"].mask(table["g"] == "y", table["q2"].replace(change))
    fit = fitted(table, model, free=free)
    assert fit.converged
    assert fit.loglik == pytest.approx(own_logliks(table, fit).sum(), abs=0.01)
    assert not ogive.compare(fitted(table, model), fit)["chi2"].iloc[1] < 0


def test_an_item_that_is_constant_in_a_group_gives_no_false_test():
    table = grouped()
    table.loc[table["g"] == "y", "q2"] = 1
    fit = fitted(table, free="q2")
    assert fit.items.loc["q2 [y]", "status"] == "constant in this group"
    table.loc[table["g"] == "y", "q2"] = np.nan
    assert fit.loglik == pytest.approx(fitted(table, free="q2").loglik, abs=0.002)


def test_shared_nominal_slopes_go_by_option():
    table = grouped(ratings)
    table.loc[(table["g"] == "y") & (table["q2"] == 1), "q2"] = 0
    slopes = fitted(table, "nominal", free={"d": "q2"}).items[["a2", "a3"]]
    np.testing.assert_array_equal(slopes.loc["q2 [y]"], slopes.loc["q2 [x]"])


@pytest.mark.parametrize("free", [(), "q2"])
def test_fifty_groups(free):
    means = np.linspace(0, 1.5, 50)
    fit = fitted(grouped(n=5000, traits={place: (mean, 1) for place, mean in enumerate(means)}), free=free)
    assert fit.converged
    assert np.corrcoef(fit.latent["mean"], means)[0, 1] > 0.9


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_tiny_group_leaves_the_others_as_they_were(size):
    table = grouped()
    table.loc[: size - 1, "g"] = "a"
    fit, without = fitted(table, reference="x"), fitted(table[size:])
    assert fit.converged
    np.testing.assert_allclose(
        fit.latent.loc[list(TRAITS), ["mean", "sd"]], without.latent[["mean", "sd"]], atol=0.03
    )


def test_a_reference_group_of_one_is_named_as_the_cause():
    table = grouped()
    table.loc[0, "g"] = "a"
    with pytest.warns(ogive.ConvergenceWarning, match=r"reference group \(a\)"):
        ogive.fit(ogive.read(table, group="g"))


@pytest.mark.parametrize("empty", ["x", "y"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "rasch"},
        {"free": "q2"},
        {"invariance": "metric"},
        {"invariance": "configural"},
        {"density": "davidian-2"},
    ],
    ids=str,
)
def test_a_group_with_only_empty_rows_is_passed_over(empty, options):
    table = grouped()
    gone = table["g"] == empty
    table.loc[gone, "q1":"q10"] = np.nan
    fit, without = fitted(table, **options), fitted(table[~gone], **options)
    assert (fit.loglik, fit.n_params) == (pytest.approx(without.loglik, abs=0.002), without.n_params)
    pd.testing.assert_frame_equal(fit.latent, without.latent, atol=0.002)
    assert ogive.score(fit)["theta"].isna().tolist() == gone.tolist()
    assert ogive.score(fit.model, table, group="g")["theta"].isna().tolist() == gone.tolist()


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ({"model": "3pl", "tied": "c"}, 4),
        ({"model": "3pl", "fixed": {"c": 0.1}}, 4),
        ({"fixed": {"a": {"q2": 1.0}}}, 2),
        ({"fixed": {"b": {"q2": -1.0}}}, 2),
        ({"priors": {"a": "lognormal(0, 0.5)", "b": {"q2": "normal(0, 2)"}}}, 4),
        ({"priors": "weak"}, 4),
        ({"density": "ramsay"}, 4),
        ({"reading": {"testlets": {"q2": ["q9", "q10"]}, "items": "q3:q10"}}, 6),
    ],
    ids=str,
)
def test_free_combines_with_other_options(options, added):
    table = grouped()
    scalar, partial = fitted(table, **options), fitted(table, free="q2", **options)
    assert partial.converged
    assert partial.n_params - scalar.n_params == added
    assert partial.loglik > scalar.loglik - 0.5


def test_keyed_options_by_group():
    table = grouped(ratings)
    letters = table.replace(dict(enumerate("ABCD")))
    fit = fitted(letters, "nominal", {"key": dict.fromkeys(table.columns[:-1], "D")}, free="q2")
    assert fit.loglik == pytest.approx(fitted(table, "nominal", free="q2").loglik, abs=0.002)
    assert fit.refit().loglik == pytest.approx(fit.loglik)


def test_sparse_answers():
    table = grouped(n=1500, items=60, missing=0.9)
    fit = fitted(table, "rasch", free="q30")
    assert fit.loglik == pytest.approx(own_logliks(table, fit).sum(), abs=0.01)


def test_counts_weights_and_clusters():
    table = grouped()
    doubled = pd.concat([table, table[:300]], ignore_index=True)
    table["w"] = np.where(table.index < 300, 2, 1)
    long = fitted(doubled, free="q2")
    pd.testing.assert_frame_equal(
        fitted(table, reading={"counts": "w"}, free="q2").latent, long.latent, atol=0.001
    )
    weighted = fitted(table, reading={"weights": "w"}, free="q2")
    clustered = fitted(doubled.assign(c=np.arange(1200) % 900), reading={"cluster": "c"}, free="q2")
    pd.testing.assert_frame_equal(weighted.latent, clustered.latent, atol=0.001)
    np.testing.assert_allclose(weighted.latent["mean"], long.latent["mean"], atol=0.001)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"free": "q*"}, "no anchor"),
        ({"free": {"b": "q*"}}, "location"),
        ({"free": {"a": "q*"}}, "slope"),
        ({"free": "q*", "model": "rasch"}, "no anchor"),
        ({"free": {"a": "q2"}, "model": "rasch"}, "fixed or tied"),
        ({"free": {"a": "q2"}, "model": "1pl"}, "fixed or tied"),
        ({"free": {"c": "q2"}, "model": "3pl", "tied": "c"}, "fixed or tied"),
        ({"free": "q2", "fixed": {"a": {"q2": 1}, "b": {"q2": 0}}}, "fixed or tied"),
        ({"free": {"c": "q2"}}, "'c'"),
        ({"free": {"c": "q2"}, "model": {"q1": "3pl"}}, "'c'"),
        ({"invariance": "strict"}, "not known"),
        ({"reference": "w"}, "not known"),
    ],
    ids=str,
)
def test_refusals(options, message):
    with pytest.raises(ogive.ModelError, match=message):
        fitted(grouped(), **options)


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl", "gpcm", "rsm", "nominal"])
def test_compare_knows_which_levels_are_nested(model):
    table = grouped(base if model in ("rasch", "1pl", "2pl") else ratings)
    located, metric, configural = (
        fitted(table, model, **each)
        for each in ({"free": {"d": "q2"}}, {"invariance": "metric"}, {"invariance": "configural"})
    )
    chain = ogive.compare(fitted(table, model), located, metric, configural)
    assert (chain["p"][1:3] > 0).all()
    assert chain["note"].iloc[3] == ("" if configural.n_params > metric.n_params else "the same model")
    assert (
        "not nested"
        in ogive.compare(located, fitted(table, model, free={"a": "q3", "d": "q3"}))["note"].iloc[1]
    )


def test_groups_without_common_items_are_refused():
    table = grouped()
    table.loc[table["g"] == "y", "q1":"q5"] = table.loc[table["g"] != "y", "q6":"q10"] = np.nan
    with pytest.raises(ogive.ModelError, match="no anchor"):
        fitted(table)


@pytest.mark.parametrize(
    ("model", "make"),
    [
        ("rasch", base),
        ("2pl", base),
        ("3pl", base),
        ("graded", ratings),
        ("rsm", ratings),
        ("nominal", ratings),
    ],
)
@pytest.mark.parametrize(
    "options",
    [{}, {"free": "q2"}, {"reference": "z"}, {"invariance": "metric"}, {"invariance": "configural"}],
    ids=str,
)
def test_a_start_changes_only_the_passes(model, make, options):
    table = grouped(make)
    cold = fitted(table, model, **options)
    assert fitted(table, model, start=cold, **options).passes <= 3
    assert fitted(table, model, start=fitted(table, model, free="q3"), **options).loglik == pytest.approx(
        cold.loglik, abs=0.01
    )


def test_the_sds_of_many_tiny_groups_are_held_by_a_prior():
    random = np.random.default_rng(0)
    answers = 1.3 * random.normal(size=(1500, 1)) + random.logistic(size=(1500, 6)) > np.linspace(-1, 1, 6)
    groups = np.maximum(np.arange(1500) // 10 - 49, 0)
    table = pd.DataFrame(answers * 1).add_prefix("q").assign(school=groups)
    with pytest.warns(ogive.ConvergenceWarning, match="A weak prior holds them"):
        fit = ogive.fit(ogive.read(table, group="school"))
    assert fit.converged
    assert fit.latent["sd"].min() > 0.19
    assert len(fit.estimation.solution.point.grid) < 500
