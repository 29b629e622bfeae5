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
        for item in np.flatnonzero(varies & (expected.any(axis=(0, 2)) | lone | silent[reference])).tolist():
            if lone[item] or silent[reference, item]:
                why = f"no answers in {partial[data.items[item]]}"
            else:
                group, score = np.argwhere(expected[:, item])[0].tolist()
                coding = data.codings[item]
                answer = (
                    coding.labels[coding.scores.index(score)] if coding.scores.count(score) == 1 else None
                )
                what = f"scored {score}" if answer is None else f"answered {answer}"
                why = f"nobody in group {labels[group]} {what}"
            reasons[data.items[item]] = why
        suspect = expected.max(axis=(0, 2)) > _SURPRISING
        names = np.array(data.items, dtype=object)
        return cls(reasons, partial, set(names[suspect]), set(names[~varies | lone]))
