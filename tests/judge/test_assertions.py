"""The assertions of `grader.lab`, through the sandbox."""

import pytest

from tests.support.judging import check, diagnosed, make_lab, outcomes, source

IMPORTS = "import pytest\nfrom grader.lab import *\n"


def test_an_extra_key_fails_unless_the_check_names_a_part(slot, tmp_path):
    checks = """
def test_whole(student, rng): assert_matches(student.f, [(1,)])
def test_close(student, reference, rng): assert_close(student.f(1), reference.f(1))
def test_part(student, rng): assert_matches(student.f, [(1,)], "a")
"""
    lab = make_lab(tmp_path, IMPORTS + checks, "def f(n): return {'a': n}")
    report = slot.grade(lab, source("def f(n): return {'a': n, 'b': 2}"), 1)
    assert outcomes(report) == {"whole": "wrong", "close": "wrong", "part": "passed"}
    assert "has the key 'b'" in check(report, "whole").feedback


def test_a_check_with_no_cases_is_broken(slot, tmp_path):
    checks = """
def test_matches(student): assert_matches(student.f, [])
def test_generated(student): assert_matches(student.f, (case for case in []))
def test_pure(student): assert_pure(student.f, [])
def test_refuses(student): assert_refuses(student.f, ValueError, {}, accepts=([],))
def test_agree(student): assert_agree([])
def test_run(student): run_both(student.f, [])
def test_start(student): start_both("f", [])
def test_gradient(student): assert_gradient(student.f, ([],))
"""
    solution = "def f(w): return {'loss': 0.0, 'grad': w}"
    report = slot.grade(make_lab(tmp_path, IMPORTS + checks, solution), source(solution), 1)
    assert set(outcomes(report).values()) == {"fault"}
    assert report.fault.count("ValueError: The check has no cases") == 8


@pytest.mark.parametrize(
    ("result", "shown"),
    [("n / 2", "first 0.5, then 1"), ("'got' * n", "first 'got', then 'gotgot'")],
)
def test_a_result_that_does_not_repeat_is_shown_as_it_is(slot, tmp_path, result, shown):
    checks = "def test_pure(student, rng): assert_pure(student.f, [()])"
    solution = f"calls = []\ndef f():\n    calls.append(0)\n    n = 1\n    return {{'expected_reward': {result}}}"
    report = slot.grade(
        make_lab(tmp_path, IMPORTS + checks, solution), source(solution.replace("= 1", "= len(calls)")), 1
    )
    assert check(report, "pure").feedback.endswith(f"\nexpected_reward: {shown}")
    assert diagnosed(report) == ["f-not-repeatable"]


def test_tables_agree_only_with_the_same_labels(slot, tmp_path):
    checks = """
@pytest.mark.parametrize("n", range(5))
def test_table(student, rng, n): assert_matches(student.f, [(n,)])
"""
    solution = """
        import pandas as pd
        def f(n):
            frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3, 2**60]}, index=["x", "y"])
            dated = pd.DataFrame({"a": ["text", None]}, index=pd.date_range("2020-01-01", periods=2))
            return [frame, {"nested": [frame]}, frame["a"], dated, pd.Series([0.5, 1.5])][n]
    """
    lab = make_lab(tmp_path, IMPORTS + checks, solution, 'packages = ["numpy", "pandas"]')

    def failed(old, new):
        report = slot.grade(lab, source(solution.replace(old, new)), 1)
        assert report.fault is None
        return [number for number, one in enumerate(report.checks()) if not one.passed]

    assert failed("2.0", "2.0 + 1e-12") == failed("pd.Series", "list") == []
    assert failed('"b"', '"c"') == failed("2**60", "2**60 + 1") == [0, 1]
    assert failed('"y"', '"z"') == failed("2.0", "2.5") == [0, 1, 2]
    assert failed("2020", "2021") == failed('"text"', '"other"') == [3]
    assert failed("[frame, ", "[frame.to_numpy(), ") == [0]
