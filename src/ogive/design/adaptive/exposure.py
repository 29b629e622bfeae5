"""A cap on the share of tests that show any one item (Revuelta & Ponsoda, 1998)."""

from __future__ import annotations

from collections.abc import Mapping
from threading import RLock

import numpy as np

from ogive.arguments import real_number, whole_number
from ogive.arrays import Ints
from ogive.design.adaptive.pool import Pool
from ogive.design.adaptive.rules import Rules
from ogive.display.text import counted, listing
from ogive.errors import ModelError


class ExposureCap:
    """A running count that tests on one bank share: no item is shown in more than `rate` of them, rounded up.

    To carry on after a restart, give an earlier cap's `n_tests` and `counts`.
    """

    def __init__(self, rate: float, n_tests: int = 0, counts: Mapping[str, int] | None = None) -> None:
        self.rate = real_number(rate, "The exposure rate", lambda x: 0 < x <= 1, "a share, such as 0.25")
        self.n_tests = whole_number(n_tests, "n_tests", 0)
        self.lock = RLock()
        self._earlier = {
            name: whole_number(n, f"The count of {name}", 0) for name, n in dict(counts or {}).items()
        }
        self._names: tuple[str, ...] = ()
        self.shown: Ints = np.zeros(0, np.int64)

    @property
    def counts(self) -> dict[str, int]:
        """How many tests have shown each item."""
        return self._earlier | dict(zip(self._names, self.shown.tolist(), strict=True))

    def places_left(self, rules: Rules) -> Ints:
        """(J,) how many more of the tests so far may show each item.

        Items gain their places in turn, so that each new test opens the share `rate` of every content area,
        and nobody finds the bank used up by those who came before.
        """
        before, now = ((self.rate * (rules.turns + n) + 1e-9).astype(np.int64) for n in (0, self.n_tests))
        return now - before - self.shown

    def serve(self, pool: Pool, rules: Rules) -> None:
        """Count for this bank, or refuse if it is another one or too small."""
        rules.check_supply(self.rate)
        with self.lock:
            if self._names is pool.names or self._names == pool.names:
                return
            if self._names or self._earlier.keys() - pool.index.keys():
                raise ModelError(
                    f"This ExposureCap counts another bank ({listing(self.counts, 3)}). Give each its own."
                )
            self._names = pool.names
            self.shown = np.array([self._earlier.get(name, 0) for name in pool.names])

    def __repr__(self) -> str:
        return f"Exposure cap of {self.rate:g}, after {counted(self.n_tests, 'test')}"
