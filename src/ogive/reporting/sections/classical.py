"""Classical test theory's view of the same answers."""

import math
from collections.abc import Iterator

from ogive.display import apa
from ogive.display.document import Heading, Part
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.items import Columns, per_item
from ogive.reporting.sections.prose import paragraph, reliability, say, series


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Classical Statistics", anchor="classical")
    result = analysis.classical
    if isinstance(result, str):
        yield paragraph("They could not be computed.", analysis.typeset(result))
        return
    items = result.items
    coefficients = {"alpha (Cronbach, 1951)": result.alpha, "omega total (McDonald, 1999)": result.omega}
    found = [
        f"{name} is {'undefined for these data' if math.isnan(value) else reliability(value)}"
        for name, value in coefficients.items()
    ]
    total = (
        f"The total score{' over all items' * bool(analysis.answered[1])} has a mean of "
        f"{apa.number(items['mean'].sum())}, a standard deviation of {apa.number(result.sd)}, and a standard "
        f"error of measurement of {apa.number(result.sem)}, which classical theory takes to hold at every "
        "level."
    )
    yield paragraph(
        say("Coefficient {}.", series(found)),
        total * (not math.isnan(result.sem)),
        f"{analysis.label('Table', 'classical')} gives the statistics of the items.",
    )
    columns: Columns = {
        "n": (say("*n*"), apa.count),
        "mean": ("Proportion", apa.bounded) if analysis.binary else (say("*M*"), apa.number),
        "sd": (say("*SD*"), apa.number),
        "item_rest": (say("Item\N{EN DASH}rest *r*"), apa.bounded),
        "alpha_if_deleted": ("Alpha if deleted", lambda alpha: apa.bounded(alpha, 3)),
    }
    note = say("Item\N{EN DASH}rest *r* = correlation of the item with the score on the other items.")
    yield per_item(analysis, "classical", items, "Classical Item Statistics", note, columns)
