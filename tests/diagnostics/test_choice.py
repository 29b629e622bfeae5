"""Held-out prediction, the evidence on asymptotes and the recommendation, against direct computation."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, xlogy

import ogive
from ogive.cli import main
from ogive.data.cells import SparseCells
from ogive.diagnostics.choice.folds import split, usable
from ogive.diagnostics.choice.prediction import HeldOut, _log_chances, _proportions
from ogive.diagnostics.choice.recommendation import recommend

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
BOTH = ["rasch", "2pl"]
NODES = np.linspace(-8, 8, 3201)


def binary(n=500, a=None, c=0.0, b=None, seed=1):
    a = np.linspace(0.5, 2.5, 10) if a is None else np.asarray(a)
    random = np.random.default_rng(seed)
    b = random.permutation(np.linspace(-1.5, 1.5, len(a))) if b is None else b
    chances = c + (1 - c) * expit(a * (random.normal(size=(n, 1)) - b))
    return pd.DataFrame(1.0 * (random.random(chances.shape) < chances)).add_prefix("q")


def ratings(n=300, seed=2):
    random = np.random.default_rng(seed)
    latent = 1.5 * random.normal(size=(n, 1)) + random.logistic(size=(n, 6))
    return pd.DataFrame(np.digitize(latent, [-1.5, 0, 1.5]).astype(float)).add_prefix("r")


def gaps(frame, share=0.3):
    return frame.mask(np.random.default_rng(3).random(frame.shape) < share)


def same(one, other, tolerance=1e-6):
    np.testing.assert_allclose(one, other, atol=tolerance)


def test_imv_known_values():
    assert ogive.imv([1, 1, 1, 0], 0.75, [0.9, 0.8, 0.7, 0.4]) == pytest.approx(0.215363, abs=1e-6)
    assert ogive.imv([1, 0], 0.5, [1, 0]) == pytest.approx(1)
    assert ogive.imv([1, 0], [0, 1], [0.1, 0.9]) == 0
    assert ogive.imv([1, 1, 1, 0], [0.75] * 4, 0.5) == pytest.approx(0.5 / 0.75 - 1)


def test_imv_skips_missing_outcomes_and_takes_weights():
    expected = ogive.imv([1, 1, 0], 0.6, [0.9, 0.9, 0.3])
    assert ogive.imv([1, np.nan, 0], 0.6, [0.9, np.nan, 0.3], weights=[2, 1, 1]) == pytest.approx(expected)
    assert ogive.imv(np.ma.masked_equal([1, 1, 9, 0], 9), 0.6, [0.9, 0.9, 0.5, 0.3]) == expected
    assert ogive.imv(pd.Series([1, 1, None, 0], dtype="Int64"), 0.6, [0.9, 0.9, 0.5, 0.3]) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], 0.5, 0.5), r"y\[1\] is 2"),
        (([1, 0], 0.5, [0.5, 1.2]), r"enhanced\[1\] is 1.2"),
        (([1, 0], [np.nan, 0.5], 0.5), r"baseline\[0\] is nan"),
        (([1, 0], [[0.5], [0.5]], 0.5), "shape"),
        (([], 0.5, 0.5), "no outcome"),
        ((["yes"], 0.5, 0.5), "numbers"),
    ],
)
def test_imv_refuses(arguments, message):
    with pytest.raises(ogive.DataError, match=message):
        ogive.imv(*arguments)


def coin(loss):
    return brentq(lambda w: xlogy(w, w) + xlogy(1 - w, 1 - w) + loss, 0.5, 1) if loss < np.log(2) else 0.5


@pytest.mark.parametrize("models", [["rasch", "2pl", "3pl"], ["graded"]])
def test_cross_validation_equals_a_direct_computation(models):
    """With weights, groups, gaps, and persons who gave one answer."""
    frame = gaps(ratings() if models == ["graded"] else binary())
    frame.iloc[:20, 1:] = np.nan
    random = np.random.default_rng(0)
    groups = np.where(frame.mean(axis=1) + random.normal(size=len(frame)) > frame.mean(axis=None), "y", "x")
    data = ogive.read(frame.assign(w=random.uniform(0.5, 2, len(frame)), g=groups), weights="w", group="g")
    losses = []
    for fold in split(usable(data), 4, 0):
        scores, weights, codes = fold.training.cells.dense(), fold.training.weights, fold.training.group.codes
        assert (scores[fold.persons, fold.items] == -1).all()
        chances = [
            [
                weights @ (scores[:, j] == k) / (weights @ (scores[:, j] >= 0))
                for j, k in zip(fold.items, fold.scores, strict=True)
            ]
        ]
        for name in models:
            model = ogive.fit(fold.training, name).model
            mean, sd = model.latent.to_numpy()[codes].T[:, :, None]
            nodes = 2 * NODES[::8]
            logs = np.log(model.category_probabilities(nodes))
            joint = -0.5 * ((nodes - mean) / sd) ** 2
            joint += sum((scores == k) @ logs[:, :, k].T for k in range(logs.shape[2]))
            theta = np.exp(joint) @ nodes / np.exp(joint).sum(axis=1)
            chances.append(model.category_probabilities(theta)[fold.persons, fold.items, fold.scores])
        losses.append(-np.average(np.log(chances), axis=1, weights=weights[fold.persons]))
    found = ogive.cross_validate(data, models)
    same([found.attrs["baseline_log_loss"], *found["log_loss"]], np.mean(losses, axis=0))
    coins = np.vectorize(coin)(losses)
    same(found["imv"], np.nan if models == ["graded"] else (coins[:, 1:] / coins[:, :-1] - 1).mean(axis=0))
    assert "the person gave no other" in " ".join(found.attrs["notes"])


def test_every_response_is_held_out_once_and_persons_are_spread_evenly():
    data = usable(ogive.read(gaps(binary())))
    dealt = np.zeros((5, *data.cells.shape), int)
    for held, fold in zip(dealt, split(data, 5, 0), strict=True):
        held[fold.persons, fold.items] += 1
        assert (fold.training.cells.dense() == np.where(held, -1, data.cells.dense())).all()
    assert (dealt.sum(axis=0) == (data.cells.dense() >= 0)).all()
    assert np.ptp(dealt.sum(axis=2), axis=0).max() == 1
    same(dealt.sum(axis=1) / dealt.sum(axis=(0, 1)), 0.2, 0.08)


def test_only_the_seed_changes_the_folds():
    frame = gaps(binary())
    expected = ogive.cross_validate(frame, BOTH)
    shuffled = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    rows, columns = np.nonzero(frame.notna().to_numpy())
    data = ogive.read(frame)
    starts = np.r_[0, np.cumsum(data.cells.answered)]
    for variant in (
        shuffled,
        shuffled.to_numpy(),
        frame + 1,
        frame.rename_axis("id").reset_index().melt("id", var_name="item", value_name="resp"),
        sparse.coo_array((frame.to_numpy()[rows, columns], (rows, columns))),
        replace(data, cells=SparseCells(starts, *data.cells.entries()[1:], 10)),
        frame.assign(ones=1, empty=np.nan, copy=frame["q3"]).reindex(range(510)),
    ):
        same(ogive.cross_validate(variant, BOTH), expected, 1e-5)
    assert abs(ogive.cross_validate(frame, BOTH, seed=1) - expected).min(axis=None) > 1e-5


def test_counted_patterns_are_their_persons():
    frame = ogive.example("lsat7")
    patterns = frame.value_counts().rename("n").reset_index()
    expected = ogive.cross_validate(frame, BOTH)
    same(ogive.cross_validate(ogive.read(patterns, counts="n"), BOTH), expected, 1e-5)
    huge = ogive.read(patterns.assign(n=patterns["n"] * 10**6), counts="n")
    same(ogive.cross_validate(huge, BOTH)["log_loss"], expected["log_loss"], 0.01)


def test_a_category_that_training_lacks_gets_half_an_answer():
    frame = ratings().join(binary(300).iloc[:, :3]).assign(q0=0.0)
    frame["r0"] = frame["r0"].clip(upper=2)
    frame.loc[0, ["r0", "q0"]] = 3, 1
    data = ogive.read(frame)
    found = ogive.cross_validate(data, "auto")
    assert "For 2 held-out responses" in found.attrs["notes"][0]
    assert found["log_loss"].iloc[0] < found.attrs["baseline_log_loss"] < 2
    assert np.isfinite(found["imv"].iloc[0])
    assert "leaves out 6 items" in found.attrs["notes"][-1]

    for fold in split(usable(data), 4, 0):
        shares, seen = _proportions(fold, data.tally > 0)
        items, scores = np.nonzero(data.tally)
        every = replace(fold, persons=0 * items, items=items, scores=scores)
        logs = _log_chances(ogive.fit(fold.training), every, np.log(shares[items, scores]), shares)
        same(np.bincount(items, np.exp(logs)), 1)
        same(np.exp(logs)[~seen[items, scores]], 0.5 / 225, 3e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"folds": 1}, "folds is 1"),
        ({"folds": 2.5}, "folds is 2.5"),
        ({"seed": -1}, "seed is -1"),
        ({"models": []}, "one or more"),
        ({"models": ["5pl"]}, "no model called"),
        ({"weights": "w"}, "ogive.read"),
        ({"fixed": {"c": 0.2}}, "do not have"),
    ],
)
@pytest.mark.parametrize("function", [ogive.cross_validate, ogive.choose_model])
def test_bad_requests_are_refused(function, arguments, message):
    with pytest.raises(ogive.ModelError, match=message):
        function(binary(100), **{"models": BOTH} | arguments)


def test_shares_near_the_asymptotes_equal_a_fine_integral():
    frame = gaps(binary(1000, a=[2, 2.5, 1.5, 2, 3, 1.5, 2, -2], c=0.15))
    fit = ogive.fit(frame.assign(ones=1), "4pl")
    evidence, items = ogive.asymptote_evidence(fit), fit.items.drop("ones")
    rise = expit(items["a"].to_numpy() * (NODES[:, None] - items["b"].to_numpy()))
    chances = fit.model.probabilities(NODES)[:, :8]
    joint = np.exp(
        (frame == 1).to_numpy() @ np.log(chances).T
        + (frame == 0).to_numpy() @ np.log1p(-chances).T
        - NODES**2 / 2
    )
    shares = (
        frame.notna().to_numpy().T
        @ (joint / joint.sum(axis=1, keepdims=True))
        / frame.count().to_numpy()[:, None]
    )
    same(evidence["near_floor"][:8], (shares * (rise.T < 0.1)).sum(axis=1), 0.005)
    same(evidence["near_ceiling"][:8], (shares * (rise.T > 0.9)).sum(axis=1), 0.005)
    assert evidence.loc["ones"].drop("n").isna().all()


@pytest.mark.parametrize("weighted", [False, True])
def test_the_priors_share_is_how_far_the_estimate_follows_its_prior(weighted):
    frame = binary(1500, a=np.full(10, 2.0), b=np.linspace(-2, 2, 10), c=np.r_[np.full(9, 0.2), 0])
    weights = np.random.default_rng(0).lognormal(size=1500)
    data = ogive.read(frame.assign(w=weights), weights="w") if weighted else ogive.read(frame)
    shares = ogive.asymptote_evidence(ogive.fit(data, "3pl"))["prior_share_c"]
    for item in "q0", "q4", "q9":
        low, high = (
            ogive.fit(data, "3pl", priors={"c": {item: ogive.Beta(3 + shift, 9 - shift)}}).model.items.loc[
                item, "c"
            ]
            for shift in (-0.4, 0.4)
        )
        assert shares[item] == pytest.approx(min((high - low) / 0.08, 1), abs=0.02)
    assert shares["q0"] > 0.7 > 0.1 > shares["q9"]


def test_no_prior_has_no_share_and_a_fixed_value_has_none_to_give():
    frame = binary(c=0.2)
    shares = ogive.asymptote_evidence(ogive.fit(frame, "3pl", priors="none", fixed={"c": {"q0": 0.2}}))
    same(shares["prior_share_c"], [np.nan] + [0] * 9)
    assert list(ogive.asymptote_evidence(ogive.fit(frame))) == ["n", "near_floor", "near_ceiling"]


@pytest.mark.parametrize(
    ("truth", "arguments"),
    [
        ("Rasch", {"n": 1000, "a": np.full(12, 1.3)}),
        ("2PL", {"n": 1000}),
        ("3PL", {"n": 5000, "a": np.full(15, 2.5), "c": 0.25}),
    ],
)
def test_the_true_model_is_recommended(truth, arguments):
    choice = ogive.choose_model(binary(**arguments))
    assert list(choice.table.index) == ["Rasch", "2PL", "3PL", "4PL"]
    assert choice["best"] == truth == choice.fit.title
    assert choice.recommendation.startswith(f"Use the {truth} model: its BIC is the lowest")


@pytest.mark.parametrize(
    ("losses", "best", "words"),
    [
        ([0.48, 0.48, 0.49, 0.49], "2PL", "the Rasch model, which BIC favours"),
        ([0.45, 0.45, 0.45, 0.51], "Rasch", "better in some folds"),
        ([0.497] * 4, "Rasch", "a little better"),
        ([0.4995] * 4, "Rasch", "next to nothing"),
        ([0.51] * 4, "Rasch", "no other predicts"),
    ],
)
def test_the_sentence_follows_held_out_prediction(losses, best, words):
    fits = ogive.choose_model(binary(a=np.ones(10)), BOTH, cross_validate=False).fits
    table = np.array([[0.6] * 4, [0.5] * 4, losses])
    label, sentence = recommend(fits, HeldOut(tuple(fits), table, table, ()), 0.5)
    assert label == best
    assert words in sentence
    assert "the choice matters" in sentence


def test_unconverged_fits_are_never_recommended():
    choice = ogive.choose_model(binary(), BOTH, cross_validate=False, max_passes=1)
    assert choice.recommendation.startswith("No model converged")


def test_a_fit_is_reused_and_lends_its_arguments():
    frame = binary(c=0.25)
    fit = ogive.fit(frame, "3pl", fixed={"c": 0.25})
    choice = ogive.choose_model(fit)
    assert choice.fits["3PL"] is fit
    assert list(choice.table["n_params"]) == [11, 20, 20, 30]
    same(choice.table["log_loss"]["3PL"], ogive.cross_validate(frame, "3pl", fixed={"c": 0.25})["log_loss"])
    beside = ogive.choose_model(ogive.fit(frame, "1pl"), cross_validate=False)
    assert list(beside.table.index) == ["Rasch", "1PL", "2PL", "3PL", "4PL"]
    assert "imv" not in beside.table


def test_a_reversed_item_is_named_and_kept_out_of_the_spread():
    frame = binary()
    choice = ogive.choose_model(frame.assign(q5=1 - frame["q5"]), BOTH, cross_validate=False)
    others = choice.fits["2PL"].model.items["a"].drop("q5")
    same(choice.slopes.loc["2PL"], [np.log(others).std(), others.quantile(0.9) / others.quantile(0.1), 9, 1])
    assert "negative slope (q5)" in choice.remarks[-1]


def test_a_nominal_fit_to_ratings_meets_the_ordered_models():
    nominal = ogive.fit(ratings(), "nominal")
    choice = ogive.choose_model(nominal, cross_validate=False)
    assert list(choice.fits)[-2:] == ["graded response", "nominal response"]
    assert choice.fits["nominal response"] is nominal
    assert choice.fit is not nominal


def test_ordered_and_mixed_tests():
    rivals = ogive.choose_model(ratings(), folds=2)
    assert list(rivals.fits) == [
        "rating scale",
        "partial credit",
        "generalized partial credit",
        "graded response",
    ]
    assert "held-out" in rivals.recommendation
    alone = ogive.choose_model(ratings(), "graded", folds=2)
    assert "below that of item proportions" in alone.recommendation
    frame = ratings()
    mixed = ogive.choose_model(frame.assign(**{name: 1.0 * (frame[name] > 1) for name in ("r0", "r1", "r2")}))
    assert list(mixed.fits)[:3] == [
        "Rasch and partial credit",
        "2PL and generalized partial credit",
        "2PL and graded response",
    ]
    assert list(mixed.table["df"][3:]) == [3, 3]
    assert mixed.table["imv"].notna().all()
    assert "3 items" in str(mixed)


def test_a_model_that_cannot_be_fitted_is_left_out_unless_named():
    frame = binary().iloc[:, -3:]
    choice = ogive.choose_model(frame, priors="none")
    assert list(choice.fits) == ["Rasch", "2PL"]
    assert "3PL and 4PL models are left out" in choice.remarks[0]
    with pytest.raises(ogive.ModelError, match="not identified"):
        ogive.choose_model(frame, ["2pl", "3pl"], priors="none")


def test_chess(real_data):
    choice = ogive.choose_model(real_data / "chess.csv")
    assert choice.best == "2PL"
    same(choice.table["bic"][:2], [8959.76, 8906.35], 0.01)
    same(choice.slopes.loc["2PL", "sd_log_a"], 0.87, 0.005)
    same(choice.slopes.loc["2PL", "ratio_90_10"], 4.0, 0.05)
    assert choice.table.loc["3PL", ["chi2", "p"]].isna().all()
    assert "9.88 below" in choice.table.loc["3PL", "note"]
    scores = pd.DataFrame({label: ogive.score(fit)["theta"] for label, fit in choice.fits.items()})
    same(choice.correlations, scores.corr())


def test_the_command_gives_the_functions_numbers(capsys):
    assert (
        main(["compare", "example:lsat7", "--fixed", "c=0.2", "--folds", "3", "--seed", "5", "--json"]) == 0
    )
    record = json.loads(capsys.readouterr().out)
    choice = ogive.choose_model(ogive.example("lsat7"), folds=3, seed=5, fixed={"c": 0.2})
    same([row["imv"] for row in record["models"]], choice.table["imv"])
    assert record["recommendation"] == choice.recommendation
    assert [row["c"] for row in record["asymptotes"]["3PL"]] == [0.2] * 5
    assert main(["compare", "example:lsat7", "--folds", "0"]) == 0
    assert "imv" not in capsys.readouterr().out
