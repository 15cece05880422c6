"""Asking for the search for a run's faulty line, and reading a report together with what the search found."""

from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import bindparam, insert, select
from sqlalchemy.orm import Session

from grader.db.models import Assignment, Part, Run, Search
from grader.db.types import utcnow
from grader.judge.report import FollowUp, Report

MAX_AGE = timedelta(hours=1)  # A search that has waited this long is dropped.

_IS_WANTED = select(Assignment.suspects).join(Part).where(Part.id == bindparam("part"))


def add_search(session: Session, run: Run) -> None:
    execute, now = session.connection().execute, utcnow()
    if execute(_IS_WANTED, {"part": run.evaluation.part_id}).scalar():
        execute(insert(Search), {"id": run.id, "queued_at": now, "due_at": now})


def stored_report(report: dict[str, Any], follow_up: dict[str, Any] | None) -> Report:
    # In a report from 0.1.0, only its id shows that a diagnosis names no cause.
    diagnoses = [{"named": not each["id"].endswith("-wrong"), **each} for each in report["diagnoses"]]
    found = Report.from_dict(report | {"diagnoses": diagnoses})
    return found.with_follow_up(msgspec.convert(follow_up, FollowUp)) if follow_up else found
