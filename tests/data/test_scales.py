import numpy as np
import pytest

import ogive


@pytest.mark.parametrize("ranges", [[(1, 6), (0, 2), (0, 1)], [(1, 5), (0, 10)]])
def test_ratings_from_one_keep_their_scale_beside_items_from_zero(ranges):
    rng = np.random.default_rng(0)
    answers = np.hstack([rng.integers(low, high + 1, (300, 3)) for low, high in ranges])
    labels = [coding.labels for coding in ogive.read(answers).codings]
    assert labels == [tuple(range(low, high + 1)) for low, high in ranges for _ in range(3)]
