"""The table of item parameters, in APA style, and the form that other per-item tables take."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ogive.display import apa
from ogive.display.document import Span, Table, Text
from ogive.display.text import capital
from ogive.families.glossary import NUMBERED
from ogive.model.model import RUNAWAY
from ogive.reporting.quantities import Quantity
from ogive.reporting.sections.analysis import MOST_LISTED, Analysis
from ogive.reporting.sections.prose import equal, joined, lettered, say, some

Writer: TypeAlias = Callable[[float], str]
Columns: TypeAlias = Mapping[str, tuple[Text, Callable[[Any], Text]]]
"""For each column to show, its header and what writes its values."""

_MOST_ROWS = 5_000
MOST_ON_PAPER = 500
"""A dozen pages of rows. The HTML page scrolls and filters, so it holds more."""
_MOST_SIDE_BY_SIDE = 4
"""With more parameters than this, standard errors go in parentheses to keep the table on the page."""
_FLAT = say("The curve is too flat for *b* to be interpreted.")
_ANCHOR = "An anchor: its values come from an earlier calibration, and were held fixed."
MARKS: dict[str, Text] = {
    RUNAWAY: say("The curve is too steep for its slope to be estimated."),
    "reversed": "Scores run against the rest of the test.",
    "c at": say("The estimate of *c* is on its bound and has no standard error."),
    "u at": say("The estimate of *u* is on its bound and has no standard error."),
    "s at": say("The estimate of *s* is on its bound and has no standard error."),
    "disordered steps": "The steps are out of order.",
    "few answers": "The answers are too few to settle the slope.",
    "thin category": "A category has very few answers.",
    "a distractor rises": "A distractor rises faster with the trait than the key.",
    "masters do no better": "Those who have the skills do no better than the others.",
    "constant": "Left out, because everyone gave the same answer.",
    "no answers": "Left out, because nobody answered.",
    "copy of": "Left out, because the answers repeat those to another item.",
    "not identified": "Left out, because no respondent links it to the other items.",
}
_QUANTILES = {"Minimum": 0.0, "First quartile": 0.25, "Median": 0.5, "Third quartile": 0.75, "Maximum": 1.0}
_PEAK = apa.symbol("I", "max")


def symbol(name: str) -> Text:
    """A column of estimates: a letter with any number as its subscript, or else a word."""
    found = re.fullmatch(r"([a-z])(\d*)", name)
    return apa.symbol(*found.groups()) if found else capital(name)


def writer(quantity: Quantity) -> Callable[[float], str]:
    return apa.bounded if quantity.gloss.chance else apa.number


def _varying(analysis: Analysis) -> dict[str, Callable[[float], str]]:
    """The columns to print, with their writers. A value that all items share stands in the note."""
    return {
        name: writer(each)
        for each in analysis.quantities
        if not _in_note(analysis, each)
        for name in each.columns
    }


def _in_note(analysis: Analysis, quantity: Quantity) -> bool:
    alone = sum(each.key == quantity.key for each in analysis.quantities) == 1
    return alone and quantity in analysis.shared and not quantity.gloss.on_trait


def table(analysis: Analysis) -> Table:
    fit, estimates = analysis.fit, analysis.estimates
    writers = _varying(analysis)
    names = [str(name) for name in estimates.columns if name in writers]
    compact = len(names) + ("model" in estimates) > _MOST_SIDE_BY_SIDE
    frame = estimates[[]].copy()
    headers: dict[str, Text] = {
        "item": "Item",
        "model": "Model",
        "wording": "Wording",
        "n": say("*n*"),
        "peak": _PEAK,
    }
    headers["mean"] = "Proportion" if analysis.binary else say("*M*")
    formats: dict[str, Callable[[Any], Text]] = {"mean": apa.bounded if analysis.binary else apa.number}
    if "model" in estimates:
        frame["model"] = estimates["model"].map(capital)
    if fit.data.wording:
        frame["wording"] = [fit.data.wording.get(name, "") for name in frame.index]
    if estimates["n"].nunique() > 1:
        frame["n"] = estimates["n"]
    if estimates["mean"].notna().any():
        frame["mean"] = estimates["mean"]
    # A blank cell does not apply to the item, and a dash is withheld.
    applies = fit.model.items[names].notna() | ~analysis.calibrated.to_numpy()[:, None]
    for name in names:
        write = writers[name]
        values, errors = estimates[name], estimates[f"se_{name}"]
        headers[name], headers[f"se_{name}"] = symbol(name), say("*SE*")
        cells, spreads = values.map(write), errors.map(write)
        if compact:
            cells = cells.where(errors.isna(), cells + " (" + spreads + ")")
        frame[name] = cells.where(applies[name])
        if not compact and errors.notna().any():
            frame[f"se_{name}"] = spreads.where(applies[name])
    frame["peak"] = estimates["peak"].map(apa.number)

    marks, specific = lettered(
        [
            (_ANCHOR, analysis.anchored),
            (_FLAT, analysis.unplaced),
            *((text, analysis.marked(mark)) for mark, text in MARKS.items()),
        ]
    )
    formats["item"] = lambda name: (name, marks(name))
    return Table(
        frame,
        _MOST_ROWS,
        title=_title(analysis),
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
    for name, write in _varying(analysis).items():
        columns[name], columns[f"se_{name}"] = (symbol(name), write), (say("*SE*"), write)
    columns["peak"] = _PEAK, apa.number
    note = joined(
        [
            *_note(analysis, analysis.estimates[list(columns)], compact=False),
            "Estimates that cannot be interpreted are left out. Each item has a row in the HTML report and "
            "in items.csv.",
        ]
    )
    title = f"Distribution of the {_title(analysis)}"
    return per_item(analysis, "items", analysis.estimates, title, note, columns)


def _title(analysis: Analysis) -> str:
    if len(analysis.recipes) > 1:
        return "Item Parameters of the Mixed Test"
    return f"Item Parameters of the {in_title_case(analysis.fit.title)} Model"


def in_title_case(text: str) -> str:
    return "-".join(map(capital, " ".join(map(capital, text.split())).split("-"))).replace(" And ", " and ")


def heading_note(analysis: Analysis) -> Iterator[Text]:
    if not analysis.fit.converged:
        yield Span("Estimation did not converge, so these values are provisional.", bold=True)
    yield equal(say("*N*"), analysis.fit.n_persons, apa.count), "."


def _note(analysis: Analysis, frame: pd.DataFrame, compact: bool) -> Iterator[Text]:
    fit = analysis.fit
    yield from heading_note(analysis)
    weighted = "weighted " * (fit.data.weights is not None)
    terms: dict[str, Text] = {
        "n": say("*n* = respondents who answered the item"),
        "mean": f"Proportion = {weighted}share of answers scored 1"
        if analysis.binary
        else say("*M* = {}mean score, with the lowest category scored 0", weighted),
    }
    defined = [text for name, text in terms.items() if name in frame]
    defined += [_definition(analysis, each) for each in analysis.quantities if not _in_note(analysis, each)]
    yield joined([*defined, (_PEAK, " = the item's information at its peak")], "; "), "."
    if compact:
        yield "Standard errors are in parentheses."
    scale = ["the metric is logistic"] * analysis.summary.logistic
    scale += [f"locations are in {analysis.unit}"] * any(each.gloss.on_trait for each in analysis.quantities)
    if scale:
        yield f"{capital(', and '.join(scale))}."
    for each, (value, error) in analysis.shared.items():
        if _in_note(analysis, each):
            yield say(
                "All items {}have {}{}.",
                "" if each.items[analysis.calibrated].all() else f"with a {each.gloss.noun} ",
                equal(symbol(each.key), value, writer(each)),
                "" if math.isnan(error) else (" (", equal(say("*SE*"), error, writer(each)), ")"),
            )
    if analysis.trait_is_free("sd") and not analysis.sd_ran_away:
        yield say("The trait has {}.", equal(say("*SD*"), analysis.sd))
    if fit.model.has_versions:
        yield "An item that may differ between groups has a row for each, with the group in brackets."
    yield from caveats(analysis)


def caveats(analysis: Analysis) -> Iterator[Text]:
    fit = analysis.fit
    if fit.estimation.sampling is not None:
        yield "Standard errors allow for the sampling design."
    if fit.priors:
        yield "Estimates are posterior modes."
    if fit.arguments["fixed"]:
        yield "Fixed values have no standard error."


def _definition(analysis: Analysis, quantity: Quantity) -> Text:
    name = symbol(quantity.symbol), Span("k" * (quantity.key == NUMBERED), italic=True, subscript=True)
    scope = ""
    if sum(each.key == quantity.key for each in analysis.quantities) > 1:
        scope = f" ({', '.join(analysis.estimates.loc[quantity.items, 'model'].unique())})"
    return name, scope, " = ", glossed(quantity.gloss.brief or quantity.gloss.noun)


def glossed(text: str) -> Text:
    """A family's own words, with a name such as b50 set as a symbol."""
    pieces = re.split(r"\b([a-z]\d+)\b", text)
    return [symbol(piece) if place % 2 else say(piece) for place, piece in enumerate(pieces)]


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
