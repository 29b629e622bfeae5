"""`Checks`: the five findings, and the statistics behind them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from ogive.diagnostics.checks.finding import Fault, Finding, Step
from ogive.display.document import Bullets, Displayable, Document, Heading, Part
from ogive.display.text import counted, listing

if TYPE_CHECKING:
    import pandas as pd

    from ogive.diagnostics.design import DesignEffects
    from ogive.diagnostics.factors.dimensions import Dimensions
    from ogive.diagnostics.pairwise.overall import OverallFit
    from ogive.estimation.result import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Displayable, Mapping[str, Finding]):
    """A mapping from each assumption to its finding. A statistic that could not be computed is None."""

    findings: Mapping[str, Finding]
    faults: tuple[Fault, ...]
    """Those of the estimates themselves, such as a reversed item, and then those of the findings."""
    m2: OverallFit | None
    item_fit: pd.DataFrame | None
    local_dependence: pd.DataFrame | None
    parallel_analysis: Dimensions | None
    shaped: Fit | None
    """The fit with the trait's shape estimated."""
    design_effects: DesignEffects | None

    def __getitem__(self, name: str) -> Finding:
        return self.findings[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    @property
    def flagged(self) -> pd.DataFrame:
        """One row for each item at fault: `why`, `what_to_do`, and whether to try `leave_out`."""
        import pandas as pd

        by_item: dict[str, list[Fault]] = {}
        for fault in self.faults:
            by_item.setdefault(fault.item, []).append(fault)
        rows = [
            (
                "; ".join(dict.fromkeys(fault.why for fault in faults)),
                "; ".join(dict.fromkeys(fault.remedy for fault in faults)),
                any(fault.leave_out for fault in faults),
            )
            for faults in by_item.values()
        ]
        table = pd.DataFrame(rows, pd.Index(list(by_item), name="item"), ["why", "what_to_do", "leave_out"])
        return table.astype({"leave_out": bool})

    def verdict_lines(self) -> list[str]:
        """A short line for each assumption."""
        return [f"{each.title}: {each.verdict} ({each.brief})." for each in self.values()]

    def fault_lines(self, most: int = 12) -> list[str]:
        """At most this many lines on the flagged items, one for each kind of fault."""
        kinds: dict[tuple[str, str], list[str]] = {}
        for fault in self.faults:
            kinds.setdefault((fault.why, fault.remedy), []).append(fault.item)
        lines = [f"{listing(names, 5)}: {why}; {remedy}." for (why, remedy), names in kinds.items()]
        if len(lines) <= most:
            return lines
        rest = dict.fromkeys(name for names in list(kinds.values())[most - 1 :] for name in names)
        return [*lines[: most - 1], f"Other faults: {listing(rest, 5)}."]

    def document(self, how: Callable[[Step], str] = attrgetter("call")) -> Document:
        parts: list[Part] = [part for each in self.values() for part in each.document(how).parts]
        if self.faults:
            parts += [
                Heading(f"{counted(len(self.flagged), 'item')} to look at"),
                Bullets(self.fault_lines()),
            ]
        return Document(parts)
