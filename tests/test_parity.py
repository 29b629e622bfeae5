"""Agreement with R mirt on real data. reference/record.R recorded its numbers."""

import functools
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.datasets import BINARY, load
from reference.marginal import log_chances, quiet_fit

import ogive

# A recording's name, and the arguments of ogive.fit that ask for the same model.
AT_OPTIMUM = {
    "rasch": {"model": "rasch"},
    "1pl": {"model": "1pl"},
    "2pl": {"model": "2pl"},
    "graded": {"model": "graded"},
    "3pl-fixed-c": {"model": "3pl", "fixed": {"c": 0.2}, "priors": "none"},
    "3pl-shared-c": {"model": "3pl", "tied": "c", "priors": "none"},
    "lpe-fixed-s": {"model": "lpe", "fixed": {"s": 2}, "priors": "none"},
    "gpcm": {"model": "gpcm"},
    "pcm": {"model": "pcm"},
    "rsm": {"model": "rsm"},
    "nominal": {"model": "nominal"},
    "mixed": {"model": {f"q{n}": name for n, name in enumerate(["2pl", "graded", "gpcm", "nominal"] * 2, 1)}},
}


@functools.cache
def recorded(recording):
    return json.loads((Path(__file__).parent / "reference" / "mirt" / f"{recording}.json").read_text())


def numbers(values):
    """R's values, of which NA and the infinities are recorded as text."""
    return np.array([np.nan if value == "NA" else float(value) for value in values])


def cases(having="loglik"):
    pairs = [(r, name) for r in AT_OPTIMUM for name, result in recorded(r).items() if having in result]
    return pytest.mark.parametrize(("recording", "name"), pairs)


@functools.cache
def fitted(real_data, recording, name):
    return ogive.fit(load(real_data, name), **AT_OPTIMUM[recording])


@pytest.fixture
def fit(real_data, recording, name):
    return fitted(real_data, recording, name)


@pytest.fixture
def mirt(recording, name):
    result = recorded(recording)[name]
    assert result["converged"]
    return result


def estimated(mirt):
    """Each parameter that R estimated, with the rows that have it, its values and their standard errors."""
    items = pd.DataFrame({column: numbers(values) for column, values in mirt["items"].items()})
    errors = {p: items[f"se_{p}"].dropna() for p in items if f"se_{p}" in items}
    return [(p, se.index, items[p][se.index].to_numpy(), se.to_numpy()) for p, se in errors.items()]


@cases()
def test_likelihood_and_information_criteria(fit, mirt):
    assert fit.converged
    assert fit.loglik == pytest.approx(mirt["loglik"], abs=0.01)
    assert fit.n_params == mirt["n_params"]
    assert (fit.aic, fit.bic) == pytest.approx((mirt["aic"], mirt["bic"]), abs=0.02)
    assert fit.latent["sd"].iloc[0] == pytest.approx(np.sqrt(mirt["variance"]), rel=0.001)


@cases()
def test_estimates_are_within_two_percent_of_a_standard_error(fit, mirt):
    for parameter, rows, values, se in estimated(mirt):
        assert_allclose((fit.items[parameter].iloc[rows] - values) / se, 0, atol=0.02, err_msg=parameter)


@cases()
def test_standard_errors_are_within_one_percent(fit, mirt):
    for parameter, rows, _, se in estimated(mirt):
        assert_allclose(
            fit.items[f"se_{parameter}"].iloc[rows], se, rtol=0.01, equal_nan=False, err_msg=parameter
        )


@cases(having="options")
@pytest.mark.parametrize("column", ["slope", "intercept"])
def test_centred_options(fit, mirt, column):
    values, se = (numbers(mirt["options"][each]) for each in (column, f"se_{column}"))
    assert_allclose((fit.options[column] - values) / se, 0, atol=0.02)
    assert_allclose(fit.options[f"se_{column}"], se, rtol=0.01, equal_nan=False)


@cases(having="totals")
def test_sum_score_table(fit, mirt):
    table = ogive.score_table(fit)
    for column, values in mirt["totals"].items():
        assert_allclose(table[column], numbers(values), rtol=0, atol=0.002, equal_nan=False)


def likeliest(fit, responses, row):
    """The maximum likelihood score of one row, by search on a grid that ends at 20."""
    theta, categories = np.linspace(-20, 20, 40_001), responses.rank(method="dense").iloc[row].dropna() - 1
    items = fit.model.items
    height = sum(log_chances(items.loc[item].dropna(), theta)[int(k)] for item, k in categories.items())
    ends = theta[[0, -1]][height[[0, -1]] > height.max() - 1e-9]
    return ends[0] if len(ends) else theta[height.argmax()]


@cases(having="scores")
@pytest.mark.parametrize("method", ["eap", "map", "ml", "wle"])
def test_scores(real_data, name, fit, mirt, method):
    ours = ogive.score(fit, method=method).iloc[mirt["scores"]["rows"]]
    theta, se = (numbers(mirt["scores"][method][column]) for column in ("theta", "se"))
    # R calls the lowest and highest patterns infinite unseen, which is wrong where slopes are out of order.
    for place in np.flatnonzero(np.isinf(theta)):
        theta[place] = likeliest(fit, load(real_data, name), mirt["scores"]["rows"][place])
    # R stops climbing at 20, and with a negative slope it does not see that such a score is infinite.
    theta = np.where(np.abs(theta) > 19.9, np.copysign(np.inf, theta), theta)
    assert_allclose(ours["theta"], theta, rtol=0, atol=0.002, equal_nan=False)
    finite = np.isfinite(theta) & np.isfinite(se)
    # R takes the curvature by differences, which are good to about 0.1% where the likelihood is flat.
    assert_allclose(ours["se"][finite], se[finite], rtol=0.001, atol=0.002, equal_nan=False)


@cases(having="empirical_reliability")
def test_empirical_reliability(fit, mirt):
    assert ogive.empirical_reliability(ogive.score(fit)) == pytest.approx(
        mirt["empirical_reliability"], abs=5e-4
    )


@cases(having="marginal_reliability")
def test_marginal_reliability(fit, mirt):
    assert fit.model.reliability() == pytest.approx(mirt["marginal_reliability"], abs=5e-4)


@cases(having="loadings")
def test_loadings(fit, mirt):
    ours, theirs = fit.loadings(), {column: numbers(values) for column, values in mirt["loadings"].items()}
    assert_allclose((ours["loading"] - theirs["loading"]) / theirs["se"], 0, atol=0.02)
    assert_allclose(ours["se"], theirs["se"], rtol=0.01, equal_nan=False)
    assert_allclose(ours["communality"], theirs["communality"], rtol=0, atol=0.002)


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("model", ["3pl", "4pl"])
def test_asymptote_models_without_priors_reach_at_least_mirts_likelihood(real_data, model, name):
    with warnings.catch_warnings():
        # Most of these have no finite maximum. The two largest pass R's figure early, then crawl for minutes.
        warnings.simplefilter("ignore", ogive.ConvergenceWarning)
        passes = {"max_passes": 60} if name in ("credential", "timss2011") else {}
        fit = ogive.fit(load(real_data, name), model, priors="none", **passes)
    # Where slopes run away, the figure that R prints includes the error of its grid, so the floor is the
    # exact log-likelihood of its estimates.
    assert fit.loglik >= recorded(model)[name]["loglik_fine"] - 0.01


@pytest.mark.parametrize("name", [*BINARY, "chembench"])
@pytest.mark.parametrize("model", ["3pl", "4pl"])
def test_asymptote_models_converge_under_defaults(real_data, model, name):
    responses = load(real_data, name)
    fit = ogive.fit(responses, model)
    assert fit.converged
    varies = (responses.nunique() > 1).to_numpy()
    assert np.isfinite(fit.model.items.loc[varies, ["a", "b", "c"]]).all(axis=None)


@pytest.mark.parametrize("name", recorded("lpe"))
def test_lpe_reaches_at_least_mirts_likelihood_and_converges_under_defaults(real_data, name):
    responses = load(real_data, name)
    plain = quiet_fit(responses, "lpe", priors="none")
    assert plain.loglik >= recorded("lpe")[name]["loglik_fine"] - 0.01
    fit = ogive.fit(responses, "lpe")
    assert fit.converged
    assert np.isfinite(fit.items[["a", "b", "s", "b50", "se_s", "se_b50"]]).all(axis=None)


@pytest.mark.parametrize("keyed", [False, True])
def test_nominal_model_without_a_finite_maximum_converges_with_its_runaways_marked(real_data, keyed):
    data = ogive.read(real_data / "sat12_raw.csv", key=real_data / "sat12_key.csv" if keyed else None)
    fit, plain = ogive.fit(data, "nominal"), quiet_fit(data, "nominal", priors="none")
    held, lost = (set(each.items.query("status.str.contains('runaway')").index) for each in (fit, plain))
    assert fit.converged
    assert lost
    assert lost <= held
    assert len(held) < 8
    assert np.isfinite(fit.options[["slope", "se_slope", "intercept", "se_intercept"]]).all(axis=None)
    # Without a key nothing in the options says which end of the trait is the able one.
    agreement = np.corrcoef(ogive.score(fit)["theta"], load(real_data, "sat12").sum(axis=1))[0, 1]
    assert (agreement if keyed else abs(agreement)) > 0.9
    if keyed:
        assert "option 3 behaves like the key" in fit.items["status"].iloc[31]
