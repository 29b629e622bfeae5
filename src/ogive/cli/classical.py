"""The `classical` command. Its docstring is its help."""

import ogive
from ogive.cli.options import NO_READING_OPTIONS, File, Flag, Json, Reading, open_source
from ogive.cli.output import print_json, tell_notes
from ogive.display.document import Document, Heading, Table


def classical(
    file: File,
    /,
    *,
    distractors: Flag = False,
    totals: Flag = False,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
) -> None:
    """Print item means, item-rest correlations, alpha, omega and the standard error of measurement.

    Example: ogive classical answers.csv --key key.csv --distractors

    Parameters
    ----------
    distractors
        Also print how many chose each option, and how they did on the other items.
    totals
        Also print the distribution of total scores.
    """
    result = ogive.classical(ogive.read(open_source(file), **reading.arguments()))
    tell_notes(result.notes)
    if json:
        names = "alpha", "omega", "sd", "sem", "notes", "items", "totals", "distractors"
        print_json({"n_persons": result.data.n_persons} | {name: getattr(result, name) for name in names})
        return
    parts = list(result.document(max_rows=None, notes=False).parts)
    if totals and len(table := result.totals):
        parts += [Heading("Total scores"), Table(table, max_rows=None)]
    if distractors:
        parts += [Heading("Options"), Table(result.distractors, max_rows=None)]
    print(Document(parts))
