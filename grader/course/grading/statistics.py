"""How a class did on one assignment, going by the attempt that counts for each student."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from statistics import mean, median

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading import weights
from grader.course.grading.gradebook import Student, list_students
from grader.course.grading.grades import load_grades
from grader.course.grading.policy import GradeStatus
from grader.course.grading.scoring import outcomes
from grader.course.inputs import rounded
from grader.db.models import LabVersion, Role, Run, Submission
from grader.judge.report import Report

BINS = 10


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
    pass_rate: float | None
    failed_user_ids: list[int]


@dataclass(frozen=True)
class CommonDiagnosis:
    id: str
    kind: str
    message: str  # As one of these students read it.
    user_ids: list[int]


@dataclass(frozen=True)
class Statistics:
    max_score: float
    mean: float | None
    median: float | None
    statuses: dict[GradeStatus, int]
    histogram: list[Bin]
    checks: list[CheckRate]
    diagnoses: list[CommonDiagnosis]  # The commonest first.
    students: list[Entry]


def get_statistics(session: Session, actor: Actor, assignment_id: str, section: str | None = None) -> Statistics:
    assignment = access.assignment_for(session, actor, assignment_id, Role.TA)
    grades = load_grades(session, [assignment])[assignment_id]
    students = [s for s in list_students(session, assignment.course_id) if not section or s.section == section]
    ours = Submission.assignment_id == assignment_id
    columns = (Submission.id, Submission.repository, Submission.commit, Submission.pull_request)
    origins = {row.id: row[1:] for row in session.execute(select(*columns).where(ours))}

    top = grades.policy.max_score
    histogram = [Bin(rounded(top * bin / BINS), rounded(top * (bin + 1) / BINS)) for bin in range(BINS)]
    entries, scores, owners = [], [], {}
    for student in students:
        grade = grades[student.user_id]
        if grade.score is not None:
            scores.append(grade.score)
            histogram[min(BINS - 1, grade.score * BINS // top)].user_ids.append(student.user_id)
        if grade.counted and grade.counted.run_id and grade.status is not GradeStatus.EXCUSED:
            owners[grade.counted.run_id] = student.user_id
        shown = grade.counted or (grade.attempts[-1] if grade.attempts else None)
        upload_id = shown.id if shown and shown.id in origins else None
        repository, commit, pull_request = origins[upload_id] if upload_id else (None, None, None)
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

    passed: Counter[str] = Counter()
    failed, diagnosed, examples = defaultdict(list), defaultdict(list), {}
    runs = select(Run.id, Run.lab_version_id, Run.passed, Run.diagnosis_ids).join(Submission).where(ours)
    versions: dict[int, LabVersion] = {}
    for run_id, version_id, bits, diagnosis_ids in session.execute(runs):
        if run_id in owners and bits:
            if version_id not in versions:
                versions[version_id] = session.get_one(LabVersion, version_id)
            for check_id, ok in outcomes(versions[version_id], bits).items():
                if ok:
                    passed[check_id] += 1
                else:
                    failed[check_id].append(owners[run_id])
            for diagnosis_id in dict.fromkeys(diagnosis_ids or []):
                diagnosed[diagnosis_id].append(owners[run_id])
                examples[diagnosis_id] = run_id
    reports = session.scalars(select(Run.report).where(Run.id.in_(set(examples.values()))))
    named = {diagnosis.id: diagnosis for report in reports for diagnosis in Report.from_dict(report).diagnoses}

    rates = []
    for check in weights.list_checks(session, actor, assignment_id):
        tried = passed[check.id] + len(failed[check.id])
        rate = passed[check.id] / tried if tried else None
        rates.append(CheckRate(check.id, check.title, check.section, passed[check.id], rate, failed[check.id]))
    commonest = sorted(diagnosed.items(), key=lambda item: (-len(item[1]), item[0]))
    return Statistics(
        max_score=rounded(top),
        mean=rounded(mean(scores)) if scores else None,
        median=rounded(median(scores)) if scores else None,
        statuses={status: sum(entry.status is status for entry in entries) for status in GradeStatus},
        histogram=histogram,
        checks=rates,
        diagnoses=[CommonDiagnosis(id, named[id].kind, named[id].message, users) for id, users in commonest],
        students=entries,
    )
