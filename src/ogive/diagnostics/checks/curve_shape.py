"""Does each item follow the curve that the model gives it?"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.diagnostics.checks.finding import (
    Fault,
    Finding,
    Step,
    graded,
    leave_out,
    literal,
    p_phrase,
    untested,
)
from ogive.display.text import counted, listing
from ogive.estimation.climbing.scarcity import well_answered
from ogive.estimation.specifying.anchoring import anchors_among

if TYPE_CHECKING:
    import pandas as pd

    from ogive.estimation.result import Fit

TITLE = "Curve shape"
RULE = (
    "Each item has a test of fit, S-X2 (Orlando & Thissen, 2000) where the data allow, adjusted for the "
    "number of items. Its effect size is the RMSD between the observed curve and the model's, less "
    "sampling error. Caution at p < .01 with an RMSD of .02; violated at p < .001 with an RMSD of .05."
)
_CAUTION, _VIOLATED = 0.02, 0.05
"""Low, because on a short test the RMSD shows only part of a bend: the trait is measured too roughly."""
_MANY = 0.2
"""Where this share of the items misfit, the model is at fault more than they are."""
_BINARY_MODELS = ("rasch", "2pl", "3pl", "lpe", "4pl")


def judge(fit: Fit, table: pd.DataFrame | str, design_effect: float) -> Finding:
    from scipy.special import chdtrc

    if isinstance(table, str):
        return untested(TITLE, RULE, table)
    p: Any = table["p_adjusted"]
    if fit.estimation.sampling is not None and p.isna().all():
        p = chdtrc(table["df"].where(table["df"] > 0), table["s_x2"] / design_effect)
        p = np.minimum(p * p.count(), 1)
    items = table.assign(p=p).dropna(subset=["p", "rmsd"]).sort_values("rmsd", ascending=False)
    calibrated = sum(len(each.items) for each in fit.model.sets)
    evidence_by_item = items[["p", "rmsd_corrected"]].to_numpy()
    grades = [graded(chance, size, _CAUTION, _VIOLATED) for chance, size in evidence_by_item]
    misfits = items[np.array([grade != "ok" for grade in grades], dtype=bool)]
    if misfits.empty and 2 * len(items) < well_answered(fit.model).sum():
        reason = f"Only {len(items):,} of {counted(calibrated, 'item')} can be tested."
        return untested(TITLE, RULE, " ".join([reason, *table.attrs["notes"]]))

    worst = (misfits if len(misfits) else items).iloc[0]
    tested = counted(len(items), "item") + (f" tested, of {calibrated:,}" if len(items) < calibrated else "")
    evidence = (
        f"Misfit in {len(misfits):,} of {tested}{f' ({listing(misfits.index)})' if len(misfits) else ''}. "
        f"The {'worst' if len(misfits) else 'farthest from its curve'} is {worst.name}, with an RMSD of "
        f"{worst['rmsd']:.3f} ({worst['rmsd_corrected']:.3f} less sampling error), "
        f"adjusted {p_phrase(worst['p'], design_effect)}."
    )
    numbers = {"n_tested": len(items), "n_misfitting": len(misfits), **worst[["rmsd", "rmsd_corrected", "p"]]}
    step = leave_out("Report these items, and see whether the conclusions change without them", misfits.index)
    if len(misfits) > max(2, _MANY * len(items)):
        step = _other_models(fit) or step
    if held := [name for name in anchors_among(fit.data, fit.arguments["anchors"]) if name in misfits.index]:
        step = Step(
            f"Anchors that misfit ({listing(held)}) may have drifted, which moves the scale. Fit without "
            "anchors, and then link, which leaves out any that drifted",
            'ogive.link(fit.refit(anchors=None), fit.arguments["anchors"])',
            "analyze",
            {"anchors": None},
        )
    return Finding.of(
        TITLE,
        "violated" if "violated" in grades else "caution" if len(misfits) else "ok",
        evidence,
        RULE,
        step,
        f"misfit in {len(misfits):,} of {tested}",
        numbers,
        (Fault(name, "off the model's curve", "try the analysis without") for name in misfits.index),
    )


def _other_models(fit: Fit) -> Step | None:
    """None for options without an order, whose curves are as free as any."""
    families = [each.family for each in fit.model.sets]
    # A fit lends the others its arguments, which must not be lost where they set the scale.
    given = "fit" if fit.model.has_versions or fit.arguments["anchors"] is not None else "fit.data"
    if all(family.n_categories == 2 for family in families):
        call = f"ogive.choose_model({given}, {literal(_BINARY_MODELS)})"
        text = "So many suggest another model, perhaps one with asymptotes or asymmetric curves"
        return Step(text, call, "compare", {"models": _BINARY_MODELS})
    if all(family.ordered for family in families):
        return Step("So many suggest another model", f"ogive.choose_model({given})", "compare")
    return None
