"""The E-step for a block of persons on their own nodes."""

from __future__ import annotations

import numpy as np

from ogive.arrays import Floats
from ogive.estimation.factors.adaptive.answers import Persons
from ogive.estimation.factors.adaptive.lines import Lines, Placement
from ogive.estimation.factors.adaptive.rule import Rule


def expected(
    lines: Lines, persons: Persons, weights: Floats, placement: Placement, rule: Rule, log_marginals: Floats
) -> tuple[Floats, ...]:
    """Sums over persons, with each one's log probability left in `log_marginals`.

    They are the counts on the bins; by item, its rises times (1, theta); the moments of (1, theta) by item
    and by group; and the squared drift of the posteriors from their nodes.
    """
    frames, local = lines.surface.frames(persons, placement.quadratics), placement.local
    maps, size = frames @ local, lines.surface.size
    counts, moments = np.zeros(len(lines)), np.empty(maps.shape)
    pulls = np.empty((*persons.rows.shape, size + 1))
    for each in lines.weighed(persons, maps, rule):
        shares = each.chances * weights[each.some, None]
        np.add.at(counts, each.bins.ravel(), shares.repeat(persons.rows.shape[1], axis=0).ravel())
        pulls[each.some] = each.rises @ (each.chances[:, None] * rule.basis).mT
        moments[each.some] = (each.chances @ rule.products.T).reshape(-1, size + 1, size + 1)
        log_marginals[each.some] = each.log_marginal
    drift = weights @ ((moments - np.eye(size + 1)) ** 2).sum(axis=(1, 2)) / (2 * size)

    # Stein's identity makes these residuals 0 but for the rule's error. Added to the moments, they give the
    # exact gradient of a sum whose nodes follow the density, which matters where factors nearly coincide.
    places, log_priors = lines.in_terms_of_z(persons, maps)
    residuals = (places.mT @ pulls + 2 * log_priors @ moments + np.eye(size + 1))[:, 1:]
    mending = np.zeros(maps.shape)
    mending[:, 1:] = np.linalg.solve(local[:, 1:, 1:].mT, residuals @ local.mT)
    moments = local @ moments @ local.mT + np.tril(mending) + np.tril(mending, -1).mT
    moments = frames @ moments @ frames.mT * weights[:, None, None]

    by_item, answered = np.zeros((len(lines.widths), size + 1)), np.zeros((len(lines.widths), len(persons)))
    np.add.at(by_item, persons.items, pulls @ maps.mT * weights[:, None, None])
    answered[persons.items, np.arange(len(persons))[:, None]] = 1
    members = np.arange(len(lines.surface.means))[:, None] == persons.groups
    return counts, by_item, np.tensordot(answered, moments, 1), np.tensordot(members, moments, 1), drift
