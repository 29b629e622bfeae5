"""The results on fit, in APA style. Every judgement follows a test's outcome or a finding's verdict."""

import math
import re
from collections.abc import Iterator
from functools import partial

from ogive.diagnostics.checks.checking import FEWEST_TO_TEST
from ogive.display import apa
from ogive.display.document import Text
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import CHI_SQUARE, Q3, equal, joined, part, say, series, some, worded

LEVEL = 0.05
CLOSE = 0.05
"""The most for the RMSEA of a close fit and the SRMSR of an adequate one (Maydeu-Olivares & Joe, 2014)."""
_NEAR_CHANCE = 1.25
_SAME_BIC = 0.1
_three = partial(apa.bounded, digits=3)


def overall(analysis: Analysis) -> Iterator[Text]:
    fit, test, numbers = analysis.fit, analysis.checks.m2, analysis.checks["one_trait"].numbers
    if not fit.converged:
        yield (
            f"Estimation did not converge in {some(fit.passes, 'iteration')}. All values below are therefore "
            "provisional, and the model's fit was not tested."
        )
        return
    yield f"Estimation converged in {some(fit.passes, 'iteration')}."
    if test is None or "stat" not in numbers:
        why = f" with only {some(fit.n_persons, 'respondent')}" * (fit.n_persons < FEWEST_TO_TEST)
        if test is not None and test.note:
            why = f" ({test.note[0].lower()}{re.split('[.:]', test.note[1:])[0]})"
        yield f"Overall fit could not be tested{why}, so it is unknown whether the model suits these data."
        return
    rmsea = [equal("RMSEA", test.rmsea, _three)]
    if not math.isnan(test.rmsea_upper):
        rmsea.append(apa.interval(test.rmsea_lower, test.rmsea_upper, 0.9, _three))
    statistic = apa.statistic(apa.symbol(*test.kind[:2]), numbers["stat"], test.df, numbers["p"])
    figures = joined([statistic, *rmsea, equal("SRMSR", test.srmsr, _three)], ", ")
    if numbers["p"] >= LEVEL:
        yield say("The overall test showed no evidence of misfit, {}.", figures)
        if analysis.small:
            yield f"With {some(fit.n_persons, 'respondent')}, however, it had little power."
        return
    yield say("The overall test rejected the model, {}.", figures)
    close, adequate = test.rmsea <= CLOSE, test.srmsr <= CLOSE
    if close == adequate:
        size = f"Both indices were {'within' if close else 'above'} the conventional limit of .05"
    else:
        within, above = ("RMSEA", "SRMSR") if close else ("SRMSR", "RMSEA")
        size = f"The {within} was within the conventional limit of .05, but the {above} was above it"
    yield (
        f"{size} (Maydeu-Olivares & Joe, "
        f"2014){', so the misfit was small on average' * (close and adequate)}."
    )
    if not adequate and test.srmsr < _NEAR_CHANCE * test.srmsr_chance:
        yield (
            "At this sample size, sampling error alone can give an SRMSR of up to about "
            f"{_three(test.srmsr_chance)}."
        )


def assumptions(analysis: Analysis) -> Iterator[Text]:
    writers = {
        "one_trait": (_dimensions, "unidimensionality"),
        "local_independence": (_pairs, "local independence"),
        "curve_shape": (_curves, "item fit"),
        "normal_trait": (_shape, "the trait's normality"),
        "independent_observations": (_clusters, "the independence of respondents"),
    }
    if analysis.several:
        del writers["curve_shape"], writers["normal_trait"]
        writers["one_trait"] = _factors, "the model's structure"
    untested = []
    for name, (write, noun) in writers.items():
        if write is _clusters and analysis.fit.data.cluster is None:
            yield "Respondents were assumed to be independent of one another, which was not tested."
        elif analysis.checks[name].verdict == "untested":
            untested.append(noun)
        else:
            yield write(analysis)
    if untested:
        yield say("The data did not allow a conclusive check of {}.", series(untested, last="or"))
    if analysis.several:
        yield "The fit of single items was not tested."


def comparison(analysis: Analysis) -> Iterator[Text]:
    choice, own = analysis.choice, analysis.own_label
    if isinstance(choice, str) or not analysis.fit.converged:
        return
    table = choice.table[[each.converged for each in choice.fits.values()]]
    bics = table["bic"]
    # The Rasch model and the 1PL are one model in two metrics, and no rivals.
    others = bics[(table["n_params"] != analysis.fit.n_params) | ((bics - bics[own]).abs() > _SAME_BIC)]
    if others.empty:
        return
    rival = str(others.idxmin())
    ours, theirs = apa.number(bics[own]), apa.number(bics[rival])
    verdict = (
        f"the BIC was lowest for the {own} model ({ours}; next, {theirs} for the {rival} model)"
        if bics[own] <= bics[rival]
        else f"the BIC was lowest for the {rival} model ({theirs}), not for the {own} model "
        f"reported here ({ours})"
    )
    guide = ", although it is only a guide under a complex sampling design"
    labels = [label for label in bics.index if label == own or label in others]
    yield say(
        "Of the {} models compared ({}), {}{}.",
        apa.spelled(len(labels)),
        joined(labels, "; ") if any(" and " in label for label in labels) else series(labels),
        verdict,
        guide * (analysis.fit.estimation.sampling is not None),
    )


def _dimensions(analysis: Analysis) -> Text:
    finding = analysis.checks["one_trait"]
    if "groups" not in finding.numbers:
        return "Parallel analysis could not be run."
    n, excess = len(finding.numbers["groups"]), worded(apa.percent(finding.numbers["excess"]))
    if n == 0:
        return "Parallel analysis found no common factor, so the items may not measure any shared trait."
    if n == 1:
        return "Parallel analysis indicated a single factor."
    size = f"the second eigenvalue exceeded its threshold by {excess} of the first"
    if not finding.faults:
        return f"Parallel analysis indicated {some(n, 'factor')}, of which one dominated ({size})."
    result = "was violated" if finding.verdict == "violated" else "was in doubt"
    return f"Unidimensionality {result}: Parallel analysis indicated {some(n, 'factor')}, and {size}."


def _factors(analysis: Analysis) -> Text:
    found = analysis.checks["one_trait"].numbers.get("n_factors")
    return "" if found is None else f"Parallel analysis indicated {some(found, 'factor')}."


def _pairs(analysis: Analysis) -> Text:
    finding = analysis.checks["local_independence"]
    largest = say("largest {} relative to the mean = {}", Q3, apa.bounded(finding.numbers["q3_adjusted"]))
    if finding.verdict == "ok":
        return say("No pair of items was flagged as locally dependent ({}).", largest)
    sets = finding.numbers["sets"]
    where = joined((analysis.listed(each) for each in sets), "; ") if len(sets) <= 3 else ""
    figure = "" if "slope_alone" in finding.numbers else largest
    return say(
        "Local independence {} in {} of items{}, so precision is probably overstated.",
        "was violated" if finding.verdict == "violated" else "was in doubt",
        some(len(sets), "set"),
        (" (", joined([where, figure], "; "), ")") if where or figure else "",
    )


def _curves(analysis: Analysis) -> Text:
    finding = analysis.checks["curve_shape"]
    tested = finding.numbers["n_tested"]
    if not finding.items:
        return f"None of the {some(tested, 'item')} tested was flagged for misfit."
    return say(
        "Misfit was flagged in {} tested ({}), with a root-mean-square difference between observed and "
        "expected curves of up to {}.",
        part(len(finding.items), tested),
        analysis.listed(finding.items),
        _three(finding.numbers["rmsd"]),
    )


def _shape(analysis: Analysis) -> Text:
    finding = analysis.checks["normal_trait"]
    numbers = finding.numbers
    moments = (
        f"skewness = {apa.number(numbers['skewness'])}, excess kurtosis = {apa.number(numbers['kurtosis'])}"
    )
    test = apa.statistic(CHI_SQUARE, numbers["chi2"], numbers["df"], numbers["p"])
    if finding.verdict != "ok":
        result = "departed from normality"
    elif numbers["p"] >= LEVEL:
        result = "did not differ significantly from normality"
    elif analysis.checks.shaped is analysis.fit:
        result = "differed from normality"
    else:
        result = "differed from normality, although not enough to be flagged"
    return say("The trait's estimated distribution ({}) {}, {}.", moments, result, test)


def _clusters(analysis: Analysis) -> Text:
    finding = analysis.checks["independent_observations"]
    numbers = finding.numbers
    if "p" not in numbers:
        return "Clustering was part of the model."
    figures = f"intraclass correlation = {apa.bounded(numbers['icc'])}, ", apa.p(numbers["p"])
    if finding.verdict == "ok":
        return say("Clustering was not flagged ({}).", figures)
    return say(
        "Respondents in a cluster resembled one another ({}). The standard errors of item parameters allow "
        "for this (mean design effect of clustering = {}).",
        figures,
        apa.number(numbers["effect_on_items"]),
    )
