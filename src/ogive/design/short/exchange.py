"""Evening out parallel forms, which branch and bound is slow to do because the forms are interchangeable."""

from __future__ import annotations

import time

import numpy as np

from ogive.arrays import Bools, Ints
from ogive.design.short.program import Program

_SECONDS = 0.3


def evened(program: Program, chosen: Bools, spare: Ints) -> Bools:
    """(forms, items) after trading the weakest form's items, one by one, for others' or for `spare` ones."""
    items = np.union1d(spare, np.flatnonzero(chosen.any(axis=0)))
    own, information, precision = chosen[:, items], program.information[items], program.goal.precision
    members, free = program.members(items).toarray().T, ~program.shared[items]
    least, most = np.array([(rule.least, rule.most) for rule in program.rules]).T
    end = time.monotonic() + _SECONDS

    def trade() -> bool:
        totals, counts = own @ information, own @ members
        weakest, owners = int(precision(totals).argmin()), own.argmax(axis=0)
        offered = np.flatnonzero(~own[weakest] & free)
        owned, others = own[:, offered].sum(axis=0) > 0, owners[offered]
        for item in np.flatnonzero(own[weakest] & free):
            if time.monotonic() > end:
                break
            gain = information[offered] - information[item]
            after = np.minimum(
                precision(totals[weakest] + gain), np.where(owned, precision(totals[others] - gain), np.inf)
            )
            better = np.flatnonzero(after > precision(totals[weakest]) * (1 + 1e-9))
            for place in better[np.argsort(-after[better])]:
                new, other = offered[place], others[place]
                change = members[new] - members[item]
                changed = np.array([counts[weakest] + change, counts[other] - change][: 1 + owned[place]])
                if ((least <= changed) & (changed <= most)).all():
                    own[other, [item, new]] = owned[place], False
                    own[weakest, [item, new]] = False, True
                    return True
        return False

    while trade():
        pass
    result = np.zeros_like(chosen)
    result[:, items] = own
    return result
