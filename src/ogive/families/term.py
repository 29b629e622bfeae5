"""`Term`: one kind of summand in the complete-data log-likelihood, which is all that estimation knows.

Shapes throughout: J rows (items, or groups of persons), K categories, P parameters a row, Q nodes.
`values` is (J, P), `nodes` is (Q, dimensions) and expected `counts` are (K, J, Q). For `log_table`
and `gradients`, the built-in families of one slope also take (J, 1, Q) nodes, which give each item its own.
"""

from abc import ABC, abstractmethod

import numpy as np

from ogive.arrays import Floats, Ints


class Term(ABC):
    """Log probabilities on nodes and their derivatives, for many rows at once."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The P parameters, as they are estimated."""

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """The range of each parameter that has one."""
        return {}

    @property
    def first_factor(self) -> int:
        """The column of the nodes that the first parameter multiplies."""
        return 0

    @abstractmethod
    def log_table(self, values: Floats, nodes: Floats) -> Floats:
        """(K, J, Q) log probabilities. NaN marks values that make no model."""

    @abstractmethod
    def gradients(self, values: Floats, nodes: Floats) -> Floats:
        """(P, K, J, Q) derivatives of `log_table` in each parameter."""

    @abstractmethod
    def rescaled(self, values: Floats, mean: float, sd: float) -> Floats:
        """The values that say the same about the trait (theta - mean) / sd."""

    def scoring(self, values: Floats, nodes: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """The (J, P) gradient of sum(counts * log_table), and a positive (J, P, P) information to step by."""
        gradients = self.gradients(values, nodes)
        expected = counts.sum(axis=0) * np.exp(self.log_table(values, nodes))
        information = np.einsum("pkjq,rkjq->jpr", gradients * expected, gradients)
        return np.einsum("pkjq,kjq->jp", gradients, counts), information

    def curvature(self, values: Floats, nodes: Floats, counts: Floats) -> Floats:
        """(J, P, P) minus the second derivatives of sum(counts * log_table)."""
        step = 1e-5
        columns = [
            self.scoring(values - nudge, nodes, counts)[0] - self.scoring(values + nudge, nodes, counts)[0]
            for nudge in step * np.eye(values.shape[1])
        ]
        return np.stack(columns, axis=2) / (2 * step)

    def of_rows(self, rows: slice | Ints) -> "Term":
        """The term for just these rows, which is another only if it holds something of each."""
        return self

    def cell_labels(self, scores: tuple[int, ...]) -> tuple[str, ...]:
        """`names` for a row whose categories have these K `scores`."""
        return self.names

    def plain(self, values: Floats) -> Floats:
        """The values as a model holds them. Only `Coordinates` change them."""
        return values

    def from_plain(self, plain: Floats) -> Floats:
        """The inverse of `plain`."""
        return plain

    def plain_jacobian(self, values: Floats) -> Floats:
        """(J, P, P) derivatives of `plain` (rows) in the values (columns)."""
        return np.tile(np.eye(values.shape[1]), (len(values), 1, 1))

    def reported_jacobian(self, values: Floats) -> Floats:
        """As `plain_jacobian`, for the parameters as they are reported."""
        return self.plain_jacobian(values)

    def sufficient_slopes(self, values: Floats) -> Floats | None:
        """(K - 1, J) slopes of the log odds against category 0, if those are straight lines in the trait."""
        return None
