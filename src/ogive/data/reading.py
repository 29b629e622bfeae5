"""`read`, the one door for data: source -> named columns -> their roles -> coding -> `Responses`."""

from collections.abc import Iterable, Sequence
from os import PathLike

from ogive.data import roles, sources
from ogive.data.cells import from_array
from ogive.data.coding import apply_codings, coding_notes, infer_codings, listed_coding
from ogive.data.columns import Column
from ogive.data.labels import parse, parse_all, shown
from ogive.data.numeric import read_plain
from ogive.data.persons import PersonColumns
from ogive.data.responses import Coding, Label, Responses
from ogive.display.text import listing
from ogive.errors import DataError


def read(
    source: object,
    *,
    id: str | None = None,
    items: str | Iterable[str] | None = None,
    missing: Label | Iterable[Label] = (),
    codes: Iterable[Label] = (),
    group: str | None = None,
    weights: str | None = None,
    counts: str | None = None,
    cluster: str | None = None,
    covariates: str | Iterable[str] = (),
) -> Responses:
    """Read a table with one row per person and one column per item.

    Each decision is recorded in the result's `notes`. What could be misread raises `DataError`.

    Args:
        source: The path of a CSV file, a pandas frame, a NumPy array (NaN or masked is no answer, and
            columns are named item1, item2, ...), or `Responses`, which are returned as they are.
        id: The column that identifies persons. By default it is recognised by its name or its values.
        items: The item columns, as names or patterns such as "q*". By default, all that hold answers.
        missing: Codes that mean no answer, such as -99.
        codes: Every answer's label, from lowest to highest, where they are not consecutive whole numbers
            or yes/no words.
        group: The column of group labels.
        weights: The column of sampling weights, which are rescaled to mean 1.
        counts: The column that says how many persons each row stands for.
        cluster: The column of cluster labels, such as schools.
        covariates: Numeric columns that describe persons.
    """
    missing, codes = parse_all(missing), parse_all(codes)
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    named = {"id": id, "group": group, "weights": weights, "counts": counts, "cluster": cluster}
    plain = items is None and not codes and not covariates and all(name is None for name in named.values())
    if isinstance(source, Responses):
        if not plain or not set(missing) <= set(source.missing):
            raise DataError("These responses have been read already. Give the options with their source.")
        return source
    if plain and (array := sources.as_array(source)) is not None and (quick := read_plain(array, missing)):
        return quick

    sheet = sources.load(source)
    roles.refuse_long(sheet)
    persons = PersonColumns.named(sheet, covariates, **named)
    if items is None:
        persons = persons.with_id()
        columns, notes = roles.find_items(persons.free(), missing, codes)
        roles.refuse_long_by_shape(persons.roles.get("id"), columns)
    else:
        columns, notes = roles.named_items(sheet, items, set(sheet.columns) - set(persons.free())), []
        persons = persons.with_id(columns)
    if codes:
        codings = [listed_coding(codes, missing)] * len(columns)
    else:
        codings, unusual = infer_codings(columns, missing, persons.ids)
        notes += unusual
    if items is None and isinstance(source, str | PathLike):
        _refuse_answers_as_names(columns, codings)
    names = tuple(column.name for column in columns)
    cells = from_array(apply_codings(columns, codings, missing, persons.ids))
    notes += coding_notes(names, codings)
    return persons.attach(Responses(cells, names, tuple(codings), missing=missing, notes=tuple(notes)))


def _refuse_answers_as_names(columns: Sequence[Column], codings: Sequence[Coding]) -> None:
    """Without a header, the first person's answers would pass for item names."""
    names = [column.name for column in columns]
    numbered = all(name.isdecimal() for name in names) and names == sorted(names, key=int)
    if not numbered and all(
        parse(name) in coding.labels for name, coding in zip(names, codings, strict=True)
    ):
        raise DataError(
            f"The item names ({listing(map(shown, names), 5)}) look like answers. Add a header row that "
            "names the columns or, if these are the names, list them in `items`."
        )
