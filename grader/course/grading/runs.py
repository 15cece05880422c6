"""The two ends of a run: asking for one, and keeping its result. The queue does everything in between."""

from sqlalchemy import insert, select
from sqlalchemy.orm import Session, object_session

from grader.course.grading import changes
from grader.course.labs import learn_checks
from grader.db.database import instance_secret
from grader.db.models import LabVersion, Priority, Regrade, RegradeStatus, Run, RunStatus, Submission
from grader.db.types import utcnow
from grader.judge.report import Report
from grader.judge.seeds import file_seed


def add_run(session: Session, submission: Submission, version: LabVersion, regrade_id: int | None = None) -> Run:
    """Queue a run. Wake the dispatcher once the transaction is committed."""
    run = Run(**_new_run(session, submission.id, submission.user_id, submission.file_hash, version, regrade_id))
    session.add(run)
    return run


def add_regrade_runs(session: Session, regrade: Regrade) -> None:
    """Queue a run for each of the assignment's submissions, newest first, in one statement: uploads wait for this."""
    columns = select(Submission.id, Submission.user_id, Submission.file_hash)
    rows = session.execute(columns.filter_by(assignment_id=regrade.assignment_id).order_by(Submission.id.desc()))
    if runs := [_new_run(session, id, user, file, regrade.lab_version, regrade.id) for id, user, file in rows]:
        session.connection().execute(insert(Run), runs)


def _new_run(
    session: Session, submission_id: int, user_id: int, file_hash: str, version: LabVersion, regrade_id: int | None
) -> dict[str, object]:
    return {
        "submission_id": submission_id,
        "user_id": user_id,
        "lab_version_id": version.id,
        "regrade_id": regrade_id,
        "priority": Priority.REGRADE if regrade_id else Priority.LIVE,
        "seed": file_seed(instance_secret(session), version.lab_id, file_hash),
    }


def record_report(run: Run, report: Report) -> None:
    """Finish `run`: graded, or failed if the lab's own code was at fault. The caller holds its lease."""
    session = object_session(run)
    if session and run.regrade_id:
        regrade = session.get_one(Regrade, run.regrade_id, with_for_update={"read": True})
        if regrade.status in (RegradeStatus.APPLIED, RegradeStatus.GAINS_APPLIED):
            detail = f"Submission {run.submission_id} was regraded after the regrade was applied"
            with changes.changing_grades(
                session,
                regrade.created_by_id,
                regrade.assignment,
                "regrade",
                detail,
                student_id=run.user_id,
                only_changes=True,
            ):
                return _finish(run, report)
    return _finish(run, report)


def _finish(run: Run, report: Report) -> None:
    version = run.lab_version
    learn_checks(version, report)
    passed = {check.id: check.passed for check in report.checks()}
    known = [check["id"] for check in version.checks or []]
    run.error = report.fault
    if not (report.fault or report.unreadable):
        if known and passed.keys() == set(known):
            run.passed = format(sum(passed[check] << bit for bit, check in enumerate(known)), "x")
        else:
            run.error = "The lab gave no checks, or other checks than it did before."
    run.status = RunStatus.FAILED if run.error else RunStatus.GRADED
    run.sandbox, run.image = report.sandbox, report.image
    run.diagnosis_ids = [diagnosis.id for diagnosis in report.diagnoses]
    run.report = report.to_dict()
    run.finished_at = utcnow()
    run.lease_token = run.lease_expires_at = None
