"""Is the trait spread like a bell curve?"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ogive.diagnostics.checks.finding import Finding, Step, Verdict, graded, p_phrase, untested
from ogive.errors import ModelError, OgiveError
from ogive.estimation.shapes import too_thin
from ogive.model import curves

if TYPE_CHECKING:
    from ogive.estimation.result import Fit

TITLE = "Normal trait"
RULE = (
    "The model is refitted with a Ramsay curve for the trait (Woods & Thissen, 2006). The distance is the "
    "largest gap between its distribution function and the normal one. Caution at p < .01 with a distance of "
    ".04; violated at p < .001 with a distance of .08, unless a normal trait and item curves with "
    "asymptotes explain the departure with a lower AIC."
)
_CAUTION, _VIOLATED = 0.04, 0.08
_ESTIMATE_SHAPE = Step(
    "Estimate the shape, which matters most for extreme items and scores",
    'fit.refit(density="ramsay")',
    "analyze",
    {"density": "ramsay"},
)


def with_shape(fit: Fit) -> Fit:
    """The fit with the trait's shape estimated, which may be `fit` itself."""
    if reason := too_thin(fit.data.tally):
        raise ModelError(reason)
    if fit.model.conditioning is not None:
        raise ModelError(
            "The shape cannot be estimated beside covariates or levels. Check a fit without them."
        )
    if fit.lost_groups:
        raise ModelError("The persons in some group are too few or too alike to show a shape of the trait.")
    return fit if fit.model.trait.density.shape_names else fit.refit(density="ramsay")


def judge(fit: Fit, shaped: Fit | str, design_effect: float) -> Finding:
    if isinstance(shaped, str):
        return untested(TITLE, RULE, shaped)
    if not shaped.converged:
        return untested(TITLE, RULE, "The fit with a free shape did not converge.")
    verdict, numbers = _departure(shaped, design_effect)
    skewness, distance = numbers["skewness"], numbers["distance"]
    evidence = (
        f"The estimated shape has skewness {skewness:z.2f}, excess kurtosis {numbers['kurtosis']:z.2f} and a "
        f"distance of {distance:.3f} from the normal; chi-square({numbers['df']}) = {numbers['chi2']:.2f}, "
        f"{p_phrase(numbers['p'], design_effect)}."
    )
    brief = f"skewness {skewness:z.2f}, distance {distance:.3f}"
    step = _ESTIMATE_SHAPE
    if shaped is fit:
        verdict, brief = "ok", "not assumed: the shape is estimated"
        evidence = f"This fit estimates the trait's shape and does not assume it. {evidence}"
    elif verdict != "ok" and (rival := _rival(shaped, skewness, design_effect)):
        verdict, brief = "caution", f"{brief}; or the curves need asymptotes"
        evidence += (
            f" Under the {rival.upper()} the departure vanishes and the AIC is lower, so the item curves "
            "may be at fault in place of the trait."
        )
        step = Step(
            "If persons can guess or slip, allow for that; otherwise estimate the shape with a Ramsay curve",
            f'fit.refit(model="{rival}")',
            "analyze",
            {"model": rival},
        )
    return Finding.of(TITLE, verdict, evidence, RULE, step, brief, numbers)


def _departure(shaped: Fit, design_effect: float) -> tuple[Verdict, dict[str, float]]:
    """With groups, the distance is their mean by size, and the moments are the reference group's."""
    from scipy.special import chdtrc, ndtr

    trait, test = shaped.model.trait, shaped.shape_test
    theta, shares = curves.population(trait)
    edges = (theta + (theta[1] - theta[0]) / 2 - trait.means[:, None]) / trait.sds[:, None]
    gaps = np.abs(shares.cumsum(axis=1) - ndtr(edges)).max(axis=1)
    distance = float(np.average(gaps, weights=shaped.estimation.solution.point.counts[-1][0].sum(axis=1)))
    chi2 = test["chi2"] / design_effect
    p = float(chdtrc(test["df"], chi2))
    moments = {name: float(each[trait.reference]) for name, each in curves.shape_moments(trait).items()}
    numbers = {"distance": distance, **moments, "chi2": chi2, "df": test["df"], "p": p}
    return graded(p, distance, _CAUTION, _VIOLATED), numbers


def _rival(shaped: Fit, skewness: float, design_effect: float) -> str | None:
    """The model that explains the departure better, if any. A floor mimics a right skew, a ceiling a left.

    Asymptotes absorb a true skew too, but spend more parameters on it, so the AIC must favour them.
    """
    name, asymptote = ("3pl", "c") if skewness > 0 else ("4pl", "u")
    families = [each.family for each in shaped.model.sets]
    if all(family.n_categories == 2 and asymptote not in family.extras for family in families):
        with suppress(OgiveError):
            rival = shaped.refit(model=name, priors="auto")
            as_normal = rival.aic + rival.shape_test["chi2"] - 2 * rival.shape_test["df"]
            if rival.converged and as_normal < shaped.aic and _departure(rival, design_effect)[0] == "ok":
                return name
    return None
