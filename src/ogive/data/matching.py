"""New data in a model's terms: its items by name, its codings, and nothing inferred from the rows."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ogive.data import sources
from ogive.data.cells import MISSING, Cells, by_part, first_with, from_array, from_entries
from ogive.data.codes.coding import listed_coding, reversed_codings, score_answers, score_map, unknown_label
from ogive.data.codes.keys import Key, keyed_codings
from ogive.data.codes.numeric import small_codes
from ogive.data.columns import Column, Sheet, place
from ogive.data.labels import parse_all, shown
from ogive.data.options import Codes, Options, folded
from ogive.data.reading import ALREADY_READ
from ogive.data.responses import SKIP, Coding, Label, Responses
from ogive.data.shaping.layout import lay_out, require_overlap
from ogive.data.stored.placing import placed, sheet_of
from ogive.data.testlets import members_of, summed_into, unfolded
from ogive.data.versions import joined
from ogive.display.text import counted, listing
from ogive.errors import DataError


def match(
    source: object,
    items: Sequence[str],
    codings: Sequence[Coding],
    missing: Label | Iterable[Label] = (),
    /,
    **arguments: Any,
) -> Responses:
    """`source` as responses to exactly `items`, scored by `codings`, with `missing` as no answer.

    `source` is anything that `read` takes, or one person's answers as a mapping or a list. `arguments` are
    `read`'s. Here `codes` stand, in order, for the labels of the codings, and `reverse` leaves alone an item
    that its coding reverses already.
    """
    items, codings, options = tuple(items), tuple(codings), Options.checked(arguments)
    options = replace(options, missing=Codes(dict.fromkeys((*parse_all(missing), *options.missing))))
    _require_own_testlets(options, items, codings)
    if isinstance(source, Responses):
        if options.given - {"missing"} or not set(parse_all(arguments.get("missing", ()))) <= {
            *source.missing
        }:
            raise DataError(ALREADY_READ)
        source = joined(source)
        _require_same_sums(source, items, codings)
        test = unfolded(items, codings, source.items)
        single = _recoded(source, tuple(test), tuple(test.values()))
    else:
        single = _from_source(sources.one_person(source), items, codings, options)
    if single is not source or options.stream is not None or options.client is not None:
        single = placed(single, options.stream, options.client)
    if single.items == items:
        return single
    owner = {part.name: item for item, coding in zip(items, codings, strict=True) for part in coding.parts}
    return summed_into(single, owner, items, codings)


def _from_source(
    source: Any, items: tuple[str, ...], codings: tuple[Coding, ...], options: Options
) -> Responses:
    """The answers to `items`, with a testlet's own items in its place unless the source has only its sum."""

    def by_position(n_columns: int) -> dict[str, Coding]:
        test = unfolded(items, codings, items if n_columns == len(items) else ())
        _require_every_item(n_columns, test)
        return test

    key, missing = Key.of(options.key), tuple(options.missing)
    if (array := sources.as_array(source)) is not None:
        array, options = array.T if options.transpose else array, options.without("transpose")
        test = by_position(array.shape[1])
        quick = small_codes(array, missing) if options.given <= {"missing"} else None
        if quick and _are_scores(quick[1], test.values()):
            return Responses(from_array(quick[0]), tuple(test), tuple(test.values()), missing=missing)
        return _from_sheet(sources.from_array(array, tuple(test)), test, options, key)
    sheet = sheet_of(source, options)
    if hasattr(source, "tocoo"):
        test = by_position(len(sheet.by_name["item"].values))
        return _from_sheet(_with_item_names(sheet, tuple(test)), test, options, key)
    if tuple(test := unfolded(items, codings)) != items:
        test = unfolded(items, codings, lay_out(sheet, options, key, (*test, *items)).answers.names)
    return _from_sheet(sheet, test, options, key)


def _from_sheet(sheet: Sheet, test: Mapping[str, Coding], options: Options, key: Key | None) -> Responses:
    layout = lay_out(sheet, options, key, tuple(test))
    items, codings, missing = tuple(test), tuple(test.values()), tuple(options.missing)
    answers = layout.answers
    tallies, used = answers.tallies(options.missing), [test[name] for name in answers.names]
    skips = options.skips(used[0].skips)
    if skips.wrong and not used[0].skips.wrong:
        for name, coding in zip(answers.names, used, strict=True):
            if coding.points:
                raise _no_skip_option(name)
    if key is not None:
        rights = key.for_items(answers.names, None)
        for j, coding in keyed_codings(answers, tallies, rights, options, calibrating=False)[0].items():
            if used[j].points:
                _require_same_key(answers.names[j], coding.by_option(), used[j])
            elif max(used[j].scores) > 1:
                raise DataError(
                    f"The key scores {answers.names[j]} 0 or 1, but the model has more categories."
                )
            else:
                used[j] = coding
    elif options.codes:
        labels = listed_coding(options.codes, missing).labels
        used = [_relabelled(coding, labels) for coding in used]
    used, _ = reversed_codings(answers.names, used, layout.named(options.reverse, "reverse"))
    used = [replace(coding, skips=skips) for coding in used]
    cells, said = score_answers(answers, tallies, used, options.missing, items)
    absent = _absent(items, answers.names)
    notes = (*_overlap_notes(absent, layout.ignored), *layout.notes, *said)
    return layout.persons.attach(
        Responses(cells, items, codings, missing=missing, absent=absent, notes=notes)
    )


def absence_note(absent: Sequence[str]) -> str:
    return f"Not in the data, so taken as unanswered: {listing(absent)}."


def _relabelled(coding: Coding, labels: tuple[Label, ...]) -> Coding:
    """`coding` with `labels` standing, in order, for its own."""
    n = min(len(labels), len(coding.labels) - (SKIP in coding.labels))
    kept = [i for i, label in enumerate(coding.labels) if i < n or label == SKIP]
    return Coding(
        tuple(labels[i] if i < n else SKIP for i in kept),
        tuple(coding.scores[i] for i in kept),
        points=coding.points and tuple(coding.points[i] for i in kept),
    )


def _require_own_testlets(options: Options, items: Sequence[str], codings: Sequence[Coding]) -> None:
    """Repeating the model's testlets is harmless."""
    if options.testlets is not None:
        own = dict(zip(items, codings, strict=True))
        for name, members in members_of(options.testlets, list(unfolded(items, codings))).items():
            if name not in own or {part.name for part in own[name].parts} != set(members):
                raise _other_testlet(name, members)


def _require_same_sums(source: Responses, items: Sequence[str], codings: Sequence[Coding]) -> None:
    """A sum cannot be taken apart again, so it must be the model's own, or else of no use to the model."""
    sums = {item: _scoring(coding) for item, coding in zip(items, codings, strict=True) if coding.parts}
    single = unfolded(items, codings).keys()
    for name, own in zip(source.items, source.codings, strict=True):
        scoring = _scoring(own)
        if scoring and (scoring != sums[name] if name in sums else not single.isdisjoint(scoring)):
            raise _other_testlet(name, (f"{part.name} ({part.coding})" for part in own.parts))


def _other_testlet(name: str, members: Iterable[str]) -> DataError:
    return DataError(
        f"The model has no testlet {name} of {listing(members)}. Give the answers to the single items, "
        "without testlets: the model sums its own."
    )


def _require_same_key(item: str, given: Coding, known: Coding) -> None:
    """Another key means another form, whose options are not those that the model describes."""
    new, old = (list(compress(coding.labels, coding.points or ())) for coding in (given, known))
    if set(map(folded, new)) != set(map(folded, old)):
        raise DataError(
            f"The key for {item} is {listing(map(shown, new))}, but the model describes its options with the "
            f"key {listing(map(shown, old))}. Label the options as in the model, and leave the key out."
        )


def _no_skip_option(item: str) -> DataError:
    return DataError(
        f"Skipped answers cannot count as wrong on {item}: the model describes each of its options, and was "
        "fitted with skipped answers missing. Leave them missing, or fit the model with the same rule."
    )


def _require_every_item(n_columns: int, items: Collection[str]) -> None:
    if n_columns != len(items):
        raise DataError(
            f"The array has {counted(n_columns, 'column')}, but the model has {counted(len(items), 'item')}. "
            "An array has no names to match: give every item in the model's order, or a frame with names."
        )


def _with_item_names(sheet: Sheet, items: Sequence[str]) -> Sheet:
    """A sparse array's sheet, with its columns taken as the model's items."""
    old = sheet.by_name["item"]
    new = Column(old.name, np.array(items, dtype=object), old.codes)
    return replace(sheet, columns=tuple(new if column is old else column for column in sheet.columns))


def _are_scores(highest: int, codings: Iterable[Coding]) -> bool:
    """Whether the codes 0 to `highest` score as themselves on every item, and no gap scores at all."""
    return all(
        not coding.skips.wrong and score_map(coding).get(code) == code
        for coding in set(codings)
        for code in range(highest + 1)
    )


def _absent(items: Sequence[str], names: Iterable[str]) -> tuple[str, ...]:
    present = set(names)
    return tuple(item for item in items if item not in present)


def _overlap_notes(absent: Sequence[str], extra: Sequence[str]) -> tuple[str, ...]:
    notes = (absence_note(absent),) if absent else ()
    return (*notes, f"Not in the model, so ignored: {listing(extra)}.") if extra else notes


def _scoring(testlet: Coding) -> dict[str, set[Label]]:
    """The labels that score 1 on each of a testlet's items, which tell its key, direction and origin."""
    return {
        part.name: {label for label, score in score_map(part.coding).items() if score == 1}
        for part in testlet.parts
    }


def _recoded(source: Responses, items: tuple[str, ...], codings: tuple[Coding, ...]) -> Responses:
    """Each score goes back to its label, and from there to the model's score."""
    if source.items == items and source.codings == codings:
        return source
    require_overlap(items, source.items)
    position = {item: j for j, item in enumerate(items)}
    target = np.array([position.get(item, -1) for item in source.items])
    source = source.by_option(
        item
        for item, coding in zip(items, codings, strict=True)
        if item in source.keyed and (coding.points or max(coding.scores) > 1)
    )
    for own, j in zip(source.codings, target.tolist(), strict=True):
        if j >= 0 and own.points and codings[j].points:
            _require_same_key(items[j], own, codings[j])
    seen = source.cells.tally() > 0
    lookup = np.zeros(seen.shape, dtype=np.int8)
    for j, score in np.argwhere(seen & (target >= 0)[:, None]).tolist():
        own, coding = source.codings[j], codings[target[j]]
        if coding.labels == coding.scores and own.scores != tuple(range(len(own.scores))):
            # A key or a reversal was asked for, and the model knows only scores.
            own = Coding(own.scores, own.scores)
        labels = own.labels_of(score)
        new = {score_map(coding).get(folded(label), MISSING) for label in labels}
        if MISSING in new and SKIP in labels:
            raise _no_skip_option(source.items[j])
        if MISSING in new:
            row = first_with(source.cells, j, score)
            label = next(label for label in labels if folded(label) not in score_map(coding))
            raise unknown_label(source.items[j], label, coding, place(row, source.ids))
        if len(new) > 1:
            raise DataError(
                f"Item {source.items[j]} was read with one score for {listing(labels)}, which the model "
                "tells apart. Give the source instead of the responses read from it."
            )
        lookup[j, score] = new.pop()

    def moved(cells: Cells) -> Cells:
        persons, old, scores = cells.entries()
        kept, shape = target[old] >= 0, (cells.shape[0], len(items))
        return from_entries(persons[kept], target[old[kept]], lookup[old[kept], scores[kept]], shape)

    cells = by_part(source.cells, moved, costly=True)
    absent = _absent(items, source.items)
    # Notes on the source's own coding no longer hold.
    notes = _overlap_notes(absent, _absent(source.items, items))
    return replace(
        source,
        cells=cells,
        items=items,
        codings=codings,
        options=None,
        scored=None,
        absent=absent,
        notes=notes,
    )
