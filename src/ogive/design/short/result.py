"""`ShortForm`: the chosen items, and what was lost."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ogive.arguments import whole_number
from ogive.data.responses import Responses
from ogive.design.items import doubts
from ogive.design.short.goal import Goal
from ogive.design.short.prediction import predicted_totals
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Table
from ogive.display.text import counted, listing
from ogive.errors import ModelError
from ogive.model.model import Model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class ShortForm(Displayable):
    """The result of `ogive.short_form`."""

    forms: tuple[tuple[str, ...], ...]
    """Each form's item names, in the bank's order."""
    gap: float
    """The most by which the weakest form's precision falls short of the best possible, as a share of that."""
    least_length: int | None
    """Where a standard error was asked for, a length below which it is proved out of reach."""
    left_out: Mapping[str, str]
    """The items that were not trusted, and why."""
    source: Model
    goal: Goal
    areas: Mapping[str, str]
    calibration: Responses | None
    """The answers that the bank was fitted to, if they are at hand."""

    @property
    def items(self) -> list[str]:
        """The names of the first form's items."""
        return list(self.forms[0])

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """Each form as a model on the bank's scale."""
        return tuple(map(self.source.take, self.forms))

    @property
    def model(self) -> Model:
        """The first form's model."""
        return self.models[0]

    @cached_property
    def full(self) -> Model:
        """What the forms are compared with: the bank, without the items whose information is not trusted."""
        bank = self.source.in_group()
        return bank.take([name for name in bank.names if name not in self.left_out])

    @property
    def precision(self) -> pd.DataFrame:
        """For each form and the full test: `items`, `se`, `reliability` and the share of precision `lost`."""
        import pandas as pd

        goal, models = self.goal, [*(model.in_group() for model in self.models), self.full]
        values = [float(goal.precision(goal.information(model).sum(axis=0))) for model in models]
        columns = {
            "items": [len(model.names) for model in models],
            "se": list(map(goal.error, values)),
            "reliability": [model.reliability() for model in models],
            "lost": [1 - value / values[-1] if values[-1] else 0.0 for value in values],
        }
        return pd.DataFrame(columns, pd.Index([*self.labels, "full test"], name="form"))

    @property
    def labels(self) -> list[str]:
        return [f"form {n + 1}" for n in range(len(self.forms))] if self.forms[1:] else ["short form"]

    @property
    def se(self) -> float:
        """The weakest form's standard error where it was asked to be precise."""
        return float(self.precision["se"].iloc[:-1].max())

    @property
    def table(self) -> pd.DataFrame:
        """The chosen items' parameters, with their form if there are several, and their content area."""
        import pandas as pd

        tables = [model.in_group().items.drop(columns="discrimination") for model in self.models]
        if tables[1:]:
            tables = [table.assign(form=number) for number, table in enumerate(tables, 1)]
        table = pd.concat(tables)
        return table.assign(content=table.index.map(dict(self.areas))) if self.areas else table

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes())

    def predict(
        self, data: object, level: float = 0.95, *, form: int = 1, known: object = None, **options: Any
    ) -> pd.DataFrame:
        """Each person's expected `total` on the whole bank, from `lower` to `upper`, given a form's answers.

        `data` and `options` are as in `ogive.score`. Forms count from 1. `known` are answers to the whole
        bank, by default the fit's own: the intervals are widened if they miss too many of those totals.
        """
        if whole_number(form, "form", 1) > len(self.forms):
            raise ModelError(f"form is {form}, but the result has {counted(len(self.forms), 'form')}.")
        known = self.calibration if known is None else known
        return predicted_totals(self.source, self.models[int(form) - 1], data, known, level, options)

    def document(self, max_rows: int | None = 60) -> Document:
        size, precision = len(self.forms[0]), self.precision
        title = f"{len(self.forms)} parallel forms" if self.forms[1:] else "Short form"
        search = (
            f"Its precision is within {max(self.gap, 0.0001):.2%} of the best possible."
            if self.gap
            else "The choice is proved to be the best."
        )
        if self.least_length == size:
            search += " No shorter form reaches the standard error asked for."
        return Document(
            [
                Heading(f"{title}: {size:,} of {counted(len(self.source.in_group().names), 'item')}"),
                Paragraph(
                    f"The {self.goal.measure} is {self.se:.3f}, against {precision['se'].iloc[-1]:.3f} for "
                    f"the full test. {search}"
                ),
                Table(precision, headers={"lost": "precision lost"}, formats={"lost": "{:z.0%}".format}),
                Table(self.table, max_rows),
                *([Bullets(self.notes)] if self.notes else []),
            ]
        )

    def _notes(self) -> Iterator[str]:
        for why in dict.fromkeys(self.left_out.values()):
            names = [name for name, own in self.left_out.items() if own == why]
            yield f"Left out {counted(len(names), 'item')} ({why}): {listing(names)}."
        taken = self.source.in_group().take([name for form in self.forms for name in form])
        for item, why in doubts(taken).items():
            yield f"{taken.names[item]} is included as you asked, but is doubtful: {why}."
        if self.least_length not in (None, len(self.forms[0])):
            yield f"As few as {self.least_length} items might do. A longer time_limit may settle it."
        if len(self.source.trait.groups) > 1:
            label = self.source.trait.groups[self.source.trait.reference]
            yield f"The items were chosen for the reference group, {label}. `group` names another."
