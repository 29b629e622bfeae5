import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real response data, which is not part of the project."""
    folder = os.environ.get("OGIVE_REAL_DATA")
    if not folder:
        pytest.skip("set OGIVE_REAL_DATA to the folder of real response data to run this test")
    return Path(folder)
