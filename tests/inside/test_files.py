"""Only the files that the inside tests' code names enter the sandbox."""

import pytest

from grader.judge.checks.inside.files import SuiteFiles
from tests.support.judging import make_lab

SOLUTION = "def double(x): return 2 * x"
DATA = ["given.csv", "held_out.csv", "snapshots/test_in.npz", "snapshots/test_out.npz", "case_1.txt", "solved.ipynb"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("pass", []),
        ("open('given.csv')", ["given.csv"]),
        ("glob('*.csv'), glob('*.ipynb'), glob('*.py')", ["given.csv"]),
        ("open(f'case_{1}.txt')", ["case_1.txt"]),
        ("Path('tests/../snapshots')", ["snapshots/test_in.npz"]),
        ("import helper", ["given.csv", "helper.py"]),
        ("pytest_plugins = ['helper']", ["given.csv", "helper.py"]),
        ("import solution, backup, mistakes; open('solution.py'), open('backup.py'), open('lab.toml')", []),
    ],
)
def test_what_enters(tmp_path, code, expected):
    for path in DATA:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("1")
    others = {"helper": "NAME = 'given.csv'", "backup": SOLUTION, "mistakes": "", "conftest": ""}
    files = SuiteFiles(make_lab(tmp_path, code, SOLUTION, **others))
    modules = files.modules(["test_work.py"], {})
    data = files.data(modules, ["open('held_out.csv')"], ["test_out"])
    assert sorted({*modules, *data} - {"test_work.py", "conftest.py"}) == expected
    assert "conftest.py" in modules
