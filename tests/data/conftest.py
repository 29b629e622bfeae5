import pytest

import ogive


@pytest.fixture(params=["frame", "file"])
def read(request, tmp_path):
    """Reads a frame directly, or by way of a CSV file."""

    def by_file(frame, **options):
        frame.to_csv(tmp_path / "answers.csv", index=False)
        return ogive.read(tmp_path / "answers.csv", **options)

    return ogive.read if request.param == "frame" else by_file
