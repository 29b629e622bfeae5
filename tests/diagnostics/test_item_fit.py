"""Item and person fit: against R mirt (reference/items.R), against brute force, and in simulation."""

import itertools
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.datasets import load
from scipy.sparse import coo_array
from scipy.special import expit
from scipy.stats import binomtest, chi2

import ogive
from ogive.data import cells
from ogive.model import totals

RECORDED = json.loads((Path(__file__).parents[1] / "reference" / "mirt" / "items.json").read_text())
MIXED = dict(
    zip(["N1", "N2", "N3", "N4", "N5"], ["graded", "gpcm", "nominal", "gpcm", "graded"], strict=True)
)
NODES = np.linspace(-8, 8, 81)


def simulated(persons, categories, seed=0, missing=0.0):
    """Graded answers to one item for each entry of `categories`."""
    random = np.random.default_rng(seed)
    theta = random.normal(size=(persons, 1))
    columns = {}
    for item, n in enumerate(categories):
        steps = random.normal(0, 0.6) + np.arange(n - 1) - (n - 2) / 2
        above = expit(random.uniform(0.9, 1.8) * (theta - steps))
        columns[f"q{item}"] = (random.random((persons, 1)) < above).sum(axis=1, dtype=float)
    table = pd.DataFrame(columns)
    return table.mask(random.random(table.shape) < missing)


def quietly(*args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ogive.OgiveWarning)
        return ogive.fit(*args, **options)


def posteriors(fit, answers):
    """(persons, nodes), and the (nodes, items, scores) chances."""
    chances = fit.model.category_probabilities(NODES)
    joint = np.tile(fit.model.density(NODES), (len(answers), 1))
    for item, column in enumerate(answers.to_numpy().T):
        seen = ~np.isnan(column)
        joint[seen] *= chances[:, item, column[seen].astype(int)].T
    return joint / joint.sum(axis=1, keepdims=True), chances


@pytest.fixture(scope="module")
def gappy():
    answers = simulated(400, [2, 2, 3, 4, 2, 3, 2], missing=0.2).dropna(how="all")
    return answers, ogive.fit(answers)


@pytest.mark.parametrize("key", RECORDED)
def test_agrees_with_r(real_data, key):
    name, model = key.split("/")
    fit, recorded = (
        quietly(load(real_data, name).dropna(), MIXED if model == "mixed" else model),
        RECORDED[key],
    )
    items, theirs = ogive.item_fit(fit, "eap"), pd.DataFrame(recorded["items"], fit.items.index, dtype=float)
    assert_allclose(items[["infit", "outfit"]], theirs[["infit", "outfit"]], rtol=5e-4)
    if name == "sat12":
        # One of its expected counts is 0.999999, so whether it is merged rests on where estimation stops.
        items, theirs = items.drop("item20"), theirs.drop("item20")
    assert_allclose(items.s_x2, theirs.s_x2, rtol=5e-4)
    if model == "rsm":
        # R fixes the first item's location and counts it in all others, beside a full set of steps.
        theirs.iloc[1:, theirs.columns.get_loc("df")] += 1
    assert items.df.tolist() == theirs.df.tolist()
    if model not in ("rasch", "pcm", "rsm"):
        assert_allclose(items.p, theirs.p, atol=5e-4)
    persons = ogive.person_fit(fit, "eap").iloc[recorded["rows"]]
    for column, values in recorded["persons"].items():
        # lz is a z score, so near 0 its digits count from the unit.
        assert_allclose(persons[column], values, rtol=5e-4, atol=5e-4 * (column == "lz"))


def test_the_flat_chess_item_has_the_largest_rasch_outfit(real_data):
    outfit = ogive.item_fit(ogive.fit(load(real_data, "chess"), "rasch"), theta="eap").outfit
    assert (outfit.idxmax(), round(outfit.max(), 1)) == ("Y15", 2.2)


def test_timss_is_tested_within_its_booklets(real_data):
    table = ogive.item_fit(ogive.fit(load(real_data, "timss2011")))
    assert "14 booklets" in table.attrs["method"]
    assert len(table) == 174
    assert (table.p.notna() == (table.df > 0)).all()


def test_more_items_than_persons_get_effect_sizes(real_data):
    fit = quietly(load(real_data, "chembench"))
    table = ogive.item_fit(fit)
    assert table.p.isna().all()
    assert (table.rmsd.notna() == fit.items.a.notna()).all()
    assert ogive.person_fit(fit).notna().all(axis=None)


@pytest.mark.parametrize("held", [1, 4_000_000])
def test_the_recursion_matches_enumeration(monkeypatch, held):
    monkeypatch.setattr(totals, "_HELD_CELLS", held)
    random = np.random.default_rng(0)
    items = [random.dirichlet(np.ones(n), 20).T for n in (2, 4, 3, 2, 3)]
    shares = random.dirichlet(np.ones(20))
    by_node, joint = np.zeros((10, 20)), np.zeros((5, 10, 4))
    for pattern in itertools.product(*(range(len(item)) for item in items)):
        chance = np.prod([item[score] for item, score in zip(items, pattern, strict=True)], axis=0)
        by_node[sum(pattern)] += chance
        joint[range(5), sum(pattern), pattern] += chance @ shares
    assert_allclose(totals.total_chances(items), by_node)
    assert_allclose(totals.score_and_total_chances(items, shares), joint, atol=1e-15)


@pytest.mark.parametrize("persons", [400, 6000])
def test_posterior_statistics_match_brute_force(gappy, persons):
    # Large complete 2PL samples are estimated by a shortcut, whose counts are not the true ones.
    answers = gappy[0] if persons == 400 else simulated(persons, [2] * 20)
    fit = ogive.fit(answers)
    weights, chances = posteriors(fit, answers)
    scores, seen = np.arange(chances.shape[2]), answers.notna().to_numpy()
    means = chances @ scores
    variances = (chances @ scores**2 - means**2) * seen[:, None]
    squares = np.nan_to_num((answers.to_numpy()[:, None] - means) ** 2)
    floored = np.maximum(variances, 10**-2.5)

    items, people = ogive.item_fit(fit), ogive.person_fit(fit)
    for column, top, bottom in (
        ("infit", squares, variances),
        ("outfit", squares / floored, variances / floored),
    ):
        over, under = (np.einsum("nq,nqj->j", weights, each) for each in (top, bottom))
        assert_allclose(items[column], over / under, rtol=1e-4)
        assert_allclose(people[column], (weights * top.sum(2) / bottom.sum(2)).sum(axis=1), rtol=5e-3)

    for item, name in enumerate(answers):
        mass, given = weights[seen[:, item]].sum(axis=0), np.unique(answers[name].dropna()).astype(int)
        gaps = [weights[answers[name] == k].sum(axis=0) / mass - chances[:, item, k] for k in given]
        assert items.rmsd[name] == pytest.approx(np.sqrt(np.mean(np.square(gaps) @ mass) / mass.sum()), 5e-3)


@pytest.mark.parametrize("method", ["ml", "map", "wle"])
def test_lz_star_is_snijders_formula(method):
    answers = simulated(300, [2] * 12, missing=0.1)
    fit = ogive.fit(answers)
    theta, a = ogive.score(fit, method=method).theta.to_numpy(), fit.items.a.to_numpy()
    finite = np.isfinite(theta)
    theta, x = theta[finite], answers.to_numpy()[finite]
    p = np.where(np.isnan(x), np.nan, fit.model.probabilities(theta))
    w, pq = np.log(p / (1 - p)), p * (1 - p)
    information = np.nansum(a**2 * pq, axis=1)
    r0 = {"ml": 0, "map": -theta, "wle": np.nansum(a**3 * pq * (1 - 2 * p), axis=1) / (2 * information)}
    c = np.nansum(a * pq * w, axis=1) / information
    spread = np.sqrt(np.nansum((w - c[:, None] * a) ** 2 * pq, axis=1))
    table = ogive.person_fit(fit, method)
    assert_allclose(
        table.lz_star[finite], (np.nansum((x - p) * w, axis=1) + c * r0[method]) / spread, atol=1e-4
    )
    assert table[~finite].isna().all(axis=None)


def test_observed_and_expected_leave_the_item_out(gappy):
    answers, fit = gappy
    table = ogive.observed_expected(fit, bins=4).query("item == 'q3' and score == 2")
    takers = answers[answers.q3.notna()]
    weights, chances = posteriors(fit, takers.assign(q3=np.nan))
    persons = pd.DataFrame(
        {"theta": weights @ NODES, "observed": takers.q3 == 2, "expected": weights @ chances[:, 3, 2]}
    ).sort_values("theta")
    assert_allclose(table.n, len(takers) / 4, atol=8)
    assert_allclose(table[persons.columns], persons.groupby(np.repeat(range(4), table.n)).mean(), atol=1e-4)
    for row in table.itertuples():
        interval = binomtest(round(row.observed * row.n), row.n).proportion_ci(method="wilson")
        assert (row.lower, row.upper) == pytest.approx(tuple(interval))


@pytest.mark.parametrize(
    ("model", "categories", "missing", "statistic"),
    [
        ("2pl", [2] * 15, 0, "S-X2"),
        ("rasch", [2] * 8, 0, "S-X2"),
        ("auto", [2, 4, 3] * 4, 0, "S-X2"),
        ("2pl", [2] * 15, 0.3, "rest-score X2"),
        ("auto", [2, 4, 3] * 4, 0.3, "rest-score X2"),
    ],
)
def test_the_true_model_is_rejected_at_the_nominal_rate(model, categories, missing, statistic):
    start = ogive.fit(simulated(1000, categories), model)
    items, persons = [], []
    for seed in range(900 // len(categories)):
        answers = ogive.simulate(start.model, 800, seed=seed)
        fit = ogive.fit(answers.mask(np.random.default_rng([1, seed]).random(answers.shape) < missing), model)
        items.append(ogive.item_fit(fit))
        persons.append(ogive.person_fit(fit))
    assert items[0].attrs["statistic"] == statistic
    items, persons = pd.concat(items), pd.concat(persons)
    assert 0.03 < (items.p < 0.05).mean() < 0.07
    assert 0.03 < (persons.p < 0.05).mean() < 0.07
    assert_allclose([each[["infit", "outfit"]].mean() for each in (items, persons)], 1, atol=0.01)
    assert items.rmsd_corrected.mean() < items.rmsd.mean() / 2


@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_dipping_item_and_a_contrary_person_are_found(missing):
    random = np.random.default_rng(2)
    theta, b = random.normal(size=(2000, 1)), np.linspace(-2, 2, 20)
    logits = 1.3 * (theta - b)
    logits[:, [7]] -= 3 * np.exp(-2 * (theta - 0.5) ** 2)
    answers = (random.random(logits.shape) < expit(logits)).astype(float)
    answers[5] = b > 0
    answers[random.random(answers.shape) < missing] = np.nan
    fit = ogive.fit(answers)
    items = ogive.item_fit(fit)
    assert np.flatnonzero(items.p_adjusted < 0.01).tolist() == [7]
    assert items.rmsd_corrected.argmax() == 7
    assert items.rmsd_corrected.iloc[7] > 0.05
    assert ogive.person_fit(fit).lz_star.argmin() == 5


def test_booklets_are_pooled():
    answers = simulated(1200, [2] * 12)
    answers.iloc[:600, :3] = answers.iloc[600:, -3:] = np.nan
    fit = ogive.fit(answers)
    table = ogive.item_fit(fit)
    held = {name: fit.items[name].to_dict() for name in "ab"}
    parts = []
    for booklet in (answers[:600].dropna(axis=1), answers[600:].dropna(axis=1)):
        fixed = {name: {item: values[item] for item in booklet} for name, values in held.items()}
        parts.append(ogive.item_fit(ogive.fit(booklet, fixed=fixed))[["s_x2", "df"]])
    pooled = parts[0].add(parts[1], fill_value=0).loc[table.index]
    assert_allclose(table.s_x2, pooled.s_x2, rtol=1e-4)
    assert_allclose(table.df, pooled.df - 2)
    assert_allclose(table.p, chi2.sf(table.s_x2, table.df))


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("theta", [None, "wle"])
def test_the_form_of_the_data_changes_nothing(monkeypatch, missing, theta):
    answers = simulated(500, [2, 3, 2, 4, 2, 2], missing=missing).dropna(how="all")
    fit = ogive.fit(answers)
    items, persons = ogive.item_fit(fit, theta), ogive.person_fit(fit, theta)

    def same(other, rows=None):
        assert_allclose(ogive.item_fit(other, theta).dropna(how="all"), items, rtol=2e-3, atol=2e-4)
        if rows is not None:
            assert_allclose(ogive.person_fit(other, theta).iloc[rows], persons, rtol=2e-3, atol=2e-3)

    counted = answers.value_counts(dropna=False).reset_index()
    same(ogive.fit(ogive.read(counted, counts="count")))
    padded = answers.reset_index(drop=True).reindex(range(len(answers) + 2))
    padded.insert(2, "constant", 1.0)
    other = quietly(padded)
    same(other, slice(-2))
    assert ogive.person_fit(other, theta).iloc[-2:].isna().all(axis=None)
    assert "constant" not in set(ogive.observed_expected(other).item)
    same(quietly(answers.assign(q1=answers.q1.replace(2, 3))), slice(None))

    monkeypatch.setattr(cells, "SPARSE_BELOW", 2)
    places = np.nonzero(answers.notna().to_numpy())
    sparse = ogive.fit(coo_array((answers.to_numpy()[places], places)))
    assert isinstance(sparse.data.cells, cells.SparseCells)
    same(sparse, slice(None))


@pytest.mark.parametrize("missing", [0, 0.2])
def test_groups_are_judged_under_their_own_trait(missing):
    random = np.random.default_rng(3)
    group = np.arange(6000) % 2
    logits = 1.2 * (random.normal(size=6000) + 1.5 * group)[:, None] - np.linspace(-1, 2, 10)
    answers = pd.DataFrame((random.random(logits.shape) < expit(logits)) * 1.0).add_prefix("q")
    answers = answers.mask(random.random(logits.shape) < missing)
    table = ogive.item_fit(ogive.fit(ogive.read(answers.assign(group=group), group="group")))
    assert table.p_adjusted.min() > 0.05
    assert table.rmsd.max() < 0.02


@pytest.mark.parametrize(
    "options",
    [
        {"model": "4pl"},
        {"model": "1pl"},
        {"fixed": {"b": {"q1": 0.0}}},
        {"density": "histogram"},
        {"density": "ramsay"},
    ],
    ids=str,
)
@pytest.mark.parametrize("missing", [0, 0.2])
def test_constraints_priors_and_shapes(options, missing):
    fit = quietly(simulated(1000, [2] * 12, missing=missing), **options)
    items = ogive.item_fit(fit)
    assert items.notna().all(axis=None)
    assert_allclose(items.infit, 1, atol=0.15)
    assert ogive.person_fit(fit).lz_star.std() == pytest.approx(1, abs=0.1)


def test_weights_give_effect_sizes_and_no_p():
    answers = simulated(600, [2] * 8)
    weight = np.arange(600) % 3
    table = ogive.item_fit(quietly(ogive.read(answers.assign(w=weight), weights="w")))
    repeated = ogive.item_fit(ogive.fit(answers.loc[answers.index.repeat(weight)].reset_index(drop=True)))
    assert table[["p", "p_adjusted"]].isna().all(axis=None)
    assert "weights" in table.attrs["notes"][0]
    assert_allclose(table[["infit", "outfit", "rmsd"]], repeated[["infit", "outfit", "rmsd"]], rtol=2e-3)


def test_theta_may_be_given_in_any_order_by_id(gappy):
    _, fit = gappy
    scores = ogive.score(fit, method="wle")
    for function in ogive.item_fit, ogive.person_fit:
        for theta in scores, scores.theta[::-1], scores.theta.tolist():
            assert_allclose(function(fit, theta), function(fit, "wle"))


def test_bad_arguments_are_explained(gappy):
    _, fit = gappy
    with pytest.raises(ogive.DataError, match="one value for each"):
        ogive.item_fit(fit, np.zeros(3))
    with pytest.raises(ogive.DataError, match="not the persons' ids"):
        ogive.person_fit(fit, ogive.score(fit).theta.add_prefix("p"))
    with pytest.raises(ogive.ModelError, match="no scoring method"):
        ogive.person_fit(fit, "best")
    with pytest.raises(ogive.ModelError, match="needs a Fit"):
        ogive.item_fit(fit.model)
    with pytest.raises(ogive.ModelError, match="bins is 0"):
        ogive.observed_expected(fit, bins=0)
