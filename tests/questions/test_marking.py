import pytest

from tests.support.pages import Reader
from tests.support.questions import add_version, parts, questions_assignment, right_answers


def hand_in(person, assignment, changes=None):
    return person.post(f"assignments/{assignment}/answers", answers=right_answers(person, assignment, changes))["id"]


def queue(course, assignment):
    return [entry["sheet_id"] for entry in course.ta.get(f"assignments/{assignment}/marking")]


def test_the_queue_has_students_only_and_the_same_words_once(course):
    id, other = questions_assignment(course), course.member()
    first = hand_in(course.student, id, {"half.third": "0"})
    theirs, _ = hand_in(other, id), hand_in(course.ta, id)
    hand_in(course.student, id)
    assert queue(course, id) == [first, theirs]
    course.ta.put(f"answers/{first}/parts/why.text", met=[1])
    hand_in(course.student, id, {"half.value": "0"})
    assert [attempt["score"] for attempt in course.grade_of(id)["attempts"]] == [60, 70, 20]
    reworded = hand_in(course.student, id, {"why.text": "Because, for example."})
    assert queue(course, id) == [theirs, reworded]
    assert (course.grade_of(id)["score"], course.grade_of(id)["provisional"]) == (70, True)


def test_nobody_replaces_a_mark_unseen(course):
    id = questions_assignment(course)
    path = f"answers/{hand_in(course.student, id)}/parts/why.text"
    revision = parts(course.ta.put(path, met=[0]))["why.text"]["revision"]
    assert course.instructor.send("PUT", path, json={"met": []}).json()["code"] == "marked"
    assert course.instructor.put(path, met=[0, 1], revision=revision)["attempt"]["score"] == 100


def test_staff_may_give_other_points_and_take_them_back(course):
    id = questions_assignment(course, points=10 / 3)
    sheet = hand_in(course.student, id, {"half.third": "0.3"})
    course.ta.put(f"answers/{sheet}/parts/why.text", met=[0, 1])
    path = f"answers/{sheet}/parts/half.third"
    assert course.ta.put(path, points=0.3333)["attempt"]["score"] == 3.3333
    assert course.ta.put(path, revision=1)["attempt"]["score"] == 3


@pytest.mark.parametrize("marking", [{"met": [2]}, {"met": [-1]}, {"points": 40.01}, {"points": -1}])
def test_a_mark_must_fit_the_part(course, marking):
    id = questions_assignment(course)
    sheet = hand_in(course.student, id)
    assert course.ta.send("PUT", f"answers/{sheet}/parts/why.text", json=marking).status_code == 422
    assert queue(course, id) == [sheet]


def test_an_override_stands_over_later_marking(course):
    id = questions_assignment(course)
    sheet = hand_in(course.student, id)
    course.ta.put(f"assignments/{id}/students/{course.student.id}/override", score=85, reason="Oral exam")
    course.ta.put(f"answers/{sheet}/parts/why.text", met=[])
    assert (course.grade_of(id)["score"], course.grade_of(id)["automatic_score"]) == (85, 60)


def test_a_wrong_key_is_mended_for_everyone_and_other_numbers_are_refused(course):
    id = course.assignment(kind="questions", lab_version_id=add_version(course.site, ("n / 2", "n * 2")))
    course.ta.put(f"answers/{hand_in(course.student, id)}/parts/why.text", met=[0])
    rescore = f"assignments/{id}/rescore"
    redrawn = {"lab_version_id": add_version(course.site, ("+ 1", "+ 3")), "reason": "Other numbers"}
    assert course.instructor.send("POST", rescore, json=redrawn).json()["code"] == "other_questions"
    mended, reader = add_version(course.site, ("Think.", "Reflect.")), Reader(course.site, course.instructor)
    assert f'<option value="{mended}"' in reader.get(f"/assignments/{id}/marking").text
    reply = reader.post(f"/{rescore}", lab_version_id=mended, reason="The key doubled")
    assert "The key doubled" in reader.read(reply.headers["location"])
    assert course.grade_of(id)["score"] == 90
    assert ("40", "90") in [(entry["before"], entry["after"]) for entry in course.audit(assignment=id)]


def test_a_trial_by_staff_does_not_fix_the_questions_but_a_students_draft_does(course):
    id = questions_assignment(course)
    hand_in(course.instructor, id)
    renamed = add_version(course.site, ('"third"', '"part"'))
    course.instructor.post(f"assignments/{id}/rescore", lab_version_id=renamed, reason="Still writing")
    assert "half.part" in parts(course.student.get(f"assignments/{id}/questions"))

    id = questions_assignment(course)
    course.ta.patch(f"assignments/{id}/questions", answers={"half.third": "1/3"})
    assert course.instructor.send("DELETE", f"assignments/{id}").status_code == 204

    id = questions_assignment(course)
    course.student.patch(f"assignments/{id}/questions", answers={"half.third": "1/3"})
    change = {"lab_version_id": renamed}
    assert course.instructor.send("PATCH", f"assignments/{id}", json=change).json()["code"] == "has_work"
    assert course.instructor.send("DELETE", f"assignments/{id}").json()["code"] == "has_work"


def test_a_lab_with_no_questions_cannot_be_set_as_questions(course):
    new = {"id": "none", "kind": "questions", "lab_version_id": course.site.lab_version}
    reply = course.instructor.send("POST", f"courses/{course.id}/assignments", json=new)
    assert "no written questions" in reply.json()["detail"]
