"""Does each person's data stand apart from the others'?"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ogive.diagnostics.checks.finding import Finding, Step, graded, p_phrase, untested
from ogive.diagnostics.checks.remodelling import in_two_levels
from ogive.display.text import counted
from ogive.estimation.conditional.result import ConditionalFit

if TYPE_CHECKING:
    from ogive.diagnostics.design import DesignEffects
    from ogive.estimation.result import Fit

TITLE = "Independent observations"
RULE = (
    "Only the clusters that are named can be tested. Their effect on the variance of the trait's mean is "
    "1 + (m - 1) ICC for m persons a cluster (Kish, 1965). Caution at p < .01 with an ICC of .05 or an "
    "effect of 1.5; violated at p < .001 with both an ICC of .1 and an effect of 2."
)


def judge(fit: Fit, effects: DesignEffects | str) -> Finding:
    if fit.data.cluster is None:
        step = Step(
            "If persons came in classes, clinics or families, fit again with that column in place of school",
            'fit.refit(ogive.read("answers.csv", cluster="school"))',
            "check",
            {"cluster": "school"},
        )
        reason = "No cluster column was named, and the answers alone cannot show who influenced whom."
        return untested(TITLE, RULE, reason, step)
    if isinstance(fit, ConditionalFit) and fit.arguments["multilevel"]:
        evidence = (
            f"This fit gives each cluster of {fit.data.cluster.name} its own mean, and does not assume that "
            f"its persons are independent. The intraclass correlation is {fit.icc:.3f}."
        )
        brief = f"not assumed: clusters are modelled, ICC {fit.icc:.2f}"
        return Finding.of(TITLE, "ok", evidence, RULE, Step(""), brief, {"icc": fit.icc})
    if isinstance(effects, str):
        return untested(TITLE, RULE, effects)
    if math.isnan(effects.p + effects.icc):
        return untested(TITLE, RULE, " ".join(["The clusters cannot be compared.", *effects.notes]))

    on_mean = 1 + (effects.n_persons / effects.n_clusters - 1) * effects.icc
    verdict = graded(effects.p, min(effects.icc / 0.1, on_mean / 2), 0, 1)
    if effects.icc < 0.05 and on_mean < 1.5:
        verdict = "ok"
    evidence = (
        f"Over {counted(effects.n_clusters, 'cluster')} of {fit.data.cluster.name}, the trait's intraclass "
        f"correlation is {effects.icc:.3f}, {p_phrase(effects.p)}. Clustering multiplies the variance of the "
        f"trait's mean by {on_mean:.2f}, and that of the item estimates by {effects.from_clusters:.2f} on "
        "average. This fit's standard errors already allow for it."
    )
    numbers = {
        "icc": effects.icc,
        "p": effects.p,
        "n_clusters": effects.n_clusters,
        "effect_on_mean": on_mean,
        "effect_on_items": effects.from_clusters,
    }
    step = Step(
        "Report the design effects, and allow for the clusters in any analysis of the scores",
        "ogive.design_effects(fit)",
        "check",
        {"table": "design"},
        otherwise=in_two_levels(fit),
    )
    brief = f"ICC {effects.icc:.2f}" + "; standard errors allow for it" * (verdict != "ok")
    return Finding.of(TITLE, verdict, " ".join([evidence, *effects.notes]), RULE, step, brief, numbers)
