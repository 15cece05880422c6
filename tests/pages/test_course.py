"""What the pages show and keep, beyond the walk through a term in tests/browser."""

import base64
import re

import pytest
from sqlalchemy import event

from grader.web.pages.routes import grades
from tests.support.course import Course
from tests.support.course_lab import file_scoring
from tests.support.pages import Reader, fields, words

MARKUP = '"><script>alert(1)</script>'


def test_withheld_feedback_is_on_no_page_until_release(course, student):
    lab = course.assignment(feedback="after_release")
    first, second = (course.hand_in(lab, file_scoring(score)) for score in (75, 80))
    course.ta.post(f"submissions/{second}/comments", text="Nearly there")
    paths = [f"/courses/{course.id}", f"/assignments/{lab}", f"/submissions/{first}", f"/submissions/{second}"]
    secrets = ["80 / 100", "75 / 100", "You add two", "now passing", "Nearly there", "Counts"]

    def shown():
        text = " ".join(map(student.read, paths))
        return [secret for secret in secrets if secret in text]

    assert shown() == []
    course.instructor.patch(f"assignments/{lab}", released=True)
    assert shown() == secrets


def test_the_handout_waits_for_the_opening_and_a_closed_assignment_says_why(course, student):
    early, closed = course.assignment(opens_at="2190-01-01"), course.assignment(closes_at="2020-01-01")
    page = student.get(f"/assignments/{early}")
    assert ("<math" in page.text, "opens on" in page.text, 'type="file"' in page.text) == (False, True, False)
    assert student.get(f"/assignments/{early}/starter").status_code == 403
    refused = student.post(f"/assignments/{closed}/submissions", file=file_scoring(100))
    assert (refused.status_code, "closed on" in refused.text, "<math" in refused.text) == (409, True, True)


@pytest.mark.parametrize(("content", "cause"), [(b"%PDF-1.7", "a PDF"), (b" ", "empty"), (None, "Choose a file")])
def test_an_unreadable_upload_is_refused_beside_the_form(course, student, content, cause):
    reply = student.post(f"/assignments/{course.assignment()}/submissions", file=content)
    assert (reply.status_code, cause in words(reply), 'type="file"' in reply.text) == (422, True, True)


def test_a_scaled_and_late_score_shows_its_arithmetic(course, student):
    lab = course.assignment(points=10, due_at="2026-03-01 12:00", late_percent_per_day=25)
    page = student.read(f"/submissions/{course.hand_in(lab, file_scoring(80), at='2026-03-02T11:00Z')}")
    assert "6 / 10 8 − 25% for 1 late day = 6 The checks give 80 / 100" in page


def test_what_people_type_stays_text(course, instructor):
    lab, person = course.assignment(title=MARKUP), course.member(section=MARKUP, student_id=MARKUP)
    course.instructor.patch(f"courses/{course.id}/members/{person.id}", name=MARKUP)
    course.hand_in(lab, file_scoring(100), by=person)
    source = f"print({MARKUP!r})\ndef seventy(x):\n    raise ValueError({MARKUP!r})\n"
    upload = course.hand_in(lab, source.encode(), by=person)
    course.ta.post(f"submissions/{upload}/comments", text=MARKUP)
    course.ta.put(f"assignments/{lab}/students/{person.id}/override", score=1, reason=MARKUP)
    paths = [f"/courses/{course.id}{part}" for part in ("", "/people", f"/people/{person.id}", "/gradebook", "/audit")]
    paths += [f"/assignments/{lab}{part}" for part in ("", "/settings", "/statistics", f"/students/{person.id}")]
    for path in [*paths, f"/submissions/{upload}", f"/submissions/{upload}/changes"]:
        page = instructor.get(path).text
        assert "&lt;script&gt;" in page, path
        assert "<script>" not in page, path


def test_a_refused_form_keeps_what_was_typed_and_marks_the_field(course, instructor):
    typed = {"title": MARKUP, "due_at": "14 March 2031", "max_attempts": "three"}
    reply = instructor.post(f"/assignments/{course.assignment()}/settings", **typed)
    assert reply.status_code == 422
    assert typed.items() <= fields(reply).items()
    assert re.findall(r'name="(\w+)"[^>]*aria-invalid', reply.text) == ["max_attempts"]


def test_a_refusal_fills_in_only_the_form_that_was_sent(course, instructor):
    path = f"/assignments/{course.assignment()}/students/{course.student.id}"
    reply = instructor.post(f"{path}/override", score="-1", reason="Half of my reason")
    assert reply.text.count("Half of my reason") == 1


@pytest.mark.parametrize("due", ["2031-03-14", "2031-03-14 23:59:00", "2031-11-02T01:30-05:00", "2031-03-14 9am"])
def test_saving_the_policy_untouched_changes_nothing(site, due):
    course = Course(site, "America/New_York")
    lab = course.assignment(due_at=due, points=12.3456, late_percent_per_day=0.1, max_per_hour=None)
    reader, before = Reader(site, course.instructor), course.instructor.get(f"assignments/{lab}")
    typed = fields(reader.get(f"/assignments/{lab}/settings"))
    del typed["csrf"], typed["released"], typed["hide_names"]
    assert reader.post(f"/assignments/{lab}/settings", **typed).status_code == 303
    assert course.instructor.get(f"assignments/{lab}") == before


def test_emptying_a_field_takes_its_value_away(course, instructor):
    lab = course.assignment(due_at="2031-03-14", late_percent_per_day=10, max_attempts=2)
    instructor.post(f"/assignments/{lab}/settings", due_at="", late_percent_per_day="", max_attempts=" ")
    saved = course.instructor.get(f"assignments/{lab}")
    assert (saved["due_at"], saved["late_percent_per_day"], saved["max_attempts"]) == (None, 0, None)
    person = course.member(section="A")
    instructor.post(f"/courses/{course.id}/people/{person.id}", section="", dropped="false")
    assert {member["section"] for member in course.instructor.get(f"courses/{course.id}/members")} == {""}


def test_a_roster_is_imported_only_after_its_preview_and_byte_for_byte(course, instructor):
    content = "Name;E-Mail\r\nZoë Müller;zoe@example.edu\r\n".encode("utf-16")
    preview = instructor.post(f"/courses/{course.id}/roster/preview", file=content)
    assert base64.b64decode(fields(preview)["content"]) == content
    assert "Zoë" not in instructor.read(f"/courses/{course.id}/people")
    instructor.post(f"/courses/{course.id}/roster", content=fields(preview)["content"])
    assert "Zoë Müller" in instructor.read(f"/courses/{course.id}/people")


def test_an_assignment_without_work_can_be_deleted(course, instructor):
    lab = course.assignment()
    assert instructor.post(f"/assignments/{lab}/delete").status_code == 303
    assert instructor.get(f"/assignments/{lab}").status_code == 404


def test_the_gradebook_has_pages_and_a_fixed_number_of_queries(site, course, instructor, monkeypatch):
    def queries():
        made = []

        def note(*arguments):
            if "FROM jobs" not in arguments[2]:  # Asked in the background, by no request.
                made.append(arguments)

        event.listen(site.database.engine, "before_cursor_execute", note)
        instructor.read(path)
        event.remove(site.database.engine, "before_cursor_execute", note)
        return len(made)

    monkeypatch.setattr(grades, "STUDENTS_ON_A_PAGE", 3)
    path = f"/courses/{course.id}/gradebook"
    course.hand_in(course.assignment(), file_scoring(100))
    few = queries()
    for score in (70, 90, 80, 75):
        course.hand_in(course.assignment(), file_scoring(score), by=course.member())
    assert queries() == few
    pages = [instructor.get(f"{path}?sort=total&page={page}").text for page in (1, 2)]
    assert [re.findall(r'(\d+) <span class="muted">/ 500</span></td></tr>', page) for page in pages] == [
        ["70", "75", "80"],
        ["90", "100"],
    ]


@pytest.mark.parametrize(("typed", "saved"), [("10%", 10), (" 2,5 % ", 2.5), ("1,000", 0), ("101%", 0)])
def test_a_penalty_as_people_type_it(course, instructor, typed, saved):
    lab = course.assignment()
    reply = instructor.post(f"/assignments/{lab}/settings", late_percent_per_day=typed)
    assert ('aria-invalid="true"' in reply.text) == (not saved)
    assert course.instructor.get(f"assignments/{lab}")["late_percent_per_day"] == saved


@pytest.mark.parametrize(
    ("name", "typed"), [("José Núñez", "nunez jose"), ("Jose Nunez", "NÚÑEZ"), ("Søren O'Wałęsa", "soren owalesa")]
)
def test_the_search_ignores_accents(course, instructor, name, typed):
    course.instructor.post(f"courses/{course.id}/members", email=f"found@{course.id}.edu", name=name)
    page = instructor.read(f"/courses/{course.id}/gradebook?search={typed}")
    assert ("1 student" in page, name in page) == (True, True)


def test_a_refusal_is_marked_at_its_field(course, instructor):
    home, lab = f"/courses/{course.id}", course.assignment()
    page = course.page_of(lab)
    for path, typed, field in [
        (f"{page}/settings", {"due_at": "soon"}, "due_at"),
        (f"{page}/settings", {"due_at": "2031-03-14", "closes_at": "2031-03-01"}, "closes_at"),
        (f"{page}/students/{course.student.id}/extension", {"until": "01/02/2031"}, "until"),
        (f"{page}/students/{course.student.id}/submissions", {"file": b"%PDF"}, "file"),
        (f"{home}/settings", {"timezone": "Mars"}, "timezone"),
        (f"{home}/people", {"email": course.student.email}, "email"),
        (f"{home}/new-assignment", {"id": lab, "lab": "sums"}, "id"),
    ]:
        marked = re.findall(r'name="(\w+)"[^>]* aria-invalid="true"', instructor.post(path, **typed).text)
        assert marked == [field], path


def test_another_labs_file_is_not_called_a_syntax_error(course, student):
    lab = course.assignment()
    feedback = student.read(f"/submissions/{course.hand_in(lab, b'def other(): pass')}")
    assert "Not the lab's file" in feedback
    assert "Syntax error" not in feedback + student.read(course.page_of(lab))
