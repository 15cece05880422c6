"""Fixtures for labs with an environment of their own."""

import subprocess
import sys

import pytest

from tests.support.judging import make_lab
from tests.support.wheels import Index, make_wheel, repack_runtime, use_only

CHECKS = """
    import sys
    import tinymath
    from grader.lab import assert_matches

    def test_triple(student, rng):
        assert_matches(student.triple, [(int(rng.integers(1, 1000)),)])

    def test_versions(student, rng):
        assert student.versions() == (tinymath.VERSION, sys.version_info[:2])
"""
SOLUTION = """
    import sys
    import tinymath

    def triple(x):
        return tinymath.times(x, 3)

    def versions():
        return tinymath.VERSION, sys.version_info[:2]
"""


def tiny_lab(folder, settings='requirements = ["tiny-math-kit"]', checks=CHECKS):
    return make_lab(folder, checks, SOLUTION, settings)


def add_kit(wheels, version):
    """Its name for pip is not the one that code imports."""
    files = {
        "tinymath/__init__.py": f"from tiny_core import times\nVERSION = {version!r}",
        "tests/__init__.py": "raise RuntimeError('shipped by mistake')",
    }
    make_wheel(wheels, "tiny-math-kit", version, files, ["tiny-core", "tiny-plot; extra == 'plot'"], ["plot"])


def run(module, *arguments):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="session")
def runtime_wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    repack_runtime(folder)
    return folder


@pytest.fixture
def wheels(runtime_wheels, tmp_path, monkeypatch):
    """The only source of packages, on a machine that has built no environment yet."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    for wheel in runtime_wheels.glob("*.whl"):
        (folder / wheel.name).hardlink_to(wheel)
    add_kit(folder, "1.0")
    make_wheel(folder, "tiny-core", "1.0", {"tiny_core.py": "def times(a, b): return a * b"})
    make_wheel(folder, "tiny-plot", "1.0", {"tiny_plot.py": ""})
    use_only(monkeypatch, folder, tmp_path / "cache")
    return folder


@pytest.fixture
def index(wheels, monkeypatch):
    """The same packages from an index with a password, which pip's setting names."""
    with Index(wheels) as server:
        server.use(monkeypatch)
        yield server
