"""Figures for Prometheus. All come from the database, so every web process gives the same ones, for all workers.

They are totals only: no label names a person, a course or a lab.
"""

from collections.abc import Iterator
from datetime import timedelta

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from grader.db import Database
from grader.db.models import Priority, Run, RunStatus
from grader.db.types import utcnow

_RECENT = timedelta(minutes=5)
_MOST_SAMPLES = 2000
_QUANTILES = (0.5, 0.9, 0.99)


class _Collector:
    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self) -> Iterator[Metric]:
        yield from self._queue()
        yield from self._recent()

    def _queue(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily("grader_queue_depth", "Runs waiting for a worker.", labels=["priority"])
        wait = GaugeMetricFamily("grader_oldest_wait_seconds", "Age of the oldest waiting run.", labels=["priority"])
        for priority in Priority:
            waiting = (Run.status == RunStatus.QUEUED, Run.priority == priority)
            count, oldest = self._session.execute(select(func.count(), func.min(Run.queued_at)).where(*waiting)).one()
            depth.add_metric([priority], count)
            wait.add_metric([priority], (utcnow() - oldest).total_seconds() if count else 0)
        yield from (depth, wait)
        yield GaugeMetricFamily("grader_running", "Runs being graded.", self._count(RunStatus.RUNNING))
        yield CounterMetricFamily("grader_faults", "Runs that we failed to grade.", self._count(RunStatus.FAILED))

    def _count(self, status: RunStatus) -> int:
        return self._session.execute(select(func.count()).where(Run.status == status)).scalar_one()

    def _recent(self) -> Iterator[Metric]:
        recent = Run.finished_at > utcnow() - _RECENT
        ended, retried = self._session.execute(
            select(func.count(), func.count().filter(Run.tries > 1)).where(recent)
        ).one()
        yield GaugeMetricFamily("grader_recent_runs", "Runs that ended in the last five minutes.", ended)
        yield GaugeMetricFamily("grader_recent_retries", "Those of them that took more than one try.", retried)

        newest = select(Run.queued_at, Run.started_at, Run.finished_at, Run.status, Run.priority).where(recent)
        uploads = [
            run
            for run in self._session.execute(newest.order_by(Run.finished_at.desc()).limit(_MOST_SAMPLES))
            if run.status is RunStatus.GRADED and run.priority is Priority.LIVE
        ]
        latencies = [run.finished_at - run.queued_at for run in uploads]
        yield _quantiles("grader_latency_seconds", "From upload to score, in the last five minutes.", latencies)
        durations = [run.finished_at - run.started_at for run in uploads]
        yield _quantiles("grader_grading_seconds", "The part of that spent in a slot.", durations)


def _quantiles(name: str, description: str, spans: list[timedelta]) -> Metric:
    family = Metric(name, description, "summary")
    seconds = sorted(span.total_seconds() for span in spans)
    for quantile in _QUANTILES:
        value = seconds[int(quantile * len(seconds))] if seconds else float("nan")
        family.add_sample(name, {"quantile": str(quantile)}, value)
    return family


def render_metrics(database: Database) -> bytes:
    with database.read() as session:
        return generate_latest(_Collector(session))
