"""The built-in labs' written questions, with answers that wait to be marked."""

from grader.course.access import Actor
from grader.course.demo.classroom import WITH_SAMPLES, Demo
from grader.course.questions import answering, papers
from grader.db.models import Assignment, PartKind, User
from grader.db.types import utcnow
from grader.judge.labs import builtin_labs
from grader.questions import Number, has_questions, parts_of


def add(demo: Demo) -> None:
    for lab in filter(has_questions, builtin_labs().values()):
        assignment = demo.assign(f"{lab.id}-questions", lab, kind=PartKind.QUESTIONS)
        for email in WITH_SAMPLES[:3]:
            _answer(demo, assignment, demo.user(email))


def _answer(demo: Demo, assignment: Assignment, student: User) -> None:
    """Right numbers, and explanations that make only their first point, so that staff have some to mark."""
    session, settings = demo.session, demo.settings
    parts = parts_of(papers.paper_for(session, settings, assignment, student.id))
    answers = {
        id: f"{p.answer:.6g}" if isinstance(p, Number) else f"{next(iter(p.rubric))}." for id, p in parts.items()
    }
    actor, given = Actor(student.id), answering.HandIn(answers=dict(answers))
    answering.save_draft(session, settings, actor, assignment.address, given)
    answering.hand_in(session, settings, actor, assignment.address, given, utcnow())
