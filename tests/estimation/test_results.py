"""What a fit offers: its views, comparisons between fits, and the errors for what cannot be fitted."""

import contextlib
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from reference.marginal import base, first_derivatives, quiet_fit, ratings
from scipy import stats

import ogive

BASE, RATINGS = base(), ratings()
HALVES = BASE.assign(half=np.where(np.arange(500) % 2, "odd", "even"))


def delta_errors(fit, function, labels):
    """Standard errors of a function of the labelled estimates, any of which may be fixed."""
    known = {("trait", "sd"): 1.0} | {(item, "a"): 1.0 for item in BASE} | dict(fit.intervals()["estimate"])
    point = np.array([known[label] for label in labels])
    matrix = fit.covariance().reindex(index=labels, columns=labels, fill_value=0).to_numpy()
    gradient = first_derivatives(lambda move: function(*(point + move)), len(labels))
    return function(*point), np.sqrt(gradient @ matrix @ gradient)


@pytest.mark.parametrize("options", [{}, {"model": "rasch"}, {"fixed": {"b": {"q3": -0.8}}}])
def test_slope_intercept(options):
    fit = ogive.fit(BASE, **options)
    if "fixed" in options:
        expected = 0.8 * fit.items.loc["q3", ["a", "se_a"]].to_numpy(float)
    else:
        expected = delta_errors(fit, lambda a, b: -a * b, [("q3", "a"), ("q3", "b")])
    assert_allclose(fit.slope_intercept().loc["q3", ["d", "se_d"]], expected, rtol=1e-6)
    assert fit.covariance("intercept").loc[("q3", "d"), ("q3", "d")] == pytest.approx(expected[1] ** 2)


def test_normal_ogive():
    fit = ogive.fit(BASE)
    assert_allclose(fit.normal_ogive() * [1.702, 1.702, 1, 1], fit.items[["a", "se_a", "b", "se_b"]])


@pytest.mark.parametrize("model", ["2pl", "1pl", "rasch", {"q1": "rasch", "q2": "rasch"}])
def test_loadings(model):
    fit = ogive.fit(BASE, model)
    for item in "q1", "q7":
        value, se = delta_errors(
            fit, lambda a, sd: a * sd / np.hypot(a * sd, 1.702), [(item, "a"), ("trait", "sd")]
        )
        assert_allclose(fit.loadings().loc[item], [value, se, value**2], rtol=1e-5)


def test_intervals():
    ends = ogive.fit(BASE, "4pl").intervals(0.9)
    plain, chances = ends.query("parameter in ['a', 'b']"), ends.query("parameter in ['c', 'u']")
    assert_allclose(plain[["lower", "upper"]].T, stats.norm.interval(0.9, plain["estimate"], plain["se"]))
    assert len(chances) == 20
    assert (np.diff(chances[["lower", "estimate", "upper"]], prepend=0, append=1) > 0).all()


def test_fit_survives_pickling_and_changes_to_what_it_returns():
    fit = ogive.fit(BASE, "rasch")
    untouched = pickle.loads(pickle.dumps(fit))
    views = [
        lambda each: each.items,
        lambda each: each.latent,
        lambda each: each.model.items,
        ogive.Fit.covariance,
        ogive.Fit.intervals,
        ogive.Fit.loadings,
        ogive.Fit.slope_intercept,
    ]
    for view in views:
        table = view(fit)
        with contextlib.suppress(ValueError):
            table.iloc[:, 1] = 7.0
    for view in views:
        assert_frame_equal(view(fit), view(untouched))
    (items,) = fit.model.sets
    for array in items.values, items.items, items.scores, fit.model.locations_meaningful:
        assert not array.flags.writeable
    with pytest.raises(AttributeError):
        fit.notes = ()


def test_likelihood_ratio_in_either_order():
    rasch, two = ogive.fit(BASE, "rasch"), ogive.fit(BASE.iloc[::-1, ::-1], "2pl")
    chi2 = 2 * (two.loglik - rasch.loglik)
    for table in ogive.compare(rasch, two), ogive.compare(two, rasch):
        assert list(table.iloc[1][["chi2", "df", "p"]]) == pytest.approx([chi2, 9, stats.chi2.sf(chi2, 9)])
        assert table.iloc[0][["chi2", "df", "p"]].isna().all()
        assert table.loc["2PL", "bic"] == pytest.approx(-2 * two.loglik + 20 * np.log(500))
        assert table.loc["2PL", "aic"] == pytest.approx(-2 * two.loglik + 40)


ONE_B = {"fixed": {"b": {"q1": -1.0}}}


@pytest.mark.parametrize(
    ("first", "second", "df", "note"),
    [
        ({"model": "1pl"}, {}, 9, "^$"),
        ({"fixed": {"a": 1}}, {"model": "rasch"}, 1, "^$"),
        (ONE_B, {}, 1, "^$"),
        ({"model": "rasch"}, {"model": "graded"}, 9, "^$"),
        ({}, {"model": "3pl"}, None, "no test: the larger model ended .* below.*c on a boundary.*a prior"),
        ({"model": "rasch"}, {"model": "3pl"}, 19, "c on a boundary.*a prior"),
        ({"model": "graded"}, {"model": "3pl", "priors": "none"}, 10, "c on a boundary[^;]*$"),
        ({"model": "3pl", "fixed": {"c": 0.1}}, {"model": "3pl", "priors": "none"}, 10, "^$"),
        ({}, {"model": "lpe"}, 10, "^[^;]*a prior[^;]*$"),
        ({"model": "rasch"}, {"model": "gpcm"}, 9, "^$"),
        ({"model": "rasch"}, {"model": "nominal"}, 9, "^$"),
        ({}, {"model": "lpe", "fixed": {"s": 2}}, None, "not nested"),
        ({"model": "3pl", "tied": "c"}, {"model": "lpe"}, None, "not nested"),
        ({"model": "3pl", "tied": "c", "priors": "none"}, {"model": "3pl", "priors": "none"}, 9, ""),
        ({"model": "rasch"}, {"model": "1pl"}, None, "the same model"),
        ({}, {"priors": "weak"}, None, "other priors"),
        ({}, {"model": "3pl", "fixed": {"c": 0.2}}, None, "not nested"),
        ({"model": "3pl", "fixed": {"c": 0.2, "a": 1}}, {"model": "graded"}, None, "not nested"),
        ({"model": "rasch"}, ONE_B, None, "not nested"),
        ({"model": "rasch"} | ONE_B, ONE_B, None, "not nested"),
        ({"fixed": {"a": 1}}, {"model": "rasch", "fixed": {"a": {"q9": 2}}}, None, "not nested"),
        ({"model": "rasch"}, {"max_passes": 1}, 9, "not converged"),
    ],
)
def test_nesting(first, second, df, note):
    table = ogive.compare(quiet_fit(BASE, **first), quiet_fit(BASE, **second))
    assert table["note"].str.contains(note).iloc[1]
    assert table["p"].notna().iloc[1] == (df is not None)
    assert df is None or table["df"].iloc[1] == df


@pytest.mark.parametrize(
    ("first", "second", "df"),
    [
        ("rsm", "pcm", 8),
        ("rsm", "gpcm", 12),
        ("rsm", "nominal", 22),
        ("pcm", "gpcm", 4),
        ("pcm", "nominal", 14),
        ("gpcm", "nominal", 10),
        ("gpcm", dict.fromkeys(["q2", "q3", "q4", "q5"], "gpcm") | {"q1": "nominal"}, 2),
        ("pcm", "graded", None),
        ("rsm", "graded", None),
        ("graded", "gpcm", None),
        ("graded", "nominal", None),
    ],
    ids=str,
)
def test_nesting_of_families_for_ratings(first, second, df):
    fits = [ogive.fit(ratings(), model) for model in (first, second)]
    for table in ogive.compare(*fits), ogive.compare(*fits[::-1]):
        row = table.iloc[1]
        if df is None:
            assert np.isnan(row["p"])
            assert "not nested" in row["note"]
        else:
            chi2 = 2 * (fits[1].loglik - fits[0].loglik)
            assert list(row[["chi2", "df", "p"]]) == pytest.approx([chi2, df, stats.chi2.sf(chi2, df)])


def test_comparison_with_groups_and_with_clusters():
    assert ogive.compare(ogive.fit(BASE), ogive.fit(ogive.read(HALVES, group="half")))["df"].iloc[1] == 2
    data = ogive.read(BASE.assign(school=np.arange(500) % 25), cluster="school")
    row = ogive.compare(ogive.fit(data, "rasch"), ogive.fit(data)).iloc[1]
    assert np.isnan(row["p"])
    assert "not chi-square" in row["note"]


@pytest.mark.parametrize(
    "other", [BASE[:-1], BASE.iloc[:, 1:], base(seed=1), BASE.assign(q1=BASE["q1"].to_numpy()[::-1])]
)
def test_fits_to_different_responses_are_not_compared(other):
    with pytest.raises(ogive.ModelError, match="different responses"):
        ogive.compare(ogive.fit(BASE), ogive.fit(other))


def test_recoded_responses_are_the_same_responses():
    counted = ogive.read(BASE.value_counts().reset_index(), counts="count")
    fits = ogive.fit(BASE, "rasch"), ogive.fit(BASE.assign(q1=1 - BASE["q1"]) + 1), ogive.fit(counted)
    assert list(ogive.compare(*fits)["note"]) == ["", "", "the same model"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (BASE.iloc[:, 4:6], {"model": "2pl"}, "not identified: it has 4 free parameters.*only 3"),
        (BASE.iloc[:, 4:6].assign(same=1), {"model": "3pl"}, "not identified"),
        (BASE.where(np.tile(np.eye(10, dtype=bool), (50, 1))), {"model": "rasch"}, "11 free.*only 10"),
        (BASE, {"model": "5pl"}, "no model called '5pl'. Choose auto, rasch"),
        (BASE, {"model": ["2pl"]}, "no model called"),
        (BASE, {"model": {"q99": "2pl"}}, "`model` names 'q99', but the items are q1"),
        (RATINGS, {"model": "rasch"}, 'two categories, but q1 has 4. Use the "graded"'),
        (BASE, {"max_passes": 0}, "max_passes is 0"),
        (BASE, {"priors": None}, "priors=None is not known"),
        (BASE, {"priors": {"a": "gamma(1, 1)"}}, "is not a prior"),
        (BASE, {"priors": {"a": "normal(1, 0)"}}, "positive SD"),
        (BASE, {"priors": {"c": "beta(5, 17)"}}, "parameter 'c'.*use the 3PL"),
        (BASE, {"model": "rasch", "priors": {"a": "normal(1, 1)"}}, "'a', which is fixed"),
        (
            BASE,
            {"model": "1pl", "priors": {"a": {"q1": "normal(1, 1)", "q2": "normal(2, 1)"}}},
            "two different",
        ),
        (BASE, {"fixed": 0.25}, "`fixed` is 0.25, but must be a dict"),
        (BASE, {"fixed": {"a": {"Q1": 1}}}, "`fixed` names 'Q1'"),
        (BASE, {"fixed": {"b": np.nan}}, "Cannot fix b of q1 at nan"),
        (BASE, {"model": "3pl", "fixed": {"c": 25}}, "Cannot fix c of q1 at 25.*from 0 to 1"),
        (BASE, {"model": "4pl", "fixed": {"c": 0.6, "u": 0.5}}, "no valid model"),
        (RATINGS, {"fixed": {"b": 0}}, "Thresholds must differ"),
        (BASE, {"reference": "odd"}, "There are no groups"),
        (ogive.read(HALVES, group="half"), {"reference": "all"}, "groups are 'even' and 'odd'"),
        (ogive.read(BASE.assign(school=1), cluster="school"), {}, "one cluster of school"),
    ],
)
def test_models_that_cannot_be_fitted(data, options, message):
    with pytest.raises(ogive.ModelError, match=message):
        ogive.fit(data, **options)


def test_other_errors():
    apart = pd.concat([BASE.iloc[:250, :5].assign(form="A"), BASE.iloc[250:, 5:].assign(form="B")])
    with pytest.raises(ogive.ModelError, match="nothing puts the groups on one scale"):
        ogive.fit(ogive.read(apart, group="form"))
    with pytest.raises(ogive.DataError, match="nothing to fit"):
        ogive.fit(np.tile([0, 1, 1, 0], (20, 1)))
    fit = ogive.fit(BASE)
    for level in 95, "95%":
        with pytest.raises(ogive.ModelError, match="between 0 and 1"):
            fit.intervals(level)
    with pytest.raises(ogive.ModelError, match='must be "location"'):
        fit.covariance("d")
    with pytest.raises(ogive.ModelError, match="one by one"):
        ogive.compare([fit, fit])
