"""What each column of a wide table is for: the id, an item, a fact about the person, or nothing we need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import permutations
from statistics import median_low

import numpy as np

from ogive.data.codes.scales import MAX_CATEGORIES, MAX_LABELS, answer_range, remedy_for_labels
from ogive.data.columns import Column, Sheet
from ogive.data.labels import WORD_SCORES, as_code, parse, shown
from ogive.data.options import folded
from ogive.data.responses import Label
from ogive.data.shaping.names import (
    COUNT,
    DOUBTFUL,
    ID,
    ITEM,
    LIKELY_ID,
    PERSON,
    TWO_GROUP,
    called,
    is_called,
    stem,
)
from ogive.data.sources import UNNAMED
from ogive.display.text import counted, listing
from ogive.errors import DataError

_FEW = 12
"""Up to this many distinct codes make an ordinary rating scale."""
_CHOOSE = "To choose the items yourself, use `items`."


def refuse_items_in_rows(free: Sequence[Column]) -> None:
    """A key, a Q-matrix or a transposed table would otherwise pass for persons with odd ids."""
    for column in called(free[:1], ITEM):
        if len(column.values) == column.n_rows > 2:
            raise DataError(
                f"This table has a row for each item, named in {shown(column.name)}. If its other columns "
                "are persons, read it with transpose=True (--transpose). If it is an answer key or describes "
                "the items, give the table of responses instead. If the rows are persons, name that column "
                "in `id`."
            )


def refuse_long_by_shape(sheet: Sheet, ids: Column | None, items: Sequence[Column]) -> None:
    """Under any column names, a long table has many rows for each person and hardly any columns of codes."""
    if len(items) > 3:
        return
    repeating = [column for column in sheet.columns if not column.exceeds(sheet.n_rows // 3)]
    # With no id, the sign is a column that is no item and that, with one other, tells all rows apart.
    crossed = (
        one
        for one, other in permutations(repeating[:6], 2)
        if one not in items
        and len(np.unique(one.codes.astype(np.int64) * sheet.n_rows + other.codes)) == sheet.n_rows
    )
    if (who := ids or next(crossed, None)) in repeating and who:
        raise DataError(
            f"This looks like a long table: each {shown(who.name)} has several rows. Name the column of "
            "persons in `id`, that of items in `item` and that of answers in `resp`. If each row is a "
            "person, name the item columns in `items`."
        )


def refuse_non_answers(
    items: Sequence[Column], labelled: Mapping[str, Mapping[Label, str]], missing: Collection[Label]
) -> None:
    """A "Don't know" at the end of a scale would be scored as its highest or lowest answer."""
    for column in (column for column in items if labelled.get(column.name)):
        tally = column.tally(missing)
        for code, text in labelled[column.name].items():
            if code in tally:
                raise DataError(
                    f"Item {column.name} has {code} in {counted(tally[code], 'cell')}, and the file labels "
                    f"that code {shown(text)}. If it means no answer, declare it with missing=[{code}] "
                    f"(--missing={code}). If it is an answer, list all the codes in order in `codes`."
                )


def find_id(sheet: Sheet, free: Sequence[Column]) -> Column | None:
    """The column among `free` that identifies persons. Its name counts first, then the frame's index."""
    if named := called(free, "id") or called(free, ID):
        return named[0]
    if sheet.ids is not None and (sheet.ids.name is not None or sheet.ids.dtype.kind != "i"):
        return None

    def distinct(column: Column) -> bool:
        return column.exceeds(sheet.n_rows - 1) and column.head(1000).codes.min() >= 0

    for column in called(free, LIKELY_ID):
        if column.exceeds(_FEW) or distinct(column):
            return column
    stems = Counter(stem(column.name) for column in sheet.columns)
    varied = (column for column in free if column.exceeds(min(sheet.n_rows - 1, MAX_LABELS)))
    for column in varied if sheet.ids is None else ():
        first, head = column is sheet.columns[0], column.head(100)
        if first and is_unnamed(column) and distinct(column):
            return column
        sample = [parse(value) for value in head.values[:100].tolist()]
        if all(isinstance(label, str) for label in sample) and not set(sample) <= WORD_SCORES.keys():
            plausible = first or (sheet.n_rows > _FEW and not any(" " in str(label) for label in sample))
        else:
            counting = first and [sample[code] for code in head.codes[:4] if code < 100] == [1, 2, 3, 4]
            plausible = (counting or sheet.n_rows > _FEW) and all(isinstance(label, int) for label in sample)
        apart = stems[stem(column.name)] == 1 or (first and sheet.n_rows > MAX_CATEGORIES)
        if plausible and apart and not is_called(column, PERSON, DOUBTFUL) and distinct(column):
            return column
    return None


def is_unnamed(column: Column) -> bool:
    return column.name.startswith((UNNAMED, "Unnamed: "))


def find_items(
    free: Sequence[Column],
    missing: Collection[Label],
    codes: Sequence[Label],
    certain: Collection[str] = (),
    likely: Iterable[Label] = (),
) -> tuple[list[Column], dict[Column, str], list[str]]:
    """The columns that hold answers, why each of the others does not, and notes on those in doubt.

    The columns named in `certain` are items, and the `likely` labels are answers. A column that is an item
    but for some odd cells stays in, so that coding refuses those cells.
    """
    if not free:
        raise DataError("The table has no item columns, only columns that describe persons.")
    judged = [column for column in free if column.name not in certain]
    reasons = {column: reason for column in judged if (reason := _never_an_item(column))}
    tallies = {column: column.tally(missing) for column in free if column not in reasons}
    orders = Counter(column.order for column in tallies if column.order)
    ordered = [label for order, n in orders.items() if n > 1 for label in order]
    answers = set(map(folded, codes or [*_usual_answers(tallies), *ordered, *likely]))
    unlike = {c: why for c in judged if c in tallies and (why := _unlike_answers(tallies[c], answers))}
    # One of a numbered series of items is an item too, unless it holds prose or measurements.
    series = Counter(stem(column.name) for column in tallies if column not in unlike)
    reasons |= {c: why for c, why in unlike.items() if series[stem(c.name)] < 2 or len(tallies[c]) > 2 * _FEW}

    spans = {column: _span(tally) for column, tally in tallies.items() if column not in reasons}
    usual = max(Counter(spans.values()).items(), key=lambda pair: pair[1], default=((0, 0), 0))[0]
    alone = [c for c in spans if series[stem(c.name)] < 2 and c.name not in certain]
    out_of_series = set(alone) if 4 * len(alone) <= len(spans) else set()
    for column in called((c for c in judged if c in spans), DOUBTFUL):
        two_groups = is_called(column, TWO_GROUP) and usual[1] - usual[0] <= 1
        if spans[column] != usual or two_groups or column in out_of_series:
            reasons[column] = "by its name and codes"
    items = [column for column in free if column not in reasons]
    if total := _total_of_others([c for c in alone if c not in reasons], items, spans, missing):
        reasons[total] = "the total of the others"
        items.remove(total)
    _refuse_lost_items({column: reasons[column] for column in free if column in reasons}, tallies, len(items))
    doubted = [
        c.name for c in alone if c not in reasons and spans[c] == usual and _in_doubt(c, out_of_series)
    ]
    notes = [f"Kept, as coded like the items, though named unlike them: {listing(doubted)}. {_CHOOSE}"]
    return items, reasons, notes if doubted else []


def left_out_notes(columns: Sequence[Column], reasons: Mapping[Column, str]) -> list[str]:
    described = listing((f"{column.name} ({reasons[column]})" for column in columns), 50)
    return [f"Left out, as not items: {described}. {_CHOOSE}"] if columns else []


def count_notes(unused: Sequence[Column]) -> list[str]:
    return [
        f"Each row counts as one person. If {column.name} holds frequencies, name it in `counts`."
        for column in called(unused, COUNT)
    ]


def _in_doubt(column: Column, out_of_series: Collection[Column]) -> bool:
    return column in out_of_series or is_called(column, DOUBTFUL)


def _refuse_lost_items(
    reasons: Mapping[Column, str], tallies: Mapping[Column, Counter[Label]], n_items: int
) -> None:
    """Many columns that share a few labels are items too, and must not be lost for want of a coding."""
    few = [tallies[column] for column in reasons if 0 < len(tallies.get(column, ())) <= _FEW]
    shared = Counter(label for tally in few for label in tally)
    texts = Counter({label: n for label, n in shared.items() if isinstance(label, str)})
    lettered = sum(n for label, n in texts.items() if len(str(label)) == 1 and n > 2)
    series = Counter(
        stem(column.name) for column in reasons if column in tallies and texts.keys() & tallies[column]
    )
    if (
        not n_items
        or max(shared.values(), default=0) > max(2, n_items)
        or (lettered and max(series.values()) > 2)
    ):
        described = listing((f"{column.name} ({why})" for column, why in reasons.items()), 4)
        raise DataError(
            f"These columns cannot be read as items: {described}. {remedy_for_labels(shared)} To use only "
            "some columns, name them in `items`."
        )


def _never_an_item(column: Column) -> str:
    if is_called(column, PERSON, ID):
        return "by its name"
    return "too many distinct values" if column.exceeds(MAX_LABELS) else ""


def _usual_answers(tallies: Mapping[Column, Counter[Label]]) -> set[Label]:
    """The labels that are answers, judged from the columns that have about as few codes as most do."""
    coded = {
        column: {label for label in tally if as_code(label) is not None} for column, tally in tallies.items()
    }
    sizes = {
        column: len(labels)
        for column, labels in coded.items()
        if 0 < len(labels) <= MAX_CATEGORIES and not _unlike_answers(tallies[column], labels)
    }
    if not sizes:
        return set()
    few = [size for size in sizes.values() if size <= _FEW]
    typical = median_low(few if 4 * len(few) >= len(sizes) else sizes.values())
    stems = Counter(stem(column.name) for column in sizes)
    counts: Counter[int] = Counter()
    for column, size in sizes.items():
        if size <= max(2 * typical, typical + 4) or (size <= _FEW and stems[stem(column.name)] > 1):
            counts.update({label: n for label, n in tallies[column].items() if isinstance(label, int)})
    words = {label for column in sizes for label in coded[column] if isinstance(label, str)}
    return {*answer_range(counts), *words}


def _unlike_answers(tally: Counter[Label], answers: Collection[Label]) -> str:
    """Why a column plainly holds no answers, or '' if it may."""
    others = [label for label in tally if folded(label) not in answers]
    share = sum(tally[label] for label in others) / max(tally.total(), 1)
    missing_codes = all(isinstance(x, int) and (x < 0 or x % 100 >= 97) for x in others)
    if share < 0.2 or (share < 1 and (len(others) <= 3 or missing_codes)):
        return ""
    numbers = [label for label in tally if not isinstance(label, str)]
    if 2 * len(numbers) <= len(tally):
        return f"text such as {shown(next(label for label in tally if isinstance(label, str)))}"
    return f"numbers from {min(numbers):g} to {max(numbers):g}"


def _span(tally: Counter[Label]) -> tuple[int, int]:
    codes = [code for code in map(as_code, tally) if code is not None]
    return min(codes, default=0), max(codes, default=0)


def _total_of_others(
    suspects: Sequence[Column],
    items: Sequence[Column],
    spans: Mapping[Column, tuple[int, int]],
    missing: Collection[Label],
) -> Column | None:
    """A short test's total has few enough values to pass for a rating."""
    top = max(items, key=lambda column: spans[column][1], default=None)
    if top not in suspects or top is None or len(items) < 3 or top.n_rows < 20:
        return None
    if sum(spans[column][1] == spans[top][1] for column in items) > 1:
        return None

    def numbers(column: Column) -> np.ndarray:
        head = column.head(1000)
        codes = [0 if x is None or x in missing else as_code(x) or 0 for x in [*head.labels, None]]
        return np.array(codes, dtype=float)[head.codes]

    return top if np.array_equal(sum(numbers(c) for c in items if c is not top), numbers(top)) else None
