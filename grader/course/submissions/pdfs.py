"""The PDF report that comes with the code. Only `pdf_process.py` ever parses one, and pages show pictures of it."""

import hashlib
import subprocess
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import Invalid, NotFound, TooLarge
from grader.db.models import Assignment, File, Pdf, PdfRule
from grader.errors import GraderFault

MAX_PDF_BYTES = 20 * 2**20
PDF_TOO_LARGE = "The PDF is larger than the limit of 20 MiB. Export it again with smaller pictures."

_WAIT_SECONDS = 60  # Its own limit is on CPU time, so that a busy machine refuses no PDF.
_READER = Path(__file__).with_name("pdf_process.py")
_REFUSED = 3  # The reader's exit status.


@dataclass(frozen=True)
class CheckedPdf:
    content: bytes
    hash: str
    pages: int


def check_pdf(content: bytes) -> CheckedPdf:
    """Call it before any transaction, since it may take seconds."""
    if len(content) > MAX_PDF_BYTES:
        raise TooLarge(PDF_TOO_LARGE, field="pdf")
    if b"%PDF-" not in content[:1024]:
        raise _refusal("The report is not a PDF. Export or print it as one." if content else "The PDF is empty.")
    return CheckedPdf(content, hashlib.sha256(content).hexdigest(), int(_read(content, "check")))


def pdf_for(session: Session, assignment: Assignment, earlier: Sequence[int], sent: CheckedPdf | None) -> Pdf | None:
    """What a new submission gets: the PDF that was sent, or else that of the last of the `earlier` ones with any."""
    if assignment.pdf is PdfRule.NONE:
        if sent:
            raise Invalid("This assignment takes no PDF, so nothing was handed in.", "pdf_not_taken", field="pdf")
        return None
    if sent:
        return Pdf(file_hash=sent.hash, pages=sent.pages)
    stored = pdfs_of(session, earlier)
    last = next((stored[id] for id in reversed(earlier) if id in stored), None)
    return last and Pdf(file_hash=last.file_hash, pages=last.pages)


def pdfs_of(session: Session, submission_ids: Collection[int]) -> dict[int, Pdf]:
    return {pdf.submission_id: pdf for pdf in session.scalars(select(Pdf).where(Pdf.submission_id.in_(submission_ids)))}


def get_pdf(session: Session, actor: Actor, submission_id: int, page: int = 1) -> bytes:
    """The whole file, if it has that page."""
    access.submission_for(session, actor, submission_id)
    stored = select(File.content).join_from(Pdf, File).where(Pdf.submission_id == submission_id, Pdf.pages >= page)
    if content := session.scalar(stored):
        return content
    raise NotFound("This upload has no PDF." if page == 1 else f"This upload has no PDF with a page {page}.")


def count_pages(session: Session, submission_id: int) -> int:
    """0 for an upload with no PDF. The caller has checked access."""
    pdf = session.get(Pdf, submission_id)
    return pdf.pages if pdf else 0


def text_of(content: bytes) -> str:
    return _read(content, "text").decode()


def picture_of(content: bytes, page: int) -> bytes:
    """A PNG."""
    return _read(content, "page", str(page))


def _read(content: bytes, *arguments: str) -> bytes:
    command = [sys.executable, "-I", str(_READER), *arguments]
    try:
        done = subprocess.run(command, input=content, capture_output=True, env={}, timeout=_WAIT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise GraderFault("The reader of PDFs did not end in time.") from None
    said = done.stderr.decode(errors="replace")[-1000:].strip()
    if done.returncode == _REFUSED:
        raise _refusal(said.rpartition("\n")[2])
    if done.returncode < 0:  # A signal, from one of its limits.
        raise _refusal("The PDF takes too much time or memory to read. Export it again, with plots as pictures.")
    if done.returncode:
        raise GraderFault(f"The reader of PDFs failed: {said}")
    return done.stdout


def _refusal(cause: str) -> Invalid:
    return Invalid(cause, "unreadable_pdf", field="pdf")
