"""Sparse storage gives what dense storage gives, in memory that follows the answers."""

import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

import ogive
from benchmarks.banks import simulated_bank
from ogive.data.cells import DenseCells
from ogive.data.inspection.connection import linked_blocks
from ogive.data.inspection.copies import find_copies
from ogive.data.responses import Responses
from ogive.diagnostics import banks
from ogive.estimation.climbing import likelihood
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.mstep import m_step
from ogive.estimation.climbing.scarcity import well_answered
from ogive.estimation.estep import strata

_SLOPES = {"a": "lognormal(0, 0.3)"}
"""A hundred answers leave a 3PL item on a ridge, where two climbs stop a little apart."""


def as_dense(data: Responses) -> Responses:
    assert data.cells.sparse
    return replace(data, cells=DenseCells(data.cells.dense()))


def as_long(answers: Any, **by_person: Any) -> pd.DataFrame:
    entries = answers.tocoo()
    columns = {"id": entries.row, "item": entries.col, "resp": entries.data}
    return pd.DataFrame(columns | {name: each[entries.row] for name, each in by_person.items()})


def assert_same(fit: ogive.Fit, expected: ogive.Fit) -> None:
    assert fit.converged
    assert fit.loglik == pytest.approx(expected.loglik, rel=1e-8)
    assert fit.model.status == expected.model.status
    for name in (name[3:] for name in expected.items if name.startswith("se_")):
        assert ((fit.items[name] - expected.items[name]) / expected.items[f"se_{name}"]).abs().max() < 0.01
        np.testing.assert_allclose(fit.items[f"se_{name}"], expected.items[f"se_{name}"], rtol=0.01)


@pytest.fixture
def as_if_large(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(strata, "_block_answers", lambda indicators: indicators.size // 10)
    monkeypatch.setattr(Likelihood, "dense_limit", 0)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize(
    ("model", "design", "options"),
    [
        ("2pl", "even", {}),
        ("2pl", "adaptive", {}),
        ("3pl", "even", {"guessing": 0.2}),
        ("graded", "uneven", {"n_categories": 3}),
    ],
)
def test_sparse_answers_give_the_dense_fit_and_scores(model: str, design: str, options: Any) -> None:
    data = ogive.read(simulated_bank(2000, 200, 11, design, **options).answers)
    priors: Any = _SLOPES if model == "3pl" else "auto"
    fit, expected = (ogive.fit(each, model, priors=priors) for each in (data, as_dense(data)))
    assert_same(fit, expected)
    pd.testing.assert_frame_equal(ogive.score(fit), ogive.score(fit, as_dense(data)), atol=1e-8)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("roles", [{"weights": "w"}, {"weights": "w", "cluster": "school", "group": "sex"}])
def test_sparse_sandwiches_are_the_dense_ones(roles: dict[str, Any]) -> None:
    persons = np.arange(2000)
    table = as_long(
        simulated_bank(2000, 180, 10).answers, w=1 + persons % 3, school=persons % 97, sex=persons % 2
    )
    data = ogive.read(table, **roles)
    models = dict.fromkeys(data.items[::4], "3pl")
    assert_same(*(ogive.fit(each, models, priors=_SLOPES) for each in (data, as_dense(data))))


@pytest.mark.parametrize("design", ["even", "adaptive"])
def test_errors_by_item_are_near_the_exact_ones(design: str, monkeypatch: pytest.MonkeyPatch) -> None:
    fit = ogive.fit(simulated_bank(3000, 220, 12, design).answers, "2pl")
    exact = fit.estimation.errors("b")[0]
    monkeypatch.setattr(Likelihood, "dense_limit", 0)
    ratios = replace(fit.estimation).errors("b")[0] / exact
    assert np.abs(np.median(ratios, axis=0) - 1).max() < 0.03


def test_many_persons_get_errors_by_item(monkeypatch: pytest.MonkeyPatch) -> None:
    fit = ogive.fit(simulated_bank(1500, 200, 11).answers, "rasch")
    assert "by item" not in fit.estimation.se_method
    monkeypatch.setattr(likelihood, "_MOST_PRODUCTS", 1e9)
    assert "by item" in fit.estimation.se_method
    assert fit.items["se_b"].notna().all()
    with pytest.raises(ogive.ModelError, match="persons are very many"):
        fit.covariance()


def test_scarce_items_stay_maximum_likelihood_unless_they_run_away() -> None:
    fit = ogive.fit(simulated_bank(2000, 400, 15, "uneven").answers, "2pl")
    scarce, held = (np.array([word in each for each in fit.model.status]) for word in ("few", "runaway"))
    n, solution = fit.data.tally.sum(axis=1), fit.estimation.solution
    assert fit.converged
    assert solution.passes < 50
    assert scarce[fit.model.calibrated & (n < 50)].all()
    assert not scarce[n > 120].any()
    assert 0.1 < held[scarce].mean() < 0.5
    assert not any("flat" in each or "reversed" in each for each in np.array(fit.model.status)[scarce])
    assert np.array_equal(well_answered(fit.model), fit.model.calibrated & ~scarce)

    # Without any prior, the likelihood is level in every item that is not held.
    step = m_step(replace(solution.parameters, priors=()), solution.point)
    gradients = np.abs(step.gradient[solution.parameters.sections[0].cells]).max(axis=1)
    assert (
        gradients[~held[fit.model.calibrated]].max() < 0.02 < np.median(gradients[held[fit.model.calibrated]])
    )


@pytest.mark.usefixtures("as_if_large")
def test_scarce_items_are_climbed_alike_in_parts() -> None:
    data = ogive.read(simulated_bank(1000, 200, 14, "uneven").answers)
    assert_same(ogive.fit(ogive.read(data, stream=True), "2pl"), ogive.fit(as_dense(data), "2pl"))


def passages(n_persons: int, n_items: int, effect: float) -> tuple[Any, Any, Any]:
    """Items come in pairs, and only the first pair shares more than the trait."""
    random = np.random.default_rng(1)
    pairs = simulated_bank(n_persons, n_items // 2, 6).answers.tocoo()
    persons, items = pairs.row.repeat(2), (2 * pairs.col[:, None] + [0, 1]).ravel()
    theta, shared = random.normal(size=(2, n_persons))
    logits = (
        1.2 * theta[persons] + random.normal(0, 0.5, n_items)[items] + effect * shared[persons] * (items < 2)
    )
    return persons, items, (random.logistic(size=len(items)) < logits).astype(np.int8)


def test_a_bank_lists_the_pairs_that_go_together_with_their_usual_figures(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    persons, items, scores = passages(6000, 220, effect=3.0)
    table = as_long(coo_array((scores, (persons, items))), sex=np.arange(6000) % 2).sort_values("item")
    fit = ogive.fit(ogive.read(table, group="sex"), "2pl")
    everything = ogive.local_dependence(fit).set_index(["item1", "item2"])
    monkeypatch.setattr(banks, "LARGEST_TEST", 100)
    chosen = ogive.local_dependence(fit).set_index(["item1", "item2"])
    assert len(chosen) <= 5 * 220
    assert {(str(item), str(item + 1)) for item in range(0, 220, 2)} <= set(chosen.index)
    same = ["n", "q3", "x2", "df", "p"]
    pd.testing.assert_frame_equal(chosen[same], everything.loc[chosen.index, same], atol=1e-8)
    np.testing.assert_allclose(chosen["q3_adjusted"], everything.loc[chosen.index, "q3_adjusted"], atol=0.01)
    assert chosen["p"].idxmin() == ("0", "1")


def test_m2_holds_for_the_core_of_a_bank_and_not_for_adaptive_answers(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setattr(banks, "LARGEST_TEST", 100)
    monkeypatch.setattr(banks, "_CORE", 30)
    answers = simulated_bank(6000, 400, 25, "uneven").answers
    overall = ogive.m2(ogive.fit(answers, "2pl"))
    assert "30 most answered" in overall.note
    assert 0.01 < overall.p < 0.99
    assert ogive.m2(ogive.fit(answers, "rasch")).p < 1e-6
    adaptive = ogive.m2(ogive.fit(simulated_bank(2000, 200, 11, "adaptive").answers, "2pl"))
    assert adaptive.kind == "not testable"
    assert "adaptive" in adaptive.note


def test_copies_and_disconnected_blocks_are_found_in_sparse_answers() -> None:
    persons, items, scores = passages(6000, 220, effect=0.0)
    scores[items == 11], scores[items == 21] = scores[items == 10], 1 - scores[items == 20]
    kept = (items != 21) | (persons % 10 > 0)
    items = np.where(persons < 100, items + 220, items)
    data = ogive.read(coo_array((scores[kept], (persons[kept], items[kept]))))
    assert data.cells.sparse
    assert find_copies(data.cells, data.tally) == {11: 10, 21: 20}
    assert any(np.array_equal(block, np.arange(220)) for block in linked_blocks(data.cells))


def peak_bytes(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_nothing_is_persons_by_items_or_items_by_items() -> None:
    """A byte for each person and item would take 135 MB, and a number for each two items 72 MB."""
    answers = simulated_bank(45_000, 3_000, 4).answers
    steps = (
        ogive.score,
        ogive.person_fit,
        ogive.m2,
        ogive.local_dependence,
        lambda fit: ogive.classical(fit.data),
    )
    fit = ogive.fit(answers, "2pl", priors=_SLOPES)
    peaks = [peak_bytes(lambda: ogive.fit(answers, "2pl", start=fit, priors=_SLOPES).items)]
    peaks += [peak_bytes(partial(step, fit)) for step in steps]
    assert max(peaks) < 70e6, peaks
