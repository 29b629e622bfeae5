"""What sampling weights and clusters cost in precision (Kish, 1965), and the trait's clustering."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.diagnostics.keyed import Keyed
from ogive.display.document import Bullets, Document, Heading, Table
from ogive.display.text import counted
from ogive.errors import ModelError, quietly
from ogive.estimation.precision.uncertainty import Estimation
from ogive.estimation.result import Fit, require_fit
from ogive.model.tables import parameter_table
from ogive.scoring.scores import score

if TYPE_CHECKING:
    import pandas as pd

FEW_CLUSTERS = 30


@dataclass(frozen=True, eq=False, repr=False)
class DesignEffects(Keyed):
    """The result of `ogive.design_effects`. What needs clusters is NaN without them."""

    mean: float
    """The mean design effect of the item parameters."""
    from_weights: float
    """The same with clusters ignored; 1 without weights."""
    kish: float
    """What the spread of the weights alone predicts: 1 plus their squared coefficient of variation."""
    icc: float
    """The share of the trait's variance within groups that lies between clusters."""
    p: float
    """Of the F test that clusters do not differ in the trait."""
    n_clusters: int
    n_persons: int
    notes: tuple[str, ...]
    _ratios: pd.DataFrame

    @property
    def items(self) -> pd.DataFrame:
        """Per item and parameter, the sandwich variance over that of a simple random sample of this size."""
        return self._ratios.copy()

    @property
    def from_clusters(self) -> float:
        """The factor by which clusters raise the mean design effect beyond the weights'."""
        return self.mean / self.from_weights if self.n_clusters else math.nan

    @property
    def effective_n(self) -> float:
        """The size of a simple random sample that would give the item parameters as precisely."""
        return self.n_persons / self.mean

    def document(self) -> Document:
        size = counted(self.n_persons, "person")
        facts = [
            f"Mean design effect {self.mean:.2f}: item parameters are as precise as from a simple random "
            f"sample of {self.effective_n:,.0f}."
        ]
        if self.kish > 1:
            facts.append(f"The weights alone give {self.from_weights:.2f} (Kish's rule: {self.kish:.2f}).")
        if self.n_clusters:
            size += f" in {counted(self.n_clusters, 'cluster')}"
        if not math.isnan(self.icc):
            p = "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"
            facts.append(
                f"The trait's intraclass correlation, free of measurement error: {self.icc:.3f}, {p}."
            )
        return Document(
            [Heading(f"Design effects: {size}"), Bullets([*facts, *self.notes]), Table(self.items, 20)]
        )


def design_effects(fit: Fit) -> DesignEffects:
    """Each item parameter's design effect, and the trait's intraclass correlation, for a weighted or
    clustered sample.

    Args:
        fit: A fit to data that were read with `weights` or `cluster`.
    """
    require_fit(fit, "A design effect")
    if fit.model.conditioning is not None:
        # A design is judged against a simple random sample, which a model of its clusters no longer assumes.
        with quietly():
            fit = fit.refit(multilevel=False, regression=())
    data, estimation = fit.data, fit.estimation
    if estimation.sampling is None:
        raise ModelError(
            "These data have no sampling weights or clusters, so they have no design effects. Name the "
            'columns in reading them, as in ogive.read(path, weights="weight", cluster="school").'
        )

    def variances(of: Estimation) -> pd.DataFrame:
        squares = [each**2 for each in of.errors("b")[:-1]]
        return parameter_table(fit.model.names, fit.model.sets, "b", squares)

    simple = variances(replace(estimation, sampling=None))
    ratios = (variances(estimation) / simple).dropna(axis=1, how="all")
    ratios.attrs.update(method=f"{fit.se_method}, over the model-based variance", notes=())
    if ratios.empty:
        raise ModelError("No item parameter has a standard error, so none has a design effect. Fix fewer.")
    mean = float(np.nanmean(ratios))

    rows = np.flatnonzero((data.cells.answered > 0) & (data.row_weights is None or data.row_weights > 0))
    counts, weights = (
        np.ones(len(rows)) if each is None else each[rows] for each in (data.counts, data.weights)
    )
    kish = float(counts @ weights**2 * counts.sum() / (counts @ weights) ** 2)
    if data.cluster is None:
        return DesignEffects(mean, mean, kish, math.nan, math.nan, 0, fit.n_persons, (), ratios)

    from_weights = 1.0
    if data.weights is not None:
        unclustered = replace(estimation, sampling=replace(estimation.sampling, clusters=None))
        from_weights = float(np.nanmean(variances(unclustered) / simple))
    labels, clusters = np.unique(data.cluster.codes[rows], return_inverse=True)
    notes, icc, p = [], math.nan, math.nan
    if len(labels) < FEW_CLUSTERS:
        notes.append(
            f"With under {FEW_CLUSTERS} clusters, design effects are rough and tend to be too small."
        )
    if fit.model.trait.density.factors:
        notes.append(
            "The intraclass correlation needs one trait, but standard errors allow for the clusters."
        )
    elif counts.sum() > len(labels):
        theta, se = score(fit)[["theta", "se"]].to_numpy().T
        groups = np.zeros(len(rows), dtype=int) if data.group is None else data.group.codes[rows]
        means, sds = fit.model.trait.means[groups], fit.model.trait.sds[groups]
        icc, p = _intraclass((theta[rows] - means) / sds, se[rows] / sds, clusters, counts, weights)
    else:
        notes.append("Each cluster holds one person, so there is no intraclass correlation.")
    return DesignEffects(mean, from_weights, kish, icc, p, len(labels), fit.n_persons, tuple(notes), ratios)


def _intraclass(
    eap: Floats, se: Floats, clusters: Ints, counts: Floats, weights: Floats
) -> tuple[float, float]:
    """The scores' intraclass correlation over their reliability, and the p of their unweighted F test."""
    from scipy.special import fdtrc

    between, within, _ = _anova(eap, clusters, counts, weights)
    mass = counts * weights
    spread = np.cov(eap, aweights=mass, ddof=0)
    reliability = spread / (spread + np.average(se**2, weights=mass))
    n_clusters = int(clusters.max()) + 1
    f = _anova(eap, clusters, counts, np.ones(len(eap)))[2]
    icc = np.clip(between / (between + within) / reliability, 0, 1)
    return float(icc), float(fdtrc(n_clusters - 1, counts.sum() - n_clusters, f))


def _anova(x: Floats, clusters: Ints, counts: Floats, weights: Floats) -> tuple[float, float, float]:
    """Unbiased variances between and within clusters from weighted sums of squares, and the F ratio."""
    mass = counts * weights
    totals, squares = np.bincount(clusters, mass), np.bincount(clusters, mass * weights)
    means = np.bincount(clusters, mass * x) / totals
    spent = (squares / totals).sum()
    within = max(mass @ (x - means[clusters]) ** 2 / (totals.sum() - spent), 1e-300)
    apart = totals @ (means - np.average(means, weights=totals)) ** 2
    by_chance = within * (spent - squares.sum() / totals.sum())
    return (apart - by_chance) / (totals.sum() - totals @ totals / totals.sum()), within, apart / by_chance
