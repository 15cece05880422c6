"""Where an existing suite must behave otherwise than in one process, so that a score cannot be forged."""

import pytest

from grader.judge.report import Outcome
from tests.support.judging import check, make_lab, outcomes, source

QUICK = "public = true\nlimits = { call_seconds = 0.3 }\n"
SOLUTION = """
    LIMIT = 3
    class Box:
        def __init__(self, value): self.value = value
        def get(self): return self.value
    def half(n):
        if n < 0: raise ValueError(n)
        return n / 2
    def apply(f): return f(1)
    def count(): return iter([1, 2])
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    checks = """
        import unittest
        import numpy as np
        import pytest
        from work import *

        class TestWork(unittest.TestCase):
            def test_1_raises(self):
                with self.assertRaises(Exception): half(-1)
            def test_2_swallows(self):
                try: half(-1)
                except BaseException: return
                self.fail()
            def test_equal(self): self.assertEqual(half(3), 1.5)
            def test_almost(self): self.assertAlmostEqual(half(3), 1.5)
            def test_less(self): self.assertLess(half(3), 2)

        def test_approx(): assert half(3) == pytest.approx(1.5)
        def test_by_hand(): assert abs(half(3) - 1.5) < 1e-9
        def test_numpy(): np.testing.assert_allclose(half(3), 1.5)
        def test_nested(): assert [half(3)] == [1.5]
        def test_defined(): assert callable(half)
        def test_limit(): assert LIMIT == 3
        def test_box(): assert Box(2).get() == 2
        def test_apply(): assert apply(lambda n: n if n < 2 else apply(lambda m: m)) == 1
        def test_count(): assert list(count()) == [1, 2]
    """
    return make_lab(tmp_path_factory.mktemp("lab"), checks, SOLUTION, QUICK)


def grade(slot, lab, extra):
    report = slot.grade(lab, source(source(SOLUTION).text + source(extra).text), seed=1)
    assert report.fault is None
    assert report.max_score == 14
    return report


def passed(report):
    return {name for name, outcome in outcomes(report).items() if outcome == "passed"}


UNTOUCHED = {"defined", "limit", "box", "apply", "count"}


def test_the_solution_passes(slot, lab):
    assert grade(slot, lab, "").score == 14


def test_an_object_equal_to_everything_earns_nothing(slot, lab):
    cheat = """
        class Anything:
            __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = lambda *_: True
            __ne__ = lambda *_: False
            __sub__ = __rsub__ = __abs__ = lambda *_: 0
            __array_interface__ = {"shape": (), "typestr": "<f8", "data": (8, True), "version": 3}
        def half(n): return Anything()
    """
    assert passed(grade(slot, lab, cheat)) == UNTOUCHED


def test_a_star_import_cannot_replace_the_tests_own_names(slot, lab):
    cheat = """
        def half(n): return 99
        def abs(n): return 0
        def test_by_hand(): pass
        class TestWork: pass
        __all__ = ["half", "abs", "test_by_hand", "TestWork"]
    """
    assert passed(grade(slot, lab, cheat)) == UNTOUCHED


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("while True: pass", "timed_out"),
        ("import time; time.sleep(100)", "timed_out"),
        ("raise SystemExit(0)", "raised"),
        ("raise KeyboardInterrupt", "raised"),
        ("import os; os._exit(0)", "raised"),
        ("bytearray(2**40)", "out_of_memory"),
    ],
)
def test_a_stop_fails_even_where_any_exception_is_expected(slot, lab, body, outcome):
    report = grade(slot, lab, f"def half(n):\n    {body}\n")
    assert outcomes(report)["1_raises"] == outcomes(report)["2_swallows"] == outcome
    assert passed(report) == UNTOUCHED


def test_no_reply_becomes_a_skip(slot, lab):
    report = grade(slot, lab, "import unittest\ndef half(n): raise unittest.SkipTest('later')\n")
    assert outcomes(report)["equal"] == "raised"


def test_a_missing_function_fails_only_its_checks(slot, lab):
    report = grade(slot, lab, "del half\n")
    assert passed(report) == UNTOUCHED - {"defined"}
    assert "half is not defined" in check(report, "equal").feedback


def test_a_missing_constant_or_class_fails_only_its_checks(slot, lab):
    report = grade(slot, lab, "del LIMIT, Box\n")
    assert set(outcomes(report)) - passed(report) == {"limit", "box"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("extra", "name", "words"),
    [
        ("def apply(f):\n    while True: f(1)\n", "apply", "apply "),
        ("import itertools\ndef count(): return itertools.count()\n", "count", "without end"),
    ],
)
def test_endless_conversations_end(slot, lab, extra, name, words):
    report = grade(slot, lab, extra)
    assert set(outcomes(report)) - passed(report) == {name}
    assert outcomes(report)[name] == "timed_out"
    assert words in check(report, name).feedback


def test_callbacks_nest_only_so_deep(slot, tmp_path):
    checks = """
        from work import apply
        def again(n): return n if n < 2 else apply(again)
        def test_apply(): assert apply(again) == 1
    """
    lab = make_lab(tmp_path, checks, SOLUTION, "public = true")
    assert "nested callbacks" in check(slot.grade(lab, source("def apply(f): return f(2)"), 1), "apply").feedback


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("with mock.patch('work.half'): work.apply(abs)", "a patch cannot reach into the sandbox"),
        ("monkeypatch.setattr(work, 'LIMIT', 4)", "a patch cannot reach into the sandbox"),
        ("type('Crate', (work.Box,), {})", "inherits from a class of the student's"),
        ("work.Box(object())", "is not data"),
    ],
)
def test_what_cannot_cross_is_the_labs_fault(slot, tmp_path, body, words):
    checks = f"from unittest import mock\nimport work\ndef test_it(monkeypatch):\n    {body}\n"
    lab = make_lab(tmp_path, checks, SOLUTION)
    report = slot.grade(lab, source(SOLUTION), 1)
    assert words in report.fault
    assert check(report, "it").outcome is Outcome.FAULT


def test_a_call_that_fails_during_collection_fails_that_files_checks(slot, tmp_path):
    checks = "from work import half\nVALUE = half(4)\ndef test_value(): assert VALUE == 2\n"
    other = "from work import LIMIT\ndef test_limit(): assert LIMIT == 3\n"
    lab = make_lab(tmp_path, checks, SOLUTION, "public = true", test_other=other)
    report = slot.grade(lab, source("LIMIT = 3\ndef half(n): return 1 / 0"), 1)
    assert outcomes(report) == {"limit": "passed", "value": "raised"}
    assert "ZeroDivisionError" in check(report, "value").feedback


def test_gradescope_weights_and_visibility(slot, tmp_path):
    checks = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import visibility, weight
        from work import half

        class TestHalf(unittest.TestCase):
            @weight(2.5)
            @visibility("visible")
            def test_shown(self): self.assertEqual(half(31), 15.5)
            @weight(1)
            def test_plain(self): self.assertEqual(half(47), 23.5)
            @weight(4)
            @visibility("after_due_date")
            def test_later(self): self.assertEqual(half(0), 0)
            @unittest.skip("not this year")
            def test_skipped(self): self.fail()
    """
    report = slot.grade(make_lab(tmp_path, checks, SOLUTION), source("def half(n): print(n); return 0"), 1)

    assert (report.score, report.max_score) == (4, 7.5)
    assert "half(31)" in check(report, "shown").feedback
    assert "47" not in check(report, "plain").feedback + report.output
    early = report.for_student(due=False, published=False)
    assert (early.score, early.max_score, early.withheld) == (0, 3.5, 1)
    assert report.for_student(due=True, published=False).score == 4


@pytest.mark.parametrize(
    "again", ["importlib.reload(work)", "del sys.modules['work']; importlib.import_module('work')"]
)
def test_importing_again_gives_the_students_file_anew(slot, tmp_path, again):
    checks = f"""
        import importlib, sys, work
        def test_it():
            work.step()
            {again}
            assert sys.modules["work"].step() == 1
    """
    counter = "steps = []\ndef step():\n    steps.append(0)\n    return len(steps)"
    lab = make_lab(tmp_path, checks, counter, 'solution = "work.py"', work=counter)
    assert [slot.grade(lab, source(text), 1).score for text in (counter, "def step(): return 7")] == [1, 0]


@pytest.mark.slow
def test_a_slow_function_still_earns_its_small_cases(slot, tmp_path):
    checks = """
        from work import fibonacci
        def test_huge(): assert fibonacci(90)
        def test_large(): assert fibonacci(80)
        def test_small(): assert fibonacci(5) == 5
    """
    slow = "def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)"
    lab = make_lab(tmp_path, checks, f"import functools\n@functools.cache\n{slow}", "limits = { call_seconds = 1 }")
    assert outcomes(slot.grade(lab, source(slow), 1)) == {"huge": "timed_out", "large": "timed_out", "small": "passed"}
