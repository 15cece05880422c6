"""The labs in examples/labs, with the packages that are installed here in place of an environment of their own."""

import contextlib
import re
import shutil

import pytest

from grader.judge.authoring.verify import verify_lab
from grader.judge.labs import Lab, builtin_labs
from tests.support import ROOT
from tests.support.libraries import needs_torch


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "packages"),
    [("churn", ["numpy", "pandas", "sklearn"]), pytest.param("transformer", ["numpy", "torch"], marks=needs_torch)],
    ids=["churn", "transformer"],
)
def test_an_example_is_sound(tmp_path, name, packages):
    manifest = shutil.copytree(ROOT / "examples" / "labs" / name, tmp_path / name) / "lab.toml"
    manifest.write_text(re.sub("requirements = .*", f"packages = {packages}", manifest.read_text()))
    _, verdicts = verify_lab(Lab.load(manifest.parent), "local", 2, lambda _: contextlib.nullcontext(lambda: None))
    assert [problem for verdict in verdicts for problem in verdict.problems] == []


def test_the_demo_has_no_lab_that_would_download_packages():
    assert not any(lab.manifest.environment for lab in builtin_labs().values())
