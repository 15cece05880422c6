import math

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from grader.course.grading.queue import place_in_queue
from grader.judge.slot import Slot
from grader.web.app import create_app
from grader.workers.leases import MAX_TRIES, Leases
from grader.workers.worker import grade_claim
from tests.support.classroom import Classroom


@pytest.fixture
def classroom(tmp_path, lab, database_url):
    with Classroom(tmp_path / "data", lab, database_url=database_url, workers=0) as classroom:
        yield classroom


@pytest.fixture
def staff(classroom):
    headers = {"Authorization": f"Bearer {classroom.tokens[classroom.instructor]}"}
    with TestClient(create_app(classroom.settings, classroom.database), "http://127.0.0.1", headers=headers) as client:
        yield client


def claim(classroom):
    return Leases(classroom.database).claim(slow=True, any_run=True)


def fail_next(classroom):
    for _ in range(MAX_TRIES):
        Leases(classroom.database).fail(claim(classroom), "The sandbox broke.")


def listed(staff):
    reply = staff.get("/api/v1/courses/course/queue").json()
    queue = {name: reply[name] for name in ("running", "queued", "failed")}
    assert all(part["total"] == len(part["runs"]) for part in queue.values())
    return {name: [run["submission_id"] for run in part["runs"]] for name, part in queue.items()}


def test_staff_see_cancel_and_requeue_runs(classroom, staff):
    failed = classroom.upload(classroom.students[0])
    fail_next(classroom)
    running, first, second = (classroom.upload(student) for student in classroom.students[1:])
    claim(classroom)
    assert listed(staff) == {"running": [running], "queued": [first, second], "failed": [failed]}
    with classroom.database.read() as session:
        assert [place_in_queue(session, run.id) for run in classroom.runs()] == [None, None, 1, 2]

    run = classroom.run_of(running).id
    assert staff.post(f"/api/v1/runs/{run}/requeue").status_code == 409
    assert staff.post(f"/api/v1/runs/{run}/cancel").json()["status"] == "cancelled"
    assert staff.post(f"/api/v1/runs/{run}/cancel").status_code == 409
    assert staff.get(f"/api/v1/submissions/{running}").json()["status"] == "failed"

    assert staff.post("/api/v1/courses/course/queue/requeue").json() == {"count": 1}
    assert listed(staff) == {"running": [], "queued": [first, second, failed], "failed": [running]}
    assert staff.post(f"/api/v1/runs/{run}/requeue").json()["status"] == "queued"
    assert staff.post(f"/api/v1/runs/{run}/requeue").status_code == 409
    assert staff.get(f"/api/v1/submissions/{running}").json()["status"] == "queued"
    actions = [entry["action"] for entry in staff.get("/api/v1/courses/course/audit").json()]
    assert (actions.count("cancel"), set(actions)) == (1, {"cancel", "requeue"})


def test_the_runs_of_a_discarded_regrade_cannot_be_requeued(classroom, staff):
    submission = classroom.upload(classroom.students[0])
    staff.post(f"/api/v1/regrades/{classroom.regrade()}/decision", json={"action": "discard"}).raise_for_status()
    assert listed(staff)["failed"] == []
    assert staff.post(f"/api/v1/runs/{classroom.run_of(submission).id}/requeue").status_code == 409


def test_students_cannot_touch_the_queue(classroom, staff):
    owner, other = ({"Authorization": f"Bearer {classroom.tokens[student]}"} for student in classroom.students[:2])
    classroom.upload(classroom.students[0])
    assert staff.get("/api/v1/courses/course/queue", headers=owner).status_code == 403
    assert staff.post("/api/v1/courses/course/queue/requeue", headers=owner).status_code == 403
    for action in ["cancel", "requeue"]:
        assert staff.post(f"/api/v1/runs/1/{action}", headers=owner).status_code == 403
        assert staff.post(f"/api/v1/runs/1/{action}", headers=other).status_code == 404
        assert staff.post(f"/api/v1/runs/2/{action}").status_code == 404


def samples(reply):
    families = text_string_to_metric_families(reply.text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_metrics_count_the_queue_and_name_nobody(classroom, staff):
    assert math.isnan(samples(staff.get("/metrics"))["grader_latency_seconds", "0.5"])
    classroom.upload(classroom.students[0])
    fail_next(classroom)
    classroom.upload(classroom.students[1], times=4)
    with Slot("local") as slot:
        graded = claim(classroom)
        Leases(classroom.database).finish(graded, grade_claim(slot, classroom.lab, graded))
    claim(classroom)
    classroom.regrade()

    found = samples(staff.get("/metrics", headers={"Authorization": ""}))
    assert (found["grader_queue_depth", "live"], found["grader_queue_depth", "regrade"]) == (2, 5)
    counts = ["grader_running", "grader_faults_total", "grader_recent_runs", "grader_recent_retries"]
    assert [found[name,] for name in counts] == [1, 1, 2, 1]
    assert found["grader_oldest_wait_seconds", "live"] > found["grader_oldest_wait_seconds", "regrade"] > 0
    assert found["grader_latency_seconds", "0.99"] > found["grader_grading_seconds", "0.99"] > 0
    assert {label for _, *labels in found for label in labels} == {"live", "regrade", "0.5", "0.9", "0.99"}

    classroom.settings.metrics_token = SecretStr("for-prometheus")
    assert staff.get("/metrics").status_code == 401
    assert staff.get("/metrics", headers={"Authorization": "Bearer for-prometheus"}).status_code == 200
