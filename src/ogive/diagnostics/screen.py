"""`screen`: what `fit` would say about the data, without fitting."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from ogive.data.inspection import screening, structure
from ogive.data.reading import read
from ogive.data.responses import Responses
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph
from ogive.display.text import counted
from ogive.estimation.specifying.selection import select


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Displayable):
    """What deserves a look before any model is fitted."""

    data: Responses
    status: Mapping[str, str]
    """What is wrong with each item that has something wrong, in input order."""
    notes: tuple[str, ...]
    """Those from reading, then what a fit would leave out, then `signs`."""
    signs: tuple[str, ...]
    """The notes that bear on any analysis: copies, direction, keys and the table's layout."""

    def document(self) -> Document:
        size = f"{counted(self.data.n_persons, 'person')}, {counted(len(self.data.items), 'item')}"
        found = Bullets(self.notes) if self.notes else Paragraph("Nothing calls for attention.")
        return Document([Heading(f"Screening: {size}"), found])


def screen(data: Any) -> Screening:
    """Look for empty rows, unusable, reversed or miskeyed items, rare categories and a misread table.

    Args:
        data: `Responses`, or anything that `ogive.read` takes.
    """
    data = read(data)
    data = data.scored or data
    selection = select(data)
    status, signs = dict(selection.reasons), list(selection.signs)
    weights = None if data.row_weights is None else data.row_weights[selection.rows]
    loadings = structure.trait_loadings(selection.cells, selection.tally, weights)
    # Items read as options have no direction, and the user already knows that they have no order.
    ordered = np.array([data.items[item] not in data.unordered for item in selection.items.tolist()], bool)
    answers = selection.cells, selection.tally, weights, loadings
    unordered = screening.unordered_codes(*answers) if ordered.all() else []
    against = screening.runs_against(loadings * ordered, selection.tally.sum(axis=1))
    backward = [] if unordered else selection.items[np.flatnonzero(against)].tolist()
    for item in backward:
        status[item] = "; ".join(filter(None, [status.get(item), screening.REVERSED]))
    signs += unordered + screening.reversal(data, backward)
    named = MappingProxyType({data.items[item]: status[item] for item in sorted(status)})
    notes = dict.fromkeys([*data.notes, *selection.notes, *selection.cautions, *signs])
    return Screening(data, named, tuple(notes), tuple(signs))
