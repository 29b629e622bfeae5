"""Parameter expansion (Liu, Rubin & Wu, 1998) for several factors: shifting, stretching and shearing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.model.factors import family_of, normal_of
from ogive.model.parts import ItemSet, Trait


class Axes:
    """The linear maps of the factors that leave every fixed, tied and absent slope as it is.

    A direction (i, j) adds to factor i a multiple of factor j - 1, or of the constant 1 if j is 0. As in
    `Scale`, priors join the step along them, so the fixed point stays the penalised maximum.
    """

    def __init__(self, parameters: Parameters, values: Floats, sets: Sequence[ItemSet], trait: Trait) -> None:
        self.parameters, self.density, self.reference = parameters, normal_of(trait), trait.reference
        moves: dict[tuple[int, int], list[tuple[Ints, Ints]]] = defaultdict(list)
        for each, section in zip(sets, parameters.sections, strict=False):
            family = family_of(each)
            for factor, slopes in zip(family.factors, section.cells.T, strict=False):
                moves[factor, 0] += [(slopes, target) for target in section.cells.T[family.intercepts]]
                for other, target in zip(family.factors, section.cells.T, strict=False):
                    moves[factor, other + 1].append((slopes, target))
        n_items = {row: sum(len(own) for own, _ in moves[row, row + 1]) for row, _ in moves}
        self.moves = {
            (row, column): np.hstack(pairs)
            for (row, column), pairs in moves.items()
            if sum(len(own) for own, _ in pairs) >= n_items[row] and self._keeps(row, column, pairs, values)
        }
        """For each open direction, the (2, cells) slopes and the cells that they are added to."""

    def restandardised(self, values: Floats, point: Point) -> Floats:
        """`values` after a Newton step toward agreement of the reference density and the posteriors."""
        if not self.moves:
            return values
        parameters, density = self.parameters, self.density
        rows, columns = np.array(list(self.moves)).T
        line = np.column_stack([np.ones(len(point.nodes[-1])), point.nodes[-1]])
        moments = (line.T * point.counts[-1][0, self.reference]) @ line
        held = parameters.split(values)[-1][self.reference]
        precision, size = np.linalg.inv(density.covariances(held)), moments[0, 0]
        centred = moments[1:] - np.outer(held[density.mean_places], moments[0])
        swapped = rows[:, None] + 1 == columns
        gradient = (precision @ centred)[rows, columns] - size * swapped.diagonal()
        information = precision[np.ix_(rows, rows)] * moments[np.ix_(columns, columns)]
        information += size * (swapped & swapped.T)
        tangents = np.column_stack([_tangent(pairs, values) for pairs in self.moves.values()])
        if parameters.priors:
            pull, firmness = parameters.prior_derivatives(values)
            gradient += pull @ tangents
            information += (tangents.T * np.abs(firmness)) @ tangents

        # The step is in the inverse map, in which a normal log-likelihood is concave.
        step = np.zeros((len(moments),) * 2)
        step[rows + 1, columns] = np.linalg.solve(information, gradient)
        forward = np.linalg.inv(np.eye(len(step)) - step / max(1, 2 * np.abs(step).max()))
        moved = values + tangents @ (forward[rows + 1, columns] - swapped.diagonal())
        of_trait = parameters.split(moved)[-1]
        if len(of_trait) > 1:
            of_trait[:] = density.transformed(of_trait, forward[1:, 0], forward[1:, 1:])
            of_trait[self.reference] = held
        moved = np.where(parameters.free, moved, values)
        down, up = parameters.room(values)
        return moved if ((moved - values >= down) & (moved - values <= up)).all() else values

    def _keeps(self, row: int, column: int, pairs: list[tuple[Ints, Ints]], values: Floats) -> bool:
        """Whether the constraints hold along a direction, on the items and on the other groups."""
        parameters = self.parameters
        of_trait = np.delete(parameters.sections[-1].cells, self.reference, axis=0)
        if parameters.has_prior[of_trait].any():
            return False
        if not column and not parameters.free[of_trait[:, 2 * row]].all():
            return False
        if len(of_trait) and not self.density.correlated and column not in (0, row + 1):
            return False
        tangent = _tangent(np.hstack(pairs), values + 0.123 * parameters.free)
        return np.allclose(
            tangent, np.where(parameters.free, tangent[parameters.leader], 0), rtol=0, atol=1e-9
        )


def _tangent(pairs: Ints, values: Floats) -> Floats:
    return np.bincount(pairs[1], values[pairs[0]], len(values)).astype(float)
