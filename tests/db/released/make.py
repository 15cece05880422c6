"""Keeps a database of this release, and what the API said about it. Run it once for each release, and never again:

python -m tests.db.released.make
"""

import json
import tempfile
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

from grader.db.backup import back_up
from grader.judge.slot import Slot
from tests.support.course import Course, open_site
from tests.support.course_lab import SYNTAX_ERROR, file_scoring
from tests.support.questions import questions_assignment, right_answers

PASSWORD = "only in this fixture"


def run_a_term(site):
    """Returns the course, and the paths that show all that happened in it."""
    course = Course(site, "America/New_York")
    teacher, ada, bob = course.instructor, course.student, course.member(section="B", student_id="00429")
    canvas = "Student,ID,SIS User ID,SIS Login ID,Section\nÉmilie du Châtelet,9001,007,emilie,A\n"
    teacher.call("POST", f"courses/{course.id}/roster", files={"file": canvas.encode()})
    site.person(ada.email, "session").put("me/password", new=PASSWORD)

    lab = course.assignment(title="Sums", due_at="2026-03-02 17:00", late_percent_per_day=10)
    uploads = [
        course.hand_in(lab, SYNTAX_ERROR, at="2026-03-01T10:00Z"),
        course.hand_in(lab, file_scoring(80), at="2026-03-01T11:00Z"),
        course.hand_in(lab, file_scoring(95), at="2026-03-04T11:00Z"),
        course.hand_in(lab, file_scoring(70), at="2026-03-05T11:00Z", by=bob),
    ]
    course.ta.post(f"submissions/{uploads[1]}/comments", text="Look at twenty again")
    course.ta.put(f"assignments/{lab}/students/{ada.id}/extension", until="2026-03-03 17:00", reason="Ill")
    course.ta.put(f"assignments/{lab}/students/{bob.id}/override", score=77.5, reason="Shown in person")
    regrade = teacher.post(f"assignments/{lab}/regrades", lab_version_id=site.add_lab(adds_two=["five"]))["id"]
    site.grade()
    teacher.post(f"regrades/{regrade}/decision", action="apply", reason="The key was wrong")

    paper = questions_assignment(course, title="Written")
    sheet = ada.post(f"assignments/{paper}/answers", answers=right_answers(ada, paper))["id"]
    course.ta.put(f"answers/{sheet}/parts/why.text", met=[0], comment="No example")
    bob.patch(f"assignments/{paper}/questions", answers={"half.value": "a draft"})

    return course, [
        *(f"courses/{course.id}/{part}" for part in ("members", "gradebook", "gradebook.csv?layout=canvas", "audit")),
        *(f"assignments/{lab}{part}" for part in ("", "/handout", "/starter", "/checks", "/statistics", "/regrades")),
        *(f"assignments/{lab}/students/{student.id}" for student in (ada, bob)),
        *(f"submissions/{upload}{part}" for upload in uploads for part in ("", "/file", "/comments")),
        f"answers/{sheet}",
        f"assignments/{paper}/questions?user_id={bob.id}",
    ]


def main():
    stem = Path(__file__).with_name(version("grader"))
    with tempfile.TemporaryDirectory() as scratch, Slot("local") as slot:
        folders = SimpleNamespace(mktemp=lambda _: Path(tempfile.mkdtemp(dir=scratch)))
        with open_site(None, slot, folders) as site:
            course, paths = run_a_term(site)
            replies = {path: course.instructor.call("GET", path) for path in paths}
            with open(f"{stem}.db.gz", "xb") as output:
                back_up(site.settings, output, Path(scratch))
    student = {"email": course.student.email, "password": PASSWORD}
    record = {"token": course.instructor.token, "student": student, "replies": replies}
    Path(f"{stem}.json").write_text(json.dumps(record, indent=1, default=bytes.decode) + "\n")


if __name__ == "__main__":
    main()
