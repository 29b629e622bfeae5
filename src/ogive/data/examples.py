"""Small data sets that come with ogive."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Ints
from ogive.display.text import listing
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

# How many of 1,000 examinees gave each pattern, from 00000 to 11111 (Bock & Lieberman, 1970).
_LSAT7_COUNTS = (
    (12, 19, 1, 7, 3, 19, 3, 17, 10, 5, 3, 7, 7, 23, 8, 28),
    (7, 39, 11, 34, 14, 51, 15, 90, 6, 25, 7, 35, 18, 136, 32, 308),
)

CHECKLIST = {
    "tired": (0.9064023, -1.4114587),
    "restless": (0.9564745, -0.6543111),
    "worried": (2.0033904, 0.1454668),
    "irritable": (1.3088886, -0.2059688),
    "headaches": (0.5822952, 0.8383392),
    "overwhelmed": (1.9942705, 0.5030995),
    "withdrawn": (1.6055738, 1.0560889),
    "panicky": (1.5834780, 1.5656170),
}
"""The 2PL slope and location behind each item of the simulated checklist."""


def _lsat7() -> tuple[list[str], Ints]:
    patterns = np.arange(32)[:, None] >> np.arange(4, -1, -1) & 1
    return [f"item{number}" for number in range(1, 6)], patterns.repeat(np.ravel(_LSAT7_COUNTS), axis=0)


def _checklist() -> tuple[list[str], Ints]:
    a, b = np.array(list(CHECKLIST.values())).T
    # NumPy promises that this generator's stream never changes, so the example is the same everywhere.
    random = np.random.RandomState(0)
    theta = random.standard_normal((800, 1))
    return list(CHECKLIST), (random.logistic(size=(800, 8)) < a * (theta - b)).astype(int)


EXAMPLES = {
    "lsat7": (
        _lsat7,
        "Law School Admission Test, section 7, from Bock & Lieberman (1970), Psychometrika 35, 179-197.",
    ),
    "checklist": (_checklist, "A stress checklist, simulated from a 2PL: no real person gave these answers."),
}
"""Each example's maker and its credit."""


def example(name: str) -> pd.DataFrame:
    """An example table of 0/1 answers, with its credit in `attrs["source"]`.

    "lsat7" is 1,000 examinees x 5 items (Bock & Lieberman, 1970). "checklist" is 800 x 8, and simulated.
    """
    import pandas as pd

    if name not in EXAMPLES:
        raise DataError(f"There is no example named {name!r}. The examples are {listing(EXAMPLES)}.")
    make, credit = EXAMPLES[name]
    items, answers = make()
    frame = pd.DataFrame(answers, columns=items, index=pd.RangeIndex(1, len(answers) + 1, name="id"))
    frame.attrs["source"] = credit
    return frame
