"""Mapping over blocks with one thread per core, while BLAS is held to one thread."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np  # noqa: F401 - BLAS must be loaded before the controller looks for it
from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_BLAS = ThreadpoolController().select(user_api="blas")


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
            _Hold.limiter = _BLAS.limit(limits=1)
        _Hold.users += 1
    try:
        yield _Hold.n_threads
    finally:
        with _Hold.lock:
            _Hold.users -= 1
            if not _Hold.users:
                _Hold.limiter.restore_original_limits()


def mapped(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> Iterator[Result]:
    """`work` on each piece, with results in order, so that sums do not depend on the number of threads."""
    with own_threads() as n_threads:
        if n_threads == 1 or len(pieces) == 1:
            yield from map(work, pieces)
            return
        pending: deque[Future[Result]] = deque()
        for piece in pieces:
            # The context carries NumPy's error settings into the thread.
            pending.append(_pool(n_threads, os.getpid()).submit(copy_context().run, work, piece))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """One pool a process, as threads do not survive a fork."""
    return ThreadPoolExecutor(n_threads, thread_name_prefix="ogive")
