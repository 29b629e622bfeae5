"""Every figure, by name."""

from ogive.reporting.plot.adaptive import adaptive
from ogive.reporting.plot.answers import categories, options
from ogive.reporting.plot.assumptions import residuals, scree
from ogive.reporting.plot.conversion import conversion
from ogive.reporting.plot.estimates import estimates
from ogive.reporting.plot.groups import dif_effects, group_curves, group_expected_score
from ogive.reporting.plot.linking import equating, linking
from ogive.reporting.plot.observed import item_fit
from ogive.reporting.plot.overlays import curves, item_information
from ogive.reporting.plot.persons import score_against_total, trait
from ogive.reporting.plot.planning import plan
from ogive.reporting.plot.short_form import short_form
from ogive.reporting.plot.structure import loadings, mastery
from ogive.reporting.plot.survey import survey
from ogive.reporting.plot.whole_test import expected_score, information
from ogive.reporting.plot.wright import wright_map

__all__ = [
    "adaptive",
    "categories",
    "conversion",
    "curves",
    "dif_effects",
    "equating",
    "estimates",
    "expected_score",
    "group_curves",
    "group_expected_score",
    "information",
    "item_fit",
    "item_information",
    "linking",
    "loadings",
    "mastery",
    "options",
    "plan",
    "residuals",
    "score_against_total",
    "scree",
    "short_form",
    "survey",
    "trait",
    "wright_map",
]
