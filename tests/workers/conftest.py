import pytest

from tests.support.classroom import Classroom, small_lab


@pytest.fixture
def classroom(tmp_path, database_url):
    """The test runs on each kind of database."""
    with Classroom(tmp_path / "data", small_lab(tmp_path / "lab"), database_url=database_url, workers=1) as classroom:
        yield classroom


@pytest.fixture
def endless_classroom(tmp_path):
    """A looping file holds its slot for longer than any test waits, so a test passes only if it is taken away."""
    with Classroom(tmp_path / "data", small_lab(tmp_path / "lab", call_seconds=300), 8, workers=1) as classroom:
        yield classroom
