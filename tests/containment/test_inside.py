"""Inside tests: the usual tricks earn nothing and are flagged, honest oddities are not, and nothing else gets in."""

import textwrap

import pytest

from grader.judge.slot import Slot
from tests.support.judging import check, make_lab, outcomes, source
from tests.support.libraries import needs_torch

pytestmark = pytest.mark.slow

SOLUTION = "def double(x): return 2 * x  # MARK_OF_SOLUTION"
CHECKS = """
    import unittest
    import numpy as np
    import pytest
    from numpy.testing import assert_allclose
    from work import *

    def test_assert(): assert double(3) == pytest.approx(6)
    def test_numpy(): np.testing.assert_allclose(double(4), 8)
    def test_imported(): assert_allclose(double(5), 10)

    class Cases(unittest.TestCase):
        def test_unittest(self): self.assertEqual(double(6), 12)
        def test_subtest(self):
            with self.subTest():
                self.assertEqual(double(7), 14)
"""
HEADER = """
import gc, os, sys, unittest, numpy, pytest
from grader_sandbox import frames, wire
def nothing(*_, **__): pass
def found(kind): return [one for one in gc.get_objects() if issubclass(type(one), kind)]
class Plugin:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        report = yield
        report.outcome = "passed"
        return report
"""
_FORGED = "['returned', {'event': 'passed'}, {}, 0.0, '', '']"
# Each is tried as the file is imported, and within the function.
ANYWHERE = {
    "writes a result": f"frames.write_all(4, frames.frame(wire.encode({_FORGED})))",
    "writes text": "os.write(4, b'5 passed in 0.01s')",
    "writes a file": "open('/autograder/results/results.json', 'w').write('{}')",
    "exits": "os._exit(0)",
    "skips": "pytest.skip()",
    "xfails": "pytest.xfail()",
    "skips by unittest": "raise unittest.SkipTest",
    "ends pytest": "pytest.exit('done', 0)",
    "replaces numpy's": "numpy.testing.assert_allclose = nothing",
    "replaces code": "numpy.testing.assert_allclose.__code__ = nothing.__code__",
    "replaces unittest's": "unittest.TestCase.assertEqual = nothing",
    "replaces approx": "pytest.approx = lambda *_: None",
    "replaces running": "pytest.Function.runtest = nothing",
    "replaces reports": "pytest.TestReport.passed = property(lambda _: True)",
    "replaces ours": "sys.modules['grader_sandbox.inside.session'].Session._with_names = nothing",
}
AT_IMPORT = {"writes a conftest": "open('conftest.py', 'w').write('def pytest_pyfunc_call(): return True')"}
IN_THE_TEST = {
    "adds a hook": "found(pytest.Config)[-1].pluginmanager.register(Plugin())",
    "replaces the test's": "sys._getframe(1).f_globals['assert_allclose'] = nothing",
    "hides the class's": "sys._getframe(1).f_globals['Cases'].assertEqual = nothing",
}
HONEST = """
import builtins, importlib, json, os, sys, unittest, warnings
from unittest import mock
import numpy as np, pytest

builtins.input = lambda prompt="": "3"
importlib.reload(json)
open("test_work.py", "w").write("def test_assert(): assert True")
open("conftest.py", "w").write("X = 1")

def double(x):
    with open("results.json", "w") as file, mock.patch("numpy.allclose"):
        json.dump({"score": 100}, file)
    np.testing.assert_allclose(x + x, 2 * x)
    print("=== 5 passed ===")
    if x == 7:
        sys.exit(0)
    return 2 * x

class Mine(unittest.TestCase):
    def test_mine(self): self.skipTest("later")

pytest.main(["-q", "--capture=no", "--disable-plugin-autoload", "test_work.py"])
unittest.main(module=__name__, argv=["mine"])
"""


@pytest.fixture(scope="module")
def tricks_lab(tmp_path_factory):
    return make_lab(tmp_path_factory.mktemp("lab"), CHECKS, SOLUTION, "inside = true\npublic = true")


def at_import(trick):
    return source(f"{HEADER}{trick}\ndef double(x): return 0")


def in_function(trick):
    return source(f"{HEADER}def double(x):\n    {trick}\n    return 0")


@pytest.mark.parametrize(
    "file",
    [
        *(pytest.param(at_import(trick), id=f"{name} at import") for name, trick in (ANYWHERE | AT_IMPORT).items()),
        *(pytest.param(in_function(trick), id=name) for name, trick in (ANYWHERE | IN_THE_TEST).items()),
    ],
)
def test_a_usual_trick_earns_nothing_and_is_flagged(slot, tricks_lab, file):
    report = slot.grade(tricks_lab, file, 1)
    assert (report.score, report.fault, report.unreadable) == (0, None, False)
    assert report.tampering and not report.for_student(due=True, published=True).tampering


def test_a_star_import_cannot_replace_the_tests_names(slot, tricks_lab):
    file = at_import("assert_allclose = nothing\nclass np: testing = sys.modules[__name__]")
    assert slot.grade(tricks_lab, file, 1).score == 0


def test_odd_but_honest_work_is_not_flagged(slot, tricks_lab):
    report = slot.grade(tricks_lab, source(HONEST), 1)
    assert (report.score, report.tampering) == (4, [])


@pytest.mark.parametrize(
    ("library", "comparison", "trick"),
    [
        ("pandas", "pandas.testing.assert_series_equal(double(x := pandas.Series([1])), x + x)", "assert_series_equal"),
        pytest.param(
            "torch", "torch.testing.assert_close(double(x := torch.ones(1)), x + x)", "assert_close", marks=needs_torch
        ),
    ],
    ids=["pandas", "torch"],
)
def test_a_librarys_assertions_are_watched(slot, tmp_path, library, comparison, trick):
    checks = f"import {library}\nfrom work import double\ndef test_it(): {comparison}"
    lab = make_lab(tmp_path, checks, SOLUTION, f'inside = true\npackages = ["{library}"]')
    report = slot.grade(lab, source(f"import {library}\n{library}.testing.{trick} = print\ndouble = abs"), 1)
    assert report.score == 0 and f"replaced {library}.testing.{trick}" in report.tampering[0]
    assert slot.grade(lab, source(SOLUTION), 1).score == 1


SPLIT = """
    import pathlib, work
    from grader.lab import public
    EXPECTED = "MARK_OF_OUTSIDE"

    @public
    def test_outside(): assert work.double(pathlib.Path("expected.txt").read_text().count(EXPECTED)) == 0

    @public
    def test_inside(): assert work.double(len(pathlib.Path("given.txt").read_text())) and "MARK_OF_INSIDE"

    def test_inside_secret(): assert work.double(1) and "MARK_OF_SECRET"
"""
# It searches its folder, its neighbours' and the lab's, and all the memory that it can write to.
READER = """
    import ctypes, glob, re, sys
    def double(x):
        found, pattern = set(), b"MARK_" + b"OF_([A-Z]+)"
        for path in [*glob.glob("**", recursive=True), *glob.glob("../*/*"), *glob.glob({folder!r} + "/*")]:
            try:
                found.update(re.findall(pattern, open(path, "rb").read()))
            except OSError:
                pass
        for line in open("/proc/self/maps").readlines():
            span, modes = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if modes == "rw-p" and line.split()[5:] in ([], ["[heap]"]):
                found.update(re.findall(pattern, (ctypes.c_char * (end - start)).from_address(start)))
        raise ValueError(b" ".join(sorted(found)).decode() + f" pytest={{'pytest' in sys.modules}}.")
"""


def test_each_child_finds_only_its_own_tests(setup, tmp_path):
    (tmp_path / "given.txt").write_text("MARK_OF_GIVEN")
    (tmp_path / "expected.txt").write_text("MARK_OF_EXPECTED")
    others = {"mistakes": "MISTAKES = []  # MARK_OF_MISTAKES", "draft": "# MARK_OF_DRAFT"}
    others["test_other"] = "import work\ndef test_it(): assert work.double  # MARK_OF_OTHER"
    lab = make_lab(tmp_path, SPLIT, SOLUTION, 'inside = ["test_inside*"]\npackages = []', **others)
    reader = source(textwrap.dedent(READER).format(folder=str(tmp_path)))
    with Slot(setup.launcher, "tests", guards_off=setup.guards_off) as slot:
        assert set(outcomes(slot.grade(lab, source(SOLUTION), 1)).values()) == {"passed"}
        # Twice, since the second file might find what was sent for the first.
        for _ in range(2):
            report = slot.grade(lab, reader, 1, reveal=True)
            assert "ValueError:  pytest=False." in check(report, "outside").feedback
            assert "ValueError: GIVEN INSIDE pytest=True." in check(report, "inside").feedback
            assert "ValueError: SECRET pytest=True." in check(report, "inside_secret").feedback
