"""Checks of the plain arguments that many functions take, so that each is refused in the same words."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ogive.errors import ModelError, OgiveError


def whole_number(
    value: Any, name: str, least: int, most: float = math.inf, *, error: type[OgiveError] = ModelError
) -> int:
    """`value` as an int. A float with no fraction, such as 1e5, counts as whole."""
    if not (_is_number(value) and least <= value <= most and value < math.inf and value % 1 == 0):
        end = "up" if most == math.inf else f"to {most:,}"
        raise error(_refusal(name, value, f"a whole number from {least} {end}"))
    return int(value)


def real_number(value: Any, name: str, allowed: Callable[[float], bool], wanted: str) -> float:
    """`value` as a float, if it is `allowed`. `wanted` says in words what is."""
    if not (_is_number(value) and allowed(value)):
        raise ModelError(_refusal(name, value, wanted))
    return float(value)


def positive_number(value: Any, name: str) -> float:
    return real_number(value, name, lambda x: 0 < x < math.inf, "a number above 0")


def probability(value: Any, name: str, usual: float) -> float:
    """A confidence level or an error rate."""
    return real_number(value, name, lambda x: 0 < x < 1, f"between 0 and 1, such as {usual}")


def generator(seed: int | None) -> np.random.Generator:
    """Random numbers that `seed` repeats. None gives new ones each time."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ModelError(_refusal("seed", seed, "a whole number from 0 up")) from None


def as_list(value: Any) -> list[Any]:
    """An argument that takes one thing or several. A string is one thing."""
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _refusal(name: str, value: object, wanted: str) -> str:
    shown = repr(value)
    if len(shown) > 60 or "\n" in shown:
        shown = f"a {type(value).__name__}"
    return f"{name} is {shown}, but must be {wanted}."
