"""Scores and score tables under the partial credit, nominal and positive exponent models."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, log_softmax, logsumexp

import ogive
from ogive import DataWarning, Model, ModelError
from ogive.data.responses import Coding
from ogive.families.exponent import PositiveExponent
from ogive.families.graded import Graded
from ogive.families.logistic import ThreeParameter, TwoParameter
from ogive.families.nominal import Nominal
from ogive.families.partial_credit import PartialCredit
from ogive.model.parts import ItemSet, Trait

MIRT = json.loads((Path(__file__).parent / "reference" / "totals.json").read_text())
METHODS = ["eap", "map", "ml", "wle"]


def assembled(items):
    """A model from a family and its values for each item."""
    scores = [tuple(range(family.n_categories)) for family, _ in items]
    sets = [
        ItemSet(family, np.array([j]), np.array([scores[j]]), np.array([values], dtype=float))
        for j, (family, values) in enumerate(items)
    ]
    names, codings = tuple(f"q{j}" for j in range(len(items))), tuple(Coding(own, own) for own in scores)
    ok = ("ok",) * len(items)
    return Model(
        "test", names, codings, tuple(sets), Trait.normal(), ok, np.ones(len(items), bool), "made up"
    )


def from_mirt(item):
    a, (slopes, ds) = item["a1"], ([item[k] for k in item if k.startswith(start)] for start in ("ak", "d"))
    return {
        "2PL": (TwoParameter(), [a, *ds]),
        "3PL": (ThreeParameter(), [a, *ds, item.get("g")]),
        "graded": (Graded(len(ds) + 1), [a, *ds]),
        "gpcm": (PartialCredit(len(ds) + 1), [a, *np.diff([0, *ds])]),
        "nominal": (Nominal(len(ds) + 1), [*slopes, *ds]),
    }[item["type"]]


@pytest.mark.parametrize("name", MIRT)
def test_score_table_matches_mirt(name):
    table = ogive.score_table(assembled([from_mirt(item) for item in MIRT[name]["items"]]))
    for column in "theta", "se", "share":
        assert_allclose(table[column], MIRT[name][column], rtol=0, atol=1e-5)


def made_up(kind, seed=0, n_items=6):
    """A model, and its items' log probabilities written straight from the textbook formulas."""
    random, items, curves = np.random.default_rng(seed), [], []
    for j in range(n_items):
        own = ["gpcm", "nominal", "lpe"][j % 3] if kind == "mixed" else kind
        k, a = random.integers(2, 6), 0.9 if kind == "pcm" else random.uniform(0.5, 2) * (-1 if j == 1 else 1)
        if own == "lpe":
            d, s = random.normal(), np.exp(random.uniform(-2.5, 2.5))
            items.append((PositiveExponent(), [a, d, np.log(s)]))

            def curve(theta, a=a, d=d, s=s):
                right = np.minimum(s * log_expit(a * theta + d), -1e-300)
                return np.array([np.log(-np.expm1(right)), right])
        else:
            slopes, ds = a * np.arange(k), np.r_[0, random.normal(size=k - 1)]
            if own == "nominal":
                # Every item has the same range of slopes, which must not pass for a Rasch test.
                slopes = random.permutation(
                    [0, 2, *random.uniform(0, 2, k - 2).round(1) + 0.03 * j / n_items]
                )
                slopes = slopes - slopes[0]
                items.append((Nominal(k), [*slopes[1:], *ds[1:]]))
            else:
                items.append((PartialCredit(k), [a, *np.diff(ds)]))

            def curve(theta, slopes=slopes, ds=ds):
                return log_softmax(slopes[:, None] * theta + ds[:, None], axis=0)

        curves.append(curve)
    return assembled(items), curves


def brute_force(curves, answers, method):
    given = [(curve, int(x)) for curve, x in zip(curves, answers, strict=True) if x == x]

    def objective(theta):
        theta = np.atleast_1d(theta)
        total = sum(curve(theta)[x] for curve, x in given)
        if method == "wle":
            terms = [np.exp(f(theta)) * ((f(theta + 1e-3) - f(theta - 1e-3)) / 2e-3) ** 2 for f, _ in given]
            return total + np.log(np.vstack(terms).sum(axis=0) + 1e-300) / 2
        return total if method == "ml" else total - theta**2 / 2

    theta = np.linspace(-10, 10, 501) if method == "eap" else np.sinh(np.linspace(-9, 9, 1201))
    heights = objective(theta)
    if method == "eap":
        weights = np.exp(heights - logsumexp(heights))
        return weights @ theta, np.sqrt(weights @ theta**2 - (weights @ theta) ** 2)
    if max(heights[0], heights[-1]) > heights.max() - 1e-9:
        return np.copysign(np.inf, heights[-1] - heights[0]), np.inf
    bounds = theta[heights.argmax() + np.array([-1, 1])]
    best = minimize_scalar(lambda x: -objective(x)[0], bounds=bounds, options={"xatol": 1e-8}).x
    return best, (-np.diff(objective(best + np.array([-5e-3, 0, 5e-3])), 2)[0] / 25e-6) ** -0.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["gpcm", "pcm", "nominal", "lpe", "mixed"])
def test_scores_match_brute_force(kind, method):
    model, curves = made_up(kind)
    ends = model.category_probabilities([-1e4, 1e4]).argmax(axis=2)
    answers = np.vstack([ogive.simulate(model, 10), ends]).astype(float)
    answers[:4, 1::2] = np.nan
    expected = np.array([brute_force(curves, row, method) for row in answers])
    scores = ogive.score(model, answers, method)
    assert_allclose(scores["theta"], expected[:, 0], rtol=1e-5, atol=2e-5, equal_nan=False)
    assert_allclose(scores["se"], expected[:, 1], rtol=2e-4, equal_nan=False)
    if method == "ml":
        assert scores["theta"].tolist()[-2:] == [-np.inf, np.inf]


@pytest.mark.parametrize("kind", ["gpcm", "nominal", "lpe"])
def test_empirical_reliability_is_the_squared_correlation_with_the_trait(kind):
    model, random = made_up(kind, n_items=12)[0], np.random.default_rng(0)
    theta = random.normal(size=20_000)
    below = model.category_probabilities(theta).cumsum(axis=2)[:, :, :-1]
    scores = ogive.score(model, (below < random.random((len(theta), 12, 1))).sum(axis=2))
    expected = np.corrcoef(theta, scores["theta"])[0, 1] ** 2
    assert ogive.empirical_reliability(scores) == pytest.approx(expected, abs=0.01)


@pytest.fixture(scope="module")
def options():
    """Choices among A to D, of which B is right."""
    model = assembled([(Nominal(4), [1.5 + j / 10, 0.4, -0.3, 1 - j / 3, 0, -0.2]) for j in range(6)])
    return ogive.simulate(model, 1500).map("ABCD".__getitem__)


def test_keyed_options_count_one_point_for_the_key(options):
    fit = ogive.fit(ogive.read(options, key="B" * 6), "nominal")
    table, right = ogive.score_table(fit), (options == "B").sum(axis=1).to_numpy()
    assert table.index.tolist() == list(range(7))
    assert_allclose(table["share"], np.bincount(right) / len(right), atol=0.02)
    assert_allclose(table["theta"], ogive.score(fit)["theta"].groupby(right).mean(), atol=0.03)
    for data in None, options:
        assert (ogive.classification(fit, 4, data, on="total").levels == (right >= 4)).all()
    pd.testing.assert_frame_equal(ogive.plausible_values(fit, 2), ogive.plausible_values(fit, 2, options))


def test_options_without_a_key_are_not_added_up(options):
    model = ogive.fit(options, "nominal").model
    with pytest.raises(ModelError, match="no order and no key"):
        ogive.score_table(model)
    assert 0.7 < ogive.classification(model, 0, options).accuracy < 0.9
    with pytest.warns(DataWarning, match="not their order on the trait"):
        ogive.score_table(replace(model, codings=(Coding((1, 2, 3, 4), (0, 1, 2, 3)),) * 6))
