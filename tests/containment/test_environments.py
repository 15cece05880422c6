"""A lab's own environment has the grader's code in it, and lies beside other environments and uv's cache."""

from pathlib import Path

import pytest

from grader import bundled
from grader.judge import lab_environment
from grader.judge.slot import Slot
from tests.support.environments import index, runtime_wheels, wheels  # noqa: F401
from tests.support.judging import make_lab, outcomes, source

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("index")]

ATTEMPTS = """
import importlib, os

def succeeds(action, *arguments):
    try:
        action(*arguments)
    except (OSError, ImportError):
        return False
    return True

def reads(path): return succeeds(lambda: open(path, "rb").read(1))
def imports(name): return succeeds(importlib.import_module, name)
def changes(name): return succeeds(open, importlib.import_module(name).__file__, "a")
def plants(name): return succeeds(open, os.path.dirname(importlib.import_module(name).__file__) + "/planted.py", "w")
def finds(text): return text in repr(os.environ)
"""


def what_succeeds(setup, folder, settings, attempts):
    """`attempts` has a call of one of the functions above for each name."""
    checks = "".join(f"def test_{name}(student, rng): assert student.{call}\n" for name, call in attempts.items())
    # A check fails as the lab's fault if the solution fails it too, and only the passes matter here.
    lab = make_lab(folder, checks, ATTEMPTS, settings)
    with Slot(setup.launcher, "tests", guards_off=list(setup.guards_off)) as slot:
        found = outcomes(slot.grade(lab, source(ATTEMPTS), 1))
    assert len(found) == len(attempts)
    return {name.removeprefix("test_") for name, outcome in found.items() if outcome == "passed"}


def test_only_the_allowed_packages_can_be_read_and_nothing_can_be_changed(setup, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_SMTP_PASSWORD", "sesame")
    settings, folder = 'requirements = ["tiny-math-kit[plot]"]', tmp_path / "lab"
    environment = Path(lab_environment.python_for(make_lab(folder, "", "", settings)).executable).parents[1]
    (site,) = environment.glob("lib/*/site-packages")
    files = {
        "solution": folder / "solution.py",
        "checks": folder / "test_work.py",
        "grader": site / "grader/lab.py",
        "builtin_solution": bundled.LABS / "ml_lab/solution.py",
        "description": environment / "grader-environment.json",
        "uv_cache": tmp_path / "cache/uv/CACHEDIR.TAG",
    }
    attempts = {f"read_{name}": f"reads({str(path)!r})" for name, path in files.items()}
    attempts |= {"change": "changes('tinymath')", "plant": "plants('tinymath')", "find": "finds('sesame')"}
    allowed = {name: f"imports({name!r})" for name in ("tinymath", "tiny_core", "tiny_plot", "numpy")}
    forbidden = {name: f"imports({name!r})" for name in ("grader", "sqlalchemy", "pytest")}
    assert what_succeeds(setup, folder, settings, attempts | allowed | forbidden) == set(allowed)
    if setup.launcher == "local":
        # A container never had these files, with or without its guards.
        unguarded = what_succeeds(setup.without("landlock"), folder, settings, attempts)
        assert unguarded == set(attempts) - {"find"}


def test_packages_keeps_a_requirement_for_the_checks(setup, tmp_path):
    settings = 'requirements = ["tiny-math-kit[plot]"]\npackages = ["tiny_core"]'
    attempts = {name: f"imports({name!r})" for name in ("tinymath", "tiny_core", "tiny_plot")}
    assert what_succeeds(setup, tmp_path / "lab", settings, attempts) == {"tiny_core"}
