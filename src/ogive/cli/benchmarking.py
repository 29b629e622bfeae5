"""The commands for benchmarks of language models. Each docstring is that command's help."""

from typing import TYPE_CHECKING

import ogive
from ogive.cli.models import read_with_model
from ogive.cli.options import NO_READING_OPTIONS, File, Json, ModelName, Reading, open_source
from ogive.cli.output import print_json, tell_notes
from ogive.cli.structure import NO_MODELLING_OPTIONS, Modelling
from ogive.display.document import Document, Paragraph, Table
from ogive.display.text import counted

if TYPE_CHECKING:
    import pandas as pd

    from ogive.estimation.result import Fit


def difference(
    file: File,
    first: str,
    /,
    *others: str,
    model: ModelName = "auto",
    level: float = 0.95,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Modelling = NO_MODELLING_OPTIONS,
) -> None:
    """Say how far one respondent is above others, with intervals that allow for the item estimates.

    Example: ogive difference results.csv model-a model-b

    Parameters
    ----------
    first
        A respondent's id.
    others
        The ids to compare it with. The default is everyone else.
    level
        The coverage of the intervals.
    """
    fitted = estimation.fit(*read_with_model(open_source(file), model, estimation.reading(reading)))
    table = ogive.difference(fitted, first, others or None, level=level)
    _show(fitted, "differences", table, f"Under the {fitted.title} model, {table.attrs['method']}.", json)


def wrong_labels(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Modelling = NO_MODELLING_OPTIONS,
) -> None:
    """List the items with negative slopes, whose labels may be wrong, with the evidence for each.

    Example: ogive wrong-labels results.csv
    """
    fitted = estimation.fit(*read_with_model(open_source(file), model, estimation.reading(reading)))
    table = ogive.wrong_labels(fitted)
    items, likely = counted(len(table), "item"), table["likely"].sum()
    found = f"Abler respondents do worse on {items}, {likely:,} beyond chance."
    _show(fitted, "items", table, found + f" In the table, {table.attrs['method']}" * bool(len(table)), json)


def _show(fitted: "Fit", name: str, table: "pd.DataFrame", lead: str, json: bool) -> None:
    notes = [*fitted.notes, *table.attrs["notes"]]
    tell_notes(notes)
    if json:
        print_json({"model": fitted.title, "method": table.attrs["method"], "notes": notes, name: table})
    else:
        print(Document([Paragraph(lead), *[Table(table, max_rows=None)] * bool(len(table))]))
