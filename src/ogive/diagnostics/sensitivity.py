"""`sensitivity`: whether the conclusions hold without some items."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.selection import select
from ogive.data.versions import sources
from ogive.diagnostics.checks.checking import check
from ogive.diagnostics.checks.result import Checks
from ogive.diagnostics.keyed import Keyed
from ogive.display.document import Document, Heading, Paragraph, Part, Table
from ogive.display.text import counted, listing
from ogive.errors import ModelError, OgiveError
from ogive.estimation.result import Fit
from ogive.model.model import model_of
from ogive.scoring.scores import empirical_reliability, score

if TYPE_CHECKING:
    import pandas as pd

LEAST_CORRELATION = 0.95
RELIABILITY_CHANGE = 0.05
SLOPE_CHANGE = 0.2
"""As a share of the slope."""
LOCATION_CHANGE = 0.25
"""In SDs of the trait."""
_COLUMNS = ["all items", "without"]


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Keyed):
    """The result of `ogive.sensitivity`."""

    without: tuple[str, ...]
    reduced: Fit
    """The fit without those items."""
    estimates: pd.DataFrame
    """For each slope and location that both fits have: `before`, `after`, `change`, `se` and `moved`."""
    scores: pd.DataFrame
    """Each person's EAP score, `before` and `after`."""
    score_correlation: float
    figures: pd.DataFrame
    """Reliability and overall fit, with all items and without."""
    verdicts: pd.DataFrame
    changed: bool
    """Whether scores, reliability or estimates change enough to matter."""
    conclusion: str

    def document(self) -> Document:
        if not self.without:
            return Document([Heading("Sensitivity"), Paragraph(self.conclusion)])
        parts: list[Part] = [
            Heading(f"Without {listing(self.without, 5)}"),
            Paragraph(self.conclusion),
            Table(self.figures),
            Table(self.verdicts),
        ]
        moved = self.estimates[self.estimates["moved"]].drop(columns="moved")
        return Document([*parts, Heading("Estimates that move"), Table(moved, 12)] if len(moved) else parts)


def sensitivity(
    fit: Fit, without: str | Iterable[str] | None = None, *, checks: Checks | None = None
) -> Sensitivity:
    """Refit without some items, and compare estimates, scores, reliability, fit and verdicts.

    Args:
        fit: The result of `ogive.fit`.
        without: Items, as names, globs or ranges. By default, the flagged items that are marked `leave_out`.
        checks: `ogive.check(fit)`, if it is at hand.
    """
    import pandas as pd

    model_of(fit)
    checks = check(fit) if checks is None else checks
    if without is None:
        without = (fault.item for fault in checks.faults if fault.leave_out)
    wanted = [without] if isinstance(without, str) else map(str, without)
    gone = _named(fit, list(wanted))
    reduced = _reduced(fit, gone)
    rechecked = check(reduced) if gone else checks

    both = score(fit), score(reduced)
    before, after = (each["theta"].to_numpy() for each in both)
    correlation = _correlation(before, after, fit.data.row_weights)
    # Each fit takes its direction from its own items.
    direction = -1.0 if correlation < 0 else 1.0
    estimates = _estimates(fit, reduced, direction)
    figures = pd.concat([_figures(fit, both[0], checks), _figures(reduced, both[1], rechecked)], axis=1)
    figures = figures.set_axis(_COLUMNS, axis=1).rename_axis("figure")
    verdicts = pd.DataFrame(
        [(checks[name].verdict, rechecked[name].verdict) for name in checks],
        pd.Index(list(checks), name="assumption"),
        _COLUMNS,
    )
    changed, conclusion = _conclusion(gone, abs(correlation), figures, estimates)
    if shifts := [
        f"{checks[name].title.lower()} goes from {old} to {new}"
        for name, (old, new) in zip(checks, verdicts.to_numpy(), strict=True)
        if old != new
    ]:
        conclusion += f" Among the verdicts, {listing(shifts)}."
    if not reduced.converged:
        conclusion += " The refit did not converge, so this comparison is rough."
    scores = pd.DataFrame({"before": before, "after": direction * after}, fit.data.index)
    return Sensitivity(
        gone, reduced, estimates, scores, abs(correlation), figures, verdicts, changed, conclusion
    )


def _named(fit: Fit, wanted: list[str]) -> tuple[str, ...]:
    """Items by their names in the source, and single groups' versions of others."""
    own = dict(zip(fit.data.items, sources(fit.data.items, fit.data.codings), strict=True))
    versions = [name for name in wanted if own.get(name, name) != name]
    rest = (name for name in wanted if name not in versions)
    items = select(list(dict.fromkeys(own.values())), rest, "without", noun="item")
    return (*items, *(name for name in own if name in versions and own[name] not in items))


def _reduced(fit: Fit, gone: tuple[str, ...]) -> Fit:
    own = zip(fit.data.items, sources(fit.data.items, fit.data.codings), strict=True)
    kept = [name for name, item in own if name not in gone and item not in gone]
    if not kept:
        raise ModelError("That would leave out every item. Name fewer in `without`.")
    try:
        return fit.refit(items=kept) if gone else fit
    except OgiveError as error:
        raise ModelError(
            f"There is no fit without {listing(gone)}: name fewer in `without`. {error}"
        ) from None


def _correlation(x: Any, y: Any, weights: Any) -> float:
    known = np.isfinite(x + y)
    spread = np.cov(x[known], y[known], aweights=None if weights is None else weights[known], ddof=0)
    return float(spread[0, 1] / math.sqrt(spread[0, 0] * spread[1, 1])) if spread.all() else 0.0


def _estimates(fit: Fit, reduced: Fit, direction: float) -> pd.DataFrame:
    """An estimate has moved if its change passes both a size that matters and twice its standard error."""
    import pandas as pd

    old, new = fit.intervals(), reduced.intervals()
    table = pd.DataFrame({"before": old["estimate"], "se": old["se"]}).join(
        direction * new["estimate"].rename("after"), how="inner"
    )
    if options := [
        fit.model.names[item] for each in fit.model.sets if not each.family.ordered for item in each.items
    ]:
        # Slopes against the first option depend on the labels, and their range does not.
        ranges = fit.items.loc[options].assign(after=reduced.items["a"], parameter="a").dropna(subset="after")
        ranges = ranges.rename(columns={"a": "before", "se_a": "se"}).set_index("parameter", append=True)
        table = pd.concat([table.drop(options, level=0, errors="ignore"), ranges[table.columns]])
    items, kinds = table.index.get_level_values(0), table.index.get_level_values(1).str.rstrip("0123456789")
    flat = [
        name
        for each in (fit, reduced)
        for name in np.array(each.data.items)[~each.model.locations_meaningful]
    ]
    sloped, located = kinds == "a", (kinds == "b") & ~items.isin(flat)
    change = table["after"] - table["before"]
    matters = np.where(sloped, SLOPE_CHANGE * table["before"].abs(), LOCATION_CHANGE * fit.model.reference_sd)
    table = table.assign(change=change, moved=change.abs() > np.fmax(matters, 2 * table["se"]))
    return table.loc[sloped | located, ["before", "after", "change", "se", "moved"]]


def _figures(fit: Fit, scores: pd.DataFrame, checks: Checks) -> pd.Series[float]:
    import pandas as pd

    return pd.Series(
        {
            "marginal reliability": fit.model.reliability(),
            "empirical reliability": empirical_reliability(scores),
            "RMSEA": math.nan if checks.m2 is None else checks.m2.rmsea,
            "SRMSR": math.nan if checks.m2 is None else checks.m2.srmsr,
        }
    )


def _conclusion(
    gone: tuple[str, ...], correlation: float, figures: pd.DataFrame, estimates: pd.DataFrame
) -> tuple[bool, str]:
    if not gone:
        return False, "No item is flagged for leaving out, so nothing changes."
    before, after = figures.loc["empirical reliability"].to_numpy()
    moved = estimates.index[estimates["moved"]].unique("item")
    changed = correlation < LEAST_CORRELATION or abs(after - before) >= RELIABILITY_CHANGE or len(moved) > 0
    which = f"estimates move for {listing(moved, 5)}" if len(moved) else "no estimate moves materially"
    return bool(changed), (
        f"The conclusions {'change' if changed else 'hold'} without {counted(len(gone), 'item')}: the scores "
        f"correlate {correlation:.3f} with those from all items, reliability goes from {before:.2f} to "
        f"{after:.2f}, and {which}."
    )
