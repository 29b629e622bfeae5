"""Times fits from large Parquet files, with no option set, each in a process of its own."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from benchmarks.isolation import measured
from benchmarks.studies import study_options
from benchmarks.tables import duration, print_table, verdict
from benchmarks.worker import memory_mb

N_ITEMS, GROUP_ROWS = 60, 1_000_000
KINDS = ("int8", False), ("int64", False), ("bool", True)
"""Types of column, and whether ids are text. `--kinds 3` times them all."""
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


def time_one(model: str, path: str, scores: str) -> dict:
    start = time.perf_counter()
    import ogive

    fit = ogive.fit(path, model)
    found = {"fit": time.perf_counter() - start, "passes": fit.passes, "converged": fit.converged}
    if scores:
        start = time.perf_counter()
        ogive.score(fit, out=scores)
        found["scores"] = time.perf_counter() - start
    return {**found, "memory": memory_mb("VmHWM")}


def main() -> None:
    options = study_options(__doc__, persons=10_000_000, kinds=1)
    n, rows = options.persons, []
    cases = [
        ("2pl", n // 10, "int8", False),
        *(("2pl", n, *kind) for kind in KINDS[: options.kinds]),
        ("3pl", n // 10, "int8", False),
        ("3pl", n, "int8", False),
    ]
    with tempfile.TemporaryDirectory() as folder:
        smaller = {}
        for model, size, kind, text_ids in cases:
            path = write(Path(folder, "answers.parquet"), model, size, kind, text_ids)
            scored = model == "2pl" and size == n
            found = measured(time_one, model, path, str(Path(folder, "scores.parquet")) * scored)
            growth = found["fit"] / smaller.setdefault(model, found["fit"])
            met = found["fit"] < TARGET_SECONDS[model] and found["memory"] < TARGET_MB
            rows.append(
                [
                    f"{model.upper()}, {size:,} x {N_ITEMS}, {kind}{', text ids' * text_ids}",
                    duration(found["fit"]),
                    str(found["passes"]),
                    duration(found["scores"]) if scored else "-",
                    f"{found['memory']:.0f} MB",
                    f"{growth:.1f}x" if size == n and kind == "int8" else "-",
                    f"{TARGET_SECONDS[model]} s, 1 GB, {verdict(met)}" if size == n else "-",
                ]
            )
    print_table(
        "Simulated data in Parquet. Times include imports and reading, and memory is the whole process's.",
        ["Fit", "Passes", "Scores to Parquet", "Peak memory", "Over a tenth of the persons", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
