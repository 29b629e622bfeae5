"""The fitted model beside its neighbours."""

from collections.abc import Iterator

from ogive.display import apa
from ogive.display.document import Heading, Paragraph, Part, Span, Table, Text
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import CHI_SQUARE, capital, joined, paragraph, say


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Model Comparison", anchor="comparison")
    choice, own = analysis.choice, analysis.own_label
    if isinstance(choice, str):
        yield paragraph("No other model was fitted.", analysis.typeset(choice))
        return
    label = analysis.label("Table", "comparison")
    yield paragraph(
        f"{label} sets the model beside others fitted to the same answers. A lower BIC means a better "
        "balance of fit and simplicity.",
        analysis.typeset(choice.recommendation),
        f"This report describes the {own} model." * (choice.best != own),
        *map(analysis.typeset, choice.remarks),
    )
    frame = choice.table.drop(columns="note").dropna(axis=1, how="all")
    frame["r"] = choice.correlations[own].drop(own)
    tests = say("Each likelihood-ratio test is against the row above.") if "chi2" in frame else ""
    notes = [
        (Span(f"{capital(str(name))}: ", italic=True), analysis.typeset(note), ".")
        for name, note in choice.table["note"].items()
        if note
    ]
    headers: dict[str, Text] = {
        "model": "Model",
        "loglik": "Log-likelihood",
        "n_params": "Parameters",
        "aic": "AIC",
        "bic": "BIC",
        "chi2": CHI_SQUARE,
        **{name: apa.symbol(name) for name in ("df", "p", "r")},
    }
    yield Table(
        frame,
        title="Comparison of Item Response Models",
        note=joined(
            [
                say(
                    "AIC = Akaike information criterion; BIC = Bayesian information criterion; *r* = "
                    "correlation of the scores with those of the {} model.",
                    own,
                ),
                tests,
                *notes,
            ]
        ),
        headers=headers,
        anchor="comparison-table",
        label=label,
        formats={"model": capital, "r": lambda r: apa.bounded(r, 3), "df": apa.count},
    )
    yield Paragraph(
        (
            "To compare the models on answers that were held out of the fit, use ",
            Span("ogive compare", code=True),
            " or ",
            Span("ogive.choose_model", code=True),
            ".",
        ),
        "note",
    )
