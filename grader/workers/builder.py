"""Builds labs' environments for a pool, outside its slots, while their runs stay in the queue.

Every machine needs its own build, so this is no stored job, which one worker would do for all.
"""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial

from grader.course.grading.builds import Build
from grader.db.types import utcnow
from grader.errors import BuildFailed, Refused
from grader.judge import lab_environment
from grader.judge.labs import Lab
from grader.workers.labs import Labs

log = logging.getLogger(__name__)

RETRY_SECONDS = [5.0, 15.0, 30.0, 60.0, 120.0]  # The last is repeated.


class Builder:
    def __init__(
        self, labs: Labs, launcher: Callable[[], str], wake: Callable[[], None], closing: threading.Event
    ) -> None:
        """`wake` is called when runs that had to wait can be taken."""
        self._labs, self._launcher, self._wake, self._closing = labs, launcher, wake, closing
        self._lock = threading.Lock()  # Guards the next four.
        self._unfinished: dict[int, Build] = {}  # All by lab version.
        self._failed_at: dict[int, datetime] = {}
        self._built: set[int] = set()
        self._looked_at: set[int] = set()

    def is_ready(self, version_id: int) -> bool:
        lab = self._labs.get(version_id)
        return not lab.manifest.environment or (version_id in self._built and lab_environment.is_built(lab))

    def builds(self) -> list[Build]:
        with self._lock:
            return list(self._unfinished.values())

    def waited_for(self) -> list[int]:
        """The versions whose runs this pool must leave in the queue."""
        return [build.lab_version_id for build in self.builds() if build.state != "failed"]

    def failure(self, version_id: int, since: datetime) -> str | None:
        """The reason, if a build has failed for good since then. A later run gets a new try, in case it was mended."""
        with self._lock:
            failed_at = self._failed_at.get(version_id)
            return self._unfinished[version_id].detail if failed_at and failed_at >= since else None

    def start(self, version_id: int) -> None:
        """Does nothing while it is being built."""
        lab = self._labs.get(version_id)
        with self._lock:
            if version_id in self._unfinished and not self._failed_at.pop(version_id, None):
                return
            self._built.discard(version_id)
            self._unfinished[version_id] = Build(version_id, "building", "Starting.")
        threading.Thread(target=self._build, args=[version_id, lab], daemon=True).start()

    def start_ahead_of_need(self, version_ids: Iterable[int]) -> None:
        """Each once, and one at a time."""
        for version_id in version_ids:
            if version_id not in self._looked_at and all(build.state != "building" for build in self.builds()):
                with contextlib.suppress(Refused):  # A lab that does not load says so in its first run.
                    if not self.is_ready(version_id):
                        self.start(version_id)
                self._looked_at.add(version_id)

    def _build(self, version_id: int, lab: Lab) -> None:
        pauses = list(RETRY_SECONDS)
        while not self._try(version_id, lab):
            if self._closing.wait(pauses.pop(0) if len(pauses) > 1 else pauses[0]):
                return
        self._wake()

    def _try(self, version_id: int, lab: Lab) -> bool:
        """Whether the build has ended, well or not."""
        try:
            lab_environment.prepare(lab, self._launcher(), partial(self._show, version_id))
        except Exception as error:
            lasting = isinstance(error, BuildFailed | Refused)
            log.error("An environment could not be built", extra={"lab_version": version_id, "error": str(error)})
            with self._lock:
                self._unfinished[version_id] = Build(version_id, "failed" if lasting else "retrying", str(error))
                if lasting:
                    self._failed_at[version_id] = utcnow()
            return lasting
        with self._lock:
            self._built.add(version_id)
            del self._unfinished[version_id]
        return True

    def _show(self, version_id: int, line: str) -> None:
        log.info("Building an environment", extra={"lab_version": version_id, "step": line.strip()})
        with self._lock:
            self._unfinished[version_id] = Build(version_id, "building", line.strip())
