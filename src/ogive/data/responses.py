"""`Responses`: scored answers with their labels and everything known about the persons."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ogive.arguments import as_list
from ogive.arrays import Floats, Ints
from ogive.data.cells import Cells, overlaid
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Table
from ogive.display.text import counted

if TYPE_CHECKING:
    import pandas as pd

Label: TypeAlias = int | float | str

SKIP = "(skipped)"
"""The label of one more option, worth no points, where options are modelled and skips count as wrong."""


@dataclass(frozen=True)
class Skips:
    """Which skipped answers score 0: those before a person's last answer, and those after it."""

    omitted: bool = False
    not_reached: bool = False
    codes: tuple[Label, ...] = ()
    """The labels that mark a skip. With none, every cell without an answer is one."""

    @property
    def wrong(self) -> bool:
        return self.omitted or self.not_reached


class Version(NamedTuple):
    """An item as one group takes it."""

    item: str
    group: Label


@dataclass(frozen=True)
class Coding:
    """How one item's answers become scores: `labels[i]`, as the source has it, scores `scores[i]`.

    It covers the item's whole scale, whether or not anyone chose each category: ratings 1 to 5 score 0 to 4,
    or 4 to 0 when reversed. Several labels may share a score, as the wrong options of a keyed item do.
    """

    labels: tuple[Label, ...]
    scores: tuple[int, ...]
    skips: Skips = Skips()
    """The same on all of a test's items."""
    points: tuple[int, ...] | None = None
    """Where `scores` only number a keyed item's options, what each label adds to the total score."""
    parts: tuple[Part, ...] = ()
    """For a testlet, the items whose scores it sums."""
    version: Version | None = None
    """Where an item has parameters by group, the item and the group that this column holds."""

    @property
    def skip_score(self) -> int:
        """The score of a skipped answer that counts as wrong."""
        return self.scores[-1] if self.labels[-1] == SKIP else 0

    def labels_of(self, score: int) -> list[Label]:
        """The answers that earn `score`."""
        return [label for label, earns in zip(self.labels, self.scores, strict=True) if earns == score]

    def by_option(self) -> Coding:
        """A keyed item's coding with a score for each option, and the key's scores as points."""
        labels, points = self.labels, self.scores
        if self.skips.wrong:
            labels, points = (*labels, SKIP), (*points, 0)
        return Coding(labels, tuple(range(len(labels))), self.skips, points, version=self.version)

    def __str__(self) -> str:
        pairs = [f"{label} = {score}" for label, score in zip(self.labels, self.scores, strict=True)]
        return ", ".join(pairs if len(pairs) <= 7 else [*pairs[:2], "...", pairs[-1]])


@dataclass(frozen=True)
class Part:
    """An item within a testlet."""

    name: str
    coding: Coding
    place: int
    """Its position in the test before summing, which says whether a person reached it."""


@dataclass(frozen=True, eq=False)
class Factor:
    """A label for each person: person i has `labels[codes[i]]`. Labels are sorted."""

    name: str
    labels: tuple[Label, ...]
    codes: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Responses(Displayable):
    """Answers ready for analysis, one row per input person, in input order. Make one with `ogive.read`."""

    cells: Cells
    items: tuple[str, ...]
    codings: tuple[Coding, ...]
    ids: pd.Index[Any] | None = None
    """None where the source has none: persons are then numbered from 0."""
    counts: Floats | None = None
    """How many persons each row stands for."""
    weights: Floats | None = None
    """Sampling weights, with mean 1 over the persons who answered something."""
    group: Factor | None = None
    cluster: Factor | None = None
    covariates: Mapping[str, Floats] = field(default_factory=dict)
    missing: tuple[Label, ...] = ()
    """The codes that were declared to mean no answer."""
    wording: Mapping[str, str] = field(default_factory=dict)
    n_options: Mapping[str, int] = field(default_factory=dict)
    """For multiple-choice items, how many options each has: from the key, or as declared."""
    options: Responses | None = None
    """For data scored by a key, the options chosen: the same rows and items, a score for each option."""
    scored: Responses | None = None
    """For the result of `by_option`, the responses as the key scored them."""
    unordered: tuple[str, ...] = ()
    """The items whose scores only number their text options, which no model may take as ordered."""
    absent: tuple[str, ...] = ()
    """In new data for a model, its items that the source lacks."""
    notes: tuple[str, ...] = ()
    """Each decision that was taken in reading, as a sentence."""

    @property
    def index(self) -> pd.Index[Any]:
        """The index of every per-person table."""
        import pandas as pd

        return pd.RangeIndex(self.cells.shape[0], name="id") if self.ids is None else self.ids

    @property
    def keyed(self) -> Collection[str]:
        """The items that a key scored."""
        return () if self.options is None else self.options.n_options.keys()

    @cached_property
    def row_weights(self) -> Floats | None:
        """What each row counts for in the likelihood, or None if each counts once."""
        if self.counts is None or self.weights is None:
            return self.weights if self.counts is None else self.counts
        return self.counts * self.weights

    @cached_property
    def n_persons(self) -> int:
        """How many persons answered at least one item."""
        present = self.cells.answered > 0
        return int(np.count_nonzero(present) if self.counts is None else round(self.counts[present].sum()))

    @cached_property
    def tally(self) -> Floats:
        """(items, highest score + 1) how many persons gave each score, without sampling weights."""
        return self.cells.tally(self.counts)

    @cached_property
    def weighted_tally(self) -> Floats:
        """`tally` with sampling weights applied."""
        return self.tally if self.weights is None else self.cells.tally(self.row_weights)

    def only(self, items: str | Iterable[str]) -> Responses:
        """The same persons' answers to some items, given as names, globs or ranges."""
        kept = self._named(items)
        places = [place for place, name in enumerate(self.items) if name in kept]
        return replace(
            self,
            cells=self.cells.take_items(np.array(places, dtype=np.intp)),
            items=tuple(self.items[place] for place in places),
            codings=tuple(self.codings[place] for place in places),
            wording={name: text for name, text in self.wording.items() if name in kept},
            n_options={name: number for name, number in self.n_options.items() if name in kept},
            options=self.options and self.options.only(kept),
            scored=self.scored and self.scored.only(kept),
            unordered=tuple(name for name in self.unordered if name in kept),
        )

    def sample(self, n: int, seed: int = 0) -> Responses:
        """`n` persons drawn at random from those who answered, in input order and in memory.

        They keep their ids or row numbers, and their weights are rescaled to mean 1. Of fewer, all are taken.
        """
        from ogive.data.sampling import sampled

        return sampled(self, n, seed)

    def by_option(self, items: str | Iterable[str]) -> Responses:
        """These responses with the option chosen, in place of right or wrong, for the keyed among `items`.

        A skip that counts as wrong is no choice of any option, so it becomes an option of its own.
        """
        scored = self.scored or self
        if scored.options is None or not (named := self._named(items).intersection(scored.keyed)):
            return scored
        chosen = [name in named for name in self.items]
        pairs = zip(scored.codings, chosen, strict=True)
        codings = tuple(coding.by_option() if wanted else coding for coding, wanted in pairs)
        skips = np.array([coding.skip_score for coding in codings])
        cells = overlaid(scored.cells, scored.options.cells, np.array(chosen), skips)
        return replace(scored, cells=cells, codings=codings, scored=scored)

    def _named(self, items: str | Iterable[str]) -> set[str]:
        from ogive.data.selection import select

        return set(select(self.items, as_list(items), "items", noun="item"))

    def document(self) -> Document:
        import pandas as pd

        n_rows, n_items = self.cells.shape
        facts = [f"{self.cells.answered.sum() / (n_rows * n_items):.1%} of cells hold an answer."]
        if empty := int(np.count_nonzero(self.cells.answered == 0)):
            facts.append(f"Not counted: {counted(empty, 'row')} with no answers.")
        for noun, factor in ("group", self.group), ("cluster", self.cluster):
            if factor is not None:
                facts.append(f"{counted(len(factor.labels), noun)} by {factor.name}.")
        if self.weights is not None:
            facts.append("Rows carry sampling weights.")
        n = self.tally.sum(axis=1)
        mean = self.tally @ np.arange(self.tally.shape[1]) / np.where(n > 0, n, np.nan)
        columns = {"n": n, "mean score": mean, "label = score": [str(coding) for coding in self.codings]}
        return Document(
            [
                Heading(f"Responses of {counted(self.n_persons, 'person')} to {counted(n_items, 'item')}"),
                Paragraph(" ".join(facts)),
                Table(pd.DataFrame(columns, index=pd.Index(self.items, name="item")), max_rows=20),
                Bullets(self.notes),
            ]
        )
