import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.course_lab import MARKER
from tests.support.pages import Reader, words
from tests.support.questions import add_version, hand_in_at, parts, questions_assignment, right_answers


def hand_in(person, assignment, answers, **more):
    return person.send("POST", f"assignments/{assignment}/answers", json={"answers": answers, **more})


def draft(person, assignment):
    return {id: part["answer"] for id, part in parts(person.get(f"assignments/{assignment}/questions")).items()}


def scores(sheet):
    return [part["score"] for part in parts(sheet).values()]


def test_each_student_has_numbers_of_their_own_that_stay(course):
    id, other = questions_assignment(course), course.member()
    own = right_answers(course.student, id)
    assert own == right_answers(course.student, id) != right_answers(other, id)
    assert scores(hand_in(other, id, own).json()) == [0, 10, None]
    assert scores(hand_in(course.student, id, own).json()) == [50, 10, None]


def test_the_grade_waits_for_the_marking_and_is_the_same_everywhere(course):
    id = questions_assignment(course, points=20)
    sheet = hand_in(course.student, id, right_answers(course.student, id)).json()
    assert course.grade_of(id)["status"] == "pending"
    course.ta.put(f"answers/{sheet['id']}/parts/why.text", met=[0], comment="An example would help.")
    seen = course.student.get(f"answers/{sheet['id']}")
    assert (scores(seen), seen["attempt"]["score"]) == ([10, 2, 6], 18)
    assert parts(seen)["why.text"]["comment"] == "An example would help."
    assert course.ta.get(f"courses/{course.id}/gradebook")["students"][0]["grades"][id]["score"] == 18
    assert b",18" in course.ta.get(f"courses/{course.id}/gradebook.csv")
    entry = course.audit(assignment=id)[0]
    assert (entry["actor"]["id"], entry["before"], entry["after"]) == (course.ta.id, "pending", "18")


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"half.third": "a third"}, "unreadable_answer"),
        ({"half.third": "1,333"}, "unreadable_answer"),
        ({"why.text": "long " * 3000 + "end"}, "unreadable_answer"),
        ({"why.text": ""}, "confirmation_required"),
    ],
)
def test_a_refusal_costs_nothing_and_loses_nothing(course, changes, code):
    id = questions_assignment(course, max_attempts=1)
    answers = right_answers(course.student, id, changes)
    assert hand_in(course.student, id, answers).json()["code"] == code
    assert draft(course.student, id) == answers
    assert course.grade_of(id)["attempts"] == []


def test_a_misspelt_part_is_named_and_the_rest_is_kept(course):
    id = questions_assignment(course)
    assert "half.thrid" in hand_in(course.student, id, {"half.thrid": 1, "half.value": 2.5}).json()["detail"]
    assert draft(course.student, id)["half.value"] == "2.5"


def test_a_draft_says_how_it_was_read_and_can_be_handed_in_as_it_is(course):
    id = questions_assignment(course)
    paper = course.student.patch(f"assignments/{id}/questions", answers={"half.third": "33,3 %", "half.value": "?"})
    assert parts(paper)["half.third"]["read_as"] == 0.333
    assert "cannot be read" in parts(paper)["half.value"]["problem"]
    sheet = hand_in(course.student, id, {"half.value": None}, allow_blanks=True).json()
    assert sheet["attempt"]["score"] == 10  # A blank explanation waits for nobody.
    assert course.student.get(f"assignments/{id}/questions")["handed_in"]


def test_an_unmarked_sheet_uses_its_attempt(course):
    id = questions_assignment(course, max_attempts=1)
    first = right_answers(course.student, id, {"half.third": "0"})
    assert hand_in(course.student, id, first).status_code == 201
    assert course.grade_of(id)["attempts_left"] == 0
    assert hand_in(course.student, id, first).status_code == 200
    assert hand_in(course.student, id, {"half.third": "1/3"}).json()["code"] == "no_attempts_left"
    course.ta.put(f"assignments/{id}/students/{course.student.id}/extension", extra_attempts=1)
    assert scores(hand_in(course.student, id, {}).json()) == [50, 10, None]


def test_the_same_answers_twice_at_once_make_one_sheet(course):
    id = questions_assignment(course, max_attempts=1)
    answers = right_answers(course.student, id)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: hand_in(course.student, id, answers), range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 201]


def test_times_and_rates(course):
    early = questions_assignment(course, opens_at="2099-01-01")
    assert course.student.send("GET", f"assignments/{early}/questions").json()["code"] == "not_open"
    assert "Take the number" not in Reader(course.site, course.student).read(f"/assignments/{early}/questions")

    closed = questions_assignment(course, due_at="2026-03-02", closes_at="2026-03-09", late_percent_per_day=10)
    answers = right_answers(course.student, closed)
    assert hand_in(course.student, closed, answers).json()["code"] == "closed"
    assert draft(course.student, closed) == answers
    sheet = hand_in_at(course, closed, answers, "2026-03-04T12:00Z")
    assert course.ta.put(f"answers/{sheet}/parts/why.text", met=[0, 1])["attempt"]["score"] == 80

    hourly = questions_assignment(course, max_per_hour=1)
    assert [hand_in(course.student, hourly, {"half.value": n}, allow_blanks=True).status_code for n in (1, 2)] == [
        201,
        429,
    ]


def test_scores_wait_for_release_and_the_key_for_the_last_attempt_too(course):
    id = questions_assignment(course, feedback="after_release", max_attempts=2)
    sheet = hand_in(course.student, id, right_answers(course.student, id, {"half.third": "1"})).json()["id"]
    course.ta.put(f"answers/{sheet}/parts/why.text", met=[0], comment="Remark")

    def shown():
        view = course.student.get(f"answers/{sheet}")
        everything = json.dumps(view) + Reader(course.site, course.student).read(f"/answers/{sheet}")
        return scores(view), "Remark" in everything, MARKER in everything, "0.33333" in everything

    assert shown() == ([None] * 3, False, False, False)
    course.instructor.patch(f"assignments/{id}", released=True)
    assert shown() == ([50, 0, 30], True, False, False)
    hand_in(course.student, id, {"half.third": "2"})
    assert shown() == ([50, 0, 30], True, True, True)


def test_broken_questions_show_a_student_none_of_their_source(course):
    version = add_version(course.site, ("    n = 2", f"    raise ValueError('{MARKER}')\n    n = 2"))
    id = course.assignment(kind="questions", lab_version_id=version)
    reply = course.student.send("GET", f"assignments/{id}/questions")
    assert reply.json()["code"] == "lab_fault"
    assert MARKER not in reply.text


def test_the_form_gives_back_even_what_is_too_long_to_keep(course):
    id = questions_assignment(course)
    reply = Reader(course.site, course.student).post(f"/assignments/{id}/questions", **{"why.text": "word " * 30_000})
    assert reply.status_code == 422
    assert "longer than 100,000 characters" in words(reply)
    assert reply.text.count("word ") == 30_000
