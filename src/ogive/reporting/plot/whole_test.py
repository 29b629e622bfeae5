"""Curves of the test as a whole."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ogive.data.versions import joined
from ogive.estimation.result import Fit
from ogive.model.curves import expected_score as expected_total
from ogive.model.curves import population
from ogive.model.model import model_of
from ogive.model.parts import Trait
from ogive.reporting.plot.canvas import (
    BLUE,
    DASHES,
    GREY,
    MIST,
    RED,
    ROUND,
    TRAIT,
    finished,
    frame,
    key,
    sheet,
)
from ogive.reporting.plot.lettering import remark, write
from ogive.reporting.plot.overlays import ceiling
from ogive.reporting.plot.subject import Names, Source, Span, Subject


def information(fit: Source, items: Names = None, *, span: Span = None, ax: Axes | None = None) -> Figure:
    """The test's information and, on a second axis, the conditional standard error 1 / sqrt(information)."""
    subject = Subject.of_test(fit, items)
    theta = subject.theta(span)
    each = subject.information(theta)
    total = each.sum(axis=0)
    error = np.where(total > 0, total, np.nan) ** -0.5
    top, cut = ceiling(total.max(), each[~subject.runaway].sum(axis=0).max())
    trait, top = subject.model.trait, top or 1
    usual = error[np.abs(theta - trait.means[trait.reference]) <= 2.5 * subject.model.reference_sd]
    least = top**-0.5
    worst = np.clip(1.1 * np.nanmax(usual, initial=0), 2.5 * least, 6 * least)
    with sheet(ax, left=48, right=46, top=20) as ax:
        frame(ax, TRAIT, "Test information", theta, (0, 1.08 * top))
        band = _shade_population(ax, model_of(fit).trait)
        lines = ax.plot(theta, total, color=BLUE, linewidth=2, label="Information")
        right = ax.twinx()
        right.set(ylabel="Standard error", ylim=(0, worst))
        right.locator_params(axis="y", nbins="auto", steps=ROUND)
        right.spines["right"].set_visible(True)
        right.grid(False)
        lines += right.plot(theta, error, color=RED, linestyle=DASHES[1], label="Standard error")
        key(ax, handles=lines)
        remark(ax, cut)
        return finished(
            ax,
            "The solid line is information (left axis). The dashed line is the standard error (right axis), "
            "which is 1 over the square root of information.",
            band,
            cut,
            "The curves are for a person who answers every item."
            * (isinstance(fit, Fit) and not joined(fit.data).cells.complete),
            _whose(fit),
        )


def expected_score(fit: Source, items: Names = None, *, span: Span = None, ax: Axes | None = None) -> Figure:
    """The total score that the model expects along the trait, with each item scored from 0."""
    subject = Subject.of_test(fit, items)
    theta, top = subject.theta(span), int(subject.tops.sum())
    with sheet(ax, 230, left=52) as ax:
        frame(ax, TRAIT, "Expected total score", theta, (0, 1.01 * top))
        ax.locator_params(axis="y", integer=True)
        band = _shade_population(ax, model_of(fit).trait)
        ax.plot(theta, expected_total(subject.sets, theta), color=BLUE, linewidth=2)
        remark(ax, subject.doubt_of_total or subject.omission)
        scoring = f"Each item is scored from 0, and the highest total is {top:,}."
        return finished(ax, scoring, band, subject.doubt_of_total, subject.omission, _whose(fit))


def _whose(fit: Source) -> str:
    return (
        "Items that differ between groups count in the reference group's version."
        * model_of(fit).has_versions
    )


def _shade_population(ax: Axes, trait: Trait) -> str:
    theta, shares = population(trait, 20 / trait.sds[trait.reference])
    own = shares[trait.reference]
    low, high = np.interp([0.025, 0.975], own.cumsum() - own / 2, theta).clip(*ax.get_xlim())
    whom = "the population" if len(trait.groups) == 1 else "the reference group"
    ax.axvspan(low, high, color=MIST, alpha=0.7, linewidth=0, zorder=0)
    if high - low > 0.3 * np.ptp(ax.get_xlim()):
        write(
            ax, (low + high) / 2, 0, f"95% of {whom}", ax.get_xaxis_transform(), (0, 8), color=GREY, size=7.5
        )
    return f"The shaded band holds the middle 95% of {whom}."
