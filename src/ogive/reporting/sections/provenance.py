"""What was decided about the data, and how to repeat the run."""

import inspect
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from ogive import __version__
from ogive.data.inspection.screening import anonymous
from ogive.display.document import Bullets, Code, Heading, Paragraph, Part
from ogive.estimation.factors.structure import Bifactor
from ogive.estimation.fitting import fit
from ogive.families.catalogue import RECIPES, Recipe
from ogive.families.priors import Prior
from ogive.model.model import Model
from ogive.reporting.sections.analysis import Analysis

_OPENING = 30


def notes(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Notes on the Data", anchor="notes")
    # Screening words some of the fit's findings alike, from a rougher count.
    openings = {note[:_OPENING] for note in analysis.fit.notes}
    classical = () if analysis.several or isinstance(analysis.classical, str) else analysis.classical.notes
    further = [note for note in classical if note[:_OPENING] not in openings]
    found = dict.fromkeys(filter(None, [analysis.credit, *analysis.fit.notes, *further]))
    if found:
        yield Bullets([analysis.typeset(anonymous(note)) for note in found])
    else:
        yield Paragraph("The data were used as they stand: nothing was recoded or left out.")


def reproduction(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Reproducing This Report", anchor="reproduce")
    if analysis.command:
        yield Paragraph(f"With ogive {__version__}, this command gives the same results:")
        yield Code(analysis.command)
        return
    defaults = inspect.signature(fit).parameters
    asked = [
        f"{name}={_source(value)}"
        for name, value in analysis.fit.arguments.items()
        if _source(value) != _source(defaults[name].default)
    ]
    yield Paragraph(
        f"With ogive {__version__} and the data read as before, this call gives the same results:"
    )
    result = analysis.summary.classification
    cuts = "" if result is None else f", cuts={result.cuts.index.tolist()}"
    yield Code(f'ogive.report(ogive.fit({", ".join(["data", *asked])}), "report.html"{cuts})')


def _source(value: object) -> str:
    """An argument of `ogive.fit` as Python."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_source(each)}" for key, each in value.items()) + "}"
    if isinstance(value, Model):
        return "your_anchors"
    if isinstance(value, Collection) and not isinstance(value, str | tuple):
        return f"[{', '.join(map(_source, value))}]"
    if isinstance(value, Recipe):
        return repr(value.name) if RECIPES.get(value.name) is value else "your_family"
    return "ogive." * isinstance(value, Prior | Bifactor) + repr(
        value.item() if isinstance(value, np.generic) else value
    )
