"""Labs whose solution and starter are notebooks."""

import contextlib

import pytest

from grader.judge.authoring.verify import verify_lab
from grader.judge.intake import read_source
from grader.judge.labs import Lab
from grader.judge.slot import Slot
from tests.support.judging import make_lab, outcomes
from tests.support.notebooks import notebook

pytestmark = pytest.mark.slow

CHECKS = """
    from grader.lab import assert_matches

    def test_double(student, rng):
        assert_matches(student.double, [(int(rng.integers(3, 99)),)])

    def test_scale(student, rng):
        assert_matches(student.scale, [(int(rng.integers(3, 99)),)])
"""
MISTAKES = """
    from grader.lab import Mistake
    MISTAKES = [Mistake("squared", "double", "That is the square.", {"2 * x": "x * x"})]
"""
START = ["%matplotlib inline\nfactor = int(open('factor.txt').read())", "open('saved.txt', 'w').close()\n1 / 0"]
DOUBLE, SCALE = "%%time\ndef double(x):\n    return 2 * x", "def scale(x):\n    return factor * x"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "factor.txt").write_text("7")
    (folder / "solution.ipynb").write_bytes(notebook(*START, ("markdown", "Now you."), DOUBLE, SCALE))
    (folder / "starter.ipynb").write_bytes(notebook(*START, "def double(...):\n    ...", "scale = ..."))
    make_lab(folder, CHECKS, "", 'solution = "solution.ipynb"\npublic_data = ["factor.txt"]', mistakes=MISTAKES)
    (folder / "solution.py").unlink()
    return Lab.load(folder)


def test_it_verifies_and_what_the_solution_saves_stays_out_of_it(lab):
    digest = lab.digest
    _, verdicts = verify_lab(lab, "local", 2, lambda _: contextlib.nullcontext(lambda: None))
    assert [problem for verdict in verdicts for problem in verdict.problems] == []
    assert "starter.ipynb gets 0" in [verdict.claim for verdict in verdicts]
    assert Lab.load(lab.path).digest == digest
    assert list(lab.starter_files) == ["work.ipynb"]


def test_a_cell_that_does_not_compile_costs_only_its_own_checks(lab):
    with Slot("local") as slot:
        report = slot.grade(lab, read_source(notebook(*START, "def double(...):\n    ...", SCALE)), 1)
    assert outcomes(report) == {"double": "not_run", "scale": "passed"}
    assert not report.unreadable
    assert any("cell 3, line 1" in note.message for note in report.notes)
