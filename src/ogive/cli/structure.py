"""The options that give a model several factors, skills, covariates or two levels."""

import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

import ogive
from ogive.cli.families import load
from ogive.cli.options import ESTIMATION, Estimation, Reading, named_sets, split
from ogive.errors import DataError, ModelError

if TYPE_CHECKING:
    from ogive.estimation.specifying.request import Models

_GROUP = Group.create_ordered("Several factors, skills, covariates and clusters")
_Sets = Annotated[list[str] | None, Parameter(json_list=False, group=_GROUP)]


@Parameter(name="*", group=ESTIMATION)
@dataclass(frozen=True, kw_only=True)
class Modelling(Estimation):
    """`Estimation`, for the commands that take any kind of model.

    Parameters
    ----------
    factors
        A number of factors to explore; or one factor's items, such as verbal=q1:q6, repeated for each; or a
        file with the columns item and factor.
    rotation
        For explored factors. The default is oblimin, which like geomin lets them correlate.
    bifactor
        A specific factor beside the general one, such as passage=q1:q4, repeated for each; or a file with
        the columns item and factor.
    testlet_model
        As --bifactor, but an item's two slopes are equal, and each set's SD is estimated.
    q_matrix
        For the DINA model: a file with a row for each item and a column of 0s and 1s for each skill.
    regression
        Numeric columns that predict the trait, such as age,female.
    multilevel
        With --cluster, give each cluster a random mean, and estimate the intraclass correlation.
    start
        A model.json to start from, which saves passes when it is close.
    checkpoint
        A file that keeps the latest estimates. After an interruption, the same command goes on from there.
    device
        cuda makes the passes on an NVIDIA GPU.
    """

    factors: _Sets = None
    rotation: Annotated[Literal["oblimin", "geomin", "varimax", "none"] | None, Parameter(group=_GROUP)] = (
        None
    )
    bifactor: _Sets = None
    testlet_model: _Sets = None
    q_matrix: Annotated[str | None, Parameter(group=_GROUP)] = None
    regression: _Sets = None
    multilevel: Annotated[bool, Parameter(group=_GROUP, show_default=False)] = False
    start: str | None = None
    checkpoint: str | None = None
    device: Literal["cpu", "cuda"] | None = None

    def reading(self, given: Reading) -> Reading:
        """`given`, with the predictors read as covariates."""
        if self.multilevel and given.cluster is None:
            raise ModelError("--multilevel needs the column of clusters. Name it, as in --cluster school.")
        if not self.regression:
            return given
        return replace(
            given, covariates=list(dict.fromkeys(split([*(given.covariates or ()), *self.regression])))
        )

    def fit(self, data: "ogive.Responses", model: "Models") -> "ogive.Fit":
        if self.q_matrix is None and str(model).lower() == "dina":
            raise ModelError("--model dina needs the skills of each item. Name their file with --q-matrix.")
        return super().fit(data, model)

    def files(self) -> list[Path]:
        options = self.factors, self.bifactor, self.testlet_model, [self.q_matrix or ""]
        texts = [text for each in options for text in each or ()]
        return [*super().files(), *(Path(text).expanduser() for text in texts if _is_file(text))]

    def arguments(self) -> dict[str, Any]:
        given = {
            "factors": self._factors(),
            "rotation": self.rotation,
            "q_matrix": self.q_matrix,
            "regression": self.regression and split(self.regression),
            "multilevel": self.multilevel or None,
            "start": None if self.start is None else load(self.start),
            "checkpoint": self.checkpoint,
            "device": self.device,
        }
        if self.rotation and not isinstance(given["factors"], int):
            raise ModelError("--rotation is for explored factors. Give their number, as in --factors 2.")
        return super().arguments() | {name: value for name, value in given.items() if value is not None}

    def _factors(self) -> object:
        options = {
            "--factors": self.factors,
            "--bifactor": self.bifactor,
            "--testlet-model": self.testlet_model,
        }
        asked = {option: texts for option, texts in options.items() if texts}
        if len(asked) > 1:
            raise ModelError(f"{' and '.join(asked)} each give a structure of their own. Keep one.")
        for option, texts in asked.items():
            if option != "--factors":
                return ogive.Bifactor(_sets(texts, option), testlet=bool(self.testlet_model))
            return int(texts[0]) if len(texts) == 1 and texts[0].isdecimal() else _sets(texts, option)
        return None


NO_MODELLING_OPTIONS = Modelling()
OWN_OPTIONS = tuple(each.name for each in fields(Modelling)[len(fields(Estimation)) :])


def _is_file(text: str) -> bool:
    # Unlike `Path.is_file`, this takes a list of items that is too long for a file name.
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def _sets(texts: list[str], option: str) -> dict[str, list[str]]:
    """Each factor's items, from texts such as 'verbal=q1:q6' or from one file."""
    if len(texts) > 1 or ("=" in texts[0] and not _is_file(texts[0])):
        return named_sets(texts, option)
    if not _is_file(texts[0]):
        number = "a number of factors, " * (option == "--factors")
        raise DataError(f"{option} is {texts[0]!r}, but takes {number}a file or sets such as verbal=q1:q6.")
    from ogive.data.itemtables import rows_by_item
    from ogive.data.labels import parse

    headings, rows = rows_by_item(texts[0], option)
    if len(headings) != 1 or any(item is None for item, _ in rows):
        raise DataError(f"{option}: {texts[0]} needs two columns, item and factor.")
    sets: dict[str, list[str]] = {}
    for item, (factor,) in rows:
        if (name := parse(factor)) is not None:
            sets.setdefault(str(name), []).append(str(item))
    return sets
