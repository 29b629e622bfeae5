"""The GPU's pass against the CPU's: on a real GPU where there is one, and always on a strict stand-in."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from reference import stand_in_gpu

import ogive
from ogive.cli import main
from ogive.estimation.estep import gpu


@pytest.fixture(params=["stand-in", "real"])
def cuda(request, monkeypatch):
    if request.param == "real":
        try:
            gpu.on_device("cuda")
        except ogive.ModelError as error:
            pytest.skip(str(error))
    else:
        for name, module in stand_in_gpu.MODULES.items():
            monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(gpu, "_BLOCK_CELLS", 300_000)
    stand_in_gpu.UPLOADS.clear()
    return request.param


def simulated(n, n_items, observed=1.0):
    random = np.random.default_rng(n)
    items = {"a": random.uniform(0.8, 2, n_items), "b": random.normal(0, 0.8, n_items)}
    table = ogive.simulate(ogive.Model.from_items(pd.DataFrame(items).add_prefix("q", axis=0)), n)
    return table.where(random.random(table.shape) < observed)


def weighted_groups():
    table = simulated(3000, 12, 0.8).assign(g=np.arange(3000) % 2, w=np.arange(3000) % 3 + 1)
    return ogive.read(table, group="g", weights="w")


@pytest.mark.parametrize(
    ("data", "model"),
    [
        (lambda: simulated(5000, 40), "3pl"),
        (lambda: simulated(5000, 40), "2pl"),
        (lambda: simulated(4000, 150, 0.05), "rasch"),
        (weighted_groups, "2pl"),
    ],
    ids=["dense", "complete 2PL", "sparse", "weighted groups"],
)
def test_fits_and_scores_equal_the_cpus(cuda, data, model):
    data = ogive.read(data())
    here, there = ogive.fit(data, model), ogive.fit(data, model, device="CUDA")
    assert there.loglik == pytest.approx(here.loglik, rel=1e-8)
    assert ((there.items["b"] - here.items["b"]).abs() < 0.01 * here.items["se_b"]).all()
    fitting = len(stand_in_gpu.UPLOADS)
    pd.testing.assert_frame_equal(ogive.score(here, device="cuda"), ogive.score(here), atol=1e-10)
    assert cuda == "real" or 0 < fitting < len(stand_in_gpu.UPLOADS)


@pytest.mark.parametrize("cuda", ["stand-in"], indirect=True)
def test_the_answers_go_up_once_at_a_byte_each(cuda):
    fit = ogive.fit(simulated(20_000, 40), "3pl", device="cuda")
    assert fit.passes > 3
    assert 20_000 * 40 < sum(stand_in_gpu.UPLOADS) < 1.5 * 20_000 * 40


def test_without_cupy_or_a_gpu_there_is_one_clear_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ogive.ModelError, match=r"\[gpu\] extra"):
        ogive.fit("not read.csv", device="cuda")

    def no_driver(_):
        raise RuntimeError("cudaErrorInsufficientDriver")

    for name, module in (stand_in_gpu.MODULES | {"cupy": SimpleNamespace(ones=no_driver)}).items():
        monkeypatch.setitem(sys.modules, name, module)
    with pytest.raises(ogive.ModelError, match=r"No usable NVIDIA GPU.*InsufficientDriver"):
        ogive.score(ogive.fit(ogive.example("checklist")), device="cuda")
    with pytest.raises(ogive.ModelError, match='Choose "cpu" or "cuda"'):
        ogive.fit("not read.csv", device="tpu")


@pytest.mark.parametrize("cuda", ["stand-in"], indirect=True)
def test_the_commands_take_the_device(cuda, tmp_path):
    ogive.fit(ogive.example("checklist")).model.save(model := tmp_path / "model.json")
    for command in ["fit"], ["score", str(model)]:
        stand_in_gpu.UPLOADS.clear()
        assert main([*command, "example:checklist", "--device", "cuda"]) == 0
        assert stand_in_gpu.UPLOADS
