"""Groups: their means, how far the items work alike for them, and what follows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ogive.diagnostics.checks.finding import Step
from ogive.display import apa
from ogive.display.document import Bullets, Code, Heading, Paragraph, Part, Span, Table, Text
from ogive.display.text import capital
from ogive.groups.dif.result import DifAnalysis
from ogive.reporting.forms import group_name
from ogive.reporting.groups import FEWEST, GroupComparison
from ogive.reporting.sections import figures, group_findings
from ogive.reporting.sections.analysis import MOST_LISTED, Analysis
from ogive.reporting.sections.prose import CHI_SQUARE, joined, lettered, paragraph, say, some

_MOST_GROUPS = 60
_FEW = 200
"""In a smaller group, the tests miss much DIF."""
_three = partial(apa.number, digits=3)


def section(analysis: Analysis) -> Iterator[Part]:
    if (groups := analysis.summary.groups) is None:
        return
    yield Heading("Comparing the Groups", anchor="groups")
    yield Heading("Means and Standard Deviations", 2)
    yield paragraph(
        f"{analysis.label('Table', 'groups')} describes the trait in the groups of {groups.group.name}.",
        "A difference between means is a difference in the trait only as far as the items work alike in the "
        "groups, which the rest of this section examines."
        if groups.comparable
        else "The model sets every mean to 0, so it says nothing on which group is higher.",
    )
    yield _traits(analysis, groups)
    yield Heading("Measurement Invariance", 2)
    yield from _invariance(analysis, groups.invariance)
    yield Heading("Differential Item Functioning", 2)
    if isinstance(dif := groups.dif, str):
        yield paragraph("The items were not tested.", analysis.typeset(dif))
        return
    yield paragraph(
        "An item shows differential item functioning (DIF) if respondents at the same trait level "
        "are expected "
        "to score differently on it, depending on their group.",
        *group_findings.flags(analysis, dif),
        f"{analysis.label('Table', 'dif')} gives the tests.",
    )
    yield _dif(analysis, dif)
    yield from figures.shown(analysis, "dif_effects", "group_curves", "linking")
    if dif.flagged:
        yield Heading("The Effect on the Whole Test", 2)
        yield from _whole_test(analysis, groups)
    yield Heading("What to Do Next", 2)
    yield from _next_steps(analysis, groups, dif)


def _traits(analysis: Analysis, groups: GroupComparison) -> Table:
    def cells(table: pd.DataFrame, name: str) -> pd.Series[str]:
        rows = table[[name, f"{name}_lower", f"{name}_upper"]].to_numpy()
        texts = [
            apa.number(value) + f" {apa.interval(*ends)}" * bool(ends[0] == ends[0]) for value, *ends in rows
        ]
        return pd.Series(texts, table.index)

    traits, freed = groups.traits, groups.freed_traits
    frame = pd.DataFrame({"n": traits["n"], "mean": cells(traits, "mean"), "sd": cells(traits, "sd")})
    headers: dict[str, Text] = {"group": "Group", "n": say("*n*"), "mean": say("*M*"), "sd": say("*SD*")}
    if freed is not None:
        frame = frame.assign(freed_mean=cells(freed, "mean"), freed_sd=cells(freed, "sd"))
        headers |= {"freed_mean": say("*M*, items freed"), "freed_sd": say("*SD*, items freed")}
    marks, specific = lettered(
        [
            (
                "The respondents here are too few or too alike for these estimates to be trusted.",
                list(map(str, groups.collapsed)),
            ),
            ("The reference group.", [str(groups.reference)] * (not analysis.anchored)),
            (f"Fewer than {FEWEST} respondents, so left out of the tests.", list(map(str, groups.too_small))),
        ]
    )
    note = [
        f"Values are in {analysis.unit}, with 95% confidence intervals in brackets.",
        "Values that were fixed to set the scale have no interval." * bool(traits["se_mean"].isna().any()),
        "Items freed = with each group's own parameters for the items flagged for DIF, and for any "
        "others that do not link the groups." * (freed is not None),
        "Intervals allow for the sampling design." * (analysis.fit.estimation.sampling is not None),
    ]
    return Table(
        frame.set_axis(pd.Index(map(str, frame.index), name="group")),
        _MOST_GROUPS,
        "Group Sizes and the Trait in Each Group",
        joined([*note, *specific]),
        headers,
        anchor="groups-table",
        label=analysis.label("Table", "groups"),
        formats={"group": lambda name: (name, marks(name)), "n": apa.count},
    )


def _invariance(analysis: Analysis, table: pd.DataFrame | str) -> Iterator[Part]:
    if isinstance(table, str):
        yield paragraph("It was not tested.", analysis.typeset(table))
        return
    label = analysis.label("Table", "invariance")
    yield paragraph(
        f"{label} compares models in which the groups share more and more.",
        *group_findings.invariance(table),
        "These tests ask whether any item differs at all, and large samples reject trivial "
        "differences too. The "
        "tests of single items say where the differences lie, and whether they matter."
        * bool((table["verdict"] == "rejected").any()),
    )
    frame = table[["loglik", "n_params", "aic", "bic", "chi2", "df", "p"]]
    tested = bool(frame["p"].notna().any())
    shared = {"configural": "no parameter", "metric": "discriminations", "scalar": "all item parameters"}
    meanings = "; ".join(f"{level} = the groups share {shared[level]}" for level in frame.index)
    remarks: dict[str, list[str]] = {}
    for level, note in table["note"].items():
        for remark in filter(None, note.split("; ")):
            remarks.setdefault(remark, []).append(str(level))
    marks, specific = lettered(
        (analysis.typeset(f"{capital(text)}."), rows) for text, rows in remarks.items()
    )
    yield Table(
        frame if tested else frame.iloc[:, :4],
        title="Tests of Measurement Invariance" if tested else "Models of Measurement Invariance",
        note=joined(
            [
                f"{capital(meanings)}.",
                "Items that the analysis set free stay free throughout." * bool(analysis.freed),
                "Each likelihood-ratio test is against the row above." * tested,
                *specific,
            ]
        ),
        headers={"invariance": "Model", "loglik": "Log-likelihood", "n_params": "Parameters"}
        | {"aic": "AIC", "bic": "BIC", "chi2": CHI_SQUARE, "df": say("*df*"), "p": say("*p*")},
        anchor="invariance-table",
        label=label,
        formats={"invariance": lambda name: (capital(name), marks(name)), "df": apa.count},
    )


def _dif(analysis: Analysis, dif: DifAnalysis) -> Table:
    items, by_model = dif.items, dif.method != "mh"
    strongest = items.sort_values(["flagged", "p"], ascending=[False, True]).index[: MOST_LISTED // 4]
    shown = items[items.index.isin(strongest)] if len(items) > MOST_LISTED // 2 else items
    verdicts = [
        f"{capital(group_name(whom))}{' (nonuniform)' * (kind == 'non-uniform')}"
        if whom
        else "No direction" * flag
        for whom, kind, flag in shown[["favours", "kind", "flagged"]].to_numpy()
    ]
    columns = ["stat", "df", "p", "p_adjusted", "effect", "effect_unsigned" if by_model else "ets_class"]
    frame = shown[columns].assign(favours=verdicts)
    untested = shown[shown["p"].isna()].groupby("status", sort=False).groups
    marks, specific = lettered((f"{capital(str(why))}.", list(names)) for why, names in untested.items())
    focal = [label for label in dif.groups if label != dif.reference]
    whose = "the group that differs most" if focal[1:] else group_name(focal[0])
    note = [
        f"Shown are the {len(shown)} of {len(items):,} items with the strongest evidence; dif.csv and "
        "ogive.dif have them all." * (len(shown) < len(items)),
        f"Effect = expected item score of {whose} less that of {group_name(dif.reference)} at the same "
        f"{'trait level' if by_model else 'total score'}, in points, averaged over the former.",
        "Size = the same average without signs, so that gains and losses do not cancel."
        if by_model
        else "Class = the ETS class: A is negligible, B moderate, and C large.",
        "Flagged items are in bold, and favor the group that is expected to score higher."
        if dif.flagged
        else "No item was flagged.",
        "Nonuniform = the discrimination differs too, so the advantage changes along the trait."
        * bool((shown["kind"] == "non-uniform").any()),
        "For options without a key or an order, the effect is the share of answers that would change."
        * (by_model and any(each.unscored for each in analysis.fit.model.sets)),
        "Untested items have no statistics." * (len(untested) > len(specific)),
    ]
    return Table(
        frame if dif.flagged else frame.drop(columns="favours"),
        None,
        "Tests of Differential Item Functioning",
        joined([*note, *specific]),
        {
            "item": "Item",
            "stat": CHI_SQUARE,
            "df": say("*df*"),
            "p": say("*p*"),
            "p_adjusted": say("Adjusted *p*"),
        }
        | {"effect": "Effect", "effect_unsigned": "Size", "ets_class": "Class", "favours": "Favors"},
        anchor="dif-table",
        label=analysis.label("Table", "dif"),
        formats={"item": lambda name: (Span(name, bold=name in dif.flagged), marks(name)), "df": apa.count}
        | {"stat": apa.number, "p": apa.p_value, "p_adjusted": apa.p_value}
        | {"effect": _three, "effect_unsigned": _three},
    )


def _whole_test(analysis: Analysis, groups: GroupComparison) -> Iterator[Part]:
    if isinstance(freed := groups.freed, str):
        yield paragraph("It was not estimated.", analysis.typeset(freed))
        return
    if not groups.adds_up:
        yield paragraph(
            "The options have no order, so there is no total.", *group_findings.whole_test(analysis, groups)
        )
        return
    effects = freed.test_effect
    label = analysis.label("Table", "test-effect") if len(effects) > 1 else ""
    yield paragraph(
        "Items that favor different groups can cancel in the total.",
        *group_findings.whole_test(analysis, groups),
        f"{label} gives the effect for every group." * bool(label),
    )
    if label:
        yield Table(
            effects.set_axis(pd.Index(map(str, effects.index), name="group")),
            None,
            "Effect of the Flagged Items on the Expected Total",
            f"Values are points, against {group_name(freed.reference)} at the same trait level. "
            "Effect and size "
            "are means over the group, with and without signs. The largest is within three standard "
            "deviations.",
            {"group": "Group", "signed": "Effect", "unsigned": "Size", "largest": "Largest"},
            anchor="test-effect-table",
            label=label,
        )
    yield from figures.shown(analysis, "group_expected_score")


def _next_steps(analysis: Analysis, groups: GroupComparison, dif: DifAnalysis) -> Iterator[Part]:
    items, smallest = dif.items, int(groups.sizes[list(dif.groups)].min())
    wanted = {*analysis.freed, *dif.flagged} - {*analysis.anchored}
    free = [name for name in items.index if name in wanted]
    shared = len(analysis.freed) < len(free) < len(items) and groups.comparable
    steps = [
        (
            "Read the flagged items",
            "DIF is bias only if its cause has nothing to do with what the test should measure. Ask "
            "people who "
            "know the groups what else each item calls for.",
            bool(dif.flagged),
        ),
        (
            "Choose anchors on other grounds",
            "With most items flagged, the data cannot say which are at fault, or how far the groups "
            "really differ.",
            2 * len(dif.flagged) > items["p"].notna().sum(),
        ),
        (
            "Compare the groups",
            "The tests give no reason to distrust a comparison of their scores. They cannot see a "
            "bias that all "
            "items share, which looks like a difference in the trait.",
            not dif.flagged and groups.comparable and not groups.rejected,
        ),
        (
            "Compare the groups with care",
            "The items differ as a set, although no single one stands out. Look for a theme among "
            "those with the "
            "largest effects in each direction.",
            not dif.flagged and groups.rejected,
        ),
        (
            "Reconsider the anchors",
            "An anchor is held equal in all groups, so take the flagged ones out of the anchors.",
            not set(analysis.anchored).isdisjoint(dif.flagged),
        ),
        (
            "Collect more answers",
            f"With only {some(smallest, 'respondent')} in the smallest group tested, even sizable DIF "
            "can go unflagged.",
            smallest < _FEW,
        ),
        (
            "Look at the untested items",
            "Where a group never chose a category, merging it with a neighbor lets the item be tested.",
            bool(items["status"].str.contains("nobody in").any()),
        ),
        (
            "Decide how to score",
            "The scores in this report treat flagged items as alike in all groups. To keep those items from "
            "affecting comparisons, drop them, or give each group its own parameters:",
            shared,
        ),
    ]
    if chosen := [(Span(f"{what}.", bold=True), " ", why) for what, why, applies in steps if applies]:
        yield Bullets(chosen)
    else:
        yield Paragraph("No item was flagged, so a model that holds the items equal can compare the groups.")
    if shared:
        step = Step("", f"fit.refit(free={free!r})", "analyze", {"free": tuple(free)})
        yield Code(analysis.how(step))
