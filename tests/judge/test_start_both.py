"""`start_both`: slow calls that run beside other checks."""

import pytest

from tests.support.judging import check, make_lab, outcomes, source

pytestmark = pytest.mark.slow


PRELUDE = """
    import contextlib, math
    from unittest import mock
    @contextlib.contextmanager
    def prepared(data):
        with mock.patch.object(math, "tau", data): yield
"""
SOLUTION = """
    import math
    def train(n): return n * math.tau
    def quick(): return 1
"""
CHECKS = """
    import pytest
    from grader.lab import assert_agree, fresh, start_both
    @pytest.fixture(scope="session", autouse=True)
    def training(shared_rng): return start_both("train", [(2,), (3,)], 10, "tau is 10", unaffected=[(0,)])
    def test_quick(student): assert student.quick() == 1
    def test_train(training):
        {between}
        assert [(call.arguments, call.expected) for call in training()] == [((0,), 0), ((2,), 20), ((3,), 30)]
        assert_agree(training())
    def test_again(training): assert training() is training() and training()[0].value == 0
"""


def grade(slot, tmp_path, extra="", between="pass"):
    checks = CHECKS.format(between=between)
    lab = make_lab(tmp_path, checks, SOLUTION, "limits = { call_seconds = 0.3 }", prelude=PRELUDE)
    report = slot.grade(lab, source(source(SOLUTION).text + extra), 1)
    assert report.fault is None
    return report


@pytest.mark.parametrize("between", ["pass", "assert fresh(5).train(1) == 5", "start_both('quick', [()])()"])
def test_the_calls_run_under_their_prelude_whatever_is_imported_meanwhile(slot, tmp_path, between):
    assert grade(slot, tmp_path, between=between).score == 3


def test_the_note_is_shown_except_for_an_unaffected_case(slot, tmp_path):
    assert "train(2)  # tau is 10" in check(grade(slot, tmp_path, "def train(n): return n"), "train").feedback
    assert "train(0)\n" in check(grade(slot, tmp_path, "def train(n): return 1"), "train").feedback


def test_the_calls_share_one_import_which_no_other_check_sees(slot, tmp_path):
    counting = (
        "seen = []\ndef train(n): return seen.append(n) or 10 * sum(seen[-1:]) * (seen == [0, 2, 3][: len(seen)])"
    )
    assert grade(slot, tmp_path, f"{counting}\ndef quick(): return 1 + len(seen)").score == 3


def test_an_exception_spoils_only_its_own_call(slot, tmp_path):
    report = grade(slot, tmp_path, "def train(n): return 1 / (n - 2) * 0")
    assert outcomes(report) == {"quick": "passed", "train": "raised", "again": "passed"}


@pytest.mark.parametrize(
    ("extra", "outcome"),
    [
        ("def train(n):\n    while n == 3: pass", "timed_out"),
        ("def train(n): raise SystemExit", "raised"),
        ("del train", "not_run"),
    ],
)
def test_a_stop_fails_every_check_that_waits_and_no_other(slot, tmp_path, extra, outcome):
    assert outcomes(grade(slot, tmp_path, extra)) == {"quick": "passed", "train": outcome, "again": outcome}


def test_calls_that_nobody_waits_for_cost_nothing(slot, tmp_path):
    checks = """
        from grader.lab import start_both
        def test_it(student):
            start_both("train", [(1,)])
            assert student.quick() == 1
    """
    lab = make_lab(tmp_path, checks, SOLUTION)
    assert slot.grade(lab, source("def quick(): return 1\ndef train(n):\n    while True: pass"), 1).score == 1


def test_an_error_of_the_reference_is_a_broken_check(slot, tmp_path):
    checks = "from grader.lab import start_both\ndef test_it(student): start_both('train', [(None,)])()"
    assert "TypeError" in slot.grade(make_lab(tmp_path, checks, SOLUTION), source(SOLUTION), 1).fault
