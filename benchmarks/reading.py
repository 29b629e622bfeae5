"""Times `ogive.read` beside `pandas.read_csv` on simulated files, each call in a process of its own."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import ogive
from benchmarks.isolation import measured
from benchmarks.tables import duration, print_table, verdict
from benchmarks.worker import memory_mb

READERS = ("ogive", "pandas")


def answers(persons: int, items: int) -> np.ndarray:
    """(items, persons) Rasch responses."""
    random = np.random.default_rng(0)
    theta = random.normal(size=persons)
    return np.array([theta + random.logistic(size=persons) > b for b in np.linspace(-2, 2, items)], np.int8)


def wide(gaps: float) -> pa.Table:
    random = np.random.default_rng(1)
    columns = {
        f"q{j}": pa.array(item, mask=random.random(len(item)) < gaps)
        for j, item in enumerate(answers(1_000_000, 50), 1)
    }
    return pa.table({"id": np.arange(1, 1_000_001), **columns})


def long(times: bool) -> pa.Table:
    persons, items = 200_000, 50
    columns = {
        "id": np.repeat(np.arange(1, persons + 1), items),
        "item": pa.array([f"q{j}" for j in range(1, items + 1)]).take(np.tile(np.arange(items), persons)),
        "resp": answers(persons, items).T.ravel(),
    }
    if times:
        columns["rt"] = np.random.default_rng(1).lognormal(3, 1, persons * items).round(3)
    return pa.table(columns)


FILES = {
    "Wide CSV, 1,000,000 x 50": lambda: wide(gaps=0),
    "Wide CSV, 1,000,000 x 50, 10% empty": lambda: wide(gaps=0.1),
    "Long CSV, 10,000,000 rows": lambda: long(times=False),
    "Long CSV, 10,000,000 rows, with times": lambda: long(times=True),
}


def time_one(reader: str, path: str) -> dict:
    read = ogive.read if reader == "ogive" else pd.read_csv
    resident, start = memory_mb("VmRSS"), time.perf_counter()
    read(path)
    return {"seconds": time.perf_counter() - start, "memory": memory_mb("VmHWM") - resident}


def measure(path: Path, repeats: int) -> list[str]:
    calls = {reader: [] for reader in READERS}
    for reader in READERS * repeats:
        calls[reader].append(measured(time_one, reader, path))
    seconds, memory = (
        [np.median([call[key] for call in calls[reader]]) for reader in READERS]
        for key in ("seconds", "memory")
    )
    met = seconds[0] <= seconds[1] and memory[0] < memory[1]
    ratio = f"{seconds[1] / seconds[0]:.1f}x"
    return [*map(duration, seconds), ratio, *(f"{mb:.0f} MB" for mb in memory), verdict(met)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("names", nargs="*", help="run only files whose name contains one of these")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "responses.csv")
        for name, make in FILES.items():
            if any(part.lower() in name.lower() for part in options.names or [""]):
                csv.write_csv(make(), path, csv.WriteOptions(quoting_style="none"))
                rows.append([name, *measure(path, options.repeats)])
    print_table(
        f"Simulated data, pandas {pd.__version__}. Median first call, and peak memory above imports. "
        "The target is no more time and less memory than pandas.",
        [*READERS, "Ratio", "ogive memory", "pandas memory", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
