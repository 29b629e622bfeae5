"""Times the DINA model on simulated data, beside CDM and PyPI mirt at their default tolerances."""

import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import ogive
from benchmarks.__main__ import duration, print_table
from benchmarks.adaptive import timed
from benchmarks.timing import HERE

SIZES = (1000, 20, 3), (10_000, 30, 5), (500, 20, 8), (2000, 30, 8)
"""Persons, items and skills."""
TARGET, LIMIT = 3, 15


def simulated(n_persons: int, n_items: int, n_skills: int):
    """Answers and a Q-matrix. Each skill has an item of its own, and the skills are correlated."""
    random = np.random.default_rng(0)
    q = np.eye(n_skills, dtype=int)[np.arange(n_items) % n_skills]
    q[n_skills:] |= random.random((n_items - n_skills, n_skills)) < 1.2 / n_skills
    skills = random.normal(size=(n_persons, 1)) + random.normal(size=(n_persons, n_skills)) > -0.4
    guess, slip = random.uniform(0.05, 0.25, (2, n_items))
    chances = np.where(skills @ q.T == q.sum(axis=1), 1 - slip, guess)
    return (random.random(chances.shape) < chances).astype(int), q


def by_ogive(answers, q):
    with warnings.catch_warnings(action="ignore", category=ogive.DataWarning):
        seconds, fit = timed(lambda: ogive.fit(answers, "dina", q_matrix=q))
    return seconds, fit.loglik


def by_pypi_mirt(answers, q):
    from mirt import fit_cdm

    # By default it stops after 100 iterations, converged or not.
    fit = partial(fit_cdm, answers, q, max_iter=1000)
    first, (model, shares) = timed(fit, 1)
    seconds = first if first > 1 else timed(fit)[0]
    masters = model.attribute_patterns @ q.T == q.sum(axis=1)
    chances = np.where(masters, 1 - model.parameters["slip"], model.parameters["guess"]).T
    return seconds, np.log(
        np.exp(answers @ np.log(chances) + (1 - answers) @ np.log(1 - chances)) @ shares
    ).sum()


def by_cdm(answers, q):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "answers.csv"), Path(folder, "q.csv")]
        for file, table in zip(files, (answers, q), strict=True):
            np.savetxt(file, table, "%d", ",")
        try:
            printed = subprocess.check_output(["Rscript", HERE / "dina.R", *files], timeout=LIMIT)
        except subprocess.TimeoutExpired:
            return LIMIT, None
    found = json.loads(printed)
    return found["seconds"], found["loglik"]


def peers() -> dict:
    probe = ["Rscript", "-e", "find.package('CDM'); library(jsonlite)"]
    has_cdm = shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0
    known = {"CDM": has_cdm and by_cdm, "PyPI mirt": find_spec("mirt") and by_pypi_mirt}
    return {name: fit for name, fit in known.items() if fit}


def row(size: tuple[int, int, int], others: dict) -> list[str]:
    data = simulated(*size)
    (own, best), found = by_ogive(*data), [fit(*data) for fit in others.values()]
    cells = [
        f"over {LIMIT} s" if loglik is None else f"{duration(seconds)} ({loglik - best:+.2f})"
        for seconds, loglik in found
    ]
    if found:
        ratio = min(seconds for seconds, _ in found) / own
        cells += [f"{ratio:.1f}x", f"{TARGET}x, {'met' if ratio >= TARGET else 'missed'}"]
    return ["{:,} x {}, {} skills".format(*size), duration(own), *cells]


def main() -> None:
    others = {} if "--alone" in sys.argv else peers()
    print_table(
        "The DINA model on simulated data. In brackets is a peer's log-likelihood less ogive's.",
        ["ogive", *others, *["Ratio", "Target"] * bool(others)],
        [row(size, others) for size in SIZES],
    )


if __name__ == "__main__":
    main()
