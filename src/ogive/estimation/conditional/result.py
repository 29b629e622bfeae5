"""`ConditionalFit`: coefficients, variances, the intraclass correlation and the clusters' scores."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ogive.arguments import probability
from ogive.arrays import Floats
from ogive.display.document import Paragraph, Part, Table
from ogive.errors import ModelError
from ogive.estimation.conditional.density import VARIANCE, structural_cells
from ogive.estimation.conditional.marginal import MarginalEstimation
from ogive.estimation.conditional.posteriors import Nested
from ogive.estimation.nesting import Nesting
from ogive.estimation.precision.uncertainty import delta
from ogive.estimation.result import Fit
from ogive.model.conditioning import Conditioning

if TYPE_CHECKING:
    import pandas as pd

_NO_GAIN = 1e-3
"""A likelihood-ratio statistic that the error of two fits can explain."""


class _NoVariance(Nesting):
    """The smaller model has no variance between clusters (Stram & Lee, 1994)."""

    def remarks(self, chi2: float, df: int) -> list[str]:
        return ["a variance of 0 is a boundary, so p is from an even mixture of two chi-squares"]

    def p(self, chi2: float, df: int) -> float:
        if df == 1:
            return super().p(chi2, 1) / 2 if chi2 > _NO_GAIN else 1.0
        return (super().p(chi2, df) + super().p(chi2, df - 1)) / 2


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalFit(Fit):
    """The result of `ogive.fit` with `regression` or `multilevel`. `latent` is the trait's overall spread."""

    estimation: MarginalEstimation

    @property
    def n_params(self) -> int:
        return len(self.estimation.joint.solution.parameters.leaders)

    @property
    def coefficients(self) -> pd.DataFrame:
        """By covariate, the trait's change for one of its units: `estimate`, `se`, a 95% interval, `z`, `p`.

        `standardised` is the change in SDs of the trait for one SD of the covariate.
        """
        import pandas as pd
        from scipy.special import ndtr, ndtri

        design = self.estimation.margin.design
        estimate, se = self._estimated(self.estimation.margin.coefficients)
        z, reach = estimate / se, ndtri(0.975) * se
        columns = {"estimate": estimate, "se": se, "lower": estimate - reach, "upper": estimate + reach}
        columns |= {"z": z, "p": 2 * ndtr(-np.abs(z))}
        columns["standardised"] = estimate * design.units / self.model.reference_sd
        return pd.DataFrame(columns, pd.Index(design.names, name="covariate"))

    @property
    def intercepts(self) -> pd.DataFrame:
        """By group: `intercept` and `residual_sd`, with standard errors.

        Unless anchors set the scale, an intercept is the lead over the reference group at equal covariates.
        """
        import pandas as pd

        margin = self.estimation.margin
        intercept, se = self._estimated(margin.intercepts)
        sd, se_sd = self._estimated(lambda values: margin.parameters.split(values)[-1][:, 1])
        columns = {"intercept": intercept, "se_intercept": se, "residual_sd": sd, "se_residual_sd": se_sd}
        return pd.DataFrame(columns, self.model.latent.index)

    @property
    def variances(self) -> pd.DataFrame:
        """The parts of the trait's variance in the reference group: `variance`, `se` and `share`."""
        import pandas as pd

        variances, se = self._estimated(self._variances)
        variances[1] = self._conditioning.cluster_sd**2
        table = pd.DataFrame(
            {"variance": variances, "se": se, "share": variances / variances.sum()},
            pd.Index(["covariates", "clusters", "residual"], name="source"),
        )
        return table[[bool(self._conditioning.coefficients), self._conditioning.cluster is not None, True]]

    @property
    def icc(self) -> float:
        """The intraclass correlation: the clusters' share of the variance that the covariates leave."""
        ratio = self._ratio()[0]
        return ratio / (1 + ratio)

    @property
    def icc_se(self) -> float:
        """NaN where the estimate is 0."""
        ratio, se = self._ratio()
        return se / (1 + ratio) ** 2

    def icc_interval(self, level: float = 0.95) -> tuple[float, float]:
        """An interval for `icc`, which is skewed as the estimate is, and holds at 0 too.

        With equal clusters, the variance of their estimated means is a scaled chi-square (Searle, Casella &
        McCulloch, 1992). That law is used throughout, with the scale that gives the standard error. Unequal
        clusters count as fewer equal ones (Satterthwaite, 1946).
        """
        from scipy.special import chdtri

        tail, (ratio, se) = (1 - probability(level, "level", 0.95)) / 2, self._ratio()
        design = self.estimation.margin.design
        precisions = self._precisions()
        if not ratio:
            # From the expected information, as the curvature on a bound says little.
            se = math.sqrt(2 / (precisions @ precisions))
        n_clusters = precisions.sum() ** 2 / (precisions @ precisions)
        df = n_clusters * design.between_df / len(precisions)
        stretches = n_clusters / chdtri(df, np.array([tail, 1 - tail]))
        ends = np.maximum(ratio + se * math.sqrt(n_clusters / 2) * (stretches - 1), 0)
        lower, upper = (ends / (1 + ends)).tolist()
        return min(lower, self.icc), upper

    @property
    def cluster_scores(self) -> pd.DataFrame:
        """By cluster: `n`, the posterior mean `theta` of its level and the posterior SD `se`.

        `effect` is the part of `theta` that its members' covariates and groups do not predict.
        """
        import pandas as pd

        self._require_clusters()
        cluster, sd = self.data.cluster, self._conditioning.cluster_sd
        assert cluster is not None
        table = np.full((4, len(cluster.labels)), np.nan)
        table[0] = 0
        for nested, prior_means in self._clusters():
            sizes, (means, sds) = nested.block.totals(np.ones(1)), nested.moments
            predicted = nested.block.totals(prior_means) / sizes
            places = self.estimation.margin.design.cluster_places[nested.block.labels]
            table[:, places] = sizes, predicted + sd * means, sd * sds, sd * means
        index = pd.Index(cluster.labels, name=cluster.name)
        return pd.DataFrame(table.T, index, ["n", "theta", "se", "effect"]).round({"n": 0}).astype({"n": int})

    def nesting(self, smaller: Fit) -> Nesting | None:
        if type(smaller) not in (Fit, ConditionalFit) or smaller.model.trait.density.shape_names:
            return None
        own, other = self._conditioning, smaller.model.conditioning or Conditioning({}, (), ())
        for name in other.coefficients:
            if name not in own.coefficients or not np.array_equal(
                self.data.covariates[name], smaller.data.covariates[name], equal_nan=True
            ):
                return None
        mine, theirs = self.data.cluster, smaller.data.cluster
        if other.cluster is not None and not (
            own.cluster is not None and mine and theirs and np.array_equal(mine.codes, theirs.codes)
        ):
            return None
        kind = _NoVariance if own.cluster is not None and other.cluster is None else Nesting
        return kind(models_clusters=own.cluster is not None and self.data.weights is None)

    def _parts(self) -> list[Part]:
        parts: list[Part] = [Table(self.coefficients)] if self._conditioning.coefficients else []
        if self._conditioning.cluster is not None:
            lower, upper = self.icc_interval()
            parts.append(
                Paragraph(f"Intraclass correlation {self.icc:.3f} (95% interval {lower:.3f} to {upper:.3f}).")
            )
        if len(self.model.trait.groups) > 1 or self.arguments["anchors"] is not None:
            parts.append(Table(self.intercepts))
        return [*parts, Table(self.variances), Table(self.latent), Table(self.items)]

    @property
    def _conditioning(self) -> Conditioning:
        assert self.model.conditioning is not None
        return self.model.conditioning

    def _require_clusters(self) -> None:
        if self._conditioning.cluster is None:
            raise ModelError("This fit has no random mean for each cluster. Fit with multilevel=True.")

    def _variances(self, values: Floats) -> Floats:
        margin, reference = self.estimation.margin, self.model.trait.reference
        own = margin.parameters.split(values)[-1]
        return np.array([margin.explained(values)[1][reference], own[0, VARIANCE], own[reference, 1] ** 2])

    def _ratio(self) -> tuple[float, float]:
        """The variance between clusters over the residual variance, and its standard error."""
        self._require_clusters()
        if not self._conditioning.cluster_sd:
            return 0.0, math.nan
        ratio, se = self._estimated(lambda values: self._variances(values)[1:2] / self._variances(values)[2])
        return float(ratio[0]), float(se[0])

    def _precisions(self) -> Floats:
        """(clusters,) the residual variance over the variance of each one's estimated mean."""
        sd = self._conditioning.cluster_sd
        found: list[Floats] = []
        for nested, _ in self._clusters():
            if sd:
                found.append(np.maximum(1 - nested.moments[1] ** 2, 0) / sd**2)
            else:
                mean, square, _ = nested.residual_moments()
                of_persons: Floats = (1 - (square - mean**2) / nested.sds**2) / nested.sds**2
                found.append(nested.block.totals(of_persons))
        return np.concatenate(found) * float(self._variances(self.estimation.joint.values)[2])

    def _clusters(self) -> Iterator[tuple[Nested, Floats]]:
        """Some clusters at a time: their posteriors, and their members' prior means."""
        joint, likelihood = self.estimation.joint, self.estimation.conditional
        integrator = likelihood.integrator(joint.solution.parameters, joint.values, joint.solution.point.grid)
        for block in likelihood.blocks:
            if (nested := integrator(block).nested) is not None:
                yield nested, integrator.prior.means[block.rows] + self.estimation.margin.shift(joint.values)

    def _estimated(self, function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """A function of the structural cells, and its standard errors by the delta method."""
        joint, step = self.estimation.joint, 1e-6
        values, cells, matrix = (
            joint.values,
            structural_cells(joint.solution.parameters),
            joint.covariance.matrix,
        )
        assert matrix is not None
        nudges = step * (cells[:, None] == np.arange(len(values)))
        jacobian = np.array([function(values + each) - function(values - each) for each in nudges]).T / (
            2 * step
        )
        return function(values), delta(jacobian[None], matrix[np.ix_(cells, cells)][None])[0]
