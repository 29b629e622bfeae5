"""Each verdict's reason in everyday words. The statistics behind them stand in the results and details."""

from collections.abc import Callable

from ogive.diagnostics.checks.finding import Finding
from ogive.display import apa
from ogive.display.document import Span, Text
from ogive.display.text import capital
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.evidence import LEVEL
from ogive.reporting.sections.prose import part, some

_CLEAR_SKEW = 0.5


def headline(finding: Finding) -> str:
    return "OK" if finding.verdict == "ok" else finding.verdict.title()


def line(analysis: Analysis, name: str) -> Text:
    finding = analysis.checks[name]
    if finding.verdict != "untested":
        reason: Text = _REASONS[name](analysis, finding)
    elif name == "independent_observations" and analysis.fit.data.cluster is None:
        reason = "Nothing says whether respondents came in clusters, such as classes or clinics."
    elif finding.brief.startswith("only"):
        reason = "Too few of the items can be tested."
    else:
        reason = analysis.typeset(capital(finding.brief)), "."
    return Span(f"{finding.title}: {headline(finding)}.", bold=True), " ", reason


def minor_factors(finding: Finding) -> str:
    """Why several factors need not be a fault, or "" if there are none or they are one."""
    n = len(finding.numbers.get("groups", ()))
    if n < 2 or finding.faults:
        return ""
    others = "a second is" if n == 2 else f"{apa.spelled(n - 1)} others are"
    return f"One trait dominates the answers, and {others} too weak to matter."


def _traits(analysis: Analysis, finding: Finding) -> str:
    if analysis.several:
        well = "reproduces" if finding.verdict == "ok" else "does not reproduce"
        return f"The model {well} the items' relations well{' enough' * (finding.verdict == 'ok')}."
    if "groups" not in finding.numbers:
        if finding.verdict == "ok":
            return "The traits could not be counted, but one reproduces the items' relations well enough."
        return "The model does not reproduce the items' relations well, which a second trait could cause."
    n = len(finding.numbers["groups"])
    if n == 0:
        return "The items share no more than chance would give."
    if finding.faults:
        return f"The items fall into {some(n, 'group')}, which may measure different things."
    found = minor_factors(finding) or "The items appear to share a single trait."
    if finding.verdict == "ok":
        return found
    return f"{found} Yet the model does not reproduce the items' relations well."


def _pairs(analysis: Analysis, finding: Finding) -> str:
    if finding.verdict == "ok":
        return f"Beyond {analysis.explainer}, no two items are clearly and strongly related."
    return (
        f"In {some(len(finding.numbers['sets']), 'set')} of items, answers go together more than "
        f"{analysis.explainer} explains, so the test probably looks more precise than it is."
    )


def _curves(_: Analysis, finding: Finding) -> str:
    tested = finding.numbers["n_tested"]
    if finding.verdict == "ok":
        return f"None of the {some(tested, 'item')} tested departs clearly from the model's curve."
    return f"Answers depart from the model's curve in {part(len(finding.items), tested)} tested."


def _shape(analysis: Analysis, finding: Finding) -> str:
    if analysis.checks.shaped is analysis.fit:
        return "The trait's distribution was estimated, so no bell curve is assumed."
    if finding.verdict == "ok":
        if finding.numbers["p"] < LEVEL:
            return "There are signs of a departure from a bell curve, but too slight to flag."
        return "The trait's distribution does not differ clearly from a bell curve."
    skewness = finding.numbers["skewness"]
    tail = f", with a longer tail at the {'high' if skewness > 0 else 'low'} end"
    rival = " Guessing or slips could give the same picture." * ("asymptotes" in finding.brief)
    return (
        f"The trait's distribution departs from a bell curve{tail * (abs(skewness) >= _CLEAR_SKEW)}.{rival}"
    )


def _clusters(_: Analysis, finding: Finding) -> str:
    if "p" not in finding.numbers:
        return "The model allows for clusters, each of which has its own mean."
    if finding.verdict == "ok":
        return "Respondents in one cluster are not clearly more alike than others."
    return (
        f"Clusters account for {apa.percent(finding.numbers['icc'])} of the trait's variance. The items' "
        "standard errors allow for that, and any analysis of the scores should too."
    )


_REASONS: dict[str, Callable[[Analysis, Finding], str]] = {
    "one_trait": _traits,
    "local_independence": _pairs,
    "curve_shape": _curves,
    "normal_trait": _shape,
    "independent_observations": _clusters,
}
