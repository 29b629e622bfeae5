"""`read`, the one door for data: source -> named columns -> shape and roles -> coding -> `Responses`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Literal

from ogive.data import sources
from ogive.data.codes.chance import with_n_options
from ogive.data.codes.coding import (
    coding_notes,
    infer_codings,
    listed_coding,
    reversed_codings,
    score_answers,
)
from ogive.data.codes.keys import Key, keyed_codings, option_coding
from ogive.data.codes.numeric import read_plain
from ogive.data.codes.unordered import unordered_codings
from ogive.data.inspection.extremes import with_suspects_noted
from ogive.data.itemtables import read_wording
from ogive.data.labels import parse, shown
from ogive.data.options import Options
from ogive.data.responses import Coding, Label, Responses, Skips
from ogive.data.shaping.answers import Answers, WideAnswers
from ogive.data.shaping.layout import Layout, lay_out
from ogive.data.stored.placing import placed, sheet_of
from ogive.data.testlets import Sets, with_testlets
from ogive.display.text import listing
from ogive.errors import DataError

ALREADY_READ = "These responses have been read already. Give the options with their source."


def read(
    source: object,
    *,
    id: str | None = None,
    items: str | Iterable[str] | None = None,
    missing: Label | Iterable[Label] = (),
    codes: Iterable[Label] = (),
    key: object = None,
    reverse: str | Iterable[str] = (),
    omitted: Literal["missing", "wrong"] | None = None,
    not_reached: Literal["missing", "wrong"] | None = None,
    skipped: Label | Iterable[Label] = (),
    group: str | None = None,
    ungrouped: Literal["refuse", "drop"] | None = None,
    weights: str | None = None,
    counts: str | None = None,
    cluster: str | None = None,
    covariates: str | Iterable[str] = (),
    wording: object = None,
    item: str | None = None,
    resp: str | None = None,
    wave: Label | None = None,
    rater: Label | None = None,
    where: Mapping[str, Label] | None = None,
    repeats: Literal["refuse", "first", "last"] | None = None,
    pattern: str | None = None,
    transpose: bool = False,
    sheet: str | int | None = None,
    header: int | bool | None = None,
    unordered: bool = False,
    n_options: int | Mapping[str, int] | None = None,
    testlets: Sets | None = None,
    stream: bool | None = None,
    client: Any = None,
) -> Responses:
    """Read a table of responses: wide (a column for each item), long (id, item, resp) or of patterns.

    Each decision is recorded in the result's `notes`. What could be misread raises `DataError`.

    Args:
        source: A file's path or address, a folder of Parquet or CSV files, a frame, a persons x items array
            (NaN or masked is no answer, and items are named item1, item2, ...), or `Responses`.
        id: The column that identifies persons. By default it is recognised by its name or its values.
        items: The items, as names, globs ("q*") or ranges ("A1:A5", or positions "2:6"). By default, all.
        missing: Codes that mean no answer, such as -99.
        codes: Every answer's label, from lowest to highest, where they are not consecutive whole numbers
            or yes/no words.
        key: The right options of multiple-choice items: a file, a frame, a mapping or a sequence.
        reverse: The items to score from highest to lowest, named as in `items`.
        omitted: Whether items skipped before a person's last answer are "missing" (the default) or "wrong".
        not_reached: The same for items after a person's last answer.
        skipped: Codes that mark a skipped item. Empty cells then mean that it was not presented.
        group: The column of group labels.
        ungrouped: "drop" leaves out the persons who have no group label. By default they are refused.
        weights: The column of sampling weights, which are rescaled to mean 1.
        counts: The column that says how many persons each row stands for.
        cluster: The column of cluster labels, such as schools.
        covariates: Numeric columns that describe persons.
        wording: Each item's text: a file, a frame or a mapping.
        item: The column of item names, in a long or a transposed table.
        resp: The column of answers in a long table.
        wave: Keep the rows with this value in the column `wave`.
        rater: Keep the rows with this value in the column `rater`.
        where: Keep the rows with these values, by column.
        repeats: Which row to keep where a long table repeats a person and item. By default it is refused.
        pattern: The column that holds all of a row's answers, one character each, such as "01101".
        transpose: Whether rows are items and columns are persons.
        sheet: A workbook's sheet, by name or by number from 1.
        header: The row of column names, from 1, or False for none. By default it is recognised.
        unordered: Whether text options with no key, such as A to E, are accepted, for the nominal model.
        n_options: For multiple-choice items that are scored already, how many options they had: one number,
            or a number for each name, glob or range.
        testlets: Sets of items to sum, as in `ogive.testlets`.
        stream: Whether the responses stay on disk and are used a part at a time. By default they do if they
            would not fit in memory comfortably.
        client: A `dask.distributed.Client`, whose workers are to read and keep the responses.
    """
    options = Options.checked({name: value for name, value in locals().items() if name != "source"})
    responses = with_n_options(_read(source, options), n_options)
    responses = responses if testlets is None else with_testlets(responses, testlets)
    asked = stream is not None or client is not None
    return placed(responses, stream, client) if asked or responses is not source else responses


def testlets(data: object, sets: Sets) -> Responses:
    """Sum each set of items into one ordered item, which takes the place of the set's first.

    A person who answered only some of a set has no sum for it. A model fitted to the result remembers the
    sets, so it scores new answers to the single items.

    Args:
        data: `Responses`, or anything that `ogive.read` takes.
        sets: Each testlet's name, and its items as names, globs or ranges: `{"passage": ["q1", "q2"]}`.
    """
    return with_testlets(read(data), sets)


def _read(source: object, options: Options) -> Responses:
    if isinstance(source, Responses):
        if options.given - {"missing"} or not set(options.missing) <= set(source.missing):
            raise DataError(ALREADY_READ)
        return source
    if (array := sources.as_array(source)) is not None:
        source = array = array.T if options.transpose else array
        options = options.without("transpose")
        if options.given <= {"missing"} and (quick := read_plain(array, tuple(options.missing))):
            return quick if options.unordered else with_suspects_noted(quick)

    right = Key.of(options.key)
    layout = lay_out(sheet_of(source, options), options, right)
    responses = _scored(layout, options, right)
    if not options.given & {"items", "header"} and isinstance(source, str | PathLike):
        _refuse_answers_as_names(layout.answers, responses.codings)
    return (
        responses if options.unordered or options.given & {"key", "codes"} else with_suspects_noted(responses)
    )


def _scored(layout: Layout, options: Options, key: Key | None) -> Responses:
    answers, missing, names = layout.answers, options.missing, layout.answers.names
    tallies, notes = answers.tallies(missing), list(layout.notes)
    keyed: dict[int, Coding] = {}
    n_options: dict[str, int] = {}
    if key is not None:
        rights = key.for_items(names, set(layout.offered))
        keyed, n_options, said = keyed_codings(answers, tallies, rights, options, calibrating=True)
        notes += said
    plain = [j for j in range(len(names)) if j not in keyed]
    by_position = _declared_codings(answers, plain, options)
    texts = [j for j in plain if j not in by_position] if options.unordered else []
    unordered = unordered_codings(answers, tallies, texts)
    notes += _unordered_notes([names[j] for j in unordered], options)
    plain = [j for j in plain if j not in unordered]
    inferred, said = infer_codings(answers, tallies, [j for j in plain if j not in by_position])
    by_position |= inferred | unordered | keyed
    notes += said + coding_notes([names[j] for j in plain], [by_position[j] for j in plain])
    codings = [by_position[j] for j in range(len(names))]
    codings, said = reversed_codings(names, codings, layout.named(options.reverse, "reverse"), n_options)
    notes += said
    if (skips := options.skips(Skips())) != Skips():
        codings = [replace(coding, skips=skips) for coding in codings]
    cells, said = score_answers(answers, tallies, codings, missing)
    notes += said

    wording = {name: layout.wording[name] for name in names if name in layout.wording}
    if options.wording is not None:
        given, said = read_wording(options.wording, names, layout.offered)
        wording, notes = wording | given, notes + said
    responses = layout.persons.attach(
        Responses(cells, names, tuple(codings), missing=tuple(missing), wording=wording, notes=tuple(notes))
    )
    responses = replace(responses, unordered=tuple(names[j] for j in unordered), n_options=n_options)
    if key is None:
        return responses
    raw = tuple(option_coding(coding) for coding in codings)
    chosen = replace(responses, cells=score_answers(answers, tallies, raw, missing)[0], codings=raw, notes=())
    return replace(responses, options=chosen)


def _unordered_notes(items: Sequence[str], options: Options) -> list[str]:
    if items and options.skips(Skips()).wrong:
        raise DataError(
            f"Skipped answers cannot count as wrong on {listing(items, 4)}, where no option is right. "
            "Give the right options in `key`, or leave skipped answers missing."
        )
    return [f"Taken as options with no order, and numbered as they sort: {listing(items)}."] if items else []


def _declared_codings(answers: Answers, items: Sequence[int], options: Options) -> dict[int, Coding]:
    """The codings that `codes` or the source spell out for `items`. With a key, `codes` are its options."""
    if options.codes and options.key is None:
        return dict.fromkeys(items, listed_coding(options.codes, options.missing))
    orders, codings = answers.orders, {}
    for j in items:
        order = [label for label in map(parse, orders[j] or ()) if label is not None]
        order = [label for label in order if label not in options.missing]
        # Rising numbers say no more than the cells do, and may hide a missing code.
        if len(order) > 1 and (any(isinstance(label, str) for label in order) or order != sorted(order)):
            codings[j] = listed_coding(order, ())
    return codings


def _refuse_answers_as_names(answers: Answers, codings: Sequence[Coding]) -> None:
    """Without a header, the first person's answers would pass for item names."""
    names = list(answers.names)
    in_order = all(name.isdecimal() for name in names) and names == sorted(names, key=int)
    if (
        isinstance(answers, WideAnswers)
        and not (in_order or names == list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"[: len(names)]))
        and all(parse(name) in coding.labels for name, coding in zip(names, codings, strict=True))
    ):
        raise DataError(
            f"The item names ({listing(map(shown, names), 5)}) look like answers. If the file has no header, "
            "say so with header=False (--header 0). If these are the names, list them in `items`."
        )
