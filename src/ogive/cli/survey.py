"""The `survey` command. Its docstring is its help."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import ogive
from ogive.cli.figures import FigureFile
from ogive.cli.options import NO_READING_OPTIONS, Flag, Json, Reading, split
from ogive.cli.output import print_csv, print_json, tell, tell_notes
from ogive.display.text import counted, listing
from ogive.errors import ModelError

if TYPE_CHECKING:
    from ogive.display.document import Document

_HEADERS = {
    "n_persons": "persons",
    "n_items": "items",
    "sd_log_a": "SD log a",
    "ratio_90_10": "90/10",
    "n_negative": "a < 0",
    "best": "BIC",
    "imv": "IMV",
    "converged": "converged",
}


def survey(
    paths: Annotated[list[str], Parameter(json_list=False)],
    /,
    *,
    models: list[str] | None = None,
    min_persons: int | None = None,
    max_persons: int | None = None,
    min_items: int | None = None,
    max_items: int | None = None,
    min_complete: float | None = None,
    imv: Flag = False,
    seed: int = 0,
    results: str | None = None,
    workers: int | None = None,
    figure: str | None = None,
    csv: Flag = False,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
) -> None:
    """Fit many tables in parallel: how much slopes vary in each, and which model BIC prefers.

    Example: ogive survey tables/ --min-persons 250 --results survey.jsonl --figure survey.png

    Parameters
    ----------
    paths
        Folders, files, or globs such as 'data/**/*.csv'.
    models
        Simplest first. The default is rasch,2pl for a binary table, and otherwise pcm,gpcm.
    min_persons
        Skip tables with fewer persons.
    max_persons
        Skip tables with more persons.
    min_items
        Skip tables with fewer items.
    max_items
        Skip tables with more items.
    min_complete
        Skip tables in which a smaller share of cells hold an answer, such as 0.9.
    imv
        Add the cross-validated IMV of the last model over the first.
    seed
        The same seed gives the same folds.
    results
        A file that keeps the rows, so that a later run fits only new and changed tables. An interrupted
        run resumes without it too.
    workers
        How many processes. The default is one for each core.
    figure
        Draw the summary in this PNG, SVG or PDF file.
    csv
        Print every column, with each table's notes, as CSV.
    """
    if csv and json:
        raise ModelError("Give --csv or --json, not both.")
    if reading.scheduler is not None:
        raise ModelError(
            "A survey fits its tables on this machine. Leave out --scheduler, and set --workers."
        )
    picture = FigureFile.checked(figure, "survey", results)
    with _journal(paths, results) as journal:
        table = ogive.survey(
            paths[0] if len(paths) == 1 else paths,
            split(models or []) or None,
            min_persons=min_persons,
            max_persons=max_persons,
            min_items=min_items,
            max_items=max_items,
            min_complete=min_complete,
            imv=imv,
            seed=seed,
            results=journal,
            workers=workers,
            **reading.arguments(),
        )
    tell_notes(table.attrs["notes"])
    if json:
        print_json({"notes": table.attrs["notes"], "tables": table})
    elif csv:
        print_csv(table)
    else:
        print(_summary(table))
    if picture is not None and table["sd_log_a"].notna().any():
        picture.write(ogive.plot.survey(table))
    elif picture is not None:
        tell_notes(["There is no figure, since no table has an SD of log a."])


@contextmanager
def _journal(paths: list[str], results: str | None) -> Iterator[str | None]:
    """Without --results, rows are kept in the working folder until the run ends, so that it can resume."""
    if results is not None or not os.access(Path(), os.W_OK):
        yield results
        return
    name = f"unfinished-survey-{hashlib.sha256(ascii(paths).encode()).hexdigest()[:8]}.jsonl"
    try:
        yield name
    except KeyboardInterrupt:
        if Path(name).exists():
            tell(f"The finished tables are in {name}. Run the same command to resume.")
        raise
    Path(name).unlink(missing_ok=True)


def _summary(table: Any) -> Document:
    from ogive.display.document import Bullets, Document, Heading, Paragraph, Part, Table

    fitted, rest = table[table["status"] == "fitted"], table[table["status"] != "fitted"]
    counts = listing(f"{n:,} {status}" for status, n in table["status"].value_counts().items())
    parts: list[Part] = [Heading(f"Survey of {counted(len(table), 'table')}: {counts}")]
    if len(fitted):
        facts, spread = [], fitted["sd_log_a"].dropna()
        if wins := listing(f"{name} in {n:,}" for name, n in fitted["best"].value_counts().items()):
            facts.append(f"BIC prefers {wins}.")
        if len(spread) > 1:
            ends = f"{spread.min():.2f} to {spread.max():.2f}"
            facts.append(f"The SD of log a runs from {ends}, with median {spread.median():.2f}.")
        if reversed_in := int((fitted["n_negative"] > 0).sum()):
            facts.append(
                f"Slopes are negative in {counted(reversed_in, 'table')}. The spread leaves those items out, "
                "and one reversed item can make BIC prefer free slopes."
            )
        if noted := int((fitted["notes"] != "").sum()):
            facts.append(f"--csv or --json gives the notes on {counted(noted, 'fitted table')}.")
        formats: dict[str, Any] = {"sd_log_a": "{:.2f}".format, "ratio_90_10": "{:.1f}".format}
        formats |= {"imv": "{:z.4f}".format, "converged": lambda done: "yes" if done else "no"}
        shown = fitted.filter(list(_HEADERS))
        parts += [Table(shown, None, headers=_HEADERS, formats=formats), Paragraph(" ".join(facts))]
    reasons = [f"{name} {row['status']}: {row['reason']}" for name, row in rest.iterrows()]
    return Document([*parts, Bullets(reasons)])
