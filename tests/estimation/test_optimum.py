"""Estimates and covariances against numerical derivatives of an independent likelihood."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.marginal import (
    MIXED,
    base,
    first_derivatives,
    person_logliks,
    ratings,
    second_derivatives,
    simulated,
    uneven,
    values_of,
)
from scipy import stats
from scipy.special import expit, logsumexp

import ogive
from ogive.estimation.climbing.likelihood import Likelihood

BINARY, RATINGS = base(400, 5, missing=0.1), ratings(300, 4, missing=0.1)
GUESSED = simulated(400, np.full(5, 1.8), np.linspace(-1, 1, 5), c=0.2, u=0.95, seed=1)
GROUPS = np.arange(400) % 2
GROUPED = base(400, 5, theta=np.random.default_rng(5).normal(0.5 * GROUPS, 1 + 0.3 * GROUPS), missing=0.1)
UNEVEN = uneven(400, 4, missing=0.1)
GROUPED_RATINGS = ratings(400, 3, theta=np.random.default_rng(5).normal(0.5 * GROUPS, 1 + 0.3 * GROUPS))
C, U, LOG_A = {"c": stats.beta(3, 9)}, {"u": stats.beta(10.5, 1.5)}, {"a": stats.lognorm(0.3)}

# The data, the arguments of ogive.fit, and the prior that this puts on each parameter or (item, parameter).
CASES = {
    "rasch": (BINARY, {"model": "rasch"}, {}),
    "1pl": (BINARY, {"model": "1pl"}, {}),
    "2pl": (BINARY, {}, {}),
    "3pl": (GUESSED, {"model": "3pl"}, C),
    "4pl": (
        GUESSED,
        {"model": "4pl", "priors": {"a": "lognormal(0, 0.3)", "u": "beta(10.5, 1.5)"}},
        C | U | LOG_A,
    ),
    "graded": (RATINGS, {}, {}),
    "mixed": (BINARY, {"model": {"q1": "rasch", "q3": "rasch", "q2": "3pl"}}, C),
    "normal a": (BINARY, {"priors": {"a": ogive.Normal(1, 0.2)}}, {"a": stats.norm(1, 0.2)}),
    "lognormal a": (RATINGS, {"priors": {"a": ("lognormal", 0, 0.3)}}, LOG_A),
    "normal b": (BINARY, {"priors": {"b": "normal(0.5, 0.4)"}}, {"b": stats.norm(0.5, 0.4)}),
    "one b": (BINARY, {"priors": {"b": {"q2": "normal(0, 0.1)"}}}, {("q2", "b"): stats.norm(0, 0.1)}),
    "rasch b": (BINARY, {"model": "rasch", "priors": {"b": "normal(1, 0.5)"}}, {"b": stats.norm(1, 0.5)}),
    "graded b": (RATINGS, {"priors": {"b2": "normal(1, 0.5)"}}, {"b2": stats.norm(1, 0.5)}),
    "shared a": (BINARY, {"model": "1pl", "priors": {"a": "lognormal(0, 0.3)"}}, LOG_A),
    "beta c": (GUESSED, {"model": "3pl", "priors": {"c": "beta(5, 17)"}}, {"c": stats.beta(5, 17)}),
    "normal c": (GUESSED, {"model": "3pl", "priors": {"c": "normal(.2, .05)"}}, {"c": stats.norm(0.2, 0.05)}),
    "fixed a": (BINARY, {"fixed": {"a": 1.3}}, {}),
    "one fixed a": (BINARY, {"model": "1pl", "fixed": {"a": {"q3": 2.0}}}, {}),
    "fixed b": (BINARY, {"fixed": {"b": {"q1": -1.0, "q5": 1.2}}}, {}),
    "rasch fixed b": (BINARY, {"model": "rasch", "fixed": {"b": {"q1": -1.0}}}, {}),
    "1pl fixed b": (BINARY, {"model": "1pl", "fixed": {"b": 0.1}}, {}),
    "fixed b1": (RATINGS, {"fixed": {"b1": {"q2": -1.0}}}, {}),
    "fixed c": (GUESSED, {"model": "3pl", "fixed": {"c": 0.2}}, {}),
    "fixed u": (GUESSED, {"model": "4pl", "fixed": {"u": 0.98, "c": {"q1": 0.25}}}, C),
    "groups": (GROUPED, {"reference": 1}, {}),
    "rasch groups": (GROUPED, {"model": "rasch"}, {}),
    "groups, prior": (GROUPED, {"priors": {"a": "lognormal(0, 0.3)"}}, LOG_A),
    "gpcm": (UNEVEN, {"model": "gpcm"}, {}),
    "pcm": (UNEVEN, {"model": "pcm"}, {}),
    "rsm": (RATINGS, {"model": "rsm"}, {}),
    "rsm, unused category": (RATINGS.assign(q2=RATINGS["q2"].replace(2, 1)), {"model": "rsm"}, {}),
    "nominal": (UNEVEN, {"model": "nominal"}, {}),
    "four families": (UNEVEN, {"model": MIXED}, {}),
    "lpe": (BINARY, {"model": "lpe", "priors": {"log_s": "normal(0, 0.3)"}}, {"log_s": stats.norm(0, 0.3)}),
    "fixed s": (BINARY, {"model": "lpe", "fixed": {"s": 2.0}}, {}),
    "shared c": (GUESSED, {"model": "3pl", "tied": "c"}, C),
    "gpcm, shared a": (UNEVEN, {"model": "gpcm", "tied": "a"}, {}),
    "gpcm, priors": (
        UNEVEN,
        {"model": "gpcm", "priors": {"a": "lognormal(0, 0.3)", "b1": "normal(0, 0.5)"}},
        LOG_A | {"b1": stats.norm(0, 0.5)},
    ),
    "fixed step": (RATINGS, {"model": "gpcm", "fixed": {"b2": {"q2": 0.0}}}, {}),
    "pcm fixed step": (RATINGS, {"model": "pcm", "fixed": {"b3": {"q1": 0.5}}}, {}),
    "nominal, prior and fixed": (
        UNEVEN,
        {"model": "nominal", "priors": {"a1": "normal(1, 0.3)"}, "fixed": {"d2": {"q4": 0.1}}},
        {"a1": stats.norm(1, 0.3)},
    ),
    "gpcm groups": (GROUPED_RATINGS, {"model": "gpcm"}, {}),
    "rsm groups": (GROUPED_RATINGS, {"model": "rsm"}, {}),
    "nominal groups": (GROUPED_RATINGS, {"model": "nominal", "reference": 1}, {}),
    "lpe groups": (GROUPED, {"model": "lpe", "fixed": {"s": 0.5}}, {}),
}


class Neighbourhood:
    """The independent objective as a function of a move away from a fit's free estimates."""

    def __init__(self, fit, table, priors=(), groups=None, *, tied=None, rating_scale=False):
        self.table, self.priors, self.groups, self.values = table, dict(priors), groups, values_of(fit)
        self.nodes = np.linspace(-7, 7, 81) * fit.latent["sd"].max()
        self.labels = labels = list(fit.covariance().index)
        # Each free parameter, as the estimates that move with it.
        steps = [label for label in labels if rating_scale and label[1].startswith("b")]
        self.free = [[label] for label in labels if label not in steps and label[1] != tied]
        self.free += [[label for label in steps if label[0] == item] for item in table if steps]
        self.free += [
            [label for label in labels if label[1] == name]
            for name in (tied, "b2", "b3")
            if name and (steps or name == tied)
        ]
        self.directions = np.array([[label in each for each in self.free] for label in labels], dtype=float)

    def moved(self, move):
        pairs = zip(self.labels, self.directions @ move, strict=True)
        return self.values | {label: self.values[label] + step for label, step in pairs}

    def persons(self, move):
        return person_logliks(self.table, self.moved(move), self.groups, self.nodes)

    def objective(self, move):
        values, total = self.moved(move), self.persons(move).sum()
        values |= {(item, "log_s"): np.log(value) for (item, name), value in values.items() if name == "s"}
        labels = [(item, "log_s" if name == "s" else name) for (item, name), *_ in self.free]
        for key, prior in self.priors.items():
            total += prior.logpdf([values[label] for label in labels if key in (label, label[1])]).sum()
        return total


def assert_same_covariance(fit, near, of_free):
    labels, expected = near.labels, near.directions @ of_free @ near.directions.T
    se = np.sqrt(np.diag(expected))
    assert_allclose((fit.covariance().loc[labels, labels] - expected) / np.outer(se, se), 0, atol=0.005)
    assert_allclose(fit.intervals().loc[labels, "se"], se, rtol=0.003)
    items = fit.items
    for (item, name), error in zip(labels, se, strict=True):
        if item in items.index:
            assert items.loc[item, f"se_{name}"] == pytest.approx(error, rel=0.003)


@pytest.mark.parametrize("case", CASES)
def test_gradient_is_zero_and_covariance_inverts_the_hessian(case):
    table, options, priors = CASES[case]
    groups = GROUPS if table is GROUPED or table is GROUPED_RATINGS else None
    fit = ogive.fit(table if groups is None else ogive.read(table.assign(g=groups), group="g"), **options)
    model = options.get("model")
    tied = "a" if model == "1pl" else options.get("tied")
    near = Neighbourhood(fit, table, priors, groups, tied=tied, rating_scale=model == "rsm")
    size = len(near.free)
    assert fit.converged
    assert fit.n_params == size
    assert fit.loglik == pytest.approx(near.persons(np.zeros(size)).sum(), abs=0.01)
    for name, wish in options.get("fixed", {}).items():
        for item, value in (wish if isinstance(wish, dict) else dict.fromkeys(table, wish)).items():
            assert fit.items.loc[item, name] == pytest.approx(value, abs=1e-12)
            assert np.isnan(fit.items.loc[item, f"se_{name}"])

    expected = np.linalg.inv(-second_derivatives(near.objective, size))
    still_to_go = expected @ first_derivatives(near.objective, size)
    assert_allclose(still_to_go / np.sqrt(np.diag(expected)), 0, atol=0.01)
    assert_same_covariance(fit, near, expected)


@pytest.mark.parametrize(
    ("answers", "model", "design"),
    [
        (BINARY, "2pl", ("weights",)),
        (BINARY, "2pl", ("cluster",)),
        (BINARY, "2pl", ("weights", "cluster")),
        (BINARY, "2pl", ("weights", "counts")),
        (GROUPED_RATINGS, "rsm", ("weights", "cluster")),
        (UNEVEN, "pcm", ("weights",)),
        (UNEVEN, MIXED, ("weights", "cluster")),
    ],
)
def test_sandwich(answers, model, design):
    rng = np.random.default_rng(0)
    columns = {"weights": rng.uniform(1, 9, 400), "cluster": np.arange(400) % 40, "counts": 1 + GROUPS}
    table = answers.assign(**{name: columns[name] for name in design})
    fit = ogive.fit(ogive.read(table, **{name: name for name in design}), model)
    counts, weights = (columns[name] if name in design else np.ones(400) for name in ("counts", "weights"))
    weights = weights / np.average(weights, weights=counts)

    near = Neighbourhood(fit, answers, rating_scale=model == "rsm")
    size = len(near.free)
    bread = np.linalg.inv(-second_derivatives(lambda move: near.persons(move) @ (weights * counts), size))
    scores = first_derivatives(near.persons, size) * weights[:, None]
    assert_allclose(bread @ (counts @ scores) / np.sqrt(np.diag(bread)), 0, atol=0.01)
    meat = scores.T * counts @ scores
    if "cluster" in design:
        meat = 40 * np.cov(scores.reshape(10, 40, size).sum(axis=0).T)
    assert_same_covariance(fit, near, bread @ meat @ bread)
    assert "sandwich" in fit.se_method


@pytest.mark.parametrize("model", ["rasch", "1pl", "2pl", "graded"])
@pytest.mark.parametrize(
    ("design", "fixed"),
    [({}, None), ({"weights": "extra"}, None), ({"group": "extra"}, None), ({}, {"b": {"q30": 0}})],
)
def test_errors_by_item_are_close_to_the_dense_ones(monkeypatch, model, design, fixed):
    if fixed and model == "graded":
        fixed = {"b2": fixed["b"]}
    table = (ratings if model == "graded" else base)(600, 60, missing=0.1)
    data = ogive.read(table.assign(extra=1 + np.arange(600) % 2) if design else table, **design)
    dense = ogive.fit(data, model, fixed=fixed).intervals()["se"]
    monkeypatch.setattr(Likelihood, "dense_limit", 10)
    fit = ogive.fit(data, model, fixed=fixed)
    ratios = (fit.intervals()["se"] / dense).to_frame()
    if fixed:
        # The item that anchors the scale shares some of the scale's uncertainty, which is counted twice.
        assert ratios.query("item == 'q30'")["se"].between(0.96, 1.1).all()
        ratios = ratios.query("item != 'q30'")
    assert_allclose(ratios, 1, rtol=0.04)
    assert "by item" in fit.se_method
    with pytest.raises(ogive.ModelError, match="up to 10 free parameters"):
        fit.covariance()


@pytest.mark.parametrize("model", ["gpcm", "pcm", "rsm", "nominal", "lpe"])
def test_errors_by_item_in_the_other_families(monkeypatch, model):
    table = (base if model == "lpe" else ratings)(600, 60, missing=0.1)
    dense = ogive.fit(table, model).intervals()["se"]
    monkeypatch.setattr(Likelihood, "dense_limit", 10)
    fit = ogive.fit(table, model)
    assert_allclose(fit.intervals()["se"] / dense, 1, rtol=0.04)
    assert "by item" in fit.se_method


@pytest.mark.parametrize("model", ["gpcm", "pcm", "rsm", "nominal", "lpe"])
def test_doubling_the_nodes_on_a_long_steep_test_changes_nothing(model):
    b = np.linspace(-1.5, 1.5, 100)[:, None] + ([0] if model == "lpe" else [-1, 0, 1])
    table = simulated(500, np.full(100, 2.5), b, missing=0.1)
    fit = ogive.fit(table, model)
    assert fit.converged
    grid = fit.estimation.solution.point.grid
    nodes = np.linspace(-9, 9, int(36 / grid.spacing) * 2) * fit.latent["sd"].item()
    assert fit.loglik == pytest.approx(person_logliks(table, values_of(fit), nodes=nodes).sum(), abs=0.01)


def standardised(theta):
    return (theta - theta.mean()) / theta.std()


@pytest.mark.parametrize(
    ("n", "n_items", "skewed", "slope"),
    [(1000, 400, False, 1.2), (1000, 400, True, 1.2), (1000, 400, False, 3.0), (500, 5000, False, 1.2)],
)
def test_long_tests_meet_the_accuracy_bound_without_shrinking(n, n_items, skewed, slope):
    rng = np.random.default_rng(1)
    a, b = slope * rng.lognormal(0, 0.2, n_items), rng.uniform(-1.5, 1.5, n_items)
    table = simulated(n, a, b, theta=standardised(rng.gamma(3, size=n) if skewed else rng.normal(size=n)))
    fit = ogive.fit(table.to_numpy(np.int8))
    items, line = fit.items, fit.slope_intercept()
    assert fit.converged
    assert np.median(items["a"] / a) == pytest.approx(1, abs=0.03)
    assert 0.93 < (np.abs(items["a"] - a) < 1.96 * items["se_a"]).mean() < 0.99

    # Twice the nodes on a wider range. One EM step there would show any pull away from the estimates.
    grid = fit.estimation.solution.point.grid
    nodes = np.arange(grid.low - 2, grid.high + 2, grid.spacing / 2)
    logits = np.outer(line["a"], nodes) + line[["d"]].to_numpy()
    answers = table.to_numpy()
    joint = answers @ logits - np.logaddexp(0, logits).sum(axis=0) + stats.norm.logpdf(nodes)
    marginal = logsumexp(joint, axis=1)
    assert fit.loglik == pytest.approx((marginal + np.log(grid.spacing / 2)).sum(), abs=0.01)
    posterior = np.exp(joint - marginal[:, None])
    at_nodes, powers, chances = posterior.sum(axis=0), np.vander(nodes, 2), expit(logits)
    gradient = answers.T @ (posterior @ powers) - (chances * at_nodes) @ powers
    information = np.einsum(
        "jq,qp,qr->jpr", chances * (1 - chances) * at_nodes, powers, powers, optimize=True
    )
    step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
    assert_allclose(step / line[["se_a", "se_d"]], 0, atol=0.01)
    # EM is blind to the origin and unit of the scale, whose standard errors are about 1 / sqrt(n).
    assert_allclose([at_nodes @ nodes / n, at_nodes @ nodes**2 / n - 1], 0, atol=0.01 / np.sqrt(n))


def test_errors_by_item_cover_the_truth():
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(100 + seed)
        a, b = rng.uniform(0.8, 2, 800), rng.uniform(-1.5, 1.5, 800)
        fit = ogive.fit(simulated(300, a, b, seed=seed).to_numpy(np.int8))
        ends, truth = fit.intervals(), np.column_stack([a, b]).ravel()
        covered.append(((ends["lower"] < truth) & (truth < ends["upper"])).to_numpy().reshape(-1, 2))
    assert "by item" in fit.se_method
    assert_allclose(np.mean(covered, axis=(0, 1)), 0.95, atol=0.02)
