"""Times fits to simulated item banks, reading included, each in a process of its own.

`--sources 2` also reads the largest from a long Parquet file.
"""

import tempfile
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy.sparse import load_npz, save_npz

from benchmarks.banks import simulated_bank
from benchmarks.isolation import measured
from benchmarks.studies import study_options
from benchmarks.tables import duration, print_table, verdict
from benchmarks.worker import memory_mb

LENGTH, TARGET_RATIO, TARGET_SECONDS, TARGET_MB = 50, 20, 60, 2000


def write(path: Path, n_persons: int, n_items: int, design: str = "even") -> Path:
    """A sparse array, or by its suffix a long Parquet file with text ids."""
    answers = simulated_bank(n_persons, n_items, LENGTH, design).answers
    if path.suffix == ".npz":
        save_npz(path, answers, compressed=False)
        return path
    names = pa.array([f"q{item}" for item in range(n_items)])
    schema = pa.schema([("id", pa.string()), ("item", pa.string()), ("resp", pa.int8())])
    with parquet.ParquetWriter(path, schema) as writer:
        for first in range(0, n_persons, 20_000):
            own = answers[first : first + 20_000].tocoo()
            ids = pa.array([f"learner{first + row}" for row in range(own.shape[0])])
            writer.write_table(pa.table([ids.take(own.row), names.take(own.col), own.data], schema=schema))
    return path


def time_ogive(path: str, task: str = "fit") -> dict:
    source = load_npz(path) if path.endswith(".npz") else path
    import ogive

    import_module("pandas")
    for _ in range(4 if task == "warm" else 1):
        start = time.perf_counter()
        fit = ogive.fit(source, "2pl")
    found = {"fit": time.perf_counter() - start, "memory": memory_mb("VmHWM"), "converged": fit.converged}
    if task == "all":
        for name, step in {"errors": lambda: fit.items, "scores": lambda: ogive.score(fit)}.items():
            start = time.perf_counter()
            step()
            found[name] = time.perf_counter() - start
    return found | {"passes": fit.estimation.solution.passes, "in_all": memory_mb("VmHWM")}


def time_theta(path: str) -> dict:
    theta, answers = import_module("theta"), load_npz(path).tocoo()
    table = np.full(answers.shape, np.nan, np.float32)
    table[answers.row, answers.col] = answers.data
    for _ in range(2):
        start = time.perf_counter()
        np.asarray(theta.fit(table, "2PL").a)
    return {"fit": time.perf_counter() - start, "memory": memory_mb("VmHWM"), "converged": True}


def row(name: str, found: dict, target: str = "-", met: bool | None = None) -> list[str]:
    judged = target if met is None else f"{target}, {verdict(met)}"
    return [
        name,
        duration(found["fit"]),
        str(found.get("passes", "-")),
        f"{found['memory']:,.0f} MB",
        judged,
    ]


def against_peer(folder: Path, alone: bool) -> list[list[str]]:
    name, path = "20,000 x 1,000, 5% observed, warm", write(folder / "small.npz", 20_000, 1_000)
    own = measured(time_ogive, path, "warm")
    if alone or not find_spec("theta"):
        return [row(name, own)]
    peer = measured(time_theta, path)
    ratio = peer["fit"] / own["fit"]
    judged = f"{ratio:.1f}x theta-irt of {TARGET_RATIO}x", ratio >= TARGET_RATIO
    return [row(name, own, *judged), row("The same by theta-irt", peer)]


def main() -> None:
    options = study_options(__doc__, persons=1_000_000, sources=1)
    n, tenth, n_items = options.persons, options.persons // 10, max(options.persons // 100, 1_000)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = against_peer(folder, options.alone)
        whole = measured(time_ogive, write(folder / "whole.npz", n, n_items), "all")
        sources = {"a sparse array": whole}
        if options.sources > 1:
            sources["long Parquet"] = measured(time_ogive, write(folder / "whole.parquet", n, n_items))
        for source, found in sources.items():
            met = found["fit"] < TARGET_SECONDS and found["memory"] < TARGET_MB
            target = f"{TARGET_SECONDS} s and {TARGET_MB:,} MB"
            rows.append(row(f"{n:,} x {n_items:,}, from {source}", found, target, met))
        part = measured(time_ogive, write(folder / "part.npz", tenth, n_items))
        growth = whole["fit"] / part["fit"]
        judged = f"ten times the persons cost {growth:.1f}x of 11x", growth <= 11
        rows.append(row(f"{tenth:,} x {n_items:,}", part, *judged))
        for design in "uneven", "adaptive":
            found = measured(time_ogive, write(folder / "part.npz", tenth // 5, n_items // 5, design))
            rows.append(row(f"{tenth // 5:,} x {n_items // 5:,}, {design}", found))
    print_table(
        f"The 2PL on simulated banks, about {LENGTH} answers a person. Memory is the whole process's peak.",
        ["Reading and fitting", "Passes", "Peak memory", "Target"],
        rows,
    )
    print(
        f"\nAt {n:,} persons, standard errors then take {duration(whole['errors'])} and scores "
        f"{duration(whole['scores'])}, with a peak of {whole['in_all']:,.0f} MB."
    )


if __name__ == "__main__":
    main()
