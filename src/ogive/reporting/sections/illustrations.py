"""Two things that unequal slopes bring about, shown on the data at hand."""

from collections.abc import Iterator

import numpy as np

from ogive.arrays import Ints
from ogive.display import apa
from ogive.display.document import Text
from ogive.model.curves import chances
from ogive.reporting.forms import in_form
from ogive.reporting.plot.places import reordered
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import at, equal, say, some, worded

_MOST_CELLS = 2_000_000
"""The search for two respondents stops after this many answers."""
_SAME = 0.005
_STEEPEST = 30
_LEAST_LEAD = 0.01


def same_total(analysis: Analysis) -> Iterator[Text]:
    """Two respondents of one group who answered the same items, with the same total and the widest gap."""
    model, data, scores = analysis.fit.model, analysis.fit.data, analysis.summary.scores
    rows = slice(0, max(2, _MOST_CELLS // len(data.items)))
    points = np.zeros(data.tally.shape, dtype=np.int16)
    for each in model.sets:
        points[each.items[:, None], each.scores] = each.points
    answers, calibrated = data.cells.dense(rows), analysis.calibrated.to_numpy()
    answers = np.where(answers < 0, -1, points[np.arange(len(points)), answers])[:, calibrated]
    people = scores.iloc[rows][["theta", "se"]].reset_index(drop=True)
    people["total"] = np.maximum(answers, 0).sum(axis=1)
    people["form"] = [each.tobytes() for each in np.packbits(answers >= 0, axis=1)]
    people["group"] = 0 if data.group is None else data.group.codes[rows]
    alike = people.dropna().groupby(["form", "group", "total"])["theta"]
    gaps = (alike.max() - alike.min()).to_numpy()
    if gaps.max(initial=0) < _SAME:
        if analysis.total_suffices:
            yield (
                "Because all items have the same discrimination, only the total matters: respondents "
                f"{'in a group ' * bool(data.group)}who answered the same items and reached the same total "
                "get the same score."
            )
        else:
            yield (
                "A score depends on which answers were given as well as on their total. These data hold no "
                "example, since no two respondents reached one total on the same items with different scores."
            )
        return
    pair = [int(ends.iloc[gaps.argmax()]) for ends in (alike.idxmin(), alike.idxmax())]
    low, high = (
        (apa.number(people["theta"][row]), " (posterior ", equal(say("*SD*"), people["se"][row]), ")")
        for row in pair
    )
    yield say(
        "A score depends on which answers were given as well as on their total. At the extreme, two "
        "respondents who answered the same items both had a total of {}, yet one scored {} and the other "
        "{}.",
        apa.count(people["total"][pair[0]]),
        low,
        high,
    )
    if analysis.summary.options is not None:
        yield "Each option counts by its own slope, whatever it adds to the total."
    else:
        yield from _why_apart(analysis, answers[pair[1]].astype(int) - answers[pair[0]])


def _why_apart(analysis: Analysis, lead: Ints) -> Iterator[Text]:
    slopes = analysis.estimates.loc[analysis.calibrated, "a"]
    first, second = slopes[lead < 0], slopes[lead > 0]
    yield say(
        "The first scored higher on {}, and the second on {}.",
        *(
            analysis.listed(each.index) if len(each) < 5 else some(len(each), "item")
            for each in (first, second)
        ),
    )
    if first.notna().all() and second.notna().all() and second.mean() > first.mean() + _SAME:
        yield say(
            "The second respondent's items discriminate more sharply (mean *a* of {} against {}), so they "
            "count for more.",
            apa.number(second.mean()),
            apa.number(first.mean()),
        )


def crossing(analysis: Analysis) -> Iterator[Text]:
    """The pair of sound items whose order reverses most between one SD below the mean and one above."""
    model, table = analysis.fit.model, analysis.estimates
    ends = analysis.mean + analysis.sd * np.array([-1.0, 1.0])
    shares, telling = np.zeros((2, len(table))), model.locations_meaningful.copy()
    for each in model.sets:
        low, high = each.points.min(axis=1), each.points.max(axis=1)
        means = np.einsum("jk,kjq->qj", each.points, chances(each, ends))
        shares[:, each.items] = (means - low) / np.maximum(high - low, 1)
        if not each.family.ordered:
            telling[each.items] = ~reordered(each) & (high > low)
    sound = np.flatnonzero((table["a"] > 0) & telling & in_form(model) & (shares[1] > shares[0]))
    binary = all(each.points.max() == 1 for each in model.sets)
    below, above = shares[:, sound]
    steep = np.argsort(below - above)[:_STEEPEST]
    leads = np.minimum(below - below[steep, None], above[steep, None] - above)
    if leads.max(initial=0) < _LEAST_LEAD:
        if binary and analysis.total_suffices:
            yield (
                "Curves with the same discrimination never cross, so the items have one order of "
                "difficulty for everyone."
            )
        else:
            yield (
                "No two interpretable items clearly change places between one standard deviation below the "
                "mean and one above it, so their order of difficulty is much the same for most respondents."
            )
        return
    row, column = np.unravel_index(leads.argmax(), leads.shape)
    pair = [sound[column], sound[steep[row]]]
    names = [model.names[item] for item in pair]
    crossings = model.crossings(*names)
    point = crossings[crossings["theta"].between(*ends)].iloc[0]
    flatter, steeper = map(analysis.named, names)
    measure = "the chance of scoring 1" if binary else "the expected score, as a share of the item's range,"
    (flat_low, steep_low), (flat_high, steep_high) = (
        [worded(apa.percent(share)) for share in each] for each in shares[:, pair]
    )
    yield say(
        "It can depend on whom you ask. In the clearest case, the curves of {} and {} cross at {}, with {} "
        "of the population below that point.",
        flatter,
        steeper,
        at(point["theta"]),
        apa.percent(point["share_below"]),
    )
    yield (
        f"One standard deviation below the mean, {measure} is {flat_low} on the first and {steep_low} on the "
        f"second. One standard deviation above it, the order is reversed: {flat_high} against {steep_high}."
    )
    if analysis.small:
        yield "With so few respondents, this may be chance."
