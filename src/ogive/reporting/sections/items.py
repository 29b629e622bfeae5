"""The table of item parameters, in APA style, and the form that other per-item tables take."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ogive.display import apa
from ogive.display.document import Span, Table, Text
from ogive.reporting.sections.analysis import MOST_LISTED, Analysis
from ogive.reporting.sections.prose import equal, joined, lettered, say, some

Columns: TypeAlias = Mapping[str, tuple[Text, Callable[[Any], Text]]]
"""For each column to show, its header and what writes its values."""

_MOST_ROWS = 5_000
MOST_ON_PAPER = 500
"""A dozen pages of rows. The HTML page scrolls and filters, so it holds more."""
_MOST_SIDE_BY_SIDE = 4
"""With more parameters than this, standard errors go in parentheses to keep the table on the page."""
_MARKS: dict[str, Text] = {
    "flat": say("The curve is too flat for *b* to be interpreted."),
    "runaway": say("The curve is too steep for its slope to be estimated."),
    "reversed": "Scores run against the rest of the test.",
    "c at": say("The estimate of *c* is on its bound and has no standard error."),
    "u at": say("The estimate of *u* is on its bound and has no standard error."),
    "constant": "Left out, because everyone gave the same answer.",
    "no answers": "Left out, because nobody answered.",
    "copy of": "Left out, because the answers repeat those to another item.",
    "not identified": "Left out, because no respondent links it to the other items.",
}
_QUANTILES = {"Minimum": 0.0, "First quartile": 0.25, "Median": 0.5, "Third quartile": 0.75, "Maximum": 1.0}
_PEAK = apa.symbol("I", "max")


def table(analysis: Analysis) -> Table:
    fit, estimates = analysis.fit, analysis.estimates
    names = [*["a"] * (not analysis.common_slope), *analysis.locations, *analysis.asymptotes]
    compact = len(names) > _MOST_SIDE_BY_SIDE
    frame = estimates[[]].copy()
    headers: dict[str, Text] = {"item": "Item", "wording": "Wording", "n": say("*n*"), "peak": _PEAK}
    headers["mean"] = "Proportion" if analysis.binary else say("*M*")
    formats: dict[str, Callable[[Any], Text]] = {"mean": apa.bounded if analysis.binary else apa.number}
    if fit.data.wording:
        frame["wording"] = [fit.data.wording.get(name, "") for name in frame.index]
    if estimates["n"].nunique() > 1:
        frame["n"] = estimates["n"]
    frame["mean"] = estimates["mean"]
    # A blank cell does not apply to the item, and a dash is withheld.
    applies = fit.model.items[names].notna() | ~analysis.calibrated.to_numpy()[:, None]
    for name in names:
        write = apa.bounded if name in analysis.asymptotes else apa.number
        values, errors = estimates[name], estimates[f"se_{name}"]
        headers[name], headers[f"se_{name}"] = apa.symbol(name[0], name[1:]), say("*SE*")
        cells, spreads = values.map(write), errors.map(write)
        if compact:
            cells = cells.where(errors.isna(), cells + " (" + spreads + ")")
        frame[name] = cells.where(applies[name])
        if not compact and errors.notna().any():
            frame[f"se_{name}"] = spreads.where(applies[name])
    frame["peak"] = estimates["peak"].map(apa.number)

    marks, specific = lettered((text, analysis.marked(mark)) for mark, text in _MARKS.items())
    formats["item"] = lambda name: (name, marks(name))
    return Table(
        frame,
        _MOST_ROWS,
        title=f"Item Parameters of the {_in_title(fit.title)} Model",
        note=joined([*_note(analysis, frame, compact), *specific]),
        headers=headers,
        anchor="items",
        label=analysis.label("Table", "items"),
        formats=formats,
    )


def quartiles(analysis: Analysis) -> Table:
    """What stands for the table of item parameters where that is too long to print."""
    columns: dict[str, tuple[Text, Callable[[Any], Text]]] = {
        "mean": ("Proportion", apa.bounded) if analysis.binary else (say("*M*"), apa.number)
    }
    for name in [*["a"] * (not analysis.common_slope), *analysis.locations, *analysis.asymptotes]:
        write = apa.bounded if name in analysis.asymptotes else apa.number
        columns[name], columns[f"se_{name}"] = (apa.symbol(name[0], name[1:]), write), (say("*SE*"), write)
    columns["peak"] = _PEAK, apa.number
    note = joined(
        [
            *_note(analysis, analysis.estimates[list(columns)], compact=False),
            "Estimates that cannot be interpreted are left out. Each item has a row in the HTML report and "
            "in items.csv.",
        ]
    )
    title = f"Distribution of the Item Parameters of the {_in_title(analysis.fit.title)} Model"
    return per_item(analysis, "items", analysis.estimates, title, note, columns)


def _in_title(title: str) -> str:
    return " ".join(word if word == "and" else word[0].upper() + word[1:] for word in title.split())


def _note(analysis: Analysis, frame: pd.DataFrame, compact: bool) -> Iterator[Text]:
    fit, locations = analysis.fit, analysis.locations
    if not fit.converged:
        yield Span("Estimation did not converge, so these values are provisional.", bold=True)
    yield equal(say("*N*"), fit.n_persons, apa.count), "."
    weighted = "weighted " * (fit.data.weights is not None)
    terms: dict[str, Text] = {
        "n": say("*n* = respondents who answered the item"),
        "mean": f"Proportion = {weighted}share of answers scored 1"
        if analysis.binary
        else say("*M* = {}mean score, with the lowest category scored 0", weighted),
        "a": say("*a* = discrimination"),
        "b": say("*b* = difficulty"),
        next((name for name in locations if name != "b"), ""): (
            apa.symbol("b"),
            Span("k", italic=True, subscript=True),
            say(" = trait level at which a score of *k* or more has a probability of .50"),
        ),
        "c": say("*c* = lower asymptote"),
        "u": say("*u* = upper asymptote"),
        "peak": (_PEAK, " = the item's information at its peak"),
    }
    yield joined((text for name, text in terms.items() if name in frame), "; "), "."
    if compact:
        yield "Standard errors are in parentheses."
    yield f"The metric is logistic, and locations are in {analysis.unit}."
    slope = analysis.estimates["a"].max()
    if analysis.common_slope and not math.isnan(slope):
        yield say("All items have {}.", equal(say("*a*"), slope))
    if analysis.trait_is_free("sd") and not analysis.sd_ran_away:
        yield say("The trait has {}.", equal(say("*SD*"), analysis.sd))
    if fit.estimation.sampling is not None:
        yield "Standard errors allow for the sampling design."
    if fit.priors:
        yield "Estimates are posterior modes."
    if fit.arguments["fixed"]:
        yield "Fixed values have no standard error."


def per_item(
    analysis: Analysis,
    key: str,
    frame: pd.DataFrame,
    title: str,
    note: Text,
    columns: Columns,
) -> Table:
    """A table of these `columns` of `frame`. A large bank gets their quartiles."""
    frame = frame[list(columns)].dropna(axis=1, how="all").dropna(how="all")
    headers = {"item": "Item", "quantile": "Across items"} | {name: each[0] for name, each in columns.items()}
    if len(frame) > MOST_LISTED:
        note = joined([f"The table summarizes {some(len(frame), 'item')}, column by column.", note])
        numbers = frame.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
        frame = numbers.quantile(list(_QUANTILES.values())).set_axis(pd.Index(_QUANTILES, name="quantile"))
    formats = {name: each[1] for name, each in columns.items()}
    label = analysis.label("Table", key)
    return Table(frame, None, title, note, headers, anchor=f"{key}-table", label=label, formats=formats)
