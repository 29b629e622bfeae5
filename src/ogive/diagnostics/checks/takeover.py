"""Near-duplicate items that have become the trait.

On a short test the fit can explain such items by giving them huge slopes. The trait is then their overlap,
they leave no residual, and innocent pairs look dependent. Their slopes give them away: each collapses
without the others, which is the idea of the jackknife slope index (Edwards, Houts & Cai, 2018).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ogive.errors import OgiveError
from ogive.model.tables import by_item

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

_STEEP = 2.5
_OVER_MEDIAN = 1.5
_MOST_ITEMS = 4
_COLLAPSE = 1.5
_STANDARD_ERRORS = 3.5


@dataclass(frozen=True, eq=False)
class Takeover:
    items: tuple[str, ...]
    """Steepest first."""
    slope: float
    slope_alone: float
    """The size of the first item's slope on a unit-SD trait, with the others and without them."""
    reduced: Fit
    """The fit without the others."""


def takeover(fit: Fit) -> Takeover | None:
    """The smallest set of the steepest items that holds up the steepest one's slope, if there is any."""
    import pandas as pd

    model, theta = fit.model, fit.estimation.solution.point.grid.theta
    # Slopes of different families are not alike, but those of the logistic curves as sharp as theirs are.
    sharp = [
        each.family.sharpness(each.values, each.family.information(each.values, theta)) for each in model.sets
    ]
    sharpness = pd.Series(by_item(len(model.names), model.sets, sharp) * model.reference_sd, model.names)
    sharpness = sharpness.dropna().sort_values(ascending=False)
    slopes = model.items["a"].abs() * model.reference_sd
    # The lower median stays among the innocent items even when they are only half.
    typical = sharpness.quantile(0.5, interpolation="lower")
    suspects = tuple(sharpness.index[sharpness >= _OVER_MEDIAN * typical][:_MOST_ITEMS])
    if sharpness.iloc[0] < _STEEP:
        return None
    found = None
    for size in range(2, len(suspects) + 1):
        first, *others = suspects[:size]
        try:
            reduced = fit.refit(items=[name for name in sharpness.index if name not in others])
        except OgiveError:
            break
        alone = abs(reduced.model.items["a"][first]) * reduced.model.reference_sd
        before = slopes[first] if found is None else found.slope_alone
        if reduced.converged and before >= _COLLAPSE * alone > 0:
            errors = (each.items.loc[first] for each in (reduced, fit))
            # A slope that ran away has no standard error, and then the other decides.
            relative = max(row["se_a"] / abs(row["a"]) for row in errors)
            if math.log(slopes[first] / alone) > _STANDARD_ERRORS * relative:
                found = Takeover(suspects[:size], float(slopes[first]), float(alone), reduced)
    return found
