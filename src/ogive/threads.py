"""Mapping over blocks with one thread per core, while BLAS is held to one thread."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Lock, local
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_ALONE = ContextVar("alone", default=False)
_SCRATCH = local()
_SCRATCH_BYTES = 2_000_000


@cache
def _blas(with_scipy: bool) -> ThreadpoolController:
    """The libraries loaded so far. SciPy brings its own, so they are looked for again once it is there."""
    return ThreadpoolController().select(user_api="blas")


_BLAS = _blas(False)


class _Hold:
    """BLAS's thread count is process-wide, so overlapping users share one hold on it."""

    lock = Lock()
    users = 0
    n_threads = 1
    limiter: Any = None


@contextmanager
def own_threads() -> Iterator[int]:
    """Take over BLAS's threads and give their number, so that whatever limits BLAS limits ogive too."""
    with _Hold.lock:
        if not _Hold.users:
            _Hold.n_threads = max(
                (each.num_threads for each in _BLAS.lib_controllers), default=os.cpu_count() or 1
            )
            _Hold.limiter = _blas("scipy.linalg" in sys.modules).limit(limits=1)
        _Hold.users += 1
    try:
        yield _Hold.n_threads
    finally:
        with _Hold.lock:
            _Hold.users -= 1
            if not _Hold.users:
                _Hold.limiter.restore_original_limits()


def mapped(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """`work` on each piece, with results in order, so that sums do not depend on the number of threads.

    Only a few pieces are taken ahead, so they may be read as they are needed.
    """
    with own_threads() as n_threads:
        if n_threads == 1 or _ALONE.get():
            yield from map(work, pieces)
            return
        pending: deque[Future[Result]] = deque()
        held: list[Piece] = []
        for piece in pieces:
            if held:
                # The context carries NumPy's error settings into the thread.
                pending.append(
                    _pool(n_threads, os.getpid()).submit(copy_context().run, alone, work, held.pop())
                )
            held.append(piece)
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        last = [work(piece) for piece in held]
        while pending:
            yield pending.popleft().result()
        yield from last


def alone(work: Callable[..., Result], *arguments: Any) -> Result:
    """Call `work` on a thread that is one of several already, and so must start no more."""
    token = _ALONE.set(True)
    try:
        return work(*arguments)
    finally:
        _ALONE.reset(token)


def scratch(name: str, shape: tuple[int, int], dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    """An array of this thread's that the next call under this `name` overwrites.

    Fresh memory for every block would cost as much in page faults as the arithmetic does.
    """
    size = shape[0] * shape[1] * dtype.itemsize
    if size > _SCRATCH_BYTES:
        return np.empty(shape, dtype)
    if not hasattr(_SCRATCH, name):
        setattr(_SCRATCH, name, np.empty(_SCRATCH_BYTES, np.uint8))
    return getattr(_SCRATCH, name)[:size].view(dtype).reshape(shape)


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """One pool a process, as threads do not survive a fork."""
    return ThreadPoolExecutor(n_threads, thread_name_prefix="ogive")
