"""Where parts are kept and worked on. A part is known only by a handle, which `work` receives as the part."""

from __future__ import annotations

import pickle
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from ogive import __version__
from ogive.data import limits
from ogive.data.stored.spill import Spill, Spilled
from ogive.errors import DataError
from ogive.threads import alone, mapped, own_threads

Result = TypeVar("Result")
Jobs: TypeAlias = Iterable[tuple[Any, ...]]
"""The arguments of each call. Any of them may be a handle."""


class Store(ABC):
    """Runs work beside the parts."""

    def __reduce__(self) -> NoReturn:
        raise DataError("Responses on disk or on a cluster cannot be pickled. Save the fit's model.")

    @abstractmethod
    def run(self, work: Callable[..., Result], jobs: Jobs) -> Iterator[Result]:
        """The results, in order."""

    @abstractmethod
    def keep(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        """Handles to the results, which are computed once and stay here."""

    def defer(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        """As `keep`, for work so quick that doing it again is cheaper than a disk."""
        return self.keep(work, jobs)


class Disk(Store):
    """Temporary files, from which a few parts are in memory at a time."""

    def run(self, work: Callable[..., Result], jobs: Jobs) -> Iterator[Result]:
        return mapped(lambda job: _Call(work, job).load(), jobs)

    def keep(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        file = Spill()
        return list(self.run(lambda *job: file.add(work(*job)), jobs))

    def defer(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        return [_Call(work, job) for job in jobs]


@dataclass(frozen=True, eq=False)
class _Call:
    work: Callable[..., Any]
    job: tuple[Any, ...]

    def load(self) -> Any:
        return self.work(*(each.load() if isinstance(each, _Call | Spilled) else each for each in self.job))


class Cluster(Store):
    """The workers of a Dask cluster. The scheduler knows how each part was made, and remakes a lost one."""

    def __init__(self, client: Any) -> None:
        if not all(callable(getattr(client, name, None)) for name in ("submit", "scheduler_info")):
            raise DataError(
                f"`client` is a {type(client).__name__}, but must be a dask.distributed.Client, such as "
                "Client() for this machine."
            )
        self.client = client
        with self._troubles():
            try:
                client.wait_for_workers(1, timeout=limits.SILENCE_SECONDS)
            except TimeoutError:
                raise DataError(
                    "The cluster has no workers. Start some with `dask worker ADDRESS`."
                ) from None
            versions = client.run(lambda: __import__("ogive").__version__, on_error="return")
            self.ahead = max(32, 8 * sum(client.nthreads().values()))
        if odd := [worker for worker, version in versions.items() if version != __version__]:
            raise DataError(f"The worker {odd[0]} lacks ogive {__version__}. Install that on every worker.")

    def run(self, work: Callable[..., Result], jobs: Jobs) -> Iterator[Result]:
        """Only so many results wait on the workers, however slowly they are used."""
        with self._troubles():
            futures = self._submitted(_on_worker, work, jobs)
            pending = deque(islice(futures, self.ahead))
            while pending:
                pending.extend(islice(futures, 1))
                yield pending.popleft().result()

    def keep(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        with self._troubles():
            return list(self._submitted(_kept_on_worker, work, jobs))

    def _submitted(self, call: Callable[..., Any], work: Callable[..., Any], jobs: Jobs) -> Iterator[Any]:
        from cloudpickle import dumps

        # Packed, the work and its arguments escape Dask's search through them for tasks.
        packed = dumps((work, np.geterr()))
        for job in jobs:
            arguments = [each if _is_future(each) else _Held(each) for each in job]
            with warnings.catch_warnings():
                warnings.filterwarnings(
                    "ignore", "Sending large graph"
                )  # A part is as large as it should be.
                future = self.client.submit(call, packed, *arguments, pure=False)
            yield future

    @contextmanager
    def _troubles(self) -> Iterator[None]:
        from distributed import KilledWorker

        closed = "The cluster that held the responses has closed. Use them while its client is open."
        if self.client.status != "running":
            raise DataError(closed)
        try:
            yield
        except KilledWorker:
            raise DataError(
                "Workers died again and again on the same part, most likely for lack of memory. Give them "
                "more with --memory-limit, or add workers."
            ) from None
        except CancelledError:
            raise DataError(closed) from None


def _is_future(argument: object) -> bool:
    from distributed import Future

    return isinstance(argument, Future)


def require_visible(path: Path) -> None:
    if not path.exists():
        raise DataError(
            f"{path} is not there for a worker to read. Every worker needs the file at that path. Or else "
            "read it here first, with ogive.read(path), and give the result and the client to ogive.fit."
        )


class _Held:
    """A part on a worker. Its size tells the scheduler to send work to it, and not it to idle workers."""

    def __init__(self, part: Any) -> None:
        self.part = part

    def __sizeof__(self) -> int:
        return 2 * limits.PART_CELLS


def _on_worker(packed: bytes, *job: Any) -> Any:
    work, on_errors = pickle.loads(packed)
    with own_threads(), np.errstate(**on_errors):
        return alone(work, *(each.part if isinstance(each, _Held) else each for each in job))


def _kept_on_worker(packed: bytes, *job: Any) -> _Held:
    return _Held(_on_worker(packed, *job))
