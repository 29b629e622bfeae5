"""`link`: one calibration on the scale of another, through the items that they share."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Bools, Floats
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Table
from ogive.display.text import counted, listing
from ogive.errors import DataWarning, ModelError
from ogive.groups.linking.anchors import Anchors, common_items, moved
from ogive.groups.linking.constants import METHODS, Constants, Nodes, centres, method_named, slopes
from ogive.groups.linking.drift import FEWEST, MATTERS, Drift, by_sampling_error, drift
from ogive.model.model import OK, Model
from ogive.model.parts import Trait
from ogive.model.storage import ModelSource
from ogive.model.tables import item_index

if TYPE_CHECKING:
    import pandas as pd

LINKED = "linked to another scale"
"""What a linked model's `method` says, in a file too."""
_KEEP = "keep_drifted=True (--keep-drifted)"


@dataclass(frozen=True, eq=False, repr=False)
class Link(Displayable):
    """The result of `ogive.link`: theta_old = slope * theta_new + intercept."""

    method: str
    slope: float
    intercept: float
    se_slope: float
    se_intercept: float
    """NaN where unknown, and `notes` say why."""
    model: Model
    """The new form, with its trait, on the old form's scale."""
    drift: pd.DataFrame
    """One row per common item, on the old scale. An ordered item's b is the mean of its locations."""
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    """The notes that were also warnings."""
    onto: Model
    """The old form."""

    @property
    def anchors(self) -> tuple[str, ...]:
        """The items that the constants come from."""
        return tuple(self.drift.index[self.drift["used"]])

    @property
    def drifted(self) -> tuple[str, ...]:
        return tuple(self.drift.index[self.drift["flagged"]])

    @property
    def title(self) -> str:
        return f"{METHODS[self.method].title} link through {counted(len(self.anchors), 'anchor')}"

    @property
    def equation(self) -> str:
        return _equation(self.slope, self.intercept)

    def table(self, max_rows: int | None = 60) -> Table:
        """The columns of `drift` that fit a screen."""
        shown = self.drift[["a_old", "a_new", "b_old", "b_new", "effect", "p_adjusted"]]
        verdict = np.select(
            [self.drift["flagged"], self.drift["status"] != OK], ["drifted", "left out"], default=""
        )
        return Table(shown.assign(verdict=verdict), max_rows)

    def document(self, max_rows: int | None = 60) -> Document:
        errors = [
            f"{error:.3f} for the {name}"
            for name, error in (("slope", self.se_slope), ("intercept", self.se_intercept))
            if math.isfinite(error)
        ]
        return Document(
            [
                Heading(f"{self.title}: the new form on the old form's scale"),
                Paragraph(self.equation),
                Paragraph(
                    f"Standard errors: {listing(errors) or 'none'}. Both forms' a and b are on the old scale."
                ),
                self.table(max_rows),
                Bullets(self.notes),
            ]
        )


def link(
    new: ModelSource,
    old: ModelSource,
    method: str = "stocking-lord",
    *,
    items: str | Iterable[str] | None = None,
    keep_drifted: bool = False,
    theta: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Link:
    """Put `new` on the scale of `old`, so that theta_old = slope * theta_new + intercept.

    Args:
        new: A `Fit`, a `Model` or the path of a model file. Only a `Fit` brings sampling errors.
        old: Likewise. The two samples are taken as independent.
        method: "stocking-lord", "haebara", "mean-mean" or "mean-sigma".
        items: The anchors, as names, globs or ranges. The default is every name that both forms have.
        keep_drifted: Whether the constants use even the anchors that are flagged in `drift`, as the textbook
            methods do. By default they are left out, since each one biases the scale.
        theta: Where on the old scale the first two methods compare curves. The default is a normal
            distribution with the old trait's mean and SD.
        weights: One for each `theta`. By default they are equal.
    """
    found = quiet_link(new, old, method, items=items, keep_drifted=keep_drifted, theta=theta, weights=weights)
    for caution in found.cautions:
        warnings.warn(caution, DataWarning, stacklevel=2)
    return found


def quiet_link(
    new: ModelSource,
    old: ModelSource,
    method: str = "stocking-lord",
    *,
    items: str | Iterable[str] | None = None,
    keep_drifted: bool = False,
    theta: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Link:
    """`link` without its warnings."""
    method = method_named(method)
    anchors = common_items(new, old, items, by_parameters=METHODS[method].by_parameters)
    nodes = _nodes(anchors.old.model.trait, theta, weights)
    _refuse_senseless(anchors, method)
    changes = drift(anchors)
    steady = Constants(anchors, METHODS[method], nodes, ~changes.flagged)
    enough = steady.used.sum() >= FEWEST - 1
    if not keep_drifted and not enough and changes.flagged.any():
        raise ModelError(
            "Nearly every anchor drifted, which leaves too few to link by. Check their names, or use them "
            f"all with {_KEEP}."
        )
    whole = replace(steady, used=np.ones(len(anchors.names), dtype=bool))
    constants = whole if keep_drifted else steady
    slope, intercept = constants.values.tolist()
    errors, on_errors = _errors(constants)
    cautions, notes = _remarks(anchors)
    if changes.flagged.any():
        named = listing(np.array(anchors.names, dtype=object)[changes.flagged])
        drifted = f"{counted(changes.flagged.sum(), 'anchor')} drifted ({named})."
        if keep_drifted:
            without = f" Leaving out what drifted gives {_equation(*steady.values)}." if enough else ""
            cautions.append(f"{drifted} The constants use every anchor.{without}")
        else:
            cautions.append(
                f"{drifted} The constants leave out what drifted. `link` with {_KEEP} uses every "
                f"anchor, and gives {_equation(*whole.values)}."
            )
    if changes.flagged.mean() > 1 / 3 or np.median(changes.effect) > 2 * MATTERS:
        cautions.append(
            "The anchors agree poorly even after linking. The samples may be small, a name may stand for "
            "different items in the two forms, or the forms may not measure one trait."
        )
    model = on_scale(anchors.new.model, slope, intercept)
    model = replace(model, method=f"{model.method}, {LINKED} by the {METHODS[method].title} method")
    table = _table(anchors, constants.values, constants.used, changes)
    said = (*cautions, *notes, *on_errors)
    return Link(
        method, slope, intercept, errors[0], errors[1], model, table, said, tuple(cautions), anchors.old.model
    )


def on_scale(model: Model, slope: float, intercept: float) -> Model:
    """`model`, items and trait, on the scale slope * theta + intercept."""
    trait, density = model.trait, model.trait.density
    values = density.rescaled(trait.values, -intercept / slope, 1 / slope)
    values[:, 1] = np.abs(values[:, 1])
    if (grid := density.own_grid) is not None:
        # The weights live on fixed nodes, so they move between them. Each is the square of a parameter.
        edges = np.append(grid.theta - grid.spacing / 2, grid.theta[-1] + grid.spacing / 2)
        for row, roots in zip(values, trait.values[:, 2:], strict=True):
            below = np.interp((edges - intercept) / slope, edges, np.append(0, np.cumsum(roots**2)))
            row[2:] = np.sqrt(np.abs(np.diff(below)) / np.ptp(below))
    elif slope < 0 and density.shape_names:
        raise ModelError(
            f"The two traits run opposite ways, and the new one's {density.title} cannot be mirrored. "
            'Fit the new form with density="normal", or reverse its items.'
        )
    sets = tuple(moved(each, slope, intercept) for each in model.sets)
    conditioning = model.conditioning and model.conditioning.transformed(slope, intercept)
    return replace(model, sets=sets, trait=replace(trait, values=values), conditioning=conditioning)


def _equation(slope: float, intercept: float) -> str:
    sign = "-" if round(intercept, 3) < 0 else "+"
    return f"theta_old = {slope:.3f} * theta_new {sign} {abs(intercept):.3f}"


def _nodes(trait: Trait, theta: ArrayLike | None, weights: ArrayLike | None) -> Nodes:
    if theta is None and weights is None:
        return Nodes.over(trait)
    fault = ModelError(
        "`theta` must be two or more finite trait levels, such as numpy.linspace(-4, 4, 41), and any "
        "`weights` as many numbers, none negative and not all 0."
    )
    try:
        points = np.asarray(theta, dtype=float)
        shares = np.ones(points.shape) if weights is None else np.asarray(weights, dtype=float)
    except (TypeError, ValueError):
        raise fault from None
    if points.ndim != 1 or len(points) < 2 or shares.shape != points.shape:
        raise fault
    if not np.isfinite(points + shares).all() or shares.min() < 0 or not shares.any():
        raise fault
    return Nodes(points, shares / shares.sum())


def _refuse_senseless(anchors: Anchors, method: str) -> None:
    new, old = (side.features(centres)[:, 0] for side in (anchors.new, anchors.old))
    if method == "mean-sigma" and not anchors.rigid:
        for side in anchors.new, anchors.old:
            if (
                np.ptp(np.concatenate([each.family.locations(each.values) for each in side.sets], None))
                < 1e-6
            ):
                raise ModelError("The anchors all have one b, so mean-sigma has no unit. Use stocking-lord.")
    if len(new) > 3 and min(np.ptp(new), np.ptp(old)) > 1e-6:
        r = anchors.direction * np.corrcoef(new, old)[0, 1]
        if r < -0.8 and r**2 * (len(new) - 2) > 25 * (1 - r**2):
            raise ModelError(
                f"The anchors that are hard in one form are easy in the other (r = {r:.2f}), as when answers "
                "are coded the other way round or b has the wrong sign. Read one form with `reverse`, or "
                "check its table."
            )


def _errors(constants: Constants) -> tuple[list[float], list[str]]:
    """The standard errors of the slope and the intercept, and what they leave out."""
    sides = {"new": constants.anchors.new, "old": constants.anchors.old}
    if any(side.fit is not None and (side.blocks is None or not side.joint) for side in sides.values()):
        return [math.nan] * 2, [
            "The constants have no standard errors: a fit is too large for a full covariance matrix, or "
            "leaves an anchor's parameters undetermined."
        ]
    bare = [name for name, side in sides.items() if side.fit is None]
    if len(bare) == 2:
        return [math.nan] * 2, [
            "The constants have no standard errors, as a Model or a model file holds no sampling errors. "
            "Give ogive.link the two fits for those."
        ]
    errors = [math.sqrt(each) if each > 1e-16 else math.nan for each in np.diag(constants.covariance)]
    return errors, [
        f"The {name} form is a Model, which holds no sampling errors. The standard errors take it as exact, "
        "and are too small if it is not."
        for name in bare
    ]


def _remarks(anchors: Anchors) -> tuple[list[str], list[str]]:
    """Cautions and notes on the anchors."""
    cautions, notes = [], []
    for why in dict.fromkeys(why for why in anchors.status.values() if why != OK):
        notes.append(f"Left out {listing(n for n, own in anchors.status.items() if own == why)}: {why}.")
    if len(anchors.names) < FEWEST:
        cautions.append(f"The link rests on {listing(anchors.names)} alone, so drift cannot be detected.")
    elif not by_sampling_error(anchors):
        notes.append("Without both forms' sampling errors, drift is judged against the anchors' own scatter.")
    if anchors.direction < 0:
        cautions.append("The two traits run opposite ways, so the slope is negative.")
    if anchors.rigid:
        notes.append("Each form has one slope for all items. Those set the unit, and only a shift is fitted.")
    if anchors.unlike:
        notes.append(f"The forms model {listing(anchors.unlike)} differently, which can look like drift.")
    return cautions, notes


def _table(anchors: Anchors, constants: Floats, used: Bools, changes: Drift) -> pd.DataFrame:
    import pandas as pd

    columns = {}
    for letter, of in ("a", slopes), ("b", centres):
        columns[f"{letter}_old"] = anchors.old.features(of)[:, 0]
        columns[f"{letter}_new"] = anchors.new.features(of, *constants)[:, 0]
    status = list(anchors.status.values())
    table = {}
    for name, own in {**columns, **changes._asdict(), "used": used}.items():
        table[name] = np.full(len(status), False if own.dtype == bool else np.nan)
        table[name][np.equal(status, OK)] = own
    return pd.DataFrame({**table, "status": status}, item_index(list(anchors.status)))
