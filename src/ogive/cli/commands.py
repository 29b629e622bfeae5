"""The commands. Each docstring is that command's help."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import ogive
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
    results_folder,
    split,
)
from ogive.cli.output import print_csv, print_json, tell, tell_notes
from ogive.display.document import Bullets, Document, Heading, Paragraph, Table
from ogive.display.text import counted, listing

_BINARY_MODELS = ("rasch", "2pl", "3pl", "4pl")


def analyze(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    out: Path | None = None,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Fit a model, print a summary, and write items.csv, scores.csv, model.json and results.json.

    Example: ogive analyze answers.csv --model 3pl --out results

    Parameters
    ----------
    out
        The folder for the results. By default answers.csv gives answers-results, in the current folder.
    """
    from ogive.reporting.exports import csv_text, summary_record
    from ogive.reporting.folder import RESULTS, check_writable, write_results
    from ogive.reporting.summary import Summary

    folder = out or results_folder(file)
    names = "items.csv", "scores.csv", "model.json"
    check_writable(folder, names, inputs=reading.files(file))
    fitted = ogive.fit(ogive.read(open_source(file), **reading.arguments()), model, **estimation.arguments())
    summary = Summary(fitted)
    contents = csv_text(fitted.items).encode(), csv_text(summary.scores).encode(), fitted.model.to_json()
    record, text = {"source": file, **summary_record(summary)}, str(summary)
    write_results(folder, dict(zip(names, contents, strict=True)), record)
    tell_notes(fitted.notes)
    if json:
        print_json(record)
    else:
        print(text, flush=True)
    tell(f"Wrote {listing([*names, RESULTS])} in {folder}")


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


def compare(
    file: File,
    /,
    *,
    models: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Fit several models and compare them by AIC, BIC and likelihood ratio.

    Example: ogive compare answers.csv --models rasch,2pl,3pl

    Parameters
    ----------
    models
        The models, simplest first. For binary items the default is rasch,2pl,3pl,4pl.
    """
    data = ogive.read(open_source(file), **reading.arguments())
    binary = (data.tally > 0).sum(axis=1).max() <= 2
    fits: list[ogive.Fit] = []
    notes = []
    for name in split(models or []) or (_BINARY_MODELS if binary else ["auto"]):
        try:
            fitted = ogive.fit(data, name, **estimation.arguments())
        except ogive.ModelError as error:
            if models or not fits:
                raise
            notes.append(f"{name} is left out. {error}")
        else:
            fits.append(fitted)
            notes += [f"{fitted.title}: {note}" for note in fitted.notes if note not in data.notes]
    table, notes = ogive.compare(*fits), [*data.notes, *notes]
    tell_notes(notes)
    if json:
        print_json({"n_persons": data.n_persons, "notes": notes, "models": table})
        return
    remarks = [f"{name}: {note}" for name, note in table["note"].dropna().items() if note]
    if len(fits) > 1:
        remarks.insert(0, f"Lowest BIC: {table['bic'].idxmin()}. Lowest AIC: {table['aic'].idxmin()}.")
    title = f"Models for {counted(data.n_persons, 'person')} and {counted(len(data.items), 'item')}"
    print(Document([Heading(title), Table(table.drop(columns="note")), Bullets(remarks)]))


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


ALL: tuple[Callable[..., None], ...] = (analyze, fit, score, compare, simulate)
