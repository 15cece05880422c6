"""An upload as a marker reads it. The caller has checked access."""

from pathlib import PurePosixPath

from sqlalchemy.orm import Session

from grader.course import labs
from grader.course.submissions import files
from grader.db.models import Assignment, Submission
from grader.settings import Settings


def lines_of(session: Session, submission_id: int) -> dict[str, list[str]]:
    """Of each file that can be shown, by path."""
    sources = files.sources_of(session, session.get_one(Submission, submission_id))
    return {path: source.text.removesuffix("\n").split("\n") for path, source in sources.items() if source}


def anonymous_names(settings: Settings, assignment: Assignment, paths: list[str]) -> dict[str, str]:
    """A path that the lab itself does not have was chosen by the student, and may hold their name."""
    lab = labs.lab_of(settings, assignment.lab_version)
    known = lab.solution_files.keys() | lab.starter_files.keys()
    suffixes = {PurePosixPath(path).suffix for path in known}
    names = {}
    for number, path in enumerate(paths, 1):
        suffix = PurePosixPath(path).suffix
        names[path] = path if path in known else f"file-{number}{suffix if suffix in suffixes else ''}"
    return names
