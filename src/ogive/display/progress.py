"""A progress bar that costs nothing unless someone is watching a long job."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from ogive.display.text import printable

QUIET_SECONDS = 1.0
_WATCHED = ContextVar("watched", default=True)


@contextmanager
def unwatched() -> Iterator[None]:
    """No bars within this block, for a worker whose parent shows the whole job's."""
    token = _WATCHED.set(False)
    try:
        yield
    finally:
        _WATCHED.reset(token)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Gives `advance(fraction_done)`. The bar shows on a terminal's standard error, after a second."""
    if not _WATCHED.get() or sys.stderr is None or not sys.stderr.isatty():
        yield lambda fraction: None
        return
    start = time.monotonic()
    update: Callable[[float], None] | None = None

    def advance(fraction: float) -> None:
        nonlocal update
        if update is None and time.monotonic() - start >= QUIET_SECONDS:
            update = stack.enter_context(_bar(label))
        if update is not None:
            update(fraction)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _bar(label: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(label), total=1.0)
        yield lambda fraction: bar.update(task, completed=fraction, refresh=False)
