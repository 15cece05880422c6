from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from grader.course.grading import regrades
from tests.support import wait_for
from tests.support.course_lab import WORTHS, file_scoring
from tests.support.pages import Browser, Reader, words

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def second_version(site):
    """Under it, 95 (five is wrong) becomes 100, and 100 becomes 95."""
    return site.add_lab(adds_two=["five"])


def start(course, lab, version):
    return course.instructor.post(f"assignments/{lab}/regrades", lab_version_id=version)["id"]


def decide(course, regrade, action):
    course.instructor.post(f"regrades/{regrade}/decision", action=action)


@pytest.mark.parametrize(
    ("action", "scores"), [("apply", [100, 95]), ("apply_gains", [100, 100]), ("discard", [95, 100])]
)
def test_a_preview_changes_nothing_until_it_is_decided(course, second_version, action, scores):
    lab, students = course.assignment(), [course.student, course.member()]
    ids = [course.hand_in(lab, file_scoring(score), by=by) for score, by in zip([95, 100], students, strict=True)]
    regrade = start(course, lab, second_version)
    course.site.grade(1)
    assert [course.ta.get(f"regrades/{regrade}")[key] for key in ("finished", "total")] == [1, 2]
    course.site.grade()
    changes = {change["user_id"]: change for change in course.ta.get(f"regrades/{regrade}")["changes"]}
    assert [[changes[s.id][key] for key in ("before", "after", "checks_gained", "checks_lost")] for s in students] == [
        [95, 100, ["Check five"], []],
        [100, 95, [], ["Check five"]],
    ]
    assert [course.grade_of(lab, student)["score"] for student in students] == [95, 100]

    decide(course, regrade, action)
    assert [course.grade_of(lab, student)["score"] for student in students] == scores
    assert [course.ta.get(f"submissions/{id}")["report"]["score"] for id in ids] == scores
    pinned = course.ta.get(f"assignments/{lab}")["lab_version"]["id"]
    assert (pinned == second_version) == (action != "discard")
    logged = [entry for entry in course.audit(assignment=lab) if entry["student"]]
    assert len(logged) == {"apply": 2, "apply_gains": 1, "discard": 0}[action]
    again = course.instructor.send("POST", f"regrades/{regrade}/decision", json={"action": "apply"})
    assert again.json()["code"] == "regrade_decided"


def test_an_upload_made_since_the_preview_is_covered_and_logged(course, second_version):
    lab = course.assignment()
    regrade = start(course, lab, second_version)
    course.hand_in(lab, file_scoring(95), graded=False)
    course.site.grade(1)
    decide(course, regrade, "apply")
    assert course.grade_of(lab)["score"] == 95
    course.site.grade()
    assert course.grade_of(lab)["score"] == 100
    entry = course.audit(user_id=course.student.id)[0]
    assert (entry["action"], entry["before"], entry["after"]) == ("regrade", "95", "100")


def test_an_override_made_while_a_regrade_runs_stands(course, second_version):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(70))
    regrade = start(course, lab, second_version)
    running = course.site.claim()
    course.ta.put(f"assignments/{lab}/students/{course.student.id}/override", score=85, reason="Sound on paper")
    course.site.finish(running)
    decide(course, regrade, "apply")
    grade = course.student.get(f"assignments/{lab}/grade")
    assert (grade["score"], grade["automatic_score"], grade["override"]["reason"]) == (85, 75, "Sound on paper")
    assert grade["override"]["by"].lower() in course.ta.email
    assert grade["override"]["at"]


def test_a_regrade_while_the_sandbox_is_down_leaves_the_score(course, second_version):
    lab = course.assignment()
    id = course.hand_in(lab, file_scoring(92))
    regrade = start(course, lab, second_version)
    course.site.fail()
    decide(course, regrade, "apply")
    (failed,) = course.ta.get(f"regrades/{regrade}")["failed"]
    assert (failed["submission_id"], failed["error"]) == (id, "The sandbox is down.")
    assert course.grade_of(lab)["score"] == course.student.get(f"submissions/{id}")["report"]["score"] == 92


def test_gains_go_by_share_when_the_maximum_changes(course):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(90))
    regrade = start(course, lab, course.site.add_lab(worths={"seventy": 100, "five": 100}))
    course.site.grade()
    assert not course.ta.get(f"regrades/{regrade}")["changes"][0]["gains"]
    decide(course, regrade, "apply_gains")
    assert [course.grade_of(lab)[key] for key in ("score", "max_score")] == [180, 200]


def test_discarding_cancels_what_is_queued(course, second_version):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(95))
    regrade = start(course, lab, second_version)
    assert course.instructor.send("POST", f"assignments/{lab}/regrades", json={}).json()["code"] == "regrade_open"
    decide(course, regrade, "discard")
    assert course.site.claim() is None


def test_an_assignment_with_work_keeps_its_version(course, second_version):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(95))
    for method, json in [("PATCH", {"lab_version_id": second_version}), ("DELETE", None)]:
        assert course.instructor.send(method, f"assignments/{lab}", json=json).json()["code"] == "has_work"


def test_voiding_and_reweighting_need_no_run(course):
    lab = course.assignment()
    id = course.hand_in(lab, file_scoring(80))
    ids = {check["title"]: check["id"] for check in course.ta.get(f"assignments/{lab}/checks")}
    course.instructor.patch(f"assignments/{lab}/checks", points={ids["Check twenty"]: 0, ids["Check two"]: 2.5})
    for view in (course.grade_of(lab), course.student.get(f"submissions/{id}")["report"]):
        assert (view["score"], view["max_score"]) == (80.5, 80.5)
    course.instructor.patch(f"assignments/{lab}", points=10)
    course.instructor.patch(f"assignments/{lab}/checks", points=dict.fromkeys(ids.values()))
    assert course.grade_of(lab)["score"] == 8
    all_void = {"points": dict.fromkeys(ids.values(), 0)}
    assert course.instructor.send("PATCH", f"assignments/{lab}/checks", json=all_void).status_code == 422


@pytest.mark.parametrize(("worth", "overrides"), [(80, [95, 60]), (50, [76, 60])])
def test_an_override_keeps_its_number_unless_the_new_maximum_is_below_it(course, worth, overrides):
    lab, students = course.assignment(), [course.student, course.member()]
    for student, score in zip(students, [95, 60], strict=True):
        course.ta.put(f"assignments/{lab}/students/{student.id}/override", score=score, reason="By hand")
    course.hand_in(lab, file_scoring(70))
    regrade = start(course, lab, course.site.add_lab(worths=WORTHS | {"seventy": worth}))
    course.site.grade()
    decide(course, regrade, "apply")
    assert [course.grade_of(lab, student)["score"] for student in students] == overrides


def fail_upload(course, lab, score, **more):
    id = course.hand_in(lab, file_scoring(score), graded=False, **more)
    course.site.fail()
    return id


def failed_runs(course):
    return course.ta.get(f"courses/{course.id}/queue")["failed"]["runs"]


def previewed(course, regrade):
    """Each listed student's grade now, if applied, and if only the gains are."""
    changes = course.ta.get(f"regrades/{regrade}")["changes"]
    return {c["user_id"]: [c[f"grade_{key}"] for key in ("now", "if_applied", "if_gains_applied")] for c in changes}


@pytest.mark.parametrize("requeued", ["before the preview", "during the preview", "never"])
def test_a_failed_upload_gets_the_regrades_score_whenever_it_is_requeued(course, second_version, requeued):
    lab = course.assignment()
    id = fail_upload(course, lab, 100)
    if requeued == "before the preview":
        course.ta.post(f"courses/{course.id}/queue/requeue")
    regrade = start(course, lab, second_version)
    course.site.grade()
    if requeued == "during the preview":
        course.ta.post(f"courses/{course.id}/queue/requeue")
        course.site.grade()
    assert previewed(course, regrade)[course.student.id][1] == 95
    decide(course, regrade, "apply")
    assert course.grade_of(lab)["score"] == course.student.get(f"submissions/{id}")["report"]["score"] == 95
    assert not failed_runs(course)


@pytest.mark.parametrize("graded_in_time", [True, False])
@pytest.mark.parametrize(("first", "second", "kept"), [(100, 70, 100), (70, 95, 100)])
def test_only_the_gains_lowers_no_grade_where_the_latest_counts(
    course, second_version, first, second, kept, graded_in_time
):
    lab = course.assignment(counts="latest")
    course.hand_in(lab, file_scoring(first))
    fail_upload(course, lab, second)
    regrade = start(course, lab, second_version)
    if graded_in_time:
        course.site.grade()
        assert previewed(course, regrade) == {course.student.id: [first, second + 5, kept]}
    decide(course, regrade, "apply_gains")
    course.site.grade()
    assert course.grade_of(lab)["score"] == kept
    course.hand_in(lab, file_scoring(0))
    assert course.grade_of(lab)["score"] == 5


def test_only_the_gains_pushes_no_upload_past_the_limit(course, second_version):
    lab = course.assignment(max_attempts=1)
    fail_upload(course, lab, 0)
    course.hand_in(lab, file_scoring(100))
    regrade = start(course, lab, second_version)
    course.site.grade()
    decide(course, regrade, "apply_gains")
    assert [course.grade_of(lab)[key] for key in ("score", "attempts_used")] == [100, 1]


@pytest.mark.parametrize(("action", "column"), [("apply", 1), ("apply_gains", 2)])
def test_the_preview_lists_every_grade_as_it_will_be(course, action, column):
    lab, students = course.assignment(), [course.student, *(course.member() for _ in range(4))]
    for student, score in zip(students, [100, 30], strict=False):
        course.hand_in(lab, file_scoring(score), by=student)
    for student, score in zip(students[2:], [95, 60], strict=False):
        course.ta.put(f"assignments/{lab}/students/{student.id}/override", score=score, reason="By hand")
    before = {student.id: course.grade_of(lab, student)["score"] for student in students}
    regrade = start(course, lab, course.site.add_lab(worths=WORTHS | {"seventy": 60}, adds_two=["two"]))
    course.site.grade()
    listed = previewed(course, regrade)
    assert listed[students[2].id] == [95, 85.5, 85.5]
    assert {student.id: course.grade_of(lab, student)["score"] for student in students} == before
    page = Reader(course.site, course.instructor).read(f"/regrades/{regrade}")
    assert "95 85.5 85.5" in page
    assert "100 88 90" in page

    decide(course, regrade, action)
    expected = before | {id: grades[column] for id, grades in listed.items()}
    assert {student.id: course.grade_of(lab, student)["score"] for student in students} == expected


def test_an_override_that_waits_for_a_regrade_is_out_of_the_new_maximum(course):
    site, lab = course.site, course.assignment()
    course.hand_in(lab, file_scoring(70))
    regrade = start(course, lab, site.add_lab(worths={name: 2 * worth for name, worth in WORTHS.items()}))
    site.grade()
    with ThreadPoolExecutor(1) as other:
        with site.database.write() as session:
            regrades.decide_regrade(session, course.instructor.actor, regrade, regrades.Decision(action="apply"))
            path = f"assignments/{lab}/students/{course.student.id}/override"
            override = other.submit(course.ta.put, path, score=60, reason="Meanwhile")
            if not site.database.is_sqlite:
                blocked = text("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
                wait_for(lambda: session.scalar(blocked), what="the override to wait")
        assert [override.result()[key] for key in ("score", "max_score")] == [60, 200]
    assert [course.audit(user_id=course.student.id)[0][key] for key in ("before", "after")] == ["140", "60"]


def test_a_mended_lab_is_offered_for_a_regrade_and_the_whole_reason_is_shown(course):
    fixture = "@pytest.fixture(params=range(9))\ndef data():\n    raise OSError('the data file is missing')\n"
    broken = course.site.add_lab(extra=fixture + "def test_more(student, data): pass")
    lab = course.assignment(lab_version_id=broken)
    course.hand_in(lab, file_scoring(80))
    mended = course.site.add_lab(extra=f"# Mended for {lab}.")
    (offer,) = course.ta.get(f"courses/{course.id}/queue")["newer_versions"]
    assert (offer["assignment"], offer["lab_version_id"]) == (lab, mended)

    tab, action = Browser(course.site, course.instructor), f"{course.page_of(lab)}/regrades"
    reason = " ".join(failed_runs(course)[0]["error"].split())
    assert len(reason) > 400
    assert reason in words(tab.send("GET", f"/courses/{course.id}/queue"))
    regrade = tab.post(action, tab.form(f"/courses/{course.id}/queue", action)).headers["location"].split("/")[-1]
    course.site.grade()
    decide(course, regrade, "apply")
    assert (course.grade_of(lab)["score"], failed_runs(course)) == (80, [])


def test_staffs_earlier_copy_of_a_file_costs_none_of_the_score_that_only_the_gains_kept(course, second_version):
    lab, content = course.assignment(counts="latest"), file_scoring(100)
    course.hand_in(lab, content)
    regrade = start(course, lab, second_version)
    course.site.grade()
    decide(course, regrade, "apply_gains")
    path = f"assignments/{lab}/students/{course.student.id}/submissions"
    course.ta.call("POST", path, files={"file": content}, data={"received_at": "2020-03-01 12:00"})
    course.site.grade()
    grade = course.grade_of(lab)
    assert ([attempt["score"] for attempt in grade["attempts"]], grade["score"]) == ([95, 100], 100)
