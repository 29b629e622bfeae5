"""The last step for every table: columns with usable names."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

from ogive.data.columns import Column
from ogive.data.labels import shown, unguard_formula
from ogive.display.text import counted, listing
from ogive.errors import DataError

UNNAMED = "unnamed column "
NO_ROWS = "The table has no rows of data. It needs item names, then one row per person."
HEADER_REMEDY = "Give the header's row number in `header`, or header=False if there is none."


def typed_name(text: str) -> str:
    """A name from a header, on one line and without what cannot be seen."""
    visible = normalize("NFC", text).strip("\ufeff\u200b")
    return unguard_formula(" ".join(visible.replace("\xa0", " ").splitlines()).strip())


def named(columns: Sequence[Column]) -> tuple[Column, ...]:
    """Columns with trimmed, distinct names. One with no name and no content is padding."""
    kept = [
        column.renamed(column.name.strip() or f"{UNNAMED}{number}")
        for number, column in enumerate(columns, 1)
        if column.name.strip() or column.exceeds(100) or column.tally()
    ]
    if not kept or not kept[0].n_rows:
        raise DataError(NO_ROWS)
    if sum(column.name.startswith(UNNAMED) for column in kept) > max(1, len(kept) / 2):
        raise DataError(f"Most columns have no name. {HEADER_REMEDY}")
    repeats = {name: n for name, n in Counter(column.name for column in kept).items() if n > 1}
    if repeats:
        found = listing(f"{shown(name)} ({counted(n, 'time')})" for name, n in repeats.items())
        raise DataError(
            f"Column names repeat: {found}. Give each column its own name. If that row of a file is not "
            "its header, give the header's row number in `header`, or header=False if there is none."
        )
    return tuple(kept)
