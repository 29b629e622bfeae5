"""Simulated inputs that take no shortcut: a skewed trait, unequal categories, scattered gaps, text ids."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import ogive

MISSING, GUESSING, N_FACTORS = 0.1, 0.15, 2


class Inputs:
    """What a timed call may name. Fits and models are made anew for each call, as they cache results."""

    def __init__(self, n_persons: int, n_items: int, folder: Path) -> None:
        self.n, self.names, self.folder = n_persons, [f"q{j}" for j in range(n_items)], folder
        self.random = random = np.random.default_rng(0)
        school, age = random.integers(n_persons // 20, size=n_persons), random.normal(size=n_persons)
        self.groups = (random.random(n_persons) < 0.4).astype(int)
        self.theta = (random.gamma(4, size=n_persons) - 4) / 2.2 + 0.3 * (age + np.sin(school) - self.groups)
        self.persons = pd.DataFrame({"sex": np.array(["m", "f"])[self.groups], "school": school, "age": age})
        self.persons.index = pd.Index([f"P-{each:08x}" for each in random.permutation(n_persons)], name="id")
        self.sets = {f"part{k}": self.names[k::N_FACTORS] for k in range(N_FACTORS)}

    def _drawn(self, theta: np.ndarray, most: int = 2, guessing: float = 0.0) -> pd.DataFrame:
        """Graded answers to items that have from 2 to `most` categories."""
        random, shape = self.random, (self.n, len(self.names))
        a, b = random.lognormal(0.2, 0.3, shape[1]), random.normal(0, 0.8, shape[1])
        steps, latent = 1 + np.arange(shape[1]) % (most - 1), theta + random.logistic(size=shape) / a
        scores = np.ceil((latent - b) / random.uniform(0.5, 1.1, shape[1]) + (steps - 1) / 2).clip(0, steps)
        scores[random.random(shape) < guessing] = 1
        scores[random.random(shape) < MISSING] = np.nan
        return pd.DataFrame(scores, self.persons.index, self.names)

    def _written(self, table: pd.DataFrame, name: str) -> str:
        table.to_csv(self.folder / name, float_format="%g")
        return str(self.folder / name)

    @cached_property
    def answers(self):
        return self._drawn(self.theta[:, None], guessing=GUESSING / 3)

    @cached_property
    def exam(self):
        return self._drawn(self.theta[:, None], guessing=GUESSING)

    @cached_property
    def ratings(self):
        return self._drawn(self.theta[:, None], most=6)

    @cached_property
    def parts(self):
        own = self.random.normal(0, 0.8, (self.n, N_FACTORS))
        return self._drawn(self.theta[:, None] + own[:, np.arange(len(self.names)) % N_FACTORS])

    @cached_property
    def halves(self):
        return self.answers[::2], self.answers[1::2]

    @cached_property
    def grouped(self):
        harder = np.outer(self.groups, np.arange(len(self.names)) % 6 == 0)
        return ogive.read(self._drawn(self.theta[:, None] - harder).join(self.persons["sex"]), group="sex")

    @cached_property
    def nested(self):
        table = self.answers.join(self.persons[["school", "age"]])
        return ogive.read(table, cluster="school", covariates=["age"])

    @cached_property
    def csv(self):
        return self._written(self.answers, "answers.csv")

    @cached_property
    def grouped_csv(self):
        return self._written(self.answers.join(self.persons["sex"]), "grouped.csv")

    @cached_property
    def long_csv(self):
        rows = self.answers.melt(var_name="item", value_name="resp", ignore_index=False)
        return self._written(rows.dropna(), "long.csv")

    @cached_property
    def saved(self):
        self.model.save(self.folder / "model.json")
        return str(self.folder / "model.json")

    @cached_property
    def saved_half(self):
        self.new.save(self.folder / "half.json")
        return str(self.folder / "half.json")

    @cached_property
    def scores(self):
        return ogive.score(self.fitted)

    @property
    def fitted(self):
        return ogive.fit(self.answers)

    @property
    def graded(self):
        return ogive.fit(self.ratings)

    @property
    def rasch(self):
        return ogive.fit(self.answers, "rasch")

    @property
    def model(self):
        return self.fitted.model

    @property
    def new(self):
        return ogive.fit(self.halves[0]).model

    @cached_property
    def nominal(self):
        return ogive.fit(self.ratings, "nominal")

    @property
    def guessed(self):
        return ogive.fit(self.exam, "3pl")

    @property
    def clustered(self):
        return ogive.fit(self.nested)

    @cached_property
    def skilled(self):
        return ogive.fit(self.parts, "dina", q_matrix=self.sets)

    @cached_property
    def linked(self):
        return ogive.link(self.new, self.model)

    @cached_property
    def equated(self):
        return ogive.equate(self.new, self.model)

    @cached_property
    def dif_found(self):
        return ogive.dif_analysis(self.grouped, method="mh")

    @cached_property
    def adaptive_tests(self):
        return ogive.simulate_adaptive(self.model, self.n, max_items=6)

    @cached_property
    def planned(self):
        return ogive.plan(self.model, [100, 200], 20)

    @cached_property
    def shortened(self):
        return ogive.short_form(self.model, 6)

    @cached_property
    def surveyed(self):
        return ogive.survey([self.csv, self.long_csv], workers=1)

    @cached_property
    def peer(self):
        import mirt

        return mirt.fit_mirt(self.codes, compute_standard_errors=False)

    @cached_property
    def codes(self):
        """`answers` as PyPI mirt takes them."""
        return self.answers.fillna(-1).to_numpy(int)
