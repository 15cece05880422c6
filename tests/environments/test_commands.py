import json
import shutil
import zipfile
from io import BytesIO

import pytest
from sqlalchemy import select

from grader.db import Database
from grader.db.models import LabVersion
from grader.judge.slot import Slot
from grader.settings import Settings
from tests.support.environments import add_kit, run, tiny_lab
from tests.support.judging import source

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _local(monkeypatch):
    monkeypatch.setenv("GRADER_SANDBOX", "local")


def test_grade_and_pytest_work_on_the_folder_and_resolve_once(wheels, tmp_path):
    lab = tiny_lab(tmp_path / "lab")
    (lab.path / "conftest.py").write_text("import tinymath")
    graded = run("grader", "grade", "--format", "json", "--lab", lab.path, lab.path / "solution.py")
    assert json.loads(graded.stdout)["score"] == 2
    assert "Building the lab's environment" in graded.stderr
    shutil.rmtree(wheels)
    (tmp_path / "wrong.py").write_text(lab.solution.replace("x, 3", "x, 4"))
    debugged = run("pytest", lab.path, "--student", tmp_path / "wrong.py")
    assert (debugged.returncode, debugged.stderr) == (1, "")
    assert "1 failed, 1 passed" in debugged.stdout


def test_add_stores_the_versions_and_leaves_the_folder_alone(wheels, tmp_path, monkeypatch):
    lab, settings = tiny_lab(tmp_path / "lab"), Settings(data_dir=tmp_path / "data")
    monkeypatch.setenv("GRADER_DATA_DIR", str(settings.data_dir))
    database = Database.open(settings)
    added = run("grader", "lab", "add", "--seeds", "2", lab.path)
    assert "Added work version 1" in added.stdout, added.stdout + added.stderr
    add_kit(wheels, "2.0")
    assert "already installed" in run("grader", "lab", "add", "--seeds", "2", lab.path).stdout
    with database.read() as session:
        packed = zipfile.ZipFile(BytesIO(session.scalars(select(LabVersion.archive)).one()))
    database.close()
    assert "tiny-math-kit==1.0" in json.loads(packed.read("lab.lock"))["versions"]
    assert not (lab.path / "lab.lock").exists()
    assert run("grader", "lab", "lock", lab.path).returncode == 0
    assert "tiny-math-kit==2.0" in (lab.path / "lab.lock").read_text()


def test_a_build_that_fails_gives_its_reason_and_no_score(wheels, tmp_path):
    lab = tiny_lab(tmp_path / "lab", 'requirements = ["no-such-package"]')
    for status, command in [
        (3, ["grader", "grade", "--lab", lab.path, lab.path / "solution.py"]),
        (1, ["grader", "lab", "verify", lab.path]),
        (4, ["pytest", lab.path]),
    ]:
        done = run(*command)
        assert done.returncode == status and "no-such-package was not found" in done.stdout + done.stderr
    with Slot("local") as slot:
        assert "no-such-package" in slot.grade(lab, source(lab.solution), 1).fault
