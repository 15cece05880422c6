import pytest
from homework import compose


@pytest.fixture(scope="session")
def negated_length():
    return compose(lambda number: -number, len)
