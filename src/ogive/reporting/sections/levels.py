"""Latent regression and the two-level model: what a one-trait report adds for them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ogive.display import apa
from ogive.display.document import Heading, Part, Table, Text
from ogive.estimation.conditional.result import ConditionalFit
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import equal, joined, paragraph, say, series, some, worded

_MOST_TOLD = 6
_BETA = "\N{GREEK SMALL LETTER BETA}"
_SOURCES = {"covariates": "Covariates", "clusters": "Between clusters", "residual": "Residual"}


def _kinds(fit: ConditionalFit) -> tuple[list[str], str | None]:
    """The covariates, and the column of clusters if they are modelled."""
    assert fit.model.conditioning is not None
    return list(fit.model.conditioning.coefficients), fit.model.conditioning.cluster


def lead(analysis: Analysis) -> Iterator[Text]:
    if not isinstance(fit := analysis.fit, ConditionalFit):
        return
    covariates, cluster = _kinds(fit)
    if covariates:
        yield say("Of the trait's variance, {} is explained by {}.", _explained(fit), series(covariates))
    if cluster is not None:
        what = "what remains" if covariates else "the trait's variance"
        yield f"Clusters ({cluster}) account for {worded(apa.percent(fit.icc))} of {what}."


def method(analysis: Analysis) -> Iterator[Text]:
    if not isinstance(fit := analysis.fit, ConditionalFit):
        return
    covariates, cluster = _kinds(fit)
    if covariates:
        yield say(
            "The trait was regressed on {} within the model (latent regression; Mislevy, 1985), so the "
            "coefficients are not weakened by measurement error.",
            series(covariates, 12),
        )
    if cluster is not None:
        yield "In a two-level model (Kamata, 2001), each cluster had a normally distributed random mean."
    given = series(["the covariates"] * bool(covariates) + ["the cluster"] * (cluster is not None))
    yield say(
        "Scores are conditional on {}, while the checks of fit treat the trait as normal overall.", given
    )


def results(analysis: Analysis) -> Iterator[Text]:
    if not isinstance(fit := analysis.fit, ConditionalFit):
        return
    covariates, cluster = _kinds(fit)
    if covariates:
        yield f"The latent regression explained {_explained(fit)} of the trait's variance."
        coefficients = fit.coefficients
        if len(covariates) > _MOST_TOLD:
            coefficients = coefficients.nsmallest(_MOST_TOLD, "p")
            yield f"The {apa.spelled(_MOST_TOLD)} clearest of the {len(covariates)} coefficients follow."
        for name, row in coefficients.iterrows():
            write = partial(apa.number, digits=_digits(row["se"]))
            figures = [
                equal(say("*B*"), row["estimate"], write),
                equal(say("*SE*"), row["se"], write),
                apa.interval(row["lower"], row["upper"], 0.95, write),
                apa.p(row["p"]),
            ]
            yield say("For {}, {}.", str(name), joined(figures, ", "))
    if cluster is not None:
        yield (
            f"The intraclass correlation{', given the covariates,' * bool(covariates)} was "
            f"{apa.bounded(fit.icc)}, {apa.interval(*fit.icc_interval(), 0.95, apa.bounded)}."
        )


def section(analysis: Analysis) -> Iterator[Part]:
    if not isinstance(fit := analysis.fit, ConditionalFit):
        return
    covariates, cluster = _kinds(fit)
    yield Heading("What Explains the Trait", anchor="levels")
    if covariates:
        yield paragraph(
            f"{analysis.label('Table', 'coefficients')} gives how much the trait differs for one unit of "
            "each covariate, with the others held equal. These are associations, and need not be causes."
        )
        yield _coefficients(analysis, fit)
    sentences = [f"{analysis.label('Table', 'variances')} divides the trait's variance."]
    if cluster is not None:
        scores = fit.cluster_scores.dropna()
        low, high = (apa.number(each) for each in (scores["theta"].min(), scores["theta"].max()))
        sentences.append(
            f"The means of the {some(len(scores), 'cluster')} are estimated at {low} to {high}, with a "
            "median standard error of "
            f"{apa.number(scores['se'].median())}. Small clusters are drawn toward what the model predicts."
        )
    yield paragraph(*sentences)
    yield Table(
        fit.variances.rename(index=_SOURCES),
        None,
        "Parts of the Trait's Variance",
        "For the reference group." if len(fit.model.trait.groups) > 1 else None,
        {"source": "Source", "variance": "Variance", "se": say("*SE*"), "share": "Share"},
        anchor="variances-table",
        label=analysis.label("Table", "variances"),
        formats={"share": apa.percent},
    )


def _coefficients(analysis: Analysis, fit: ConditionalFit) -> Table:
    frame = fit.coefficients
    writers = [partial(apa.number, digits=_digits(se)) for se in frame["se"]]
    cells = {
        name: [write(value) for write, value in zip(writers, frame[name], strict=True)]
        for name in ("estimate", "se")
    }
    ends = zip(frame["lower"], frame["upper"], writers, strict=True)
    cells["lower"] = [apa.interval(low, high, write=write) for low, high, write in ends]
    return Table(
        frame.assign(**cells).drop(columns="upper"),
        None,
        "Latent Regression of the Trait",
        say(
            "*B* = change in the trait for one unit of the covariate; {} = the same with both standardized.",
            _BETA,
        ),
        {"covariate": "Covariate", "estimate": say("*B*"), "se": say("*SE*"), "lower": "95% CI"}
        | {"z": say("*z*"), "p": say("*p*"), "standardised": _BETA},
        anchor="coefficients-table",
        label=analysis.label("Table", "coefficients"),
        formats={"p": apa.p_value},
    )


def _digits(error: float) -> int:
    """Enough decimals to show a standard error, as a covariate may come in any unit."""
    return next((digits for digits in range(2, 9) if not error < 10.0**-digits), 9)


def _explained(fit: ConditionalFit) -> str:
    return worded(apa.percent(fit.variances["share"]["covariates"]))
