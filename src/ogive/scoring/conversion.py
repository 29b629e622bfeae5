"""`score_table`: from a sum score to the trait (Thissen, Pommerich, Billeaud & Williams, 1995)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.data.labels import shown
from ogive.data.responses import Label
from ogive.display.text import counted
from ogive.errors import ModelError
from ogive.estimation.estep.passes import normalise
from ogive.model.model import HasModel, Model, model_of
from ogive.model.totals import log_total_shares
from ogive.scoring.posterior import scoring_grid
from ogive.scoring.sums import check_total, describe_total, label_offset, total_range
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 10_000


def score_table(
    fit: Model | HasModel, *, scale: str | tuple[float, float] = "T", group: Label | None = None
) -> pd.DataFrame:
    """One row for each possible sum of points on all the items, which count from 0.

    `theta` and `se` are the posterior's mean and SD given only that total. `share` is the part of the
    population expected to get it, and `percentile` counts those below it and half of those on it. `scale`
    and `scale_se` are on a scale with a given (mean, SD) in the reference group; "T" is (50, 10). The
    population is `group`, by default the reference group. Where answers are numbered otherwise than from
    0, as ratings of 1 to 5 are, `label_sum` is the sum of those numbers.
    """
    import pandas as pd

    whole, (centre, spread) = model_of(fit), _scale(scale)
    model, trait = whole.in_group(group), whole.trait
    row, (_, highest) = trait.position(group), total_range(model)
    if highest > MOST_POINTS:
        raise ModelError(
            f"These items add up to {highest:,} points, and a score table stops at {MOST_POINTS:,}. Make one "
            "for a single form, or score whole patterns with ogive.score."
        )
    notes = [describe_total(model), *check_total(model)]
    grid = trait.density.own_grid or scoring_grid(model.sets, trait, len(model.names))
    with own_threads():
        totals, joint = log_total_shares(
            model.sets, grid.theta, trait.density.log_table(trait.values, grid.nodes)[0, row]
        )
    shares = np.exp(normalise(joint.T))
    shares /= shares.sum()
    theta = joint @ grid.theta
    se = np.sqrt((joint * (grid.theta - theta[:, None]) ** 2).sum(axis=1))
    unit = spread / whole.reference_sd
    table = pd.DataFrame(
        {
            "theta": theta,
            "se": se,
            "share": shares,
            "percentile": np.minimum(100 * (shares.cumsum() - shares / 2), 100),
            "scale": centre + unit * (theta - trait.means[trait.reference]),
            "scale_se": unit * se,
        },
        pd.Index(totals, name="total"),
    )
    if offset := label_offset(model):
        table.insert(0, "label_sum", totals + offset)
    if gaps := highest + 1 - len(totals):
        notes.append(f"No row for {counted(gaps, 'total')} that would need a category that nobody chose.")
    if len(trait.groups) > 1:
        notes.append(f"The table is for the group {shown(trait.groups[row])}. Each group has its own.")
    table.attrs = {"model": model.title, "scale": (centre, spread), "notes": tuple(notes)}
    return table


def _scale(scale: Any) -> tuple[float, float]:
    if isinstance(scale, str) and scale.upper() == "T":
        return 50.0, 10.0
    try:
        centre, spread = map(float, scale.split(",") if isinstance(scale, str) else scale)
    except (TypeError, ValueError):
        centre = spread = math.nan
    if not (math.isfinite(centre) and 0 < spread < math.inf):
        raise ModelError(
            f"The scale is {scale!r}, but must be T, or a mean and a positive SD such as 100,15."
        )
    return centre, spread
