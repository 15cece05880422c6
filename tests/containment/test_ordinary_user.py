"""Run by root, this runs the tests of the guards again as a user without privileges."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT, require
from tests.support.containment import SETUPS

NOBODY = 65534
TESTS = ["test_guards.py", "test_neighbours.py", "test_ordinary_work.py", "test_doctor.py"]
# A container's own user is the same whoever starts it, so there the self-test is enough.
SELECTED = "not docker or test_every_guard_holds"


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def readable(path, folder):
    """The path itself if every user can reach it, or else a copy in `folder`."""
    if all(parent.stat().st_mode & 0o001 for parent in [path, *path.parents]):
        return path
    # The last two come and go while other tests run.
    ignore = shutil.ignore_patterns(".git", ".venv", "playwright", "mypy*", "grader-data", ".hypothesis", "*.pyc.*")
    return shutil.copytree(path, folder / path.name, ignore=ignore, copy_function=link_or_copy)


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests are already run by an ordinary user")
def test_the_guards_hold_for_an_ordinary_user(docker_engine):
    # Ours may be under root's home.
    python = Path(f"/usr/bin/python3.{sys.version_info.minor}")
    require(python.exists(), f"an ordinary user needs {python}")
    with SETUPS["docker"].start() as launcher:
        launcher.acquire()  # Builds the image, from wheels that only root may be able to read.
    socket = Path(docker_engine.removeprefix("unix://"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        os.link(socket, folder / "docker.sock")
        root, packages = (readable(path, folder) for path in (ROOT, Path(sysconfig.get_path("purelib"))))
        (folder / "home").mkdir()
        os.chown(folder / "home", NOBODY, NOBODY)
        # It stands in for the suite's top conftest.py, whose imports were installed for our own Python.
        (folder / "given_engine.py").write_text(
            "import pytest\n@pytest.fixture(scope='module')\ndef docker_engine(): 0"
        )
        tests = root / "tests/containment"
        options = ["-p", "given_engine", "--confcutdir", tests, "-p", "no:cacheprovider", "--basetemp", "home/tests"]
        done = subprocess.run(
            [python, "-m", "pytest", "-q", *options, "-k", SELECTED, *(tests / name for name in TESTS)],
            env={
                "HOME": str(folder / "home"),
                "PYTHONPATH": os.pathsep.join(map(str, [root, root / "sandbox", packages])),
                "DOCKER_HOST": f"unix://{folder}/docker.sock",
                "GRADER_BASE_IMAGE": os.environ.get("GRADER_BASE_IMAGE", ""),
                "HYPOTHESIS_STORAGE_DIRECTORY": str(folder / "home"),
            },
            cwd=folder,
            user=NOBODY,
            group=NOBODY,
            extra_groups=[socket.stat().st_gid],
            capture_output=True,
            text=True,
            check=False,
        )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
