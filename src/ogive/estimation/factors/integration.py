"""Choosing how to sum the factors out."""

from __future__ import annotations

from ogive.arrays import Floats
from ogive.estimation.factors.likelihood import Effort, FactorLikelihood
from ogive.estimation.indicators import Indicators
from ogive.estimation.parameters import Parameters
from ogive.model.parts import Trait


def likelihood_for(
    indicators: Indicators, trait: Trait, parameters: Parameters, values: Floats, effort: Effort
) -> FactorLikelihood:
    """The integrator that suits the structure, and a test as sharp as `values` make it."""
    return FactorLikelihood(indicators, trait, effort)
