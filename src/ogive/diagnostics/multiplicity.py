"""Adjusting p values for the number of tests."""

import numpy as np

from ogive.arrays import Floats


def holm(p: Floats) -> Floats:
    """Holm's (1979) adjusted p values, which bound the chance of any false alarm. NaN counts as no test."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def false_discovery(p: Floats) -> Floats:
    """Benjamini and Hochberg's (1995) adjusted p values. NaN counts as no test."""
    order = np.argsort(p)[: np.isfinite(p).sum()][::-1]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate(p[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted
