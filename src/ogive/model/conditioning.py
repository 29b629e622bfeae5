"""What a model knows of a person's trait before their answers: from covariates, and from their cluster."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Conditioning:
    """theta = intercept + coefficients . covariates + the cluster's effect + a residual.

    Every field is plain JSON, as the model file holds this record as it stands.
    """

    coefficients: dict[str, float]
    intercepts: tuple[float, ...]
    """One for each group."""
    residual_sds: tuple[float, ...]
    cluster: str | None = None
    """The column of clusters, in a multilevel model."""
    cluster_sd: float = 0.0

    @property
    def columns(self) -> dict[str, str | list[str]]:
        """The options that read what scoring needs."""
        cluster = {"cluster": self.cluster} if self.cluster is not None and self.cluster_sd else {}
        return {"covariates": list(self.coefficients), **cluster}

    def suits(self, n_groups: int) -> bool:
        """Whether these numbers make a distribution in each of so many groups."""
        numbers = *self.coefficients.values(), *self.intercepts, *self.residual_sds, self.cluster_sd
        return (
            len(self.intercepts) == len(self.residual_sds) == n_groups
            and all(map(math.isfinite, numbers))
            and min(self.residual_sds) > 0
            and (self.cluster_sd == 0 or (self.cluster_sd > 0 and self.cluster is not None))
        )

    def in_group(self, row: int) -> Conditioning:
        return replace(self, intercepts=(self.intercepts[row],), residual_sds=(self.residual_sds[row],))

    def transformed(self, slope: float, intercept: float) -> Conditioning:
        """The same for the trait slope * theta + intercept."""
        return Conditioning(
            {name: slope * value for name, value in self.coefficients.items()},
            tuple(slope * each + intercept for each in self.intercepts),
            tuple(abs(slope) * each for each in self.residual_sds),
            self.cluster,
            abs(slope) * self.cluster_sd,
        )
