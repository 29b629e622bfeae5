"""Times tests with far more items than persons, each in a process of its own, and beside theta-irt."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.isolation import isolated, measured
from benchmarks.studies import study_options
from benchmarks.tables import duration, print_table, verdict
from benchmarks.timing import timed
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


def time_one(name: str, model: str, path: str) -> dict:
    answers, found = np.load(path), {}

    if name == "theta":
        import theta

        found["fit"] = timed(lambda: np.asarray(theta.fit(answers, model.upper()).a), 1)[0]
    else:
        from ogive import fit, score

        found["fit"], fitted = timed(lambda: fit(answers, model), 1)
        found["errors"] = timed(lambda: fitted.items, 1)[0]
        found["scores"] = timed(lambda: score(fitted), 1)[0]
        found |= {"passes": fitted.passes, "converged": fitted.converged}
    return {**found, "memory": memory_mb("VmHWM")}


def beside_peer(own: float, path: Path) -> str:
    found = isolated(time_one, "theta", PEER_CASE[0], path, limit=PEER_SECONDS)
    if isinstance(found, str):
        return f"theta-irt: {found}"
    ratio = found["fit"] / own
    return f"{ratio:.0f}x theta-irt ({duration(found['fit'])}); {PEER_RATIO}x, {verdict(ratio >= PEER_RATIO)}"


def main() -> None:
    options, rows = study_options(__doc__, shrink=1), []
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            model, n_persons, n_items = case[0], case[1] // options.shrink, case[2] // options.shrink
            np.save(path := Path(folder, "answers.npy"), simulated(model, n_persons, n_items))
            found, target = measured(time_one, "ogive", model, path), "-"
            if case == LARGE_CASE:
                met = found["fit"] < TARGET_SECONDS and found["memory"] < TARGET_MB
                target = f"{TARGET_SECONDS} s and 2 GB, {verdict(met)}"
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


if __name__ == "__main__":
    main()
