"""Limits from docs/settings.md: at each the request is taken, and just and far past it refused."""

import pytest

from grader.course.accounts.tokens import MAX_TOKENS
from grader.web.bodies import MAX_BODY
from tests.support.course_lab import file_scoring
from tests.support.pages import send_as
from tests.support.questions import questions_assignment, right_answers

pytestmark = pytest.mark.slow


def in_field(course, method, path, field, **others):
    return lambda value: course.instructor.send(method, path, json={**others, field: value})


def test_text_and_numbers(course):
    lab = course.assignment()
    policy, student = f"assignments/{lab}", f"assignments/{lab}/students/{course.student.id}"
    upload = course.hand_in(lab, file_scoring(100))
    texts = [
        (64, in_field(course, "POST", f"courses/{course.id}/assignments", "id", lab="sums")),
        (200, in_field(course, "PATCH", policy, "title")),
        (200, in_field(course, "PATCH", f"courses/{course.id}/members/{course.student.id}", "name")),
        (10_000, in_field(course, "POST", f"submissions/{upload}/comments", "text")),
        (10_000, in_field(course, "PUT", f"{student}/override", "reason", score=1)),
        (1000, lambda new: course.site.person(kind="session").send("PUT", "me/password", json={"new": new})),
    ]
    for limit, send in texts:
        assert send("x" * limit).is_success, limit
        assert [send("x" * size).status_code for size in (limit + 1, 10**6, MAX_BODY)] == [422, 422, 413], limit
    for field, limit in [("points", 100_000), ("grace_minutes", 1440), ("max_attempts", 10_000)]:
        send = in_field(course, "PATCH", policy, field)
        assert [send(value).status_code for value in (limit, limit + 1, 10**400)] == [200, 422, 422], field


@pytest.mark.parametrize(("part", "limit"), [("why.text", 10_000), ("half.third", 100)])
def test_written_answers(course, part, limit):
    paper = questions_assignment(course)

    def hand_in(size):
        answers = right_answers(course.student, paper, {part: "0." + "3" * (size - 2)})
        return course.student.send("POST", f"assignments/{paper}/answers", json={"answers": answers})

    assert hand_in(limit).is_success
    assert [hand_in(size).status_code for size in (limit + 1, 99_000, 10**6)] == [422] * 3


def test_a_roster_cell(course):
    def send(size):
        file = f"Name,Email\n{'x' * size},long@example.edu\n".encode()
        return course.instructor.send("POST", f"courses/{course.id}/roster", files={"file": file}).status_code

    assert [send(size) for size in (200, 201, 10**7)] == [200, 422, 422]


def test_tokens(course):
    while len(course.student.get("tokens")) < MAX_TOKENS:
        last = course.student.post("tokens")
    assert course.student.send("POST", "tokens", json={}).json()["code"] == "too_many_tokens"
    course.student.call("DELETE", f"tokens/{last['id']}")
    assert course.student.send("POST", "tokens", json={}).is_success


def test_deep_json_is_refused(course):
    body, headers = b"[" * 500_000 + b"]" * 500_000, {"Content-Type": "application/json"}
    assert course.student.send("POST", "tokens", content=body, headers=headers).status_code in (400, 422)


def test_the_gradebook_page_holds_250_students(course):
    file = "Email\n" + "".join(f"s{n:03}@paged.edu\n" for n in range(250))
    course.instructor.call("POST", f"courses/{course.id}/roster", files={"file": file.encode()})
    pages = [send_as(course.site, course.ta, "GET", f"/courses/{course.id}/gradebook?page={n}") for n in (1, 2)]
    assert [page.text.count('<th scope="row" title=') for page in pages] == [250, 1]
