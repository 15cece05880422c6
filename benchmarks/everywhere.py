"""Every GET endpoint and page, the main writes, and each command: 600 students beside 6,000, slowest first.

    python -m benchmarks.everywhere [--cpu] [--top N]

The course is that of benchmarks/gradebook.py on SQLite, with 10 assignments of 3 attempts each, and one of written
questions that everyone has answered. A read is the median of three after a first call; anything else runs once.
Every upload is the same file, so the zip and the backup carry fewer bytes than a real course's would.
"""

import argparse
import contextlib
import functools
import gc
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from benchmarks import gradebook
from grader.course import labs
from grader.course.access import Actor
from grader.course.accounts import tokens
from grader.course.questions import answering
from grader.db import Database
from grader.db.models import Evaluation, File, Item, Run, RunStatus, TokenKind
from grader.db.types import utcnow
from grader.judge.labs import Lab, builtin_labs
from grader.judge.slot import Slot
from grader.settings import Settings
from grader.web.app import create_app
from grader.workers.leases import Leases
from grader.workers.worker import grade_claim
from tests.support import free_port
from tests.support.course import Person
from tests.support.marking import hand_in_with_pdf
from tests.support.questions import parts

SIZES, ASSIGNMENTS, ATTEMPTS, ROUNDS = (600, 6000), 10, 3, 3
NEED_A_PROVIDER_OR_LINK = ("/sign-in/campus", "/link/")
NOT_IN_THIS_COURSE = ("/disputes/{dispute_id}", "/leaderboard")
ON_WRITTEN_QUESTIONS = ("/questions", "/marking")


def cpu_seconds():
    """Of this process and of the commands that have ended. A server's work for `submit` is left out."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


class Stopwatch(dict):
    def __init__(self, clock):
        self.clock = clock

    def time(self, name, action, rounds=1):
        seconds = []
        for _ in range(rounds):
            started = self.clock()
            result = action()
            seconds.append(self.clock() - started)
        self[name] = statistics.median(seconds)
        return result


def signed_in(app, database, user_id):
    with database.write() as session:
        secret = tokens.issue_token(session, user_id, TokenKind.SESSION)[1]
    return Person(TestClient(app, cookies={"grader_session": secret}), user_id, "", secret)


def answer_for_everyone(settings, database, admin, student, students, lab):
    """Returns the id of the first student's sheet, and an explanation's."""
    admin.post("courses/c/assignments", id="paper", lab=lab.id, kind="questions")
    answers = dict.fromkeys(parts(student.get("assignments/paper/questions")), "1")
    sheet = student.post("assignments/paper/answers", answers=answers)["id"]
    with database.write() as session:
        for user_id in range(2, students + 1):
            answering.hand_in(session, settings, Actor(user_id), "paper", answering.HandIn(answers=answers), utcnow())
        return sheet, session.scalar(select(Item.key).where(Item.share.is_(None)).limit(1))


def time_reads(watch, app, people, values):
    for route in iter_route_contexts(app.routes):
        path = route.path
        if "GET" not in (getattr(route, "methods", None) or ()) or path.startswith(NEED_A_PROVIDER_OR_LINK):
            continue
        if any(part in path for part in NOT_IN_THIS_COURSE):
            continue
        url = path.format(**values | ({"assignment_id": "paper"} if path.endswith(ON_WRITTEN_QUESTIONS) else {}))
        url += f"?part={values['rubric_id']}" if path.endswith("/marking/comments") else ""
        for role, person in people.items():
            get = functools.partial(person.call, "GET", url)
            if person.send("GET", url).is_success or role == "staff":  # Staff's must work, or `call` says why not.
                watch.time(f"GET {path} ({role})", get, ROUNDS)


def time_service(watch, settings, students, lab, slot):
    """Returns a student's token."""
    with contextlib.closing(Database.open(settings)) as database:
        with patch.multiple(gradebook, ASSIGNMENTS=ASSIGNMENTS, ATTEMPTS=ATTEMPTS):
            gradebook.fill(database, students, lab, slot.warm(lab))
        with database.write() as session:
            session.execute(update(File).values(content=lab.solution.encode()))
        app = create_app(settings, database)
        gc.collect()
        gc.freeze()  # As `grader serve` does.
        with TestClient(app):
            admin, student = signed_in(app, database, students + 1), signed_in(app, database, 1)
            sheet, part = answer_for_everyone(settings, database, admin, student, students, lab)
            leases = Leases(database)
            admin.patch("assignments/a0", pdf="optional")
            rubric = admin.post("assignments/a0/rubrics", title="Style", points=10, starts_full=True)["id"]
            hand_in_with_pdf(student, "a0", lab.solution.encode() + b"\n")  # The later uploads keep its PDF.
            claim = leases.claim(slow=True, any_run=True)
            leases.finish(claim, grade_claim(slot, lab, claim))
            for file in (lab.solution, lab.starter):
                upload = watch.time("upload", functools.partial(student.upload, "a0", file.encode(), lab.filename))
                claim = leases.claim(slow=True, any_run=True)
                leases.finish(claim, grade_claim(slot, lab, claim))

            regrade = watch.time("start a regrade", lambda: admin.post("assignments/a1/regrades"))["id"]
            rng, checks = random.Random(0), len(list(slot.warm(lab).checks()))
            with database.write() as session:  # A tenth is left in the queue.
                ids = session.scalars(
                    select(Evaluation.id).filter_by(regrade_id=regrade).where(Evaluation.id % 10 > 0)
                ).all()
                session.execute(update(Run), [{"id": id, "status": RunStatus.GRADED} for id in ids])
                scored = [{"id": id, "status": "scored", "shares": f"{rng.getrandbits(checks):x}"} for id in ids]
                session.execute(update(Evaluation), scored)

            values = {"course_id": "c", "assignment_id": "a0", "user_id": 1, "regrade_id": regrade}
            values |= {"submission_id": upload.json()["id"], "sheet_id": sheet, "part_id": part}
            values |= {"rubric_id": rubric, "number": 1}
            time_reads(watch, app, {"staff": admin, "student": student}, values)

            roster = "Name,Email,Section\n" + "".join(f"S {n},new{n}@example.edu,A\n" for n in range(students))
            send_roster = functools.partial(admin.call, "POST", "courses/d/roster", files={"file": roster.encode()})
            admin.post("courses", id="d", title="Next term", timezone="UTC")
            mended = shutil.copytree(lab.path, settings.data_dir / "mended")
            (mended / "handout.md").write_text("Another version, to rescore with.")
            with database.write() as session:
                labs.add_lab_version(session, Lab.load(mended))
            writes = {
                "apply a regrade": lambda: admin.post(f"regrades/{regrade}/decision", action="apply"),
                "change a deadline": lambda: admin.patch("assignments/a2", due_at="2026-02-27 17:00"),
                "override": lambda: admin.put("assignments/a2/students/1/override", score=90, reason="Seen"),
                "rescore written answers": lambda: admin.post("assignments/paper/rescore", reason="A wrong key"),
                "zip every attempt": lambda: admin.get("assignments/a0/files.zip", every_attempt=True),
                "export for Canvas": lambda: admin.get("courses/c/gradebook.csv", layout="canvas"),
                "import a roster": send_roster,
                "import it again": send_roster,
                "invite everyone": lambda: admin.post("courses/d/invitations"),
            }
            for name, write in writes.items():
                watch.time(name, write)
            with database.write() as session:  # So that `submit` meets an idle server.
                session.execute(update(Run).filter_by(status=RunStatus.QUEUED).values(status=RunStatus.CANCELLED))
            return student.token


def time_commands(watch, folder, lab, token):
    grader, port = [sys.executable, "-m", "grader"], free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GRADER_")}
    environment |= {"GRADER_DATA_DIR": str(folder), "GRADER_SANDBOX": "local", "GRADER_TOKEN": token}

    def run(*arguments, **more):
        command = functools.partial(subprocess.run, env=environment | more, check=True, capture_output=True)
        watch.time(f"grader {arguments[0]}", lambda: command([*grader, *arguments]))

    solution = folder / lab.filename
    solution.write_text(lab.solution)
    run("--help")
    run("grade", solution, "--lab", lab.id)
    run("token", "s1@example.edu")
    run("doctor")
    run("backup", folder / "backup.gz")
    run("restore", folder / "backup.gz", GRADER_DATA_DIR=str(folder / "restored"))
    serve, pipes = [*grader, "serve", f"--port={port}"], {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(serve, env=environment, **pipes) as server:
        try:
            server.stdout.readline()
            for assignment in ("a3", "a4"):  # The first waits for the workers to start.
                run("submit", solution, f"--server=http://127.0.0.1:{port}", "--assignment", assignment)
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    parser.add_argument("--top", type=int, default=30, help="how many of the slowest to print, besides the commands")
    options = parser.parse_args()
    lab = builtin_labs()["ml_lab"]
    usual, large = watches = [Stopwatch(cpu_seconds if options.cpu else time.perf_counter) for _ in SIZES]
    for students, watch in zip(SIZES, watches, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(data_dir=Path(folder), database_url=None, broker_url=None, workers=0)
            with Slot("local") as slot:
                token = time_service(watch, settings, students, lab, slot)
            time_commands(watch, Path(folder), lab, token)
    print(f"{f'{len(large)} operations':68}{SIZES[0]:>9}{SIZES[1]:>9}   ratio")
    for place, name in enumerate(sorted(large, key=large.get, reverse=True)):
        if place < options.top or name.startswith("grader "):
            print(f"{name:68}{usual[name]:8.3f}s{large[name]:8.3f}s{large[name] / usual[name]:8.1f}")


if __name__ == "__main__":
    main()
