"""Times latent regression and the two-level model on simulated data, beside TAM, R mirt and lme4.

PyPI mirt has neither: it regresses scores after a plain fit, and has no estimator for its multilevel models.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ogive
from benchmarks.__main__ import duration, print_table
from benchmarks.adaptive import timed
from benchmarks.calibration.harness import Condition, answer, draw_items
from benchmarks.timing import HERE

CASES = (
    ("rasch", 1, 5000, 30, ["TAM", "mirt"]),
    ("2pl", 1, 5000, 30, ["TAM", "mirt"]),
    ("rasch", 2, 1000, 15, ["mirt", "lme4"]),
    ("2pl", 2, 1000, 15, ["mirt"]),
)
"""The model, levels, persons and items, and the R packages that can fit it."""
PEERS = {"TAM": "TAM", "mirt": "R mirt", "lme4": "lme4"}
TARGET, LIMIT, STARTUP = 3, 11, 4
"""A peer that is stopped at the limit is credited with these seconds for starting R."""


def simulated(n_persons: int, n_items: int, levels: int) -> pd.DataFrame:
    random, school = np.random.default_rng(0), np.arange(n_persons) // 20
    x, w, residual = random.normal(size=(3, n_persons))
    theta = 0.5 * x - 0.3 * w + residual + 0.5 * (levels - 1) * random.normal(size=n_persons)[school]
    answers = answer(draw_items(Condition(n_persons, n_items), random), theta, random)
    return pd.DataFrame(answers.astype(int)).add_prefix("q").assign(x=x, w=w, school=school)


def by_peer(table: pd.DataFrame, package: str, model: str, levels: int) -> tuple[float, float | None]:
    """Seconds, and the coefficient of x if the peer finished."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "table.csv"), index=False)
        command = ["Rscript", HERE / "regression.R", file, package, model, str(levels)]
        try:
            seconds, coefficient = subprocess.check_output(command, timeout=LIMIT).split()[-2:]
        except subprocess.TimeoutExpired:
            return LIMIT - STARTUP, None
    return float(seconds), float(coefficient)


def has(package: str) -> bool:
    probe = ["Rscript", "-e", f"find.package('{package}')"]
    return bool(shutil.which("Rscript")) and subprocess.run(probe, capture_output=True).returncode == 0


def cell(seconds: float, coefficient: float | None) -> str:
    return f"over {seconds} s" if coefficient is None else f"{duration(seconds)} ({coefficient:.3f})"


def row(
    model: str, levels: int, n_persons: int, n_items: int, able: list[str], peers: list[str]
) -> list[str]:
    table = simulated(n_persons, n_items, levels)
    data = ogive.read(table, items="q*", covariates=["x", "w"], cluster="school" if levels == 2 else None)
    own, fit = timed(lambda: ogive.fit(data, model, regression=["x", "w"], multilevel=levels == 2))
    found = {package: by_peer(table, package, model, levels) for package in peers if package in able}
    cells = [cell(*found[package]) if package in found else "" for package in peers]
    if peers:
        ratio = min((seconds for seconds, _ in found.values()), default=np.nan) / own
        cells += (
            [f"{ratio:.1f}x", f"{TARGET}x, {'met' if ratio >= TARGET else 'missed'}"] if found else ["", ""]
        )
    name = f"{'Two-level ' * (levels == 2)}{fit.title}, {n_persons:,} x {n_items}"
    return [name, cell(own, fit.model.conditioning.coefficients["x"]), *cells]


def main() -> None:
    peers = [] if "--alone" in sys.argv else list(filter(has, PEERS))
    print_table(
        "Latent regression on two covariates, on simulated data. In brackets is the first coefficient.",
        ["ogive", *map(PEERS.get, peers), *["Ratio", "Target"] * bool(peers)],
        [row(*case, peers) for case in CASES],
    )


if __name__ == "__main__":
    main()
