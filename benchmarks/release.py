"""This checkout beside another, such as the last release. Run `scripts/setup dev` in CHECKOUT first.

python -m benchmarks.release uploads CHECKOUT     upload to score for correct files, on warm demo servers
python -m benchmarks.release gradebook CHECKOUT   2,000 students, in a database that CHECKOUT made and this one migrated
"""

import contextlib
import functools
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import typer

from benchmarks.gradebook import PATHS
from benchmarks.harness import interleaved
from benchmarks.latency import SOLUTIONS
from tests.support import wait_for
from tests.support.classroom import distinct
from tests.support.server import environment_with

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

HERE = Path(__file__).parents[1]
_FILL = """
from benchmarks.gradebook import *
lab = next(iter(builtin_labs().values()))
with Slot() as slot, contextlib.closing(Database.open(Settings())) as database:
    print(fill(database, 2000, lab, slot.warm(lab)))
"""


def _python(checkout, data, *arguments):
    """Each checkout has its own schema, so only its own commands touch its database."""
    environment = environment_with({"data_dir": data, "sandbox": "local"})
    return {"args": [checkout / ".venv/bin/python", *arguments], "cwd": checkout, "env": environment}


def _output(*command):
    return subprocess.check_output(**_python(*command), text=True).strip()


@contextlib.contextmanager
def _serving(checkout, data, *options):
    log = data.with_suffix(".log")
    with log.open("w") as output:
        command = _python(checkout, data, "-m", "grader", "serve", "--port", "0", *options)
        server = subprocess.Popen(**command, stdout=output, stderr=output)
    try:
        port = wait_for(lambda: re.search(r"listening on port (\d+)", log.read_text()), 300, "the server")[1]
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            yield client
    finally:
        server.terminate()
        server.wait()


def _compare(title, clients, request, rounds):
    def timed(client):
        request(client)
        return 0, None

    theirs, ours = interleaved({n: functools.partial(timed, one) for n, one in enumerate(clients)}, rounds).values()
    print(f"{title:30}{theirs.total:8.0f} ms there{ours.total:8.0f} ms here{ours.total / theirs.total:8.2f}")


@app.command()
def uploads(checkout: Path, rounds: int = 61):
    def upload(text, client):
        reply = client.post("/api/v1/assignments/ml_lab/submissions?wait=60", files={"file": distinct(text).encode()})
        assert reply.json()["report"]["score"] == 100, reply.text

    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        clients = []
        for place, data in ((checkout.resolve(), Path(scratch, "theirs")), (HERE, Path(scratch, "ours"))):
            clients.append(client := stack.enter_context(_serving(place, data, "--demo")))
            token = _output(place, data, "-m", "grader", "token", "student20@example.edu")
            client.headers["Authorization"] = f"Bearer {token}"
            for _ in range(40):  # Outlasts the demo's own sample files.
                upload(SOLUTIONS["numpy"], client)
        time.sleep(30)  # For the searches of the faulty ones among them.
        for kind, text in SOLUTIONS.items():
            _compare(f"{kind} solution", clients, functools.partial(upload, text), rounds)


@app.command()
def gradebook(checkout: Path, rounds: int = 9):
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        theirs, ours = Path(scratch, "theirs"), Path(scratch, "ours")
        secret = _output(checkout.resolve(), theirs, "-c", _FILL)
        shutil.copytree(theirs, ours)
        clients = [stack.enter_context(_serving(*pair)) for pair in ((checkout.resolve(), theirs), (HERE, ours))]
        headers = {"Authorization": f"Bearer {secret}", "Cookie": f"grader_session={secret}"}
        for title, path in PATHS.items():
            _compare(title, clients, lambda one, path=path: one.get(path, headers=headers).raise_for_status(), rounds)


if __name__ == "__main__":
    app()
