"""Persons with no group label."""

import json

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import DataError
from ogive.cli import main

GAPS = [0, 7, 59]


def wide():
    random = np.random.default_rng(0)
    answers = 1.5 * random.normal(size=(60, 1)) + random.logistic(size=(60, 5)) > 0
    frame = pd.DataFrame(answers.astype(int)).add_prefix("q")
    frame = frame.assign(id=np.arange(100, 160), sex=["f", "m"] * 30, w=random.uniform(1, 3, 60))
    return frame.assign(sex=frame["sex"].mask(frame.index.isin(GAPS)))


def long():
    return wide().melt(["id", "sex", "w"], var_name="item", value_name="resp")


def assert_same(data, expected):
    np.testing.assert_array_equal(data.cells.dense(), expected.cells.dense())
    np.testing.assert_allclose(data.weights, expected.weights)
    pd.testing.assert_frame_equal(
        ogive.score(ogive.fit(data, "rasch")), ogive.score(ogive.fit(expected, "rasch"))
    )


@pytest.mark.parametrize("table", [wide, long])
def test_they_are_refused_with_the_remedy(read, table):
    with pytest.raises(DataError, match=r'sex.*ungrouped="drop"'):
        read(table(), group="sex", weights="w")


@pytest.mark.parametrize(("table", "unit"), [(wide, "rows"), (long, "persons")])
def test_dropping_them_equals_deleting_their_rows(read, table, unit):
    data = read(table(), group="sex", weights="w", ungrouped="drop")
    assert_same(data, read(table().dropna(), group="sex", weights="w"))
    assert f"Left out for having no sex: 3 of 60 {unit}." in data.notes


def test_one_labelled_row_keeps_a_person_in_a_long_table(read):
    frame = long()
    once = frame.assign(sex=frame["sex"].where(frame["item"] == "q3"))
    options = {"group": "sex", "weights": "w", "ungrouped": "drop"}
    assert_same(read(once, **options), read(frame, **options))


def test_they_are_counted_within_the_chosen_wave(read):
    frame = pd.concat([long().assign(wave=1, sex="f"), long().assign(wave=2)])
    data = read(frame, group="sex", weights="w", wave=2, ungrouped="drop")
    assert data.n_persons == 57


@pytest.mark.parametrize(("table", "column", "line"), [(wide, "w", 22), (long, "resp", 22)])
def test_a_later_error_still_names_the_files_own_line(tmp_path, table, column, line):
    frame = table()
    frame.loc[20, column] = -99
    frame.to_csv(tmp_path / "answers.csv", index=False)
    with pytest.raises(DataError, match=f"line {line} "):
        ogive.read(tmp_path / "answers.csv", group="sex", weights="w", ungrouped="drop")


def test_misuse_is_named(read):
    with pytest.raises(DataError, match="Name their column in `group`"):
        read(wide(), ungrouped="drop")
    with pytest.raises(DataError, match="sex is empty in every row"):
        read(wide().assign(sex=None), group="sex", ungrouped="drop")
    with pytest.raises(DataError, match=r"ungrouped.*keep"):
        read(wide(), group="sex", ungrouped="keep")


def test_the_command_takes_it(tmp_path, capfd):
    wide().drop(columns="w").to_csv(tmp_path / "answers.csv", index=False)
    command = ["fit", str(tmp_path / "answers.csv"), "--model", "rasch", "--group", "sex", "--json"]
    assert main(command) == 2
    assert "--ungrouped drop" in capfd.readouterr().err
    assert main([*command, "--ungrouped", "drop"]) == 0
    assert json.loads(capfd.readouterr().out)["n_persons"] == 57
