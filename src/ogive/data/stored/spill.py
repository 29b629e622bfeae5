"""Parts in a temporary file. It has no name, so it goes however the process ends, even if that is killed."""

from __future__ import annotations

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock
from typing import Any

from ogive.errors import DataError

_MAPPED_FROM = 1 << 16
"""Arrays of this many bytes are mapped, so that work on one column or a few rows reads only those."""
_ALIGNMENT = 64


class Spill:
    """The file, which closes when the last of its parts is let go."""

    def __init__(self) -> None:
        with _room():
            self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _close, self.file)
        self._lock = Lock()

    def add(self, part: object) -> Spilled:
        arrays: list[memoryview] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _MAPPED_FROM:
                arrays.append(buffer.raw())
            return buffer.raw().nbytes < _MAPPED_FROM

        contents = [memoryview(pickle.dumps(part, protocol=5, buffer_callback=stays_inside)), *arrays]
        starts = list(accumulate((len(each) + -len(each) % _ALIGNMENT for each in contents), initial=0))
        spans = [slice(start, start + len(each)) for start, each in zip(starts, contents, strict=False)]
        with self._lock, _room():
            offset = self.file.tell() + -self.file.tell() % mmap.ALLOCATIONGRANULARITY
            for span, content in zip(spans, contents, strict=True):
                self.file.seek(offset + span.start)
                self.file.write(content)
            self.file.flush()
        return Spilled(self, offset, spans)


@dataclass(frozen=True, eq=False)
class Spilled:
    """One part: its pickle, then its large arrays."""

    spill: Spill
    offset: int
    spans: list[slice]

    def load(self) -> Any:
        size, file = self.spans[-1].stop, self.spill.file.fileno()
        content = memoryview(mmap.mmap(file, size, access=mmap.ACCESS_COPY, offset=self.offset))
        frame, *arrays = (content[span] for span in self.spans)
        return pickle.loads(frame, buffers=arrays)  # Only this process can have written it.


def _close(file: Any) -> None:
    """On a full disk, closing fails again for what could not be written."""
    with suppress(OSError):
        file.close()


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"The responses cannot be kept in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a "
            "folder with about 3 bytes free for each cell, or 25 for each row of a long table."
        ) from error
