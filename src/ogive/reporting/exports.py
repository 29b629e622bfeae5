"""Results as CSV and JSON that other programs can read safely."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive import __version__
from ogive.data.writing import flat
from ogive.diagnostics.checks.finding import FIELDS
from ogive.estimation.conditional.result import ConditionalFit
from ogive.estimation.factors.result import FactorFit
from ogive.estimation.skills.result import SkillFit
from ogive.model.bifactor import bifactor_indices
from ogive.model.factors import is_bifactor
from ogive.reporting.forms import source_of

if TYPE_CHECKING:
    from ogive.diagnostics.checks.result import Checks
    from ogive.diagnostics.sensitivity import Sensitivity
    from ogive.estimation.result import Fit
    from ogive.reporting.summary import Summary

MODEL_TABLES = (
    *("loadings", "factor_correlation", "bifactor_indices", "skills", "patterns"),
    *("coefficients", "variances", "cluster_scores"),
)


def json_text(record: object) -> str:
    """Strict JSON. A frame is a list of rows, NaN is null, and infinities are "Infinity" and "-Infinity"."""
    return json.dumps(_plain(record), indent=2, allow_nan=False, default=str) + "\n"


def model_tables(fit: Fit) -> dict[str, pd.DataFrame]:
    """The estimates beside the items', by their names in `MODEL_TABLES`."""
    if isinstance(fit, SkillFit):
        return {"skills": fit.skills, "patterns": fit.patterns}
    if isinstance(fit, FactorFit):
        if is_bifactor(fit.model.sets, fit.model.trait):
            return {"loadings": fit.loadings(), "bifactor_indices": bifactor_indices(fit)}
        return {"loadings": fit.loadings(), "factor_correlation": fit.factor_correlation}
    if not isinstance(fit, ConditionalFit):
        return {}
    tables = {"coefficients": fit.coefficients, "variances": fit.variances}
    if "clusters" in tables["variances"].index:
        tables["cluster_scores"] = fit.cluster_scores
    return {name: table for name, table in tables.items() if len(table)}


def fit_record(fit: Fit) -> dict[str, Any]:
    more: dict[str, Any] = model_tables(fit)
    if isinstance(fit, FactorFit):
        more |= {"integration": fit.integration, "integration_error": fit.integration_error}
    if isinstance(fit, ConditionalFit) and "cluster_scores" in more:
        more |= {"icc": fit.icc, "icc_interval": fit.icc_interval()}
    return {
        "ogive": __version__,
        "model": fit.title,
        "metric": fit.model.metric,
        "method": fit.method,
        "priors": fit.priors,
        "converged": fit.converged,
        "passes": fit.passes,
        "n_persons": fit.n_persons,
        "n_items": len(set(source_of(fit.model).values())),
        "n_params": fit.n_params,
        "loglik": fit.loglik,
        "aic": fit.aic,
        "bic": fit.bic,
        "latent": fit.latent,
        **more,
        "notes": fit.notes,
        "items": fit.items,
    }


def summary_record(summary: Summary) -> dict[str, Any]:
    record = fit_record(summary.fit)
    items = record.pop("items")
    record["notes"] = [*summary.sample_notes, *record["notes"]]
    decisions = summary.classification
    names = "accuracy", "consistency", "kappa", "cuts"
    return record | {
        **summary.record,
        "attention": [{"reason": reason, "items": names} for reason, names in summary.attention.items()],
        **checks_record(summary.checks),
        **(
            {}
            if decisions is None
            else {"classification": {name: getattr(decisions, name) for name in names}}
        ),
        **({} if summary.groups is None else {"groups": summary.groups.record}),
        "items": items,
    }


def checks_record(checks: Checks) -> dict[str, Any]:
    findings = {name: {field: each[field] for field in FIELDS} for name, each in checks.items()}
    return {"findings": findings, "flagged": checks.flagged}


def sensitivity_record(result: Sensitivity) -> dict[str, Any]:
    names = "without", "changed", "conclusion", "score_correlation", "figures", "verdicts", "estimates"
    return {name: result[name] for name in names}


def _plain(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        value = flat(value).to_dict("records")
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return None if value is pd.NA else value
