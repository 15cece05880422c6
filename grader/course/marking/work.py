"""An upload as a marker reads it. The caller has checked access."""

from sqlalchemy.orm import Session

from grader.course.submissions import handing_in
from grader.judge.intake import read_source


def lines_of(session: Session, submission_id: int) -> dict[str, list[str]]:
    files = handing_in.read_files(session, submission_id, outputs=False)
    return {path: read_source(content).text.removesuffix("\n").split("\n") for path, content in files.items()}
