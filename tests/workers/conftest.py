import pytest

from tests.support.services_grader import Classroom, small_lab


@pytest.fixture
def classroom(tmp_path, database_url):
    with Classroom(tmp_path / "data", small_lab(tmp_path / "lab"), database_url=database_url, workers=2) as classroom:
        yield classroom
