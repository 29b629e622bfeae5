import numpy as np
import pytest

import ogive
from ogive.estimation.estep.booklets import Booklets


def test_booklet_blocks_give_the_general_passes_fit(monkeypatch):
    rng = np.random.default_rng(0)
    answers = 1.0 * (rng.logistic(size=(1500, 50)) < 1.3 * rng.normal(size=(1500, 1)) + rng.normal(size=50))
    unseen = (np.arange(50) - 5 * rng.integers(0, 10, (1500, 1))) % 50 >= 10
    answers[unseen | (rng.random(answers.shape) < 0.05)] = np.nan
    quick = ogive.fit(answers)
    assert Booklets.of(quick.estimation.likelihood.indicators) is not None
    errors = quick.items["se_a"].tolist()
    monkeypatch.setattr(Booklets, "of", lambda indicators: None)
    general = ogive.fit(answers)
    assert errors == pytest.approx(general.items["se_a"].tolist(), rel=1e-3)
    assert quick.loglik == pytest.approx(general.loglik, abs=1e-5)
    assert quick.model.slopes == pytest.approx(general.model.slopes, abs=1e-3)
