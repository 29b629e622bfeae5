"""Keys, reversals, labels, skipped answers, wording, and the choice of items."""

import inspect
import io
import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import DataError
from ogive.cli import main
from ogive.cli.options import Reading
from ogive.data.matching import match
from ogive.data.options import NAMES

ITEMS = [f"q{j}" for j in range(1, 7)]
KEY = dict(zip(ITEMS, "BADCAB", strict=True))


def ratings(categories=4, n=300):
    """Scores that rise with one trait."""
    random = np.random.default_rng(0)
    latent = random.normal(size=(n, 1)) + random.logistic(size=(n, 6))
    return pd.DataFrame(np.digitize(latent, np.linspace(-1.5, 1.5, categories + 1)[1:-1]), columns=ITEMS)


def choices():
    wrong = np.random.default_rng(1).integers(1, 4, (300, 6)) * (1 - ratings(2))
    return ((wrong + ["ABCD".index(letter) for letter in KEY.values()]) % 4).map("ABCD".__getitem__)


def assert_scores(responses, expected):
    np.testing.assert_array_equal(responses.cells.dense(), expected)


def test_the_function_the_options_and_the_commands_have_the_same_arguments():
    assert list(inspect.signature(ogive.read).parameters)[1:] == list(NAMES)
    # On the command line, the model says whether options are unordered.
    renamed = {"client": "scheduler"}
    flags = [renamed.get(name, name) for name in NAMES if name != "unordered"]
    assert [f.name for f in fields(Reading)] == flags


@pytest.mark.parametrize(
    "key",
    [
        KEY,
        dict(reversed(KEY.items())),
        list("badcab"),
        "BADCAB",
        "B,A,D,C,A,B",
        pd.Series(KEY),
        pd.DataFrame([KEY]),
        pd.DataFrame({"Answer": KEY.values(), "Item": ITEMS, "topic": "x"}),
    ],
)
def test_a_key_in_memory(key):
    responses = ogive.read(choices(), key=key)
    assert_scores(responses, ratings(2))
    assert_scores(responses.options, choices().map("ABCD".index))
    assert (responses.codings[0].labels, responses.codings[0].scores) == (tuple("ABCD"), (0, 1, 0, 0))
    assert responses.n_options == dict.fromkeys(ITEMS, 4)


@pytest.mark.parametrize(
    "text",
    [
        "item,key\nq1,B\nq2,A\nq3,D\nq4,C\nq5,A\nq6,B\n",
        "q1,B\nq2,A\nq3,D\nq4,C\nq5,A\nq6,B\n",
        "Frage,Lösung\nq1,B\nq2,A\nq3,D\nq4,C\nq5,A\nq6,B\n",
        "question,answer\n1,B\n2,A\n3,D\n4,C\n5,A\n6,B\n",
        "q1,q2,q3,q4,q5,q6\nB,A,D,C,A,B\n",
        "id,q1,q2,q3,q4,q5,q6\nKEY,B,A,D,C,A,B\n",
        "key\nB\nA\nD\nC\nA\nB\n",
        "B\nA\nD\nC\nA\nB\n",
        "B,A,D,C,A,B\n",
        "BADCAB\n",
        "Form A;\n;\nitem;key\nq1;B\nq2;A\nq3;D\nq4;C\nq5;A\nq6;B\n",
        json.dumps(KEY),
    ],
)
def test_a_key_in_a_file(tmp_path, text):
    (tmp_path / "key.csv").write_text(text, encoding="utf-8")
    assert_scores(ogive.read(choices(), key=tmp_path / "key.csv"), ratings(2))


@pytest.mark.parametrize("both", [["B", "C"], {"B", "C"}, "B|C", "b, c", "BC", "B or C"])
def test_several_right_options(both):
    scores = ogive.read(choices(), key=KEY | {"q1": both}).cells.dense()
    np.testing.assert_array_equal(scores[:, 0], choices()["q1"].isin(["B", "C"]))


def test_options_may_be_numbers_words_or_letters_in_any_case():
    for spell in "-ABCD".index, {"A": "Rome", "B": "Paris", "C": "New York", "D": "Oslo"}.get:
        assert_scores(ogive.read(choices().map(spell), key={q: spell(x) for q, x in KEY.items()}), ratings(2))
    mixed = choices()
    mixed.iloc[::2] = mixed.iloc[::2].map(str.lower)
    assert_scores(ogive.read(mixed.assign(form="X"), key=KEY), ratings(2))


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (KEY | {"q7": "A"}, "names q7, which the data lack"),
        (dict(list(KEY.items())[1:]), "no entry for q1"),
        (KEY | {"q2": "E"}, "key for q2 is 'E', which is not among its options"),
        ([2, 1, 4, 3, 1, 2], "key for q1 is 2"),
        ("BADCA", "5 entries.*6 items"),
        ("absent.csv", "`key`.*absent.csv"),
        ({}, "empty"),
    ],
)
def test_a_key_that_does_not_match_is_refused(key, message):
    with pytest.raises(DataError, match=message):
        ogive.read(choices(), key=key)


@pytest.mark.parametrize("stray", ["X", "*", "AB", 9])
def test_a_cell_that_is_no_option_is_not_scored_wrong(stray):
    frame = choices().astype(object)
    frame.loc[4, "q2"] = stray
    with pytest.raises(DataError, match="row 5 of item q2"):
        ogive.read(frame, key=KEY)
    assert ogive.read(frame, key=KEY, missing=stray).cells.dense()[4, 1] == -1


def test_an_empty_entry_marks_an_item_that_is_scored_already():
    frame = choices().assign(essay=ratings(3)["q1"])
    with pytest.raises(DataError, match="no entry for essay"):
        ogive.read(frame, key=KEY)
    responses = ogive.read(frame, key=KEY | {"essay": None})
    assert_scores(responses, ratings(2).assign(essay=frame["essay"]))
    assert "essay" not in responses.n_options
    assert_scores(ogive.read(frame, key=KEY, items="q2:q3"), ratings(2)[["q2", "q3"]])


@pytest.mark.parametrize(
    "read",
    [
        ogive.read,
        lambda frame: ogive.read(frame, items="q*"),
        lambda frame: ogive.read(frame.assign(**{f"s{j}": ratings(2)["q1"] for j in range(9)})),
        lambda frame: ogive.read(
            frame.reset_index(names="id").melt("id", var_name="item", value_name="resp")
        ),
    ],
)
def test_letters_without_a_key_point_to_it(read):
    with pytest.raises(DataError, match="`key`"):
        read(choices())


def test_reversal_uses_the_whole_scale_and_is_saved(tmp_path):
    clean = ratings(5)
    clean["q2"] = clean["q2"].clip(lower=1)
    raw = (clean + 1).assign(q2=5 - clean["q2"])
    responses = ogive.read(raw, reverse="q2")
    assert_scores(responses, clean)
    fit = ogive.fit(responses)
    fit.model.save(tmp_path / "model.json")
    for options in {}, {"reverse": "q2"}:
        scores = ogive.score(ogive.load(tmp_path / "model.json"), raw[:3], **options)
        np.testing.assert_allclose(scores["theta"], ogive.score(fit)["theta"][:3])
    with pytest.raises(DataError, match=r"`reverse` names 'Q2'.*Did you mean 'q2'"):
        ogive.read(raw, reverse="Q2")
    with pytest.raises(DataError, match="scored by a key"):
        ogive.read(choices(), key=KEY, reverse="q2")


def test_new_options_are_scored_by_the_models_key_or_by_one_given():
    keyed, scored = ogive.fit(ogive.read(choices(), key=KEY)), ogive.fit(ratings(2))
    for fit, options in (keyed, {}), (keyed, {"key": KEY}), (scored, {"key": KEY}):
        for new in choices()[:1], choices()[:9]:
            expected = ogive.score(fit)["theta"][: len(new)]
            np.testing.assert_allclose(ogive.score(fit.model, new, **options)["theta"], expected)
    np.testing.assert_allclose(ogive.score(scored.model, keyed.data)["theta"], ogive.score(scored)["theta"])


def test_match_refuses_unknown_keywords():
    with pytest.raises(DataError, match="no option revrese"):
        match(ratings(), ITEMS, ogive.read(ratings()).codings, revrese="q1")


def test_labels_match_in_any_case_and_spacing():
    frame = ratings(3).map(["NOT at  all", " a little", "Very Much"].__getitem__)
    frame.iloc[0, 0] = "Don't Know"
    expected = ratings(3)
    expected.iloc[0, 0] = -1
    assert_scores(
        ogive.read(frame, codes=["not at all", "A little", "verymuch"], missing="don't know"), expected
    )


def test_ordered_categoricals_need_no_codes():
    scale = pd.CategoricalDtype(["never", "sometimes", "often", "always"], ordered=True)
    assert_scores(ogive.read(ratings().map(scale.categories.__getitem__).astype(scale)), ratings())


SKIPS = pd.DataFrame([[1, None, 1, None], [None, 0, 1, 1], [None] * 4, [1, 1, 0, 0]], columns=ITEMS[:4])


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: x,
        lambda x: x.to_numpy(float),
        lambda x: x.reset_index(names="id").melt("id", var_name="item", value_name="resp"),
    ],
)
@pytest.mark.parametrize("omitted", ["missing", "wrong"])
@pytest.mark.parametrize("not_reached", ["missing", "wrong"])
def test_omitted_and_not_reached_have_separate_rules(shape, omitted, not_reached):
    gap, end = -(omitted == "missing"), -(not_reached == "missing")
    expected = [[1, gap, 1, end], [gap, 0, 1, 1], [-1] * 4, [1, 1, 0, 0]]
    responses = ogive.read(shape(SKIPS), omitted=omitted, not_reached=not_reached)
    assert_scores(responses, expected)
    assert_scores(match(shape(SKIPS), responses.items, responses.codings), expected)


def test_with_a_code_for_skips_an_empty_cell_was_not_presented():
    frame = pd.DataFrame([[9, None, 1, 9], [0, 1, 0, 1]], columns=ITEMS[:4])
    assert_scores(ogive.read(frame, skipped=9, omitted="wrong"), [[0, -1, 1, -1], [0, 1, 0, 1]])


def test_the_rule_for_skips_is_saved_and_follows_the_models_order(tmp_path):
    frame = choices().mask(np.random.default_rng(2).random((300, 6)) < 0.1)
    fit = ogive.fit(ogive.read(frame, key=KEY, omitted="wrong"))
    assert_scores(fit.data.options, frame.map("ABCD".index, na_action="ignore").fillna(-1))
    fit.model.save(tmp_path / "model.json")
    model = ogive.load(tmp_path / "model.json")
    np.testing.assert_allclose(ogive.score(model, frame.iloc[:, ::-1])["theta"], ogive.score(fit)["theta"])
    assert_scores(
        match(frame, model.names, model.codings, omitted="missing"), ratings(2).mask(frame.isna(), -1)
    )


@pytest.mark.parametrize(
    ("items", "chosen"),
    [
        ("q2:q4", "q2 q3 q4"),
        ("2:3", "q1 q2"),
        (["q6", "q1:q2"], "q1 q2 q6"),
        ("*", " ".join(ITEMS)),
        ("1:2", "q1"),
    ],
)
def test_items_by_range_or_glob(items, chosen):
    assert ogive.read(ratings().reset_index(names="id"), items=items).items == tuple(chosen.split())


@pytest.mark.parametrize(
    ("items", "message"),
    [("q4:q2", "forward"), ("0:3", "forward"), ("q1:q9", "'q9'"), ("z*", r"'z\*'"), ([], "empty")],
)
def test_a_bad_choice_of_items(items, message):
    with pytest.raises(DataError, match=message):
        ogive.read(ratings(), items=items)


def test_wording_from_a_mapping_or_a_file(tmp_path):
    wording = {"q1": "I sleep well, mostly", "q3": "I worry"}
    pd.DataFrame({"item": [*wording, "other"], "text": [*wording.values(), "x"]}).to_csv(
        tmp_path / "w.csv", index=False
    )
    for source in wording, tmp_path / "w.csv":
        assert ogive.fit(ogive.read(ratings(), wording=source)).model.wording == wording
    with pytest.raises(DataError, match="none of the items"):
        ogive.read(ratings(), wording={"Q1": "x"})


def test_one_of_a_numbered_series_is_never_dropped():
    wide_scale = ratings(2).assign(q7=np.arange(300) % 16)
    assert ogive.read(wide_scale).items == (*ITEMS, "q7")
    with pytest.raises(DataError, match="-99 is in 300 cells of q7"):
        ogive.read(ratings(2).assign(q7=-99))
    assert (
        len(ogive.read(ratings().add_prefix("cov_").rename(columns=lambda x: x.replace("q", ""))).items) == 6
    )


def test_columns_coded_like_items_are_left_out_or_pointed_out():
    frame = ratings(2)
    responses = ogive.read(frame.assign(version=frame["q1"][::-1].to_numpy()))
    assert responses.items == tuple(ITEMS)
    assert "version" in responses.notes[0]
    assert "named unlike them: bestanden" in ogive.read(frame.assign(bestanden=frame["q2"])).notes[0]
    short = frame[ITEMS[:4]]
    assert "punkte (the total of the others)" in ogive.read(short.assign(punkte=short.sum(axis=1))).notes[0]


def test_commands_take_standard_input_and_score_a_long_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(choices().to_csv(index=False).encode())))
    assert main(["analyze", "-", "--key", "BADCAB", "--reports", "none"]) == 0
    rows = choices().reset_index(names="id").melt("id", var_name="item", value_name="resp")
    pd.concat([rows.assign(time=1, resp="A"), rows.assign(time=2)]).to_csv("new.csv", index=False)
    capsys.readouterr()
    assert main(["score", "ogive-results/model.json", "new.csv", "--where", "time=2"]) == 0
    scores = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(scores, pd.read_csv("ogive-results/scores.csv"))


@pytest.mark.parametrize("option", ["--key", "--wording"])
def test_results_never_replace_a_key_or_a_wording_file(tmp_path, capsys, option):
    ratings().to_csv(tmp_path / "answers.csv", index=False)
    command = ["analyze", str(tmp_path / "answers.csv"), "--out", str(tmp_path / "out")]
    assert main(command) == 0
    assert main([*command, option, str(tmp_path / "out" / "items.csv")]) == 2
    assert "overwrite the input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "n_items"),
    [
        ("bfi.csv --items A? --reverse A1", 5),
        ("sat12_raw.csv --key sat12_key.csv", 32),
        ("chess_long.csv --items Y1:Y9", 9),
    ],
)
def test_commands_on_real_files(real_data, monkeypatch, capsys, arguments, n_items):
    monkeypatch.chdir(real_data)
    assert main(["fit", *arguments.split(), "--json"]) == 0
    items = json.loads(capsys.readouterr().out)["items"]
    assert len(items) == n_items
    assert all(item["a"] > 0 for item in items)
