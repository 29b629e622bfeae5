"""A short form's precision beside the full test's."""

from __future__ import annotations

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.design.short.result import ShortForm
from ogive.errors import ModelError
from ogive.reporting.plot.canvas import COLOURS, DASHES, GREY, MIST, TRAIT, finished, frame, key, sheet

_MOST_NAMED = 3


def short_form(result: ShortForm, *, ax: Axes | None = None) -> Figure:
    """The standard error along the trait of each form and of the full test, over where it was to be low."""
    if not isinstance(result, ShortForm):
        raise ModelError(f"Give the result of ogive.short_form, not {type(result).__name__}.")
    goal, full = result.goal, result.full
    ends = full.trait.means[0] + goal.sd * np.array([-3.0, 3.0])
    if goal.shares is None:
        ends = np.r_[ends, goal.theta - goal.sd / 2, goal.theta + goal.sd / 2]
    theta = np.linspace(ends.min(), ends.max(), 301)
    errors = np.array([model.standard_error(theta) for model in result.models])
    top = min(max(1.05 * errors.max(), 1.1 * result.se), 3 * result.se, 100 * goal.sd)
    with sheet(ax, 260, top=22) as ax:
        frame(ax, TRAIT, "Standard error", theta, (0, top))
        for number, (error, colour, dash) in enumerate(zip(errors, cycle(COLOURS), cycle(DASHES))):
            if len(errors) <= _MOST_NAMED:
                ax.plot(theta, error, color=colour, linestyle=dash, label=result.labels[number].capitalize())
            else:
                ax.plot(theta, error, color=COLOURS[0], linewidth=0.8, label="Forms" * (number == 0))
        ax.plot(theta, full.standard_error(theta), color=GREY, label=f"Full test ({len(full.names):,} items)")
        if goal.shares is not None:
            heights = full.density(theta)
            ax.fill_between(theta, 0.25 * top * heights / heights.max(), color=MIST, label="Population")
        elif goal.is_range:
            ax.axvspan(goal.theta[0], goal.theta[-1], color=MIST, label="Target", zorder=0)
        else:
            ax.vlines(goal.theta, 0, top, color=GREY, linewidth=0.7, linestyle=DASHES[2], label="Target")
        key(ax)
        return finished(ax, f"With {len(result.items):,} items, the {goal.measure} is {result.se:.2f}.")
