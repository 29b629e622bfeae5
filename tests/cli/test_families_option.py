"""A user's own family at the command line."""

import json
import runpy
from pathlib import Path

import pytest

import ogive
from ogive.cli import main

CURVES = """
import numpy as np
import ogive

cloglog = ogive.custom_family("cloglog", lambda theta, a, b: 1 - np.exp(-np.exp(a * (theta - b))))
"""
OWN = ["--families", "curves.py"]


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("curves.py").write_text(CURVES)
    fitted = ogive.fit(ogive.example("lsat7"), runpy.run_path("curves.py")["cloglog"])
    fitted.model.save("model.json")
    return fitted


def test_the_commands_fit_it_and_open_its_model(fit, capsys):
    def printed(*words):
        assert main([*words, *OWN, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert printed("fit", "example:lsat7", "--model", "Cloglog")["loglik"] == pytest.approx(fit.loglik)
    assert printed("fit", "example:lsat7", "--model", "cloglog,item1=2pl")["model"] == "2PL and cloglog"
    compared = printed("compare", "example:lsat7", "--models", "2pl,cloglog", "--folds", "0")
    assert compared["models"][1]["loglik"] == pytest.approx(fit.loglik)
    scores = printed("score", "model.json", "example:lsat7")["scores"]
    assert scores[0]["theta"] == pytest.approx(ogive.score(fit)["theta"].iloc[0])
    assert printed("link", "model.json", "model.json")["slope"] == pytest.approx(1)
    assert main(["simulate", "model.json"]) == 2
    assert "--families" in capsys.readouterr().err


def test_a_suggested_command_keeps_the_option(fit, capsys):
    assert main(["check", "example:lsat7", "--families=curves.py", "--model", "cloglog"]) == 0
    assert "ogive check example:lsat7 --families=curves.py --model=cloglog" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("code", "message"), [(None, "is no file"), ("x = 1", "makes no family"), ("1 / 0", "ZeroDivisionError")]
)
def test_a_file_that_gives_no_family_is_refused(tmp_path, capsys, code, message):
    if code:
        (tmp_path / "curves.py").write_text(code)
    assert main(["fit", "example:lsat7", "--families", str(tmp_path / "curves.py")]) == 2
    assert message in capsys.readouterr().err
