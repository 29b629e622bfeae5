"""`DifAnalysis`: the tests of every item, and the model in which those with DIF differ by group."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive.data.responses import Label
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Part, Table
from ogive.display.text import capital, counted, listing
from ogive.estimation.result import Fit
from ogive.groups.dif.effects import expected_scores, whole_test
from ogive.model.model import Model

if TYPE_CHECKING:
    import pandas as pd

METHODS = {
    "lr": "likelihood-ratio",
    "wald": "Wald",
    "mh": "Mantel-Haenszel",
    "logistic": "logistic regression",
}
_SHOWN = "stat", "df", "p", "p_adjusted", "effect", "odds_ratio", "ets_class", "favours", "kind"


@dataclass(frozen=True, eq=False, repr=False)
class DifAnalysis(Displayable):
    """The result of `ogive.dif_analysis`."""

    items: pd.DataFrame
    method: str
    """The test that was used, as a key of `METHODS`."""
    anchors: tuple[str, ...]
    rounds: int
    """How many sets of anchors were tried."""
    settled: bool
    """False if purification ended in a cycle or at its cap."""
    groups: tuple[Label, ...]
    reference: Label
    alpha: float
    notes: tuple[str, ...]
    _fit: Callable[[], Fit]

    @cached_property
    def fit(self) -> Fit:
        """The groups linked by the anchors, with their own slopes and intercepts for the flagged items."""
        return self._fit()

    @property
    def flagged(self) -> tuple[str, ...]:
        return tuple(self.items.index[self.items["flagged"]])

    @property
    def test_effect(self) -> pd.DataFrame:
        """For each focal group, its expected total less the reference's at the same trait level, in `fit`.

        `signed` is the mean over the group, `unsigned` the mean size, and `largest` the most within 3 SDs.
        """
        return whole_test(self._forms, self.groups, self.groups.index(self.reference))

    def curves(self, theta: ArrayLike) -> pd.DataFrame:
        """Expected item scores in `fit`: a row for each theta, and a column for each (group, item)."""
        import pandas as pd

        at = pd.Index(np.ravel(np.asarray(theta, dtype=float)), name="theta")
        frames = [pd.DataFrame(expected_scores(form, at.to_numpy()), at, form.names) for form in self._forms]
        return pd.concat(frames, axis=1, keys=self.groups, names=["group", "item"])

    def document(self) -> Document:
        items, flagged = self.items, self.flagged
        focal = listing(label for label in self.groups if label != self.reference)
        tested = counted(int(items["p"].notna().sum()), "tested item")
        verdict = f"Flagged {len(flagged)} of {tested}{': ' + listing(flagged) if flagged else ''}."
        how = (
            f"{capital(METHODS[self.method])} tests on "
            f"{counted(len(self.anchors), 'anchor')}"
            f"{f', found in {self.rounds} rounds' if self.rounds > 1 else ''}. A flag needs an adjusted p "
            f"below {self.alpha:g} and an effect that matters. The effect is the expected item score less "
            f"that of {self.reference} at the same trait level."
        )
        parts: list[Part] = [
            Heading(f"Differential item functioning: {focal} against {self.reference}"),
            Paragraph(verdict, "lead"),
            Paragraph(how),
            Table(items[[name for name in _SHOWN if name in items]]),
        ]
        if flagged:
            parts += [Paragraph("The difference in the expected total score:"), Table(self.test_effect)]
        return Document([*parts, Bullets(self.notes)] if self.notes else parts)

    @cached_property
    def _forms(self) -> list[Model]:
        return [self.fit.model.in_group(label) for label in self.groups]
