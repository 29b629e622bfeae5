"""The distributions of the trait that users ask for by name."""

import re
from collections.abc import Iterable

from ogive.densities.base import Density
from ogive.densities.multinormal import MultiNormal
from ogive.densities.normal import NormalDensity
from ogive.densities.patterns import Patterns
from ogive.errors import ModelError

_HIGHEST_DEGREE = 12


def density_of(key: str, factors: tuple[str, ...], names: Iterable[str]) -> Density:
    """The density that a model file names, where its parameters have these `names`."""
    if not factors:
        return density_for(key)
    if key == Patterns.key:
        return Patterns.named(factors, names)
    for density in MultiNormal(factors=factors), MultiNormal(factors=factors, correlated=False):
        if density.key == key:
            return density
    raise ModelError(f"There is no density called {key!r} for several factors.")


def density_for(name: str) -> Density:
    """The density called `name`, in any letter case."""
    plain = str(name).strip().lower()
    if plain == "normal":
        return NormalDensity()

    from ogive.densities.curves import Davidian, Ramsay
    from ogive.densities.histogram import Histogram

    for density in (Histogram(), Ramsay()):
        if plain == density.key:
            return density
    if (found := re.fullmatch(r"davidian-(\d{1,3})", plain)) and 1 <= int(found[1]) <= _HIGHEST_DEGREE:
        return Davidian(int(found[1]))
    raise ModelError(
        f"There is no density called {name!r}. Choose normal, histogram, ramsay, or davidian-4 with any "
        f"degree from 1 to {_HIGHEST_DEGREE}."
    )
