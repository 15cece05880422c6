import pytest
from sqlalchemy import event, select, update

from grader.course import notices
from grader.db.models import Job, JobKind, JobStatus, NoticeKind, Submission, TeamMember
from grader.db.types import utcnow
from tests.support.course_lab import file_scoring
from tests.support.marking import add_rubric, mark
from tests.support.pages import Browser

pytestmark = pytest.mark.slow


def news(course, person=None):
    return [(each["kind"], each["read"]) for each in (person or course.student).get(f"courses/{course.id}/notices")]


def test_a_release_is_told_once_to_each_member_with_work(site, course, mail):
    lab, mate, idle, dropped = course.assignment(), *(course.member() for _ in range(3))
    id = course.hand_in(lab, file_scoring(90))
    course.hand_in(lab, file_scoring(90), by=dropped)
    course.hand_in(lab, file_scoring(90), by=course.ta)
    course.instructor.patch(f"courses/{course.id}/members/{dropped.id}", dropped=True)
    with site.database.write() as session:
        work = session.get_one(Submission, id)
        session.add(TeamMember(assignment_id=work.assignment_id, user_id=mate.id, team_id=work.team_id))
    for released in (True, False, True):
        course.instructor.patch(f"assignments/{lab}", released=released)
        site.finish_jobs()
        assert news(course) == news(course, mate) == [("release", False)] * released
    assert (news(course, idle), news(course, course.ta), len(mail.messages)) == ([], [], 2)
    assert mail.last_link(mate.email).endswith(course.page_of(lab))
    course.ta.post(f"submissions/{id}/comments", text="Mind the sign")
    site.finish_jobs()
    assert mail.last_link(mate.email).endswith(f"/submissions/{id}")
    assert not any("Mind the sign" in str(message) for message in mail.messages)


def test_an_older_tab_marks_only_what_it_showed_as_read(site, course, student):
    lab, tab, home = course.assignment(), Browser(site, course.student), f"/courses/{course.id}"
    first, second = (course.hand_in(lab, file_scoring(score)) for score in (70, 90))
    course.ta.post(f"submissions/{first}/comments", text="One")
    old = tab.form(home, f"{home}/notices/read")
    course.ta.post(f"submissions/{second}/comments", text="Two")
    tab.post(f"{home}/notices/read", old)
    assert news(course) == [("comment", False), ("comment", True)]
    assert [student.read(page).count("Comment from staff") for page in (home, course.page_of(lab))] == [1, 2]


def test_marks_saved_in_a_row_give_one_mail_and_none_once_withdrawn(site, course, mail):
    lab = course.assignment()
    id = course.hand_in(lab, file_scoring(90))

    def mark():
        with site.database.write() as session:
            notices.tell_team(session, session.get_one(Submission, id), NoticeKind.MARK, "/marks", by=course.ta.id)

    def let_time_pass():
        with site.database.write() as session:
            waiting = update(Job).filter_by(course_id=course.id, status=JobStatus.WAITING).values(due_at=utcnow())
            assert session.execute(waiting).rowcount == 1
        site.client.app.state.service.dispatcher._jobs.wake()
        site.finish_jobs()

    for _ in range(3):
        mark()
    let_time_pass()
    mark()
    course.instructor.patch(f"assignments/{lab}", feedback="after_release")
    let_time_pass()
    assert (len(mail.messages), news(course)) == (1, [])


def test_telling_a_class_takes_as_many_queries_as_telling_one(site, course, mail):
    id, students = course.hand_in(course.assignment(), file_scoring(90)), [course.member().id for _ in range(8)]

    def count_queries(user_ids):
        queries = []
        with site.database.write() as session:
            assignment = session.get_one(Submission, id).assignment
            event.listen(session.connection(), "before_cursor_execute", lambda *sent: queries.append(sent))
            notices.tell(session, assignment, NoticeKind.COMMENT, "/page", user_ids)
        return len(queries)

    assert count_queries(students[:1]) == count_queries(students[1:])
    site.finish_jobs()
    with site.database.read() as session:
        done = select(Job).filter_by(course_id=course.id, kind=JobKind.NOTICE_MAIL, status=JobStatus.DONE)
        assert len(session.scalars(done).all()) == len(mail.messages) == 8


def test_a_rubrics_marks_are_told_only_while_it_is_released(site, course, mail):
    lab, unmarked = course.assignment(), course.member()
    rubric = add_rubric(course, lab)
    id, later = (course.hand_in(lab, file_scoring(90), by=each) for each in (course.student, unmarked))
    mark(course.ta, id, rubric, rubric.clear)
    assert news(course) == []
    course.instructor.patch(rubric.path, released=True)
    site.finish_jobs()
    assert (news(course), news(course, unmarked), len(mail.messages)) == ([("release", False)], [], 1)
    assert mail.last_link(course.student.email).endswith(f"/submissions/{id}/marks")
    mark(course.ta, id, rubric, rubric.clear, revision=1)
    mark(course.ta, later, rubric, rubric.tested)
    assert (news(course), news(course, unmarked)) == ([("release", False)], [("mark", False)])
    course.instructor.patch(f"{rubric.path}/criteria/{rubric.clear}", points=5)
    assert news(course) == [("mark", False), ("release", False)]
    course.instructor.patch(rubric.path, released=False)
    assert news(course) == news(course, unmarked) == []
    course.instructor.call("DELETE", rubric.path, params={"confirm": True})
