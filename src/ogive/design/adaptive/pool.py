"""A bank's tables along the trait, made once and shared by every test that draws on it."""

from __future__ import annotations

import hashlib
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ogive.arrays import Bools, Floats, Ints
from ogive.data.responses import Label
from ogive.design.items import doubts
from ogive.errors import ModelError
from ogive.model import curves
from ogive.model.model import Model
from ogive.scoring.posterior import scoring_grid
from ogive.scoring.scores import SHORT

_STENCIL = np.arange(-2, 4)
"""The nodes, counted from the start of a cell, through which a curve is interpolated."""
_LAGRANGE = np.linalg.inv(np.vander(_STENCIL))
_MOST_CELLS = 250_000_000
_PIECE_CELLS = 200_000
_POOLS: WeakKeyDictionary[Model, dict[int, Pool]] = WeakKeyDictionary()


def pool_of(model: Model, group: Label | None) -> Pool:
    """The pool of a model as `group` takes it, which is kept for as long as the model is."""
    known, row = _POOLS.setdefault(model, {}), model.trait.position(group)
    if row not in known:
        known[row] = Pool(model.in_group(group))
    return known[row]


class Pool:
    """The J items that have estimates, in the model's order. Each category of each is a row of a table."""

    def __init__(self, model: Model) -> None:
        if not model.sets:
            raise ModelError("No item has estimates, so there is nothing to ask. Calibrate the bank first.")
        self.model = model
        self.positions = np.sort(np.concatenate([each.items for each in model.sets]))
        self.names = tuple(model.names[position] for position in self.positions)
        self.index = {name: item for item, name in enumerate(self.names)}
        self.doubts = doubts(model)
        self.scores: list[list[int]] = [[]] * len(self.names)
        for each in model.sets:
            for item, own in zip(self.positions.searchsorted(each.items), each.scores.tolist(), strict=True):
                self.scores[item] = own
        self.sizes = np.array(list(map(len, self.scores)))
        self.first_row = self.sizes.cumsum() - self.sizes
        self.skip_row = int(self.sizes.sum())
        self.row_items = np.repeat(np.arange(len(self.names)), self.sizes)

        self._grid = scoring_grid(model.sets, model.trait, SHORT)
        theta, spacing = self._grid.theta, self._grid.spacing
        self.span = float(theta[0]), float(theta[-1])
        nodes = theta[0] + spacing * np.arange(_STENCIL[0], len(theta) + _STENCIL[-1])
        table = self._log_table(nodes)
        self._log_chances = sliding_window_view(table, len(_STENCIL), axis=1)
        self._tables: dict[int, tuple[Floats, Floats]] = {}
        if model.trait.density.own_grid is None:
            self._tables[SHORT] = theta, table[:, -_STENCIL[0] : -_STENCIL[-1]]

        information = np.log(np.maximum(model.item_information(nodes).T[self.positions], 1e-300), order="C")
        self._information = around = sliding_window_view(information, len(_STENCIL), axis=1)
        before, start, end, after = (around[:, :, place].T for place in range(1, 5))
        # A curve bulges over its chord by an eighth of its second difference. Twice that is allowed for.
        bulge = np.maximum(np.abs(before - 2 * start + end), np.abs(start - 2 * end + after)) / 4
        ceilings = np.maximum(start, end) + bulge
        self._ranked = np.argsort(-ceilings, axis=1, kind="stable").astype(np.int32, order="C")
        self._ceilings = np.take_along_axis(ceilings, self._ranked, axis=1)

    @cached_property
    def digest(self) -> str:
        """Changes with anything that changes a test: an item's name, codes or curve, or the trait."""
        model, items = self.model, []
        for each in model.sets:
            for position, scores, values in zip(each.items, each.scores, each.values, strict=True):
                coding = model.codings[position]
                codes = list(map(str, coding.labels)), list(map(int, coding.scores)), coding.skips.omitted
                curve = each.family.key, scores.tolist(), values.tolist()
                items.append((int(position), model.names[position], codes, curve))
        facts = sorted(items), model.trait.density.key, model.trait.values.tolist()
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def tables(self, longest: int) -> tuple[Floats, Floats]:
        """The nodes on which `ogive.score` takes up to `longest` answers, and (rows, Q) log probabilities."""
        if longest not in self._tables:
            sets, trait = self.model.sets, self.model.trait
            theta = (trait.density.own_grid or scoring_grid(sets, trait, longest)).theta
            self._tables[longest] = theta, self._log_table(theta)
        return self._tables[longest]

    def locate(self, theta: Floats) -> tuple[Ints, Floats]:
        """Each theta's cell, and the (n, 6) weights that interpolate a curve there."""
        place = (theta.clip(*self.span) - self.span[0]) / self._grid.spacing
        cells = place.astype(np.intp)
        return cells, np.vander(place - cells, len(_STENCIL)) @ _LAGRANGE

    def best(self, theta: Floats, closed: Bools, n_best: int, depth: int) -> Ints:
        """(n, n_best) the most informative items that are not (n, J) `closed`, and -1 where they run out.

        Items are tried in order of the most information that they can have in theta's cell, at first
        `depth` of them, and then more until no untried one could do better.
        """
        cells, weights = self.locate(theta)
        found, n_items = np.empty((len(theta), n_best), np.intp), len(self.names)
        pending = np.arange(len(theta))
        while len(pending):
            depth = min(max(depth, n_best), n_items)
            size, unsure = max(1, _PIECE_CELLS // depth), []
            for start in range(0, len(pending), size):
                rows = pending[start : start + size]
                items, each = self._ranked[cells[rows], :depth], np.arange(len(rows))[:, None]
                merit = np.einsum("nik,nk->ni", self._information[items, cells[rows, None]], weights[rows])
                merit[closed[rows[:, None], items]] = -np.inf
                top = merit.argmax(1)[:, None] if n_best == 1 else (-merit).argsort(1, "stable")[:, :n_best]
                merit = merit[each, top]
                found[rows] = np.where(merit > -np.inf, items[each, top], -1)
                if depth < n_items:
                    unsure.append(rows[merit[:, -1] < self._ceilings[cells[rows], depth]])
            pending, depth = np.concatenate(unsure or [pending[:0]]), 3 * depth
        return found

    def draw(self, items: Ints, cells: Ints, weights: Floats, draws: Floats) -> Ints:
        """The rows of simulated answers to `items`, from `locate`'s result and uniform `draws`."""
        first, last = self.first_row[items], self.sizes[items] - 1
        rows, below = first.copy(), np.zeros(len(items))
        for category in range(int(last.max())):
            around = self._log_chances[first + np.minimum(category, last), cells]
            below += np.exp(np.einsum("nk,nk->n", around, weights))
            rows += (below <= draws) & (category < last)
        return rows

    def _log_table(self, theta: Floats) -> Floats:
        """(rows, Q), whose last row, of zeros, is for a skipped item."""
        if self.skip_row * len(theta) > _MOST_CELLS:
            raise ModelError(
                f"The bank has {self.skip_row:,} categories and needs {len(theta):,} nodes, which is over "
                f"{_MOST_CELLS:,} cells. Leave out its steepest items, or split it."
            )
        table, start = np.zeros((self.skip_row + 1, len(theta))), 0
        for piece in curves.pieces(theta, self.model.sets):
            for each in self.model.sets:
                first = self.first_row[self.positions.searchsorted(each.items)]
                rows = first + np.arange(each.scores.shape[1])[:, None]
                table[rows, start : start + len(piece)] = each.family.log_table(each.values, piece[:, None])
            start += len(piece)
        return table
