"""The fitted model beside its neighbours."""

from collections.abc import Iterator

from ogive.diagnostics.choice.result import Choice
from ogive.display import apa
from ogive.display.document import Heading, Paragraph, Part, Span, Table, Text
from ogive.display.text import capital
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import CHI_SQUARE, joined, lettered, paragraph, say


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
    frame = choice.table.drop(columns="note")
    frame = frame.assign(df=frame["df"].where(frame["chi2"].notna())).dropna(axis=1, how="all")
    frame["r"] = choice.correlations[own].drop(own)
    tests = "Each likelihood-ratio test is against the row above." * ("chi2" in frame)
    marks, notes = lettered(
        (analysis.typeset(f"{capital(remark)}."), rows) for remark, rows in _remarks(choice).items()
    )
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
        formats={
            "model": lambda name: (capital(name), marks(name)),
            "r": lambda r: apa.bounded(r, 3) if r <= 0.999 else f">{apa.SPACE}.999",
            "df": apa.count,
        },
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


def _remarks(choice: Choice) -> dict[str, list[str]]:
    """The models that each remark applies to. Where there is no test, why it would be inexact is moot."""
    found: dict[str, list[str]] = {}
    for name, note in choice.table["note"].items():
        for remark in filter(None, note.split("; ")):
            if not (remark.startswith("inexact") and "no test" in note):
                found.setdefault(remark, []).append(str(name))
    return found
