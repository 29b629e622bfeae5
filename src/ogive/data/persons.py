"""The columns that describe persons: ids, groups, clusters, weights, counts and covariates."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.data.columns import Column, Sheet, place
from ogive.data.labels import shown
from ogive.data.responses import Factor, Label, Responses
from ogive.data.roles import find_id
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

    @classmethod
    def named(cls, sheet: Sheet, covariates: str | Iterable[str] = (), **names: str | None) -> PersonColumns:
        roles = {role: sheet.column(name, role) for role, name in names.items() if name is not None}
        listed = [covariates] if isinstance(covariates, str) else covariates
        return cls(sheet, roles, tuple(sheet.column(name, "covariates") for name in listed))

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

    @cached_property
    def ids(self) -> pd.Index[Any] | None:
        if "id" not in self.roles:
            return self.sheet.ids
        import pandas as pd

        column = self.roles["id"]
        blanks = column.codes.min() < 0
        values = np.append(column.values.astype(object), np.array([None])) if blanks else column.values
        return pd.Index(values[column.codes], name="id")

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
        if self.ids is None or self.ids.is_unique:
            return []
        repeated = [shown(label) for label in self.ids[self.ids.duplicated()].unique()]
        return [
            f"{counted(len(repeated), 'id')} on more than one row: {listing(repeated, 4)}. "
            "Each row is taken as a different person."
        ]

    def _refusal(self, column: Column, role: str, row: int, need: str) -> DataError:
        label = [*column.labels, None][column.codes[row]]
        found = "is empty" if label is None else f"has {shown(label)}"
        return DataError(
            f"The `{role}` column {column.name} {found} in {place(row, self.ids)}, where it needs {need}. "
            "Correct the cell or remove the row."
        )

    def _numbers(self, column: Column, role: str) -> Floats:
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
        return Factor(column.name, tuple(levels), np.maximum(codes, 0))


def _factor_label(value: object, label: Label | None) -> Label | None:
    """Text stays as typed unless it is plainly a number: school '007' is not school 7."""
    if label is None or not isinstance(value, str):
        return label
    return label if value.strip() in (str(label), f"{label}.0") else value.strip()
