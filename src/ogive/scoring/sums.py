"""What a sum score is made of, and when it misleads."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

import numpy as np

from ogive.display.text import counted, listing
from ogive.errors import DataWarning, ModelError
from ogive.model.curves import chances
from ogive.model.model import Model


def total_range(model: Model) -> tuple[int, int]:
    """The lowest and the highest sum of points on the calibrated items."""
    points = [each.points for each in model.sets]
    return sum(int(own.min(axis=1).sum()) for own in points), sum(
        int(own.max(axis=1).sum()) for own in points
    )


def label_offset(model: Model) -> int | None:
    """What turns a total into the sum of the answers as written, if those are consecutive numbers."""
    offset = 0
    for item in np.concatenate([each.items for each in model.sets]):
        coding = model.codings[item]
        numbers = sorted(label for label in coding.labels if not isinstance(label, str))
        points = sorted(coding.points or coding.scores)
        shifts = {label - point for label, point in zip(numbers, points, strict=False)}
        if len(numbers) < len(points) or len(shifts) > 1 or numbers[0] % 1:
            return None
        offset += int(shifts.pop())
    return offset


def describe_total(model: Model) -> str:
    """How the total relates to the user's own labels."""
    codings = [model.codings[item] for each in model.sets for item in each.items]
    sentence = (
        f"A total is for a full set of answers, and adds up the points on {counted(len(codings), 'item')}"
    )
    first = codings[0]
    if len(set(codings)) == 1 and first.labels != first.scores and not first.points:
        sentence += f" ({first})."
    else:
        sentence += ", counted from 0."
    if offset := label_offset(model):
        mirrored = any(np.diff(each.labels) @ np.diff(each.scores) < 0 for each in codings)
        sentence += (
            f" The sum of the answers as they are numbered{', after reversing' if mirrored else ''}"
            f"{',' * mirrored} is the total {'plus' if offset > 0 else 'minus'} {abs(offset):,}."
        )
    return sentence


def check_total(model: Model) -> tuple[str, ...]:
    """Refuse a total that means nothing, warn of one that misleads, and give the warnings as notes."""
    doubts = tuple(_doubts(model))
    for doubt in doubts:
        warnings.warn(doubt, DataWarning, stacklevel=3)
    return doubts


def _doubts(model: Model) -> Iterator[str]:
    mean, sd = model.trait.values[model.trait.reference, :2]
    falling, shuffled = [], []
    for each in model.sets:
        table = chances(each, mean + sd * np.array([-2.0, 2.0]))
        gains = (each.points.T * (table[:, :, 1] - table[:, :, 0])).sum(axis=0)
        for item, gain, steps in zip(each.items, gains, np.diff(each.option_slopes), strict=True):
            numbered = not each.family.ordered and model.codings[item].points is None
            if numbered and len(steps) > 1 and steps.min() < 0:
                shuffled.append(item)
            elif gain < 0:
                falling.append(item)

    def named(items: list[int]) -> str:
        return listing(model.names[item] for item in sorted(items))

    if worded := [item for item in shuffled if isinstance(model.codings[item].labels[0], str)]:
        raise ModelError(
            f"The options of {named(worded)} have no order and no key, so they cannot be added up. Read the "
            "data with key=, or score whole patterns with ogive.score."
        )
    if shuffled:
        yield (
            f"The options of {named(shuffled)} count by their numbers, which is not their order on the "
            "trait, so the total misleads. Read the data with key=, or score whole patterns with ogive.score."
        )
    if falling:
        yield (
            f"Points on {named(falling)} fall as the trait rises, so they work against the rest of the "
            "total. Reverse them with reverse=, or check the key, and fit again."
        )
    if lacking := np.flatnonzero(np.isnan(model.slopes)).tolist():
        yield f"The total leaves out {named(lacking)}, for want of estimates. Add up the other items only."
