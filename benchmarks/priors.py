"""The recovery simulation behind the default priors: `python -m benchmarks.priors [MODEL ...]`.

Each cell is the root mean squared error of the fitted item curves, in probability over a normal population.
The truths differ on purpose from the priors' centres.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import ogive
from ogive import Beta, LogNormal, Normal

REPLICATIONS = 30
ITEMS = 20
THETA = np.linspace(-4, 4, 81)
DENSITY = np.exp(-(THETA**2) / 2) / np.exp(-(THETA**2) / 2).sum()

# Model, parameter, truths as (persons, range of that parameter), and candidate priors.
STUDIES = [
    (
        "3pl",
        "c",
        [(n, span) for span in ((0.1, 0.35), (0.0, 0.1)) for n in (500, 3000)],
        [{"c": Beta(1 + 0.2 * size, 1 + 0.8 * size)} for size in (2, 5, 10, 20, 50)],
    ),
    (
        "4pl",
        "u",
        [(n, span) for span in ((0.85, 0.98), (0.98, 1.0)) for n in (500, 3000)],
        [{"u": Beta(1 + 0.95 * size, 1 + 0.05 * size)} for size in (2, 5, 10, 20, 50)],
    ),
    (
        "lpe",
        "s",
        [(n, span) for span in ((0.8, 1.25), (0.3, 1.0), (1.0, 6.0)) for n in (500, 3000)],
        [{"s": LogNormal(0, sd)} for sd in (0.3, 0.5, 0.75, 1)],
    ),
    (
        "2pl",
        "a",
        [(n, span) for span in ((0.5, 2.5), (3.0, 7.0)) for n in (30, 200)],
        [{"a": Normal(0, sd), "d": Normal(0, 5)} for sd in (1.5, 2, 3, 5, 10)],
    ),
]


def error(model, parameter, persons, span, priors):
    squares = []
    for seed in range(REPLICATIONS):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"a": rng.lognormal(0.3, 0.3, ITEMS), "b": rng.normal(0, 0.9, ITEMS)})
        if model in ("3pl", "4pl"):
            table["c"] = rng.uniform(0.1, 0.3, ITEMS)
        table[parameter] = rng.uniform(*span, ITEMS)
        if model == "lpe":  # Keep the point where P = 0.5 in place.
            table["b"] += np.log(2 ** (1 / table["s"]) - 1) / table["a"]
        truth = ogive.Model.from_items(table.rename(index="item{}".format))
        fitted = ogive.fit(ogive.simulate(truth, persons, seed=seed), model, priors=priors).model
        curves = DENSITY @ (fitted.probabilities(THETA) - truth.probabilities(THETA)) ** 2
        squares.append(np.nanmean(curves))
    return np.sqrt(np.mean(squares))


def main():
    warnings.simplefilter("ignore", ogive.OgiveWarning)
    for model, parameter, truths, candidates in STUDIES:
        if sys.argv[1:] and model not in sys.argv[1:]:
            continue
        heads = [f"N = {n:,}, {parameter} {low} to {high}" for n, (low, high) in truths]
        print(f"\n| {model.upper()}: prior on {parameter} | {' | '.join(heads)} |")
        print(f"| --- |{' --: |' * len(heads)}")
        for priors in candidates:
            cells = [f"{error(model, parameter, *truth, priors):.4f}" for truth in truths]
            print(f"| {priors[parameter]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
