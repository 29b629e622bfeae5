"""What must be said about the estimates: each item's status, the priors in use, and notes on the whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.display.text import counted, listing
from ogive.estimation import runaway
from ogive.estimation.em import Solution
from ogive.estimation.likelihood import Likelihood
from ogive.estimation.parameters import Parameters
from ogive.model.parts import ItemSet, Trait

_FEW_PERSONS = 100


@dataclass
class Review:
    """Findings on the calibrated items, which are counted among themselves."""

    names: Sequence[str]
    unbounded: Bools
    """For each cell, whether the likelihood has no maximum at any finite value of it."""
    flat: Bools
    marks: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    """Notes that deserve a warning."""

    def mark(self, items: Ints, status: str, what: str, advice: str, *, caution: bool = False) -> None:
        for item in items.tolist():
            self.marks[item].append(status)
        if len(items):
            named = listing(self.names[item] for item in np.sort(items))
            (self.cautions if caution else self.notes).append(
                f"{what} {counted(len(items), 'item')} ({named}). {advice}"
            )


def review(
    likelihood: Likelihood, asked: Parameters, solution: Solution, names: Sequence[str], loadings: Floats
) -> Review:
    """Mark runaway, flat and reversed items and estimates on a bound. `asked` is the table before any rescue."""
    parameters, point = solution.parameters, solution.point
    sets, trait = likelihood.parts(parameters, point.values)
    at_bound = parameters.at_bound(point.values)
    found = Review(names, np.zeros(len(at_bound), dtype=bool), np.zeros(len(names), dtype=bool))

    def items_where(chosen: Sequence[Bools]) -> Ints:
        return np.concatenate([each.items[rows] for each, rows in zip(sets, chosen, strict=True)])

    found.mark(
        items_where(runaway.held_by_prior(parameters, asked)),
        "runaway slope: held by a weak prior",
        "The slope ran away for",
        "A weak prior now holds slope and intercept, so read such a slope only as very steep.",
    )
    steep = runaway.running_away(likelihood, parameters, point.values, point)
    endless = runaway.running_away(likelihood, parameters, point.values, point, runaway.SLOPE_LIMIT / 2)
    found.mark(
        items_where([rows & ~worse for rows, worse in zip(steep, endless, strict=True)]),
        f"runaway slope: beyond {runaway.STEEP:g}",
        f"The slope is beyond {runaway.STEEP:g} for",
        'Such a slope says little; priors="auto" would hold it.',
    )
    found.mark(
        items_where(endless),
        "runaway slope: no finite estimate",
        "The likelihood keeps rising with the slope of",
        'No slope is reported there; priors="auto" gives a finite one.',
        caution=True,
    )

    sd, reverse = trait.sds[trait.reference], []
    for each, section, counts, rows in zip(sets, parameters.sections, point.counts, endless, strict=False):
        found.unbounded[section.cells[rows, : each.family.n_categories]] = True
        slopes, answers = each.family.slopes(each.values), counts.sum(axis=(0, 2))
        own = parameters.free[section.cells[:, 0]] & ~parameters.ties[section.cells[:, 0]].any(axis=1)
        found.flat[each.items] = flat = _flat(each, trait, counts, point.grid.nodes, own)
        against = loadings[each.items] < -np.maximum(2.5 / np.sqrt(answers), 0.05)
        forced = ~own | parameters.has_prior[section.cells[:, 0]]
        reverse.append(((slopes < 0) | (against & forced)) & ~(flat & ~forced) & (against | ~flat))
    found.mark(
        items_where(reverse),
        "reversed: runs against the other items",
        "Higher scores go with a lower trait for",
        "Nothing was flipped: check the key, or whether the wording is reversed.",
    )
    found.mark(
        np.flatnonzero(found.flat),
        "flat: b is not interpretable",
        "The answers show little or no relation to the trait for",
        "The location b of such an item means nothing.",
    )
    for name in dict.fromkeys(name for each in sets for name in each.family.extras):
        found.mark(
            items_where(
                [
                    _column(at_bound[section.cells], section.term.names, name)
                    for section in parameters.sections[:-1]
                ]
            ),
            f"{name} at its bound",
            f"The estimate of {name} is on its bound for",
            "It has no standard error there.",
        )

    if sd < 0.05:
        found.cautions.append("The trait's SD is estimated at zero: the items have nothing in common.")
    if likelihood.n_persons < _FEW_PERSONS:
        found.notes.append(
            f"With only {counted(likelihood.n_persons, 'person')} the data say little about any single item: its "
            "estimates and standard errors are rough. The order of persons can still be sound on a long test."
        )
    if parameters.priors:
        counts = point.counts[-1][0, trait.reference]
        spread = np.sqrt(counts @ point.grid.theta**2 / counts.sum()) / sd
        if abs(spread - 1) > 0.1:
            found.notes.append(
                f"The priors on so many items outweigh so few persons in setting the unit of the scale: persons "
                f"spread {spread:.2f} times as widely as the model's SD, and slopes are divided by as much."
            )
    return found


def _column(by_cell: Bools, names: tuple[str, ...], name: str) -> Bools:
    return by_cell[:, names.index(name)] if name in names else np.zeros(len(by_cell), dtype=bool)


def _flat(items: ItemSet, trait: Trait, counts: Floats, nodes: Floats, own_slope: Bools) -> Bools:
    """Where b = -d / a means nothing: a is near zero, or it is low and either unsure or puts b far off the scale.

    Unsure means within three complete-data standard errors of zero, where b has no bounded confidence interval.
    """
    family, (mean, sd) = items.family, trait.values[trait.reference, :2]
    slopes = np.abs(family.slopes(items.values))
    flat = slopes * sd < 0.1
    low = np.flatnonzero((slopes * sd < 0.65) & own_slope)
    if len(low):
        size = family.n_categories
        information = family.scoring(items.values[low], nodes, counts[:, low])[1][:, :size, :size]
        variance = np.linalg.inv(information + 1e-9 * np.eye(size))[:, 0, 0]
        distance = np.abs(family.to_reported(items.values[low])[:, family.intercepts] - mean).min(axis=1)
        flat[low] |= (slopes[low] ** 2 < 9 * variance) | ~(distance < 8 * sd)
    return flat


def priors_in_use(parameters: Parameters) -> tuple[str, ...]:
    """A phrase for each kind of parameter and prior, such as "c ~ Beta(3, 9)"."""
    kinds = np.concatenate(
        [
            np.tile([name.rstrip("0123456789") for name in each.term.names], each.n_rows)
            for each in parameters.sections
        ]
    )
    rows = np.concatenate([np.repeat(each.cells[:, 0], len(each.term.names)) for each in parameters.sections])
    phrases = []
    for prior, cells in parameters.priors:
        for kind in dict.fromkeys(kinds[cells].tolist()):
            under = cells[kinds[cells] == kind]
            some = len(under) < int(np.count_nonzero(kinds[parameters.leaders] == kind))
            phrases.append(
                f"{kind} ~ {prior}" + some * f" for {counted(len(set(rows[under].tolist())), 'item')}"
            )
    return tuple(phrases)
