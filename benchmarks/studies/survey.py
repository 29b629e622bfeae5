"""A survey of simulated tables: `python -m benchmarks survey`.

Half the tables have equal slopes, and half an SD of log a of 0.5. Times include starting the workers.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ogive

TABLES, PERSONS, ITEMS, SPREAD = 200, 2_000, 30, 0.5


def write_tables(folder):
    """Gives each table's true SD of log a."""
    rng, truth = np.random.default_rng(0), {}
    for number in range(TABLES):
        log_a = rng.normal(0.2, SPREAD * (number % 2), ITEMS)
        items = pd.DataFrame({"a": np.exp(log_a), "b": rng.normal(size=ITEMS)}).rename(index="item{}".format)
        name = f"table{number:03}.csv"
        ogive.simulate(ogive.Model.from_items(items), PERSONS, number).to_csv(folder / name, index=False)
        truth[name] = log_a.std(ddof=1)
    return pd.Series(truth)


def main():
    with tempfile.TemporaryDirectory() as name:
        truth, results = write_tables(Path(name)), Path(name) / "survey.jsonl"
        print(f"| {TABLES} tables of {PERSONS:,} x {ITEMS} | Seconds | Tables a second |\n|---|--:|--:|")
        runs = {
            "One worker": {"workers": 1},
            "Every core": {"results": results},
            "Resumed when done": {"results": results},
        }
        for label, options in runs.items():
            start = time.perf_counter()
            table = ogive.survey(name, **options)
            seconds = time.perf_counter() - start
            print(f"| {label} | {seconds:.2f} | {TABLES / seconds:,.0f} |", flush=True)
    varied = truth > 1e-9
    right = (table["best"] == np.where(varied, "2pl", "rasch")).mean()
    error = (table["sd_log_a"] - truth)[varied].abs().median()
    print(f"\nBIC prefers the true model in {right:.0%}. Median error of the SD of log a: {error:.3f}")
    print(f"Median SD of log a where the slopes are equal: {table['sd_log_a'][~varied].median():.3f}")


if __name__ == "__main__":
    main()
