"""The suite's own conftest.py lets no skip pass in CI, even in a parallel run."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ci", "status", "summary"), [("true", 1, "1 failed, 1 passed, 1 error"), ("", 0, "1 passed, 2 skipped")]
)
def test_a_skip_fails_in_ci_and_only_there(tmp_path, ci, status, summary):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_one.py").write_text("import pytest\ndef test_runs(): pass\ndef test_skips(): pytest.skip('no')")
    (tmp_path / "test_whole.py").write_text("import pytest\npytest.importorskip('no_such_package')")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet", "--numprocesses", "1"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout.splitlines()[-1].partition(" in ")[0]) == (status, summary), done.stdout
