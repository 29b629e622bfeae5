"""The expected counts of some persons, by the quickest route that their answers allow."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.stored.shelf import Shelf
from ogive.densities.grid import Grid, Nodes
from ogive.estimation.estep import gpu
from ogive.estimation.estep.booklets import Booklets
from ogive.estimation.estep.indicators import Block, Blocks, Indicators
from ogive.estimation.estep.interpolation import Interpolated
from ogive.estimation.estep.passes import SharedGrid, block_size, expected_counts, summed, summed_pass
from ogive.estimation.estep.shortcuts import PackedScores, WeightedScores
from ogive.estimation.estep.strata import Strata
from ogive.estimation.estep.windows import Windows


class Counting:
    """For answers in memory. What each route prepares is kept for the next pass."""

    interpolates = True
    """Whether a grid may have knots."""

    def __init__(self, indicators: Indicators, *, learns: bool = True) -> None:
        """Unless it `learns`, a pass does not depend on those before it."""
        self.indicators, self.learns = indicators, learns
        self._blocks: dict[int, Blocks] = {}
        self._windows: Windows | None = None

    def counts(
        self, table: Floats, grid: Nodes, slopes: Floats | None, *, rough: bool
    ) -> tuple[float, Floats]:
        """The log-likelihood and (columns, Q) counts under a folded `table`, in single precision if `rough`.

        `slopes` are those of the answer columns, if the weighted score is sufficient.
        """
        if slopes is not None:
            return self._weighted_scores.counts(table, slopes, grid.theta)
        if self.booklets is not None:
            return self.booklets.counts(table.astype(np.float32) if rough else table)
        if rough and self.learns and isinstance(grid, Grid) and Windows.pays(self.indicators):
            self._windows = self._windows or Windows(self.indicators, table, grid)
            return self._windows.counts(table, grid)
        table = table.astype(np.float32) if rough else table
        if self.learns and isinstance(grid, Grid) and Strata.pays(self.indicators):
            return self._strata.counts(table, grid)
        size = block_size(self.indicators, table.shape[1]) * 8 // table.itemsize
        if size not in self._blocks:
            self._blocks = {size: self.indicators.blocks(size)}
        return summed_pass(self._blocks[size], SharedGrid(table), expected_counts)

    def between_knots(self, integrator: Interpolated, slopes: Floats | None) -> tuple[float, Floats, Floats]:
        """As `counts` on a grid with knots, in the form of `Interpolated.counts`."""
        if slopes is not None:
            return self._weighted_scores.between_knots(integrator, slopes)
        blocks = self.indicators.blocks(block_size(self.indicators, len(integrator.grid)))
        return summed_pass(blocks, integrator, integrator.counts)

    def release(self) -> None:
        """Let go of what only a climb needs. Sparse indicators take several times the answers' memory."""
        if self.indicators.cells.sparse:
            self._blocks = {}
            vars(self).pop("_strata", None)
            vars(self.indicators).pop("ones", None)

    @cached_property
    def booklets(self) -> Booklets | None:
        return Booklets.of(self.indicators)

    @cached_property
    def _strata(self) -> Strata:
        return Strata(self.indicators)

    @cached_property
    def _weighted_scores(self) -> WeightedScores:
        return WeightedScores(self.indicators)


class StoredCounting(Counting):
    """For answers in parts. The table goes to each part, and only its counts come back."""

    def __init__(self, indicators: Indicators) -> None:
        super().__init__(indicators)
        assert indicators.parts is not None
        # A part that is lost and remade must give the same counts.
        self.parts = indicators.parts.derived(partial(Counting, learns=False))

    def counts(
        self, table: Floats, grid: Nodes, slopes: Floats | None, *, rough: bool
    ) -> tuple[float, Floats]:
        if slopes is not None:
            return summed(self._packed.map(lambda part: part.counts(table, slopes, grid.theta)))
        return summed(self.parts.map(lambda part: part.counts(table, grid, slopes, rough=rough)))

    @cached_property
    def _packed(self) -> Shelf[PackedScores]:
        assert self.indicators.parts is not None
        return self.indicators.parts.derived(PackedScores, costly=True)

    def __getstate__(self) -> dict[str, Any]:
        """A reducer may take its likelihood along to the parts, where these are of no use."""
        return {}

    def between_knots(self, integrator: Interpolated, slopes: Floats | None) -> tuple[float, Floats, Floats]:
        return summed(self.parts.map(lambda part: part.between_knots(integrator, slopes)))


class GpuCounting(Counting):
    """For answers that are uploaded once, and stay on the GPU as long as the fit is kept."""

    interpolates = False

    def __init__(self, indicators: Indicators, device: gpu.Gpu) -> None:
        super().__init__(indicators)
        self.device = device
        self.uploaded: list[Block] = []

    def counts(
        self, table: Floats, grid: Nodes, slopes: Floats | None, *, rough: bool
    ) -> tuple[float, Floats]:
        self.uploaded = self.uploaded or self.device.uploaded(self.indicators, len(grid))
        table = table.astype(np.float32) if rough else table
        return summed(self.device.run_pass(self.uploaded, table, expected_counts))


def counting_for(indicators: Indicators) -> Counting:
    if device := gpu.current():
        return GpuCounting(indicators, device)
    return Counting(indicators) if indicators.parts is None else StoredCounting(indicators)
