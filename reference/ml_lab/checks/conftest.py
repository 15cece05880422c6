import pytest
from ml_leakage import Study
from ml_runs import Runs


@pytest.fixture(scope="session", autouse=True)
def study(student, reference, shared_rng):
    """The experiment takes most of a file's time, so it starts first and runs beside the other sections."""
    return Study(Runs(student, reference, shared_rng))
