import gzip
import io
import json
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ogive
from ogive import DataError
from ogive.data import limits, sources

SCORES = np.random.default_rng(0).integers(-1, 3, (30, 4))
FRAME = pd.DataFrame(SCORES, columns=["q1", "q2", "q3", "q4"]).where(SCORES >= 0)
FRAME.insert(0, "id", [f"{i:03}" for i in range(30)])
CSV = FRAME.to_csv(index=False).encode()


def to_maps(frame, path):
    records = (
        {"subject_id": row.pop("id"), "responses": {k: None if pd.isna(v) else v for k, v in row.items()}}
        for row in frame.to_dict("records")
    )
    path.write_text("\n".join(map(json.dumps, records)))


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "a.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "german.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", encoding="cp1252"
    ),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "a.parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "index.parquet": lambda frame, path: frame.set_index("id").to_parquet(path),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "long.jsonl": lambda frame, path: frame.melt("id", var_name="item", value_name="resp").to_json(
        path, orient="records", lines=True
    ),
    "maps.jsonl": to_maps,
}
STATISTICAL = {
    "a.sav": pyreadstat.write_sav,
    "a.zsav": lambda frame, path, **labels: pyreadstat.write_sav(frame, path, compress=True, **labels),
    "a.dta": pyreadstat.write_dta,
    "a.xpt": pyreadstat.write_xport,
}


def assert_same(responses, frame=FRAME):
    assert (list(responses.ids), responses.items) == (list(frame["id"]), tuple(frame)[1:])
    np.testing.assert_array_equal(responses.cells.dense(), frame.iloc[:, 1:].fillna(-1))


@st.composite
def frames(draw):
    names = draw(st.lists(st.text("qxßéü€ ,;\"'1", max_size=6), min_size=2, max_size=5))
    row = st.lists(st.sampled_from([0, 1, np.nan]), min_size=len(names), max_size=len(names))
    rows = [[0.0] * len(names), [1.0] * len(names), *draw(st.lists(row, max_size=8))]
    frame = pd.DataFrame(draw(st.permutations(rows)), columns=[f"k{x}{j}" for j, x in enumerate(names)])
    frame.insert(
        0, "id", [draw(st.sampled_from(["00", "Zoë ", "a,", ""])) + str(i) for i in range(len(rows))]
    )
    return frame


@pytest.mark.parametrize("name", WRITERS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(frame=frames())
def test_any_table_in_any_form_reads_back(tmp_path_factory, name, frame):
    WRITERS[name](frame, path := tmp_path_factory.getbasetemp() / name)
    assert_same(ogive.read(path), frame)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, write in (WRITERS | STATISTICAL).items():
        write(FRAME, folder / name)
    return sorted(folder.iterdir())


@settings(derandomize=True, deadline=None, max_examples=400)
@given(data=st.data())
def test_any_bytes_give_responses_or_a_data_error(samples, data):
    """Noise alone rarely gets past a signature, so it is also spliced into a file of each format."""
    sample = data.draw(st.sampled_from(samples))
    whole = sample.read_bytes()
    noise = data.draw(st.binary(max_size=12) | st.text(',;\t\n\r"{}[]:01 a', max_size=40).map(str.encode))
    at = data.draw(st.integers(0, len(whole)))
    forms = noise, whole[:at] + noise, whole[:at] + noise + whole[at + len(noise) :]
    (path := sample.with_name(f"broken{sample.suffix}")).write_bytes(data.draw(st.sampled_from(forms)))
    try:
        responses = ogive.read(path)
    except DataError:
        return
    assert responses.cells.shape == (len(responses.index), len(responses.items))


@pytest.mark.parametrize("name", STATISTICAL)
def test_variable_labels_are_the_wording(tmp_path, name):
    STATISTICAL[name](FRAME, tmp_path / name, column_labels={"q2": "I sleep well"})
    assert_same(responses := ogive.read(tmp_path / name))
    assert responses.wording == {"q2": "I sleep well"}


def test_declared_missing_codes_are_no_answers(tmp_path):
    ranges = {"q1": [9], "q2": [{"lo": 7, "hi": 9}], "q3": [9], "q4": [9]}
    pyreadstat.write_sav(FRAME.fillna(9), tmp_path / "a.sav", missing_ranges=ranges)
    assert_same(responses := ogive.read(tmp_path / "a.sav"))
    assert "9 and 7 to 9" in " ".join(responses.notes)
    tagged = FRAME.astype({"q1": object}).fillna({"q1": "a"})
    pyreadstat.write_dta(tagged, tmp_path / "a.dta", missing_user_values={"q1": ["a"]})
    assert_same(ogive.read(tmp_path / "a.dta"))


def workbook(path, cells=(), **others):
    with pd.ExcelWriter(path) as writer:
        for name, frame in others.items():
            frame.to_excel(writer, sheet_name=name, index=False)
        FRAME.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
        for place, value in {"A1": "Spring test", **dict(cells)}.items():
            writer.sheets["Data"][place] = value
    return path


def test_the_only_sheet_of_answers_is_found_below_its_title(tmp_path):
    codebook = pd.DataFrame({"item": ["q1", "q2"], "text": ["Why?", "How?"]})
    assert_same(responses := ogive.read(workbook(tmp_path / "a.xlsx", Codebook=codebook)))
    assert "'Data' is read, not 'Codebook'" in " ".join(responses.notes)


def test_several_sheets_of_answers_need_the_option(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Pilot=FRAME[:20])
    for options in {}, {"sheet": "Dta"}, {"sheet": 3}:
        with pytest.raises(DataError, match="'Pilot' and 'Data'"):
            ogive.read(path, **options)
    assert_same(ogive.read(path, sheet="Data"))
    assert_same(ogive.read(path, sheet=1), FRAME[:20])


@pytest.mark.parametrize(("cell", "message"), [("#DIV/0!", "#DIV/0!"), ("=1-1", "no saved result")])
def test_a_cell_with_no_value_is_not_taken_as_empty(tmp_path, cell, message):
    with pytest.raises(DataError, match=f"{message}.*line 9"):
        ogive.read(workbook(tmp_path / "a.xlsx", {"D9": cell}))


def test_maps_keep_every_person_and_their_facts(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"subject_id": "m2", "lab": "x", "responses": {"b": true, "a": 0}}\n\n'
        '{"subject_id": "m0", "lab": "y", "responses": {}}\n'
        '{"subject_id": "m1", "lab": "y", "responses": {"a": 1, "c": null}}\n'
    )
    responses = ogive.read(tmp_path / "a.jsonl", group="lab")
    assert (list(responses.ids), responses.items) == (["m2", "m0", "m1"], ("b", "a", "c"))
    assert responses.cells.dense().tolist() == [[1, 0, -1], [-1, -1, -1], [-1, 1, -1]]
    assert responses.group.codes.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [('{"responses": {"a": 1, "a": 0}}', "'a' twice"), ('{"a": 1', "JSON"), ('{"responses": 3}', "map each")],
)
def test_a_bad_json_line_is_named(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text('{"responses": {"a": 1}}\n\n' + line)
    with pytest.raises(DataError, match=f"ine 3 .*{message}"):
        ogive.read(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        lambda frame: pa.RecordBatch.from_pandas(frame).replace_schema_metadata(),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"q1": pl.Int8, "q2": pl.String, "id": pl.Categorical}),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.melt("id", var_name="item", value_name="resp").set_index(["id", "item"]),
    ],
)
def test_frames_of_other_kinds(convert):
    assert_same(ogive.read(convert(FRAME)))


def test_an_ordered_categorical_gives_its_order():
    words, answers = ["never", "often", "always"], ["often", None, "never"]
    frame = pd.DataFrame({"a": pd.Categorical(answers, words, ordered=True)})
    enum = pl.DataFrame({"a": answers}, schema={"a": pl.Enum(words)})
    for source in frame, pa.table(frame), enum:
        (column,) = sources.load(source).columns
        assert column.order == tuple(words)
        assert [[*column.labels, None][code] for code in column.codes] == answers


@pytest.mark.parametrize("form", ["coo", "csr", "csc"])
def test_a_sparse_arrays_stored_zeros_are_answers(form):
    scores = np.pad(SCORES, (0, 1), constant_values=-1)
    array = sparse.coo_array((scores[scores >= 0], np.nonzero(scores >= 0)), scores.shape)
    np.testing.assert_array_equal(ogive.read(array.asformat(form)).cells.dense(), scores)


def test_a_sparse_array_is_never_made_dense_and_its_repeats_are_not_summed():
    huge = sparse.coo_array(([1, 0], ([0, 5], [3, 3])), shape=(10**6, 10**4))
    assert sources.load(huge).n_rows == 2
    with pytest.raises(DataError, match="more than one row"):
        ogive.read(sparse.coo_array(([1, 1, 0], ([0, 0, 1], [0, 0, 0]))))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV))))
    assert_same(ogive.read("-"))


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.path[1:].partition("?")[0]
        self.send_response({"absent": 404, "moved": 302}.get(page, 200))
        self.send_header("Location", "/data")
        if page in ("data", "cut"):
            self.send_header("Content-Length", str(len(CSV) + (page == "cut")))
        self.end_headers()
        try:
            for line in CSV.splitlines(keepends=True):
                time.sleep({"slow": 0.03, "silent": 0.5}.get(page, 0))
                self.wfile.write(line)
        except ConnectionError:
            pass

    def log_message(self, *arguments):
        pass


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("page", ["data", "moved", "unsized"])
def test_an_address(address, page):
    assert_same(ogive.read(f"{address}/{page}"))


@pytest.mark.parametrize(
    ("page", "limit", "message"),
    [
        ("absent", {}, "404"),
        ("cut", {}, "closed before the end"),
        ("slow", {"DOWNLOAD_SECONDS": 0.1}, "over 0.1 seconds"),
        ("silent", {"SILENCE_SECONDS": 0.1}, "timed out"),
        ("data", {"MAX_BYTES": 100}, "more than"),
        ("unsized", {"MAX_BYTES": 100}, "more than"),
    ],
)
def test_a_failed_download_is_refused_without_its_query(address, monkeypatch, page, limit, message):
    for name, value in limit.items():
        monkeypatch.setattr(limits, name, value)
    with pytest.raises(DataError, match=message) as caught:
        ogive.read(f"{address}/{page}?token=private")
    assert "private" not in str(caught.value)


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    (tmp_path / "a.csv").write_bytes(CSV * 100)
    (tmp_path / "a.gz").write_bytes(gzip.compress(CSV * 100))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", CSV * 100)
    for path in tmp_path.iterdir():
        with pytest.raises(DataError, match="more than"):
            ogive.read(path)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.jsonl", "a.sav"])
def test_the_limit_on_cells(samples, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    with pytest.raises(DataError, match="30 rows and 5 columns"):
        ogive.read(samples[0].with_name(name))


def test_a_value_in_the_far_corner_of_a_sheet_is_refused_before_it_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD5000"] = "id", 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="5,000 rows and 16,384 columns"):
        ogive.read(tmp_path / "a.xlsx")
