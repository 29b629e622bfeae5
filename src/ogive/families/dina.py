"""The DINA model (Junker & Sijtsma, 2001): an item is solved by those who have every skill that it needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.families.base import Flag
from ogive.families.compensatory import OnFactors

LEAST = 1e-10
"""Stands in for a chance of zero, so that no pattern of answers is impossible."""
_SIGNS = np.array([[[-1.0, 1.0]], [[1.0, -1.0]]])
"""How the chance of a wrong answer, then of a right one, moves with guess and with slip."""


@dataclass(frozen=True)
class Dina(OnFactors):
    """A master of an item fails it with the chance `slip`, and anyone else solves it with the chance `guess`.

    `factors` are all the skills. The third value, which is never estimated, is the item's row of the Q-matrix
    as a `code`. So items that need different skills are still computed together.
    """

    key = "dina"
    extras = ("guess", "slip")
    binary = True
    logistic = False

    def labels(self, letter: str, scores: tuple[int, ...]) -> tuple[str, ...]:
        return (*self.extras, "needs")

    @property
    def n_slopes(self) -> int:
        return 0

    @cached_property
    def intercepts(self) -> slice:
        return slice(0, 0)

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        return dict.fromkeys(self.extras, (0.0, 1.0))

    def needs(self, values: Floats) -> Bools:
        """(J, skills) the items' rows of the Q-matrix."""
        return decoded(values[:, 2].astype(int), len(self.factors))

    def masters(self, values: Floats, nodes: Floats) -> Bools:
        """(J, Q) whether a pattern has every skill that an item needs."""
        return mastered(values[:, 2].astype(int), code(self.coordinates(nodes)))

    def chances(self, values: Floats) -> Floats:
        """(K, J, 2) of each answer, for the others and for the masters."""
        return LEAST + (1 - 2 * LEAST) * ((_SIGNS < 0) + _SIGNS * values[:, :2])

    def rates(self, values: Floats) -> Floats:
        """(K, J, 2) derivatives of the log `chances` in guess and in slip."""
        return _SIGNS / self.chances(values)

    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        logs = np.log(self.chances(values))
        return np.where(self.masters(values, nodes), logs[:, :, 1:], logs[:, :, :1])

    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        masters, rates = self.masters(values, nodes), self.rates(values)
        of_guess, of_slip = rates[:, :, :1] * ~masters, rates[:, :, 1:] * masters
        return np.stack([of_guess, of_slip, np.zeros_like(of_slip)])

    def reported_jacobian(self, values: Floats) -> Floats:
        return self.plain_jacobian(values)

    def flags(self, values: Floats, tally: Floats, points: Floats | None) -> list[Flag]:
        return [
            Flag(
                values[:, 0] >= 1 - values[:, 1],
                "masters do no better: guess >= 1 - slip",
                "Those who have the skills do no better than the others on",
                "Check the key and the Q-matrix there.",
            )
        ]


def code(skills: Floats | Bools) -> Ints:
    """(n,) each row of 0s and 1s as a binary number, with the first skill in front."""
    return (skills > 0.5) @ (1 << np.arange(skills.shape[1])[::-1])


def decoded(codes: Ints, n_skills: int) -> Bools:
    """The inverse of `code`."""
    return codes[:, None] >> np.arange(n_skills)[::-1] & 1 == 1


def mastered(needs: Ints, patterns: Ints) -> Bools:
    """(needs, patterns) from their codes: whether the pattern has all those skills."""
    return needs[:, None] & ~patterns == 0
