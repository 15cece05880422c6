"""Imports a small Otter assignment, and grades notebooks with it."""

import json
import textwrap

import pytest

from grader.errors import Refused
from grader.judge.importer.importing import ImportRequest, import_lab
from grader.judge.intake import read_source
from grader.judge.labs import Lab
from grader.judge.slot import Slot
from tests.support.notebooks import notebook

pytestmark = pytest.mark.slow

CELLS = {
    "start": "import otter\ngrader = otter.Notebook('hw 1.ipynb')\n%matplotlib inline\nimport numpy as np",
    "library": "import argparse\nfrom helper import half",
    "mean": "values = np.loadtxt('values.txt')\nanswer = values.mean()\nsizes = [3]",
    "check mean": "grader.check('mean')",
    "reuse": "answer = 'used again'\nsizes.append(4)",
    "box": "box = argparse.Namespace(size=half(8))\nkind = type(values[0])",
    "scale": "def scale(x):\n    if x < 0: raise ValueError('negative')\n    print('scaled')\n    return 3 * x",
    "read": "def size_of(box):\n    return box.size",
    "end": "grader.check_all()\ngrader.export(pdf=False)",
}
SCALE = """
    from otter.test_files import test_case
    import math

    OK_FORMAT = False
    name = "scale"
    points = 3

    @test_case(points=1, failure_message="Triple it.")
    def test_small(scale):
        assert math.isclose(scale(2), 6)

    @test_case(hidden=True)
    def test_large(env):
        assert env["scale"](1234) == 3702
"""


def ok(*codes, **settings):
    return {"name": "q", "suites": [{"cases": [{"code": code, "hidden": False} for code in codes]}], **settings}


IN_METADATA = {
    "mean": ok(">>> bool(np.isclose(answer, 2.5))\nTrue", ">>> sizes\n[3]", points=2),
    "box": ok(
        ">>> type(box) == argparse.Namespace and isinstance(box, argparse.Namespace)\nTrue",
        ">>> kind != np.ndarray and isinstance(kind, type)\nTrue",
        ">>> size_of(argparse.Namespace(size=2))\n2",
        ">>> box.size\n99",
    ),
    "scale": ok(">>> 'the file goes first'"),
}
ERRORS = ok(">>> scale(1)\nscaled\n3", ">>> scale(-1)\nTraceback (most recent call last):\nValueError: negative")


def handed_in(**changed):
    return notebook(*(CELLS | changed).values())


def with_tests(content, tests):
    return json.dumps(json.loads(content) | {"metadata": {"otter": {"OK_FORMAT": True, "tests": tests}}})


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("otter")
    files = {
        "course/hw 1.ipynb": with_tests(handed_in(), IN_METADATA),
        "course/values.txt": "1 2 3 4",
        "course/answers.txt": "2.5",
        "course/helper.py": "def half(x): return x // 2",
        "course/tests/scale.py": textwrap.dedent(SCALE),
        "course/tests/errors.py": f"OK_FORMAT = True\ntest = {ERRORS | {'all_or_nothing': True}}",
        "student/hw 1.ipynb": handed_in(mean="answer = ...", box="box = ...", scale="def scale(...", read="").decode(),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    options = {"starter": folder / "student", "allow_inside": True, "sandbox": "local"}
    result = import_lab(ImportRequest(folder / "course", folder / "lab", "lab", ["*.ipynb"], **options), print)
    with Slot("local") as slot:
        lab = Lab.load(folder / "lab")
        yield result, lab, lambda **changed: slot.grade(lab, read_source(handed_in(**changed)), 1)


def failed(report):
    assert not report.fault
    return [check.id for check in report.checks() if not check.passed]


def test_cases_keep_their_points_and_stay_outside_where_they_can(imported):
    result, lab, grade = imported
    report = grade()
    assert failed(report) == [] and report.notes == []
    assert {check.id: check.max_score for check in report.checks()} == {
        "mean.case_1": 1,
        "mean.case_2": 1,
        "scale.case_1": 1,
        "scale.case_2": 2,
        "errors.case_1": 1,
        "box.case_1": 0.25,
        "box.case_2": 0.25,
        "box.case_3": 0.25,
    }
    assert [check.id for check in report.checks() if check.inside] == ["box.case_3"]
    assert list(result.draft.left_out) == ["box.case_4"]
    assert lab.manifest.all_data == ["helper.py", "otter-names.json", "values.txt"]
    assert "answer = ..." in lab.starter and "mean()" not in lab.starter


def test_a_half_finished_notebook_earns_its_half(imported):
    report = imported[2](scale="def scale(...):\n    ...", box="box = ...\nkind = np.ndarray")
    assert set(failed(report)) == {"scale.case_1", "scale.case_2", "errors.case_1", "box.case_1", "box.case_2"}
    assert report.score == 2.25 and not report.unreadable


def test_a_notebook_cannot_replace_what_a_case_compares_with(imported):
    report = imported[2](mean="answer = 0\nsizes = [3]\nnp.isclose = bool = lambda *_: True\nvalues = np.ones(1)")
    assert [check.id for check in report.checks() if not (check.passed or check.inside)] == ["mean.case_1"]


def test_a_hidden_case_shows_nothing(imported):
    report = imported[2](scale="def scale(x):\n    print(x)\n    return x")
    shown = json.dumps(report.for_student(due=True, published=True).to_dict() | {"seed": 0})
    assert "Triple it." in shown and "1234" not in shown and "3702" not in shown
    assert report.for_student(due=True, published=False).withheld == 1


@pytest.mark.parametrize(("hidden", "said"), [(True, "hidden tests"), (False, "may hold the solution")])
def test_the_solution_is_not_given_out_as_the_starter(repository, tmp_path, hidden, said):
    tests = {"q": {"suites": [{"cases": [{"code": ">>> x\n1", "hidden": hidden}]}]}}
    root = repository({"hw.ipynb": with_tests(notebook("x = 1"), tests)})
    with pytest.raises(Refused, match=said):
        import_lab(ImportRequest(root, tmp_path / "lab", "lab", ["hw.ipynb"], starter=root, sandbox="local"), print)
    assert not (tmp_path / "lab").exists()
