"""Method, in APA style: the data, the model, how it was estimated and how it was checked."""

from collections.abc import Iterator, Mapping

from ogive import __version__
from ogive.data.responses import Coding
from ogive.display import apa
from ogive.display.document import Heading, Paragraph, Part, Text
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import Q3, S_X2, THETA, joined, paragraph, say, series, some, worded

_RECODED = {"omitted": "omitted answers", "not_reached": "items that were not reached"}
_GLOSSES = {
    "d": say("*d* is the intercept in the logit {}", say("*a*{} + *d*", THETA)),
    "spline": "the spline's coefficients shape the trait's distribution",
}
_LEFT_OUT = {
    "constant": "everyone gave the same answer to {}",
    "no answers": "nobody answered {}",
    "copy of": "the answers to {} only repeated those to another item",
    "not identified": "no respondent linked {} to the rest",
}


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Method", anchor="method")
    yield paragraph(*_data(analysis))
    yield paragraph(*_model(analysis), *_scale(analysis), *_estimation(analysis))
    if (checks := _checks(analysis)).text:
        yield checks


def _data(analysis: Analysis) -> Iterator[Text]:
    data = analysis.fit.data
    yield (
        f"The data were the answers of {some(data.n_persons, 'respondent')} to "
        f"{some(len(data.items), 'item')}{_formats(analysis)}."
    )
    if data.keyed:
        yield "Multiple-choice answers were scored 1 if they matched the key and 0 if not."
    if reverse := [
        name
        for name, coding in zip(data.items, data.codings, strict=True)
        if name not in data.keyed and _reversed(coding)
    ]:
        yield say("We reversed the scoring of {}.", analysis.listed(reverse, 12))
    rules = data.codings[0].skips
    if skipped := [words for name, words in _RECODED.items() if getattr(rules, name)]:
        yield say("A score of 0 was given to {}.", series(skipped))
    empty = data.cells.answered == 0
    if n_empty := round(empty.sum() if data.counts is None else data.counts[empty].sum()):
        yield f"This count excludes {some(n_empty, 'person', 'people')} who answered no item."
    median, missing = analysis.answered
    if missing:
        yield (
            f"Of all possible answers, {worded(apa.percent(missing, 1))} were missing, and the median "
            f"respondent answered {some(median, 'item')}. Every observed answer was used and none was "
            "imputed, which assumes that answers were missing by design or at random."
        )
    reasons = [
        say(template, analysis.listed(items) if len(items) < 4 else some(len(items), "item"))
        for mark, template in _LEFT_OUT.items()
        if (items := analysis.marked(mark))
    ]
    if reasons:
        kept = int(analysis.calibrated.sum())
        yield say("The model covered {} of the items, because {}.", apa.spelled(kept), series(reasons))
    if data.cluster is not None:
        clusters = some(len(data.cluster.labels), "cluster")
        yield f"Respondents were nested in {clusters} (the variable {data.cluster.name})."
    if data.weights is not None:
        yield "Sampling weights, rescaled to a mean of 1, were applied in estimation."


def _reversed(coding: Coding) -> bool:
    numbers = [label for label in coding.labels if not isinstance(label, str)]
    return (
        len(numbers) == len(coding.scores) > 1
        and (numbers[-1] - numbers[0]) * (coding.scores[-1] - coding.scores[0]) < 0
    )


def _formats(analysis: Analysis) -> str:
    sizes = [max(coding.scores, default=1) + 1 for coding in analysis.fit.data.codings]
    ordered = [size for size in sizes if size > 2]
    if not ordered:
        return ", each scored 0 or 1"
    low, high = min(ordered), max(ordered)
    categories = f"{apa.spelled(low)} to " * (low < high) + f"{apa.spelled(high)} ordered categories"
    if len(ordered) == len(sizes):
        return f", each with {categories}"
    return (
        f": {apa.spelled(len(sizes) - len(ordered))} binary and {apa.spelled(len(ordered))} with {categories}"
    )


def _model(analysis: Analysis) -> Iterator[Text]:
    recipes = analysis.recipes
    models = [
        f"the {recipe.full_title} model ({'; '.join(filter(None, [recipe.acronym, recipe.source]))})"
        + f" for {some(n, 'item')}" * (len(recipes) > 1)
        for recipe, n in recipes.items()
    ]
    yield say("We fitted {} with the Python package ogive (Version {}).", series(models), __version__)
    yield say(
        "Parameters are in the logistic metric, without the scaling constant {}.",
        apa.equals(say("*D*"), "1.702"),
    )
    for name, value in (analysis.fit.arguments["fixed"] or {}).items():
        if not isinstance(value, Mapping):
            yield say("The parameter {} was fixed at {} for every item.", apa.symbol(name), _as_given(value))
        elif value:
            values = series(f"{_as_given(each)} for {item}" for item, each in value.items())
            yield say("The parameter {} was fixed at {}.", apa.symbol(name), values)


def _as_given(value: float) -> str:
    return f"{value:g}".replace("-", apa.MINUS)


def _scale(analysis: Analysis) -> Iterator[Text]:
    trait, group = analysis.fit.model.trait, analysis.fit.data.group
    density = trait.density
    if density.shape_names:
        article = "an" if density.title[0] in "aeiou" else "a"
        yield (
            f"The distribution of the trait ({THETA}) was estimated as {article} {density.title} "
            f"({density.source})."
        )
    else:
        yield f"The trait ({THETA}) was assumed to be normally distributed{' within groups' * bool(group)}."
    where = f" in the reference group ({group.name} = {trait.groups[trait.reference]})" if group else ""
    free = analysis.trait_is_free
    if not (free("mean") or free("sd")):
        yield f"The scale was set by fixing its mean at 0 and its standard deviation at 1{where}."
    elif not free("mean"):
        slopes = "every discrimination was fixed" if analysis.common_slope else "discriminations were fixed"
        yield f"Its mean was fixed at 0{where}. Because {slopes}, its standard deviation was estimated."
    elif not free("sd"):
        yield f"Its standard deviation was fixed at 1{where}, and fixed item parameters set the origin."
    else:
        yield "The fixed item parameters set the scale, so its mean and standard deviation were estimated."
    if group and len(trait.groups) > 1:
        yield (
            f"Item parameters were held equal across the {some(len(trait.groups), 'group')}, and each other "
            "group's mean and standard deviation were estimated."
        )


def _estimation(analysis: Analysis) -> Iterator[Text]:
    fit = analysis.fit
    yield (
        "Estimation was by marginal maximum likelihood with an accelerated expectation-maximization "
        f"algorithm (Bock & Aitkin, 1981) on {apa.count(len(fit.estimation.solution.point.grid.theta))} "
        "equally spaced quadrature points."
    )
    if fit.priors:
        names = dict.fromkeys(each.split()[0] for each in fit.priors)
        glosses = [_GLOSSES[name] for name in names if name in _GLOSSES]
        yield say(
            "The estimates are posterior modes (Mislevy, 1986) under the {} {}{}.",
            "priors" if len(fit.priors) > 1 else "prior",
            series(map(analysis.typeset, fit.priors)),
            (", where ", series(glosses)) if glosses else "",
        )
        if any("Normal(" in each for each in fit.priors):
            yield "Normal priors are given by their mean and standard deviation."
    source = fit.se_method.replace("penalised", "penalized").replace(
        "sandwich", "sandwich estimator (Binder, 1983)"
    )
    yield f"Standard errors came from {source}; those of item locations used the delta method."
    yield (
        "Respondents were scored by the mean of their posterior distribution (expected a posteriori [EAP] "
        "scores; Bock & Mislevy, 1982)."
    )


def _checks(analysis: Analysis) -> Paragraph:
    """Only the checks that gave a result."""
    checks, sentences = analysis.checks, []
    if checks.m2 is not None and checks.m2.df:
        name, reduced = checks.m2.kind[:2], "reduced" in checks.m2.kind
        sentences.append(
            say(
                "Overall fit was assessed with {}the {} statistic ({}), the root-mean-square error of "
                "approximation (RMSEA), and the standardized root-mean-square residual (SRMSR).",
                "a reduced form, on an even spread of item pairs, of " * reduced,
                apa.symbol(*name),
                "Maydeu-Olivares & Joe, 2006" if name == "M2" else "Cai & Monroe, 2014",
            )
        )
    methods: list[Text] = []
    if checks.parallel_analysis is not None:
        methods.append("dimensionality with modified parallel analysis (Drasgow & Lissak, 1983)")
    if checks["local_independence"].numbers:
        methods.append(say("local independence with {} residual correlations (Yen, 1984)", Q3))
    if checks["curve_shape"].numbers and checks.item_fit is not None:
        sources = "Kang & Chen, 2008; " * (not analysis.binary) + "Orlando & Thissen, 2000"
        by_totals = checks.item_fit.attrs["statistic"] == "S-X2"
        test = (
            (S_X2, f" ({sources})")
            if by_totals
            else "a chi-square test within bins of scores on the other items"
        )
        methods.append(("item fit with ", test))
    if checks["normal_trait"].numbers and checks.shaped is not analysis.fit:
        methods.append("the trait's normality by refitting with a Ramsay curve (Woods & Thissen, 2006)")
    if methods:
        sentences.append(say("We examined {}.", series(methods)))
        sentences.append(
            "A departure was flagged only if it was both beyond chance and large enough to matter."
        )
        if analysis.fit.estimation.sampling is not None:
            sentences.append(
                say(
                    "Their *p* values are approximate, with a first-order correction for the sampling "
                    "design (Rao & Scott, 1981)."
                )
            )
    if not isinstance(analysis.choice, str):
        sentences.append("Models were compared by the Bayesian information criterion (BIC; Schwarz, 1978).")
    return Paragraph(joined(sentences))
