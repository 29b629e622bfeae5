"""The responses to be scored, in the model's terms."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells
from ogive.data.columns import place
from ogive.data.labels import parse, shown
from ogive.data.matching import absence_note, match
from ogive.data.responses import Responses
from ogive.display.text import listing
from ogive.errors import DataError, DataWarning
from ogive.model.model import HasModel, Model, model_of
from ogive.model.parts import Trait


def responses_for(
    fit: Model | HasModel, data: object, options: Mapping[str, Any], caller: str = "score"
) -> tuple[Responses, tuple[str, ...]]:
    """The fit's own responses or else `data`, read with `options`; and the notes on that reading."""
    model = model_of(fit)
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

    responses = match(data, model.names, model.codings, model.missing, **options)
    _refuse_unseen(model, responses)
    if responses.absent:
        warnings.warn(absence_note(responses.absent), DataWarning, stacklevel=3)
    return responses, responses.notes


def group_codes(responses: Responses, trait: Trait) -> Ints:
    """(persons,) each person's position among the trait's groups."""
    if len(trait.groups) == 1:
        return np.zeros(responses.cells.shape[0], dtype=np.int8)
    known = listing(map(shown, trait.groups))
    if responses.group is None:
        raise DataError(
            f"The model has the groups {known}, and each person is scored under their own. Name the column "
            'that holds them with group=. Only ML and WLE scores (method="wle") need none.'
        )
    positions = {parse(label): position for position, label in enumerate(trait.groups)}
    for label in responses.group.labels:
        if parse(label) not in positions:
            raise DataError(
                f"Column {responses.group.name} has the group {shown(label)}, but the model's groups are "
                f'{known}. Correct the label. Only ML and WLE scores (method="wle") need no groups.'
            )
    return np.array([positions[parse(label)] for label in responses.group.labels])[responses.group.codes]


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
        persons, items, scores = responses.cells.entries()
        row = int(persons[((items == item) & (scores == score)).argmax()])
        coding = model.codings[item]
        raise DataError(
            f"Item {model.names[item]} has {shown(coding.labels[coding.scores.index(score)])} in "
            f"{place(row, responses.ids)}, a category that the model has no parameter for, as nobody "
            "chose it in calibration. Blank the cell, recode it as a neighbour, or refit with these data."
        )
