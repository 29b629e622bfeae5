"""`cross_validate`: how well each model predicts responses that it was not fitted to."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Bools, Floats
from ogive.data.responses import Responses
from ogive.data.versions import form_columns
from ogive.diagnostics.choice.candidates import (
    Models,
    Request,
    has_no_order,
    listed,
    read_for,
    requests_for,
)
from ogive.diagnostics.choice.folds import Fold, split, usable
from ogive.diagnostics.choice.vigorish import vigorish
from ogive.display.progress import progress
from ogive.display.text import counted, distinct, listing
from ogive.errors import ConvergenceWarning, DataError, ModelError, quietly
from ogive.estimation.fitting import fit
from ogive.estimation.result import Fit
from ogive.estimation.specifying.anchoring import anchors_among, coded_as_anchors
from ogive.model.model import model_of
from ogive.scoring.inputs import group_codes
from ogive.scoring.scores import score

if TYPE_CHECKING:
    import pandas as pd

_UNSEEN = 0.5
"""What a category counts for where training has no answer in it: Jeffreys's half of one."""


class FoldError(ModelError):
    """A model cannot be fitted to what a fold leaves."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Mean log losses as (1 + models, folds) arrays, whose first row is that of the items' proportions."""

    labels: tuple[str, ...]
    losses: Floats
    binary_losses: Floats
    """Over binary items alone, in the folds that hold answers to one."""
    notes: tuple[str, ...]

    def imv(self, baseline: int, enhanced: int) -> Floats:
        """In each fold, the IMV of one model over another. The proportions are model -1."""
        return vigorish(self.binary_losses[baseline + 1], self.binary_losses[enhanced + 1])

    @property
    def has_imv(self) -> bool:
        return self.binary_losses.size > 0

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd

        proportions, *losses = self.losses.mean(axis=1).tolist()
        gains = [self.imv(row - 1, row).mean() if self.has_imv else np.nan for row in range(len(losses))]
        table = pd.DataFrame({"log_loss": losses, "imv": gains}, pd.Index(self.labels, name="model"))
        table.attrs = {
            "method": f"single responses held out in {self.losses.shape[1]} folds, predicted at EAP scores",
            "baseline_log_loss": proportions,
            "notes": self.notes,
        }
        return table


def cross_validate(
    data: Any, models: Models, folds: int = 4, seed: int | None = 0, **options: Any
) -> pd.DataFrame:
    """One row per model: held-out `log_loss`, and `imv` over the row above, the first over item proportions.

    Single responses are held out, not persons. Each model is refitted to the rest, predicts at each person's
    EAP score from the rest, and is averaged over the folds (Domingue et al., 2024). `options` are those of
    `ogive.fit`. The IMV covers binary items only. Under a key every model predicts right or wrong, the
    nominal model from the options chosen elsewhere.
    """
    names = listed(models)
    responses = read_for(data, names)
    return held_out(responses, requests_for(responses, names, options), folds, seed).table


def held_out(data: Responses, requests: Sequence[Request], n_folds: int, seed: int | None) -> HeldOut:
    """Every model's losses on the same folds."""
    if (given := requests[0].get("anchors")) is not None:
        # Held-out answers must be scored as the anchors' curves expect.
        anchors = model_of(given)
        in_order = {name: own for name, own in anchors_among(data, anchors).items() if own[0].family.ordered}
        data = coded_as_anchors(data, anchors, in_order)
    whole = usable(data, with_options=any(has_no_order(request["model"]) for request in requests))
    possible = whole.tally > 0
    binary = possible.sum(axis=1) == 2
    losses, binary_losses = [], []
    unconverged: Counter[int] = Counter()
    unseen = untrained = 0.0
    with progress("Cross-validating") as advance:
        for number, fold in enumerate(split(whole, n_folds, seed)):
            shares, seen = _proportions(fold, possible)
            logs, titles = [np.log(shares[fold.items, fold.scores])], []
            for place, request in enumerate(requests):
                trained = _trained(fold, request, f"fold {number + 1} of {n_folds}")
                logs.append(_log_chances(trained, fold, logs[0], shares))
                titles.append(trained.title)
                unconverged[place] += not trained.converged
                advance((number + (place + 1) / len(requests)) / n_folds)
            losses.append(-np.average(logs, axis=1, weights=fold.weights))
            if (weights := fold.weights * binary[fold.items]).any():
                binary_losses.append(-np.average(logs, axis=1, weights=weights))
            unseen += fold.weights[~seen[fold.items, fold.scores]].sum()
            untrained += fold.weights[fold.training.cells.answered[fold.persons] == 0].sum()

    labels, notes = distinct(titles), []
    if left_out := [data.items[item] for item in np.flatnonzero(~possible.any(axis=1))]:
        notes.append(
            f"Not predicted: {counted(len(left_out), 'item')} that no fit uses ({listing(left_out)})."
        )
    if whole.options is not None:
        notes.append("Every model predicts right or wrong, also one that is fitted to the options chosen.")
    if unseen:
        notes.append(
            f"For {counted(math.ceil(unseen), 'held-out response')}, training had none in that category. "
            "Every model then gives it the share of half an answer."
        )
    if untrained:
        notes.append(
            f"For {counted(math.ceil(untrained), 'held-out response')}, the person gave no other, and is put "
            "at the trait's mean."
        )
    if not binary.any():
        notes.append("The IMV is defined for binary items only, so compare by log loss.")
    elif (ordered := int(np.count_nonzero(possible.sum(axis=1) > 2))) > 0:
        notes.append(
            f"The IMV leaves out {counted(ordered, 'item')} with over two categories; log loss covers all."
        )
    for place, times in (+unconverged).items():
        notes.append(f"The {labels[place]} model did not converge in {counted(times, 'fold')}.")
        warnings.warn(notes[-1], ConvergenceWarning, stacklevel=3)
    by_model = np.reshape(binary_losses, (-1, len(requests) + 1)).T
    return HeldOut(tuple(labels), np.transpose(losses), by_model, tuple(notes))


def _trained(fold: Fold, request: Request, where: str) -> Fit:
    with quietly():  # They would describe a table that the user never sees.
        try:
            return fit(fold.training, **request)
        except (DataError, ModelError) as error:
            raise FoldError(f"Cross-validation stopped in {where}. {error}") from None


def _proportions(fold: Fold, possible: Bools) -> tuple[Floats, Bools]:
    """(items, scores) training shares that rule out no `possible` score, and which scores training has."""
    tally = np.zeros(possible.shape)
    tally[:, : fold.training.tally.shape[1]] = fold.training.weighted_tally
    seen = tally > 0
    tally[possible & ~seen] = _UNSEEN
    return tally / np.where(possible.any(axis=1), tally.sum(axis=1), 1)[:, None], seen


def _log_chances(trained: Fit, fold: Fold, by_proportions: Floats, shares: Floats) -> Floats:
    """The log chance of each held-out response. Where the fit has no curve for it, the proportions stand.

    The scores that an item's curves do cover keep their (items, scores) `shares` of its probability.
    """
    model, logs = model_of(trained), by_proportions.copy()
    theta = score(trained)["theta"].to_numpy()
    groups = group_codes(fold.training, model.trait)
    theta = np.where(np.isnan(theta), model.trait.means[groups], theta)
    columns = np.array([form_columns(model.codings, label) for label in model.trait.groups])
    items, by_version = (
        columns[groups[fold.persons], fold.items],
        np.zeros((len(model.names), shares.shape[1])),
    )
    by_version[columns] = shares
    for each in model.sets:
        rows = np.full(len(model.names), -1)
        rows[each.items] = np.arange(len(each.items))
        has = (each.points[:, :, None] == np.arange(shares.shape[1])).any(axis=1)
        own = np.flatnonzero(rows[items] >= 0)
        covered = own[has[rows[items[own]], fold.scores[own]]]
        row = rows[items[covered]]
        # Moving the origin to each person's score makes one node serve every response.
        origins: Any = theta[fold.persons[covered], None]
        table = each.family.log_table(each.family.rescaled(each.values[row], origins, 1.0), np.zeros((1, 1)))
        matching = np.where(fold.scores[covered] == each.points[row].T, table[:, :, 0], -np.inf)
        peak = matching.max(axis=0)
        kept = (by_version[each.items] * has).sum(axis=1)[row]
        logs[covered] = peak + np.log(np.exp(matching - peak).sum(axis=0) * kept)
    return logs
