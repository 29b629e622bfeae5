"""`m2`: how well the model fits as a whole."""

from __future__ import annotations

import math
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.diagnostics.banks import core_choice, core_items
from ogive.diagnostics.keyed import Keyed
from ogive.diagnostics.pairwise.margins import Designs, Margins, statistic
from ogive.diagnostics.pairwise.pairs import Persons, Sample, correlations
from ogive.display.document import Document, Heading, Paragraph, Part
from ogive.display.text import counted
from ogive.estimation.result import Fit
from ogive.threads import own_threads

MOST_MARGINS = 3_000
"""Past this many margins the statistic takes its reduced form."""
FEWEST_PERSONS = 25
"""A pair that fewer persons answered is left out of the test."""
NOT_TESTABLE = "not testable"

_MOST_WORK = 2e11
"""Bounds designs x margins^2, the cost of counting the persons whom every two margins share."""
_MOST_SPREAD = 0.02
"""The share of the trait's variance that may lie between the persons of different items."""
_BY_ABILITY = (
    "Abler persons were given other items, as in an adaptive test. The estimates allow for that, but this "
    "test cannot: it expects each pair's persons to be a random sample. Rely on item fit instead."
)
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False, repr=False)
class OverallFit(Keyed):
    """The result of `ogive.m2`. What could not be computed is NaN, and `note` says why."""

    kind: str
    """One of "M2", "C2" (past two categories), "M2 (reduced)", "C2 (reduced)" and "not testable"."""
    srmsr: float
    srmsr_chance: float
    """About the most that sampling error alone gives: one over the root of the pairs' mean n."""
    note: str
    stat: float = math.nan
    df: int = 0
    p: float = math.nan
    rmsea: float = math.nan
    rmsea_lower: float = math.nan
    rmsea_upper: float = math.nan
    """The ends of the 90% interval."""
    cfi: float = math.nan
    tli: float = math.nan

    def document(self) -> Document:
        test = f"{self.kind} = {self.stat:,.2f} on {self.df:,} df" if self.df else "Not testable"
        if not math.isnan(self.p):
            test += ", p < 0.001" if self.p < 0.001 else f", p = {self.p:.3f}"
        interval = f" (90% interval {self.rmsea_lower:.3f} to {self.rmsea_upper:.3f})"
        sizes = {"RMSEA": self.rmsea, "SRMSR": self.srmsr, "CFI": self.cfi, "TLI": self.tli}
        figures = [
            f"{name} {size:.3f}{interval if name == 'RMSEA' and not math.isnan(self.p) else ''}"
            for name, size in sizes.items()
            if not math.isnan(size)
        ]
        summary = " ".join(f"{each}." for each in (test, ", ".join(figures)) if each)
        parts: list[Part] = [Heading("Overall fit"), Paragraph(summary)]
        return Document([*parts, Paragraph(self.note)] if self.note else parts)


@dataclass(frozen=True, eq=False)
class _Survey:
    """What one group's correlations say, and the margins chosen from them."""

    misfit: Floats
    """Over all pairs: the sums of n times the squared residual correlation, of n, and of 1."""
    margins: Margins
    n: Floats
    r: Floats
    """(pairs,) for the pairs in `margins`."""
    n_scarce: int
    """How many pairs too few persons answered."""


def m2(fit: Fit) -> OverallFit:
    """Test the model against the items' shares and the pairs' mean products, and size its misfit.

    The statistic is M2 (Maydeu-Olivares & Joe, 2005), or C2 (Cai & Monroe, 2014) past two categories. It
    allows for answers that are missing completely at random or by design. On a long test it takes a reduced
    form, from an even spread of the pairs, while SRMSR still covers them all. CFI and TLI compare the model
    with independent items. Under sampling weights or clusters there is no p and no interval. The fit may have
    several factors or skills.
    """
    from scipy.special import chdtrc

    sample = Sample(fit)
    import_module("scipy.linalg")  # Its BLAS can be held only once it is loaded.
    if _given_by_ability(sample):
        return OverallFit(NOT_TESTABLE, math.nan, math.nan, _BY_ABILITY)
    with own_threads():
        core = core_items(sample.everyone.cells)
        groups = {group: persons.among(core) for group, persons in sample.groups}
        designs = [Designs.of(persons, core) for persons in groups.values()]
        affordable = math.sqrt(_MOST_WORK / sum(len(each.weights) for each in designs))
        budget = int(min(MOST_MARGINS / len(designs) ** (1 / 3), max(affordable, MOST_MARGINS / 4)))
        surveys = [_survey(sample, group, persons, core, budget) for group, persons in groups.items()]
        chosen = [
            (*group, design, survey.margins)
            for group, design, survey in zip(sample.groups, designs, surveys, strict=True)
            if len(survey.n)
        ]
        stat, df, obstacle = _tested(sample, chosen)

    squares, persons, pairs = np.sum([each.misfit for each in surveys], axis=0)
    srmsr, chance = (math.sqrt(each / persons) if pairs else math.nan for each in (squares, pairs))
    n, r = (np.concatenate([getattr(each, name) for each in surveys]) for name in ("n", "r"))
    scarce = sum(each.n_scarce for each in surveys)
    enough = sum(math.comb(sample.taken[group, core].sum(), 2) for group, _ in sample.groups) - scarce
    reduced = not obstacle and len(n) < enough
    notes = [obstacle] if obstacle else []
    if len(core) < len(sample.positions):
        choice = core_choice(sample.everyone.cells)
        notes.append(f"All these figures are for the bank's {len(core)} {choice} items.")
    if reduced:
        notes.append(
            f"The reduced form tests {len(n):,} of the {enough:,} pairs, evenly spread. SRMSR uses all."
        )
    if scarce and len(n):
        notes.append(
            f"Not in the test: {counted(scarce, 'pair')} seen by fewer than {FEWEST_PERSONS} persons."
        )
    if chance > 0.1:
        notes.append(f"With so few persons a pair, chance alone gives an SRMSR near {chance:.2f}.")
    if left_out := len(fit.model.names) - len(sample.positions):
        notes.append(f"Left out: {counted(left_out, 'item')} without estimates.")
    if not fit.converged:
        notes.append("The fit did not converge, so these figures may overstate the misfit.")
    if obstacle:
        return OverallFit(NOT_TESTABLE, srmsr, chance, " ".join(notes))

    # Unequal weights make a sample worth fewer persons (Kish, 1965).
    worth = sum(each.weights.sum() for each in designs) ** 2 / sum(each.squares.sum() for each in designs)
    n = n * worth / sample.everyone.total(sample.everyone.counts)
    size, baseline = float(n.mean()), float(np.nansum(n * r**2))
    excess, room = max(stat - df, 0.0), baseline - len(n)
    p = lower = upper = math.nan
    if sample.sampling is None:
        p = float(chdtrc(df, stat))
        lower, upper = (math.sqrt(_noncentrality(stat, df, level) / (df * size)) for level in (0.95, 0.05))
    else:
        notes.append("Under sampling weights or clusters the statistic is not chi-square, so it has no p.")
    if room <= 0:
        notes.append("There is no CFI or TLI, as the items are no more related than chance would make them.")
    return OverallFit(
        kind=("M2" if sample.n_categories.max() == 2 else "C2")
        + " (reduced)" * (reduced or len(core) < len(sample.positions)),
        srmsr=srmsr,
        srmsr_chance=chance,
        note=" ".join(notes),
        stat=stat,
        df=df,
        p=p,
        rmsea=math.sqrt(excess / (df * (size - 1))),
        rmsea_lower=lower,
        rmsea_upper=upper,
        cfi=max(1 - excess / room, 0.0) if room > 0 else math.nan,
        tli=(baseline / len(n) - stat / df) / (room / len(n)) if room > 0 else math.nan,
    )


def _given_by_ability(sample: Sample) -> bool:
    """Whether the mean traits of sparse items' persons differ by more than chance and groups explain."""
    if sample.several or not sample.everyone.cells.sparse:
        return False
    theta, trait = sample.point.grid.knots[:, 0], sample.trait
    n, sums = np.hstack(
        [[np.ones(len(theta)), theta] @ each.sum(axis=0).T for each in sample.point.counts[:-1]]
    )
    spread = (sums @ (sums / n) - sums.sum() ** 2 / n.sum()) / n.sum()
    return bool(
        spread > (_MOST_SPREAD + 2 * len(n) / n.sum()) * trait.sds.max() ** 2 + np.ptp(trait.means) ** 2 / 4
    )


def _tested(sample: Sample, chosen: list[tuple[int, Persons, Designs, Margins]]) -> tuple[float, int, str]:
    """The statistic and its df, or the reason that there is none."""
    if not chosen:
        return math.nan, 0, f"The test needs pairs of items that at least {FEWEST_PERSONS} persons answered."
    try:
        stat, df = statistic(sample, chosen)
    except np.linalg.LinAlgError:
        return math.nan, 0, "Under this model some items are all but determined by others: see their status."
    if df <= 0:
        return (
            math.nan,
            0,
            "The model has a parameter for every margin. A test needs more items or a simpler model.",
        )
    return stat, df, ""


def _survey(sample: Sample, group: int, persons: Persons, core: Ints, budget: int) -> _Survey:
    """Correlate all pairs of the `core` items, which are those of `persons`, and choose `budget` margins."""
    implied, taken = sample.implied(group), sample.taken[group, core]
    lengths, everything = sample.n_categories[core] - 1, np.arange(len(core))
    ranks, candidates = _candidates(sample, core, taken, budget)
    misfit, n_scarce, found = np.zeros(3), 0, []
    for strip, n, r, _ in correlations(persons, sample.valued(core)):
        later = (everything[strip, None] < everything) & taken[strip, None] & taken
        known = later & np.isfinite(r)
        residuals = (r - implied.correlations(core[strip], core))[known]
        misfit += n[known] @ residuals**2, n[known].sum(), known.sum()
        n_scarce += int((later & (n < FEWEST_PERSONS)).sum())
        usable = later & (n >= FEWEST_PERSONS) & candidates[strip, None] & candidates
        rows, columns = np.nonzero(usable)
        found.append((rows + strip.start, columns, n[usable], r[usable]))
    first, second, n, r = map(np.concatenate, zip(*found, strict=True))
    room = budget - int(lengths[np.union1d(first, second)].sum())
    if len(first) > room:
        # Taking whole classes of rank differences gives every item about as many partners, near and far.
        low, apart = np.minimum(ranks[first], ranks[second]), np.abs(ranks[first] - ranks[second])
        circular = np.minimum(apart, len(ranks) - apart)
        kept = np.lexsort((apart, low, circular * _GOLDEN % 1))[:room]
        first, second, n, r = first[kept], second[kept], n[kept], r[kept]
    items = np.union1d(first, second)
    return _Survey(
        misfit, Margins(core[items], items.searchsorted(first), items.searchsorted(second)), n, r, n_scarce
    )


def _candidates(sample: Sample, core: Ints, taken: Bools, budget: int) -> tuple[Ints, Bools]:
    """Each item's rank by easiness, which column order does not change, and whether it may be tested.

    Where the items' shares alone would crowd out the pairs, an even spread of the items is taken.
    """
    lengths = sample.n_categories[core] - 1
    if lengths[taken].sum() + math.comb(taken.sum(), 2) <= budget:
        return np.arange(len(lengths)), np.ones(len(lengths), bool)
    ranks = np.argsort(np.argsort(_easiness(sample)[core] / lengths))
    order = np.argsort(ranks * math.sqrt(2) % 1)
    candidates = np.zeros(len(ranks), bool)
    candidates[order] = np.cumsum((lengths * taken)[order]) <= budget / 5
    return ranks, candidates


def _easiness(sample: Sample) -> Floats:
    """(J,) about each item's mean."""
    if sample.several:
        return sample.implied(sample.trait.reference).means
    # Counting able persons for a little more breaks the ties between items with equal totals.
    tilt = 2 + np.tanh(sample.point.grid.knots[:, 0])
    means = [
        (own * (counts @ tilt).T).sum(axis=1) / counts.sum(axis=(0, 2))
        for own, counts in zip(sample.worths, sample.point.counts, strict=False)
    ]
    return np.asarray(sample.by_item(means))


def _noncentrality(stat: float, df: int, level: float) -> float:
    """The noncentrality under which `stat` is this quantile, or 0 if it is a lower one even then."""
    from scipy.special import chdtr, chndtrinc

    return float(chndtrinc(stat, df, level)) if chdtr(df, stat) > level else 0.0
