"""`difference`: how far apart two respondents are, with an interval that allows for the items' estimates."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arguments import probability
from ogive.arrays import Floats, Ints
from ogive.data.cells import blocks_of
from ogive.data.labels import shown
from ogive.data.responses import Label
from ogive.densities.normal import critical_z
from ogive.display.text import listing
from ogive.errors import DataError
from ogive.estimation.climbing.expansion import Scale
from ogive.estimation.result import Fit
from ogive.model.model import HasModel, Model, model_of
from ogive.scoring.inputs import group_codes, responses_for
from ogive.scoring.scores import score

if TYPE_CHECKING:
    import pandas as pd

_NEAR, _PER_GAP, _WITH_EXTRAS = 1.5, 2.5, 3.5
"""A difference of g SDs is off by about (1.5 + 2.5 g) / n with n answers an item, and by 3.5 times that where
items have asymptotes. These are the errors beyond the usual ones in simulated tests of 25 to 200 persons."""
_BLOCK_CELLS = 20_000
_WITH_ITEMS = "The intervals include the uncertainty of the item estimates, and so that of the scale's unit."
_WITHOUT = "A saved model's items are taken as known. The intervals of a fit include their uncertainty."


def difference(
    fit: Model | HasModel,
    first: Label,
    second: Label | Iterable[Label] | None = None,
    *,
    data: object = None,
    level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """The EAP score of `first` less that of `second`: one id, several, or by default everyone else.

    There is a row for each of `second`, with `difference`, `se`, the interval from `lower` to `upper`, and
    the two-sided `p` of no difference. For a `Fit` these include the uncertainty of the item estimates, by
    the delta method (Tsutakawa & Soltys, 1988), and an allowance for their bias where respondents are few.
    `se_items_known` leaves both out, and is all that a `Model` gives.
    `data` are new responses, read with `options`, as in `ogive.score`.
    """
    import pandas as pd
    from scipy.special import ndtr

    model = model_of(fit)
    level = probability(level, "level", 0.95)
    responses, _ = responses_for(fit, data, options, "difference")
    scores = score(fit, data, conditioned=False, **options)
    theta, se = scores["theta"].to_numpy(), scores["se"].to_numpy()
    (one,) = _rows(scores, [first])
    if second is None:
        others: Ints = np.flatnonzero(np.isfinite(theta) & (np.arange(len(theta)) != one))
    else:
        several = isinstance(second, Iterable) and not isinstance(second, str)
        others = _rows(scores, list(second) if several else [second])  # type: ignore[arg-type,list-item]
    if one in others:
        raise DataError(f"{shown(first)} is on both sides of the difference. Name another respondent.")

    gaps, given = theta[one] - theta[others], np.hypot(se[one], se[others])
    from_items = np.zeros(len(others))
    if isinstance(fit, Fit):
        groups = group_codes(responses, model.trait)

        def gradients(rows: Ints) -> Floats:
            answers = responses.cells.take_persons(rows).dense()
            return _score_gradients(fit, answers, groups[rows], theta[rows], se[rows])

        own, parameters = gradients(np.array([one])), fit.estimation.solution.parameters
        for block in blocks_of(len(others), 1 + _BLOCK_CELLS // own.size):
            from_items[block] = fit.estimation.covariance.along(parameters, own - gradients(others[block]))
        from_items = np.maximum(from_items, gaps**2 * _least_unit_variance(fit))
        from_items += _distortion(fit, gaps) ** 2
    errors = np.sqrt(given**2 + from_items)
    reach = critical_z(level) * errors
    columns = {"difference": gaps, "se": errors, "lower": gaps - reach, "upper": gaps + reach}
    columns |= {"p": 2 * ndtr(-np.abs(gaps) / errors), "se_items_known": given}
    table = pd.DataFrame(columns, scores.index[others])
    table.attrs = {
        "method": f"the EAP score of {scores.index[one]} less each other's, with {level * 100:g}% intervals",
        "notes": (_WITH_ITEMS if isinstance(fit, Fit) else _WITHOUT,),
    }
    return table


def _rows(scores: pd.DataFrame, ids: list[Label]) -> Ints:
    """The one row of each id. Ids are matched as text, as a command gives them."""
    names, rows = scores.index.astype(str), []
    for each in ids:
        found = np.flatnonzero(names == str(each))
        if not len(found):
            raise DataError(f"No respondent has the id {shown(each)}. The ids are {listing(names, 5)}.")
        if len(found) > 1:
            raise DataError(f"{len(found):,} rows have the id {shown(each)}. Give each its own.")
        if np.isnan(scores["theta"].iloc[found[0]]):
            raise DataError(f"{shown(each)} has no score, for want of an answer. Name another respondent.")
        rows.append(found[0])
    return np.array(rows, dtype=np.intp)


def _least_unit_variance(fit: Fit) -> float:
    """Of the unit's logarithm, where the persons' SD is the unit: what observing their traits would leave.

    Weak priors on many items would otherwise pass for knowledge of it.
    """
    solution, reference = fit.estimation.solution, fit.model.trait.reference
    if not Scale(solution.parameters, solution.point.values, reference).open[1]:
        return 0.0
    return 1 / (2 * float(solution.point.counts[-1][0, reference].sum()))


def _distortion(fit: Fit, gaps: Floats) -> Floats:
    """About how far the bias of the item estimates moves these differences.

    Each item's is of the order of one over its number of answers, and as all items share it, no length of
    test averages it away (Neyman & Scott, 1948). Items with a known or common slope have next to none.
    """
    parameters, model = fit.estimation.solution.parameters, fit.model
    answers, sizes = fit.data.tally.sum(axis=1), []
    for each, section in zip(model.sets, parameters.sections, strict=False):
        own = ~parameters.common[section.cells]
        extras = own[:, each.family.intercepts.stop :].any(axis=1)
        sizes.append(np.where(extras, _WITH_EXTRAS, own[:, 0]) / np.maximum(answers[each.items], 1))
    return float(np.median(np.concatenate(sizes))) * (_NEAR * model.reference_sd + _PER_GAP * np.abs(gaps))


def _score_gradients(fit: Fit, answers: Ints, groups: Ints, theta: Floats, se: Floats) -> Floats:
    """(persons, cells) how EAP scores move with each estimate.

    That is the posterior covariance of the trait and the complete-data gradient, here by a two-point rule.
    """
    parameters = fit.estimation.solution.parameters
    chosen = [answers.T[each.items] == each.scores.T[:, :, None] for each in fit.model.sets]
    chosen.append(np.arange(parameters.sections[-1].n_rows)[None, :, None] == groups)
    rises = np.zeros((len(theta), len(parameters.leader)))
    parts = list(zip(parameters.sections, parameters.split(fit.estimation.values), chosen, strict=True))
    # A histogram has derivatives only at its own nodes, so its weights are taken as known.
    for section, values, own in parts[:-1] if fit.model.trait.density.own_grid else parts:
        low, high = (section.term.gradients(values, nodes[:, None]) for nodes in (theta - se, theta + se))
        rises[:, section.span] = np.einsum("pkjn,kjn->njp", high - low, own).reshape(len(theta), -1)
    return rises * se[:, None] / 2
