"""Options that several commands share, declared once."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import urlsplit

from cyclopts import Group, Parameter

import ogive
from ogive.cli.cluster import connect
from ogive.cli.families import load
from ogive.cli.output import tell, tell_notes
from ogive.errors import DataError, ModelError

if TYPE_CHECKING:
    from ogive.estimation.specifying.request import Models

EXAMPLE = "example:"

File = Annotated[
    str,
    Parameter(
        help="A file of responses, a folder of its parts, an http(s) address, - for standard input, "
        "example:lsat7 or example:checklist.",
    ),
]
ModelFile = Annotated[str, Parameter(help="A model.json that `ogive analyze` or `Model.save` wrote.")]
ModelName = Annotated[
    str,
    Parameter(
        help="For binary items rasch, 1pl, 2pl, 3pl, 4pl or lpe; for ordered ones graded, gpcm, pcm or rsm; "
        "for options nominal; with --q-matrix dina. auto is 2pl for binary items and graded for others. "
        "Give some items their own model as in 3pl,q9:q12=gpcm. Your own family needs --families FILE.py."
    ),
]
Json = Annotated[bool, Parameter(help="Print the result as JSON.", show_default=False)]
Texts = Annotated[list[str] | None, Parameter(json_list=False)]
Flag = Annotated[bool, Parameter(show_default=False)]
_Codes = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, json_list=False)]


def open_source(file: str) -> object:
    """What `ogive.read` takes for a FILE argument."""
    if not file.startswith(EXAMPLE):
        return file
    from ogive.data.examples import example

    frame = example(file.removeprefix(EXAMPLE))
    tell_notes([frame.attrs["source"]])
    return frame


def results_folder(file: str) -> Path:
    """Where the results for a FILE argument go by default."""
    name = file.removeprefix(EXAMPLE)
    if name.lower().startswith(("http://", "https://")):
        name = urlsplit(name).path
    stem = Path(name.removesuffix(".gz")).stem
    return Path(f"{'ogive' if stem in ('', '-') else stem}-results")


def check_model_target(name: str, option: str) -> None:
    """Refuse to save a model over a file that is anything else."""
    if Path(name).expanduser().exists():
        try:
            load(name)
        except DataError:
            raise DataError(f"{option} would replace {name}, which is no model. Give a new name.") from None


def split(values: list[str]) -> list[str]:
    """A list option may be repeated, or hold several values with commas between."""
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def by_items(parts: list[str], option: str, example: str) -> dict[str, str]:
    """From the parts of 'q1,q2=a,r*=b', the value for each name, glob or range."""
    values: dict[str, str] = {}
    waiting: list[str] = []
    for part in parts:
        items, equals, value = (text.strip() for text in part.rpartition("="))
        waiting.append(items if equals else part)
        while equals and waiting:
            if values.setdefault(wanted := waiting.pop(0), value) != value:
                raise DataError(f"{option} gives {wanted} both {values[wanted]} and {value}. Give it one.")
    if waiting:
        raise DataError(f"{option} has {waiting[-1]} with no value. Write items first, as in {example}.")
    return values


@Parameter(name="*", group=Group.create_ordered("Reading (separate several values with commas)"))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """The arguments of `ogive.read`.

    Parameters
    ----------
    id
        The column that identifies persons. By default it is recognised.
    items
        The items, as names, globs such as 'q*', or ranges such as A1:A5 or 2:6. By default, all.
    missing
        Codes that mean no answer, such as -99.
    codes
        Every answer's label from lowest to highest, such as never,sometimes,often.
    key
        The right options of multiple-choice items: a file, or in order, such as BADC or 2,1,4,3.
    reverse
        The items to score from highest to lowest.
    omitted
        What an item skipped before a person's last answer counts as. By default, missing.
    not_reached
        What an item after a person's last answer counts as. By default, missing.
    skipped
        Codes that mark a skipped item. Empty cells then mean that it was not presented.
    group
        The column of group labels.
    ungrouped
        drop leaves out the persons who have no group label. By default they are refused.
    weights
        The column of sampling weights.
    counts
        The column that says how many persons each row stands for.
    cluster
        The column of cluster labels, such as schools.
    covariates
        Numeric columns that describe persons.
    wording
        A file with each item's text.
    item
        The column of item names, in a long or a transposed table.
    resp
        The column of answers in a long table.
    wave
        Keep the rows of this wave.
    rater
        Keep the rows of this rater.
    where
        Keep the rows with this value in a column, such as time=2.
    repeats
        Which row to keep where a long table repeats a person and item. By default it is refused.
    pattern
        The column that holds all of a row's answers, such as 01101.
    transpose
        Rows are items, and columns are persons.
    sheet
        A workbook's sheet, by name or by number from 1.
    header
        The row of column names, from 1, or 0 for none. By default it is recognised.
    n_options
        How many options the multiple-choice items had, if they are scored already: 4, or q1:q9=4,q10=5.
    testlets
        Items to sum into one ordered item, such as passage=q1,q2,q3 or passage=q1:q3. May be repeated.
    stream
        Keep the responses on disk, and use them a part at a time. Large files are kept so anyway.
    scheduler
        The address of a Dask scheduler, whose workers are to read and keep the responses.
    """

    id: str | None = None
    items: Texts = None
    missing: _Codes = None
    codes: _Codes = None
    key: str | None = None
    reverse: Texts = None
    omitted: Literal["missing", "wrong"] | None = None
    not_reached: Literal["missing", "wrong"] | None = None
    skipped: _Codes = None
    group: str | None = None
    ungrouped: Literal["refuse", "drop"] | None = None
    weights: str | None = None
    counts: str | None = None
    cluster: str | None = None
    covariates: Texts = None
    wording: str | None = None
    item: str | None = None
    resp: str | None = None
    wave: str | None = None
    rater: str | None = None
    where: Texts = None
    repeats: Literal["refuse", "first", "last"] | None = None
    pattern: str | None = None
    transpose: Flag = False
    sheet: str | None = None
    header: int | None = None
    n_options: Texts = None
    testlets: Texts = None
    stream: Flag = False
    scheduler: str | None = None

    def arguments(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        given |= {name: split(value) for name, value in given.items() if isinstance(value, list)}
        if "where" in given:
            given["where"] = _where(given["where"])
        if "n_options" in given:
            given["n_options"] = _n_options(given["n_options"])
        if "testlets" in given:
            given["testlets"] = named_sets(self.testlets or [], "--testlets")
        if not self.stream:
            del given["stream"]
        if self.scheduler is not None:
            given["client"] = connect(given.pop("scheduler"))
        if self.header == 0:
            given["header"] = False
        return given

    def files(self, file: str) -> list[Path]:
        """Everything that reading `file` may open, which results must never replace."""
        return [Path(name).expanduser() for name in (file, self.key, self.wording) if name is not None]


def _n_options(parts: list[str]) -> object:
    from ogive.data.labels import parse

    if len(parts) == 1 and "=" not in parts[0]:
        return parse(parts[0]) or parts[0]
    return {items: parse(number) for items, number in by_items(parts, "--n-options", "q1:q9=4").items()}


def named_sets(texts: list[str], option: str) -> dict[str, list[str]]:
    """Each set's items, from texts such as 'passage=q1,q2'."""
    sets: dict[str, list[str]] = {}
    for text in texts:
        name, equals, items = (part.strip() for part in text.partition("="))
        if not equals:
            raise DataError(f"{option} {text} has no name. Write the name first, as in passage=q1,q2,q3.")
        if name in sets:
            raise DataError(f"{option} gives {name} twice. List all its items once, with commas between.")
        sets[name] = split([items])
    return sets


def _where(texts: list[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    where = {name.strip(): value for name, equals, value in pairs if equals}
    if len(where) < len(texts):
        raise DataError("--where takes one value for each column, such as --where time=2.")
    return where


ESTIMATION = Group.create_ordered("Estimation")


@Parameter(name="*", group=ESTIMATION)
@dataclass(frozen=True, kw_only=True)
class Estimation:
    """The arguments of `ogive.fit`.

    Parameters
    ----------
    priors
        auto (the default), none, weak, or a parameter's prior such as 'c=beta(5,17)'. May be repeated.
    fixed
        A parameter to hold: c=0.25 for every item, c:q1=0.25 for item q1, or c=chance for one over each
        item's number of options. May be repeated.
    tied
        A parameter that has one value in all items, such as c.
    density
        The trait's shape: normal (the default), ramsay, davidian-4 (any degree) or histogram.
    reference
        With --group, the group whose mean is 0. The default is the first in sorted order.
    free
        With --group, items whose parameters differ between groups: q1,q2, or q1,q2=d for one parameter.
        May be repeated.
    invariance
        What groups share of the other items: everything (scalar, the default), the slopes (metric) or
        nothing (configural).
    anchors
        A model.json whose items keep their parameters, which puts the fit on its scale.
    bank
        With --anchors, save their items and the new ones as one model in this file.
    max_passes
        Stop after this many passes over the data.
    """

    priors: Texts = None
    fixed: Texts = None
    tied: Texts = None
    density: str | None = None
    reference: str | None = None
    free: Texts = None
    invariance: Literal["scalar", "metric", "configural"] | None = None
    anchors: str | None = None
    bank: str | None = None
    max_passes: int | None = None

    def fit(self, data: "ogive.Responses", model: "Models") -> "ogive.Fit":
        """The fit that these options ask for, added to the bank if there is one."""
        arguments = replace(self, bank=None).arguments()
        if self.bank is None:
            return ogive.fit(data, model, **arguments)
        if self.anchors is None:
            raise ModelError("--bank adds the new items to those of --anchors. Name that model too.")
        if self.free:
            raise ModelError("A bank has one set of parameters for each item. Leave out --free or --bank.")
        check_model_target(self.bank, "--bank")
        fitted = ogive.fit(data, model, **arguments)
        if not fitted.converged:
            raise ModelError("The fit did not converge, so the bank is left as it was. Raise --max-passes.")
        grown = ogive.bank(arguments["anchors"], fitted.model)
        grown.save(self.bank)
        tell(f"Wrote {self.bank}, a bank of {len(grown.names):,} items")
        return fitted

    def files(self) -> list[Path]:
        """The models that these options name, which results must never replace."""
        return [Path(name).expanduser() for name in (self.anchors, self.bank) if name is not None]

    def arguments(self) -> dict[str, Any]:
        """The keywords for any function that fits, such as `ogive.choose_model`."""
        if self.bank is not None:
            raise ModelError("--bank saves the items of one fit. Use it with ogive fit or ogive analyze.")
        given = {
            "priors": self.priors and _priors(self.priors),
            "fixed": self.fixed and _fixed(self.fixed),
            "tied": self.tied and split(self.tied),
            "density": self.density,
            "reference": self.reference,
            "free": self.free and free_items(self.free),
            "invariance": self.invariance,
            "anchors": None if self.anchors is None else load(self.anchors),
            "max_passes": self.max_passes,
        }
        return {name: value for name, value in given.items() if value is not None}


def free_items(texts: list[str]) -> list[str] | dict[str, list[str]]:
    """The `free` of `ogive.fit`, from texts such as 'q1,q2' and 'q3=d'."""
    if "=" not in "".join(texts):
        return split(texts)
    free: dict[str, list[str]] = {}
    for text in texts:
        for items, kind in by_items(
            split([text if "=" in text else f"{text}=every"]), "--free", "q1,q2=d"
        ).items():
            free.setdefault(kind, []).append(items)
    return free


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
            value = (
                "chance" if parameter and number.strip().lower() == "chance" else float(parameter and number)
            )
        except ValueError:
            raise ModelError(f"--fixed {text} is not of the form c=0.25, c=chance or c:ITEM=0.25.") from None
        if parameter in fixed and not (item and isinstance(fixed[parameter], dict)):
            raise ModelError(f"--fixed gives {parameter} twice. Give it for every item, or item by item.")
        fixed[parameter] = {**fixed.get(parameter, {}), item: value} if item else value
    return fixed


NO_READING_OPTIONS = Reading()
NO_ESTIMATION_OPTIONS = Estimation()
