"""`fit`: from responses to a fitted model."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data import screening, structure
from ogive.data.responses import Label, Responses
from ogive.densities.catalogue import density_for
from ogive.display.progress import progress
from ogive.display.text import counted, listing
from ogive.errors import ConvergenceWarning, DataWarning, ModelError
from ogive.estimation import runaway
from ogive.estimation.anchoring import anchors_among, far_scale
from ogive.estimation.covariance import Sampling
from ogive.estimation.em import Solution, maximise
from ogive.estimation.expansion import Scale
from ogive.estimation.indicators import Indicators
from ogive.estimation.likelihood import Likelihood, Point
from ogive.estimation.options import leanings
from ogive.estimation.parameters import Parameters
from ogive.estimation.quadrature import first_grid
from ogive.estimation.request import Models, Request, responses_for, tied_names
from ogive.estimation.result import Fit
from ogive.estimation.selection import Selection, select
from ogive.estimation.shapes import reshaped, too_thin, widened
from ogive.estimation.sharing import Free, Sharing
from ogive.estimation.shortcuts import distinct_patterns
from ogive.estimation.specification import Specification, specify
from ogive.estimation.starts import Sketch, best_solution
from ogive.estimation.status import Review, priors_in_use, review
from ogive.estimation.threads import own_threads
from ogive.estimation.uncertainty import Estimation
from ogive.estimation.wishes import Fixed, Priors
from ogive.model.model import OK, HasModel, Model, model_of


def fit(
    data: Any,
    model: Models = "auto",
    *,
    priors: Priors = "auto",
    fixed: Fixed | None = None,
    tied: str | Sequence[str] = (),
    density: str = "normal",
    reference: Label | None = None,
    free: Free = (),
    invariance: str = "scalar",
    anchors: Model | HasModel | None = None,
    start: Model | HasModel | None = None,
    max_passes: int = 1000,
) -> Fit:
    """Fit an item response model by marginal maximum likelihood.

    Args:
        data: `Responses`, or anything that `ogive.read` takes.
        model: For binary items "rasch", "1pl", "2pl", "3pl", "4pl" or "lpe"; for ordered ones "graded",
            "gpcm", "pcm" or "rsm"; "nominal" for options; a family from `ogive.custom_family`; or a dict from
            item to one of those. "auto" is the 2PL for binary items and the graded model for ordered ones.
        priors: "auto" puts weak priors on c, u and s, and on any item whose slope runs away. "none" is plain
            maximum likelihood, and "weak" puts weak priors on every item. A dict such as
            `{"a": "lognormal(0, 0.5)"}` or `{"c": {"q1": ogive.Beta(5, 17)}}` amends "auto".
        fixed: Values to hold, as `{"c": 0.25}` for all items or `{"b": {"q1": 0.0}}`. `{"c": "chance"}` is
            one over each item's number of options.
        tied: Parameters that take one value in all items, such as "c".
        density: The trait's shape: "normal", "histogram", "ramsay", or "davidian-4" with any degree.
        reference: For grouped data, the group whose mean is 0. The default is the first in sorted order.
        free: Items whose parameters differ between groups, or a dict such as `{"d": ["q1"]}` for only some
            parameters. Each such item has a row for each group, named such as "q1 [female]".
        invariance: What the groups share of the other items: "scalar" is everything, "metric" the slopes and
            "configural" nothing. Only under "scalar" can their means be compared.
        anchors: A model whose items keep their parameters, so that the fit lands on its scale. The trait's
            mean and SD are then estimated.
        start: A model to start from, which saves passes when it is close.
        max_passes: The most passes over the data from any one start.
    """
    anchors, start = (None if each is None else model_of(each) for each in (anchors, start))
    tied, free = tied_names(tied), list(free) if isinstance(free, Iterator) else free
    arguments = {name: _own_copy(value) for name, value in locals().items() if name not in ("data", "start")}
    if not isinstance(max_passes, int | np.integer) or max_passes < 1:
        raise ModelError(f"max_passes is {max_passes!r}, but must be a whole number from 1 up.")
    shape = density_for(density)
    responses, recipes = responses_for(data, model, anchors)
    sharing, known = Sharing.of(responses, invariance, free), anchors_among(responses, anchors)
    if both := [name for name in known if name in sharing.kinds]:
        raise ModelError(
            f"An anchor is the same in every group, but {listing(both)} would differ. Leave such items "
            'out of `free` or out of the anchors, and keep invariance="scalar".'
        )
    if shape.own_grid is not None and far_scale(known):
        raise ModelError(
            f"The {shape.title} needs anchors on a scale near mean 0 and SD 1, and these are far from it. "
            'Use density="ramsay", which follows any scale.'
        )
    by_name = dict(zip(responses.items, recipes, strict=True))
    request = Request(by_name, priors, fixed, tied, reference, sharing, known, start)
    with own_threads(), np.errstate(all="ignore"):
        selection = select(responses, recipes, known)
        title = _title(request, anchors, [responses.items[item] for item in selection.items.tolist()])
        weights = None if responses.row_weights is None else responses.row_weights[selection.rows]
        answers = selection.cells, selection.tally, weights
        origins: Ints = np.arange(len(selection.items))
        if sharing.kinds:
            responses, selection, origins = sharing.split(responses, selection)
        specification = specify(responses, selection, request)
        likelihood, sampling = likelihood_for(responses, selection, specification)
        if not sharing.kinds:
            answers = likelihood.indicators.cells, selection.tally, likelihood.indicators.weights
        loadings = structure.trait_loadings(*answers)
        sketch = Sketch.of(likelihood.indicators, selection.tally, loadings[origins])
        unordered = screening.unordered_codes(*answers, loadings) if sketch.means is None else []
        loadings = sketch.loadings

        with progress(f"Fitting the {title} model") as advance:
            climb = partial(climb_from, priors, max_passes, advance)
            solution = best_solution(specification, sketch, partial(climb, likelihood))
            if (mirrored := _mirrored(likelihood, solution, sketch)) is not None:
                solution = _added(solution, climb(likelihood, solution.parameters, mirrored))
                loadings = -loadings
            normal = solution = _on_stated_scale(likelihood, solution, specification)
            asked = specification.parameters
            if shape.shape_names:
                likelihood, solution = reshaped(likelihood, normal, shape, climb)
                asked = widened(asked, shape)
        names = [responses.items[item] for item in selection.items.tolist()]
        found = review(likelihood, asked, solution, names, loadings, selection.tally)

    doubts = [*selection.cautions, *unordered]
    reversal = [] if unordered else screening.reversal(responses, selection.items[found.reversed].tolist())
    for category, cautions in ((DataWarning, doubts), (ConvergenceWarning, found.cautions)):
        for caution in cautions:
            warnings.warn(caution, category, stacklevel=2)

    used_priors = priors_in_use(solution.parameters) if solution.parameters.priors else ()
    notes = [*responses.notes, *selection.notes, *doubts, *reversal, *found.notes, *found.cautions]
    method = "marginal maximum likelihood"
    if shape.shape_names:
        notes += filter(None, [too_thin(responses.tally)])
        method += (
            f", the trait's shape estimated as {'an' if shape.title[0] in 'aeiou' else 'a'} {shape.title},"
        )
    if known:
        notes.append(f"Held at the anchors' values, which set the scale: {listing(known)}.")
        method += f" with {counted(len(known), 'anchor item')} held fixed,"
    if used_priors:
        notes.append(f"Priors used: {listing(used_priors)}.")
        method += f" with the priors {listing(used_priors)}"
    method = method.removesuffix(",") + ("" if solution.converged else ", not converged")
    calibrated = _model(responses, selection, found, title, method)
    estimation = Estimation(likelihood, solution, found.unbounded, sampling, normal.point.loglik)
    return Fit(calibrated, responses, tuple(notes), used_priors, estimation, arguments)


def _title(request: Request, anchors: Model | None, names: Sequence[str]) -> str:
    estimated = [name for name in names if name not in request.anchors]
    if anchors and not estimated:
        return anchors.title
    title = listing(dict.fromkeys(request.recipes[name].title for name in estimated))
    return "".join(f"shared-{name} " for name in request.tied) + title


def _own_copy(argument: Any) -> Any:
    """Later edits to the caller's dicts and series must not change what a fit says it was asked."""
    if isinstance(argument, Model) or not callable(getattr(argument, "items", None)):
        return list(argument) if isinstance(argument, list) else argument
    return {key: _own_copy(value) for key, value in argument.items()}


def _model(data: Responses, selection: Selection, found: Review, title: str, method: str) -> Model:
    """The reviewed estimates, placed among all the items of `data`."""
    status = {item: [reason] for item, reason in selection.reasons.items()}
    for item, marks in found.marks.items():
        status.setdefault(int(selection.items[item]), []).extend(marks)
    meaningful = np.zeros(len(data.items), dtype=bool)
    meaningful[selection.items] = ~found.flat
    sets = tuple(replace(each, items=selection.items[each.items]) for each in found.sets)
    for array in (meaningful, *(each.items for each in sets), *(each.scores for each in sets)):
        array.flags.writeable = False
    return Model(
        title=title,
        names=data.items,
        codings=data.codings,
        sets=sets,
        trait=found.trait,
        status=tuple("; ".join(status[item]) if item in status else OK for item in range(len(data.items))),
        locations_meaningful=meaningful,
        method=method,
        missing=data.missing,
        wording=data.wording,
    )


def likelihood_for(
    data: Responses, selection: Selection, specification: Specification
) -> tuple[Likelihood, Sampling | None]:
    cells, rows = selection.cells, selection.rows
    weights = None if data.row_weights is None else data.row_weights[rows]
    sampling = None
    if data.weights is not None or data.cluster is not None:
        clusters = None if data.cluster is None else data.cluster.codes[rows]
        if data.cluster is not None and clusters is not None and np.ptp(clusters) == 0:
            raise ModelError(f"Everyone is in one cluster of {data.cluster.name}. Leave `cluster` out.")
        sampling = Sampling(None if data.counts is None else data.counts[rows], clusters)
    elif data.group is None:
        cells, weights = distinct_patterns(cells, weights)
    groups = None if data.group is None else data.group.codes[rows]
    indicators = Indicators(cells, specification.sets, weights, groups, len(specification.trait.groups))
    return Likelihood(indicators, specification.trait), sampling


def _mirrored(likelihood: Likelihood, solution: Solution, sketch: Sketch) -> Floats | None:
    """The values for the reversed trait, if most slopes are negative and no constraint sets the direction."""
    parameters, values = solution.parameters, solution.point.values
    sets, trait = likelihood.parts(parameters, values)
    if structure.direction(leanings(sets, sketch.shares)) > 0:
        return None
    mirrored = Scale(parameters, values, trait.reference).moved(values, 0.0, -1.0)
    sds = parameters.sections[-1].cells[:, 1]
    mirrored[sds] = values[sds]
    same_priors = np.allclose(parameters.log_prior(mirrored), parameters.log_prior(values))
    return mirrored if same_priors and (mirrored == values)[~parameters.free].all() else None


def climb_from(
    priors: Priors,
    max_passes: int,
    report: Callable[[float], None],
    likelihood: Likelihood,
    parameters: Parameters,
    values: Floats,
) -> Solution:
    return maximise(likelihood, parameters, values, max_passes, partial(_revised, likelihood, priors), report)


def _revised(
    likelihood: Likelihood, priors: Priors, parameters: Parameters, values: Floats, point: Point
) -> tuple[Parameters, Floats] | None:
    """Hold what runs away, and keep default priors from moving the scale where items outnumber persons."""
    if priors == "none":
        return None
    revised = runaway.stabilised(likelihood, parameters, values, point)
    revised = revised or runaway.steadied_groups(parameters, values, likelihood.trait.reference)
    parameters, values = revised or (parameters, values)
    outnumbered = likelihood.longest > likelihood.n_persons and not likelihood.trait.density.shape_names
    if isinstance(priors, str) and parameters.priors and outnumbered:
        scale = Scale(parameters, values, likelihood.trait.reference)
        if (offset := scale.counterweighted(values, likelihood.n_persons)) is not None:
            return parameters, offset
    return revised


def _on_stated_scale(likelihood: Likelihood, solution: Solution, specification: Specification) -> Solution:
    """The solution without any counterweight, so that its log-likelihood is that of the model reported."""
    parameters, point = solution.parameters, solution.point
    values = np.where(parameters.free, point.values, specification.fixed_values)
    if np.array_equal(values, point.values):
        return solution
    grid = first_grid(likelihood, *likelihood.parts(parameters, values))
    return replace(solution, point=likelihood.evaluate(parameters, values, grid))


def _added(earlier: Solution, later: Solution) -> Solution:
    return replace(later, passes=earlier.passes + later.passes)
