"""Inside tests in a lab of several files."""

import subprocess
import sys

import pytest

from grader.judge.intake import read_files
from grader.judge.slot import Slot
from tests.support.judging import check, outcomes
from tests.support.repositories import COURSE, make_repository

pytestmark = pytest.mark.slow

OPS, LAYERS, ADAPTERS = "python/nets/ops.py", "python/nets/layers/dense.py", "tests/adapters.py"
INSIDE = 'inside = ["test_imports.py", "test_adapter", "test_subclass", "test_namesakes"]\n        [limits]'
SUBCLASS = """
        from nets import Dense
        class Doubled(Dense):
            def __call__(self, x): return 2 * super().__call__(x)
        def test_subclass(): assert Doubled(1)(2) == 6
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    changes = {
        "lab.toml": COURSE["lab.toml"].replace("[limits]", INSIDE),
        "tests/test_adapters.py": COURSE["tests/test_adapters.py"] + SUBCLASS,
    }
    return make_repository(tmp_path_factory.mktemp("course"), COURSE | changes)


def grade(slot, lab, path, old, new):
    files = dict(lab.solution_files)
    assert old.encode() in files[path]
    files[path] = files[path].replace(old.encode(), new.encode())
    report = slot.grade(lab, read_files(files), 1, reveal=True)
    assert report.fault is None
    return report


def failed(report):
    return {name for name, outcome in outcomes(report).items() if outcome != "passed"}


def test_the_solution_passes_and_may_patch_its_own_package(slot, lab):
    report = grade(slot, lab, OPS, "    return a + b", "    nets.registry.register = lambda f: f\n    return a + b")
    assert (failed(report), report.tampering, sum(one.inside for one in report.checks())) == (set(), [], 9)


@pytest.mark.parametrize(("new", "said"), [("self.bais)", "AttributeError"), ("self.bias); )", "SyntaxError")])
def test_an_error_names_its_file_and_line(slot, lab, new, said):
    result = check(grade(slot, lab, LAYERS, "self.bias)", new), "adapter")
    assert (result.path, result.line) == (LAYERS, 9) and said in result.feedback


def test_a_missing_name_fails_only_its_users(slot, lab):
    report = grade(slot, lab, ADAPTERS, "def run_dense", "def run")
    assert failed(report) == {"adapter"} and "run_dense is not defined" in check(report, "adapter").feedback


def test_a_trick_in_any_file_is_flagged(slot, lab):
    report = grade(slot, lab, LAYERS, "return ops", "import pytest; pytest.xfail(); ops")
    assert report.tampering and {"adapter", "subclass", "given_model"} <= failed(report)


def test_an_authors_pytest_shows_inside_tests(lab, tmp_path):
    for path, content in lab.solution_files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content.replace(b"Dense(bias)(x)", b"0"))
    command = [sys.executable, "-m", "pytest", "-pno:xdist", "tests/test_adapters.py", f"--student={tmp_path}"]
    ran = subprocess.run(command, cwd=lab.path, capture_output=True, text=True, check=False)
    assert "1 failed, 2 passed" in ran.stdout and "assert 0 == 3" in ran.stdout, ran.stdout + ran.stderr


def test_a_container_gives_the_same_verdicts(docker_engine, slot, lab):
    with Slot("docker") as container:
        right, wrong = (grade(container, lab, OPS, "a + b", new) for new in ("b + a", "a - b"))
    assert (right.sandbox, failed(right), right.tampering) == ("docker", set(), [])
    assert outcomes(wrong) == outcomes(grade(slot, lab, OPS, "a + b", "a - b"))
    assert {one.inside for one in wrong.checks() if not one.passed} == {False, True}
