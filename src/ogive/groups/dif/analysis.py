"""`dif` and `dif_analysis`: which items work differently for persons of equal trait in different groups."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arguments import probability
from ogive.data.responses import Label, Responses
from ogive.data.selection import select
from ogive.display.text import counted, listing
from ogive.errors import DataError, DataWarning, ModelError, quietly
from ogive.estimation.fitting import fit
from ogive.estimation.precision.information import DENSE_LIMIT
from ogive.estimation.result import Fit
from ogive.estimation.specifying.request import Models, responses_for
from ogive.groups.dif.effects import SMALLEST_EFFECT
from ogive.groups.dif.gaps import Gaps
from ogive.groups.dif.hypotheses import testable_cells
from ogive.groups.dif.observed import logistic, mantel_haenszel
from ogive.groups.dif.purification import Purified, purified, with_flags, worst
from ogive.groups.dif.result import METHODS, DifAnalysis
from ogive.groups.dif.sweep import Sweep
from ogive.model.model import OK
from ogive.model.parts import Trait
from ogive.model.tables import item_index
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

_ESTIMATION = "priors", "fixed", "tied", "max_passes"
_FIRST = ["stat", "df", "p", "p_adjusted", "effect", "flagged", "favours", "kind"]


def dif(
    data: Any,
    model: Models = "2pl",
    method: str = "lr",
    reference: Label | None = None,
    purify: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Test each item for differential functioning: the `items` of `dif_analysis`, with the same arguments."""
    return dif_analysis(data, model, method, reference, purify, **options).items


def dif_analysis(
    data: Any,
    model: Models = "2pl",
    method: str = "lr",
    reference: Label | None = None,
    purify: bool = True,
    *,
    anchors: str | Iterable[str] | None = None,
    alpha: float = 0.05,
    **estimation: Any,
) -> DifAnalysis:
    """Test each item for differential functioning (DIF) between groups.

    Args:
        data: Responses with groups, from `ogive.read(..., group=)`.
        model: As in `ogive.fit`. The default is the 2PL, and the graded model for ordered items.
        method: "lr" (likelihood ratio), "wald", "mh" (Mantel-Haenszel) or "logistic". Under weights or
            clusters "lr" gives way to Wald tests with a sandwich covariance.
        reference: The group that the others are compared with. The default is the first in sorted order.
        purify: Whether to take flagged items out of the anchors and test again, until nothing changes.
            Otherwise all other items anchor each item's test.
        anchors: Items known to be free of DIF, which then are the only anchors.
        alpha: The false discovery rate at which an item is significant.
        estimation: Any of `priors`, `fixed`, `tied` and `max_passes`, as in `ogive.fit`.
    """
    method = str(method).strip().lower()
    if method not in METHODS:
        raise ModelError(f"The method {method!r} is not known. Choose from {listing(METHODS)}.")
    alpha = probability(alpha, "alpha", 0.05)
    if unknown := sorted(estimation.keys() - _ESTIMATION):
        raise ModelError(
            f"DIF tests take no `{unknown[0]}`. Their options are anchors, alpha, {listing(_ESTIMATION)}; "
            "columns such as the groups' are named in `ogive.read`."
        )
    model = "auto" if isinstance(model, str) and model.strip().lower() == "2pl" else model
    responses = responses_for(data, model)[0]
    labels, place = _groups(responses, reference)
    gaps, notes = Gaps.of(responses, place), list(responses.notes)
    if anchors is not None:
        candidates = _named(responses, anchors, gaps)
    else:
        candidates = set(responses.items) - (gaps.suspect if purify else set())
    apart = [name for name in responses.items if name in gaps.reasons.keys() - gaps.unlinked - candidates]
    fitter = partial(fit, model=model, reference=labels[place], **estimation)

    if method == "lr" and (responses.weights is not None or responses.cluster is not None):
        method = "wald"
        notes.append(
            "Under weights or clusters a likelihood ratio is not chi-square, so these are Wald tests with a "
            "sandwich covariance."
        )
    with own_threads(), np.errstate(all="ignore"):
        if method in ("lr", "wald"):
            raw, pooled = _by_model(responses, fitter, gaps, apart, wald=method == "wald")
            notes += pooled.notes
        else:
            raw = _by_score(responses.scored or responses, method, place)

        def test(anchors: set[str], final: bool = False) -> pd.DataFrame:
            return with_flags(raw(anchors, final), alpha)

        found = purified(test, candidates) if purify and anchors is None else Purified(candidates, 1, True)
        table = test(found.anchors, final=True)

    if table["p"].isna().all():
        raise DataError(
            f"No item can be tested for DIF. {table.index[0]}, for one, is {table['status'].iloc[0]}. "
            "Merge or leave out very small groups, and check that the groups share items."
        )
    idle = gaps.unlinked
    if method in ("mh", "logistic"):
        idle = idle | set(gaps.partial)
        if len(against := table.index[table.pop("against") == 1]):
            notes.append(
                f"Scores on {listing(against)} fall as the other items' total rises. Totals then match "
                "persons poorly, and items without DIF may be flagged. Read the reverse-keyed items with "
                '`reverse`, or use the method "lr".'
            )
            warnings.warn(notes[-1], DataWarning, stacklevel=2)
    items = _finished(table, found.anchors - idle, labels, place, alpha)
    notes += [*found.notes, *_remarks(items, gaps, chosen=anchors is None)]
    free = set(responses.items) - found.anchors - gaps.unlinked
    if anchors is None and not purify:
        free |= worst(items)
    said = tuple(dict.fromkeys(notes))
    items.attrs = {"method": method, "reference": labels[place], "notes": said}
    return DifAnalysis(
        items,
        method,
        tuple(items.index[items["anchor"]]),
        found.rounds,
        found.settled,
        labels,
        labels[place],
        alpha,
        said,
        partial(_linked, fitter, responses, free),
    )


def _groups(data: Responses, reference: Label | None) -> tuple[tuple[Label, ...], int]:
    if data.group is None or len(data.group.labels) < 2:
        found = "have no groups" if data.group is None else f"have one group in {data.group.name}"
        raise ModelError(f"DIF compares groups, but the data {found}. Name a column of groups with `group`.")
    labels = data.group.labels
    return labels, replace(Trait.normal(), groups=labels).position(reference)


def _named(data: Responses, anchors: str | Iterable[str], gaps: Gaps) -> set[str]:
    wanted = [anchors] if isinstance(anchors, str) else list(anchors) if isinstance(anchors, Iterable) else []
    if not wanted:
        raise ModelError("`anchors` must name at least one item. Leave it out to have anchors chosen.")
    named = select(data.items, wanted, "anchors", noun="item")
    if gaps.unlinked.issuperset(named):
        raise ModelError(
            f"The anchors ({listing(named)}) cannot link the groups, as their answers do not vary or come "
            "from one group only. Name other items."
        )
    return set(named)


def _by_model(
    data: Responses, fitter: Callable[..., Fit], gaps: Gaps, apart: list[str], *, wald: bool
) -> tuple[Callable[[set[str], bool], pd.DataFrame], Fit]:
    """The test of all items on given anchors, and the fit that it starts from, less the items set `apart`."""
    if (size := int(np.count_nonzero(data.tally))) > DENSE_LIMIT:
        raise ModelError(
            f"Model-based DIF tests take up to {DENSE_LIMIT:,} categories in all, and these items have "
            f'{size:,}. Use the method "mh" or "logistic", or test a part of the items.'
        )
    pooled = fitter(data)
    if apart and len(apart) < len(data.items):
        with quietly():
            pooled = pooled.refit(items=[name for name in data.items if name not in apart])
    sweep = Sweep(pooled, gaps, wald=wald)

    def test(anchors: set[str], final: bool) -> pd.DataFrame:
        table = sweep(anchors, final=final).reindex(data.items)
        table.loc[apart, "status"] = [f"not testable: {gaps.reasons[name]}" for name in apart]
        return table.assign(matters=table["share"] >= SMALLEST_EFFECT).drop(columns="share")

    return test, pooled


def _by_score(data: Responses, method: str, reference: int) -> Callable[[set[str], bool], pd.DataFrame]:
    """The observed-score test on given anchors."""
    run = mantel_haenszel if method == "mh" else logistic
    return lambda anchors, _: run(data, np.array([name in anchors for name in data.items]), reference)


def _finished(
    table: pd.DataFrame, anchors: set[str], labels: tuple[Label, ...], reference: int, alpha: float
) -> pd.DataFrame:
    """The table as users see it."""
    flagged, effect = table["flagged"].to_numpy(), table["effect"].to_numpy(float)
    favours = [
        str(labels[int(group) if size > 0 else reference]) if flag and not np.isnan(size) else ""
        for flag, size, group in zip(flagged, effect, table["focal"], strict=True)
    ]
    crossing = table["p_nonuniform"] < alpha if "p_nonuniform" in table else False
    table = table.assign(
        favours=favours,
        kind=np.where(flagged, np.where(crossing, "non-uniform", "uniform"), ""),
        anchor=table.index.isin(anchors),
    )
    if "effect_unsigned" in table:
        table["effect"] = table["effect"].fillna(table["effect_unsigned"])
    others = [name for name in table if name not in (*_FIRST, "focal", "matters", "anchor", "status")]
    return table[[*_FIRST, *others, "anchor", "status"]].set_axis(item_index(tuple(table.index)))


def _remarks(items: pd.DataFrame, gaps: Gaps, *, chosen: bool) -> list[str]:
    notes = []
    for status in dict.fromkeys(each for each in items["status"].tolist() if each != OK):
        notes.append(f"{listing(items.index[items['status'] == status])}: {status}.")
    tested = items[items["status"] == OK]
    for groups, rows in tested.groupby(tested.index.map(gaps.partial), sort=False):
        notes.append(f"{listing(rows.index)}: no answers in {groups}, so the other groups are compared.")
    if not chosen and len(doubted := items.index[items["flagged"] & items["anchor"]]):
        notes.append(f"Flagged against the other anchors, yet kept as anchors: {listing(doubted)}.")
    if chosen and 2 * items["flagged"].sum() > items["p"].notna().sum():
        notes.append(
            f"Most items are flagged ({counted(int(items['flagged'].sum()), 'item')}), so the data cannot "
            "say which ones are at fault. Name `anchors` that you trust on other grounds."
        )
    return notes


def _linked(fitter: Callable[..., Fit], data: Responses, apart: set[str]) -> Fit:
    """The fit in which the items set `apart` have the parameters by group that the tests would free."""
    with quietly():  # Each is also among the fit's notes.
        pooled = fitter(data)
        names, sections = pooled.model.names, pooled.estimation.solution.parameters.sections
        free: dict[str, list[str]] = {}
        for kind, cells in zip("ad", testable_cells(pooled.estimation), strict=True):
            for each, section in zip(pooled.model.sets, sections, strict=False):
                for item in each.items[cells[section.cells].any(axis=1)].tolist():
                    if names[item] in apart:
                        free.setdefault(kind, []).append(names[item])
        return fitter(data, free=free) if free else pooled
