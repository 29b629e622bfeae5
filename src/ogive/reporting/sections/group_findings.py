"""The comparison of groups in sentences: for the opening answer, the method and the results."""

from __future__ import annotations

import math
from collections.abc import Iterator

import pandas as pd

from ogive.display import apa
from ogive.display.document import Text
from ogive.display.text import capital
from ogive.groups.dif.effects import SMALLEST_EFFECT
from ogive.groups.dif.result import DifAnalysis
from ogive.reporting.forms import group_name, source_of
from ogive.reporting.groups import FEWEST, GroupComparison
from ogive.reporting.plot.subject import Subject
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import CHI_SQUARE, equal, joined, part, say, series, some

_MOST_GROUPS = 6
_SHARED = {"metric": "discriminations", "scalar": "item locations"}
_TESTS = {
    "lr": "likelihood-ratio tests (Thissen et al., 1993)",
    "wald": "Wald tests (Lord, 1980) with a sandwich covariance, because of the sampling design",
    "mh": "Mantel\N{EN DASH}Haenszel tests (Holland & Thayer, 1988), which match respondents on their total "
    "score and are quick on data of this size",
}


def answer(analysis: Analysis, groups: GroupComparison) -> Iterator[Text]:
    yield from _means(analysis, groups, brief=True)
    if isinstance(dif := groups.dif, str):
        yield "Whether the items work alike in the groups was not tested."
        yield analysis.typeset(dif)
        return
    tested = int(dif.items["p"].notna().sum())
    if dif.flagged:
        yield say(
            "At the same trait level, the groups score differently on {} tested ({}).",
            part(len(dif.flagged), tested),
            analysis.listed(dif.flagged),
        )
        yield from whole_test(analysis, groups)
    else:
        yield (
            f"In the {some(tested, 'item')} tested, no difference in how an item works is both clear and "
            "large enough to matter."
        )
        if groups.rejected:
            yield "Taken together, however, the items do differ, so compare the means with some care."
    yield from _left_out(groups)


def method(analysis: Analysis, groups: GroupComparison) -> Iterator[Text]:
    if not isinstance(table := groups.invariance, str):
        yield say(
            "Measurement invariance across the groups of {} was examined by comparing {} models "
            "(Meredith, 1993).",
            groups.group.name,
            series(table.index),
        )
    if isinstance(dif := groups.dif, str):
        return
    yield f"Differential item functioning (DIF) was examined with {_TESTS[dif.method]}."
    yield (
        "The items that link the groups were purified iteratively (Candell & Drasgow, 1988), which "
        f"{'left' if dif.settled else 'did not settle on one set and ended with'} "
        f"{some(len(dif.anchors), 'item')}."
    )
    yield say(
        "An item was flagged if its *p* value, adjusted for the false discovery rate (Benjamini & "
        "Hochberg, 1995), "
        "was below {} and {}.",
        apa.bounded(dif.alpha),
        "it fell in ETS class B or C"
        if dif.method == "mh"
        else f"the groups' expected scores differed on average by at least {apa.percent(SMALLEST_EFFECT)} "
        "of the item's range",
    )
    if dif.method != "mh" or not isinstance(groups.freed, str):
        yield "Effects are differences in expected scores, averaged over the focal group (Meade, 2010)."
    yield from _left_out(groups)
    if dif.reference != groups.reference:
        yield f"The reference for these tests was therefore {group_name(dif.reference)}."


def results(analysis: Analysis, groups: GroupComparison) -> Iterator[Text]:
    yield from _means(analysis, groups, brief=False)
    if not isinstance(groups.invariance, str):
        yield from invariance(groups.invariance)
    if isinstance(groups.dif, str):
        yield "The items were not tested for differential functioning."
        yield analysis.typeset(groups.dif)
    else:
        yield from flags(analysis, groups.dif)
        yield from whole_test(analysis, groups)


def invariance(table: pd.DataFrame) -> Iterator[Text]:
    for level, row in table.iloc[1:].iterrows():
        what = f"Equal {_SHARED[str(level)]} ({level} invariance)"
        if row["verdict"] != "untested":
            yield say(
                "{} were {}, {}.",
                what,
                row["verdict"],
                apa.statistic(CHI_SQUARE, row["chi2"], row["df"], row["p"]),
            )
        elif table["p"].notna().any():
            yield f"{what} could not be tested."
    best = f"was lowest for the {table['bic'].idxmin()} model"
    if table["p"].notna().any():
        yield f"The BIC {best}."
    else:
        yield f"The invariance models had no valid likelihood-ratio test. As a rough guide, the BIC {best}."


def flags(analysis: Analysis, dif: DifAnalysis) -> Iterator[Text]:
    items = dif.items
    flagged, tested = items[items["flagged"]], int(items["p"].notna().sum())
    if flagged.empty:
        yield f"None of the {some(tested, 'item')} tested was flagged for DIF."
    else:
        yield f"DIF was flagged in {part(len(flagged), tested)} tested."
        sides = flagged[flagged["favours"] != ""].groupby("favours", sort=False).groups
        if sides:
            favors = joined(
                (say("{} on {}", group_name(whom), analysis.listed(names)) for whom, names in sides.items()),
                ", and " if len(sides) == 2 else "; ",
            )
            yield say("On average, it favored {}.", favors)
        name = str(flagged["effect"].abs().fillna(0).idxmax())
        stat, df, adjusted, effect = flagged.loc[[name], ["stat", "df", "p_adjusted", "effect"]].to_numpy()[0]
        yield say(
            "The {} was {}{} on {}, {}, adjusted {}.",
            "largest effect" if len(flagged) > 1 else "effect",
            apa.number(abs(effect)),
            " points" if flagged["favours"][name] else " of the answers",
            analysis.named(name),
            apa.statistic(CHI_SQUARE, stat, df),
            apa.p(adjusted),
        )
        if len(crossing := flagged.index[flagged["kind"] == "non-uniform"]):
            yield say("The DIF was nonuniform in {}.", analysis.listed(crossing))
    if small := int(((items["p_adjusted"] < dif.alpha) & ~items["flagged"]).sum()):
        others = some(small, "other item" if len(flagged) else "item")
        yield f"In {others}, the difference was significant but too small to flag."
    if len(untested := items.index[items["p"].isna()]):
        yield say(
            "No test was possible for {}.",
            analysis.listed(untested) if len(untested) < 5 else some(len(untested), "item"),
        )


def whole_test(analysis: Analysis, groups: GroupComparison) -> Iterator[Text]:
    if isinstance(freed := groups.freed, str):
        return
    label, effect = groups.largest_test_effect()
    if groups.adds_up:
        yield _total(analysis, freed, label, effect)
    if (traits := groups.freed_traits) is not None:
        before, after = apa.number(groups.traits["mean"][label]), traits.loc[[label]].iloc[0]
        which = "those items" if freed.flagged[1:] else "that item"
        others = set(source_of(freed.fit.model).values()) - set(freed.fit.model.names) - set(freed.flagged)
        which += f" and {some(len(others), 'unflagged item')}" * bool(others)
        instead = f", instead of {before}" * (groups.comparable and before != apa.number(after["mean"]))
        yield (
            f"With {which} set free, the mean of {group_name(label)} was {_estimate(after, 'mean')}{instead}."
        )


def _total(analysis: Analysis, freed: DifAnalysis, label: object, effect: float) -> str:
    top = int(Subject.of_test(freed.fit).tops.sum())
    size = f"{apa.number(abs(effect))} points" if abs(effect) >= 0.01 else "less than 0.01 point"
    moved = "changed" if abs(effect) < 0.01 else "raised" if effect > 0 else "lowered"
    return (
        f"On balance, the flagged {'items' if freed.flagged[1:] else 'item'} {moved} the expected total of "
        f"{group_name(label)} by {size} out of {apa.count(top)}"
        f"{' on the whole item pool' * analysis.partial}, against {group_name(freed.reference)} at the same "
        f"trait level{'; no group was affected more' * (len(freed.groups) > 2)}."
    )


def _means(analysis: Analysis, groups: GroupComparison, *, brief: bool) -> Iterator[Text]:
    traits = groups.traits
    if groups.collapsed:
        where = series(map(group_name, groups.collapsed))
        yield say(
            "The respondents in {} were too few or too alike for the estimates there to be trusted.", where
        )
    if not groups.comparable:
        yield "The model does not put the groups on one scale, so their means were not compared."
    elif len(traits) > (3 if brief else _MOST_GROUPS):
        low, high = (
            f"{apa.number(traits['mean'][at])} ({group_name(at)})"
            for at in traits["mean"].agg(["idxmin", "idxmax"])
        )
        yield (
            f"The means of the {some(len(traits), 'group')} of {groups.group.name} ranged from {low} to "
            f"{high}, in {analysis.unit}."
        )
    else:
        size = {label: equal(say("*n*"), n, apa.count) for label, n in groups.sizes.items()}
        if not analysis.anchored:
            yield say(
                "Respondents were grouped by the variable {}. The reference was {} ({}), with its "
                "mean set to {}.",
                groups.group.name,
                group_name(groups.reference),
                size[groups.reference],
                f"{analysis.mean:zg}",
            )
        for label, row in traits.iterrows():
            if analysis.anchored or label != groups.reference:
                spread = f", and a standard deviation of {_estimate(row, 'sd')}" * (not brief)
                yield say(
                    "{} ({}) had a mean of {}{}.",
                    _opening(label),
                    size[label],
                    _estimate(row, "mean"),
                    spread,
                )


def _opening(label: object) -> str:
    """A user's label keeps its case."""
    name = group_name(label)
    return capital(name) if name != str(label) else f"The group {name}"


def _estimate(row: pd.Series[float], name: str) -> str:
    low, high = row[f"{name}_lower"], row[f"{name}_upper"]
    return apa.number(row[name]) + ("" if math.isnan(low) else f", {apa.interval(low, high, 0.95)}")


def _left_out(groups: GroupComparison) -> Iterator[Text]:
    if small := groups.too_small:
        yield say(
            "The tests left out {}, for having fewer than {} respondents.",
            series(map(group_name, small)),
            str(FEWEST),
        )
