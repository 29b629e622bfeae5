"""Which model the numbers favour, and the sentence that says so."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.diagnostics.choice.prediction import HeldOut
from ogive.estimation.result import Fit

LEVEL_BIC = 2.0
"""A smaller difference in BIC is no evidence to speak of (Kass & Raftery, 1995)."""
CLEAR_IMV = 0.005
"""Half of what the 2PL typically gains over the Rasch model."""
SLIGHT_IMV = 0.001
"""More than the 3PL typically gains over the 2PL."""
_ALIKE = 0.9
_TIED_BIC = 0.01
"""Two names for one model, such as Rasch and 1PL, differ by less: by where their fits stopped."""


def lowest_bic(bics: Floats) -> Ints:
    """The place of the lowest of (..., models) BICs, some of which may be NaN. Of tied ones, the first."""
    places: Ints = np.argmax(bics <= np.nanmin(bics, axis=-1, keepdims=True) + _TIED_BIC, axis=-1)
    return places


def recommend(fits: Mapping[str, Fit], held: HeldOut | None, agreement: float) -> tuple[str, str]:
    """The label of the model to use, and one sentence on why.

    It is the simplest of those level with the lowest BIC, unless another predicts held-out responses clearly
    better in every fold. `agreement` is the lowest correlation between two models' scores.
    """
    labels = list(fits)
    names = [f"the {label} model" for label in labels]
    bics = np.array([each.bic for each in fits.values()])
    sizes = [each.n_params for each in fits.values()]
    sound = [place for place, each in enumerate(fits.values()) if each.converged]
    if not sound:
        return labels[int(bics.argmin())], "No model converged, so none can be recommended: raise max_passes."
    level = [place for place in sound if bics[place] < bics[sound].min() + LEVEL_BIC]
    best = min(level, key=lambda place: (sizes[place], round(bics[place], 2)))
    others = [place for place in sound if place != best]
    if not others:
        return labels[best], f"Use {names[best]}, the only one {_alone(len(labels), best, held)}."

    rival = min(others, key=lambda place: bics[place])
    gap = bics[rival] - bics[best]
    reason = (
        f"its BIC is the lowest, {gap:,.0f} below {names[rival]}'s"
        if gap >= LEVEL_BIC
        else f"its BIC is level with {names[rival]}'s with no more parameters"
    )
    if held is not None and held.has_imv:
        gains = {place: held.imv(best, place) for place in others}
        clear = [place for place in others if gains[place].mean() >= CLEAR_IMV and gains[place].min() > 0]
        if clear:
            most = max(gains[place].mean() for place in clear)
            winner = min((p for p in clear if gains[p].mean() > most - CLEAR_IMV), key=sizes.__getitem__)
            reason = (
                f"it predicts held-out responses better in every fold (IMV {gains[winner].mean():.4f}) than "
                f"{names[best]}, which BIC favours"
            )
            best = winner
        else:
            keenest = max(others, key=lambda place: gains[place].mean())
            reason += _beside_bic(names[keenest], float(gains[keenest].mean()))
    elif held is not None:
        losses = held.losses[1:].mean(axis=1)
        keenest = min(others, key=losses.__getitem__)
        gain = losses[best] - losses[keenest]
        reason += (
            f", although {names[keenest]}'s held-out log loss is {gain:.4f} lower"
            if gain >= 0.00005
            else _beside_bic(names[keenest], 0.0)
        )
    return labels[best], f"Use {names[best]}: {reason}{_on_scores(agreement)}."


def _on_scores(agreement: float) -> str:
    if agreement >= _ALIKE:
        return f"; the models' scores correlate {np.floor(agreement * 100) / 100:.2f} or more"
    if agreement < _ALIKE:
        return f"; the choice matters, as the models' scores correlate as little as {agreement:.2f}"
    return ""


def _beside_bic(name: str, gain: float) -> str:
    """What held-out prediction adds, given the greatest `gain` of another model over the one chosen."""
    if gain < 0.00005:
        return ", and no other predicts held-out responses better"
    if gain < SLIGHT_IMV:
        return f", and {name} adds next to nothing in held-out prediction (IMV {gain:.4f})"
    how = "a little better" if gain < CLEAR_IMV else "better in some folds"
    return f", although {name} predicts held-out responses {how} (IMV {gain:.4f})"


def _alone(n_models: int, place: int, held: HeldOut | None) -> str:
    reason = "that converged" if n_models > 1 else "compared"
    if held is None:
        return reason
    baseline, own = held.losses[[0, place + 1]].mean(axis=1)
    if own >= baseline:
        return f"{reason}, but with care: it predicts held-out responses no better than item proportions do"
    return f"{reason}: its held-out log loss is {1 - own / baseline:.1%} below that of item proportions"
