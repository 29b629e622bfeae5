"""Times the DINA model on simulated data, beside CDM and PyPI mirt at their default tolerances."""

import warnings
from functools import partial

import numpy as np

import ogive
from benchmarks.studies import FOLDER
from benchmarks.timing import timed
from benchmarks.verdicts import Outcome, available, by_peer, print_verdicts, verdict_cells

SIZES = (1000, 20, 3), (10_000, 30, 5), (500, 20, 8), (2000, 30, 8)
"""Persons, items and skills."""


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
    return Outcome(seconds, fit.loglik)


def by_pypi_mirt(answers, q):
    from mirt import fit_cdm

    # By default it stops after 100 iterations, converged or not.
    fit = partial(fit_cdm, answers, q, max_iter=1000)
    first, (model, shares) = timed(fit, 1)
    seconds = first if first > 1 else timed(fit)[0]
    masters = model.attribute_patterns @ q.T == q.sum(axis=1)
    chances = np.where(masters, 1 - model.parameters["slip"], model.parameters["guess"]).T
    likelihoods = np.exp(answers @ np.log(chances) + (1 - answers) @ np.log(1 - chances)) @ shares
    return Outcome(seconds, np.log(likelihoods).sum())


def by_cdm(answers, q):
    return by_peer(["Rscript", FOLDER / "dina.R"], limit=12, answers=answers, q=q)


PEERS = {"CDM": by_cdm, "PyPI mirt": by_pypi_mirt}


def row(size: tuple[int, int, int], peers: list[str]) -> list[str]:
    data = simulated(*size)
    found = [PEERS[name](*data) for name in peers]
    return ["{:,} x {}, {} skills".format(*size), *verdict_cells(by_ogive(*data), found)]


def main() -> None:
    peers = available(PEERS)
    print_verdicts(
        "The DINA model on simulated data. In brackets is a peer's log-likelihood less ogive's.",
        peers,
        [row(size, peers) for size in SIZES],
    )


if __name__ == "__main__":
    main()
