"""How items, and the test, differ between groups at the same trait level."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, ScaledTranslation

from ogive.arrays import Floats
from ogive.display.text import counted
from ogive.errors import ModelError
from ogive.groups.dif.effects import SMALLEST_EFFECT, expected_scores
from ogive.groups.dif.result import DifAnalysis
from ogive.model.model import Model, model_of
from ogive.reporting.forms import group_name, source_of
from ogive.reporting.plot.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    MIST,
    RED,
    SILVER,
    SMALL,
    TRAIT,
    finished,
    frame,
    sheet,
)
from ogive.reporting.plot.grid import panels
from ogive.reporting.plot.lettering import STAR, name_row, remark, shortened, starred, width, write
from ogive.reporting.plot.marks import dots, limits, strokes
from ogive.reporting.plot.subject import Names, Source, Span, Subject

Grouped: TypeAlias = Source | DifAnalysis
_MOST_PANELS = 20
_MOST_ROWS = 40
_MOST_NAMED = 6


def group_curves(fit: Grouped, items: Names = None, *, span: Span = None, ax: Axes | None = None) -> Figure:
    """A panel for each item that differs between groups, with each group's expected score.

    `fit` is the result of `ogive.dif_analysis`, or a fit or model with `free` items. Of many items, it shows
    by default those that differ most.
    """
    model, forms = _forms(fit, "group_curves")
    reference = model.trait.reference
    differing = list(dict.fromkeys(each.version.item for each in model.codings if each.version))
    if isinstance(fit, DifAnalysis):
        differing = [name for name in differing if name in fit.flagged] or differing
    if items is None and not differing:
        raise ModelError("No item differs between the groups, so their curves coincide. See plot.curves.")
    subject, theta = (
        Subject.of(forms[reference], differing if items is None else items),
        Subject.of(model).theta(span),
    )
    scores, which = np.array([expected_scores(form, theta).T for form in forms]), ""
    if items is None and len(subject) > _MOST_PANELS:
        gaps = np.nansum(np.abs(scores - scores[reference]), axis=(0, 2))[subject.positions] / subject.tops
        which = f"Shown are the {_MOST_PANELS} of {len(subject):,} items that differ most."
        subject = subject.take(np.argsort(-gaps)[:_MOST_PANELS])
    title = subject.score_title("Probability of scoring 1", "Expected item score")
    styles, lines = _styles(model), scores[:, subject.positions] * subject.score_units[:, None]
    with panels(ax, subject, subject.positions[:0], theta, (title, subject.score_top), which) as (ax, places):
        for row, place in enumerate(places):
            for line, style in zip(lines[:, row], styles, strict=True):
                ax.add_line(Line2D(theta, line, transform=place, **style))
        _legend(ax, model, (0, 8) if len(places) == 1 else (-6, -9))
        return finished(
            ax,
            "Each line is the score that one group is expected to get. Where a line is higher, the item "
            "favors that group among persons at the same trait level.",
            subject.counting,
            which,
            subject.omission,
        )


def group_expected_score(fit: Grouped, *, span: Span = None, ax: Axes | None = None) -> Figure:
    """Each group's expected total score, on the items that have estimates in every group.

    Below it, unless `ax` is given, is each group's difference from the reference group.
    """
    model, forms = _forms(fit, "group_expected_score")
    theta, reference = Subject.of(model).theta(span), model.trait.reference
    scores = np.array([expected_scores(form, theta).T for form in forms])
    common = np.flatnonzero(np.isfinite(scores).all(axis=(0, 2)))
    if not len(common):
        raise ModelError("No item has estimates in every group, so the groups have no total in common.")
    totals, styles, alone = scores[:, common].sum(axis=1), _styles(model), ax is not None
    top = max(int(Subject(form, common, len(common)).tops.sum()) for form in forms)
    absent = scores.shape[1] - len(common)
    omission = f"Not counted: {counted(absent, 'item')} without estimates in some group." * bool(absent)
    with sheet(ax, 330, left=52, bottom=136, top=20) as ax:
        frame(ax, TRAIT * alone, "Expected total score", theta, (0, 1.01 * top))
        ax.locator_params(axis="y", integer=True)
        for line, style in zip(totals, styles, strict=True):
            ax.plot(theta, line, **style)
        _legend(ax, model, (0, 8))
        if not alone:
            _differences(ax, theta, totals - totals[reference], styles)
        return finished(
            ax,
            "Each line is the total that one group is expected to get at a given trait level.",
            "The lower panel shows its distance from the reference group's, in points." * (not alone),
            omission,
        )


def dif_effects(analysis: DifAnalysis, *, ax: Axes | None = None) -> Figure:
    """Each tested item's effect in expected-score points, beside the size below which it is negligible.

    Of many items, it shows the flagged ones and then the largest effects.
    """
    if not isinstance(analysis, DifAnalysis):
        raise ModelError(
            f"plot.dif_effects needs the result of ogive.dif_analysis, not {type(analysis).__name__}."
        )
    tested = analysis.items.dropna(subset=["p", "effect"])
    if tested.empty:
        raise ModelError("No item could be tested, so there are no effects to draw. See `status` in `items`.")
    rank = tested.assign(size=tested["effect"].abs()).sort_values(["flagged", "size"], ascending=False)
    table = tested[tested.index.isin(rank.index[:_MOST_ROWS])]
    effects, flagged, rows = table["effect"].to_numpy(), table["flagged"].to_numpy(), np.arange(len(table))
    sizes = table["effect_unsigned"].to_numpy() if "effect_unsigned" in table else None
    # Only the model-based tests judge an effect by its size in points.
    bounds = np.zeros(len(table)) if sizes is None else SMALLEST_EFFECT * _ranges(analysis, list(table.index))
    pitch = min(18, 440 / len(table))
    points, names = min(SMALL, 0.8 * pitch), shortened(list(table.index), 110)
    reach = limits(np.abs(np.r_[0, effects, bounds, () if sizes is None else sizes]), 0, np.inf, 0.12)[1]
    which = f"Shown are {len(table)} of {len(tested):,} items, the largest effects." * (
        len(table) < len(tested)
    )
    left = 18 + max(width(name, points) for name in names)
    with sheet(ax, 70 + pitch * max(len(table), 2), left=left, bottom=36, top=34) as ax:
        frame(ax, "Difference in expected item score (points)", "", (-reach, reach), (len(table) - 0.5, -0.5))
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
        ax.axvline(0, color=GREY, linewidth=0.6, zorder=1)
        if sizes is not None:
            edges = np.c_[rows - 0.5, rows + 0.5].ravel()
            band = bounds.repeat(2)
            ax.fill_betweenx(edges, -band, band, color=MIST, linewidth=0, zorder=0, gid="negligible")
            signed = np.copysign(sizes, effects)
            strokes(ax, signed, rows - 0.3, signed, rows + 0.3, color=GREY, linewidth=1, gid="unsigned")
        strokes(ax, 0, rows, effects, rows, color=SILVER, linewidth=1)
        for chosen, colour, marker in (~flagged, BLUE, "o"), (flagged, RED, "D"):
            dots(
                ax,
                effects[chosen],
                rows[chosen],
                marker,
                color=colour,
                markersize=4.5,
                zorder=3,
                gid="effects",
            )
        for row, name in enumerate(names):
            text, colour = starred(name, flagged[row])
            name_row(ax, row, text, color=colour, size=points)
        others = [label for label in analysis.groups if label != analysis.reference]
        sides = shortened([group_name(analysis.reference), group_name(others[0])], 120)
        for x, side, whom in (0, "left", sides[0]), (1, "right", "another group" if others[1:] else sides[1]):
            write(ax, x, 1, f"Favors {whom}", ax.transAxes, (0, 5), ha=side, va="baseline")
        remark(ax, which, 1)
        return finished(
            ax,
            "Each mark is the focal group's expected score less the reference group's, at the same "
            "trait level.",
            "Of several focal groups, it is the one that differs most." * (len(others) > 1),
            (
                "The upright dash is the mean size of that difference, in which gains and losses do "
                "not cancel. "
                f"Within the shaded band, {SMALLEST_EFFECT:.0%} of the item's range, that size is negligible."
            )
            * (sizes is not None),
            "A flag also needs a significant test.",
            STAR * bool(flagged.any()),
            which,
        )


def _ranges(analysis: DifAnalysis, names: Sequence[str]) -> Floats:
    subject, sources = Subject.of(analysis.fit), source_of(analysis.fit.model)
    spans: dict[str, int] = {}
    for name, top in zip(subject.names, np.where(subject.ordered, subject.tops, 1), strict=True):
        spans[sources[name]] = max(spans.get(sources[name], 0), top)
    return np.array([spans.get(name, 1) for name in names], dtype=float)


def _forms(source: Grouped, figure: str) -> tuple[Model, list[Model]]:
    model = model_of(source.fit if isinstance(source, DifAnalysis) else source)
    if len(model.trait.groups) < 2:
        raise ModelError(
            f"plot.{figure} compares groups, but the model has none. Read the data with `group`."
        )
    return model, [model.in_group(label) for label in model.trait.groups]


def _styles(model: Model) -> list[dict[str, Any]]:
    """For each group's line. The reference's is solid, and among many groups the only one to stand out."""
    n, reference = len(model.trait.groups), model.trait.reference
    turns = [(group - reference) % n for group in range(n)]
    return [
        {"color": COLOURS[turn], "linestyle": DASHES[turn and 1 + (turn - 1) % 3], "linewidth": 1.4}
        if n <= _MOST_NAMED or not turn
        else {"color": SILVER, "linewidth": 0.6, "zorder": 1.5}
        for turn in turns
    ]


def _legend(ax: Axes, model: Model, shift: tuple[float, float]) -> None:
    """A row that ends `shift` points from the top right corner. A `Legend` would read labels as markup."""
    groups, styles = model.trait.groups, _styles(model)
    named = range(len(groups)) if len(groups) <= _MOST_NAMED else [model.trait.reference]
    labels = shortened([group_name(groups[group]) for group in named], min(110, 400 / len(named) - 30))
    corner = (
        Affine2D().scale(1 / 72)
        + ax.figure.dpi_scale_trans
        + ScaledTranslation(1, 1, cast(Affine2D, ax.transAxes))
    )
    x, y = shift
    for group, label in reversed(list(zip(named, labels, strict=True))):
        x -= width(label)
        write(ax, x, y, label, corner, ha="left")
        ax.add_artist(Line2D([x - 21, x - 3], [y, y], transform=corner, clip_on=False, **styles[group]))
        x -= 30


def _differences(ax: Axes, theta: Floats, gaps: Floats, styles: list[dict[str, Any]]) -> None:
    whole = ax.get_position()
    below = ax.figure.add_axes((whole.x0, 36 / 330, whole.width, 84 / 330))
    frame(below, TRAIT, "Difference", theta, limits(gaps, -np.inf, np.inf, 0.1))
    below.yaxis.set_label_coords(ax.yaxis.label.get_position()[0], 0.5)
    ax.tick_params(labelbottom=False)
    for line, style in zip(gaps, styles, strict=True):
        below.plot(theta, line, **style)
