from tests.support.course_lab import file_scoring
from tests.support.pages import Browser, words


def test_a_comment_is_edited_by_its_author_and_the_student_is_told(site, course, student, mail):
    lab, tab = course.assignment(), Browser(site, course.ta)
    page = f"/submissions/{course.hand_in(lab, file_scoring(90))}"
    id = course.ta.post(f"{page[1:]}/comments", text="See line 4")["id"]
    site.finish_jobs()
    action = f"{page}/comments/{id}"
    old = tab.form(page, action)
    tab.post(action, old | {"text": "See line 5"})
    site.finish_jobs()
    assert "; edited" in student.read(page)
    assert "See line 5" in student.read(page)
    assert "See line 4" in course.audit()[0]["detail"]
    assert len(mail.messages) == 2
    assert mail.last_link(course.student.email).endswith(page)
    for path in (f"/courses/{course.id}", course.page_of(lab)):
        assert "Comment from staff" in student.read(path)
    assert "Now saved as “See line 5”" in words(tab.post(action, old | {"text": "From an older tab"}))
    assert course.member("ta").send("PATCH", action[1:], json={"text": "Mine now"}).status_code == 403


def test_a_comment_that_is_held_back_is_not_announced(site, course, student, mail):
    lab = course.assignment(feedback="after_release")
    course.ta.post(f"submissions/{course.hand_in(lab, file_scoring(90))}/comments", text="Wrong")
    site.finish_jobs()
    assert (mail.messages, "Comment" in student.read(f"/courses/{course.id}")) == ([], False)
    course.instructor.patch(f"assignments/{lab}", released=True)
    assert "Comment from staff" in student.read(f"/courses/{course.id}")


def test_a_comment_offers_editing_to_those_who_may(site, course):
    page = f"/submissions/{course.hand_in(course.assignment(), file_scoring(90))}"
    course.ta.post(f"{page[1:]}/comments", text="See line 4")
    people = [course.ta, course.instructor, course.member("ta"), course.student]
    offered = ["Save the comment" in words(Browser(site, person).send("GET", page)) for person in people]
    assert offered == [True, True, False, False]
