"""The items of a bank that too few persons answered for a slope of their own.

By maximum likelihood, a third or more of such slopes run away, one after another over hundreds of passes,
and many others stop at values that would decide the score of anyone who meets the item.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.estimation.parameters import Parameters
from ogive.estimation.runaway import with_weak_priors
from ogive.families.priors import Normal
from ogive.model.model import Model
from ogive.model.parts import ItemSet

FEW_ANSWERS = 50
_FEW_UNUSUAL = 10
"""Answers other than an item's commonest. A slope rests on these."""
_RARELY_GIVEN = 0.06
_LEAST_ITEMS = 20
"""Fewer do not make a bank, and are left to the rule for runaway slopes."""
SLOPE_PRIOR = Normal(1.0, 1.0)
STATUS = "few answers: held by a prior"


def with_scarcity_priors(
    parameters: Parameters, sets: Sequence[ItemSet], tally: Floats, n_persons: float
) -> Parameters:
    """Priors on those items, from their (items, scores) `tally`."""
    n = tally.sum(axis=1)
    scarce = ((n < FEW_ANSWERS) | (n - tally.max(axis=1) < _FEW_UNUSUAL)) & (n < _RARELY_GIVEN * n_persons)
    if np.count_nonzero(scarce) < _LEAST_ITEMS:
        return parameters
    rows = []
    for each, section in zip(sets, parameters.sections, strict=False):
        slopes = section.cells[:, 0]
        rows.append(np.flatnonzero(scarce[each.items] & ~parameters.common[slopes] & parameters.free[slopes]))
        if each.family.ordered:
            parameters = parameters.with_prior(SLOPE_PRIOR, slopes[rows[-1]])
    return with_weak_priors(parameters, sets, rows)


def well_answered(model: Model) -> Bools:
    """(items,) the calibrated items that a check can speak for: those not held so, if there are any."""
    others = model.calibrated & np.array([STATUS not in status for status in model.status])
    return others if others.any() else model.calibrated


def held_for_scarcity(parameters: Parameters) -> list[Bools]:
    """For each set, the items under `SLOPE_PRIOR`."""
    held = [cells for prior, cells in parameters.priors if prior is SLOPE_PRIOR]
    return [np.isin(section.cells[:, 0], held) for section in parameters.sections[:-1]]
