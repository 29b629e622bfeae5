"""Diagnostics where codes are mere labels, where steps are tied, and where items are summed into testlets."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference.datasets import load
from scipy.linalg import null_space

import ogive
from ogive.cli.invocation import Invocation
from ogive.cli.options import NO_ESTIMATION_OPTIONS, NO_READING_OPTIONS

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")


def options(n=1200, items=10, seed=0):
    """Simulated choices among four options, whose slopes rise with their codes."""
    random = np.random.default_rng(seed)
    slopes = np.array([0, 0.6, 1.2, 2.2]) * random.uniform(0.8, 1.2, (items, 1))
    logits = slopes * random.normal(size=(n, 1, 1)) + random.normal(0, 0.3, slopes.shape)
    return pd.DataFrame((logits + random.gumbel(size=logits.shape)).argmax(axis=2)).add_prefix("q")


@pytest.mark.parametrize(("keyed", "missing"), [(False, 0), (False, 0.15), (True, 0)])
def test_relabelling_the_options_changes_nothing(keyed, missing):
    table, random = options(700), np.random.default_rng(1)
    gaps = random.random(table.shape) < missing
    moves = {name: random.permutation(4) for name in table}
    results = []
    for labels in dict.fromkeys(table, np.arange(4)), moves:
        relabelled = table.apply(lambda column, labels=labels: labels[column.name][column]).mask(gaps)
        key = {"key": [int(labels[name][3]) for name in table]} if keyed else {}
        fit = ogive.fit(ogive.read(relabelled, **key), "nominal")
        checks = ogive.check(fit)
        assert "violated" not in [each.verdict for each in checks.values()]
        results.append(
            [
                [checks.m2.srmsr, checks.m2.p, checks.parallel_analysis.n_factors],
                checks.item_fit,
                checks.local_dependence[["q3", "q3_adjusted", "x2"]],
                ogive.person_fit(fit, "eap"),
            ]
        )
    for plain, moved in zip(*results, strict=True):
        assert_allclose(moved, plain, rtol=5e-3, atol=5e-3)


def test_residuals_of_keyed_options_are_those_of_right_and_wrong():
    table = (options() + 2) % 4
    fit = ogive.fit(ogive.read(table, key=[1] * 10), "nominal")
    right = fit.model.category_probabilities(ogive.score(fit)["theta"])[:, :, 1]
    residuals = (table == 1) - right
    assert_allclose(
        ogive.local_dependence(fit).q3, residuals.corr().to_numpy()[np.triu_indices(10, 1)], atol=1e-4
    )
    infit = (residuals**2).sum() / np.maximum(right * (1 - right), 10**-2.5).sum(axis=0)
    assert_allclose(ogive.item_fit(fit, "eap").infit, infit, rtol=1e-5)
    assert ogive.classical(fit.data).alpha == pytest.approx(ogive.classical((table == 1) * 1).alpha)


def test_the_nominal_model_predicts_right_and_wrong_beside_the_binary_ones():
    table = options(2000)
    data = ogive.read(table, key=[3] * 10)
    found = ogive.cross_validate(data, ["2pl", "nominal"], folds=2)
    assert found.log_loss.iloc[0] == pytest.approx(
        ogive.cross_validate(data, ["2pl"], folds=2).log_loss.iloc[0]
    )
    # The distractors tell a little. A held-out option that leaked into training would tell far more.
    assert 0 < found.imv.iloc[1] < 0.03
    with pytest.raises(ogive.ModelError, match="cross_validate"):
        ogive.choose_model(data, ["2pl", "nominal"], False)
    assert list(ogive.choose_model(ogive.fit(data, "nominal"), cross_validate=False).fits) == [
        "nominal response"
    ]


def test_text_options_are_never_taken_as_quantities():
    letters = options(1000).map("CADB".__getitem__)
    fit = ogive.fit(letters, "nominal")
    assert ogive.check(fit).parallel_analysis.n_factors == 1
    assert ogive.cross_validate(letters, "nominal", folds=2).log_loss.iloc[0] < np.log(4)
    assert list(ogive.sensitivity(fit, "q0").estimates.index) == [(name, "a") for name in letters.columns[1:]]
    for statistic in ogive.classical, ogive.tetrachoric, ogive.parallel_analysis:
        with pytest.raises(ogive.DataError, match="no order"):
            statistic(fit.data)


@pytest.mark.parametrize("model", ["rsm", "pcm", "gpcm", "graded"])
def test_the_model_behind_ordered_answers_is_chosen(real_data, model):
    truth = ogive.fit(load(real_data, "bfi_n"), model)
    assert ogive.choose_model(ogive.simulate(truth, 6000), cross_validate=False).best == truth.title


def test_a_tie_goes_to_the_models_that_have_the_parameter():
    fit = ogive.fit((options(600) == 3) * 1, "3pl", tied="c")
    choice = ogive.choose_model(fit, ["2pl", "3pl", "lpe"], False)
    assert list(choice.fits) == ["2PL", "shared-c 3PL", "LPE"]
    shares = choice.asymptotes["shared-c 3PL"].prior_share_c
    assert 0 < shares.min() == pytest.approx(shares.max())


def test_summing_the_dependent_sets_clears_the_finding(real_data):
    fit = ogive.fit(load(real_data, "read_testlets"))
    finding = ogive.check(fit)["local_independence"]
    assert finding.verdict in ("caution", "violated")
    call = finding.step.call
    sets = json.loads(call[call.index("{") : call.rindex("}") + 1])
    assert call.startswith("ogive.fit(ogive.testlets(fit.data, {")
    assert {name for own in sets.values() for name in own} >= set(finding.items)
    assert all(len({name[0] for name in own}) == 1 for own in sets.values())  # Each lies within a passage.
    assert ogive.check(ogive.fit(ogive.testlets(fit.data, sets)))["local_independence"].verdict == "ok"
    command = Invocation("x.csv", "2pl", NO_READING_OPTIONS, NO_ESTIMATION_OPTIONS, fit.data).step(
        finding.step
    )
    assert shlex.split(command)[3:] == [f"--testlets={name}={','.join(own)}" for name, own in sets.items()]


def test_pairs_are_not_called_dependent_for_the_shares_that_common_steps_leave_unfitted():
    truth = ogive.fit(options(), "rsm")
    p = [ogive.local_dependence(ogive.fit(ogive.simulate(truth, 800, seed), "rsm")).p for seed in range(20)]
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08


@pytest.mark.parametrize("model", ["gpcm", {"N1": "gpcm", "N3": "nominal", "N4": "gpcm"}])
def test_c2_with_free_slopes_equals_that_from_every_pattern(real_data, model):
    table = load(real_data, "bfi_n").dropna()
    fit, nodes = ogive.fit(table, model), np.linspace(-6, 6, 61)
    patterns, (first, second) = np.indices([6] * 5).reshape(5, -1).T, np.triu_indices(5, 1)

    def margins(x):
        return np.c_[(x[:, :, None] == np.arange(1, 6)).reshape(len(x), -1), x[:, first] * x[:, second]]

    def chances(sets):
        tables = replace(fit.model, sets=tuple(sets)).category_probabilities(nodes)
        joint = fit.model.density(nodes) @ tables[:, np.arange(5), patterns].prod(axis=2)
        return joint / joint.sum()

    each, shares, changes = margins(patterns), chances(fit.model.sets), []
    for place, own in enumerate(fit.model.sets):
        for nudge in 1e-6 * np.eye(own.values.size):
            sets = list(fit.model.sets)
            sets[place] = replace(own, values=own.values + nudge.reshape(own.values.shape))
            changes.append((chances(sets) - shares) @ each)
    free = null_space(changes, rcond=1e-9)  # Rounding leaves about 1e-12 in a redundant direction.
    residuals = (margins(table.to_numpy(int) - 1).mean(axis=0) - shares @ each) @ free
    expected = (
        len(table) * residuals @ np.linalg.solve(np.cov((each @ free).T, aweights=shares, ddof=0), residuals)
    )
    found = ogive.m2(fit)
    assert (found.stat, found.df) == pytest.approx((expected, free.shape[1]), rel=2e-3)


def test_an_anchor_that_misfits_leads_to_a_link():
    table = pd.DataFrame({"a": 1.5, "b": np.linspace(-1, 1, 8)}).add_prefix("q", axis=0)
    old = ogive.Model.from_items(table)
    table.loc["q3", "b"] -= 0.8
    fit = ogive.fit(ogive.simulate(ogive.Model.from_items(table), 1500), anchors=old)
    step = ogive.check(fit)["curve_shape"].step
    assert eval(step.call, {"ogive": ogive, "fit": fit}).drifted == ("q3",)
