"""Times tests with far more items than persons, each in a process of its own, and beside theta-irt."""

import argparse
import json
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.__main__ import duration, print_table
from benchmarks.timing import run
from benchmarks.worker import memory_mb

CASES = [
    ("2pl", 500, 5_000),
    ("3pl", 500, 5_000),
    ("rasch", 5_000, 28_000),
    ("2pl", 5_000, 28_000),
]
PEER_CASE, PEER_RATIO, PEER_SECONDS = CASES[0], 20, 60
LARGE_CASE, TARGET_SECONDS, TARGET_MB = CASES[-1], 60, 2000


def simulated(model: str, n_persons: int, n_items: int) -> np.ndarray:
    random = np.random.default_rng(0)
    a, b = random.lognormal(0.2, 0.3, n_items) ** (model != "rasch"), random.normal(size=n_items)
    floor, answers = 0.2 * (model == "3pl"), np.empty((n_persons, n_items), np.int8)
    for row, theta in zip(answers, random.normal(size=n_persons), strict=True):
        row[:] = random.random(n_items) < floor + (1 - floor) / (1 + np.exp(a * (b - theta)))
    return answers


def time_one(name: str, model: str, path: str) -> None:
    answers, found = np.load(path), {}

    def timed(step: str, call):
        start = time.perf_counter()
        result = call()
        found[step] = time.perf_counter() - start
        return result

    if name == "theta":
        import theta

        timed("fit", lambda: np.asarray(theta.fit(answers, model.upper()).a))
    else:
        from ogive import fit, score

        fitted = timed("fit", lambda: fit(answers, model))
        timed("errors", lambda: fitted.items)
        timed("scores", lambda: score(fitted))
        found |= {"passes": fitted.passes, "converged": fitted.converged}
    print(json.dumps({**found, "memory": memory_mb("VmHWM")}))


def measure(name: str, model: str, path: Path, limit: float) -> tuple[list[dict], str | None]:
    return run([sys.executable, "-m", "benchmarks.wide", "--one", name, model, str(path)], limit)


def beside_peer(own: float, path: Path) -> str:
    lines, trouble = measure("theta", PEER_CASE[0], path, PEER_SECONDS)
    if trouble:
        return f"theta-irt: {trouble}"
    ratio, verdict = lines[0]["fit"] / own, "met" if lines[0]["fit"] >= PEER_RATIO * own else "missed"
    return f"{ratio:.0f}x theta-irt ({duration(lines[0]['fit'])}); {PEER_RATIO}x, {verdict}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.wide", description=__doc__)
    parser.add_argument("--alone", action="store_true", help="time ogive without theta-irt")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return time_one(*options.one)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            model, n_persons, n_items = case
            np.save(path := Path(folder, "answers.npy"), simulated(*case))
            lines, trouble = measure("ogive", model, path, 150)
            if trouble or not lines[0]["converged"]:
                sys.exit(f"{case}: {trouble or 'not converged'}")
            found, target = lines[0], "-"
            if case == LARGE_CASE:
                met = found["fit"] < TARGET_SECONDS and found["memory"] < TARGET_MB
                target = f"{TARGET_SECONDS} s and 2 GB, {'met' if met else 'missed'}"
            elif case == PEER_CASE and not options.alone and find_spec("theta"):
                target = beside_peer(found["fit"], path)
            title = f"{model.upper().replace('RASCH', 'Rasch')}, {n_persons:,} x {n_items:,}"
            times = (duration(found[step]) for step in ("fit", "errors", "scores"))
            rows.append([title, *times, str(found["passes"]), f"{found['memory']:,.0f} MB", target])
    print_table(
        "Simulated complete answers. Times are of first calls, and peak memory is the whole process's.",
        ["Fit", "Standard errors", "Scores", "Passes", "Peak memory", "Target"],
        rows,
    )
    return None


if __name__ == "__main__":
    main()
