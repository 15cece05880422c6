"""Probes act like the student's functions, and take with them only what they refer to."""

import textwrap

import pytest

from tests.support.judging import check, diagnosed, make_lab, outcomes, source

SOLUTION = """
def scale(x):
    return 2 * x

class Model:
    def __init__(self, w):
        if w < 0:
            raise ValueError("negative")
        self.w = w
    def activate(self, x):
        return x
    def predict(self, xs):
        return [self.activate(self.w * x) for x in xs]
"""
CHECKS = '''
    import dataclasses, functools, math
    from statistics import fmean
    import numpy as np
    from grader.lab import *
    from helpers import is_even

    OFFSETS = {"first": np.ones(1), "then": math.floor}

    @dataclasses.dataclass
    class Row:
        x: float

    def predictions(module, w, xs):
        """Model(w).predict(xs)"""
        return module.Model(w).predict(xs)

    def slope(module, xs):
        return {"loss": sum(module.Model(3).predict(xs)), "grad": module.Model(3).predict([1.0] * len(xs))}

    def test_matches(student, rng): assert_matches(probe(student, predictions), [(2, [1.0, 3.0]), (3, [2.0] * 9)])
    def test_pure(student, rng): assert_pure(probe(student, predictions), [(2, [1.0, 3.0])])
    def test_refuses(student, rng):
        assert_refuses(probe(student, predictions), ValueError, {"w below 0": (-1, [])}, accepts=(1, []))
    def test_gradient(student, rng): assert_gradient(probe(student, slope), ([1.0, 2.0],))
    def test_started(student, rng): assert_agree(start_both(probe(student, predictions), [(2, [1.0])])())
    def test_called(student, reference):
        assert probe(student, predictions)(2, xs=[4]) == probe(reference, predictions)(2, xs=[4]) == [8]
    def test_lambda(student):
        assert probe(student, lambda module, x: module.scale(x) + 1)(2) == 5
    def test_same_name(student, rng):
        def scale(module, x): return module.scale(x) + 1
        assert_matches(probe(student, scale), [(1,)])
    def test_refers(student):
        enclosed, default = 10, 100
        @functools.cache
        def cached(n): return n
        def subclassed(module, extra: Row = default):
            class Shifted(module.Model):
                def activate(self, x): return x + enclosed + extra
            assert is_even(4) and not is_even(7)
            return fmean(Shifted(1).predict([Row(cached(1)).x])) + OFFSETS["then"](OFFSETS["first"][0])
        assert probe(student, subclassed)() == 112
'''
HELPERS = """
    def is_even(n): return n == 0 or is_odd(n - 1)
    def is_odd(n): return n != 0 and is_even(n - 1)
"""
MISTAKES = """
    from grader.lab import Mistake
    MISTAKES = [Mistake("adds", "Model", "You add the weight.", {"self.w * x": "self.w + x"})]
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return make_lab(tmp_path_factory.mktemp("lab"), CHECKS, SOLUTION, helpers=HELPERS, mistakes=MISTAKES)


def test_a_probe_works_in_every_assertion(slot, lab):
    report = slot.grade(lab, source(SOLUTION), 1, reveal=True)
    assert [one.feedback for one in report.checks() if not one.passed] == []
    assert (report.fault, report.score) == (None, 9)


def test_a_known_mistake_is_named_with_the_call_and_the_class(slot, lab):
    report = slot.grade(lab, source(SOLUTION.replace("self.w * x", "x + self.w")), 1)
    assert diagnosed(report) == ["adds"]
    failed = check(report, "matches")
    assert "predictions(2, [1.0, 3.0])  # Model(w).predict(xs)\nresult[" in failed.feedback
    assert failed.line == 5


def test_an_exception_shows_the_students_line(slot, lab):
    failed = check(slot.grade(lab, source(SOLUTION.replace("return x", "return x / 0")), 1), "matches")
    assert (failed.outcome.value, failed.line) == ("raised", 11)
    assert "predictions(2, [1.0, 3.0])" in failed.feedback and "return x / 0" in failed.feedback


def test_a_change_to_an_argument_is_named(slot, lab):
    report = slot.grade(lab, source(SOLUTION.replace("return [", "return xs.reverse() or [")), 1)
    assert "predictions changes xs in place" in check(report, "pure").feedback


REFUSED = {
    "reference": ("def f(m): return reference.scale(1)", "refers to the reference"),
    "its_function": ("g = reference.scale\ndef f(m): return g(1)", "refers to the reference"),
    "its_object": ("g = [reference.Model(1)]\ndef f(m): return g", "refers to the reference"),
    "through_a_helper": ("def g(): return reference\ndef f(m): return g()", "refers to the reference"),
    "as_a_default": ("def f(m, g=reference.Model): return g", "refers to the reference"),
    "its_file": ("from solution import scale\ndef f(m): return scale(1)", "refers to the reference"),
    "importing_it": ("def f(m): import solution", "refers to solution"),
    "student": ("def f(m): return student.scale(1)", "through its first parameter"),
    "a_whole_module": ("import helpers\ndef f(m): return helpers.is_odd(1)", "the whole of the lab's module helpers"),
    "an_assertion": ("def f(m): assert_close(1, 1)", "uses grader, which stays in the judge"),
    "an_object": ("thing = object()\ndef f(m): return thing", "refers to thing, which cannot be sent"),
    "nonlocal": ("n = 0\ndef f(m):\n    nonlocal n\n    n = 1", "uses nonlocal"),
    "no_module": ("def f(): pass", "must take the module"),
    "a_package_not_allowed": ("import msgspec\ndef f(m): return msgspec.__name__", "No module named 'msgspec'"),
}


def test_a_probe_that_cannot_be_sent_is_the_labs_fault(slot, tmp_path):
    checks = "from grader.lab import *\n" + "".join(
        f"def test_{name}(student, reference):\n{textwrap.indent(code, '    ')}\n"
        "    assert_matches(probe(student, f), [()])\n"
        for name, (code, _) in REFUSED.items()
    )
    report = slot.grade(make_lab(tmp_path, checks, SOLUTION, helpers=HELPERS), source(SOLUTION), 1)
    assert outcomes(report) == dict.fromkeys(REFUSED, "fault")
    for line, (_, reason) in zip(report.fault.splitlines(), REFUSED.values(), strict=True):
        assert reason in line
