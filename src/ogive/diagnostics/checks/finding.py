"""`Finding`: the verdict on one assumption, with everything that a reader needs to judge it."""

from __future__ import annotations

import glob
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, TypeAlias

from ogive.diagnostics.keyed import Keyed
from ogive.display.document import Bullets, Code, Document, Heading, Part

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
    options: Mapping[str, bool | str | tuple[str, ...] | list[str] | None] = field(default_factory=dict)
    """A tuple is one option with commas, a list repeats the option, and None takes it away."""
    places: tuple[int, ...] = ()
    """Where the option `items` chooses some, their positions among the fit's."""
    otherwise: Step | None = None
    """Another way out, which is a model that does without the assumption."""

    @property
    def choices(self) -> tuple[Step, ...]:
        return (self, *(self.otherwise.choices if self.otherwise else ()))


@dataclass(frozen=True)
class Fault:
    """Why an item is named, and what to do about it. Both are phrases."""

    item: str
    why: str
    remedy: str
    leave_out: bool = True
    """Whether `sensitivity` leaves it out by default. One item of a dependent pair stays."""


@dataclass(frozen=True, eq=False, repr=False)
class Finding(Keyed):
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

    @classmethod
    def of(
        cls,
        title: str,
        verdict: Verdict,
        evidence: str,
        rule: str,
        step: Step,
        brief: str,
        numbers: Mapping[str, Any],
        faults: Iterable[Fault] = (),
    ) -> Finding:
        """A tested assumption. One that holds needs no step."""
        step = Step("Nothing to do") if verdict == "ok" else step
        return cls(title, verdict, evidence, rule, step, brief, numbers, tuple(faults))

    @property
    def items(self) -> tuple[str, ...]:
        """The items at fault, worst first."""
        return tuple(dict.fromkeys(fault.item for fault in self.faults))

    @property
    def advice(self) -> str:
        """The next step and any other, with their calls between backticks."""
        return " ".join(
            f"{each.text}: `{each.call}`" if each.call else f"{each.text}." for each in self.step.choices
        )

    def document(self, how: Callable[[Step], str] = attrgetter("call")) -> Document:
        """`how` spells out the next step."""
        parts: list[Part] = [Heading(f"{self.title}: {self.verdict}")]
        lines = [self.evidence, f"Rule: {self.rule}"]
        for step in self.step.choices * (self.verdict != "ok"):
            code = how(step)
            lines.append(f"{'Next: ' * (step is self.step)}{step.text}{':' if code else '.'}")
            parts += [Bullets(lines), *[Code(code)] * bool(code)]
            lines = []
        return Document(parts + [Bullets(lines)] * bool(lines))


def untested(title: str, rule: str, reason: str, step: Step | None = None) -> Finding:
    """`reason` is one sentence or more, and its first clause serves as the short form."""
    step = step or Step("Judge this from the items' content and the design, and report it as not tested")
    clause = re.split(r"[.,:;] ", f"{reason} ", maxsplit=1)[0]
    brief = clause[0].lower() + clause[1:] if clause[1].islower() else clause
    return Finding(title, "untested", reason, rule, step, brief)


def graded(p: float, effect: float, caution: float, violated: float) -> Verdict:
    """A fault must be both surer than chance and large enough to matter."""
    if p < 0.001 and effect >= violated:
        return "violated"
    return "caution" if p < 0.01 and effect >= caution else "ok"


def leave_out(text: str, items: Iterable[str]) -> Step:
    """The step that repeats the analysis without these items."""
    names = tuple(items)
    return Step(text, f"ogive.sensitivity(fit, without={literal(names)})", "check", {"without": names})


def literal(names: Iterable[object]) -> str:
    """A list of names as Python source."""
    return json.dumps(list(names), ensure_ascii=False)


def typed(name: str) -> str:
    """An item in an option. Commas separate names, so a name that holds one goes as a glob."""
    return glob.escape(name).replace(",", "?") if "," in name else name


def p_phrase(p: float, design_effect: float = 1.0) -> str:
    text = "p < .001" if p < 0.001 else f"p = {p:.3f}".replace("0.", ".")
    return text + f" (approximate, allowing for a design effect of {design_effect:.2f})" * (design_effect > 1)
