"""What the page's script is given: every curve as a table, so that it needs no family's formula."""

from __future__ import annotations

import math
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.data.responses import Coding
from ogive.densities.grid import Grid
from ogive.diagnostics.answers.item_fit import item_fit, observed_expected
from ogive.display import apa
from ogive.display.document import Text
from ogive.display.html import inline
from ogive.display.text import printable
from ogive.estimation.result import Fit
from ogive.model.model import OK, Model
from ogive.model.parts import ItemSet
from ogive.reporting.forms import anchored, in_form
from ogive.reporting.plot.places import divisions, out_of_order, summable, worth
from ogive.reporting.writers.starts import starts
from ogive.scoring.posterior import scoring_grid

if TYPE_CHECKING:
    import pandas as pd

MOST_ITEMS = 200
_MOST_CELLS = 460_000
"""Of all the tables together: 2.5 MB in the page."""
_DRAWN_STEPS = 80
"""On each side of the centre of a chart."""
_POPULATION_SDS = 6.0


def explorer_data(
    fit: Fit,
    item_statistics: pd.DataFrame | None = None,
    observed: pd.DataFrame | None = None,
    first: Iterable[str] = (),
) -> dict[str, Any]:
    """The explorer's numbers, ready for JSON. They describe items and the trait, and no person.

    `item_statistics` and `observed` are the fit's `item_fit` and `observed_expected`, if they are at hand.
    Of a bank too large for the page, it takes the items named `first` or with a status, and the most
    informative.
    """
    model, held = _one_form(fit.model), set(anchored(fit))
    sets, nodes, drawn = _what_fits(model, _ranked(model, first))
    theta = np.union1d(nodes.theta.round(12), drawn)
    density = model.density(theta)
    shares = density * np.isin(theta, nodes.theta.round(12))
    statistics = item_fit(fit) if item_statistics is None else item_statistics
    observed = observed_expected(fit) if observed is None else observed
    items = sorted(item for each in sets for item in _items(model, each, theta, drawn))
    names = [model.names[position] for position, _ in items]
    points = _points(observed[observed["item"].isin(names)])
    for name, (_, item) in zip(names, items, strict=True):
        item |= {
            "observed": points.get(name, []),
            "fit": ["anchor, held fixed"] * (name in held) + _fit(statistics, name),
        }
    inside = {position for position, _ in items}
    others = [each.take(np.flatnonzero(~np.isin(each.items, list(inside)))) for each in model.sets]
    others = [each for each in others if len(each.items)]
    trait = model.trait
    return {
        "theta": theta.tolist(),
        "drawn": [float(drawn[0]), float(drawn[-1])],
        "drawnSteps": len(drawn) - 1,
        "shares": (shares / shares.sum()).tolist(),
        "density": density.tolist(),
        "mean": float(trait.means[trait.reference]),
        "sd": model.reference_sd,
        "group": printable(str(trait.groups[trait.reference])) if len(trait.groups) > 1 else "",
        "versions": model.has_versions,
        "converged": bool(fit.converged),
        "items": [item for _, item in items],
        "sufficient": all(each.family.sufficient_slopes(each.values) is not None for each in sets),
        "summable": summable(model),
        "calibrated": sum(len(each.items) for each in model.sets),
        "uncalibrated": int(np.isnan(model.slopes[in_form(model)]).sum()),
        "otherInformation": (
            replace(model, sets=tuple(others)).information(theta) if others else np.zeros(len(theta))
        ).tolist(),
    }


def _one_form(model: Model) -> Model:
    """Only the reference group's versions have estimates, under the names that the report's tables use."""
    own = in_form(model)
    sets = (each.take(np.flatnonzero(own[each.items])) for each in model.sets)
    return replace(model, sets=tuple(each for each in sets if len(each.items)))


def _ranked(model: Model, first: Iterable[str]) -> Ints:
    """The calibrated items' positions, in the order of their claim to a place."""
    calibrated = np.flatnonzero(~np.isnan(model.slopes))
    centre = model.trait.means[model.trait.reference]
    information = model.item_information(centre + model.reference_sd * np.linspace(-2, 2, 17)).sum(axis=0)
    best = calibrated[np.argsort(-information[calibrated], kind="stable")].tolist()
    places = {model.names[position]: position for position in best}
    flagged = [places[name] for name in first if name in places]
    flagged += [position for position in best if model.status[position] != OK]
    sound = [position for position in best if model.status[position] == OK]
    # Turn by turn, so that neither kind crowds out the other.
    turns = sorted([*enumerate(dict.fromkeys(flagged)), *enumerate(sound)], key=lambda turn: turn[0])
    return np.array(list(dict.fromkeys(position for _, position in turns)))


def _what_fits(model: Model, ranked: Ints) -> tuple[list[ItemSet], Grid, Floats]:
    """As many items as the page holds, the nodes that integrate their posteriors, and those to draw."""
    trait, count = model.trait, min(len(ranked), MOST_ITEMS)
    mean, sd = trait.values[trait.reference, :2]
    reach = 2 * max(2, round(2 * sd))
    step = reach / _DRAWN_STEPS
    drawn = (round(mean) + step * np.arange(-_DRAWN_STEPS, _DRAWN_STEPS + 1)).round(12)
    while True:
        sets = [each.take(np.flatnonzero(np.isin(each.items, ranked[:count]))) for each in model.sets]
        sets = [each for each in sets if len(each.items)]
        nodes = trait.density.own_grid
        if nodes is None:
            needed = scoring_grid(sets, trait, count)
            low, high = mean + _POPULATION_SDS * sd * np.array([-1, 1])
            spacing = step / math.ceil(step / min(needed.spacing, sd / 8))
            nodes = Grid(min(needed.low, low), max(needed.high, high), spacing)
        rows = sum(each.scores.size + len(each.items) for each in sets)
        cells = rows * len(np.union1d(nodes.theta.round(12), drawn))
        if cells <= _MOST_CELLS or count == 1:
            return sets, nodes, drawn
        count = max(1, count * _MOST_CELLS // cells)


def _items(model: Model, each: ItemSet, theta: Floats, drawn: Floats) -> Iterable[tuple[int, dict[str, Any]]]:
    """Each item's position in the model, and its description."""
    family = each.family
    logs, information = family.log_table(each.values, theta[:, None]), family.information(each.values, theta)
    slopes, density = family.slopes(each.values), model.density(drawn)
    places = divisions(each, model.trait)
    located = model.locations_meaningful[each.items] | (not family.ordered)
    disordered = out_of_order(places, slopes) & family.ordered
    extremes = np.lexsort([each.option_slopes, worth(each)])[:, [0, -1]]
    weights = family.sufficient_slopes(each.values)
    weights = slopes * each.points.T if weights is None else np.vstack([np.zeros(len(slopes)), weights])
    for row, position in enumerate(each.items.tolist()):
        name, scores = model.names[position], each.scores[row].tolist()
        labels = [_label(model.codings[position], score) for score in scores]
        halves = list(starts(each.take(np.array([row])), labels, drawn, density))
        for half in halves:
            if "fitted" in half:
                half["fitted"] = {kind: _packed(table) for kind, table in half["fitted"].items()}
        marks = np.flatnonzero(
            np.isfinite(places[row]) & located[row] & (family.ordered or each.keyed is not None)
        )
        yield (
            position,
            {
                "name": printable(name),
                "wording": printable(model.wording.get(name, "")),
                "status": "" if model.status[position] == OK else printable(model.status[position]),
                "scores": scores,
                "points": each.points[row].tolist(),
                "ordered": family.ordered,
                "keyed": each.keyed is not None,
                "extremes": extremes[row].tolist(),
                "labels": labels,
                "logChances": [_packed(table) for table in logs[:, row]],
                "information": _packed(information[row]),
                "weights": weights[:, row].tolist(),
                "starts": halves,
                "marks": [[places[row, score], int(score), bool(disordered[row, score])] for score in marks],
                "located": bool(located[row]),
            },
        )


def _packed(values: Floats) -> str:
    """Single precision keeps a score within 1 in 10^6, in a third of the space that decimals would take."""
    return b64encode(values.astype("<f4").tobytes()).decode()


def _label(coding: Coding, score: int) -> str:
    """The answer that earns `score`, as the data have it, or the score itself where several answers do."""
    labels = coding.labels_of(score)
    return printable(str(labels[0])) if len(labels) == 1 else f"score {score}"


def _points(observed: pd.DataFrame) -> dict[str, list[list[float]]]:
    """For each item, rows of score, theta, the observed share, its interval, and the expected share."""
    points: dict[str, list[list[float]]] = {}
    rows = (
        observed[["score", "theta", "observed", "lower", "upper", "expected"]].to_numpy(dtype=float).round(4)
    )
    for name, row in zip(observed["item"], rows.tolist(), strict=True):
        if all(map(math.isfinite, row)):
            points.setdefault(name, []).append(row)
    return points


def _fit(statistics: pd.DataFrame, name: str) -> list[str]:
    """Each fit statistic that the item has, as HTML in APA style."""
    row: Any = statistics.loc[name]
    by_totals = statistics.attrs["statistic"] == "S-X2"
    test = "rest-score " * (not by_totals), apa.symbol("S-X" if by_totals else "X", superscript="2")
    found: Sequence[tuple[float, Text]] = [
        (row["s_x2"], apa.statistic(test, row["s_x2"], row["df"], row["p"])),
        (row["p_adjusted"], ("Holm-adjusted ", apa.p(row["p_adjusted"]))),
        (row["infit"], apa.equals("infit", apa.number(row["infit"]))),
        (row["outfit"], apa.equals("outfit", apa.number(row["outfit"]))),
        (row["rmsd"], apa.equals("RMSD", apa.bounded(row["rmsd"], 3))),
    ]
    return [inline(text) for value, text in found if math.isfinite(value)]
