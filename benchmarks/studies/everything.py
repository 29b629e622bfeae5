"""Times every public function and command on untuned inputs, and again with ten times the persons or items.

Words on the command line choose the calls that contain one. Each call is the source text that is run, with
the names of `Inputs`. Commands run in this process; `benchmarks.commands` times their start.
"""

import contextlib
import io
import statistics
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import ogive
from benchmarks.tables import duration, print_table, verdict
from benchmarks.untuned import Inputs
from ogive.cli import main as ogive_main

SIZES = (1_000, 18), (10_000, 18), (1_000, 180)
TARGET, QUICK_SECONDS = 2, 0.005
ENOUGH_SECONDS, MOST_CALLS = 0.1, 3
"""A call is repeated until one of these is reached."""

FUNCTIONS = {
    "example('checklist')": None,
    "read(answers)": None,
    "read(csv)": "pd.read_csv(csv)",
    "read(long_csv)": "pd.read_csv(long_csv).pivot(index='id', columns='item', values='resp')",
    "stack(dict(enumerate(halves)))": None,
    "testlets(answers, {'pair': names[:2]})": None,
    "screen(answers)": None,
    "classical(answers)": "mirt.traditional(codes), mirt.itemstats(codes)",
    "tetrachoric(ratings)": None,
    "parallel_analysis(answers)": None,
    "fit(answers).items": "mirt.fit_mirt(codes)",
    "fit(answers, 'rasch').items": None,
    "fit(exam, '3pl').items": None,
    "fit(exam, '4pl').items": None,
    "fit(exam, 'lpe').items": None,
    "fit(ratings).items": None,
    "fit(ratings, 'gpcm').items": None,
    "fit(ratings, 'nominal').items": None,
    "fit(answers, density='histogram').items": None,
    "fit(answers, density='davidian-4').items": None,
    "fit(answers, density='ramsay').items": None,
    "fit(answers, custom_family('own', lambda t, a, b: 1 / (1 + np.exp(a * (b - t))))).items": None,
    "fit(grouped).items": None,
    "fit(nested, regression='age', multilevel=True).items": None,
    "fit(parts, factors=2).items": None,
    "fit(parts, factors=sets).items": None,
    "bifactor_indices(fit(parts, factors=Bifactor(sets)))": None,
    "fit(parts, 'dina', q_matrix=sets).items": None,
    "compare_factors(parts, 2)": None,
    "compare(rasch, fitted)": None,
    "choose_model(answers)": None,
    "cross_validate(answers, ['rasch', '2pl'])": None,
    "imv(groups, np.full(n, 0.4), 0.3 + 0.2 * groups)": None,
    "asymptote_evidence(guessed)": None,
    "design_effects(clustered)": None,
    "score(fitted)": "mirt.fscores(peer, codes)",
    "score(fitted, method='map')": "mirt.fscores(peer, codes, 'MAP')",
    "score(graded, method='wle')": None,
    "score(model, answers)": None,
    "empirical_reliability(scores)": None,
    "score_table(graded)": None,
    "plausible_values(graded)": None,
    "classification(graded, [-0.5, 0.5])": None,
    "difference(fitted, answers.index[0])": None,
    "m2(fitted)": "mirt.compute_m2(peer, codes)",
    "m2(graded)": None,
    "item_fit(fitted)": "mirt.itemfit(peer, codes, ['infit', 'outfit', 'S_X2'], na_rm=True)",
    "item_fit(graded)": None,
    "observed_expected(fitted)": None,
    "person_fit(fitted)": "mirt.personfit(peer, codes)",
    "local_dependence(fitted)": "mirt.diagnostics.compute_ld_statistics(peer.model, codes)",
    "wrong_labels(fitted)": None,
    "check(fitted)": None,
    "check(graded)": None,
    "sensitivity(fitted, names[:2])": None,
    "dif(grouped)": None,
    "dif(grouped, method='wald')": None,
    "dif(grouped, method='mh')": None,
    "dif_analysis(grouped, method='logistic')": None,
    "invariance(grouped)": "mirt.compare_invariance(codes, groups)",
    "link(graded, graded)": None,
    "link(new, model, 'mean-sigma')": None,
    "equate(new, model)": None,
    "equate(new, model, 'observed-score')": None,
    "bank(model, linked)": None,
    "stability(answers, halves=True)": None,
    "Model.from_items(model.items[['a', 'b']])": None,
    "model.probabilities(theta)": "mirt.probtrace(peer.model, theta)",
    "model.information(theta)": "mirt.testinfo(peer.model, theta)",
    "model.item_information(theta)": "mirt.iteminfo(peer.model, theta)",
    "model.expected_score(theta)": "mirt.expected_score(peer.model, theta)",
    "model.reliability()": "mirt.marginal_rxx(peer.model)",
    "model.save(folder / 'saved.json')": None,
    "load(saved)": None,
    "simulate(model, n)": "mirt.simdata('2PL', n, len(names))",
    "plan(model, [n], 20)": None,
    "short_form(model, len(names) // 3)": None,
    "AdaptiveTest(model, 6, exposure=ExposureCap(0.5)).next_item()": None,
    "simulate_adaptive(model, n, max_items=6)": None,
    "survey([csv, long_csv], workers=1)": None,
    "apa(fitted)": None,
    "report(fitted, folder / 'report.html')": None,
    "report(graded, folder / 'report.docx')": None,
}
"""ogive's call, and a peer's for the same job unless `workloads` or another study has that pair."""

SUBJECTS = {
    "adaptive": "adaptive_tests",
    "dif_effects": "dif_found",
    "equating": "equated",
    "group_curves": "dif_found",
    "group_expected_score": "dif_found",
    "linking": "linked",
    "mastery": "skilled",
    "options": "nominal",
    "plan": "planned",
    "short_form": "shortened",
    "survey": "surveyed",
}
"""What a figure is drawn from, where that is not `fitted`."""

COMMANDS = (
    "analyze {csv} --reports none --out {folder}/results",
    "fit {csv}",
    "check {csv}",
    "classical {csv}",
    "score {saved} {csv}",
    "score-table {saved}",
    "classify {saved} {csv} --cut 0.5",
    "difference {csv} P-00000001 P-00000002",
    "wrong-labels {csv}",
    "compare {csv} --models rasch,2pl",
    "invariance {grouped_csv} --group sex",
    "dif {grouped_csv} --group sex --method mh",
    "link {saved_half} {saved}",
    "stability {grouped_csv} --group sex",
    "plan {saved} --sizes {n} --replications 20",
    "short-form {saved} --length 6",
    "simulate {saved} --n {n}",
    "adaptive {saved} --n {n} --max-items 6",
    "survey {csv} --workers 1",
)

CALLS = {
    **FUNCTIONS,
    **{f"drawn(plot.{name}({SUBJECTS.get(name, 'fitted')}))": None for name in ogive.plot.__all__},
    **{f"command(f'{line}')": None for line in COMMANDS},
}


def command(line: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as said:
        if ogive_main(line.split()):
            raise RuntimeError(said.getvalue())


def drawn(figure) -> None:
    figure.savefig(io.BytesIO(), format="png")


def seconds(call: str, inputs: Inputs, known: dict) -> float:
    """The median time of `call`, without that of making the inputs that it names."""
    code, times = compile(call, call, "eval"), []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_CALLS:
        given = {name: getattr(inputs, name) for name in code.co_names if name in dir(inputs)}
        start = time.perf_counter()
        eval(code, known | given)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def row(call: str, sizes: list[Inputs], known: dict) -> list[str]:
    seconds(call, sizes[0], known)  # This loads the modules.
    own = [seconds(call, each, known) for each in sizes]
    cells = [duration(own[0]), *(f"{duration(each)} ({each / own[0]:.1f}x)" for each in own[1:])]
    print(call, *cells, file=sys.stderr)
    if not (CALLS[call] and "mirt" in known):
        return [f"`{call}`", *cells, *["-"] * 2 * ("mirt" in known)]
    seconds(CALLS[call], sizes[0], known)
    ratios = [seconds(CALLS[call], each, known) / ours for each, ours in zip(sizes[:2], own, strict=False)]
    met = all(ratio >= TARGET or ours < QUICK_SECONDS for ratio, ours in zip(ratios, own, strict=False))
    return [f"`{call}`", *cells, "; ".join(f"{each:.1f}x" for each in ratios), verdict(met)]


def main() -> None:
    words = [word for word in sys.argv[1:] if word != "--alone"] or [""]
    known = {name: getattr(ogive, name) for name in [*ogive.__all__, "plot"]}
    known |= {"np": np, "pd": pd, "command": command, "drawn": drawn}
    if "--alone" not in sys.argv and find_spec("mirt"):
        known["mirt"] = __import__("mirt.diagnostics")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        sizes = [Inputs(*size, Path(tempfile.mkdtemp(dir=folder))) for size in SIZES]
        rows = [row(call, sizes, known) for call in CALLS if any(word in call for word in words)]
    print_table(
        "Simulated data. In brackets is the growth. The ratio is the peer's time over ogive's at the first "
        f"two sizes, and the target is {TARGET}x or under {duration(QUICK_SECONDS)}.",
        [*("{:,} x {}".format(*size) for size in SIZES), *["Ratio", "Target"] * ("mirt" in known)],
        rows,
    )


if __name__ == "__main__":
    main()
