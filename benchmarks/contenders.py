"""How each Python package is called. `peers.R` does the same for the R packages.

A contender does its imports when it is made. It has `fit(responses, model)`, `estimates(fit)` (the
arguments of `truth.log_likelihood`), and a method `task(fit, responses)` for each other task that it can do.
In grouped workloads the second half of the persons is the focal group. `group_fits` fits each group alone,
`linked_fits` also links the two, and `anchor_fit` fits the first half of the items in the reference group.
"""

import importlib
import pkgutil
from types import MappingProxyType

import numpy as np

from benchmarks.workloads import item_models


def rows(**columns):
    """A dict for each item, from a sequence for each parameter."""
    by_item = zip(*map(np.asarray, columns.values()), strict=True)
    return [dict(zip(columns, values, strict=True)) for values in by_item]


def halves(responses):
    return np.split(responses, 2)


def groups(responses):
    return np.arange(len(responses)) * 2 // len(responses)


def old_form(responses):
    return halves(responses)[0][:, : responses.shape[1] // 2]


class Ogive:
    package = "ogive"
    models = None  # all of them
    compiles = False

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
        self.item_models = item_models(model, responses.shape[1])
        if "," in model:
            model = {f"item{number}": name for number, name in enumerate(self.item_models, 1)}
        return self.ogive.fit(responses, model)

    def estimates(self, fit):
        def item(row, model):
            def numbered(letter):
                return row.filter(regex=rf"^{letter}\d+$").to_numpy(float)

            if model == "nominal":
                return {"slopes": [0, *numbered("a")], "intercepts": [0, *numbered("d")]}
            if model in ("gpcm", "pcm", "rsm"):
                return {"a": row["a"], "steps": numbered("b")}
            return {"b": numbered("b"), **row.filter(["a", "b", "c", "u", "s"])}

        found = [row.dropna() for _, row in fit.model.items.iterrows()]
        return {"items": list(map(item, found, self.item_models)), "sd": fit.latent["sd"].iloc[0]}

    def standard_errors(self, fit, responses):
        return fit.items

    def ml_scores(self, fit, responses):
        return self.ogive.score(fit, method="ml")

    def wle_scores(self, fit, responses):
        return self.ogive.score(fit, method="wle")

    def score_table(self, fit, responses):
        return self.ogive.score_table(fit)

    def plausible_values(self, fit, responses):
        return self.ogive.plausible_values(fit, n=10)

    def classification(self, fit, responses):
        result = self.ogive.classification(fit, [0.0])
        return result.persons, result.accuracy, result.consistency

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

    def grouped(self, responses):
        import pandas as pd

        table = pd.DataFrame(np.column_stack([responses, groups(responses).astype(np.int8)]))
        table.columns = [*(f"item{number + 1}" for number in range(responses.shape[1])), "group"]
        return self.ogive.read(table, group="group")

    def two_groups(self, _, responses):
        return self.ogive.fit(self.grouped(responses), "2pl")

    def lr_dif(self, _, responses):
        return self.ogive.dif(self.grouped(responses), purify=False)

    def purified_dif(self, _, responses):
        return self.ogive.dif(self.grouped(responses))

    def wald_dif(self, _, responses):
        return self.ogive.dif(self.grouped(responses), method="wald", purify=False)

    def mantel_haenszel(self, _, responses):
        return self.ogive.dif(self.grouped(responses), method="mh", purify=False)

    def logistic_dif(self, _, responses):
        return self.ogive.dif(self.grouped(responses), method="logistic", purify=False)

    def anchor_fit(self, responses, model):
        return self.fit(old_form(responses), model).model

    def fixed_anchors(self, anchors, responses):
        return self.ogive.fit(halves(responses)[1], "2pl", anchors=anchors)

    def group_fits(self, responses, model):
        # Models without their data, so that linking gives no standard errors, like the peers'.
        return [self.fit(half, model).model for half in halves(responses)]

    def stocking_lord(self, fits, responses):
        return self.ogive.link(fits[1], fits[0], method="stocking-lord")

    def haebara(self, fits, responses):
        return self.ogive.link(fits[1], fits[0], method="haebara")

    def linked_fits(self, responses, model):
        fits = self.group_fits(responses, model)
        return self.stocking_lord(fits, responses), fits[0]

    def true_score_equating(self, fits, responses):
        return self.ogive.equate(*fits, method="true-score")

    def observed_score_equating(self, fits, responses):
        return self.ogive.equate(*fits, method="observed-score")


class Theta:
    package = "theta-irt"
    # Its 1PL, with one free slope, is the Rasch model on another scale.
    models = MappingProxyType({"rasch": "1PL", "2pl": "2PL", "3pl": "3PL", "4pl": "4PL"})
    compiles = True

    def __init__(self, task):
        self.theta = importlib.import_module("theta")

    def fit(self, responses, model):
        return self.theta.fit(responses, self.models[model])

    def estimates(self, fit):
        return {"items": rows(a=fit.a, b=fit.b, c=fit.c, u=fit.d)}

    def standard_errors(self, fit, responses):
        return fit.standard_errors(responses)

    def ml_scores(self, fit, responses):
        # JAX may return before it has finished; converting waits for the result.
        return [np.asarray(column) for column in fit.score(responses, method="ML")]


class PyMirt:
    package = "mirt"
    # Its 1PL, PCM and RSM fix the trait's SD as well as the slopes: the nearest that it has to those models.
    models = MappingProxyType(
        {"rasch": "1PL", "2pl": "2PL", "3pl": "3PL", "4pl": "4PL", "lpe": "5PL"}
        | {"graded": "GRM", "gpcm": "GPCM", "pcm": "PCM", "rsm": "RSM", "nominal": "NRM"}
    )
    compiles = False

    def __init__(self, task):
        self.mirt = importlib.import_module("mirt")

    def fit(self, responses, model):
        # The one departure from its defaults: no other contender's fit includes standard errors.
        mirt, plain, size = self.mirt, {"compute_standard_errors": False}, responses.shape[1]
        # fit_mirt has no name for these two.
        if model == "rsm":
            return mirt.EMEstimator(**plain).fit(
                mirt.RatingScaleModel(size, int(responses.max()) + 1), responses
            )
        if model == "lpe":
            curves = mirt.FiveParameterLogistic(size).set_parameters(guessing=np.zeros(size))
            curves.set_free_parameter_masks(dict.fromkeys(["guessing", "upper"], np.zeros(size, bool)))
            return mirt.EMEstimator(**plain).fit(curves, responses, start="model")
        return mirt.fit_mirt(responses, [self.models[name] for name in item_models(model, size)], **plain)

    def estimates(self, fit):
        model, found = fit.model, fit.model.parameters
        if model.model_name == "RSM":
            steps = np.add.outer(found["difficulty"], found["thresholds"])
            return {"items": rows(a=np.ones(len(steps)), steps=steps)}
        names = {"discrimination": "a", "difficulty": "b", "thresholds": "b"}
        names |= {"guessing": "c", "upper": "u", "asymmetry": "s"}
        # In a mixed test the family comes first, as in "GRM.thresholds".
        items = [model.get_item_parameters(item) for item in range(model.n_items)]
        items = [{name.split(".")[-1]: value for name, value in item.items()} for item in items]
        return {"items": [{names.get(name, name): value for name, value in item.items()} for item in items]}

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

    def score_table(self, fit, responses):
        from mirt.scoring import eapsum_table

        return eapsum_table(fit)

    def plausible_values(self, fit, responses):
        return self.mirt.generate_plausible_values(fit, responses, n_plausible=10, seed=0)

    def classification(self, fit, responses):
        # Each person's probability alone: it has no accuracy or consistency.
        return self.mirt.ability_posterior(fit, responses).classification_probabilities(0.0)

    def whole_analysis(self, fit, responses):
        mirt = self.mirt
        fit = mirt.fit_mirt(responses, "2PL")
        eap, ml = (mirt.fscores(fit, responses, method=method) for method in ("EAP", "ML"))
        q3 = mirt.Q3(fit.model, responses, eap.theta)
        return mirt.compute_m2(fit, responses), mirt.itemfit(fit, responses, ["S_X2"]), q3, ml

    def cross_validation(self, fit, responses):
        # It holds out persons, not single responses: as many refits, each to as many responses.
        return self.mirt.cross_validate("2PL", responses, self.mirt.KFold(4, random_state=0))

    def two_groups(self, _, responses):
        return self.mirt.fit_multigroup(responses, groups(responses), "2PL", invariance="scalar")

    def lr_dif(self, _, responses):
        return self.mirt.multigroup_dif(responses, groups(responses), scheme="drop")

    def purified_dif(self, _, responses):
        return self.mirt.multigroup_dif(
            responses, groups(responses), scheme="drop_sequential", p_adjust="fdr_bh"
        )

    def wald_dif(self, _, responses):
        # It links separate fits, and leaves out covariances and the linking's error: a smaller job.
        return self.mirt.dif(responses, groups(responses), method="wald")

    def mantel_haenszel(self, _, responses):
        from mirt.utils import mantel_haenszel

        # It matches on five bands of the total, a smaller job.
        group, totals = groups(responses), responses.sum(axis=1)
        return [mantel_haenszel(responses, group, totals, item) for item in range(responses.shape[1])]

    def anchor_fit(self, responses, model):
        return self.fit(old_form(responses), model).model

    def fixed_anchors(self, anchors, responses):
        model, held = self.mirt.TwoParameterLogistic(responses.shape[1]), list(range(anchors.n_items))
        return self.mirt.fixed_item_calibration(
            halves(responses)[1], model, held, anchors, compute_standard_errors=False
        )

    def group_fits(self, responses, model):
        return [self.fit(half, model).model for half in halves(responses)]

    def stocking_lord(self, fits, responses):
        return self.mirt.link(*fits, *[list(range(responses.shape[1]))] * 2, method="stocking_lord")

    def haebara(self, fits, responses):
        return self.mirt.link(*fits, *[list(range(responses.shape[1]))] * 2, method="haebara")

    def linked_fits(self, responses, model):
        fits = self.group_fits(responses, model)
        return *fits, self.stocking_lord(fits, responses)

    def true_score_equating(self, fits, responses):
        return self.mirt.true_score_equating(*fits)

    def observed_score_equating(self, fits, responses):
        return self.mirt.observed_score_equating(*fits[:2], linking_result=fits[2])


CONTENDERS = {"ogive": Ogive, "theta-irt": Theta, "PyPI mirt": PyMirt}
