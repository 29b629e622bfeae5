"""Times bifactor and testlet models on simulated data, beside peers with their default settings."""

import sys

import numpy as np

import ogive
from benchmarks.studies import FOLDER
from benchmarks.studies.factors import Case
from benchmarks.timing import timed
from benchmarks.verdicts import Outcome, available, by_peer, print_verdicts, verdict_cells

PYPI_MIRT = """
import sys, time, numpy as np
from mirt import bfactor
answers, n = np.loadtxt("answers.csv", int, delimiter=",", skiprows=1), int(sys.argv[1])
start = time.perf_counter()
fit = bfactor(answers, np.arange(n).repeat(answers.shape[1] // n), compute_standard_errors=False)
print(time.perf_counter() - start, fit.log_likelihood)
"""
PEERS = {
    "PyPI mirt": [sys.executable, "-c", PYPI_MIRT],
    "R mirt": ["Rscript", FOLDER / "bifactor.R", "mirt"],
    "TAM": ["Rscript", FOLDER / "bifactor.R", "TAM"],
}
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
    return case.answers(general * theta[:, :1] + own * theta[:, specific + 1], random), specific


def by_ogive(case: Case, answers, specific) -> Outcome:
    data = ogive.read(answers)
    sets = {f"s{k}": np.array(data.items)[specific == k] for k in range(case.factors)}
    seconds, fit = timed(lambda: ogive.fit(answers, factors=ogive.Bifactor(sets, case.kind == "testlet")), 3)
    return Outcome(seconds, fit.loglik)


def row(case: Case, peers: list[str]) -> list[str]:
    answers, specific = simulated(case)
    able = PEERS if case.kind == "bifactor" and case.categories == 2 else ["R mirt"]
    found = [
        by_peer([*PEERS[name], case.factors, case.kind], answers=answers) if name in able else None
        for name in peers
    ]
    return [case.name, *verdict_cells(by_ogive(case, answers, specific), found)]


def main() -> None:
    peers = available(PEERS)
    print_verdicts(
        "Bifactor and testlet models on simulated data. In brackets is a peer's log-likelihood less ogive's.",
        peers,
        [row(case, peers) for case in CASES],
    )


if __name__ == "__main__":
    main()
