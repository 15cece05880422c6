"""What staff and a waiting student see while a worker builds a lab's environment."""

import pytest
from playwright.sync_api import expect

from grader.course.grading import outages
from grader.course.labs import find_version
from tests.support.browser import inspect, sees
from tests.support.server import Server

REASON = "The lab's environment could not be built just now:\nerror: Failed to fetch <https://index.example/torch/>"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo"), workers=0) as server:
        yield server


def report(server, state, detail):
    with server.database.write() as session:
        build = {"lab_version_id": find_version(session, None, "ml_lab").id, "state": state, "detail": detail}
        outages.report_status(session, "worker", None, [build])


def test_both_see_the_build_and_only_staff_its_reason(server, visit):
    with server.client("student1@example.edu") as student:
        files = {"file": ("ml_lab.py", b"def sigmoid(z): return z")}
        receipt = student.post("/api/v1/assignments/ml_lab/submissions", files=files).json()
    report(server, "building", "Downloading torch (183MiB)")
    waiting = visit("student1", f"/submissions/{receipt['id']}")
    sees(waiting, "packages are being installed")
    inspect(waiting, "waiting-for-a-build")
    report(server, "retrying", REASON)
    sees(waiting, "We keep trying")
    expect(waiting.locator("main")).not_to_contain_text("index.example")
    report(server, "retrying", REASON)
    queue = visit("instructor", f"/courses/{receipt['course']}/queue")
    sees(queue, "<https://index.example/torch/>")
    inspect(queue, "queue-with-a-build")
