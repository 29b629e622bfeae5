"""The E-step where each block needs only a part of the table: some of its columns, or some nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.threads import mapped

Where: TypeAlias = Ints | tuple[slice, slice]
"""An index into the (columns, Q) table."""
Visit: TypeAlias = tuple[Where, float, Floats]
"""The part that a block used, its log-likelihood, and its expected counts there."""


def summed_visits(visit: Callable[[int], Visit], n_blocks: int, table: Floats) -> tuple[float, Floats]:
    """As `expected_counts` over all persons. `visit` takes a block's number, and may run in any thread."""
    total, sums = 0.0, np.zeros(table.shape)
    for where, loglik, counts in mapped(visit, range(n_blocks)):
        total += loglik
        sums[where] += counts
    return total, sums
