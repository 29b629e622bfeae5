"""A source read in parts gives what reading it whole gives: the same responses, or the same refusal."""

import gc
import gzip
import tempfile

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.data import limits
from ogive.data.cells import StoredCells

N, ITEMS = 700, [f"q{j}" for j in range(1, 7)]


def table(**more):
    random = np.random.default_rng(0)
    scores = random.normal(size=(N, 1)) + random.logistic(size=(N, 6)) > 0
    frame = pd.DataFrame(scores, columns=ITEMS).astype("Int8").mask(random.random((N, 6)) < 0.1)
    frame.insert(0, "id", [f"p{i:04}" for i in range(N)])
    return frame.assign(**more)


def changed(frame, column, value, row=-2):
    frame = frame.astype({column: object if isinstance(value, str) else frame[column].dtype})
    frame.iloc[row, frame.columns.get_loc(column)] = value
    return frame


def long(frame=None, shuffled=True):
    frame = table() if frame is None else frame
    rows = frame.melt([name for name in frame if name not in ITEMS], var_name="item", value_name="resp")
    return (rows.sample(frac=1, random_state=0) if shuffled else rows).reset_index(drop=True)


def text(frame=None, **options):
    return (table() if frame is None else frame).to_csv(index=False, lineterminator="\n", **options)


def facts(source, **options):
    try:
        data = ogive.read(source, **options)
    except ogive.DataError as error:
        return str(error)
    if options.get("stream"):
        assert isinstance(data.cells, StoredCells)
        assert len(data.cells.parts.sizes) > 1
    factors = [each and (each.labels, each.codes.tolist()) for each in (data.group, data.cluster)]
    numbers = [data.counts, data.weights, *data.covariates.values()]
    return {
        "items": (data.items, data.codings, dict(data.wording), data.notes),
        "ids": (data.index.name, data.index.tolist()),
        "scores": data.cells.dense().tolist(),
        "options": data.options and data.options.cells.dense().tolist(),
        "persons": (factors, [None if each is None else each.round(12).tolist() for each in numbers]),
    }


ROW = np.arange(N)
PERSONS = {"g": np.where(ROW < 650, "a", "b"), "w": 1 + ROW / 8, "school": ROW // 25}
ROLES = {"group": "g", "weights": "w", "cluster": "school"}
LETTERS = table().assign(
    **{name: np.random.default_rng(j).choice(list("ABCD"), N) for j, name in enumerate(ITEMS)}
)
REPEATED = pd.concat([long(), long().head(5), long().tail(3).assign(resp=1)])
TEXTS = {
    "title and footer": ("Exam results\n\n" + text() + "\nTotal,1,22,33,44,55,66\nSource: school\n", {}),
    "wording": (text().replace("\n", "\nWho,First one,Second one,Third one,Fourth,Fifth,Sixth\n", 1), {}),
    "no header": (text(header=False), {}),
    "declared separator": ("sep=|\r\n" + text(sep="|").replace("\n", "\r\n"), {}),
    "decimal commas": (
        text(table(w=np.where(ROW < 690, 1.125, 2.5)), sep="\t", decimal=","),
        {"weights": "w"},
    ),
    "line breaks": (text(table(note=[f'said "{i}",\nand\nleft' for i in ROW])), {}),
    "stray quote": (text(table(note=[f"a\nb{i}" for i in ROW])).replace("p0003", 'p"3'), {}),
    "accents": (text().replace("p0698", "Zoë").encode("cp1252"), {}),
    "ids like totals": (text(table().assign(id=[f"Total ({i})" for i in ROW[:-1]] + ["z"])), {}),
    "short lines": ("".join(line.rstrip(",") + "\n" for line in text().splitlines()), {}),
    "padding": (text() + ",,,,,,\n" * 400, {}),
    "late remarks": (text(table(remark=[None] * 650 + [f"late {i}" for i in range(50)])), {}),
    "sorted sites": (text(table(place=1 + (ROW // 400) * (ROW // 5))), {}),
    "late item": (text(table(q7=[None] * 650 + [0, 1] * 25).astype({"q7": "Int8"})), {}),
    "late category": (text(changed(table(q7=ROW % 3, q8=ROW % 4), "q7", 3)), {}),
    "declared code": (text(changed(table(), "q2", -99)), {"missing": -99}),
    "repeated id": (text(changed(table(), "id", "p0000")), {}),
    "unnamed id": (text(table().rename(columns={"id": "ref"})), {}),
    "roles": (text(table(**PERSONS)), {**ROLES, "covariates": "w"}),
    "key": (text(LETTERS), {"key": "ABCDAB"}),
    "skips": (text(), {"omitted": "wrong"}),
    "some rows": (text(table(time=ROW % 2)), {"where": {"time": 1}}),
    "long": (text(long()), {}),
    "long by item": (text(long(table(**PERSONS), shuffled=False)), {**ROLES, "items": "q2:q6"}),
    "long, a wave": (text(pd.concat([long().assign(wave=1), long().assign(wave=2)])), {"wave": 2}),
    "long, last kept": (text(REPEATED), {"repeats": "last"}),
    "long, ungrouped": (
        text(long(table(g=np.where(ROW % 9, "a", None)))),
        {"group": "g", "ungrouped": "drop"},
    ),
}
FAULTS = {
    "late -99": (text(changed(table(), "q2", -99)), {}, r"-99 in row 699 \(id p0698\) \[line 700"),
    "late short line": (text(table().fillna(0)).replace("p0690,", ""), {}, "Line 692 "),
    "short beside empty": (text().replace("p0690,", "").replace("p0689,", ""), {}, "Line 691 "),
    "long line": (text().replace("p0690,", "p0690,1,1,1,1,1,1,"), {}, "Line 692 "),
    "open quote": (text().replace("p0600", '"p0600'), {}, "Line 602 "),
    "footer inside": (text().replace("p0300,", "Total,9,9,9,9,9,9\np0300,"), {}, "row 301"),
    "late weight": (text(changed(table(**PERSONS), "w", "heavy")), ROLES, "row 699"),
    "long -99": (text(changed(long(), "resp", -99)), {}, r"row 4199 \(id p\d+\) \[line 4200"),
}


@pytest.mark.parametrize(("content", "options"), TEXTS.values(), ids=TEXTS)
def test_text_in_parts_is_read_as_it_is_whole(tmp_path, content, options):
    (path := tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    whole = facts(path, **options)
    assert isinstance(whole, dict), whole
    assert facts(path, stream=True, **options) == whole


@pytest.mark.parametrize(("content", "options", "place"), FAULTS.values(), ids=FAULTS)
def test_a_fault_in_a_late_part_gets_the_same_message(tmp_path, content, options, place):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(ogive.DataError, match=place) as whole:
        ogive.read(path, **options)
    assert facts(path, stream=True, **options) == str(whole.value)


@pytest.mark.parametrize("name", ["title and footer", "line breaks", "short lines", "padding"])
def test_parts_that_are_parsed_in_blocks(tmp_path, monkeypatch, name):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXTS[name][0].encode()))
    whole = facts(path)
    monkeypatch.setattr("ogive.data.sources.delimited.LARGE_BYTES", 16)
    assert facts(path, stream=True) == whole


def test_repeats_are_counted_over_all_parts(tmp_path):
    (path := tmp_path / "a.csv").write_text(text(REPEATED))
    with pytest.raises(
        ogive.DataError, match=r"has 8 pairs .* first id p\d+ and item q\d in row \d+ and row 420"
    ):
        ogive.read(path, stream=True)


LEVELS = pd.CategoricalDtype(["never", "often", "always"], ordered=True)
FRAMES = {
    "text index": table().set_index("id"),
    "range index": table().drop(columns="id").set_axis(pd.RangeIndex(5, 5 + 2 * N, 2, name="who")),
    "filtered": table().drop(columns="id").iloc[ROW % 7 > 0],
    "repeated index": changed(table(), "id", "p0000").set_index("id"),
    "booleans": table().astype(dict.fromkeys(ITEMS, "boolean")).assign(id=ROW * 3),
    "ordered": LETTERS.replace({"A": "never", "B": "often", "C": "always", "D": None}).astype(
        dict.fromkeys(ITEMS, LEVELS)
    ),
    "long": long().set_index(["id", "item"]),
    "long, numbered": long(table().assign(id=ROW[::-1])).sample(frac=0.9, random_state=1),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_parquet_in_parts_is_read_as_it_is_whole(tmp_path, frame):
    frame.to_parquet(path := tmp_path / "a.parquet", row_group_size=300)
    assert facts(path, stream=True) == {**facts(path)}


def test_many_text_ids_are_kept_and_checked_for_repeats(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PART_CELLS", 12_000)
    frame = pd.concat([table()] * 5).assign(id=[f"p{i % 3499}" for i in range(3500)])
    frame.to_parquet(path := tmp_path / "a.parquet", index=False)
    found = facts(path, stream=True)
    assert found == facts(path)
    assert "1 id on more than one row" in found["items"][3][0]


def test_a_large_file_is_read_in_parts_unasked(tmp_path, monkeypatch):
    table().to_parquet(path := tmp_path / "a.parquet")
    assert not isinstance(ogive.read(path).cells, StoredCells)
    monkeypatch.setattr(limits, "comfortable_bytes", lambda: 1_000)
    assert isinstance(ogive.read(path).cells, StoredCells)
    assert not isinstance(ogive.read(path, stream=False).cells, StoredCells)


def test_a_folder_is_the_rows_of_its_files(tmp_path):
    frame = table().assign(id=ROW)
    frame[:300].to_parquet(tmp_path / "part.2.parquet")
    frame[300:500].iloc[:, ::-1].to_csv(tmp_path / "part.10.csv", index=False, sep=";")
    frame[500:].drop(columns="q3").to_parquet(tmp_path / "part.11.parquet", index=False)
    frame[:0].to_parquet(tmp_path / "part.3.parquet")
    frame[:0].to_csv(tmp_path / "part.4.csv", index=False)
    for name in "part.5.csv", "_SUCCESS", "readme.md":
        (tmp_path / name).touch()
    frame.loc[500:, "q3"] = None
    assert facts(tmp_path) == facts(frame.astype({"id": str}))
    assert (ogive.read(tmp_path, omitted="wrong").cells.dense()[500:, 2] == -1).all()


def test_folders_that_name_a_column(tmp_path):
    frame = table(part=(ROW >= 400) * 1)
    frame.to_parquet(tmp_path, partition_cols="part", index=False)
    assert facts(tmp_path, group="part") == facts(frame, group="part")
    assert ogive.read(tmp_path).items == tuple(ITEMS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(changed(table(), "q2", -99)), r"row 699 \(id p0698\) \[line 700 of the file\] of .*b\.csv"),
        ("item,key\nq1,A\nq2,B\n", r"b\.csv shares no column with .*a\.csv"),
        (text(table(age=ROW)[["id", "age"]]), r"b\.csv has none of the items"),
        (text(table().add_prefix("x").rename(columns={"xid": "id"})), r"b\.csv shares no item"),
        (text(table().drop(columns="id")), r"b\.csv has no column id"),
        (text(long()), r"a\.csv has no column item"),
        (b"PAR1\x15 and no more", r"b\.csv is a damaged Parquet file"),
        (gzip.compress(text().encode())[:-40], r"b\.csv is a damaged or incomplete gzip file"),
    ],
    ids=range(8),
)
def test_a_folder_names_the_file_at_fault(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(text())
    (tmp_path / "b.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ogive.DataError, match=message):
        ogive.read(tmp_path)


def test_temporary_files_go_with_the_responses(tmp_path, monkeypatch):
    opened, make = [], tempfile.TemporaryFile

    def watched():
        opened.append(make(dir=tmp_path))
        return opened[-1]

    monkeypatch.setattr(tempfile, "TemporaryFile", watched)
    (path := tmp_path / "a.csv").write_text(text())
    data = ogive.read(path, stream=True)
    gc.collect()
    assert [file.closed for file in opened] == [True, False]  # The cells as they were read, and as scores.
    del data
    assert opened[1].closed
    assert list(tmp_path.iterdir()) == [path]


def test_no_room_for_temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(ogive.DataError, match=r"cannot be kept in .*absent.* Set TMPDIR"):
        ogive.read(table(), stream=True)
