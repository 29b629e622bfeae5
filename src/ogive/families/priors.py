"""Prior distributions for single parameters."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from ogive.arrays import Floats
from ogive.errors import ModelError


@dataclass(frozen=True)
class Prior(ABC):
    """A density, known up to a constant, on the open interval `support`."""

    support: ClassVar[tuple[float, float]] = (-math.inf, math.inf)

    def __str__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{number:.4g}' for number in astuple(self))})"

    @property
    @abstractmethod
    def typical(self) -> float:
        """A value well inside the distribution, to start from."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """The log density, less its constant."""

    @abstractmethod
    def derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        """The first derivative of the log density, and minus the second."""

    def _require(self, condition: bool, rule: str) -> None:
        if not (condition and all(map(math.isfinite, astuple(self)))):
            raise ModelError(f"The prior {self} cannot be used: {rule}.")


@dataclass(frozen=True)
class Normal(Prior):
    """A normal prior."""

    mean: float
    sd: float

    def __post_init__(self) -> None:
        self._require(self.sd > 0, "give a finite mean and a positive SD")

    @property
    def typical(self) -> float:
        return self.mean

    def log_density(self, x: Floats) -> Floats:
        return -0.5 * ((x - self.mean) / self.sd) ** 2

    def derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        return (self.mean - x) / self.sd**2, np.full_like(x, self.sd**-2.0)


@dataclass(frozen=True)
class LogNormal(Prior):
    """A prior for a positive parameter whose logarithm is normal with this mean and SD."""

    mean: float
    sd: float
    support = (0.0, math.inf)

    def __post_init__(self) -> None:
        self._require(self.sd > 0, "give a finite mean and a positive SD")

    @property
    def typical(self) -> float:
        return math.exp(self.mean)

    def log_density(self, x: Floats) -> Floats:
        return -np.log(x) - 0.5 * ((np.log(x) - self.mean) / self.sd) ** 2

    def derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        pull = 1 + (np.log(x) - self.mean) / self.sd**2
        return -pull / x, (self.sd**-2.0 - pull) / x**2


@dataclass(frozen=True)
class Beta(Prior):
    """A prior for a probability, with its mode at (alpha - 1) / (alpha + beta - 2)."""

    alpha: float
    beta: float
    support = (0.0, 1.0)

    def __post_init__(self) -> None:
        self._require(
            min(self.alpha, self.beta) >= 1, "a shape below 1 makes it infinite at an end; use 1 or more"
        )

    @property
    def typical(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    def log_density(self, x: Floats) -> Floats:
        return (self.alpha - 1) * np.log(x) + (self.beta - 1) * np.log1p(-x)

    def derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        up, down = (self.alpha - 1) / x, (self.beta - 1) / (1 - x)
        return up - down, up / x + down / (1 - x)


PriorLike: TypeAlias = Prior | str | tuple[str, float, float]
_KINDS: dict[str, Callable[[float, float], Prior]] = {"normal": Normal, "lognormal": LogNormal, "beta": Beta}


def as_prior(given: PriorLike) -> Prior:
    """A prior from itself, from text such as "beta(5, 17)", or from a tuple such as ("beta", 5, 17)."""
    if isinstance(given, Prior):
        return given
    try:
        kind, *numbers = re.findall(r"[^\s(),]+", given) if isinstance(given, str) else given
        make, (first, second) = _KINDS[str(kind).lower()], map(float, numbers)
    except (KeyError, TypeError, ValueError):
        raise ModelError(
            f"{given!r} is not a prior. Write normal(mean, sd), lognormal(mean, sd) or beta(alpha, beta)."
        ) from None
    return make(first, second)
