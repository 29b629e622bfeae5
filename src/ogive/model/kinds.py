"""Which class of model goes with which kind of latent variable."""

from ogive.densities.multinormal import MultiNormal
from ogive.model.factors import FactorModel
from ogive.model.model import Model
from ogive.model.parts import Trait


def model_class(trait: Trait) -> type[Model]:
    return FactorModel if isinstance(trait.density, MultiNormal) else Model
