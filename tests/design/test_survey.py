"""Many tables at once. The tables are simulated unless they are the real ones."""

import io
import json
import os
import subprocess
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive import DataError, ModelError
from ogive.cli import main
from ogive.design.survey import surveying
from ogive.design.survey.running import in_processes


class Inline(Executor):
    """Runs each job at once, and counts them."""

    count = 0

    def submit(self, fn, /, *args, **kwargs):
        future = Future()
        self.count += 1
        future.set_result(fn(*args, **kwargs))
        return future


def survey(paths, models=None, **options):
    return ogive.survey(paths, models, **{"executor": Inline(), **options})


def answers(slopes, n=600, steps=(0,), seed=0):
    random = np.random.default_rng(seed)
    latent = slopes * random.normal(size=(n, 1)) + random.logistic(size=(n, len(slopes)))
    return pd.DataFrame(np.digitize(latent + np.linspace(-1, 1, len(slopes)), steps)).add_prefix("q")


UNEQUAL, EQUAL = answers(np.geomspace(0.4, 3, 8)), answers(np.full(6, 1.3), 300)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "tables [1]").mkdir()
    UNEQUAL.to_csv(folder / "wide.csv", index=False)
    long = UNEQUAL.rename_axis("id").reset_index().melt("id", var_name="item", value_name="resp")
    long.to_csv(folder / "long.csv.gz", index=False)
    EQUAL.mask(np.eye(300, 6, dtype=bool)).to_csv(folder / "equal.tsv", sep="\t", index=False)
    answers(np.geomspace(0.4, 3, 5), steps=(-1, 1)).to_csv(folder / "ordered.csv", index=False)
    (folder / "broken.xlsx").write_bytes(b"PK\x03\x04 cut short")
    (folder / "README.md").write_text("No table.")
    return folder


def test_a_row_holds_what_separate_fits_give(folder):
    table = survey(folder, imv=True, seed=2)
    assert table["best"].dropna().to_dict() == {
        "equal.tsv": "rasch",
        "long.csv.gz": "2pl",
        "ordered.csv": "gpcm",
        "wide.csv": "2pl",
    }
    row, rasch, free = table.loc["wide.csv"], ogive.fit(UNEQUAL, "rasch"), ogive.fit(UNEQUAL, "2pl")
    slopes = free.items["a"].to_numpy()
    expected = {
        "n_persons": 600,
        "n_items": 8,
        "complete": 1,
        "sd_log_a": np.log(slopes).std(ddof=1),
        "ratio_90_10": np.quantile(slopes, 0.9) / np.quantile(slopes, 0.1),
        "bic_2pl": free.bic,
        "bic_margin": rasch.bic - free.bic,
    }
    for name in "wide.csv", "long.csv.gz":
        assert table.loc[name, list(expected)].to_dict() == pytest.approx(expected)
    assert row["converged"]
    assert row["imv"] == pytest.approx(ogive.cross_validate(UNEQUAL, ["rasch", "2pl"], seed=2)["imv"].iloc[1])
    assert "no IMV" in table.loc["ordered.csv", "notes"]
    assert table.loc["equal.tsv", "complete"] == pytest.approx(1 - 6 / 1800)
    assert "README.md" in table.attrs["notes"][0]


def test_real_tables(real_data):
    table = survey([real_data / name for name in ("chess.csv", "chess_long.csv", "sat12_raw.csv")])
    assert table["sd_log_a"].iloc[:2].tolist() == pytest.approx([0.87, 0.87], abs=0.005)
    assert table["status"].tolist() == ["fitted", "fitted", "failed"]
    assert "key" in table.loc["sat12_raw.csv", "reason"]


def test_a_reversed_item_is_counted_and_left_out_of_the_spread():
    row = survey({"t": UNEQUAL.assign(q7=1 - UNEQUAL["q7"])}).loc["t"]
    assert row["n_negative"] == 1
    assert row["sd_log_a"] == pytest.approx(np.log(ogive.fit(UNEQUAL).items["a"][:7]).std(), abs=1e-3)


@pytest.mark.parametrize("models", [["rasch", "1pl"], ["1pl", "rasch"]])
def test_the_first_of_tied_models_is_best(models):
    row = survey([EQUAL], models).iloc[0]
    assert row["best"] == models[0]
    assert 0 <= row["bic_margin"] < 0.01


def test_a_bad_table_is_a_row_with_its_reason(folder):
    tables = [folder / "broken.xlsx", folder / "absent.csv", EQUAL * 0, EQUAL.replace(0, -99) + 0.5, 7, EQUAL]
    table = survey(tables)
    assert table["status"].tolist() == ["failed"] * 5 + ["fitted"]
    for reason, cause in zip(table["reason"], ["damaged", "does not exist", "nothing to fit"], strict=False):
        assert cause in reason
    assert not table["reason"].str.contains("Unexpected").any()


@pytest.mark.parametrize(
    ("limit", "skipped", "reason"),
    [
        ({"min_persons": 600}, "small", "300 persons"),
        ({"max_persons": 300}, "large", "600 persons"),
        ({"min_items": 8}, "small", "6 items"),
        ({"max_items": 6}, "large", "8 items"),
        ({"min_complete": 1}, "small", "99.6% of its answers"),
    ],
)
def test_filters_include_their_ends(limit, skipped, reason):
    table = survey({"small": EQUAL.mask(np.eye(300, 6, dtype=bool)), "large": UNEQUAL}, **limit)
    assert reason in table.loc[skipped, "reason"]
    assert table.loc[skipped, "status"] == "skipped"
    assert table["status"].drop(skipped).item() == "fitted"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_complete": 90}, "share from 0 to 1"),
        ({"min_items": 9, "max_items": 3}, "above max_items"),
        ({"models": ["rasch", "9pl"]}, "9pl"),
        ({"models": "2pl", "imv": True}, "two models"),
        ({"workers": 0}, "workers is 0"),
        ({"executor": "dask"}, "get_executor"),
        ({"min_person": 5}, "no option min_person"),
    ],
)
def test_a_mistake_that_would_spoil_every_row_is_refused(options, message):
    with pytest.raises(ModelError, match=message):
        survey([EQUAL], **options)


def test_globs_name_tables_by_their_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DataError, match="no tables"):
        survey(".")
    for name in "ab":
        (tmp_path / name).mkdir()
        EQUAL.to_csv(f"{name}/t.csv", index=False)
    assert survey(["**/*.csv", "a/t.csv"]).index.tolist() == ["a/t.csv", "b/t.csv"]


def test_an_interrupted_run_resumes_and_redoes_only_what_changed(folder):
    results = folder / "survey.jsonl"
    (folder / "broken.xlsx").unlink()
    whole = survey(folder, results=results)
    results.write_bytes(results.read_bytes()[:-40])

    def redone(**options):
        return survey(folder, results=results, executor=(pool := Inline()), **options), pool.count

    table, count = redone()
    pd.testing.assert_frame_equal(table, whole)
    assert (count, redone()[1]) == (1, 0)
    assert redone(transpose=False, key=None)[1] == 0
    EQUAL.to_csv(folder / "wide.csv", index=False)
    table, count = redone()
    assert (count, table.loc["wide.csv", "best"]) == (1, "rasch")
    assert redone(min_items=99)[1] == 4


def test_results_never_replace_another_file(folder):
    before = (folder / "wide.csv").read_bytes()
    with pytest.raises(DataError, match="not a survey's results"):
        survey(folder, results=folder / "wide.csv")
    assert (folder / "wide.csv").read_bytes() == before


def test_threads_give_the_same_table(folder):
    with ThreadPoolExecutor(3) as pool:
        pd.testing.assert_frame_equal(survey(folder, imv=True, executor=pool), survey(folder, imv=True))


def test_dask_gives_the_same_table(folder):
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, **local) as cluster, distributed.Client(cluster) as client:
        table = survey(folder, executor=client.get_executor())
    expected = survey(folder)
    pd.testing.assert_frame_equal(table, expected)
    assert table.attrs == expected.attrs


def test_a_script_needs_no_main_guard_and_outlives_its_executor(folder, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import concurrent.futures, sys, ogive\n"
        "(closed := concurrent.futures.ThreadPoolExecutor()).shutdown()\n"
        "table = ogive.survey(sys.argv[1], executor=closed, workers=1)\n"
        "print(table['sd_log_a'].tolist(), table.attrs['notes'][-1], sep='\\n')\n"
    )
    done = subprocess.run([sys.executable, script, folder], capture_output=True, text=True, check=True)
    spreads, note = done.stdout.splitlines()
    np.testing.assert_allclose(json.loads(spreads.replace("nan", "NaN")), survey(folder)["sd_log_a"])
    assert "lost 5 tables" in note


def test_a_job_that_kills_its_worker_takes_no_other_with_it():
    rows = {}
    lost = in_processes({"fatal": partial(os._exit, 1), "next": partial(dict, n=1)}, 1, rows.__setitem__)
    assert (list(lost), rows) == (["fatal"], {"next": {"n": 1}})


@pytest.fixture
def inline_command(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ogive, "survey", partial(ogive.survey, executor=Inline()))


@pytest.mark.usefixtures("inline_command")
def test_the_command(folder, tmp_path, capfd):
    command = ["survey", str(folder), "--min-persons", "400", "--figure", str(tmp_path / "survey.svg")]
    assert main(command) == 0
    text = capfd.readouterr().out
    assert all(part in text for part in ("3 fitted", "2pl in 2", "equal.tsv skipped", "broken.xlsx failed"))
    assert main([*command, "--json"]) == 0, "It may replace its own figure."
    rows = json.loads(capfd.readouterr().out)["tables"]
    assert [row["best"] for row in rows] == [None, None, "2pl", "gpcm", "2pl"]
    (tmp_path / "survey.svg").write_text("A drawing.")
    assert main(command) == 2
    assert (tmp_path / "survey.svg").read_text() == "A drawing."


def test_an_interrupted_command_resumes_and_leaves_nothing_behind(folder, monkeypatch, capfd):
    def interrupt_at_the_end(fraction):
        if fraction == 1:
            raise KeyboardInterrupt

    monkeypatch.chdir(folder)
    before = sorted(folder.iterdir())
    monkeypatch.setattr(ogive, "survey", partial(ogive.survey, executor=Inline()))
    with monkeypatch.context() as patch:
        patch.setattr(surveying, "progress", lambda label: nullcontext(interrupt_at_the_end))
        assert main(["survey", "."]) == 130
    assert "Run the same command to resume" in capfd.readouterr().err
    monkeypatch.setattr(ogive, "survey", partial(ogive.survey, executor=(pool := Inline())))
    assert main(["survey", "."]) == 0
    assert "4 fitted" in capfd.readouterr().out
    assert pool.count == 1, "Only the one that failed."
    assert sorted(folder.iterdir()) == before


@pytest.mark.skipif(sys.platform != "linux", reason="Only there may a file's name be any bytes.")
@pytest.mark.usefixtures("inline_command")
def test_a_file_name_that_is_not_utf8(tmp_path, capfd):
    (tmp_path / os.fsdecode(b"caf\xe9.csv")).write_text(EQUAL.to_csv(index=False))
    (tmp_path / os.fsdecode(b"vid\xe9.csv")).touch()
    assert main(["survey", str(tmp_path), "--csv"]) == 0
    assert pd.read_csv(io.StringIO(capfd.readouterr().out))["status"].tolist() == ["fitted", "failed"]


def test_the_figure_has_a_point_for_each_fitted_table(folder):
    table = survey(folder)
    lines = ogive.plot.survey(table).axes[0].lines
    drawn = np.concatenate([line.get_xdata() for line in lines if line.get_marker() in list("oDs")])
    np.testing.assert_allclose(np.sort(drawn), np.sort(table["sd_log_a"].dropna()))
    with pytest.raises(ModelError, match="No table has"):
        ogive.plot.survey(table[table["status"] == "failed"])
