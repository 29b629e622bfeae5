"""Results as CSV and JSON that other programs can read safely."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive import __version__
from ogive.data.labels import guard_formula
from ogive.diagnostics.checks.finding import FIELDS
from ogive.reporting.forms import source_of

if TYPE_CHECKING:
    from ogive.diagnostics.checks.result import Checks
    from ogive.diagnostics.sensitivity import Sensitivity
    from ogive.estimation.result import Fit
    from ogive.reporting.summary import Summary


def csv_text(frame: pd.DataFrame) -> str:
    """`frame` and its index as CSV in which no cell is a spreadsheet formula."""
    table = _flat(frame)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].map(_guarded, na_action="ignore").to_numpy())
    return table.to_csv(index=False, header=[guard_formula(str(name)) for name in table], lineterminator="\n")


def json_text(record: object) -> str:
    """Strict JSON. A frame is a list of rows, NaN is null, and infinities are "Infinity" and "-Infinity"."""
    return json.dumps(_plain(record), indent=2, allow_nan=False, default=str) + "\n"


def fit_record(fit: Fit) -> dict[str, Any]:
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
        "notes": fit.notes,
        "items": fit.items,
    }


def summary_record(summary: Summary) -> dict[str, Any]:
    record = fit_record(summary.fit)
    items = record.pop("items")
    decisions = summary.classification
    names = "accuracy", "consistency", "kappa", "cuts"
    return record | {
        "reliability": summary.reliability,
        "peak_information": summary.peak,
        "standard_errors": summary.precision,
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


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The index as the first column."""
    named = frame.rename_axis("id") if frame.index.names == [None] else frame
    return named.reset_index(allow_duplicates=True)


def _guarded(value: object) -> str:
    return guard_formula(str(value))


def _plain(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        value = _flat(value).to_dict("records")
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return None if value is pd.NA else value
