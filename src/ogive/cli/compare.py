"""The `compare` command. Its docstring is its help."""

from typing import Annotated

from cyclopts import Parameter

import ogive
from ogive.cli.families import family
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
from ogive.display.document import Bullets, Document, Paragraph, Table
from ogive.display.text import counted
from ogive.errors import ModelError

_MOST_ITEMS = 40


def compare(
    file: File,
    /,
    *,
    models: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    factors: int | None = None,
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
    factors
        In place of models, compare exploratory fits of one factor up to this many.
    folds
        How many parts the responses are held out in, or 0 to skip cross-validation.
    seed
        The same seed gives the same folds.
    """
    data = read_for(open_source(file), split(models or []), reading)
    if factors is not None:
        _compare_factors(data, factors, split(models or ["auto"]), estimation, json)
        return
    asked = [family(name) for name in split(models or [])]
    choice = ogive.choose_model(
        data, asked or None, folds != 0, folds=folds, seed=seed, **estimation.arguments()
    )
    tell_notes(choice.notes)
    if json:
        names = "best", "recommendation", "remarks", "notes", "correlations", "slopes", "asymptotes"
        print_json(
            {"n_persons": data.n_persons, "models": choice.table} | {name: choice[name] for name in names}
        )
    else:
        print(choice.document(_MOST_ITEMS))


def _compare_factors(
    data: "ogive.Responses", most: int, models: list[str], estimation: Estimation, json: bool
) -> None:
    if len(models) != 1 or most < 2:
        raise ModelError(
            "--factors compares one model's fits of 1 to N factors. Give N from 2 up, and one model."
        )
    table = ogive.compare_factors(data, most, family(models[0]), **estimation.arguments())
    best = int(table.index[table["best"]][0])
    tell_notes(data.notes)
    if json:
        print_json({"n_persons": data.n_persons, "best": best, "notes": data.notes, "factors": table})
        return
    more = " That is the most that was tried, so try more." * (best == most)
    remarks = [
        f"{counted(int(n), 'factor')}: {note}."
        for n, note in zip(table.index, table["note"], strict=True)
        if note
    ]
    verdict = Paragraph(
        f"BIC is lowest with {counted(best, 'factor')}.{more} `ogive fit --factors {best}` gives that fit."
    )
    print(
        Document([Table(table.drop(columns=["best", "note"])), verdict, *[Bullets(remarks)] * bool(remarks)])
    )
