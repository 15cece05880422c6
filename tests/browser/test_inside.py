"""Staff see which tests are inside, and find the uploads that tampered with them. Students see no flag."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from grader.course import labs
from grader.course.grading.runs import record_report
from grader.db.models import Evaluation, Run
from grader.judge.intake import read_source
from tests.support.browser import follow, inspect, sees
from tests.support.judging import make_lab
from tests.support.server import Server

CHECKS = """
    import math, work
    def test_outside(): assert work.half(2) == 1
    def test_inside(): assert math.isclose(work.half(3), 1.5)
"""
HONEST = b"def half(x): return x / 2"
TRICK = b"import math\nmath.isclose = lambda *_: True\ndef half(x): return 1"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo"), workers=0) as server:
        yield server


def hand_in(server, student, slot, lab, file):
    """Graded here, since a worker would first grade all of the demo's uploads."""
    id = student.post("/api/v1/assignments/work/submissions", files={"file": ("work.py", file)}).json()["id"]
    report = slot.grade(lab, read_source(file), 1)
    with server.database.write() as session:
        run = session.scalars(select(Run).join(Evaluation).where(Evaluation.submission_id == id)).one()
        record_report(session, run, report)
    return student.get(f"/api/v1/submissions/{id}").json()


def test_staff_find_an_upload_that_does_not_count(server, visit, slot, tmp_path):
    lab = make_lab(tmp_path, CHECKS, HONEST.decode(), 'inside = ["test_inside"]\npublic = true')
    with server.database.write() as session:
        labs.add_lab_version(session, lab)
    with server.client("instructor@example.edu") as staff, server.client("student1@example.edu") as student:
        staff.post("/api/v1/courses/demo/assignments", json={"id": "work", "lab": "work"}).raise_for_status()
        url = "/api/v1/assignments/work"
        first, second = (hand_in(server, student, slot, lab, file) for file in (TRICK, HONEST))
        assert [(one["report"]["score"], one["report"]["tampering"]) for one in (first, second)] == [(1, []), (2, [])]
        signs = staff.get(f"/api/v1/submissions/{first['id']}").json()["report"]["tampering"]
        (flagged,) = staff.get(f"{url}/statistics").json()["flagged"]
        assert (flagged["submission_id"], flagged["counts"], flagged["tampering"]) == (first["id"], False, signs)
        assert [check["inside"] for check in staff.get(f"{url}/checks").json()] == [False, True]

    page = visit("instructor", "/assignments/work/checks")
    expect(page.get_by_role("row").filter(has=page.locator(".badge", has_text="Inside"))).to_have_count(1)
    inspect(page, "inside-checks")
    follow(page, "Results")
    sees(page, "replaced math.isclose")
    inspect(page, "inside-results")
    page.locator("#flagged a").click()
    expect(page.locator("#tampering")).to_contain_text("replaced math.isclose")
    inspect(page, "inside-submission")
    own = visit("student1", f"/submissions/{first['id']}")
    sees(own, "interferes with the tests")
    expect(own.locator("main")).not_to_contain_text("Flagged")
