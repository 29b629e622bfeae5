"""`AdaptiveSimulation`: what a population's adaptive tests came to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.densities.normal import Z_95
from ogive.design.adaptive.pool import Pool
from ogive.design.adaptive.rules import NO_ITEMS, REASONS, Rules, omissions
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Table
from ogive.display.text import counted, listing
from ogive.model.simulation import labels_by_score
from ogive.model.tables import item_index

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class AdaptiveSimulation(Displayable):
    """The result of `ogive.simulate_adaptive`."""

    length: float
    """The mean number of items."""
    bias: float
    rmse: float
    coverage: float
    """The share of persons whose true theta is within 1.96 standard errors of their score."""
    accuracy: float | None
    """The share who are placed on their true side of the cut, if there is one."""
    overlap: float
    """The share of one person's items that another also had, on average."""
    persons: pd.DataFrame
    """Each person's `true_theta`, `theta`, `se`, `length` and `reason` for stopping."""
    by_theta: pd.DataFrame
    """By true theta, to the nearest half SD: `n`, `length`, `bias`, `rmse`, mean `se` and `coverage`."""
    exposure: pd.Series[float]
    """The share of persons who were shown each item."""
    max_exposure: float | None
    """The cap on that share."""
    design: str
    notes: tuple[str, ...]
    _pool: Pool
    _blocks: list[tuple[Ints, Ints]]

    @staticmethod
    def of(
        pool: Pool,
        rules: Rules,
        cap: float | None,
        truth: Floats,
        estimates: Floats,
        reasons: Ints,
        blocks: list[tuple[Ints, Ints]],
        shown: Ints,
    ) -> AdaptiveSimulation:
        """`blocks` pair some persons with the (persons, length) rows of their answers."""
        import pandas as pd

        (theta, se), n, lengths = estimates, len(truth), np.empty(len(truth), np.intp)
        for persons, rows in blocks:
            lengths[persons] = rows.shape[1]
        error, centre, step = theta - truth, pool.model.trait.means[0], pool.model.reference_sd / 2
        covered = np.abs(error) <= Z_95 * se
        bands, band, sizes = np.unique(
            np.rint((truth - centre) / step), return_inverse=True, return_counts=True
        )
        values = {"length": lengths, "bias": error, "rmse": error**2, "se": se, "coverage": covered}
        means = {name: np.bincount(band, each) / sizes for name, each in values.items()}
        means["rmse"] **= 0.5
        why = pd.Categorical.from_codes(reasons - 1, pd.Index(REASONS[1:]))
        columns = {"true_theta": truth, "theta": theta, "se": se, "length": lengths, "reason": why}
        return AdaptiveSimulation(
            float(lengths.mean()),
            float(error.mean()),
            float(np.sqrt(np.mean(error**2))),
            float(covered.mean()),
            None if rules.cut is None else float(np.mean((theta >= rules.cut) == (truth >= rules.cut))),
            float(shown @ (shown - 1.0) / (shown.sum() * (n - 1))) if n > 1 else np.nan,
            pd.DataFrame(columns, pd.RangeIndex(n, name="id")),
            pd.DataFrame({"n": sizes, **means}, pd.Index(centre + step * bands, name="true_theta")),
            pd.Series(shown / n, item_index(pool.names), name="exposure"),
            cap,
            f"{rules}{f' No item is shown to more than {100 * cap:g}% of persons.' if cap else ''}",
            _notes(pool, rules, reasons, blocks, shown),
            pool,
            blocks,
        )

    @property
    def responses(self) -> pd.DataFrame:
        """Each person's answers in order, as a long table in the model's labels: `id`, `item` and `resp`."""
        import pandas as pd

        pool = self._pool
        ids = np.concatenate([np.repeat(persons, rows.shape[1]) for persons, rows in self._blocks])
        order = np.argsort(ids, kind="stable")
        rows = np.concatenate([rows.ravel() for _, rows in self._blocks])[order]
        labels = [
            label
            for position, scores in zip(pool.positions, pool.scores, strict=True)
            for label in labels_by_score(pool.model.codings[position])[scores].tolist()
        ]
        items = np.array(pool.names, dtype=object)[pool.row_items[rows]]
        return pd.DataFrame({"id": ids[order], "item": items, "resp": pd.Series(labels).to_numpy()[rows]})

    def document(self) -> Document:
        lengths, ends = self.persons["length"], self.persons["reason"].value_counts(normalize=True)
        placed = "" if self.accuracy is None else f" {self.accuracy:.1%} are on their true side of the cut."
        return Document(
            [
                Heading(f"Adaptive tests of {counted(len(lengths), 'simulated person')}"),
                Paragraph(
                    f"{self._pool.model.title} bank of {counted(len(self.exposure), 'item')}. {self.design}"
                ),
                Paragraph(
                    f"Mean length {self.length:.1f} ({lengths.min()} to {lengths.max()}), bias "
                    f"{self.bias:z.3f}, RMSE {self.rmse:.3f}. 95% intervals cover {self.coverage:.1%}."
                    f"{placed} Stopped by {listing(f'{why} {x:.1%}' for why, x in ends.items() if x)}."
                ),
                Paragraph(
                    f"The highest exposure is {self.exposure.max():.1%} ({self.exposure.idxmax()}), and "
                    f"{np.mean(self.exposure == 0):.0%} of the items were never shown."
                    + f" Two persons share {self.overlap:.0%} of their items."
                    * (len(lengths) > 1)
                ),
                Table(self.by_theta),
                Bullets(self.notes),
            ]
        )


def _notes(
    pool: Pool, rules: Rules, reasons: Ints, blocks: list[tuple[Ints, Ints]], shown: Ints
) -> tuple[str, ...]:
    notes = list(omissions(pool, rules))
    if short := int(np.count_nonzero(reasons == NO_ITEMS)):
        notes.append(f"{counted(short, 'test')} ran out of items before any stopping rule was met.")
    if rules.shares:
        counts = np.bincount(rules.areas, shown, len(rules.shares)) / shown.sum()
        parts = [f"{area} {share:.1%}" for area, share in zip(rules.shares, counts, strict=True)]
        notes.append(f"Items shown, by content area: {listing(parts, 20)}.")
        if uneven := sum(_n_unbalanced(rules, rules.areas[pool.row_items[rows]]) for _, rows in blocks):
            notes.append(
                f"In {counted(uneven, 'test')} an area ran out of items, and others went over their shares. "
                "Set a lower max_items, or add items."
            )
    return tuple(notes)


def _n_unbalanced(rules: Rules, areas: Ints) -> int:
    """How many of the (tests, length) `areas` have an area that is over its share, rounded up."""
    most = np.ceil((rules.portions * areas.shape[1]).round(9))
    over = [(areas == area).sum(axis=1) > most[area] for area in range(len(most))]
    return int(np.any(over, axis=0).sum())
