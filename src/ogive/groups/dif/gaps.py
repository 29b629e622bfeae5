"""Items, and categories of items, that a group lacks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ogive.data.responses import Responses
from ogive.display.text import listing

_SURPRISING = 5
"""A group that would give an answer this often, at everyone's rate, does not lack it by chance."""


@dataclass(frozen=True, eq=False)
class Gaps:
    reasons: dict[str, str]
    """Why an item's parameters cannot be estimated in every group."""
    partial: set[str]
    """The items that some group did not answer."""
    suspect: set[str]
    """Those in which a group's lack of a category is a sign of DIF, so that they make poor anchors."""
    unlinked: set[str]
    """The items that can link no groups: they do not vary, or only one group answered them."""

    @classmethod
    def of(cls, data: Responses) -> Gaps:
        assert data.group is not None
        labels, weights = data.group.labels, data.row_weights
        present = 1.0 if weights is None else (weights > 0) * (1.0 if data.counts is None else data.counts)
        tallies = np.array(
            [data.cells.tally(present * (data.group.codes == group)) for group in range(len(labels))]
        )
        overall, sizes = tallies.sum(axis=0), tallies.sum(axis=2, keepdims=True)
        expected = sizes * overall / np.maximum(overall.sum(axis=1, keepdims=True), 1) * (tallies == 0)
        varies, silent = np.count_nonzero(overall, axis=1) > 1, sizes[:, :, 0] == 0
        lacking = expected.any(axis=(0, 2))
        reasons = {}
        for item in np.flatnonzero(varies & (lacking | silent.any(axis=0))).tolist():
            if silent[:, item].any():
                why = (
                    f"no answers in group {listing(labels[each] for each in np.flatnonzero(silent[:, item]))}"
                )
            else:
                group, score = np.argwhere(expected[:, item])[0].tolist()
                coding = data.codings[item]
                answer = (
                    coding.labels[coding.scores.index(score)] if coding.scores.count(score) == 1 else None
                )
                what = f"scored {score}" if answer is None else f"answered {answer}"
                why = f"nobody in group {labels[group]} {what}"
            reasons[data.items[item]] = why
        suspect, unlinked = expected.max(axis=(0, 2)) > _SURPRISING, ~varies | ((~silent).sum(axis=0) < 2)
        names = np.array(data.items, dtype=object)
        return cls(reasons, set(names[silent.any(axis=0)]), set(names[suspect]), set(names[unlinked]))
