"""Which items load on which factors, and how many persons master each skill."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ogive.densities.normal import Z_95
from ogive.errors import ModelError
from ogive.estimation.skills.result import SkillFit
from ogive.model.model import model_of
from ogive.model.skills import SkillModel
from ogive.reporting.forms import group_name
from ogive.reporting.loadings import SALIENT, Loadings
from ogive.reporting.plot.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    RED,
    SILVER,
    SKY,
    SMALL,
    TALLEST,
    WIDTH,
    finished,
    sheet,
    size,
)
from ogive.reporting.plot.lettering import correlation, footing, name_row, remark, shortened, width, write
from ogive.reporting.plot.marks import strokes
from ogive.reporting.plot.subject import Names, Source, Subject

_MOST_NAMED = 60
_SHADES = LinearSegmentedColormap.from_list("loadings", [RED, "#f3c9a8", "#f7f7f7", SKY, BLUE])


def loadings(source: Source, items: Names = None, *, ax: Axes | None = None) -> Figure:
    """A heat map of standardised loadings, with the items of explored factors sorted by their largest."""
    subject = Subject.of(source, items, several=True)
    model = subject.model
    if isinstance(model, SkillModel):
        raise ModelError("A model of skills has no loadings. Use plot.mastery, or see model.q_matrix.")
    found = Loadings.of(model, model.loadings())
    matrix, names = found.values.to_numpy()[subject.positions], np.array(subject.labels(110))
    if found.specific is not None:
        own = shortened(found.specific.iloc[subject.positions].tolist(), 60)
        names = np.array(
            [f"{name} ({each})" if each else name for name, each in zip(names, own, strict=True)]
        )
    (n, across), explored = matrix.shape, found.specific is None and np.isfinite(matrix).all()
    explored &= across > 1
    if explored:
        order = np.lexsort((-np.abs(matrix).max(axis=1), np.abs(matrix).argmax(axis=1)))
        matrix, names = matrix[order], names[order]
    longest, columns = max(map(width, names)), shortened(list(found.values), 70)
    wide, up = min(WIDTH - longest - 85, 64.0 * across), min(max(15.0 * n, 90), TALLEST - 70)
    left, bottom = max(longest + 10, (WIDTH - wide - 50) / 2), footing(columns, wide / across)[0]
    with sheet(ax, up + bottom + 18, left=left, right=WIDTH - left - wide, bottom=bottom, top=18) as ax:
        mesh = ax.pcolormesh(
            np.arange(across + 1) - 0.5,
            np.arange(n + 1) - 0.5,
            np.ma.masked_invalid(matrix),
            cmap=_SHADES,
            vmin=-1,
            vmax=1,
            edgecolors="white",
            linewidth=1.0 * (n <= _MOST_NAMED),
            rasterized=n > _MOST_NAMED,
        )
        ax.set(xlim=(-0.5, across - 0.5), ylim=(n - 0.5, -0.5))
        ax.set_axis_off()
        pitch, height = size(ax)[0] / across, size(ax)[1]
        place = ax.inset_axes((1 + 12 / size(ax)[0], 0.0, 8 / size(ax)[0], min(1, 150 / height)))
        bar = ax.figure.colorbar(mesh, place, ticks=np.linspace(-1, 1, 5), label="Standardized loading")
        bar.outline.set_linewidth(0.4)
        step = 1 if n <= _MOST_NAMED else -(-n // 40)
        points = min(SMALL, 0.88 * height * step / n)
        for row in range(0, n, step):
            name_row(ax, row, names[row], gap=3, size=points)
        for column, name in enumerate(columns):
            write(ax, column, 0, name, ax.get_xaxis_transform(), **footing(columns, pitch)[1])
        for row, column in np.argwhere(np.isfinite(matrix) & (step == 1)):
            strength = abs(value := matrix[row, column])
            colour = "white" if strength > 0.78 else INK if strength >= SALIENT else GREY
            weight = "bold" if strength >= SALIENT else "normal"
            write(ax, column, row, correlation(value), color=colour, weight=weight, size=min(points, 7.5))
        remark(ax, subject.omission)
        return finished(
            ax,
            "Darker cells are larger loadings"
            + (f", and those of {correlation(SALIENT)} or more in size are bold." if step == 1 else "."),
            "Items are sorted by the factor on which they load most." * bool(explored),
            "A blank cell is fixed at zero." * bool(np.isnan(matrix).any()),
            "Each item's specific factor is in parentheses." * (found.specific is not None),
            subject.omission,
        )


def mastery(source: Source, *, ax: Axes | None = None) -> Figure:
    """The share of persons who master each skill of a DINA model, by group, with a fit's 95% intervals."""
    model = model_of(source, several=True)
    if not isinstance(model, SkillModel):
        raise ModelError('plot.mastery needs a model of skills, from ogive.fit(data, "dina", q_matrix=...).')
    table = source.skills if isinstance(source, SkillFit) else model.skills.assign(se=np.nan)
    groups, names = model.trait.groups, shortened(model.factors, 130)
    shares, errors, least, most = (
        table[name].to_numpy().reshape(len(groups), -1) for name in ("mastery", "se", "least", "most")
    )
    thick, open_ended = 0.7 / len(groups), most - least > 0.005
    places = np.arange(len(names)) + thick * (np.arange(len(groups))[:, None] - (len(groups) - 1) / 2)
    height = min(58 + len(names) * (10 + 14 * len(groups)), TALLEST)
    with sheet(ax, height, left=max(map(width, names)) + 12, right=60) as ax:
        ax.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), yticks=[], xlabel="Persons who master the skill")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        for group, (own, at) in enumerate(zip(shares, places, strict=True)):
            colour = COLOURS[group % len(COLOURS)]
            ax.barh(at, own, 0.9 * thick, color=colour, alpha=0.35, linewidth=0)
            label = f" {shortened([group_name(groups[group])], 36)[0]}" * (len(groups) > 1)
            for share, y in zip(own, at, strict=True):
                write(ax, 1, y, f"{share:.0%}{label}", shift=(4, 0), ha="left", color=colour)
        low, high = ((shares + reach * errors).clip(0, 1) for reach in (-Z_95, Z_95))
        strokes(ax, low, places, high, places, color=INK, linewidth=1.2)
        at = places[open_ended]
        strokes(ax, least[open_ended], at, most[open_ended], at, color=SILVER, linewidth=4)
        for row, name in enumerate(names):
            name_row(ax, row, name)
        return finished(
            ax,
            "Each bar is the estimated share of the population that masters a skill.",
            "Black lines are 95% confidence intervals." * bool(np.isfinite(errors).any()),
            "A gray band spans the shares that fit the answers equally well." * bool(open_ended.any()),
        )
