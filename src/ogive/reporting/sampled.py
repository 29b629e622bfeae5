"""The sample on which a report on stored responses runs its checks and draws its figures."""

from ogive.data.cells import StoredCells
from ogive.errors import quietly
from ogive.estimation.result import Fit

SAMPLE_PERSONS = 100_000


def examined(fit: Fit) -> Fit:
    """`fit` itself, or its model fitted to a sample: a test of fit needs estimates from the same persons."""
    if not isinstance(fit.data.cells, StoredCells) or fit.n_persons <= SAMPLE_PERSONS:
        return fit
    with quietly():  # The fit to everyone has given its own.
        return fit.refit(fit.data.sample(SAMPLE_PERSONS))


def sample_notes(fit: Fit, sample: Fit) -> list[str]:
    if sample is fit:
        return []
    return [
        f"The estimates and scores are those of all {fit.n_persons:,} persons. The checks, the comparisons "
        "of models and of groups, the classical statistics and the answers in the figures are those of a "
        f"random sample of {sample.n_persons:,} (seed 0)."
    ]
