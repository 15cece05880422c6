"""A leaderboard that is still open, and one that has closed and shows its final ranking."""

from datetime import timedelta

from grader import bundled
from grader.course import access
from grader.course.demo.classroom import COURSE, WITH_SAMPLES, Demo
from grader.course.leaderboards import names
from grader.course.submissions import uploads
from grader.db.types import utcnow
from grader.judge.labs import Lab

_NAMES = ["Nearest and dearest", "Kernel panic", "Overfit and proud"]  # The last student stays anonymous.


def add(demo: Demo) -> None:
    lab, now = Lab.load(bundled.LEADERBOARD_LAB), utcnow()
    files = [lab.solution.encode(), *(file.read_bytes() for file in sorted(lab.path.glob("samples/*.py")))]
    for id, title, days in [("contest", lab.title, 120), ("contest-closed", f"Last week's contest: {lab.title}", -7)]:
        end = now + timedelta(days)
        assignment = demo.assign(id, lab, title=title, due_at=f"{end:%Y-%m-%d}", closes_at=f"{end:%Y-%m-%d}")
        for email, content in zip(WITH_SAMPLES, files, strict=False):
            upload = uploads.Upload(lab.filename, content, received_at=min(now, end - timedelta(1)))
            uploads.submit(demo.session, demo.actor(email), assignment.address, upload)


def add_names(demo: Demo) -> None:
    """Once graded, since it is the first report that tells of a lab's leaderboard."""
    for assignment in access.list_assignments(demo.session, COURSE):
        if not assignment.lab_version.ranked_checks:
            continue
        for email, name in zip(WITH_SAMPLES, _NAMES, strict=False):
            names.choose_name(demo.session, demo.actor(email), assignment.address, names.NameChoice(name=name))
