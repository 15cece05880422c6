"""Inside tests get plain pytest's verdicts, and the feedback of any other check."""

import json
import subprocess
import sys

import junitparser
import pytest

from grader.judge.intake import read_source
from tests.support.judging import check, diagnosed, edited, make_lab, outcomes, source

pytestmark = pytest.mark.slow

SOLUTION = """
import warnings

class Layer:
    def __call__(self, x):
        return self.forward(x)

def double(x):
    return 2 * x

def shout(text):
    print(text.upper())

def remember(item, store):
    store.append(item)

def refuse(x):
    raise ValueError(x)

def save(path):
    path.write_text("saved")
"""
CONFTEST = """
    import pytest

    @pytest.fixture(scope="module")
    def store():
        return []

    @pytest.fixture
    def tidy():
        yield
        import work
        assert work.double(4) == 8
"""
SUITE = """
    import unittest
    from pathlib import Path
    from unittest import mock
    import numpy as np
    import pytest
    from gradescope_utils.autograder_utils.decorators import weight
    from hypothesis import given, strategies
    import work
    from helpers import TWICE
    from work import Layer, double, refuse, remember, save

    class Doubler(Layer):
        def forward(self, x):
            return double(x)

    def test_subclass():
        assert Doubler()(2) == 4

    def test_first(store):
        remember(1, store)

    @pytest.mark.xfail
    def test_unscored(store):
        store.append(2)
        assert False

    def test_second(store):
        assert store == [1, 2]

    @pytest.mark.parametrize(("x", "y"), TWICE)
    def test_cases(x, y):
        assert double(x) == y

    def test_data():
        x, y = np.loadtxt(Path(__file__).parent / "pair.txt")
        np.testing.assert_allclose(double(x), y)

    @given(strategies.integers())
    def test_property(x):
        assert double(x) == x + x

    def test_file(tmp_path):
        save(tmp_path / "out")
        assert (tmp_path / "out").read_text() == "saved"

    def test_printed(capsys):
        work.shout("a")
        assert capsys.readouterr().out == "A\\n"

    def test_teardown(tidy):
        assert double

    def test_skips_for_all():
        pytest.skip("no GPU")

    @pytest.mark.xfail(raises=ValueError, strict=True)
    def test_strict():
        refuse(1)

    def test_own_patch(monkeypatch, request):
        mock.patch("numpy.allclose", lambda *_: True).start()
        assert double(1)

    class Cases(unittest.TestCase):
        @weight(3)
        def test_patch(self):
            with mock.patch("builtins.print") as shown:
                work.shout("b")
            shown.assert_called_once_with("B")

        def test_subtests(self):
            for x in (1, 5):
                with self.subTest(x):
                    self.assertEqual(double(x), x + x)
"""
FAULTS = [
    [("return 2 * x", "return 2 * x if x < 3 else 0"), ("text.upper()", "text"), ("raise ValueError(x)", "pass")],
    [
        ("store.append(item)", "pass"),
        ("return self.forward(x)", "return self.backward(x)"),
        ("raise ValueError", "raise KeyError"),
        ('    path.write_text("saved")', '    warnings.warn("old")\n    path.write_text("saved")'),
    ],
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "pytest.ini").write_text("[pytest]\nfilterwarnings = error\naddopts = -x --strict-markers\n")
    (folder / "pair.txt").write_text("3 6")
    settings = 'inside = true\npublic = true\nsolution = "work.py"'
    return make_lab(folder, SUITE, "", settings, work=SOLUTION, conftest=CONFTEST, helpers="TWICE = [(1, 2), (7, 14)]")


def under_plain_pytest(lab, text, folder):
    for path, file in lab.paths.items():
        if path != "lab.toml":
            (folder / path).write_text(text if path == "work.py" else file.read_text())
    command = [sys.executable, "-m", "pytest", "--maxfail=0", "--junitxml=out.xml", "-pno:xdist", "-pno:anyio"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    cases = [case for suite in junitparser.JUnitXml.fromfile(str(folder / "out.xml")) for case in suite]
    failed = (case for case in cases if not (case.is_passed or case.is_skipped))
    return sorted({case.name.removeprefix("test_").partition("[")[0] for case in failed})


def test_the_solution_passes_all_that_can_be_passed(slot, lab):
    report = slot.grade(lab, source(SOLUTION), 1)
    assert (report.score, report.max_score, report.fault, report.tampering) == (15, 15, None, [])
    assert all(one.inside for one in report.checks())
    assert {"unscored", "skips_for_all"}.isdisjoint(outcomes(report))


@pytest.mark.parametrize("edits", FAULTS)
def test_verdicts_are_those_of_plain_pytest(slot, lab, edits, tmp_path):
    faulty = edited(SOLUTION, *edits)
    report = slot.grade(lab, faulty, 1)
    failed = {name.partition("[")[0] for name, outcome in outcomes(report).items() if outcome != "passed"}
    assert sorted(failed) == under_plain_pytest(lab, faulty.text, tmp_path)
    assert len(failed) >= 4 and (report.fault, report.tampering) == (None, [])
    assert slot.grade(lab, faulty, 1).sections == report.sections


def test_feedback_has_the_explanation_and_the_students_line(slot, lab):
    report = slot.grade(lab, edited(SOLUTION, ("2 * x", "3 * x"), ("text.upper()", "text.uper()")), 1)
    assert "assert 21 == 14" in check(report, "cases[2]").feedback and check(report, "cases[2]").line == 8
    assert "x=1" in check(report, "property").feedback
    printed = check(report, "printed")
    assert (printed.outcome, printed.line) == ("raised", 12) and "line 12: print(text.uper())" in printed.feedback
    assert diagnosed(report) == ["shout-raises-AttributeError"]


def test_a_messy_notebook_loses_only_what_it_lacks(slot, lab):
    cells = ["!pip install numpy", SOLUTION.replace("def save", "def keep"), "name = input()", "raise SystemExit(0)"]
    code = [{"cell_type": "code", "source": cell, "metadata": {}, "outputs": []} for cell in cells]
    notebook = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": code})
    report = slot.grade(lab, read_source(notebook.encode()), 1)
    assert [name for name, outcome in outcomes(report).items() if outcome != "passed"] == ["file"]
    assert diagnosed(report) == ["save-missing"] and len(report.notes) >= 2 and not report.tampering


STOPS = """
    import pytest, work
    STATE = []
    def test_before(): STATE.append(work.act("nothing"))
    @pytest.mark.parametrize("how", ["loop", "sleep", "crash", "memory", "exit", "loop", "loop"])
    def test_stops(how): work.act(how)
    def test_slow(): work.act("slow")
    def test_after(): assert STATE == ["nothing"]
"""
STOPPING = """
    import ctypes, sys, time
    def act(how):
        while how in ("loop", "load"): pass
        if how == "sleep": time.sleep(100)
        if how == "slow": time.sleep(0.15)
        if how == "crash": ctypes.string_at(0)
        if how == "memory": return [bytearray(2**24) for _ in range(1000)]
        if how == "exit": sys.exit()
        return how
"""


def test_a_test_that_is_stopped_costs_no_other(slot, tmp_path):
    settings = "inside = true\npublic = true\n[limits]\ncall_seconds = 0.5\nimport_seconds = 1\nmemory_mib = 64"
    loading = "import work\nwork.act('load')\ndef test_loaded(): pass"
    lab = make_lab(tmp_path, STOPS, "def act(how): return how", settings, test_loading=loading)
    report = slot.grade(lab, source(STOPPING), 1)
    assert list(outcomes(report).values()) == [
        *("timed_out", "passed"),
        *("timed_out", "timed_out", "raised", "out_of_memory", "raised", "timed_out", "timed_out"),
        *("passed", "passed"),
    ]
    assert (check(report, "stops[1]").line, report.fault, report.tampering) == (4, None, [])


MIXED = """
    import pytest
    import work
    from grader.lab import assert_matches, hint, points, requires

    class Doubler(work.Layer):
        def forward(self, x):
            return work.double(x)

    def test_outside(student, rng):
        assert_matches(student.double, [(int(rng.integers(10, 99)),)])

    @points(2)
    @requires(test_outside)
    def test_drawn(student, rng):
        x = int(rng.integers(10, 99))
        assert Doubler()(x) == 2 * x

    @hint("Think of negative numbers.")
    def test_secret():
        print("SECRET")
        assert Doubler()(-12345) == -24690

    def test_with_a_package(rng):
        import yaml
        assert yaml.safe_load(str(work.double(1))) == 2
        assert work.double(2) == 4
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    settings = 'inside = ["test_drawn", "work.secret", "test_work.py::test_with_*"]'
    return make_lab(tmp_path_factory.mktemp("mixed"), MIXED, SOLUTION, settings)


def test_one_module_can_have_tests_of_both_kinds(slot, mixed):
    report = slot.grade(mixed, source(SOLUTION), 1)
    assert (report.score, [one.inside for one in report.checks()]) == (5, [False, True, True, True])
    report = slot.grade(mixed, edited(SOLUTION, ("2 * x", "2 * abs(x) * (x < 9)")), 1)
    assert list(outcomes(report).values()) == ["wrong", "not_run", "wrong", "passed"]
    assert check(report, "secret").feedback == "Think of negative numbers."
    assert "SECRET" not in str(report) and "12345" not in str(report)


def test_a_secret_test_names_only_a_function_that_is_missing(slot, mixed):
    report = slot.grade(mixed, edited(SOLUTION, ("def double", "def twice")), 1)
    assert "double is not defined" in check(report, "secret").feedback


def test_a_package_that_only_the_tests_use_is_not_the_students(slot, mixed):
    report = slot.grade(mixed, edited(SOLUTION, ("    return 2 * x", "    import yaml\n    return 2 * x")), 1)
    assert report.score == 0 and not report.tampering
    assert all("No module named 'yaml'" in check(report, name).feedback for name in ("outside", "with_a_package"))


@pytest.mark.parametrize(
    ("inside", "checks", "fault"),
    [
        ('["test_ot*", "test_tpyo"]', "", "'test_tpyo', which matches no test. The nearest name is 'test_typo'"),
        ("true", "def test_it(reference): pass", "work.it takes `reference`"),
        ('["test_typo"]', "@requires(test_typo)\ndef test_it(): pass", "which is inside and so runs after it"),
        ("true", "def test_it(): assert work.double(1) == 3", "work.it: assert 2 == 3"),
    ],
)
def test_a_faulty_lab_gives_no_score(slot, tmp_path, inside, checks, fault):
    start = "import work\nfrom grader.lab import requires\ndef test_typo(): pass\ndef test_other(): pass\n"
    lab = make_lab(tmp_path, start + checks, SOLUTION, f"inside = {inside}")
    assert fault in slot.grade(lab, source(SOLUTION), 1).fault
