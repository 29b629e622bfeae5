"""How often M2, C2 and LD X2 reject the true model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import ogive
from benchmarks.calibration.harness import (
    CONDITIONS,
    Condition,
    answer,
    draw_items,
    generator,
    rejects,
    tabulate,
)


@dataclass(frozen=True)
class Variant(Condition):
    twist: str = ""

    def __str__(self):
        return f"{super().__str__()}, {self.twist}"


MORE = (
    Condition(300, 60, effort=0.25),
    Variant(3_000, 36, effort=0.5, twist="booklets"),
    Variant(1_000, 15, twist="Rasch"),
    Variant(2_000, 15, effort=0.5, twist="3PL"),
    Variant(1_000, 12, missing=0.3, effort=0.5, twist="two groups"),
    Variant(1_600, 170, effort=0.15, twist="reduced form"),
)


def fitted(condition, seed):
    random, twist = generator(condition, seed), getattr(condition, "twist", "")
    truth, theta = draw_items(condition, random), random.normal(size=condition.persons)
    person, item = np.arange(condition.persons), np.arange(condition.items)
    match twist:
        case "Rasch":
            return ogive.fit(answer(replace(truth, a=np.ones(len(item)), sd=1.5), theta, random), "rasch")
        case "3PL":
            truth = replace(truth, c=random.uniform(0.1, 0.3, len(item)))
            return ogive.fit(answer(truth, theta, random), "3pl")
        case "booklets":
            # Six blocks of items, of which each person gets two neighbours.
            return ogive.fit(np.where((item - person[:, None]) % 6 < 2, answer(truth, theta, random), np.nan))
        case "two groups":
            data = answer(truth, np.where(person % 2, 0.5 + 1.2 * theta, theta), random, condition.missing)
            return ogive.fit(ogive.read(pd.DataFrame(data).add_prefix("q").assign(g=person % 2), group="g"))
        case _:
            return ogive.fit(answer(truth, theta, random, condition.missing))


def study(condition, seed):
    fit = fitted(condition, seed)
    overall, pairs = ogive.m2(fit), ogive.local_dependence(fit)
    return {
        "M2 or C2 rejects": rejects(overall.p),
        "Statistic, % of df": overall.stat / overall.df,
        "LD X2 rejects": rejects(pairs["p"]),
        "Any pair, adjusted": rejects(pairs["p_adjusted"].min()),
    }


def main():
    tabulate(study, replications=1000, conditions=CONDITIONS + MORE)
