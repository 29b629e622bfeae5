"""HiGHS prints stray lines from C++ even when told to be silent, and they would spoil JSON and CSV."""

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

_STDOUT = 1
_STRAY = re.compile(rb"Highs\w+::.*\n")


class _Hold:
    """Standard output is process-wide, so overlapping searches share one hold on it."""

    lock = Lock()
    users = 0
    stack = ExitStack()


@contextmanager
def without_stray_lines() -> Iterator[None]:
    """Whatever else is printed meanwhile comes out afterwards."""
    with _Hold.lock:
        if not _Hold.users:
            _Hold.stack.enter_context(_filtered())
        _Hold.users += 1
    try:
        yield
    finally:
        with _Hold.lock:
            _Hold.users -= 1
            if not _Hold.users:
                _Hold.stack.close()


@contextmanager
def _filtered() -> Iterator[None]:
    with ExitStack() as stack:
        try:
            real = stack.enter_context(os.fdopen(os.dup(_STDOUT), "wb"))
            held = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # No standard output to protect, or nowhere to hold it.
            yield
            return
        os.dup2(held.fileno(), _STDOUT)
        try:
            yield
        finally:
            ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
            os.dup2(real.fileno(), _STDOUT)
            held.seek(0)
            real.write(_STRAY.sub(b"", held.read()))
