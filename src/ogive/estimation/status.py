"""What must be said about the estimates: each item's status, the priors in use, and notes on the whole."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.data.inspection import screening
from ogive.display.doubts import Doubt
from ogive.display.text import counted, listing
from ogive.estimation.climbing import runaway, scarcity
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.specifying.wishes import kind_of
from ogive.families.base import LOGGED
from ogive.model.model import ENDLESS, HELD, RUNAWAY
from ogive.model.parts import ItemSet, Trait

_FEW_PERSONS = 100
COLLAPSED = 0.05
"""An SD below this is as good as zero."""


@dataclass
class Review:
    """Findings on the calibrated items, which are counted among themselves."""

    names: Sequence[str]
    sets: Sequence[ItemSet]
    trait: Trait
    unbounded: Bools
    """For each cell, whether the likelihood has no maximum at any finite value of it."""
    flat: Bools
    marks: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    """Notes that deserve a warning."""
    reversed: list[int] = field(default_factory=list)

    def give(self, chosen: Sequence[Bools], status: str) -> list[int]:
        """Give `status` to the `chosen` rows of each set, and say which items they are."""
        pairs = zip(self.sets, chosen, strict=True)
        items = sorted(item for each, rows in pairs for item in each.items[rows].tolist())
        for item in items:
            self.marks[item].append(status)
        return items

    def mark(
        self, chosen: Sequence[Bools], status: str, what: str, advice: str, *, caution: bool = False
    ) -> None:
        """`give` the status, and name those items in one note."""
        if items := self.give(chosen, status):
            named = listing(self.names[item] for item in items)
            (self.cautions if caution else self.notes).append(
                f"{what} {counted(len(items), 'item')} ({named}). {advice}"
            )

    def mark_directions(self, reverse: Sequence[Bools], flat: Sequence[Bools]) -> None:
        """Mark the rows of each set that run against the others, and those that follow nothing."""
        self.reversed = self.give(reverse, screening.REVERSED)
        for each, rows in zip(self.sets, flat, strict=True):
            self.flat[each.items] = rows
        self.mark(
            flat,
            "flat: b is not interpretable",
            "The answers show little or no relation to the trait for",
            "The location b of such an item means nothing.",
        )


def review(
    likelihood: Likelihood,
    asked: Parameters,
    solution: Solution,
    names: Sequence[str],
    loadings: Floats,
    tally: Floats,
) -> Review:
    """Mark runaway items and estimates on a bound, and on one trait flat and reversed items too.

    `asked` is the table before rescues.
    """
    parameters, point = solution.parameters, solution.point
    sets, trait = likelihood.parts(parameters, point.values)
    found = Review(
        names, sets, trait, np.zeros(len(point.values), dtype=bool), np.zeros(len(names), dtype=bool)
    )
    scarce = [np.zeros(len(each.items), dtype=bool) for each in sets]
    if not trait.density.factors and sets[0].family.n_slopes:
        scarce = _mark_scarce(found, parameters, scarcity.scarce(tally, likelihood.n_persons))
    if sets[0].family.n_slopes:
        _mark_runaways(found, likelihood, asked, solution)
    if not trait.density.factors:
        _mark_directions(found, solution, loadings, tally, scarce)
    _mark_bounds(found, solution)
    _mark_by_family(found, parameters, tally)
    if not trait.density.factors:
        _judge_trait(found, solution, tally)
    if likelihood.n_persons < _FEW_PERSONS:
        found.notes.append(
            f"With only {counted(likelihood.n_persons, 'person')} the data say little about any single item: "
            "its estimates and standard errors are rough. The order of persons can still be sound on a long "
            "test."
        )
    if not solution.converged:
        found.cautions.append(
            f"Estimation did not converge in {counted(solution.passes, 'pass', 'passes')}, so the estimates "
            "are not final. Raise max_passes, add priors or choose a simpler model."
        )
    return found


def _mark_scarce(found: Review, parameters: Parameters, few: Bools) -> list[Bools]:
    """Mark and give the rows of each set whose own slope rests on `few` answers."""
    pairs = zip(found.sets, parameters.sections, strict=False)
    scarce = [few[each.items] & ~parameters.common[section.cells[:, 0]] for each, section in pairs]
    found.mark(
        scarce,
        scarcity.STATUS,
        "The answers are too few to settle a slope for",
        'For scores, the Rasch model or a prior such as priors={"a": "normal(1, 1)"} is steadier.',
    )
    return scarce


def _mark_runaways(found: Review, likelihood: Likelihood, asked: Parameters, solution: Solution) -> None:
    parameters, point = solution.parameters, solution.point
    if parameters is not asked:
        found.mark(
            runaway.held_by_prior(parameters, asked),
            HELD,
            "The slope ran away for",
            "A weak prior now holds slope and intercept, so read such a slope only as very steep.",
        )
    steep = runaway.running_away(likelihood, parameters, point.values, point)
    if not any(rows.any() for rows in steep):
        return
    endless = runaway.endless(likelihood, parameters, point, steep)
    limit = f"{runaway.STEEP:g}"
    found.mark(
        [rows & ~worse for rows, worse in zip(steep, endless, strict=True)],
        f"{RUNAWAY} slope: beyond {limit}",
        f"The slope is beyond {limit} for",
        'Such a slope says little; priors="auto" would hold it.',
    )
    found.mark(
        endless,
        ENDLESS,
        "The likelihood keeps rising with the slope of",
        'No slope is reported there; priors="auto" gives a finite one.',
        caution=True,
    )
    for each, section, rows in zip(found.sets, parameters.sections, endless, strict=False):
        found.unbounded[section.cells[rows, : each.family.intercepts.stop]] = True
        found.unbounded[runaway.steepness_cells(parameters, section, section.cells[rows, 0])] = True


def _mark_directions(
    found: Review, solution: Solution, loadings: Floats, tally: Floats, scarce: Sequence[Bools]
) -> None:
    """A slope that is not free to turn negative cannot show a reversed item, so there its loading decides."""
    parameters, point = solution.parameters, solution.point
    opposed = screening.runs_against(loadings, tally.sum(axis=1))
    reverse, flats = [], []
    for each, section, counts, few in zip(
        found.sets, parameters.sections, point.counts, scarce, strict=False
    ):
        slopes = section.cells[:, 0]
        own = ~parameters.common[slopes]
        forced = ~own | parameters.has_prior[slopes]
        against = opposed[each.items] & each.family.ordered
        flat = _flat(each, found.trait, counts, point.grid.knots, own)
        reverse.append(((against & forced) | ((each.family.slopes(each.values) < 0) & ~flat)) & ~few)
        flats.append(flat)
    # So few answers can turn a slope or leave b without meaning, and are no evidence against the item.
    found.mark_directions(reverse, [flat & ~few for flat, few in zip(flats, scarce, strict=True)])
    for each, flat in zip(found.sets, flats, strict=True):
        found.flat[each.items] = flat


def _mark_bounds(found: Review, solution: Solution) -> None:
    parameters = solution.parameters
    for name in dict.fromkeys(name for each in found.sets for name in each.family.extras):
        at_bound = parameters.at_bound(solution.point.values)
        found.mark(
            [
                at_bound[section.cells] @ (np.array(section.term.names) == name)
                for section in parameters.sections[:-1]
            ],
            f"{name.removeprefix(LOGGED)} at its bound",
            f"The estimate of {name.removeprefix(LOGGED)} is on its bound for",
            "It has no standard error there.",
        )


def _mark_by_family(found: Review, parameters: Parameters, tally: Floats) -> None:
    chosen: dict[tuple[str, str, str], list[Bools]] = defaultdict(
        lambda: [np.zeros(len(each.items), dtype=bool) for each in found.sets]
    )
    for place, (each, section) in enumerate(zip(found.sets, parameters.sections, strict=False)):
        answers = np.take_along_axis(tally[each.items], each.scores, axis=1)
        if parameters.common[section.cells[:, each.family.intercepts]].any():
            answers[:] = answers.sum(axis=0)
        for flag in each.family.flags(each.values, answers, None if each.keyed is None else 1.0 * each.keyed):
            chosen[flag.status, flag.what, flag.advice][place] = flag.rows
    for (status, what, advice), rows in chosen.items():
        if what:
            found.mark(rows, status, what, advice)
        else:
            found.give(rows, status)


def _judge_trait(found: Review, solution: Solution, tally: Floats) -> None:
    parameters, point, trait = solution.parameters, solution.point, found.trait
    mean, sd = trait.values[trait.reference, :2]
    if sd < COLLAPSED:
        found.cautions.append("The trait's SD is estimated at zero: the items have nothing in common.")
    elif len(trait.groups) > 1:
        lost = (trait.sds < COLLAPSED * sd) | (np.abs(trait.means - mean) > 8 * sd) | (trait.sds > 8 * sd)
        held = runaway.held_groups(parameters, trait.reference)
        lost |= held
        sizes = point.counts[-1][0].sum(axis=1)
        if (
            lost.any()
            and 2 * sizes[trait.reference] < sizes[lost].min()
            and np.argmin(sizes) == trait.reference
        ):
            found.cautions.append(
                "The trait's mean and SD are not usable: the persons in the reference group "
                f"({trait.groups[trait.reference]}) are too few or too alike. Choose another `reference`."
            )
        elif lost.any():
            found.cautions.append(
                f"The trait's mean and SD are not usable in {counted(lost.sum(), 'group')} "
                f"({listing(trait.groups[group] for group in np.flatnonzero(lost))}): the persons there are "
                "too few or too alike, or gave only extreme answers. "
                + "A weak prior holds them. " * bool(held.any())
                + "Merge such a group with another."
            )
    elif _like_chance(solution, found.sets, tally):
        found.notes.append(
            f"{Doubt.LIKE_CHANCE} than one in which the items are unrelated, so the slopes and any "
            "scores may reflect chance alone."
        )
    if parameters.priors:
        counts = point.counts[-1][0, trait.reference]
        spread = np.sqrt(counts @ point.grid.theta**2 / counts.sum()) / sd
        if abs(spread - 1) > 0.1 and Scale(parameters, point.values, trait.reference).open[1]:
            found.notes.append(
                "The priors on so many items outweigh so few persons in setting the unit of the scale: "
                f"persons spread {spread:.2f} times as widely as the model's SD, and slopes are divided by "
                "as much."
            )


def _like_chance(solution: Solution, sets: Sequence[ItemSet], tally: Floats) -> bool:
    """Whether the gain over unrelated items is what noise gives: about one unit for each free slope."""
    independent = np.vdot(tally, np.log(np.maximum(tally, 1e-300) / tally.sum(axis=1, keepdims=True)))
    gain, parameters = solution.point.loglik - independent, solution.parameters
    most = sum(len(each.items) * each.family.n_slopes for each in sets)
    if not -0.01 < gain < most + 2 * most**0.5:
        return False
    pairs = zip(sets, parameters.sections, strict=False)
    slopes = np.concatenate([section.cells[:, : each.family.n_slopes] for each, section in pairs], axis=None)
    n_slopes = len(set(parameters.leader[slopes].tolist()))
    return bool(gain < n_slopes + 2 * n_slopes**0.5)


def _flat(items: ItemSet, trait: Trait, counts: Floats, nodes: Floats, own_slope: Bools) -> Bools:
    """Where b = -d / a means nothing: a is near zero, or is low and unsure, or puts b off the scale.

    Unsure means within two complete-data standard errors of zero, where b has no bounded interval.
    """
    family, (mean, sd) = items.family, trait.values[trait.reference, :2]
    slopes = np.abs(family.slopes(items.values))
    if not family.ordered:
        # Wald's statistic for all the slopes, on the complete data, is about what chance gives.
        size, own = family.n_slopes, items.values[:, : family.n_slopes, None]
        variance = np.linalg.pinv(family.scoring(items.values, nodes, counts)[1])[:, :size, :size]
        unsure = (own.mT @ np.linalg.pinv(variance) @ own)[:, 0, 0] < size + 2 * math.sqrt(2 * size)
        return (slopes * sd < 0.1) | (unsure & (slopes * sd < 0.65))
    logits = slopes * np.abs(family.locations(items.values) - mean).min(axis=1)
    # A slope for each of many steps adds up, so it is the whole item that must be flat.
    sharpness = family.sharpness(items.values, family.information(items.values, np.array([mean])))
    flat = (sharpness * sd < 0.1) | ((logits > 8 * sd * slopes) & own_slope)
    low = np.flatnonzero((slopes * sd < 0.65) & own_slope)
    if len(low):
        size = family.n_categories
        information = family.scoring(items.values[low], nodes, counts[:, low])[1][:, :size, :size]
        variance = np.linalg.inv(information + 1e-9 * np.eye(size))[:, 0, 0]
        flat[low] |= (slopes[low] ** 2 < 4 * variance) | (logits[low] > 6 * sd * slopes[low])
    return flat


def priors_in_use(parameters: Parameters) -> tuple[str, ...]:
    """A phrase for each kind of parameter and prior, such as "c ~ Beta(3, 9)"."""
    kinds = np.concatenate(
        [np.tile([kind_of(name) for name in each.term.names], each.n_rows) for each in parameters.sections]
    )
    rows = np.concatenate([np.repeat(each.cells[:, 0], len(each.term.names)) for each in parameters.sections])
    phrases = []
    for prior, cells in parameters.priors:
        for kind in dict.fromkeys(kinds[cells].tolist()):
            under = cells[kinds[cells] == kind]
            some = len(under) < int(np.count_nonzero(kinds[parameters.leaders] == kind))
            noun = "group" if under[0] >= parameters.sections[-1].start else "item"
            phrases.append(
                f"{kind} ~ {prior}" + some * f" for {counted(len(set(rows[under].tolist())), noun)}"
            )
    return tuple(phrases)
