"""The results in plain language."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ogive.densities.normal import Z_95
from ogive.display import apa
from ogive.display.document import Bullets, Heading, Part, Span, Table, Text
from ogive.display.text import capital
from ogive.families.glossary import SLOPE
from ogive.reporting.sections import categories, figures, illustrations
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.items import Columns, glossed, per_item
from ogive.reporting.sections.prose import equal, joined, paragraph, say, series, some, worded

_LARGEST_ODDS = 1_000


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Reading the Results", anchor="reading")
    yield Heading("What the Parameters Mean", 2)
    meanings = dict.fromkeys(each.gloss for each in analysis.quantities)
    for family in dict.fromkeys(type(each.family) for each in analysis.fit.model.sets):
        own = [gloss for gloss in family.glossary.values() if gloss in meanings and gloss != SLOPE]
        meanings = {gloss: None for gloss in meanings if gloss not in own}
        if own:
            yield paragraph(*(glossed(gloss.meaning) for gloss in own))
    table = _comparable(analysis)
    if SLOPE in meanings:
        yield paragraph(glossed(SLOPE.meaning), *_slopes(analysis, table))
    if not analysis.common_slope and len(table):
        yield _odds_table(analysis, table)
    yield from categories.disorder(analysis)
    yield from figures.shown(analysis, "estimates", "categories")
    yield from categories.section(analysis)
    yield Heading("How the Items Cover the Trait", 2)
    yield from figures.shown(analysis, "wright_map", "item_information")
    if analysis.has_total:
        yield Heading("Totals and Scores", 2)
        yield paragraph(*illustrations.same_total(analysis))
        yield from figures.shown(analysis, "score_against_total", "expected_score")
        yield Heading("Which Item Is Harder?", 2)
        yield paragraph(*illustrations.crossing(analysis))
    yield Heading("What This Analysis Cannot Tell", 2)
    yield Bullets([(Span(f"{what}.", bold=True), " ", why) for what, why in _limits(analysis)])


def _comparable(analysis: Analysis) -> pd.DataFrame:
    """The items whose one slope is a log odds ratio, with the `outcome` whose odds those are."""
    outcomes = np.full(len(analysis.estimates), "", dtype=object)
    for each in analysis.fit.model.sets:
        outcomes[each.items] = each.family.odds_of
    table = analysis.estimates.assign(outcome=outcomes)
    return table[(table["outcome"] != "") & table["a"].notna()]


def _slopes(analysis: Analysis, table: pd.DataFrame) -> Iterator[Text]:
    if table.empty:
        return
    table = table.sort_values("a")
    subject = "One standard deviation more of the trait"
    for outcome, own in table.groupby("outcome", sort=False):
        ratios = np.exp(own["a"] * analysis.sd).map(_odds).map(worded)
        start, subject = f"{subject} multiplies the odds of {outcome} by", "It"
        high, low = (f"{ratios.iloc[end]} on {analysis.named(own.index[end])}" for end in (-1, 0))
        if len(own) == 1:
            yield f"{start} {high}."
        elif own["a"].nunique() == 1:
            yield f"{start} {ratios.iloc[0]} on every item{' of that kind' * (len(own) < len(table))}."
        else:
            yield f"{start} {high}, and by {low}."
    if analysis.common_slope:
        yield f"The conventional label for that is {table['discrimination'].iloc[0]} (Baker, 2001)."
        return
    counts = table["discrimination"].value_counts()
    labels = [
        f"{label} for {some(counts[label], 'item')}" for label in table["discrimination"].unique()[::-1]
    ]
    yield say(
        "By conventional labels (Baker, 2001), discrimination is {} ({}).",
        series(labels, 7),
        analysis.label("Table", "odds"),
    )
    yield (
        "The labels describe items and are not pass marks: a moderate item may be the only one that covers "
        "its part of the scale."
    )
    if not analysis.binary:
        yield "They were made for binary items, and more categories tell more at the same slope."


def _odds(ratio: float) -> str:
    if ratio < 0.005:
        return f"<{apa.SPACE}0.01"
    return apa.number(ratio) if ratio < _LARGEST_ODDS else f">{apa.SPACE}{apa.count(_LARGEST_ODDS)}"


def _odds_table(analysis: Analysis, table: pd.DataFrame) -> Table:
    slopes, reach = table["a"] * analysis.sd, Z_95 * table["se_a"] * analysis.sd
    if analysis.trait_is_free("sd"):
        reach *= np.nan  # It would leave out the uncertainty of the SD.
    with np.errstate(over="ignore"):
        frame = pd.DataFrame({"odds": slopes, "lower": slopes - reach, "upper": slopes + reach}).apply(np.exp)
    frame = frame.assign(label=table["discrimination"], loading=analysis.fit.model.loadings()["loading"])
    note = joined(
        [
            say("*OR* = odds ratio for one standard deviation of the trait"),
            say("*LL* and *UL* = limits of its 95% confidence interval"),
            say(
                "loading = standardized factor loading. Labels (Baker, 2001) change at {}, 0.65, 1.35, and "
                "1.70 on a trait with {}.",
                equal(say("*a*"), 0.35),
                apa.equals(say("*SD*"), "1"),
            ),
        ],
        "; ",
    )
    columns: Columns = {
        "label": ("Discrimination", capital),
        "odds": (say("*OR*"), _odds),
        "lower": (say("*LL*"), _odds),
        "upper": (say("*UL*"), _odds),
        "loading": ("Loading", apa.bounded),
    }
    return per_item(
        analysis, "odds", frame, "Discrimination as Labels, Odds Ratios, and Loadings", note, columns
    )


def _limits(analysis: Analysis) -> Iterator[tuple[str, str]]:
    groups = analysis.summary.groups
    yield (
        "What the trait is",
        "The model finds what the items share. Whether that is what they were written to measure takes "
        "evidence from their content and from other measures.",
    )
    yield (
        "Who is high or low in any absolute sense",
        "The scale is that of the anchors, and holds only if they work here as they did when calibrated."
        if analysis.anchored
        else "The scale comes from this calibration. Scores from another one can be compared only after "
        "linking.",
    )
    if groups is None:
        fairness = "Each item's curve was assumed to be the same for everyone, and that was not tested."
    elif isinstance(groups.dif, str):
        fairness = f"The items were not tested for differences between the groups of {groups.group.name}."
    else:
        fairness = (
            f"Only the groups of {groups.group.name} were compared, and a test can find a difference but not "
            "its cause."
        )
    yield "Whether the items are fair to different groups", fairness
    if analysis.answered[1]:
        yield (
            "Why answers are missing",
            "If respondents skipped the items on which they would have scored low, estimates are biased.",
        )
    if analysis.asymptotes:
        yield (
            "Whether anyone guessed or slipped",
            "An asymptote describes a curve, and few respondents may be near it.",
        )
    yield (
        "That the model is true",
        "A check that finds nothing shows only that these data do not contradict it.",
    )
