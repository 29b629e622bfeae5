"""How often the 95% intervals of a two-level regression cover the truth, and the size of its test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import ogive
from benchmarks.calibration.harness import Condition, answer, draw_items, generator, rejects, tabulate

EFFECTS = pd.Series({"of_person": 0.4, "of_cluster": 0.3})


@dataclass(frozen=True)
class Clustered(Condition):
    clusters: int = 50
    icc: float = 0.2
    uneven: bool = False

    def __str__(self) -> str:
        return f"{super().__str__()}, {self.clusters} {'uneven ' * self.uneven}clusters, ICC {self.icc:g}"


CONDITIONS = (
    Clustered(600, 10, clusters=40),
    Clustered(600, 10, clusters=300, icc=0.4),
    Clustered(800, 12, missing=0.3, clusters=50, icc=0.15, uneven=True),
    Clustered(500, 6, categories=4, clusters=20, icc=0.05),
)
NO_EFFECT = (Clustered(600, 10, clusters=40, icc=0),)


def sample(condition, seed):
    random, n = generator(condition, seed), condition.persons
    school = np.arange(n) % condition.clusters
    if condition.uneven:
        school = np.r_[school[:100], random.binomial(1, 0.5, n - 100) * 10 + random.geometric(0.08, n - 100)]
        school %= condition.clusters
    of_cluster, effects = random.normal(size=(2, condition.clusters))[:, school]
    columns = pd.DataFrame({"of_person": random.normal(size=n), "of_cluster": of_cluster})
    theta = columns @ EFFECTS + np.sqrt(condition.icc / (1 - condition.icc)) * effects + random.normal(size=n)
    answers = answer(draw_items(condition, random), theta.to_numpy(), random, condition.missing)
    table = pd.DataFrame(answers).add_prefix("item").assign(**columns, school=school)
    return ogive.read(table, cluster="school", covariates=EFFECTS.index)


def coverage(condition, seed):
    fit = ogive.fit(sample(condition, seed), multilevel=True, regression=list(EFFECTS.index))
    (lower, upper), found = fit.icc_interval(), fit.coefficients
    covered = EFFECTS.between(found["lower"], found["upper"])
    return {
        "Mean ICC": fit.icc,
        "ICC covered": lower <= condition.icc <= upper,
        "Person's covariate": covered["of_person"],
        "Cluster's covariate": covered["of_cluster"],
    }


def size(condition, seed):
    fit = ogive.fit(sample(condition, seed), regression=list(EFFECTS.index))
    return {"Rejected": rejects(ogive.compare(fit, fit.refit(multilevel=True))["p"])}


def main(replications=400):
    print("\nThe intraclass correlation and the coverage of 95% intervals (%).")
    tabulate(coverage, replications, CONDITIONS)
    print("\nThe test of no variance between clusters, where there is none (%).")
    tabulate(size, replications, NO_EFFECT)
