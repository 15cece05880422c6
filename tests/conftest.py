"""Real services for every folder of tests, each started when a test first asks for it."""

import contextlib
import os

import hypothesis
import pytest

from grader.judge.slot import Slot
from tests.support.services import DockerEngine, Postgres, Redis

DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
SLOW_FIXTURES = {"postgres", "redis_url", "docker_engine", "chromium"}

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")

# Tests must never reach a real deployment through the settings of whoever runs them.
for name in [name for name in os.environ if name.startswith("GRADER_")]:
    if name not in {"GRADER_BASE_IMAGE", "GRADER_WHEELS"}:
        del os.environ[name]


def pytest_itemcollected(item):
    if SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files that are slow throughout go first, so that a parallel run does not end with one core at work."""
    items.sort(key=lambda item: not item.getparent(pytest.Module).get_closest_marker("slow"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip_in_ci((yield))


def _forbid_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis_url():
    """A Redis server for this test alone."""
    with Redis() as server:
        yield server.url


@contextlib.contextmanager
def _empty_database(request, tmp_path_factory):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('database') / 'grader.db'}"
    else:
        with request.getfixturevalue("postgres").database() as url:
            yield url


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path_factory):
    """An empty database, with no tables yet. The test runs once on each kind."""
    with _empty_database(request, tmp_path_factory) as url:
        yield url


@pytest.fixture(scope="module", params=DATABASES)
def module_database_url(request, tmp_path_factory):
    """As `database_url`, shared by the tests of one module."""
    with _empty_database(request, tmp_path_factory) as url:
        yield url


@pytest.fixture(scope="session")
def _docker_environment():
    if "DOCKER_HOST" in os.environ:
        yield {"DOCKER_HOST": os.environ["DOCKER_HOST"]}
    else:
        with DockerEngine() as engine:
            yield engine.environment


@pytest.fixture(scope="module")
def docker_engine(_docker_environment):
    """The address of an engine. While the module runs, DOCKER_HOST and the settings for image builds are set."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _docker_environment.items():
            patch.setenv(name, value)
        yield _docker_environment["DOCKER_HOST"]


@pytest.fixture(scope="module")
def slot():
    """Grades in the local sandbox, and stays warm through the module."""
    with Slot("local") as warm:
        yield warm
