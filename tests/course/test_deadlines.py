import csv
import io

import pytest

from grader.course.errors import Conflict
from tests.support.course import Course
from tests.support.course_lab import file_scoring


def test_half_past_eleven_in_los_angeles_is_on_time(site):
    course = Course(site, "America/Los_Angeles")
    lab = course.assignment(due_at="2026-03-02 23:59", late_percent_per_day=10)
    course.hand_in(lab, file_scoring(100), at="2026-03-03T07:30Z")
    grade = course.grade_of(lab)
    assert (grade["score"], grade["attempts"][0]["late_days"]) == (100, 0)


def test_a_late_day_follows_the_clocks_when_they_go_back(site):
    course = Course(site, "America/New_York")
    lab = course.assignment(due_at="2025-11-01 20:00", late_percent_per_day=10)
    course.hand_in(lab, file_scoring(100), at="2025-11-02T19:30-05:00")
    grade = course.grade_of(lab)
    assert (grade["score"], grade["attempts"][0]["late_days"]) == (90, 1)


def test_moving_the_deadline_lifts_the_penalty_with_no_regrade(course):
    lab = course.assignment(due_at="2026-03-02", late_percent_per_day=10)
    course.hand_in(lab, file_scoring(100), at="2026-03-04T12:00Z")
    assert course.grade_of(lab)["score"] == 80
    course.instructor.patch(f"assignments/{lab}", due_at="2026-03-05")
    assert course.site.claim() is None
    assert course.grade_of(lab)["score"] == 100
    (entry,) = course.audit(user_id=course.student.id, assignment=lab)
    assert (entry["before"], entry["after"], entry["actor"]["id"]) == ("80", "100", course.instructor.id)


def test_the_later_of_an_extension_and_the_class_deadline_holds(course):
    lab = course.assignment(due_at="2026-03-15", closes_at="2026-03-16", late_percent_per_day=10)
    extended = course.ta.put(f"assignments/{lab}/students/{course.student.id}/extension", until="2026-03-18")
    assert extended["due_at"] == extended["closes_at"] == "2026-03-18T23:59:59Z"
    course.instructor.patch(f"assignments/{lab}", due_at="2026-03-19", closes_at="2026-03-19")
    course.hand_in(lab, file_scoring(100), at="2026-03-19T12:00Z")
    grade = course.grade_of(lab)
    assert (grade["due_at"], grade["score"]) == ("2026-03-19T23:59:59Z", 100)


def test_on_time_beats_better_but_late_everywhere(course):
    lab = course.assignment(due_at="2026-03-02", late_percent_per_day=20)
    on_time = course.hand_in(lab, file_scoring(90), at="2026-03-02T12:00Z")
    late = course.hand_in(lab, file_scoring(95), at="2026-03-03T12:00Z")

    own = course.student.get(f"assignments/{lab}/grade")
    assert (own["score"], own["counted_id"]) == (90, on_time)
    arithmetic = course.student.get(f"submissions/{late}")["attempt"]
    assert [arithmetic[key] for key in ("raw_score", "penalty_percent", "score", "counts")] == [95, 20, 76, False]
    cell = course.ta.get(f"courses/{course.id}/gradebook")["students"][0]["grades"][lab]
    assert (cell["score"], cell["submission_id"]) == (90, on_time)
    assert course.ta.get(f"assignments/{lab}/statistics")["students"][0]["submission_id"] == on_time
    (row,) = csv.DictReader(io.StringIO(course.ta.get(f"courses/{course.id}/gradebook.csv").decode()))
    assert row["Sums"] == "90"


def test_work_is_taken_only_between_opening_and_closing(course):
    lab = course.assignment(opens_at="2026-03-01", closes_at="2026-03-02", grace_minutes=5)
    for at, code in [("2026-02-28T23:59Z", "not_open"), ("2026-03-03T00:05:01Z", "closed")]:
        with pytest.raises(Conflict) as refusal:
            course.hand_in(lab, file_scoring(100), at=at)
        assert refusal.value.code == code
    content = file_scoring(100)
    stored = course.hand_in(lab, content, at="2026-03-03T00:04Z")
    assert course.student.upload(lab, content).json()["id"] == stored, "a retry after closing still gets its receipt"


def test_the_handout_waits_for_the_opening(course):
    lab = course.assignment(opens_at="2199-01-01")
    for part in ("handout", "starter"):
        assert course.student.send("GET", f"assignments/{lab}/{part}").json()["code"] == "not_open"
    assert course.ta.get(f"assignments/{lab}/handout") == b"Add $1$.\n"


def test_times_out_of_order_change_nothing(course):
    lab = course.assignment(due_at="2026-03-02")
    reply = course.instructor.send("PATCH", f"assignments/{lab}", json={"closes_at": "2026-03-01", "title": "New"})
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_time")
    assert course.instructor.get(f"assignments/{lab}")["title"] == "Sums"


def test_staff_upload_is_past_every_limit_and_late_by_the_time_given(course):
    lab = course.assignment(due_at="2026-03-02", closes_at="2026-03-09", late_percent_per_day=10, max_attempts=1)
    course.hand_in(lab, file_scoring(70), at="2026-03-01T12:00Z")
    path = f"assignments/{lab}/students/{course.student.id}/submissions"
    course.ta.call("POST", path, files={"file": file_scoring(100)}, data={"received_at": "3 March 2026 9am"})
    course.site.grade()
    grade = course.grade_of(lab)
    assert (grade["score"], grade["attempts_used"]) == (90, 1)
    assert course.audit(user_id=course.student.id)[0]["action"] == "upload"
