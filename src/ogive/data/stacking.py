"""`stack`: several forms of a test as one table, for concurrent calibration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.cells import from_entries
from ogive.data.codes.coding import score_map
from ogive.data.options import folded
from ogive.data.reading import read
from ogive.data.responses import Coding, Factor, Label, Responses
from ogive.data.versions import joined
from ogive.display.text import counted, listing
from ogive.errors import DataError

Forms = Mapping[Label, Responses]


def stack(forms: Mapping[Label, object], **options: Any) -> Responses:
    """The persons of every form, one form after another, with the forms as groups and items matched by name.

    Args:
        forms: For each form's label, `Responses` or anything that `ogive.read` takes.
        options: Those of `ogive.read`, for each form that has not been read yet.
    """
    if not isinstance(forms, Mapping) or len(forms) < 2:
        raise DataError('`stack` takes two or more forms by label, such as {"2025": old, "2026": new}.')
    if not all(isinstance(label, str | int | float) for label in forms) or len({*map(str, forms)}) < len(
        forms
    ):
        raise DataError(f"The forms are called {listing(forms)}. Give each its own word or number.")
    found = {label: _form(label, source, options) for label, source in forms.items()}
    for what, values in (
        ("a cluster column", [form.cluster is None for form in found.values()]),
        ("their rule for skipped answers", [form.codings[0].skips for form in found.values()]),
    ):
        if len(set(values)) > 1:
            raise DataError(f"The forms differ in {what}. Read them all alike.")
    return _stacked(found)


def _form(label: Label, source: object, options: Mapping[str, Any]) -> Responses:
    try:
        form = joined(source.scored or source) if isinstance(source, Responses) else read(source, **options)
    except DataError as error:
        raise DataError(f"In form {label}: {error}") from None
    if form.group is not None:
        raise DataError(
            f"Form {label} has groups by {form.group.name}, but the forms become the groups. Read it without "
            "`group`, or give each of its groups as a form."
        )
    return form


def _stacked(forms: Forms) -> Responses:
    parts = list(forms.values())
    by_item: dict[str, dict[Label, Coding]] = defaultdict(dict)
    for label, form in forms.items():
        for item, coding in zip(form.items, form.codings, strict=True):
            by_item[item][label] = coding
    widest = {item: max(own.items(), key=lambda pair: len(pair[1].labels)) for item, own in by_item.items()}
    places, sizes = (
        {item: place for place, item in enumerate(by_item)},
        [part.cells.shape[0] for part in parts],
    )
    pieces = []
    for (label, form), first in zip(forms.items(), np.cumsum([0, *sizes]).tolist(), strict=False):
        persons, items, scores = form.cells.entries()
        lookup = np.array(
            [_rescoring(item, label, by_item[item][label], *widest[item]) for item in form.items]
        )
        targets = np.array([places[item] for item in form.items])
        pieces.append((persons.astype(np.intp) + first, targets[items], lookup[items, scores]))
    persons, items, scores = map(np.concatenate, zip(*pieces, strict=True))

    def column(values: Sequence[Floats | None], fill: float) -> Floats:
        return np.concatenate(
            [np.full(n, fill) if x is None else x for x, n in zip(values, sizes, strict=True)]
        )

    codings = tuple(coding for _, coding in widest.values())
    answers = {label for coding in codings for label in coding.labels}
    clusters = [part.cluster for part in parts if part.cluster]
    chosen = {label: form.options for label, form in forms.items() if form.options}
    common = sum(len(own) > 1 for own in by_item.values())
    return Responses(
        from_entries(persons, items, scores, (sum(sizes), len(places))),
        tuple(places),
        codings,
        ids=parts[0].index.append([part.index for part in parts[1:]])
        if any(part.ids is not None for part in parts)
        else None,
        counts=column([p.counts for p in parts], 1.0) if any(p.counts is not None for p in parts) else None,
        weights=column([p.weights for p in parts], 1.0)
        if any(p.weights is not None for p in parts)
        else None,
        group=_merged(Factor("form", (x,), np.zeros(n, np.intp)) for x, n in zip(forms, sizes, strict=True)),
        cluster=_merged(clusters) if clusters else None,
        covariates={
            name: column([part.covariates.get(name) for part in parts], np.nan)
            for name in dict.fromkeys(name for part in parts for name in part.covariates)
        },
        missing=tuple(dict.fromkeys(code for part in parts for code in part.missing if code not in answers)),
        wording={item: text for part in parts for item, text in part.wording.items()},
        n_options={item: number for part in parts for item, number in part.n_options.items()},
        options=_stacked(chosen) if len(chosen) == len(forms) else None,
        unordered=tuple(dict.fromkeys(item for part in parts for item in part.unordered)),
        notes=(
            f"Stacked {counted(len(forms), 'form')}, with {counted(common, 'item')} on more than one.",
            *(f"Form {label}: {note}" for label, form in forms.items() for note in form.notes),
        ),
    )


def _rescoring(item: str, form: Label, own: Coding, other: Label, widest: Coding) -> Ints:
    """For each of an item's scores in one form, its score on the widest scale that any form shows."""
    lookup = np.arange(np.iinfo(np.int8).max + 1).astype(np.int8)
    if own == widest:
        return lookup
    known = score_map(widest)
    pairs = sorted(
        {(score, known.get(folded(x), -1)) for x, score in zip(own.labels, own.scores, strict=True)}
    )
    old, new = np.array(pairs).T
    same_sum = [part.name for part in own.parts] == [part.name for part in widest.parts]
    if new.min() < 0 or (np.diff([old, new]) <= 0).any() or not same_sum:
        raise DataError(
            f"Item {item} is scored one way in form {form} ({own}) and another in form {other} ({widest}). "
            "Read the forms with the same `codes`, `key`, `reverse` and `testlets`, or rename the item in "
            "one if it is not the same item."
        )
    lookup[old] = new
    return lookup


def _merged(factors: Iterable[Factor]) -> Factor:
    """The factors end to end. A label means the same in each."""
    parts = list(factors)
    labels = sorted({label for part in parts for label in part.labels}, key=lambda x: (isinstance(x, str), x))
    places = {label: place for place, label in enumerate(labels)}
    codes = [np.array([places[label] for label in part.labels])[part.codes] for part in parts]
    return Factor(parts[0].name, tuple(labels), np.concatenate(codes))
