"""A real `grader serve` in a process of its own, for tests and benchmarks.

with Server(folder) as server, server.client("student1@example.edu") as client:
    client.post("/api/v1/assignments/ml_lab/submissions?wait=30", files={"file": source})
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

from grader.course.accounts import accounts, tokens
from grader.db import Database
from grader.db.models import Run, RunStatus, TokenKind
from grader.settings import Settings

_PATIENCE = 120


class Server:
    def __init__(self, data_dir, *, demo=True, **settings):
        """Other keywords are settings, such as `database_url=...` or `workers=1`."""
        self.data_dir, self.demo = Path(data_dir), demo
        given = {"data_dir": data_dir, "sandbox": "local", **settings}
        self.settings = Settings(**given)
        self.environment = os.environ | {f"GRADER_{k.upper()}": str(v) for k, v in given.items() if v is not None}
        self.port = 0
        self.process = None
        self._database = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()
        if self._database:
            self._database.close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def output(self):
        """All that it has printed and logged since it last started."""
        return self._log.read_text()

    @property
    def links(self):
        """The demo's one-time sign-in links, by address."""
        return dict(re.findall(r"^  (\S+@\S+) +(http\S+)$", self.output, re.MULTILINE))

    @property
    def database(self):
        self._database = self._database or Database.open(self.settings)
        return self._database

    def start(self):
        """Start it, or start it again on the same port."""
        self.data_dir.mkdir(parents=True, exist_ok=True)
        self._log = self.data_dir / f"serve-{time.monotonic_ns()}.log"
        command = [sys.executable, "-m", "grader", "serve", "--port", str(self.port), *["--demo"] * self.demo]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        deadline = time.monotonic() + _PATIENCE
        while not (found := re.search(r"grader is listening on port (\d+)", self.output)):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{self.output}")
            time.sleep(0.05)
        self.port = int(found[1])
        try:
            httpx.get(f"{self.url}/healthz", timeout=_PATIENCE, trust_env=False).raise_for_status()
        except httpx.HTTPError as error:
            raise RuntimeError(f"The server did not start:\n{self.output}") from error
        return self

    def kill(self):
        """`kill -9`, of the server's process alone."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(20)
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()

    def token(self, email, kind="api"):
        with self.database.write() as session:
            return tokens.issue_token(session, accounts.find_user(session, email).id, TokenKind(kind))[1]

    def client(self, email, kind="api"):
        headers = {"Authorization": f"Bearer {self.token(email, kind)}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=_PATIENCE, trust_env=False)

    def wait_until_idle(self):
        """Until nothing is left to grade, such as the demo's sample files."""
        wait_until_idle(self.database)


def wait_until_idle(database):
    deadline = time.monotonic() + _PATIENCE
    while True:
        with database.read() as session:
            if not session.query(Run.id).filter(Run.status.in_([RunStatus.QUEUED, RunStatus.RUNNING])).first():
                return
        if time.monotonic() > deadline:
            raise TimeoutError("Runs are still waiting.")
        time.sleep(0.05)
