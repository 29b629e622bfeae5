"""Tables as survey tools, course platforms and statistics programs write them."""

import json

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import DataError
from ogive.data.inspection.copies import find_copies

N = 400


def ratings(n_items=6, top=5, seed=0):
    """Simulated codes from 1 to `top`."""
    random = np.random.default_rng(seed)
    latent = 1.5 * random.normal(size=(N, 1)) + random.logistic(size=(N, n_items))
    codes = 1 + np.digitize(latent, np.linspace(-2.5, 2.5, top + 1)[1:-1])
    return pd.DataFrame(codes, columns=[f"q{j + 1}" for j in range(n_items)])


def same(data, clean):
    clean = ogive.read(clean)
    return data.items == clean.items and np.array_equal(data.cells.dense(), clean.cells.dense())


@pytest.mark.parametrize("top", [2, 5])
def test_a_qualtrics_export_gives_only_its_questions(tmp_path, top):
    number = np.arange(N)
    facts = {
        "StartDate": pd.date_range("2024-01-01", periods=N, freq="h").astype(str),
        "Status": (number % 50 == 0) * 1,
        "Progress": np.where(number % 20, 100, 40),
        "Finished": (number % 20 > 0) * 1,
        "ResponseId": [f"R_{i:x}" for i in number],
        "RecipientLastName": "",
        "RecipientEmail": "",
        "ExternalReference": "",
    }
    table = pd.concat([pd.DataFrame(facts), ratings(top=top)], axis=1)
    texts = [name if name in facts else f"Statement {name}" for name in table]
    above = pd.DataFrame([texts, [json.dumps({"ImportId": name}) for name in table]], columns=table.columns)
    pd.concat([above, table]).to_csv(tmp_path / "a.csv", index=False)
    data = ogive.read(tmp_path / "a.csv")
    assert same(data, ratings(top=top))
    assert data.wording["q2"] == "Statement q2"


def test_moodles_closing_row_is_no_person(tmp_path):
    table = (ratings(top=2) - 1).astype(float).rename(index="Name{}".format)
    table.loc["Overall average"] = table.mean().round(2)
    table.to_csv(tmp_path / "a.csv", index_label="Last name")
    assert same(ogive.read(tmp_path / "a.csv"), ratings(top=2))


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
@pytest.mark.parametrize(("top", "codes"), [(5, [7, 8, 9]), (4, [6, 7]), (2, [4, 5])])
def test_missing_codes_one_step_beyond_the_scale_are_refused(form, top, codes):
    table = ratings(top=top)
    for k, code in enumerate(codes):
        table.iloc[k::50] = code
    with pytest.raises(DataError, match=f"value {codes[0]} is in 48 cells"):
        ogive.read(form(table))
    assert ogive.read(form(table), missing=codes).tally.shape[1] == top


@pytest.mark.parametrize("rare", [[0, 2, 3], [0] * 60 + [2] * 9 + [3]])
def test_a_rating_that_nobody_chose_is_no_fault(rare):
    table = ratings(top=7) + 3
    table.iloc[: len(rare), 0] = rare
    assert ogive.read(table).codings[0].labels == tuple(range(11))


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
def test_a_longer_scale_does_not_hide_a_missing_code(form):
    table = ratings().assign(q7=ratings(top=11).q1 - 1)
    assert len(ogive.read(form(table)).items) == 7
    table.iloc[::40, :2] = 9
    with pytest.raises(DataError, match="value 9 is in 20 cells"):
        ogive.read(form(table))


@pytest.mark.parametrize("writer", ["write_sav", "write_dta"])
def test_a_code_labelled_as_no_answer_is_not_the_top_of_the_scale(tmp_path, writer):
    import pyreadstat

    def written(*labels):
        named = {"q2": dict(enumerate(labels, 1))}
        getattr(pyreadstat, writer)(ratings(), tmp_path / "a", variable_value_labels=named)
        return tmp_path / "a"

    assert same(ogive.read(written("Never", "Rarely", "Don't know", "Often", "Always")), ratings())
    path = written("Never", "Rarely", "Often", "Always", "Don't know")
    with pytest.raises(DataError, match=r"q2 has 5 in \d+ cells.*Don't know.*missing=\[5\]"):
        ogive.read(path)
    assert same(ogive.read(path, missing=5), ratings().replace(5, np.nan))
    assert same(ogive.read(path, codes=range(1, 6)), ratings())


def test_a_long_table_under_unknown_names_is_not_one_item():
    long = ratings(4, 2).set_axis(range(1, 5), axis=1).reset_index(names="who")
    with pytest.raises(DataError, match="looks like a long table: each 'who'"):
        ogive.read(long.melt("who", var_name="task", value_name="y"))
    short = ratings(3).assign(age=np.arange(N) % 40 + 18)
    assert ogive.read(short).items == ("q1", "q2", "q3")


def test_a_first_column_of_distinct_numbers_is_the_id():
    tiny = pd.DataFrame({"x": range(1, 6), "a": [0, 1, 1, 0, 1], "b": [1, 1, 0, 0, 1]})
    assert ogive.read(tiny).items == ("a", "b")
    assert list(ogive.read(np.column_stack([np.arange(N) + 700, ratings()])).ids[:2]) == [700, 701]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("a,q1,1,x,1", {}, r"row 2 \[line 4 of the file\] and row 5 \[line 7 of the file\]"),
        (",q2,1,x,1", {}, r"id is empty in row 5 \[line 7 of the file\]"),
        ("a,q3,1,y,1", {"group": "g"}, r"row 2 \[line 4 of the file\]"),
        ("b,q2,l,x,1", {}, r"row 5 \(id b\) \[line 7 of the file\]"),
    ],
)
def test_messages_about_a_long_file_name_its_lines(tmp_path, row, options, message):
    rows = ["id,item,resp,g,wave", "a,q1,0,x,2", "", "a,q1,0,x,1", "a,q2,1,x,1", "b,q1,1,x,1", row]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    with pytest.raises(DataError, match=message):
        ogive.read(tmp_path / "a.csv", wave=1, **options)


def test_a_quoted_cell_stays_on_one_line_of_a_message():
    table = ratings().astype(object)
    table.iloc[0, 0] = "two\nlines"
    with pytest.raises(DataError, match="'two lines'"):
        ogive.read(table)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_copy_with_some_blanks_stays_out_of_the_fit(mirrored):
    base = ratings(8, 2) - 1
    copy = (1 - base.q3 if mirrored else base.q3).mask(np.arange(N) % 25 == 0)
    fit = ogive.fit(pd.concat([copy.rename("again"), base], axis=1))
    assert fit.loglik == pytest.approx(ogive.fit(base).loglik)
    assert any("again" in note and "q3" in note for note in fit.notes)


@pytest.mark.parametrize(("persons", "items", "share"), [(3000, 300, 0.9), (12_000, 200, 0.03)])
def test_near_copies_are_found_among_many_items_dense_or_sparse(persons, items, share):
    random = np.random.default_rng(0)
    table = (random.random((persons, items)) < np.linspace(0.3, 0.7, items)).astype(float)
    table[random.random(table.shape) > share] = np.nan
    for copy in 3, 150, 199:
        table[:, copy] = np.where(random.random(persons) < 0.05, np.nan, table[:, 20])
    table[np.flatnonzero(table[:, 199] == 1)[-1], 199] = 0
    data = ogive.read(table)
    assert find_copies(data.cells, data.tally) == {3: 20, 150: 20}


@pytest.mark.parametrize(
    "header",
    [
        "Respondent ID,Collector ID,q1,How much do you like,,,,q6\n,,Response,q2,q3,q4,q5,Response\n",
        "Respondent ID,Collector ID,q1,q2,q3,q4,q5,q6\n," + ",Response" * 6 + "\n",
    ],
)
def test_surveymonkeys_two_header_rows_name_the_items(tmp_path, header):
    table = ratings().set_index([np.arange(N) + 10**10, np.full(N, 5)])
    (tmp_path / "a.csv").write_text(header + table.to_csv(header=False))
    assert same(ogive.read(tmp_path / "a.csv"), ratings())


def test_a_wide_table_with_columns_named_like_a_long_ones_stays_wide():
    table = ratings().assign(id=range(N), question=ratings(seed=1).q1)
    assert ogive.read(table.assign(score=np.arange(N) % 30)).items == (*ratings(), "question")


def test_an_item_full_of_missing_codes_is_refused_and_not_dropped():
    table = ratings().set_axis(["calm", "tense", "glad", "sad", "tired", "keen"], axis=1)
    table.loc[:159, "glad"] = [-9, -8, 98, 99] * 40
    with pytest.raises(DataError, match="-9 is in 40 cells of glad"):
        ogive.read(table)


def test_answers_are_counted_past_what_a_byte_holds():
    table = np.where(np.arange(600) < np.array([[600], [256], [3]]), 1.0, np.nan)
    assert ogive.read(table).cells.answered.tolist() == [600, 256, 3]


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
@pytest.mark.parametrize(("top", "codes"), [(5, [0]), (5, [6]), (7, [8, 9])])
def test_missing_codes_that_join_the_scale_are_named(form, top, codes):
    def suspects(table):
        return [int(note.split()[2]) for note in ogive.read(form(table)).notes if "may mean no" in note]

    table = ratings(12, top)
    table.iloc[:, ::2] = top + 1 - table.iloc[:, ::2]
    assert suspects(table) == []
    for code in codes:
        table = table.mask(np.random.default_rng(code + 1).random(table.shape) < 0.03, code)
    assert suspects(table) == codes


def test_rare_ends_of_a_real_scale_are_not_suspect():
    random = np.random.default_rng(0)
    latent = random.normal(size=(5000, 1)) + random.logistic(size=(5000, 10)) + np.linspace(-1, 1, 10)
    assert ogive.read(np.digitize(latent, [-4, -1, 1, 4, 5])).notes == ()


@pytest.mark.parametrize("writer", ["write_sav", "write_dta"])
def test_groups_take_their_value_labels_in_the_order_of_their_codes(tmp_path, writer):
    import pyreadstat

    table = ratings().assign(sex=1 + np.arange(N) % 2, site=np.arange(N) % 3, filter_=1)
    named = {"sex": {1: "Male", 2: "Female"}, "site": {0: "North"}}
    getattr(pyreadstat, writer)(table, tmp_path / "a", variable_value_labels=named)
    data = ogive.read(tmp_path / "a", group="sex")
    assert same(data, ratings())
    assert data.group.labels == ("Male", "Female")
    assert data.group.codes[:3].tolist() == [0, 1, 0]
    assert ogive.read(tmp_path / "a", group="site").group.labels == (0, 1, 2)


def test_one_workbook_holds_the_answers_and_the_key(tmp_path):
    chosen, path = ratings(top=4).replace(dict(enumerate("ABCD", 1))), tmp_path / "exam.xlsx"
    key = pd.DataFrame({"Question": chosen.columns, "Answer": list("DDCDBD")})
    with pd.ExcelWriter(path) as book:
        chosen.to_excel(book, sheet_name="Answers", index=False)
        key.to_excel(book, sheet_name="Answer key", index=False)
    assert same(ogive.read(path, key=path), 1 * (chosen == key["Answer"].to_numpy()))
