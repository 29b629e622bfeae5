"""The InterModel Vigorish (Domingue et al., 2024): how much better one set of predictions is than another."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Floats
from ogive.errors import DataError


def imv(y: ArrayLike, baseline: ArrayLike, enhanced: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The InterModel Vigorish of `enhanced` over `baseline`, two sets of chances that `y` is 1.

    Each set stands for the coin that is as hard to predict, which lands heads with a chance w of 0.5 or more.
    The IMV is (w1 - w0) / w0. Predictions have the shape of `y`, or are one number for all of it, and are
    matched to it by position. Where `y` is missing they are ignored.
    """
    outcomes = _numbers(y, "y")
    seen = ~np.isnan(outcomes)
    _require(outcomes, ~seen | (outcomes == 0) | (outcomes == 1), "y", "0 or 1, or NaN for no outcome")
    mass = _beside(1.0 if weights is None else weights, "weights", outcomes)
    _require(mass, ~seen | (np.isfinite(mass) & (mass >= 0)), "weights", "a finite number, 0 or more")
    seen &= mass > 0
    if not seen.any():
        raise DataError("y holds no outcome to predict. Give at least one 0 or 1 with a weight above 0.")
    losses = []
    for name, given in ("baseline", baseline), ("enhanced", enhanced):
        chances = _beside(given, name, outcomes)
        _require(chances, ~seen | ((chances >= 0) & (chances <= 1)), name, "a probability from 0 to 1")
        with np.errstate(divide="ignore"):
            logs = np.log(np.where(outcomes == 1, chances, 1 - chances)[seen])
        losses.append(-np.average(logs, weights=mass[seen]))
    return float(vigorish(*losses))


def vigorish(baseline_loss: ArrayLike, enhanced_loss: ArrayLike) -> Floats:
    """The IMV from the mean log losses of two sets of binary predictions, element by element."""
    return _coin(enhanced_loss) / _coin(baseline_loss) - 1


def _coin(loss: ArrayLike) -> Floats:
    """The chance from 0.5 to 1 whose entropy is `loss`, by bisection. It is 0.5 from a loss of ln 2 up."""
    target = np.asarray(loss, dtype=float)
    chance = np.full(target.shape, 0.75)
    for step in 0.5 ** np.arange(3, 52):
        entropy = -chance * np.log(chance) - (1 - chance) * np.log1p(-chance)
        chance = chance + step * np.sign(entropy - target)
    return np.where(target >= math.log(2), 0.5, chance)


def _numbers(given: ArrayLike, name: str) -> Floats:
    try:
        return np.atleast_1d(np.ma.filled(np.ma.asarray(given, dtype=float), np.nan))
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold numbers: {error}.") from None


def _beside(given: ArrayLike, name: str, outcomes: Floats) -> Floats:
    numbers = _numbers(given, name)
    if numbers.shape not in ((1,), outcomes.shape):
        raise DataError(
            f"{name} has the shape {numbers.shape} and y has {outcomes.shape}. Give one number for each "
            "outcome, or one for all."
        )
    return np.broadcast_to(numbers, outcomes.shape)


def _require(values: Floats, valid: ArrayLike, name: str, rule: str) -> None:
    if not np.all(valid):
        place = np.argwhere(np.logical_not(valid))[0].tolist()
        raise DataError(f"{name}{place} is {values[tuple(place)]:g}, but must be {rule}.")
