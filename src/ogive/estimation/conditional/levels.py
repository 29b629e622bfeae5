"""What the trait is to be conditioned on: the request, and its columns checked against the data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.columns import place
from ogive.data.responses import Responses
from ogive.data.selection import select
from ogive.display.text import counted, listing
from ogive.errors import DataError, ModelError

_COLLINEAR = 1e-4
"""A covariate of which others leave less than this share of its SD has no coefficient of its own."""


@dataclass(frozen=True)
class Levels:
    """The covariates by name, and whether each cluster has a random mean."""

    covariates: tuple[str, ...] = ()
    multilevel: bool = False

    def __bool__(self) -> bool:
        return self.multilevel or bool(self.covariates)

    @classmethod
    def asked(cls, regression: Any, multilevel: Any) -> Levels:
        if not isinstance(multilevel, bool | np.bool_):
            raise ModelError(
                f"multilevel is {multilevel!r}, but must be True or False. The clusters are named in "
                'reading: ogive.read(source, cluster="school").'
            )
        listed = isinstance(regression, Iterable) and not isinstance(regression, str)
        names = list(regression) if listed else [] if regression is None else [regression]
        if hasattr(regression, "columns") or not all(isinstance(name, str) for name in names):
            raise ModelError('`regression` must name columns of the data, such as ["age", "female"].')
        return cls(tuple(dict.fromkeys(names)), bool(multilevel))

    def to_read(self, source: object) -> tuple[str, ...]:
        """The covariates to ask of `read`."""
        return () if isinstance(source, Responses) else self.covariates

    def among(self, data: Responses) -> Levels:
        """With any glob or range spelled out, once `data` are known to have what is needed."""
        if self.multilevel and data.cluster is None:
            raise ModelError(
                'A multilevel model needs clusters. Name their column: ogive.read(source, cluster="school").'
            )
        if self.covariates and not data.covariates:
            raise ModelError(
                f"`regression` names {listing(self.covariates)}, but the responses were read without "
                f"covariates. Read them with covariates={list(self.covariates)!r}."
            )
        offered = list(data.covariates)
        names = (select(offered, [name], "regression", noun="covariate") for name in self.covariates)
        return Levels(tuple(dict.fromkeys(name for each in names for name in each)), self.multilevel)


def covariate_matrix(data: Responses, names: Sequence[str], rows: Ints, remedy: str) -> Floats:
    """(rows, covariates), none of which may be missing."""
    matrix = np.array([data.covariates[name][rows] for name in names]).reshape(len(names), len(rows)).T
    for name, gaps in zip(names, np.isnan(matrix).T, strict=True):
        if gaps.any():
            raise DataError(
                f"The covariate {name} is empty in {counted(int(gaps.sum()), 'row')} with answers, first in "
                f"{place(int(rows[gaps.argmax()]), data.ids)}. {remedy}"
            )
    return matrix


@dataclass(frozen=True, eq=False)
class Design:
    """The calibrated persons' side of the model, with covariates in units of their SD."""

    names: tuple[str, ...]
    covariates: Floats
    """(persons, covariates), less `centres` and over `units`."""
    centres: Floats
    units: Floats
    groups: Ints
    weights: Floats
    """(persons,) what each row counts for in all."""
    counts: Floats
    clusters: Ints | None
    """Numbered from 0, in a multilevel model."""
    cluster_places: Ints
    """Where each of them stands among the data's clusters."""

    @classmethod
    def of(cls, data: Responses, rows: Ints, levels: Levels, *, centred: bool) -> Design:
        raw = covariate_matrix(
            data,
            levels.covariates,
            rows,
            "Leave those persons out, or fill the gaps with one value and add a 0/1 covariate for them.",
        )
        weights, counts = (
            np.ones(len(rows)) if each is None else each[rows] for each in (data.row_weights, data.counts)
        )
        groups = np.zeros(len(rows), np.intp) if data.group is None else data.group.codes[rows]
        for name, column in zip(levels.covariates, raw.T, strict=True):
            if np.ptp(column) <= 1e-13 * np.abs(column).max():
                raise ModelError(
                    f"The covariate {name} is {column[0]:g} for everyone, so it can explain nothing. Leave "
                    "it out of `regression`."
                )
        means = np.average(raw, axis=0, weights=weights) if raw.size else np.empty(0)
        units = np.ptp(raw, axis=0)
        units *= np.sqrt(weights @ ((raw - means) / units) ** 2 / weights.sum())
        _require_distinct(levels.covariates, (raw - means) / units, groups)
        centres, clusters, places = means * centred, None, rows[:0]
        if levels.multilevel and data.cluster is not None:
            places, clusters = np.unique(data.cluster.codes[rows], return_inverse=True)
        design = cls(
            levels.covariates,
            (raw - centres) / units,
            centres,
            units,
            groups,
            weights,
            counts,
            clusters,
            places,
        )
        if clusters is not None and data.cluster is not None:
            design._require_two_levels(clusters, data.cluster.name)
        return design

    @property
    def predictors(self) -> Floats:
        """(persons, groups + covariates) what the intercepts and the coefficients multiply."""
        return np.hstack([self.groups[:, None] == np.arange(self.groups.max() + 1), self.covariates])

    @property
    def between_df(self) -> int:
        """The number of clusters, less the intercepts and coefficients that only whole clusters inform."""
        assert self.clusters is not None
        predictors = self.predictors
        firsts = np.unique(self.clusters, return_index=True)[1]
        within = np.linalg.matrix_rank(predictors - predictors[firsts][self.clusters], tol=1e-7)
        return int(len(firsts) - predictors.shape[1] + within)

    def _require_two_levels(self, clusters: Ints, name: str) -> None:
        if np.bincount(clusters, self.counts).max() <= 1:
            raise ModelError(
                f"Each cluster of {name} holds one person, so the variance between clusters cannot be told "
                "from that within. Name a column that persons share, or leave `multilevel` out."
            )
        if self.between_df < 1:
            raise ModelError(
                f"The groups and covariates already give each cluster of {name} its own mean, so no variance "
                "between clusters is left. Use fewer of them, or leave `multilevel` out."
            )


def _require_distinct(names: Sequence[str], standard: Floats, groups: Ints) -> None:
    """Refuse the first covariate that the groups and the covariates before it determine."""
    first = int(groups.max()) + 1
    matrix = np.hstack([groups[:, None] == np.arange(first), standard])
    left = np.zeros(matrix.shape[1])
    left[: len(matrix)] = np.abs(np.diagonal(np.linalg.qr(matrix, mode="r")))
    for column in np.flatnonzero(left[first:] < _COLLINEAR * np.linalg.norm(standard, axis=0))[:1]:
        shares = np.linalg.lstsq(matrix[:, : first + column], standard[:, column], rcond=None)[0]
        causes = [name for name, share in zip(names, shares[first:], strict=False) if abs(share) > 1e-3]
        causes += ["the groups"] * bool(np.ptp(shares[:first]) > 1e-3)
        raise ModelError(
            f"The covariate {names[column]} follows from {listing(causes)}, so their effects cannot be told "
            "apart. Leave it out of `regression`."
        )
