"""Times bifactor and testlet models on simulated data, beside peers with their default settings."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ogive
from benchmarks.__main__ import duration, print_table
from benchmarks.adaptive import timed
from benchmarks.timing import HERE, installed

TARGET = 3
LIMIT, STARTING = 6, 3
"""Seconds for a peer to fit, and to start before that."""
PYPI_MIRT = """
import sys, time, numpy as np
from mirt import bfactor
answers, n = np.loadtxt(sys.argv[1], int, delimiter=","), int(sys.argv[2])
start = time.perf_counter()
fit = bfactor(answers, np.arange(n).repeat(answers.shape[1] // n), compute_standard_errors=False)
print(time.perf_counter() - start, fit.log_likelihood)
"""
PEERS = {
    "PyPI mirt": [sys.executable, "-c", PYPI_MIRT],
    "R mirt": ["Rscript", HERE / "bifactor.R", "mirt"],
    "TAM": ["Rscript", HERE / "bifactor.R", "TAM"],
}


class Case(NamedTuple):
    kind: str
    persons: int
    factors: int
    items_each: int
    categories: int = 2


CASES = (
    Case("bifactor", 2000, 4, 6),
    Case("bifactor", 10_000, 8, 5),
    Case("bifactor", 2000, 4, 5, categories=5),
    Case("testlet", 2000, 6, 5),
)


def simulated(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """Answers, and each item's specific factor."""
    random = np.random.default_rng(0)
    specific = np.repeat(np.arange(case.factors), case.items_each)
    theta = random.standard_normal((case.persons, case.factors + 1))
    general = random.uniform(1, 2, len(specific))
    own = 0.8 * general if case.kind == "testlet" else random.uniform(0.8, 1.4, len(specific))
    lines = general * theta[:, :1] + own * theta[:, specific + 1] + random.uniform(-1, 1, len(specific))
    cuts = 1.2 * (np.arange(1, case.categories) - case.categories / 2)
    return np.digitize(lines + random.logistic(size=lines.shape), cuts), specific


def by_ogive(case: Case, answers, specific):
    data = ogive.read(answers)
    sets = {f"s{k}": np.array(data.items)[specific == k] for k in range(case.factors)}
    seconds, fit = timed(lambda: ogive.fit(answers, factors=ogive.Bifactor(sets, case.kind == "testlet")), 3)
    return seconds, fit.loglik


def by_peer(name: str, case: Case, answers):
    """Seconds and log-likelihood, or None if the peer lacks the model. Only R mirt has them all."""
    if name != "R mirt" and (case.kind == "testlet" or case.categories > 2):
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(file := Path(folder, "answers.csv"), answers, "%d", ",")
        command = [*PEERS[name], file, str(case.factors), case.kind]
        try:
            printed = subprocess.check_output(command, timeout=STARTING + LIMIT)
        except subprocess.TimeoutExpired:
            return LIMIT, None
    return tuple(map(float, printed.split()[-2:]))


def cell(found, best: float) -> str:
    if found is None:
        return "-"
    return f"over {LIMIT} s" if found[1] is None else f"{duration(found[0])} ({found[1] - best:+.2f})"


def row(case: Case, peers: list[str]) -> list[str]:
    answers, specific = simulated(case)
    (own, best), found = by_ogive(case, answers, specific), [by_peer(name, case, answers) for name in peers]
    cells = [cell(each, best) for each in found]
    if timings := [each for each in found if each]:
        seconds, loglik = min(timings, key=lambda each: each[0])
        ratio = seconds / own
        cells += [
            f"{'over ' * (loglik is None)}{ratio:.1f}x",
            f"{TARGET}x, {'met' if ratio >= TARGET else 'missed'}",
        ]
    name = "{}, {:,} persons, {} x {} items of {} categories".format(*case)
    return [name, duration(own), *cells, *["-", "-"] * bool(peers and not timings)]


def main() -> None:
    peers = [name for name in installed(peers="--alone" not in sys.argv) if name in PEERS]
    print_table(
        "Bifactor and testlet models on simulated data. In brackets is a peer's log-likelihood less ogive's.",
        ["ogive", *peers, *["Ratio", "Target"] * bool(peers)],
        [row(case, peers) for case in CASES],
    )


if __name__ == "__main__":
    main()
