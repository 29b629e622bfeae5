"""Times `ogive.plan` on the checklist beside a loop over R mirt: `python -m benchmarks.planning`."""

import argparse
import shutil
import subprocess
import timeit

import pandas as pd

import ogive
from ogive.data.examples import CHECKLIST

PERSONS = 200
LOOP = """
suppressMessages(library(mirt)); set.seed(1)
a <- c({a}); d <- -a * c({b})
one <- function(i) coef(mirt(simdata(a, d, {n}, "2PL"), 1, verbose = FALSE), simplify = TRUE)$items[6, 1]
invisible(one(0))
seconds <- system.time(slopes <- suppressWarnings(sapply(1:{replications}, one)))[["elapsed"]]
cat(seconds, quantile(slopes, c(0.025, 0.975)))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=500)
    replications = parser.parse_args().replications
    items = pd.DataFrame(CHECKLIST, ["a", "b"]).T
    model = ogive.Model.from_items(items)
    ends = ogive.plan(model, PERSONS, replications).loc[(PERSONS, items.index[5], "a"), ["lower", "upper"]]
    seconds = sorted(timeit.repeat(lambda: ogive.plan(model, PERSONS, replications), number=1, repeat=3))[1]
    print(f"ogive   {seconds:6.2f} s  item 6's slopes {ends.iloc[0]:.2f} to {ends.iloc[1]:.2f}")
    if not (rscript := shutil.which("Rscript")):
        print("R mirt  not run: Rscript is not on the path")
        return
    a, b = (", ".join(map(str, items[name])) for name in "ab")
    code = LOOP.format(a=a, b=b, n=PERSONS, replications=replications)
    done = subprocess.run([rscript, "-"], input=code, stdout=subprocess.PIPE, text=True, check=True)
    theirs, lower, upper = map(float, done.stdout.split()[-3:])
    print(f"R mirt  {theirs:6.2f} s  item 6's slopes {lower:.2f} to {upper:.2f}  {theirs / seconds:.0f}x")


if __name__ == "__main__":
    main()
