"""Dense, sparse, streamed and Dask runs agree. One real cluster, of two processes on loopback, serves all."""

import json
import os
import signal
import socket
import sys

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli import main
from ogive.data import cells
from ogive.estimation.estep import counting
from ogive.estimation.estep.counting import StoredCounting

N, ITEMS = 1200, [f"q{j}" for j in range(1, 9)]
HALVES = {"A": ITEMS[:4], "B": ITEMS[4:]}
ROLES = {"group": "g", "weights": "w", "cluster": "school"}


@pytest.fixture(scope="module")
def client():
    from distributed import Client

    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "set_as_default": False,
        "silence_logs": 50,
    }
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        yield client


def simulated(n=N, n_items=8):
    random = np.random.default_rng(0)
    logits = random.normal(size=(n, 1)) * random.uniform(1, 2, n_items) + np.linspace(-1, 1, n_items)
    return pd.DataFrame(logits > random.logistic(size=logits.shape), dtype="int8").rename(
        columns=lambda j: f"q{j + 1}"
    )


def surveyed():
    random = np.random.default_rng(1)
    frame = simulated().astype("Int8").mask(random.random((N, 8)) < 0.1)
    frame.iloc[5] = None
    persons = {"g": random.choice(["a", "b"], N), "w": random.uniform(0.5, 2, N), "school": np.arange(N) % 40}
    return frame.assign(id=[f"=p{i}" for i in range(N)], **persons)


def assert_agree(fit, reference):
    assert fit.loglik == pytest.approx(reference.loglik, rel=1e-8)
    found, expected = fit.intervals().dropna(), reference.intervals().dropna()
    assert ((found - expected).abs().max(axis=1) < 0.01 * expected["se"]).all()
    assert np.allclose(found["se"], expected["se"], rtol=1e-4)
    assert fit.notes == reference.notes


@pytest.fixture
def path(tmp_path):
    surveyed().to_parquet(tmp_path / "a.parquet", index=False, row_group_size=500)
    return tmp_path / "a.parquet"


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, {"model": "3pl", "fixed": {"c": 0.1}}),
        ({"weights": "w"}, {}),
        (ROLES, {"model": "rasch"}),
        ({"weights": "w"}, {"model": "dina", "q_matrix": HALVES}),
        ({"covariates": "w"}, {"regression": "w"}),
    ],
    ids=["3pl", "weights", "all roles", "dina", "regression"],
)
@pytest.mark.filterwarnings("ignore::ogive.OgiveWarning")
def test_disk_and_cluster_agree_with_memory(path, client, options, arguments):
    reference = ogive.fit(ogive.read(path, items=ITEMS, **options), **arguments)
    for where in {"stream": True}, {"client": client}:
        data = ogive.read(path, items=ITEMS, **options, **where)
        assert len(data.cells.parts.sizes) > 2
        assert_agree(fit := ogive.fit(data, **arguments), reference)
        pd.testing.assert_frame_equal(ogive.score(fit), ogive.score(reference), atol=1e-6)


def test_sparse_and_complete_tables_agree(client, monkeypatch):
    frame = simulated(2000, 30)
    reference = ogive.fit(frame)
    monkeypatch.setattr("ogive.data.limits.PART_CELLS", 20_000)
    assert_agree(ogive.fit(ogive.read(frame, stream=True)), reference)
    assert_agree(ogive.fit(frame, client=client), reference)
    reference = ogive.fit(gappy := surveyed()[ITEMS])
    monkeypatch.setattr(cells, "SPARSE_BELOW", 1.0)
    for stream in None, True:
        data = ogive.read(gappy, stream=stream)
        assert data.cells.sparse
        assert_agree(ogive.fit(data), reference)


def test_workers_read_dask_frames_text_and_long_tables(client, tmp_path):
    import dask.dataframe as dd

    frame = surveyed()[["id", *ITEMS]].assign(id=np.arange(N).astype(str))
    frame.to_csv(tmp_path / "a.csv", index=False)
    expected, frames = ogive.read(frame), dd.from_pandas(frame, npartitions=4)
    long = dd.from_pandas(frame.melt("id", var_name="item", value_name="resp")[: 3 * N], npartitions=3)
    gap = dd.concat([frames.partitions[:2], frames.partitions[:1].query("id == 'x'"), frames.partitions[2:]])
    for source, where in (gap, client), (frames, None), (tmp_path / "a.csv", client), (long, client):
        data = ogive.read(source, client=where)
        assert data.index.tolist() == expected.index.tolist()
        assert np.array_equal(data.cells.dense(), expected.only(data.items).cells.dense())


def test_a_dask_array_is_read_as_its_numpy_array(client):
    import dask.array as da

    answers = np.ma.masked_invalid(surveyed()[ITEMS].to_numpy(float, na_value=np.nan))
    expected, data = ogive.read(answers), ogive.read(da.from_array(answers, (500, 3)), client=client)
    assert (data.items, data.index.tolist()) == (expected.items, expected.index.tolist())
    assert np.array_equal(data.cells.dense(), expected.cells.dense())


@pytest.mark.parametrize("method", ["map", "ml", "wle"])
def test_every_method_scores_on_the_workers(path, client, method):
    model = ogive.fit(simulated()).model
    expected, found = (ogive.score(model, path, method, **where) for where in ({}, {"client": client}))
    pd.testing.assert_frame_equal(found, expected, atol=1e-7)
    assert found.attrs == expected.attrs


def test_what_writes_by_person_is_right_on_a_cluster(path, client):
    model = ogive.fit(simulated()).model
    for use in (
        lambda data: ogive.classification(model, [0], data).persons,
        lambda data: ogive.plausible_values(model, 2, data),
    ):
        pd.testing.assert_frame_equal(use(ogive.read(path, items=ITEMS, client=client)), use(path))


def test_scores_are_written_as_they_come(path, tmp_path):
    model = ogive.fit(simulated()).model
    expected = ogive.score(model, path, weights="w").reset_index()
    written = [
        ogive.score(model, path, weights="w", stream=True, out=tmp_path / f"s.{kind}")
        for kind in ("parquet", "csv", "csv")
    ]
    pd.testing.assert_frame_equal(pd.read_parquet(written[0]), expected, check_dtype=False)
    pd.testing.assert_frame_equal(pd.read_csv(written[1]), expected.assign(id="'" + expected["id"]))


def test_a_failure_leaves_earlier_scores_alone(path, tmp_path, monkeypatch):
    from ogive.scoring import scores

    model, estimates, calls = ogive.fit(simulated()).model, scores.estimates, iter(range(99))
    before = ogive.score(model, path, out=tmp_path / "s.csv").read_bytes()

    def interrupted(*arguments, **keywords):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return estimates(*arguments, **keywords)

    monkeypatch.setattr(scores, "estimates", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ogive.score(model, path, "wle", stream=True, out=tmp_path / "s.csv")
    assert (tmp_path / "s.csv").read_bytes() == before
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.parquet", "s.csv"]


def test_scores_replace_nothing_else(path, tmp_path):
    fit = ogive.fit(simulated())
    for data, out, message in [
        (path, path, "over or into"),
        (tmp_path, tmp_path / "s.csv", "over or into"),
        (None, path, "something other than scores"),
        (None, tmp_path / "s.xlsx", "ends in .csv or .parquet"),
        (None, tmp_path / "absent/s.csv", "does not exist"),
    ]:
        with pytest.raises(ogive.DataError, match=message):
            ogive.score(fit, data, out=out)


def test_a_sample_keeps_each_persons_own_columns(path):
    whole = ogive.read(path, **ROLES)
    sample = ogive.read(path, stream=True, **ROLES).sample(300, seed=1)
    rows = whole.index.get_indexer(sample.index)
    assert sample.n_persons == len(rows) == 300
    assert sample.index.equals(whole.sample(300, 1).index)
    assert not sample.index.equals(whole.sample(300).index)
    assert np.array_equal(sample.cells.scores, whole.cells.scores[rows])
    assert np.array_equal(sample.group.codes, whole.group.codes[rows])
    assert np.allclose(sample.weights, whole.weights[rows] / whole.weights[rows].mean())
    assert whole.sample(10**6).n_persons == N - 1
    patterns = ogive.read(pd.DataFrame({"a": [0, 1], "b": [1, 0], "n": [9000, 1000]}), counts="n")
    assert patterns.sample(1000).counts == pytest.approx([900, 100], abs=30)
    with pytest.raises(ogive.DataError, match=r"size of the sample is 0\.1"):
        whole.sample(0.1)


def test_commands_on_a_cluster(path, tmp_path, client, capsys, monkeypatch):
    monkeypatch.setattr("ogive.reporting.sampled.SAMPLE_PERSONS", 500)
    where, folder = ["--items", "q*", "--scheduler", client.scheduler.address], tmp_path / "results"
    assert main(["analyze", str(path), *where, "--out", str(folder), "--reports", "none"]) == 0
    assert "random sample of 500 (seed 0)" in " ".join(capsys.readouterr().out.split())
    reference = ogive.fit(ogive.read(path, items=ITEMS))
    assert json.loads((folder / "results.json").read_text())["loglik"] == pytest.approx(reference.loglik)
    command = ["score", str(folder / "model.json"), str(path)]
    assert main([*command, "--stream", "--out", str(tmp_path / "s.csv")]) == 0
    for name in tmp_path / "s.csv", folder / "scores.csv":
        assert np.allclose(pd.read_csv(name)["theta"], ogive.score(reference)["theta"], equal_nan=True)


def test_no_scheduler_or_no_dask(path, capsys, monkeypatch):
    monkeypatch.setattr("ogive.cli.cluster._PATIENCE_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        command = ["fit", str(path), "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}"]
        assert main(command) == 2
        assert "No Dask scheduler answers at tcp://127.0.0.1" in capsys.readouterr().err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert main(command) == 2
        assert "pip install 'ogive[dask]'" in capsys.readouterr().err
    with pytest.raises(ogive.DataError, match=r"must be a dask\.distributed\.Client"):
        ogive.fit(path, client="a name")


def test_errors_and_scores_never_gather_the_table(monkeypatch):
    fit, sizes = ogive.fit(ogive.read(simulated(), stream=True)), []
    monkeypatch.setattr("ogive.data.limits.check_held", sizes.append)
    assert fit.items["se_a"].notna().all()
    assert len(ogive.score(fit)) == len(ogive.plausible_values(fit, 2)) == N
    assert len(ogive.classification(fit, [0]).persons) == N
    assert max(sizes, default=0) < fit.data.cells.n_bytes


def test_only_tables_and_counts_travel(client, monkeypatch):
    monkeypatch.setattr("ogive.data.limits.PART_CELLS", 500_000)
    data = ogive.read(simulated(40_000, 40), client=client)
    with pytest.warns(ogive.ConvergenceWarning):
        fit = ogive.fit(data, "3pl", max_passes=2)
    solution = fit.estimation.solution

    def sent():
        return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

    before = sent()
    point = fit.estimation.likelihood.evaluate(
        solution.parameters, solution.point.values, solution.point.grid
    )
    counts = 8 * 41 * len(point.grid) * len(data.cells.parts.sizes)
    assert sent() - before < 1.5 * counts < data.cells.n_bytes / 5


@pytest.mark.parametrize("place", ["stream", "client"])
def test_ctrl_c_in_mid_pass_leaves_a_fit_that_can_go_on(path, client, tmp_path, monkeypatch, place):
    data = ogive.read(path, items=ITEMS, **{place: client if place == "client" else True})
    summed, passes, saved = counting.summed, iter(range(999)), tmp_path / "so-far.json"

    def interrupted(results):
        if next(passes) == 3:
            next(results)
            raise KeyboardInterrupt
        return summed(results)

    monkeypatch.setattr(counting, "summed", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ogive.fit(data, checkpoint=saved)
    assert saved.exists()
    fit, reference = ogive.fit(data, checkpoint=saved), ogive.fit(ogive.read(path, items=ITEMS))
    assert fit.passes < reference.passes
    assert fit.loglik == pytest.approx(reference.loglik, rel=1e-8)


def test_a_worker_that_is_killed_mid_fit_changes_nothing(path, client, monkeypatch):
    def fitted():
        return ogive.fit(ogive.read(path, items=ITEMS, weights="w", client=client))

    reference, counts, passes, killed = fitted(), StoredCounting.counts, iter(range(999)), []

    def killing(self, *arguments, **keywords):
        if next(passes) == 2:
            (holder, *_), *_ = client.who_has(self.parts.handles[:1]).values()
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))
        return counts(self, *arguments, **keywords)

    monkeypatch.setattr(StoredCounting, "counts", killing)
    fit = fitted()
    assert killed[0] not in client.run(os.getpid).values()
    assert fit.loglik == reference.loglik
    pd.testing.assert_frame_equal(fit.items, reference.items, check_exact=True)
