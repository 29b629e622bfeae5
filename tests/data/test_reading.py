import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import ogive
from ogive import DataError
from ogive.data import sources
from ogive.data.cells import SparseCells


def table(categories=2, n=300, seed=0):
    scores = np.random.default_rng(seed).integers(0, categories, (n, 6))
    return pd.DataFrame(scores, columns=[f"q{j}" for j in range(1, 7)])


def assert_scores(responses, expected):
    np.testing.assert_array_equal(responses.cells.dense(), expected)


@pytest.mark.parametrize(
    ("no", "yes", "mapping"),
    [
        (1, 2, "1 = 0, 2 = 1"),
        ("FALSE", "TRUE", "false = 0, true = 1"),
        ("no", " Yes", "no = 0, yes = 1"),
        ("N", "y", "n = 0, y = 1"),
    ],
)
def test_binary_codes_give_the_same_scores_and_a_note(read, no, yes, mapping):
    responses = read(table().map(lambda score: yes if score else no))
    assert_scores(responses, table())
    assert responses.notes == (f"Answers are scored {mapping}.",)


def test_items_share_the_tables_scale_but_binary_items_keep_their_own(read):
    frame = table(5) + 1
    frame["q2"] = frame["q2"].replace({1: 2, 3: 4})
    frame["q3"] = table()["q3"]
    responses = read(frame)
    assert_scores(responses, frame - [1, 1, 0, 1, 1, 1])
    assert responses.codings[1].labels == (1, 2, 3, 4, 5)
    assert responses.codings[2].labels == (0, 1)


@pytest.mark.parametrize("share", [0.03, 0.8])
@pytest.mark.parametrize(
    ("categories", "origin", "code"),
    [(2, 0, -99), (2, 0, 9), (2, 0, 999), (2, 0, -1), (5, 1, 8), (7, 1, 9), (2, 0, "skipped")],
)
def test_a_suspect_code_is_refused_until_declared(read, categories, origin, code, share):
    clean = table(categories)
    gaps = np.random.default_rng(1).random(clean.shape) < share
    frame = (clean + origin).astype(object).mask(gaps, code)
    with pytest.raises(
        DataError, match=rf"{code}'? is in {gaps.sum():,} cells of q1, q2.*missing=\['?{code}"
    ):
        read(frame)
    assert_scores(read(frame, missing=code), clean.mask(gaps, -1))


def test_two_adjacent_missing_codes_are_not_taken_for_the_scale():
    frame = table(6) + 1
    frame.iloc[:20, 0], frame.iloc[:10, 1] = 8, 9
    with pytest.raises(DataError, match=r"8 is in 20 cells.*9 \(10 cells\)"):
        ogive.read(frame)


@pytest.mark.parametrize(("categories", "origin"), [(11, 0), (5, -2), (21, 0)])
def test_long_and_symmetric_scales_pass(read, categories, origin):
    assert_scores(read(table(categories) + origin), table(categories))


@pytest.mark.parametrize("stray", ["l", "#N/A!", 11, 0.5, 2, "yes"])
def test_a_stray_cell_is_refused_with_its_place(read, stray):
    frame = table().astype(object)
    frame.insert(0, "id", [f"p{i}" for i in range(300)])
    frame.loc[16, "q3"] = stray
    with pytest.raises(DataError, match=rf"{stray}'? in row 17 \(id p16\).* of item q3"):
        read(frame)


def test_columns_that_are_not_items_are_left_out_and_named(read):
    random = np.random.default_rng(2)
    extra = {
        "Kennung": random.permutation(300) + 1000,
        "remark": random.choice(["", "late", "was ill, left"], 300),
        "years": random.integers(18, 70, 300),
        "female": random.integers(0, 2, 300),
        "seconds": random.random(300) * 60,
        "points": random.integers(0, 10, 300),
    }
    responses = read(table().assign(**extra))
    assert_scores(responses, table())
    assert list(map(int, responses.ids)) == list(extra["Kennung"])
    assert all(name in " ".join(responses.notes) for name in extra)


def test_a_symptom_named_like_a_person_column_is_an_item_if_coded_like_the_rest():
    frame = table(4).rename(columns={"q1": "weight", "q2": "sex"})
    assert ogive.read(frame).items == tuple(frame)


def test_a_column_coded_unlike_the_rest_is_pointed_out(read):
    responses = read((table(5) + 1).assign(geschlecht=table()["q1"] + 1))
    assert "geschlecht (1 to 2)" in responses.notes[0]


def test_ordered_words_need_codes_even_beside_a_readable_column(read):
    words = ["never", "Sometimes", "often"]
    frame = table(3).map(words.__getitem__).assign(consent="yes")
    with pytest.raises(DataError, match="`codes`"):
        read(frame)
    assert_scores(read(frame, codes=words), table(3))


def test_constant_and_empty_items_and_empty_persons_stay(read):
    frame = table().assign(ones=1, zeros=0, blank=np.nan).astype(float)
    frame.iloc[[3, 299]] = np.nan
    responses = read(frame)
    assert_scores(responses, frame.fillna(-1))
    assert responses.n_persons == 298


def test_ids_stay_text_and_in_order(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(
        gzip.compress("\ufeffPerson,Größe,b\n7,1,NA\n007,0,1\nNA,,0\n".encode())
    )
    responses = ogive.read(tmp_path / "a.csv.gz")
    assert list(responses.ids) == ["7", "007", "NA"]
    assert responses.items == ("Größe", "b")
    assert_scores(responses, [[1, -1], [0, 1], [-1, 0]])


def test_rows_of_bare_commas_are_persons_only_where_there_are_no_ids(tmp_path):
    (tmp_path / "a.csv").write_text("who,a,b\nx,1,0\n,,\ny,,\nz,0,1\n,,\n")
    assert list(ogive.read(tmp_path / "a.csv").ids) == ["x", "y", "z"]
    (tmp_path / "a.csv").write_text("a,b\n1,0\n,\n1,1\n0,1\n")
    assert_scores(ogive.read(tmp_path / "a.csv"), [[1, 0], [-1, -1], [1, 1], [0, 1]])


def test_a_frames_own_index_is_the_ids():
    assert ogive.read(table()).ids is None
    assert list(ogive.read(table().iloc[[5, 2, 9]]).ids) == [5, 2, 9]


@pytest.mark.parametrize("dtype", ["Int8", "Float64", "boolean", "category", "string", object])
def test_pandas_types_with_gaps(dtype):
    gaps = table(9, seed=3) == 0
    assert_scores(ogive.read(table().mask(gaps).astype(dtype)), table().mask(gaps, -1))


def test_items_may_be_names_or_patterns_and_keep_the_sources_order(read):
    frame = table().assign(gender=table()["q1"])
    assert read(frame, items=["gender", "q[12]"]).items == ("q1", "q2", "gender")
    with pytest.raises(DataError, match="Did you mean 'gender'"):
        read(frame, items=["gendr"])


def test_person_columns(read):
    frame = pd.DataFrame(
        {
            "a": [1, 0, 1, None],
            "b": [0, 0, 1, None],
            "w": [1, 2, 4, 100],
            "k": [2, 1, 1, 5],
            "g": [10, 9, 10, None],
            "c": ["x", "007", "7", "x"],
            "z": [0.5, None, 1, 2],
        }
    )
    responses = read(frame, weights="w", counts="k", group="g", cluster="c", covariates=["z"])
    assert responses.items == ("a", "b")
    assert responses.n_persons == 4
    np.testing.assert_allclose(responses.row_weights[:3], [1, 1, 2])
    assert (responses.group.labels, list(responses.group.codes[:3])) == ((9, 10), [1, 0, 1])
    assert responses.cluster.labels == (7, "007", "x")
    np.testing.assert_array_equal(responses.covariates["z"], [0.5, np.nan, 1, 2])


@pytest.mark.parametrize(
    ("role", "value"),
    [("weights", -1), ("weights", None), ("weights", "x"), ("counts", 1.5), ("group", None)],
)
def test_a_bad_person_cell_is_refused_with_its_row(read, role, value):
    with pytest.raises(DataError, match=f"`{role}` column w .* in row 2"):
        read(table(n=3).assign(w=[1, value, 1]), **{role: "w"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,task,y\n1,1,0\n1,2,1\n1,3,1\n", "long table"),
        (b"a,b\n", "no rows"),
        (b"", "empty"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        ogive.read(tmp_path / "a.csv")


@pytest.mark.parametrize("source", ["absent.csv", np.zeros(4), np.zeros((0, 3)), {"a": 1}, None])
def test_other_sources_are_refused(source):
    with pytest.raises(DataError):
        ogive.read(source)


def test_responses_pass_through_but_take_no_new_options():
    responses = ogive.read(table())
    assert ogive.read(responses) is responses
    with pytest.raises(DataError, match="read already"):
        ogive.read(responses, missing=[1])


def test_arrays_with_nan_a_mask_or_a_declared_code_agree():
    scores, gaps = table(4).to_numpy(), table(5, seed=1).to_numpy() == 0
    forms = np.where(gaps, np.nan, scores), np.ma.array(scores + 1, mask=gaps), np.where(gaps, -99, scores)
    for form in forms:
        assert_scores(ogive.read(form, missing=[-99]), np.where(gaps, -1, scores))


def test_an_array_is_copied_and_stays_writable():
    array = table().to_numpy(np.int8).copy()
    responses = ogive.read(array)
    array[:] = 0
    assert_scores(responses, table())
    assert responses.items[:2] == ("item1", "item2")


def test_a_nearly_empty_table_is_stored_sparse():
    assert isinstance(ogive.read(np.where(np.eye(40), 1, np.nan)).cells, SparseCells)


def test_reading_an_array_imports_nothing_heavy():
    code = (
        "import sys, numpy, ogive; ogive.read(numpy.eye(9, dtype='int8')); ogive.read(numpy.eye(9) + 1);"
        "print({'pandas', 'pyarrow', 'rich', 'scipy', 'numpy.ma'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from([np.nan, -1, 0, 1, 2, 3, 4, 5, 9, 0.5]), min_size=1, max_size=5).flatmap(
        lambda codes: arrays.arrays(float, (12, 3), elements=st.sampled_from(codes), fill=st.nothing())
    )
)
def test_the_array_shortcut_equals_the_general_path(array):
    def outcome(source):
        try:
            responses = ogive.read(source)
        except DataError as error:
            return str(error)
        return responses.cells.dense().tolist(), responses.codings, responses.notes

    assert outcome(array) == outcome(pd.DataFrame(array, columns=sources.numbered_items(3)))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.binary(max_size=40) | st.text(',,\n\n\r"01192.-ey id', max_size=60).map(str.encode))
def test_any_bytes_give_responses_or_a_data_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    try:
        responses = ogive.read(path)
    except DataError:
        return
    assert responses.cells.shape == (len(responses.index), len(responses.items))


@pytest.mark.parametrize(
    ("name", "shape", "left_out"),
    [
        ("chess.csv", (259, 40), []),
        ("bfi.csv", (2800, 25), ["gender", "education", "age"]),
        ("timss2011.csv.gz", (4668, 174), ["school", "booklet", "weight", "female"]),
        ("verbal_aggression.csv", (316, 24), ["gender", "anger"]),
        ("chembench.csv", (22, 2854), []),
    ],
)
def test_real_files(real_data, name, shape, left_out):
    responses = ogive.read(real_data / name)
    assert responses.cells.shape == shape
    assert all(column in responses.notes[0] for column in left_out)


def test_lsat7_equals_the_published_data(real_data):
    pd.testing.assert_frame_equal(
        ogive.example("lsat7"), pd.read_csv(real_data / "lsat7.csv", index_col="id")
    )


def test_the_checklist_is_repeatable_and_called_simulated():
    checklist = ogive.example("checklist")
    assert checklist.shape == (800, 8)
    assert checklist.equals(ogive.example("checklist"))
    assert "simulated" in checklist.attrs["source"]
