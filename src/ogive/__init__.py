"""Item response theory, from a file of answers to a checked result.

Names load on first use, so that `import ogive` and `ogive --help` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ogive.errors import ConvergenceWarning, DataError, DataWarning, ModelError, OgiveError, OgiveWarning

if TYPE_CHECKING:
    from ogive import plot as plot
    from ogive.data.examples import example as example
    from ogive.data.reading import read as read
    from ogive.data.reading import testlets as testlets
    from ogive.data.responses import Responses as Responses
    from ogive.data.stacking import stack as stack
    from ogive.design.adaptive.exposure import ExposureCap as ExposureCap
    from ogive.design.adaptive.session import AdaptiveTest as AdaptiveTest
    from ogive.design.adaptive.simulation import simulate_adaptive as simulate_adaptive
    from ogive.design.planning.planning import plan as plan
    from ogive.design.short.assembly import short_form as short_form
    from ogive.design.survey.surveying import survey as survey
    from ogive.diagnostics.answers.item_fit import item_fit as item_fit
    from ogive.diagnostics.answers.item_fit import observed_expected as observed_expected
    from ogive.diagnostics.answers.person_fit import person_fit as person_fit
    from ogive.diagnostics.checks.checking import check as check
    from ogive.diagnostics.choice.asymptotes import asymptote_evidence as asymptote_evidence
    from ogive.diagnostics.choice.choosing import choose_model as choose_model
    from ogive.diagnostics.choice.prediction import cross_validate as cross_validate
    from ogive.diagnostics.choice.vigorish import imv as imv
    from ogive.diagnostics.classical import classical as classical
    from ogive.diagnostics.design import design_effects as design_effects
    from ogive.diagnostics.factors.dimensions import parallel_analysis as parallel_analysis
    from ogive.diagnostics.factors.polychoric import tetrachoric as tetrachoric
    from ogive.diagnostics.pairwise.dependence import local_dependence as local_dependence
    from ogive.diagnostics.pairwise.overall import m2 as m2
    from ogive.diagnostics.screen import screen as screen
    from ogive.diagnostics.sensitivity import sensitivity as sensitivity
    from ogive.diagnostics.wrong_labels import wrong_labels as wrong_labels
    from ogive.estimation.comparison import compare as compare
    from ogive.estimation.factors.counting import compare_factors as compare_factors
    from ogive.estimation.factors.structure import Bifactor as Bifactor
    from ogive.estimation.fitting import fit as fit
    from ogive.estimation.result import Fit as Fit
    from ogive.families.custom import custom_family as custom_family
    from ogive.families.priors import Beta as Beta
    from ogive.families.priors import LogNormal as LogNormal
    from ogive.families.priors import Normal as Normal
    from ogive.groups.dif.analysis import dif as dif
    from ogive.groups.dif.analysis import dif_analysis as dif_analysis
    from ogive.groups.invariance import invariance as invariance
    from ogive.groups.linking.bank import bank as bank
    from ogive.groups.linking.equating import equate as equate
    from ogive.groups.linking.link import link as link
    from ogive.groups.linking.stability import stability as stability
    from ogive.model.bifactor import bifactor_indices as bifactor_indices
    from ogive.model.model import Model as Model
    from ogive.model.simulation import simulate as simulate
    from ogive.model.storage import load as load
    from ogive.reporting.report import apa as apa
    from ogive.reporting.report import report as report
    from ogive.scoring.conversion import score_table as score_table
    from ogive.scoring.cuts import classification as classification
    from ogive.scoring.differences import difference as difference
    from ogive.scoring.plausible import plausible_values as plausible_values
    from ogive.scoring.scores import empirical_reliability as empirical_reliability
    from ogive.scoring.scores import score as score

__version__ = "0.1.0"

_HOMES = {
    "example": "data.examples",
    "read": "data.reading",
    "testlets": "data.reading",
    "Responses": "data.responses",
    "stack": "data.stacking",
    "ExposureCap": "design.adaptive.exposure",
    "AdaptiveTest": "design.adaptive.session",
    "simulate_adaptive": "design.adaptive.simulation",
    "survey": "design.survey.surveying",
    "invariance": "groups.invariance",
    "asymptote_evidence": "diagnostics.choice.asymptotes",
    "choose_model": "diagnostics.choice.choosing",
    "cross_validate": "diagnostics.choice.prediction",
    "imv": "diagnostics.choice.vigorish",
    "classical": "diagnostics.classical",
    "screen": "diagnostics.screen",
    "design_effects": "diagnostics.design",
    "parallel_analysis": "diagnostics.factors.dimensions",
    "tetrachoric": "diagnostics.factors.polychoric",
    "local_dependence": "diagnostics.pairwise.dependence",
    "m2": "diagnostics.pairwise.overall",
    "item_fit": "diagnostics.answers.item_fit",
    "observed_expected": "diagnostics.answers.item_fit",
    "person_fit": "diagnostics.answers.person_fit",
    "check": "diagnostics.checks.checking",
    "sensitivity": "diagnostics.sensitivity",
    "wrong_labels": "diagnostics.wrong_labels",
    "compare": "estimation.comparison",
    "compare_factors": "estimation.factors.counting",
    "Bifactor": "estimation.factors.structure",
    "fit": "estimation.fitting",
    "Fit": "estimation.result",
    "custom_family": "families.custom",
    "Beta": "families.priors",
    "LogNormal": "families.priors",
    "Normal": "families.priors",
    "dif": "groups.dif.analysis",
    "dif_analysis": "groups.dif.analysis",
    "bank": "groups.linking.bank",
    "equate": "groups.linking.equating",
    "link": "groups.linking.link",
    "stability": "groups.linking.stability",
    "plan": "design.planning.planning",
    "short_form": "design.short.assembly",
    "bifactor_indices": "model.bifactor",
    "Model": "model.model",
    "simulate": "model.simulation",
    "load": "model.storage",
    "apa": "reporting.report",
    "report": "reporting.report",
    "empirical_reliability": "scoring.scores",
    "score": "scoring.scores",
    "score_table": "scoring.conversion",
    "classification": "scoring.cuts",
    "difference": "scoring.differences",
    "plausible_values": "scoring.plausible",
}

__all__ = ["ConvergenceWarning", "DataError", "DataWarning", "ModelError", "OgiveError", "OgiveWarning"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("ogive.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"ogive.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*__all__, "plot"])
