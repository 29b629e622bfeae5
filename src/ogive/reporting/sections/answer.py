"""The answer first: what was fitted to whom, where it measures well, the verdicts, and what to look at."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ogive.arrays import Bools, Floats
from ogive.diagnostics.checks.checking import FEWEST_TO_TEST
from ogive.display import apa
from ogive.display.document import Bullets, Heading, Paragraph, Part, Span, Table, Text, plain
from ogive.display.text import capital
from ogive.model.model import RUNAWAY
from ogive.reporting.sections import group_findings, levels, verdicts
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.evidence import CLOSE, LEVEL
from ogive.reporting.sections.prose import (
    THETA,
    at,
    joined,
    paragraph,
    part,
    reliability,
    say,
    series,
    some,
    worded,
)
from ogive.reporting.sections.results import standard_error
from ogive.reporting.sections.scores import classified

_WELL, _POORLY = 0.5, 1.0
"""Standard errors in SDs of the trait. They match reliabilities of .8 and .5 at that level."""
_REACH = 4
_MOST_ROWS = 15
_REMEDIES = {
    "constant": "drop it, or give it to a wider range of respondents",
    "few answers": "add respondents before judging it",
    "no answers": "check that its column was read",
    "copy of": "check for a repeated column",
    "has a copy": "check for a repeated column",
    "not identified": "add respondents who answer it along with the other items",
    "very low slope": "rewrite or drop, unless its content is needed",
    "c at": "use a prior, or a model without this asymptote",
    "u at": "use a prior, or a model without this asymptote",
    "s at": "use a prior, or a model with symmetric curves",
    "disordered steps": "the estimates hold; consider whether the little-used category is needed",
    "thin category": "add respondents, or merge the category with a neighbor",
    "guess at": "the estimate holds, but has no standard error",
    "slip at": "the estimate holds, but has no standard error",
    "masters do no better": "check the key and the Q-matrix",
    "a distractor rises": "check the key and the wording",
}


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Summary", anchor="summary")
    yield Paragraph(joined(_lead(analysis)), "lead")
    if not analysis.no_precision:
        yield Heading("Where the Test Measures Well", 2)
        yield paragraph(*_measurement(analysis))
    if groups := analysis.summary.groups:
        yield Heading("How the Groups Compare", 2)
        yield paragraph(*group_findings.answer(analysis, groups))
    yield from judgements(analysis)


def judgements(analysis: Analysis) -> Iterator[Part]:
    yield Heading("The Five Assumptions", 2)
    yield Bullets([verdicts.line(analysis, name) for name in analysis.checks])
    yield Heading("Items That Need Attention", 2)
    yield from _attention(analysis)


def opening(analysis: Analysis) -> Iterator[Text]:
    fit = analysis.fit
    if not fit.converged:
        yield Span("Estimation did not converge, so do not rely on any figure in this report.", bold=True)
    yield from (Span(doubt, bold=True) for doubt in analysis.doubts)
    models = "models were" if len(analysis.recipes) > 1 else "model was"
    yield (
        f"The {fit.title} {models} fitted to the answers of {some(fit.n_persons, 'respondent')} to "
        f"{analysis.counted()}."
    )
    yield from analysis.summary.sample_notes


def _lead(analysis: Analysis) -> Iterator[Text]:
    yield from opening(analysis)
    empirical = analysis.summary.reliability["empirical"]
    if analysis.no_precision:
        yield f"Information and reliability are not reported, because {analysis.no_precision}."
    elif not math.isnan(empirical):
        yield f"The scores have a reliability of {reliability(empirical)}."
    if analysis.small:
        yield "With so few respondents, item estimates are rough and precision is overstated."
    elif analysis.marked(RUNAWAY) and not analysis.no_precision:
        yield "That is probably optimistic, as some curves are too steep to estimate."
    yield from levels.lead(analysis)
    yield from outcomes(analysis)


def outcomes(analysis: Analysis) -> Iterator[Text]:
    checks = analysis.checks
    if (overall := checks["one_trait"].numbers).get("p", 1) < LEVEL:
        yield _rejection(overall["rmsea"], overall["srmsr"])
    found: list[str] = [each.verdict for each in checks.values()]
    verbs = {
        "ok": ("shows no problem", "show no problem"),
        "caution": ("calls for caution", "call for caution"),
        "violated": ("is violated", "are violated"),
        "untested": ("is untested", "are untested"),
    }
    counts = [f"{apa.spelled(n)} {words[n > 1]}" for key, words in verbs.items() if (n := found.count(key))]
    if len(counts) == 1:
        yield f"All five of the model's assumptions {verbs[found[0]][1]}."
    else:
        yield say("Of the model's five assumptions, {}.", series(counts))
    if (
        not isinstance(choice := analysis.choice, str)
        and choice.fit.converged
        and choice.best != analysis.own_label
    ):
        yield f"The comparison of models favors the {choice.best} model over this one."
    yield from classified(analysis)


def _rejection(rmsea: float, srmsr: float) -> str:
    """With many respondents the test rejects almost any model, so the misfit's size is said with it."""
    sizes = (
        "and the misfit is too large to ignore",
        "although the misfit is small by one of the two usual measures",
        "although the misfit is small on average",
    )
    return f"The overall test of fit rejects the model, {sizes[int(rmsea <= CLOSE) + int(srmsr <= CLOSE)]}."


def _measurement(analysis: Analysis) -> Iterator[Text]:
    model, summary, sd = analysis.summary.form, analysis.summary, analysis.sd
    group = " in the reference group" * (len(analysis.fit.model.trait.groups) > 1)
    scale = "the anchors' scale" if analysis.anchored else "the trait's scale"
    yield (
        f"On {scale} ({THETA}), respondents{group} have a mean of {apa.number(analysis.mean)} and "
        f"a standard deviation of {apa.number(sd)}."
    )
    if analysis.partial:
        scores = summary.scores.dropna(subset="se")
        low, middle, high = np.quantile(
            scores["se"], [0.1, 0.5, 0.9], weights=scores.get("count"), method="inverted_cdf"
        )
        yield (
            f"The median respondent answered only {some(analysis.answered[0], 'item')}. Scores have a median "
            f"standard error of {apa.number(middle)}, and the middle 80% lie between {apa.number(low)} and "
            f"{apa.number(high)}. The rest of this paragraph describes the whole item pool."
        )
    yield say(
        "The test is most precise at {}, with a standard error of {}.",
        at(summary.peak["theta"]),
        standard_error(summary.peak["se"]),
    )
    theta = analysis.mean + sd * np.linspace(-_REACH, _REACH, 801)
    errors, shares = model.standard_error(theta) / sd, model.density(theta)
    shares = shares / shares.sum()
    well, poorly = errors <= _WELL, errors > _POORLY
    if well.any():
        yield (
            "It measures well, with a standard error of at most half a standard deviation, "
            f"{_stretches(theta, well, shares)}."
        )
    else:
        yield (
            "Nowhere does the standard error fall to half a standard deviation, so individual scores are "
            "rough."
        )
    if poorly.any():
        yield (
            "The test measures poorly, with a standard error of more than a whole standard deviation, "
            f"{_stretches(theta, poorly, shares)}."
        )


def _stretches(theta: Floats, chosen: Bools, shares: Floats) -> str:
    """Such as 'below 0.5 and above 2.4, which covers 70% of the population'."""
    if chosen.all():
        return f"everywhere within {apa.spelled(_REACH)} standard deviations of the mean"
    words = []
    for start, stop in np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2):
        low, high = apa.number(theta[start], 1), apa.number(theta[stop - 1], 1)
        inside = f"near {low}" if low == high else f"from {low} to {high}"
        words.append(f"below {high}" if start == 0 else f"above {low}" if stop == len(theta) else inside)
    share = worded(apa.percent(shares[chosen].sum()))
    return f"{' and '.join(words)}, which covers {share} of the population"


def _advice(remedy: str, n_items: int) -> str:
    """A remedy as a whole sentence about the items in its row."""
    remedy = re.sub(r"without$", "without them" if n_items > 1 else "without it", remedy)
    return capital(
        re.sub(
            r"sum set \d+ into a testlet, or thin it out", "sum these into a testlet, or keep fewer", remedy
        )
    )


def _attention(analysis: Analysis) -> Iterator[Part]:
    kinds: dict[tuple[str, str], list[str]] = {}
    miskeyed = analysis.marked("likely miskeyed")
    for fault in analysis.checks.faults:
        if fault.item not in miskeyed or fault.why.startswith("likely miskeyed"):
            kinds.setdefault((fault.why, fault.remedy), []).append(fault.item)
    faulted = {fault.item for fault in analysis.checks.faults}
    few = analysis.fit.n_persons < FEWEST_TO_TEST
    for reasons, items in analysis.summary.attention.items():
        for reason in reasons.split("; "):
            usual = "add respondents before judging it" if few else "read the item again"
            remedy = next((text for start, text in _REMEDIES.items() if reason.startswith(start)), usual)
            if rest := [item for item in items if item not in faulted]:
                kinds.setdefault((reason, usual if few and "slope" in reason else remedy), []).extend(rest)
    beside = " on grounds other than group differences" * analysis.summary.has_dif
    if not kinds:
        yield Paragraph(f"No item was flagged{beside}.")
        return
    flagged = analysis.summary.n_items(item for items in kinds.values() for item in items)
    yield Paragraph(
        f"The analysis flagged {part(flagged, analysis.summary.n_items())}{beside}. "
        "A flag is a reason to read the item, and its content decides what to do."
    )
    frame = pd.DataFrame(
        {
            "why": [analysis.typeset(capital(why)) for why, _ in kinds],
            "remedy": [_advice(remedy, len(items)) for (_, remedy), items in kinds.items()],
        },
        pd.Index([plain(analysis.listed(items, 8)) for items in kinds.values()], name="items"),
    )
    yield Table(
        frame,
        _MOST_ROWS,
        headers={"items": "Items", "why": "Why", "remedy": "What to do"},
        anchor="attention",
    )
