"""Which class of model goes with which kind of latent variable."""

from ogive.densities.multinormal import MultiNormal
from ogive.densities.patterns import Patterns
from ogive.model.factors import FactorModel
from ogive.model.model import Model
from ogive.model.parts import Trait
from ogive.model.skills import SkillModel


def model_class(trait: Trait) -> type[Model]:
    if isinstance(trait.density, Patterns):
        return SkillModel
    return FactorModel if isinstance(trait.density, MultiNormal) else Model
