"""Lays an upload out for marking, with the comments on its lines and pages, and reads those back from the form."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy.orm import Session

from grader.course.marking import work
from grader.course.marking.views import AnnotationView, CriterionView, MarkView
from grader.course.questions.views import PartView
from grader.course.submissions.files import sources_of
from grader.db.models import Submission
from grader.settings import Settings
from grader.web.pages.comparison import FileChange, changes_between
from grader.web.pages.listing import Listing, show_files

PDF = "pdf"
_NOTE_TEXT = re.compile(r"note_(\d{1,9})_text")


@dataclass(frozen=True)
class Note:
    """An annotation as a form holds it. A file goes by its number, since its path may give a name away."""

    file: str  # A file's number, `PDF`, or nothing.
    at: str  # The line or page.
    text: str


@dataclass(frozen=True)
class NumberedFile:
    number: str
    name: str
    listing: Listing | None


@dataclass(frozen=True)
class ShownWork:
    files: list[NumberedFile]
    pages: int
    placed: dict[tuple[str, str], list[tuple[int, Note]]]  # By file and line or page, each with its place in the form.
    unplaced: list[tuple[int, Note]]


@dataclass(frozen=True)
class Difference:
    files: list[FileChange]
    pdf_differs: bool


def paths_of(submission: Submission) -> list[str]:
    return sorted(file.path for file in submission.files)


def notes_of(submission: Submission, annotations: Iterable[AnnotationView]) -> list[Note]:
    numbers = {path: str(number) for number, path in enumerate(paths_of(submission))}
    return [
        Note(PDF if each.page else numbers.get(each.path or "", ""), str(each.page or each.line or ""), each.text)
        for each in annotations
    ]


def typed_notes(typed: Mapping[str, str]) -> list[Note]:
    """One that was emptied is gone."""
    rows = [match[1] for name, text in typed.items() if text.strip() and (match := _NOTE_TEXT.fullmatch(name))]
    return [Note(*(typed.get(f"note_{row}_{name}", "").strip() for name in ("file", "at", "text"))) for row in rows]


def as_input(submission: Submission, note: Note) -> dict[str, Any]:
    """For a `NewAnnotation`."""
    paths = {str(number): path for number, path in enumerate(paths_of(submission))}
    if note.file == PDF:
        return {"text": note.text, "page": note.at or None}
    return {"text": note.text, "path": paths.get(note.file), "line": note.at or None}


def show_work(
    session: Session, settings: Settings, submission: Submission, notes: list[Note], *, anonymous: bool
) -> ShownWork:
    paths = paths_of(submission)
    names, listed = _names(settings, submission, paths, anonymous), show_files(sources_of(session, submission), {}, ())
    files = [NumberedFile(str(paths.index(file.path)), names[file.path], file.listing) for file in listed]
    pages = submission.pdf.pages if submission.pdf else 0
    places = {(file.number, str(line.number)) for file in files if file.listing for line in file.listing.lines}
    places |= {(PDF, str(page)) for page in range(1, pages + 1)}
    placed: dict[tuple[str, str], list[tuple[int, Note]]] = defaultdict(list)
    unplaced: list[tuple[int, Note]] = []
    for row, note in enumerate(notes):
        (placed[note.file, note.at] if (note.file, note.at) in places else unplaced).append((row, note))
    return ShownWork(files, pages, dict(placed), unplaced)


def compare(session: Session, settings: Settings, old_id: int, new: Submission, *, anonymous: bool) -> Difference:
    old = session.get_one(Submission, old_id)
    old_hashes, new_hashes = ({(file.path, file.file_hash) for file in each.files} for each in (old, new))
    same = [path for path, _ in old_hashes & new_hashes]
    changes = changes_between(sources_of(session, old), sources_of(session, new), same)
    names = _names(settings, new, list(dict.fromkeys([*paths_of(new), *paths_of(old)])), anonymous)
    pdf_hashes = {each.pdf.file_hash if each.pdf else None for each in (old, new)}
    return Difference([replace(each, path=each.path and names[each.path]) for each in changes], len(pdf_hashes) > 1)


def as_mark(answer: PartView, submission_id: int) -> MarkView:
    """A written answer's mark, in the shape that the screen draws. Its criteria go by their place."""
    criteria = [CriterionView(place, c.text, c.points, c.met) for place, c in enumerate(answer.rubric or [])]
    return MarkView(
        rubric_id=0,
        title=answer.id,
        submission_id=submission_id,
        score=answer.score,
        max_score=answer.max_score,
        starts_full=False,
        criteria=criteria,
        points_given=answer.points_given,
        comment=answer.comment,
        annotations=[],
        carried_from=None,
        marked_by=answer.marked_by,
        revision=answer.revision,
    )


def _names(settings: Settings, submission: Submission, paths: list[str], anonymous: bool) -> dict[str, str]:
    return work.anonymous_names(settings, submission.assignment, paths) if anonymous else {path: path for path in paths}
