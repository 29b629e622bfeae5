"""From whatever the user hands over to named columns. A new kind of source is one more branch here."""

import os
import sys

from ogive.data.columns import Sheet
from ogive.data.sources.arrays import as_array, from_array, from_sparse, numbered_items, one_person
from ogive.data.sources.naming import UNNAMED
from ogive.errors import DataError

__all__ = ["UNNAMED", "as_array", "from_array", "load", "numbered_items", "one_person"]


def load(
    source: object, *, sheet: str | int | None = None, header: int | bool | None = None, topic: str = ""
) -> Sheet:
    """The columns of a file, a frame or an array.

    `sheet` is an Excel sheet's name or number. `header` is the header's row number, False for no header, or
    None to recognise it. Numbers count from 1. A workbook's sheet with the word `topic` in its name is
    preferred to the one that holds answers.
    """
    if isinstance(source, str | os.PathLike):
        from ogive.data.sources.files import read_file

        return read_file(source, sheet, header, topic)
    if sheet is not None or header is not None:
        raise DataError("`sheet` and `header` apply only to files. Leave them out for a frame or an array.")
    # Whoever holds a frame or a sparse array has imported its library.
    if (pandas := sys.modules.get("pandas")) and isinstance(source, pandas.DataFrame):
        from ogive.data.sources.frames import from_pandas

        return from_pandas(source)
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(source):
        return from_sparse(source)
    if (array := as_array(source)) is not None:
        return from_array(array, numbered_items(array.shape[1]))
    if hasattr(source, "__arrow_c_stream__"):
        from ogive.data.sources.frames import from_arrow

        return from_arrow(source)
    raise DataError(
        f"Responses cannot be read from a {type(source).__name__}. Give the path of a file, a pandas or "
        "polars DataFrame, an Arrow table, or a persons x items NumPy or SciPy sparse array."
    )
