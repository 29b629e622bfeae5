"""`choose_model`: fit the usual models to the same responses, and weigh them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.reading import read
from ogive.data.responses import Responses
from ogive.diagnostics.choice.candidates import ModelName, Models, listed, requests_for
from ogive.diagnostics.choice.prediction import FoldError, held_out
from ogive.diagnostics.choice.recommendation import recommend
from ogive.diagnostics.choice.result import Choice
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.estimation.comparison import compare
from ogive.estimation.fitting import fit
from ogive.estimation.result import Fit
from ogive.estimation.specification import recipes_for
from ogive.model.tables import by_item
from ogive.scoring.scores import score

if TYPE_CHECKING:
    import pandas as pd

_PLAIN, _WITH_ASYMPTOTES = ("rasch", "2pl"), ("3pl", "4pl")
_FEW_PERSONS = 100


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
        models: Simplest first. The default is Rasch, 2PL, 3PL and 4PL for binary items, with any ordered
            items under the graded model.
        cross_validate: Whether to add held-out log loss and the IMV, which takes `folds` more fits a model.
        options: Those of `ogive.fit`. A prior or fixed value goes to the models that have the parameter.
    """
    given = data if isinstance(data, Fit) else None
    responses = read(data) if given is None else given.data
    names, remarks = _usual_models(responses) if models is None else (listed(models), [])
    if given is not None:
        options = {name: value for name, value in given.arguments.items() if name != "model"} | options
    found = _fits(responses, names, options, given, None if models is not None else remarks)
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
        slopes=_slope_spread(fits),
        best=best,
        recommendation=recommendation,
        remarks=tuple(remarks),
        notes=(*(note for note in found[0].notes if _shared(note, found)), *notes),
    )


def _shared(note: str, fits: Sequence[Fit]) -> bool:
    return all(note in each.notes for each in fits)


def _usual_models(data: Responses) -> tuple[list[ModelName], list[str]]:
    """The models to try by default, and remarks on those that are not."""
    sizes = np.count_nonzero(data.weighted_tally, axis=1)
    binary = [name for name, size in zip(data.items, sizes, strict=True) if size == 2]
    names, remarks = [*_PLAIN, *_WITH_ASYMPTOTES], []
    if sizes.max() > 2:
        # A rating of which only two categories were used is still a rating.
        scales = dict(zip(data.items, recipes_for(data, "auto"), strict=True))
        binary = [name for name in binary if scales[name].family.binary]
        remarks.append(
            "The graded model is the only one for ordered items, so "
            + ("the models differ in the binary items alone." if binary else "it has no rival here.")
        )
        if not binary:
            return ["auto"], remarks
    if data.n_persons < min(_FEW_PERSONS, len(binary)):
        names = list(_PLAIN)
        remarks.append(
            f"The 3PL and 4PL are left out: {counted(data.n_persons, 'person')} cannot show the asymptotes "
            f"of {counted(len(binary), 'item')}. Name them in `models` to fit them anyway."
        )
    return [dict.fromkeys(binary, name) if sizes.max() > 2 else name for name in names], remarks


def _fits(
    data: Responses,
    names: Sequence[ModelName],
    options: Mapping[str, Any],
    given: Fit | None,
    remarks: list[str] | None,
) -> list[Fit]:
    """A fit for each model. With `remarks` to say so in, the models end before the first that is refused."""
    own = [] if given is None else [given.arguments["model"]]
    fits: list[Fit] = []
    for request in requests_for(data, [*names, *own], options)[: len(names)]:
        if given is not None and _same_model(given, request["model"]):
            fits.append(given)
            continue
        try:
            fits.append(fit(data, **request))
        except ModelError as error:
            if remarks is None or not (fits or given):
                raise
            left_out = recipes_for(data, request["model"])
            title = listing(dict.fromkeys(each.title for each in left_out))
            remarks.append(f"The {title} model and richer ones are left out. {error}")
            break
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


def _slope_spread(fits: Mapping[str, Fit]) -> pd.DataFrame:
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
    data = fits[best].data
    if fits[best].estimation.sampling is not None and len(fits) > 1:
        yield "BIC takes no account of weights or clusters, so under them it is only a guide."
    for label, each in fits.items():
        falling = (_slopes(each) < 0) & each.model.locations_meaningful
        if negative := [data.items[item] for item in np.flatnonzero(falling)]:
            yield (
                f"The {label} model gives {counted(len(negative), 'item')} a negative slope "
                f"({listing(negative, 5)}). Check the key or direction first: "
                "a reversed item alone can make free slopes win."
            )
            break
