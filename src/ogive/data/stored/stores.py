"""Where parts are kept and worked on. A part is known only by a handle, which `work` receives as the part."""

from __future__ import annotations

import pickle
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ogive.data import limits
from ogive.errors import DataError
from ogive.threads import alone, mapped, own_threads

Result = TypeVar("Result")
Jobs: TypeAlias = Iterable[tuple[Any, ...]]
"""The arguments of each call. Any of them may be a handle."""


class Store(ABC):
    """Runs work beside the parts."""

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
    """Temporary files, a few of which are in memory at a time. Each goes when its handle does."""

    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="ogive-")
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def run(self, work: Callable[..., Result], jobs: Jobs) -> Iterator[Result]:
        return mapped(lambda job: _Call(work, job).load(), jobs)

    def keep(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        return list(self.run(lambda *job: _File(self, work(*job)), jobs))

    def defer(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        return [_Call(work, job) for job in jobs]


@dataclass(frozen=True, eq=False)
class _Call:
    work: Callable[..., Any]
    job: tuple[Any, ...]

    def load(self) -> Any:
        return self.work(*(each.load() if isinstance(each, _Call | _File) else each for each in self.job))


class _File:
    def __init__(self, disk: Disk, part: object) -> None:
        self.disk = disk
        try:
            with tempfile.NamedTemporaryFile(dir=disk.folder, delete=False) as file:
                self.path = Path(file.name)
                weakref.finalize(self, self.path.unlink, missing_ok=True)
                pickle.dump(part, file, protocol=5)
        except OSError as error:
            raise DataError(
                f"The responses are too large for memory, and cannot be kept in {disk.folder}: "
                f"{error.strerror}. Set TMPDIR to a folder with about 2 bytes free for each cell."
            ) from error

    def load(self) -> Any:
        # Only this process has written to the folder, which no other user can enter.
        with self.path.open("rb") as file:
            return pickle.load(file)


class Cluster(Store):
    """The workers of a Dask cluster. The scheduler knows how each part was made, and remakes a lost one."""

    def __init__(self, client: Any) -> None:
        if not all(callable(getattr(client, name, None)) for name in ("submit", "scheduler_info")):
            raise DataError(
                f"`client` is a {type(client).__name__}, but must be a dask.distributed.Client, such as "
                "Client() for this machine."
            )
        self.client = client

    def run(self, work: Callable[..., Result], jobs: Jobs) -> Iterator[Result]:
        pending = deque(self._submitted(_on_worker, work, jobs))
        while pending:
            yield pending.popleft().result()

    def keep(self, work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        return self._submitted(_kept_on_worker, work, jobs)

    def _submitted(self, call: Callable[..., Any], work: Callable[..., Any], jobs: Jobs) -> list[Any]:
        from cloudpickle import dumps

        # Packed once, the work also escapes Dask's search of arguments for tasks.
        packed = dumps((work, np.geterr()))
        return [self.client.submit(call, packed, *job, pure=False) for job in jobs]


@dataclass(frozen=True, eq=False)
class _Held:
    """A part on a worker. Its size tells the scheduler to send work to it, and not it to idle workers."""

    part: Any

    def __sizeof__(self) -> int:
        return 2 * limits.PART_CELLS


def _on_worker(packed: bytes, *job: Any) -> Any:
    work, on_errors = pickle.loads(packed)
    with own_threads(), np.errstate(**on_errors):
        return alone(work, *(each.part if isinstance(each, _Held) else each for each in job))


def _kept_on_worker(packed: bytes, *job: Any) -> _Held:
    return _Held(_on_worker(packed, *job))
