"""Whether the files of a folder are parts of one table."""

from collections.abc import Collection

from ogive.data.stored.columns import StoredSheet
from ogive.display.text import listing
from ogive.errors import DataError

_REMEDY = (
    "A folder is read as the rows of one table. Give one file, or a folder with only that table's parts."
)


def require_in_all(sheet: StoredSheet, names: Collection[str]) -> None:
    for origin, own in zip(sheet.table.origins, sheet.table.digests, strict=True):
        if absent := [name for name in names if name not in own]:
            raise DataError(f"{origin.name} has no column {listing(absent)}, as other files do. {_REMEDY}")


def require_some(sheet: StoredSheet, items: Collection[str]) -> None:
    for origin, own in zip(sheet.table.origins, sheet.table.digests, strict=True):
        if own.keys().isdisjoint(items):
            raise DataError(f"{origin.name} has none of the items ({listing(items, 4)}). {_REMEDY}")


def require_linked(sheet: StoredSheet, names: Collection[str], noun: str) -> None:
    """Refuse files that no chain of shared columns, among `names`, links to the first."""
    table = sheet.table
    apart = {origin: own.keys() & names for origin, own in zip(table.origins, table.digests, strict=True)}
    reached = apart.pop(table.origins[0])
    while linked := [origin for origin, own in apart.items() if not reached.isdisjoint(own)]:
        reached.update(*map(apart.pop, linked))
    if apart:
        raise DataError(f"{next(iter(apart)).name} shares no {noun} with {table.origins[0].name}. {_REMEDY}")
