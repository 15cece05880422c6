"""A faulty line, from the real search to the terminal: with no server, and through each kind of worker."""

import contextlib
import json
import subprocess
import sys

import pytest

from tests.support.ci import outside_ci, workflow_commands
from tests.support.classroom import RIGHT, Classroom, small_lab

pytestmark = pytest.mark.slow

FAULTY = RIGHT.replace("2 * x", "2 + x")


@pytest.fixture
def grader(tmp_path):
    (tmp_path / "lab.py").write_text(FAULTY)

    def run(*arguments, **variables):
        command, env = [sys.executable, "-m", "grader", *arguments], outside_ci() | variables
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True).stdout

    return run


def lab_in(folder):
    checks = (
        "def test_double(student, rng):\n    x = int(rng.integers(5, 1000))\n    assert student.double(x) == 2 * x\n"
    )
    return small_lab(folder / "lab", checks=checks)


def test_grade_waits_for_suspects_unless_told_not_to(grader, tmp_path):
    grade = ["grade", "lab.py", "--lab", lab_in(tmp_path).path, "--sandbox", "local", "--format", "json"]
    found, skipped = json.loads(grader(*grade)), json.loads(grader(*grade, "--no-suspects"))
    assert (found["suspects"][0]["line"], skipped["suspects"]) == (2, [])
    assert found["sections"] == skipped["sections"]


@pytest.mark.parametrize("workers", ["embedded", "celery"])
def test_the_line_follows_the_score(workers, grader, tmp_path, request):
    with contextlib.ExitStack() as stack:
        settings = {"workers": 1}
        if workers == "celery":
            settings["database_url"] = stack.enter_context(request.getfixturevalue("postgres").database())
            settings["broker_url"] = request.getfixturevalue("redis_url")
        classroom = stack.enter_context(Classroom(tmp_path / "data", lab_in(tmp_path), **settings))
        web, token = stack.enter_context(classroom.server()), classroom.tokens[classroom.students[0]]
        if workers == "celery":
            stack.enter_context(classroom.worker())

        _, scored = web.upload(token, FAULTY, wait=60)
        _, searched = web.request("GET", f"/api/v1/submissions/{scored['id']}?wait=60&until=suspects", token)
        assert (searched["report"]["suspects"][0]["line"], searched["suspects_pending"]) == (2, False)
        assert searched["attempt"] == scored["attempt"]

        # The same file is the same submission, so this does not depend on how soon a search ends.
        log = grader(
            "submit", "lab.py", "--server", web.url, "--assignment", "lab", "--format=github", GRADER_TOKEN=token
        )
        assert workflow_commands(log)[0].startswith("::error file=lab.py,line=2,")
        assert "Look at line 2." in workflow_commands(log)[0]
