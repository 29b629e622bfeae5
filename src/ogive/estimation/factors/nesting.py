"""Whether the factors and slopes of one fit are a special case of another's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.climbing.parameters import FIXED
from ogive.estimation.nesting import Nesting
from ogive.estimation.result import Fit
from ogive.families.compensatory import Compensatory
from ogive.model.factors import normal_of, slopes_of

Place: TypeAlias = tuple[str, int]
"""An item, and the position of a factor."""


class Slope(NamedTuple):
    """A slope on a unit-SD factor, as a known `multiple` of the product of some free parameters."""

    multiple: float
    unknowns: frozenset[int]


def within_explored(smaller: Fit, n_factors: int) -> Nesting | None:
    """Free slopes on `n_factors` can mimic any slopes of no higher rank."""
    model, rank = smaller.model, 1
    if size := len(model.trait.density.factors):
        rank = int(np.linalg.matrix_rank(np.vstack([slopes_of(each, size) for each in model.sets])))
    n_items = sum(len(each.items) for each in model.sets)
    return Nesting(searched=sum(n_items - d for d in range(rank, n_factors))) if rank <= n_factors else None


def within_pattern(smaller: Fit, larger: Fit) -> Nesting | None:
    """`larger` must become `smaller` by merging or dropping factors, and by constraining slopes."""
    correlated = normal_of(larger.model.trait).correlated
    if smaller.model.trait.density.factors and normal_of(smaller.model.trait).correlated and not correlated:
        return None
    inner, outer = _slopes(smaller), _slopes(larger)
    stand_ins = _stand_ins(inner, outer, merging=correlated)
    if len(stand_ins) < len(inner) or not _implied(
        [inner[place] for place in stand_ins], [outer[place] for place in stand_ins.values()]
    ):
        return None
    used = set(stand_ins.values())
    needed = {unknown for place in used for unknown in outer[place].unknowns}
    zeroed = {place: slope.unknowns - needed for place, slope in outer.items() if place not in used}
    if not all(zeroed.values()):
        return None

    n_inner, n_outer = len(_members(inner)), len(_members(outer))
    if n_inner == n_outer:
        rests_on_two = not correlated and n_outer == 3 and len(outer) == 2 * len(_members(outer)[0])
        return Nesting(doubts=("two specific factors hardly determine the general one",) * rests_on_two)
    dropped = _members(outer).keys() - {factor for _, factor in used}
    # A dropped factor's size is a variance on its boundary. Its direction and correlations are searched.
    searched = len(frozenset().union(*zeroed.values())) + len(dropped) * (n_inner * correlated - 1)
    return Nesting("a variance of 0" if dropped else "a correlation of 1", max(searched, 0))


def _slopes(fit: Fit) -> dict[Place, Slope]:
    """Every slope that is not held at zero."""
    estimation, model = fit.estimation, fit.model
    parameters, values = estimation.solution.parameters, estimation.solution.point.values
    sds = parameters.sections[-1].cells[model.trait.reference, model.trait.density.sd_places]
    found = {}
    for each, section in zip(model.sets, parameters.sections, strict=False):
        factors = each.family.factors if isinstance(each.family, Compensatory) else (0,)
        for item, cells, own in zip(each.items, section.cells, each.values, strict=True):
            for factor, cell, slope in zip(factors, cells, own, strict=False):
                parts = [cell, sds[factor]]
                # A cell that only pins down the rotation is zero in the solution, but not in the model.
                known = np.where(parameters.free[parts], 1, [values[cell] and slope, values[sds[factor]]])
                if multiple := float(known.prod()):
                    unknowns = frozenset(parameters.leader[parts].tolist()) - {FIXED}
                    found[model.names[item], factor] = Slope(multiple, unknowns)
    return found


def _members(slopes: Mapping[Place, Slope]) -> dict[int, set[str]]:
    members: dict[int, set[str]] = {}
    for item, factor in slopes:
        members.setdefault(factor, set()).add(item)
    return members


def _stand_ins(
    inner: Mapping[Place, Slope], outer: Mapping[Place, Slope], merging: bool
) -> dict[Place, Place]:
    """For slopes of `inner`, those of `outer` that play their part. Factors pair off by shared items."""
    small, large = _members(inner), _members(outer)
    pairs = [
        (-len(items & others) / len(items | others), factor, other)
        for factor, items in small.items()
        for other, others in large.items()
    ]
    found: dict[Place, Place] = {}
    roles: dict[int, int] = {}
    for _, factor, other in sorted(pairs):
        if other not in roles and (merging or factor not in roles.values()):
            roles[other] = factor
            for item in small[factor] & large[other]:
                found.setdefault((item, factor), (item, other))
    return found


def _implied(inner: list[Slope], outer: list[Slope]) -> bool:
    """Whether `outer` can take any values that `inner` can. In logarithms both are linear."""
    given, free = _incidence(inner), _incidence(outer)
    ratios = np.array([one.multiple / other.multiple for one, other in zip(inner, outer, strict=True)])
    # One arbitrary point lies in the span only if all do. A negative ratio has an imaginary logarithm.
    point = np.log(ratios + 0j) + np.random.default_rng(0).standard_normal(len(given)) @ given
    return np.allclose(np.linalg.lstsq(free.T, point)[0] @ free, point)


def _incidence(slopes: list[Slope]) -> Floats:
    """(unknowns, slopes) 1 where a slope has an unknown."""
    unknowns = frozenset().union(*(slope.unknowns for slope in slopes))
    return np.reshape(
        [float(each in slope.unknowns) for each in unknowns for slope in slopes], (-1, len(slopes))
    )
