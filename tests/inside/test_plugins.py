"""In a lab's own environment, inside tests get the plugins that it requires and the suite's own settings."""

import pytest

from grader.judge.slot import Slot
from tests.support.environments import runtime_wheels, wheels  # noqa: F401
from tests.support.judging import make_lab, outcomes, source
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.slow

PLUGIN = """
import pytest
def pytest_addoption(parser): parser.addoption("--factor", type=int)
@pytest.fixture
def factor(request): return request.config.getoption("--factor")
"""
CHECKS = """
    import tinymath, work
    def check_scale(factor): assert work.scale(2) == tinymath.times(2, factor)
    def check_deselected(): assert False
"""


@pytest.mark.parametrize("launcher", ["local", "docker"])
def test_a_required_plugin_is_loaded(request, launcher, tmp_path):
    if launcher == "docker":
        request.getfixturevalue("docker_engine")
    entry = {"tiny_plugin-1.0.dist-info/entry_points.txt": "[pytest11]\ntiny = tiny_plugin\n"}
    make_wheel(request.getfixturevalue("wheels"), "tiny-plugin", "1.0", {"tiny_plugin.py": PLUGIN} | entry)
    (folder := tmp_path / "lab").mkdir()
    settings = "python_files = suite.py\npython_functions = check_*\naddopts = --factor=3 -k scale --junitxml=out.xml"
    (folder / "pytest.ini").write_text(f"[pytest]\n{settings}\n")
    manifest = 'inside = true\nrequirements = ["tiny-math-kit", "tiny-plugin"]\npackages = []'
    lab = make_lab(folder, "", "def scale(x): return 3 * x", manifest, suite=CHECKS)
    with Slot(launcher, "tests") as slot:
        found = [outcomes(slot.grade(lab, source(f"def scale(x): return {n} * x"), 1)) for n in (3, 4)]
    assert found == [{"check_scale": "passed"}, {"check_scale": "wrong"}]
    assert not (folder / "out.xml").exists()
