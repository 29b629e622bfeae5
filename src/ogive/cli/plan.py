"""The `plan` command. Its docstring is its help."""

from typing import Annotated

from cyclopts import Parameter

import ogive
from ogive.cli import families
from ogive.cli.figures import FigureFile
from ogive.cli.options import Estimation, Json, Texts, split
from ogive.cli.output import print_csv, print_json, tell_notes
from ogive.errors import OgiveError

Several = Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)]


def plan(
    model: str,
    /,
    *,
    sizes: Several = None,
    replications: int = 500,
    family: str | None = None,
    categories: int | None = None,
    se: Several = None,
    models: Several = None,
    missing: float = 0.0,
    booklet: Texts = None,
    priors: Texts = None,
    fixed: Texts = None,
    group: str | None = None,
    seed: int = 0,
    figure: str | None = None,
    csv: bool = False,
    json: Json = False,
) -> None:
    """Find how many persons a calibration needs, by simulating and refitting.

    Example: ogive plan 10 --family 2pl --sizes 200,500 --se a=0.25 --models rasch

    Parameters
    ----------
    model
        A model.json, such as a pilot's, or a number of typical items.
    sizes
        The numbers of persons. The default is 100,200,500,1000, or the one that --se leads to.
    replications
        How many samples of each size.
    family
        With a number of items, their model, such as rasch or graded.
    categories
        With a number of items, how many categories each has.
    se
        Find the smallest sample with this standard error: 0.2 for all parameters, or a=0.3,b=0.2.
    models
        Also fit these models, and say how often BIC picks each.
    missing
        The share of answers left blank at random.
    booklet
        The items of one booklet, such as q1,q2,q3. Repeat it for each booklet.
    priors
        The priors of each fit: auto (the default), none, weak, or such as 'c=beta(5,17)'.
    fixed
        A true value that each fit holds, such as c=0.25. May be repeated.
    group
        The group that is sampled. The default is the reference group.
    seed
        The same seed gives the same plan.
    figure
        Draw the plan in this PNG, SVG or PDF file.
    csv
        Print just the table, in full, as CSV.
    """
    picture = FigureFile.checked(figure, "plan")
    result = ogive.plan(
        int(model) if model.isdecimal() else families.load(model),
        [_number("--sizes", each) for each in split(sizes)] if sizes else None,  # type: ignore[misc]
        replications,
        family=family and families.family(family),
        categories=categories,
        se=_wanted(split(se)) if se else None,
        models=[families.family(name) for name in split(models or [])],
        missing=missing,
        booklets=[split([each]) for each in booklet] if booklet else None,
        group=group,
        seed=seed,
        **Estimation(priors=priors, fixed=fixed).arguments(),
    )
    if picture:
        picture.write(ogive.plot.plan(result))
    if json or csv:
        tell_notes(result.notes)
    if json:
        names = "paragraph", "needed", "notes", "fits", "choices"
        print_json({name: getattr(result, name) for name in names} | {"table": result})
    elif csv:
        print_csv(result)
    else:
        print(result)


def _wanted(wishes: list[str]) -> float | dict[str, float]:
    if len(wishes) == 1 and "=" not in wishes[0]:
        return _number("--se", wishes[0])
    if not all("=" in each for each in wishes):
        raise OgiveError(f"--se is {','.join(wishes)}. Give one number, such as 0.2, or a=0.3,b=0.2.")
    return {
        name.strip(): _number("--se", value) for name, _, value in (each.partition("=") for each in wishes)
    }


def _number(option: str, text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise OgiveError(f"{option} has {text!r}, which is not a number.") from None
