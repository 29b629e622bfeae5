"""The one pass over the data: an integrator makes each block's posteriors, and a reducer condenses them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ogive.arrays import Floats
from ogive.data.compressed import holding
from ogive.densities.grid import Nodes
from ogive.estimation.estep.indicators import Block, Blocks, Indicators, Matrix, StoredBlocks
from ogive.model.parts import ItemSet, Trait
from ogive.threads import mapped, scratch

Reduced = TypeVar("Reduced")
_BLOCK_CELLS = 125_000
"""A block's responses and posteriors together hold about this many numbers, to stay in cache."""
_FEW_BLOCKS, _FEW_COLUMNS = 3, 1000
"""A pass over so little is done before another thread has woken up."""


@dataclass(frozen=True, eq=False)
class Posteriors:
    """The trait's distribution for each person of a block, given their answers.

    The arrays are reused for the next block, so a reducer must not return them or views of them.
    """

    block: Block
    ones: Matrix
    """The block's indicators as floats."""
    chances: Floats
    """(Q, persons), each column summing to 1."""
    log_marginal: Floats
    """(persons,) the log probability of the answers."""

    def weighted(self, by_person: Floats) -> Floats:
        """(..., persons) times each person's weight."""
        weights = self.block.weights
        return by_person if weights is None else by_person * weights.astype(by_person.dtype, copy=False)


Integrator: TypeAlias = Callable[[Block], Posteriors]


@dataclass(frozen=True, eq=False)
class SharedGrid:
    """The integrator for nodes that everyone shares."""

    table: Floats
    """(columns, Q) log probabilities and log weights, as `Indicators.fold` gives them."""

    @classmethod
    def of(cls, indicators: Indicators, sets: Sequence[ItemSet], trait: Trait, grid: Nodes) -> SharedGrid:
        tables = [each.family.log_table(each.values, grid.nodes) for each in sets]
        log_weights = trait.density.log_table(trait.values, grid.nodes)[0] + grid.log_volume
        return cls(indicators.fold(tables, log_weights))

    def __call__(self, block: Block) -> Posteriors:
        dtype = self.table.dtype
        if isinstance(block.ones, np.ndarray):
            ones: Any = scratch("ones", block.ones.T.shape, dtype).T
            np.copyto(ones, block.ones)
            joint = scratch("joint", (self.table.shape[1], len(ones)), dtype)
            np.matmul(self._by_node, ones.T, out=joint)
        else:
            ones = as_type(block.ones, dtype)
            joint = (ones @ self.table).T.copy()
        return Posteriors(block, ones, joint, normalise(joint))

    @cached_property
    def _by_node(self) -> Floats:
        return np.ascontiguousarray(self.table.T)


def as_type(ones: Matrix, dtype: np.dtype[Any]) -> Matrix:
    """SciPy's own conversion would first sort every row. NumPy's and the GPU's arrays convert themselves."""
    if isinstance(ones, np.ndarray) or not type(ones).__module__.startswith("scipy"):
        return ones.astype(dtype)
    return holding(ones, ones.data.astype(dtype))


def normalise(joint: Floats) -> Floats:
    """Turn (Q, n) log probabilities into posteriors in place, and give the (n,) log of each one's total."""
    peak = joint.max(axis=0)
    joint -= peak
    # The floor keeps denormal numbers, which are very slow, out of everything that follows.
    np.maximum(joint, np.full_like(peak, -50), out=joint)
    np.exp(joint, out=joint)
    total = np.ones_like(joint[:, 0]) @ joint
    joint *= 1 / total
    return peak + np.log(total)


def block_size(indicators: Indicators, n_nodes: int) -> int:
    """How many persons a block should hold."""
    if not indicators.cells.sparse:
        return max(256, _BLOCK_CELLS // (n_nodes + indicators.n_columns))
    # Each block reads the whole table and makes counts as large, which its answers should outweigh.
    # Its posteriors are to be no larger than that table.
    share = min(20 * indicators.n_rows / indicators.size, 1)
    return max(_BLOCK_CELLS // n_nodes, int(share * indicators.n_columns))


def run_pass(
    blocks: Blocks, integrator: Integrator, reducer: Callable[[Posteriors], Reduced]
) -> Iterator[Reduced]:
    """What `reducer` makes of each block, in order. Stored blocks are brought here, a part at a time."""
    return mapped(lambda block: reducer(integrator(block)), blocks)


def summed_pass(
    blocks: Blocks, integrator: Integrator, reducer: Callable[[Posteriors], tuple[Any, ...]]
) -> tuple[Any, ...]:
    """The sum of `run_pass`. Stored parts add up their own, perhaps in another process: no side effects."""
    if isinstance(blocks, StoredBlocks):
        return summed(blocks.map(lambda own: summed_pass(own, integrator, reducer)))
    if len(blocks) <= _FEW_BLOCKS and blocks[0].ones.shape[1] < _FEW_COLUMNS:
        return summed(reducer(integrator(block)) for block in blocks)
    return summed(run_pass(blocks, integrator, reducer))


def summed(results: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Add up tuples of sums over persons."""
    return reduce(lambda total, more: tuple(x + y for x, y in zip(total, more, strict=True)), results)


def joined(results: Iterable[tuple[Floats, ...]]) -> tuple[Floats, ...]:
    """Concatenate tuples of arrays whose first axis is persons."""
    return tuple(np.concatenate(arrays) for arrays in zip(*results, strict=True))


def expected_counts(posteriors: Posteriors) -> tuple[float, Floats]:
    """The reducer of the E-step: the log-likelihood, and (columns, Q) expected counts."""
    counts = posteriors.ones.T @ posteriors.weighted(posteriors.chances).T
    return float(posteriors.weighted(posteriors.log_marginal).sum(dtype=float)), counts.astype(
        float, copy=False
    )
