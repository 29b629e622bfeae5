"""`check`: compute the statistics once, and have each assumption judged."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ogive.diagnostics.answers.item_fit import item_fit
from ogive.diagnostics.categories import in_order
from ogive.diagnostics.checks import (
    curve_shape,
    independent_observations,
    local_independence,
    normal_trait,
    one_trait,
    structure,
)
from ogive.diagnostics.checks.finding import Fault, Finding, untested
from ogive.diagnostics.checks.result import Checks
from ogive.diagnostics.design import design_effects
from ogive.diagnostics.factors.dimensions import parallel_analysis
from ogive.diagnostics.pairwise.dependence import local_dependence
from ogive.diagnostics.pairwise.overall import m2
from ogive.display.text import counted
from ogive.errors import OgiveError, quietly
from ogive.estimation.climbing.scarcity import well_answered
from ogive.estimation.result import Fit, require_fit
from ogive.model.factors import FactorModel
from ogive.model.model import RUNAWAY

Statistic = TypeVar("Statistic")

FEWEST_TO_TEST = 50
FEWEST_TO_PASS = 100
"""With fewer answers to the median item a gross fault can show, but finding none says nothing."""
_ONE_TRAIT_TEST = "This check needs one trait. For it, fit each scale's items by themselves."
_NO_TRAIT = "The model has skills in place of a trait, and assumes no shape for their distribution."
_STATUS_FAULTS = {
    "reversed": ("runs against the other items", "check the key, or reverse the scoring", True),
    "flat": ("barely related to the trait", "rewrite or drop", True),
    RUNAWAY: ("slope too steep to estimate", "look for a repeated item, or add persons", False),
    "a distractor rises": ("abler persons prefer a distractor", "check the key and the wording", False),
}


def check(fit: Fit, seed: int | None = 0) -> Checks:
    """Judge the five assumptions of a fit, each as "ok", "caution", "violated" or "untested".

    With several factors or skills, "one_trait" judges the model's own structure, and the tests of curves and
    of the trait's shape are "untested".

    Args:
        fit: The result of `ogive.fit`.
        seed: For the samples that parallel analysis simulates.
    """
    require_fit(fit, "A check")
    too_few = f"Too few persons: these tests need {FEWEST_TO_TEST}, and there are {fit.n_persons}."
    data_obstacle = too_few if fit.n_persons < FEWEST_TO_TEST else ""
    obstacle = data_obstacle or "The fit did not converge. Raise max_passes." * (not fit.converged)
    several = bool(fit.model.trait.density.factors)
    skills = several and not isinstance(fit.model, FactorModel)
    with quietly():  # Refits would repeat the fit's own.
        dimensions = _attempt(_NO_TRAIT if skills else data_obstacle, parallel_analysis, in_order(fit), seed)
        overall = _attempt(obstacle, m2, fit)
        pairs = _attempt(obstacle, local_dependence, fit)
        items = _attempt(_ONE_TRAIT_TEST if several else obstacle, item_fit, fit)
        shaped = _attempt(
            _NO_TRAIT if skills else _ONE_TRAIT_TEST if several else obstacle, normal_trait.with_shape, fit
        )
        effects = _attempt("", design_effects, fit)
        # Rao and Scott's (1981) first-order correction, never allowed to make a test bolder.
        # M2 allows for weights by itself.
        design_effect = of_clusters = 1.0
        if not isinstance(effects, str):
            design_effect = max(1.0, effects.mean)
            of_clusters = max(1.0, effects.mean / effects.from_weights)
        findings = {
            "one_trait": (structure if several else one_trait).judge(fit, dimensions, overall, of_clusters),
            "local_independence": local_independence.judge(fit, pairs, design_effect),
            "curve_shape": curve_shape.judge(fit, items, design_effect),
            "normal_trait": normal_trait.judge(fit, shaped, design_effect),
            "independent_observations": independent_observations.judge(fit, effects),
        }
    answers = float(np.median(fit.data.tally.sum(axis=1)[well_answered(fit.model)]))
    if answers < FEWEST_TO_PASS:
        findings = {name: _too_weak(each, answers) for name, each in findings.items()}
    findings |= {} if several else _in_doubt(findings)
    of_estimates = () if data_obstacle else _status_faults(fit)
    if not several and findings["one_trait"].verdict == "violated":
        # Across scales, an item's direction says little about its wording.
        backward, remedy = _STATUS_FAULTS["reversed"][0], "check its direction within its own scale"
        of_estimates = (
            replace(each, remedy=remedy) if each.why == backward else each for each in of_estimates
        )
    faults = (*of_estimates, *(fault for each in findings.values() for fault in each.faults))
    statistics: list[Any] = [overall, items, pairs, dimensions, shaped, effects]
    return Checks(findings, faults, *(None if isinstance(each, str) else each for each in statistics))


def _attempt(obstacle: str, compute: Callable[..., Statistic], *arguments: Any) -> Statistic | str:
    """The statistic, or the reason that there is none."""
    if obstacle:
        return obstacle
    try:
        return compute(*arguments)
    except OgiveError as error:
        return str(error)


def _too_weak(finding: Finding, answers: float) -> Finding:
    if finding.verdict != "ok":
        return finding
    reason = f"Too few persons: no fault shows, but {counted(answers, 'answer')} an item cannot rule one out."
    return replace(
        untested(finding.title, finding.rule, f"{reason} {finding.evidence}"), numbers=finding.numbers
    )


def _in_doubt(findings: dict[str, Finding]) -> dict[str, Finding]:
    """The findings that may only be symptoms, where the fitted trait is a blend or some items' overlap."""
    symptoms = ["curve_shape", "normal_trait"]
    if "slope_alone" in findings["local_independence"].numbers:
        cause = "Items that take over the trait"
    elif findings["one_trait"].verdict == "violated":
        cause, symptoms = "A second trait", ["local_independence", *symptoms]
    else:
        return {}
    return {
        name: replace(
            each,
            evidence=f"{each.evidence} {cause} can cause this too: settle that first.",
            faults=tuple(replace(fault, leave_out=False) for fault in each.faults),
        )
        for name in symptoms
        if (each := findings[name]).verdict in ("caution", "violated")
    }


def _status_faults(fit: Fit) -> Iterator[Fault]:
    for name, status in zip(fit.model.names, fit.model.status, strict=True):
        marks = status.split("; ")
        # A wrong key explains an item's other faults, whose remedies would lose a good item.
        if miskeyed := [mark for mark in marks if mark.startswith("likely miskeyed")]:
            yield Fault(
                name, miskeyed[0], "check the key, and if it is wrong, correct it and run again", True
            )
            continue
        for mark in marks:
            for start, fault in _STATUS_FAULTS.items():
                if mark.startswith(start):
                    yield Fault(name, *fault)
