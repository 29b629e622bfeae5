"""`Finding`: the verdict on one assumption, with everything that a reader needs to judge it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from ogive.display.document import Bullets, Displayable, Document, Heading

Verdict: TypeAlias = Literal["ok", "caution", "violated", "untested"]
FIELDS = ("title", "verdict", "items", "evidence", "numbers", "rule", "advice")


@dataclass(frozen=True)
class Step:
    """What to do next, in words, as Python and at the command line."""

    text: str
    call: str = ""
    """An expression in `ogive` and `fit`."""
    command: str = ""
    """The subcommand that does the same, given the options of the fit and `options` in place of those."""
    options: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)

    def worded(self, how: str) -> str:
        return f"{self.text}: `{how}`" if how else f"{self.text}."


@dataclass(frozen=True)
class Fault:
    """Why an item is named, and what to do about it. Both are phrases."""

    item: str
    why: str
    remedy: str
    leave_out: bool = True
    """Whether `sensitivity` leaves it out by default. One item of a dependent set stays."""


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Displayable):
    """One assumption, judged."""

    title: str
    verdict: Verdict
    evidence: str
    """Sentences with the numbers or, if untested, the reason."""
    rule: str
    """How the verdict follows from the numbers, and the sources."""
    step: Step
    brief: str
    """The evidence in a few words."""
    numbers: Mapping[str, Any] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()

    @property
    def items(self) -> tuple[str, ...]:
        """The items at fault, worst first."""
        return tuple(dict.fromkeys(fault.item for fault in self.faults))

    @property
    def advice(self) -> str:
        """The next step, with its call between backticks."""
        return self.step.worded(self.step.call)

    def __getitem__(self, name: str) -> Any:
        if name not in FIELDS:
            raise KeyError(name)
        return getattr(self, name)

    def document(self, advice: str | None = None) -> Document:
        lines = [self.evidence, f"Rule: {self.rule}", f"Next: {advice or self.advice}"]
        return Document([Heading(f"{self.title}: {self.verdict}"), Bullets(lines)])
