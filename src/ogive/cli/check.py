"""The `check` command. Its docstring is its help."""

from typing import TYPE_CHECKING, Literal, TypeAlias

import ogive
from ogive.cli.invocation import Invocation
from ogive.cli.models import read_with_model
from ogive.cli.options import (
    NO_READING_OPTIONS,
    File,
    Json,
    ModelName,
    Reading,
    Texts,
    open_source,
    split,
)
from ogive.cli.output import print_csv, print_json, tell_notes
from ogive.cli.structure import NO_MODELLING_OPTIONS, Modelling
from ogive.display.document import Document
from ogive.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd

FLAGGED = "flagged"
TableName: TypeAlias = Literal["items", "persons", "pairs", "correlations", "design"]


def check(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    without: Texts = None,
    table: TableName | None = None,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Modelling = NO_MODELLING_OPTIONS,
) -> None:
    """Judge the model's five assumptions, name the items at fault, and say what to do next.

    Example: ogive check answers.csv --cluster school --without q7

    Parameters
    ----------
    without
        Also show what changes without these items. The word flagged stands for those that the check names.
    table
        Print a table behind the verdicts in their place, as CSV: item fit, person fit, the dependence of
        pairs, tetrachoric or polychoric correlations, or design effects.
    """
    from ogive.reporting.exports import checks_record, sensitivity_record

    if table and without:
        raise ModelError("--table and --without do not combine. For a table of fewer items, use --items.")
    data, models = read_with_model(open_source(file), model, estimation.reading(reading))
    if table == "correlations":
        correlations = ogive.tetrachoric(data)
        _print_table(table, correlations, (*data.notes, *correlations.attrs["notes"]), json)
        return
    fitted = estimation.fit(data, models)
    if table:
        frame, notes = _table(table, fitted)
        _print_table(table, frame, (*fitted.notes, *notes), json)
        return
    checks, change = ogive.check(fitted), None
    if without:
        flagged = without == [FLAGGED] and FLAGGED not in data.items
        names = [
            name
            for text in without
            for name in ([text] if text in (*data.items, *fitted.data.items) else split([text]))
        ]
        change = ogive.sensitivity(fitted, None if flagged else names, checks=checks)
    tell_notes(fitted.notes)
    if json:
        record = {"model": fitted.title, "n_persons": fitted.n_persons, "notes": fitted.notes}
        extra = {} if change is None else {"sensitivity": sensitivity_record(change)}
        print_json(record | checks_record(checks) | extra)
        return
    document = checks.document(Invocation(file, model, reading, estimation, data).step)
    print(Document([*document.parts, *(change.document().parts if change else ())]))


def _table(name: TableName, fitted: "ogive.Fit") -> tuple["pd.DataFrame", tuple[str, ...]]:
    """A table of the fit, and its notes."""
    if name == "design":
        effects = ogive.design_effects(fitted)
        return effects.items, effects.notes
    if name == "pairs":
        frame = ogive.local_dependence(fitted).set_index(["item1", "item2"])
    else:
        frame = ogive.item_fit(fitted) if name == "items" else ogive.person_fit(fitted)
    return frame, frame.attrs["notes"]


def _print_table(name: TableName, frame: "pd.DataFrame", notes: tuple[str, ...], json: bool) -> None:
    tell_notes(notes)
    if json:
        print_json({"method": frame.attrs.get("method"), "notes": notes, name: frame})
    else:
        print_csv(frame)
