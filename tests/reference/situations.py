"""Simulated data for every model in every awkward setting, each with a twin that must give equal results."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit

import ogive
from ogive.data import cells

BINARY = ["rasch", "1pl", "2pl", "3pl", "4pl", "lpe", "shared c"]
ORDERED = ["graded", "gpcm", "pcm", "rsm"]
OPTIONS = ["nominal", "keyed", "mixed"]
FAMILIES = BINARY + ORDERED + OPTIONS
CONDITIONAL = ["regression", "multilevel"]
SEVERAL = ["exploratory", "confirmatory", "bifactor", "testlet", "dina"]
MODELS = FAMILIES + CONDITIONAL + SEVERAL

# What the data have, and how the twin differs. Every twin's model is also saved and loaded.
SETTINGS = {
    "complete": ((), ("empty rows",)),
    "scattered": (("scattered",), ("sparse",)),
    "booklets": (("booklets",), ("sparse", "empty rows")),
    "weights": (("weights",), ("empty rows", "rescaled")),
    "clusters": (("clusters",), ("empty rows",)),
    "groups": (("groups", "scattered"), ("empty rows", "sparse")),
    "everything": (("scattered", "groups", "weights", "clusters", "idle items"), ("empty rows", "sparse")),
    "equal weights": ((), ("equal weights", "clusters")),
    "counts": ((), ("counts",)),
    "idle items": (("idle items",), ("empty rows",)),
    "skipped category": (("skipped category",), ("sparse",)),
    "free": (("groups",), ("empty rows",)),
}
MUST_COMBINE = list(SETTINGS)[:7]
ASKED = {
    "fixed": {"fixed": {"a": {"q0": 1.0}}},
    "ramsay": {"density": "ramsay"},
    "davidian": {"density": "davidian-2"},
    "histogram": {"density": "histogram"},
    "unconverged": {"max_passes": 1},
    "free": {"free": ["q2"]},
}
SIZES = {"3 items": (400, 3), "4 items": (400, 4), "5 items": (400, 5), "30 persons": (30, 8)}
SETTINGS |= {name: ((), ()) for name in (*ASKED, *SIZES) if name not in SETTINGS}
EMPTY = ["nobody1", "nobody2", "nobody3"]

_FIXED = {"rasch": ("b", -1), "1pl": ("b", -1), "pcm": ("b1", -2.2), "rsm": ("d", 0.7)}
_FIXED |= {"nominal": ("a1", 1), "keyed": ("a1", 1)}
_PARTS = {"first": [0, 1, 2], "second": [3, 4, 5], "third": [6, 7, 8]}
_SKILLS = {"first": [0, 2, 4, 6, 7], "second": [1, 3, 5, 6, 7]}


def possible(kind, setting):
    """Whether such data exist: structures need their items, and two categories leave none to skip."""
    if setting == "skipped category":
        return kind in ORDERED + OPTIONS
    return not (kind in SEVERAL and setting in ("3 items", "4 items", "5 items"))


def _scores(model, theta, n_items, random):
    """(persons, items) from the model, or from one so close that these samples cannot tell."""
    n = len(theta)
    slopes = 1.5 if model in ("rasch", "1pl") else random.uniform(1.2, 1.8, n_items)
    places = np.linspace(-1, 1, n_items)
    if model == "dina":
        has = theta + random.normal(size=(n, 2)) > 0
        needs = np.array([np.isin(range(n_items), items) for items in _SKILLS.values()])
        return random.random((n, n_items)) < np.where(~has @ needs, 0.15, 0.9)
    if model in ("bifactor", "testlet"):
        theta, places = theta + 0.9 * random.normal(size=(n, 3)).repeat(3, axis=1), places[::-1] / 2
    elif model in SEVERAL:
        theta = 0.7 * theta + 0.9 * random.normal(size=(n, 2)).repeat(4, axis=1)
    lines = slopes * (theta - places)
    if model in ("gpcm", "pcm", "rsm", "nominal", "keyed"):
        lines = 1.5 * (theta - places) if model in ("pcm", "rsm") else lines
        logits = np.arange(4) * lines[:, :, None] * 0.7 + [0, 0.6, 0.6, 0]
        return (logits + random.gumbel(size=logits.shape)).argmax(axis=2)
    draws = random.random(lines.shape)
    ordered = np.arange(n_items) >= {"graded": 0, "mixed": n_items // 2}.get(model, n_items)
    return np.where(
        ordered, sum(draws < expit(lines + step) for step in (-1.3, 0, 1.3)), draws < expit(lines)
    )


@dataclass
class Situation:
    """One cell of the matrix. Files go in `folder`."""

    kind: str
    setting: str
    folder: Path
    twin: bool = False

    def has(self, *features):
        shared, own = SETTINGS[self.setting]
        return bool({*features} & {*shared, *(own if self.twin else ())})

    def storage(self):
        """A context in which a sparse twin's data, and all that is cut from them, stay sparse."""
        return patch.object(cells, "SPARSE_BELOW", 2) if self.has("sparse") else nullcontext()

    @cached_property
    def table(self):
        random = np.random.default_rng(crc32(f"{self.kind} {self.setting}".encode()))
        n, n_items = SIZES.get(self.setting, (800 if self.has("scattered", "booklets") else 400, 8))
        n_items = 9 if self.kind in ("bifactor", "testlet") else n_items
        group, cluster, age = np.arange(n) % 2, np.arange(n) * 40 // n, np.arange(n) % 3 - 1.0
        theta = (
            random.normal(size=n) + 0.3 * group * self.has("groups") + 0.4 * age * (self.kind == "regression")
        )
        theta += 0.5 * random.normal(size=40)[cluster] * (self.kind == "multilevel")
        x = _scores(self.kind, theta[:, None], n_items, random).astype(float)
        if self.has("skipped category") and x[:, -1].max() > 1:
            x[x[:, -1] == 1, -1] = 2
        if self.has("scattered"):
            x[random.random(x.shape) < 0.2] = np.nan
        if self.has("booklets"):
            x[::2, 0] = x[1::2, -1] = np.nan
        table = pd.DataFrame(x, [f"p{row}" for row in range(n)]).add_prefix("q")
        if self.has("idle items"):
            table.insert(3, "constant", 1.0)
            table["copy"] = table["q4"]
        weights = random.lognormal(0, 0.5, n) * (np.arange(n) != 3) * (7 if self.has("rescaled") else 1)
        persons = {
            "group": (self.has("groups"), np.array(["a", "b"])[group]),
            "weights": (self.has("weights", "equal weights"), weights if self.has("weights") else 3.0),
            "cluster": (self.has("clusters") or self.kind == "multilevel", cluster),
            "age": (self.kind == "regression", age),
        }
        table = table.assign(**{name: values for name, (wanted, values) in persons.items() if wanted})
        if self.has("empty rows"):
            empty = table.iloc[:3].set_axis(EMPTY)
            empty[[name for name in table if name not in persons]] = np.nan
            table = pd.concat([empty[:1], table[:7], empty[1:2], table[7:], empty[2:]])
        if self.has("counts"):
            return table.value_counts(sort=False).reset_index(name="counts")
        return table.rename_axis("id").reset_index()

    @cached_property
    def items(self):
        return [name for name in self.table if name[0] == "q" or name in ("constant", "copy")]

    @cached_property
    def reading(self):
        """The arguments of `ogive.read`."""
        named = {name: name for name in ("id", "group", "weights", "cluster", "counts") if name in self.table}
        named |= {"covariates": ["age"]} if self.kind == "regression" else {}
        return named | ({"key": [3] * len(self.items)} if self.kind == "keyed" else {})

    @cached_property
    def data(self):
        data = ogive.read(self.table, **self.reading)
        if self.has("sparse"):
            data = replace(data, cells=cells.from_entries(*data.cells.entries(), data.cells.shape))
            assert isinstance(data.cells, cells.SparseCells)
        return data

    @cached_property
    def family(self):
        """The argument `model` of `ogive.fit`."""
        last = [name for name in self.items if name[0] == "q"][-2:]
        mixed = {"q0": "3pl", last[0]: "nominal", last[1]: "gpcm"}
        named = {"mixed": mixed, "keyed": "nominal", "shared c": "3pl", "dina": "dina"}
        return named.get(self.kind, self.kind if self.kind in FAMILIES else "2pl")

    @cached_property
    def options(self):
        """Its other arguments."""

        def named(parts):
            sets = {part: [f"q{item}" for item in items] for part, items in parts.items()}
            sets["second"] += [name for name in self.items if name[0] != "q"]
            return sets

        options = {
            "shared c": lambda: {"tied": "c"},
            "regression": lambda: {"regression": ["age"]},
            "multilevel": lambda: {"multilevel": True},
            "exploratory": lambda: {"factors": 2},
            "confirmatory": lambda: {"factors": named({"first": range(4), "second": range(4, 8)})},
            "bifactor": lambda: {"factors": ogive.Bifactor(named(_PARTS))},
            "testlet": lambda: {"factors": ogive.Bifactor(named(_PARTS), testlet=True)},
            "dina": lambda: {"q_matrix": named(_SKILLS)},
        }.get(self.kind, dict)() | ASKED.get(self.setting, {})
        if self.setting == "fixed" and self.kind in _FIXED:
            parameter, value = _FIXED[self.kind]
            options["fixed"] = {parameter: {"q0": value}}
        if self.setting == "3 items" and self.kind in ("3pl", "4pl", "mixed", "lpe", "shared c"):
            options["priors"] = "weak"
        return options

    @cached_property
    def fit(self):
        return ogive.fit(self.data, self.family, **self.options)

    @cached_property
    def model(self):
        if not self.twin:
            return self.fit.model
        self.fit.model.save(self.folder / "model.json")
        return ogive.load(self.folder / "model.json")

    @property
    def either(self):
        """For functions that take a fit or a model, so that a loaded model is compared with its fit."""
        return self.model if self.twin else self.fit

    @cached_property
    def theta(self):
        factors = getattr(self.fit.model, "factors", ())
        points = np.array([-1.0, 0.0, 1.0]) if self.kind != "dina" else np.array([0.0, 1.0])
        return np.outer(points, np.ones(len(factors))) if factors else points

    @cached_property
    def checks(self):
        return ogive.check(self.fit)

    @cached_property
    def grouped(self):
        """The data with groups, which the setting may not have."""
        if self.data.group is not None:
            return self.data
        rows = np.cumsum(~self.table.get("id", self.table.index.to_series()).isin(EMPTY))
        return ogive.read(self.table.assign(group=rows % 2), **self.reading, group="group")
