"""How a class did on one assignment, going by the attempt that counts for each student."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from statistics import mean, median
from typing import Any

from sqlalchemy import Row, func, or_, select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading import weights
from grader.course.grading.gradebook import Student, list_students
from grader.course.grading.grades import load_grades
from grader.course.grading.policy import Grade, GradeStatus
from grader.course.grading.scoring import CheckScoring
from grader.course.grading.searches import stored_report
from grader.course.inputs import rounded
from grader.db.models import Assignment, Evaluation, Part, PartKind, Role, Run, Search, Submission

BINS = 10

_Results = list[tuple[int, Row[*tuple[Any, ...]]]]  # Each student with the run that counts for them.


@dataclass(frozen=True)
class Entry(Student):
    status: GradeStatus
    score: float | None
    attempts: int
    late_days: int
    # The submission that counts or, with none, the last one.
    submission_id: int | None
    received_at: datetime | None
    repository: str | None
    commit: str | None
    pull_request: int | None


@dataclass(frozen=True)
class Bin:
    low: float
    high: float  # Belongs to the next bin, except in the last.
    user_ids: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class CheckRate:
    id: str
    title: str
    section: str
    passed: int
    pass_rate: float | None  # Of those who earned all its points.
    mean_share: float | None  # Above the pass rate if some earned a share of them.
    failed_user_ids: list[int]


@dataclass(frozen=True)
class CommonDiagnosis:
    id: str
    kind: str
    message: str  # As one of these students read it.
    user_ids: list[int]
    named: bool  # False if it only says which function is at fault, so these students may share no mistake.


@dataclass(frozen=True)
class FlaggedUpload:
    """Its code tampered with an inside test. A team's upload is listed for each member."""

    user_id: int
    name: str
    submission_id: int
    received_at: datetime
    counts: bool
    tampering: list[str]


@dataclass(frozen=True)
class Statistics:
    max_score: float
    mean: float | None
    median: float | None
    statuses: dict[GradeStatus, int]
    late_user_ids: list[int]  # Whose attempt that counts, or else whose last, was late. The excused are left out.
    histogram: list[Bin]
    checks: list[CheckRate]
    diagnoses: list[CommonDiagnosis]  # The commonest first.
    students: list[Entry]
    flagged: list[FlaggedUpload]  # Of all attempts, since one that tried a trick seldom counts.


def get_statistics(session: Session, actor: Actor, address: str, section: str | None = None) -> Statistics:
    assignment = access.assignment_for(session, actor, address, Role.TA)
    book = load_grades(session, [assignment])[assignment.id]
    students = [s for s in list_students(session, assignment.course_id) if not section or s.section == section]
    grades = {student.user_id: book[student.user_id] for student in students}
    scores = {user_id: grade.score for user_id, grade in grades.items() if grade.score is not None}
    entries, results = _entries(session, assignment, students, grades), _results(session, assignment, grades)
    return Statistics(
        max_score=rounded(book.policy.max_score),
        mean=rounded(mean(scores.values())) if scores else None,
        median=rounded(median(scores.values())) if scores else None,
        statuses={status: sum(entry.status is status for entry in entries) for status in GradeStatus},
        late_user_ids=[e.user_id for e in entries if e.late_days and e.status is not GradeStatus.EXCUSED],
        histogram=_histogram(scores, book.policy.max_score),
        checks=_pass_rates(session, assignment.main_part, results),
        diagnoses=_common_diagnoses(session, results),
        students=entries,
        flagged=_flagged(session, assignment.main_part, students, grades),
    )


def _histogram(scores: dict[int, Fraction], top: Fraction) -> list[Bin]:
    bins = [Bin(rounded(top * bin / BINS), rounded(top * (bin + 1) / BINS)) for bin in range(BINS)]
    for user_id, score in scores.items():
        bins[min(BINS - 1, score * BINS // top)].user_ids.append(user_id)
    return bins


def _entries(
    session: Session, assignment: Assignment, students: list[Student], grades: dict[int, Grade]
) -> list[Entry]:
    columns = select(Submission.id, Submission.repository, Submission.commit, Submission.pull_request)
    from_ci = columns.filter_by(assignment_id=assignment.id).where(
        or_(*(column.is_not(None) for column in columns.selected_columns[1:]))
    )
    origins = {row.id: row[1:] for row in session.execute(from_ci)}
    takes_files, entries = assignment.kind is PartKind.CHECKS, []
    for student in students:
        grade = grades[student.user_id]
        shown = grade.counted or (grade.attempts[-1] if grade.attempts else None)
        upload_id = shown.id if shown and takes_files else None
        repository, commit, pull_request = origins.get(upload_id, (None, None, None))
        entries.append(
            Entry(
                **vars(student),
                status=grade.status,
                score=None if grade.score is None else rounded(grade.score),
                attempts=len(grade.attempts),
                late_days=shown.late_days if shown else 0,
                submission_id=upload_id,
                received_at=shown.received_at if shown else None,
                repository=repository,
                commit=commit,
                pull_request=pull_request,
            )
        )
    return entries


def _results(session: Session, assignment: Assignment, grades: dict[int, Grade]) -> _Results:
    counted = defaultdict(list)
    for user_id, grade in grades.items():
        if grade.counted and grade.status is not GradeStatus.EXCUSED:
            counted[grade.counted.evaluation_id].append(user_id)
    diagnosis_ids = func.coalesce(Search.diagnosis_ids, Run.diagnosis_ids).label("diagnosis_ids")
    query = select(Run.id, Evaluation.lab_version_id, Evaluation.shares, diagnosis_ids)
    query = query.join_from(Evaluation, Run).outerjoin(Search, Search.id == Run.id)
    runs = session.execute(query.where(Run.id.in_(counted)).order_by(Run.id))
    return [(user_id, run) for run in runs for user_id in counted[run.id]]


def _flagged(session: Session, part: Part, students: list[Student], grades: dict[int, Grade]) -> list[FlaggedUpload]:
    runs = select(Run.id, Run.tampering).join_from(Run, Evaluation)
    signs = dict(session.execute(runs.where(Evaluation.part_id == part.id, Run.tampering.is_not(None))).all())
    flagged = []
    for student in students:
        grade = grades[student.user_id]
        for attempt in grade.attempts:
            if tampering := signs.get(attempt.evaluation_id):
                upload = (attempt.id, attempt.received_at, attempt is grade.counted)
                flagged.append(FlaggedUpload(student.user_id, student.name, *upload, tampering))
    return flagged


def _pass_rates(session: Session, part: Part, results: _Results) -> list[CheckRate]:
    scoring, passed, failed = CheckScoring(session, part), Counter[str](), defaultdict(list)
    earned: dict[str, float] = defaultdict(float)
    for user_id, run in results:
        for check_id, share in scoring.shares(run.lab_version_id, run.shares).items():
            earned[check_id] += share
            if share == 1:
                passed[check_id] += 1
            else:
                failed[check_id].append(user_id)
    rates = []
    for check in weights.checks_of(part):
        tried = passed[check.id] + len(failed[check.id])
        rate, mean_share = (passed[check.id] / tried, earned[check.id] / tried) if tried else (None, None)
        rates.append(
            CheckRate(check.id, check.title, check.section, passed[check.id], rate, mean_share, failed[check.id])
        )
    return rates


def _common_diagnoses(session: Session, results: _Results) -> list[CommonDiagnosis]:
    diagnosed, examples = defaultdict(list), {}
    for user_id, run in results:
        for diagnosis_id in dict.fromkeys(run.diagnosis_ids or []):
            diagnosed[diagnosis_id].append(user_id)
            examples[diagnosis_id] = run.id
    reports = select(Run.report, Search.follow_up).outerjoin_from(Run, Search)
    rows = session.connection().execute(reports.where(Run.id.in_(set(examples.values()))))
    found = {
        diagnosis.id: diagnosis for row in rows for diagnosis in stored_report(row.report, row.follow_up).diagnoses
    }
    commonest = sorted(diagnosed.items(), key=lambda item: (-len(item[1]), item[0]))
    return [CommonDiagnosis(id, found[id].kind, found[id].message, users, found[id].named) for id, users in commonest]
