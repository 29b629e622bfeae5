"""What a bifactor or testlet model must hold for the answers to determine the rest, and notes that say so."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.climbing.parameters import Parameters
from ogive.model.factors import slopes_of
from ogive.model.parts import Trait

if TYPE_CHECKING:
    from ogive.estimation.factors.structure import Structure
    from ogive.estimation.status import Review

_LARGEST_SD = 10.0


def constrain_nested(
    structure: Structure, slopes: Mapping[str, Ints], trait: Trait, parameters: Parameters, fixed: Floats
) -> list[list[int]]:
    """As `Structure.constrain`, given the cells of each item's slopes."""
    of_trait, density = parameters.sections[-1].cells, trait.density
    sds = of_trait[:, density.sd_places]
    # A rise in the general factor could otherwise be traded for a fall in all the specific ones.
    fixed[of_trait[:, density.mean_places][:, 1:]] = 0.0
    parameters.upper[sds[:, 1:]] = _LARGEST_SD
    blocks = [
        [int(cells[1]) for name, cells in slopes.items() if structure.loads[name][-1] == factor]
        for factor in range(1, len(structure.factors))
    ]
    # With only two sets of items, what they have in common can be credited to either in any proportion.
    two_sets = len(blocks) + len(slopes) - sum(map(len, blocks)) == 2
    two_sets &= bool(np.isnan(fixed[np.concatenate(list(slopes.values()))]).all())
    if two_sets and (len(blocks) == 1 if structure.kind == "testlet" else max(map(len, blocks)) < 4):
        raise ModelError(
            f"The model is not identified: the items of {listing(structure.factors[1:])} leave too little to "
            "tell the general factor from the specific ones. Have at least three specific factors and items "
            "outside them in all, or give `factors` a plain dict for two correlated factors."
        )
    if structure.kind == "testlet":
        fixed[sds[:, 1:]] = np.nan
        return [cells.tolist() for cells in slopes.values()] + [sds[trait.reference, 1:].tolist()] * two_sets

    ties = []
    for factor, cells in enumerate(blocks, start=1):
        if len(cells) == 2 and np.isnan(fixed[cells]).all():
            if factor in structure.opposed:
                fixed[cells], fixed[sds[:, factor]] = (1.0, -1.0), np.nan
            else:
                ties.append(cells)
    return ties


def explain_nested(found: Review, structure: Structure, parameters: Parameters) -> None:
    """Say what was held, and which specific factors ran away."""
    factors, trait = np.array(structure.factors), found.trait
    sd_cells = parameters.sections[-1].cells[trait.reference, trait.density.sd_places]
    if parameters.ties[sd_cells].any():
        found.notes.append(
            f"The two testlets ({listing(factors[1:])}) cover every item, so the data cannot tell their SDs "
            "apart. They are held equal, at no cost in fit."
        )
    slopes = np.abs(np.vstack([slopes_of(each, len(factors)) for each in found.sets])).T
    pairs = [len(own := each[each > 0]) == 2 and own[0] == own[1] for each in slopes]
    if structure.kind == "bifactor" and any(pairs):
        found.notes.append(
            f"A specific factor of two items ({listing(factors[pairs])}) determines only the product of "
            "their slopes on it, so these are held equal in size."
        )
    endless = trait.values[:, trait.density.sd_places].max(axis=0)[1:] >= _LARGEST_SD - 1e-9
    if endless.any():
        found.cautions.append(
            f"The SD ran to its limit of {_LARGEST_SD:g} for {listing(factors[1:][endless])}: those items "
            "all but repeat one another, or hardly follow the general factor. Sum them with ogive.testlets, "
            "or leave some out."
        )
