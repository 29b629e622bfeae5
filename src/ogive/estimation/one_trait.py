"""Calibrating items on one trait."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.inspection import screening, structure
from ogive.data.responses import Responses
from ogive.display.progress import progress
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.calibration import Calibration, climb_from, indicators_for, placed_model
from ogive.estimation.climbing.checkpoint import UNFINISHED, Checkpoint
from ogive.estimation.climbing.em import Solution
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.shapes import reshaped, too_thin, widened
from ogive.estimation.specifying.anchoring import far_scale
from ogive.estimation.specifying.options import leanings
from ogive.estimation.specifying.request import Request
from ogive.estimation.specifying.selection import Selection
from ogive.estimation.specifying.specification import Specification, specify
from ogive.estimation.specifying.starts import Sketch, best_solution
from ogive.estimation.status import Review, review
from ogive.model.model import Model


def calibrate(data: Responses, selection: Selection, request: Request) -> Calibration:
    """Fit a normal trait, and from there any other shape, or the covariates and clusters, asked for."""
    sharing, known, shape = request.sharing, request.anchors, request.shape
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
    title = request.title([data.items[item] for item in selection.items.tolist()])
    weights = None if data.row_weights is None else data.row_weights[selection.rows]
    answers = selection.cells, selection.tally, weights
    origins: Ints = np.arange(len(selection.items))
    if sharing.kinds:
        data, selection, origins = sharing.split(data, selection)
    specification = specify(data, selection, request)
    indicators, sampling = indicators_for(data, selection, specification)
    likelihood = Likelihood(indicators, specification.trait)
    if not sharing.kinds:
        answers = indicators.cells, selection.tally, indicators.weights
    loadings = structure.trait_loadings(*answers)
    sketch = Sketch.of(indicators, selection.tally, loadings[origins])
    unordered = screening.unordered_codes(*answers, loadings) if sketch.means is None else []
    loadings = sketch.loadings

    with progress(f"Fitting the {title} model") as advance:
        climb = partial(climb_from, request.priors, request.max_passes, advance)
        watch = request.checkpoint and partial(_offer, request.checkpoint, data, selection, title, likelihood)
        solution = best_solution(specification, sketch, partial(climb, likelihood, watch=watch))
        if (mirrored := _mirrored(likelihood, solution, sketch)) is not None:
            solution = climb(likelihood, solution.parameters, mirrored).after(solution)
            loadings = -loadings
        normal = solution = _on_stated_scale(likelihood, solution, specification)
        asked = specification.parameters
        if shape.shape_names:
            likelihood, solution = reshaped(likelihood, normal, shape, climb)
            asked = widened(asked, shape)
        regression = None
        if request.levels:
            from ogive.estimation.conditional.regressing import Regression

            regression = Regression.climbed(data, selection, request.levels, likelihood, normal, climb)
            solution = regression.centred(likelihood)
    names = [data.items[item] for item in selection.items.tolist()]
    found = review(likelihood, asked, solution, names, loadings, selection.tally)
    likelihood.counting.release()

    method, notes = Calibration.method, []
    if shape.shape_names:
        notes += [note for note in [too_thin(data.tally)] if note]
        article = "an" if shape.title[0] in "aeiou" else "a"
        method += f", the trait's shape estimated as {article} {shape.title},"
    if known:
        notes.append(f"Held at the anchors' values, which set the scale: {listing(known)}.")
        method += f" with {counted(len(known), 'anchor item')} held fixed,"
    estimation = Estimation(likelihood, solution, found.unbounded, sampling, normal.point.loglik)
    calibration = Calibration(data, selection, estimation, found, title, method, unordered, notes)
    return calibration if regression is None else regression.concluded(calibration)


def _offer(
    checkpoint: Checkpoint,
    data: Responses,
    selection: Selection,
    title: str,
    likelihood: Likelihood,
    parameters: Parameters,
    values: Floats,
) -> None:
    def model() -> Model:
        n_items = len(selection.items)
        marks = {item: [UNFINISHED] for item in range(n_items)}
        found = Review(
            (), *likelihood.parts(parameters, values), ~parameters.free, np.zeros(n_items, bool), marks
        )
        return placed_model(data, selection, found, title, UNFINISHED)

    checkpoint.offer(model)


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


def _on_stated_scale(likelihood: Likelihood, solution: Solution, specification: Specification) -> Solution:
    """The solution without any counterweight, so that its log-likelihood is that of the model reported."""
    parameters, point = solution.parameters, solution.point
    values = np.where(parameters.free, point.values, specification.fixed_values)
    if np.array_equal(values, point.values):
        return solution
    grid = likelihood.first_grid(parameters, values)
    return replace(solution, point=likelihood.evaluate(parameters, values, grid))
