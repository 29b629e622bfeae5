"""`stability`: whether two samples, fitted apart and linked, give the items the same parameters."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arguments import generator
from ogive.arrays import Floats
from ogive.data.labels import parse, shown
from ogive.data.reading import read
from ogive.data.responses import Label, Responses
from ogive.data.sampling import persons_of
from ogive.data.versions import joined
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph
from ogive.display.text import counted, listing
from ogive.errors import ConvergenceWarning, ModelError, OgiveError, quietly
from ogive.estimation.fitting import fit
from ogive.estimation.result import Fit
from ogive.estimation.specifying.request import Models
from ogive.groups.linking.constants import method_named
from ogive.groups.linking.link import Link, quiet_link
from ogive.model.model import model_of

if TYPE_CHECKING:
    import pandas as pd

_ON_GROUPS = "reference", "free", "invariance"


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Displayable):
    """The result of `ogive.stability`. The first sample is the link's old form, and the second its new."""

    labels: tuple[str, str]
    fits: tuple[Fit, Fit]
    link: Link
    """Through the items that agree."""
    notes: tuple[str, ...]

    @property
    def items(self) -> pd.DataFrame:
        """The link's `drift` table."""
        return self.link.drift

    @property
    def flagged(self) -> tuple[str, ...]:
        """The items whose curves differ between the samples."""
        return self.link.drifted

    @property
    def correlations(self) -> dict[str, float]:
        """Of "a" and of "b" between the samples. NaN for a parameter that does not vary."""
        pairs = {name: self.items[[f"{name}_old", f"{name}_new"]].dropna().to_numpy() for name in "ab"}
        return {
            name: float(np.corrcoef(pair.T)[0, 1]) if np.ptp(pair, axis=0).min() > 1e-9 else math.nan
            for name, pair in pairs.items()
        }

    def document(self, max_rows: int | None = 60) -> Document:
        first, second = self.labels
        old, new = (counted(each.n_persons, "person") for each in self.fits)
        agreement = listing(f"{r:.2f} for {name}" for name, r in self.correlations.items() if r == r)
        verdict = f"these differ: {listing(self.flagged)}" if self.flagged else "none differs"
        return Document(
            [
                Heading(f"Stability of the {self.fits[0].title} estimates: {second} against {first}"),
                Paragraph(
                    f"Old is {first} ({old}), and new is {second} ({new}). "
                    f"{self.link.title}: {self.link.equation}."
                ),
                Paragraph(
                    f"The estimates correlate {agreement}. " * bool(agreement)
                    + f"Of {counted(self.items['p'].count(), 'item')} tested, {verdict}."
                ),
                self.link.table(max_rows),
                Bullets(self.notes),
            ]
        )


def stability(
    data: Any,
    model: Models | None = None,
    *,
    groups: Sequence[Label] | None = None,
    halves: bool = False,
    method: str = "stocking-lord",
    seed: int | None = 0,
    **options: Any,
) -> Stability:
    """Fit two samples apart, link the second to the first, and compare each item's estimates.

    Args:
        data: Responses, or a `Fit`, whose data, model and options are then used.
        model: As in `ogive.fit`, which also gets any other `options`.
        groups: The two groups to compare, where the data have more. Data without groups are halved at random.
        halves: Whether to halve at random even though there are groups. Clusters stay whole.
        method: As in `ogive.link`.
        seed: The same seed gives the same halves.
    """
    method = method_named(method)
    if isinstance(data, Fit):
        model_of(data)
        options = {name: value for name, value in data.arguments.items() if name not in _ON_GROUPS} | options
        data = joined(data.data.scored or data.data)
    options |= {} if model is None else {"model": model}
    if not isinstance(data, Responses):
        data = read(data)
    if groups is not None and (halves or data.group is None):
        raise ModelError("`groups` needs data read with group=, and cannot go together with `halves`.")
    samples = _halves(data, seed) if halves or data.group is None else _groups(data, groups)
    fits, notes = [], []
    for label, sample in samples.items():
        try:
            with quietly():  # Each is also a note, passed on below.
                fits.append(fit(sample, **options))
        except OgiveError as error:
            raise type(error)(f"In {label}: {error}") from None
        notes += [f"In {label}: {note}" for note in fits[-1].notes]
        if not fits[-1].converged:
            warnings.warn(f"Estimation did not converge in {label}.", ConvergenceWarning, stacklevel=2)
    first, second = samples
    found = quiet_link(fits[1], fits[0], method)
    return Stability((first, second), (fits[0], fits[1]), found, (*data.notes, *found.notes, *notes))


def _groups(data: Responses, wanted: Sequence[Label] | None) -> dict[str, Responses]:
    assert data.group is not None
    present = np.unique(data.group.codes[data.cells.answered > 0]).tolist()
    labels = [data.group.labels[place] for place in present]
    places = {parse(label): place for place, label in zip(present, labels, strict=True)}
    chosen = [places.get(parse(label), -1) for label in (labels if wanted is None else wanted)]
    if len(chosen) != 2 or chosen[0] == chosen[1] or -1 in chosen:
        raise ModelError(
            f"Stability compares two groups, and {data.group.name} has {listing(map(shown, labels))}. "
            "Name two of them in `groups`, or ask for random `halves`."
        )
    return {
        f"{data.group.name} {data.group.labels[place]}": persons_of(
            data, np.flatnonzero(data.group.codes == place)
        )
        for place in chosen
    }


def _halves(data: Responses, seed: int | None) -> dict[str, Responses]:
    random = generator(seed)
    counts: Floats = np.ones(data.cells.shape[0]) if data.counts is None else data.counts
    if data.cluster is not None:
        first = counts * (random.permutation(len(data.cluster.labels)) % 2)[data.cluster.codes]
    else:
        whole = np.ceil(counts).astype(np.int64)
        first = np.minimum(random.multivariate_hypergeometric(whole, whole.sum() // 2), counts)
    return {
        label: persons_of(data if data.counts is None else replace(data, counts=own), np.flatnonzero(own))
        for label, own in (("the first half", first), ("the second half", counts - first))
    }
