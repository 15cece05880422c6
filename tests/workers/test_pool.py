"""The embedded pool with the real judge and sandbox. `workers=1` gives two slots."""

import asyncio
import contextlib
import os
import signal

import pytest
from sqlalchemy import update

from grader.course.access import Actor
from grader.course.grading import queue
from grader.course.labs import add_lab_version
from grader.db.models import LabVersion, Part, Priority, Run, RunStatus
from grader.workers.dispatch import start_dispatcher
from grader.workers.leases import MAX_TRIES
from tests.support import wait_for
from tests.support.classroom import HALF_RIGHT, LOOPS, Classroom, small_lab
from tests.support.processes import descendants, is_running

pytestmark = pytest.mark.slow


def grading(classroom):
    return contextlib.closing(start_dispatcher(classroom.settings, classroom.database))


def test_runs_that_nobody_announced_are_graded(classroom):
    right = classroom.upload(classroom.students[0])
    half = classroom.upload(classroom.students[1], HALF_RIGHT)
    with grading(classroom):
        assert classroom.wait_until(right).report["score"] == 10
        assert classroom.wait_until(half).report["score"] == 5
    assert {(run.sandbox, run.tries, run.lease_token) for run in classroom.runs()} == {("local", 1, None)}


def test_the_lab_of_an_open_assignment_is_started_before_the_first_upload(endless_classroom):
    def checks():
        with endless_classroom.database.read() as session:
            return session.get_one(LabVersion, 1).checks

    with grading(endless_classroom):
        assert [check["title"] for check in wait_for(checks)] == ["Doubles", "Negates"]


def test_a_watcher_is_roused_by_a_run_that_another_process_ends(endless_classroom):
    classroom = endless_classroom
    web = start_dispatcher(classroom.settings.model_copy(update={"workers": 0}), classroom.database)

    async def wait(submission):
        with web.watch(submission) as change, grading(classroom):
            await asyncio.wait_for(change.wait(600), 60)
        return classroom.run_of(submission).status

    with contextlib.closing(web):
        assert asyncio.run(wait(classroom.upload(classroom.students[0]))) is RunStatus.GRADED


def test_with_more_looping_files_than_slots_a_good_one_is_graded_and_nothing_is_left(endless_classroom):
    classroom, before = endless_classroom, set(descendants(os.getpid()))
    *loopers, good = classroom.students[:4]
    with grading(classroom):
        classroom.upload(good, times=5)  # So that the pool knows how long a file should take.
        wait_for(classroom.is_idle)
        looping = [classroom.upload(student, LOOPS) for student in loopers]
        wait_for(lambda: len(classroom.runs(Run.status == RunStatus.RUNNING)) == 2)
        assert classroom.wait_until(classroom.upload(good)).report["score"] == 10
        started = set(descendants(os.getpid())) - before
    wait_for(lambda: not any(map(is_running, started)), what="the judges and sandboxes to end")

    runs = [classroom.run_of(submission) for submission in looping]
    assert any(run.slow for run in runs)
    assert {(run.status, run.tries, run.report) for run in runs} == {(RunStatus.QUEUED, 0, None)}


def test_a_file_that_gave_way_still_earns_its_points(tmp_path):
    with Classroom(tmp_path / "data", small_lab(tmp_path / "lab", call_seconds=3), workers=1) as classroom:
        *loopers, good = classroom.students[:3]
        with grading(classroom):
            classroom.upload(good, times=5)
            wait_for(classroom.is_idle)
            looping = [classroom.upload(student, LOOPS) for student in loopers]
            classroom.upload(good)
            runs = [classroom.wait_until(submission) for submission in looping]
    assert any(run.slow for run in runs)
    assert [(run.report["score"], run.tries) for run in runs] == [(5, 1), (5, 1)]


def test_a_single_file_starts_at_once_during_a_flood_and_a_regrade(endless_classroom):
    """Every other file here would run for ever, so the single one can only have found a slot kept free for it."""
    classroom = endless_classroom
    classroom.settings.workers = 2
    flooder, single, *others = classroom.students
    for student in others[:5]:
        classroom.upload(student, LOOPS, times=100)
    with classroom.database.write() as session:
        session.execute(update(Run).values(status=RunStatus.CANCELLED))
    classroom.regrade()
    classroom.upload(flooder, LOOPS, times=200)
    with grading(classroom):
        wait_for(lambda: len(classroom.runs(Run.status == RunStatus.RUNNING)) == 2)
        submission = classroom.upload(single)
        (graded,) = wait_for(lambda: classroom.runs(Run.status == RunStatus.GRADED))
        assert (graded.evaluation.submission_id, graded.priority) == (submission, Priority.LIVE)
        assert [run.user_id for run in classroom.runs(Run.status == RunStatus.RUNNING)] == [flooder, flooder]
    assert not classroom.runs(Run.slow)


def test_cancelling_a_running_file_frees_its_slot(endless_classroom):
    classroom, flooder = endless_classroom, endless_classroom.students[0]
    looping, behind_it = classroom.upload(flooder, LOOPS), classroom.upload(flooder, LOOPS)
    with grading(classroom):
        run = classroom.wait_until(looping, RunStatus.RUNNING)
        classroom.upload(classroom.students[1], LOOPS)
        wait_for(lambda: len(classroom.runs(Run.status == RunStatus.RUNNING)) == 2)
        with classroom.database.write() as session:
            queue.cancel_run(session, Actor(classroom.instructor), run.id)
        classroom.wait_until(behind_it, RunStatus.RUNNING)
    assert (classroom.run_of(looping).status, classroom.run_of(looping).report) == (RunStatus.CANCELLED, None)


def test_a_killed_judge_gives_a_retry_and_never_a_score(endless_classroom):
    classroom, before = endless_classroom, set(descendants(os.getpid()))
    submission = classroom.upload(classroom.students[0], LOOPS)

    def kill_judges_until_it_fails():
        for pid in set(descendants(os.getpid())) - before:
            with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as command:
                if "grader.judge.server" in command.read():
                    os.kill(pid, signal.SIGKILL)
        return classroom.run_of(submission).status is RunStatus.FAILED

    with grading(classroom):
        wait_for(kill_judges_until_it_fails)
        run = classroom.run_of(submission)
        assert (run.tries, run.report, run.evaluation.shares) == (MAX_TRIES, None, None)
        assert classroom.wait_until(classroom.upload(classroom.students[1])).report["score"] == 10


def test_a_fault_of_the_lab_is_not_retried_and_a_mended_lab_grades_the_requeued_file(tmp_path):
    checks = (
        "import pytest\n@pytest.fixture\ndef data():\n    raise OSError('no data')\ndef test_it(student, data): pass"
    )
    broken = small_lab(tmp_path / "broken", checks=checks)
    with Classroom(tmp_path / "data", broken, workers=1) as classroom, grading(classroom):
        submission = classroom.upload(classroom.students[0])
        run = classroom.wait_until(submission, RunStatus.FAILED)
        assert (run.tries, run.evaluation.shares) == (1, None)
        assert "no data" in run.error
        with classroom.database.write() as session:
            session.get_one(Part, 1).lab_version = add_lab_version(session, small_lab(tmp_path / "mended"))[0]
            assert queue.requeue_failed(session, Actor(classroom.instructor), "course") == 1
        assert classroom.wait_until(submission).report["score"] == 10
