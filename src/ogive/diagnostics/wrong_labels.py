"""`wrong_labels`: the items on which abler respondents do worse, with the evidence for each."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection.screening import REVERSED
from ogive.errors import ModelError
from ogive.estimation.result import Fit, require_fit
from ogive.model.model import model_of
from ogive.model.parts import ItemSet
from ogive.model.tables import item_index
from ogive.scoring.scores import score

if TYPE_CHECKING:
    import pandas as pd

FALSE_DISCOVERIES = 0.05
"""The share of the items called likely whose true slope may be expected not to be negative."""
_TOO_MANY = 0.2
"""The share of items beyond which negative slopes cast doubt on the trait itself."""
_MANY_ITEMS = 200
_STEPS = 101
"""An answer's pull on a score is looked up among this many traits."""
_METHOD = (
    "weakest and strongest are the item's mean scores in the bottom and top thirds of respondents, and r is "
    "its correlation with their scores on the other items. p is the one-sided test of r, and p_adjusted "
    "allows for searching all the items (Benjamini & Hochberg, 1995)."
)


def like_a_benchmark(fit: Fit) -> bool:
    """Whether there are many items, and more of them than respondents."""
    return len(fit.model.names) > max(fit.n_persons, _MANY_ITEMS)


def wrong_labels(fit: Fit) -> pd.DataFrame:
    """One row for each item with a negative slope, the strongest evidence first.

    Those who know most "fail" a question whose label is wrong. `weakest` and `strongest` are the item's mean
    scores in the bottom and top thirds of respondents, `r` is its correlation with the trait as the other
    items measure it, and `p` tests that. Chance gives negative slopes too, so `likely` marks those that
    stand at a false discovery rate of 5% over all items. Where the model allows no negative slope, as the
    Rasch model does, the rows are the items whose status is reversed.
    """
    import pandas as pd
    from scipy.special import stdtr

    require_fit(fit, "The search for wrong labels")
    model, scores = model_of(fit), score(fit, conditioned=False)
    opposed = np.array([REVERSED in status for status in model.status])
    ordered = [each for each in model.sets if each.family.ordered]
    if not ordered:
        raise ModelError("Options without an order have no direction. See the distractors in `fit.options`.")
    rows = []
    for each in ordered:
        slopes = each.family.slopes(each.values)
        chosen = np.flatnonzero((slopes < 0) | opposed[each.items])
        evidence = _evidence(fit, each.take(chosen), scores) if len(chosen) else np.empty((5, 0))
        rows.append(np.vstack([each.items[chosen], slopes[chosen], evidence]))
    items, a, n, mean, weakest, strongest, r = np.hstack(rows)
    with np.errstate(all="ignore"):
        p = np.where(n > 2, stdtr(n - 2, r * np.sqrt((n - 2) / (1 - r**2))), np.nan)
    columns = {"n": n.round().astype(int), "a": a, "mean": mean, "weakest": weakest, "strongest": strongest}
    index = item_index(model.names)[items.astype(int)]
    table = pd.DataFrame(columns | {"r": r, "p": p}, index).sort_values(["p", "r"], kind="stable")
    # The items that are not listed have larger p values, and count only by their number.
    bounds = (
        table["p"].fillna(1).to_numpy() * sum(len(each.items) for each in ordered) / (1 + np.arange(len(p)))
    )
    table["p_adjusted"] = np.minimum.accumulate(bounds[::-1])[::-1].clip(max=1)
    table["likely"] = table["p_adjusted"] < FALSE_DISCOVERIES
    notes = ["The tests take respondents as independent and unweighted."] * (
        fit.estimation.sampling is not None
    )
    if len(table) > _TOO_MANY * sum(len(each.items) for each in ordered):
        notes.append(
            "So many negative slopes are not all wrong labels. With few respondents chance gives them, and "
            "so does a second trait: check that the scores agree with each respondent's mean."
        )
    table.attrs = {"method": _METHOD, "notes": tuple(notes)}
    return table


def _evidence(fit: Fit, items: ItemSet, scores: pd.DataFrame) -> Floats:
    """(5, J) each item's persons, mean score, that in the bottom and top thirds, and r."""
    theta, se = scores["theta"].to_numpy(), scores["se"].to_numpy()
    counts = np.ones(len(theta)) if fit.data.counts is None else fit.data.counts
    scored = np.isfinite(theta)
    cuts = np.quantile(theta[scored], [1 / 3, 2 / 3], weights=counts[scored], method="inverted_cdf")
    persons, places, answers = fit.data.cells.take_items(items.items).entries()

    # An item would vouch for its own slope, so one Newton step takes its answer out of the person's score.
    nodes = np.linspace(theta[scored].min(), theta[scored].max() + 1e-9, _STEPS)
    nearest = np.rint((theta[persons] - nodes[0]) / (nodes[1] - nodes[0])).astype(np.intp)
    categories = (items.scores[places] == answers[:, None]).argmax(axis=1)
    pull, bend = (
        each[categories, places, nearest] for each in items.family.trait_derivatives(items.values, nodes)
    )
    precision = se[persons] ** -2.0
    rest = theta[persons] - pull / np.maximum(precision + bend, precision / 4)

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(places, counts[persons] * values, len(items.items)), float)

    def mean(values: Floats, among: Floats) -> Floats:
        return total(values * among) / total(among)

    points, everyone = answers.astype(float), np.ones(len(persons))
    with np.errstate(all="ignore"):
        x, y = (each - mean(each, everyone)[places] for each in (rest, points))
        r = (total(x * y) / np.sqrt(total(x * x) * total(y * y))).clip(-1, 1)
        thirds = (mean(points, 1.0 * among) for among in (rest <= cuts[0], rest > cuts[1]))
        return np.array([total(everyone), mean(points, everyone), *thirds, r])
