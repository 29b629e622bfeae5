"""Which factor fits are nested in which, and what is said of the p."""

from functools import cache

import numpy as np
import pytest
from reference.factors import scales, simulated
from scipy.stats import chi2

import ogive
from ogive.estimation.nesting import Nesting

DATA, TWO = simulated(500), scales(2, 5)
PASSAGES = {name: items[:4] for name, items in TWO.items()}
ASKED = {
    "rasch": {"model": "rasch"},
    "2pl": {},
    "ramsay": {"density": "ramsay"},
    "two rasch": {"model": "rasch", "factors": TWO},
    "two 1pl": {"model": "1pl", "factors": TWO},
    "two": {"factors": TWO},
    "one fixed": {"factors": TWO, "fixed": {"a_f1": {"q5": 1.2}}},
    "crossed": {"factors": {"late": ["q0", "q5:q9"], "early": "q0:q4"}},
    "other": {"factors": {"f0": "q0:q3", "f1": ["q3:q9"]}},
    "explored": {"factors": 2},
    "testlet": {"factors": ogive.Bifactor(PASSAGES, testlet=True)},
    "bifactor": {"factors": ogive.Bifactor(PASSAGES)},
}


@cache
def fitted(name):
    return ogive.fit(DATA, **ASKED[name])


def last_row(*names):
    return ogive.compare(*map(fitted, names)).iloc[-1]


@pytest.mark.parametrize(
    ("smaller", "larger", "df", "note"),
    [
        ("two rasch", "two", 8, ""),
        ("two 1pl", "two", 8, ""),
        ("one fixed", "two", 1, ""),
        ("two", "crossed", 1, ""),
        ("two", "explored", 8, ""),
        ("testlet", "bifactor", 6, ""),
        ("2pl", "two", 1, "a correlation of 1"),
        ("rasch", "two rasch", 2, "a correlation of 1"),
        ("2pl", "testlet", 2, "a variance of 0"),
    ],
)
def test_nested(smaller, larger, df, note):
    row = last_row(smaller, larger)
    assert (row["df"], row["chi2"]) == (df, 2 * (fitted(larger).loglik - fitted(smaller).loglik))
    assert row["p"] == pytest.approx(chi2.sf(row["chi2"], df), abs=0)
    assert note in row["note"] if note else not row["note"]
    assert last_row(larger, smaller)["p"] == row["p"]


@pytest.mark.parametrize(("larger", "df"), [("explored", 9), ("bifactor", 8)])
def test_an_added_factor_raises_p(larger, df):
    row = last_row("2pl", larger)
    assert row["df"] == df
    assert chi2.sf(row["chi2"], df) < row["p"] < 1e-6
    assert f"p of {chi2.sf(row['chi2'], df):.2g} is raised" in row["note"]


@pytest.mark.parametrize(
    "pair",
    [("2pl", "two rasch"), ("two", "other"), ("two rasch", "one fixed"), ("ramsay", "explored"),
     ("testlet", "explored"), ("two", "bifactor")],
)  # fmt: skip
def test_not_nested(pair):
    row = last_row(*pair)
    assert row["note"].startswith("not nested")
    assert row[["chi2", "df", "p"]].isna().all()


def test_the_same_model_in_other_terms():
    assert last_row("two rasch", "two 1pl")["note"] == "the same model"
    table = ogive.compare(fitted("explored"), fitted("explored").rotated("varimax"))
    assert table["note"].iloc[1] == "the same model"


def test_a_kind_of_fit_without_a_rule_is_nested_in_none():
    class Other(ogive.Fit):
        pass

    other = Other(**vars(fitted("2pl")))
    for each in "rasch", "two":
        assert ogive.compare(other, fitted(each))["note"].iloc[1].startswith("not nested")


@pytest.mark.parametrize("df", [5, 19])
def test_the_raised_p_keeps_its_size_on_the_largest_eigenvalue(df):
    noise = np.random.default_rng(0).normal(size=(1000, df, df))
    statistics = np.linalg.eigvalsh((noise + noise.mT) / 2)[:, -1] ** 2
    assert 0.001 < np.mean([Nesting(searched=df).p(each, df) < 0.05 for each in statistics]) < 0.05


def test_numbers_of_factors():
    table = ogive.compare_factors(DATA, most=2)
    assert table["loglik"].to_dict() == {1: fitted("2pl").loglik, 2: fitted("explored").loglik}
    assert table["best"].tolist() == [False, True]
    assert table.loc[2, "explained"] == fitted("explored").loadings()["communality"].mean()


def test_few_items_end_the_table_early():
    table = ogive.compare_factors(DATA.iloc[:, :4])
    assert table["note"].to_dict() == {1: "4 items can determine no more factors"}


@pytest.mark.parametrize("options", [{"most": 0}, {"most": 2.5}, {"most": 9}, {"factors": 2}])
def test_bad_requests(options):
    with pytest.raises(ogive.ModelError, match="most"):
        ogive.compare_factors(DATA, **options)
