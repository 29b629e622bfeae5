import numpy as np
import pandas as pd
import pytest

import ogive


def binary_answers(n_items, n_persons, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"a": random.uniform(0.8, 2, n_items), "b": random.uniform(-1.8, 1.8, n_items)},
        [f"q{number}" for number in range(1, n_items + 1)],
    )
    return ogive.simulate(ogive.Model.from_items(table), n_persons, seed=seed)


@pytest.fixture(scope="session")
def answers():
    return binary_answers


@pytest.fixture(scope="session")
def binary():
    return ogive.fit(binary_answers(6, 800))


@pytest.fixture(scope="session")
def long_test():
    """q2 is nearly a copy of q1."""
    data = binary_answers(70, 500)
    data["q2"] = np.where(np.arange(500) % 8, data["q1"], data["q2"])
    return ogive.fit(data)


@pytest.fixture(scope="session")
def graded():
    table = pd.DataFrame({"a": [1.0, 1.5, 2.0, 1.2], "b1": -1.5, "b2": [-0.3, 0, 0.2, 0.4], "b3": 1.4})
    model = ogive.Model.from_items(table.set_axis(list("wxyz")), family="graded", lowest=1)
    return ogive.fit(ogive.simulate(model, 700, seed=1))


@pytest.fixture(scope="session")
def chosen():
    """Options A to D, whose slopes differ in order from item to item, and the key."""
    random = np.random.default_rng(4)
    slopes = np.array([np.roll([1.3, -0.2, 0.2, -1.0], item) for item in range(6)])
    logits = random.normal(size=(900, 1, 1)) * slopes + 0.7 * slopes * random.random((6, 1))
    picks = (logits + random.gumbel(size=logits.shape)).argmax(axis=2)
    answers = pd.DataFrame(np.array(list("ABCD"))[picks]).add_prefix("q")
    return answers, dict(zip(answers, "ABCDAB", strict=True))


@pytest.fixture(scope="session")
def keyed(chosen):
    return ogive.fit(ogive.read(chosen[0], key=chosen[1]), "nominal")
