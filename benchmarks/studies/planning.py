"""Times `ogive.plan` on the checklist beside a loop over R mirt: `python -m benchmarks planning`."""

import subprocess
import sys
from functools import partial

import pandas as pd

import ogive
from benchmarks.tables import duration, print_table, verdict
from benchmarks.timing import installed, timed
from ogive.data.examples import CHECKLIST

PERSONS, REPLICATIONS, SECONDS, RATIO = 200, 500, 1, 30
LOOP = """
suppressMessages(library(mirt)); set.seed(1)
a <- c({a}); d <- -a * c({b})
one <- function(i) coef(mirt(simdata(a, d, {n}, "2PL"), 1, verbose = FALSE), simplify = TRUE)$items[6, 1]
invisible(one(0))
seconds <- system.time(slopes <- suppressWarnings(sapply(1:{replications}, one)))[["elapsed"]]
cat(seconds, quantile(slopes, c(0.025, 0.975)))
"""


def row(name: str, seconds: float, lower: float, upper: float, target: str, met: bool) -> list[str]:
    return [name, duration(seconds), f"{lower:.2f} to {upper:.2f}", f"{target}, {verdict(met)}"]


def main() -> None:
    items = pd.DataFrame(CHECKLIST, ["a", "b"]).T
    call = partial(ogive.plan, ogive.Model.from_items(items), PERSONS, REPLICATIONS)
    ends = call().loc[(PERSONS, items.index[5], "a"), ["lower", "upper"]]
    seconds = timed(call)[0]
    rows = [row("ogive", seconds, *ends, f"{SECONDS} s", seconds < SECONDS)]
    if "R mirt" in installed(peers="--alone" not in sys.argv):
        a, b = (", ".join(map(str, items[name])) for name in "ab")
        code = LOOP.format(a=a, b=b, n=PERSONS, replications=REPLICATIONS)
        done = subprocess.run(["Rscript", "-"], input=code, stdout=subprocess.PIPE, text=True, check=True)
        theirs, *ends = map(float, done.stdout.split()[-3:])
        ratio = theirs / seconds
        rows.append(
            row("A loop over R mirt", theirs, *ends, f"{ratio:.0f}x against {RATIO}x", ratio >= RATIO)
        )
    print_table(
        f"Planning: {REPLICATIONS} simulated samples of {PERSONS} persons on the checklist, each refitted.",
        ["Time", "Middle 95% of item 6's slopes", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
