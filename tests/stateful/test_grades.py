"""Random histories of a course. After every step the service must agree with the model in `model.py`.

To search wider than the tests do, give the number of histories and a seed:

    STATEFUL_HISTORIES=300 STATEFUL_SEED=7 scripts/test tests/stateful -k long
"""

import os
from datetime import timedelta

import hypothesis
import pytest
from hypothesis.stateful import run_state_machine_as_test as run_machine

from tests.stateful.machine import Clock, Grades
from tests.stateful.service import Worker, grade_every_file
from tests.support.course import open_site

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def graded_labs(slot, tmp_path_factory):
    return grade_every_file(slot, tmp_path_factory)


@pytest.fixture
def new_machine(database_url, graded_labs, slot, tmp_path_factory, monkeypatch):
    clock = Clock()
    monkeypatch.setattr("grader.web.bodies.utcnow", lambda: clock.now)
    monkeypatch.setattr("grader.course.teams.forming.utcnow", lambda: clock.now)
    monkeypatch.setattr("grader.course.teams.forming.MAX_INVITATIONS", 1000)
    monkeypatch.setattr("grader.workers.leases.LEASE", timedelta(days=1))  # Nothing renews the runs that are held.
    with open_site(database_url, slot, tmp_path_factory) as site:
        worker = Worker(site, graded_labs)
        yield lambda: Grades(site, worker, clock)


def search(new_machine, histories, steps, seed):
    """Shrinking a history takes minutes, so the one that failed is printed as it is."""
    settings = hypothesis.settings(
        max_examples=histories,
        stateful_step_count=steps,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_machine(hypothesis.seed(seed)(new_machine), settings=settings)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_short_histories(new_machine):
    search(new_machine, histories=3, steps=10, seed=1)


def test_long_histories(new_machine, database_url):
    """Each database gets histories of its own."""
    histories, seed = int(os.environ.get("STATEFUL_HISTORIES", "6")), int(os.environ.get("STATEFUL_SEED", "1"))
    search(new_machine, histories, steps=40, seed=seed + database_url.startswith("postgresql"))
