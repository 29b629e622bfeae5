"""How each Python package is called. `peers.R` does the same for the R packages.

A contender does its imports when it is made. It has `fit(responses, model)`, `estimates(fit)` (the
arguments of `truth.Parameters`), and a method `task(fit, responses)` for each other task that it can do.
"""

import importlib
import pkgutil
from types import MappingProxyType

import numpy as np


class Ogive:
    package = "ogive"
    models = None  # all of them

    def __init__(self, task):
        self.ogive = importlib.import_module("ogive")
        # Modules load lazily, and the first call is to be timed without them.
        for module in pkgutil.walk_packages(self.ogive.__path__, "ogive."):
            if not module.name.startswith(("ogive.cli", "ogive.__main__")):
                importlib.import_module(module.name)
        if task != "fit":
            for name in ("pandas", "scipy.linalg", "scipy.special"):
                importlib.import_module(name)

    def fit(self, responses, model):
        return self.ogive.fit(responses, model)

    def estimates(self, fit):
        items = fit.model.items
        columns = {name: items[name] for name in ("a", "c", "u") if name in items}
        return {**columns, "b": items.filter(regex=r"^b\d*$"), "sd": fit.latent["sd"].iloc[0]}

    def standard_errors(self, fit, responses):
        return fit.items

    def ml_scores(self, fit, responses):
        return self.ogive.score(fit, method="ml")

    def wle_scores(self, fit, responses):
        return self.ogive.score(fit, method="wle")

    def whole_analysis(self, fit, responses):
        ogive = self.ogive
        fit = ogive.fit(responses, "2pl")
        fit_statistics = ogive.m2(fit), ogive.item_fit(fit), ogive.local_dependence(fit)
        return fit.items, fit_statistics, ogive.score(fit), ogive.score(fit, method="ml")

    def cross_validation(self, fit, responses):
        return self.ogive.cross_validate(responses, ["2pl"], folds=4)

    def classical(self, fit, responses):
        return self.ogive.classical(responses).items

    def polychoric(self, fit, responses):
        return self.ogive.tetrachoric(responses)

    def parallel_analysis(self, fit, responses):
        return self.ogive.parallel_analysis(responses)


class Theta:
    package = "theta-irt"
    # Its 1PL, with one free slope, is the Rasch model on another scale.
    models = MappingProxyType({"rasch": "1PL", "2pl": "2PL", "3pl": "3PL", "4pl": "4PL"})

    def __init__(self, task):
        self.theta = importlib.import_module("theta")

    def fit(self, responses, model):
        return self.theta.fit(responses, self.models[model])

    def estimates(self, fit):
        return {"a": fit.a, "b": fit.b, "c": fit.c, "u": fit.d}

    def standard_errors(self, fit, responses):
        return fit.standard_errors(responses)

    def ml_scores(self, fit, responses):
        # JAX may return before it has finished; converting waits for the result.
        return [np.asarray(column) for column in fit.score(responses, method="ML")]


class PyMirt:
    package = "mirt"
    # Its 1PL fixes the trait's SD as well as the slopes: the nearest that it has to the Rasch model.
    models = MappingProxyType({"rasch": "1PL", "2pl": "2PL", "3pl": "3PL", "4pl": "4PL", "graded": "GRM"})

    def __init__(self, task):
        self.mirt = importlib.import_module("mirt")

    def fit(self, responses, model):
        # The one departure from its defaults: no other contender's fit includes standard errors.
        return self.mirt.fit_mirt(responses, self.models[model], compute_standard_errors=False)

    def estimates(self, fit):
        names = {"discrimination": "a", "difficulty": "b", "thresholds": "b", "guessing": "c", "upper": "u"}
        return {names[name]: values for name, values in fit.model.parameters.items()}

    def standard_errors(self, fit, responses):
        # What fit_mirt runs for its default standard errors.
        from mirt.estimation.quadrature import GaussHermiteQuadrature
        from mirt.estimation.standard_errors import estimate_covariance

        grid = GaussHermiteQuadrature(n_points=21, n_dimensions=1)
        return estimate_covariance(fit.model, responses, grid, grid.weights, "oakes")

    def ml_scores(self, fit, responses):
        return self.mirt.fscores(fit, responses, method="ML")

    def wle_scores(self, fit, responses):
        return self.mirt.fscores(fit, responses, method="WLE")

    def whole_analysis(self, fit, responses):
        mirt = self.mirt
        fit = mirt.fit_mirt(responses, "2PL")
        eap, ml = (mirt.fscores(fit, responses, method=method) for method in ("EAP", "ML"))
        q3 = mirt.Q3(fit.model, responses, eap.theta)
        return mirt.compute_m2(fit, responses), mirt.itemfit(fit, responses, ["S_X2"]), q3, ml

    def cross_validation(self, fit, responses):
        # It holds out persons, not single responses: as many refits, each to as many responses.
        return self.mirt.cross_validate("2PL", responses, self.mirt.KFold(4, random_state=0))


CONTENDERS = {"ogive": Ogive, "theta-irt": Theta, "PyPI mirt": PyMirt}
