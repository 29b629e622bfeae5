"""The `dif` command. Its docstring is its help."""

from dataclasses import replace

import ogive
from ogive.cli.models import read_with_model
from ogive.cli.options import (
    NO_ESTIMATION_OPTIONS,
    NO_READING_OPTIONS,
    Estimation,
    File,
    Json,
    ModelName,
    Reading,
    open_source,
    split,
)
from ogive.cli.output import print_json, tell_notes


def dif(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    method: str = "lr",
    anchors: list[str] | None = None,
    no_purify: bool = False,
    alpha: float = 0.05,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Find the items that work differently between groups.

    Example: ogive dif answers.csv --group gender --reference female

    Parameters
    ----------
    method
        lr (likelihood ratio), wald, mh (Mantel-Haenszel) or logistic.
    anchors
        The items known to be free of DIF, as names, globs or ranges. By default they are searched for.
    no_purify
        Anchor each item's test on all other items, flagged or not.
    alpha
        The false discovery rate at which an item is significant.
    """
    result = ogive.dif_analysis(
        *read_with_model(open_source(file), model, reading),
        method=method,
        purify=not no_purify,
        anchors=anchors and split(anchors),
        alpha=alpha,
        **estimation.arguments(),
    )
    tell_notes(result.notes)
    if json:
        names = "method", "reference", "anchors", "rounds", "settled", "items", "test_effect", "notes"
        print_json({name: getattr(result, name) for name in names})
    else:
        print(replace(result, notes=()))
