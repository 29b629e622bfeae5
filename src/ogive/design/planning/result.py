"""`Plan`: the table of a planning study, with what else the study found."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Bools, Floats
from ogive.design.planning.population import Population
from ogive.design.planning.refitting import TRAIT, TROUBLES, Replications
from ogive.diagnostics.choice.recommendation import lowest_bic
from ogive.display.document import Bullets, Displayable, Document, Heading, Paragraph, Part, Table
from ogive.display.text import counted, listing
from ogive.errors import ModelError

_NORMAL_WIDTH = 3.92
"""The middle 95% of a normal distribution, in SDs."""


@dataclass(frozen=True, eq=False)
class Study:
    """Dicts go by sample size, and arrays by `labels`, which are (item, parameter)."""

    population: Population
    arguments: Mapping[str, Any]
    """What `fit` is asked for each sample."""
    labels: Sequence[tuple[str, str]]
    true: Floats
    meaningful: Bools
    penalised: bool
    """Whether every fit has priors."""
    runs: Mapping[int, Replications]
    errors: Mapping[int, Floats]
    rival_bics: Mapping[int, Mapping[str, Floats]]
    se: float | Mapping[str, float] | None
    needed: int | None
    notes: tuple[str, ...]


def _summary(estimates: Floats) -> Floats:
    """(4, labels) the mean, SD and middle 95% of those of (R, labels) estimates that exist."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A rare category may have no estimate at all.
        ends = np.nanquantile(estimates, [0.025, 0.975], axis=0)
        return np.array([np.nanmean(estimates, axis=0), np.nanstd(estimates, axis=0, ddof=1), *ends])


def spread(estimates: Floats) -> Floats:
    """(labels,) the SD that the middle 95% implies, which one wild estimate cannot decide."""
    *_, lower, upper = _summary(estimates)
    return np.where(np.isnan(estimates).mean(axis=0) > 0.05, np.nan, (upper - lower) / _NORMAL_WIDTH)


def _spoken(item: str, parameter: str) -> str:
    if (item, parameter) == TRAIT:
        return "the trait's SD"
    return f"the slope of {item}" if parameter == "a" else f"parameter {parameter} of {item}"


class Plan(Displayable, pd.DataFrame):
    """A DataFrame by `n`, `item` and `parameter`. Any part or copy of it is a plain DataFrame.

    `lower` and `upper` hold the middle 95% of the estimates, `se` is the analytic standard error, and
    `estimated` is the share of samples that gave an estimate.
    """

    _metadata = ["study"]  # noqa: RUF012
    study: Study

    def __init__(self, study: Study) -> None:
        blocks = []
        for n, run in study.runs.items():
            mean, *others = _summary(run.estimates)
            estimated = np.isfinite(run.estimates).mean(axis=0)
            blocks.append([study.true, mean - study.true, *others, study.errors[n], estimated])
        rows = [(n, *label) for n in study.runs for label in study.labels]
        index = pd.MultiIndex.from_tuples(rows, names=["n", "item", "parameter"])
        columns = ["true", "bias", "sd", "lower", "upper", "se", "estimated"]
        super().__init__(np.hstack(blocks).T, index, columns)  # type: ignore[call-arg]
        self.study = study

    @property
    def needed(self) -> int | None:
        """The smallest sample that reaches the `se` asked for."""
        return self.study.needed

    @property
    def notes(self) -> tuple[str, ...]:
        return self.study.notes

    @property
    def fits(self) -> pd.DataFrame:
        """By `n`, the shares of fits with a runaway slope, with an item or category lost, or that failed."""
        runs = self.study.runs
        shares = [run.troubles.mean(axis=0) for run in runs.values()]
        return pd.DataFrame(shares, pd.Index(list(runs), name="n"), list(TROUBLES))

    @property
    def choices(self) -> pd.DataFrame | None:
        """By `n`, the share of samples in which BIC picks each model, the true one first. It wins a tie."""
        study, rows = self.study, []
        for n, run in study.runs.items():
            if not study.rival_bics[n]:
                return None
            bics = pd.DataFrame({study.population.model.title: run.bic, **study.rival_bics[n]})
            picks = bics.columns[lowest_bic(bics.dropna(how="all").to_numpy())].value_counts(normalize=True)
            rows.append(picks.reindex(bics.columns, fill_value=0.0))
        return pd.DataFrame(rows).set_axis(pd.Index(list(study.runs), name="n"))

    def estimates(self, n: int) -> pd.DataFrame:
        """A row for each replication of size `n`, and a column for each (item, parameter)."""
        columns = pd.MultiIndex.from_tuples(self.study.labels, names=["item", "parameter"])
        return pd.DataFrame(self._run(n).estimates, columns=columns, copy=True).rename_axis("replication")

    def answers(self, n: int, replication: int) -> pd.DataFrame:
        """The simulated scores behind one row of `estimates(n)`."""
        population, count = self.study.population, len(self._run(n).bic)
        if replication not in range(count):
            raise ModelError(f"There is no replication {replication!r}. They run from 0 to {count - 1}.")
        stream, place = divmod(replication, population.per_stream(n))
        scores = pd.DataFrame(population.samples(n, stream)[place], columns=list(population.model.names))
        return scores.where(scores >= 0)

    @property
    def paragraph(self) -> str:
        """The method and the findings, for a proposal. It speaks of the needed size, or else the largest."""
        study, population = self.study, self.study.population
        n = study.needed if study.needed and study.needed in study.runs else max(study.runs)
        run, design = study.runs[n], ""
        if len(population.booklets) > 1:
            design += f", spread over {len(population.booklets)} booklets"
        if population.complete:
            design += ", with no missing answers"
        if population.missing:
            design += f", with {100 * population.missing:g}% of answers missing at random"
        sentences = [
            f"We simulated {len(run.bic):,} samples of {'each of ' * (len(study.runs) > 1)}"
            f"{listing((f'{size:,}' for size in study.runs), 99)} persons from a {population.model.title} "
            f"model of {counted(len(population.model.names), 'item')}{design}, and refitted the model to "
            f"each by marginal maximum likelihood{' with priors' * study.penalised} (ogive, seed "
            f"{population.seed})."
        ]
        if study.needed is not None:
            wishes = study.se.items() if isinstance(study.se, Mapping) else [("parameter", study.se)]
            goal = listing(f"{value:g} for every {name}" for name, value in wishes)
            how = "" if study.needed in study.runs else ", by the expected information,"
            goal += "" if study.meaningful.all() else ", the locations of flat items aside,"
            sentences.append(f"A standard error of at most {goal} takes{how} about {study.needed:,} persons.")
        table = Plan(study).loc[[n]].droplevel("n")[study.meaningful].dropna(subset="lower").reset_index()
        table["width"], table["kind"] = (
            table["upper"] - table["lower"],
            table["parameter"].str.rstrip("0123456789"),
        )
        worst = table.loc[table.groupby("kind", sort=False)["width"].idxmax()].to_dict("records")
        ranges = "; ".join(
            f"from {row['lower']:z.2f} to {row['upper']:z.2f} for {_spoken(row['item'], row['parameter'])} "
            f"(true value {row['true']:z.2f})"
            for row in worst
        )
        sentences.append(f"With {n:,} persons, the middle 95% of the least precise estimates ran {ranges}.")
        stabilised, incomplete, failed = run.troubles.mean(axis=0)
        troubles = [f"a slope ran away in {stabilised:.1%} of the samples"] * bool(stabilised)
        troubles += ["no slope ran away"] * (not stabilised and "a" in set(table["parameter"]))
        troubles += [f"{incomplete:.1%} of the fits lost an item or a category"] * bool(incomplete)
        troubles += [f"{failed:.1%} of the fits failed"] * bool(failed)
        sentences.append(f"At that size {listing(troubles) or 'every fit converged'}.")
        if (choices := self.choices) is not None:
            sentences.append(
                f"BIC preferred the true model to {listing(choices.columns[1:])} in "
                f"{choices.loc[n].iloc[0]:.0%} of the samples."
            )
        return " ".join(sentences)

    def document(self) -> Document:
        model, choices = self.study.population.model, self.choices
        parts: list[Part] = [
            Heading(f"Sample-size plan: {model.title} model, {counted(len(model.names), 'item')}"),
            Paragraph(self.paragraph),
            Table(pd.DataFrame(self), max_rows=80),
            Paragraph(
                "The share of fits with a runaway slope, with an item or category lost, or that failed:"
            ),
            Table(self.fits),
        ]
        if choices is not None:
            parts += [Paragraph("How often BIC picks each model:"), Table(choices)]
        return Document([*parts, Bullets(self.notes)] if self.notes else parts)

    def _run(self, n: int) -> Replications:
        if n not in self.study.runs:
            raise ModelError(f"The plan has no size {n!r}. Its sizes are {listing(self.study.runs)}.")
        return self.study.runs[n]
