"""A fit of the DINA model, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ogive.display import apa
from ogive.display.document import Bullets, Part, Span, Table, Text, plain
from ogive.reporting.sections import figures, method, results
from ogive.reporting.sections.prose import paragraph, say, series, some, worded
from ogive.reporting.sections.several import Account, Column, table, with_errors
from ogive.reporting.several import SkillSummary

_MOST_PATTERNS = 10


@dataclass(frozen=True, eq=False)
class Skills(Account):
    found: SkillSummary

    @property
    def _names(self) -> tuple[str, ...]:
        return self.found.fit.model.factors

    @property
    def _where(self) -> str:
        return " in the reference group" * (len(self.found.fit.model.trait.groups) > 1)

    def lead(self) -> Iterator[Text]:
        skills = some(len(self._names), "skill")
        yield f"Mastery of the {skills} is judged rightly for {self._accuracy()} of respondents."

    def findings(self) -> Iterator[Part]:
        yield Bullets(
            [
                (
                    Span(f"{name}.", bold=True),
                    f" Mastered by {self._share(name)} of respondents{self._where}.",
                )
                for name in self._names
            ]
        )
        yield paragraph("An item counts as mastered only by those who have every skill that it needs.")

    def method(self) -> Iterator[Text]:
        fit, needs = self.found.fit, self.found.fit.model.q_matrix.sum(axis=1)
        each = f"{apa.spelled(needs.min())} to " * bool(needs.min() < needs.max()) + apa.spelled(needs.max())
        yield say(
            "The Q-matrix gave each item {} of {} ({}).",
            each,
            some(len(self._names), "skill"),
            series(self._names, 10),
        )
        yield (
            f"Each of the {apa.count(2 ** len(self._names))} patterns of skills had its own probability"
            f"{' in each group, and the groups shared all item parameters' * bool(self._where)}."
        )
        yield method.BY_EM
        yield from method.priors(self.analysis)
        yield f"Standard errors came from {method.error_source(fit)}."
        yield "Respondents were scored by their posterior probability of mastering each skill."

    def results(self) -> Iterator[Text]:
        analysis, estimates, shares = self.analysis, self.found.estimates, self.found.mastery["mastery"]
        yield f"{analysis.label('Table', 'items')} gives the item parameters."
        for name, symbol in ("guess", "Guessing parameters (*g*)"), ("slip", "Slipping parameters (*s*)"):
            yield results.span(analysis, say(symbol), estimates[[name]], apa.bounded)
        low, high = (
            f"{worded(apa.percent(shares[str(name)]))} ({name})"
            for name in (shares.idxmin(), shares.idxmax())
        )
        yield (
            f"The share of respondents{self._where} who mastered a skill ranged from {low} to {high}, and "
            "the model's "
            f"estimate of classification accuracy was {self._accuracy()} "
            f"({analysis.label('Table', 'skills')})."
        )
        if self.found.undetermined:
            yield say(
                "For {}, the answers determine only a range for that share.",
                series(self.found.undetermined, 10),
            )

    def estimates(self) -> Iterator[Part]:
        analysis, estimates = self.analysis, self.found.estimates
        needs = {
            item: ", ".join(row.index[row > 0]) for item, row in self.found.fit.model.q_matrix.iterrows()
        }
        columns: list[Column] = [("Skills needed", [needs.get(item, "") for item in estimates.index])]
        for name in "guess", "slip":
            columns += [
                (apa.symbol(name[0]), estimates[name].map(apa.bounded)),
                (say("*SE*"), estimates[f"se_{name}"].map(apa.bounded)),
            ]
        yield self.item_table(
            "items",
            "Item Parameters of the DINA Model",
            columns,
            say("*g* = chance of a right answer without all the skills; *s* = of a wrong one with them."),
            "An estimate on a bound has no standard error.",
        )
        yield self._skill_table()
        yield from figures.shown(analysis, "mastery")
        yield paragraph(
            f"{analysis.label('Table', 'patterns')} lists the most common patterns of skills{self._where}."
        )
        yield self._pattern_table()

    def _skill_table(self) -> Table:
        skills, groups = self.found.fit.skills, self.found.fit.model.trait.groups
        names = list(self._names) * len(groups)
        columns: list[Column] = [("Group", [str(each) for each in groups for _ in self._names])] * (
            len(groups) > 1
        )
        columns.append(("Mastery", with_errors(skills["mastery"], skills["se"], apa.bounded)))
        if self.found.undetermined:
            ends = zip(skills["least"], skills["most"], strict=True)
            columns.append(("Range", [apa.interval(*each, write=apa.bounded) for each in ends]))
        columns.append(("Accuracy", [apa.bounded(self.found.accuracy[name]) for name in names]))
        notes = [
            "Mastery = share who master the skill, with its standard error in parentheses.",
            "Range = the shares that fit the answers equally well." * bool(self.found.undetermined),
            "Accuracy = share of all respondents whose likelier state is their true one, under the model.",
        ]
        return table(self.analysis, "skills", "Mastery of the Skills", ("Skill", names), columns, notes)

    def _pattern_table(self) -> Table:
        fit, size = self.found.fit, 2 ** len(self._names)
        patterns = fit.patterns.iloc[fit.model.trait.reference * size :][:size]
        classes = patterns.groupby("class").agg(share=("probability", "sum"), n=("probability", "size"))
        common = classes[classes["share"] >= 0.005].nlargest(_MOST_PATTERNS, "share")
        mastered = [
            plain(series(np.array(self._names)[[digit == "1" for digit in label]].tolist(), 10)) or "None"
            for label in common.index
        ]
        columns: list[Column] = [("Share", common["share"].map(apa.bounded))]
        if merged := bool((common["n"] > 1).any()):
            columns.append((say("*k*"), common["n"].map(apa.count)))
        note = say("*k* = patterns that no item tells apart, this one among them. Share is their total.")
        title, rows = "The Most Common Patterns of Skills", ("Skills mastered", mastered)
        return table(self.analysis, "patterns", title, rows, columns, [note if merged else ""])

    def _share(self, name: str) -> str:
        row = self.found.mastery.T[name]
        if name in self.found.undetermined:
            low, high = (worded(apa.percent(row[end])) for end in ("least", "most"))
            return f"between {low} and {high}"
        return worded(apa.percent(row["mastery"]))

    def _accuracy(self) -> str:
        shares = pd.Series(self.found.accuracy)
        return " to ".join(dict.fromkeys(worded(apa.percent(each)) for each in (shares.min(), shares.max())))
