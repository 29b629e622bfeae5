"""Every diagnostic, under every model, on every awkward kind of data.

By default each kind of data meets one model. OGIVE_EXHAUSTIVE=1 runs the whole product, in a few minutes.
"""

import os
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.special import expit

import ogive

pytestmark = pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
MODELS = ["rasch", "1pl", "2pl", "3pl", "4pl", "graded", "mixed"]
MODELS += ["gpcm", "pcm", "rsm", "nominal", "keyed", "lpe", "shared c"]
ORDERED = ["graded", "gpcm", "pcm", "rsm", "nominal", "keyed"]
FIT_OPTIONS = {
    "fixed": {"fixed": {"a": {"q0": 1.0}}},
    "ramsay": {"density": "ramsay"},
    "davidian": {"density": "davidian-2"},
    "histogram": {"density": "histogram"},
    "unconverged": {"max_passes": 1},
}
SIZES = {"3 items": (400, 3), "4 items": (400, 4), "5 items": (400, 5), "30 persons": (30, 8)}
KINDS = [
    *("scattered", "booklets", "empty rows", "constant and copy", "skipped category", "groups", "weights"),
    *("clusters", "counts", "sparse", "everything", *FIT_OPTIONS, *SIZES),
]
CELLS = list(product(KINDS, MODELS))
if not os.environ.get("OGIVE_EXHAUSTIVE"):
    CELLS = [(kind, MODELS[place % len(MODELS)]) for place, kind in enumerate(KINDS)]


def responses(kind, model):
    random = np.random.default_rng([KINDS.index(kind), MODELS.index(model)])
    n, items = SIZES.get(kind, (400, 8))
    latent = random.uniform(1.2, 1.8, items) * (random.normal(size=(n, 1)) - np.linspace(-1, 1, items))
    ordered = np.arange(items) >= (0 if model in ORDERED else items // 2 if model == "mixed" else items)
    draws = random.random((n, items))
    x = np.where(ordered, sum(draws < expit(latent + step) for step in (-1.3, 0, 1.3)), draws < expit(latent))
    if model in ORDERED[1:]:
        steps = latent if model not in ("pcm", "rsm") else latent[:, :1] - np.linspace(-1, 1, items) - 1
        logits = np.arange(4) * steps[:, :, None] * 0.7 + [0, 0.6, 0.6, 0]
        x = (logits + random.gumbel(size=logits.shape)).argmax(axis=2)
    x, columns = x.astype(float), {}
    key = (
        {"key": [3] * (items + 2 * (kind in ("constant and copy", "everything")))} if model == "keyed" else {}
    )

    def has(name):
        return kind in (name, "everything")

    if has("skipped category"):
        x[:, -1] = np.where(x[:, -1] == 1, 2, x[:, -1])
    if has("scattered") or kind == "sparse":
        x[random.random(x.shape) < 0.25] = np.nan
    if kind == "booklets":
        x[::2, :2] = x[1::2, -2:] = np.nan
    if has("constant and copy"):
        x = np.c_[x[:, :3], np.ones(n), x[:, 3:], x[:, 4]]
    if has("empty rows"):
        x[[0, 7, n - 1]] = np.nan
    if has("groups"):
        columns["group"] = np.array(["a", "b"])[np.arange(n) % 2]
    if has("weights"):
        columns["weights"] = random.lognormal(0, 0.5, n) * (np.arange(n) != 3)
    if has("clusters"):
        columns["cluster"] = np.arange(n) // 10
    if kind == "sparse":
        rows, places = np.nonzero(np.isfinite(x))
        return ogive.read(coo_array((x[rows, places], (rows, places)), x.shape), **key)
    frame = pd.DataFrame(x).add_prefix("q")
    if kind == "counts":
        return ogive.read(frame.value_counts().reset_index(name="n"), counts="n", **key)
    return ogive.read(frame.assign(**columns), **{name: name for name in columns}, **key)


def explained(result):
    """It prints, nothing in it is infinite, and any NaN comes with a reason."""
    if isinstance(result, pd.DataFrame):
        numbers = result.select_dtypes("number")
        assert len(result)
        assert not np.isinf(numbers).any(axis=None)
        assert result.attrs["notes"] or numbers.notna().all(axis=None), numbers.isna().sum()
        assert all(numbers[name].dropna().between(0, 1).all() for name in numbers if name in ("p", "rmsd"))
    else:
        assert not re.search(r"\b(nan|inf|None)\b", f"{result} {result._repr_html_()}"), str(result)
    return result


@pytest.mark.parametrize(("kind", "model"), CELLS)
def test_every_diagnostic_gives_a_result_or_a_reason(kind, model):
    data = responses(kind, model)
    mixed = {data.items[0]: "3pl", data.items[-1]: "gpcm", data.items[-2]: "nominal"}
    asked = {"mixed": mixed, "keyed": "nominal", "shared c": "3pl"}.get(model, model)
    options = FIT_OPTIONS.get(kind, {})
    if kind == "fixed" and model in ("pcm", "rsm"):
        options = {"fixed": {"d": {"q0": 0.7}}} if model == "rsm" else {"fixed": {"b1": {"q0": -2.2}}}
    if kind == "fixed" and model in ("nominal", "keyed"):
        options = {"fixed": {"a1": {"q0": 1.0}}}
    if kind == "fixed" and model in ("rasch", "1pl"):
        options = {"fixed": {"b": {"q0": -1.0}}}
    if kind == "3 items" and model in ("3pl", "4pl", "mixed", "lpe", "shared c"):
        options = {"priors": "weak"}
    options = options | ({"tied": "c"} if model == "shared c" else {})
    fit = ogive.fit(data, asked, **options)

    overall = explained(ogive.m2(fit))
    assert overall.note or np.isfinite([overall.p, overall.rmsea_upper, overall.cfi, overall.srmsr]).all()
    items, pairs = explained(ogive.item_fit(fit)), explained(ogive.local_dependence(fit))
    persons = explained(ogive.person_fit(fit))
    assert tuple(items.index) == data.items
    assert persons.index.equals(data.index)
    assert len(pairs) == len(items) * (len(items) - 1) // 2
    shares = explained(ogive.observed_expected(fit))
    np.testing.assert_allclose(shares.groupby(["item", "theta"])[["observed", "expected"]].sum(), 1)
    assert np.nanmedian(explained(ogive.tetrachoric(fit.data))) > 0.1
    assert explained(ogive.classical(fit.data)).alpha > 0.2 or kind == "booklets"
    checks = explained(ogive.check(fit))
    # A category that one item skips is true misfit where all items share their steps.
    misfits = model == "rsm" and kind in ("skipped category", "everything")
    if kind not in ("unconverged", "30 persons") and not misfits:
        assert not overall.p < 1e-4
        assert not items["p_adjusted"].min() < 1e-4
        assert items["infit"].dropna().between(0.75, 1.25).all()
        assert "violated" not in [each.verdict for each in checks.values()], str(checks)

    shorter = {"3 items": "name fewer"}.get(kind)
    allowed = [
        (lambda: ogive.parallel_analysis(data), "needs 4" if kind == "3 items" else None),
        (lambda: ogive.sensitivity(fit, data.items[2], checks=checks), shorter),
        (lambda: ogive.cross_validate(data, [asked], folds=2, **options), None),
        (lambda: ogive.choose_model(data, folds=2), None),
        (lambda: ogive.asymptote_evidence(fit), None if model in ("3pl", "4pl", "mixed") else "asymptote"),
        (lambda: ogive.design_effects(fit), None if fit.estimation.sampling else "weights"),
    ]
    for compute, refusal in allowed:
        try:
            explained(compute())
        except ogive.OgiveError as error:
            if not (refusal and refusal in str(error)):
                raise
