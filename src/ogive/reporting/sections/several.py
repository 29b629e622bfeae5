"""What the reports on factors and on skills share: their order of parts, and the form of their tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ogive.display import apa
from ogive.display.document import Heading, Paragraph, Part, Table, Text
from ogive.reporting.sections import answer, evidence, items, method, results
from ogive.reporting.sections.analysis import Analysis
from ogive.reporting.sections.prose import joined, lettered, paragraph

Column = tuple[Text, Iterable[Any]]
"""A header and its cells, already written."""


@dataclass(frozen=True, eq=False)
class Account(ABC):
    """One kind of model in words. Each abstract method gives the sentences or parts that are its own."""

    analysis: Analysis

    def summary(self) -> Iterator[Part]:
        yield Heading("Summary", anchor="summary")
        lead = [*answer.opening(self.analysis), *self.lead(), *answer.outcomes(self.analysis)]
        yield Paragraph(joined(lead), "lead")
        yield Heading("What the Test Measures", 2)
        yield from self.findings()
        yield from answer.judgements(self.analysis)

    def paper(self) -> Iterator[Part]:
        """The method and the results."""
        analysis = self.analysis
        yield Heading("Method", anchor="method")
        yield paragraph(*method.sample(analysis))
        yield paragraph(*method.model(analysis), *self.method())
        if (checks := method.checking(analysis)).text:
            yield checks
        yield Heading("Results", anchor="results")
        yield paragraph(*analysis.doubts, *evidence.overall(analysis), *evidence.assumptions(analysis))
        yield paragraph(*self.results(), *results.oddities(analysis))

    @abstractmethod
    def lead(self) -> Iterator[Text]: ...

    @abstractmethod
    def findings(self) -> Iterator[Part]: ...

    @abstractmethod
    def method(self) -> Iterator[Text]: ...

    @abstractmethod
    def results(self) -> Iterator[Text]: ...

    @abstractmethod
    def estimates(self) -> Iterator[Part]:
        """The tables and the figure that follow the results."""

    def item_table(self, key: str, title: str, columns: Sequence[Column], *notes: Text) -> Table:
        """A row for each item, with the marks of their status."""
        analysis, data = self.analysis, self.analysis.fit.data
        marks, specific = lettered((text, analysis.marked(mark)) for mark, text in items.MARKS.items())
        if data.wording and key == "items":
            columns = [("Wording", [data.wording.get(name, "") for name in data.items]), *columns]
        return table(
            analysis,
            key,
            title,
            ("Item", data.items),
            columns,
            [*items.heading_note(analysis), *notes, *items.caveats(analysis), *specific],
            lambda name: (name, marks(name)),
        )


def table(
    analysis: Analysis,
    key: str,
    title: str,
    rows: Column,
    columns: Sequence[Column],
    notes: Iterable[Text],
    stub: Callable[[Any], Text] = str,
) -> Table:
    """Columns go by position, as users' names for factors and skills may be anything."""
    frame = pd.DataFrame({str(place): list(cells) for place, (_, cells) in enumerate(columns)})
    return Table(
        frame.set_axis(pd.Index(list(rows[1]), name="item")),
        None,
        title,
        joined(notes),
        {"item": rows[0], **{str(place): header for place, (header, _) in enumerate(columns)}},
        anchor=key if key == "items" else f"{key}-table",
        label=analysis.label("Table", key),
        formats={"item": stub},
    )


def with_errors(
    values: Iterable[float], errors: Iterable[float], write: Callable[[float], str] = apa.number
) -> list[str | None]:
    """Cells such as '0.52 (0.04)'. A missing value leaves its cell blank."""
    return [
        None if pd.isna(value) else write(value) + f" ({write(error)})" * pd.notna(error)
        for value, error in zip(values, errors, strict=True)
    ]
