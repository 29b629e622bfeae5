"""`Shelf`: a table's rows in parts that stay in a store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Generic, TypeVar

from ogive.data.stored.stores import Store

Part = TypeVar("Part")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Shelf(Generic[Part]):
    """`work` takes a part, then that part's entry in each further sequence."""

    store: Store
    handles: Sequence[Any]
    sizes: Sequence[int]
    """How many persons each part has."""

    @cached_property
    def rows(self) -> list[slice]:
        """Each part's persons among all."""
        return [slice(*ends) for ends in pairwise(accumulate(self.sizes, initial=0))]

    def split(self, by_person: Any) -> list[Any]:
        """Each part's share of a (persons, ...) array, which may be None."""
        return [None if by_person is None else by_person[rows] for rows in self.rows]

    def map(self, work: Callable[..., Result], *each: Iterable[Any]) -> Iterator[Result]:
        return self.store.run(work, zip(self.handles, *each, strict=True))

    def derived(
        self, work: Callable[..., Result], *each: Iterable[Any], costly: bool = False
    ) -> Shelf[Result]:
        """Other parts for the same persons. Unless the work is `costly`, it may be done again at each use."""
        make = self.store.keep if costly else self.store.defer
        return Shelf(self.store, make(work, zip(self.handles, *each, strict=True)), self.sizes)

    def pairs_with(self, other: Shelf[Any]) -> bool:
        """Whether the handles of `other` may go to `map` and `derived`."""
        return self.store is other.store and self.sizes == other.sizes

    def only(self, parts: Sequence[int]) -> Shelf[Part]:
        return replace(self, handles=[self.handles[i] for i in parts], sizes=[self.sizes[i] for i in parts])
