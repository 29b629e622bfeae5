"""What short forms and adaptive tests both ask of a bank: items by name, their areas, and doubts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.arguments import as_list
from ogive.arrays import Ints
from ogive.data.inspection.screening import REVERSED
from ogive.data.itemtables import by_item, named
from ogive.data.selection import select
from ogive.display.text import listing
from ogive.errors import DataError
from ogive.estimation.climbing.runaway import STEEP
from ogive.model.model import RUNAWAY, Model

NO_ESTIMATES = "no estimates"
_CONTENT = r"(content ?)?(area|domain|topic|category|strand|subject|subscale)|content"


def positions(names: Sequence[str], wanted: Any, option: str) -> Ints:
    """The places of items given by name, glob or range."""
    wanted = [] if wanted is None else as_list(wanted)
    chosen = set(select(names, map(str, wanted), option, noun="item"))
    return np.flatnonzero([name in chosen for name in names])


def doubts(model: Model) -> dict[int, str]:
    """The items whose information is not to be trusted, and why. Chosen for it alone, many would lead."""
    found = dict.fromkeys(np.flatnonzero(np.isnan(model.slopes)).tolist(), NO_ESTIMATES)
    for each in model.sets:
        steep = each.family.steepness(each.values) * model.reference_sd > STEEP
        falling = (each.family.slopes(each.values) < 0) & each.family.ordered
        for item, too_steep, falls in zip(each.items.tolist(), steep, falling, strict=True):
            if falls or REVERSED in model.status[item]:
                found[item] = "runs against the trait, as a wrong key would"
            elif too_steep or RUNAWAY in model.status[item]:
                found[item] = "runaway slope, which overstates information"
    return dict(sorted(found.items()))


def content_areas(names: Sequence[str], content: object) -> list[str]:
    """Each item's area, or "" for one that has none."""
    given = (
        {} if content is None else dict(named(by_item(content, "content", _CONTENT), names, names, "content"))
    )
    if content is not None and not set(given) & set(names):
        raise DataError(
            f"`content` names none of the items. It has {listing(given, 4) or 'nothing'}; the model has "
            f"{listing(names, 4)}."
        )
    return ["" if given.get(name) is None else str(given[name]).strip() for name in names]
