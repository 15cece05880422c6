"""The reference's state begins and ends with the student's, and only pure calls are remembered."""

from pathlib import Path

import pytest

from grader.isolation.remote.lab_modules import LabModules
from grader.judge.labs import find_lab
from grader.judge.reference import Solution, SolutionImport
from tests.support.judging import make_lab, outcomes, source

pytestmark = pytest.mark.slow


STATEFUL = {
    "global": "total = 0\ndef f(n):\n    global total\n    total += n\n    return total",
    "list": "seen = []\ndef f(n):\n    seen.append(n)\n    return seen",
    "default": "def f(n, seen=[]):\n    seen.append(n)\n    return sum(seen)",
    "helper": "seen = ([],)\ndef g(n): seen[0].append(n)\ndef f(n): return [g(n) for _ in 'a'], len(seen[0])",
    "attribute": "def f(n):\n    f.total = n + (f.total if hasattr(f, 'total') else 0)\n    return f.total",
    "closure": "def make(seen): return lambda n: seen.append(n) or len(seen)\nf = make([])",
    "class": "class C: seen = []\ndef f(n): return C.seen.append(n) or len(C.seen)",
    "iterator": "import itertools\ncounter = itertools.count()\ndef f(n): return next(counter)",
    "bound method": "import itertools\nstep = itertools.count().__next__\ndef f(n): return step()",
    "own generator": "import random\nsource = random.Random(1)\ndef f(n): return source.random()",
    "shared generator": "import random\ndef f(n): return random.random()",
    "its function": "from numpy.random import rand\ndef f(n): return rand()",
    "numpy's": "import numpy as np\ndef f(n): return np.random.rand()",
    "globals()": "def f(n): return globals().setdefault('seen', []).append(n) or len(seen)",
}


def solution_of(text):
    return Solution({"work.py": text}, LabModules.one_file("work.py"), Path())


@pytest.mark.parametrize("name", STATEFUL)
def test_a_call_that_keeps_state_is_not_remembered(name):
    imported = SolutionImport(solution_of(STATEFUL[name]))
    first, second, third = (imported.call("f", (5,)) for _ in range(3))
    assert first != second != third


def test_a_call_that_reads_state_is_not_remembered():
    imported = SolutionImport(
        solution_of("size = 1\ndef f(): return size\ndef grow():\n    global size\n    size += 1")
    )
    assert [imported.call(name, ()) for name in ("f", "grow", "f")] == [1, None, 2]


def test_ml_labs_experiment_is_computed_once_for_all_files():
    solution = Solution.of(find_lab("ml_lab"))
    results = [SolutionImport(solution).call("experiment", (0,)) for _ in range(3)]
    assert solution.remembered.cache_info().misses == 1
    assert results[0] == results[1]
    assert results[0]["weights"] is not results[1]["weights"]


@pytest.mark.parametrize("settings", ["", "stateless = true"])
def test_a_running_total_passes_for_every_file(slot, tmp_path, settings):
    checks = """
        from grader.lab import assert_agree, assert_matches, fresh, start_both
        def test_thrice(student, rng): assert_matches(student.f, [(5,)] * 3)
        def test_direct(student, reference, rng): assert student.f(5) == reference.f(5)
        def test_fresh(student, rng): assert_matches(fresh(None).f, [(5,)] * 2)
        def test_started(student, rng): assert_agree(start_both("f", [(5,)] * 2)())
        def test_crash(student, rng): student.crash()
        def test_after_crash(student, rng): assert_matches(student.f, [(5,)])
        def test_secret(student): assert_matches(student.f, [(5,)] * 2)
    """
    solution = STATEFUL["global"] + "\ndef crash(): pass"
    lab = make_lab(tmp_path, checks, solution, settings)
    files = [solution, solution.replace("pass", "raise SystemExit"), solution, "def f(n): return n\ndef crash(): pass"]
    reports = [slot.grade(lab, source(text), 1) for text in files]
    assert [report.score for report in reports] == [7, 6, 7, 1]
    assert outcomes(reports[1])["after_crash"] == "passed"
