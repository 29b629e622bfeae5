"""Finding the best forms of one length, and the shortest that are precise enough."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ogive.arrays import Bools, Floats, Ints
from ogive.design.short.exchange import evened
from ogive.design.short.program import Program
from ogive.design.short.rules import Rule, conflict
from ogive.display.text import counted, listing
from ogive.errors import ModelError

EXACT = 1e-5
"""A gap this small is within the solver's own tolerances."""
_CORE = 60
"""How many items beyond those of the relaxed solution the first search is given."""
_LEAST_SECONDS = 0.25


class Found(NamedTuple):
    chosen: Bools
    """(forms, items)"""
    precision: float
    """Of the weakest form."""
    bound: float
    """No forms of this length are more precise."""

    @property
    def gap(self) -> float:
        gap = 1 - self.precision / self.bound if self.bound > 0 else 0.0
        return gap if gap > EXACT else 0.0


@dataclass(frozen=True, eq=False)
class Search:
    program: Program
    gap: float
    seconds: float
    advance: Callable[[float], None]
    start: float

    def left(self) -> float:
        spent = time.monotonic() - self.start
        self.advance(min(spent / self.seconds, 1.0))
        return self.seconds - spent

    @property
    def items(self) -> Ints:
        """Those that no rule bars outright."""
        barred = [item for rule in self.program.rules if not rule.most for item in rule.items.tolist()]
        return np.setdiff1d(np.arange(len(self.program.information)), barred)

    def of_length(self, length: int) -> Found:
        if found := self._best(length, self.left()):
            return found
        self._refuse_conflict([self._length(length), *self.program.rules])
        raise self._out_of_time()

    def shortest(self, target: float, wish: str) -> tuple[Found, int]:
        """The best forms of the least length found to reach `target`, and a length that none is below."""
        program, items = self.program, self.items
        if program.rules:
            self._refuse_conflict(program.rules)
        least, most = self._least_length(program.rules, target), len(items)
        if least is None:
            rules = conflict(program.rules, lambda some: self._least_length(some, target) is not None)
            whole = program.goal.error(float(program.goal.precision(program.information.sum(axis=0))))
            within = f" under {listing(rule.text for rule in rules)}" if rules else ""
            raise ModelError(
                f"{self._nobody} can reach {wish}{within}. All {counted(len(program.information), 'item')} "
                f"together give {whole:.3g}. Ask for less precision{' or drop a rule' * bool(rules)}."
            )
        for length in range(least, most + 1):
            found = self._best(length, self.left() / 2, target)
            if found and found.precision >= target:
                return found, least
            if least == length and (found.bound < target if found else self._impossible(length)):
                least += 1
            if self.left() < -self.seconds:
                raise self._out_of_time()
        rules_text = listing(rule.text for rule in program.rules) or "the need for whole items"
        raise ModelError(f"{self._nobody} can reach {wish} under {rules_text}. Ask for less, or drop a rule.")

    def _best(self, length: int, seconds: float, target: float = 0.0) -> Found | None:
        """Search the items that the relaxation favours, and then all that it cannot rule out."""
        items, end = self.items, self.left() - seconds
        if length > len(items):
            return None
        if found := self._sorted(length):
            return found
        program = self._started([self._length(length), *self.program.rules], items, length)
        goal, information = program.goal, program.information
        if (relaxed := self._relaxed(program, items)) is None:
            return None
        program, cost, fractions, penalties = relaxed
        order = np.lexsort((-fractions, penalties))
        size, best, bound = int((fractions > 1e-9).sum()) + _CORE, None, program.precision(cost)
        gap, core = self.gap, size
        while True:
            outside = cost + penalties[order[size]] if size < len(items) else math.inf
            allowed = max(self.left() - end, _LEAST_SECONDS)
            chosen, floor = program.solved(items[np.sort(order[:size])], allowed, gap / 2, self.left)
            if floor == outside == math.inf:
                return None
            if floor > -math.inf:
                bound = min(bound, program.precision(min(floor, outside)))
            if chosen is not None:
                if program.forms > 1:
                    program = program.touching(chosen @ information)
                    chosen = evened(program, chosen, items[order[:core]])
                precision = float(goal.precision(chosen @ information).min())
                if best is None or precision > best.precision:
                    best = Found(chosen, precision, bound)
                program = program.touching(chosen @ information)
            if best:
                best = best._replace(bound=bound)
                if best.gap <= gap and best.precision < target <= bound:
                    gap = 0.0  # Near enough the best, but an item more or less hangs on the rest.
                if best.gap <= gap or bound < target:
                    return best
            if self.left() <= end + _LEAST_SECONDS * bool(best):
                return best
            useful = (
                np.count_nonzero(cost + penalties <= program.cost(best.precision)) if best else len(items)
            )
            size = max(size, min(int(useful), 4 * size))

    def _sorted(self, length: int) -> Found | None:
        """At one point, with items only required or barred, the most informative are the best."""
        program, items = self.program, self.items
        required = np.flatnonzero(program.shared)
        if program.information.shape[1] > 1 or program.forms > 1 or len(required) > length:
            return None
        order = np.lexsort((-program.information[items, 0], ~program.shared[items]))
        chosen = np.zeros((1, len(program.information)), dtype=bool)
        chosen[0, items[order[:length]]] = True
        # The best choice without the other rules is also the best with them, if it keeps to them.
        if not all(rule.least <= chosen[0, rule.items].sum() <= rule.most for rule in program.rules):
            return None
        precision = float(program.goal.precision(chosen[0] @ program.information))
        return Found(chosen, precision, precision)

    def _started(self, rules: Sequence[Rule], items: Ints, length: int) -> Program:
        """The program for these rules, with a scale and first tangents."""
        program, information = self.program, self.program.information[items]
        ceiling = np.sort(information, axis=0)[-length:].sum(axis=0)
        scale = float(program.goal.precision(ceiling)) or 1.0
        return replace(program, rules=rules, scale=scale).around(ceiling / 2)

    def _relaxed(self, program: Program, items: Ints, target: float | None = None) -> Relaxed | None:
        """The relaxation, solved again with tangents around its solution until they hug the variance."""
        for _ in range(4):
            if (found := program.relaxed(items, target)) is None:
                return None
            information = found[1] @ program.information[items]
            claimed = target or program.precision(found[0])
            if program.goal.shares is None or program.goal.precision(information) > 0.999 * claimed:
                break
            program = program.around(information)
        assert found is not None
        return Relaxed(program, *found)

    def _least_length(self, rules: Sequence[Rule], target: float) -> int | None:
        program, information = self.program, self.program.information
        if program.goal.precision(information.sum(axis=0)) < target:
            return None
        if information.shape[1] == 1 and not rules and program.forms == 1 and program.goal.shares is None:
            return 1 + int(np.searchsorted(np.cumsum(np.sort(information[:, 0])[::-1]), target))
        program = replace(program, rules=rules, scale=target).around(np.full(information.shape[1], target))
        found = self._relaxed(program, np.arange(len(information)), target)
        return found and max(1, math.ceil(found.cost - 1e-6))

    def _length(self, length: int) -> Rule:
        n = len(self.program.information)
        return Rule(f"a length of {length:,} (from {counted(n, 'item')})", np.arange(n), length, length)

    def _possible(self, rules: Sequence[Rule]) -> bool:
        return self.program.possible(rules, max(self.left(), 1.0), self.left)

    def _impossible(self, length: int) -> bool:
        return not self._possible([self._length(length), *self.program.rules])

    def _refuse_conflict(self, rules: Sequence[Rule]) -> None:
        if not self._possible(rules):
            texts = [rule.text for rule in conflict(rules, self._possible)]
            which = "these together" if texts[1:] else "this"
            more = f"; and {len(texts) - 12:,} more" * (len(texts) > 12)
            raise ModelError(
                f"{self._nobody} can meet {which}: {'; '.join(texts[:12])}{more}. "
                f"Relax {'one of them' if texts[1:] else 'it'}."
            )

    @property
    def _nobody(self) -> str:
        return "No form" if self.program.forms == 1 else f"No {self.program.forms} forms with their own items"

    def _out_of_time(self) -> ModelError:
        return ModelError(
            f"No form that keeps to the rules was found in {self.seconds:g} s. Raise time_limit."
        )


class Relaxed(NamedTuple):
    program: Program
    cost: float
    fractions: Floats
    penalties: Floats
