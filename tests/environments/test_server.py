"""A worker's machine has not built the lab's environment, and the index is slow, down or without a package."""

import contextlib

import pytest
from sqlalchemy import update

from grader.course.access import Actor
from grader.course.grading import queue
from grader.course.grading.builds import list_builds
from grader.course.labs import add_lab_version
from grader.course.submissions import results, uploads
from grader.db.models import Assignment, Part, PartKind, RunStatus
from grader.db.types import utcnow
from grader.judge import lab_environment
from grader.workers import builder
from grader.workers.dispatch import start_dispatcher
from tests.support import wait_for
from tests.support.classroom import RIGHT, Classroom, small_lab
from tests.support.environments import add_kit, tiny_lab

pytestmark = pytest.mark.slow


@pytest.fixture
def classroom(index, wheels, tmp_path, monkeypatch, database_url):
    """The lab was added on another machine, and a newer version of its package has come out since."""
    monkeypatch.setattr(builder, "RETRY_SECONDS", [0.2])
    with (
        lab_environment.locked(tiny_lab(tmp_path / "lab")) as lab,
        Classroom(tmp_path / "data", lab, database_url=database_url, workers=1) as made,
    ):
        add_kit(wheels, "2.0")
        monkeypatch.setenv("GRADER_CACHE_DIR", str(tmp_path / "worker"))
        yield made


def grading(classroom):
    return contextlib.closing(start_dispatcher(classroom.settings, classroom.database))


def upload(classroom):
    return classroom.upload(classroom.students[0], classroom.lab.solution.replace("tinymath.VERSION", "'1.0'"))


def builds(classroom, state):
    with classroom.database.read() as session:
        listed = list_builds(session, Actor(classroom.instructor), "course")
    return [build for build in listed if build.state == state]


def result(classroom, submission):
    with classroom.database.read() as session:
        return results.get_result(session, Actor(classroom.students[0]), submission)


def test_an_upload_waits_out_a_failing_index_while_other_labs_are_graded(classroom, index, tmp_path):
    index.working.clear()
    waiting = upload(classroom)
    with classroom.database.write() as session:
        part = Part(kind=PartKind.CHECKS, lab_version=add_lab_version(session, small_lab(tmp_path / "plain"))[0])
        session.add(Assignment(slug="plain", course_id="course", title="Plain", parts=[part]))
        session.flush()
        file = uploads.Upload("lab.py", RIGHT.encode())
        later = uploads.submit(session, Actor(classroom.students[0]), "plain", file).submission.id
    with grading(classroom):
        assert classroom.wait_until(later).report["score"] == 10
        assert "503" in wait_for(lambda: builds(classroom, "retrying"))[0].detail
        told = wait_for(lambda: result(classroom, waiting).preparing)
        assert "packages" in told and index.address not in told
        index.working.set()
        run = classroom.wait_until(waiting)
        assert (run.report["score"], run.tries) == (2, 1)
        wait_for(lambda: not builds(classroom, "building") + builds(classroom, "retrying"))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_lasting_failure_is_no_zero_and_a_requeue_tries_again(classroom, wheels, tmp_path):
    next(wheels.glob("tiny_math_kit-1.0-*")).unlink()
    submission = upload(classroom)
    with grading(classroom):
        failed = classroom.wait_until(submission, RunStatus.FAILED)
        assert "tiny-math-kit==1.0" in failed.error
        assert "tiny-math-kit==1.0" in wait_for(lambda: builds(classroom, "failed"))[0].detail
        assert "used no attempt" in result(classroom, submission).error
        add_kit(wheels, "1.0")
        with classroom.database.write() as session:
            queue.requeue_run(session, Actor(classroom.instructor), failed.id)
        assert classroom.wait_until(submission).report["score"] == 2


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_it_is_built_before_the_assignment_opens(classroom, index):
    with classroom.database.write() as session:
        session.execute(update(Assignment).values(opens_at=utcnow().replace(year=2999, day=1)))
    index.answering.clear()
    with grading(classroom):
        assert wait_for(lambda: builds(classroom, "building"))[0].lab == "work v1"
        index.answering.set()
        wait_for(lambda: lab_environment.is_built(classroom.lab))
