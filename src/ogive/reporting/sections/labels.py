"""On a benchmark, the items whose labels are likely to be wrong."""

from collections.abc import Iterator

from ogive.display import apa
from ogive.display.document import Heading, Part, Span, Table
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import joined, paragraph, say, some

_MOST_ROWS = 20


def section(analysis: Analysis) -> Iterator[Part]:
    table = analysis.summary.wrong_labels
    if table is None:
        return
    yield Heading("Likely Wrong Labels", anchor="labels")
    if table.empty:
        yield paragraph("No item has a negative slope, so none shows the sign of a wrong label.")
        return
    label, n_likely, shown = analysis.label("Table", "labels"), int(table["likely"].sum()), table[:_MOST_ROWS]
    beyond = f"it is beyond chance for {some(n_likely, 'item')}" if n_likely else "none is beyond chance"
    yield paragraph(
        f"Abler respondents did worse on {some(len(table), 'item')}, as happens when the answer that is "
        f"labeled correct is wrong. At a false discovery rate of 5% (Benjamini & Hochberg, 1995), {beyond}.",
        "A question that misleads gives the same pattern, so read an item before changing its label.",
        *table.attrs["notes"],
        f"{label} gives the evidence, strongest first.",
        say("The command {} lists them all.", Span("ogive wrong-labels", code=True))
        if len(shown) < len(table)
        else "",
    )
    share = apa.bounded if analysis.binary else apa.number
    columns = {
        "n": (say("*n*"), apa.count),
        "a": (apa.symbol("a"), apa.number),
        "weakest": ("Weakest third", share),
        "strongest": ("Strongest third", share),
        "r": (apa.symbol("r"), apa.bounded),
        "p_adjusted": (say("Adjusted *p*"), apa.p_value),
    }
    note = [
        f"The thirds give the {'proportion scored correct' if analysis.binary else 'mean score'} among the "
        "weakest and the strongest respondents.",
        say("*r* = correlation of the item with the trait as the other items measure it."),
    ]
    yield Table(
        shown[list(columns)],
        None,
        "Items on Which Abler Respondents Did Worse",
        joined(note),
        {"item": "Item"} | {name: header for name, (header, _) in columns.items()},
        anchor="labels-table",
        label=label,
        formats={name: writer for name, (_, writer) in columns.items()},
    )
