"""Choosing how to sum the factors out."""

from __future__ import annotations

from ogive.arrays import Floats
from ogive.estimation.climbing.parameters import Parameters
from ogive.estimation.estep.indicators import Indicators
from ogive.estimation.factors.adaptive.likelihood import AdaptiveLikelihood
from ogive.estimation.factors.likelihood import FULL, Effort, FactorLikelihood
from ogive.estimation.factors.nested.likelihood import NestedLikelihood
from ogive.model.factors import is_bifactor
from ogive.model.parts import Trait

MOST_SHARED_NODES = 30_000
"""Beyond this a lattice costs more than nodes adapted to each person."""


def likelihood_for(
    indicators: Indicators, trait: Trait, parameters: Parameters, values: Floats, effort: Effort
) -> FactorLikelihood:
    """The integrator that suits the structure, and a test as sharp as `values` make it."""
    if is_bifactor(indicators.sets, trait):
        return NestedLikelihood(indicators, trait, effort)
    if len(trait.density.factors) <= 3:
        shared = FactorLikelihood(indicators, trait, effort)
        # A rough climb is judged by the full one that follows it.
        judged = effort if effort.by_person else FULL
        if shared.lattice(parameters, values, judged).rough_size <= MOST_SHARED_NODES:
            return shared
    return AdaptiveLikelihood(indicators, trait, effort)
