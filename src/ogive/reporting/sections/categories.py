"""What the categories of items do: a rating scale's thresholds, steps out of order, and options."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ogive.arrays import Floats
from ogive.data.inspection.screening import THIN
from ogive.display import apa
from ogive.display.document import Heading, Part, Table, Text
from ogive.families.base import Family
from ogive.model.model import ENDLESS, RUNAWAY
from ogive.reporting.plot.places import summable
from ogive.reporting.sections import figures
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import equal, joined, paragraph, part, say, series, some

RIVAL = "a distractor rises faster"
_MOST_OPTIONS = 250
_COMMON = 0.05
"""A distractor that fewer choose does little work, and its slope is rough."""


def results(analysis: Analysis) -> Iterator[Text]:
    """For the results, in the past tense."""
    yield from _shared_thresholds(analysis)
    total = analysis.summary.n_items()
    if disordered := analysis.marked("disordered steps"):
        yield say(
            "Steps were out of order in {} ({}), so some category was the likeliest answer at no level of "
            "the trait. The model allows this, and no categories were merged.",
            part(analysis.summary.n_items(disordered), total),
            analysis.listed(disordered),
        )
    if thin := analysis.marked("thin category"):
        yield say(
            "In {}, a category had fewer than {} answers, so the steps beside it are imprecise.",
            analysis.listed(thin),
            apa.spelled(THIN),
        )
    if rivals := analysis.marked(RIVAL):
        yield say("In {}, a distractor rose faster with the trait than the key did.", analysis.listed(rivals))


def _shared_thresholds(analysis: Analysis) -> Iterator[Text]:
    fit = analysis.fit
    for place, each in enumerate(fit.model.sets):
        size = each.family.n_categories
        if size < 3 or not analysis.summary.recipes[each.items[0]].by_scale:
            continue
        values, errors = (array[0] for array in fit.estimation.derived(place, partial(_offsets, each.family)))
        yield say(
            "Relative to each item's location, the thresholds of the rating scale ({}, {}) were {}.",
            some(len(each.items), "item"),
            some(size, "category", "categories"),
            series(map(with_error, values, errors), size),
        )


def _offsets(family: Family, values: Floats) -> Floats:
    steps = family.locations(values)
    return steps - steps.mean(axis=1, keepdims=True)


def with_error(value: float, error: float) -> Text:
    return apa.number(value), "" if math.isnan(error) else (" (", equal(say("*SE*"), error), ")")


def disorder(analysis: Analysis) -> Iterator[Part]:
    if analysis.marked("disordered steps"):
        yield paragraph(
            "Steps that are out of order do not mean that the categories are: with a positive "
            "discrimination, each higher category still points to a higher trait level. They mean that a "
            "category draws few answers beside its neighbors. Estimates and scores hold as they are, and "
            "merging categories is a choice about the response format."
        )


def section(analysis: Analysis) -> Iterator[Part]:
    """What the options of nominal items tell."""
    if (options := analysis.summary.options) is None:
        return
    keyed = [
        name
        for name, coding in zip(analysis.fit.data.items, analysis.fit.data.codings, strict=True)
        if coding.points
    ]
    options = options.reset_index()
    options["key"] = options["item"].isin(keyed) & (options["points"] > 0)
    yield Heading("What the Options Tell", 2)
    yield paragraph(
        f"{analysis.label('Table', 'options')} gives each option's slope and intercept. Within an item, the "
        "higher an option's slope, the higher on the trait are those who choose it.",
        *_distractors(analysis, options[options["item"].isin(keyed)]),
        *_order(analysis, options[~options["item"].isin(keyed)]),
    )
    yield _table(analysis, options)
    yield from figures.shown(analysis, "options")


def _distractors(analysis: Analysis, options: pd.DataFrame) -> Iterator[Text]:
    if options.empty:
        return
    tops = (
        options[options["key"] | (options["share"] >= _COMMON)].sort_values("slope").groupby("item").tail(1)
    )
    beaten = tops.sort_index().query("not key")["item"]
    yield say(
        "Rare options aside, the key has the highest slope in {}{}.",
        part(len(tops) - len(beaten), len(tops)),
        (", but not in ", analysis.listed(beaten)) if len(beaten) else "",
    )
    yield (
        "Where distractors differ in slope, a wrong answer also tells how far off a respondent is, and the "
        "scores give credit for that."
    )
    wrong = options[~options["key"]]
    sound = wrong[(wrong["share"] >= _COMMON) & ~wrong["item"].isin([*analysis.marked(RUNAWAY), *beaten])]
    ranked = sound.sort_values("slope").groupby("item")[["option", "slope", "se_slope"]]
    low, high = ranked.first(), ranked.last()
    # The sum of two standard errors bounds that of their difference.
    sureness = (high["slope"] - low["slope"]) / (high["se_slope"] + low["se_slope"])
    if (sureness > 2).any():
        item = str(sureness.idxmax())
        yield (
            f"The clearest case is {analysis.named(item)}, where option {high['option'][item]} (slope "
            f"{apa.number(high['slope'][item])}) draws abler respondents than option {low['option'][item]} "
            f"({apa.number(low['slope'][item])})."
        )
    if rare := int((wrong["share"] < _COMMON).sum()):
        yield (
            f"Fewer than {apa.percent(_COMMON)} of respondents chose {apa.spelled(rare)} of the "
            f"{some(len(wrong), 'distractor')}, and the slope of such an option is rough."
        )


def _order(analysis: Analysis, options: pd.DataFrame) -> Iterator[Text]:
    if options.empty:
        return
    model = analysis.fit.model
    if not summable(model):
        if not any(each.family.ordered or each.keyed is not None for each in model.sets):
            yield (
                "Without a key, the answers alone cannot say which end of the trait is the high one. Check "
                "that the options with the highest slopes are those that you expect."
            )
        return
    slopes = options.groupby("item", sort=False)["slope"]
    rising = slopes.is_monotonic_increasing
    if rising.any():
        yield say(
            "The slopes rise with the scores, as ratings should, in {}.",
            analysis.listed(rising.index[rising]),
        )
    if not rising.all():
        yield say(
            "In {}, some categories are out of order, which matters only if the gap is large beside the "
            "standard errors.",
            analysis.listed(rising.index[~rising]),
        )


def _table(analysis: Analysis, options: pd.DataFrame) -> Table:
    frame = options.set_index("item")
    frame["option"] = [
        f"{label}{' (key)' * key}" for label, key in zip(frame["option"], frame["key"], strict=True)
    ]
    frame.loc[frame.index.isin(analysis.marked(ENDLESS)), "slope":"se_intercept"] = np.nan
    shown = frame.index.unique()[frame.groupby("item", sort=False).size().cumsum() <= _MOST_OPTIONS]
    notes = [
        "Within an item, the slopes sum to 0, and so do the intercepts (Bock, 1972).",
        say("The options of {} have no usable size, only an order.", analysis.listed(steep))
        if (steep := [name for name in analysis.marked(RUNAWAY) if name in shown])
        else "",
        f"Only the first {some(len(shown), 'item')} are shown, and options.csv has all."
        * (len(shown) < frame.index.nunique()),
    ]
    numbers = ["slope", "se_slope", "intercept", "se_intercept"]
    return Table(
        frame.loc[frame.index.isin(shown), ["option", "n", "share", *numbers]],
        None,
        "Slopes and Intercepts of the Options",
        joined(notes),
        {"item": "Item", "option": "Option", "n": say("*n*"), "share": "Proportion"}
        | dict(zip(numbers, ["Slope", say("*SE*"), "Intercept", say("*SE*")], strict=True)),
        anchor="options-table",
        label=analysis.label("Table", "options"),
        formats={"n": apa.count, "share": apa.bounded} | dict.fromkeys(numbers, apa.number),
    )
