"""SciPy's compressed rows over arrays that exist already, with none of its checks, sorts and copies."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ogive.arrays import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Compressed: TypeAlias = "csr_array[Any]"


def compressed(values: Floats | Ints, columns: Ints, starts: Ints, n_columns: int) -> Compressed:
    """Row i has `values[starts[i]:starts[i + 1]]` in those `columns`, none of them twice."""
    from scipy.sparse import csr_array

    matrix: Any = csr_array((len(starts) - 1, n_columns), dtype=values.dtype)
    index = np.int32 if max(len(columns), n_columns) < 2**31 else np.int64
    matrix.data = values
    matrix.indices, matrix.indptr = columns.astype(index, copy=False), starts.astype(index, copy=False)
    return matrix


def run_of(matrix: Compressed, rows: slice) -> Compressed:
    """Successive rows, which share the memory of the whole."""
    first, end, _ = rows.indices(matrix.shape[0])
    starts = matrix.indptr[first : end + 1]
    own = slice(starts[0], starts[-1])
    return compressed(matrix.data[own], matrix.indices[own], starts - starts[0], matrix.shape[1])


def holding(matrix: Compressed, values: Floats | Ints) -> Compressed:
    """Other values in the same places."""
    other = copy(matrix)
    other.data = values
    return other


def row_runs(starts: Ints, size: int) -> list[slice]:
    """Slices that cover the rows, each with about `size` entries."""
    inner = np.searchsorted(starts, np.arange(size, starts[-1], size))
    edges = np.unique(np.r_[0, inner, len(starts) - 1]).tolist()
    return list(map(slice, edges, edges[1:]))
