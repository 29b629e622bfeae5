"""The `analyze` command. Its docstring is its help."""

import re
from dataclasses import replace
from pathlib import Path

from ogive.cli.invocation import Invocation
from ogive.cli.models import read_with_model
from ogive.cli.options import (
    EXAMPLE,
    NO_READING_OPTIONS,
    File,
    Json,
    ModelName,
    Reading,
    Texts,
    open_source,
    results_folder,
    split,
)
from ogive.cli.output import print_json, tell, tell_notes
from ogive.cli.scores import Cuts, cut_scores
from ogive.cli.structure import NO_MODELLING_OPTIONS, Modelling
from ogive.display.text import listing
from ogive.errors import OgiveError

_MODEL = "model.json"
_ADDRESS = re.compile(r"^(https?://)(?:[^/]*@)?([^?#]*).*", re.IGNORECASE | re.DOTALL)


def analyze(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    out: Path | None = None,
    reports: Texts = None,
    cut: Cuts = None,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Modelling = NO_MODELLING_OPTIONS,
) -> None:
    """Fit a model, print a summary, and write report.html, report.docx, the estimates and the scores.

    Example: ogive analyze answers.csv --model 3pl --out results

    Parameters
    ----------
    out
        The folder for the results. By default answers.csv gives answers-results, in the current folder.
    reports
        The report's formats: any of html, docx, md and tex, or none. The default is html,docx.
    cut
        A cut score on theta, or several such as -0.5,1, whose accuracy and consistency are reported.
    """
    from ogive.data.writing import csv_text
    from ogive.reporting.exports import summary_record
    from ogive.reporting.folder import RESULTS, check_writable, write_results
    from ogive.reporting.several import summary_of
    from ogive.reporting.summary import TABLES

    folder, names = out or results_folder(file), _report_names(reports)
    cuts = cut_scores(cut) if cut else None
    inputs = [*reading.files(file), *estimation.files()]
    check_writable(folder, [*names, *TABLES[:2], _MODEL], inputs=inputs)
    if estimation.bank and (bank := Path(estimation.bank).expanduser().resolve()).parent == folder.resolve():
        if bank.name in (*names, *TABLES, _MODEL, RESULTS):
            raise OgiveError(f"--bank {estimation.bank} is one of the results. Name it such as bank.json.")
        folder.mkdir(parents=True, exist_ok=True)
    source = open_source(file)
    fitted = estimation.fit(*read_with_model(source, model, estimation.reading(reading)))
    summary = summary_of(fitted, cuts)
    files = {name: csv_text(frame).encode() for name, frame in summary.tables.items()}
    files[_MODEL] = fitted.model.to_json()
    written = [*names, *files, RESULTS]
    if names:
        from ogive.reporting.report import report_files
        from ogive.reporting.sections.analysis import Analysis

        shared = replace(
            reading,
            scheduler=None,
            key=reading.key and _public(reading.key),
            wording=reading.wording and _public(reading.wording),
        )
        run = Invocation(_public(file), model, shared, estimation, fitted.data)
        title = "" if file == "-" else Path(run.file.removeprefix(EXAMPLE)).name
        credit = getattr(source, "attrs", {}).get("source", "")
        files |= report_files(
            Analysis(summary, title, run.command("analyze", {"cut": cuts}), run.step, credit), names
        )
    record, text = {"source": file, **summary_record(summary)}, str(summary)
    write_results(folder, files, record, inputs=inputs)
    tell_notes(fitted.notes)
    if json:
        print_json(record)
    else:
        print(text, flush=True)
    tell(f"Wrote {listing(written, 12)} in {folder}")


def _report_names(formats: list[str] | None) -> list[str]:
    suffixes = dict.fromkeys(f".{each.lower().lstrip('.')}" for each in split(formats or ["html,docx"]))
    if list(suffixes) == [".none"]:
        return []
    from ogive.reporting.report import SUFFIXES  # With it comes matplotlib.

    if not suffixes or suffixes.keys() - set(SUFFIXES):
        known = listing(suffix[1:] for suffix in SUFFIXES)
        raise OgiveError(f"--reports is {','.join(formats or [])!r}, but takes any of {known}, or else none.")
    return [f"report{suffix}" for suffix in suffixes]


def _public(source: str) -> str:
    """Reports get passed on, so an address loses its login and its query, which may hold a token."""
    return _ADDRESS.sub(r"\1\2", source)
