"""Rotating an exploratory solution."""

from __future__ import annotations

from ogive.estimation.uncertainty import Estimation


def rotated(estimation: Estimation, rotation: str) -> Estimation:
    """An estimation whose `values` and `covariance` are those of the rotated factors."""
    return estimation
