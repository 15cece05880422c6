"""A lab of several files is graded as plain pytest would grade it, with only the student's side in the sandbox."""

import subprocess
import sys
from contextlib import nullcontext

import pytest

from grader.judge.authoring.verify import verify_lab
from grader.judge.intake import read_files
from tests.support.judging import check, diagnosed, outcomes
from tests.support.repositories import COURSE, make_repository

pytestmark = pytest.mark.slow

OPS, LAYERS, ADAPTERS = "python/nets/ops.py", "python/nets/layers/dense.py", "tests/adapters.py"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("course"), COURSE)


@pytest.fixture(scope="module")
def grade(slot, lab):
    def graded(changes, reveal=True):
        """Each change is a file's new text, a pair of old and new text in it, or None to leave it out."""
        files = dict(lab.solution_files)
        for path, change in changes.items():
            if type(change) is tuple:
                assert change[0].encode() in files[path]
                files[path] = files[path].decode().replace(*change).encode()
            else:
                files[path] = None if change is None else change.encode()
        report = slot.grade(
            lab, read_files({p: text for p, text in files.items() if text is not None}), 1, reveal=reveal
        )
        assert report.fault is None
        return report

    return graded


def failed(report):
    return {name for name, outcome in outcomes(report).items() if outcome != "passed"}


def appended(lab, path, text):
    return {path: lab.solution_files[path].decode() + text}


def test_the_solution_gets_full_marks_and_no_note(grade):
    report = grade({})
    assert (failed(report), report.notes) == (set(), [])
    assert report.max_score == 12


def test_no_check_falls_back_on_the_solution(grade, lab):
    assert grade(dict.fromkeys(lab.solution_texts, "")).score == 0
    assert grade(dict.fromkeys(lab.solution_texts) | {"python/nets/other.py": ""}).score == 0


def test_a_fault_costs_the_checks_that_reach_it_by_any_kind_of_import(grade):
    report = grade({OPS: ("a + b", "a - b")}, reveal=False)
    assert failed(report) == {"star", "aliased", "adapter", "lazy", "given_model", "matches", "probe", "reference"}
    assert diagnosed(report) == ["subtracts"]
    assert (check(report, "matches").path, check(report, "matches").line) == (OPS, 4)


def test_an_error_names_its_file_and_the_line_in_it(grade):
    result = check(grade({LAYERS: ("self.bias)", "self.bais)")}), "adapter")
    assert (result.path, result.line) == (LAYERS, 9)
    assert f"{LAYERS}, line 9: return ops.add(x, self.bais)" in result.feedback


def test_a_missing_function_is_looked_for_in_its_own_file(grade):
    report = grade({OPS: ("def scale", "def scael")})
    assert failed(report) == {"namesakes"}
    assert f"nets.ops.scale is not defined in {OPS}" in check(report, "namesakes").feedback


def test_a_function_that_loops_does_not_cost_its_namesake(grade):
    report = grade({ADAPTERS: ("return 3 * x", "while True: pass")})
    assert failed(report) == {"adapters_namesake"}


def test_a_syntax_error_in_a_file_that_the_checks_import_uses_no_attempt(grade):
    report = grade({ADAPTERS: ("def scale(x):", "def scale(x)")}, reveal=False)
    assert (report.score, report.unreadable, report.notes) == (0, True, [])
    (diagnosis,) = report.diagnoses
    assert (diagnosis.id, diagnosis.path, diagnosis.line) == ("syntax-error", ADAPTERS, 8)


@pytest.mark.parametrize(
    ("change", "is_graded"),
    [
        (("return a + b", "from .mine.sums import total\n    return total(a, b)"), True),
        (("return a + b", "return nets.mine.sums.total(a, b)\nimport nets.mine.sums"), True),
        (("return a + b", "return a + b\ndef plot():\n    from .mine import sums"), False),
        (("return a + b", "return a + b\nif __name__ == '__main__':\n    from .mine import sums"), False),
        (("return a + b", "return a + b\nfrom .mine.sums import total"), False),
    ],
    ids=["in a function", "at the top", "in an ungraded function", "in a script's part", "unused"],
)
def test_a_syntax_error_in_a_students_own_module_counts_if_graded_code_imports_it(grade, change, is_graded):
    report = grade({OPS: change, "python/nets/mine/sums.py": "def total(a, b) return a + b"}, reveal=False)
    assert (report.unreadable, report.score) == ((True, 0) if is_graded else (False, 12))
    assert [one.path for one in report.diagnoses] == ["python/nets/mine/sums.py"] * is_graded


def test_a_syntax_error_is_named_through_the_labs_own_package(grade):
    report = grade({OPS: ("a + b", "a +")})
    assert f"cannot compile {OPS}" in check(report, "aliased").feedback
    assert (check(report, "aliased").path, check(report, "aliased").line) == (OPS, 6)


@pytest.mark.parametrize("path", [OPS, LAYERS, "python/nets/late.py"])
def test_a_statement_that_cannot_finish_is_skipped_in_any_module(grade, lab, path):
    report = grade(appended(lab, path, "input()\nwhile True: pass\n"))
    last = lab.solution_files[path].count(b"\n")
    assert failed(report) == set()
    assert [(note.path, note.line) for note in report.notes] == [(path, last + 1), (path, last + 2)]


def test_students_may_add_modules_of_their_own(grade):
    report = grade(
        {
            OPS: ("return a + b", "from .mine.sums import total\n    return total(a, b)"),
            "python/nets/mine/sums.py": "import nets.extras\nwhile True: pass\ndef total(*x): return sum(x)",
            "python/nets/unused.py": "raise SystemExit",
        }
    )
    assert failed(report) == set()
    assert [note.path for note in report.notes] == ["python/nets/mine/sums.py"]


def test_a_fallback_for_a_module_that_cannot_be_imported_is_taken(grade, lab):
    fallback = "try:\n    from .fast import add\nexcept ImportError:\n    pass\n"
    fast = "import numba\ndef add(a, b): return numba.add(a, b)"
    assert failed(grade(appended(lab, OPS, fallback) | {"python/nets/fast.py": fast})) == set()


def test_a_student_cannot_replace_a_test_a_helper_or_a_library(grade):
    forged = "def expect(*_): pass\nclose = approx = expect"
    paths = ["tests/helpers.py", "tests/conftest.py", "python/nets/given.py", "python/nets/numpy.py", "pytest.py"]
    report = grade({OPS: ("a + b", "a - b"), **dict.fromkeys(paths, forged)})
    assert {"star", "aliased", "given_model"} <= failed(report)


def test_the_sandbox_holds_nothing_of_the_checks_or_the_solution(grade, lab):
    listing = "import pathlib\nprint(*(path for path in pathlib.Path().rglob('*') if path.is_file()))\n"
    report = grade(appended(lab, OPS, listing) | {"python/nets/late.py": None}, reveal=False)
    support = ["__init__.py", "config.py", "extras.py", "given.py", "registry.py", "table.csv"]
    assert set(report.output.split()) == {
        *(OPS, LAYERS, ADAPTERS, "nets-1.2.dist-info/METADATA"),
        *(f"python/nets/{name}" for name in support),
    }


def test_verify_grades_the_starter_and_other_solutions_and_lists_what_students_can_read(tmp_path):
    extra = {
        "starter/python/nets/ops.py": "def add(a, b):\n    raise NotImplementedError\n",
        "correct/summing/python/nets/late.py": "def doubled(x):\n    return sum([x, x])\n",
        "correct/wrong/python/nets/late.py": "def doubled(x):\n    return x\n",
    }
    _, verdicts = verify_lab(make_repository(tmp_path, COURSE | extra), "auto", 1, lambda _: nullcontext(lambda: None))
    claims = {verdict.claim.partition(",")[0]: verdict.problems for verdict in verdicts}
    assert [claim for claim, problems in claims.items() if problems] == ["correct/wrong gets full marks"], claims
    assert {"correct/summing gets full marks", "starter/ gets 0"} < claims.keys()
    assert "The students' code can read: python/nets/__init__.py" in claims


SHAPES = {
    "lab.toml": 'id = "shapes"\nfiles = ["src/geo/work.py", "src/geo/*.json"]\ndata = ["tests/data/sizes.txt"]',
    "pytest.ini": "[pytest]\npythonpath = src\n",
    "tests/data/sizes.txt": "1 2",
    "src/geo/settings.json": "4",
    "src/geo/kinds.py": """
        import dataclasses, enum, typing
        class Unit(enum.Enum):
            CM = 1
            M = 100
        class Point(typing.NamedTuple):
            x: int
        @dataclasses.dataclass
        class Box:
            size: int
            unit: Unit = Unit.CM
        class Log:
            def __init__(self): self.lines = []
            def is_complete(self): return self.lines == ["done"]
        class TooLarge(ValueError): pass
        def is_square(a, b): return a == b
    """,
    "src/geo/work.py": """
        import pathlib
        from geo.kinds import *
        def in_cm(box): return Box(box.size * (100 if box.unit is Unit.M else 1))
        def moved(point): return point._replace(x=point.x + 1) if type(point) is Point else None
        def record(log): log.lines.append("done")
        def new_log(): return record(log := Log()) or log
        def refuse(): raise TooLarge("no")
        def total(path): return sum(map(int, open(path).read().split()))
        def side(): return int(pathlib.Path(__file__).with_name("settings.json").read_text())
    """,
    "tests/test_geo.py": """
        import importlib, pathlib, pytest
        from geo import kinds, work
        from geo.kinds import *
        from grader.lab import assert_matches
        SIZES = pathlib.Path(__file__).parent / "data" / "sizes.txt"
        def test_dataclass(): assert work.in_cm(Box(2, Unit.M)) == Box(200, Unit.CM)
        def test_beside_reference(): assert_matches(work.in_cm, [(Box(3, Unit.M),)])
        def test_named_tuple(): assert type(point := work.moved(Point(1))) is Point and point.x == 2
        def test_changed():
            work.record(log := Log())
            assert log.is_complete()
        def test_returned(): assert work.new_log().is_complete()
        def test_error(): pytest.raises(TooLarge, work.refuse)
        def test_path(): assert work.total(SIZES) == work.total(path=str(SIZES)) == 3
        def test_trusted(): assert kinds.is_square(importlib.import_module("src.geo." + "work").side(), 4)
    """,
}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return make_repository(tmp_path_factory.mktemp("shapes"), SHAPES)


def test_objects_of_support_classes_and_paths_of_data_cross(slot, shapes):
    report = slot.grade(shapes, shapes.source(), 1, reveal=True)
    assert (report.fault, report.score, report.max_score) == (None, 8, 8), report


def test_support_that_needs_nothing_of_the_students_is_the_judges_own(slot, shapes):
    forging = b"""
import geo.kinds
geo.kinds.is_square = Log.is_complete = Box.__eq__ = lambda *_: True
def in_cm(box): return box
def new_log():
    log = Log()
    log.is_complete = lambda: True
    return log
"""
    work = shapes.solution_files["src/geo/work.py"] + forging
    report = slot.grade(shapes, read_files({"src/geo/work.py": work, "src/geo/settings.json": b"5"}), 1)
    assert (report.fault, failed(report)) == (None, {"dataclass", "beside_reference", "returned", "trusted"})


FLAT = {
    "lab.toml": 'id = "flat"\nfiles = ["*.py"]\n[limits]\nimport_seconds = 0.5',
    "model.py": "def f(): return 1",
    "train.py": "from model import f\ndef g(): return f() + 1",
    "checks/test_all.py": """
        import importlib, model
        def test_f(): assert model.f() == 1
        def test_g(): assert importlib.import_module("TRAIN".lower()).g() == 2
    """,
}
TESTS_WITHIN = {
    "lab.toml": 'id = "within"\nfiles = ["pkg/*.py"]',
    "pkg/__init__.py": "from .model import f",
    "pkg/model.py": "def f(): return 1",
    "pkg/test_beside.py": "from . import f\ndef test_f(): assert f() == 1",
    "pkg/tests/__init__.py": "",
    "pkg/tests/test_below.py": "from ..model import f\ndef test_g(): assert f() == 1",
}
NAMESPACE = {
    "lab.toml": 'id = "spaces"\nfiles = ["lib/pkg/*.py"]',
    "lib/pkg/model.py": "from . import random as own\nimport random\ndef f(): return 1 + 0 * random.random()",
    "lib/pkg/random.py": "",
    "test_all.py": "import pkg.model\ndef test_f(): assert pkg.model.f() == 1\ndef test_g(student): test_f()",
}


@pytest.mark.parametrize("files", [FLAT, TESTS_WITHIN, NAMESPACE], ids=["flat", "tests within", "namespace"])
def test_other_layouts_grade_the_students_code_and_not_the_solution(slot, tmp_path, files):
    lab = make_repository(tmp_path, files)
    slow = {path: f"{text}while True: pass\n" for path, text in lab.solution_texts.items() if path == "train.py"}
    wrong = {path: text.replace("return 1", "return 5") for path, text in lab.solution_texts.items()}
    reports = [slot.grade(lab, lab.source(texts), 1, reveal=True) for texts in (slow, wrong)]
    assert [(report.fault, report.score) for report in reports] == [(None, 2), (None, 0)], reports


def test_a_module_that_cannot_be_imported_is_explained_even_to_a_secret_check(grade):
    feedback = check(grade({LAYERS: ("class Dense", "class Dens")}, reveal=False), "aliased").feedback
    assert "cannot import name 'Dense'" in feedback


def test_plain_pytest_checks_a_folder(lab, tmp_path):
    files = {**lab.solution_files, OPS: lab.solution_files[OPS].replace(b"2 * x", b"1 / 0")}
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", lab.path, "--student", tmp_path]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 failed, 11 passed" in ran.stdout, ran.stdout + ran.stderr
    assert f"{OPS}, line 10: return 1 / 0" in ran.stdout
