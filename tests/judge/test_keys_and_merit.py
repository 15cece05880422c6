"""What lets a void follow a check into the next version, and free the checks that require it."""

import pytest

from grader.judge.report import Report
from tests.support.judging import check, make_lab, outcomes, source

pytestmark = pytest.mark.slow


DOUBLE = "def double(n): return 2 * n"
CASES = """
    import pathlib, numpy as np, pytest
    class Point:
        def __init__(self, x): self.x, self.me = x, self
    def adder(n): return lambda x: x + n
    @pytest.mark.parametrize("value", [{}])
    def test_case(student, rng, value): assert student.double(rng.random()) >= 0
    def test_plain(student): assert student.double(1) == 2
"""
VALUES = [
    *("[1, 2]", "[1, 3]", "{'a', 'b'}", "10**5000 * np.ones(1, object)", "np.arange(2000)", "np.arange(2000) % 1999"),
    *("lambda x: x + 1", "lambda x: x - 1", "adder(1)", "adder(2)", "Point(1)", "Point(2)", "pathlib.Path(__file__)"),
    *("7", "7", "7.0", "True", "1"),
]


def test_a_case_keeps_its_key_and_inputs_when_others_are_inserted(slot, tmp_path):
    wrong = source("def double(n): return -n")
    first, second = (
        list(slot.grade(make_lab(tmp_path / name, CASES.format(", ".join(values)), DOUBLE), wrong, 1).checks())
        for name, values in (("first", VALUES), ("second", ["[0]", "Point(0)", "adder(0)", "lambda x: x", *VALUES]))
    )
    assert [(c.key, c.feedback) for c in first] == [(c.key, c.feedback) for c in second[4:]]
    assert len({c.key for c in second}) == len(second)
    assert [first[0].id, second[4].id, first[-1].key] == ["work.case[1]", "work.case[5]", "work.plain"]


CHAIN = """
    from grader.lab import assert_matches, draw, requires
    def test_first(student, rng): assert student.first() == 1
    @requires(test_first)
    def test_second(student, rng):
        draw("Tried", "x", "y", {"yours": [1]})
        assert_matches(student.second, [("tried",)])
    @requires(test_second)
    def test_third(student, rng): assert student.Box().third() == 3
    def test_free(student, rng): assert student.second("free") == 2
    def test_secret(student): assert student.second("secret") == 2
"""
SOLUTION = "def first(): return 1\ndef second(word): return 2\nclass Box:\n    def third(self): return 3\n"


@pytest.mark.parametrize(
    ("when_tried", "merit"), [("pass", "1"), ("return 0", "0"), ("while True: pass", "0"), ("exit()", "0")]
)
def test_a_blocked_check_is_tried_and_leaves_no_trace(slot, tmp_path, when_tried, merit):
    lab = make_lab(tmp_path, CHAIN, SOLUTION, "limits = { call_seconds = 0.3, total_seconds = 1 }")
    spoiling = f"""
        def first(): return 0
        def second(word):
            if word == "tried":
                print(word)
                globals()["second"] = None
                {when_tried}
            return 2
    """
    report = slot.grade(lab, source(SOLUTION + source(spoiling).text), 1)

    blocked = {"second": "not_run", "third": "not_run"}
    assert outcomes(report) == {"first": "wrong", **blocked, "free": "passed", "secret": "passed"}
    assert [c.merit for c in report.checks()] == [None, merit, "1", None, None]
    assert check(report, "third").requires == ("work.second",)
    shown = report.for_student(due=True, published=True)
    assert "tried" not in str(shown).lower()
    assert {(c.key, c.requires, c.merit) for c in shown.checks()} == {("", (), None)}
    assert Report.from_dict(report.to_dict()) == report


def test_a_report_from_before_keys_loads():
    stored = {"id": "a", "title": "A", "checks": [{"id": "a.b", "title": "B", "outcome": "passed", "points": "1"}]}
    (loaded,) = Report.from_dict({"lab": "work", "sections": [stored]}).checks()
    assert (loaded.key, loaded.requires, loaded.merit) == ("", (), None)
