"""`Model`: item parameters and a trait distribution, with no responses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ogive.arrays import Bools
from ogive.data.responses import Coding, Label
from ogive.model.parts import ItemSet, Trait

OK = "ok"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A calibrated test, in the logistic metric."""

    title: str
    """What it is called in prose, such as "2PL" or "graded response"."""
    names: tuple[str, ...]
    """Every item, calibrated or not, in input order."""
    codings: tuple[Coding, ...]
    sets: tuple[ItemSet, ...]
    """The calibrated items. An item in no set has no estimates, and `status` says why."""
    trait: Trait
    status: tuple[str, ...]
    """For each item, "ok" or the reason it is not."""
    locations_meaningful: Bools
    """False for an item without estimates, or so flat that its b says nothing."""
    method: str
    """One phrase on where the numbers come from."""
    missing: tuple[Label, ...] = ()
    """The codes that meant no answer in the calibration data."""
    wording: Mapping[str, str] = field(default_factory=dict)
