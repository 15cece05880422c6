from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.course.grading.runs import add_run
from grader.db.models import Submission
from tests.support.course_lab import MARKER, SYNTAX_ERROR, WORTHS, file_scoring

COMMIT = {"commit": "a" * 40, "repository": "https://git.example.edu/ada/labs", "pull_request": 7}


def standings(course, lab):
    return [attempt["standing"] for attempt in course.grade_of(lab)["attempts"]]


def test_the_same_upload_many_times_at_once_is_one_submission(course):
    lab, content = course.assignment(max_attempts=1), file_scoring(90)
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda _: course.student.upload(lab, content), range(8)))
    assert sorted(reply.status_code for reply in replies) == [200] * 7 + [202]
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert standings(course, lab) == ["pending"]


def test_a_then_b_then_a_again_counts_a_where_the_latest_counts(course):
    lab, a = course.assignment(counts="latest"), file_scoring(70)
    ids = [course.hand_in(lab, content) for content in (a, file_scoring(100), a)]
    course.hand_in(lab, SYNTAX_ERROR)
    assert course.hand_in(lab, a) == ids[2], "an upload that used no attempt is never the latest"
    grade = course.grade_of(lab)
    assert (grade["score"], grade["counted_id"], grade["attempts_used"]) == (70, ids[2], 3)


def test_a_repeat_behind_a_queued_syntax_error_uses_no_attempt(course):
    lab, a = course.assignment(max_attempts=3), file_scoring(70)
    for content in (a, SYNTAX_ERROR, a):
        course.hand_in(lab, content, graded=False)
    course.site.grade()
    assert standings(course, lab) == ["scored", "unreadable", "duplicate"]
    assert course.grade_of(lab)["attempts_left"] == 2


def test_a_fix_counts_although_the_syntax_error_was_still_queued(course):
    lab = course.assignment(max_attempts=1, due_at="2026-03-02 23:59", closes_at="2026-03-02 23:59")
    course.hand_in(lab, SYNTAX_ERROR, at="2026-03-02T23:58Z", graded=False)
    fix = course.hand_in(lab, file_scoring(100), at="2026-03-02T23:59:30Z")
    grade = course.grade_of(lab)
    assert (grade["score"], grade["counted_id"], grade["attempts_used"]) == (100, fix, 1)


def test_a_burst_past_the_limit_gets_no_feedback_in_whatever_order_it_is_graded(course):
    lab, site = course.assignment(max_attempts=1), course.site
    course.hand_in(lab, file_scoring(70), graded=False)
    second = course.hand_in(lab, file_scoring(100), graded=False)
    held = site.claim()
    site.grade()
    early = course.student.get(f"submissions/{second}")
    assert (early["status"], early["report"], early["attempt"]["score"]) == ("running", None, None)
    site.finish(held)
    final = course.student.get(f"submissions/{second}")
    assert (final["report"], final["feedback_withheld"], final["attempt"]["standing"]) == (None, True, "over_limit")
    assert course.grade_of(lab)["score"] == 70
    assert course.student.upload(lab, file_scoring(100)).json()["code"] == "no_attempts_left"
    course.ta.put(f"assignments/{lab}/students/{course.student.id}/extension", extra_attempts=1)
    assert course.grade_of(lab)["score"] == 100


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"%PDF-1.7", "PDF"), (b"x = '\xff'\n", "UTF-8"), (b"a\0b", "binary")]
)
def test_a_file_that_is_not_python_is_refused_with_its_cause(course, content, cause):
    lab = course.assignment(max_attempts=1)
    reply = course.student.upload(lab, content)
    assert (reply.status_code, reply.json()["code"]) == (422, "unreadable_file")
    assert cause in reply.json()["detail"]
    assert course.grade_of(lab)["attempts"] == []


@pytest.mark.parametrize(("sent", "shown"), [("Sums (1).PY", "Sums (1).PY"), ("../../é\u202e.py", "é.py")])
def test_a_name_is_only_display_text_and_the_bytes_come_back_unchanged(course, sent, shown):
    lab, content = course.assignment(), b"\xef\xbb\xbf" + file_scoring(100).replace(b"\n", b"\r\n")
    id = course.student.upload(lab, content, sent).json()["id"]
    course.site.grade()
    result = course.student.get(f"submissions/{id}")
    assert (result["filename"], result["report"]["score"]) == (shown, 100)
    assert course.student.get(f"submissions/{id}/file") == content


def test_a_fault_in_the_lab_is_for_staff_and_uses_no_attempt(course):
    broken = f"""
@pytest.fixture
def data():
    raise OSError("{MARKER}")

@points(1)
def test_more(student, data):
    assert student.two(1) == 2
"""
    lab = course.assignment(max_attempts=1, lab_version_id=course.site.add_lab(extra=broken))
    id = course.hand_in(lab, file_scoring(100))
    seen = course.student.send("GET", f"submissions/{id}")
    assert (seen.json()["status"], seen.json()["report"]) == ("failed", None)
    assert MARKER not in seen.text
    assert MARKER in course.ta.get(f"submissions/{id}")["error"]
    grade = course.grade_of(lab)
    assert (grade["status"], grade["score"], grade["attempts_left"]) == ("pending", None, 1)


def test_grading_a_failed_file_later_takes_no_attempt_from_the_next(course):
    lab = course.assignment(max_attempts=1)
    failed = course.hand_in(lab, file_scoring(70), graded=False)
    course.site.fail()
    course.hand_in(lab, file_scoring(100))
    with course.site.database.write() as session:
        submission = session.get_one(Submission, failed)
        add_run(session, submission, submission.assignment.main_part)
    course.site.grade()
    assert (standings(course, lab), course.grade_of(lab)["score"]) == (["scored", "scored"], 100)


def test_thirds_add_up_to_exactly_ten(course):
    version = course.site.add_lab(worths=dict.fromkeys(list(WORTHS)[:3], 1), manifest="points = 10")
    lab = course.assignment(lab_version_id=version)
    id = course.hand_in(lab, file_scoring(100))
    assert course.student.get(f"submissions/{id}")["report"]["score"] == course.grade_of(lab)["score"] == 10
    assert course.ta.get(f"courses/{course.id}/gradebook.csv").endswith(b",10\r\n")


def test_the_hourly_limit_says_when_to_come_back(course):
    lab = course.assignment(max_per_hour=2)
    replies = [course.student.upload(lab, file_scoring(100)) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [202, 202, 429]
    assert 3000 < int(replies[2].headers["Retry-After"]) <= 3600


def test_feedback_and_grade_wait_for_release_but_a_syntax_error_does_not(course):
    lab = course.assignment(feedback="after_release")
    id, unreadable = course.hand_in(lab, file_scoring(90)), course.hand_in(lab, SYNTAX_ERROR)
    course.ta.post(f"submissions/{id}/comments", text="Look at five.")
    held, grade = course.student.get(f"submissions/{id}"), course.student.get(f"assignments/{lab}/grade")
    assert (held["status"], held["report"], held["feedback_withheld"]) == ("graded", None, True)
    assert (grade["status"], grade["score"], grade["automatic_score"]) == ("withheld", None, None)
    assert held["attempt"]["raw_score"] is held["attempt"]["counts"] is None
    assert course.student.get(f"submissions/{id}/comments") == []
    assert course.student.get(f"submissions/{unreadable}")["report"]["unreadable"]
    course.instructor.patch(f"assignments/{lab}", released=True)
    assert course.student.get(f"submissions/{id}")["report"]["score"] == 90
    assert course.student.get(f"submissions/{id}/comments")[0]["text"] == "Look at five."


def test_a_total_does_not_give_hidden_checks_away(course):
    hidden = """
from gradescope_utils.autograder_utils.decorators import visibility

@points(100)
@visibility("after_published")
def test_more(student):
    assert student.two(1) == 2
"""
    lab = course.assignment(lab_version_id=course.site.add_lab(extra=hidden))
    result = course.student.get(f"submissions/{course.hand_in(lab, file_scoring(100))}")
    assert (result["report"]["score"], result["report"]["withheld"], result["attempt"]["score"]) == (100, 1, None)
    assert course.student.get(f"assignments/{lab}/grade")["status"] == "withheld"
    assert course.grade_of(lab)["score"] == 200


def test_a_rerun_of_a_commit_changes_nothing_even_after_later_uploads(course):
    lab, a = course.assignment(counts="latest"), file_scoring(70)
    first = course.student.upload(lab, a, **COMMIT).json()
    assert course.student.upload(lab, a, commit="b" * 40).json()["id"] == first["id"]
    latest = course.hand_in(lab, file_scoring(100))
    for commit in ("A" * 40, "b" * 40):
        assert course.student.upload(lab, a, commit=commit).json()["id"] == first["id"]
    assert course.grade_of(lab)["counted_id"] == latest
    assert COMMIT.items() <= course.ta.get(f"submissions/{first['id']}").items()


def test_a_rerun_gives_a_file_that_we_failed_to_grade_another_turn(course):
    lab, content = course.assignment(), file_scoring(100)
    first = course.student.upload(lab, content, **COMMIT).json()
    course.site.fail()
    again = course.student.upload(lab, content, **COMMIT).json()
    assert (again["id"], again["received_at"], again["status"]) == (first["id"], first["received_at"], "queued")


@pytest.mark.parametrize("policy", [{"max_attempts": 3}, {"due_at": "2026-03-02", "late_percent_per_day": 100}])
def test_a_push_never_silently_costs_an_attempt_or_a_penalty(course, policy):
    lab, content = course.assignment(**policy), file_scoring(100)
    ci = course.site.person(course.student.email, "ci")
    for reply in (ci.upload(lab, content), course.student.upload(lab, content, **COMMIT)):
        assert (reply.status_code, reply.json()["code"]) == (409, "confirmation_required")
    assert course.grade_of(lab)["attempts"] == []
    stored = ci.upload(lab, content, confirm=True, **COMMIT).json()
    assert (stored["attempt"]["late_days"] > 0) == ("due_at" in policy), "lateness goes by the time of receipt"
    assert ci.upload(lab, content, **COMMIT).json()["id"] == stored["id"]


def test_an_extension_spares_a_push_the_confirmation(course):
    lab = course.assignment(due_at="2026-03-02")
    course.ta.put(f"assignments/{lab}/students/{course.student.id}/extension", until="2199-01-01")
    assert course.student.upload(lab, file_scoring(100), **COMMIT).status_code == 202


def test_requeuing_a_failure_holds_back_no_later_grade(course):
    lab = course.assignment(max_attempts=1)
    course.hand_in(lab, file_scoring(95), graded=False)
    course.site.fail()
    course.hand_in(lab, file_scoring(80))
    course.ta.post(f"courses/{course.id}/queue/requeue")
    grade = course.grade_of(lab)
    assert (grade["score"], grade["provisional"], grade["attempts_left"]) == (80, True, 0)


def test_a_file_sent_three_times_between_syntax_errors_uses_one_attempt(course):
    lab, content = course.assignment(), file_scoring(90)
    for each in [content, SYNTAX_ERROR, content, SYNTAX_ERROR, content]:
        course.hand_in(lab, each, graded=False)
    course.site.grade()
    assert standings(course, lab) == ["scored", "unreadable", "duplicate", "unreadable", "duplicate"]
    assert course.grade_of(lab)["attempts_used"] == 1
