"""`plan`: how precisely samples of different sizes would calibrate a test."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from ogive.arguments import as_list, whole_number
from ogive.arrays import Floats
from ogive.data.responses import Label
from ogive.design.planning.information import Expectation
from ogive.design.planning.population import Population, typical_test
from ogive.design.planning.refitting import Refitter, Replications
from ogive.design.planning.result import Plan, Study, spread
from ogive.display.progress import progress
from ogive.display.text import listing
from ogive.errors import ModelError
from ogive.estimation.precision.information import DENSE_LIMIT
from ogive.estimation.result import Fit
from ogive.estimation.specifying.wishes import Priors, kind_of
from ogive.families.catalogue import RECIPES, Recipe, recipe_for, recipe_of
from ogive.model.model import Model
from ogive.model.storage import opened
from ogive.threads import own_threads

SIZES = 100, 200, 500, 1000
_MOST_ANSWERS = 20_000_000_000
_FEWEST, _MOST = 20, 1_000_000
_NOTABLY_BLANK = 0.05
_ASYMPTOTIC = 20_000
"""From this many persons on, the analytic standard error is taken on trust."""


def plan(
    model: Model | Fit | int | str | PathLike[str],
    sizes: int | Iterable[int] | None = None,
    replications: int = 500,
    *,
    family: str | Recipe | None = None,
    categories: int | None = None,
    se: float | Mapping[str, float] | None = None,
    models: str | Recipe | Sequence[str | Recipe] | None = None,
    missing: float = 0.0,
    booklets: Iterable[Iterable[str]] | None = None,
    priors: Priors | None = None,
    fixed: Mapping[str, Any] | None = None,
    group: Label | None = None,
    seed: int | None = 0,
) -> Plan:
    """Simulate and refit at each sample size, and give a row for each `n`, `item` and `parameter`.

    Args:
        model: The truth: a model, a model file, a pilot fit, or a number of typical items.
        sizes: The numbers of persons. The default is 100, 200, 500 and 1,000, or the one that `se` leads to.
        replications: How many samples of each size.
        family: With a number of items, their model, such as "rasch" or "graded".
        categories: With a number of items, how many categories each has.
        se: The standard error wanted of every parameter, or of some, as `{"a": 0.2}`. `needed` is then the
            smallest sample that reaches it.
        models: Models to fit to each sample as well, to see how often BIC picks each.
        missing: The share of answers left blank at random.
        booklets: Lists of items. Persons get them in turn.
        priors: As in `fit`. The default is the pilot's, or "auto".
        fixed: As in `fit`, the true values that the refits hold. The default is the pilot's.
        group: The group that is sampled. The default is the reference group.
        seed: The same seed gives the same plan, on any number of cores.
    """
    replications = whole_number(replications, "replications", 2, 1_000_000)
    seed = (
        int(np.random.default_rng().integers(2**32)) if seed is None else whole_number(seed, "seed", 0, 2**64)
    )
    sizes = (() if se is not None else SIZES) if sizes is None else sizes
    asked = sorted({whole_number(each, "A sample size", 2, _MOST) for each in as_list(sizes)})
    if not asked and se is None:
        raise ModelError("sizes is empty. Give the numbers of persons, such as [200, 500].")
    truth, pilot = (
        _truth(model, family, categories, fixed).in_group(group),
        model if isinstance(model, Fit) else None,
    )
    population = Population.of(truth, booklets, missing, seed, pilot.data.n_options if pilot else {})
    names = population.model.names
    if (size := sum(each.values.size for each in truth.sets)) > 2 * DENSE_LIMIT:
        raise ModelError(
            f"The model has {size:,} parameters, and a plan takes up to {2 * DENSE_LIMIT:,}. Plan for a part "
            "of the test: on one so long, more items hardly change an item's precision."
        )
    if (answers := sum(asked) * replications * len(names)) > _MOST_ANSWERS:
        raise ModelError(
            f"This plan would simulate {answers:,} answers, and the limit is {_MOST_ANSWERS:,}. Ask for "
            "fewer replications or smaller sizes."
        )
    refitter = _refitter(population, pilot, {"priors": priors, "fixed": fixed})
    rivals = _rivals(refitter, as_list(() if models is None else models))
    expectation = Expectation(refitter)
    true = refitter.reported(expectation.values[None])[0]
    runs: dict[int, Replications] = {}
    needed, total, done = None, 0, 0

    with own_threads(), np.errstate(all="ignore"), progress("Simulating and refitting") as advance:

        def count(more: int) -> None:
            nonlocal done
            done += more
            advance(done / total)

        def simulated(n: int) -> Replications:
            nonlocal total
            if n not in runs:
                total = max(total, done + replications * (1 + len(rivals)))
                runs[n] = refitter.run(n, replications, count)
            return runs[n]

        total = replications * len(asked) * (1 + len(rivals))
        wanted = None if se is None else _wanted(se, list(refitter.cells))
        if wanted is not None:
            needed = _smallest(expectation, np.where(refitter.meaningful, wanted, np.inf), simulated)
            asked += [needed] if needed in runs else [] if asked else SIZES
        runs = {n: simulated(n) for n in sorted(set(asked))}
        bics = {
            n: {title: each.run(n, replications, count).bic for title, each in rivals.items()} for n in runs
        }
        errors = {n: expectation.errors(n) for n in runs}
    notes = tuple(_notes(model, truth, refitter, true))
    parameters = refitter.batch.parameters
    return Plan(
        Study(
            population=population,
            arguments=refitter.arguments,
            labels=list(refitter.cells),
            true=true,
            meaningful=refitter.meaningful,
            penalised=bool((parameters.has_prior & parameters.free).any()),
            runs=runs,
            errors=errors,
            rival_bics=bics,
            se=se,
            needed=needed,
            notes=notes,
        )
    )


def _truth(model: Any, family: str | Recipe | None, categories: int | None, fixed: Any) -> Model:
    if fixed is not None and not isinstance(fixed, Mapping):
        raise ModelError(f"fixed is {fixed!r}. Give a dict, such as {{'c': 0.25}}.")
    if isinstance(model, Real):
        categories = None if categories is None else whole_number(categories, "categories", 2, 20)
        return typical_test(
            whole_number(model, "The number of items", 3, DENSE_LIMIT), family, categories, fixed or {}
        )
    if family is not None or categories is not None:
        raise ModelError(
            "family and categories go with a number of items. A model has its own: leave them out."
        )
    return opened(model)


def _refitter(population: Population, pilot: Fit | None, given: Mapping[str, Any]) -> Refitter:
    """Fits of the true model, whose title says what it fixes and ties."""
    model, slopes, recipes = population.model, population.model.slopes, {}
    titles = re.split(", | and ", re.sub(r"shared-\w+ ", "", model.title))
    for each in model.sets:
        named = [one for one in RECIPES.values() if one.title in titles and one.family is type(each.family)]
        for item, values in zip(each.items, each.values, strict=True):
            fixed = [one for one in named if one.fixed and values[0] == one.fixed["a"]]
            tied = [one for one in named if one.tied and np.count_nonzero(slopes == values[0]) > 1]
            free = [one for one in named if not (one.fixed or one.tied)]
            recipes[model.names[item]] = [*fixed, *tied, *free, *named, recipe_of(type(each.family))][0]
    arguments: dict[str, Any] = {
        "priors": "auto",
        "fixed": None,
        "tied": tuple(re.findall(r"shared-(\w+) ", model.title)),
    }
    if pilot is not None:
        arguments = {name: _for_items(pilot.arguments[name], model.names) for name in arguments}
    arguments |= {"model": recipes} | {name: wish for name, wish in given.items() if wish is not None}
    held = [model.names.index(name) for name, recipe in recipes.items() if recipe.fixed]
    unit = model.reference_sd if not held else 1 if "a" in (arguments["fixed"] or {}) else 1 / slopes[held[0]]
    return Refitter(population, arguments, float(model.trait.means[0]), float(unit))


def _for_items(argument: Any, names: Sequence[str]) -> Any:
    """Priors or fixed values, less those for items that the pilot could not estimate."""
    if not isinstance(argument, Mapping):
        return argument
    return {
        kind: {name: wish[name] for name in names if name in wish} if isinstance(wish, Mapping) else wish
        for kind, wish in argument.items()
    }


def _rivals(refitter: Refitter, models: Sequence[str | Recipe]) -> dict[str, Refitter]:
    """The other models by title. Priors on single parameters belong to the true model alone."""
    truth, priors = refitter.population.model, refitter.arguments["priors"]
    binary = all(each.family.n_categories == 2 for each in truth.sets)
    plain = {"priors": priors if isinstance(priors, str) else "auto", "fixed": None, "tied": ()}
    titled = {recipe_for(each, binary=binary).title: each for each in models}
    rivals = {title: Refitter(refitter.population, plain | {"model": each}) for title, each in titled.items()}
    return {title: each for title, each in rivals.items() if title != truth.title and each.cells}


def _wanted(se: float | Mapping[str, float], labels: Sequence[tuple[str, str]]) -> Floats:
    """(labels,) the standard error wanted of each, or infinity. "b" stands for b1, b2, ... too."""
    kinds = [{label, kind_of(label)} for _, label in labels]
    known, wanted = sorted(set().union(*kinds)), np.full(len(labels), np.inf)
    wishes = se if isinstance(se, Mapping) and se else dict.fromkeys(known, se)
    for name, value in sorted(wishes.items(), key=str):
        if name not in known:
            raise ModelError(f"se names {name!r}, but the parameters to estimate are {listing(known)}.")
        if not isinstance(value, Real) or not 0 < float(value) < math.inf:
            raise ModelError(f"se is {value!r}. Give the standard error that you want, such as 0.2.")
        wanted[[name in each for each in kinds]] = float(value)
    return wanted


def _smallest(expectation: Expectation, wanted: Floats, simulated: Callable[[int], Replications]) -> int:
    """The analytic size, raised until simulation agrees, since small samples do worse than theory says."""
    labels, asked = list(expectation.refitter.cells), np.isfinite(wanted)
    if not (reached := (expectation.errors(_MOST) <= wanted) | ~asked).all():
        worst = listing(" ".join(labels[place]) for place in np.flatnonzero(~reached))
        raise ModelError(
            f"Even {_MOST:,} persons would not give that standard error for {worst}. Ask for a larger one, "
            'or only for some parameters, as in se={"a": 0.2}.'
        )
    low, n = _FEWEST - 1, _MOST
    while n - low > 1 + n // 500:
        middle = max(low + 1, math.isqrt(low * n))
        low, n = (low, middle) if (expectation.errors(middle) <= wanted)[asked].all() else (middle, n)
    while (n := _rounded_up(n)) < _ASYMPTOTIC:
        excess = np.nan_to_num(spread(simulated(n).estimates) / wanted, nan=2)[asked].max(initial=0)
        if excess <= 1:
            break
        n = math.ceil(n * min(max(excess, 1.05), 1.5))
    return n


def _rounded_up(n: int) -> int:
    """To two digits, which is as much as a simulation can tell."""
    unit: int = 10 ** (len(str(n)) - 2)
    return -(-n // unit) * unit


def _notes(source: Any, truth: Model, refitter: Refitter, true: Floats) -> Iterable[str]:
    used = refitter.population.model
    if isinstance(source, Real):
        yield "The true values are typical ones, not those of your items. A pilot fit gives a surer plan."
    if isinstance(source, Fit):
        yield "The pilot's estimates are taken as true, though they have errors of their own."
        if source.arguments["anchors"] is not None:
            yield "Every item is estimated afresh, the anchors too."
        if source.data.weights is not None or source.data.cluster is not None:
            yield (
                "The pilot has weights or clusters, but these samples are simple random ones. Multiply a "
                "size by the design effect that you expect."
            )
        blank = 1 - source.data.tally.sum() / (source.data.n_persons * len(source.data.items))
        if blank >= _NOTABLY_BLANK and refitter.population.complete:
            yield (
                f"The pilot lacks {blank:.0%} of its answers, but here everyone answers every item. For a "
                f"study as incomplete, give its booklets or missing={math.floor(100 * blank) / 100:g}."
            )
    for name in "cu":
        values = true[[label == name for _, label in refitter.cells]]
        estimated_each = name not in refitter.arguments["tied"] and not isinstance(source, Real)
        if estimated_each and len(values) > 1 and np.ptp(values) < 1e-9:
            yield f"Every {name} is {values[0]:g}, and the refits estimate each. `fixed` holds them instead."
    if dropped := [name for name in truth.names if name not in used.names]:
        yield f"Left out, having no estimates: {listing(dropped)}."
    if truth.trait.density.shape_names:
        yield (
            f"Persons are drawn from the model's {truth.trait.density.title}. The fits and the analytic "
            "standard errors assume a normal trait, and the bias includes what that costs."
        )
    if flat := [name for name, sound in zip(used.names, used.locations_meaningful, strict=True) if not sound]:
        yield f"So flat that their locations mean nothing, and count only in the table: {listing(flat)}."
