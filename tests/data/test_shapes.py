"""Long, pattern and transposed tables give what the wide table gives."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ogive
from ogive import DataError
from ogive.data.cells import SparseCells
from ogive.data.matching import match


def wide(n=40, n_items=5, categories=2, gaps=0.1, seed=0):
    random = np.random.default_rng(seed)
    scores = random.integers(0, categories, (n, n_items)).astype(float)
    scores[random.random(scores.shape) < gaps] = np.nan
    ids = pd.Index([f"p{i}" for i in random.permutation(n)], name="id")
    return pd.DataFrame(scores, ids, [f"q{j}" for j in range(n_items, 0, -1)])


def long(frame):
    return frame.reset_index().melt("id", var_name="item", value_name="resp")


def table(responses):
    scores = pd.DataFrame(responses.cells.dense(), list(responses.index), list(responses.items))
    return scores.astype(float).replace(-1, np.nan)


def assert_holds(responses, frame):
    pd.testing.assert_frame_equal(table(responses), frame.rename_axis(None), check_index_type=False)


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["id", "item", "resp"], {}),
        (["ID", "Item", "RESP"], {}),
        (["StudentID", "question", "score"], {}),
        (["who", "task", "y"], {"id": "who", "item": "task", "resp": "y"}),
    ],
)
def test_long_equals_wide_in_the_files_order(read, names, options):
    assert_holds(read(long(wide()).set_axis(names, axis=1), **options), wide())


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 999), st.sampled_from([0, 0.5, 0.97]), st.integers(2, 4), st.integers(1, 140))
def test_rows_in_any_order_and_of_any_density(seed, gaps, categories, n_items):
    frame = wide(30, n_items, categories, gaps, seed)
    frame.iloc[:categories, 0] = range(categories)
    rows = long(frame).dropna().sample(frac=1, random_state=seed)
    assert_holds(
        ogive.read(rows, codes=range(categories)), frame.loc[rows["id"].unique(), rows["item"].unique()]
    )


def test_a_large_file_keeps_its_order_too(tmp_path):
    items = np.tile(list("cab"), 50_000)
    frame = pd.DataFrame({"id": np.arange(150_000)[::-1] // 3, "item": items, "resp": (items == "a") * 1})
    frame.to_csv(tmp_path / "long.csv", index=False)
    responses = ogive.read(tmp_path / "long.csv")
    assert (responses.items, responses.ids[0]) == (("c", "a", "b"), "49999")
    assert (responses.cells.dense() == [0, 1, 0]).all()


def test_the_index_of_a_long_frame_counts():
    assert_holds(ogive.read(long(wide()).set_index(["id", "item"])), wide())


def test_sparse_data_stay_sparse():
    random = np.random.default_rng(0)
    persons = np.repeat(np.arange(50_000), 2)
    items = (persons * 7 + np.tile([0, 1], 50_000)) % 4000
    frame = pd.DataFrame({"id": persons, "item": items, "resp": random.integers(0, 2, len(items))})
    ogive.read(frame.head())
    tracemalloc.start()
    responses = ogive.read(frame.sample(frac=1, random_state=0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(responses.cells, SparseCells)
    assert peak < 50_000 * 4000 / 5
    assert responses.tally[:, 1].sum() == frame["resp"].sum()
    rows, columns, scores = ogive.read(frame).cells.entries()
    expected = frame.assign(item=frame["item"].factorize()[0]).sort_values(["id", "item"])
    np.testing.assert_array_equal(np.column_stack([rows, columns, scores]), expected)
    with pytest.raises(DataError, match="1 pair"):
        ogive.read(frame.iloc[np.sort(np.append(np.arange(len(frame)), 65_535))])


def test_a_sparse_array_keeps_its_zeros_and_its_empty_rows_and_columns():
    array = sparse.csr_array(([1, 0, 0], ([2, 0, 2], [0, 1, 1])), shape=(4, 3))
    expected = [[-1, 0, -1], [-1, -1, -1], [1, 0, -1], [-1, -1, -1]]
    responses = ogive.read(array)
    assert responses.cells.dense().tolist() == expected
    assert match(array, ["a", "b", "c"], responses.codings).cells.dense().tolist() == expected


def two_waves():
    first, second = wide(gaps=0), wide(gaps=0)
    second.iloc[:3, 0] = 1 - second.iloc[:3, 0]
    return first, second, pd.concat([long(first).assign(Wave=1), long(second).assign(Wave=2)])


def test_repeats_are_refused_with_counts_and_the_column_that_tells_them_apart(read):
    with pytest.raises(DataError, match=r"200 pairs.*197 agreeing, 3 conflicting.*row 1 .*row 201.*wave=1"):
        read(two_waves()[2])
    with pytest.raises(DataError, match=r"1 pair .*1 agreeing, 0 conflicting.*Remove"):
        read(long(wide()).iloc[[0, 1, 2, 1, 1]])
    with pytest.raises(DataError, match="--where visit=1"):
        read(two_waves()[2].rename(columns={"Wave": "visit"}))


@pytest.mark.parametrize(
    ("options", "which"),
    [
        ({"wave": 1}, 0),
        ({"wave": "2"}, 1),
        ({"where": {"Wave": 2}}, 1),
        ({"repeats": "first"}, 0),
        ({"repeats": "last"}, 1),
    ],
)
def test_one_of_the_repeats_can_be_picked(read, options, which):
    assert_holds(read(two_waves()[2], **options), two_waves()[which])


def test_a_wave_that_is_not_there(read):
    with pytest.raises(DataError, match="No row has 3 in Wave, which holds 1 and 2"):
        read(two_waves()[2], wave=3)


def test_a_rater_can_be_picked_in_a_wide_table(read):
    frame = pd.concat([wide().assign(rater="Ann"), wide(seed=1).assign(rater="Bo")]).reset_index()
    assert_holds(read(frame, rater="bo"), wide(seed=1))


def test_person_columns_of_a_long_table(read):
    persons = pd.DataFrame(
        {"cov_g": ["m", "f"] * 20, "cluster_id": np.arange(40) // 8, "cov_z": np.arange(40) / 4}
    )
    frame = pd.concat([long(wide()), pd.concat([persons] * 5, ignore_index=True)], axis=1)
    frame.loc[50:, "cov_z"] = np.nan
    responses = read(frame, group="cov_g", cluster="cluster_id", covariates="cov_[z]")
    assert list(responses.group.codes) == [1, 0] * 20
    assert list(responses.cluster.codes) == list(persons["cluster_id"])
    assert list(responses.covariates["cov_z"]) == list(persons["cov_z"])
    frame.loc[41, "cov_g"] = "m"
    with pytest.raises(DataError, match=f"cov_g must be the same.*id {wide().index[1]}"):
        read(frame, group="cov_g")


def test_raw_answers_are_used_with_a_key_and_scored_ones_without(read):
    frame = long(wide()).assign(resp_raw=lambda rows: rows["resp"].map({0: "A", 1: "B"}))
    assert_holds(read(frame), wide())
    assert_holds(read(frame, key="AAAAA"), 1 - wide())


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("resp", -99, r"-99 in row 43 \(id p\d+\).* of item q4"),
        ("id", None, "id is empty in row 43"),
        ("item", " ", "item is empty in row 43"),
    ],
)
def test_a_bad_cell_of_a_long_table_is_named(read, column, value, message):
    frame = long(wide(gaps=0))
    frame.loc[42, column] = value
    with pytest.raises(DataError, match=message):
        read(frame, items="q4:q1")


def test_padding_does_not_split_a_person_or_an_item(read):
    frame = long(wide())
    frame.loc[45, ["id", "item"]] += " "
    assert_holds(read(frame), wide())


def test_two_columns_that_could_be_the_answer(read):
    frame = long(wide()).rename(columns={"resp": "correct"}).assign(answer=3)
    with pytest.raises(DataError, match="`resp`: one of correct and answer"):
        read(frame)


PATTERNS = pd.DataFrame({"pattern": ["001", "1.0", "111", "010"], "freq": [3, 2, 40, 1]})


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (PATTERNS, {}),
        (PATTERNS, {"items": "item*"}),
        (PATTERNS.assign(pattern=PATTERNS["pattern"].map(" ".join)), {}),
        (PATTERNS.set_axis(["x", "k"], axis=1), {"pattern": "x", "counts": "k"}),
        (
            pd.DataFrame({"a": [0, 1, 1, 0], "b": [0, None, 1, 1], "c": [1, 0, 1, 0], "Freq": [3, 2, 40, 1]}),
            {},
        ),
    ],
)
def test_pattern_tables(read, frame, options):
    responses = read(frame, **options)
    assert responses.cells.dense().tolist() == [[0, 0, 1], [1, -1, 0], [1, 1, 1], [0, 1, 0]]
    assert (responses.n_persons, list(responses.counts)) == (46, [3, 2, 40, 1])


def test_patterns_that_lost_their_zeros_are_refused(read):
    with pytest.raises(DataError, match=r"row 2 .*leading zeros"):
        read(pd.DataFrame({"pattern": [101, 11, 100], "n": [1, 2, 3]}))


def test_a_count_beside_ids_is_not_a_frequency(read):
    responses = read(wide(n_items=20).reset_index().assign(count=np.arange(40) % 17))
    assert responses.counts is None
    assert "name it in `counts`" in responses.notes[-1]


def test_a_transposed_table(read):
    turned = wide().T.rename_axis("item").reset_index()
    with pytest.raises(DataError, match="transpose"):
        read(turned)
    assert_holds(read(turned, transpose=True), wide())
    assert_holds(read(turned.rename(columns={"item": "Aufgabe"}), transpose=True), wide())
    with pytest.raises(DataError, match="row 2 has 'q'"):
        read(turned.assign(item="q"), transpose=True)


def test_a_transposed_frame_or_array():
    assert_holds(ogive.read(wide().T, transpose=True), wide())
    np.testing.assert_array_equal(table(ogive.read(wide().T.to_numpy(), transpose=True)), wide())


@pytest.mark.parametrize(
    ("reshape", "options"),
    [
        (long, {}),
        (lambda x: long(x).dropna(), {}),
        (lambda x: x.T, {"transpose": True}),
        (lambda x: x.iloc[:, ::-1], {}),
    ],
)
def test_new_data_may_have_any_shape(reshape, options):
    fitted = ogive.read(wide())
    new = wide(seed=1).drop(columns="q3").assign(extra=1)
    matched = match(reshape(new), fitted.items, fitted.codings, **options)
    assert_holds(matched, new.reindex(index=matched.ids, columns=fitted.items))
    assert matched.absent == ("q3",)
    assert "extra" in matched.notes[1]


@pytest.mark.parametrize(
    "options", [{"repeats": "first"}, {"omitted": "zero"}, {"where": "wave=1"}, {"wave": 1}]
)
def test_options_that_do_not_apply_are_refused(options):
    with pytest.raises(DataError, match=next(iter(options))):
        ogive.read(wide(), **options)


def test_chess_long_equals_chess(real_data):
    first, second = (ogive.fit(real_data / name) for name in ("chess.csv", "chess_long.csv"))
    assert first.loglik == second.loglik
    pd.testing.assert_frame_equal(first.items, second.items)
    pd.testing.assert_frame_equal(ogive.score(first), ogive.score(first.model, real_data / "chess_long.csv"))


def test_a_pattern_table_gives_the_fit_of_its_persons():
    persons = ogive.example("lsat7")
    patterns = persons.astype(str).agg("".join, axis=1).value_counts().rename_axis("pattern").reset_index()
    with pytest.raises(DataError, match="--counts count"):
        ogive.read(patterns)
    assert ogive.fit(ogive.read(patterns, counts="count")).loglik == pytest.approx(
        ogive.fit(persons).loglik, abs=1e-3
    )
