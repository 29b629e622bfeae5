"""Times adaptive tests on simulated banks: one live step, and a population beside PyPI mirt."""

import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

import ogive
from benchmarks.tables import duration, print_table, verdict
from benchmarks.timing import timed

PERSONS = 10_000
POPULATIONS = (300, 0.3, 30), (1000, 0.3, 30), (300, 0.2, 20)
"""Bank size, standard error and greatest length."""


def bank(n_items: int, graded: bool = False) -> pd.DataFrame:
    random = np.random.default_rng(0)
    a, b = random.lognormal(0.2, 0.3, n_items), random.normal(size=n_items)
    places = {f"b{k}": b + (k - 2.5) * 0.7 for k in range(1, 5)} if graded else {"b": b}
    return pd.DataFrame({"a": a, **places}, [f"q{j}" for j in range(n_items)])


def step_row(name: str, graded: bool, **settings) -> list[str]:
    model = ogive.Model.from_items(bank(10_000, graded), family="graded" if graded else None)
    new = partial(ogive.AdaptiveTest, model, 30, **settings)
    first, later = timed(partial(new, seed=0), 1)[0], timed(partial(new, seed=0))[0]
    random, steps = np.random.default_rng(0), []
    for seed in range(20):
        test = new(seed=seed)
        item = test.next_item()
        while item:
            response, start = int(random.integers(5 if graded else 2)), time.perf_counter()
            test.answer(item, response)
            item = test.next_item()
            steps.append(time.perf_counter() - start)
    middle, slow = np.quantile(steps, [0.5, 0.95])
    return [name, *map(duration, (first, later, middle, slow)), verdict(middle < 1e-3)]


def population_row(n_items: int, se: float, max_items: int) -> list[str]:
    from mirt.cat import CATEngine
    from mirt.models import TwoParameterLogistic

    table, theta = bank(n_items), np.random.default_rng(1).normal(size=PERSONS)
    peer = TwoParameterLogistic(n_items=n_items)
    peer.set_parameters(discrimination=table["a"].to_numpy(), difficulty=table["b"].to_numpy())
    peer._is_fitted = True

    def theirs(rust: bool):
        engine = CATEngine(peer, se_threshold=se, max_items=max_items, seed=0)
        return engine.run_batch_simulation(theta, use_rust=rust)

    # A new model for each call, so that the time includes making the bank's tables.
    models = [ogive.Model.from_items(table) for _ in range(5)]
    own, found = timed(lambda: ogive.simulate_adaptive(models.pop(), theta=theta, se=se, max_items=max_items))
    (rust, results), (lockstep, _) = timed(partial(theirs, True), 3), timed(partial(theirs, False), 1)
    ratio, rmse = min(rust, lockstep) / own, np.sqrt(np.mean(([r.theta for r in results] - theta) ** 2))
    return [
        f"2PL bank of {n_items:,}, SE {se}, at most {max_items} items",
        *map(duration, (own, rust, lockstep)),
        f"{ratio:.1f}x",
        f"2x, {verdict(ratio >= 2)}",
        f"{found.length:.1f}; {np.mean([r.n_items_administered for r in results]):.1f}",
        f"{found.rmse:.3f}; {rmse:.3f}",
    ]


def main() -> None:
    content = {f"q{j}": j % 5 for j in range(10_000)}
    controls = {"content": content, "randomesque": 5, "exposure": ogive.ExposureCap(0.2)}
    print_table(
        "A simulated bank of 10,000. A step is an answer and the next item; its target is 1 ms.",
        ["First test", "Later tests", "Median step", "95th percentile", "Target"],
        [
            step_row("2PL", False),
            step_row("Graded, 5 categories", True),
            step_row("2PL, 5 areas, randomesque and a cap", False, **controls),
        ],
    )
    if find_spec("mirt"):
        print_table(
            f"{PERSONS:,} simulated adaptive tests. Length and RMSE are ogive's, then PyPI mirt's.",
            ["ogive", "PyPI mirt, Rust", "PyPI mirt, NumPy", "Ratio", "Target", "Length", "RMSE"],
            [population_row(*each) for each in POPULATIONS],
        )


if __name__ == "__main__":
    main()
