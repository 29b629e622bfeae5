"""`survey`: how much slopes vary, and which model BIC prefers, in each of many tables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ogive import __version__
from ogive.arguments import whole_number
from ogive.data.options import NAMES, Options
from ogive.densities.catalogue import density_for
from ogive.design.survey.journal import Row, fingerprint, journal
from ogive.design.survey.measuring import FAILED, Settings, measure
from ogive.design.survey.running import Finish, Jobs, in_processes, n_cores, on_executor
from ogive.design.survey.tables import find_tables
from ogive.display.progress import progress
from ogive.display.text import counted, listing
from ogive.errors import ModelError, quietly
from ogive.estimation.fitting import OPTIONS as FIT_OPTIONS
from ogive.families.catalogue import Recipe, recipe_for

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = {
    "status": "object",
    **dict.fromkeys(("n_persons", "n_items", "n_categories"), "Int64"),
    **dict.fromkeys(("complete", "sd_log_a", "ratio_90_10"), "float64"),
    "n_negative": "Int64",
    "best": "object",
    "bic_margin": "float64",
    "converged": "boolean",
}


def survey(
    paths: object,
    models: str | Recipe | Iterable[str | Recipe] | None = None,
    *,
    min_persons: int | None = None,
    max_persons: int | None = None,
    min_items: int | None = None,
    max_items: int | None = None,
    min_complete: float | None = None,
    imv: bool = False,
    seed: int = 0,
    results: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> pd.DataFrame:
    """One row per table: its size, the spread of its slopes and the model that BIC prefers, or why not.

    `status` is "fitted", "skipped" (by a filter) or "failed", and `reason` explains the last two. Notes on
    the run as a whole are in `attrs["notes"]`.

    Args:
        paths: A folder, a glob, a list of these or of anything that `ogive.read` takes, or a dict by name.
        models: Simplest first. The default is "rasch" and "2pl" for a binary table, and otherwise "pcm" and
            "gpcm". The slopes are those of the first model that frees them.
        min_persons: Skip tables in which fewer persons answered. Likewise `max_persons`, `min_items` and
            `max_items`.
        min_complete: Skip tables in which those persons answered a smaller share of the items.
        imv: Whether to add the IMV of the last model over the first, on responses held out in four folds.
        seed: The same seed gives the same folds.
        results: A file that takes each row as it finishes. Give it again to resume.
        workers: How many processes to start. The default is one for each core.
        executor: Any `concurrent.futures` executor to use in their place, such as Dask's
            `client.get_executor()`. It is left open.
        options: Those of `ogive.read` and `ogive.fit`, for every table.
    """
    limits = _limits({name: value for name, value in locals().items() if name.startswith(("min_", "max_"))})
    settings = _settings(models, limits, imv, seed, options)
    workers = None if workers is None else whole_number(workers, "workers", 1)
    if executor is not None and not isinstance(executor, Executor):
        raise ModelError(
            f"executor is a {type(executor).__name__}, not a concurrent.futures executor. For a Dask client, "
            "give client.get_executor()."
        )
    target = None if results is None else Path(results).expanduser()
    own = [each for each in (target, *settings.reading.values()) if isinstance(each, Path)]
    tables, notes = find_tables(paths, own)
    # Quiet here too for an executor's threads, which share our filters.
    with journal(target) as (known, keep), progress("Surveying") as advance, quietly():
        keys = dict.fromkeys(tables, "") if target is None else _keys(tables, settings)
        # A failure may have been the machine's and not the table's, so it is tried again.
        rows = {name: known[key] for name, key in keys.items() if key in known}
        rows = {name: row for name, row in rows.items() if row.get("status", FAILED) != FAILED}
        notes += [f"Taken from {results}: {counted(len(rows), 'table')} done before."] * bool(rows)

        def finish(name: str, row: Row) -> None:
            rows[name] = row
            keep(keys[name], {"table": name, **row})
            advance(len(rows) / len(tables))

        jobs = {name: partial(measure, each, settings) for name, each in tables.items() if name not in rows}
        notes += _run(jobs, executor, workers, finish)
    return _frame({name: rows[name] for name in tables}, settings.imv, notes)


def _limits(asked: Mapping[str, Any]) -> dict[str, float]:
    limits = {name: value for name, value in asked.items() if value is not None}
    for name, value in limits.items():
        share = name == "min_complete"
        if not isinstance(value, Real) or not 0 <= float(value) <= (1 if share else float("inf")):
            need = "a share from 0 to 1, such as 0.9" if share else "a number from 0 up"
            raise ModelError(f"{name} is {value!r}, but must be {need}.")
    for what in "persons", "items":
        if limits.get(f"min_{what}", 0) > limits.get(f"max_{what}", float("inf")):
            raise ModelError(f"min_{what} is above max_{what}, so no table could pass. Swap them.")
    return limits


def _settings(
    models: Any, limits: Mapping[str, float], imv: bool, seed: int, options: Mapping[str, Any]
) -> Settings:
    """A mistake that would fail every table is refused before any is read."""
    if unknown := sorted(options.keys() - {*NAMES, *FIT_OPTIONS}):
        raise ModelError(
            f"There is no option {listing(unknown)}. See help(ogive.survey), which also takes the options of "
            "ogive.read and ogive.fit."
        )
    # Without the defaults, so that spelling one out does not make a run start afresh.
    reading = {name: options[name] for name in NAMES if name in options}
    reading = {name: value for name, value in reading.items() if value is not getattr(Options, name, None)}
    Options.checked(reading)
    for name in reading.keys() & {"key", "wording"}:
        if isinstance(file := reading[name], str | os.PathLike) and os.path.isfile(file):  # noqa: PTH113
            reading[name] = Path(file).absolute()
    density_for(options.get("density", "normal"))
    several = isinstance(models, Iterable) and not isinstance(models, str | Mapping)
    asked = () if models is None else tuple(models) if several else (models,)
    for model in asked:
        recipe_for(model, binary=True)
    if imv and len(asked) == 1:
        raise ModelError('The IMV compares two models. Give both, such as models=["rasch", "2pl"].')
    fitting = {name: options[name] for name in FIT_OPTIONS if name in options}
    return Settings(asked, limits, bool(imv), whole_number(seed, "seed", 0), reading, fitting)


def _keys(tables: Mapping[str, object], settings: Settings) -> dict[str, str]:
    """What a saved row must match. An address may serve anything, so it never does."""
    how = fingerprint([__version__, vars(settings)])
    return {
        name: fingerprint([how, getattr(source, "name", "") if isinstance(source, Path) else name, content])
        for name, source in tables.items()
        for content in [os.urandom(16) if isinstance(source, str) else source]
    }


def _run(jobs: Jobs, executor: Executor | None, workers: int | None, finish: Finish) -> list[str]:
    notes = []
    if executor is not None:
        lost = on_executor(jobs, executor, finish)
        jobs = {name: job for name, job in jobs.items() if name in lost}
        if lost:
            notes.append(
                f"The executor lost {counted(len(lost), 'table')} ({listing(sorted(set(lost.values())))}), "
                "which then ran in processes on this machine."
            )
    if jobs:
        lost = in_processes(jobs, workers or n_cores(), finish)
        # A worker may have died of its neighbours' memory, so each gets one more try alone.
        for name, cause in in_processes({name: jobs[name] for name in sorted(lost)}, 1, finish).items():
            reason = f"Its worker process gave no result ({cause}). Most often the memory ran out."
            finish(name, {"status": FAILED, "reason": reason})
    return notes


def _frame(rows: Mapping[str, Row], imv: bool, notes: list[str]) -> pd.DataFrame:
    import pandas as pd

    bics = [name for row in rows.values() for name in row if name.startswith("bic_")]
    kinds = _COLUMNS | dict.fromkeys(["imv"] * imv + bics, "float64")
    index = pd.Index(list(rows), name="table", dtype=object)
    columns = {
        name: pd.Series([row.get(name) for row in rows.values()], index, kind) for name, kind in kinds.items()
    }
    for name in "reason", "notes":
        columns[name] = pd.Series([row.get(name, "") for row in rows.values()], index, object)
    table = pd.DataFrame(columns)
    table.attrs["notes"] = tuple(notes)
    return table
