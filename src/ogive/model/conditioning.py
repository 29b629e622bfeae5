"""What a model knows of a person's trait before their answers: from covariates, and from their cluster."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Conditioning:
    """theta = intercept + coefficients . covariates + the cluster's effect + a residual.

    Every field is plain JSON, as the model file holds this record as it stands.
    """

    coefficients: dict[str, float]
    intercepts: tuple[float, ...]
    """One for each group."""
    residual_sds: tuple[float, ...]
    cluster_sd: float = 0.0
