"""Times fits from large Parquet files, with no option set, each in a process of its own."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from benchmarks.__main__ import duration, print_table
from benchmarks.timing import run
from benchmarks.worker import memory_mb

N_ITEMS, GROUP_ROWS = 60, 1_000_000
TARGET_SECONDS, TARGET_MB = {"2pl": 20, "3pl": 60}, 1000


def write(path: Path, model: str, n_persons: int, kind: str = "int8", text_ids: bool = False) -> Path:
    """Simulated answers, in row groups of the size that pandas and Arrow write."""
    random = np.random.default_rng(0)
    slopes, locations = random.uniform(0.8, 2.2, N_ITEMS), random.normal(size=N_ITEMS)
    floors = random.uniform(0.1, 0.25, N_ITEMS) * (model == "3pl")
    fields = [(f"q{j + 1}", pa.type_for_alias(kind)) for j in range(N_ITEMS)]
    schema = pa.schema([("id", pa.string() if text_ids else pa.int64()), *fields])
    with parquet.ParquetWriter(path, schema) as writer:
        for first in range(0, n_persons, GROUP_ROWS):
            theta = random.standard_normal(min(GROUP_ROWS, n_persons - first), np.float32)
            ids = pa.array(first + random.permutation(len(theta)))
            columns = [pc.binary_join_element_wise("P", ids.cast("string"), "-") if text_ids else ids]
            for a, b, c in zip(slopes.tolist(), locations.tolist(), floors.tolist(), strict=True):
                chances = c + (1 - c) / (1 + np.exp(a * (b - theta)))
                columns.append(pa.array(random.random(len(theta), np.float32) < chances).cast(kind))
            writer.write_table(pa.table(columns, schema=schema))
    return path


def time_one(model: str, path: str, scores: str) -> None:
    start = time.perf_counter()
    import ogive

    fit = ogive.fit(path, model)
    found = {"fit": time.perf_counter() - start, "passes": fit.passes, "converged": fit.converged}
    if scores:
        start = time.perf_counter()
        ogive.score(fit, out=scores)
        found["scores"] = time.perf_counter() - start
    print(json.dumps({**found, "memory": memory_mb("VmHWM")}))


def measure(model: str, path: Path, scores: str = "") -> dict:
    lines, trouble = run(
        [sys.executable, "-m", "benchmarks.streaming", "--one", model, str(path), scores], 150
    )
    if trouble or not lines[0]["converged"]:
        sys.exit(f"{model} on {path.name}: {trouble or 'not converged'}")
    return lines[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.streaming", description=__doc__)
    parser.add_argument("--persons", type=int, default=10_000_000)
    parser.add_argument("--alone", action="store_true", help="no effect: no peer reads in parts")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return time_one(*options.one)
    n, rows = options.persons, []
    cases = [
        ("2pl", n // 10, "int8", False),
        ("2pl", n, "int8", False),
        ("2pl", n, "int64", False),
        ("2pl", n, "bool", True),
        ("3pl", n // 10, "int8", False),
        ("3pl", n, "int8", False),
    ]
    with tempfile.TemporaryDirectory() as folder:
        smaller = {}
        for model, size, kind, text_ids in cases:
            path = write(Path(folder, "answers.parquet"), model, size, kind, text_ids)
            found = measure(model, path, str(Path(folder, "scores.parquet")) * text_ids)
            growth = found["fit"] / smaller.setdefault(model, found["fit"])
            met = found["fit"] < TARGET_SECONDS[model] and found["memory"] < TARGET_MB
            rows.append(
                [
                    f"{model.upper()}, {size:,} x {N_ITEMS}, {kind}{', text ids' * text_ids}",
                    duration(found["fit"]),
                    str(found["passes"]),
                    duration(found["scores"]) if text_ids else "-",
                    f"{found['memory']:.0f} MB",
                    f"{growth:.1f}x" if size == n and kind == "int8" else "-",
                    f"{TARGET_SECONDS[model]} s, 1 GB, {'met' if met else 'missed'}" if size == n else "-",
                ]
            )
    return print_table(
        "Simulated data in Parquet. Times include imports and reading, and memory is the whole process's.",
        ["Fit", "Passes", "Scores to Parquet", "Peak memory", "Over a tenth of the persons", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
