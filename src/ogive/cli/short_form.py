"""The `short-form` command. Its docstring is its help."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import ogive
from ogive.cli.families import load
from ogive.cli.figures import FigureFile
from ogive.cli.options import (
    NO_READING_OPTIONS,
    Json,
    ModelFile,
    Reading,
    Texts,
    check_model_target,
    open_source,
    split,
)
from ogive.cli.output import print_csv, print_json, tell, tell_notes
from ogive.errors import OgiveError


def short_form(
    model: ModelFile,
    length: int | None = None,
    *,
    theta: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    se: float | None = None,
    content: str | None = None,
    quotas: Texts = None,
    require: Texts = None,
    exclude: Texts = None,
    enemies: Texts = None,
    allow: Texts = None,
    forms: int = 1,
    for_group: str | None = None,
    time_limit: float = 4.0,
    gap: float | None = None,
    out: str | None = None,
    figure: str | None = None,
    predict: str | None = None,
    known: str | None = None,
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
) -> None:
    """Choose the best few items of a saved model, or the fewest that reach a standard error.

    Example: ogive short-form results/model.json --length 10 --theta -1:2 --out short.json

    Parameters
    ----------
    length
        How many items a form has.
    theta
        Where to be precise: a cut score, a range such as -1:2, or points such as -1,0,1.
        By default, the population.
    se
        In place of a length, the standard error to reach.
    content
        A table of each item's content area.
    quotas
        How many items come from each area, as in algebra=5,ratios=2:4,proof=1: (at least 1).
        Without --content, name items by glob.
    require
        Items that every form has, as names, globs or ranges.
    exclude
        Items that no form has.
    enemies
        Items of which a form may have only one, such as q1,q2. Repeat for other sets.
    allow
        Items that may be chosen despite a runaway or negative slope.
    forms
        How many parallel forms to make.
    for_group
        The group that the form is for. The default is the reference group.
    time_limit
        Seconds to search for.
    gap
        Stop within this share of the best possible precision.
    out
        Save the form's model as this file. Several forms are numbered.
    figure
        Draw the standard errors of the form and the full test in this PNG, SVG or PDF file.
    predict
        A file of answers to the (first) form. Print each row's predicted total on the full test, as CSV.
    known
        With --predict, a file of answers to the full test, against which the intervals are checked.
    """
    if predict is None and (known or reading != NO_READING_OPTIONS):
        raise OgiveError("--known and options for reading need --predict. For a group, use --for-group.")
    picture = FigureFile.checked(figure, "short-form", out)
    found = ogive.short_form(
        load(model),
        length,
        None if theta is None else _theta(theta),
        se=se,
        content=content,
        quotas=_quotas(split(quotas or [])),
        require=split(require or []),
        exclude=split(exclude or []),
        enemies=[split([members]) for members in enemies or []],
        allow=split(allow or []),
        forms=forms,
        group=for_group,
        time_limit=time_limit,
        gap=gap,
    )
    totals = (
        None
        if predict is None
        else found.predict(open_source(predict), known=known and open_source(known), **reading.arguments())
    )
    if out:
        path = Path(out).expanduser()
        targets = (
            [path.parent / f"{path.stem}-{n + 1}{path.suffix}" for n in range(forms)] if forms > 1 else [path]
        )
        for target in targets:
            check_model_target(str(target), "--out")
            if target.exists() and target.samefile(Path(model).expanduser()):
                raise OgiveError(f"--out would replace {model}, the full test. Give a new name.")
        for target, short in zip(targets, found.models, strict=True):
            short.save(target)
            tell(f"Saved {target}.")
    if picture:
        picture.write(ogive.plot.short_form(found))
    notes = [*found.notes, *(() if totals is None else totals.attrs["notes"])]
    if json or totals is not None:
        tell_notes(notes)
    if json:
        names = "items", "forms", "se", "gap", "least_length", "left_out", "precision", "table"
        record = {name: getattr(found, name) for name in names}
        print_json(record | {"notes": notes} | ({} if totals is None else {"totals": totals}))
    elif totals is None:
        print(found.document(max_rows=None))
    else:
        print_csv(totals)


def _theta(text: str) -> Any:
    try:
        if ":" not in text:
            return [float(part) for part in text.split(",")]
        low, high = map(float, text.split(":"))
    except ValueError:
        raise OgiveError(
            f"--theta is {text!r}. Give 0.5, a range such as -1:2, or points such as -1,0,1."
        ) from None
    return low, high


def _quotas(parts: list[str]) -> dict[str, Any]:
    quotas = {}
    for part in parts:
        area, _, counts = (text.strip() for text in part.rpartition("="))
        ends = [end.strip() for end in counts.split(":")]
        if not area or area in quotas or len(ends) > 2 or not "".join(ends).isdecimal():
            raise OgiveError(f"--quotas has {part!r}. Give each area once, as in algebra=5 or ratios=2:4.")
        quotas[area] = tuple(int(end) if end else None for end in (ends[0], ends[-1]))
    return quotas
