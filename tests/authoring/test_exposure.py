"""A lab does not hand students its expected values, a solution or a helper of the tests."""

import pytest

from grader.judge.authoring.exposure import exposed
from grader.judge.layout import support_files
from tests.support.repositories import make_repository

FLAT = {
    "lab.toml": 'id = "flat"\nfiles = ["**/*.py"]',
    "model.py": "def fit(x):\n    assert x\n    return x\ndef step(w):\n    assert w\n    w.clear()",
    "tests/test_model.py": "import model, helper\ndef test_fit(): helper.same(model.fit(1), 1)",
}


def exposed_paths(folder, files, for_inside_tests=()):
    return [text.split()[0] for text in exposed(make_repository(folder, files), for_inside_tests)]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("helper.py", "def same(a, b): assert a == b"),
        ("helper.py", "import numpy as np\ndef same(a, b): np.testing.assert_allclose(a, b)"),
        ("helper.py", "import pytest\ndef same(a, b): return a == pytest.approx(b) or pytest.fail()"),
        ("tests/helper.py", "def same(a, b): return a == b or 1 / 0"),
    ],
)
def test_a_wildcard_may_not_reach_a_helper_of_the_tests(tmp_path, path, text):
    assert exposed_paths(tmp_path, FLAT | {path: text}) == [path]
    for files in ('["model.py"]', f'["**/*.py", "{path}"]'):
        assert exposed_paths(tmp_path, FLAT | {"lab.toml": f'id = "flat"\nfiles = {files}'}) == []


PACKAGE = {
    "lab.toml": 'id = "sr"\nfiles = ["solution/resolution/model.py"]',
    "solution/resolution/__init__.py": "",
    "solution/resolution/model.py": "def fit(): return open('tables/' + 'a.csv')\ndef predict(): pass",
    "solution/resolution/high_resolution.py": "",
    "solution/resolution/words.txt": "",
    "solution/resolution/tables/a.csv": "",
    "solution/resolution/tables/b.csv": "",
    "solution/resolution/tables/expected.csv": "",
    "solution/resolution/snapshots/test_fit.npz": "",
    "solution/resolution/model_solution.txt": "",
    "tests/test_model.py": """
        from resolution import model
        FILES = ["resolution/tables/expected.csv", "resolution/tables/a.csv", "snapshots"]
    """,
}


def test_a_packages_data_stays_out_if_only_the_checks_name_it(tmp_path):
    entering = {path.removeprefix("solution/resolution/") for path in support_files(make_repository(tmp_path, PACKAGE))}
    assert entering == {"__init__.py", "high_resolution.py", "words.txt", "tables/a.csv", "tables/b.csv"}
    assert exposed_paths(tmp_path, PACKAGE) == []


def test_a_solution_may_not_enter_by_an_import_of_the_solutions(tmp_path):
    real = "solution/resolution/_solutions.py"
    files = PACKAGE | {"solution/resolution/model.py": "from ._solutions import *", real: "def fit(): pass"}
    assert exposed_paths(tmp_path, files) == [real]


def test_a_solution_may_not_enter_with_an_inside_test(tmp_path):
    helpers = {"tests/ref.py": "def fit(): pass\ndef predict(): pass", "tests/common.py": "def close(a, b): pass"}
    assert exposed_paths(tmp_path, PACKAGE | helpers, [*helpers, "tests/test_model.py"]) == ["tests/ref.py"]
