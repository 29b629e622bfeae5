"""Are the answers unrelated, once the trait is known?"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.arrays import Floats
from ogive.data.inspection.choices import ratio
from ogive.data.inspection.copies import find_copies
from ogive.data.testlets import with_testlets
from ogive.data.versions import sources
from ogive.diagnostics.categories import by_score, directions, worth
from ogive.diagnostics.checks.finding import Fault, Finding, Verdict, graded, leave_out, p_phrase, untested
from ogive.diagnostics.checks.one_trait import WORST_PAIRS
from ogive.diagnostics.checks.remodelling import with_testlet_effects
from ogive.diagnostics.checks.summing import as_testlets, carried_over, successor, summing
from ogive.diagnostics.checks.takeover import takeover
from ogive.diagnostics.pairwise.dependence import local_dependence
from ogive.display.text import counted, listing
from ogive.errors import OgiveError
from ogive.estimation.fitting import fit as fit_to

if TYPE_CHECKING:
    import pandas as pd

    from ogive.estimation.result import Fit

TITLE = "Local independence"
_CUTS = (
    "with a Bonferroni p. Caution at p < .01 and .2 above the mean (Christensen, Makransky & Horton, 2017); "
    "violated at p < .001 and .3."
)
RULE = (
    f"Each pair's Q3 (Yen, 1984) is read against the mean Q3, {_CUTS} Items that take over the trait hide "
    "from Q3, so it is also violated where the steepest slope falls by a third without the next steepest "
    "items (after Edwards, Houts & Cai, 2018)."
)
_RULE_FOR_SEVERAL = (
    f"Each pair's Q3 (Yen, 1984), less the bias that the scores give it, is read against the mean, {_CUTS}"
)
_CAUTION, _VIOLATED = 0.2, 0.3
_FEWEST_PERSONS = 50
_FEWEST_ITEMS = 4
_MOST_ROUNDS = 3


def judge(fit: Fit, table: pd.DataFrame | str, design_effect: float) -> Finding:
    if isinstance(table, str):
        return untested(TITLE, RULE, table)
    if sum(len(each.items) for each in fit.model.in_group().sets) < _FEWEST_ITEMS:
        return untested(TITLE, RULE, f"With under {_FEWEST_ITEMS} items, a pair's overlap passes for trait.")
    several = bool(fit.model.trait.density.factors)
    taken = None if several else takeover(fit)
    if taken is None:
        pairs = _tested(fit, table, design_effect)
    else:
        pairs = _tested(taken.reduced, local_dependence(taken.reduced), design_effect)
    if pairs.empty:
        return untested(TITLE, RULE, f"No pair of items was answered by {_FEWEST_PERSONS} persons.")
    verdict, dependent = _dependent(pairs)
    worst = (dependent if len(dependent) else pairs).iloc[0]
    numbers: dict[str, Any] = {"q3_adjusted": worst["q3_adjusted"], "p": worst["p"], "n_pairs": len(pairs)}
    evidence = (
        f"Of {counted(len(pairs), 'pair')}, {worst['item1']} and {worst['item2']} stand out most: their Q3 "
        f"is {worst['q3_adjusted']:z.2f} above the mean, adjusted {p_phrase(worst['p'], design_effect)}."
    )
    brief = f"largest adjusted Q3 {pairs['q3_adjusted'].max():z.2f}"
    if verdict == "ok" and pairs["q3_adjusted"].max() >= _CAUTION:
        brief += ", which may be chance"
    links = list(zip(dependent["item1"], dependent["item2"], strict=True))
    names, repeats = fit.data.items, []
    if copies := find_copies(fit.data.cells, fit.data.tally):
        verdict = "caution" if verdict == "ok" else verdict
        repeats = [(names[original], names[copy]) for copy, original in copies.items()]
        evidence += f" The fit already leaves out copies: {listing(names[copy] for copy in copies)}."
    if taken is not None:
        verdict, (first, *others) = "violated", taken.items
        links = [(first, other) for other in others] + links
        numbers |= {"slope": taken.slope, "slope_alone": taken.slope_alone}
        evidence = (
            f"{listing(taken.items)} have taken over the trait: without {listing(others)}, the slope of "
            f"{first} falls from {taken.slope:.2f} to {taken.slope_alone:.2f}. The rest is from that refit. "
            + evidence
        )
    overlaps, links = links, links + repeats
    sets = numbers["sets"] = _joined(links)
    if sets:
        shown = [listing(each, 5) for each in sets[:6]] + [f"{len(sets) - 6:,} more"] * (len(sets) > 6)
        evidence += f" Dependent {'sets' if len(sets) > 1 else 'set'}: {'; '.join(shown)}."
        if not several and np.nanmin(fit.model.slopes) == np.nanmax(fit.model.slopes):
            evidence += " With equal slopes, items that are really steeper also look dependent."
        brief = f"{counted(len(sets), 'dependent set')} of items"
    spare = set()
    for first, second in links:
        if first not in spare:
            spare.add(second)
    if several:
        why, remedy = "related beyond the model", "look for shared wording, or a missing factor or skill"
        faults = [Fault(name, why, remedy, name in spare) for each in sets for name in each]
        return Finding.of(TITLE, verdict, evidence, _RULE_FOR_SEVERAL, WORST_PAIRS, brief, numbers, faults)
    faults = [
        Fault(
            name,
            "related beyond the trait",
            f"sum set {number} into a testlet, or thin it out",
            name in spare,
        )
        for number, each in enumerate(sets, 1)
        for name in each
    ]
    step = leave_out(
        "Read them for shared wording or a shared passage, and see what changes with one kept from each pair",
        (fault.item for fault in faults if fault.leave_out),
    )
    if testlets := _completed(fit, overlaps, design_effect):
        step, numbers["testlets"] = summing(fit, testlets), testlets
        named = {name for link in _in_source(fit, links) for name in link}
        if later := [name for each in testlets.values() for name in each if name not in named]:
            evidence += f" Once the sets are summed, dependence also shows for {listing(later)}."
    if modelled := testlets or {f"set{n}": list(each) for n, each in enumerate(_joined(overlaps), 1)}:
        step = replace(step, otherwise=with_testlet_effects(fit, modelled))
    return Finding.of(TITLE, verdict, evidence, RULE, step, brief, numbers, faults)


def _completed(fit: Fit, links: list[tuple[str, str]], design_effect: float) -> dict[str, list[str]]:
    """The testlets to form. A set pulls the trait its way, so its weaker members show only beside its sum."""
    links = _in_source(fit, links)
    testlets = as_testlets(fit, _joined(links))
    for _ in range(_MOST_ROUNDS if testlets else 0):
        try:
            summed = fit_to(with_testlets(fit.data, testlets), successor(fit), **carried_over(fit, testlets))
        except OgiveError:
            return {}
        if (
            not summed.converged
            or sum(len(each.items) for each in summed.model.in_group().sets) < _FEWEST_ITEMS
        ):
            break
        found = _dependent(_tested(summed, local_dependence(summed), design_effect))[1]
        first = {name: members[0] for name, members in testlets.items()}
        pairs = _in_source(summed, zip(found["item1"], found["item2"], strict=True))
        more = [(first.get(a, a), first.get(b, b)) for a, b in pairs]
        links = links + more
        if not (more and (larger := as_testlets(fit, _joined(links)))):
            break
        testlets = larger
    return testlets


def _in_source(fit: Fit, links: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Links between versions, as links between their items: a testlet is the same in every group."""
    own = dict(zip(fit.data.items, sources(fit.data.items, fit.data.codings), strict=True))
    return [(own[a], own[b]) for a, b in links if own[a] != own[b]]


def _tested(fit: Fit, table: pd.DataFrame, design_effect: float) -> pd.DataFrame:
    """The pairs with enough persons, strongest first, and the Bonferroni p of their Q3.

    LD X2 is too conservative for this: a set of dependent items pulls up its own slopes. Two very easy items
    correlate highly if the same two persons fail both, so the tail is that of a Poisson count as skewed.
    """
    import pandas as pd
    from scipy.special import ndtr

    used = ((table["n"] >= _FEWEST_PERSONS) & table["q3"].notna()).to_numpy()
    pairs, skewness = table[used], _skewness(fit)
    names = pd.Index(fit.model.names)
    first, second = (skewness[names.get_indexer(pd.Index(pairs[side]))] for side in ("item1", "item2"))
    root = np.sqrt((pairs["n"] - 1) / design_effect)
    z = pairs["q3_adjusted"] * root
    excess = np.maximum(z.clip(0) * first * second / root, 1e-4)
    cautious = z * np.sqrt(2 * ((1 + excess) * np.log1p(excess) - excess)) / excess
    p, p_normal = np.minimum(ndtr([-cautious, -z]) * len(pairs), 1)
    return pairs.assign(p=p, p_normal=p_normal).sort_values("q3_adjusted", ascending=False)


def _skewness(fit: Fit) -> Floats:
    """(items,) of the answers, as if higher scores always went with a higher trait."""
    tally = fit.data.weighted_tally
    shares, sets = ratio(tally, tally.sum(axis=1, keepdims=True)), fit.model.sets
    values = by_score(tally.shape, sets, list(map(worth, sets)))
    centred = values - (shares * values).sum(axis=1, keepdims=True)
    second, third = ((shares * centred**k).sum(axis=1) for k in (2, 3))
    # Among several factors an item has no one direction, so the cautious one is taken.
    turned = np.abs(third) if fit.model.trait.density.factors else third * directions(fit.model)
    return ratio(turned, second**1.5)


def _dependent(pairs: pd.DataFrame) -> tuple[Verdict, pd.DataFrame]:
    """The verdict, and the pairs to name.

    Once one pair is certain, pairs half as strong are named too, at a false discovery rate of 5% by the
    normal tail, unless their skewness explains them. That completes a passage whose other pairs fall short.
    """
    strong = pairs[(pairs["q3_adjusted"] >= _CAUTION) & (pairs["p"] < 0.01)]
    if strong.empty:
        return "ok", strong
    grades = {graded(p, q3, _CAUTION, _VIOLATED) for p, q3 in strong[["p", "q3_adjusted"]].to_numpy()}
    rank = pairs["p_normal"].rank(method="first")
    sure = (pairs["p_normal"] < 1) & (pairs["p_normal"] <= 0.05 * rank)
    least = min(_CAUTION, strong["q3_adjusted"].max() / 2)
    named = pairs[(rank <= rank[sure].max()) & (pairs["q3_adjusted"] >= least) & (pairs["p"] < 1)]
    return "violated" if "violated" in grades else "caution", named


def _joined(links: list[tuple[str, str]]) -> tuple[tuple[str, ...], ...]:
    """The sets of items that chains of `links` connect, in order of first mention."""
    if not links:
        return ()
    from scipy.cluster.hierarchy import DisjointSet

    forest = DisjointSet(name for link in links for name in link)
    for link in links:
        forest.merge(*link)
    sets: dict[str, list[str]] = {}
    for name in forest:
        sets.setdefault(forest[name], []).append(name)
    return tuple(map(tuple, sets.values()))
