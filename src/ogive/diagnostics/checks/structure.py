"""Do the model's factors or skills account for how the items go together? This stands in for "one trait"."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ogive.diagnostics.checks.finding import Finding, graded, untested
from ogive.diagnostics.checks.one_trait import CLOSE_FIT, WORST_PAIRS, overall_test
from ogive.diagnostics.checks.remodelling import exploring
from ogive.display.text import counted
from ogive.model.factors import FactorModel, is_bifactor

if TYPE_CHECKING:
    from ogive.diagnostics.factors.dimensions import Dimensions
    from ogive.diagnostics.pairwise.overall import OverallFit
    from ogive.estimation.result import Fit

RULE = (
    "The model does not assume one trait, so its own structure is tested by M2. Caution at p < .01 with an "
    "RMSEA of .05, and violated at p < .001 with an RMSEA of .089 (Maydeu-Olivares & Joe, 2014). Caution too "
    "at p < .01 where the SRMSR, less sampling error, passes .05, or where parallel analysis finds more "
    "factors than the model has."
)
_ADEQUATE_FIT = 0.089


def judge(fit: Fit, dimensions: Dimensions | str, overall: OverallFit | str, design_effect: float) -> Finding:
    model = fit.model
    title = "Factor structure" if isinstance(model, FactorModel) else "Skill structure"
    if isinstance(overall, str) or not overall.df:
        return untested(title, RULE, overall if isinstance(overall, str) else overall.note)
    numbers, evidence = overall_test(overall, design_effect)
    verdict, step = graded(numbers["p"], overall.rmsea, CLOSE_FIT, _ADEQUATE_FIT), WORST_PAIRS
    doubtful = overall.srmsr**2 - overall.srmsr_chance**2 > CLOSE_FIT**2
    if not isinstance(dimensions, str) and isinstance(model, FactorModel):
        found = numbers["n_factors"] = dimensions.n_factors
        evidence += f" Parallel analysis finds {counted(found, 'factor')}."
        if found > len(model.factors) and not is_bifactor(model.sets, model.trait):
            doubtful, step = True, exploring(fit, found, "Explore that many factors") or step
    if verdict == "ok" and doubtful and numbers["p"] < 0.01:
        verdict = "caution"
    brief = f"RMSEA {overall.rmsea:.3f}, SRMSR {overall.srmsr:.3f}"
    return Finding.of(title, verdict, evidence, RULE, step, brief, numbers)
