"""NumPy arrays, lists and SciPy sparse arrays."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.data.cells import blocks_of
from ogive.data.columns import Column, Sheet, narrow
from ogive.data.labels import parse
from ogive.data.limits import check_cells
from ogive.errors import DataError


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
    check_cells(source.shape[0], source.shape[1], "The array")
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


def from_sparse(array: Any) -> Sheet:
    """A long sheet with a row for each stored entry, zeros and repeats too."""
    if array.ndim != 2 or not array.nnz:
        raise DataError(
            "A sparse array needs one row per person and one column per item, with the answers as its "
            f"stored entries, but this one has shape {array.shape} and {array.nnz:,} entries."
        )
    if array.format in ("dia", "bsr"):
        raise DataError(
            f"The {array.format.upper()} format pads with zeros, which cannot be told from answers of 0. "
            "Build the array in COO, CSR or CSC format."
        )
    entries = array.tocoo(copy=False)
    pieces = blocks_of(entries.nnz)
    values = np.unique(np.concatenate([_distinct(entries.data[rows]) for rows in pieces]))
    codes = np.concatenate(
        [narrow(np.searchsorted(values, entries.data[rows]), len(values)) for rows in pieces]
    )
    persons = Column("id", np.arange(array.shape[0]), entries.row)
    items = Column("item", np.array(numbered_items(array.shape[1]), dtype=object), entries.col)
    return Sheet((persons, items, Column("resp", values, codes)), listed=True)


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Bytes are counted, as sorting them is slow."""
    if values.itemsize > 1:
        return np.unique(values)
    return np.flatnonzero(np.bincount(values.view(np.uint8))).astype(np.uint8).view(values.dtype)
