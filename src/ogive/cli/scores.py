"""The commands that report scores under a saved model. Each docstring is that command's help."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import ogive
from ogive.cli.families import load
from ogive.cli.options import NO_READING_OPTIONS, File, Json, ModelFile, Reading, open_source, split
from ogive.cli.output import print_csv, print_json, tell, tell_notes
from ogive.errors import OgiveError

if TYPE_CHECKING:
    from ogive.scoring.decisions import Classification

Cuts = Annotated[
    list[str] | None,
    Parameter(help="A cut score, or several such as -0.5,1.", allow_leading_hyphen=True, json_list=False),
]
CutOn = Annotated[
    Literal["theta", "total"], Parameter(help="Whether the cuts are on theta or on the sum of points from 0.")
]


def score(
    model: ModelFile,
    file: File,
    /,
    *,
    method: Literal["eap", "map", "ml", "wle"] = "eap",
    cut: Cuts = None,
    cut_on: CutOn = "theta",
    plausible: int | None = None,
    unconditioned: bool = False,
    seed: int = 0,
    out: str | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
) -> None:
    """Score each person under a saved model, as CSV. Items are matched by name.

    Example: ogive score results/model.json new.csv --cut 0.5 --plausible 5 > scores.csv

    Parameters
    ----------
    method
        The posterior's mean or mode, maximum likelihood, or Warm's weighted likelihood.
    cut
        Add each person's probability of being above this cut score, or several such as -0.5,1.
    plausible
        Add this many plausible values.
    unconditioned
        Score by the answers alone, even if the model has covariates or clusters.
    seed
        The same seed gives the same plausible values.
    out
        Write the scores to this .csv or .parquet file.
    device
        cuda computes EAP scores on an NVIDIA GPU.
    """
    from ogive.data.writing import checked_target, write_table
    from ogive.estimation.estep.gpu import on_device
    from ogive.scoring.inputs import responses_for
    from ogive.scoring.scores import Scores

    if out is not None and json:
        raise OgiveError("Give --out or --json, not both.")
    target = None if out is None else checked_target(out, reading.files(file))
    placed = on_device(device, reading.scheduler)
    saved, cuts = load(model), cut_scores(cut) if cut else None
    conditioned = not unconditioned and (method in ("eap", "map") or plausible is not None)
    responses, read = responses_for(saved, open_source(file), reading.arguments(), conditioned=conditioned)
    scores = Scores(saved, responses, method, conditioned, [])
    added, said, more = [], [], {}
    if cuts is not None:
        result = ogive.classification(saved, cuts, responses, on=cut_on)
        assert result.persons is not None
        added.append(result.persons)
        said = list(result.notes)
        more["classification"] = classification_record(result)
    if plausible is not None:
        added.append(ogive.plausible_values(saved, plausible, responses, seed, conditioned=conditioned))
    columns = {str(name): column.to_numpy() for table in added for name, column in table.items()}
    with placed:
        if json:
            table = scores.table().assign(**columns)
        elif target is None:
            print_csv(scores.runs(columns))
        else:
            write_table(target, scores.runs(columns))
    notes = list(dict.fromkeys([*read, *scores.notes, *said]))
    tell_notes(notes)
    if json:
        print_json({"model": saved.title, "method": method, "notes": notes, **more, "scores": table})
    elif target is not None:
        tell(f"Wrote {out}")


def score_table(
    model: ModelFile, /, *, scale: str = "T", group: str | None = None, json: Json = False
) -> None:
    """Turn each sum score into theta, a percentile and a scale score, as CSV.

    Example: ogive score-table results/model.json --scale 100,15 > norms.csv

    Parameters
    ----------
    scale
        The mean and SD of the scale scores, such as 100,15. T is 50,10.
    group
        The group that the table is for. The default is the reference group.
    """
    table = ogive.score_table(load(model), scale=scale, group=group)
    tell_notes(table.attrs["notes"])
    if json:
        print_json({**{str(name): value for name, value in table.attrs.items()}, "table": table})
    else:
        print_csv(table)


def classify(
    model: ModelFile,
    file: str | None = None,
    /,
    *,
    cut: Cuts,
    cut_on: CutOn = "theta",
    json: Json = False,
    reading: Reading = NO_READING_OPTIONS,
) -> None:
    """Say how accurately and consistently cut scores sort persons.

    Example: ogive classify results/model.json answers.csv --cut 0.5

    Parameters
    ----------
    file
        The persons' responses. Without them, the figures are for the model's population.
    """
    saved, cuts = load(model), cut_scores(cut or [])
    if file is None and reading != NO_READING_OPTIONS:
        raise OgiveError("Options for reading need a FILE of responses. Give one, or leave them out.")
    options = {} if file is None else {"data": open_source(file), **reading.arguments()}
    result = ogive.classification(saved, cuts, on=cut_on, **options)
    if json:
        print_json({"model": saved.title, **classification_record(result), "notes": result.notes})
    else:
        print(result)


def cut_scores(texts: list[str]) -> list[float]:
    """The numbers in a --cut option."""
    from ogive.scoring.cuts import checked_cuts

    try:
        numbers = [float(text) for text in split(texts)]
    except ValueError:
        raise OgiveError(f"--cut is {','.join(texts)!r}, but takes numbers, such as 0.5 or -0.5,1.") from None
    return [float(cut) for cut in checked_cuts(numbers)]


def classification_record(result: "Classification") -> dict[str, Any]:
    return {name: getattr(result, name) for name in ("basis", "accuracy", "consistency", "kappa", "cuts")}
