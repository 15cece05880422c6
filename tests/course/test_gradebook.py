import csv
import io
import zipfile

import pytest
from sqlalchemy import event

from tests.support.course_lab import file_scoring
from tests.support.pages import Reader
from tests.support.questions import questions_assignment, right_answers


def exported(course, **params):
    content = course.ta.get(f"courses/{course.id}/gradebook.csv", **params)
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_missing_pending_excused_and_zero_are_distinct_in_an_export(course):
    lab = course.assignment()
    zero, pending, excused = (course.member(student_id=id) for id in ("00429", "2", "3"))
    course.hand_in(lab, file_scoring(0), by=zero)
    course.hand_in(lab, file_scoring(100), by=pending, graded=False)
    course.ta.put(f"assignments/{lab}/students/{excused.id}/excusal", reason="Ill")
    by_id = {row["Student ID"]: row["Sums"] for row in exported(course)}
    assert by_id == {"": "missing", "00429": "0", "2": "pending", "3": "excused"}


def test_two_assignments_of_one_title_get_a_column_each(course):
    first, second = course.assignment(title="=Lab"), course.assignment(title="=Lab")
    assert list(exported(course)[0])[-2:] == [f"'=Lab [{first}]", f"'=Lab [{second}]"]
    assert list(exported(course, assignment=first)[0])[-1] == "'=Lab"


def test_search_section_and_sort(course):
    lab = course.assignment()
    ada, bob = course.member(section="A", student_id="x17"), course.member(section="B")
    course.hand_in(lab, file_scoring(70), by=ada)
    course.hand_in(lab, file_scoring(100), by=bob)

    def ids(**params):
        return [line["user_id"] for line in course.ta.get(f"courses/{course.id}/gradebook", **params)["students"]]

    assert ids(search="X17") == ids(section="A") == [ada.id]
    assert ids(sort=f"grade:{lab}", descending=True) == [bob.id, ada.id, course.student.id]
    assert ids(sort="total") == [course.student.id, ada.id, bob.id]


def test_statistics_lead_to_the_students(course):
    lab, others = course.assignment(), [course.member(), course.member()]
    course.hand_in(lab, file_scoring(100))
    for student in others:
        course.hand_in(lab, file_scoring(80), by=student)
    statistics, ids = course.ta.get(f"assignments/{lab}/statistics"), sorted(student.id for student in others)
    assert (statistics["median"], sorted(statistics["histogram"][8]["user_ids"])) == (80, ids)
    assert statistics["histogram"][9]["user_ids"] == [course.student.id]
    (twenty,) = [check for check in statistics["checks"] if check["failed_user_ids"]]
    assert (twenty["title"], twenty["pass_rate"], sorted(twenty["failed_user_ids"])) == ("Check twenty", 1 / 3, ids)
    (mistake,) = statistics["diagnoses"]
    assert (mistake["id"], sorted(mistake["user_ids"])) == ("adds_two", ids)


def test_the_zip_has_the_file_that_counts_or_every_attempt(course):
    lab, best, worse = course.assignment(), file_scoring(100), file_scoring(70)
    course.student.upload(lab, best, "../../evil.py")
    course.hand_in(lab, worse)
    folder = f"{course.student.email}-{course.student.id}"
    for every, wanted in [(False, {"sums.py": best}), (True, {"1/sums.py": best, "2/sums.py": worse})]:
        archive = zipfile.ZipFile(io.BytesIO(course.ta.get(f"assignments/{lab}/files.zip", every_attempt=every)))
        assert {name: archive.read(name) for name in archive.namelist()} == {
            f"{folder}/{n}": c for n, c in wanted.items()
        }


def test_every_adjustment_is_logged_with_its_effect(course):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(70))
    path = f"assignments/{lab}/students/{course.student.id}"
    course.ta.put(f"{path}/override", score=85.5, reason="NUL \0 and all")
    course.ta.put(f"{path}/excusal")
    course.ta.put(f"{path}/excusal", excused=False)
    course.ta.put(f"{path}/override", score=None, reason="Withdrawn")
    changes = [(entry["before"], entry["after"]) for entry in reversed(course.audit(assignment=lab))]
    assert changes == [("70", "85.5"), ("85.5", "excused"), ("excused", "85.5"), ("85.5", "70")]
    assert course.ta.send("PUT", f"{path}/override", json={"score": 1, "reason": " "}).status_code == 422


def test_written_answers_are_graded_under_the_same_policy(course):
    id = questions_assignment(course, points=20, due_at="2026-03-02", late_percent_per_day=0.1)
    assert course.student.upload(id, file_scoring(100)).json()["code"] == "wrong_kind"
    sheet = course.student.post(f"assignments/{id}/answers", answers=right_answers(course.student, id))["id"]
    assert course.grade_of(id)["status"] == "pending"
    course.ta.put(f"answers/{sheet}/parts/why.text", met=[1])
    (attempt,) = course.grade_of(id)["attempts"]
    assert attempt["raw_score"] == 14 > attempt["score"]


def test_the_number_of_queries_does_not_grow_with_the_course(course):
    def queries():
        seen = []

        def note(*arguments):
            if "FROM jobs" not in arguments[2]:  # Asked in the background, by no request.
                seen.append(arguments[2])

        event.listen(course.site.database.engine, "before_cursor_execute", note)
        for path in ("gradebook", "gradebook.csv"):
            course.ta.get(f"courses/{course.id}/{path}")
        event.remove(course.site.database.engine, "before_cursor_execute", note)
        return len(seen)

    def grow():
        lab, student = course.assignment(), course.member()
        course.hand_in(lab, file_scoring(90), by=student)
        course.ta.put(f"assignments/{lab}/students/{student.id}/override", score=1, reason="Why not")

    grow()
    grow()
    few = queries()
    for _ in range(3):
        grow()
    assert queries() == few > 0


def test_an_override_keeps_its_share_when_the_maximum_changes(course):
    lab = course.assignment()
    course.hand_in(lab, file_scoring(70))
    course.ta.put(f"assignments/{lab}/students/{course.student.id}/override", score=95, reason="Nearly right")
    check = course.ta.get(f"assignments/{lab}/checks")[0]
    course.instructor.patch(f"assignments/{lab}/checks", points={check["id"]: 0})
    grade = course.grade_of(lab)
    assert grade["max_score"] < 100
    assert grade["score"] == pytest.approx(0.95 * grade["max_score"])
    assert (grade["override"]["set_to"], grade["override"]["out_of"]) == (95, 100)
    course.instructor.patch(f"assignments/{lab}", points=10)
    assert course.ta.get(f"courses/{course.id}/gradebook")["students"][0]["grades"][lab]["score"] == 9.5


def test_late_students_are_counted_and_listed(course):
    lab = course.assignment(due_at="2026-03-02 17:00")
    late, extended = course.member(), course.member()
    course.hand_in(lab, file_scoring(100), at="2026-03-02T16:00Z")
    for student in (late, extended):
        course.hand_in(lab, file_scoring(70), at="2026-03-03T12:00Z", by=student)
    course.ta.put(f"assignments/{lab}/students/{extended.id}/extension", until="2026-03-04")
    assert course.ta.get(f"assignments/{lab}/statistics")["late_user_ids"] == [late.id]
    page = Reader(course.site, course.ta).read(f"{course.page_of(lab)}/statistics?only=late").lower()
    assert "late 1" in page
    assert [each.email.partition("@")[0] in page for each in (late, extended, course.student)] == [True, False, False]


def test_the_total_has_a_maximum_without_what_is_excused(course):
    first, second, excused = course.assignment(), course.assignment(points=50), course.member()
    course.hand_in(first, file_scoring(100))
    course.hand_in(first, file_scoring(80), by=excused)
    course.ta.put(f"assignments/{second}/students/{excused.id}/excusal")
    lines = course.ta.get(f"courses/{course.id}/gradebook", sort="total")["students"]
    assert [(line["total"], line["max_total"]) for line in lines] == [(100, 150), (80, 100)]


def test_an_export_holds_only_the_chosen_section(course):
    course.assignment()
    ada, _ = course.member(section="A"), course.member(section="B")
    assert [row["Email"] for row in exported(course, section="A")] == [ada.email]
