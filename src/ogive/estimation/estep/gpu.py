"""The pass on an NVIDIA GPU. CuPy's arrays answer to NumPy's functions, so the same code serves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Floats
from ogive.errors import ModelError
from ogive.estimation.estep.indicators import Block, Indicators
from ogive.estimation.estep.passes import Posteriors, SharedGrid

_BLOCK_CELLS = 40_000_000
"""A block's responses and posteriors together: enough to keep a GPU busy, in under 1 GB of its memory."""
_USUAL_NODES = 200
_CURRENT: ContextVar[Gpu | None] = ContextVar("gpu", default=None)


@dataclass(frozen=True)
class Gpu:
    """CuPy's modules for dense and sparse arrays."""

    dense: Any
    sparse: Any

    def uploaded(self, indicators: Indicators, n_nodes: int) -> list[Block]:
        """Every block, at one byte for each dense indicator. Sparse matrices there hold only floats."""
        width = max(n_nodes, _USUAL_NODES) + -(-indicators.size // indicators.n_rows)
        return [
            Block(
                block.rows,
                self.dense.asarray(block.ones)
                if isinstance(block.ones, np.ndarray)
                else self.sparse.csr_matrix(block.ones.astype(np.float32)),
                None if block.weights is None else self.dense.asarray(block.weights),
            )
            for block in indicators.blocks(max(_BLOCK_CELLS // width, 1))
        ]

    def run_pass(
        self, blocks: list[Block], table: Floats, reducer: Callable[[Posteriors], tuple[Any, ...]]
    ) -> Iterator[tuple[Any, ...]]:
        """As `run_pass`, on `uploaded` blocks. The table goes up, and what `reducer` makes comes down."""
        integrator = SharedGrid(self.dense.asarray(table))
        for block in blocks:
            found = reducer(integrator(block))
            yield tuple(each if isinstance(each, float) else self.dense.asnumpy(each) for each in found)


def current() -> Gpu | None:
    """The GPU that `on_device` has chosen."""
    return _CURRENT.get()


def on_device(device: str, client: Any = None) -> AbstractContextManager[None]:
    """A block within which the passes that can run on `device` do. Its absence is an error at once."""
    name = str(device).strip().lower()
    if name not in ("cpu", "cuda"):
        raise ModelError(f'device={device!r} is not known. Choose "cpu" or "cuda".')
    if name == "cuda" and client is not None:
        raise ModelError("device=\"cuda\" is this machine's GPU, and `client` a cluster's CPUs. Choose one.")
    return _using(_found() if name == "cuda" else None)


@contextmanager
def _using(device: Gpu | None) -> Iterator[None]:
    token = _CURRENT.set(device)
    try:
        yield
    except MemoryError as error:
        if type(error).__module__.startswith("cupy"):
            raise ModelError(f'The responses do not fit on the GPU ({error}). Use device="cpu".') from error
        raise
    finally:
        _CURRENT.reset(token)


def _found() -> Gpu:
    try:
        import cupy
        from cupyx.scipy import sparse
    except ImportError as error:
        raise ModelError(
            'device="cuda" needs an NVIDIA GPU and CuPy, which cannot be imported. Install ogive with its '
            '[gpu] extra, or use device="cpu".'
        ) from error
    try:
        # A driver, the kernel compiler and cuBLAS can each be missing, and each fails in its own way.
        float((cupy.ones((2, 2)) @ cupy.ones((2, 2))).sum())
    except Exception as error:
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise ModelError(f'No usable NVIDIA GPU was found ({reason}). Use device="cpu".') from error
    return Gpu(cupy, sparse)
