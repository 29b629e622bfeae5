"""`equate`: the total on an old form that each total on a new one is worth (Kolen & Brennan, 2014, 6.5-6)."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np

from ogive.arguments import real_number
from ogive.arrays import Floats
from ogive.display.text import listing
from ogive.errors import DataWarning, ModelError
from ogive.estimation.result import Fit
from ogive.groups.linking.bank import scale_mismatch
from ogive.groups.linking.constants import letters
from ogive.groups.linking.link import Link, quiet_link
from ogive.model.curves import population
from ogive.model.model import Model
from ogive.model.storage import ModelSource, opened
from ogive.model.totals import log_total_shares
from ogive.scoring.sums import total_range

if TYPE_CHECKING:
    import pandas as pd

_METHODS = {"true": "true-score", "tse": "true-score", "observed": "observed-score", "ose": "observed-score"}
_RISING_SDS = 2.0
_MOST_STEPS = 200


def equate(
    new: ModelSource,
    old: ModelSource,
    method: str = "true-score",
    *,
    link: str | bool = True,
    weight: float = 0.5,
) -> pd.DataFrame:
    """A row for each total on the `new` form: its `equivalent` total on the `old` form, and that `rounded`.

    Totals count each item's scores from 0. `attrs` holds the `method`, the `link` and `notes`.

    Args:
        new: A `Fit`, a `Model` or a model file; or the result of `ogive.link`, which is used as it stands.
        old: A `Fit`, a `Model` or a model file.
        method: "true-score" matches expected totals, and adds the `theta` that has them. "observed-score"
            matches percentile ranks, and adds the `percentile`.
        link: The forms are linked first, through their common items, by Stocking-Lord or by the method named
            here. `False` says that they are on one scale already.
        weight: For "observed-score", the share of the new form's persons in the population. The rest are the
            old form's.
    """
    import pandas as pd

    if (name := _METHODS.get(letters(method).removesuffix("score"))) is None:
        raise ModelError(f'The method is {method!r}, but must be "true-score" or "observed-score".')
    weight = real_number(weight, "The weight", lambda x: 0 <= x <= 1, "from 0 to 1, such as 0.5")
    target = opened(old)
    source, basis, cautions = _on_one_scale(new, old, target, link)
    forms = {"new": source.in_group(), "old": target.in_group()}
    notes = [basis, *cautions]
    for side, form in forms.items():
        if any(each.unscored for each in form.sets):
            raise ModelError(f"The {side} form has unordered options without a key, so it has no total.")
        if absent := [item for item, slope in zip(form.names, form.slopes, strict=True) if np.isnan(slope)]:
            cautions.append(f"The {side} form's totals leave out {listing(absent)}, for want of estimates.")
            notes.append(cautions[-1])
    _refuse_falling(forms)
    if name == "true-score":
        totals, columns = _true_scores(forms["new"], forms["old"])
        if np.isnan(columns["theta"][1:-1]).any():
            notes.append("A total that no trait level expects has no theta, and is converted along a line.")
    else:
        totals, columns = _observed_scores(forms["new"], forms["old"], weight)
        notes.append(f"The population is {weight:.0%} the new form's persons, and otherwise the old form's.")
    rounded = np.floor(columns["equivalent"] + 0.5).clip(*total_range(forms["old"])).astype(int)
    table = pd.DataFrame(columns | {"rounded": rounded}, pd.Index(totals.astype(int), name="total"))
    table.attrs = {"method": name, "link": basis, "notes": tuple(notes)}
    for caution in cautions:
        warnings.warn(caution, DataWarning, stacklevel=2)
    return table


def _on_one_scale(
    new: ModelSource, source: ModelSource, old: Model, link: str | bool
) -> tuple[Model, str, list[str]]:
    """The new model on the old scale, a sentence on how it got there, and cautions."""
    model = opened(new)
    if not link or (isinstance(new, Link) and link is True):
        made_for_it = isinstance(new, Link) and new.onto is old
        if not made_for_it and (mismatch := scale_mismatch(model, old)):
            raise ModelError(f"{mismatch} Give the form itself, and let equate link it first.")
        if isinstance(new, Link):
            return model, f"{new.title}: {new.equation}.", []
        return model, "The forms were taken to be on one scale, and were not linked.", []
    if (
        link is True
        and not {*model.in_group().names} & {*old.in_group().names}
        and not _own_scales(new, source)
    ):
        basis = "The forms share no item, so they were not linked, and were taken to be on one scale."
        return model, basis, [f"{basis} Say link=False to confirm that."]
    try:
        found = quiet_link(new, old) if link is True else quiet_link(new, old, link)
    except ModelError as error:
        raise ModelError(f"{error} If the forms are on one scale already, say so with link=False.") from None
    return found.model, f"{found.title}: {found.equation}.", list(found.cautions)


def _own_scales(new: ModelSource, old: ModelSource) -> bool:
    """Whether the new form is known to have a scale of its own: it was fitted freely, to other persons."""
    if not isinstance(new, Fit) or new.arguments["anchors"] is not None:
        return False
    return not (isinstance(old, Fit) and new.data.ids is not None and new.data.index.equals(old.data.index))


def _refuse_falling(forms: dict[str, Model]) -> None:
    trait = forms["new"].trait
    theta = trait.means[0] + trait.sds[0] * np.linspace(-_RISING_SDS, _RISING_SDS, 81)
    for side, form in forms.items():
        if (np.diff(form.expected_score(theta)) <= 0).any():
            against = listing(item for item, slope in zip(form.names, form.slopes, strict=True) if slope < 0)
            raise ModelError(
                f"The {side} form's total does not keep rising with the trait, so totals do not correspond. "
                + (f"Reverse or leave out {against}." if against else "Check its items.")
            )


def _true_scores(new: Model, old: Model) -> tuple[Floats, dict[str, Floats]]:
    """Totals below the sum of the c's, or beyond any other end of the rising curve, go along a line."""
    far = new.trait.means[0] + new.trait.sds[0] * np.sinh(np.linspace(-9, 9, 721))
    curves = np.array([new.expected_score(far), old.expected_score(far)])
    # A flat item with a slightly negative slope turns the curve, far from anyone.
    falls, middle = np.flatnonzero((np.diff(curves) < -1e-10).any(axis=0)), len(far) // 2
    first, last = falls[falls < middle].max(initial=-1) + 1, falls[falls >= middle].min(initial=len(far) - 1)
    ends = np.array([total_range(new), total_range(old)])
    totals = np.arange(ends[0, 0], ends[0, 1] + 1.0)
    inside = (curves[0, first] + 1e-9 < totals) & (totals < curves[0, last] - 1e-9)
    cells = first + np.searchsorted(curves[0, first:last], totals[inside]) + np.array([[-1], [0]])
    theta = np.full(len(totals), np.nan)
    theta[inside] = _where_expected(new, totals[inside], far[cells], curves[0, cells] - totals[inside])
    corners = np.c_[ends[:, 0], curves[:, [first, last]], ends[:, 1]]
    equivalent = np.where(inside, old.expected_score(theta), np.interp(totals, *corners))
    equivalent[[0, -1]] = ends[1]
    return totals, {"theta": theta, "equivalent": equivalent}


def _where_expected(form: Model, totals: Floats, ends: Floats, gaps: Floats) -> Floats:
    """By false position, between (2, totals) `ends` at which the expected score is off by these `gaps`."""
    for _ in range(_MOST_STEPS):
        theta: Floats = ends[0] - gaps[0] * (ends[1] - ends[0]) / (gaps[1] - gaps[0])
        gap = form.expected_score(theta) - totals
        if np.abs(gap).max(initial=0) < 1e-11:
            break
        replaced = np.array([gap < 0, gap >= 0])
        ends, gaps = np.where(replaced, theta, ends), np.where(replaced, gap, gaps)
    return theta


def _observed_scores(new: Model, old: Model, weight: float) -> tuple[Floats, dict[str, Floats]]:
    """Equipercentile equating, with each total spread evenly over half a point on either side."""
    parts = [(form, share) for form, share in ((new, weight), (old, 1 - weight)) if share]
    (totals, ours), (targets, theirs) = (_log_shares(form, parts) for form in (new, old))
    ranks, upward = _same_rank(ours, targets, theirs)
    # Ranks near 1 have no precision left, so the upper half is counted from the top.
    downward = -_same_rank(ours[::-1], -targets[::-1], theirs[::-1])[1][::-1]
    return totals, {"percentile": 100 * ranks, "equivalent": np.where(ranks < 0.5, upward, downward)}


def _log_shares(form: Model, parts: list[tuple[Model, float]]) -> tuple[Floats, Floats]:
    """The possible totals, and the log of each one's share in a mixture of the `parts`' populations."""
    nodes, shares = [], []
    for part, weight in parts:
        information = form.information(population(part.trait)[0]).max()
        theta, (own,) = population(part.trait, max(np.nanmax(np.abs(form.slopes)), information**0.5) / 2)
        nodes.append(theta)
        shares.append(weight * own)
    totals, joint = log_total_shares(form.sets, np.hstack(nodes), np.log(np.hstack(shares) + 1e-300))
    peak = joint.max(axis=1)
    return 1.0 * totals, peak + np.log(np.exp(joint - peak[:, None]).sum(axis=1))


def _same_rank(ours: Floats, targets: Floats, theirs: Floats) -> tuple[Floats, Floats]:
    """From two forms' log shares, the rank of each of our totals, and the place in `targets` that has it."""
    below, under = (np.append(-np.inf, np.logaddexp.accumulate(each)[:-1]) for each in (ours, theirs))
    ranks = np.logaddexp(below, ours - np.log(2))
    at = np.searchsorted(under, ranks, side="right") - 1
    with np.errstate(over="ignore", invalid="ignore"):
        within = np.exp(ranks - theirs[at]) - np.exp(under[at] - theirs[at])
    return np.exp(ranks), targets[at] - 0.5 + within
