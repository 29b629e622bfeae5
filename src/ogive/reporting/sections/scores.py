"""Reporting scores: from a total to a T score, and decisions at cut scores."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from ogive.display import apa
from ogive.display.document import Heading, Part, Table, Text
from ogive.reporting.forms import in_form
from ogive.reporting.sections import figures
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import (
    THETA,
    at,
    joined,
    paragraph,
    reliability,
    say,
    series,
    some,
    worded,
)
from ogive.scoring.decisions import Classification

_MOST_ROWS = 61
_KAPPA = "\N{GREEK SMALL LETTER KAPPA}"
_one = partial(apa.number, digits=1)
_percent = partial(apa.percent, digits=1)


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Reporting Scores", anchor="scores")
    yield Heading("From Totals to Scores", 2)
    table = analysis.summary.score_table
    if isinstance(table, str):
        yield paragraph("There is no table of total scores.", analysis.typeset(table))
    else:
        yield paragraph(*_conversion(analysis, table))
        yield _conversion_table(analysis, table)
        yield from figures.shown(analysis, "conversion")
    if (result := analysis.summary.classification) is not None:
        yield Heading("Decisions at Cut Scores", 2)
        yield paragraph(
            f"{analysis.label('Table', 'cuts')} shows how surely the scores place respondents on either side "
            "of each cut. Accuracy is the share who are placed where their true trait level lies, and "
            "consistency is the share whom a second sitting would place alike. Both rest on the model, and "
            "both are high for any cut that few respondents are near.",
            *map(analysis.typeset, result.notes),
        )
        yield _cuts_table(analysis, result)


def classified(analysis: Analysis) -> Iterator[Text]:
    """For the results."""
    if (result := analysis.summary.classification) is None:
        return
    cuts = list(result.cuts.index)
    levels = f" over the {some(len(cuts) + 1, 'level')}" * (len(cuts) > 1)
    figures = [f"accuracy{levels} was {worded(_percent(result.accuracy))}"]
    if not math.isnan(result.consistency):
        kappa = "" if math.isnan(result.kappa) else f" ({_KAPPA} = {apa.bounded(result.kappa)})"
        figures.append(f"consistency was {worded(_percent(result.consistency))}{kappa}")
    yield say(
        "With {} at {}, the model's estimate of classification {}.",
        "cuts" if len(cuts) > 1 else "a cut",
        series([at(cuts[0]), *map(apa.number, cuts[1:])]),
        ", and that of ".join(figures),
    )


def _conversion(analysis: Analysis, table: pd.DataFrame) -> Iterator[Text]:
    model = analysis.fit.model
    yield say(
        "{} turns a total into a trait score, a percentile, and a *T* score, so that the test can be scored "
        "by hand (Lord & Wingersky, 1984; Thissen et al., 1995).",
        analysis.label("Table", "totals"),
    )
    yield "A total needs an answer to every item, and counts each item's points from 0."
    if miskeyed := analysis.marked("likely miskeyed"):
        yield say("It uses the key as given, so check the key of {} first.", analysis.listed(miskeyed))
    if (absent := ~analysis.calibrated & in_form(model)).any():
        yield say(
            "It leaves out {}, for want of estimates.",
            analysis.listed(analysis.estimates.index[absent]),
        )
    if analysis.total_suffices:
        yield "Under this model the total holds all that the answers say about the trait, so nothing is lost."
    elif not analysis.no_precision:
        kept = 1 - table["share"] @ table["se"] ** 2 / analysis.sd**2
        yield (
            f"Scores from the total alone have a reliability of {reliability(kept)}. Scores from the whole "
            "pattern of answers use more of the information, and allow for missing answers."
        )
    if (table["theta"].diff() < -0.005).any():
        yield "The score does not rise at every total, which calls for care with the totals concerned."
    if len(model.trait.groups) > 1:
        yield "The table is for the reference group."


def _conversion_table(analysis: Analysis, table: pd.DataFrame) -> Table:
    stride = math.ceil((len(table) - 1) / (_MOST_ROWS - 1))
    frame = table.iloc[sorted({*range(0, len(table), stride), len(table) - 1})].drop(columns="share")
    terms = [
        "Sum of answers = the answers added up as they are numbered, after any reversing"
        * ("label_sum" in frame),
        say("{} = mean of the trait among those with that total, and *SE* = its standard deviation", THETA),
        "Percentile = share of the model's population below that total, plus half of those on it",
        say("*T* scores have a mean of 50 and a standard deviation of 10 on the trait."),
    ]
    rest = f"Totals go in steps of {apa.spelled(stride)}, and score_table.csv has every one." * (stride > 1)
    return Table(
        frame,
        None,
        "Conversion of Total Scores",
        joined([joined(terms, "; "), rest]),
        {"total": "Total", "label_sum": "Sum of answers", "theta": THETA, "percentile": "Percentile"}
        | {"se": say("*SE*"), "scale": say("*T*"), "scale_se": say("*SE* of *T*")},
        anchor="totals-table",
        label=analysis.label("Table", "totals"),
        formats={"total": apa.count, "label_sum": apa.count, "theta": apa.number, "se": apa.number}
        | {
            "percentile": lambda rank: _percent(min(rank / 100, 1 - 1e-9)).removesuffix("%"),
            "scale": _one,
            "scale_se": _one,
        },
    )


def _cuts_table(analysis: Analysis, result: Classification) -> Table:
    shares: dict[str, Text] = {
        "share_above": "Placed above",
        "true_share": "Truly above",
        "accuracy": "Accuracy",
        "false_above": "Wrongly above",
        "false_below": "Wrongly below",
        "consistency": "Consistency",
    }
    return Table(
        result.cuts[[*shares, "kappa"]],
        None,
        "Classification Accuracy and Consistency",
        "A respondent is placed above a cut if their EAP score reaches it. Percentages are of all "
        f"respondents. {_KAPPA} = consistency beyond chance.",
        {"cut": f"Cut ({THETA})", **shares, "kappa": _KAPPA},
        anchor="cuts-table",
        label=analysis.label("Table", "cuts"),
        formats={"cut": apa.number, "kappa": apa.bounded} | dict.fromkeys(shares, _percent),
    )
