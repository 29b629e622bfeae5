"""Figures, each with the sentence that calls it out."""

from collections.abc import Iterator

from ogive.display.document import Figure, Part, Text
from ogive.errors import OgiveError
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import paragraph

_SHOWS = {
    "curves": "the item curves",
    "information": "how precision varies along the trait",
    "estimates": "the estimates with their confidence intervals",
    "categories": "the chance of each answer along the trait",
    "options": "who chooses each option, and so what each one tells",
    "conversion": "the score to give when only the total is known",
    "wright_map": "respondents and items on one scale, so that gaps in coverage stand out",
    "item_information": "where each item adds precision",
    "score_against_total": "how scores relate to totals",
    "expected_score": "the total to expect at each level of the trait",
    "scree": "the eigenvalues beside their thresholds",
    "residuals": "the pattern of the residual correlations",
    "item_fit": "the items' curves beside what respondents did",
    "dif_effects": "the size of each item's effect",
    "linking": "the items' locations when each group is fitted apart and the two are linked, a "
    "separate check that may pick out other items",
    "group_curves": "the curves of the flagged items in each group",
    "group_expected_score": "the total to expect in each group",
    "loadings": "the pattern of the loadings",
    "mastery": "how many respondents master each skill",
    "trait": "the trait's distribution",
}
_OF_INFORMATION = {"information", "item_information"}


def shown(analysis: Analysis, *keys: str) -> Iterator[Part]:
    """Those of these figures that apply to the fit."""
    sentences: list[Text] = []
    figures = []
    for key in keys:
        if key not in analysis.charts or (key in _OF_INFORMATION and analysis.no_precision):
            continue
        chart = analysis.charts[key]
        try:
            note = analysis.typeset(chart.note)
        except OgiveError as error:
            sentences += f"There is no figure of {_SHOWS[key]}.", analysis.typeset(str(error))
            continue
        label = analysis.label("Figure", key)
        sentences.append(f"{label} shows {_SHOWS[key]}.")
        figures.append(
            Figure(chart, label, chart.title, note if chart.note else None, chart.alt, f"{key}-figure")
        )
    if sentences:
        yield paragraph(*sentences)
    yield from figures
