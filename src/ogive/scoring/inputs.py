"""The responses to be scored, in the model's terms."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, first_with
from ogive.data.columns import place
from ogive.data.labels import position_of, shown
from ogive.data.matching import absence_note, match
from ogive.data.responses import Responses
from ogive.data.versions import split_by_group
from ogive.display.text import listing
from ogive.errors import DataError, DataWarning
from ogive.model.model import HasModel, Model, model_of
from ogive.model.parts import Trait

WITHOUT_CONDITIONING = "With conditioned=False, scores rest on the answers alone."


def responses_for(
    fit: Model | HasModel,
    data: object,
    options: Mapping[str, Any],
    caller: str = "score",
    *,
    conditioned: bool = False,
) -> tuple[Responses, tuple[str, ...]]:
    """The fit's own responses or else `data`, read with `options`; and the notes on that reading.

    If `conditioned`, the columns that the model conditions on are read too.
    """
    model = model_of(fit, several=True)
    if data is None:
        own = getattr(fit, "data", None)
        if own is None:
            raise DataError(
                f"A Model holds no responses. Give those to be scored: ogive.{caller}(model, data=data)."
            )
        if options:
            raise DataError(
                f"The options {listing(options)} are for reading new data, but no data were given."
            )
        return own, ()
    if isinstance(data, str) and data.lower() in ("eap", "map", "ml", "wle"):
        raise DataError(f"The second argument is the data. For the method, write method={data!r}.")

    form = model.in_group() if model.has_versions else model
    known = model.conditioning if conditioned and not isinstance(data, Responses) else None
    added = {role: own for role, own in (known.columns if known else {}).items() if not options.get(role)}
    try:
        responses = match(data, form.names, form.codings, model.missing, **{**options, **added})
    except DataError as error:
        if not any(str(error).startswith(f"`{role}`") for role in added):
            raise
        raise DataError(f"The model conditions on other columns. {error} {WITHOUT_CONDITIONING}") from None
    if model.has_versions:
        responses = _by_version(model, responses)
    _refuse_unseen(model, responses)
    if responses.absent:
        warnings.warn(absence_note(responses.absent), DataWarning, stacklevel=3)
    return responses, responses.notes


def _by_version(model: Model, responses: Responses) -> Responses:
    """Each answer to an item that differs by group, moved to the version for the person's own group."""
    differing = dict.fromkeys(coding.version.item for coding in model.codings if coding.version)
    why = f"Every method needs groups here, as the parameters of {listing(differing, 5)} differ by group."
    codes = group_codes(responses, model.trait, why)
    assert responses.group is not None
    grouped = replace(responses, group=replace(responses.group, labels=model.trait.groups, codes=codes))
    return replace(split_by_group(grouped, differing), items=model.names)


def group_codes(
    responses: Responses, trait: Trait, advice: str = 'Only ML and WLE scores (method="wle") need no groups.'
) -> Ints:
    """(persons,) each person's position among the trait's groups. `advice` ends any refusal."""
    if len(trait.groups) == 1:
        return np.zeros(responses.cells.shape[0], dtype=np.int8)
    known = listing(map(shown, trait.groups))
    if responses.group is None:
        raise DataError(
            f"The model has the groups {known}, and each person is scored under their own. Name the column "
            f"that holds them with group=. {advice}"
        )
    if responses.group.labels == trait.groups:
        return responses.group.codes
    # Empty rows get no score, so their label need not be known.
    heard = np.bincount(responses.group.codes, responses.cells.answered, len(responses.group.labels))
    positions = [
        position_of(label, trait.groups) if answers else 0
        for label, answers in zip(responses.group.labels, heard, strict=True)
    ]
    if None in positions:
        label = responses.group.labels[positions.index(None)]
        raise DataError(
            f"Column {responses.group.name} has the group {shown(label)}, but the model's groups are "
            f"{known}. Correct the label. {advice}"
        )
    return np.array(positions)[responses.group.codes]


def n_answered(model: Model, cells: Cells) -> Ints:
    """(persons,) how many calibrated items each answered."""
    calibrated = np.sort(np.concatenate([each.items for each in model.sets]))
    return (cells if len(calibrated) == cells.shape[1] else cells.take_items(calibrated)).answered


def frequencies(responses: Responses) -> dict[str, Floats]:
    """The columns `count` and `weight` of a per-person table, where the data have them."""
    given = {"count": responses.counts, "weight": responses.weights}
    return {name: values for name, values in given.items() if values is not None}


def _refuse_unseen(model: Model, responses: Responses) -> None:
    """An answer may be on an item's scale, and yet in a category that nobody chose in calibration."""
    unseen = np.zeros((len(model.names), np.iinfo(np.int8).max + 1), dtype=bool)
    given = responses.cells.tally() > 0
    for each in model.sets:
        unseen[each.items, : given.shape[1]] = given[each.items]
        unseen[each.items, each.scores.T] = False
    if unseen.any():
        item, score = np.argwhere(unseen)[0]
        row = first_with(responses.cells, item, score)
        coding = model.codings[item]
        raise DataError(
            f"Item {model.names[item]} has {shown(coding.labels[coding.scores.index(score)])} in "
            f"{place(row, responses.ids)}, a category that the model has no parameter for, as nobody "
            "chose it in calibration. Blank the cell, recode it as a neighbour, or refit with these data."
        )
