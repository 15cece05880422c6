"""Working in place costs points only where a check asks, and never alters what the reference is given."""

import pytest

from tests.support.judging import check, diagnosed, make_lab, outcomes, source

pytestmark = pytest.mark.slow


HEADER = "import numpy as np\nimport pytest\nfrom grader.lab import *\n"
PURE = "def double(x): return [2 * n for n in x]\n"
IN_PLACE = "def double(x):\n    x[:] = [2 * n for n in x]\n    return x\n"
UNTOUCHED = "def double(x): return x\n"
ZEROES = "def double(x):\n    x[:] = [0] * len(x)\n    return x\n"
EMPTIES = "def double(x):\n    x[:] = [] if type(x) is list else 0\n    return x\n"
METHOD = "class Model:\n    def fit(self, x): return double(x)\n"
COMPARISONS = """
@pytest.fixture
def x(rng): return (1 + rng.random(3)).tolist()
def test_student_first(student, reference, x): assert student.double(x) == reference.double(x)
def test_reference_first(student, reference, x): assert reference.double(x) == student.double(x)
def test_close(student, reference, x): assert_close(student.double(x), reference.double(x))
def test_close_reversed(student, reference, x): assert_close(reference.double(x), student.double(x))
def test_keyword(student, reference, x): assert student.double(x=x) == reference.double(x=x)
def test_method(student, reference, x): assert student.Model().fit(x) == reference.Model().fit(x)
def test_method_reversed(student, reference, x): assert reference.Model().fit(x) == student.Model().fit(x)
def test_array(student, reference, x):
    x = np.array(x)
    assert_close(student.double(x), reference.double(x))
def test_again(student, reference, x):
    for _ in range(3): assert student.double(x) == reference.double(x)
def test_again_reversed(student, reference, x):
    for _ in range(3): assert reference.double(x) == student.double(x)
"""
FOR_A_PURE_REFERENCE = """
def test_copied_late(student, reference, x): assert_close(student.double(x), reference.double(np.array(x)))
def test_views(student, reference, x):
    x = np.array(x)
    assert_close(student.double(x[:2]), reference.double(x)[:2])
def test_both_calls_first(student, reference, x):
    first, second = student.double(x), student.double(x)
    assert first == second == reference.double(x)
def test_result_passed_on(student, reference, x):
    expected = [4 * n for n in x]
    assert reference.double(student.double(x)) == expected
def test_buffer_refilled(student, reference, x):
    for n in (1, 5):
        x[:] = [n, n]
        assert student.double(x) == reference.double(x)
def test_then_matches(student, x):
    student.double(x)
    assert_matches(student.double, [(x,)])
"""


def passed(report):
    assert report.fault is None
    return {name for name, outcome in outcomes(report).items() if outcome == "passed"}


@pytest.mark.parametrize("solution", [PURE, IN_PLACE])
def test_right_files_pass_and_no_file_steers_the_reference(slot, tmp_path, solution):
    checks = HEADER + COMPARISONS + (FOR_A_PURE_REFERENCE if solution is PURE else "")
    lab = make_lab(tmp_path, checks, solution + METHOD)
    for right in (PURE, IN_PLACE):
        report = slot.grade(lab, source(right + METHOD), 1)
        assert passed(report) == set(outcomes(report))
    for wrong in (UNTOUCHED, ZEROES, EMPTIES):
        assert passed(slot.grade(lab, source(wrong + METHOD), 1)) == set()


def test_it_costs_points_only_where_a_check_asks(slot, tmp_path):
    checks = """
def test_plain(student): assert student.double([2, 1]) == [4, 2]
def test_matches(student, rng): assert_matches(student.double, [([2, 1],)])
def test_pure(student, rng): assert_pure(student.double, [([2, 1],)])
def test_by_hand(student, reference):
    x = [2, 1]
    assert student.double(x) == reference.double(x)
    assert x == [2, 1]
"""
    report = slot.grade(make_lab(tmp_path, HEADER + checks, PURE), source(IN_PLACE), 1)
    assert passed(report) == {"plain", "matches"}
    assert diagnosed(report) == ["double-changes-argument"]


def test_a_change_that_the_reference_makes_too_is_the_calls_output(slot, tmp_path):
    checks = """
def test_steps(student, reference):
    theirs = [1]
    reference.double(theirs)
    yours = list(theirs)
    for _ in range(2): student.double(yours), student.double(yours), reference.double(theirs), reference.double(theirs)
    assert yours == theirs == [32]
def test_refilled(student, reference):
    x = [1]
    reference.double(x)
    x[:] = [4]
    student.double(x)
    assert x == [8]
def test_judged_by_the_reference(student, reference):
    x = [1, 3]
    student.double(x)
    assert reference.all_even(x)
"""
    lab = make_lab(tmp_path, HEADER + checks, IN_PLACE + "def all_even(x): return all(n % 2 == 0 for n in x)")
    assert [slot.grade(lab, source(text), 1).score for text in (IN_PLACE, PURE)] == [3, 0]


def test_an_expected_value_that_is_the_argument_is_kept_apart(slot, tmp_path):
    checks = """
def test_list(student, reference):
    x = [1, 2]
    assert reference.double(x) == student.double(x)
def test_view(student, reference):
    x = np.ones(2)
    assert_close(reference.double(x)[:], student.double(x))
"""
    lab = make_lab(tmp_path, HEADER + checks, "def double(x): return x if type(x) is list else x.ravel()")
    assert passed(slot.grade(lab, source(ZEROES), 1)) == set()


@pytest.mark.parametrize("settings", ["", "stateless = true"])
def test_shared_data_is_as_it_was_for_the_next_check_and_the_next_file(slot, tmp_path, settings):
    checks = """
ROWS, UNSORTED = [1, 2], [2, 1]
@pytest.fixture(scope="module")
def shared(): return [3, 4]
@pytest.fixture(scope="module")
def doubled(student): return student.double([5])
def test_first(student, shared, doubled): assert student.double(ROWS) + student.double(shared) == [2, 4, 6, 8]
def test_constant(student): assert student.double(ROWS) == [2, 4]
def test_fixture(student, reference, shared): assert student.double(shared) == reference.double(shared) == [6, 8]
def test_matches(student, shared): assert_matches(student.double, [(shared,), (ROWS,)])
def test_kept_result(doubled): assert doubled == [10]
def test_order(student):
    student.order(UNSORTED)
    assert UNSORTED == [1, 2]
"""
    order = "def order(x): x.sort()"
    lab = make_lab(tmp_path, HEADER + checks, PURE + order, settings)
    files = [IN_PLACE + order, EMPTIES + "def order(x): pass", PURE + order, ZEROES + "def order(x): x.clear()"]
    assert [slot.grade(lab, source(text), 1).score for text in files * 2] == [6, 0, 6, 0] * 2


def test_feedback_shows_the_arguments_as_they_were_passed(slot, tmp_path):
    checks = "def test_it(student, rng): assert student.double([2, 1]) == [4, 2]"
    report = slot.grade(make_lab(tmp_path, checks, PURE), source(EMPTIES), 1)
    assert "double([2, 1])\nresult: expected shape (2,)" in check(report, "it").feedback
