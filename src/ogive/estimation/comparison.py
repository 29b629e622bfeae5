"""Comparing fits to the same responses: information criteria, and likelihood-ratio tests where nested."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ogive.arrays import Floats
from ogive.data.cells import Cells
from ogive.data.inspection.choices import row_blocks
from ogive.data.responses import Label, Responses
from ogive.data.versions import joined, sources
from ogive.display.text import distinct, listing
from ogive.errors import ModelError
from ogive.estimation.climbing.parameters import FIXED
from ogive.estimation.result import Fit
from ogive.families.base import Family
from ogive.families.catalogue import FAMILIES
from ogive.families.compensatory import Compensatory

if TYPE_CHECKING:
    import pandas as pd

Constraints: TypeAlias = dict[tuple[str, str, Label], tuple[str, Hashable]]
"""By item, parameter and group: ("fixed", its value) or ("free", a key shared with what it is tied to)."""

_IMPLIED = {name: ("fixed", value) for family in FAMILIES.values() for name, value in family.implied.items()}
"""What a parameter amounts to in a family that lacks it."""
_NOT_NESTED = "not nested: compare by AIC or BIC"


def compare(*fits: Fit) -> pd.DataFrame:
    """One row per fit: `loglik`, `n_params`, `aic` and `bic`; and `chi2`, `df` and `p` against the row above.

    The test is given where one of the two models is nested in the other. `note` says why there is none, or
    what makes it inexact.
    """
    import pandas as pd

    if not fits or not all(isinstance(each, Fit) for each in fits):
        raise ModelError("Give `compare` the results of ogive.fit, one by one: compare(rasch, two_pl).")
    for place, each in enumerate(fits[1:], start=2):
        if not _same_responses(each, fits[0]):
            raise ModelError(
                f"Fit {place} ({each.title}) and fit 1 ({fits[0].title}) rest on different responses, so "
                "their likelihoods cannot be compared. Fit each model to the same persons and items."
            )
    rows, labels = [], []
    densities = [each.model.trait.density for each in fits]
    shapes_differ = len({each.key for each in densities}) > 1 and not any(each.factors for each in densities)
    for above, each in zip((None, *fits), fits, strict=False):
        row = {"loglik": each.loglik, "n_params": each.n_params, "aic": each.aic, "bic": each.bic}
        test, remarks = (
            ({}, []) if above is None else _test(*sorted((above, each), key=lambda fit: fit.n_params))
        )
        remarks += [] if each.converged else ["not converged"]
        rows.append(row | dict.fromkeys(("chi2", "df", "p"), math.nan) | test | {"note": "; ".join(remarks)})
        shape = each.model.trait.density
        title = f"{each.title}, {shape.title}" if shapes_differ and shape.key != "normal" else each.title
        labels.append(title)
    return pd.DataFrame(rows, pd.Index(distinct(labels), name="model"))


def _same_responses(one: Fit, other: Fit) -> bool:
    """Whether two fits explain the same answers, whatever the order of rows and columns or the coding."""
    names = sorted(_families(one))
    if names != sorted(_families(other)):
        return False
    return one.data is other.data or math.isclose(
        _checksum(joined(one.data), names), _checksum(joined(other.data), names), rel_tol=1e-11
    )


def _families(fit: Fit) -> dict[str, Family]:
    """Each calibrated item's family, by its name in the source."""
    names = sources(fit.model.names, fit.model.codings)
    return {
        names[item]: each.family.base if isinstance(each.family, Compensatory) else each.family
        for each in fit.model.sets
        for item in each.items.tolist()
    }


def _checksum(data: Responses, names: list[str]) -> float:
    """A weighted sum over persons of an arbitrary function of their whole pattern of answers to `names`.

    An answer is known by its item's place in `names` and by how many gave it, which no recoding changes.
    """
    places = {name: place for place, name in enumerate(data.items)}
    items = [places[name] for name in names]
    keys = np.zeros((len(data.items), data.tally.shape[1] + 1))
    keys[items, :-1] = np.sin(np.sqrt(data.tally[items] + np.pi * np.arange(1, len(items) + 1)[:, None]))

    def total(cells: Cells) -> Floats:
        if not cells.sparse:
            return np.asarray(keys[np.arange(len(keys)), cells.dense()].sum(axis=1))
        persons, columns, scores = cells.entries()
        return np.asarray(np.bincount(persons, keys[columns, scores], cells.shape[0]), float)

    blocks = row_blocks(data.cells, int(data.cells.answered.mean()) if data.cells.sparse else len(keys))
    patterns = np.concatenate([total(data.cells.take_persons(rows)) for rows in blocks])
    return float(np.sum(np.sin(patterns) ** 2 * (1 if data.row_weights is None else data.row_weights)))


def _test(smaller: Fit, larger: Fit) -> tuple[dict[str, float], list[str]]:
    if (nesting := larger.nesting(smaller)) is None:
        return {}, [_NOT_NESTED]
    df = larger.n_params - smaller.n_params
    by_group = any(coding.version for fit in (smaller, larger) for coding in fit.model.codings)
    groups = larger.model.trait.groups if by_group else ("",)
    inner, outer = _constraints(smaller, groups), _constraints(larger, groups)
    split = {coding.version.item for coding in larger.model.codings if coding.version}
    lacking = [key for key in inner if key not in outer and key[0] in split]
    inner = {key: state for key, state in inner.items() if key in outer or key[0] not in split}
    if larger.model.trait.density.factors:
        # Slopes on several factors are part of `nesting`.
        inner, outer = ({key: each[key] for key in each if key[1] != "a"} for each in (inner, outer))
    if not (_families_nested(smaller, larger) and _nested(inner, outer) and _groups_nested(smaller, larger)):
        return {}, [_NOT_NESTED]
    if df == 0:
        if smaller.priors != larger.priors:
            return {}, ["the same model, under other priors"]
        differ = abs(larger.loglik - smaller.loglik) > 0.01 and smaller.converged and larger.converged
        return {}, [_NOT_NESTED if differ else "the same model"]

    chi2 = 2 * (larger.loglik - smaller.loglik)
    remarks = nesting.remarks(chi2, df)
    edges = {name: bounds for each in larger.model.sets for name, bounds in each.family.bounds.items()}
    on_edge = {
        key[1]
        for key, (kind, value) in inner.items()
        if kind == "fixed" != outer[key][0] and value in edges.get(key[1], ())
    }
    if on_edge:
        remarks.append(
            f"inexact: {' and '.join(sorted(on_edge))} on a boundary in the smaller model makes p too large"
        )
    if lacking:
        remarks.append(
            f"inexact: a group lacks {listing(dict.fromkeys(key[0] for key in lacking))} or a category of it"
        )
    if smaller.priors or larger.priors:
        remarks.append("inexact: a prior keeps the log-likelihood below its maximum")
    solution = larger.estimation.solution
    # The bound on a correlation or an SD stops just short of the smaller model.
    at_edge = nesting.boundary and solution.parameters.at_bound(solution.point.values).any()
    if chi2 < -0.01 and not (at_edge and larger.converged and not larger.priors):
        remedy = ' (priors="none" gives the test)' if larger.priors else ""
        return {"df": df}, [
            f"no test: the larger model ended {-chi2 / 2:,.2f} below the smaller{remedy}",
            *remarks,
        ]
    test = {"chi2": max(chi2, 0.0), "df": df}
    if (smaller.estimation.sampling or larger.estimation.sampling) and not nesting.models_clusters:
        return test, [*remarks, "no p: under weights or clusters the statistic is not chi-square"]
    return test | {"p": nesting.p(test["chi2"], df)}, remarks


def _constraints(fit: Fit, groups: Sequence[Label]) -> Constraints:
    parameters, values = fit.estimation.solution.parameters, fit.estimation.solution.point.values.tolist()
    # Slopes that are fixed at one value while the SD is free are, on a unit-SD trait, one shared slope.
    sd_is_free = bool(parameters.free[parameters.sections[-1].cells[fit.model.trait.reference, 1]])
    slopes = parameters.first_slopes
    shared = len({values[cell] for cell in slopes[~parameters.free[slopes]]}) == 1
    found: Constraints = {}
    for each, section in zip(fit.model.sets, parameters.sections, strict=False):
        family, letter = each.family, section.term.names[each.family.n_slopes][0]
        for item, cells in zip(each.items.tolist(), section.cells.tolist(), strict=True):
            states: dict[str, tuple[str, Hashable]] = dict(_IMPLIED)
            for place, cell in enumerate(cells):
                is_threshold = family.intercepts.start <= place < family.intercepts.stop
                label = (
                    f"threshold {place - family.n_slopes}"
                    if is_threshold
                    else family.names[place]
                    if place or not family.n_slopes
                    else "a"
                )
                if 0 < place < family.n_slopes:
                    # Several slopes count as one, which is free, tied or fixed as they all are.
                    first, own = parameters.leader[cells[0]], parameters.leader[cell]
                    if own != first + place or first == FIXED:
                        states["a"] = "fixed", (states["a"], place, own, values[cell])
                elif parameters.leader[cell] != FIXED:
                    states[label] = "free", int(parameters.leader[cell])
                elif label == "a" and sd_is_free:
                    states[label] = "free" if shared else "fixed", ("sd", values[cell])
                elif is_threshold:
                    # A location is in the trait's units, which differ where the SD is free.
                    unit = sd_is_free and letter == "b" and values[cell] != 0
                    states[label] = "fixed", (letter, values[cell], unit)
                else:
                    states[label] = "fixed", values[cell]
            version = fit.model.codings[item].version
            name, own_groups = (version.item, [version.group]) if version else (fit.model.names[item], groups)
            found |= {(name, label, group): state for label, state in states.items() for group in own_groups}
    return found


def _families_nested(smaller: Fit, larger: Fit) -> bool:
    inner, outer = _families(smaller), _families(larger)
    return all(family.within(other) for family, other in {(inner[name], outer[name]) for name in inner})


def _nested(inner: Constraints, outer: Constraints) -> bool:
    """Whether every constraint of `outer` holds in `inner` too."""
    if inner.keys() != outer.keys():
        return False
    tied = defaultdict(set)
    for key, state in outer.items():
        if state[0] == "fixed" and inner[key] != state:
            return False
        tied[state].add(inner[key])
    return all(len(states) == 1 for states in tied.values())


def _groups_nested(smaller: Fit, larger: Fit) -> bool:
    one, other = smaller.data.group, larger.data.group
    return one is None or (other is not None and np.array_equal(one.codes, other.codes))
