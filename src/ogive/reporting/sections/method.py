"""Method, in APA style: the data, the model, how it was estimated and how it was checked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from ogive import __version__
from ogive.data.responses import SKIP, Coding
from ogive.display import apa
from ogive.display.document import Heading, Paragraph, Part, Text, plain
from ogive.estimation.result import Fit
from ogive.families.base import LOGGED
from ogive.reporting import forms, totals
from ogive.reporting.sections import group_findings, levels
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.items import symbol
from ogive.reporting.sections.prose import Q3, S_X2, THETA, joined, paragraph, say, series, some, worded

BY_EM = (
    "Estimation was by marginal maximum likelihood with an accelerated expectation-maximization algorithm "
    "(Bock & Aitkin, 1981)."
)
BY_EAP = (
    "Respondents were scored by the mean of their posterior distribution (expected a posteriori [EAP] "
    "scores; Bock & Mislevy, 1982)."
)
_RECODED = {"omitted": "omitted answers", "not_reached": "items that were not reached"}
_GLOSSES = {
    "d": say("*d* is the intercept in the logit {}", say("*a*{} + *d*", THETA)),
    "log_s": say("*s* is the exponent"),
    "spline": "the spline's coefficients shape the trait's distribution",
}
_FREED = {"every": "parameters", "a": "discriminations", "d": "intercepts"}
_LEFT_OUT = {
    "constant": "everyone gave the same answer to {}",
    "no answers": "nobody answered {}",
    "copy of": "the answers to {} only repeated those to another item",
    "not identified": "no respondent linked {} to the rest",
}


def section(analysis: Analysis) -> Iterator[Part]:
    yield Heading("Method", anchor="method")
    yield paragraph(*sample(analysis))
    yield paragraph(*model(analysis), *_scale(analysis), *levels.method(analysis), *_estimation(analysis))
    if (checked := checking(analysis)).text:
        yield checked
    if (groups := analysis.summary.groups) and (
        compared := paragraph(*group_findings.method(analysis, groups))
    ).text:
        yield compared


def sample(analysis: Analysis) -> Iterator[Text]:
    data = analysis.whole
    yield (
        f"The data were the answers of {some(data.n_persons, 'respondent')} to "
        f"{some(len(data.items), 'item')}{_formats(analysis)}."
    )
    by_option = {name for name, coding in zip(data.items, data.codings, strict=True) if coding.points}
    if by_option:
        yield (
            "Under the nominal model, the option chosen was analyzed, and the key served only to set the "
            "trait's direction and to count totals."
        )
    if set(data.keyed) - by_option:
        others = "Other multiple" if by_option else "Multiple"
        yield f"{others}-choice answers were scored 1 if they matched the key and 0 if not."
    yield from _testlets(analysis)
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
        say(template, analysis.listed(items) if len(items) < 4 else analysis.counted(items))
        for mark, template in _LEFT_OUT.items()
        if (items := analysis.marked(mark))
    ]
    if reasons:
        kept = analysis.summary.n_items(analysis.calibrated.index[analysis.calibrated])
        covered = (
            f"{apa.spelled(kept)} of the items"
            if kept < len(data.items)
            else "some items in only some groups"
        )
        yield say("The model covered {}, because {}.", covered, series(reasons))
    if data.cluster is not None:
        clusters = some(len(data.cluster.labels), "cluster")
        yield f"Respondents were nested in {clusters} (the variable {data.cluster.name})."
    if data.weights is not None:
        yield "Sampling weights, rescaled to a mean of 1, were applied in estimation."


def _testlets(analysis: Analysis) -> Iterator[Text]:
    data = analysis.whole
    members = {
        name: [part.name for part in each.parts]
        for name, each in zip(data.items, data.codings, strict=True)
        if each.parts
    }
    if members:
        yield say(
            "To allow for local dependence, we summed {} into {} (Wainer & Kiely, 1987), {} one item: {}.",
            some(sum(map(len, members.values())), "question"),
            some(len(members), "testlet"),
            "each of which counts as" if len(members) > 1 else "which counts as",
            series(((name, " (", analysis.listed(parts), ")") for name, parts in members.items()), 10),
        )


def _reversed(coding: Coding) -> bool:
    numbers = [label for label in coding.labels if not isinstance(label, str)]
    return (
        len(numbers) == len(coding.scores) > 1
        and (numbers[-1] - numbers[0]) * (coding.scores[-1] - coding.scores[0]) < 0
    )


def _formats(analysis: Analysis) -> str:
    data, sources = analysis.whole, forms.source_of(analysis.fit.model)
    unordered = {sources[name] for name in totals.unordered(analysis.fit)}
    sizes = defaultdict(list)
    for name, coding in zip(data.items, data.codings, strict=True):
        size = max(coding.scores, default=1) + 1
        if coding.points or name in unordered:
            sizes["options"].append(size - (SKIP in coding.labels))
        else:
            sizes["ordered categories" if size > 2 else ""].append(size)
    if list(sizes) == [""]:
        return ", each scored 0 or 1"
    kinds = {}
    for noun, own in sorted(sizes.items()):
        span = f"{apa.spelled(min(own))} to " * (min(own) < max(own)) + apa.spelled(max(own))
        kinds[f"with {span} {noun}" if noun else "binary"] = len(own)
    if len(kinds) == 1:
        return f", each {next(iter(kinds))}"
    return f": {plain(series(f'{apa.spelled(n)} {kind}' for kind, n in kinds.items()))}"


def model(analysis: Analysis) -> Iterator[Text]:
    recipes = analysis.recipes
    models = [
        f"the {recipe.full_title} model ({'; '.join(filter(None, [recipe.acronym, recipe.source]))})"
        + f" to {plain(analysis.listed(items)) if len(items) < 5 else analysis.counted(items)}"
        * (len(recipes) > 1)
        for recipe, items in recipes.items()
    ]
    software = f"the Python package ogive (Version {__version__})"
    if len(models) > 1:
        yield say("With {}, we fitted {}.", software, series(models, 12))
    else:
        yield f"We fitted {models[0]} with {software}."
    if any(recipe.by_scale for recipe in recipes):
        yield "Items on one rating scale shared their thresholds, and differed only in location."
    for name in analysis.fit.arguments["tied"]:
        yield say("One value of {} was estimated for all items that have it.", symbol(name))
    if any(recipe.family.logistic for recipe in recipes):
        scaling = apa.equals(say("*D*"), "1.702")
        yield say("Parameters are in the logistic metric, without the scaling constant {}.", scaling)
    if analysis.fit.model.metric == "custom":
        yield "The parameters of a user-defined function are in that function's own metric."
    for name, value in (analysis.fit.arguments["fixed"] or {}).items():
        if not isinstance(value, Mapping):
            yield say("The parameter {} was fixed at {} for every item.", apa.symbol(name), _as_given(value))
        elif value:
            values = series(f"{_as_given(each)} for {item}" for item, each in value.items())
            yield say("The parameter {} was fixed at {}.", apa.symbol(name), values)


def _as_given(value: float | str) -> str:
    if isinstance(value, str):
        return "chance (one over the number of options)" if value.strip().lower() == "chance" else value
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
        given = ", apart from what the model predicts of it" * (analysis.fit.model.conditioning is not None)
        within = " within groups" * bool(group)
        yield f"The trait ({THETA}) was assumed to be normally distributed{within}{given}."
    where = f" in the reference group ({group.name} = {trait.groups[trait.reference]})" if group else ""
    free, level = analysis.trait_is_free, analysis.sharing.level
    where = " in every group" if level == "configural" else where
    if held := analysis.anchored:
        yield say(
            "The parameters of {} ({}) were held at their values from an earlier calibration (Kim, 2006). "
            "They set the scale, so the trait's mean and standard deviation were estimated{}.",
            some(len(held), "anchor item"),
            analysis.listed(held, 12),
            " in every group" * bool(group),
        )
    elif analysis.fit.model.conditioning is not None:
        fixed = ["its intercept at 0"] * (not free("mean"))
        fixed += ["its residual standard deviation at 1"] * (not free("sd"))
        yield f"The scale was set by fixing {' and '.join(fixed)}{where}." if fixed else ""
    elif not (free("mean") or free("sd")):
        yield f"The scale was set by fixing its mean at 0 and its standard deviation at 1{where}."
    elif not free("mean"):
        slopes = "every discrimination was fixed" if analysis.common_slope else "discriminations were fixed"
        yield f"Its mean was fixed at 0{where}. Because {slopes}, its standard deviation was estimated."
    elif not free("sd"):
        yield f"Its standard deviation was fixed at 1{where}, and fixed item parameters set the origin."
    else:
        yield "The fixed item parameters set the scale, so its mean and standard deviation were estimated."
    if group and len(trait.groups) > 1:
        yield from _sharing(analysis)


def _sharing(analysis: Analysis) -> Iterator[Text]:
    level, groups = analysis.sharing.level, some(len(analysis.fit.model.trait.groups), "group")
    apart = "so the groups' means and scores cannot be compared."
    if level == "configural":
        yield f"The {groups} shared no item parameter (configural invariance), {apart}"
        return
    if level == "metric":
        yield (
            f"Only the discriminations were held equal across the {groups} (metric invariance). Each other "
            f"group's standard deviation was estimated and its mean fixed at 0, {apart}"
        )
    else:
        others = ", and each other group's mean and standard deviation were estimated"
        yield f"Item parameters were held equal across the {groups}{others * (not analysis.anchored)}."
    freed = defaultdict(list)
    for item, kinds in analysis.freed.items():
        named = sorted(_FREED.get(kind, f"values of {kind}") for kind in kinds)
        freed["parameters" if "parameters" in named else " and ".join(named)].append(item)
    if freed:
        yield say(
            "As an exception (partial invariance), each group had its own {}.",
            joined(
                (say("{} for {}", kind, analysis.listed(items, 12)) for kind, items in freed.items()),
                ", and its own ",
            ),
        )


def _estimation(analysis: Analysis) -> Iterator[Text]:
    nodes = apa.count(len(analysis.fit.estimation.solution.point.grid.theta))
    yield (
        BY_EM
        if analysis.fit.model.conditioning
        else f"{BY_EM[:-1]} on {nodes} equally spaced quadrature points."
    )
    yield from priors(analysis)
    derived = (
        "item locations" if any(each.gloss.on_trait for each in analysis.quantities) else "derived values"
    )
    yield f"Standard errors came from {error_source(analysis.fit)}; those of {derived} used the delta method."
    yield BY_EAP
    if analysis.summary.classification is not None:
        yield "Classification accuracy and consistency were estimated from the same posterior distributions."


def priors(analysis: Analysis) -> Iterator[Text]:
    fit = analysis.fit
    if fit.priors:
        names = dict.fromkeys(each.split()[0] for each in fit.priors)
        glosses = [_GLOSSES[name] for name in names if name in _GLOSSES]
        yield say(
            "The estimates are posterior modes (Mislevy, 1986) under the {} {}{}.",
            "priors" if len(fit.priors) > 1 else "prior",
            series(map(partial(_prior, analysis), fit.priors)),
            (", where ", series(glosses)) if glosses else "",
        )
        if any("Normal(" in each for each in fit.priors):
            yield "Normal priors are given by their mean and standard deviation."


def error_source(fit: Fit) -> str:
    return fit.se_method.replace("penalised", "penalized").replace(
        "sandwich", "sandwich estimator (Binder, 1983)"
    )


def _prior(analysis: Analysis, phrase: str) -> Text:
    if not phrase.startswith(LOGGED):
        return analysis.typeset(phrase)
    name, _, rest = phrase.removeprefix(LOGGED).partition(" ")
    return "log ", symbol(name), " ", analysis.typeset(rest)


def checking(analysis: Analysis) -> Paragraph:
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
