"""From whatever the user hands over to named columns. A new kind of source is one more branch here."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ogive.data.columns import Column, Sheet
from ogive.data.labels import parse, shown
from ogive.display.text import counted, listing
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

UNNAMED = "unnamed column "


def load(source: object, *, sheet: str | int | None = None, header: int | bool | None = None) -> Sheet:
    """The columns of a file, a frame or an array.

    `sheet` is an Excel sheet's name or number. `header` is the header's row number, False for no header, or
    None to recognise it. Numbers count from 1.
    """
    pandas = sys.modules.get("pandas")  # Whoever holds a frame has imported it.
    if isinstance(source, str | os.PathLike):
        from ogive.data.files import read_columns

        return _checked(_without_padding(read_columns(Path(source))))
    if pandas and isinstance(source, pandas.DataFrame):
        return _from_frame(source)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(source):
        return _from_sparse(source)
    if (array := as_array(source)) is not None:
        return from_array(array, numbered_items(array.shape[1]))
    raise DataError(
        f"Responses cannot be read from a {type(source).__name__}. "
        "Give the path of a CSV file, a pandas DataFrame, or a persons x items NumPy array."
    )


def as_array(source: object) -> NDArray[Any] | None:
    """`source` as a persons x items array, or None if it is another kind of source."""
    if not isinstance(source, np.ndarray | list | tuple):
        return None
    if not isinstance(source, np.ndarray):
        source = np.array(source, dtype=object)
    if source.ndim != 2 or not source.size:
        raise DataError(
            "An array of responses needs one row per person and one column per item, "
            f"but this one has shape {source.shape}."
        )
    # Asking numpy.ma would import it, which takes longer than a fit.
    return source if hasattr(source, "mask") else np.asarray(source)


def numbered_items(n_items: int) -> tuple[str, ...]:
    return tuple([f"item{number}" for number in range(1, n_items + 1)])


def from_array(array: NDArray[Any], names: Sequence[str]) -> Sheet:
    columns = []
    for name, cells in zip(names, array.T, strict=True):
        data, present = np.ma.getdata(cells), ~np.ma.getmaskarray(cells)
        if data.dtype.kind == "O":  # Mixed types cannot be sorted.
            data = np.array(["" if label is None else str(label) for label in map(parse, data)])
        codes = np.full(len(data), -1, dtype=np.int32)
        values = np.unique(data[present])
        codes[present] = np.searchsorted(values, data[present])
        columns.append(Column(name, values, codes))
    return Sheet(tuple(columns))


def one_person(source: object) -> object:
    """A mapping, a Series or a flat list of answers as a table of one row. Other sources stay as they are."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        return source.to_frame().T
    if isinstance(source, Mapping):
        import pandas as pd

        return pd.DataFrame([source]) if all(np.ndim(v) == 0 for v in source.values()) else source
    if isinstance(source, np.ndarray):
        return source[None] if source.ndim == 1 else source
    if isinstance(source, list | tuple) and all(np.ndim(answer) == 0 for answer in source):
        return [source]
    return source


def _from_frame(frame: pd.DataFrame) -> Sheet:
    import pandas as pd

    columns = []
    for name, cells in frame.items():
        try:
            codes, values = cells.factorize()
        except TypeError:  # Cells that hold lists or dicts.
            codes, values = cells.map(str).factorize()
        small = codes.astype(np.min_scalar_type(-len(values) - 1))
        columns.append(Column(str(name), np.asarray(values), small))
    default = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    return _checked(columns, None if default else frame.index)


def _from_sparse(array: Any) -> Sheet:
    entries = array.tocoo()
    values, codes = np.unique(entries.data, return_inverse=True)
    persons = Column("id", np.arange(array.shape[0]), entries.row)
    items = Column("item", np.array(numbered_items(array.shape[1]), dtype=object), entries.col)
    return Sheet((persons, items, Column("resp", values, codes)), listed=True)


def _without_padding(columns: Sequence[Column]) -> Sequence[Column]:
    """Drop rows of bare commas if every other row has an id. Otherwise they are persons with no answers."""
    blank = columns[0].empty()
    for column in columns[1:]:
        if not blank.any():
            return columns
        blank &= column.empty()
    n_others = np.count_nonzero(~blank)
    if blank.any() and any(len(column.values) > n_others > 2 for column in columns):
        return [column.take(~blank) for column in columns]
    return columns


def _checked(columns: Sequence[Column], ids: pd.Index[Any] | None = None) -> Sheet:
    """Columns with trimmed, distinct names. One with no name and no content is padding."""
    named = [
        Column(column.name.strip() or f"{UNNAMED}{number}", column.values, column.codes)
        for number, column in enumerate(columns, 1)
        if column.name.strip() or column.tally()
    ]
    if not named or not len(named[0].codes):
        raise DataError("The table has no rows of data. It needs item names, then one row per person.")
    if sum(column.name.startswith(UNNAMED) for column in named) > max(1, len(named) / 2):
        raise DataError("Most columns have no name. The first row must name them, with no title above it.")
    repeats = {name: n for name, n in Counter(column.name for column in named).items() if n > 1}
    if repeats:
        found = listing(f"{shown(name)} ({counted(n, 'time')})" for name, n in repeats.items())
        raise DataError(
            f"Column names repeat: {found}. The first row must be a header, with a name for each column."
        )
    return Sheet(tuple(named), ids)
