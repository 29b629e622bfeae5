"""One table's row. This is what a worker runs."""

from __future__ import annotations

import math
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ogive.data.reading import read
from ogive.data.responses import Responses
from ogive.design.survey.journal import Row
from ogive.design.survey.tables import encodable
from ogive.diagnostics.choice.candidates import Request, requests_for
from ogive.diagnostics.choice.choosing import slope_spread
from ogive.diagnostics.choice.prediction import held_out
from ogive.diagnostics.choice.recommendation import lowest_bic
from ogive.display.doubts import Doubt
from ogive.display.progress import unwatched
from ogive.display.text import distinct
from ogive.errors import DataError, OgiveError, OgiveWarning
from ogive.estimation.fitting import fit
from ogive.estimation.result import Fit
from ogive.families.catalogue import Recipe, recipe_for

FITTED, SKIPPED, FAILED = "fitted", "skipped", "failed"
FOLDS = 4
_BINARY, _ORDERED = ("rasch", "2pl"), ("pcm", "gpcm")
_MEASURES = {"persons": "n_persons", "items": "n_items", "complete": "complete"}


@dataclass(frozen=True)
class Settings:
    """Everything but the table that a row depends on. See `survey`."""

    models: tuple[str | Recipe, ...]
    limits: Mapping[str, float]
    imv: bool
    seed: int
    reading: Mapping[str, Any]
    fitting: Mapping[str, Any]


def measure(source: object, settings: Settings) -> Row:
    """Whatever goes wrong is the row's reason, beside what was found until then."""
    row: Row = {"status": FAILED}
    notes: list[str] = []
    # Warnings are caught for a whole process, so a thread could record another table's.
    alone = threading.current_thread() is threading.main_thread()
    with warnings.catch_warnings(record=alone) as caught, unwatched():
        if alone:
            warnings.simplefilter("always")
        for category in OgiveWarning, DeprecationWarning, ResourceWarning:
            warnings.simplefilter("ignore", category)  # Ours are notes already; the rest are not about data.
        try:
            data = read(source, **settings.reading)
            notes += data.notes
            row |= _size(data)
            if reason := _outside(row, settings.limits):
                row |= {"status": SKIPPED, "reason": reason}
            else:
                row |= {**_estimates(data, settings, notes), "status": FITTED}
        except OgiveError as error:
            row["reason"] = str(error)
        except MemoryError:
            row["reason"] = "There is not enough memory for this table."
        except Exception as error:
            row["reason"] = f"Unexpected {type(error).__name__}: {error}"
    row["notes"] = " ".join(dict.fromkeys([*notes, *(str(each.message) for each in caught or ())]))
    if isinstance(source, Path):
        for name in "reason", "notes":
            row[name] = encodable(row.get(name, "").replace(str(source), source.name))
    return row


def _size(data: Responses) -> Row:
    cells = data.n_persons * len(data.items)
    return {
        "n_persons": data.n_persons,
        "n_items": len(data.items),
        "n_categories": max(len(set(coding.scores)) for coding in data.codings),
        "complete": float(data.tally.sum() / cells) if cells else 0.0,
    }


def _outside(size: Row, limits: Mapping[str, float]) -> str:
    reasons = []
    for option, limit in limits.items():
        end, _, what = option.partition("_")
        value = size[_MEASURES[what]]
        if value < limit if end == "min" else value > limit:
            found = f"{math.floor(1000 * value) / 10:g}%" if what == "complete" else f"{value:,}"
            reasons.append(f"It has {found} {what.replace('complete', 'of its answers')}")
            reasons[-1] += f", and {option} is {limit:,}."
    return " ".join(reasons)


def _fit(data: Responses, request: Request) -> Fit:
    """Slopes from options taken for ratings would pass unnoticed into a summary of many tables."""
    fitted = fit(data, **request)
    for note in fitted.notes:
        if note.startswith(Doubt.NO_ORDER):
            raise DataError(note)
    return fitted


def _estimates(data: Responses, settings: Settings, notes: list[str]) -> Row:
    binary = all(max(coding.scores, default=0) <= 1 for coding in data.codings)
    models = settings.models or (_BINARY if binary else _ORDERED)
    recipes = [recipe_for(model, binary=binary) for model in models]
    requests = requests_for(data, models, settings.fitting)
    fits = dict(zip(distinct(r.name for r in recipes), (_fit(data, each) for each in requests), strict=True))
    for name, each in fits.items():
        for note in each.notes:
            notes.append(note if all(note in other.notes for other in fits.values()) else f"[{name}] {note}")
    bics = {name: float(each.bic) for name, each in fits.items()}
    best = list(bics)[int(lowest_bic(np.array(list(bics.values()))))]
    row: Row = {f"bic_{name}": bic for name, bic in bics.items()}
    row["converged"] = all(each.converged for each in fits.values())
    if others := [bic for name, bic in bics.items() if name != best]:
        row |= {"best": best, "bic_margin": max(min(others) - bics[best], 0.0)}
    if data.weights is not None or data.cluster is not None:
        notes.append("BIC takes persons as a simple random sample, so here it leans toward the larger model.")
    free = (name for name, r in zip(fits, recipes, strict=True) if "a" not in {*r.fixed, *r.tied})
    if (sloped := next(free, None)) is not None:
        spread = slope_spread({sloped: fits[sloped]}).iloc[0]
        row["n_negative"] = int(spread["n_negative"])
        if spread["n_positive"] > 1:
            row |= {name: float(spread[name]) for name in ("sd_log_a", "ratio_90_10")}
    if settings.imv and not np.any(np.count_nonzero(data.tally, axis=1) == 2):
        notes.append("There is no IMV, which is defined for binary items only.")
    elif settings.imv:
        try:
            predicted = held_out(data, [requests[0], requests[-1]], FOLDS, settings.seed)
        except OgiveError as error:
            notes.append(f"There is no IMV. {error}")
        else:
            notes += predicted.notes
            row["imv"] = float(predicted.imv(0, 1).mean()) if predicted.has_imv else None
    return row
