from datetime import UTC, datetime, timedelta

import pytest

from tests.support.course_lab import WORTHS, file_scoring
from tests.support.pages import Browser, forms, words
from tests.support.questions import questions_assignment, right_answers
from tests.support.teams import set_team

pytestmark = pytest.mark.slow


def days_ago(days):
    """A little less, so that an upload now is `days` late."""
    return (datetime.now(UTC) - timedelta(days, hours=-6)).isoformat()


def two_assignments(course, budget=3, **first):
    """An upload now is 3 days late for the first, and 2 for the second. They are made in the other order."""
    course.instructor.patch(f"courses/{course.id}", late_day_budget=budget)
    second = course.assignment(title="Second", due_at=days_ago(2), late_percent_per_day=10)
    return course.assignment(due_at=days_ago(3), late_percent_per_day=10, **first), second


def balance(course, student=None):
    found = (student or course.student).get(f"courses/{course.id}/late-days")
    return found["left"], [(use["days"], use["held"]) for use in found["uses"]]


def last_moves(course, count):
    found = [(e["assignment_id"], e["before"], e["after"]) for e in course.audit() if e["before"] != e["after"]]
    return sorted(found[:count])


def test_days_are_spent_in_order_of_due_time_and_every_grade_that_moves_is_logged(course):
    first, second = two_assignments(course, late_day_cap=2)
    for lab in (second, first):
        course.hand_in(lab, file_scoring(100))
    assert [course.grade_of(lab)["score"] for lab in (first, second)] == [90, 90]
    assert balance(course) == (0, [(2, False), (1, False)])
    student = f"assignments/{first}/students/{course.student.id}"
    course.ta.put(f"{student}/excusal", excused=True)
    assert last_moves(course, 2) == sorted([(first, "90", "excused"), (second, "90", "100")])
    course.ta.put(f"{student}/excusal", excused=False)
    course.ta.put(f"courses/{course.id}/late-days/students/{course.student.id}", extra_days=2, reason="Ill")
    assert (last_moves(course, 1), balance(course)[0]) == ([(second, "90", "100")], 1)
    assert course.ta.get(f"courses/{course.id}/late-days.csv").decode().splitlines()[1].endswith(",5,2,1,2,2")
    course.instructor.patch(f"courses/{course.id}", late_day_budget=None)
    assert last_moves(course, 2) == sorted([(first, "90", "70"), (second, "100", "80")])


def test_the_cost_comes_first_on_the_page_in_the_api_and_in_ci(course):
    first, second = two_assignments(course)
    tab, page = Browser(course.site, course.student), course.page_of(first)
    old_form = tab.form(page, f"{page}/submissions")
    course.hand_in(second, file_scoring(100))
    cost = (
        "Handing in now is 3 days late. If it counts, it spends 3 late days, which leaves you 0."
        " That takes late days back from Second, where you then get the late penalty."
    )
    assert course.student.get(f"assignments/{first}/upload-preview")["cost"] == cost
    assert cost in course.student.upload(first, file_scoring(100), commit="abcdef1").json()["detail"]
    refused = tab.post(f"{page}/submissions", old_form, file_scoring(100))
    assert (refused.status_code, cost in words(refused), course.grade_of(first)["attempts"]) == (409, True, [])
    ticked = forms(refused)[f"{page}/submissions"] | {"accepted_days": "3 from 1"}
    assert tab.post(f"{page}/submissions", ticked, file_scoring(100)).is_redirect
    assert balance(course) == (0, [(3, True)])
    assert course.grade_of(second)["provisional"]
    course.site.grade()
    assert [course.grade_of(lab)["score"] for lab in (first, second)] == [100, 80]


def test_an_upload_that_does_not_help_spends_none_and_a_withheld_score_does_not_show_in_the_balance(course):
    first, _ = two_assignments(course, feedback="after_release")
    course.hand_in(first, file_scoring(80), at=days_ago(5))
    course.hand_in(first, file_scoring(70))
    assert balance(course) == (0, [(3, True)])
    course.instructor.patch(f"assignments/{first}", released=True)
    assert balance(course) == (3, [])


def test_each_teammate_spends_their_own(course):
    (first, _), bo = two_assignments(course, budget=1, team_size=2), course.member()
    set_team(course, first, course.student, bo)
    course.ta.put(f"courses/{course.id}/late-days/students/{bo.id}", extra_days=4)
    assert "each one's own deadline and late days" in bo.get(f"assignments/{first}/upload-preview")["cost"]
    course.hand_in(first, file_scoring(100), by=bo)
    assert [course.grade_of(first, each)["score"] for each in (course.student, bo)] == [80, 100]
    assert [balance(course, each)[0] for each in (course.student, bo)] == [0, 2]


def test_a_new_course_that_is_a_copy_has_the_budget_and_the_caps(course):
    first, _ = two_assignments(course, late_day_cap=1, team_size=3)
    new = {"id": f"{course.id}-next", "title": "Next", "timezone": "UTC"}
    course.instructor.post(f"courses/{course.id}/copy", new_course=new, new_start="2150-01-01")
    assert course.instructor.get(f"courses/{new['id']}")["late_day_budget"] == 3
    copy = course.instructor.get(f"courses/{new['id']}/assignments/{first}")
    assert (copy["late_day_cap"], copy["team_size"]) == (1, 3)


def test_an_upload_that_is_free_for_one_member_asks_before_it_lowers_anothers_grade(course):
    (first, _), bo = two_assignments(course, budget=0, team_size=2, counts="latest"), course.member()
    set_team(course, first, course.student, bo)
    course.hand_in(first, file_scoring(100), at=days_ago(5))
    course.ta.put(f"assignments/{first}/students/{bo.id}/extension", until="2150-01-01")
    tab, page = Browser(course.site, bo), course.page_of(first)
    reply = tab.post(f"{page}/submissions", tab.form(page, f"{page}/submissions"), file_scoring(100))
    assert (reply.status_code, "For one of them at least, that may lower a grade." in words(reply)) == (409, True)


def test_written_answers_hold_their_days_until_they_are_marked(course):
    course.instructor.patch(f"courses/{course.id}", late_day_budget=3)
    essay = questions_assignment(course, due_at=days_ago(2), late_percent_per_day=10)
    tab, page = Browser(course.site, course.student), f"{course.page_of(essay)}/questions"
    assert tab.post(page, tab.form(page) | right_answers(course.student, essay) | {"hand_in": "true"}).is_redirect
    assert balance(course) == (1, [(2, True)])


def test_one_assignments_results_know_what_the_earlier_ones_spent(course):
    (first, second), bo = two_assignments(course), course.member()
    for lab, student in [(first, course.student), (second, course.student), (second, bo)]:
        course.hand_in(lab, file_scoring(100), by=student)
    students = course.ta.get(f"assignments/{second}/statistics")["students"]
    assert {each["user_id"]: each["score"] for each in students} == {course.student.id: 80, bo.id: 100}


def test_a_regrades_preview_lists_the_grade_that_it_moves_on_another_assignment(course):
    first, second = two_assignments(course)
    course.hand_in(first, file_scoring(100), at=days_ago(5))
    for lab, score in [(first, 95), (second, 100)]:
        course.hand_in(lab, file_scoring(score))
    version = course.site.add_lab(adds_two=[name for name, worth in WORTHS.items() if worth == 5][:1])
    regrade = course.instructor.post(f"assignments/{first}/regrades", lab_version_id=version)["id"]
    course.site.grade()
    (moved,) = course.ta.get(f"regrades/{regrade}")["other_changes"]
    assert (moved["assignment"], moved["grade_now"], moved["grade_if_applied"]) == (second, 100, 80)
    assert "their grade on Second" in words(Browser(course.site, course.ta).send("GET", f"/regrades/{regrade}"))
    course.instructor.post(f"regrades/{regrade}/decision", action="apply")
    assert last_moves(course, 1) == [(second, "100", "80")]
