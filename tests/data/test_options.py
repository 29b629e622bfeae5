"""The option chosen in place of right or wrong, options with no order, and numbers of options."""

import json

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import DataError, ModelError
from ogive.cli import main
from ogive.data.cells import SparseCells
from ogive.data.inspection import screening
from ogive.data.matching import match

ITEMS = [f"q{j}" for j in range(1, 7)]
KEY = "BADCAB"


def letters(n=400, gaps=0.0):
    """Simulated options A to D, of which the key is likelier at a higher trait."""
    random = np.random.default_rng(0)
    wrong = 1.5 * random.normal(size=(n, 1)) + random.logistic(size=(n, 6)) < 0
    chosen = (wrong * random.integers(1, 4, (n, 6)) + ["ABCD".index(letter) for letter in KEY]) % 4
    frame = pd.DataFrame(chosen, columns=ITEMS).map("ABCD".__getitem__)
    return frame.mask(random.random(frame.shape) < gaps)


def numbered(frame, gap=-1):
    return frame.map(lambda letter: "ABCD".index(letter) if isinstance(letter, str) else gap).to_numpy()


def test_only_the_named_items_hold_the_option_chosen(read):
    frame = letters(gaps=0.1)
    keyed = read(frame, key=KEY)
    data = keyed.by_option("q1:q2")
    np.testing.assert_array_equal(data.cells.dense()[:, :2], numbered(frame)[:, :2])
    np.testing.assert_array_equal(data.cells.dense()[:, 2:], keyed.cells.dense()[:, 2:])
    assert [coding.points for coding in data.codings[:3]] == [(0, 1, 0, 0), (1, 0, 0, 0), None]
    assert data.scored is keyed is data.by_option([])
    assert data.only("q2:q3").scored.codings == keyed.codings[1:3]
    assert [bool(coding.points) for coding in data.by_option("q3").codings[:3]] == [False, False, True]


def test_without_a_key_there_is_nothing_to_change():
    data = ogive.read(numbered(letters()))
    assert data.by_option("*") is data is ogive.read(data, unordered=True)


def test_a_skip_that_counts_as_wrong_is_an_option_of_its_own_here_and_in_new_data():
    frame = letters(gaps=0.1)
    keyed = ogive.read(frame, key=KEY, omitted="wrong", not_reached="wrong")
    data = keyed.by_option("*")
    assert data.codings[0].points == (0, 1, 0, 0, 0)
    lower = frame.iloc[:, ::-1].map(str.lower, na_action="ignore")
    relabelled = match(numbered(frame, np.nan) + 1, ITEMS, data.codings, codes=[1, 2, 3, 4])
    for each in data, relabelled, *(match(new, ITEMS, data.codings) for new in (frame, lower, keyed)):
        np.testing.assert_array_equal(each.cells.dense(), numbered(frame, 4))


def test_sparse_data_give_their_options_and_skips():
    random = np.random.default_rng(1)
    items = np.array([random.choice(100, 3, replace=False) for _ in range(900)]).ravel()
    chosen = random.integers(0, 5, len(items))
    long = pd.DataFrame({"id": np.arange(900).repeat(3), "item": [f"q{j}" for j in items]})
    long["resp"] = np.array([*"ABCD", "skip"])[chosen]
    rule = {"skipped": "skip", "omitted": "wrong", "not_reached": "wrong"}
    keyed = ogive.read(long, key=dict.fromkeys(long["item"], "B"), **rule)
    data = keyed.by_option("q1*")
    assert isinstance(data.cells, SparseCells)
    expected = np.full(data.cells.shape, -1)
    by_option = long["item"].str.startswith("q1")
    expected[long["id"], long["item"].map(data.items.index)] = np.where(by_option, chosen, chosen == 1)
    expected[(chosen.reshape(-1, 3) == 4).all(axis=1)] = -1
    np.testing.assert_array_equal(data.cells.dense(), expected)


def test_options_and_scores_match_either_kind_of_model():
    keyed = ogive.read(letters(gaps=0.1), key=KEY)
    data = keyed.by_option("*")
    np.testing.assert_array_equal(match(data, ITEMS, keyed.codings).cells.dense(), keyed.cells.dense())
    repeated = match(letters(gaps=0.1), ITEMS, data.codings, key=KEY)
    np.testing.assert_array_equal(repeated.cells.dense(), data.cells.dense())


@pytest.mark.parametrize("beforehand", [False, True])
@pytest.mark.parametrize(
    ("options", "message"),
    [({"key": "AADCAB"}, "key for q1 is 'A'.*key 'B'"), ({"key": KEY, "omitted": "wrong"}, "same rule")],
)
def test_new_data_cannot_change_what_the_options_mean(options, message, beforehand):
    frame, codings = letters(gaps=0.1), ogive.read(letters(), key=KEY).by_option("*").codings
    source, options = (ogive.read(frame, **options), {}) if beforehand else (frame, options)
    with pytest.raises(DataError, match=message):
        match(source, ITEMS, codings, **options)


def test_a_wrong_key_shows_by_option_too():
    keyed = ogive.read(letters(), key="AADCAB")
    assert screening.miskeyed(keyed)[0] == {0: "likely miskeyed: option B behaves like the key"}
    assert screening.miskeyed(keyed.by_option("*")) == screening.miskeyed(keyed)


def test_letters_with_no_key_are_read_beside_person_columns(read):
    frame = letters(gaps=0.1)
    people = {"gender": ["F", "M"] * 200, "town": ["Ayr", "Ely"] * 200, "form": ["A", "B"] * 200}
    data = read(frame.assign(q2=frame["q2"].str.lower(), **people), unordered=True)
    assert data.items == data.unordered == tuple(ITEMS)
    np.testing.assert_array_equal(data.cells.dense(), numbered(frame))


def test_spelled_options_are_each_items_own(read):
    frame = letters().apply(lambda column: f"{column.name} says " + column)
    data = read(frame.assign(q7=[0, 1] * 200), unordered=True)
    assert data.codings[1].labels == tuple(f"q2 says {letter}" for letter in "ABCD")
    assert (data.unordered, data.items[-1]) == (tuple(ITEMS), "q7")
    np.testing.assert_array_equal(data.cells.dense()[:, :6], numbered(letters()))


def test_unordered_options_refuse_strays_wrong_skips_and_ordered_models():
    frame = letters()
    with pytest.raises(DataError, match="no option is right"):
        ogive.read(frame, unordered=True, omitted="wrong")
    with pytest.raises(ModelError, match=r"q2.*no order"):
        ogive.fit(frame, {"q1": "nominal"})
    with pytest.raises(ModelError, match="would count as choosing"):
        ogive.fit(ogive.read(numbered(letters(gaps=0.1), np.nan) + 1, omitted="wrong"), "nominal")
    frame.loc[4, "q3"] = "X"
    with pytest.raises(DataError, match="'X' in row 5 of item q3"):
        ogive.read(frame, unordered=True)


def test_numbers_of_options_are_for_right_or_wrong_items(read):
    frame = (letters() == list(KEY)).astype(int).assign(q7=[0, 1, 2, 3] * 100)
    assert read(frame, n_options=4).n_options == dict.fromkeys(ITEMS, 4)
    data = ogive.read(read(frame), n_options={"q1:q2": 5, "q3": 3})
    assert (data.n_options, list(data.keyed)) == ({"q1": 5, "q2": 5, "q3": 3}, [])
    for wrong, message in [
        (1, "whole number from 2"),
        (2.5, "whole number"),
        ({"q7": 4}, "unlike q7"),
        ({"q9": 4}, "no such item"),
        ({"q1:q3": 4, "q2": 5}, "two numbers for q2"),
    ]:
        with pytest.raises(DataError, match=message):
            read(frame, n_options=wrong)
    with pytest.raises(DataError, match="4 options were chosen"):
        read(letters(), key=KEY, n_options=3)


def fitted(capsys, path, *options):
    assert main(["fit", str(path), "--json", *options]) == 0
    return pd.DataFrame(json.loads(capsys.readouterr().out)["items"]).set_index("item")


def test_the_command_takes_chance_ties_options_and_a_model_for_each_item(tmp_path, capsys):
    letters().to_csv(raw := tmp_path / "raw.csv", index=False)
    (letters() == list(KEY)).astype(int).to_csv(scored := tmp_path / "scored.csv", index=False)
    items = fitted(capsys, scored, "--model=3pl,q5,q6=2pl", "--n-options=q1,q2=4,q3:q6=5", "--fixed=c=chance")
    np.testing.assert_allclose(items["c"], [0.25, 0.25, 0.2, 0.2, np.nan, np.nan])
    assert fitted(capsys, scored, "--model=3pl", "--tied=c")["c"].nunique() == 1
    with_key, without = (fitted(capsys, raw, "--model=nominal", *key) for key in (["--key", KEY], []))
    np.testing.assert_allclose(with_key["a"], without["a"], atol=0.01)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--model=2pl,3pl", "2 models"),
        ("--model=q1=3pl,q2", "q2 with no value"),
        ("--model=q1:q3=3pl,q2=2pl", "q2 both 3pl and 2pl"),
        ("--model=q9=3pl", "no such item"),
        ("--model=q1=5pl", "no model called"),
        ("--n-options=four", "whole number"),
        ("--testlets=q1,q2", "no name"),
    ],
)
def test_the_command_explains_a_misspelt_option(option, message, tmp_path, capsys):
    letters().to_csv(path := tmp_path / "raw.csv", index=False)
    assert main(["fit", str(path), "--key", KEY, option]) == 2
    assert message in capsys.readouterr().err
