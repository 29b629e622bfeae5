"""The columns that describe persons: ids, groups, clusters, weights, counts and covariates."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.data.columns import Column, Sheet
from ogive.data.labels import shown
from ogive.data.responses import Factor, Label, Responses
from ogive.data.shaping.names import COUNT, FREQUENCY, called
from ogive.data.shaping.roles import find_id, is_unnamed
from ogive.display.text import counted, listing
from ogive.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class PersonColumns:
    """A sheet's person columns, by the option that names each."""

    sheet: Sheet
    roles: dict[str, Column]
    covariates: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    in_rows: bool = True
    """Whether a person's position is also a row of the source, as it is not in a long table."""

    @classmethod
    def named(cls, sheet: Sheet, covariates: Iterable[str], names: Mapping[str, str]) -> PersonColumns:
        roles = {role: sheet.column(name, role) for role, name in names.items()}
        return cls(sheet, roles, tuple(sheet.by_name[name] for name in covariates))

    def free(self, items: Collection[Column] = ()) -> list[Column]:
        """The columns with no role, other than `items`."""
        taken = {*self.roles.values(), *self.covariates, *items}
        return [column for column in self.sheet.columns if column not in taken]

    def with_id(self, items: Collection[Column] = ()) -> PersonColumns:
        """These, and an id found among the free columns if none was named."""
        if "id" in self.roles or (found := find_id(self.sheet, self.free(items))) is None:
            return self
        notes = () if found.name == "id" else (f"The column {found.name} is used as the id.",)
        return replace(self, roles={**self.roles, "id": found}, notes=notes)

    def with_counts(self, items: Collection[Column], *, chosen: bool) -> PersonColumns:
        """These, and a column of frequencies if the rows are patterns: all different, and with no ids.

        A column such as n or count may count something else. It is refused, unless the items were `chosen`.
        """
        ids, found = self.roles.get("id"), called(self.free(items), COUNT)
        anonymous = is_unnamed(ids) if ids else self.sheet.ids is None or self.sheet.ids.dtype.kind == "i"
        if "counts" in self.roles or not found or not anonymous:
            return self
        column = found[0]
        rows = np.column_stack([each.codes for each in self.sheet.columns if each not in (column, ids)])
        whole = all(isinstance(label, int) and label >= 0 for label in column.labels)
        if not whole or len(np.unique(rows, axis=0)) < len(rows):
            return self
        if called([column], FREQUENCY):
            note = f"Each row is a pattern, and {column.name} says how many persons gave it."
            return replace(self, roles={**self.roles, "counts": column}, notes=(*self.notes, note))
        if chosen:
            return self
        raise DataError(
            f"No two rows are alike, and {column.name} may say how many persons each stands for. If so, name "
            f"it in `counts` (--counts {column.name}). If each row is one person, name the `items`."
        )

    @cached_property
    def ids(self) -> pd.Index[Any] | None:
        return self.roles["id"].as_index() if "id" in self.roles else self.sheet.ids

    def attach(self, responses: Responses) -> Responses:
        """`responses` with what these columns say. Only persons who answered something need values."""
        present = responses.cells.answered > 0
        counts = self._amounts("counts", present, "a whole number, 0 or more", lambda x: x == np.floor(x))
        weights = self._amounts("weights", present, "a number, 0 or more", np.isfinite)
        if weights is not None:
            each = present if counts is None else present * counts
            if not weights @ each > 0:
                raise DataError("Every person who answered has a weight or a count of 0.")
            weights = weights * (each.sum() / (weights @ each))
        return replace(
            responses,
            ids=self.ids,
            counts=counts,
            weights=weights,
            group=self._factor("group", present),
            cluster=self._factor("cluster", present),
            covariates={column.name: self._numbers(column, "covariates") for column in self.covariates},
            notes=(*self.notes, *self._repeated_ids(), *responses.notes),
        )

    def _repeated_ids(self) -> list[str]:
        if self.ids is None or not self.in_rows:
            return []
        column = self.roles.get("id")
        if (
            column.exceeds(self.sheet.n_rows - 1) or self.ids.is_unique
            if column
            else not self.sheet.has_repeated_ids
        ):
            return []
        repeated = [shown(label) for label in self.ids[self.ids.duplicated()].unique()]
        return [
            f"{counted(len(repeated), 'id')} on more than one row: {listing(repeated, 4)}. "
            "Each row is taken as a different person."
        ]

    def _refusal(self, column: Column, role: str, row: int, need: str) -> DataError:
        label = [*column.labels, None][column.codes[row]]
        found = "is empty" if label is None else f"has {shown(label)}"
        where = (
            f"in {column.place(row, self.ids)}"
            if self.in_rows or self.ids is None
            else f"for id {self.ids[row]}"
        )
        remedy = (
            'Fill it in, or leave out everyone who has no group with ungrouped="drop" (--ungrouped drop).'
            if role == "group"
            else "Correct the cell, or code categories as columns of 0 and 1."
            if role == "covariates"
            else "Correct the cell or remove the row."
        )
        return DataError(
            f"The `{role}` column {column.name} {found} {where}, where it needs {need}. {remedy}"
        )

    def _numbers(self, column: Column, role: str) -> Floats:
        if column.values.dtype.kind in "iuf" and not np.isinf(column.values).any():
            return np.append(column.values.astype(float), np.nan)[column.codes]
        for label in column.labels:
            if isinstance(label, str) or label in (np.inf, -np.inf):
                raise self._refusal(column, role, column.first_row(label), "a number")
        return np.array([*column.labels, None], dtype=float)[column.codes]

    def _amounts(
        self, role: str, present: Bools, need: str, valid: Callable[[Floats], Bools]
    ) -> Floats | None:
        if (column := self.roles.get(role)) is None:
            return None
        numbers = self._numbers(column, role)
        numbers[np.isnan(numbers) & ~present] = 0
        if (bad := ~(valid(numbers) & (numbers >= 0))).any():
            raise self._refusal(column, role, int(bad.argmax()), need)
        if not numbers.any():
            raise DataError(f"The `{role}` column {column.name} is 0 in every row.")
        return numbers

    def _factor(self, role: str, present: Bools) -> Factor | None:
        if (column := self.roles.get(role)) is None:
            return None
        labels = [_factor_label(*pair) for pair in zip(column.values.tolist(), column.labels, strict=True)]
        levels = sorted(
            {label for label in labels if label is not None}, key=lambda x: (isinstance(x, str), x)
        )
        position: dict[Label | None, int] = {label: i for i, label in enumerate(levels)}
        codes = np.array([position.get(label, -1) for label in [*labels, None]])[column.codes]
        if (bad := (codes < 0) & present).any():
            raise self._refusal(column, role, int(bad.argmax()), "a label")
        # An SPSS or Stata file names its groups, which keep the order of their codes.
        names = self.sheet.value_labels.get(column.name, {}) if role == "group" else {}
        if len({names.get(level) for level in levels} - {None, ""}) == len(levels):
            levels = [names[level] for level in levels]
        return Factor(column.name, tuple(levels), np.maximum(codes, 0))


def _factor_label(value: object, label: Label | None) -> Label | None:
    """Text stays as typed unless it is plainly a number: school '007' is not school 7."""
    if label is None or not isinstance(value, str):
        return label
    return label if value.strip() in (str(label), f"{label}.0") else value.strip()
