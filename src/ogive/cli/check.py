"""The `check` command. Its docstring is its help."""

from typing import Annotated

from cyclopts import Parameter

import ogive
from ogive.cli.invocation import Invocation
from ogive.cli.options import (
    NO_ESTIMATION_OPTIONS,
    NO_READING_OPTIONS,
    Estimation,
    File,
    Json,
    ModelName,
    Reading,
    open_source,
    split,
)
from ogive.cli.output import print_json, tell_notes
from ogive.display.document import Document

FLAGGED = "flagged"


def check(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    without: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Judge the model's five assumptions, name the items at fault, and say what to do next.

    Example: ogive check answers.csv --cluster school --without q7

    Parameters
    ----------
    without
        Also show what changes without these items. The word flagged stands for those that the check names.
    """
    from ogive.reporting.exports import checks_record, sensitivity_record

    fitted = ogive.fit(ogive.read(open_source(file), **reading.arguments()), model, **estimation.arguments())
    checks, change = ogive.check(fitted), None
    if without:
        flagged = without == [FLAGGED] and FLAGGED not in fitted.data.items
        names = [
            name for text in without for name in ([text] if text in fitted.data.items else split([text]))
        ]
        change = ogive.sensitivity(fitted, None if flagged else names, checks=checks)
    tell_notes(fitted.notes)
    if json:
        record = {"model": fitted.title, "n_persons": fitted.n_persons, "notes": fitted.notes}
        extra = {} if change is None else {"sensitivity": sensitivity_record(change)}
        print_json(record | checks_record(checks) | extra)
        return
    document = checks.document(Invocation(file, model, reading, estimation).step)
    print(Document([*document.parts, *(change.document().parts if change else ())]))
