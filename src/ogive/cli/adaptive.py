"""The `adaptive` command. Its docstring is its help."""

from typing import Any, Literal

import ogive
from ogive.cli.families import load
from ogive.cli.figures import FigureFile
from ogive.cli.options import Json, ModelFile, Texts, by_items, split
from ogive.cli.output import print_csv, print_json, tell_notes
from ogive.errors import DataError


def adaptive(
    model: ModelFile,
    /,
    *,
    n: int = 10_000,
    max_items: int | None = None,
    se: float | None = None,
    min_items: int = 1,
    cut: float | None = None,
    confidence: float = 0.95,
    randomesque: int = 1,
    max_exposure: float | None = None,
    content: str | None = None,
    shares: Texts = None,
    exclude: Texts = None,
    allow: Texts = None,
    group: str | None = None,
    seed: int = 0,
    table: Literal["persons", "by-theta", "exposure", "responses"] | None = None,
    figure: str | None = None,
    json: Json = False,
) -> None:
    """Simulate adaptive tests from a saved model: their length, error and item exposure.

    Example: ogive adaptive results/model.json --se 0.3 --max-items 20 --max-exposure 0.25

    Parameters
    ----------
    n
        How many persons.
    max_items
        Stop after this many items.
    se
        Stop at this standard error. With no stopping rule, it is 0.3 of the trait's SD.
    min_items
        The fewest answers before --se or --cut can stop a test.
    cut
        Stop when the score's interval clears this theta.
    confidence
        The level of that interval.
    randomesque
        Draw each item from this many of the most informative.
    max_exposure
        The greatest share of persons who may see one item.
    content
        A table of each item's content area.
    shares
        Each area's part of a test: algebra=0.6,geometry=0.4. By default, its part of the bank.
    exclude
        Items that are never shown, as names, globs or ranges.
    allow
        Items that may be shown despite a runaway or negative slope.
    group
        The persons' group. The default is the reference group.
    seed
        The same seed gives the same result.
    table
        Print this table, as CSV, in place of the summary.
    figure
        Draw the error along the trait in this PNG, SVG or PDF file.
    """
    picture = FigureFile.checked(figure, "adaptive")
    found = ogive.simulate_adaptive(
        load(model),
        n,
        max_items=max_items,
        se=se,
        min_items=min_items,
        cut=cut,
        confidence=confidence,
        randomesque=randomesque,
        content=content,
        shares=_shares(shares) if shares else None,
        max_exposure=max_exposure,
        exclude=split(exclude or []),
        allow=split(allow or []),
        group=group,
        seed=seed,
    )
    if picture:
        picture.write(ogive.plot.adaptive(found))
    if not (json or table):
        print(found)
        return
    tell_notes(found.notes)
    tables: dict[str, Any] = {"by-theta": found.by_theta, "exposure": found.exposure.to_frame()}
    if table in ("persons", "responses"):
        tables[table] = found.persons if table == "persons" else found.responses.set_index("id")
    if table and not json:
        print_csv(tables[table])
        return
    names = "design", "length", "bias", "rmse", "coverage", "accuracy", "overlap", "notes"
    record = {"n": n, "seed": seed} | {name: getattr(found, name) for name in names}
    print_json(record | {name.replace("-", "_"): frame for name, frame in tables.items()})


def _shares(texts: list[str]) -> dict[str, float]:
    given = by_items(split(texts), "--shares", "algebra=0.6")
    try:
        return {area: float(share) for area, share in given.items()}
    except ValueError:
        raise DataError(f"--shares is {','.join(texts)}, but must give numbers, as in algebra=0.6.") from None
