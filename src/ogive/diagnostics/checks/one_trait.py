"""Do the items all measure the same thing?"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ogive.diagnostics.checks.finding import Fault, Finding, Step, Verdict, literal, p_phrase, untested
from ogive.diagnostics.checks.remodelling import exploring
from ogive.display.text import counted, listing

if TYPE_CHECKING:
    from ogive.diagnostics.factors.dimensions import Dimensions
    from ogive.diagnostics.pairwise.overall import OverallFit
    from ogive.estimation.result import Fit

TITLE = "One trait"
RULE = (
    "Parallel analysis counts the factors (Drasgow & Lissak, 1983). With two or more, caution where the "
    "second eigenvalue passes its threshold by 5% of the first, and violated at 20%. Caution too where M2 "
    "has p < .01 and its RMSEA passes .05 (Maydeu-Olivares & Joe, 2014), or where no factor is found."
)
_CAUTION, _VIOLATED = 0.05, 0.2
CLOSE_FIT = 0.05
WORST_PAIRS = Step(
    "Find the pairs that the model explains worst", "ogive.local_dependence(fit)", "check", {"table": "pairs"}
)


def judge(fit: Fit, dimensions: Dimensions | str, overall: OverallFit | str, design_effect: float) -> Finding:
    verdict: Verdict = "ok"
    numbers: dict[str, Any] = {}
    sentences, briefs, faults = [], [], []
    step = WORST_PAIRS
    if isinstance(dimensions, str):
        sentences.append(dimensions)
    else:
        groups = sorted(filter(None, dimensions.item_groups), key=len, reverse=True)
        numbers |= {"n_factors": dimensions.n_factors, "excess": dimensions.excess, "groups": tuple(groups)}
        briefs.append(counted(dimensions.n_factors, "factor"))
        sentences.append(_factors(dimensions, groups))
        if len(groups) > 1 and dimensions.excess >= _CAUTION:
            verdict = "violated" if dimensions.excess >= _VIOLATED else "caution"
            faults = [
                Fault(name, "outside the largest factor", "fit each factor's items apart")
                for group in groups[1:]
                for name in group
            ]
            step = Step(
                "Fit and score each factor's items apart, starting with the largest set",
                f"fit.refit(items={literal(groups[0])})",
                "analyze",
                {"items": groups[0]},
                tuple(map(dimensions.data.items.index, groups[0])),
                exploring(
                    fit, len(groups), "Or model the factors together, and see which items load on each"
                ),
            )
        elif len(groups) > 1:
            briefs[0] = "1 dominant factor"
            sentences.append("That is too little to matter.")
        elif not groups:
            verdict, step = "caution", Step("See whether the items are scored as meant", "fit.data")

    if isinstance(overall, str) or not overall.df:
        reason = overall if isinstance(overall, str) else overall.note
        if isinstance(dimensions, str):
            return untested(TITLE, RULE, " ".join(dict.fromkeys([dimensions, reason])))
        sentences.append(f"Overall fit is not testable. {reason}")
    else:
        figures, sentence = overall_test(overall, design_effect)
        numbers |= figures
        briefs.append(f"RMSEA {overall.rmsea:.3f}")
        sentences.append(sentence)
        if verdict == "ok" and numbers["p"] < 0.01 and overall.rmsea > CLOSE_FIT:
            verdict = "caution"
            sentences.append("Dependent items or wrong curves can cause such misfit, as a second trait can.")
    return Finding.of(TITLE, verdict, " ".join(sentences), RULE, step, ", ".join(briefs), numbers, faults)


def overall_test(overall: OverallFit, design_effect: float) -> tuple[dict[str, Any], str]:
    """M2's numbers under a design effect, and a sentence with them."""
    from scipy.special import chdtrc

    stat = overall.stat / design_effect
    p = float(chdtrc(overall.df, stat))
    return {"stat": stat, "df": overall.df, "p": p, "rmsea": overall.rmsea, "srmsr": overall.srmsr}, (
        f"{overall.kind} = {stat:,.2f} on {overall.df:,} df, {p_phrase(p, design_effect)}; "
        f"RMSEA {overall.rmsea:.3f}, SRMSR {overall.srmsr:.3f}."
    )


def _factors(dimensions: Dimensions, groups: list[tuple[str, ...]]) -> str:
    if not groups:
        return "Parallel analysis finds no factor: the items share no more than chance would give."
    if len(groups) == 1:
        return "Parallel analysis finds 1 factor."
    return (
        f"Parallel analysis finds {len(groups)} factors ({'; '.join(listing(each, 5) for each in groups)}). "
        f"The second eigenvalue passes its threshold by {dimensions.excess:.0%} of the first."
    )
