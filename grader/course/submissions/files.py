"""A submission's files, to show or to download."""

import contextlib
import io
import zipfile
from collections.abc import Mapping

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import NotFound
from grader.course.submissions import handing_in
from grader.db.models import File, Submission, SubmittedFile
from grader.errors import Refused
from grader.judge.intake import Source, read_files, read_source

_MAX_SHOWN_BYTES = 2**16  # Of a file that is not code. Weights and tables are not even loaded.


def get_download(session: Session, actor: Actor, submission_id: int, path: str | None = None) -> tuple[str, bytes]:
    """A name and its bytes: the file at `path`, or else the only file, or else a zip of all."""
    submission = access.submission_for(session, actor, submission_id)
    if path is not None:
        if not (file := next((file for file in submission.files if file.path == path), None)):
            raise NotFound("This submission has no file at that path.")
        name = submission.filename if len(submission.files) == 1 else path.rpartition("/")[2]
        return name, session.get_one(File, file.file_hash).content
    files = handing_in.read_files(session, submission_id)
    if len(files) == 1:
        return submission.filename, next(iter(files.values()))
    return f"{submission.assignment.slug}-{submission_id}.zip", as_zip(files)


def as_zip(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in sorted(files):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, files[path], zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


def get_sources(session: Session, actor: Actor, submission_id: int) -> dict[str, Source | None]:
    """Each file by its path. None where it is not text, or too large to show."""
    return sources_of(session, access.submission_for(session, actor, submission_id))


def sources_of(session: Session, submission: Submission) -> dict[str, Source | None]:
    """The caller has checked access."""
    paths = [file.path for file in submission.files]
    shown = (
        select(SubmittedFile.path, handing_in.CODE)
        .join_from(SubmittedFile, File)
        .where(SubmittedFile.submission_id == submission.id)
        .where(SubmittedFile.path.endswith(".py") | (func.length(File.content) <= _MAX_SHOWN_BYTES))
    )
    sources = {path: _source(path, content, alone=len(paths) == 1) for path, content in session.execute(shown)}
    return {path: sources.get(path) for path in paths}


def _source(path: str, content: bytes, *, alone: bool) -> Source | None:
    if alone and path.endswith(".py"):
        with contextlib.suppress(Refused):  # It is empty, which only a lab with `files` takes.
            return read_source(content)
    try:
        return Source(read_files({"any.py": content}).text)
    except Refused:
        return None
