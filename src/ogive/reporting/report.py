"""`report` and `apa`: one document about a fit, and the files and text made from it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from ogive.display.apa import SPACE
from ogive.display.document import Document, Figure, Heading, Paragraph, Part, Table, plain
from ogive.display.text import listing
from ogive.errors import OgiveError
from ogive.estimation.result import Fit, require_fit
from ogive.reporting.folder import replace_files
from ogive.reporting.plot.pictures import Chart
from ogive.reporting.seal import replaceable, sealed
from ogive.reporting.sections import (
    answer,
    classical,
    comparison,
    details,
    figures,
    groups,
    items,
    labels,
    levels,
    method,
    provenance,
    reading,
    references,
    results,
    scores,
)
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.factors import Factors
from ogive.reporting.sections.several import Account
from ogive.reporting.sections.skills import Skills
from ogive.reporting.several import FactorSummary, SkillSummary, summary_of

SUFFIXES = (".html", ".docx", ".md", ".tex")


def report(fit: Fit, path: str | os.PathLike[str], *, cuts: ArrayLike | None = None) -> Path:
    """Write the full report on a fit, and give its path.

    The suffix chooses the format: .html, .docx, .md or .tex. The last two put their figures beside the text.
    An existing file is replaced only if it is a report that nobody has edited, and a failure changes nothing.
    `cuts` are trait levels, at which it gives classification accuracy and consistency.
    """
    analysis, target = _analysis(fit, cuts), Path(path).expanduser()
    if target.suffix.lower() not in SUFFIXES:
        raise OgiveError(f"Cannot tell the format of {path}. End its name with one of {listing(SUFFIXES)}.")
    try:
        _check_replaceable(target, [target.name])
        files = report_files(analysis, [target.name])
        replace_files(target.parent, files, _check_replaceable(target, files))
    except OSError as error:
        raise OgiveError(f"Cannot write the report as {path}: {error.strerror}. Check its folder.") from error
    return target


def apa(fit: Fit, *, cuts: ArrayLike | None = None) -> str:
    """The method, the results and their references in APA 7 style, as plain text.

    "Table 1" is the table of item parameters in `report`, which also has the italics and subscripts.
    """
    analysis = _analysis(fit, cuts)
    parts = list(_paper(analysis))
    parts += references.section(parts)
    texts = (plain(part.text) for part in parts if isinstance(part, Heading | Paragraph))
    return "\n\n".join(texts).replace(SPACE, " ")


def document(analysis: Analysis) -> Document:
    parts = list(_parts(analysis))
    title = "Item Response Analysis" + f" of {analysis.source}" * bool(analysis.source)
    return Document([*parts, *references.section(parts)], title)


def report_files(analysis: Analysis, names: Sequence[str]) -> dict[str, bytes]:
    """The reports with these file names, and any figures that go beside them."""
    whole = document(analysis)
    if any(Path(name).suffix.lower() != ".html" for name in names):
        for part in whole.parts:
            if isinstance(part, Figure) and isinstance(part.picture, Chart):
                part.picture.start_png()
    files: dict[str, bytes] = {}
    for name in names:
        files |= sealed(_rendered(analysis, whole, name), name)
    return files


def _account(analysis: Analysis) -> Account | None:
    """What tells of a model that has no one trait."""
    found = analysis.summary
    if isinstance(found, FactorSummary):
        return Factors(analysis, found)
    return Skills(analysis, found) if isinstance(found, SkillSummary) else None


def _paper(analysis: Analysis) -> Iterable[Part]:
    account = _account(analysis)
    return account.paper() if account else [*method.section(analysis), *results.section(analysis)]


def _parts(analysis: Analysis) -> Iterator[Part]:
    account = _account(analysis)
    yield from account.summary() if account else answer.section(analysis)
    yield from _paper(analysis)
    yield from account.estimates() if account else _of_one_trait(analysis)
    yield from details.section(analysis)
    yield from () if account else classical.section(analysis)
    yield from provenance.notes(analysis)
    yield from provenance.reproduction(analysis)


def _of_one_trait(analysis: Analysis) -> Iterator[Part]:
    yield items.table(analysis)
    yield from figures.shown(analysis, "curves", "information")
    yield from labels.section(analysis)
    yield from levels.section(analysis)
    yield from groups.section(analysis)
    yield from reading.section(analysis)
    yield from scores.section(analysis)
    yield from comparison.section(analysis)


def _rendered(analysis: Analysis, whole: Document, name: str) -> dict[str, bytes]:
    from ogive.reporting.writers import latex, markdown, page, word
    from ogive.reporting.writers.explorer import explorer_data

    match Path(name).suffix.lower():
        case ".html" if analysis.several:
            return {"": page.render(whole)}
        case ".html":
            checks = analysis.checks
            explorer = explorer_data(analysis.fit, checks.item_fit, analysis.observed, checks.flagged.index)
            return {"": page.render(whole, explorer)}
        case ".docx":
            return word.render(_on_paper(analysis, whole))
        case ".md":
            return markdown.render(_on_paper(analysis, whole), name)
        case _:
            return latex.render(_on_paper(analysis, whole), name)


def _on_paper(analysis: Analysis, whole: Document) -> Document:
    if analysis.several or len(analysis.estimates) <= items.MOST_ON_PAPER:
        return whole
    parts = [
        items.quartiles(analysis) if isinstance(part, Table) and part.anchor == "items" else part
        for part in whole.parts
    ]
    return Document(parts, whole.title)


def _analysis(fit: Fit, cuts: ArrayLike | None) -> Analysis:
    require_fit(fit, "A report")
    return Analysis(summary_of(fit, cuts))


def _check_replaceable(target: Path, names: Iterable[str]) -> set[str]:
    """The files of the earlier report at `target`, given that no other file has one of these `names`."""
    ours = replaceable(target)
    for path in (target.with_name(name) for name in names if name not in ours):
        if os.path.lexists(path):
            raise OgiveError(
                f"{path} was not written by ogive, or has been changed since, and will not be overwritten. "
                "Move it, or give the report another name."
            )
    return ours
