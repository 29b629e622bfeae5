"""Options that several commands share, declared once."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from ogive.errors import ModelError

EXAMPLE = "example:"

File = Annotated[
    str,
    Parameter(help="A CSV file with one row per person, or example:lsat7 or example:checklist."),
]
ModelFile = Annotated[str, Parameter(help="A model.json that `ogive analyze` or `Model.save` wrote.")]
ModelName = Annotated[
    str,
    Parameter(
        help="rasch, 1pl, 2pl, 3pl, 4pl or graded. auto is 2pl for binary items and graded for others."
    ),
]
Json = Annotated[bool, Parameter(help="Print the result as JSON.", show_default=False)]
_Codes = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, json_list=False)]
_Texts = Annotated[list[str] | None, Parameter(json_list=False)]


def open_source(file: str) -> object:
    """What `ogive.read` takes for a FILE argument."""
    if not file.startswith(EXAMPLE):
        return file
    from ogive.cli.output import tell_notes
    from ogive.data.examples import example

    frame = example(file.removeprefix(EXAMPLE))
    tell_notes([frame.attrs["source"]])
    return frame


def split(values: list[str]) -> list[str]:
    """A list option may be repeated, or hold several values with commas between."""
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


@Parameter(name="*", group=Group.create_ordered("Reading (separate several values with commas)"))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """The arguments of `ogive.read`.

    Parameters
    ----------
    id
        The column that identifies persons. By default it is recognised.
    items
        The item columns, as names or patterns such as 'q*'. By default, all that hold answers.
    missing
        Codes that mean no answer, such as -99.
    codes
        Every answer's label from lowest to highest, such as never,sometimes,often.
    group
        The column of group labels.
    weights
        The column of sampling weights.
    counts
        The column that says how many persons each row stands for.
    cluster
        The column of cluster labels, such as schools.
    covariates
        Numeric columns that describe persons.
    """

    id: str | None = None
    items: _Texts = None
    missing: _Codes = None
    codes: _Codes = None
    group: str | None = None
    weights: str | None = None
    counts: str | None = None
    cluster: str | None = None
    covariates: _Texts = None

    def arguments(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return {name: split(value) if isinstance(value, list) else value for name, value in given.items()}


@Parameter(name="*", group=Group.create_ordered("Estimation"))
@dataclass(frozen=True, kw_only=True)
class Estimation:
    """The arguments of `ogive.fit`.

    Parameters
    ----------
    priors
        auto (the default), none, weak, or a parameter's prior such as 'c=beta(5,17)'. May be repeated.
    fixed
        A parameter to hold: c=0.25 for every item, or c:q1=0.25 for item q1. May be repeated.
    max_passes
        Stop after this many passes over the data.
    """

    priors: _Texts = None
    fixed: _Texts = None
    max_passes: int | None = None

    def arguments(self) -> dict[str, Any]:
        given = {
            "priors": self.priors and _priors(self.priors),
            "fixed": self.fixed and _fixed(self.fixed),
            "max_passes": self.max_passes,
        }
        return {name: value for name, value in given.items() if value is not None}


def _priors(texts: list[str]) -> str | dict[str, str]:
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    pairs = [text.partition("=") for text in texts]
    priors = {name.strip(): prior for name, equals, prior in pairs if equals}
    if len(priors) < len(texts):
        raise ModelError(
            "--priors takes one of auto, none and weak, or else one prior for each parameter, "
            "such as --priors 'c=beta(5,17)'."
        )
    return priors


def _fixed(texts: list[str]) -> dict[str, Any]:
    fixed: dict[str, Any] = {}
    for text in texts:
        target, _, number = text.rpartition("=")
        parameter, _, item = (part.strip() for part in target.partition(":"))
        try:
            value = float(number if parameter else "")
        except ValueError:
            raise ModelError(f"--fixed {text} is not of the form c=0.25 or c:ITEM=0.25.") from None
        if parameter in fixed and not (item and isinstance(fixed[parameter], dict)):
            raise ModelError(f"--fixed gives {parameter} twice. Give it for every item, or item by item.")
        fixed[parameter] = {**fixed.get(parameter, {}), item: value} if item else value
    return fixed


NO_READING_OPTIONS = Reading()
NO_ESTIMATION_OPTIONS = Estimation()
