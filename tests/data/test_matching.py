import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import DataError
from ogive.data.matching import match
from ogive.data.responses import Coding

ITEMS = "a", "b", "c", "d"
RATINGS = (Coding((1, 2, 3, 4, 5), (0, 1, 2, 3, 4)),) * 4
BINARY = (Coding((0, 1), (0, 1)),) * 4


def scores(*arguments, **options):
    return match(*arguments, **options).cells.dense().tolist()


@pytest.mark.parametrize("prepare", [lambda frame: frame, ogive.read])
def test_columns_are_matched_by_name(prepare):
    frame = pd.DataFrame({"id": ["x", "y"], "d": [3, 4], "extra": [3, 3], "a": [5, None]})
    matched = match(prepare(frame), ITEMS, RATINGS)
    assert (matched.items, matched.codings, list(matched.ids)) == (ITEMS, RATINGS, ["x", "y"])
    assert matched.cells.dense().tolist() == [[4, -1, -1, 2], [-1, -1, -1, 3]]
    assert "b and c" in matched.notes[0]
    assert "extra" in matched.notes[1]


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        lambda x: np.array([x]),
        lambda x: pd.Series(x, ITEMS),
        lambda x: dict(zip(ITEMS, x, strict=True)),
    ],
)
@pytest.mark.parametrize("answers", [[1, 1, 1, 1], [5, 5, 5, 5], [1, 5, 1, 5]])
def test_one_person_with_any_answers(form, answers):
    assert scores(form(answers), ITEMS, RATINGS) == [[answer - 1 for answer in answers]]


@pytest.mark.parametrize("prepare", [lambda frame: frame, ogive.read])
def test_an_unseen_label_names_item_and_value(prepare):
    with pytest.raises(DataError, match="Item b has 6 in row 2"):
        match(prepare(pd.DataFrame({"a": [4, 5], "b": [5, 6]})), ITEMS, RATINGS)


def test_arrays_are_checked_against_the_codings():
    assert scores(np.array([[1, 0, np.nan, 9]]), ITEMS, BINARY, [9]) == [[1, 0, -1, -1]]
    with pytest.raises(DataError, match="Item c has 2"):
        match(np.array([[1, 0, 2, 1]]), ITEMS, BINARY)
    with pytest.raises(DataError, match=r"3 columns.*4 items"):
        match(np.ones((2, 3)), ITEMS, BINARY)


def test_no_item_in_common_is_refused():
    with pytest.raises(DataError, match="none of the model's items"):
        match(pd.DataFrame({"A": [1]}), ITEMS, BINARY)


def test_yes_and_no_are_understood_however_written():
    assert scores(["Y", "FALSE", 1, "no"], ITEMS, (Coding(("no", "yes"), (0, 1)),) * 4) == [[1, 0, 1, 0]]
    with pytest.raises(DataError, match="'yes'"):
        match(["yes", 1, 2, 2], ITEMS, (Coding((1, 2), (0, 1)),) * 4)


def test_a_reversed_coding_and_other_labels():
    backward = (Coding((1, 2, 3), (2, 1, 0)),) * 4
    assert scores([1, 2, 3, 3], ITEMS, backward) == [[2, 1, 0, 0]]
    assert scores(["lo", "mid", "hi", "hi"], ITEMS, backward, codes=["lo", "mid", "hi"]) == [[2, 1, 0, 0]]


def test_person_columns_are_kept():
    frame = pd.DataFrame({"who": ["x", "y"], "g": ["m", "f"], "a": [0, 1], "b": [1, 1]})
    options = {"id": "who", "group": "g"}
    for matched in match(frame, ITEMS, BINARY, **options), match(ogive.read(frame, **options), ITEMS, BINARY):
        assert (list(matched.ids), list(matched.group.codes)) == (["x", "y"], [1, 0])


def test_items_limits_the_columns_used():
    assert scores({"a": 1, "b": 7}, ITEMS, BINARY, items=["a"]) == [[1, -1, -1, -1]]
