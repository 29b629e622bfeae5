"""The figures of a report. Each is drawn once, and turned into a format only when that is asked for."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ogive.diagnostics.checks.result import Checks
from ogive.errors import DataWarning
from ogive.estimation.result import Fit
from ogive.estimation.skills.result import SkillFit
from ogive.reporting.plot.places import summable
from ogive.scoring.scores import score

if TYPE_CHECKING:
    from concurrent.futures import Future

    import pandas as pd
    from numpy.typing import ArrayLike

    from ogive.reporting.groups import GroupComparison
    from ogive.reporting.plot.canvas import Drawing

_ONE_PAGE = 40
_LONGEST_FORM = 300


@dataclass(frozen=True, eq=False)
class Chart:
    """A `Picture`, with the words that go with it."""

    key: str
    title: str
    alt: str
    draw: Callable[[], Any]

    @cached_property
    def figure(self) -> Drawing:
        return cast("Drawing", self.draw())

    @property
    def note(self) -> str:
        """How to read the figure as it was drawn, and what it leaves out."""
        return str(self.figure.axes[0].get_label())

    @property
    def size(self) -> tuple[float, float]:
        return float(self.figure.get_figwidth()), float(self.figure.get_figheight())

    def svg(self) -> str:
        return self._svg

    def png(self) -> bytes:
        return self.start_png().result()

    def start_png(self) -> Future[bytes]:
        return self._png

    @cached_property
    def _svg(self) -> str:
        from ogive.reporting.plot.svg import svg

        return svg(self.figure, f"svg-{self.key}")

    @cached_property
    def _png(self) -> Future[bytes]:
        return self.figure.start_png()


def pictures(
    fit: Fit,
    checks: Checks | None = None,
    *,
    scores: pd.DataFrame | None = None,
    observed: pd.DataFrame | None = None,
    cuts: ArrayLike | None = None,
) -> dict[str, Chart]:
    """The figures that apply to `fit`, by the name of their function in `ogive.plot`.

    `categories` needs an ordered item, `options` a nominal one, and the figures of totals a total that means
    something. `residuals` and `scree` need their statistics in `checks`, whose flagged items are picked out.
    `scores` and `observed` are those of `score` and `observed_expected`.
    """
    pairs = None if checks is None else checks.local_dependence
    of_checks: dict[str, dict[str, Any] | None] = {
        "residuals": {"dependence": pairs} if pairs is not None and np.isfinite(pairs["q3"]).any() else None,
        "scree": {"dimensions": checks.parallel_analysis} if checks and checks.parallel_analysis else None,
    }
    if fit.model.trait.density.factors:
        return _charts(fit, {"mastery" if isinstance(fit, SkillFit) else "loadings": {}, **of_checks})
    scores = score(fit) if scores is None else scores
    faults = list(dict.fromkeys(fault.item for fault in checks.faults)) if checks else []
    # To pick out most of the items is to pick out none, so the figures then go by status alone.
    flagged = faults if 0 < len(faults) <= len(fit.model.names) / 2 else None
    sets, totals = fit.model.sets, summable(fit.model)
    unordered = not all(each.family.ordered for each in sets)
    rated = [each for each in sets if each.family.ordered and each.family.n_categories > 2]
    ordered = [fit.model.names[item] for each in rated for item in each.items]
    own_items = {"items": ordered} if len(ordered) <= _ONE_PAGE else {}
    arguments: dict[str, dict[str, Any] | None] = {
        "curves": {"highlight": flagged} if len(fit.model.names) > 12 else {},
        "item_fit": {"highlight": flagged, "observed": observed},
        "categories": {"highlight": flagged, **own_items} if ordered else None,
        "options": {"highlight": flagged} if unordered else None,
        "information": {},
        "item_information": {},
        "expected_score": {} if totals else None,
        "conversion": {"cuts": cuts} if totals and len(fit.model.names) <= _LONGEST_FORM else None,
        "wright_map": {"highlight": flagged, "scores": scores},
        "estimates": {"highlight": flagged},
        **of_checks,
        "trait": {"scores": scores, "shaped": checks.shaped if checks and checks.shaped is not fit else None},
        "score_against_total": {"scores": scores} if totals else None,
    }
    return _charts(fit, arguments)


def _charts(fit: Fit, arguments: dict[str, dict[str, Any] | None]) -> dict[str, Chart]:
    return {
        key: Chart(key, *_WORDS[key], partial(_drawn, key, fit, **own))
        for key, own in arguments.items()
        if own is not None
    }


def group_pictures(groups: GroupComparison) -> dict[str, Chart]:
    """The figures of the tests that were run, and of the model that sets the flagged items free."""
    drawings = (
        {} if isinstance(groups.dif, str) else {"dif_effects": partial(_drawn, "dif_effects", groups.dif)}
    )
    if not isinstance(freed := groups.freed, str):
        keys = ["group_curves", *["group_expected_score"] * groups.adds_up]
        drawings |= {key: partial(_drawn, key, freed) for key in keys}
    if (not isinstance(freed, str) or groups.rejected) and not isinstance(groups.stability, str):
        drawings["linking"] = partial(_drawn, "linking", groups.stability)
    return {key: Chart(key, *_WORDS[key], draw) for key, draw in drawings.items()}


def _drawn(key: str, fit: object, **arguments: Any) -> Any:
    from ogive.reporting.plot import catalogue

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # The figure's note says the same.
        return getattr(catalogue, key)(fit, **arguments)


_WORDS = {
    "curves": ("Item Characteristic Curves", "Line chart of each item's expected score against the trait."),
    "item_fit": (
        "Item Curves With Observed Scores",
        "A panel for each item, with its curve and what groups of persons scored on it.",
    ),
    "categories": (
        "Category Response Curves",
        "A panel for each item, with the chance of each answer against the trait.",
    ),
    "options": (
        "Option Response Curves",
        "A panel for each item, with the chance of each option against the trait.",
    ),
    "conversion": (
        "Conversion From Total Score to Trait Score",
        "Line chart of the trait score against the total score, in a band of one standard error.",
    ),
    "information": (
        "Test Information and Conditional Standard Error",
        "Line chart of the test's information and standard error against the trait.",
    ),
    "item_information": (
        "Item Information Curves",
        "Line chart of each item's information against the trait.",
    ),
    "expected_score": ("Expected Total Score", "Line chart of the expected total score against the trait."),
    "wright_map": (
        "Wright Map of Persons and Items",
        "A histogram of the persons' scores beside the items' locations, on one vertical scale.",
    ),
    "estimates": (
        "Item Parameter Estimates With Confidence Intervals",
        "Dot chart of each item's estimates, with a line for each interval.",
    ),
    "residuals": (
        "Residual Correlations Between Items",
        "Heat map of the residual correlation of each pair.",
    ),
    "scree": (
        "Scree Plot With Parallel Analysis",
        "Line chart of the eigenvalues by factor, against the level that chance allows.",
    ),
    "loadings": ("Standardized Factor Loadings", "Heat map of each item's loading on each factor."),
    "mastery": ("Mastery of Each Skill", "Bar chart of the share of persons who master each skill."),
    "dif_effects": ("Effect of Group on Each Item", "Dot chart of each item's difference in expected score."),
    "linking": (
        "Item Locations in the Two Groups",
        "Scatter plot of each item's location in one group and the other.",
    ),
    "group_curves": (
        "Curves of the Flagged Items by Group",
        "A panel for each flagged item, with each group's expected score against the trait.",
    ),
    "group_expected_score": (
        "Expected Total Score by Group",
        "Line chart of each group's expected total against the trait, above one of their differences.",
    ),
    "trait": ("Distribution of the Trait", "A histogram of the scores under the trait's density."),
    "score_against_total": (
        "Trait Score Against Total Score",
        "Chart of the range and median of the trait scores at each total score.",
    ),
}
