"""What grading would not act on is refused by `grader lab verify`, with what to do."""

import contextlib
import textwrap

import pytest

from grader.judge.authoring.audit import audit
from grader.judge.authoring.verify import verify_lab
from tests.support.judging import make_lab, source

SOLUTION = "def total(values): return sum(values)\ndef clear(values): values[0] = 0"
IMPORTS = """\
import builtins, contextlib, decimal, functools, io, logging, math, os, random, sys, unittest, warnings
from unittest import mock
import numpy as np, pytest
from gradescope_utils.autograder_utils.decorators import *
"""
CALL = "assert work.total([1]) == 1"


def remarks(tmp_path, checks, settings="", kind="ignored", **files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    lab = make_lab(tmp_path, IMPORTS + textwrap.dedent(checks), SOLUTION, settings)
    return [remark.text for remark in audit(lab, "local") if remark.kind == kind]


def assert_one_each(found, words):
    assert {word: sum(word in text for text in found) for word in words} == dict.fromkeys(words, 1), found
    assert [text for text in found if not any(word in text for word in words)] == []


PATCHES = {
    "numpy.mean": "with mock.patch('numpy.mean'): {}",
    "builtins.print": "with mock.patch('builtins.print', autospec=True): {}",
    "builtins.sorted": "kept, builtins.sorted = sorted, lambda x: kept(x)\n    {}\n    builtins.sorted = kept",
    "math.pi": "monkeypatch.setattr(math, 'pi', 3)\n    {}",
    "math.fsum": "monkeypatch.delattr(math, 'fsum')\n    {}",
    "numpy.sum": "monkeypatch.setattr(np, 'sum', None)\n    {}",
    "colorsys.rgb_to_hls": "with mock.patch('colorsys.rgb_to_hls'): {}",
    "Random.choice": "with mock.patch.object(random.Random, 'choice'): {}",
    "sys.stdin": "monkeypatch.setattr('sys.stdin', io.StringIO('4'))\n    {}",
    "sys.modules['statistics']": "monkeypatch.setitem(sys.modules, 'statistics', None)\n    {}",
    "variable MODE": "monkeypatch.setenv('MODE', 'fast')\n    {}",
    "working folder": "monkeypatch.chdir('/')\n    {}",
    "decimal context": "with decimal.localcontext(prec=3): {}",
    "recursion limit": "sys.setrecursionlimit(500)\n    {}\n    sys.setrecursionlimit(1000)",
    "reads work.py": "assert 'numpy' not in open('work.py').read()\n    {}",
}


@pytest.mark.slow
def test_a_patch_of_any_make(tmp_path):
    tests = [f"def test_{n}(monkeypatch):\n    {body.format(CALL)}\n" for n, body in enumerate(PATCHES.values())]
    assert_one_each(remarks(tmp_path, "import work\n" + "".join(tests), **{"work.py": SOLUTION}), PATCHES)


@pytest.mark.slow
def test_what_crosses_or_concerns_only_the_test_is_accepted(tmp_path):
    checks = f"""
        import work
        def helper(): pass
        def test_output(capsys):
            with mock.patch("sys.stdout", io.StringIO()), contextlib.redirect_stderr(io.StringIO()): {CALL}
        def test_seeds(tmp_path, recwarn):
            random.seed(1), np.random.seed(1)
            with np.errstate(all="raise"), warnings.catch_warnings(action="error"): {CALL}
        def test_patch_elsewhere(monkeypatch):
            with mock.patch("numpy.mean"): np.mean([])
            monkeypatch.setattr(sys.modules[__name__], "helper", None)
            import asyncio, json, mimetypes, multiprocessing.pool, statistics
            {CALL}
        def test_forked():
            import multiprocessing
            process = multiprocessing.get_context("fork").Process(target=lambda: work.total([1]))
            process.start(), process.join()
        @pytest.mark.label
        @pytest.mark.own
        @pytest.mark.filterwarnings("error")
        def test_marks(): {CALL}
        class Case(unittest.TestCase):
            @number("1.1")
            @weight(2)
            @hide_errors()
            def test_it(self): {CALL}
    """
    files = {
        "pytest.ini": "[pytest]\naddopts = -ra -q --tb=short\ntestpaths = .\nlog_cli = 1\nmarkers =\n  label: a label",
        "pyproject.toml": "[tool.ruff]\nline-length = 80",
        "conftest.py": "def pytest_configure(config): config.addinivalue_line('markers', 'own(n): read here')",
    }
    assert remarks(tmp_path, checks, **files) == []


@pytest.mark.slow
def test_settings_marks_hooks_and_decorators(tmp_path):
    checks = f"""
        import work
        @pytest.mark.timeout(1)
        def test_timed(): {CALL}
        @pytest.mark.sloow
        @pytest.mark.parametrize("n", [1, 2])
        def test_marked(n): {CALL}
        @pytest.mark.xfail(strict=True)
        def test_strict(): assert not work.total([1])
        def test_logs(caplog): {CALL}
        @weight(3)
        class Case(unittest.TestCase):
            @leaderboard("speed", "fastest")
            def test_board(self, set_leaderboard_value=None): {CALL}
        class TestMade:
            def __init__(self): pass
        def load_tests(loader, tests, pattern): return tests
    """
    conftest = """
        import pytest
        def pytest_sessionfinish(): pass
        class Row(pytest.Item):
            def runtest(self): pass
        class Table(pytest.File):
            def collect(self): yield Row.from_parent(self, name="row")
        def pytest_collect_file(parent, file_path):
            return Table.from_parent(parent, path=file_path) if file_path.suffix == ".csv" else None
    """
    files = {
        "pytest.ini": "[pytest]\npython_functions = check_*\nmarkers = timeout",
        "pyproject.toml": "[tool.pytest.ini_options]\nfilterwarnings = ['error']",
        "setup.cfg": "[tool:pytest]\naddopts = -q --doctest-modules",
        "tox.ini": "[pytest]\nxfail_strict = true",
        "test_examples.txt": ">>> 1\n1",
        "cases.csv": "",
        "conftest.py": textwrap.dedent(conftest),
    }
    words = [
        *("call_seconds", "mark sloow", "strict xfail", "log records", "@weight", "@leaderboard", "TestMade"),
        *("load_tests", "python_functions", "sets filterwarnings", "--doctest-modules", "xfail_strict", "doctests"),
        *("cases.csv::row", "pytest_sessionfinish"),
    ]
    assert_one_each(remarks(tmp_path, checks, **files), words)


@pytest.mark.slow
def test_a_lab_that_says_stateless_and_is_not(tmp_path):
    checks = """
        RESULTS, VALUES, TABLE, DRAWS, best = {}, [2, 1], np.ones((2, 2)), np.random.default_rng(0), None
        def test_dict(student): assert RESULTS.setdefault("it", student.total([1])) == 1
        def test_global(student):
            global best
            best = student.total([1])
        def test_default(student, seen=[]): seen.append(student.total([1]))
        class TestShared:
            def test_it(self, student): TestShared.last = student.total([1])
        def test_argument(student): student.clear(VALUES)
        def test_view(student): student.clear(TABLE[0])
        def test_generator(student): assert student.total([DRAWS.random()])
        @pytest.mark.parametrize("values", [[1]])
        def test_parameter(student, values): student.clear(values)
        @functools.cache
        def result(): return sys.modules["work"].total([1])
        def test_cached(student): assert result() == 1

        from grader.lab import assert_matches
        FIXED = [1, 2]
        @functools.cache
        def table(): return [3, 4]
        @pytest.fixture(scope="session")
        def anew(): return [5]
        def test_sound(student, anew):
            assert_matches(student.total, [(FIXED,), (table(),)])
            assert student.total(FIXED) == 3
            student.clear(anew)
    """
    words = ["RESULTS", "best", "test_default", "TestShared", "VALUES", "TABLE", "DRAWS", "parameter values", "cached"]
    assert_one_each(remarks(tmp_path, checks, "stateless = true", "kept"), words)


@pytest.mark.slow
def test_verify_refuses_what_loading_accepts_and_names_what_is_left_out(slot, tmp_path):
    checks = f"""
        import pytest, work
        @pytest.mark.timeout(1)
        def test_timed(): {CALL}
        def test_gpu(): pytest.skip("no GPU")
        @pytest.mark.xfail
        def test_known(): assert False
    """
    lab = make_lab(tmp_path, checks, SOLUTION, test_more="import pytest\npytest.importorskip('absent')")
    _, verdicts = verify_lab(lab, "local", 2, lambda _: contextlib.nullcontext(lambda: None))
    (problem,) = (problem for verdict in verdicts for problem in verdict.problems)
    assert "call_seconds" in problem
    assert any("test_more.py, work.gpu, work.known" in verdict.claim for verdict in verdicts)
    assert slot.grade(lab, source(SOLUTION), 1).score == 1
