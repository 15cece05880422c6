"""Shares of a check's points, and metrics."""

import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.judge.report import CheckResult, Outcome, Report, Section
from grader.judge.tally import ShareTooLarge, Tally
from grader.reports.github import render_summary
from grader.reports.graded import GradedFile
from grader.reports.gradescope import render_gradescope
from grader.reports.junit import render_junit
from grader.reports.text import render_text
from tests.support.judging import check, diagnosed, make_lab, source
from tests.support.libraries import needs_torch


def share_of(value):
    tally = Tally()
    tally.set_share(value)
    return tally.share


@given(st.fractions(0, 1, max_denominator=100))
@settings(derandomize=True, max_examples=50)
def test_a_simple_share_is_exact_in_any_type(share):
    for value in (share, float(share), np.float64(share), np.float32(share), np.array(float(share))):
        assert share_of(value) == share


@needs_torch
@pytest.mark.slow
def test_a_tensor_of_one_number_is_a_number():
    import torch

    assert share_of(torch.tensor(0.1, requires_grad=True) * 3) == Fraction(3, 10)


@pytest.mark.parametrize(
    ("value", "error"),
    [
        *((value, ValueError) for value in (float("nan"), float("inf"), -0.01, 10**400)),
        *((value, TypeError) for value in ("0.5", None, [0.5], np.ones(2), 1j, np.str_("1"))),
        (1.001, ShareTooLarge),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_no_share_is_refused(value, error):
    with pytest.raises(error) as refusal:
        share_of(value)
    assert refusal.type is error


@given(st.lists(st.tuples(st.fractions(0, 9, max_denominator=9), st.fractions(0, 1, max_denominator=999)), max_size=9))
@settings(derandomize=True, max_examples=30)
def test_totals_are_exact(given):
    checks = [CheckResult(str(n), "", Outcome.WRONG, str(p), share=str(share)) for n, (p, share) in enumerate(given)]
    report = Report.from_dict(Report("lab", sections=[Section("a", "A", checks)]).scored().to_dict())
    total = sum(points * share for points, share in given)
    assert (report.exact_score(), report.score, report.sections[0].score) == (total, float(total), float(total))


CHECKS = """
    import contextlib
    from gradescope_utils.autograder_utils.decorators import visibility
    from grader.lab import assert_matches, credit, metric, points, requires

    @points(3)
    def test_third(student, rng):
        credit(1)
        credit(student.part(), "Two of three cases are wrong.")
        metric("loss", 0.25)
    def test_then_fails(student):
        credit(0.5), metric("kept", 1), metric("diverged", float("nan"))
        assert student.part() == 1
    def test_then_stops(student):
        credit(0.5)
        with contextlib.suppress(BaseException): student.leave()
    @requires(test_third)
    def test_blocked(student, rng):
        credit(0.75), metric("blocked", 1)
    @visibility("hidden")
    def test_hidden(student):
        credit(student.part()), metric("hidden", 7), metric("loss", 0.125, private=True)
    def test_own_number(student):
        with contextlib.suppress(Exception): credit(student.number())
    def test_reference_gets_half(student):
        assert student.number() == 1
        credit(0.5)
    @points(2)
    def test_cases(student, rng):
        right = 2
        for x in (0, 5):
            try: assert_matches(student.double, [(x,)])
            except AssertionError: right -= 1
        credit(right / 2)
"""
SOLUTION = "def part(): return 1\ndef leave(): pass\ndef number(): return 1\ndef double(x): return 2 * x\n"
FAULTY = "def part(): return 1 / 3\ndef leave(): exit()\ndef number(): return {}\ndef double(x): return x * x\n"
MISTAKES = (
    "from grader.lab import Mistake\nMISTAKES = [Mistake('squares', 'double', 'You square.', {'2 * x': 'x * x'})]"
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return make_lab(tmp_path_factory.mktemp("shares"), CHECKS, SOLUTION, "stateless = true", mistakes=MISTAKES)


@pytest.mark.slow
@pytest.mark.parametrize("number", ["float('nan')", "-1", "'1'", "type('N', (), {'__float__': lambda _: 1.0})()"])
def test_what_each_ending_earns(slot, lab, number):
    report = slot.grade(lab, source(FAULTY.format(number)), 1)

    assert report.fault is None
    assert {one.id.removeprefix("work."): one.score for one in report.checks() if one.score} == {
        "third": 1,
        "hidden": 1 / 3,
        "cases": 1,
    }
    assert report.exact_score() == Fraction(7, 3)
    assert check(report, "third").feedback == "This earns 33.3% of the check's points.\nTwo of three cases are wrong."
    assert check(report, "blocked").merit == "3/4"
    assert "squares" in diagnosed(report)
    assert (report.metrics, report.private_metrics) == ({"loss": 0.25, "kept": 1, "hidden": 7}, {"loss": 0.125})
    shown = report.for_student(due=True, published=True)
    assert (shown.score, shown.metrics, shown.private_metrics) == (2, {"loss": 0.25, "kept": 1}, {})


@pytest.mark.slow
def test_a_share_above_all_is_our_fault(slot, lab):
    assert "own_number: The credit is 1.2, and can be at most 1" in slot.grade(lab, source(FAULTY.format(1.2)), 1).fault


@pytest.mark.slow
def test_every_format_shows_shares_and_metrics(slot, lab):
    file = GradedFile("work.py", None, slot.grade(lab, source(FAULTY.format(1)), 1))
    text, junit, summary = render_text(file.report), render_junit([file]), render_summary(file)
    assert "loss: 0.25" in text
    assert "1 / 3\n  This earns 33.3%" in text
    assert '<property name="metric.loss" value="0.25" />' in junit
    assert "Points: 1 / 3." in junit
    assert "| loss | 0.25 |" in summary
    assert "Points: 1 / 3." in summary
    assert "0.125" not in text + junit + summary + render_gradescope(file)


SUITE = """
    import unittest
    from gradescope_utils.autograder_utils.decorators import leaderboard, number, partial_credit, weight
    import work

    class Suite(unittest.TestCase):
        @number("1")
        @partial_credit(10)
        def test_part(self, set_score=None):
            "part"
            set_score(4.2 * work.value())
        @partial_credit(4)
        def test_then_fails(self, set_score=None):
            "fails"
            set_score(1.5)
            self.assertEqual(work.value(), 2)
            set_score(4)
        @partial_credit(2)
        def test_all_then_raises(self, **kwargs):
            "raises"
            kwargs["set_score"](2)
            work.risky()
        @partial_credit(10 / 3)
        def test_unset(self, set_score=None):
            "unset"
            if work.value() == 2: set_score(10 / 3)
        @partial_credit(5)
        def test_subtest(self, set_score=None):
            "subtest"
            set_score(5)
            with self.subTest(): self.assertEqual(work.value(), 2)
        @weight(7)
        @leaderboard("error", "asc")
        def test_x_error(self, set_leaderboard_value=None):
            set_leaderboard_value(1 / work.value())
            work.risky()
        @leaderboard("speed")
        def test_y_speed(self, set_leaderboard_value=None):
            set_leaderboard_value(work.risky())
"""
RIGHT, WRONG = "def value(): return 2\ndef risky(): return 3\n", "def value(): return 1\ndef risky(): raise KeyError\n"
THEIR_RUNNER = """
import unittest
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
JSONTestRunner().run(unittest.defaultTestLoader.discover("."))
"""


@pytest.mark.slow
@pytest.mark.parametrize("inside", ["false", "true"])
def test_gradescopes_decorators_give_what_its_runner_gives(slot, tmp_path, inside):
    lab = make_lab(tmp_path / "lab", SUITE, RIGHT, f"inside = {inside}")
    for name, text in {"right": RIGHT, "wrong": WRONG}.items():
        folder = make_lab(tmp_path / name, SUITE, "", work=text).path
        theirs = json.loads(subprocess.check_output([sys.executable, "-c", THEIR_RUNNER], cwd=folder))
        ours = json.loads(render_gradescope(GradedFile("work.py", None, slot.grade(lab, source(text), 1))))

        def scores(results):
            tests = [test for test in results["tests"] if test["score"]]
            return {
                test["name"].removeprefix("1) "): (test["score"], test["max_score"], test["status"]) for test in tests
            }

        assert scores(ours) == scores(theirs)
        assert (ours["score"], ours["leaderboard"]) == (pytest.approx(theirs["score"]), theirs["leaderboard"])
