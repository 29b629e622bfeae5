"""`Density`: the trait's distribution as one more term of the likelihood, with a row for each group."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from ogive.arrays import Floats
from ogive.families.term import Term


@dataclass(frozen=True)
class Density(Term):
    """A term with one category, whose `log_table` (1, groups, Q) is the log density at the nodes.

    Its first two parameters are the mean and the SD. Fixing them in one group is what fixes the scale.
    """

    key: ClassVar[str]
    """The density's name in a model file."""

    @abstractmethod
    def start(self, n_groups: int) -> Floats:
        """(groups, P) values with mean 0 and SD 1."""

    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        moved = values.copy()
        moved[:, 0] -= mean
        moved[:, :2] /= sd
        return moved
