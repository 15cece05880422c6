"""`grader worker`: the same pool as in the web process, driven by Celery's threads."""

import contextlib
import logging
import threading
import time

from celery import signals

from grader.db import Database
from grader.errors import GraderFault, Refused
from grader.settings import Settings
from grader.workers.broker import GRADE_NEXT, Outbox
from grader.workers.jobs import JobRunner
from grader.workers.pool import Pool

log = logging.getLogger(__name__)

HEALTH_FILE = "worker-healthy"


def run_worker(settings: Settings) -> None:
    if not settings.broker_url:
        raise Refused("Set GRADER_BROKER_URL, here and for `grader serve`. Without it, the service grades by itself.")
    if settings.workers == 0:
        raise Refused("With GRADER_WORKERS=0 this worker would grade nothing.")
    if not settings.database_url and not (settings.data_dir / "grader.db").exists():
        raise Refused("Set GRADER_DATABASE_URL to the database that `grader serve` uses.")
    with (
        contextlib.closing(Outbox(settings.broker_url)) as outbox,
        contextlib.closing(Database.open(settings)) as database,
        contextlib.closing(Pool(settings, database, outbox.announce)) as pool,
        contextlib.closing(JobRunner(settings, database)) as jobs,
    ):

        @outbox.celery.task(name=GRADE_NEXT)
        def grade_next() -> None:
            jobs.wake()
            pool.work()

        # Celery leaves logging alone once this signal has a receiver.
        signals.setup_logging.connect(lambda **_: None, weak=False)
        signals.worker_shutting_down.connect(lambda **_: pool.stop(), weak=False)
        threading.Thread(target=_show_health, args=[settings, pool], daemon=True).start()
        log.info("Worker started", extra={"slots": len(pool.workers)})
        worker = outbox.celery.Worker(
            pool="threads",
            concurrency=len(pool.workers) + 1,  # One to use up messages while every slot is busy.
            quiet=True,
            redirect_stdouts=False,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        )
        worker.start()
        if worker.exitcode:
            raise GraderFault(f"Celery stopped with status {worker.exitcode}.")


def _show_health(settings: Settings, pool: Pool) -> None:
    """A worker has no port, so a health check looks at how fresh this file is."""
    while True:
        if pool.is_healthy:
            with contextlib.suppress(OSError):
                (settings.data_folder() / HEALTH_FILE).touch()
        time.sleep(2)
