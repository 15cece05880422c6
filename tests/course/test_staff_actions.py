"""What staff do to one student's grade: each is logged with its effect, and a doubtful one is questioned."""

from datetime import timedelta

import pytest

from grader.course.grading import outages
from grader.db.types import utcnow
from tests.support.course_lab import file_scoring
from tests.support.pages import Browser, Reader, words
from tests.support.questions import questions_assignment, right_answers

pytestmark = pytest.mark.slow


def logged(course, lab):
    return [(e["action"], e["before"], e["after"]) for e in reversed(course.audit(assignment=lab)) if e["student"]]


def upload_for_student(course, lab, content, **form):
    path = f"assignments/{lab}/students/{course.student.id}/submissions"
    return course.ta.call("POST", path, files={"file": ("sums.py", content)}, data=form)["id"]


def test_an_upload_by_staff_and_a_comment_are_logged_with_the_grades(course):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(70))
    id = upload_for_student(course, lab, file_scoring(95))
    course.site.grade()
    course.ta.post(f"submissions/{id}/comments", text="Better")
    assert logged(course, lab) == [("upload", "70", "70"), ("upload", "70", "95"), ("comment", "95", "95")]
    assert {entry["actor"]["id"] for entry in course.audit(assignment=lab)} == {course.ta.id}


@pytest.mark.parametrize("one_by_one", [True, False])
def test_a_requeue_is_logged_with_the_grade_that_it_leads_to(course, one_by_one):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(70))
    course.hand_in(lab, file_scoring(100), graded=False)
    course.site.fail()
    (run,) = course.ta.get(f"courses/{course.id}/queue")["failed"]["runs"]
    course.ta.post(f"runs/{run['id']}/requeue" if one_by_one else f"courses/{course.id}/queue/requeue")
    course.site.grade()
    assert logged(course, lab)[-1] == ("requeue", "70", "100")


def test_a_changed_extension_is_logged_with_the_earlier_time(course):
    lab = course.assignment(due_at="2026-03-02 17:00", late_percent_per_day=10)
    course.hand_in(lab, file_scoring(100), at="2026-03-04T12:00Z")
    for until in ("2026-03-03 17:00", "2026-03-05 17:00"):
        course.ta.put(f"assignments/{lab}/students/{course.student.id}/extension", until=until)
    assert logged(course, lab) == [("extension", "80", "90"), ("extension", "90", "100")]
    assert course.audit()[0]["detail"] == "until Tue 03 Mar 2026, 17:00 UTC → until Thu 05 Mar 2026, 17:00 UTC"


@pytest.mark.parametrize("other_late_file_first", [False, True])
def test_a_late_file_counts_as_on_time_once_staff_upload_it_so(course, other_late_file_first):
    lab, file = (
        course.assignment(due_at="2026-03-02 17:00", late_percent_per_day=10, counts="latest"),
        file_scoring(100),
    )
    if other_late_file_first:
        course.hand_in(lab, file_scoring(70), at="2026-03-03T12:00Z")
    course.hand_in(lab, file, at="2026-03-04T12:00Z")
    id = upload_for_student(course, lab, file, received_at="2026-03-02 16:00")
    assert course.grade_of(lab)["score"] == 80
    course.site.grade()
    assert [course.grade_of(lab)[key] for key in ("score", "counted_id")] == [100, id]
    assert upload_for_student(course, lab, file, received_at="2026-03-02 16:00") == id
    course.hand_in(lab, file_scoring(70), at="2026-03-04T13:00Z")
    assert course.grade_of(lab)["score"] == 56


DOUBTFUL = [
    ("override", {"score": "950", "reason": "A slip"}, False, "950 is above the maximum of 100"),
    ("override", {"score": "50", "reason": "In person"}, True, "this student is excused"),
    ("extension", {"until": "2031-03-01"}, False, "is not after the class's deadline"),
]


@pytest.mark.parametrize("by_page", [False, True])
@pytest.mark.parametrize(("action", "typed", "excused", "doubt"), DOUBTFUL)
def test_a_doubtful_adjustment_is_saved_only_once_confirmed(course, action, typed, excused, doubt, by_page):
    lab = course.assignment(due_at="2031-03-14")
    path = f"{course.page_of(lab)}/students/{course.student.id}"
    if excused:
        course.ta.put(f"/api/v1{path}/excusal")
    before, tab = course.grade_of(lab), Browser(course.site, course.ta)
    form = tab.form(path, f"{path}/{action}")

    def send(**more):
        if by_page:
            return tab.post(f"{path}/{action}", form | typed | more)
        return course.ta.send("PUT", f"/api/v1{path}/{action}", json=typed | more)

    reply = send()
    assert (reply.status_code, course.grade_of(lab)) == (409, before)
    assert doubt in words(reply)
    assert (reply.text.count('name="confirm"') == 1) if by_page else reply.json()["code"] == "confirmation_required"
    assert send(confirm="true").status_code in (200, 303)
    assert course.grade_of(lab) != before


def test_staff_trials_stop_neither_a_change_of_lab_nor_deleting(course):
    lab, paper, file = course.assignment(), questions_assignment(course), file_scoring(100)
    trial = course.hand_in(lab, file, by=course.instructor)
    course.ta.post(f"submissions/{trial}/comments", text="Fine")
    course.site.person(course.ta.email, "ci").upload(lab, file_scoring(70), commit="abcdef1")
    course.instructor.post(f"assignments/{lab}/regrades")
    course.ta.post(f"assignments/{paper}/answers", answers=right_answers(course.ta, paper))

    course.instructor.patch(f"assignments/{lab}", lab_version_id=course.site.add_lab(adds_two=["five"]))
    again = course.hand_in(lab, file, by=course.instructor)
    assert course.instructor.get(f"submissions/{again}")["report"]["score"] == 95
    for id in (lab, paper):
        course.instructor.call("DELETE", f"assignments/{id}")
    assert course.instructor.get(f"courses/{course.id}/assignments") == []


def test_a_students_work_stays_work_when_they_join_the_staff(course):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(100))
    course.instructor.patch(f"courses/{course.id}/members/{course.student.id}", role="ta")
    assert course.instructor.send("DELETE", f"assignments/{lab}").json()["code"] == "has_work"


@pytest.mark.parametrize(("minutes_ago", "closed"), [(5, False), (35, True)])
def test_the_course_page_says_closed_only_after_the_grace(course, minutes_ago, closed):
    lab = course.assignment(closes_at=(utcnow() - timedelta(minutes=minutes_ago)).isoformat(), grace_minutes=30)
    assert ("Closed" in Reader(course.site, course.student).read(f"/courses/{course.id}")) == closed
    assert course.student.upload(lab, file_scoring(100)).is_success != closed


def test_staff_and_waiting_students_are_told_of_an_outage(course):
    id = course.hand_in(course.assignment(), file_scoring(100), graded=False)
    staff, student = Reader(course.site, course.ta), Reader(course.site, course.student)

    def report(worker, trouble):
        with course.site.database.write() as session:
            outages.report_status(session, worker, trouble)

    report("one", "/secret/path is gone")
    assert "The sandbox does not work: /secret/path is gone" in staff.read(f"/courses/{course.id}/queue")
    waiting = student.read(f"/submissions/{id}")
    assert (outages.FOR_STUDENTS in waiting, "/secret/path" in waiting) == (True, False)
    assert course.student.get(f"submissions/{id}")["outage"] == outages.FOR_STUDENTS
    report("another", None)
    assert (
        course.student.get(f"submissions/{id}")["outage"]
        is course.ta.get(f"courses/{course.id}/queue")["outage"]
        is None
    )


def test_a_waiting_upload_by_staff_holds_back_no_grade(course):
    lab = course.assignment(max_attempts=1)
    course.hand_in(lab, file_scoring(80))
    upload_for_student(course, lab, file_scoring(95), received_at="2020-03-01 12:00")
    assert logged(course, lab) == [("upload", "80", "80")]


def test_an_earlier_time_replaces_the_late_copy_even_if_the_file_was_also_in_on_time(course):
    lab = course.assignment(due_at="2020-03-02 17:00", late_percent_per_day=50, counts="latest")
    content = file_scoring(100)
    first = course.hand_in(lab, content, at="2020-03-01T10:00Z")
    course.hand_in(lab, file_scoring(70), at="2020-03-02T10:00Z")
    course.hand_in(lab, content, at="2020-03-03T10:00Z")
    for _ in range(2):
        assert upload_for_student(course, lab, content, received_at="2020-03-01 12:00") == first
    assert logged(course, lab) == [("upload", "50", "100")]
