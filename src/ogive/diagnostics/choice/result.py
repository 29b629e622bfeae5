"""`Choice`: several models fitted to the same responses, and what speaks for each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ogive.diagnostics.choice.asymptotes import NEAR, SIDES, asymptote_evidence
from ogive.diagnostics.keyed import Keyed
from ogive.display.document import Bullets, Document, Heading, Paragraph, Part, Table
from ogive.display.text import counted
from ogive.estimation.result import Fit

if TYPE_CHECKING:
    import pandas as pd

_MOSTLY = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Keyed):
    """The result of `ogive.choose_model`. Models are known by the labels in the index of `table`."""

    fits: Mapping[str, Fit]
    table: pd.DataFrame
    """That of `ogive.compare`, with `log_loss` and `imv` from `ogive.cross_validate` where that ran."""
    correlations: pd.DataFrame
    """Among the models' EAP scores."""
    slopes: pd.DataFrame
    """For each model, `sd_log_a` and `ratio_90_10` over its `n_positive` slopes, and `n_negative`."""
    best: str
    recommendation: str
    remarks: tuple[str, ...]
    """What a reader of the comparison must know."""
    notes: tuple[str, ...]
    """Those of reading the data and of each fit."""

    @property
    def fit(self) -> Fit:
        """The recommended model's fit."""
        return self.fits[self.best]

    @cached_property
    def asymptotes(self) -> dict[str, pd.DataFrame]:
        """`ogive.asymptote_evidence` for each model with a floor or a ceiling, computed when first needed."""
        return {
            label: asymptote_evidence(each)
            for label, each in self.fits.items()
            if any(SIDES.keys() & set(own.family.names) for own in each.model.sets)
        }

    def document(self, max_items: int | None = 10) -> Document:
        """`max_items` limits the rows of the table of asymptotes."""
        data, table = self.fit.data, self.table
        shown = table.drop(columns=["aic", "note"]).dropna(axis=1, how="all")
        for name in shown.columns.intersection(["log_loss", "imv"]):
            # Gains of 0.001 and less are the usual ones, and three decimals would hide them.
            shown[name] = shown[name].map("{: z.4f}".format)
        parts: list[Part] = [
            Heading(f"Models for {counted(data.n_persons, 'person')} and {counted(len(data.items), 'item')}"),
            Table(shown),
            Bullets([*(f"{label}: {note}." for label, note in table["note"].items() if note), *self.remarks]),
        ]
        if len(self.fits) > 1:
            parts += [Heading("Correlations among the scores"), Table(self.correlations)]
        if len(varied := self.slopes[self.slopes["sd_log_a"] > 0]):
            parts += [Heading("Spread of slopes (equal slopes give 0 and 1)"), Table(varied)]
        parts += self._asymptote_parts(max_items)
        return Document([*parts, Heading("Recommendation"), Paragraph(self.recommendation)])

    def _asymptote_parts(self, max_items: int | None) -> Iterator[Part]:
        """Each asymptote as the first model that has it sees it."""
        import pandas as pd

        tables, lines = [], []
        for name, (side, _) in SIDES.items():
            for label, table in [pair for pair in self.asymptotes.items() if name in pair[1]][:1]:
                own = table[[name, f"near_{side}", f"prior_share_{name}"]]
                tables.append(own)
                _, near, prior = (column for _, column in own[own[name].notna()].items())
                line = f"{name} ({label}): {near.median():.1%} of persons are near the median item's {side}"
                if prior.max() > 0:
                    line += (
                        f", and the prior decides most of {name} for {(prior > _MOSTLY).sum():,} of "
                        f"{counted(len(prior), 'item')}"
                    )
                lines.append(line + ".")
        if tables:
            yield Heading("What the data say about the asymptotes")
            yield Bullets(
                [*lines, f"Near means within {NEAR:.0%} of the way from one asymptote to the other."]
            )
            yield Table(pd.concat(tables, axis=1), max_rows=max_items)
