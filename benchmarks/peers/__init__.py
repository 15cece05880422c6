"""Other graders, from PyPI. Each grades a correct file, and gives its time in the student's code."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import docker

from grader.judge.labs import find_lab

IMAGE = "grader-benchmark-peers"

_DOCKERFILE = """\
FROM {base}
COPY wheels /wheels
RUN python3 -m venv /venv && /venv/bin/pip install --no-index --find-links /wheels numpy pytest gradescope-utils
COPY autograder /autograder
WORKDIR /autograder
ENV PATH=/venv/bin:$PATH PYTHONPATH=/submission OPENBLAS_NUM_THREADS=1
RUN python -m compileall -q . && (pytest --collect-only -q > /dev/null || true)
"""
_PYTEST = """\
import pytest, replay

@pytest.mark.parametrize("check", replay.CHECKS)
def test_check(check):
    replay.run(check)
"""
_CONFTEST = """\
import sys

def pytest_unconfigure():
    print(sys.modules["replay"].student_seconds if "replay" in sys.modules else 0)
"""
_GRADESCOPE = """\
import io, json, sys, unittest, replay
from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

tests = {f"test_{n}": weight(1)(lambda self, check=check: replay.run(check)) for n, check in enumerate(replay.CHECKS)}
suite = unittest.defaultTestLoader.loadTestsFromTestCase(type("Lab", (unittest.TestCase,), tests))
results = io.StringIO()
JSONTestRunner(stream=results).run(suite)
print(replay.student_seconds)
sys.exit(json.loads(results.getvalue())["score"] != len(tests))
"""
_OTTER_TEST = """\
from otter.test_files import test_case
OK_FORMAT = False
name = "q{number:02}"

@test_case(points=1)
def test_check():
    import sys
    sys.path[:0] = [{autograder!r}, {submission!r}]
    import replay
    replay.run({check!r})
    open({seconds!r}, "w").write(str(replay.student_seconds))
"""


class Peers:
    def __init__(self, folder):
        self.folder, self.autograder, self.submission = folder, folder / "image/autograder", folder / "submission"
        self.autograder.mkdir(parents=True)
        self.submission.mkdir()
        record = [sys.executable, "-m", "benchmarks.peers.recording", self.autograder / "calls.pickle"]
        subprocess.run(record, check=True, stdout=subprocess.DEVNULL)
        self.checks = pickle.loads((self.autograder / "calls.pickle").read_bytes())
        shutil.copy(Path(__file__).with_name("replay.py"), self.autograder)
        shutil.copy(find_lab("ml_lab").path / "prelude.py", self.autograder)
        for name, text in {"test_lab.py": _PYTEST, "conftest.py": _CONFTEST, "run_tests.py": _GRADESCOPE}.items():
            (self.autograder / name).write_text(text)
        self.engine = docker.from_env()
        self._build_image()

    def _build_image(self):
        context = self.autograder.parent
        (context / "wheels").mkdir()
        wanted = ("numpy", "pytest", "gradescope", "pluggy", "iniconfig", "packaging", "pygments")
        for wheel in Path(os.environ["GRADER_WHEELS"]).iterdir():
            if wheel.name.lower().startswith(wanted):
                shutil.copy(wheel, context / "wheels")
        (context / "Dockerfile").write_text(_DOCKERFILE.format(base=os.environ["GRADER_BASE_IMAGE"]))
        self.engine.images.build(path=str(context), tag=IMAGE, rm=True, network_mode="none")

    def in_container(self, command):
        """Run in a new container, with the submission's folder mounted. Gives its last line, and the container."""
        mounts = {str(self.submission): {"bind": "/submission", "mode": "ro"}}
        container = self.engine.containers.run(IMAGE, command, volumes=mounts, network_mode="none", detach=True)
        status, output = container.wait()["StatusCode"], container.logs().decode()
        assert status == 0, output
        return output.splitlines()[-1], container

    def grade_in_container(self, command, text):
        (self.submission / "ml_lab.py").write_text(text)
        seconds, container = self.in_container(command)
        return float(seconds), container.remove  # Removing it is not on the way to the score.

    def gradescope(self, text):
        return self.grade_in_container(["python", "run_tests.py"], text)

    def pytest(self, text):
        return self.grade_in_container(["pytest", "-q", "-p", "no:cacheprovider"], text)

    def install_otter(self):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        subprocess.run([sys.executable, "-m", "venv", self.folder / "otter"], check=True)
        install = [self.folder / "otter/bin/pip", "install", "--quiet", "--quiet", "otter-grader", "ipykernel", "numpy"]
        subprocess.run(install, check=True, env=environment)
        places = {"autograder": str(self.autograder), "submission": str(self.submission)}
        with zipfile.ZipFile(self.folder / "otter.zip", "w") as archive:
            archive.writestr("otter_config.json", "{}")
            for number, check in enumerate(self.checks):
                test = _OTTER_TEST.format(number=number, check=check, seconds=str(self.folder / "seconds"), **places)
                archive.writestr(f"tests/q{number:02}.py", test)

    def otter(self, text):
        (self.submission / "ml_lab.py").write_text(text)
        command = ["otter", "run", "-a", "otter.zip", "--no-logo", self.submission / "ml_lab.py"]
        environment = os.environ | {"PATH": f"{self.folder}/otter/bin:{os.environ['PATH']}"}
        done = subprocess.run(command, cwd=self.folder, env=environment, check=False, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        tests = json.loads((self.folder / "results.json").read_text())["tests"]
        assert sum(test.get("score", 0) for test in tests) == len(self.checks), tests
        return float((self.folder / "seconds").read_text()), None
