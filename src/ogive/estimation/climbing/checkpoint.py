"""Saving a long fit as it goes, so that it can go on after an interruption."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

from ogive.errors import ModelError, OgiveError
from ogive.families.catalogue import Recipe
from ogive.model.model import Model

UNFINISHED = "a checkpoint of an unfinished fit"
"""A checkpoint is a model file with this as its method, and as each item's status."""
SECONDS_APART = 10.0


class Checkpoint:
    """A file that holds the latest estimates while a fit runs, and is gone once it has converged."""

    def __init__(self, path: str | PathLike[str], families: Iterable[Recipe]) -> None:
        if not isinstance(path, str | PathLike):
            raise ModelError(f"`checkpoint` is {path!r}, but must be a file's path, such as 'progress.json'.")
        self.path = Path(path).expanduser()
        self.model = self._saved(families) if self.path.exists() else None
        """Where an earlier fit stopped."""
        self._latest: Callable[[], Model] | None = None
        self._due = 0.0

    def offer(self, model: Callable[[], Model]) -> None:
        """Take a way to make the latest model, and use it if a while has passed."""
        self._latest = model
        if (start := time.monotonic()) >= self._due:
            model().save(self.path)
            self._due = start + max(SECONDS_APART, 20 * (time.monotonic() - start))

    def close(self, *, converged: bool) -> None:
        """Remove the file, or else leave the latest estimates in it."""
        if converged:
            self.path.unlink(missing_ok=True)
        elif self._latest is not None:
            self._latest().save(self.path)

    def _saved(self, families: Iterable[Recipe]) -> Model:
        from ogive.model.storage import load

        try:
            if (model := load(self.path, set(families))).method == UNFINISHED:
                return model
        except OgiveError:
            pass
        raise ModelError(
            f"{self.path} is not a checkpoint, and would be overwritten. Give `checkpoint` another path. "
            "To begin from a finished model, give it as `start`."
        )
