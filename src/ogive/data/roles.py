"""What each column is for: the id, an item, a fact about the person, or nothing that we need."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from statistics import median_low

from ogive.data.columns import Column, Sheet
from ogive.data.labels import WORD_SCORES, as_code, parse, shown
from ogive.data.responses import Label
from ogive.data.scales import MAX_CATEGORIES, answer_range
from ogive.data.sources import UNNAMED
from ogive.display.text import listing
from ogive.errors import DataError

_WHO = "person|subject|subj|participant|respondent|student|examinee|candidate|pupil|patient|user|case|taker"
_ID_NAME = re.compile(rf"[ps]?id|({_WHO}|response|record|row|model) ?(id|no|nr|number|code)|id ?({_WHO})")
_LIKELY_ID_NAME = re.compile(rf"{_WHO}|name|model|row|rownames|index|no|nr")
_PERSON_NAME = re.compile(
    r"cov .*|.* id|(is )?(gender|female|male)|age( group| years)?|group|booklet|cluster|wave|cohort|treat"
    r"|condition|sampl(e|ing) weights?|(total|sum|raw)( ?score)?|notes|comments?|ethnicity|rater|timestamp"
)
"""Names that are not items' names, however the column is coded."""
_TWO_GROUP_NAME = re.compile(r"sex|treatment|country")
"""Names of person columns, unless coded like the ratings around them."""
_DOUBTFUL_NAME = re.compile(
    r"educ?(ation)?|school|class(room)?|grade|income|form|version|year|language|race|region|site|ses|time"
    r"|weights?|wt|wgt|score|note|date|freq|frequency|counts?|n"
)
"""Names that an item could have too, so that the coding decides."""
_COUNT_NAME = re.compile(r"freq|frequency|counts?|n")
_WIDE_ONLY = (
    "ogive reads wide tables, with one row per person and one column per item. "
    "In pandas: frame.pivot(index='id', columns='item', values='resp')."
)
_FEW = 12
"""Up to this many distinct codes make an ordinary rating scale."""


def refuse_long(sheet: Sheet) -> None:
    names = {_words(column.name): column for column in sheet.columns}
    item = next((names[name] for name in ("item", "item id", "question") if name in names), None)
    if item and names.keys() & {"resp", "response", "answer", "score", "correct", "value"}:
        raise DataError(f"This is a long table: {shown(item.name)} names the item of each row. {_WIDE_ONLY}")


def refuse_long_by_shape(ids: Column | None, items: Sequence[Column]) -> None:
    """Under any column names, a long table has many rows for each id and hardly any columns of codes."""
    if ids is not None and len(items) <= 3 and 3 * len(ids.values) <= len(ids.codes):
        raise DataError(
            f"This looks like a long table: each {shown(ids.name)} has several rows. {_WIDE_ONLY}"
        )


def find_id(sheet: Sheet, free: Sequence[Column]) -> Column | None:
    """The column among `free` that identifies persons. Its name counts first, then the frame's index."""
    for column in free:
        if _ID_NAME.fullmatch(_words(column.name)):
            return column
    if sheet.ids is not None and (sheet.ids.name is not None or sheet.ids.dtype.kind != "i"):
        return None
    distinct = [column for column in free if len(column.values) == sheet.n_rows and column.codes.min() >= 0]
    for column in free:
        if _LIKELY_ID_NAME.fullmatch(_words(column.name)) and (
            len(column.values) > _FEW or column in distinct
        ):
            return column
    stems = Counter(_stem(column.name) for column in sheet.columns)
    for column in distinct if sheet.ids is None else ():
        first = column is sheet.columns[0]
        if first and column.name.startswith((UNNAMED, "Unnamed: ")):
            return column
        sample = [parse(value) for value in column.values[:100].tolist()]
        if all(isinstance(label, str) for label in sample) and not set(sample) <= WORD_SCORES.keys():
            plausible = first or (sheet.n_rows > _FEW and not any(" " in str(label) for label in sample))
        else:
            plausible = sheet.n_rows > _FEW and all(isinstance(label, int) for label in sample)
        described = any(p.fullmatch(_words(column.name)) for p in (_PERSON_NAME, _DOUBTFUL_NAME))
        if plausible and not described and stems[_stem(column.name)] == 1:
            return column
    return None


def named_items(sheet: Sheet, items: str | Iterable[str], taken: Collection[Column]) -> list[Column]:
    """The columns that `items` names outright or by a pattern such as 'q*', in the source's order."""
    chosen: set[Column] = set()
    for name in map(str, [items] if isinstance(items, str) else items):
        if name not in sheet.by_name and (
            matches := [c for c in sheet.columns if fnmatchcase(c.name, name) and c not in taken]
        ):
            chosen.update(matches)
        elif (column := sheet.column(name, "items")) in taken:
            raise DataError(f"{shown(name)} is named both in `items` and as a person column. Choose one.")
        else:
            chosen.add(column)
    if not chosen:
        raise DataError("`items` is empty. Name the item columns, or leave it out to use them all.")
    return [column for column in sheet.columns if column in chosen]


def find_items(
    free: Sequence[Column], missing: Collection[Label], codes: Sequence[Label]
) -> tuple[list[Column], list[str]]:
    """The columns that hold answers, and notes that name the others.

    A column that is an item but for some odd cells stays in, so that coding refuses those cells.
    """
    if not free:
        raise DataError("The table has no item columns, only columns that describe persons.")
    reasons = {column: reason for column in free if (reason := _never_an_item(column))}
    tallies = {column: column.tally(missing) for column in free if column not in reasons}
    answers = set(codes) or _usual_answers(tallies)
    for column, tally in tallies.items():
        if reason := _unlike_answers(tally, answers):
            reasons[column] = reason
    spans = {column: _span(tally) for column, tally in tallies.items() if column not in reasons}
    usual = Counter(spans.values()).most_common(1)
    for column, span in spans.items():
        name, unusual = _words(column.name), span != usual[0][0]
        if (unusual and _DOUBTFUL_NAME.fullmatch(name)) or (
            (unusual or span[1] - span[0] <= 1) and _TWO_GROUP_NAME.fullmatch(name)
        ):
            reasons[column] = "by its name and codes"
    left_out = [f"{column.name} ({reasons[column]})" for column in free if column in reasons]
    # Many columns that share a few labels are items too, and must not be lost for want of a coding.
    shared = Counter(
        label for c in reasons if len(tallies.get(c, ())) <= _FEW for label in tallies.get(c, ())
    )
    if max(shared.values(), default=0) > max(2, len(free) - len(reasons)) or len(reasons) == len(free):
        raise DataError(
            f"These columns cannot be read as items: {listing(left_out, 4)}. Answers must be whole numbers "
            "or yes/no words. For other labels, list them from lowest to highest in `codes`. To use only "
            "some columns, name them in `items`."
        )
    notes = [f"Left out, as not items: {listing(left_out, 50)}. To choose the items yourself, use `items`."]
    notes += [
        f"Each row counts as one person. If {column.name} holds frequencies, name it in `counts`."
        for column in reasons
        if _COUNT_NAME.fullmatch(_words(column.name))
    ]
    return [column for column in free if column not in reasons], notes if reasons else []


def _words(name: str) -> str:
    """'StudentID', 'student_id' and 'Student.Id' are all 'student id'."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _never_an_item(column: Column) -> str:
    if any(pattern.fullmatch(_words(column.name)) for pattern in (_PERSON_NAME, _ID_NAME)):
        return "by its name"
    return "too many distinct values" if len(column.values) > 10 * MAX_CATEGORIES else ""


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
    stems = Counter(_stem(column.name) for column in sizes)
    counts: Counter[int] = Counter()
    for column, size in sizes.items():
        if size <= max(2 * typical, typical + 4) or (size <= _FEW and stems[_stem(column.name)] > 1):
            counts.update({label: n for label, n in tallies[column].items() if isinstance(label, int)})
    words = {label for column in sizes for label in coded[column] if isinstance(label, str)}
    return {*answer_range(counts), *words}


def _stem(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _unlike_answers(tally: Counter[Label], answers: Collection[Label]) -> str:
    """Why a column plainly holds no answers, or '' if it may."""
    others = [label for label in tally if label not in answers]
    share = sum(tally[label] for label in others) / max(tally.total(), 1)
    if share < 0.2 or (share < 1 and len(others) <= 3):
        return ""
    numbers = [label for label in tally if not isinstance(label, str)]
    if 2 * len(numbers) <= len(tally):
        return f"text such as {shown(next(label for label in tally if isinstance(label, str)))}"
    return f"numbers from {min(numbers):g} to {max(numbers):g}"


def _span(tally: Counter[Label]) -> tuple[int, int]:
    codes = [code for code in map(as_code, tally) if code is not None]
    return min(codes, default=0), max(codes, default=0)
