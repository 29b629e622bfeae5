"""The commands. Each docstring is that command's help."""

from collections.abc import Callable

import ogive
from ogive.cli.adaptive import adaptive
from ogive.cli.analyze import analyze
from ogive.cli.benchmarking import difference, wrong_labels
from ogive.cli.check import check
from ogive.cli.classical import classical
from ogive.cli.compare import compare
from ogive.cli.dif import dif
from ogive.cli.families import load
from ogive.cli.invariance import invariance
from ogive.cli.link import link, stability
from ogive.cli.models import read_with_model
from ogive.cli.options import (
    NO_READING_OPTIONS,
    File,
    Json,
    ModelFile,
    ModelName,
    Reading,
    open_source,
)
from ogive.cli.output import print_csv, print_json, tell_notes
from ogive.cli.plan import plan
from ogive.cli.scores import classify, score, score_table
from ogive.cli.short_form import short_form
from ogive.cli.structure import NO_MODELLING_OPTIONS, Modelling
from ogive.cli.survey import survey
from ogive.display.document import Document, Heading, Paragraph, Table
from ogive.display.text import counted


def fit(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Modelling = NO_MODELLING_OPTIONS,
) -> None:
    """Fit a model and print its item table.

    Example: ogive fit answers.csv --model 3pl --fixed c=0.25
    """
    from ogive.reporting.exports import fit_record, model_tables

    fitted = estimation.fit(*read_with_model(open_source(file), model, estimation.reading(reading)))
    record = fit_record(fitted)
    tell_notes(fitted.notes)
    if json:
        print_json(record)
    else:
        state = "" if fitted.converged else "; NOT CONVERGED"
        title = f"{fitted.title}, {counted(fitted.n_persons, 'person')}: {fitted.method}{state}."
        trait = [Table(fitted.latent)] if fitted.latent.columns.str.startswith("se_mean").any() else []
        more = [
            part
            for name, table in model_tables(fitted).items()
            if name not in ("patterns", "cluster_scores")
            for part in (Heading(name.replace("_", " ").capitalize()), Table(table, max_rows=None))
        ]
        print(Document([Paragraph(title), *trait, Table(fitted.items, max_rows=None), *more]))


def simulate(
    model: ModelFile, /, *, n: int = 1000, seed: int = 0, group: str | None = None, json: Json = False
) -> None:
    """Draw responses from a saved model, as CSV.

    Example: ogive simulate results/model.json --n 500 > simulated.csv

    Parameters
    ----------
    n
        How many persons.
    seed
        The same seed gives the same responses.
    group
        The persons' group. The default is the reference group.
    """
    saved = load(model)
    responses = ogive.simulate(saved, n, seed, group=group)
    if json:
        print_json({"model": saved.title, "seed": seed, "responses": responses})
    else:
        print_csv(responses)


ALL: tuple[Callable[..., None], ...] = (
    analyze,
    fit,
    check,
    classical,
    score,
    score_table,
    classify,
    difference,
    wrong_labels,
    compare,
    invariance,
    dif,
    link,
    stability,
    plan,
    short_form,
    simulate,
    adaptive,
    survey,
)
