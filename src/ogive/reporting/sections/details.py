"""The evidence behind each verdict, in the findings' own words, with the statistics of items and pairs."""

import math
from collections.abc import Iterator
from functools import partial

from ogive.diagnostics.checks.checking import FEWEST_TO_TEST
from ogive.display import apa
from ogive.display.document import Code, Heading, Paragraph, Part, Span, Table, Text
from ogive.reporting.sections import figures, verdicts
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.items import Columns, per_item
from ogive.reporting.sections.prose import Q3, joined, paragraph, say, some

_MOST_PAIRS = 10
_LONGEST_CALL = 600
_FIGURES = {
    "one_trait": "scree",
    "local_independence": "residuals",
    "curve_shape": "item_fit",
    "normal_trait": "trait",
}
_three = partial(apa.bounded, digits=3)


def section(analysis: Analysis) -> Iterator[Part]:
    fit, test = analysis.fit, analysis.checks.m2
    yield Heading("Fit in Detail", anchor="fit")
    sentences: list[Text] = [
        f"The log-likelihood is {apa.number(fit.loglik)} with {some(fit.n_params, 'parameter')} "
        f"(AIC = {apa.number(fit.aic)}, BIC = {apa.number(fit.bic)})."
    ]
    if test is not None and not math.isnan(test.cfi):
        sentences.append(
            f"Against a model of unrelated items, the comparative fit index is {_three(test.cfi)} and the "
            f"Tucker\N{EN DASH}Lewis index is {apa.number(test.tli, 3)}."
        )
    yield paragraph(*sentences, analysis.typeset(test.note) if test and test.df else "")
    tables = {"local_independence": _pairs, "curve_shape": _item_fit}
    for name, finding in analysis.checks.items():
        yield Heading(f"{finding.title.title()}: {verdicts.headline(finding)}", 2)
        yield paragraph(verdicts.minor_factors(finding), analysis.typeset(finding.evidence))
        for step in finding.step.choices * (finding.verdict != "ok"):
            call = analysis.how(step)
            call *= len(call) <= _LONGEST_CALL
            lead = (Span("Next step.", bold=True), " ") if step is finding.step else ""
            yield Paragraph((lead, step.text, ":" if call else "."))
            yield from [Code(call)] * bool(call)
        if finding.numbers:
            yield Paragraph((Span("Rule.", italic=True), " ", analysis.typeset(finding.rule)), "note")
            yield from tables[name](analysis) if name in tables else ()
        yield from figures.shown(analysis, _FIGURES.get(name, ""))


def _pairs(analysis: Analysis) -> Iterator[Part]:
    pairs = analysis.checks.local_dependence
    if pairs is None:
        return
    pairs = pairs[pairs["n"] >= FEWEST_TO_TEST]
    frame = pairs.nlargest(_MOST_PAIRS, "q3_adjusted").set_index("item1")[["item2", "n", "q3", "q3_adjusted"]]
    label = analysis.label("Table", "pairs")
    yield Paragraph(
        f"{label} lists the pairs whose answers go together most beyond what {analysis.explainer} explains."
    )
    yield Table(
        frame,
        title="Item Pairs With the Largest Residual Correlations",
        note=say(
            "{} = correlation of two items' residuals (Yen, 1984). Adjusted {} is relative to the mean over "
            "all pairs, with any reversed item scored the other way{}.",
            Q3,
            Q3,
            ", after taking off the bias that the scores give each pair" * analysis.several,
        ),
        headers={
            "item1": "Item",
            "item2": "Paired with",
            "n": say("*n*"),
            "q3": Q3,
            "q3_adjusted": ("Adjusted ", Q3),
        },
        anchor="pairs-table",
        label=label,
        formats={"q3": apa.bounded, "q3_adjusted": apa.bounded, "n": apa.count},
    )


def _item_fit(analysis: Analysis) -> Iterator[Part]:
    table = analysis.checks.item_fit
    if table is None:
        return
    yield Paragraph(f"{analysis.label('Table', 'item-fit')} gives the statistics of the items.")
    columns: Columns = {
        "s_x2": (analysis.typeset(table.attrs["statistic"].removeprefix("rest-score ")), apa.number),
        "df": (say("*df*"), lambda df: apa.number(df, 0 if df % 1 == 0 else 1)),
        "p": (say("*p*"), apa.p_value),
        "p_adjusted": (say("Adjusted *p*"), apa.p_value),
        "rmsd": ("RMSD", _three),
        "infit": ("Infit", apa.number),
        "outfit": ("Outfit", apa.number),
    }
    note = joined(
        [
            "RMSD = root-mean-square difference between the observed and the expected curve. Infit and "
            "outfit are mean squares, which are near 1 where the model holds.",
            ("Method: ", analysis.typeset(table.attrs["method"]), "."),
            *map(analysis.typeset, table.attrs["notes"]),
        ]
    )
    yield per_item(analysis, "item-fit", table[analysis.calibrated], "Item Fit", note, columns)
