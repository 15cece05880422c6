"""A course to grade for, and grader's own commands as real processes. Tests and the load benchmark share them."""

import contextlib
import http.client
import itertools
import json
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import undefer

from grader.course.access import Actor
from grader.course.accounts.tokens import issue_token
from grader.course.grading import regrades
from grader.course.labs import add_lab_version
from grader.course.submissions import uploads
from grader.db import Database
from grader.db.models import Assignment, Course, Enrollment, Role, Run, RunStatus, TokenKind, User
from grader.judge.labs import Lab
from grader.settings import Settings
from tests.support import free_port, wait_for

RIGHT = "def double(x):\n    return 2 * x\n\ndef negate(x):\n    return -x\n"
HALF_RIGHT = RIGHT.replace("-x", "x")
LOOPS = RIGHT.replace("return -x", "while True: pass")

_CHECKS = '''
from grader.lab import points

@points(5)
def test_double(student, rng):
    """Doubles"""
    x = int(rng.integers(1, 1000))
    assert student.double(x) == 2 * x

@points(5)
def test_negate(student, rng):
    """Negates"""
    x = int(rng.integers(1, 1000))
    assert student.negate(x) == -x
'''


def small_lab(folder, call_seconds=1, checks=_CHECKS):
    """Ten points, graded in a few milliseconds."""
    (folder / "checks").mkdir(parents=True)
    (folder / "lab.toml").write_text(f'id = "small"\n[limits]\ncall_seconds = {call_seconds}\n')
    (folder / "solution.py").write_text(RIGHT)
    (folder / "checks/test_small.py").write_text(checks)
    return Lab.load(folder)


def distinct(text):
    """The same program as another file, so that it is nobody's duplicate and gets inputs of its own."""
    return f"{text}\n# {uuid.uuid4()}\n"


class Classroom:
    """The course `course`, with an instructor, `students` and the open assignment `lab`."""

    def __init__(self, folder, lab, students=4, **settings):
        self.settings = Settings(data_dir=folder, **{"sandbox": "local", **settings})
        self.lab = lab
        self.database = Database.open(self.settings)
        self.tokens = {}
        with self.database.write() as session:
            course = Course(id="course", title="A course", timezone="UTC")
            session.add(
                Assignment(id="lab", course=course, title="A lab", lab_version=add_lab_version(session, lab)[0])
            )
            for number, role in enumerate([Role.INSTRUCTOR, *[Role.STUDENT] * students]):
                user = User(email=f"{role}{number}@example.edu")
                session.add(Enrollment(course_id="course", user=user, role=role))
                session.flush()
                self.tokens[user.id] = issue_token(session, user.id, TokenKind.API)[1]
        self.instructor, *self.students = self.tokens

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.database.close()

    def upload(self, student, text=RIGHT, times=1):
        """Hand in files with no server. Gives the id of the last submission."""
        with self.database.write() as session:
            for _ in range(times):
                file = uploads.Upload("lab.py", distinct(text).encode())
                receipt = uploads.submit(session, Actor(student), "lab", file)
        return receipt.submission.id

    def regrade(self):
        with self.database.write() as session:
            return regrades.start_regrade(session, Actor(self.instructor), "lab", regrades.NewRegrade()).id

    def runs(self, *conditions):
        with self.database.read() as session:
            return session.scalars(select(Run).where(*conditions).options(undefer(Run.report)).order_by(Run.id)).all()

    def run_of(self, submission_id):
        return self.runs(Run.submission_id == submission_id)[-1]

    def wait_until(self, submission_id, status=RunStatus.GRADED):
        wait_for(lambda: self.run_of(submission_id).status is status, what=f"submission {submission_id} to be {status}")
        return self.run_of(submission_id)

    def is_idle(self):
        with self.database.read() as session:
            return not session.scalar(select(Run.id).where(Run.status.in_(["queued", "running"])).limit(1))

    def environment(self, **changes):
        settings = self.settings.model_dump(exclude_unset=True, exclude_none=True) | changes
        return os.environ | {f"GRADER_{name.upper()}": str(value) for name, value in settings.items()}


class Command:
    """A long-running `grader` command, which can be killed and started again."""

    def __init__(self, arguments, environment, log):
        self.arguments, self.log = arguments, Path(log)
        self.environment = environment
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "grader", *self.arguments]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def events(self):
        """The lines of the log that are JSON."""
        return [json.loads(line) for line in self.log.read_text().splitlines(True) if line[0] + line[-2:] == "{}\n"]

    def descendants(self):
        return descendants(self.process.pid)

    def __enter__(self):
        try:
            self.start()
        except BaseException as error:
            self.kill()
            error.add_note(self.log.read_text()[-3000:])
            raise
        return self

    def __exit__(self, *_):
        self.stop()


class Worker(Command):
    def __init__(self, environment, log):
        super().__init__(["worker"], environment, log)

    def start(self):
        earlier = len(self.events()) if self.log.exists() else 0
        super().start()

        def has_started():
            assert self.process.poll() is None, "The worker stopped."
            return any(event["message"] == "Worker started" for event in self.events()[earlier:])

        wait_for(has_started)


class Web(Command):
    def __init__(self, environment, log):
        self.port = free_port()
        super().__init__(["serve", "--port", str(self.port)], environment, log)

    def start(self):
        super().start()

        def answers():
            assert self.process.poll() is None, "The service stopped."
            with contextlib.suppress(OSError):
                return self.request("GET", "/healthz")[0] == 200

        wait_for(answers)

    def request(self, method, path, token=None, body=None, headers=()):
        """The status and the body. It takes far less CPU than httpx, which matters beside the service under load."""
        headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            content = reply.read()
        return reply.status, json.loads(content) if "json" in reply.getheader("Content-Type", "") else content.decode()

    def upload(self, token, text, wait=0):
        body = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="lab.py"\r\n\r\n{text}\r\n--cut--\r\n'
        form = {"Content-Type": "multipart/form-data; boundary=cut"}
        return self.request("POST", f"/api/v1/assignments/lab/submissions?wait={wait}", token, body.encode(), form)


def descendants(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return [*children, *itertools.chain.from_iterable(map(descendants, children))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
