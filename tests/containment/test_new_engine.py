"""An engine that has no image yet, and that is later stopped in the middle of a file."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from grader.errors import GraderFault
from grader.isolation import launchers
from grader.isolation.containers import engine, image
from grader.judge.slot import Slot
from tests.support import wait_for
from tests.support.containment import SETUPS, containers, run_file
from tests.support.judging import make_lab, source
from tests.support.processes import is_running
from tests.support.services import DockerEngine

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own_engine(tmp_path_factory):
    with DockerEngine() as started, pytest.MonkeyPatch.context() as patch:
        for name, value in started.environment.items():
            patch.setenv(name, value)
        # Each build sends the whole folder to the engine, and needs none of the large wheels but numpy's.
        wheels = tmp_path_factory.mktemp("wheels")
        for wheel in Path(started.environment["GRADER_WHEELS"]).glob("*.whl"):
            if wheel.stat().st_size < 8 * 2**20 or wheel.name.startswith("numpy-"):
                (wheels / wheel.name).symlink_to(wheel)
        patch.setenv("GRADER_WHEELS", str(wheels))
        yield started


def grader(*arguments):
    return subprocess.run([sys.executable, "-m", "grader", *arguments], capture_output=True, text=True, check=False)


def test_the_image_is_built_once_at_first_use_and_auto_then_takes_it(own_engine, capfd):
    assert "Run `grader image`" in grader("doctor").stdout
    assert launchers.choose("auto") == "local"
    with SETUPS["docker"].start() as one, SETUPS["docker"].start() as other:
        assert one.acquire().transport.image == other.acquire().transport.image
    progress = capfd.readouterr().err
    assert progress.count("Building the sandbox's image") == 1 and "Successfully installed" in progress
    assert launchers.choose("auto") == "docker"


def test_an_added_package_is_kept_by_later_builds(own_engine):
    assert grader("image", "--package", "six").stdout.strip() == image.Recipe().tag
    failed = grader("image", "--package", "six==0.0.0.1")
    assert failed.returncode == 3 and "No matching distribution" in failed.stderr
    assert grader("image", "--package", "six\n--index-url x").returncode == 2
    with engine.connected() as api:
        assert image.added_packages(api) == ["six"]
    with SETUPS["docker"].start(["six"]) as launcher:
        assert run_file(launcher, "import six\ndef main(): return six.PY3") is True


def test_the_tag_follows_the_runners_code(monkeypatch, tmp_path):
    monkeypatch.setattr(image.grader_sandbox, "__file__", str(tmp_path / "__init__.py"))
    tags = []
    for text in ("a", "b", "a"):
        (tmp_path / "child.py").write_text(text)
        tags.append(image.Recipe().tag)
    assert tags[0] == tags[2] != tags[1]


def test_stopping_the_engine_gives_a_fault_and_then_a_retry_works(own_engine, tmp_path):
    checks = "def test_quick(student, rng): assert student.f(0)\ndef test_slow(student, rng): assert student.f(1)"
    lab = make_lab(tmp_path, checks, "def f(x): return 1", "[limits]\ncall_seconds = 60")
    slow = source("import time\ndef f(x): return time.sleep(50 * x) or 1")
    with Slot("docker", "own") as slot, ThreadPoolExecutor() as pool:
        slot.warm(lab)
        grading = pool.submit(slot.grade, lab, slow, 1)
        wait_for(lambda: [container["State"] for container in containers("own")] == ["running"] * 2)
        pid = own_engine.pid
        os.kill(pid, signal.SIGTERM)
        with pytest.raises(GraderFault):
            grading.result()
        wait_for(lambda: not is_running(pid))
        with pytest.raises(GraderFault, match="No Docker engine answers"):
            slot.grade(lab, slow, 1)
        own_engine.start()
        report = slot.grade(lab, source(lab.solution), 1)
        assert report.score == report.max_score
    wait_for(lambda: not containers("own"))
