"""Parts of pytest, unittest and gradescope-utils that decide a verdict or its feedback."""

import pytest

from tests.support.judging import check, make_lab, outcomes, source

pytestmark = pytest.mark.slow


HALF = "def half(n): return n / 2"
FLOOR = source("def half(n):\n    print('got', n)\n    return n // 2")


def test_a_test_that_skips_itself_for_the_reference_is_left_out(slot, tmp_path):
    checks = """
        import pytest, unittest, work
        from grader.lab import points
        @points(3)
        @pytest.mark.parametrize("n", [1, 2, 4])
        def test_cases(n):
            if n == 4: pytest.xfail("known")
            assert work.half(n) == n / 2
        @pytest.fixture
        def gpu(): pytest.importorskip("absent")
        def test_gpu(gpu): pass
        class Case(unittest.TestCase):
            def test_later(self): self.skipTest("next year")
        def test_optional():
            if work.half(1) == 0: pytest.skip("not written")
    """
    lab = make_lab(tmp_path, checks, HALF, "public = true")
    report = slot.grade(lab, FLOOR, 1)
    assert outcomes(report) == {"cases[1]": "wrong", "cases[2]": "passed", "optional": "not_run"}
    assert (report.score, report.max_score, report.fault) == (1.5, 4, None)
    assert (
        outcomes(slot.warm(lab)).keys()
        == outcomes(slot.grade(lab, source("def ("), 1)).keys()
        == outcomes(report).keys()
    )


def test_feedback_shows_the_call_that_failed(slot, tmp_path):
    checks = """
        import unittest, work
        class Case(unittest.TestCase):
            def tearDown(self): work.half(8)
            def test_plain(self): self.assertEqual(work.half(3), 1.5)
            def test_subtests(self):
                for n in (2, 3, 4):
                    with self.subTest(n=n): self.assertEqual(work.half(n), n / 2)
        def test_fixture(subtests):
            for n in (2, 3, 4):
                with subtests.test(n=n): assert work.half(n) == n / 2
    """
    report = slot.grade(make_lab(tmp_path, checks, HALF, "public = true"), FLOOR, 1)
    assert [result.feedback.splitlines()[0] for result in report.checks()] == ["half(3)"] * 3


def test_hidden_errors_and_numbers(slot, tmp_path):
    checks = """
        import unittest, work
        from gradescope_utils.autograder_utils.decorators import hide_errors, number
        class Case(unittest.TestCase):
            @number("2.1")
            @hide_errors("Check the divisor.")
            def test_half(self): self.assertEqual(work.half(417), 208.5)
    """
    lab = make_lab(tmp_path, checks, HALF, "public = true")
    for file in (FLOOR, source("def half(n): raise ValueError(n)")):
        report = slot.grade(lab, file, 1)
        assert (check(report, "half").title, check(report, "half").feedback) == ("2.1) Half", "Check the divisor.")
        assert "417" not in str(report.for_student(due=True, published=True))
    assert "417" in str(slot.grade(lab, FLOOR, 1, reveal=True))


def test_a_hook_can_decide_the_verdict(slot, tmp_path):
    conftest = """
        import pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(item, call):
            report = yield
            if call.when == "call" and dict(item.user_properties)["result"] == 0:
                report.outcome, report.longrepr = "failed", "Nothing came back."
            return report
    """
    checks = "def test_it(student, rng, request): request.node.user_properties.append(('result', student.half(1)))"
    lab = make_lab(tmp_path, checks, HALF, conftest=conftest)
    assert slot.grade(lab, source(HALF), 1).score == 1
    assert "Nothing came back." in check(slot.grade(lab, FLOOR, 1), "it").feedback
