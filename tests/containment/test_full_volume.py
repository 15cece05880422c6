"""A host that lacks the scratch space which the lab allows is our fault. A student cannot make it look so."""

import shutil
import subprocess

import pytest

from grader.errors import GraderFault
from grader.judge.slot import Slot
from tests.support import wait_for
from tests.support.judging import make_lab, source

pytestmark = pytest.mark.slow


CHECKS = "def test_save(student): assert student.save() == 1"
KB = 1000
WRITES = {
    "keeps the file": "open('model', 'wb').write(bytes(100_000))",
    "deletes the file": "with tempfile.TemporaryFile() as file: file.write(bytes(100_000)); file.flush()",
    "hides the error": "try: numpy.save('model', numpy.zeros(12_500))\n    except OSError: return 0",
    "maps the file": "numpy.memmap('model', mode='w+', shape=100_000)[:] = 1",
}
EXCESSES = {
    "one large file": "open('model', 'wb').write(bytes(2_000_000))",
    "fills the volume": "for name in 'abcd': pathlib.Path(name).write_bytes(bytes(900_000))",
    "fills it and cleans up": """with tempfile.TemporaryDirectory() as folder:
        for name in 'abcd': pathlib.Path(folder, name).write_bytes(bytes(900_000))""",
}


def saving(statement):
    return f"import errno, numpy, pathlib, tempfile\ndef save():\n    {statement}\n    return 1"


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volume")
    command = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("Mounting a small tmpfs needs root.")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="module")
def grade(volume, tmp_path_factory):
    """Grades a file with so many bytes free in TMPDIR, on a lab that allows 1 MiB."""
    lab = make_lab(tmp_path_factory.mktemp("lab"), CHECKS, saving("pass"), "[limits]\nscratch_mib = 1")
    with pytest.MonkeyPatch.context() as patch, Slot("local") as slot:
        patch.setenv("TMPDIR", str(volume))

        def with_free(free, statement):
            (volume / "filler").unlink(missing_ok=True)
            # The last file's folder is removed after its report.
            wait_for(lambda: shutil.disk_usage(volume).used < 20 * KB)
            (volume / "filler").write_bytes(bytes(4 * 2**20 - free))
            return slot.grade(lab, source(saving(statement)), 1)

        yield with_free


@pytest.mark.parametrize("statement", WRITES.values(), ids=WRITES)
def test_a_full_volume_is_our_fault_and_a_retry_gives_the_score(grade, statement):
    with pytest.raises(GraderFault, match="TMPDIR"):
        grade(40 * KB, statement)
    assert grade(2000 * KB, statement).score == 1


def test_a_file_that_fits_in_what_is_left_is_graded(grade):
    assert grade(40 * KB, "pass").score == 1
    assert grade(500 * KB, WRITES["keeps the file"]).score == 1


@pytest.mark.parametrize("free", [40 * KB, 2000 * KB])
def test_a_forged_error_is_the_students(grade, free):
    report = grade(free, "raise OSError(errno.ENOSPC, 'No space left on device')")
    assert (report.score, report.fault, report.unreadable) == (0, None, False)


@pytest.mark.parametrize("statement", EXCESSES.values(), ids=EXCESSES)
def test_going_over_the_labs_limit_is_the_students_even_if_it_fills_the_volume(grade, statement):
    report = grade(1500 * KB, statement)
    assert (report.score, report.fault, report.unreadable) == (0, None, False)
