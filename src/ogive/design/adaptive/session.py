"""`AdaptiveTest`: one person's test, an item at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ogive.arguments import whole_number
from ogive.data.codes.coding import score_map
from ogive.data.labels import parse, shown
from ogive.data.options import Codes, folded
from ogive.data.responses import Label
from ogive.design.adaptive.cohort import Cohort
from ogive.design.adaptive.exposure import ExposureCap
from ogive.design.adaptive.pool import pool_of
from ogive.design.adaptive.rules import NO_ITEMS, REASONS, Rules, omissions
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Table
from ogive.display.text import counted, listing
from ogive.errors import DataError, ModelError
from ogive.model.storage import ModelSource, opened

if TYPE_CHECKING:
    import pandas as pd

_FORMAT, _VERSION = "ogive adaptive test", 1
_ONLY = np.zeros(1, np.intp)


class _Header(msgspec.Struct):
    format: str
    version: int


class _Settings(_Header):
    """After the header's fields, the arguments of `AdaptiveTest`."""

    group: str | None
    max_items: int | None
    se: float | None
    min_items: int
    cut: float | None
    confidence: float
    randomesque: int
    content: dict[str, str] | None
    shares: dict[str, float] | None
    exclude: list[str]
    allow: list[str]
    seed: int | None


class _State(_Settings, forbid_unknown_fields=True):
    bank: str
    capped: bool
    answers: list[tuple[str, int | float | str | None]]
    waiting: str | None
    out_of_items: bool


class AdaptiveTest(Displayable):
    """One person's adaptive test: call `next_item` and `answer` in turn until there is no next item.

    It stops after `max_items`, at a standard error of `se`, or when the `confidence` interval clears `cut`,
    whichever comes first; with none of them, at 0.3 of the trait's SD. The last two wait for `min_items`
    answers. Each item is drawn from the `randomesque` most informative, with the person's own `seed`.
    `content` gives each item's area, and `shares` each area's part of the test, by default its part of the
    bank. `exposure` is an `ExposureCap` that all tests share. Items in `exclude` are never chosen, nor are
    those with runaway or negative slopes unless in `allow`. The person is of `group`.
    """

    def __init__(
        self,
        model: ModelSource,
        max_items: int | None = None,
        se: float | None = None,
        *,
        min_items: int = 1,
        cut: float | None = None,
        confidence: float = 0.95,
        randomesque: int = 1,
        content: object = None,
        shares: Mapping[Any, float] | None = None,
        exposure: ExposureCap | None = None,
        exclude: Iterable[str] | None = None,
        allow: Iterable[str] | None = None,
        group: Label | None = None,
        seed: int | None = None,
    ) -> None:
        model = opened(model)
        self._pool = pool = pool_of(model, group)
        self._rules = Rules.checked(
            pool, max_items, se, min_items, cut, confidence, randomesque, content, shares, exclude, allow
        )
        if seed is None and self._rules.randomesque > 1:
            raise ModelError(
                "randomesque needs a seed that differs between persons, or all would get the same draws. "
                "Give seed=, such as the person's number."
            )
        if exposure is not None:
            if not isinstance(exposure, ExposureCap):
                raise ModelError(
                    f"exposure is {exposure!r}, but a cap needs a count across persons. Make one "
                    "ogive.ExposureCap(0.25), and give it to every test."
                )
            exposure.serve(pool, self._rules)
        self._seed, self._cap = None if seed is None else whole_number(seed, "seed", 0), exposure
        self._group = str(pool.model.trait.groups[0]) if model.trait.groups[1:] else None
        self._cohort = Cohort(pool, self._rules, np.zeros((1, len(pool.names)), bool))
        self._steps: list[tuple[str, Label | None, float, float]] = []
        self._waiting: str | None = None
        self._out_of_items = False

    @property
    def theta(self) -> float:
        """The EAP score. Before any answer it is the population's mean."""
        return float(self._cohort.theta[0])

    @property
    def se(self) -> float:
        """The posterior's SD."""
        return float(self._cohort.se[0])

    @property
    def reason(self) -> str | None:
        """Why the test is over: "se", "classified", "max_items" or "no_items". None while it goes on."""
        spent = self._out_of_items or bool((self._cohort.closed[0] | self._rules.barred).all())
        return REASONS[self._cohort.reasons()[0] or NO_ITEMS * spent]

    @property
    def notes(self) -> tuple[str, ...]:
        """Which doubtful items are never chosen, and why."""
        return omissions(self._pool, self._rules)

    @property
    def responses(self) -> dict[str, Label | None]:
        """The answers so far, in order, with None for a skip."""
        return {name: label for name, label, *_ in self._steps}

    @property
    def history(self) -> pd.DataFrame:
        """One row per item shown: the `response`, and `theta` and `se` after it."""
        import pandas as pd

        table = pd.DataFrame(self._steps, columns=["item", "response", "theta", "se"], dtype=object)
        return table.astype({"theta": float, "se": float}).set_index("item")

    def next_item(self) -> str | None:
        """The item to show, or None when the test is over. It stays the same until it is answered."""
        if self._waiting is None and self.reason is None:
            cap, draw = self._cap, np.zeros(1)
            if self._seed is not None:
                draw = np.random.default_rng([self._seed, len(self._steps)]).random(1)
            with cap.lock if cap else nullcontext():
                if cap and not self._steps:
                    cap.n_tests += 1
                item = self._cohort.choose(_ONLY, draw, cap.places_left(self._rules) <= 0 if cap else None)[0]
                if cap and item >= 0:
                    cap.shown[item] += 1
            self._out_of_items = bool(item < 0)
            self._waiting = None if item < 0 else self._pool.names[item]
        return self._waiting

    def answer(self, item: str, response: object) -> None:
        """Record a response in the model's own labels, or None for a skip. A refused one changes nothing.

        `item` is usually what `next_item` gave, but may be any that has not been asked, as a fixed opener is.
        """
        name, label = str(item), parse(response)
        place = self._open_place(name)
        row = self._row(place, label)
        if (cap := self._cap) and name != self._waiting:
            with cap.lock:
                cap.n_tests += not self._steps and self._waiting is None
                cap.shown[place] += 1
        self._cohort.advance(_ONLY, np.array([place]), np.array([row]))
        self._steps.append((name, label, self.theta, self.se))
        self._waiting = None

    def to_json(self) -> bytes:
        """The settings and the answers, from which `from_json` carries on exactly."""
        pool, rules, areas = self._pool, self._rules, list(self._rules.shares)
        exclude = [pool.names[item] for item in np.flatnonzero(rules.barred)]
        content = dict(zip(pool.names, (areas[k] for k in rules.areas), strict=True)) if areas else None
        state = _State(
            _FORMAT,
            _VERSION,
            self._group,
            rules.max_items,
            rules.se,
            rules.min_items,
            rules.cut,
            rules.confidence,
            rules.randomesque,
            content,
            rules.shares or None,
            exclude,
            [pool.model.names[place] for place in pool.doubts],  # Those not allowed are in `exclude`.
            self._seed,
            pool.digest,
            self._cap is not None,
            list(self.responses.items()),
            self._waiting,
            self._out_of_items,
        )
        return msgspec.json.encode(state)

    @staticmethod
    def from_json(
        model: ModelSource, saved: bytes | str, *, exposure: ExposureCap | None = None
    ) -> AdaptiveTest:
        """The test that `to_json` saved. It needs the same bank, and the shared cap if it had one."""
        try:
            header = msgspec.json.decode(saved, type=_Header)
            if (header.format, header.version) != (_FORMAT, _VERSION):
                raise DataError(
                    f"This is version {header.version} of {shown(header.format)}, but this ogive resumes "
                    f"version {_VERSION} of '{_FORMAT}'. Use the ogive that saved it."
                )
            state = msgspec.json.decode(saved, type=_State)
        except (msgspec.DecodeError, UnicodeError, TypeError) as error:
            raise DataError(f"This is not a saved test ({error}). Give what to_json returned.") from None
        model = opened(model)
        if pool_of(model, state.group).digest != state.bank:
            raise ModelError(
                "The test was begun with another bank: the items, their parameters or the trait differ. "
                "Resume it with the model that it was begun with."
            )
        if state.capped != (exposure is not None):
            had, remedy = ("an", "Give it as exposure=") if state.capped else ("no", "Leave exposure out")
            raise ModelError(f"The test was begun with {had} ExposureCap. {remedy}.")
        settings = {name: getattr(state, name) for name in _Settings.__struct_fields__[2:]}
        test = AdaptiveTest(model, exposure=exposure, **settings)
        test._cap = None  # These items have been counted.
        for item, response in state.answers:
            test.answer(item, response)
        if state.waiting is not None:
            test._open_place(state.waiting)
        test._cap, test._waiting, test._out_of_items = exposure, state.waiting, state.out_of_items
        return test

    def document(self) -> Document:
        state = f"over ({self.reason})" if self.reason else "under way"
        return Document(
            [
                Heading(f"Adaptive test, {state}: {counted(len(self._steps), 'item')}"),
                Paragraph(f"Theta {self.theta:z.2f}, standard error {self.se:.2f}. {self._rules}"),
                *([Table(self.history)] if self._steps else []),
                Bullets(self.notes),
            ]
        )

    def _open_place(self, name: str) -> int:
        model, place = self._pool.model, self._pool.index.get(name)
        if place is None:
            why = "is not in the bank"
            if name in model.names:
                why = f"has no estimates ({model.status[model.names.index(name)]})"
            raise DataError(f"Item {shown(name)} {why}. Answer the item that next_item gives.")
        if self._cohort.closed[0, place]:
            raise DataError(f"Item {name} has been answered already. Call next_item for another.")
        if self.reason:
            raise DataError(
                f"The test is over ({self.reason}), so {name} cannot be added. Score further answers with "
                "ogive.score."
            )
        return place

    def _row(self, place: int, label: Label | None) -> int:
        """The row of the pool's tables that an answer stands for."""
        pool = self._pool
        name, coding = pool.names[place], pool.model.codings[pool.positions[place]]
        marked = label is not None and label in Codes(coding.skips.codes)
        if label is None or marked or label in Codes(pool.model.missing):
            if not (coding.skips.omitted and (marked or not coding.skips.codes)):
                return pool.skip_row
            score = coding.skip_score
        elif (score := score_map(coding).get(folded(label), -1)) < 0:
            raise DataError(
                f"The answer to {name} is {shown(label)}, which is not one of its codes "
                f"({listing(map(shown, coding.labels), 12)}). Give one of them, or None for a skip."
            )
        if score not in pool.scores[place]:
            raise DataError(
                f"The answer to {name} is {shown(label)}, a category that the model has no parameter for, as "
                "nobody chose it in calibration. Give a neighbouring one, or None for a skip."
            )
        return int(pool.first_row[place]) + pool.scores[place].index(score)
