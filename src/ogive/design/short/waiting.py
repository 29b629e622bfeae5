"""The solver never returns to Python while it works, which would stop both Ctrl-C and the progress bar."""

import os
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
_TICK_SECONDS = 0.1


def awaited(work: Callable[[], T], tick: Callable[[], object]) -> T:
    """`work()`, with `tick()` called meanwhile. If interrupted, it runs on unseen to its own time limit."""
    if os.name == "nt":  # There HiGHS can deadlock when a thread that ran it ends.
        return work()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()  # An executor's thread would hold up the exit.
    while not wait([outcome], _TICK_SECONDS).done:
        tick()
    return outcome.result()
