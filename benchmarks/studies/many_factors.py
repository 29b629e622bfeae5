"""Times five factors on data the size of a Big Five inventory: `python -m benchmarks many_factors`."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ogive
from benchmarks.tables import duration, print_table, verdict
from benchmarks.verdicts import Outcome, available, by_peer, print_verdicts, verdict_cells

SECONDS, LIMIT = 30, 22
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
PEERS = {
    "R mirt, MHRM": ["Rscript", "-e", R_MIRT.format(method="MHRM").strip()],
    "R mirt, QMCEM": ["Rscript", "-e", R_MIRT.format(method="QMCEM").strip()],
    "PyPI mirt, 7 nodes a factor": [sys.executable, "-c", PYPI_MIRT],
}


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


def main() -> None:
    source, table = answers()
    scales = {scale: [name for name in table if name[0] == scale] for scale in "ACENO"}
    rows, own = [], {}
    for name, factors in ("exploratory", 5), ("confirmatory", scales):
        start = time.perf_counter()
        fit = ogive.fit(table, factors=factors)
        own[name] = Outcome(time.perf_counter() - start, fit.loglik)
        fit.loadings()
        whole = time.perf_counter() - start
        met = verdict(whole < SECONDS and fit.integration_error < 1)
        cells = [duration(own[name].seconds), f"{fit.loglik:,.2f}", f"{fit.integration_error:.2f}"]
        rows.append([name, *cells, f"{duration(whole)} with SEs against {SECONDS} s, {met}"])
    print_table(
        f"Five factors on {source}: {len(table):,} persons, 25 graded items.",
        ["Time", "Log-likelihood", "Integration error", "Target"],
        rows,
    )
    if peers := available(PEERS):
        found = [by_peer(PEERS[name], limit=LIMIT, answers=table) for name in peers]
        print_verdicts(
            "The same beside peers. In brackets is a peer's own log-likelihood less ogive's.",
            peers,
            [["exploratory", *verdict_cells(own["exploratory"], found)]],
        )


if __name__ == "__main__":
    main()
