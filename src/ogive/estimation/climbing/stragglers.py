"""More of an M-step for the few items that lag, where there are too many for Newton steps on all together.

Among thousands of items with an asymptote, some sit on a ridge or a saddle of their own, along which scoring
steps crawl or swing. No acceleration that is shared by all items can follow so many separate slow directions.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ogive.arrays import Floats, Ints
from ogive.estimation.climbing.blockwise import Blockwise
from ogive.estimation.climbing.mstep import Step, uphill
from ogive.estimation.climbing.parameters import FIXED, Parameters, Section
from ogive.estimation.climbing.point import Point

_SHARE, _FEWEST = 0.05, 30
"""How many items are taken further."""
_MOST_STEPS = 6
_SETTLED = 1e-10
"""A gain that is not worth a step."""


def caught_up(parameters: Parameters, point: Point, step: Step) -> Step:
    """`step`, with the items that gain most from it taken on toward their maxima for the same counts."""
    values, gains = step.values.copy(), np.abs(step.gradient * (step.values - point.values))
    for section, counts, own in zip(
        parameters.sections[:-1], point.counts, parameters.split(gains), strict=False
    ):
        if not section.term.bounds:
            continue
        rows = np.argsort(-own.sum(axis=1))[: max(_FEWEST, int(_SHARE * section.n_rows))]
        for _ in range(_MOST_STEPS):
            cells = section.cells[rows]
            alone = of_rows(parameters, section, rows)
            values[cells], gained = _newton(alone, values[cells], replace(point, counts=[counts[:, rows]]))
            # The grid suits the items as they were, so none goes far before the next pass.
            near = np.abs(values[cells] - point.values[cells]) < 1 + np.abs(point.values[cells]) / 4
            if not len(rows := rows[(gained > _SETTLED) & near.all(axis=1)]):
                break
    return replace(step, values=values)


def newton_step(
    alone: Parameters, values: Floats, gradient: Floats, curvature: Floats
) -> tuple[Floats, Floats]:
    """For a table of one section: the (J, P) gradient with the priors' pull, and the step within bounds."""
    pull, firmness = alone.prior_derivatives(values.ravel())
    blocks = Blockwise(alone, [curvature]).plus_diagonal(firmness).restricted(alone.free)[0]
    # Where the objective curves upward, the size of its curvature still says how far to go.
    strengths, directions = np.linalg.eigh(np.nan_to_num(blocks))
    information = (directions * (np.abs(strengths) + 1e-8)[:, None]) @ directions.mT
    gradient = gradient + pull.reshape(values.shape)
    step = Blockwise(alone, [information]).step(gradient.ravel(), values.ravel())
    return gradient, step.reshape(values.shape)


def _newton(parameters: Parameters, values: Floats, point: Point) -> tuple[Floats, Floats]:
    """The (J, P) values of a table's one section after a step, and the (J,) gains that it promised."""
    term, nodes, counts = parameters.sections[0].term, point.grid.knots, point.counts[0]
    derivatives = term.scoring(values, nodes, counts)[0], term.curvature(values, nodes, counts)
    gradient, step = newton_step(parameters, values, *derivatives)
    tables = [term.log_table(values, nodes)]
    # A point's last section is at its `trait_nodes`, and here that is the only one.
    alone = replace(point, tables=tables, trait_nodes=nodes)
    moved = uphill(parameters, alone, values.ravel(), tables, step.ravel())[0].reshape(values.shape)
    return moved, (gradient * (moved - values)).sum(axis=1) / 2


def of_rows(parameters: Parameters, section: Section, rows: Ints) -> Parameters:
    """The table of these rows alone, in which whatever they share with others is fixed."""
    cells = section.cells[rows].ravel()
    own = parameters.free[cells] & ~parameters.ties[cells].any(axis=1)
    places = np.full(len(parameters.leader), FIXED)
    places[cells[own]] = np.flatnonzero(own)
    priors = tuple((prior, places[under][places[under] != FIXED]) for prior, under in parameters.priors)
    alone = Section(section.term.of_rows(rows), 0, len(rows))
    return Parameters((alone,), places[cells], parameters.lower[cells], parameters.upper[cells], priors)
