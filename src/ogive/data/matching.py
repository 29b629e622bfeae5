"""New data in a model's terms: its items by name, its codings, and nothing inferred from the rows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ogive.data import roles, sources
from ogive.data.cells import MISSING, from_array, from_entries
from ogive.data.coding import apply_codings, listed_coding, score_map, unknown_label
from ogive.data.columns import place
from ogive.data.labels import parse, parse_all
from ogive.data.numeric import small_codes
from ogive.data.persons import PersonColumns
from ogive.data.responses import Coding, Label, Responses
from ogive.display.text import counted, listing
from ogive.errors import DataError


def match(
    source: object,
    items: Sequence[str],
    codings: Sequence[Coding],
    missing: Label | Iterable[Label] = (),
    *,
    codes: Iterable[Label] = (),
    only: Iterable[str] | None = None,
    **options: Any,
) -> Responses:
    """`source` as responses to exactly `items`, scored by `codings`.

    `source` is anything that `read` takes, or one person's answers as a mapping or a list. `codes` are
    labels that stand, in order, for those of the codings. `only` limits the columns that are used, as
    `read`'s `items` does. `options` are `read`'s person columns.
    """
    items, codings, missing, codes = tuple(items), tuple(codings), parse_all(missing), parse_all(codes)
    plain = not (codes or only or any(options.values()))
    if isinstance(source, Responses):
        if not plain:
            raise DataError("These responses have been read already. Give the options with their source.")
        return _recoded(source, items, codings)
    source = sources.one_person(source)
    if (array := sources.as_array(source)) is None:
        sheet = sources.load(source)
    elif array.shape[1] != len(items):
        raise DataError(
            f"The array has {counted(array.shape[1], 'column')}, but the model has "
            f"{counted(len(items), 'item')}. An array has no names to match: give every item in the model's "
            "order, or a frame with item names."
        )
    elif plain and (quick := small_codes(array, missing)) and _are_scores(quick[1], codings):
        return Responses(from_array(quick[0]), items, codings, missing=missing)
    else:
        sheet = sources.from_array(array, items)

    roles.refuse_long(sheet)
    names = {c.name: c for c in roles.named_items(sheet, only, ())} if only else sheet.by_name
    present = [j for j, item in enumerate(items) if item in names]
    columns = [sheet.by_name[items[j]] for j in present]
    persons = PersonColumns.named(sheet, **options).with_id(columns)
    notes = _overlap_notes(items, names, [c.name for c in persons.free(columns) if c.name in names])
    used = [codings[j] for j in present]
    if codes:
        labels = listed_coding(codes, missing).labels
        used = [Coding(labels[: len(coding.scores)], coding.scores[: len(labels)]) for coding in used]
    scores = np.full((sheet.n_rows, len(items)), MISSING, dtype=np.int8)
    scores[:, present] = apply_codings(columns, used, missing, persons.ids)
    return persons.attach(Responses(from_array(scores), items, codings, missing=missing, notes=notes))


def _are_scores(highest: int, codings: Sequence[Coding]) -> bool:
    """Whether the codes 0 to `highest` score as themselves on every item."""
    return all(score_map(coding).get(code) == code for coding in set(codings) for code in range(highest + 1))


def _overlap_notes(items: Sequence[str], names: Collection[str], extra: Sequence[str]) -> tuple[str, ...]:
    absent = [item for item in items if item not in names]
    if len(absent) == len(items):
        raise DataError(
            f"The data have none of the model's items. The model has {listing(items, 5)}; the data have "
            f"{listing(names, 5)}. Items are matched by name, so name the columns as the model does."
        )
    notes = [f"Not in the data, so taken as unanswered: {listing(absent)}."] if absent else []
    return (*notes, f"Not in the model, so ignored: {listing(extra)}.") if extra else tuple(notes)


def _recoded(source: Responses, items: tuple[str, ...], codings: tuple[Coding, ...]) -> Responses:
    """Each score goes back to its label, and from there to the model's score."""
    if source.items == items and source.codings == codings:
        return source
    position = {item: j for j, item in enumerate(items)}
    notes = _overlap_notes(items, dict.fromkeys(source.items), [i for i in source.items if i not in position])
    target = np.array([position.get(item, -1) for item in source.items])
    seen = source.cells.tally() > 0
    lookup = np.zeros(seen.shape, dtype=np.int8)
    persons, old, scores = source.cells.entries()
    for j, score in np.argwhere(seen & (target >= 0)[:, None]).tolist():
        own, coding = source.codings[j], codings[target[j]]
        labels = [label for label, each in zip(own.labels, own.scores, strict=True) if each == score]
        new = {score_map(coding).get(parse(label), MISSING) for label in labels}
        if MISSING in new:
            row = int(persons[((old == j) & (scores == score)).argmax()])
            label = next(label for label in labels if parse(label) not in score_map(coding))
            raise unknown_label(source.items[j], label, coding, place(row, source.ids))
        if len(new) > 1:
            raise DataError(
                f"Item {source.items[j]} was read with one score for {listing(labels)}, which the model "
                "tells apart. Give the source instead of the responses read from it."
            )
        lookup[j, score] = new.pop()
    kept = target[old] >= 0
    shape = source.cells.shape[0], len(items)
    cells = from_entries(persons[kept], target[old[kept]], lookup[old[kept], scores[kept]], shape)
    # Notes on the source's own coding no longer hold.
    return replace(source, cells=cells, items=items, codings=codings, notes=notes)
