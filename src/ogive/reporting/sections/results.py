"""Results, in APA style: fit, the estimates' ranges, and precision along the trait."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from ogive.display import apa
from ogive.display.document import Heading, Paragraph, Part, Text
from ogive.display.text import capital
from ogive.model.model import RUNAWAY
from ogive.reporting.quantities import Quantity
from ogive.reporting.sections import categories, evidence, group_findings, levels, scores
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.items import symbol, writer
from ogive.reporting.sections.prose import (
    at,
    equal,
    joined,
    paragraph,
    reliability,
    say,
    series,
    some,
)

_USELESS = 10
"""A standard error beyond this is given only as such."""


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Results", anchor="results")
    yield paragraph(
        *analysis.doubts,
        *evidence.overall(analysis),
        *evidence.assumptions(analysis),
        *evidence.comparison(analysis),
    )
    yield paragraph(
        *_estimates(analysis), *categories.results(analysis), *_exceptions(analysis), *_trait(analysis)
    )
    yield paragraph(_precision(analysis).text, *scores.classified(analysis))
    if explained := list(levels.results(analysis)):
        yield paragraph(*explained)
    if groups := analysis.summary.groups:
        yield paragraph(*group_findings.results(analysis, groups))


def _estimates(analysis: Analysis) -> Iterator[Text]:
    yield f"{analysis.label('Table', 'items')} gives the item parameters."
    told = False
    for each in analysis.quantities:
        name, write = _name(each), writer(each)
        if each in analysis.shared:
            value, error = analysis.shared[each]
            if not math.isnan(error):
                yield say(
                    "The common {}{} was {} ({}).",
                    each.gloss.noun,
                    name,
                    write(value),
                    equal(say("*SE*"), error, write),
                )
            elif each.key == "a":
                yield say("Every {}{} was fixed at {}.", each.gloss.noun, name, f"{value:g}")
        elif (values := each.of(analysis.estimates).dropna()).size == each.items.sum() == 1:
            yield say(
                "The {}{} of {} was {}.",
                each.gloss.noun,
                name,
                analysis.named(values.index[0]),
                write(values.to_numpy().item()),
            )
        elif each.key not in (analysis.fit.arguments["fixed"] or {}) or _any_estimated(analysis, each):
            unit, told = (
                f", in {analysis.unit}," * (each.gloss.on_trait and not told),
                told or each.gloss.on_trait,
            )
            yield span(analysis, (capital(each.gloss.plural), name, unit), each.of(analysis.estimates), write)


def _name(quantity: Quantity) -> Text:
    return "" if quantity.key in quantity.gloss.noun.split() else (" (", symbol(quantity.symbol), ")")


def _any_estimated(analysis: Analysis, quantity: Quantity) -> bool:
    return bool(quantity.of(analysis.estimates, "se_").notna().any(axis=None))


def span(
    analysis: Analysis, subject: Text, values: pd.DataFrame, write: Callable[[float], str] = apa.number
) -> Text:
    values = values.dropna(how="all")
    if values.empty:
        return ""
    lows, highs = values.min(axis=1), values.max(axis=1)
    low = f"{write(lows.min())} ({analysis.named(str(lows.idxmin()))})"
    high = f"{write(highs.max())} ({analysis.named(str(highs.idxmax()))})"
    if lows.min() == highs.max():
        return subject, (
            f" could be reported for only one item: {low}."
            if len(values) == 1
            else f" were all {write(lows.min())}."
        )
    return subject, f" ranged from {low} to {high}, with a median of {write(float(np.nanmedian(values)))}."


def _which(analysis: Analysis, items: list[str]) -> Text:
    return analysis.listed(items) if len(items) < 5 else some(len(items), "item")


def _exceptions(analysis: Analysis) -> Iterator[Text]:
    which = partial(_which, analysis)
    if flat := analysis.unplaced:
        curves = "curves were" if len(flat) > 1 else "curve was"
        yield say("No *b* is reported for {}, whose {} too flat to have a location.", which(flat), curves)
    if (steep := analysis.marked(RUNAWAY)) and not analysis.sd_ran_away:
        curves = "curves were" if len(steep) > 1 else "curve was"
        yield say(
            "No *a* is reported for {}, whose {} too steep for it to be estimated.", which(steep), curves
        )
    yield from oddities(analysis)


def oddities(analysis: Analysis) -> Iterator[Text]:
    which = partial(_which, analysis)
    if analysis.several and (steep := analysis.marked(RUNAWAY)):
        yield say("The slopes of {} were too steep to estimate, so their loadings are rough.", which(steep))
    if miskeyed := analysis.marked("likely miskeyed"):
        yield say("In {}, a wrong option behaved like the key, which was used as given.", which(miskeyed))
    if backward := analysis.marked("reversed"):
        yield say("Scores on {} ran against the rest of the test and were not recoded.", which(backward))


def _trait(analysis: Analysis) -> Iterator[Text]:
    fit, trait = analysis.fit, analysis.fit.model.trait
    errors = fit.estimation.errors("d")[-1]

    where = " in the reference group" * (len(trait.groups) > 1)
    for column, (name, words) in enumerate({"mean": "mean", "sd": "standard deviation"}.items()):
        if analysis.trait_is_free(name) and not analysis.sd_ran_away:
            at_cell = trait.reference, column
            estimate = categories.with_error(trait.values[at_cell], errors[at_cell])
            yield say("The trait's {}{} was {}.", words, where, estimate)


def _precision(analysis: Analysis) -> Paragraph:
    if analysis.no_precision:
        return Paragraph(
            f"Test information and reliability are not reported, because {analysis.no_precision}."
        )
    summary = analysis.summary
    peak, errors = summary.peak, summary.precision["se"]
    levels = series(
        say("{} at {}", standard_error(se), at(theta)) for theta, se in zip(errors.index, errors, strict=True)
    )
    whole = "For a respondent who answered every item, t" if analysis.answered[1] else "T"
    sentences = [
        "The following figures are for the reference group." * analysis.fit.model.has_versions,
        say(
            "{}est information peaked at {} at {}, where the standard error of measurement was {}.",
            whole,
            apa.number(peak["information"]),
            at(peak["theta"]),
            standard_error(peak["se"]),
        ),
        say("The standard error was {}.", levels),
        f"Marginal reliability was {reliability(summary.reliability['marginal'])}",
    ]
    empirical = summary.reliability["empirical"]
    rest = f", and the empirical reliability of the EAP scores was {reliability(empirical)}"
    sentences[-1] = (
        sentences[-1],
        " for the whole item pool" * analysis.partial,
        rest * (not math.isnan(empirical)),
        ".",
    )
    if analysis.partial:
        sentences.append("The latter describes the scores that respondents actually received.")
    if analysis.small:
        sentences.append(
            "These figures treat the item parameters as known, which is optimistic with "
            f"{some(analysis.fit.n_persons, 'respondent')}."
        )
    elif analysis.marked(RUNAWAY):
        sentences.append(
            "These figures include very steep items that were held by priors, and are probably optimistic."
        )
    return Paragraph(joined(sentences))


def standard_error(value: float) -> str:
    return apa.number(value) if value < _USELESS else f"over {_USELESS}"
