"""The commands. Each docstring is that command's help."""

from collections.abc import Callable
from typing import Literal

import ogive
from ogive.cli.analyze import analyze
from ogive.cli.check import check
from ogive.cli.classical import classical
from ogive.cli.compare import compare
from ogive.cli.options import (
    NO_ESTIMATION_OPTIONS,
    NO_READING_OPTIONS,
    Estimation,
    File,
    Json,
    ModelFile,
    ModelName,
    Reading,
    open_source,
)
from ogive.cli.output import print_csv, print_json, tell_notes
from ogive.display.document import Document, Paragraph, Table
from ogive.display.text import counted


def fit(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Fit a model and print its item table.

    Example: ogive fit answers.csv --model 3pl --fixed c=0.25
    """
    from ogive.reporting.exports import fit_record

    fitted = ogive.fit(ogive.read(open_source(file), **reading.arguments()), model, **estimation.arguments())
    record = fit_record(fitted)
    tell_notes(fitted.notes)
    if json:
        print_json(record)
    else:
        state = "" if fitted.converged else "; NOT CONVERGED"
        title = f"{fitted.title}, {counted(fitted.n_persons, 'person')}: {fitted.method}{state}."
        print(Document([Paragraph(title), Table(fitted.items, max_rows=None)]))


def score(
    model: ModelFile,
    file: File,
    /,
    *,
    method: Literal["eap", "map", "ml", "wle"] = "eap",
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
) -> None:
    """Score each person under a saved model, as CSV. Items are matched by name.

    Example: ogive score results/model.json new.csv --method wle > scores.csv

    Parameters
    ----------
    method
        The posterior's mean or mode, maximum likelihood, or Warm's weighted likelihood.
    """
    saved = ogive.load(model)
    scores = ogive.score(saved, open_source(file), method, **reading.arguments())
    notes = scores.attrs["notes"]
    tell_notes(notes)
    if json:
        print_json({"model": saved.title, "method": method, "notes": notes, "scores": scores})
    else:
        print_csv(scores)


def simulate(model: ModelFile, /, *, n: int = 1000, seed: int = 0, json: Json = False) -> None:
    """Draw responses from a saved model, as CSV.

    Example: ogive simulate results/model.json --n 500 > simulated.csv

    Parameters
    ----------
    n
        How many persons.
    seed
        The same seed gives the same responses.
    """
    saved = ogive.load(model)
    responses = ogive.simulate(saved, n, seed)
    if json:
        print_json({"model": saved.title, "seed": seed, "responses": responses})
    else:
        print_csv(responses)


ALL: tuple[Callable[..., None], ...] = (analyze, fit, check, classical, score, compare, simulate)
