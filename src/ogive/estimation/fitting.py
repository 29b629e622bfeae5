"""`fit`: from responses to a fitted model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np

from ogive.arguments import whole_number
from ogive.data.responses import Label, Responses
from ogive.densities.catalogue import density_for
from ogive.errors import ModelError
from ogive.estimation.calibration import Calibration
from ogive.estimation.climbing.checkpoint import Checkpoint
from ogive.estimation.conditional.levels import Levels
from ogive.estimation.estep.gpu import on_device
from ogive.estimation.factors.structure import Factors, structure_for
from ogive.estimation.result import Fit
from ogive.estimation.skills.qmatrix import QMatrix
from ogive.estimation.specifying.anchoring import anchors_among
from ogive.estimation.specifying.request import (
    Models,
    Request,
    model_for,
    require_one_normal_trait,
    responses_for,
    tied_names,
)
from ogive.estimation.specifying.selection import Selection, select
from ogive.estimation.specifying.sharing import Free, Sharing
from ogive.estimation.specifying.wishes import Fixed, Priors
from ogive.model.model import HasModel, Model, model_of
from ogive.threads import own_threads

_OF_THIS_RUN = "data", "start", "checkpoint", "client"
"""The arguments that a refit does not inherit."""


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
    factors: Factors | None = None,
    rotation: str = "oblimin",
    q_matrix: Any = None,
    multilevel: bool = False,
    regression: str | Sequence[str] = (),
    start: Model | HasModel | None = None,
    max_passes: int = 1000,
    checkpoint: str | PathLike[str] | None = None,
    device: str = "cpu",
    client: Any = None,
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
        factors: A number of factors to explore; a dict from factor to its items, for correlated factors; or
            an `ogive.Bifactor`.
        rotation: For explored factors: "oblimin" or "geomin", which let them correlate; "varimax"; or "none".
        q_matrix: For the model "dina", the skills that each item needs: a file, table or array of 0s and 1s
            with a row for each item, or a dict from skill to its items.
        multilevel: Whether each cluster has a random mean. The fit then has `icc` and `cluster_scores`.
        regression: The numeric columns on which the trait is regressed. The fit then has `coefficients`.
        start: A model to start from, which saves passes when it is close.
        max_passes: The most passes over the data from any one start.
        checkpoint: A file that keeps the latest estimates of one trait until the fit has converged. The same
            call goes on from there after an interruption.
        device: "cuda" makes the passes on an NVIDIA GPU.
        client: A `dask.distributed.Client`, whose workers are to keep the responses and make the passes.
    """
    anchors, start = (None if each is None else model_of(each) for each in (anchors, start))
    tied, free = tied_names(tied), list(free) if isinstance(free, Iterator) else free
    regression = Levels.asked(regression, multilevel).covariates
    max_passes = whole_number(max_passes, "max_passes", 1)
    arguments = {name: _own_copy(value) for name, value in locals().items() if name not in _OF_THIS_RUN}
    shape, levels = density_for(density), Levels(regression, bool(multilevel))
    placed = on_device(device, client)
    if checkpoint is not None and (factors is not None or q_matrix is not None):
        raise ModelError("`checkpoint` is for models of one trait. Leave it out for factors or skills.")
    responses, recipes = responses_for(
        data, model_for(model, q_matrix), anchors, client, levels.to_read(data)
    )
    saved = None if checkpoint is None else Checkpoint(checkpoint, recipes)
    request = Request(
        recipes=dict(zip(responses.items, recipes, strict=True)),
        priors=priors,
        fixed=fixed,
        tied=tied,
        reference=reference,
        sharing=Sharing.of(responses, invariance, free),
        anchors=anchors_among(responses, anchors),
        anchors_title=anchors.title if anchors else "",
        start=(saved and saved.model) or start,
        checkpoint=saved,
        shape=shape,
        max_passes=max_passes,
        levels=levels.among(responses),
        structure=structure_for(factors, rotation, responses.items),
        q_matrix=None if q_matrix is None else QMatrix.of(q_matrix, responses.items),
    )
    require_one_normal_trait(request)
    if request.q_matrix is not None:
        arguments["q_matrix"] = request.q_matrix.by_skill()
    calibrate, converged = _calibrator(request), False
    try:
        with placed, own_threads(), np.errstate(all="ignore"):
            calibration = calibrate(responses, select(responses, recipes, request.anchors), request)
        converged = calibration.estimation.solution.converged
    finally:
        if saved is not None:
            saved.close(converged=converged)
    return calibration.concluded(arguments)


def _calibrator(request: Request) -> Callable[[Responses, Selection, Request], Calibration]:
    """Only the one that is needed is loaded, as loading takes longer than most fits."""
    if request.q_matrix is not None:
        from ogive.estimation.skills.diagnosis import calibrate
    elif request.structure is not None:
        from ogive.estimation.factors.several import calibrate
    else:
        from ogive.estimation.one_trait import calibrate
    return calibrate


OPTIONS = tuple(name for name in inspect.signature(fit).parameters if name not in ("data", "model"))
"""The names of `fit`'s options, for the functions that pass them on."""


def _own_copy(argument: Any) -> Any:
    """Later edits to the caller's dicts and series must not change what a fit says it was asked."""
    if isinstance(argument, Model) or not callable(getattr(argument, "items", None)):
        return list(argument) if isinstance(argument, list) else argument
    return {key: _own_copy(value) for key, value in argument.items()}
