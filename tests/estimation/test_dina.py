"""The DINA model, against CDM and against a likelihood written out over every pattern."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive
from ogive import DataError, DataWarning, ModelError
from ogive.data.cells import SparseCells

TESTS = Path(__file__).parents[1]
SAVED = TESTS / "model_files" / "version-1-dina.json"
ROWS = ["100", "010", "001", "100", "010", "001", "110", "101", "011", "111"]
Q = pd.DataFrame([list(map(int, row)) for row in ROWS], [f"q{j}" for j in range(10)], ["add", "sub", "mul"])
PATTERNS = np.array(list(product((0, 1), repeat=3)))
SHARES = np.array([0.2, 0.08, 0.07, 0.1, 0.1, 0.1, 0.1, 0.25])
ROLES = {"counts": "k", "weights": "w", "cluster": "c", "group": "g"}
GUESS, SLIP = np.linspace(0.1, 0.25, 10), np.linspace(0.2, 0.1, 10)


def chances(guess=GUESS, slip=SLIP, q=Q):
    """(patterns, items)."""
    return np.where(q.to_numpy().sum(axis=1) == PATTERNS @ q.to_numpy().T, 1 - slip, guess)


def answers(n=800, shares=SHARES, missing=0.0, seed=0, **items):
    random = np.random.default_rng(seed)
    right = random.random((n, 10)) < chances(**items)[random.choice(8, n, p=shares)]
    return pd.DataFrame(np.where(random.random((n, 10)) < missing, np.nan, right), columns=Q.index)


def joint(table, guess, slip, shares, q=Q):
    """(persons, patterns) chances of the answers and the pattern."""
    y, p = table[q.index].to_numpy()[:, None], chances(guess, slip, q)
    return np.where(np.isnan(y), 1, np.where(y == 1, p, 1 - p)).prod(axis=2) * shares


def joint_of(fit, table, q=Q):
    shares = fit.patterns["probability"].to_numpy().reshape(-1, 8)
    own = shares[table["g"]] if len(shares) > 1 else shares
    return joint(table, *fit.items.loc[q.index, ["guess", "slip"]].to_numpy().T, own, q)


def dina(data, q_matrix=Q, **options):
    return ogive.fit(data, "dina", q_matrix=q_matrix, **options)


@pytest.fixture(scope="module")
def fit():
    return dina(answers())


def test_it_matches_cdm_on_fraction_subtraction(real_data):
    cdm = json.loads((TESTS / "reference" / "dina.json").read_text())
    with pytest.warns(DataWarning, match="alpha1, alpha3, alpha4, alpha5, alpha6 and alpha8 have none"):
        fit = dina(real_data / "fraction.csv", real_data / "fraction_q.csv")
    assert fit.converged
    assert fit.passes < 45
    assert fit.loglik > cdm["loglik"] - 1e-5
    assert_allclose([fit.n_params, fit.aic, fit.bic], [cdm["n_params"], cdm["aic"], cdm["bic"]], atol=1e-3)
    assert_allclose(fit.items[["guess", "slip"]].T, [cdm["guess"], cdm["slip"]], atol=5e-4)
    assert_allclose(fit.skills["mastery"], cdm["mastery"], atol=5e-4)
    assert_allclose(ogive.score(fit).iloc[:5, :8], cdm["first_persons"], atol=1e-3)
    assert fit.items.index[fit.items["se_guess"].isna()].tolist() == ["Item3"]
    assert fit.patterns["class"].nunique() == 58


@pytest.mark.parametrize("columns", ["", "k", "w", "c", "g", "gwc"])
def test_the_maximum_and_its_errors_are_those_of_numerical_derivatives(columns):
    design = {role: name for role, name in ROLES.items() if name in columns}
    rows = np.arange(1200)
    table = answers(1200, missing=0.1).assign(k=rows % 3 + 1, w=rows % 5 / 4 + 0.5, c=rows // 20, g=rows % 2)
    fit = dina(ogive.read(table, items=list(Q.index), **design))
    weights = table[[name for name in columns if name in "kw"]].prod(axis=1).to_numpy()
    shares = fit.patterns["probability"].to_numpy().reshape(-1, 8)
    at = np.r_[fit.items["guess"], fit.items["slip"], shares[:, 1:].ravel()]
    right, wrong = ((table[Q.index] == value).to_numpy() for value in (1, 0))

    def logliks(x):
        free, p = x[20:].reshape(-1, 7), chances(x[:10], x[10:20]).T
        own = np.column_stack([1 - free.sum(axis=1), free])[rows % len(shares)]
        return weights * np.log((np.exp(right @ np.log(p) + wrong @ np.log(1 - p)) * own).sum(axis=1))

    steps = 1e-5 * np.eye(len(at))
    scores = np.array([logliks(at + step) - logliks(at - step) for step in steps]) / 2e-5
    sums = {(i, j): logliks(at + steps[i] + steps[j]).sum() for i in range(len(at)) for j in range(i + 1)}
    single, top = np.array([logliks(at + step).sum() for step in steps]), logliks(at).sum()
    both = np.array([[sums[max(i, j), min(i, j)] for j in range(len(at))] for i in range(len(at))])
    covariance = np.linalg.inv((single + single[:, None] - both - top) / 1e-10)
    assert fit.loglik == pytest.approx(top, abs=1e-5)
    assert scores.sum(axis=1) @ covariance @ scores.sum(axis=1) < 1e-4
    assert fit.n_params == len(at)

    if "cluster" in design:
        scores = scores.reshape(len(at), 60, 20).sum(axis=2) * np.sqrt(60 / 59)
    if design.keys() & {"cluster", "weights"}:
        covariance = covariance @ scores @ scores.T @ covariance
    errors = fit.patterns["se"].to_numpy().reshape(-1, 8)[:, 1:]
    found = np.r_[fit.items["se_guess"], fit.items["se_slip"], errors.ravel()]
    assert_allclose(found, np.sqrt(covariance.diagonal()), rtol=5e-3)
    of_skills = np.sqrt((PATTERNS[1:].T @ covariance[-7:, -7:] @ PATTERNS[1:]).diagonal())
    assert_allclose(fit.skills["se"][-3:], of_skills, rtol=5e-3)


def test_simulated_answers_give_the_model_back(fit):
    again = fit.refit(ogive.simulate(fit, 20_000, seed=1))
    for name in "guess", "slip":
        assert ((again.items[name] - fit.items[name]).abs() < 4 * again.items[f"se_{name}"]).all()
    assert (
        (again.patterns["probability"] - fit.patterns["probability"]).abs() < 4 * again.patterns["se"]
    ).all()
    assert ogive.simulate(fit, 5).equals(ogive.simulate(fit, 5))


def test_estimates_reach_their_bounds_exactly_and_soon():
    table = answers(300, [0.3, 0, 0, 0, 0.2, 0, 0.2, 0.3], slip=np.r_[SLIP[:9], 0], guess=np.r_[0, GUESS[1:]])
    fit = dina(table)
    items, shares = fit.items, fit.patterns["probability"]
    assert fit.passes < 45
    assert items.loc["q9", ["slip", "status"]].tolist() == [0, "slip at its bound"]
    assert items["se_slip"].isna().equals(items["slip"] == 0)
    assert items["se_guess"].isna().equals(items["guess"] == 0)
    assert (shares == 0).any()
    assert fit.patterns["se"].isna().equals(shares == 0)
    # At the maximum, moving weight to any one pattern gains nothing.
    by_pattern = joint(table, items["guess"].to_numpy(), items["slip"].to_numpy(), 1)
    assert (by_pattern.T / (by_pattern @ shares.to_numpy())).mean(axis=1).max() < 1 + 1e-3
    surprising = table.iloc[:1] * 0 + np.r_[np.ones(9), 0]
    assert np.isfinite(ogive.score(fit, surprising).iloc[0, :3].tolist()).all()


def test_an_item_that_masters_fail_is_marked():
    table = answers()
    fit = dina(table.assign(q6=1 - table["q6"]))
    assert fit.items.index[fit.items["status"].str.contains("guess >= 1 - slip")].tolist() == ["q6"]
    assert any("no better" in note and "q6" in note for note in fit.notes)


def test_patterns_that_no_item_tells_apart_share_their_class():
    q, table = Q.drop(["q2", "q5"]), answers()
    with pytest.warns(DataWarning, match="asks for it alone, and mul has none"):
        fit = dina(table[q.index], q)
    patterns, skills = fit.patterns, fit.skills
    assert patterns["class"].tolist() == ["000", "000", "010", "011", "100", "101", "110", "111"]
    assert patterns["se"].isna().tolist() == [True] * 2 + [False] * 6
    assert skills.loc["mul", "most"] - skills.loc["mul", "least"] == pytest.approx(
        2 * patterns.loc["001", "probability"]
    )
    assert skills["se"].isna().tolist() == [False, False, True]
    assert fit.n_params == 2 * 8 + 7
    assert fit.loglik == pytest.approx(np.log(joint_of(fit, table, q).sum(axis=1)).sum())
    assert any("7 classes among the 8" in note for note in fit.notes)


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ("100 010 001 100 010 110 110 110 100 011", "three items, and mul has fewer"),
        ("100 010 001 001 001 110 110 111 111 111", "add and sub are always needed together"),
    ],
)
def test_each_condition_of_identification_names_its_skills(rows, fault):
    q = pd.DataFrame([list(map(int, row)) for row in rows.split()], Q.index, Q.columns)
    with pytest.warns(DataWarning, match=rf"2019\): [^;]*{fault}\. Other"):
        dina(answers(300, q=q), q)


def test_scores_are_the_posterior_by_group_and_for_new_data():
    table = pd.concat([answers(missing=0.2).assign(g=0), answers(shares=SHARES[::-1], seed=1).assign(g=1)])
    table = table.reset_index(drop=True)
    table.iloc[3, :10] = np.nan
    fit = dina(ogive.read(table, group="g"))
    posterior, scores = joint_of(fit, table), ogive.score(fit)
    expected = np.delete(posterior @ PATTERNS / posterior.sum(axis=1, keepdims=True), 3, axis=0)
    assert scores.columns.tolist() == ["p_add", "p_sub", "p_mul", "pattern"]
    assert fit.n_persons == 1599
    assert scores.iloc[3].isna().all()
    assert_allclose(scores.dropna().iloc[:, :3], expected, atol=1e-7)
    assert scores.dropna()["pattern"].tolist() == ["".join(map(str, 1 * (row > 0.5))) for row in expected]
    likeliest = [f"{each:03b}" for each in np.delete(posterior.argmax(axis=1), 3)]
    assert ogive.score(fit, method="map").dropna()["pattern"].tolist() == likeliest
    new = ogive.score(fit.model, table.iloc[-5:, ::-1], group="g")
    assert_allclose(new.iloc[:, :3], expected[-5:], atol=1e-7)
    assert_allclose(fit.latent.loc[1], fit.patterns.loc[1, "probability"] @ PATTERNS)


def test_constant_items_are_left_out(fit):
    more = dina(answers().assign(easy=1), pd.concat([Q, Q.iloc[:1].set_axis(["easy"])]))
    assert more.items.loc["easy", "status"].startswith("constant")
    pd.testing.assert_frame_equal(more.items[:10], fit.items)
    pd.testing.assert_frame_equal(more.model.q_matrix, Q, check_names=False)


def test_sparse_storage_gives_the_same_fit():
    data = ogive.read(answers(missing=0.3).assign(c=np.arange(800) // 8), cluster="c")
    dense = dina(data)
    _, items, scores = data.cells.entries()
    sparse = dina(replace(data, cells=SparseCells(np.r_[0, data.cells.answered.cumsum()], items, scores, 10)))
    assert isinstance(sparse.data.cells, SparseCells)
    pd.testing.assert_frame_equal(sparse.items, dense.items)
    pd.testing.assert_frame_equal(ogive.score(sparse), ogive.score(dense))


def test_every_form_of_q_matrix_gives_the_same_model(fit, tmp_path):
    Q[::-1].to_csv(tmp_path / "index.csv")
    Q.rename_axis("Question").to_csv(tmp_path / "named.csv", sep=";")
    Q.to_csv(tmp_path / "plain.csv", index=False)
    forms = [
        *tmp_path.iterdir(),
        Q[::-1].astype(bool),
        Q.assign(item=Q.index)[::-1].reset_index(drop=True),
        Q.assign(item=Q.index)[::-1].set_axis(range(5, 15)),
        pd.concat([Q, Q.rename(str.upper)]) * 1.0,
        Q.to_dict(),
        {skill: Q.index[Q[skill] == 1] for skill in Q},
    ]
    for form in forms:
        assert dina(fit.data, form).model.to_json() == fit.model.to_json()
    for form in Q.to_numpy(), Q.to_numpy().tolist():
        assert_array_equal(ogive.fit(fit.data, q_matrix=form).model.q_matrix, Q)
    Q.to_csv(tmp_path / "bare.csv", header=False)
    with pytest.raises(DataError, match="has no header"):
        dina(fit.data, tmp_path / "bare.csv")


@pytest.mark.parametrize(
    ("q_matrix", "message"),
    [
        (None, "needs a Q-matrix"),
        (3, "must be a file, a table or an array"),
        ("absent.csv", "In `q_matrix`: .*absent.csv"),
        (Q.drop("q3"), "no row for q3"),
        (Q.T, "Transpose it"),
        (pd.concat([Q, Q[:1]]), "more than one row for q0"),
        (Q.to_numpy()[1:], "9 entries and no item names, but the data have 10"),
        (Q.to_numpy()[:, 0], "a row for each item and a column for each skill"),
        (Q.assign(mul=Q["mul"] * 2), "2 for item q2 and skill mul"),
        (Q.assign(mul=Q["mul"].replace(0, np.nan)), "nothing for item q0 and skill mul"),
        (Q.drop(columns="add"), "no skill to q0 and q3"),
        (Q.assign(div=0), "no item needs div"),
        (Q.rename(columns={"add": "se"}), "rename the skill 'se'"),
        (Q[["add"]], "1 skill, and the DINA model takes 2 to 10"),
        (np.ones((10, 11)), "11 skills, and the DINA model takes 2 to 10"),
        ({"add": Q.index, "sub": ["q77"]}, "'q77' under sub"),
    ],
)
def test_a_mistake_in_the_q_matrix_is_named(fit, q_matrix, message):
    with pytest.raises(ogive.OgiveError, match=message):
        dina(fit.data, q_matrix)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "2pl"}, 'is for the model "dina"'),
        ({"factors": 2}, "does not take `factors`"),
        ({"density": "ramsay"}, "does not take a `density`"),
        ({"priors": "weak"}, "does not take `priors`"),
        ({"fixed": {"a": 1}}, "DINA has guess and slip"),
        ({"fixed": {"guess": 2}}, "from 0 to 1"),
        ({"data": answers().assign(q1=np.arange(800) % 3)}, "two categories, but there are more in q1"),
    ],
)
def test_what_the_model_cannot_do_is_refused(fit, options, message):
    with pytest.raises(ModelError, match=message):
        ogive.fit(**{"data": fit.data, "model": "dina", "q_matrix": Q} | options)


def test_what_needs_one_trait_is_refused(fit):
    model = fit.model
    calls = [
        *(fit.loadings, fit.normal_ogive, fit.slope_intercept, model.loadings, model.reliability),
        *(model.item_peaks, lambda: model.information(0), lambda: model.slopes, lambda: fit.shape_test),
        *(lambda: ogive.link(fit, fit), lambda: ogive.plan(fit, [100]), lambda: ogive.short_form(fit, 3)),
        *(
            lambda: ogive.sensitivity(fit, ["q1"]),
            lambda: ogive.stability(fit),
            lambda: ogive.score_table(fit),
        ),
        *(lambda: ogive.fit(fit.data, anchors=fit), lambda: ogive.AdaptiveTest(fit, 5)),
    ]
    for call in calls:
        with pytest.raises(ModelError, match="one trait"):
            call()
    with pytest.raises(ModelError, match='"eap" or "map"'):
        ogive.score(fit, method="wle")
    with pytest.raises(DataError, match="holds only 1"):
        model.probabilities([0.5, 1, 0])


def test_guess_and_slip_can_be_fixed_or_tied_and_fits_compared(fit):
    simple = fit.refit(fixed={"guess": {"q0": 0.1}}, tied="slip")
    guess, slip, shares = (
        *simple.items[["guess", "slip"]].to_numpy().T,
        simple.patterns["probability"].to_numpy(),
    )
    nearby = [np.log(joint(answers(), guess, slip + by, shares).sum(axis=1)).sum() for by in (-1e-3, 0, 1e-3)]
    assert (guess[0], np.ptp(slip), np.argmax(nearby)) == (0.1, 0, 1)
    assert np.isnan(simple.items.loc["q0", "se_guess"])
    other = Q.copy()
    other.loc["q9", "mul"] = 0
    table = ogive.compare(simple, fit, fit.refit(q_matrix=other), fit.refit(model="2pl"))
    assert table["n_params"].tolist() == [17, 27, 27, 20]
    assert table["p"].notna().tolist() == [False, True, False, False]
    assert table["aic"].iloc[1] < table["aic"].iloc[2:].min()


def test_a_refit_drops_items_from_the_q_matrix(fit):
    assert fit.refit(items=Q.index[:9]).loglik == dina(answers().iloc[:, :9]).loglik


def test_intervals_stay_between_0_and_1_and_the_fit_prints(fit):
    table = fit.intervals(0.99999)
    assert len(table) == 28
    assert ((table["lower"] > 0) & (table["upper"] < 1)).all()
    assert_allclose(fit.covariance().loc["trait", "trait"].sum(), 0, atol=1e-6)
    assert all(word in str(fit) for word in ("DINA fit: 800 persons", "se_slip", "mastery", "mul"))
    assert "DINA model: 10 items, 3 skills" in str(fit.model)


def test_a_model_comes_back_from_its_file(fit, tmp_path):
    fit.model.save(tmp_path / "model.json")
    model = ogive.load(tmp_path / "model.json")
    assert model.to_json() == fit.model.to_json()
    pd.testing.assert_frame_equal(ogive.score(model, answers()), ogive.score(fit))
    assert_array_equal(model.take(["q1", "q7"]).q_matrix, Q.loc[["q1", "q7"]])


def test_the_kept_file_opens():
    model = ogive.load(SAVED)
    assert model.q_matrix.to_dict("list") == {"add": [1, 1], "carry": [0, 1]}
    assert_allclose(model.patterns["probability"], [0.2, 0.2, 0.1, 0.5])
    assert_allclose(
        model.probabilities([[0, 1], [1, 0], [1, 1]]), [[0.2, 0], [0.9, 0], [0.9, 0.75]], atol=1e-9
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"guess": 0.2', '"guess": 1.2', "must be probabilities"),
        ('"00 01"', '"00"', "each pattern of skills once"),
        ('"11": 0.5', '"11": 0.7', "make no distribution"),
        ('"factors": ["add"]', '"factors": ["sub"]', "some of the skills"),
        ('"dina"', '"2pl"', "needs the family 'dina'"),
    ],
)
def test_a_damaged_file_is_refused(old, new, message, tmp_path):
    (tmp_path / "model.json").write_text(SAVED.read_text().replace(old, new))
    with pytest.raises(DataError, match=message):
        ogive.load(tmp_path / "model.json")
