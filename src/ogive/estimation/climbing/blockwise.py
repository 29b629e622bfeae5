"""Block-diagonal information matrices, and Newton steps that respect fixed, tied and bounded cells."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.estimation.climbing.parameters import Parameters


@dataclass(frozen=True, eq=False)
class Blockwise:
    """A symmetric cells x cells matrix with one small block for each item or group."""

    parameters: Parameters
    blocks: list[Floats]
    """(J, P, P) for each section."""

    def plus_diagonal(self, diagonal: Floats) -> Blockwise:
        pairs = zip(self.blocks, self.parameters.split(diagonal), strict=True)
        return Blockwise(self.parameters, [each + own[:, None] * np.eye(own.shape[1]) for each, own in pairs])

    def times(self, vectors: Floats) -> Floats:
        """The product with (cells,) or (cells, m)."""
        return self._each(np.matmul, self.blocks, vectors)

    def dense(self) -> Floats:
        matrix = np.zeros((len(self.parameters.leader),) * 2)
        for section, blocks in zip(self.parameters.sections, self.blocks, strict=True):
            matrix[section.cells[:, :, None], section.cells[:, None, :]] = blocks
        return matrix

    def restricted(self, kept: Bools) -> list[Floats]:
        """The blocks with each cell that is not `kept` cut loose, as a row of the identity."""
        restricted = []
        for section, blocks in zip(self.parameters.sections, self.blocks, strict=True):
            own, eye = kept[section.span].reshape(section.n_rows, -1), np.eye(blocks.shape[1])
            restricted.append(blocks if own.all() else np.where(own[:, None] & own[:, :, None], blocks, eye))
        return restricted

    def solve(self, gradient: Floats, movable: Bools) -> Floats:
        """The Newton step in the `movable` cells. Shared parameters go by a Schur complement."""
        ties = self.parameters.ties
        own = movable & ~ties.any(axis=1) if ties.size else movable
        # The ridge keeps an item with no information in some direction from stopping all the others.
        blocks = [each + (1e-11 * each + 1e-13) * np.eye(each.shape[1]) for each in self.restricted(own)]
        if not ties.size or not (ties := ties[:, movable @ ties > 0]).size:
            return self._each(np.linalg.solve, blocks, gradient * own)
        coupling = self.times(ties)
        solved = self._each(np.linalg.solve, blocks, np.column_stack([gradient, coupling]) * own[:, None])
        reduced = ties.T @ coupling - coupling.T @ solved[:, 1:]
        shared = np.linalg.lstsq(reduced, gradient @ ties - solved[:, 0] @ coupling, rcond=None)[0]
        return solved[:, 0] + (ties - solved[:, 1:]) @ shared

    def step(self, gradient: Floats, values: Floats) -> Floats:
        """The Newton step from `values` within bounds. Tied cells feel one pull, so they stop together."""
        parameters, pooled = self.parameters, self.parameters.pooled
        room = parameters.room(values)
        return bounded_step(
            self.solve, lambda move: pooled(self.times(move)), pooled(gradient), parameters.free, room
        )

    def _each(
        self, apply: Callable[[Floats, Floats], Floats], blocks: Sequence[Floats], vectors: Floats
    ) -> Floats:
        result = np.zeros(vectors.shape)
        for section, each, moving in zip(
            self.parameters.sections, blocks, self.parameters.moving, strict=True
        ):
            if moving:
                own = vectors[section.span].reshape(*each.shape[:2], -1)
                result[section.span] = apply(each, own).reshape(-1, *vectors.shape[1:])
        return result


def bounded_step(
    solve: Callable[[Floats, Bools], Floats],
    times: Callable[[Floats], Floats],
    gradient: Floats,
    movable: Bools,
    room: tuple[Floats, Floats],
) -> Floats:
    """The best step within `room` on a concave quadratic, by a primal-dual active set method.

    Cells that would leave are held at the edge while the rest adapt, and are let go if they then pull inward.
    """
    down, up = room
    low, high = movable & (down >= 0) & (gradient <= 0), movable & (up <= 0) & (gradient >= 0)
    step = solve(gradient, movable & ~(low | high))
    for _ in range(12):
        now_low, now_high = step < down, step > up
        if (low | high).any():
            pull = gradient - times(step)
            now_low, now_high = now_low | (low & (pull <= 0)), now_high | (high & (pull >= 0))
        if not ((now_low ^ low) | (now_high ^ high)).any():
            break
        low, high = now_low, now_high
        held = np.where(low, down, np.where(high, up, 0.0))
        step = held + solve(gradient - times(held), movable & ~(low | high))
    return np.minimum(np.maximum(step, down), up)
