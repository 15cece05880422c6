import json
import re

import pytest

from tests.support.judging import make_lab

pytestmark = pytest.mark.slow


SOLUTION = """
class Box:
    def __init__(self, x):
        self.x = x

def double(x):
    return 2 * x

def read(name):
    return open(name).read()
"""
WITH_FIXTURES = """
import pytest
from grader.lab import assert_matches

def test_secret(student):
    assert student.read("data.txt") == "kept"

@pytest.mark.parametrize("low", [0, 10**6])
def test_double(student, rng, low):
    assert_matches(student.double, [(int(rng.integers(10**6)) + low,)])

def test_public(student, rng):
    with pytest.raises(OSError):
        student.read("data.txt")
"""
SUITE = """
import unittest
from work import Box, double

class Doubling(unittest.TestCase):
    def test_double(self):
        self.assertEqual(double(Box(2).x), 4)

    def test_swallows(self):
        try:
            double(1)
        except BaseException:
            pass

def test_exists():
    assert callable(double)
"""


@pytest.fixture
def with_fixtures(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "data.txt").write_text("kept")
    (tmp_path / "mine.py").write_text(SOLUTION.replace("2 * x", "3 * x"))
    make_lab(tmp_path / "lab", WITH_FIXTURES, SOLUTION, 'data = ["data.txt"]')


def test_the_solution_passes_and_data_files_come_and_go_as_when_graded(run, with_fixtures):
    status, said = run("pytest", "lab")
    assert (status, "4 passed" in said) == (0, True), said


def test_one_case_replays_the_inputs_of_a_report(run, with_fixtures):
    report = json.loads(run("grader", "grade", "mine.py", "--lab", "lab", "--format", "json", "--seed", 7)[1])
    (feedback,) = (c["feedback"] for c in report["sections"][0]["checks"] if c["id"] == "work.double[2]")
    status, said = run("pytest", "--student", "mine.py", "lab/test_work.py::test_double[1000000]", "--lab-seed", 7)
    assert (status, "1 failed" in said) == (1, True), said
    assert re.search(r"double\(\d+\)", feedback)[0] in said


def test_pdb_stops_in_the_check_with_the_sandbox_alive(run, with_fixtures):
    _, said = run(
        "pytest", "lab", "--student=mine.py", "-k", "double", "-x", "--pdb", typed="p student.double(111)\nc\n"
    )
    assert "test_double()" in said
    assert "(Pdb) 333" in said


@pytest.mark.parametrize(
    ("edit", "summary", "shown"),
    [
        (("", ""), "3 passed", ""),
        (("2 * x", "x / 0"), "1 failed, 2 passed", "mine.py, line 7: return x / 0"),
        (("return 2 * x", "raise SystemExit"), "2 failed, 1 passed", "double called exit()"),
        (("def double", "def twice"), "3 failed", "double is not defined in your file"),
        (("2 * x", "2 *"), "1 error", "which cannot compile your file"),
        (
            ("return 2 * x", "return open(__import__('os').__file__, 'a') and 4"),
            "1 failed, 2 passed",
            "PermissionError",
        ),
    ],
)
def test_a_suite_that_imports_the_file_is_sandboxed_too(run, tmp_path, edit, summary, shown):
    make_lab(tmp_path / "lab", SUITE, SOLUTION)
    (tmp_path / "mine.py").write_text(SOLUTION.replace(*edit))
    _, said = run("pytest", "lab", "--student", "mine.py")
    assert summary in said
    assert shown in said


def test_a_solution_with_the_students_file_name_is_not_imported_by_mistake(run, tmp_path):
    make_lab(
        tmp_path,
        SUITE,
        "",
        'solution = "work.py"',
        work=SOLUTION,
        mine=SOLUTION.replace("2 * x", "0"),
        conftest="import work",
    )
    assert "1 failed, 2 passed" in run("pytest", "--student", "mine.py")[1]


def test_outside_a_lab_the_plugin_adds_and_imports_nothing(run, tmp_path):
    (tmp_path / "conftest.py").write_text("def pytest_addoption(parser):\n    parser.addoption('--student')")
    (tmp_path / "test_it.py").write_text(
        "import sys\ndef test_it():\n"
        "    loaded = {m.removeprefix('grader.judge.') for m in sys.modules if m.startswith('grader.judge.')}\n"
        "    assert loaded == {'authoring', 'authoring.debugging'}"
    )
    status, said = run("pytest", "--student", "someone")
    assert status == 0, said
