"""The `link` and `stability` commands. Each docstring is that command's help."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import ogive
from ogive.cli.families import load
from ogive.cli.models import read_with_model
from ogive.cli.options import (
    NO_ESTIMATION_OPTIONS,
    NO_READING_OPTIONS,
    Estimation,
    File,
    Flag,
    Json,
    ModelName,
    Reading,
    Texts,
    check_model_target,
    open_source,
    split,
)
from ogive.cli.output import print_csv, print_json, tell, tell_notes
from ogive.errors import OgiveError

if TYPE_CHECKING:
    from ogive.groups.linking.link import Link

Method = Annotated[str, Parameter(help="stocking-lord, haebara, mean-mean or mean-sigma.")]


def link(
    new: str,
    old: str,
    /,
    *,
    method: Method = "stocking-lord",
    items: Texts = None,
    keep_drifted: Flag = False,
    out: str | None = None,
    bank: str | None = None,
    equate: Literal["true-score", "observed-score"] | None = None,
    json: Json = False,
) -> None:
    """Put a new form's saved model on an old form's scale, through the items that they share.

    Example: ogive link 2026/model.json 2025/model.json --out linked.json

    Parameters
    ----------
    new
        The model file to move.
    old
        The model file whose scale is kept.
    items
        The anchors, as names, globs or ranges. By default, every name that both forms have.
    keep_drifted
        Use even the anchors that drifted. By default they are left out of the link.
    out
        Save the new model, on the old scale, as this file.
    bank
        Save one model with both forms' items as this file.
    equate
        Print, as CSV, the old form's total that each total on the new form is worth.
    """
    taken = {Path(name).expanduser().resolve() for name in (new, old)}
    for option, name in ("--out", out), ("--bank", bank):
        if not name:
            continue
        check_model_target(name, option)
        if (path := Path(name).expanduser().resolve()) in taken:
            raise OgiveError(f"{name} is named twice, and would be overwritten. Save under another name.")
        taken.add(path)
    later, earlier = load(new), load(old)
    found = ogive.link(later, earlier, method, items=items and split(items), keep_drifted=keep_drifted)
    table = None if equate is None else ogive.equate(found, earlier, equate)
    for target, model in (out, found.model), (bank, ogive.bank(earlier, found) if bank else None):
        if target and model:
            model.save(target)
            tell(f"Saved {target}.")
    record = {"new": new, "old": old, **_record(found)}
    if table is not None:
        tell_notes([*table.attrs["notes"], *found.notes])
        record["equating"] = {**table.attrs, "table": table}
    if json:
        tell_notes(found.notes if table is None else ())
        print_json(record)
    elif table is None:
        print(found.document(max_rows=None))
    else:
        print_csv(table)


def stability(
    file: File,
    /,
    *,
    model: ModelName = "auto",
    groups: Texts = None,
    halves: Flag = False,
    method: Method = "stocking-lord",
    seed: int = 0,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
    estimation: Estimation = NO_ESTIMATION_OPTIONS,
) -> None:
    """Fit two random halves or two groups apart, link them, and compare each item's estimates.

    Example: ogive stability answers.csv --group sex

    Parameters
    ----------
    groups
        The two groups to compare, where --group has more.
    halves
        Halve at random even though there are groups.
    seed
        The same seed gives the same halves.
    """
    found = ogive.stability(
        *read_with_model(open_source(file), model, reading),
        groups=groups and split(groups),
        halves=halves,
        method=method,
        seed=seed,
        **estimation.arguments(),
    )
    if json:
        tell_notes(found.notes)
        samples = dict(zip(("old", "new"), found.labels, strict=True))
        print_json(samples | _record(found.link) | {"correlations": found.correlations, "notes": found.notes})
    else:
        print(found.document(max_rows=None))


def _record(found: "Link") -> dict[str, Any]:
    names = "method", "equation", "slope", "intercept", "se_slope", "se_intercept", "anchors", "drifted"
    return {name: getattr(found, name) for name in (*names, "notes", "drift")}
