"""`invariance`: the configural, metric and scalar sequence of multi-group models (Meredith, 1993)."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from ogive.arguments import probability
from ogive.diagnostics.checks.finding import p_phrase
from ogive.diagnostics.choice.candidates import read_for, requests_for
from ogive.errors import ModelError
from ogive.estimation.comparison import compare
from ogive.estimation.fitting import fit
from ogive.estimation.specifying.request import Models

if TYPE_CHECKING:
    import pandas as pd

_LEVELS = "configural", "metric", "scalar"
_SHARED = {"metric": "slopes", "scalar": "locations"}
_MEANING = {
    "configural": "Some items differ between the groups, which can bias comparisons of their means and SDs.",
    "metric": "The groups share the slopes, but some locations differ, which can bias comparisons of means.",
    "scalar": "No difference shows in how the items work, so the groups' means and scores can be compared.",
}


def invariance(data: Any, model: Models = "auto", *, alpha: float = 0.05, **options: Any) -> pd.DataFrame:
    """One row per level of invariance, with its likelihood-ratio test against the row above and a `verdict`.

    Under "configural" invariance the groups share no parameter, under "metric" the slopes, and under "scalar"
    all. A model with one slope for all items has no metric step. Under weights or clusters there is no p.
    `attrs` has the `conclusion` in words, and the highest `level` that holds, or None without tests.

    Args:
        data: Responses with groups.
        model: As in `ogive.fit`.
        alpha: A step is rejected if its p is below this.
        options: Those of `ogive.fit`. With `free`, the invariance tested is that of the other items.
    """
    import pandas as pd

    alpha = probability(alpha, "alpha", 0.05)
    for name in "invariance", "anchors":
        if name in options:
            raise ModelError(f"This test sets what the groups share at each step. Leave `{name}` out.")
    responses = read_for(data, [model])
    if responses.group is None or len(responses.group.labels) < 2:
        raise ModelError(
            "Invariance is tested between two or more groups. Name their column with `group` (--group)."
        )
    (request,) = requests_for(responses, [model], options)
    fits = {level: fit(responses, **request, invariance=level) for level in reversed(_LEVELS)}
    if fits["metric"].n_params == fits["configural"].n_params:
        del fits["metric"]
    levels = [level for level in _LEVELS if level in fits]
    table = compare(*(fits[level] for level in levels)).set_axis(pd.Index(levels, name="invariance"))

    level: str | None = levels[0]
    verdicts, sentences = ["baseline"], []
    for above, name in pairwise(levels):
        chi2, df, p = table.loc[[name], ["chi2", "df", "p"]].to_numpy()[0]
        if math.isnan(p) or not (fits[above].converged and fits[name].converged):
            verdicts.append("untested")
            sentences.append(f"{name.capitalize()} invariance has no test: see the notes in the table.")
            level = None if level == above else level
        else:
            verdicts.append("rejected" if p < alpha else "not rejected")
            sentences.append(
                f"Equal {_SHARED[name]} ({name} invariance) are {verdicts[-1]}: chi-square({df:.0f}) = "
                f"{chi2:.2f}, {p_phrase(p)}."
            )
            level = name if level == above and p >= alpha else level
    table.insert(len(table.columns) - 1, "verdict", verdicts)
    if "metric" not in fits:
        sentences.insert(0, "The model leaves no slope to differ by group, so there is no metric step.")
    if level is not None and table["note"].any():
        sentences.append("The tests are inexact: see the notes in the table.")
    if level is not None:
        sentences.append(_MEANING[level])
    if level == "scalar" and fits["scalar"].model.has_versions:
        sentences.append("This invariance is partial: the items in `free` are left to differ.")
    if level != "scalar":
        guide = ", which is only a guide here" * (level is None)
        sentences.append(
            f"BIC prefers {table['bic'].idxmin()} invariance{guide}. Large samples reject trivial "
            "differences too: ogive.dif names the items and says whether they matter."
        )
    table.attrs = {
        "model": fits["scalar"].title,
        "method": "likelihood-ratio tests, each against the row above",
        "level": level,
        "conclusion": " ".join(sentences),
        "notes": fits["scalar"].notes,
    }
    return table
