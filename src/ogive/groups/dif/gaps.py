"""Items, and categories of items, that a group lacks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.arrays import Floats
from ogive.data.responses import Responses
from ogive.display.text import listing

_SURPRISING = 5
"""A group that would give an answer this often, at everyone's rate, does not lack it by chance."""


class Lack(NamedTuple):
    group: int
    score: int | None
    """None if the group did not answer the item at all."""


def lacks(tallies: Floats, reference: int) -> dict[int, Lack]:
    """For each item that varies and yet cannot be compared, from (groups, items, scores) counts, the reason.

    The reference and another group must have answered it, and those that did must all use the same scores.
    """
    used, present = tallies.sum(axis=0) > 0, tallies.sum(axis=2) > 0
    absent = used & (tallies == 0) & present[:, :, None]
    alone = ~present[reference] | (present.sum(axis=0) < 2)
    return {
        item: Lack(int(present[:, item].argmin()), None)
        if alone[item]
        else Lack(*np.argwhere(absent[:, item])[0].tolist())
        for item in np.flatnonzero((used.sum(axis=1) > 1) & (alone | absent.any(axis=(0, 2)))).tolist()
    }


@dataclass(frozen=True, eq=False)
class Gaps:
    reasons: dict[str, str]
    """Why an item cannot be compared between the reference and the other groups that answered it."""
    partial: dict[str, str]
    """For each item that some groups did not answer, those groups in words."""
    suspect: set[str]
    """Those in which a group's lack of a category is a sign of DIF, so that they make poor anchors."""
    unlinked: set[str]
    """The items that can link no groups: they do not vary, or only one group answered them."""

    @classmethod
    def of(cls, data: Responses, reference: int) -> Gaps:
        assert data.group is not None
        labels, weights = data.group.labels, data.row_weights
        present = 1.0 if weights is None else (weights > 0) * (1.0 if data.counts is None else data.counts)
        tallies = np.array(
            [data.cells.tally(present * (data.group.codes == group)) for group in range(len(labels))]
        )
        overall, sizes = tallies.sum(axis=0), tallies.sum(axis=2, keepdims=True)
        expected = sizes * overall / np.maximum(overall.sum(axis=1, keepdims=True), 1) * (tallies == 0)
        varies, silent = np.count_nonzero(overall, axis=1) > 1, sizes[:, :, 0] == 0
        partial = {
            data.items[item]: f"group {listing(labels[each] for each in np.flatnonzero(silent[:, item]))}"
            for item in np.flatnonzero(silent.any(axis=0)).tolist()
        }
        lone, reasons = (~silent).sum(axis=0) < 2, {}
        for item, (group, score) in lacks(tallies, reference).items():
            if score is None:
                why = f"no answers in {partial[data.items[item]]}"
            else:
                answers = data.codings[item].labels_of(score)
                what = f"answered {answers[0]}" if len(answers) == 1 else f"scored {score}"
                why = f"nobody in group {labels[group]} {what}"
            reasons[data.items[item]] = why
        suspect = expected.max(axis=(0, 2)) > _SURPRISING
        names = np.array(data.items, dtype=object)
        return cls(reasons, partial, set(names[suspect]), set(names[~varies | lone]))
