"""`choose_model`: fit the usual models to the same responses, and weigh them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.responses import Responses
from ogive.diagnostics.banks import is_bank
from ogive.diagnostics.choice.candidates import (
    ModelName,
    Models,
    has_no_order,
    listed,
    read_for,
    requests_for,
)
from ogive.diagnostics.choice.prediction import FoldError, held_out
from ogive.diagnostics.choice.recommendation import recommend
from ogive.diagnostics.choice.result import Choice
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.comparison import compare
from ogive.estimation.fitting import fit
from ogive.estimation.result import Fit
from ogive.estimation.specifying.request import recipes_for
from ogive.model.tables import by_item
from ogive.scoring.scores import score

if TYPE_CHECKING:
    import pandas as pd

_PLAIN, _WITH_ASYMPTOTES = ("rasch", "2pl"), ("3pl", "4pl")
_MANY_ITEMS = 2_000
_FEW_PERSONS = 100
_APART = (
    "The nominal model explains which option was chosen, and the other models only right or wrong, so their "
    'likelihoods cannot be compared. ogive.cross_validate(data, ["2pl", "3pl", "nominal"]) compares them '
    "by how well they predict right or wrong."
)


def choose_model(
    data: Any,
    models: Models | None = None,
    cross_validate: bool = True,
    *,
    folds: int = 4,
    seed: int | None = 0,
    **options: Any,
) -> Choice:
    """Fit several models, compare them, and recommend one.

    Args:
        data: Responses, or a `Fit`. A fit takes its place among the models as it stands, and lends the
            others its arguments.
        models: Simplest first. The default is Rasch, 2PL, 3PL and 4PL for binary items, and the rating
            scale, partial credit, generalised partial credit and graded models for ordered ones.
        cross_validate: Whether to add held-out log loss and the IMV, which takes `folds` more fits a model.
        options: Those of `ogive.fit`. A prior or fixed value goes to the models that have the parameter.
    """
    given = data if isinstance(data, Fit) else None
    if options.get("factors") not in (None, 1) or (given is not None and given.model.trait.density.factors):
        raise ModelError(
            "`choose_model` compares item models under one trait. For fits of several factors or skills, use "
            "ogive.compare or ogive.compare_factors."
        )
    asked = [] if models is None else listed(models)
    responses = read_for(data if given is None else given.data, asked)
    names, remarks = (asked, []) if asked else _usual_models(responses, given)
    if given is not None:
        options = {name: value for name, value in given.arguments.items() if name != "model"} | options
    found = _fits(responses, names, options, given, None if models is not None else remarks)
    if len({each.model.in_group().codings for each in found}) > 1:
        raise ModelError(_APART)
    table = compare(*found)
    fits = dict(zip(table.index, found, strict=True))

    held = None
    if cross_validate:
        try:
            held = held_out(responses, [each.arguments for each in found], folds, seed)
        except FoldError as error:
            remarks.append(str(error))
        else:
            predicted = held.table
            for name in predicted:
                table.insert(len(table.columns) - 1, name, predicted[name].to_numpy())
            table.attrs = predicted.attrs
            remarks += [
                f"Cross-validation: {predicted.attrs['method']}. Item proportions have a log loss of "
                f"{predicted.attrs['baseline_log_loss']:.4f}."
                + held.has_imv
                * " Each IMV is over the row above, and the first over those proportions.",
                *held.notes,
            ]
    correlations = _correlations(fits)
    best, recommendation = recommend(fits, held, float(correlations.to_numpy().min()))
    remarks += _cautions(fits, best)
    notes = [
        f"{label}: {note}" for label, each in fits.items() for note in each.notes if not _shared(note, found)
    ]
    return Choice(
        fits=MappingProxyType(fits),
        table=table,
        correlations=correlations,
        slopes=slope_spread(fits),
        best=best,
        recommendation=recommendation,
        remarks=tuple(remarks),
        notes=(*(note for note in found[0].notes if _shared(note, found)), *notes),
    )


def _shared(note: str, fits: Sequence[Fit]) -> bool:
    return all(note in each.notes for each in fits)


def _usual_models(data: Responses, given: Fit | None) -> tuple[list[ModelName], list[str]]:
    """The models to try by default, and remarks on those that are not."""
    unordered = "The options are taken to have no order, so the nominal model has no rival here."
    if given is not None and has_no_order(given.arguments["model"]):
        if given.data.scored is not None:
            return [given.arguments["model"]], [_APART]
        if data.unordered:
            return [given.arguments["model"]], [unordered]
        # Numbered answers may be ratings, and the comparison says whether their order holds.
        rivals, remarks = _usual_models(data, None)
        return [*rivals, given.arguments["model"]], remarks
    if data.unordered:
        return [dict.fromkeys(data.unordered, "nominal")], [unordered]
    sizes = np.count_nonzero(data.weighted_tally, axis=1)
    tops = {
        name: max(each.scores)
        for name, each, size in zip(data.items, data.codings, sizes, strict=True)
        if size > 1
    }
    # A rating of which only two categories were used is still a rating.
    ordered = [name for name, top in tops.items() if top > 1 and sizes.max() > 2]
    n_binary = len(tops) - len(ordered)
    if ordered and not n_binary:
        shared_scale = len(set(tops.values())) < len(tops)
        return [*["rsm"] * shared_scale, "pcm", "gpcm", "graded"], []
    names, remarks = [*_PLAIN, *_WITH_ASYMPTOTES], []
    if data.n_persons < min(_FEW_PERSONS, n_binary):
        names = list(_PLAIN)
        remarks.append(
            f"The 3PL and 4PL are left out: {counted(data.n_persons, 'person')} cannot show the asymptotes "
            f"of {counted(n_binary, 'item')}. Name them in `models` to fit them anyway."
        )
    elif n_binary > max(data.n_persons, _MANY_ITEMS):
        names = list(_PLAIN)
        remarks.append(
            f"The 3PL and 4PL are left out, as they take long on {counted(n_binary, 'item')}. Name them in "
            "`models` to fit them anyway."
        )
    elif is_bank(data.cells):
        names = list(_PLAIN)
        remarks.append(
            "The 3PL and 4PL are left out: in a large bank they can take hundreds of passes. Name them in "
            "`models` to fit them anyway."
        )
    if not ordered:
        return [*names], remarks
    pairs = [("rasch", "pcm"), ("2pl", "gpcm"), *((name, "graded") for name in names[1:])]
    return [dict.fromkeys(tops, binary) | dict.fromkeys(ordered, other) for binary, other in pairs], remarks


def _fits(
    data: Responses,
    names: Sequence[ModelName],
    options: Mapping[str, Any],
    given: Fit | None,
    remarks: list[str] | None,
) -> list[Fit]:
    """A fit for each model. With `remarks` to say so in, one that is refused is left out."""
    own = [] if given is None else [given.arguments["model"]]
    fits: list[Fit] = []
    refused: dict[str, ModelError] = {}
    for request in requests_for(data, [*names, *own], options)[: len(names)]:
        if given is not None and _same_model(given, request["model"]):
            fits.append(given)
            continue
        try:
            fits.append(fit(data, **request))
        except ModelError as error:
            if remarks is None:
                raise
            refused[listing(dict.fromkeys(each.title for each in recipes_for(data, request["model"])))] = (
                error
            )
    if refused and remarks is not None:
        first = next(iter(refused.values()))
        if not (fits or given):
            raise first
        remarks.append(
            f"The {listing(refused)} {'models are' if len(refused) > 1 else 'model is'} left out. {first}"
        )
    if given is not None and given not in fits:
        fits.insert(sum(each.n_params <= given.n_params for each in fits), given)
    return fits


def _same_model(given: Fit, model: ModelName) -> bool:
    ours, theirs = (recipes_for(given.data, each) for each in (given.arguments["model"], model))
    return all(ours[item] is theirs[item] for each in given.model.sets for item in each.items.tolist())


def _correlations(fits: Mapping[str, Fit]) -> pd.DataFrame:
    import pandas as pd

    scores = np.array([score(each)["theta"] for each in fits.values()])
    scored, weights = np.isfinite(scores).all(axis=0), next(iter(fits.values())).data.row_weights
    covariances = np.atleast_2d(
        np.cov(scores[:, scored], aweights=None if weights is None else weights[scored])
    )
    sds = np.sqrt(np.diag(covariances))
    with np.errstate(invalid="ignore"):
        return pd.DataFrame(
            (covariances / sds / sds[:, None]).clip(-1, 1), pd.Index(fits, name="model"), list(fits)
        )


def _slopes(fitted: Fit) -> Floats:
    """(items,) with NaN where there is no finite estimate."""
    model = fitted.model
    pairs = zip(model.sets, fitted.estimation.estimates("d"), strict=False)
    return by_item(len(model.names), model.sets, [each.family.slopes(values) for each, values in pairs])


def slope_spread(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Two measures that the trait's unit does not affect. Negative slopes have no log, so are counted."""
    import pandas as pd

    rows = []
    for slopes in map(_slopes, fits.values()):
        positive = pd.Series(slopes[slopes > 0])
        rows.append(
            {
                "sd_log_a": (positive / positive.max()).map(np.log).std(),
                "ratio_90_10": positive.quantile(0.9) / positive.quantile(0.1),
                "n_positive": len(positive),
                "n_negative": int(np.count_nonzero(slopes < 0)),
            }
        )
    return pd.DataFrame(rows, pd.Index(fits, name="model"))


def _cautions(fits: Mapping[str, Fit], best: str) -> Iterator[str]:
    if fits[best].estimation.sampling is not None and len(fits) > 1:
        yield "BIC takes no account of weights or clusters, so under them it is only a guide."
    for label, each in fits.items():
        falling = (_slopes(each) < 0) & each.model.locations_meaningful
        if negative := [each.data.items[item] for item in np.flatnonzero(falling)]:
            yield (
                f"The {label} model gives {counted(len(negative), 'item')} a negative slope "
                f"({listing(negative, 5)}). Check the key or direction first: "
                "a reversed item alone can make free slopes win."
            )
            break
