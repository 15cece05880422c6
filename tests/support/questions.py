"""A tiny lab with written questions, on a site from tests/support/course.py."""

import re
from datetime import datetime

from grader.course import labs
from grader.course.questions import answering
from grader.judge.labs import Lab
from tests.support.course_lab import MARKER, write_lab

QUESTIONS = f"""
from grader.questions import Explanation, Number, Question


def half(rng):
    n = 2 * rng.randint(1000, 400_000) + 1
    parts = [Number("value", "Half of it", n / 2, points=5), Number("third", "One third", 1 / 3, points=1)]
    return Question("Halving", f"Take the number {{n}}.", parts)


def why(rng):
    return Question("Reasons", "Think.", [Explanation("text", "Why?", {{"{MARKER}": 3, "Gives an example": 1}})])


QUESTIONS = [half, why]
"""


def add_version(site, *edits):
    """The id of a version of the lab, with these replacements in its questions."""
    folder, text = site.settings.data_folder() / f"questions-{hash(edits)}", QUESTIONS
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    if not folder.exists():
        write_lab(folder)
        (folder / "questions.py").write_text(text)
    with site.database.write() as session:
        return labs.add_lab_version(session, Lab.load(folder))[0].id


def questions_assignment(course, **policy):
    """Worth 100 unless `points` says otherwise: 50 and 10 for the numbers, 30 and 10 for the criteria."""
    return course.assignment(kind="questions", lab_version_id=add_version(course.site), **policy)


def right_answers(person, assignment, changes=None):
    """Worked out from the wording, as a student would."""
    text = person.get(f"assignments/{assignment}/questions")["questions"][0]["text"]
    number = re.search(r"\d+", text)[0]
    return {"half.value": f"{number}/2", "half.third": "0,333", "why.text": "Because.", **(changes or {})}


def hand_in_at(course, assignment, answers, at):
    with course.site.database.write() as session:
        given, when = answering.HandIn(answers=answers), datetime.fromisoformat(at)
        return answering.hand_in(session, course.site.settings, course.student.actor, assignment, given, when).sheet_id


def parts(view):
    return {part["id"]: part for question in view["questions"] for part in question["parts"]}
