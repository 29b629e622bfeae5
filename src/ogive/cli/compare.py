"""The `compare` command. Its docstring is its help."""

from typing import Annotated

from cyclopts import Parameter

import ogive
from ogive.cli.models import read_for
from ogive.cli.options import (
    NO_ESTIMATION_OPTIONS,
    NO_READING_OPTIONS,
    Estimation,
    File,
    Json,
    Reading,
    open_source,
    split,
)
from ogive.cli.output import print_json, tell_notes

_MOST_ITEMS = 40


def compare(
    file: File,
    /,
    *,
    models: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    folds: int = 4,
    seed: int = 0,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Compare models by BIC, likelihood ratio and held-out prediction, and recommend one.

    Example: ogive compare answers.csv --models rasch,2pl,3pl

    Parameters
    ----------
    models
        The models, simplest first. For binary items the default is rasch,2pl,3pl,4pl.
    folds
        How many parts the responses are held out in, or 0 to skip cross-validation.
    seed
        The same seed gives the same folds.
    """
    data = read_for(open_source(file), split(models or []), reading)
    choice = ogive.choose_model(
        data, split(models or []) or None, folds != 0, folds=folds, seed=seed, **estimation.arguments()
    )
    tell_notes(choice.notes)
    if json:
        names = "best", "recommendation", "remarks", "notes", "correlations", "slopes", "asymptotes"
        print_json(
            {"n_persons": data.n_persons, "models": choice.table} | {name: choice[name] for name in names}
        )
    else:
        print(choice.document(_MOST_ITEMS))
