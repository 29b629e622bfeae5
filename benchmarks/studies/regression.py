"""Times latent regression and the two-level model on simulated data, beside TAM, R mirt and lme4.

PyPI mirt has neither: it regresses scores after a plain fit, and has no estimator for its multilevel models.
"""

import numpy as np
import pandas as pd

import ogive
from benchmarks.calibration.harness import Condition, answer, draw_items
from benchmarks.studies import FOLDER
from benchmarks.timing import timed
from benchmarks.verdicts import Outcome, available, by_peer, print_verdicts, verdict_cells

CASES = (
    ("rasch", 1, 5000, 30, ["TAM", "R mirt"]),
    ("2pl", 1, 5000, 30, ["TAM", "R mirt"]),
    ("rasch", 2, 1000, 15, ["R mirt", "lme4"]),
    ("2pl", 2, 1000, 15, ["R mirt"]),
)
"""The model, levels, persons and items, and the R packages that can fit it."""


def simulated(n_persons: int, n_items: int, levels: int) -> pd.DataFrame:
    random, school = np.random.default_rng(0), np.arange(n_persons) // 20
    x, w, residual = random.normal(size=(3, n_persons))
    theta = 0.5 * x - 0.3 * w + residual + 0.5 * (levels - 1) * random.normal(size=n_persons)[school]
    answers = answer(draw_items(Condition(n_persons, n_items), random), theta, random)
    return pd.DataFrame(answers.astype(int)).add_prefix("q").assign(x=x, w=w, school=school)


def row(
    model: str, levels: int, n_persons: int, n_items: int, able: list[str], peers: list[str]
) -> list[str]:
    table = simulated(n_persons, n_items, levels)
    data = ogive.read(table, items="q*", covariates=["x", "w"], cluster="school" if levels == 2 else None)
    own, fit = timed(lambda: ogive.fit(data, model, regression=["x", "w"], multilevel=levels == 2))
    found = [
        by_peer(["Rscript", FOLDER / "regression.R", name.split()[-1], model, levels], table=table)
        if name in able
        else None
        for name in peers
    ]
    name = f"{'Two-level ' * (levels == 2)}{fit.title}, {n_persons:,} x {n_items}"
    return [name, *verdict_cells(Outcome(own, fit.model.conditioning.coefficients["x"]), found, digits=3)]


def main() -> None:
    peers = available(["TAM", "R mirt", "lme4"])
    print_verdicts(
        "Latent regression on two covariates, on simulated data. In brackets is a peer's first coefficient "
        "less ogive's.",
        peers,
        [row(*case, peers) for case in CASES],
    )


if __name__ == "__main__":
    main()
