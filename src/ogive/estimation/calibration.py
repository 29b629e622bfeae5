"""What every kind of fit does: set up its likelihood, climb it, and turn the solution into a `Fit`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection import screening
from ogive.data.responses import Responses
from ogive.display.text import listing
from ogive.errors import ConvergenceWarning, DataWarning, ModelError
from ogive.estimation.climbing import runaway
from ogive.estimation.climbing.em import Solution, maximise
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.climbing.likelihood import Likelihood
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.climbing.point import Point
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.estep.shortcuts import distinct_patterns
from ogive.estimation.precision.covariance import Sampling
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.result import Fit
from ogive.estimation.specifying.selection import Selection
from ogive.estimation.specifying.specification import Specification
from ogive.estimation.specifying.wishes import Priors
from ogive.estimation.status import Review, priors_in_use
from ogive.model.conditioning import Conditioning
from ogive.model.kinds import model_class
from ogive.model.model import OK, Model


@dataclass(frozen=True, eq=False)
class Calibration:
    """A finished estimation, with what must be said of it."""

    data: Responses
    selection: Selection
    estimation: Estimation
    found: Review
    title: str
    method: str = "marginal maximum likelihood"
    """Without the priors. A closing comma is dropped if nothing follows."""
    doubts: Sequence[str] = ()
    """Warnings about the data, under which no item is called reversed."""
    notes: Sequence[str] = ()
    kind: type[Fit] = Fit
    conditioning: Conditioning | None = None

    def concluded(self, arguments: Mapping[str, Any]) -> Fit:
        """Give the warnings, on behalf of whoever called `ogive.fit`, and the fit."""
        data, selection, found, solution = self.data, self.selection, self.found, self.estimation.solution
        doubts = [*selection.cautions, *self.doubts]
        for category, cautions in ((DataWarning, doubts), (ConvergenceWarning, found.cautions)):
            for caution in cautions:
                warnings.warn(caution, category, stacklevel=3)

        reversal = [] if self.doubts else screening.reversal(data, selection.items[found.reversed].tolist())
        notes = [
            *data.notes,
            *selection.notes,
            *doubts,
            *reversal,
            *found.notes,
            *found.cautions,
            *self.notes,
        ]
        method, priors = self.method, priors_in_use(solution.parameters) if solution.parameters.priors else ()
        if priors:
            notes.append(f"Priors used: {listing(priors)}.")
            method += f" with the priors {listing(priors)}"
        method = method.removesuffix(",") + ("" if solution.converged else ", not converged")
        model = placed_model(data, selection, found, self.title, method)
        if self.conditioning is not None:
            model = replace(model, conditioning=self.conditioning)
        return self.kind(model, data, tuple(notes), priors, self.estimation, arguments)


def placed_model(data: Responses, selection: Selection, found: Review, title: str, method: str) -> Model:
    """The reviewed estimates, placed among all the items of the data."""
    status = {item: [reason] for item, reason in selection.reasons.items()}
    for item, marks in found.marks.items():
        status.setdefault(int(selection.items[item]), []).extend(marks)
    meaningful = np.zeros(len(data.items), dtype=bool)
    meaningful[selection.items] = ~found.flat
    sets = tuple(replace(each, items=selection.items[each.items]) for each in found.sets)
    for array in (meaningful, *(each.items for each in sets), *(each.scores for each in sets)):
        array.flags.writeable = False
    return model_class(found.trait)(
        title=title,
        names=data.items,
        codings=data.codings,
        sets=sets,
        trait=found.trait,
        status=tuple("; ".join(status.get(item, [OK])) for item in range(len(data.items))),
        locations_meaningful=meaningful,
        method=method,
        missing=data.missing,
        wording=data.wording,
    )


def indicators_for(
    data: Responses, selection: Selection, specification: Specification
) -> tuple[Indicators, Sampling | None]:
    """The selected answers in one-hot form, and how their persons were sampled."""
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
    return Indicators(cells, specification.sets, weights, groups, len(specification.trait.groups)), sampling


def climb_from(
    priors: Priors,
    max_passes: int,
    report: Callable[[float], None],
    likelihood: Likelihood,
    parameters: Parameters,
    values: Floats,
    watch: Callable[[Parameters, Floats], None] | None = None,
) -> Solution:
    """`watch` sees the values after each M-step."""

    def revise(parameters: Parameters, values: Floats, point: Point) -> tuple[Parameters, Floats] | None:
        if watch is not None:
            watch(parameters, values)
        return _revised(likelihood, priors, parameters, values, point)

    return maximise(likelihood, parameters, values, max_passes, revise, report)


def _revised(
    likelihood: Likelihood, priors: Priors, parameters: Parameters, values: Floats, point: Point
) -> tuple[Parameters, Floats] | None:
    """Hold what runs away, and keep default priors from moving the scale where items outnumber persons."""
    if priors == "none":
        return None
    revised = runaway.stabilised(likelihood, parameters, values, point)
    revised = revised or runaway.steadied_groups(parameters, values, likelihood.trait.reference)
    parameters, values = revised or (parameters, values)
    outnumbered = likelihood.longest > likelihood.n_persons and len(likelihood.trait.density.names) == 2
    if isinstance(priors, str) and parameters.priors and outnumbered:
        scale = Scale(parameters, values, likelihood.trait.reference)
        if (offset := scale.counterweighted(values, likelihood.n_persons)) is not None:
            return parameters, offset
    return revised
