"""Times whole processes, from start to exit, on simulated CSV files."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.tables import duration, print_table, verdict
from benchmarks.timing import HERE, environment, installed
from benchmarks.truth import simulate
from benchmarks.workloads import Workload

OGIVE = [sys.executable, "-m", "ogive"]
SHORT = Workload("2PL", "2pl", 800, 8, target=1)
LONG = Workload("2PL", "2pl", 1_636, 170, target=1)
MOST_MEGABYTES = 5


def seconds(command: list[str], folder: str) -> float:
    # An installed package has its bytecode, whatever this shell says about writing it.
    settings = environment() | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=settings, check=True, capture_output=True)
    return time.perf_counter() - start


def against(value: float, limit: float | None, write=duration) -> list[str]:
    if limit is None:
        return [write(value), "-"]
    return [write(value), f"{write(limit)}, {verdict(value <= limit)}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each command (default: 5)")
    runs = parser.parse_args().runs
    commands = {
        "analyze": [*OGIVE, "analyze", "short.csv"],
        "numbers": [*OGIVE, "analyze", "short.csv", "--reports", "none", "--out", "numbers"],
        "fit": [*OGIVE, "fit", "short.csv"],
        "help": [*OGIVE, "--help"],
        "long": [*OGIVE, "analyze", "long.csv"],
    }
    if "R mirt" in installed(peers=True):
        commands["R"] = [shutil.which("Rscript"), str(HERE / "analysis.R"), "short.csv"]
    with tempfile.TemporaryDirectory() as folder:
        for name, workload in {"short": SHORT, "long": LONG}.items():
            answers = pd.DataFrame(simulate(workload)).add_prefix("item")
            answers.to_csv(Path(folder, f"{name}.csv"), index=False)
        # Taking turns spreads any other load evenly, and the first round only fills the caches.
        rounds = [{name: seconds(each, folder) for name, each in commands.items()} for _ in range(runs + 1)]
        size = Path(folder, "long-results", "report.html").stat().st_size / 1e6
    times = {name: statistics.median(each[name] for each in rounds[1:]) for name in commands}
    peer = times.get("R")
    rows = [
        *([["R mirt, numbers only, 800 x 8", *against(peer, None)]] if peer else []),
        ["`ogive analyze`, 800 x 8", *against(times["analyze"], peer)],
        ["`ogive analyze --reports none`, 800 x 8", *against(times["numbers"], None)],
        ["`ogive fit`, 800 x 8", *against(times["fit"], peer and 0.4 * peer)],
        ["`ogive --help`", *against(times["help"], 0.3)],
        ["`ogive analyze`, 1,636 x 170", *against(times["long"], 20)],
        ["Its report.html", *against(size, MOST_MEGABYTES, "{:.2g} MB".format)],
    ]
    print_table(f"Whole processes on simulated data, median of {runs}.", ["Measured", "Target"], rows)


if __name__ == "__main__":
    main()
