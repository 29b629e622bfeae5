"""Running jobs so that one which kills its worker takes no other with it."""

import signal
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, as_completed, wait
from contextlib import suppress
from typing import Any, TypeAlias

from ogive.design.survey.journal import Row

Jobs: TypeAlias = Mapping[str, Callable[[], Row]]
Finish: TypeAlias = Callable[[str, Row], None]

_IDLE_SECONDS = 10
"""A worker whose parent was killed leaves after this long."""
_THREAD_LIMITS = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


def on_executor(jobs: Jobs, executor: Executor, finish: Finish) -> dict[str, str]:
    """Run `jobs` on the user's executor, which is left open. Gives why each of the unfinished was lost."""
    futures: dict[Future[Row], str] = {}
    lost: dict[str, str] = {}
    try:
        for name, job in jobs.items():
            try:
                futures[executor.submit(_afresh, job, uuid.uuid4().hex)] = name
            except Exception as error:
                lost[name] = type(error).__name__
        for future in as_completed(futures):
            _collect(futures[future], future, finish, lost)
    finally:
        for future in futures:
            future.cancel()
    return lost


def _afresh(job: Callable[[], Row], token: str) -> Row:
    """Dask reuses the result of an equal call, though the file may have changed. No two tokens are equal."""
    return job()


def in_processes(jobs: Jobs, workers: int, finish: Finish) -> dict[str, str]:
    """The same in processes of our own. Each has a pool to itself, since a death breaks the whole pool.

    Unlike the standard library's, loky's processes neither fork our threads nor run the user's script again.
    """
    waiting: Iterator[str] = iter(jobs)
    running: dict[Future[Row], tuple[str, Any]] = {}
    lost: dict[str, str] = {}
    pools: list[Any] = []
    workers = min(workers, len(jobs))

    def start(pool: Any = None) -> None:
        if (name := next(waiting, None)) is not None:
            if pool is None:
                pools.append(pool := _pool(shared=workers > 1))
            running[pool.submit(jobs[name])] = name, pool

    try:
        for _ in range(workers):
            start()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                name, pool = running.pop(future)
                _collect(name, future, finish, lost)
                if name in lost:
                    pools.remove(pool)
                    pool.shutdown(kill_workers=True)
                start(None if name in lost else pool)
    finally:
        for pool in pools:
            with suppress(OSError):
                pool.shutdown(kill_workers=True)
    return lost


def n_cores() -> int:
    """Those that this process may use, within any container's quota."""
    from loky import cpu_count

    return int(cpu_count())


def _pool(*, shared: bool) -> Any:
    from loky import ProcessPoolExecutor

    limits = dict.fromkeys(_THREAD_LIMITS, "1") if shared else None
    return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=_leave_interrupts, env=limits)


def _leave_interrupts() -> None:
    """Ctrl-C is for the parent, which then ends its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _collect(name: str, future: Future[Row], finish: Finish, lost: dict[str, str]) -> None:
    if future.cancelled():
        lost[name] = "cancelled"
    elif (error := future.exception()) is not None:
        lost[name] = type(error).__name__
    else:
        finish(name, future.result())
