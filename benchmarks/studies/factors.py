"""Times exploratory and confirmatory models on simulated data, beside peers with their default settings."""

import json
import multiprocessing
import time
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

import ogive
from benchmarks.studies import FOLDER
from benchmarks.timing import timed
from benchmarks.verdicts import LIMIT, STARTING, Outcome, available, by_peer, print_verdicts, verdict_cells


class Case(NamedTuple):
    kind: str
    persons: int
    factors: int
    items_each: int
    categories: int = 2

    @property
    def name(self) -> str:
        return "{}, {:,} persons, {} x {} items of {} categories".format(*self)

    def answers(self, lines: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """To graded items whose logits are near `lines`."""
        cuts = 1.2 * (np.arange(1, self.categories) - self.categories / 2)
        return np.digitize(
            lines + random.uniform(-1, 1, lines.shape[1]) + random.logistic(size=lines.shape), cuts
        )


CASES = (
    Case("exploratory", 2000, 2, 10),
    Case("confirmatory", 2000, 2, 10),
    Case("confirmatory", 2000, 2, 8, categories=5),
    Case("confirmatory", 2000, 3, 7),
)


def simulated(case: Case) -> np.ndarray:
    random, size = np.random.default_rng(0), case.factors * case.items_each
    theta = random.multivariate_normal(np.zeros(case.factors), 0.4 + 0.6 * np.eye(case.factors), case.persons)
    return case.answers(np.repeat(theta, case.items_each, axis=1) * random.uniform(1, 2, size), random)


def log_likelihood(answers, chances, covariance) -> float:
    """On one fine grid for every contender. `chances` gives (nodes, items, categories) or those of a 1."""
    size = len(covariance)
    z = np.reshape(np.meshgrid(*[np.linspace(-6, 6, 37)] * size), (size, -1)).T
    z = z[(z**2).sum(axis=1) <= 36]
    table = chances(z @ np.linalg.cholesky(covariance).T)
    table = np.dstack([1 - table, table]) if table.ndim == 2 else table
    logs, prior = np.log(table.clip(1e-300)).reshape(len(z), -1).T, -(z**2).sum(axis=1) / 2
    chosen = np.eye(table.shape[2])[answers].reshape(len(answers), -1)
    total = sum(logsumexp(block @ logs + prior, axis=1).sum() for block in np.array_split(chosen, 10))
    return total - len(answers) * logsumexp(prior)


def by_ogive(case: Case, answers):
    names = np.reshape(ogive.read(answers).items, (case.factors, -1))
    factors = case.factors if case.kind == "exploratory" else {f"f{k}": own for k, own in enumerate(names)}
    seconds, fit = timed(lambda: ogive.fit(answers, factors=factors), 3)
    return Outcome(seconds, log_likelihood(answers, fit.model.category_probabilities, fit.factor_correlation))


def _pypi_fit(case: Case, answers):
    from mirt import fit_mirt

    names, each = [f"F{k}" for k in range(case.factors)], case.items_each
    lines = [f"{name} = {k * each + 1}-{(k + 1) * each}" for k, name in enumerate(names)]
    spec = "\n".join([*lines, f"COV = {'*'.join(names)}"])
    asked = {"n_factors": case.factors} if case.kind == "exploratory" else {"spec": spec}
    started = time.perf_counter()
    fit = fit_mirt(answers, "GRM" if case.categories > 2 else "2PL", compute_standard_errors=False, **asked)
    covariance = np.eye(case.factors) if fit.latent_covariance is None else fit.latent_covariance
    return time.perf_counter() - started, log_likelihood(answers, fit.model.probability, covariance)


def by_pypi_mirt(case: Case, answers):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return Outcome(*pool.apply_async(_pypi_fit, (case, answers)).get(STARTING + LIMIT))
        except multiprocessing.TimeoutError:
            return Outcome(LIMIT)


def by_r(package: str, case: Case, answers):
    def read(line: str) -> Outcome:
        found = json.loads(line)

        def chances(theta):
            above = expit((theta @ np.transpose(found["slopes"]))[:, :, None] + found["intercepts"])
            return -np.diff(above, prepend=1, append=0)

        return Outcome(found["seconds"], log_likelihood(answers, chances, found["covariance"]))

    if package == "TAM" and case.categories > 2:
        return None
    return by_peer(["Rscript", FOLDER / "factors.R", package, case.factors, case.kind], read, answers=answers)


def row(case: Case, peers: list[str]) -> list[str]:
    answers = simulated(case)
    found = [
        by_pypi_mirt(case, answers) if name == "PyPI mirt" else by_r(name.split()[-1], case, answers)
        for name in peers
    ]
    return [case.name, *verdict_cells(by_ogive(case, answers), found)]


def main() -> None:
    peers = available(["PyPI mirt", "R mirt", "TAM"])
    print_verdicts(
        "Several factors on simulated data. In brackets is the log-likelihood of a peer's estimates less "
        "that of ogive's, on one fine grid.",
        peers,
        [row(case, peers) for case in CASES],
    )


if __name__ == "__main__":
    main()
