"""`SkillModel`: a model of skills that are mastered or not."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Floats
from ogive.densities.patterns import Patterns
from ogive.display.document import Document, Heading, Paragraph, Table
from ogive.display.text import counted
from ogive.errors import DataError
from ogive.families.compensatory import needs_one_trait
from ogive.families.dina import Dina
from ogive.model.parts import ItemSet, Trait
from ogive.model.tables import by_item, item_index
from ogive.model.vector import VectorModel

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class SkillModel(VectorModel):
    """Its curves take patterns of skills, as 0s and 1s. With groups, its tables have rows for each."""

    @property
    def items(self) -> pd.DataFrame:
        """Each item's guess, slip and status."""
        import pandas as pd

        values = by_item(len(self.names), self.sets, [each.values[:, :2] for each in self.sets])
        return pd.DataFrame(values, item_index(self.names), Dina.extras).assign(status=self.status)

    @property
    def q_matrix(self) -> pd.DataFrame:
        """1 where an item needs a skill, for the items that have estimates."""
        import pandas as pd

        (each,) = self.sets
        index = item_index([self.names[item] for item in each.items])
        return pd.DataFrame(dina_of(each).needs(each.values).astype(int), index, self.factors)

    @property
    def patterns(self) -> pd.DataFrame:
        """One row per pattern: its skills, its `probability`, and its `class`.

        No item tells the patterns of one class apart, so only their total is estimated. A class is named by
        the skills that all its patterns have.
        """
        import pandas as pd

        density, n_groups = patterns_of(self.trait), len(self.trait.groups)
        index = self._index(density.labels, "pattern")
        table = pd.DataFrame(np.tile(density.nodes.astype(int), (n_groups, 1)), index, self.factors)
        table["probability"] = density.probabilities(self.trait.values).ravel()
        table["class"] = [density.names[each].split(maxsplit=1)[0] for each in density.classes] * n_groups
        return table

    @property
    def skills(self) -> pd.DataFrame:
        """The share who master each skill, and the `least` and the `most` that fit the answers as well."""
        import pandas as pd

        parts, weights = patterns_of(self.trait).mastery, self.trait.values
        weights = weights / weights.sum(axis=1, keepdims=True)
        shares = {"mastery": parts, "least": np.floor(parts), "most": np.ceil(parts)}
        columns = {name: (weights @ own).ravel() for name, own in shares.items()}
        return pd.DataFrame(columns, self._index(list(self.factors), "skill"))

    @property
    def latent(self) -> pd.DataFrame:
        """One row per group, with the share who master each skill."""
        import pandas as pd

        shares = self.skills["mastery"].to_numpy().reshape(-1, len(self.factors))
        return pd.DataFrame(shares, pd.Index(self.trait.groups, name="group"), self.factors)

    @property
    def metric(self) -> str:
        return "probability"

    slope_intercept = normal_ogive = loadings = needs_one_trait

    @property
    def reference_sd(self) -> NoReturn:
        needs_one_trait()

    def document(self) -> Document:
        size = f"{counted(len(self.names), 'item')}, {counted(len(self.factors), 'skill')}"
        heading = Heading(f"{self.title} model: {size}")
        return Document(
            [heading, Paragraph(f"Source: {self.method}."), Table(self.skills), Table(self.items)]
        )

    def _nodes(self, theta: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        nodes, shape = super()._nodes(theta)
        if not np.isin(nodes, (0, 1)).all():
            raise DataError(
                "A pattern of skills holds only 1 for a skill that is mastered, and 0 for one not."
            )
        return nodes, shape

    def _index(self, labels: list[str], name: str) -> pd.Index[Any]:
        import pandas as pd

        if len(self.trait.groups) == 1:
            return pd.Index(labels, name=name)
        return pd.MultiIndex.from_product([list(self.trait.groups), labels], names=["group", name])


def patterns_of(trait: Trait) -> Patterns:
    assert isinstance(trait.density, Patterns)
    return trait.density


def dina_of(each: ItemSet) -> Dina:
    assert isinstance(each.family, Dina)
    return each.family
