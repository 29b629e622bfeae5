"""`Nesting`: how one fit's latent variables are a special case of another's, and the p that follows."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Nesting:
    """With nothing set, the likelihood-ratio statistic is chi-square."""

    boundary: str = ""
    """What lies on the edge of its range in the smaller model, such as "a variance of 0"."""
    searched: int = 0
    """How many slopes the larger model may point in any direction, as the smaller leaves them undefined."""
    doubts: tuple[str, ...] = ()
    """Anything else that makes the test inexact."""
    models_clusters: bool = False
    """Whether the larger model accounts for the sampling design, so that the test holds in spite of it."""

    def remarks(self, chi2: float, df: int) -> list[str]:
        reasons = list(self.doubts)
        if self.searched:
            reasons.append(
                f"an added factor can chase noise, so the chi-square's p of {Nesting().p(chi2, df):.2g} is "
                "raised to an approximate upper bound"
            )
        elif self.boundary:
            reasons.append(f"{self.boundary} is a boundary, which makes p too large")
        return [f"inexact: {reason}" for reason in reasons]

    def p(self, chi2: float, df: int) -> float:
        """The chi-square's tail, times the volume of the directions that were searched.

        An added factor picks the largest eigenvalue of the residual correlations, so the plain tail is far
        too small (Hayashi, Bentler & Yuan, 2007). The multiplier, 2 ** (searched / 2), is about the leading
        term of the tube formula for that eigenvalue (Kuriki & Takemura, 2001).
        """
        from scipy.special import chdtrc

        tail = float(chdtrc(df, max(chi2, 0.0)))
        if not self.searched or not tail:
            return tail
        return math.exp(min(0.0, math.log(tail) + self.searched * math.log(2) / 2))
