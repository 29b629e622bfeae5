"""Running a peer on one fit, and the table that sets the peers beside ogive."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.tables import duration, print_table
from benchmarks.timing import r_has

TARGET = 3
LIMIT, STARTING = 6, 3
"""Seconds for a peer to fit, and to start before that."""


class Outcome(NamedTuple):
    seconds: float
    figure: float | None = None
    """What the fits are compared by, such as a log-likelihood. A peer that was stopped has none."""


@cache
def _present(peer: str) -> bool:
    package = peer.split(",")[0].split()[-1]
    return find_spec(package) is not None if peer.startswith("PyPI") else r_has(package)


def available(peers: Iterable[str]) -> list[str]:
    """Those that this machine has, of names such as "PyPI mirt", "TAM" and "R mirt, MHRM"."""
    return [] if "--alone" in sys.argv else list(filter(_present, peers))


def _two_numbers(line: str) -> Outcome:
    return Outcome(*map(float, line.split()))


def by_peer(
    command: list, read: Callable[[str], Outcome] = _two_numbers, limit: float = LIMIT, **tables
) -> Outcome:
    """Run `command` in a folder with each of `tables` as a CSV file, and `read` the last line it prints."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            pd.DataFrame(table).to_csv(Path(folder, f"{name}.csv"), index=False)
        try:
            printed = subprocess.check_output(
                list(map(str, command)), cwd=folder, text=True, timeout=STARTING + limit
            )
        except subprocess.TimeoutExpired:
            return Outcome(limit)
    return read(printed.splitlines()[-1])


def verdict_cells(own: Outcome, peers: list[Outcome | None], digits: int = 2) -> list[str]:
    """Times, the ratio to the fastest peer, and the verdict. A peer that lacks the model is None."""
    cells = [duration(own.seconds), *(_cell(each, own.figure, digits) for each in peers)]
    if not any(peers):
        return cells + ["-", "-"] * bool(peers)
    fastest = min(filter(None, peers), key=lambda each: each.seconds)
    ratio, stopped = fastest.seconds / own.seconds, fastest.figure is None
    verdict = "met" if ratio >= TARGET else "undecided" if stopped else "missed"
    return [*cells, f"{'over ' * stopped}{ratio:.1f}x", f"{TARGET}x, {verdict}"]


def print_verdicts(title: str, peers: list[str], rows: list[list[str]]) -> None:
    print_table(title, ["ogive", *peers, *["Ratio", "Target"] * bool(peers)], rows)


def _cell(found: Outcome | None, own: float, digits: int) -> str:
    if found is None:
        return "-"
    if found.figure is None:
        return f"over {found.seconds} s"
    return f"{duration(found.seconds)} ({found.figure - own:+.{digits}f})"
