import signal

import numpy as np
import pandas as pd
import pytest

import ogive
from ogive.cli import main
from ogive.estimation.climbing.likelihood import Likelihood

ITEMS = pd.DataFrame({"a": np.linspace(0.8, 2, 15), "b": np.linspace(1.5, -1.5, 15), "c": 0.2})
DATA = ogive.simulate(ogive.Model.from_items(ITEMS.add_prefix("q", axis=0)), 3000)


def interrupt_at(monkeypatch, last):
    """Press Ctrl-C during that pass. Gives the list of passes begun."""
    begun, evaluate = [], Likelihood.evaluate

    def counted(*arguments, **options):
        begun.append(1)
        if len(begun) == last:
            signal.raise_signal(signal.SIGINT)
        return evaluate(*arguments, **options)

    monkeypatch.setattr(Likelihood, "evaluate", counted)
    return begun


@pytest.mark.parametrize(
    "options", [{"model": "3pl"}, {"model": "2pl", "free": ["q3"]}, {"model": "2pl", "density": "ramsay"}]
)
def test_an_interrupted_fit_stops_at_once_and_goes_on_from_its_checkpoint(options, tmp_path, monkeypatch):
    data = ogive.read(DATA.assign(g=np.arange(3000) % 2), group="g")
    whole, path = ogive.fit(data, **options), tmp_path / "progress.json"
    begun = interrupt_at(monkeypatch, 5)
    with pytest.raises(KeyboardInterrupt):
        ogive.fit(data, **options, checkpoint=path)
    assert len(begun) == 5
    assert "unfinished" in ogive.load(path).items["status"].iloc[0]

    resumed = ogive.fit(data, **options, checkpoint=path)
    assert resumed.passes < whole.passes
    assert ((resumed.items["a"] - whole.items["a"]).abs() < 0.01 * whole.items["se_a"]).all()
    assert list(tmp_path.iterdir()) == []


def test_a_fit_that_runs_out_of_passes_keeps_its_checkpoint(tmp_path):
    path = tmp_path / "progress.json"
    with pytest.warns(ogive.ConvergenceWarning):
        short = ogive.fit(DATA, "3pl", max_passes=2, checkpoint=path)
    with pytest.warns(ogive.ConvergenceWarning):
        assert ogive.fit(DATA, "3pl", max_passes=2, checkpoint=path).loglik > short.loglik


@pytest.mark.parametrize("finished", [True, False])
def test_no_other_file_is_taken_for_a_checkpoint(finished, tmp_path):
    path = tmp_path / "mine.json"
    path.write_bytes(content := ogive.fit(DATA).model.to_json() if finished else b"my notes")
    with pytest.raises(ogive.ModelError, match="would be overwritten"):
        ogive.fit(DATA, checkpoint=path)
    assert path.read_bytes() == content


def test_the_command_stops_on_ctrl_c_and_resumes_or_starts_from_a_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("answers.csv")
    whole = ogive.fit("answers.csv", "3pl")
    whole.model.save("model.json")
    command, begun = ["fit", "answers.csv", "--model", "3pl"], interrupt_at(monkeypatch, 5)
    assert main([*command, "--checkpoint", "progress.json"]) == 130
    assert capsys.readouterr().out == ""
    for option in ["--checkpoint", "progress.json"], ["--start", "model.json"]:
        before = len(begun)
        assert main([*command, *option]) == 0
        assert len(begun) - before < whole.passes
