"""Columns of text that stay with Arrow. As Python strings, a million ids are slow and five times as large."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ogive.arrays import Ints
from ogive.data.columns import Column

if TYPE_CHECKING:
    import pandas as pd


class TextColumn(Column):
    """Its `values` are made from `texts` when first used."""

    texts: Any

    @classmethod
    def of(cls, name: str, texts: Any, codes: Ints, lines: Ints | range | None = None) -> TextColumn:
        column = cls.__new__(cls)
        vars(column).update(name=name, texts=texts, codes=codes, lines=lines)
        return column

    @cached_property
    def values(self) -> NDArray[Any]:
        return self.texts.to_numpy(zero_copy_only=False)

    def exceeds(self, n: int) -> bool:
        return len(self.texts) > n

    def plain(self) -> TextColumn:
        return self.of(self.name, self.texts, self.codes, self.lines)

    def as_index(self) -> pd.Index[Any]:
        import pandas as pd

        if self.codes.min() < 0:
            return super().as_index()
        return pd.Index(self.texts.take(self.codes).to_pandas(), name="id")
