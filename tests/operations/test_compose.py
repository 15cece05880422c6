"""docker-compose.yml as it stands, in an engine with a network of its own.

No registry is used, so Debian's PostgreSQL and Redis stand in for the official images, under the same names.
"""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support import ROOT, require
from tests.support.classroom import distinct
from tests.support.services import DockerEngine

pytestmark = pytest.mark.slow

# The part of the official image's start-up that the stack relies on.
POSTGRES_ENTRYPOINT = """
export PATH=$(echo /usr/lib/postgresql/*/bin):$PATH PGDATA=/var/lib/postgresql/data
install --directory --owner postgres --mode 700 $PGDATA /run/postgresql
as="setpriv --reuid postgres --regid postgres --clear-groups"
if [ ! -f $PGDATA/PG_VERSION ]; then
    $as initdb --username $POSTGRES_USER --pwfile $POSTGRES_PASSWORD_FILE --encoding UTF8 --no-sync
    echo "host all all all scram-sha-256" >> $PGDATA/pg_hba.conf
    echo "listen_addresses = '*'" >> $PGDATA/postgresql.conf
    echo "CREATE DATABASE $POSTGRES_USER" | $as postgres --single postgres
fi
exec $as "$@"
"""


class Stack:
    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder
        socket = engine.environment["DOCKER_HOST"].removeprefix("unix://")
        self.environment = os.environ | engine.environment | {"GRADER_DOCKER_SOCKET": socket, "DOCKER_BUILDKIT": "0"}

    def run(self, *command, **options):
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, check=False, **options
        )
        assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")[-3000:]
        return result.stdout

    def compose(self, *arguments, **options):
        return self.run("docker-compose", *arguments, **options)

    def curl(self, path, *options, token=""):
        inside = ["nsenter", "--target", str(self.engine.pid), "--net"]
        curl = ["curl", "-sS", "--noproxy", "*", "--fail-with-body", "-H", f"Authorization: Bearer {token}"]
        return self.run(*inside, *curl, *options, f"http://127.0.0.1:8000{path}").decode()

    def api(self, token, path, body):
        return json.loads(self.curl(f"/api/v1{path}", "--json", json.dumps(body), token=token))

    def token(self, email):
        return self.compose("exec", "-T", "web", "grader", "token", email).decode().strip()

    def make_images(self):
        services = json.loads(self.compose("config", "--format", "json"))["services"]
        self.engine.script("image", "servers:local", "postgresql,redis-server")
        self.run("docker", "tag", "servers:local", services["redis"]["image"])
        context = self.folder / "postgres"
        context.mkdir()
        (context / "entrypoint").write_text(POSTGRES_ENTRYPOINT)
        (context / "Dockerfile").write_text(
            'FROM servers:local\nCOPY entrypoint /\nENTRYPOINT ["sh", "-e", "/entrypoint"]'
        )
        self.run("docker", "build", "--tag", services["postgres"]["image"], context)
        self.compose("build")


@pytest.fixture
def stack(tmp_path):
    require(shutil.which("docker-compose"), "docker-compose is not installed")
    with DockerEngine(bridge=True) as engine:
        folder = tmp_path / "checkout"
        left_out = shutil.ignore_patterns(".*_cache", "__pycache__", ".hypothesis", ".venv", ".git", ".env", "*-data")
        shutil.copytree(ROOT, folder, ignore=left_out)
        shutil.copytree(engine.environment["GRADER_WHEELS"], folder / "wheels")
        # All that differs from a deployment: a worker builds the sandbox's image with no registry and no index.
        offline = {
            "environment": {"GRADER_BASE_IMAGE": None, "GRADER_WHEELS": "/wheels"},
            "volumes": ["./wheels:/wheels"],
        }
        (folder / "docker-compose.override.yml").write_text(json.dumps({"services": {"worker": offline}}))
        stack = Stack(engine, folder)
        stack.make_images()
        yield stack
        print(stack.compose("logs", "--tail", "30").decode())  # Shown if the test failed.


def test_from_upload_to_gradebook_with_two_workers(stack, lab):
    stack.compose("up", "--detach", "--wait", "--wait-timeout", "240", "--scale", "worker=2")
    containers = json.loads(stack.run("docker", "inspect", *stack.compose("ps", "--quiet").split()))
    assert [c["Name"] for c in containers if c["HostConfig"]["PortBindings"]] == ["/grader-web-1"]
    with_engine = sorted(c["Name"] for c in containers if any("docker.sock" in m["Destination"] for m in c["Mounts"]))
    assert with_engine == ["/grader-worker-1", "/grader-worker-2"]

    link = re.search(r"/link/(\S+)", stack.compose("logs", "web").decode())[1]
    stack.api("", f"/link/{link}", {"email": "admin@example.edu", "password": "long enough to be accepted"})
    admin = stack.token("admin@example.edu")
    stack.api(admin, "/courses", {"id": "ml", "title": "Machine learning", "timezone": "UTC"})
    stack.api(admin, "/courses/ml/assignments", {"id": "lab1", "lab": "ml_lab"})
    manifest = lab.path / "lab.toml"
    manifest.write_text('requirements = ["six"]\n' + manifest.read_text())
    stack.compose("run", "--rm", "-v", f"{lab.path}:/lab:ro", "worker", "grader", "lab", "add", "/lab")
    stack.api(admin, "/courses/ml/assignments", {"id": "lab2", "lab": lab.id})
    stack.api(admin, "/courses/ml/members", {"email": "student@example.edu"})
    student = stack.token("student@example.edu")

    def hand_in():
        (stack.folder / "ml_lab.py").write_text(distinct((ROOT / "reference/ml_lab/solution.py").read_text()))
        reply = stack.curl("/api/v1/assignments/lab1/submissions?wait=60", "-F", "file=@ml_lab.py", token=student)
        report = json.loads(reply)["report"]
        assert (report["score"], report["sandbox"]) == (100, "docker")

    (stack.folder / "lab.py").write_text(f"import six\n{lab.solution}")
    reply = stack.curl("/api/v1/assignments/lab2/submissions?wait=60", "-F", "file=@lab.py", token=student)
    report = json.loads(reply)["report"]
    assert (report["score"], report["notes"]) == (report["max_score"], [])

    for _ in range(8):
        hand_in()
    for worker in with_engine:
        assert b'"status": "graded"' in stack.run("sh", "-c", f"docker logs {worker} 2>&1")
    gradebook = stack.curl("/api/v1/courses/ml/gradebook.csv", token=admin)
    assert re.search(r"student@example.edu.*,100\b", gradebook)

    # As docs/operators.md has it: back up, lose everything, restore.
    backup = stack.compose("exec", "-T", "web", "grader", "backup", "-")
    stack.compose("down", "--volumes")
    assert stack.run("docker", "ps", "--all", "--quiet") == b""
    stack.compose("run", "--rm", "-T", "web", "grader", "restore", "-", input=backup)
    stack.compose("up", "--detach", "--wait", "--wait-timeout", "240")
    assert stack.curl("/api/v1/courses/ml/gradebook.csv", token=admin) == gradebook
    hand_in()
