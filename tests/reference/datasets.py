"""The data sets as tables of items alone. record.R prepares the same tables for R."""

from pathlib import Path

import pandas as pd

BINARY = [
    "lsat7",
    "chess",
    "sat12",
    "ability",
    "fraction",
    "read_testlets",
    "verbal_aggression_binary",
    "credential",
    "timss2011",
]
ORDERED = ["science", "verbal_aggression", "bfi_a", "bfi_n"]


def load(real_data, name):
    """A set in BINARY or ORDERED, "chembench" or "simulated_<file>": persons x items, NaN where missing."""

    def read(file):
        return pd.read_csv(real_data / file, index_col=0)

    match name:
        case _ if name.startswith("simulated_"):
            return pd.read_csv(Path(__file__).parent / "simulated" / f"{name.removeprefix('simulated_')}.csv")
        case "sat12":
            options = read("sat12_raw.csv")
            return options.eq(read("sat12_key.csv")["key"]).astype(float).where(options.notna())
        case "timss2011":
            return read("timss2011.csv.gz").drop(columns=["school", "booklet", "weight", "female"])
        case "verbal_aggression":
            return read("verbal_aggression.csv").drop(columns=["gender", "anger"])
        case "verbal_aggression_binary":
            return load(real_data, "verbal_aggression").clip(upper=1)
        case "bfi_a" | "bfi_n":
            return read("bfi.csv").filter(regex=rf"^{name[-1].upper()}\d$")
        case _:
            return read(f"{name}.csv")
