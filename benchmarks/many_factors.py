"""Times five factors on data the size of a Big Five inventory: `python -m benchmarks many_factors`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ogive
from benchmarks.__main__ import duration, print_table
from benchmarks.timing import installed

SECONDS, RATIO, LIMIT = 30, 3, 25
R_MIRT = """
suppressMessages(library(mirt)); set.seed(1); x <- read.csv("answers.csv")
seconds <- system.time(fit <- mirt(x, 5, "graded", method = "{method}", verbose = FALSE))[["elapsed"]]
cat(seconds, logLik(fit))
"""
PYPI_MIRT = """
import time, mirt, pandas
x = pandas.read_csv("answers.csv")
x = (x - x.min()).fillna(-1).to_numpy(int)
start = time.perf_counter()
fit = mirt.fit_mirt(x, "GRM", n_factors=5, n_quadpts=7, compute_standard_errors=False)
print(time.perf_counter() - start, fit.log_likelihood)
"""
PEERS = [
    ("R mirt", "MHRM", ["Rscript", "-"], R_MIRT.format(method="MHRM")),
    ("R mirt", "QMCEM", ["Rscript", "-"], R_MIRT.format(method="QMCEM")),
    ("PyPI mirt", "7 nodes a factor", [sys.executable, "-"], PYPI_MIRT),
]
_START_UP = 3
"""Seconds of a peer's limit that are put down to loading it."""


def answers() -> tuple[str, pd.DataFrame]:
    """bfi.csv if OGIVE_REAL_DATA names its folder, and else simulated data of its shape."""
    path = Path(os.environ.get("OGIVE_REAL_DATA", "")) / "bfi.csv"
    if path.exists():
        return "bfi.csv", pd.read_csv(path).filter(regex=r"^[ACENO]\d$")
    random = np.random.default_rng(0)
    theta = random.multivariate_normal(np.zeros(5), 0.3 + 0.7 * np.eye(5), 2800)
    latent = theta.repeat(5, axis=1) * random.uniform(1, 2.2, 25) + random.logistic(size=(2800, 25))
    names = [f"{scale}{number}" for scale in "ACENO" for number in range(1, 6)]
    return "simulated data", pd.DataFrame(np.digitize(latent, np.linspace(-3, 2, 5)), columns=names)


def peer_row(name: str, command: list[str], code: str, folder: str, ours: float) -> list[str]:
    try:
        done = subprocess.run(command, input=code, capture_output=True, text=True, cwd=folder, timeout=LIMIT)
    except subprocess.TimeoutExpired:
        seconds, over, loglik = float(LIMIT - _START_UP), "over ", "-"
    else:
        if done.returncode:
            return [name, "failed", "-", "-", "-"]
        seconds, value = map(float, done.stdout.split()[-2:])
        over, loglik = "", f"{value:,.2f}"
    verdict = "met" if seconds / ours >= RATIO else "undecided" if over else "missed"
    return [
        name,
        over + duration(seconds),
        loglik,
        "-",
        f"{over}{seconds / ours:.1f}x against {RATIO}x, {verdict}",
    ]


def main() -> None:
    source, table = answers()
    scales = {scale: [name for name in table if name[0] == scale] for scale in "ACENO"}
    rows, times = [], {}
    for name, factors in ("exploratory", 5), ("confirmatory", scales):
        start = time.perf_counter()
        fit = ogive.fit(table, factors=factors)
        times[name] = time.perf_counter() - start
        fit.loadings()
        whole = time.perf_counter() - start
        met = "met" if whole < SECONDS and fit.integration_error < 1 else "missed"
        cells = [duration(times[name]), f"{fit.loglik:,.2f}", f"{fit.integration_error:.2f}"]
        rows.append([f"ogive, {name}", *cells, f"{duration(whole)} with SEs against {SECONDS} s, {met}"])
    present = installed(peers="--alone" not in sys.argv)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "answers.csv"), index=False)
        rows += [
            peer_row(f"{peer}, {method}", command, code, folder, times["exploratory"])
            for peer, method, command, code in PEERS
            if peer in present
        ]
    print_table(
        f"Five factors on {source}: {len(table):,} persons, 25 graded items. Peers explore.",
        ["Time", "Own log-likelihood", "Integration error", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
