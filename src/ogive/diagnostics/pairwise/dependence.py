"""`local_dependence`: which pairs of items are related beyond what the trait explains."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.data.cells import Cells, DenseCells, blocks_of
from ogive.diagnostics.banks import is_bank
from ogive.diagnostics.categories import directions
from ogive.diagnostics.multiplicity import holm
from ogive.diagnostics.pairwise.bias import bias_of_q3
from ogive.diagnostics.pairwise.neighbours import PARTNERS, Neighbours
from ogive.diagnostics.pairwise.pairs import (
    STRIP,
    Persons,
    Sample,
    correlations,
    crossed,
    filled,
    seen,
)
from ogive.diagnostics.pairwise.residuals import residuals
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.result import Fit
from ogive.threads import own_threads

if TYPE_CHECKING:
    import pandas as pd

MOST_ITEMS = 2_000
"""The table has a row for each pair: two million at this length."""
_RAKINGS = 25
_METHOD = (
    "Q3 correlates raw residuals at EAP scores (Yen, 1984), and q3_adjusted is Q3 less its mean. x2 is "
    "Pearson's statistic for the pair's table (Chen & Thissen, 1997), negative where the items are less "
    "associated than the model expects. p_adjusted is Holm's, from the smaller of x2 and the table's G2."
)


def local_dependence(fit: Fit) -> pd.DataFrame:
    """One row per pair of items, in input order, from the `n` persons who answered both.

    `q3` is the correlation of the items' residuals at EAP scores, and `q3_adjusted` its excess over the mean
    of all pairs, with items of negative slope turned round. With several factors or skills, each pair's own
    bias is taken off first. `x2` is the signed LD X2, with its `df`, `p` and Holm's `p_adjusted`.
    Under sampling weights or clusters there is no p. `attrs["notes"]` explains any NaN.

    In a sparse bank of over 500 items, an item is paired only with the five that it is most often given with.
    """
    sample, names = Sample(fit), fit.model.names
    # Q3's bias changes sign with an item's direction. A flat item has none, whatever its slope's sign.
    backward = (
        np.zeros(len(names), bool)
        if sample.several
        else (directions(fit.model) < 0) & fit.model.locations_meaningful
    )
    if is_bank(sample.everyone.cells) and not sample.several:
        return _of_bank(sample, names, backward)
    if len(names) > MOST_ITEMS:
        raise ModelError(
            f"Pairs are examined only in tests of up to {MOST_ITEMS:,} items, and this test has "
            f"{len(names):,}. Fit the suspect items apart, or use the SRMSR of ogive.m2."
        )
    first, second = np.triu_indices(len(names), 1)
    n, q3, x2, g2, df = np.full((5, len(first)), np.nan)

    def places(one: Ints, other: Ints) -> Ints:
        """The rows of pairs of calibrated items."""
        low, high = np.sort([sample.positions[one], sample.positions[other]], axis=0)
        return low * (2 * len(names) - low - 3) // 2 + high - 1

    items = np.arange(len(sample.positions))
    with own_threads(), np.errstate(divide="ignore", invalid="ignore"):
        for strip, counts, r, _ in correlations(sample.everyone, residuals(sample)):
            rows, columns = np.nonzero(items[strip, None] < items)
            at = places(rows + strip.start, columns)
            n[at], q3[at] = counts[rows, columns], r[rows, columns]
        for one, other, observed, expected in _tables(sample):
            at = places(one, other)
            x2[at], g2[at], df[at] = _chi_squares(observed, expected, n[at], sample, (one, other))
    # Any two points lie on a line.
    q3[n < 3] = np.nan
    known = np.isfinite(q3)
    if sample.several:
        aligned = q3.copy()
        one, other = np.triu_indices(len(items), 1)
        bias, signs = (each[one, other] for each in bias_of_q3(sample))
        aligned[places(one, other)] = signs * (q3[places(one, other)] - bias)
    else:
        aligned = np.where(backward[first] == backward[second], q3, -q3)
    mean = np.average(aligned[known], weights=n[known]) if known.any() else np.nan
    notes = _notes(sample, names, backward, n, x2)
    if len(items) < len(names):
        n = np.where(np.isnan(n), _answered_both(fit)[first, second], n)
    return _listed(sample, names, (first, second), [n, q3, aligned - mean, x2, g2, df], notes)


def _of_bank(sample: Sample, names: Sequence[str], backward: Bools) -> pd.DataFrame:
    signs = np.where(backward[sample.positions], -1.0, 1.0)
    with own_threads(), np.errstate(divide="ignore", invalid="ignore"):
        pairs = Neighbours(sample, residuals(sample))
        one, other, n, q3 = pairs.one, pairs.other, pairs.n, np.where(pairs.n < 3, np.nan, pairs.q3)
        x2, g2, df = tests = np.full((3, len(n)), np.nan)
        for at, observed, expected in pairs.tables():
            tests[:, at] = _chi_squares(observed, expected, n[at], sample, (one[at], other[at]))
        adjusted = q3 * signs[one] * signs[other] - pairs.mean_q3(signs)
    chosen = f"In this bank, each item is paired with up to {PARTNERS} that it is most often given with."
    notes = chosen, *_notes(sample, names, backward, n, x2)
    places = sample.positions[one], sample.positions[other]
    return _listed(sample, names, places, [n, q3, adjusted, x2, g2, df], notes)


def _listed(
    sample: Sample,
    names: Sequence[str],
    pairs: tuple[Ints, Ints],
    figures: list[Floats],
    notes: tuple[str, ...],
) -> pd.DataFrame:
    import pandas as pd
    from scipy.special import chdtrc

    n, q3, adjusted, x2, g2, df = figures
    # One person in a cell that expects next to none gives a huge x2. So its far tail, which is all that a
    # correction for many pairs looks at, counts only as far as the likelihood ratio bears it out.
    sizes = np.array([np.abs(x2), np.minimum(np.abs(x2), g2)])
    p, cautious = chdtrc(df, sizes) if sample.sampling is None else sizes * np.nan
    labels = pd.Index(names)
    table = pd.DataFrame(
        {
            "item1": labels.take(pairs[0]),
            "item2": labels.take(pairs[1]),
            "n": n.round().astype(int),
            "q3": q3,
            "q3_adjusted": adjusted,
            "x2": x2,
            "df": df,
            "p": p,
            "p_adjusted": holm(cautious),
        },
        copy=False,
    )
    table.attrs = {"method": _METHOD, "notes": notes}
    return table


def _tables(sample: Sample) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Some pairs at a time: their items, and (K1, K2, pairs) observed and expected weights."""
    runs = [
        (each.items[rows], [own.terms[place][:, rows] for own in sample.populations])
        for place, each in enumerate(sample.sets)
        for rows in blocks_of(len(each.items), max(1, int(STRIP**0.5) // each.family.n_categories))
    ]
    for (one, lefts), (other, rights) in combinations_with_replacement(runs, 2):
        left, right = lefts[0], rights[0]
        shape = (*left.shape[:2], *right.shape[:2])
        rows, columns = np.nonzero((one[:, None] < other) | (one is not other))
        observed, expected = np.zeros((2, len(left), len(right), len(rows)))
        for group, persons in sample.groups:
            sums = np.zeros((shape[0] * shape[1], shape[2] * shape[3]))
            for block, cells in persons.blocks():
                chosen = _one_hot(cells, one, len(left))
                sums += crossed(
                    chosen,
                    chosen if one is other else _one_hot(cells, other, len(right)),
                    persons.weights,
                    block,
                )
            implied = sample.populations[group].products(lefts[group], rights[group], one, other).clip(min=0)
            found, chances = (
                each.reshape(shape).transpose(0, 2, 1, 3)[..., rows, columns] for each in (sums, implied)
            )
            observed += found
            expected += chances * found.sum(axis=(0, 1))
        yield one[rows], other[columns], observed, expected


def _one_hot(cells: Cells, items: Ints, n_categories: int) -> Any:
    """(persons, categories x items). Single precision is exact for a block's counts."""
    if isinstance(cells, DenseCells):
        chosen = cells.scores.T[items] == np.arange(n_categories, dtype=np.int8)[:, None, None]
        return chosen.reshape(-1, cells.shape[0]).astype(np.float32).T
    from scipy.sparse import hstack

    codes: Any = filled(cells, lambda _, __, ranks: ranks + 1.0)
    codes = codes[:, items]
    return hstack([codes == rank + 1 for rank in range(n_categories)], "csr", np.float32)


def _chi_squares(
    observed: Floats, expected: Floats, n: Floats, sample: Sample, pairs: tuple[Ints, Ints]
) -> Floats:
    """(3, pairs) Pearson's X2 with its sign, G2 and their df, NaN where a table has a single row or column.

    The model was fitted to each item's own persons. Those who answered both differ from them by chance, which
    is no dependence, so for such pairs the expected table is raked to the observed one's margins.
    """
    df = (len(observed) - 1.0) * (observed.shape[1] - 1) + sum(sample.unfitted[items] for items in pairs)
    if not sample.everyone.cells.complete:
        partial = n < sample.everyone.total(sample.everyone.counts) * (1 - 1e-9)
        totals = [observed[..., partial].sum(axis=axis, keepdims=True) for axis in (0, 1)]
        raked = expected[..., partial]
        for _ in range(_RAKINGS):
            for axis, total in enumerate(totals):
                raked *= total / (raked.sum(axis=axis, keepdims=True) + 1e-300)
        expected[..., partial] = raked
        df[partial] = np.prod([np.maximum((total > 0).sum(axis=(0, 1)) - 1, 0) for total in totals], axis=0)
    found, implied = (_gamma(_by_worth(each, sample, pairs)) for each in (observed, expected))
    sign = np.where(found < implied, -1, 1)
    expected += 1e-300
    x2 = ((observed - expected) ** 2 / expected).sum(axis=(0, 1))
    g2 = 2 * (observed * np.log(observed / expected + 1e-300)).sum(axis=(0, 1)).clip(min=0)
    per_weight = n / observed.sum(axis=(0, 1))
    return np.where(df > 0, [sign * x2 * per_weight, g2 * per_weight, df], np.nan)


def _by_worth(tables: Floats, sample: Sample, pairs: tuple[Ints, Ints]) -> Floats:
    """(K1, K2, pairs) tables with rows and columns in order of worth, merged where that is equal."""
    if sample.ordered:
        return tables
    for items in pairs:
        moves = np.eye(len(tables))[sample.worth[items, : len(tables)].astype(np.intp)]
        tables = np.einsum("pkw,klp->lwp", moves, tables)
    return tables


def _gamma(tables: Floats) -> Floats:
    """Goodman and Kruskal's gamma for (K1, K2, pairs) tables."""
    above = tables.cumsum(axis=0)[:-1]
    concordant = (tables[1:, 1:] * above.cumsum(axis=1)[:, :-1]).sum(axis=(0, 1))
    discordant = (tables[1:, :-1] * above[:, ::-1].cumsum(axis=1)[:, -2::-1]).sum(axis=(0, 1))
    return (concordant - discordant) / (concordant + discordant)


def _answered_both(fit: Fit) -> Floats:
    """(items, items) numbers of persons, for items with or without estimates."""
    everyone = Persons(fit.data.cells, fit.data.counts, fit.data.counts)
    both = np.zeros((everyone.cells.shape[1],) * 2)
    for rows, cells in everyone.blocks():
        answered = seen(cells)
        both += crossed(answered, answered, everyone.counts, rows)
    return both


def _notes(sample: Sample, names: Sequence[str], backward: Bools, n: Floats, x2: Floats) -> tuple[str, ...]:
    notes = ["q3_adjusted also allows for the bias that the scores give each pair's Q3."] * sample.several
    if left_out := len(names) - len(sample.positions):
        notes.append(f"There are no statistics for pairs with {counted(left_out, 'item')} without estimates.")
    one_only = (sample.taken & ~sample.taken.all(axis=0)).sum(axis=1)
    if across := int(one_only.sum() ** 2 - one_only @ one_only) // 2:
        notes.append("Two groups' versions of items have no persons in common, and so no statistics.")
    if (apart := int((n == 0).sum()) - across) > 0:
        notes.append(f"Nobody answered both items of {counted(apart, 'pair')}.")
    if constant := int(((n > 0) & np.isnan(x2)).sum()):
        notes.append(
            f"There is no x2 for {counted(constant, 'pair')} whose persons all gave one item the same answer."
        )
    if sample.sampling is not None:
        notes.append("Under sampling weights or clusters x2 is not chi-square, so it has no p.")
    if backward.any():
        notes.append(f"q3_adjusted takes {listing(np.array(names)[backward])} as scored the other way round.")
    return tuple(notes)
