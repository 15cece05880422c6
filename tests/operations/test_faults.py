"""Real processes, killed with no warning."""

import contextlib
import http.client
import itertools
import os
import shutil
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from redis import Redis as RedisClient

from grader.db.models import Run, RunStatus, Submission
from grader.db.types import utcnow
from grader.judge.intake import read_source
from grader.judge.slot import Slot
from tests.support import require, wait_for
from tests.support.classroom import HALF_RIGHT, LOOPS, RIGHT, Classroom, distinct, small_lab
from tests.support.processes import is_running
from tests.support.services import Postgres, Redis

pytestmark = pytest.mark.slow

# Long enough that a kill finds files in the middle of being graded.
PAUSE = "import time\ntime.sleep(0.1)\n"


def keep_uploading(web, token, acknowledged, done):
    """A student who sends a file again until there is a receipt, then waits a little for its score."""
    for text in itertools.cycle([RIGHT, HALF_RIGHT]):
        file = distinct(PAUSE + text)
        while not done.wait(0.05):
            with contextlib.suppress(OSError, http.client.HTTPException):
                status, reply = web.upload(token, file)
                assert status in (200, 201, 202, 503), reply
                if status != 503:
                    acknowledged[reply["id"]] = file
                    break
        if done.is_set():
            return
        with contextlib.suppress(OSError, http.client.HTTPException):
            web.request("GET", f"/api/v1/submissions/{reply['id']}?wait=2", token)


def test_no_upload_is_lost_or_misgraded_when_each_part_is_killed_under_load(tmp_path, lab):
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        postgres, redis = enter(Postgres(durable=True)), enter(Redis())
        settings = {"database_url": enter(postgres.database()), "broker_url": redis.url, "workers": 1}
        classroom = enter(Classroom(tmp_path / "data", lab, students=6, **settings))
        # Each has a data folder of its own: they share no disk.
        web = enter(classroom.server(data_dir=tmp_path / "web"))
        workers = [enter(classroom.worker(data_dir=tmp_path / n)) for n in "ab"]
        acknowledged, done = {}, threading.Event()

        def see_progress():
            uploads, scores = len(acknowledged), len(classroom.runs(Run.status == RunStatus.GRADED))
            wait_for(lambda: len(acknowledged) >= uploads + 6, what="more receipts")
            wait_for(lambda: len(classroom.runs(Run.status == RunStatus.GRADED)) >= scores + 6, what="more scores")

        with ThreadPoolExecutor(6) as threads:
            tokens = [classroom.tokens[student] for student in classroom.students]
            students = [threads.submit(keep_uploading, web, token, acknowledged, done) for token in tokens]
            try:
                for worker in workers:
                    wait_for(lambda w=worker: any(e["message"] == "Run ended" for e in w.events()), what="a worker")
                for part in [web, workers[0], redis, postgres]:
                    # With every slot busy, the killed worker is sure to hold a lease.
                    wait_for(lambda: len(classroom.runs(Run.status == RunStatus.RUNNING)) >= 4, what="a full load")
                    part.kill()
                    if part in (workers[0], redis):
                        see_progress()
                    else:
                        done.wait(1)
                    part.start()
                    see_progress()
            finally:
                done.set()
        for student in students:
            student.result()
        wait_for(classroom.is_idle)

        runs = {run.evaluation.submission_id: run for run in classroom.runs()}
        assert len(runs) == len(classroom.runs())
        assert any(run.tries > 1 for run in runs.values())
        with classroom.database.read() as session:
            assert set(Counter(session.get_one(Submission, id).file_hash for id in runs).values()) == {1}
        with Slot("local") as slot:
            for id, file in acknowledged.items():
                alone = slot.grade(lab, read_source(file.encode()), runs[id].seed)
                status, reply = web.request("GET", f"/api/v1/submissions/{id}", classroom.tokens[runs[id].user_id])
                assert (status, reply["status"], reply["report"]["score"]) == (200, "graded", alone.score)
        assert [worker.stop() for worker in workers] == [0, 0]


def test_after_kill_9_reports_stay_nothing_lives_on_and_grading_resumes(tmp_path):
    with (
        Classroom(tmp_path / "data", small_lab(tmp_path / "lab", call_seconds=300), workers=1) as classroom,
        classroom.server() as web,
    ):
        token = classroom.tokens[classroom.students[0]]
        _, graded = web.upload(token, RIGHT, wait=60)
        interrupted = web.upload(token, LOOPS)[1]["id"]
        lease_end = classroom.wait_until(interrupted, RunStatus.RUNNING).lease_expires_at
        assert lease_end - utcnow() < timedelta(seconds=12)
        children = web.descendants()
        web.kill()
        wait_for(lambda: not any(map(is_running, children)), what="the judges and sandboxes to end")

        web.start()
        assert web.request("GET", f"/api/v1/submissions/{graded['id']}", token)[1]["report"] == graded["report"]
        wait_for(lambda: classroom.run_of(interrupted).tries == 2, what="the second try")
        web.stop()
        run = classroom.run_of(interrupted)
        assert (run.status, run.tries) == (RunStatus.QUEUED, 1)  # An orderly stop gives the try back.


def test_celery_gets_the_work_and_a_stopped_worker_hands_it_back(tmp_path, redis_url):
    lab = small_lab(tmp_path / "lab", call_seconds=300)
    with (
        Classroom(tmp_path / "data", lab, broker_url=redis_url, workers=1) as classroom,
        classroom.server() as web,
        classroom.worker() as worker,
        RedisClient.from_url(redis_url) as broker,
        broker.pubsub(ignore_subscribe_messages=True) as announcements,
    ):
        announcements.subscribe("grader.ended")
        token = classroom.tokens[classroom.students[0]]
        _, reply = web.upload(token, HALF_RIGHT, wait=60)
        assert reply["report"]["score"] == 5
        assert int(wait_for(announcements.get_message)["data"]) == reply["id"]
        wait_for(lambda: broker.info("commandstats").get("cmdstat_lpush") and not broker.llen("grader"))
        assert web.descendants() == []
        wait_for((tmp_path / "data/worker-healthy").exists)

        looping = web.upload(token, LOOPS)[1]["id"]
        classroom.wait_until(looping, RunStatus.RUNNING)
        assert worker.stop() == 0
        assert (classroom.run_of(looping).status, classroom.run_of(looping).tries) == (RunStatus.QUEUED, 0)
        ended = [(e["submission"], e["status"]) for e in worker.events() if e["message"] == "Run ended"]
        assert ended == [(reply["id"], "graded"), (looping, "queued")]


def test_with_no_sandbox_uploads_wait_and_are_graded_once_there_is_one(tmp_path, lab):
    with Classroom(tmp_path / "data", lab, workers=1) as classroom:
        web = classroom.server(sandbox="docker")
        web.environment["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
        with web:
            wait_for(lambda: any("sandbox does not work" in event["message"] for event in web.events()))
            status, reply = web.upload(classroom.tokens[classroom.students[0]], RIGHT, wait=1)
            assert (status, reply["status"], classroom.run_of(reply["id"]).tries) == (202, "queued", 0)
            with web.client("instructor0@example.edu") as staff:
                outage = wait_for(lambda: staff.get("/api/v1/courses/course/queue").json()["outage"])
            assert outage.startswith("The sandbox does not work: ")
        with classroom.server():
            assert classroom.wait_until(reply["id"]).report["score"] == 10


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    require(
        os.geteuid() == 0 and subprocess.run(mount, check=False).returncode == 0, "mounting a small disk needs root"
    )
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_refuses_uploads_and_loses_none_that_it_took(tmp_path, lab, small_disk):
    with (
        Classroom(small_disk / "data", lab, workers=1) as classroom,
        classroom.server() as web,
    ):
        token = classroom.tokens[classroom.students[0]]
        assert web.upload(token, RIGHT, wait=60)[1]["status"] == "graded"
        (small_disk / "ballast").write_bytes(bytes(shutil.disk_usage(small_disk).free - 500_000))
        replies = [web.upload(token, distinct(PAUSE + RIGHT + "#" * 50_000)) for _ in range(20)]
        assert {status for status, _ in replies} == {202, 503}
        assert "full" in replies[-1][1]["detail"]
        assert web.request("GET", "/api/v1/submissions/1", token)[1]["report"]["score"] == 10

        (small_disk / "ballast").unlink()
        wait_for(classroom.is_idle)
        acknowledged = [reply["id"] for status, reply in replies if status == 202]
        assert [(run.evaluation.submission_id, run.report["score"]) for run in classroom.runs()] == [
            (id, 10) for id in [1, *acknowledged]
        ]
        assert web.upload(token, distinct(RIGHT), wait=60)[1]["status"] == "graded"
