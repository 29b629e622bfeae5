"""Every public analysis, under every model, in every awkward setting. All data are simulated.

A cell is right if it has no unexplained gap and equals its twin, which has empty rows, sparse storage, other
units for its weights or a loaded model. Only outside an analysis's `scope` may it be refused.

By default a few dozen cells cover every model and setting, and costly analyses take turns.
OGIVE_EXHAUSTIVE=1 runs the whole product, which takes about an hour: choose a part with `-k`.
"""

import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from inspect import signature
from itertools import cycle, product
from numbers import Real
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from reference.situations import (
    BINARY,
    CONDITIONAL,
    EMPTY,
    FAMILIES,
    MODELS,
    MUST_COMBINE,
    ORDERED,
    SETTINGS,
    SEVERAL,
    Situation,
    possible,
)

import ogive
from ogive import plot
from ogive.display.document import Displayable
from ogive.estimation.conditional.result import ConditionalFit
from ogive.estimation.factors.result import FactorFit
from ogive.estimation.skills.result import SkillFit
from ogive.model.factors import FactorModel
from ogive.model.skills import SkillModel

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
EXHAUSTIVE = bool(os.environ.get("OGIVE_EXHAUSTIVE"))
ONE_TRAIT, SCALED = FAMILIES + CONDITIONAL, BINARY + ORDERED
FACTORS = SEVERAL[:-1]
OFTEN, SOMETIMES, SELDOM, ONCE = 3, 5, 14, 100


@dataclass(frozen=True)
class Analysis:
    run: Callable
    scope: list
    """The models for which it must give a result."""
    turn: int = OFTEN
    """By default it runs in one cell of so many."""
    varies: str = ""
    """The twins that it need not equal: "design" for equal weights and clusters, "rows" for counts, "all"."""
    blanks: str = ""
    """A pattern for the columns in which an empty cell means "does not apply"."""
    refusal: str = ""
    """Words of the refusal that is right even within its scope."""
    holds: Callable | None = None
    """Further assertions on the result and its situation."""


def fits_well(s):
    # A category that one item skips is true misfit where all items share their steps.
    skips = s.kind == "rsm" and s.has("skipped category")
    return s.setting not in ("unconverged", "30 persons") and not skips


def sound_m2(overall, s):
    assert overall.note or np.isfinite([overall.p, overall.rmsea_upper, overall.cfi, overall.srmsr]).all()
    assert not (fits_well(s) and overall.p < 1e-4)


def sound_item_fit(items, s):
    assert tuple(items.index) == s.fit.data.items
    if fits_well(s):
        assert not items["p_adjusted"].min() < 1e-4
        assert items["infit"].dropna().between(0.75, 1.25).all()


def sound_checks(checks, s):
    assert not fits_well(s) or "violated" not in [each.verdict for each in checks.values()], str(checks)


def every_pair(pairs, s):
    assert len(pairs) == len(s.fit.data.items) * (len(s.fit.data.items) - 1) // 2


def every_person(table, s):
    assert table.index.equals(s.data.index)


def whole_shares(shares, _):
    np.testing.assert_allclose(shares.groupby(["item", "theta"])[["observed", "expected"]].sum(), 1)


def correlated(table, _):
    assert np.nanmedian(table) > 0.1


def reliable(result, s):
    assert result.alpha > 0.2 or s.has("booklets")


def covariance(s):
    """Among the estimates that have a standard error, which `intervals` answers for."""
    known = s.fit.intervals()["se"].dropna()
    matrix = s.fit.covariance().loc[known.index, known.index]
    np.testing.assert_allclose(np.diag(matrix), known**2, rtol=1e-6, atol=1e-12)
    return matrix


def same_maximum(loglik, s):
    assert loglik == pytest.approx(s.fit.loglik, abs=1e-3)


def same_file(content, s):
    assert content == s.fit.model.to_json()


def identity(link, _):
    assert (link.slope, link.intercept) == pytest.approx((1, 0), abs=1e-4)


def adaptive_test(s):
    test = ogive.AdaptiveTest(s.either, max_items=2)
    while item := test.next_item():
        test.answer(item, ogive.simulate(s.model, 1)[item].iloc[0])
    return test.theta, test.se


def survey(s):
    with ThreadPoolExecutor(1) as executor:
        return ogive.survey({"table": s.data}, executor=executor)


def stacked(s):
    forms = {"old": s.table[:15], "new": s.table[15:]}
    reading = {name: value for name, value in s.reading.items() if name != "group"}
    return ogive.stack(
        {k: v.drop(columns="group", errors="ignore") for k, v in forms.items()}, **reading
    ).tally


def one_form(s):
    return s.model.in_group() if s.model.has_versions else s.either


def dif(method):
    return lambda s: ogive.dif_analysis(s.grouped, s.family, method, **_item_options(s))


def _item_options(s):
    return {name: value for name, value in s.options.items() if name in ("priors", "fixed", "tied")}


def report(suffix):
    return lambda s: ogive.report(s.fit, s.folder / f"report{suffix}")


def members(owner, scope, names, *arguments, **rules):
    """Properties and methods of a fit or a model. The arguments are functions of the situation."""

    def member(name):
        def run(s):
            # A member of one kind of fit or model is simply absent from the others.
            subject = getattr(s, owner)
            found = getattr(subject, name) if name in dir(subject) else 0
            return found(*(each(s) for each in arguments)) if callable(found) else found

        return Analysis(run, scope, **rules)

    return {f"{owner}.{name}": member(name) for name in names.split()}


def figures(scope, names, subject=lambda s: s.fit):
    def figure(name):
        return Analysis(lambda s: getattr(plot, name)(subject(s)), scope, ONCE, "all")

    return {f"plot.{name}": figure(name) for name in names.split()}


PARAMETERS = r"se(_.*)?|a\d+|[bcdus]\d*|location"
SLOPES = f"a|{PARAMETERS}"
ANALYSES = {
    # Data
    "read": Analysis(lambda s: (str(s.data), s.data.n_persons), MODELS, SELDOM),
    "stack": Analysis(stacked, MODELS, SELDOM),
    "testlets": Analysis(lambda s: ogive.testlets(s.data, {"pair": ["q0", "q1"]}).tally, MODELS, SELDOM),
    "screen": Analysis(lambda s: ogive.screen(s.data), MODELS, SOMETIMES, "all"),
    "classical": Analysis(lambda s: ogive.classical(s.fit.data), MODELS, holds=reliable),
    "tetrachoric": Analysis(lambda s: ogive.tetrachoric(s.fit.data), MODELS, SOMETIMES, holds=correlated),
    "parallel_analysis": Analysis(
        lambda s: ogive.parallel_analysis(s.data), MODELS, SELDOM, "design rows", refusal="needs 4"
    ),
    "survey": Analysis(survey, MODELS, ONCE, "all"),
    # Fitting, standard errors, comparison and saving
    "fit": Analysis(lambda s: str(s.fit), MODELS, SOMETIMES, "all"),
    **members("fit", MODELS, "loglik n_params n_persons aic bic converged lost_groups title method"),
    **members("fit", MODELS, "passes se_method document", turn=SELDOM, varies="all"),
    **members("fit", MODELS, "items latent", varies="design", blanks=PARAMETERS),
    **members("fit", MODELS, "intervals", varies="design"),
    "fit.covariance": Analysis(covariance, MODELS, varies="design"),
    **members(
        "fit", ONE_TRAIT + FACTORS, "slope_intercept factor_correlation", varies="design", blanks=SLOPES
    ),
    **members(
        "fit", SCALED + CONDITIONAL + FACTORS, "loadings normal_ogive", varies="design", blanks=PARAMETERS
    ),
    **members("fit", ["nominal", "keyed", "mixed"], "options", varies="design"),
    **members("fit", [], "shape_test", varies="design"),
    **members(
        "fit", FACTORS, "factor_correlation_se integration integration_error", varies="all", blanks=".*"
    ),
    **members("fit", ["bifactor", "testlet"], "ecv omega_hierarchical"),
    **members("fit", ["exploratory"], "rotated", lambda _: "varimax", varies="design"),
    **members("fit", ["dina"], "patterns skills", varies="design"),
    **members("fit", CONDITIONAL, "intercepts variances", varies="design", blanks="se(_.*)?"),
    **members("fit", ["regression"], "coefficients", varies="design"),
    **members("fit", ["multilevel"], "icc icc_se icc_interval cluster_scores", varies="design"),
    "fit.refit": Analysis(lambda s: s.fit.refit().loglik, MODELS, SELDOM, holds=same_maximum),
    "compare": Analysis(
        lambda s: ogive.compare(ogive.fit(s.data, "nominal" if s.kind == "keyed" else "auto"), s.fit),
        MODELS,
        SOMETIMES,
        "design",
        "chi2|df|p",
    ),
    "compare_factors": Analysis(lambda s: ogive.compare_factors(s.data, 2), [], ONCE, "all", "chi2|df|p"),
    "load": Analysis(lambda s: s.model.to_json(), MODELS, 1, "all", holds=same_file),
    "design_effects": Analysis(
        lambda s: ogive.design_effects(s.fit), ONE_TRAIT, OFTEN, "design", refusal="weights"
    ),
    # Models
    **members("model", MODELS, "items latent metric calibrated has_versions in_group", blanks=PARAMETERS),
    **members("model", MODELS, "document", turn=SELDOM, varies="all"),
    **members("model", MODELS, "take", lambda _: ["q0", "q2"], blanks=PARAMETERS),
    **members("model", MODELS, "probabilities category_probabilities expected_score", lambda s: s.theta),
    **members("model", ONE_TRAIT, "information item_information standard_error density", lambda s: s.theta),
    **members("model", ONE_TRAIT, "reliability peak_information item_peaks reference_sd slopes"),
    **members("model", SCALED, "loadings normal_ogive slope_intercept", blanks=SLOPES),
    **members("model", BINARY, "crossings", lambda _: "q0", lambda _: "q1"),
    **members("model", SEVERAL, "factors factor_correlation patterns skills q_matrix"),
    "bifactor_indices": Analysis(lambda s: ogive.bifactor_indices(s.either), ["bifactor", "testlet"]),
    "simulate": Analysis(lambda s: ogive.simulate(s.either, 20), MODELS),
    # Scores
    "score": Analysis(lambda s: ogive.score(s.either, s.data), MODELS, varies="rows", holds=every_person),
    "score, map": Analysis(lambda s: ogive.score(s.either, s.data, "map"), MODELS, SOMETIMES, "rows"),
    "score, wle": Analysis(lambda s: ogive.score(s.either, s.data, "wle"), ONE_TRAIT, SOMETIMES, "rows"),
    "score, ml": Analysis(lambda s: ogive.score(s.either, s.data, "ml"), ONE_TRAIT, SOMETIMES, "rows"),
    "empirical_reliability": Analysis(lambda s: ogive.empirical_reliability(ogive.score(s.fit)), ONE_TRAIT),
    "score_table": Analysis(lambda s: ogive.score_table(s.either), SCALED),
    "plausible_values": Analysis(
        lambda s: ogive.plausible_values(s.either, 2, s.data), ONE_TRAIT, SOMETIMES, "all", holds=every_person
    ),
    "classification": Analysis(
        lambda s: ogive.classification(s.either, 0.0, s.data), ONE_TRAIT, SOMETIMES, "rows"
    ),
    "difference": Analysis(
        lambda s: ogive.difference(s.fit, *s.data.index.drop(EMPTY, errors="ignore")[:2]),
        FAMILIES,
        SOMETIMES,
        "design rows",
    ),
    # Fit statistics, verdicts and cross-validation
    "m2": Analysis(lambda s: ogive.m2(s.fit), MODELS, 1, "design", holds=sound_m2),
    "local_dependence": Analysis(
        lambda s: ogive.local_dependence(s.fit), MODELS, OFTEN, "design", holds=every_pair
    ),
    "item_fit": Analysis(lambda s: ogive.item_fit(s.fit), ONE_TRAIT, OFTEN, "design", holds=sound_item_fit),
    "person_fit": Analysis(lambda s: ogive.person_fit(s.fit), ONE_TRAIT, OFTEN, "rows", holds=every_person),
    "observed_expected": Analysis(
        lambda s: ogive.observed_expected(s.fit), ONE_TRAIT, SOMETIMES, "design", holds=whole_shares
    ),
    "wrong_labels": Analysis(lambda s: ogive.wrong_labels(s.fit), SCALED, SOMETIMES, "design"),
    "check": Analysis(lambda s: s.checks, ONE_TRAIT, SOMETIMES, "design rows", holds=sound_checks),
    "sensitivity": Analysis(
        lambda s: ogive.sensitivity(s.fit, "q1"), ONE_TRAIT, SELDOM, "design rows", refusal="name fewer"
    ),
    "asymptote_evidence": Analysis(
        lambda s: ogive.asymptote_evidence(s.fit), ["3pl", "4pl", "mixed"], SOMETIMES, "design"
    ),
    "cross_validate": Analysis(
        lambda s: ogive.cross_validate(s.data, [s.family], 2, **s.options), FAMILIES, SELDOM, "rows"
    ),
    "choose_model": Analysis(lambda s: ogive.choose_model(s.data, folds=2), MODELS, ONCE, "all"),
    # Groups and designs
    "dif": Analysis(
        lambda s: ogive.dif(s.grouped, s.family, **_item_options(s)),
        SCALED,
        SELDOM,
        "design rows",
        ".*_nonuniform",
    ),
    "dif_analysis": Analysis(dif("wald"), SCALED, SELDOM, "design rows"),
    "dif_analysis, mh": Analysis(dif("mh"), SCALED, SELDOM, "design rows"),
    "dif_analysis, logistic": Analysis(dif("logistic"), SCALED, SELDOM, "design rows"),
    "invariance": Analysis(
        lambda s: ogive.invariance(s.grouped, s.family, **s.options), [], ONCE, "design rows", "chi2|df|p"
    ),
    "stability": Analysis(
        lambda s: ogive.stability(s.grouped, s.family, **_item_options(s)), SCALED, SELDOM, "design rows"
    ),
    "link": Analysis(
        lambda s: ogive.link(one_form(s), one_form(s)), SCALED, SOMETIMES, "all", holds=identity
    ),
    "equate": Analysis(lambda s: ogive.equate(one_form(s), one_form(s)), SCALED, SOMETIMES),
    "equate, observed": Analysis(
        lambda s: ogive.equate(one_form(s), one_form(s), "observed-score"), SCALED, SOMETIMES
    ),
    "bank": Analysis(lambda s: ogive.bank(one_form(s), one_form(s)), SCALED, SOMETIMES, blanks=PARAMETERS),
    "fit, anchored": Analysis(
        lambda s: ogive.fit(s.data, s.family, anchors=s.model.take(["q0", "q1"])).latent,
        SCALED,
        SELDOM,
        "design",
    ),
    "plan": Analysis(lambda s: ogive.plan(s.either, [300], 4), SCALED, SELDOM, "all"),
    "short_form": Analysis(lambda s: ogive.short_form(s.either, 2, 0.0), SCALED, SELDOM, "all"),
    "AdaptiveTest": Analysis(adaptive_test, SCALED, SOMETIMES),
    "simulate_adaptive": Analysis(
        lambda s: ogive.simulate_adaptive(s.either, 30, max_items=2), SCALED, SELDOM
    ),
    # Reports and figures
    "apa": Analysis(lambda s: ogive.apa(s.fit), MODELS, SELDOM, "all"),
    "report": Analysis(report(".html"), MODELS, ONCE, "all"),
    **{
        f"report, {kind}": Analysis(report(f".{kind}"), MODELS, ONCE, "all") for kind in ("docx", "md", "tex")
    },
    **figures(ONE_TRAIT, "curves information item_information estimates item_fit trait wright_map"),
    **figures(SCALED, "categories expected_score conversion score_against_total"),
    **figures(MODELS, "residuals scree"),
    **figures(["nominal", "keyed", "mixed"], "options"),
    **figures(FACTORS, "loadings"),
    **figures(["dina"], "mastery"),
    **figures([], "group_curves group_expected_score"),
    **figures(SCALED, "dif_effects", dif("mh")),
    **figures(SCALED, "linking", lambda s: ogive.link(one_form(s), one_form(s))),
    **figures(SCALED, "equating", lambda s: ogive.equate(one_form(s), one_form(s))),
    **figures(SCALED, "plan", lambda s: ogive.plan(s.fit, [200, 300], 3)),
    **figures(SCALED, "short_form", lambda s: ogive.short_form(s.fit, 2, 0.0)),
    **figures(SCALED, "adaptive", lambda s: ogive.simulate_adaptive(s.fit, 30, max_items=2)),
    **figures([], "survey", survey),
}
NO_ANALYSES = {
    *("ConvergenceWarning", "DataError", "DataWarning", "ModelError", "OgiveError", "OgiveWarning"),
    *("Beta", "Bifactor", "ExposureCap", "Fit", "LogNormal", "Model", "Normal", "Responses"),
    *("custom_family", "example", "imv", "model.from_items"),
    # The matrix reaches these through `compare`, `load` and `loadings`.
    *("fit.nesting", "model.save", "model.to_json", "model.by_factor"),
}


def leaves(result, path=""):
    """The tables, arrays, numbers and texts in a result, each with its path."""
    if isinstance(result, ogive.Fit | ogive.Model):
        yield from leaves(result.items, f"{path}.items")
    elif isinstance(result, Figure):
        assert any(ax.has_data() or ax.artists for ax in result.axes)
        yield path, " ".join(text.get_text() for ax in result.axes for text in ax.texts)
    elif isinstance(result, Path):
        assert result.stat().st_size > 1000
        if result.suffix != ".docx":
            yield path, re.sub(r"(?s)<(script|style|svg).*?</\1>|<[^>]*>", " ", result.read_text())
    elif isinstance(result, pd.DataFrame | pd.Series):
        yield path, result.to_frame() if isinstance(result, pd.Series) else result
    elif isinstance(result, str | Real | np.ndarray | np.bool_):
        yield path, result
    elif is_dataclass(result) and not isinstance(result, ogive.Responses):
        for name in (each.name for each in fields(result) if each.name[0] != "_"):
            yield from leaves(getattr(result, name), f"{path}.{name}")
    elif isinstance(result, Mapping | tuple | list):
        for key, each in result.items() if isinstance(result, Mapping) else enumerate(result):
            yield from leaves(each, f"{path}[{key}]")


def assert_explained(result, analysis, s):
    """Nothing prints as nan, and any number that is missing or infinite comes with a reason."""
    printed = [("", f"{result} {result._repr_html_()}")] if isinstance(result, Displayable) else []
    for path, leaf in [*leaves(result), *printed]:
        if isinstance(leaf, str):
            # An odds ratio alone may truly be infinite.
            words = r"\bnan|\bNaN|[a-z=] ?\bNone" + r"|\binf" * ("odds_ratio" not in leaf)
            found = re.search(rf"({words})\b", leaf)
            assert not found, leaf[max(found.start() - 60, 0) : found.end() + 30]
        elif path.startswith("."):
            # A result that prints itself says in words what its fields lack.
            continue
        elif isinstance(leaf, pd.DataFrame):
            numbers = leaf.select_dtypes("number").astype(float)
            assert all(
                numbers[name].dropna().between(0, 1).all() for name in numbers if name in ("p", "rmsd")
            )
            unanswered = s.data.index[s.data.cells.answered == 0]
            idle = [
                name for name, status in zip(s.model.names, s.model.status, strict=True) if status != "ok"
            ]
            rows = numbers.index.get_level_values(0)
            excused = rows.isin([*unanswered, *idle])
            if s.fit.notes or "taken as known" in s.fit.se_method:
                excused |= rows.astype(str).str.startswith("trait")
            excused |= (leaf["status"] != "ok").to_numpy() if "status" in leaf else False
            gaps = (~np.isfinite(numbers[~excused])).any()
            silent = [name for name in gaps.index[gaps] if not re.fullmatch(analysis.blanks, str(name))]
            assert leaf.attrs.get("notes") or not {*silent} - {*idle}, f"unexplained gaps in {silent}"
        elif not (s.has("idle items") and np.ndim(leaf)):
            assert np.isfinite(leaf).any() if np.ndim(leaf) else np.isfinite(leaf), f"{path} is {leaf}"


def assert_equal(result, twin):
    own = {path: leaf for path, leaf in leaves(result) if not isinstance(leaf, str)}
    others = {path: leaf for path, leaf in leaves(twin) if not isinstance(leaf, str)}
    assert own.keys() == others.keys()
    for path, leaf in own.items():
        other = others[path]
        if isinstance(leaf, pd.DataFrame):
            # Scores under weights have one more column.
            other = other.loc[~other.index.get_level_values(0).isin(EMPTY), leaf.columns]
            pd.testing.assert_frame_equal(other, leaf, check_dtype=False, rtol=2e-3, atol=2e-3, obj=path)
        else:
            np.testing.assert_allclose(other, leaf, rtol=2e-3, atol=2e-3, err_msg=path)


def outcome(analysis, s, judged=True):
    """The result, or None for a refusal that is allowed."""
    try:
        with s.storage():
            result = analysis.run(s)
    except ogive.OgiveError as error:
        allowed = s.kind not in analysis.scope or (analysis.refusal and analysis.refusal in str(error))
        if not allowed:
            raise
        return None
    if judged:
        assert_explained(result, analysis, s)
        if analysis.holds:
            analysis.holds(result, s)
    return result


def cross(analysis, s, twin):
    """One cell. Where the two cannot be compared, only the twin is run, as it is the more awkward."""
    other = outcome(analysis, twin)
    unlike = {"all", {"equal weights": "design", "counts": "rows"}.get(s.setting)}
    if SETTINGS[s.setting][1] and unlike.isdisjoint(analysis.varies.split()):
        assert_equal(outcome(analysis, s, judged=False), other)


def covering():
    """Each model in a setting of "What must combine", and each other setting under one family."""
    others = [setting for setting in SETTINGS if setting not in MUST_COMBINE]
    first = ["graded", "3pl", "keyed", "rsm", "2pl", "rasch", "pcm", "1pl", "gpcm", "lpe", "mixed", "nominal"]
    return [*zip(MODELS, cycle(MUST_COMBINE)), *zip(cycle(first), others)]


CELLS = [cell for cell in product(MODELS, SETTINGS) if possible(*cell)] if EXHAUSTIVE else covering()


@cache
def cells_of(name):
    """Its seeded share of the cells within its scope, and of those outside."""
    analysis, random = ANALYSES[name], np.random.default_rng(crc32(name.encode()))
    shuffled = [CELLS[place] for place in random.permutation(len(CELLS))]
    parts = ([cell for cell in shuffled if (cell[0] in analysis.scope) == inside] for inside in (True, False))
    return {cell for part in parts for cell in part[:: 1 if EXHAUSTIVE else analysis.turn]}


@pytest.mark.parametrize(("kind", "setting"), CELLS)
def test_every_analysis_gives_a_right_result_or_a_reason(kind, setting, tmp_path):
    s, faults = Situation(kind, setting, tmp_path), []
    twin = replace(s, twin=True)
    if (
        outcome(Analysis(lambda s: s.fit.loglik, MODELS if setting in MUST_COMBINE else FAMILIES), twin)
        is None
    ):
        return
    for name, analysis in ANALYSES.items():
        if (kind, setting) in cells_of(name):
            try:
                cross(analysis, s, twin)
            except Exception as fault:
                fault.add_note(f"In the analysis {name!r}.")
                faults.append(fault)
    if faults:
        raise ExceptionGroup(f"{kind}, {setting}", faults)


@pytest.mark.parametrize("kind", ["2pl", "confirmatory", "dina"])
def test_a_loaded_model_serves_as_any_lone_argument_or_is_refused(kind, tmp_path):
    s = Situation(kind, "complete", tmp_path, twin=True)
    for name in ANALYSES:
        module, own = (plot, name[5:]) if name.startswith("plot.") else (ogive, name)
        if own in module.__all__:
            function = getattr(module, own)
            parameters = signature(function).parameters.values()
            if sum(each.default is each.empty and each.kind != each.VAR_KEYWORD for each in parameters) == 1:
                with suppress(ogive.OgiveError):
                    assert_explained(function(s.model), ANALYSES[name], s)


def test_every_public_name_is_in_the_matrix():
    owners = {"fit": (ConditionalFit, FactorFit, SkillFit), "model": (FactorModel, SkillModel)}
    public = {*ogive.__all__, *(f"plot.{name}" for name in plot.__all__)}
    for owner, kinds in owners.items():
        for kind in kinds:
            members = {*dir(kind)} - {each.name for each in fields(kind)}
            public |= {f"{owner}.{name}" for name in members if name[0] != "_"}
    assert public == {name.partition(",")[0] for name in ANALYSES} | NO_ANALYSES
