"""Named columns: the one form that every source takes before anything is decided about it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ogive.arrays import Bools, Ints
from ogive.data.labels import parse, shown
from ogive.data.responses import Label
from ogive.display.text import listing
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Column:
    """Row i holds `values[codes[i]]`, or nothing where the code is -1.

    Items have few distinct values, so deciding what a column means costs little however long it is.
    """

    name: str
    values: NDArray[Any]
    codes: Ints
    order: tuple[Label, ...] | None = None
    """The labels from lowest to highest, if the source says so, as an ordered categorical does."""
    lines: Ints | range | None = None
    """(rows,) where each row stands in its file, counted from 1 as an editor or a spreadsheet does."""

    @property
    def n_rows(self) -> int:
        return len(self.codes if self.lines is None else self.lines)

    def renamed(self, name: str) -> Column:
        """Unlike `replace`, this leaves `values` and `codes` untouched."""
        if name == self.name:
            return self
        vars(column := copy(self))["name"] = name
        return column

    def plain(self) -> Column:
        """This column with nothing left to compute, and nothing kept from computing it."""
        return Column(self.name, self.values, self.codes, self.order, self.lines)

    def head(self, n: int) -> Column:
        """The first `n` rows, which are cheap even where all are not. It may have other rows' values too."""
        return Column(self.name, self.values, self.codes[:n])

    def as_index(self) -> pd.Index[Any]:
        """The cells as persons' ids."""
        import pandas as pd

        blanks = self.codes.min() < 0
        values = np.append(self.values.astype(object), np.array([None])) if blanks else self.values
        return pd.Index(values[self.codes], name="id")

    def exceeds(self, n: int) -> bool:
        """Whether it has over `n` distinct values. Cheap even where `values` and `codes` are not."""
        return len(self.values) > n

    def place(self, row: int, ids: pd.Index[Any] | None = None, rows: Ints | None = None) -> str:
        """A row as messages name it, with its line in the file if it came from one.

        `rows` says where each row stood in the table, if some have been left out.
        """
        return place(row, ids, None if self.lines is None else int(self.lines[row]), rows)

    @cached_property
    def labels(self) -> list[Label | None]:
        """What each of `values` says."""
        return [parse(value) for value in self.values.tolist()]

    @cached_property
    def _frequencies(self) -> list[int]:
        if len(self.values) <= 8:  # Comparing bytes is many times faster than widening them to count.
            return [int(np.count_nonzero(self.codes == code)) for code in range(len(self.values))]
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values)).tolist()

    def tally(self, missing: Collection[Label] = ()) -> Counter[Label]:
        """How many rows have each label, without empty cells and the `missing` codes."""
        tally: Counter[Label] = Counter()
        for label, count in zip(self.labels, self._frequencies, strict=True):
            if count and label is not None and label not in missing:
                tally[label] += count
        return tally

    def looked_up(self, lookup: Ints, rows: slice = slice(None)) -> Ints:
        """`lookup[codes[rows]]` for an int8 `lookup`, whose last entry is for the code -1."""
        if self.codes.dtype != np.int8:
            return lookup[self.codes[rows]]
        # NumPy would first widen every code to 64 bits.
        table = lookup[:-1].tobytes().ljust(255) + lookup[-1:].tobytes()
        return np.frombuffer(self.codes[rows].tobytes().translate(table), np.int8)

    def empty(self) -> Bools:
        """(rows,) whether the cell holds no text at all."""
        blank = self.values == ""
        return np.append(blank, True)[self.codes] if np.any(blank) else self.codes < 0

    def take(self, rows: Bools) -> Column:
        """This column for some rows, without the values that only the others had."""
        codes = self.codes[rows]
        used = np.zeros(len(self.values) + 1, dtype=bool)
        used[codes] = True
        renumbered = np.append(np.cumsum(used[:-1]) - 1, -1).astype(codes.dtype)
        lines = self.lines
        if lines is not None:
            lines = (np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines)[rows]
        return Column(self.name, self.values[used[:-1]], renumbered[codes], self.order, lines)

    def first_row(self, label: Label | None) -> int:
        """The first row with that label, or with an empty cell for None."""
        return int(np.array([each == label for each in [*self.labels, None]])[self.codes].argmax())


@dataclass(frozen=True, eq=False)
class Sheet:
    """A source's columns, all of one length."""

    columns: tuple[Column, ...]
    ids: pd.Index[Any] | None = None
    """Row labels that the source keeps apart from its columns, as a frame does."""
    wording: Mapping[str, str] = field(default_factory=dict)
    """Column name to the variable label that the source gives it."""
    notes: tuple[str, ...] = ()
    """What was decided in reading the source, a sentence each."""
    listed: bool = False
    """A long sheet (id, item, resp, then any person columns) made from a sparse array or from maps of
    responses. The `values` of id and item list every person and every item in the source's order, even those
    with no row. A person with person columns but no response has one row, with no item (code -1)."""
    non_answers: Mapping[str, Mapping[Label, str]] = field(default_factory=dict)
    """By column, the codes whose value labels say that they are no answer, with those labels."""
    value_labels: Mapping[str, Mapping[Label, str]] = field(default_factory=dict)
    """By column, what the source calls each code."""

    @property
    def n_rows(self) -> int:
        return self.columns[0].n_rows

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def has_repeated_ids(self) -> bool:
        return self.ids is not None and not self.ids.is_unique

    def take(self, kept: Bools) -> Sheet:
        columns = tuple(column.take(kept) for column in self.columns)
        return replace(self, columns=columns, ids=None if self.ids is None else self.ids[kept])

    def column(self, name: str, option: str) -> Column:
        """The column that the user named in `option`."""
        if str(name) in self.by_name:
            return self.by_name[str(name)]
        close = get_close_matches(str(name), self.by_name, n=1)
        hint = f"Did you mean {shown(close[0])}?" if close else f"The columns are {listing(self.by_name)}."
        raise DataError(f"`{option}` names {shown(name)}, but there is no such column. {hint}")


def place(row: int, ids: pd.Index[Any] | None, line: int | None = None, rows: Ints | None = None) -> str:
    """A row as messages name it: counted from 1, below the header."""
    number = (row if rows is None else int(rows[row])) + 1
    text = f"row {number}" + ("" if ids is None else f" (id {ids[row]})")
    return text if line in (None, number) else f"{text} [line {line} of the file]"


def stacked(columns: Sequence[Column]) -> Column:
    """The rows of `columns`, one after another."""
    import pandas as pd

    kinds = {column.values.dtype.kind for column in columns}
    each = [column.values if kinds <= set("iuf") else column.values.astype(object) for column in columns]
    merged, values = pd.factorize(np.concatenate(each), use_na_sentinel=False)
    lookups = np.split(narrow(merged, len(values)), np.cumsum([len(own) for own in each])[:-1])
    codes = [
        np.append(own, own.dtype.type(-1))[column.codes] for own, column in zip(lookups, columns, strict=True)
    ]
    return Column(columns[0].name, np.asarray(values), np.concatenate(codes), columns[0].order)


def narrow(codes: Ints, n_values: int) -> Ints:
    """`codes` in the smallest signed type that holds them."""
    return codes.astype(np.min_scalar_type(-n_values - 1), copy=False)
