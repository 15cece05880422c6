import pytest

from tests.support.classroom import small_lab


@pytest.fixture
def lab(tmp_path):
    return small_lab(tmp_path / "lab")
