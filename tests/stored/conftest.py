import pytest

from ogive.data import limits


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """So that a few hundred rows make several parts."""
    monkeypatch.setattr(limits, "PART_CELLS", 2_000)
