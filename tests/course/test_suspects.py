"""The stored search, and who sees what it found. Here the test is the worker, and says what was found."""

from datetime import timedelta

import pytest
from sqlalchemy import delete, select, update

from grader.course.grading.searches import MAX_AGE, stored_report
from grader.db.models import Run, Search
from grader.db.types import utcnow
from grader.judge.report import Diagnosis, FollowUp, Suspect
from grader.workers.search_queue import MAX_TRIES, SearchQueue
from tests.support.course_lab import SYNTAX_ERROR, file_scoring
from tests.support.pages import Browser, Reader

pytestmark = pytest.mark.slow

SUSPECT = Suspect("sums.py", 2, "A small <b>change</b> here makes the check pass.")


@pytest.fixture
def queue(site):
    with site.database.write() as session:
        session.execute(delete(Search))
    return SearchQueue(site.database)


def finish(queue):
    claim = queue.claim()
    failed = [check.id for check in claim.report.checks() if not check.passed]
    queue.finish(claim, FollowUp([SUSPECT], [Diagnosis("slip", "mistake", "A constant is off by one.", failed)]))
    return claim


def change(site, **values):
    with site.database.write() as session:
        session.execute(update(Search).values(**values))


def stored(site, query):
    with site.database.read() as session:
        return session.scalars(query).all()


def test_what_is_found_joins_the_report_and_the_run_stays_as_it_was(site, course, queue):
    id = course.hand_in(course.assignment(), file_scoring(30))
    reader, asks = Reader(site, course.student), {"wait": 0, "until": "suspects"}
    before, reports = course.student.get(f"submissions/{id}", **asks), stored(site, select(Run.report))
    assert (before["report"]["score"], before["report"]["suspects"], before["suspects_pending"]) == (30, [], True)
    assert reader.get(f"/submissions/{id}", params=asks).status_code == 204

    finish(queue)
    after = course.student.get(f"submissions/{id}", wait=60, until="suspects")
    assert (after["report"]["suspects"], after["suspects_pending"]) == ([vars(SUSPECT)], False)
    assert after["report"]["diagnoses"][-1]["id"] == "slip"
    assert (after["report"]["sections"], after["attempt"]) == (before["report"]["sections"], before["attempt"])
    assert stored(site, select(Run.report)) == reports
    assert f"Go to line 2 {SUSPECT.message}" in reader.read(f"/submissions/{id}?until=suspects")
    assert queue.claim() is None


def test_a_search_that_finds_nothing_leaves_the_page_alone(site, course, queue):
    id = course.hand_in(course.assignment(), file_scoring(30))
    queue.finish(queue.claim(), FollowUp())
    reply = Reader(site, course.student).get(f"/submissions/{id}?until=suspects")
    assert (reply.status_code, reply.text) == (200, "")


def test_only_a_live_upload_that_failed_a_check_is_searched(site, course, queue):
    lab, exam = course.assignment(), course.assignment(suspects=False)
    for assignment, file in [(lab, file_scoring(100)), (lab, SYNTAX_ERROR), (exam, file_scoring(30))]:
        assert not course.student.get(f"submissions/{course.hand_in(assignment, file)}")["suspects_pending"]
    assert not stored(site, select(Search.id))
    course.hand_in(lab, file_scoring(30))
    live = stored(site, select(Search.id))
    course.instructor.post(f"assignments/{lab}/regrades")
    site.grade()
    assert len(live) == 1
    assert stored(site, select(Search.id)) == live


def test_runs_go_first_then_the_newest_upload_whose_feedback_is_shown(site, course, queue):
    lab, held = course.assignment(), course.assignment(feedback="after_release")
    older, newer = (course.hand_in(lab, file_scoring(30), by=course.member()) for _ in range(2))
    unseen = course.hand_in(held, file_scoring(30))
    course.hand_in(lab, file_scoring(100), graded=False)
    assert queue.claim() is None
    site.grade()
    assert queue.claim(not_of=[site.lab_version]) is None
    assert [queue.claim().submission_id for _ in range(3)] == [newer, older, unseen]
    assert queue.claim() is None


@pytest.mark.parametrize("why", ["superseded", "too old", "turned off", "archived"])
def test_a_pointless_search_is_dropped(site, course, queue, why):
    lab = course.assignment()
    id = course.hand_in(lab, file_scoring(30))
    match why:
        case "superseded":
            course.hand_in(lab, file_scoring(100))
        case "too old":
            change(site, queued_at=utcnow() - MAX_AGE)
        case "turned off":
            course.instructor.patch(f"assignments/{lab}", suspects=False)
        case "archived":
            course.instructor.post(f"courses/{course.id}/archive")
    assert (queue.claim(), stored(site, select(Search.id))) == (None, [])
    assert not course.student.get(f"submissions/{id}")["suspects_pending"]


def test_giving_way_uses_no_try_and_a_dead_worker_does(site, course, queue):
    id = course.hand_in(course.assignment(), file_scoring(30))
    for _ in range(MAX_TRIES + 1):
        queue.hand_back(queue.claim())
    claims = []
    for _ in range(MAX_TRIES):
        claims.append(queue.claim())
        assert queue.claim() is None
        change(site, due_at=utcnow() - timedelta(seconds=1))
    queue.finish(claims[0], FollowUp([SUSPECT]))  # Its lease has gone to another.
    assert (queue.claim(), stored(site, select(Search.id))) == (None, [])
    assert course.student.get(f"submissions/{id}")["report"]["suspects"] == []


def test_held_back_feedback_gives_no_sign_of_a_search(site, course, queue):
    lab, reader = course.assignment(feedback="after_release"), Reader(site, course.student)
    id = course.hand_in(lab, file_scoring(30))
    for step in (lambda: None, lambda: finish(queue)):
        step()
        seen = course.student.get(f"submissions/{id}", wait=60, until="suspects")
        reply = reader.get(f"/submissions/{id}?until=suspects")
        assert (seen["report"], seen["suspects_pending"], reply.status_code, reply.text) == (None, False, 200, "")
    course.instructor.patch(f"assignments/{lab}", released=True)
    assert course.student.get(f"submissions/{id}")["report"]["suspects"] == [vars(SUSPECT)]
    assert course.member().send("GET", f"submissions/{id}?until=suspects").status_code == 404


def test_turning_suspects_off_hides_those_already_found_from_students(site, course, queue):
    lab = course.assignment()
    id = course.hand_in(lab, file_scoring(30))
    plain = course.student.get(f"submissions/{id}")["report"]
    finish(queue)
    browser, settings = Browser(site, course.instructor), f"{course.page_of(lab)}/settings"
    form = browser.form(settings)
    assert form["suspects"] == "true"
    assert browser.post(settings, form | {"suspects": "false"}).status_code == 303

    assert course.student.get(f"submissions/{id}")["report"] == plain
    page = Reader(site, course.student).read(f"/submissions/{id}")
    assert not [text for text in ("A small", "off by one", "probably") if text in page]
    assert course.ta.get(f"submissions/{id}")["report"]["suspects"] == [vars(SUSPECT)]
    assert "suspects: True → False" in str(course.audit())
    assert course.student.get(f"assignments/{lab}")["suspects"] is False


def test_a_staff_trial_goes_with_its_search(site, course, queue):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(30), by=course.instructor)
    claim = queue.claim()
    course.instructor.call("DELETE", f"assignments/{lab}")
    queue.finish(claim, FollowUp([SUSPECT]))
    assert not stored(site, select(Search.id))


def test_statistics_count_a_named_cause_apart_from_a_located_fault(site, course, queue):
    lab, students = course.assignment(), [course.member() for _ in range(3)]
    for student in students:
        course.hand_in(lab, file_scoring(30), by=student)
    with site.database.write() as session:
        for run in session.scalars(select(Run).where(Run.id.in_(select(Search.id)))):
            failed = [check["id"] for check in run.report["sections"][0]["checks"] if check["outcome"] != "passed"]
            located = Diagnosis("seventy-wrong", "mistake", "The fault is in seventy.", failed, named=False)
            run.report, run.diagnosis_ids = run.report | {"diagnoses": [vars(located)]}, [located.id]
    finish(queue)
    queue.finish(queue.claim(), FollowUp())
    found = course.ta.get(f"assignments/{lab}/statistics")["diagnoses"]
    assert [(each["id"], each["named"], each["user_ids"]) for each in found] == [
        ("seventy-wrong", False, [students[0].id, students[1].id]),
        ("slip", True, [students[2].id]),
    ]
    reader = Reader(site, course.ta)
    results, groups = (reader.read(f"{course.page_of(lab)}/{page}") for page in ("statistics", "mistakes"))
    assert "off by one. 1 student No cause named, only the function: 2 students The fault is in seventy." in results
    assert groups.index("off by one") < groups.index("No cause named") < groups.index("The fault is in seventy.")


def test_a_report_from_before_the_distinction_is_read_by_its_ids():
    old = [{"id": id, "kind": "mistake", "message": ""} for id in ("fit-wrong", "no_intercept")]
    assert [each.named for each in stored_report({"lab": "lab", "diagnoses": old}, None).diagnoses] == [False, True]
