import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli import main
from ogive.cli.commands import ALL

FILES = ["items.csv", "model.json", "results.json", "score_table.csv", "scores.csv"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, checks its exit status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")

    def run(*arguments, status=0):
        if arguments[0] == "analyze":  # The reports have tests of their own, and take a second.
            arguments += "--reports", "none"
        actual = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return run


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_analyze_prints_and_writes_the_librarys_numbers(run):
    printed = run("analyze", "example:checklist")
    fit = ogive.fit(ogive.example("checklist"))
    assert sorted(contents("checklist-results")) == FILES
    assert "simulated" in printed.err
    a, (theta, _) = fit.items["a"], fit.model.peak_information()
    for text in (
        "800 persons, 8 items",
        f"BIC {fit.bic:.2f}",
        f"{fit.model.reliability():.2f} marginal",
        f"theta = {theta:.2f}",
        f"from {a.min():.2f} ({a.idxmin()}) to {a.max():.2f} ({a.idxmax()})",
    ):
        assert text in printed.out
    np.testing.assert_allclose(pd.read_csv("checklist-results/items.csv")["se_b"], fit.items["se_b"])
    np.testing.assert_allclose(
        pd.read_csv("checklist-results/scores.csv")["theta"], ogive.score(fit)["theta"]
    )
    assert strict(Path("checklist-results/results.json").read_text())["loglik"] == fit.loglik
    np.testing.assert_allclose(ogive.load("checklist-results/model.json").items["a"], a)


@pytest.mark.parametrize("name", ["chess.csv", "chembench.csv", "science.csv"])
def test_the_summary_fits_one_screen(run, real_data, name):
    assert len(run("analyze", real_data / name).out.splitlines()) <= 36


def test_a_flat_item_is_flagged_and_its_b_stays_out_of_the_range(run, real_data):
    lines = run("analyze", real_data / "chess.csv").out.splitlines()
    assert "Y15" not in next(line for line in lines if "Difficulty b" in line)
    assert "- Flat: b is not interpretable (Y15)." in lines


def test_non_convergence_is_said(run):
    for command in "analyze", "fit":
        assert "NOT CONVERGED" in run(command, "example:checklist", "--max-passes", 1).out


def test_reading_options_and_notes(run):
    frame = ogive.example("checklist") + 1
    frame.iloc[:9, 0], frame.iloc[:5, 1] = -99, -98
    frame.to_csv("a.csv")
    assert "--missing=-99" in run("fit", "a.csv", status=2).err
    printed = run(
        "fit", "a.csv", "--missing", "-99,-98", "--items", "tired,w*", "--items", "panicky", "--json"
    )
    assert [(row["item"], row["n"]) for row in strict(printed.out)["items"]][:2] == [
        ("tired", 791),
        ("worried", 800),
    ]
    assert "1 = 0, 2 = 1" in printed.err


def test_priors_and_fixed_parameters(run):
    options = "--model", "3PL", "--fixed", "c:tired=0.25", "--priors", "c=beta(5,17)", "--json"
    record = strict(run("fit", "example:checklist", *options).out)
    fit = ogive.fit(
        ogive.example("checklist"), "3pl", fixed={"c": {"tired": 0.25}}, priors={"c": ogive.Beta(5, 17)}
    )
    assert record["items"][0]["c"] == pytest.approx(0.25)
    assert record["loglik"] == fit.loglik


def test_score_matches_by_name_and_keeps_infinities(run):
    run("analyze", "example:lsat7", "--out", "out")
    Path("new.csv").write_text("item5,id,item2,item1,other\n1,007,1,1,x\n,8,,,y\n0,9,1,0,z\n")
    printed = run("score", "out/model.json", "new.csv", "--method", "ml", "--json")
    rows = strict(printed.out)["scores"]
    assert [(row["id"], row["theta"]) for row in rows[:2]] == [("007", "Infinity"), ("8", None)]
    assert "item3 and item4" in printed.err
    assert run("score", "out/model.json", "example:lsat7").out == Path("out/scores.csv").read_text()


def test_compare(run):
    rows = strict(run("compare", "example:checklist", "--json").out)["models"]
    assert [row["n_params"] for row in rows] == [9, 16, 24, 32]
    assert "Use the 2PL model" in run("compare", "example:checklist", "--models", "rasch,2pl").out


def test_written_cells_are_never_formulas_and_read_back(run):
    frame = ogive.example("lsat7").rename(
        columns={"item1": "=SUM(A1)", "item2": "Größe"}, index={1: "@x", 2: "-5"}
    )
    frame.to_csv("a.csv")
    assert "=SUM(A1)" in run("fit", "a.csv").out
    run("analyze", "a.csv")
    assert list(pd.read_csv("a-results/items.csv")["item"][:2]) == ["'=SUM(A1)", "Größe"]
    assert list(pd.read_csv("a-results/scores.csv")["id"][:2]) == ["'@x", "-5"]
    simulated = run("simulate", "a-results/model.json", "--n", 50).out
    assert pd.read_csv(io.StringIO(simulated), index_col=0).shape == (50, 5)
    assert simulated != run("simulate", "a-results/model.json", "--n", 50, "--seed", 1).out
    Path("b.csv").write_text(simulated, encoding="utf-8")
    assert ogive.read("b.csv").items == tuple(frame)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_file_that_ogive_did_not_write_is_kept(run, name, earlier_run):
    Path("out").mkdir()
    if earlier_run:
        run("analyze", "example:lsat7", "--out", "out")
    Path("out", name).write_text("{}")
    before = contents("out")
    assert "not written by ogive" in run("analyze", "example:lsat7", "--out", "out", status=2).err
    assert contents("out") == before


def test_the_input_is_never_overwritten(run):
    run("analyze", "example:lsat7", "--out", "out")
    assert "overwrite the input" in run("analyze", "out/scores.csv", "--out", "out", status=2).err


@pytest.mark.parametrize("failing_step", [0, 3, 7])
@pytest.mark.parametrize(("failure", "status"), [(OSError("disk fault"), 2), (KeyboardInterrupt(), 130)])
def test_a_failed_run_leaves_earlier_results_whole(run, monkeypatch, failing_step, failure, status):
    run("analyze", "example:lsat7", "--out", "out")
    before, steps, rename = contents("out"), iter(range(99)), Path.rename

    def failing(path, target):
        if next(steps) == failing_step:
            raise failure
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    run("analyze", "example:checklist", "--out", "out", status=status)
    assert contents("out") == before
    run("analyze", "example:checklist", "--out", "out")
    assert all(content != before[name] for name, content in contents("out").items())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyze absent.csv", "does not exist"),
        ("analyze example:nope", "lsat7 and checklist"),
        ("fit", "FILE"),
        ("fit example:lsat7 --modle 2pl", "--modle"),
        ("fit example:lsat7 --model 5pl", "5pl"),
        ("fit example:lsat7 --fixed c", "c=0.25"),
        ("fit example:lsat7 --priors a=cauchy(0,1)", "not a prior"),
        ("score absent.json example:lsat7", "absent.json"),
        ("simulate absent.json --n many", "many"),
    ],
)
def test_bad_input_gets_one_message(run, arguments, message):
    printed = run(*arguments.split(), status=2)
    (error,) = (line for line in printed.err.splitlines() if not line.startswith("Note:"))
    assert message in error
    assert not printed.out
    assert not contents(".")


@pytest.mark.parametrize("command", ALL)
def test_help_has_an_example(run, command):
    name = command.__name__.replace("_", "-")
    assert f"Example: ogive {name}" in run(name, "--help").out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ogive", "analyze", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert modules & {"cyclopts", "numpy", "pandas"} == {"cyclopts"}
