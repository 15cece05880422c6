"""`grader serve` and `grader token` as their users run them."""

import re
import subprocess
import sys

import httpx
import pytest

from tests.support.server import Server

pytestmark = pytest.mark.slow


def grader(server, *arguments):
    command = [sys.executable, "-m", "grader", *arguments]
    return subprocess.run(command, env=server.environment, capture_output=True, text=True, timeout=60, check=False)


def run_curl_line(server):
    line = re.search(r"^  (curl .*)$", server.output, re.MULTILINE)[1]
    return subprocess.check_output(line, shell=True, text=True, env=server.environment | {"no_proxy": "127.0.0.1"})


def test_the_demo_grades_and_a_report_survives_kill_9(tmp_path):
    with Server(tmp_path / "a folder; with, odd signs", workers=1) as server:
        assert run_curl_line(server) == "score: 100.0\n"
        with server.client("student1@example.edu") as student:
            (stored,) = student.get("/api/v1/assignments/ml_lab/submissions").json()
            before = student.get(f"/api/v1/submissions/{stored['id']}").json()
            queued = student.post("/api/v1/assignments/ml_lab/submissions", files={"file": b"x = 1\n"}).json()
            server.kill()
            server.start()
            assert student.get(f"/api/v1/submissions/{stored['id']}").json() == before
            assert student.get(f"/api/v1/submissions/{queued['id']}?wait=60").json()["report"]["score"] == 0
        assert run_curl_line(server) == "score: 100.0\n"

        link = server.links["instructor@example.edu"].replace("/link/", "/api/v1/link/")
        assert httpx.post(link, json={}, trust_env=False).status_code == 201
        assert server.output.count(link.rpartition("/")[2]) == 1, "a link is printed once and never logged"

        server.wait_until_idle()
        token = grader(server, "token", "Instructor@example.edu").stdout.removesuffix("\n")
        headers = {"Authorization": f"Bearer {token}"}
        statistics = httpx.get(
            f"{server.url}/api/v1/assignments/ml_lab/statistics", headers=headers, trust_env=False
        ).json()
        assert (len(statistics["students"]), statistics["statuses"]["graded"]) == (20, 11)
        assert len(statistics["diagnoses"][0]["user_ids"]) >= 3


def test_a_real_server_is_set_up_by_one_link_and_refuses_the_demo(tmp_path):
    with Server(tmp_path, demo=False, workers=0) as server, httpx.Client(trust_env=False) as client:
        link = re.search(r"http\S+/link/\S+", server.output)[0].replace("/link/", "/api/v1/link/")
        form = {"email": "ada@example.edu", "password": "a long password"}
        token = client.post(link, json=form).json()["token"]
        assert client.get(f"{server.url}/api/v1/me", headers={"Authorization": f"Bearer {token}"}).json()["is_admin"]
        assert client.post(link, json=form).status_code == 404
        for arguments, cause in [
            (["serve", "--demo", "--port", "0"], "did not make this database"),
            (["serve", "--port", str(server.port)], "Cannot listen"),
            (["token", "nobody@example.edu"], "no account"),
        ]:
            refused = grader(server, *arguments)
            assert (refused.returncode, refused.stdout) == (2, "")
            assert cause in refused.stderr
