"""Short forms from a simulated bank of 5,000 items: `python -m benchmarks short_forms`.

The gap is to a proved bound on the optimum. Coverage is that of the predicted totals' 95% intervals.
"""

import time

import numpy as np
import pandas as pd

import ogive
from benchmarks.tables import duration, print_table, verdict

ITEMS, LENGTH, SECONDS, GAP = 5_000, 40, 5, 0.01


def main():
    rng = np.random.default_rng(0)
    table = {
        "a": rng.lognormal(0.2, 0.35, ITEMS),
        "b": rng.normal(0, 1.1, ITEMS),
        "c": rng.uniform(0, 0.25, ITEMS),
    }
    bank = ogive.Model.from_items(pd.DataFrame(table).rename(index="item{}".format))
    rules = {
        "content": rng.choice(8, ITEMS, p=np.arange(1, 9) / 36),
        "quotas": dict.fromkeys(range(8), 5),
        "enemies": rng.choice(bank.names, (500, 2), replace=False).tolist(),
    }
    rows = []
    for aim, theta in ("Cut score", 0.5), ("Range -2 to 2", (-2, 2)), ("Population", None):
        for name, options in ("None", {}), ("8 quotas, 500 enemy pairs", rules), ("3 forms", {"forms": 3}):
            start = time.perf_counter()
            found = ogive.short_form(bank, LENGTH, theta, **options)
            seconds = time.perf_counter() - start
            met = verdict(seconds < SECONDS and found.gap < GAP)
            rows.append([aim, name, duration(seconds), f"{found.gap:.2%}", met])
    print_table(
        f"{LENGTH} of {ITEMS:,} simulated items. The target is a gap under {GAP:.0%} in {SECONDS} s.",
        ["Rules", "Time", "Gap", "Target"],
        rows,
    )
    answers = ogive.simulate(bank, 2_000)
    predicted, totals = found.predict(answers[found.items]), answers.sum(axis=1)
    print(f"\nCoverage of 2,000 totals: {totals.between(predicted['lower'], predicted['upper']).mean():.1%}")


if __name__ == "__main__":
    main()
