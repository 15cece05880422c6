"""When the pool searches for a faulty line. Grading is real, and the search is one that the test controls."""

import contextlib
import queue
import threading
import time
from datetime import timedelta

import pytest
from sqlalchemy import select

from grader.course.access import Actor
from grader.course.submissions.results import get_result
from grader.db.models import Search
from grader.errors import GraderFault
from grader.judge.report import FollowUp
from grader.judge.slot import Slot
from grader.workers import search_queue
from grader.workers.dispatch import start_dispatcher
from tests.support import wait_for
from tests.support.classroom import HALF_RIGHT

pytestmark = pytest.mark.slow


def grading(classroom):
    return contextlib.closing(start_dispatcher(classroom.settings, classroom.database))


def searched(classroom, submission):
    def report():
        with classroom.database.read() as session:
            result = get_result(session, Actor(classroom.instructor), submission)
        return not result.suspects_pending and result.report

    return wait_for(report, what="the search")


def test_a_search_gives_way_to_an_upload_and_to_a_stop_and_is_done_later(classroom, monkeypatch):
    events, may_end = queue.SimpleQueue(), threading.Event()

    def endless(slot, lab, source, report, interrupted):
        events.put("started")
        while not may_end.is_set():
            if interrupted():
                return events.put("gave way")
            time.sleep(0.001)
        return FollowUp()

    monkeypatch.setattr(Slot, "follow_up", endless)
    with grading(classroom):
        faulty = classroom.upload(classroom.students[0], HALF_RIGHT)
        assert events.get(timeout=60) == "started"
        assert classroom.run_of(faulty).report["score"] == 5
        assert classroom.wait_until(classroom.upload(classroom.students[1])).report["score"] == 10
        assert [events.get(timeout=60) for _ in range(2)] == ["gave way", "started"]
    with classroom.database.read() as session:
        assert session.scalars(select(Search.tries)).all() == [0]
    may_end.set()
    with grading(classroom):
        assert searched(classroom, faulty).score == 5


def test_a_search_that_breaks_is_given_up_and_touches_no_score(endless_classroom, monkeypatch):
    classroom, calls = endless_classroom, []

    def broken(*arguments):
        calls.append(arguments)
        raise GraderFault("The judge was stopped.")

    monkeypatch.setattr(Slot, "follow_up", broken)
    monkeypatch.setattr(search_queue, "RETRY_AFTER", timedelta())
    with grading(classroom):
        faulty = classroom.upload(classroom.students[0], HALF_RIGHT)
        report = searched(classroom, faulty)
    assert (report.score, report.suspects, len(calls)) == (5, [], search_queue.MAX_TRIES)
    assert (classroom.run_of(faulty).tries, classroom.run_of(faulty).error) == (1, None)
