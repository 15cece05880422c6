"""Nothing passes from one file to another, and nothing is left when a file is done."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from grader.errors import GraderFault
from grader.isolation.remote.termination import Stopped
from grader_sandbox.config import ENVIRONMENT
from grader_sandbox.template import LIBRARY_SETTINGS
from tests.support import containment_attempts, wait_for
from tests.support.containment import SETUPS, call, load, run_file
from tests.support.containment_attempts import SECRET
from tests.support.processes import descendants, is_running

pytestmark = pytest.mark.slow


LOCAL = SETUPS["local"]

WRITER = f"""
    import builtins, contextlib, os
    def main():
        builtins.note = os.environ["NOTE"] = {SECRET!r}
        for folder in (".", "..", "../../packages"):
            with contextlib.suppress(OSError), open(folder + "/note", "w") as file:
                file.write({SECRET!r})
        return os.getpid(), os.getcwd()
"""
READER = """
    import builtins, contextlib, os
    def main(pid, folder):
        found = [getattr(builtins, "note", ""), os.environ.get("NOTE", "")]
        for place in (folder, f"/proc/{pid}/cwd", ".", "..", "../../packages"):
            with contextlib.suppress(OSError):
                found.append(open(place + "/note").read())
        return "".join(found)
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where local sandboxes put their scratch folders."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path


def test_a_file_finds_nothing_of_an_earlier_one(setup):
    with setup.start() as launcher:
        assert run_file(launcher, READER, *run_file(launcher, WRITER)) == ""


def test_it_would_in_a_sandbox_without_landlock_that_is_used_again(setup):
    with setup.without("landlock").start() as launcher:
        sandbox = launcher.acquire()
        earlier = call(load(sandbox, WRITER), "main")
        sandbox.finish()
        assert SECRET in call(load(sandbox, READER), "main", *earlier)


@pytest.mark.parametrize("off", [(), ("landlock", "container")], ids=["guarded", "unguarded"])
def test_a_file_finds_nothing_of_one_that_runs_beside_it(setup, off):
    with setup.without(*off).start() as one, setup.without(*off).start() as other:
        neighbour = call(load(one.acquire(), WRITER), "main")
        assert (SECRET in run_file(other, READER, *neighbour)) == bool(off)


@pytest.mark.parametrize("off", [(), ("landlock",)], ids=["guarded", "unguarded"])
def test_two_children_of_one_file_share_no_folder(off):
    with LOCAL.without(*off).start() as launcher:
        sandbox = launcher.acquire()
        sibling = call(load(sandbox, WRITER), "main")
        assert (SECRET in call(load(sandbox, READER), "main", *sibling)) == bool(off)


def memory_holds(pid, text):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE):
            memory.seek(int(start, 16))
            if text.encode() in memory.read(int(end, 16) - int(start, 16)):
                return True
    return False


def test_a_childs_memory_holds_neither_an_earlier_file_nor_the_services_environment(monkeypatch):
    monkeypatch.setenv("DECOY", SECRET)
    with LOCAL.start() as launcher:
        for text, expected in [(WRITER, True), ("import os\ndef main(): return os.getpid(), ''", False)] * 2:
            sandbox = launcher.acquire()
            pid, _ = call(load(sandbox, text), "main")
            assert memory_holds(pid, SECRET) == expected
            launcher.release(sandbox)


def test_the_environment_holds_only_fixed_settings_and_the_scratch_folder(setup, monkeypatch):
    monkeypatch.setenv("DECOY", SECRET)
    with setup.start() as launcher:
        environment, folder = run_file(launcher, "import os\ndef main(): return dict(os.environ), os.getcwd()")
    assert environment == ENVIRONMENT | LIBRARY_SETTINGS | {"HOME": folder, "TMPDIR": folder}


@pytest.mark.parametrize("hide", [True, False])
def test_a_lab_inside_an_allowed_package_stays_hidden(tmp_path, monkeypatch, hide):
    checks = tmp_path / "course/lab/checks.py"
    checks.parent.mkdir(parents=True)
    checks.write_text(SECRET)
    (tmp_path / "course/__init__.py").write_text("")
    (tmp_path / "course/helpers.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    with LOCAL.start(["course"], [checks.parent] if hide else []) as launcher:
        outcome = run_file(launcher, "import course.helpers\ndef main(path): return open(path).read()", str(checks))
    assert isinstance(outcome, PermissionError) if hide else outcome == SECRET


def test_the_grader_cannot_be_imported(setup):
    with setup.start() as launcher:
        assert isinstance(run_file(launcher, "def main(): import grader"), ModuleNotFoundError)


def test_an_awkward_scratch_folder_is_removed(temporary):
    awkward = """
        import os
        def main():
            os.mkdir("closed", 0)
            open(b"\\xff\\n", "w").close()
            for _ in range(1500):
                os.mkdir("deep")
                os.chdir("deep")
    """
    with LOCAL.start() as launcher:
        run_file(launcher, awkward)
        assert run_file(launcher, "def main(): return 1") == 1
        assert not [path for path in temporary.glob("*/scratch/*/*") if path.name != "work.py"]
    assert not list(temporary.iterdir())


def test_a_killed_runner_leaves_no_process_and_the_next_sweeps_its_folder(temporary):
    with LOCAL.start() as living, LOCAL.start() as launcher:
        run_file(living, "def main(): pass")
        sandbox = launcher.acquire()
        process = load(sandbox, WRITER)
        _, folder = call(process, "main")
        runner = sandbox.transport.process
        family = descendants(runner.pid)
        runner.kill()
        wait_for(lambda: not any(map(is_running, [runner.pid, *family])))
        with pytest.raises(GraderFault):
            call(process, "main")
        assert Path(folder).exists()
        launcher.release(sandbox)
        assert run_file(launcher, "def main(): return 1") == run_file(living, "def main(): return 1") == 1
        assert not Path(folder).exists()


def test_a_child_that_the_host_kills_is_our_fault():
    with LOCAL.start() as launcher:
        process = load(launcher.acquire(), WRITER)
        pid, _ = call(process, "main")
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(GraderFault):
            call(process, "main")


def test_a_file_cannot_pass_its_own_end_off_as_our_fault(setup):
    text = Path(containment_attempts.__file__).read_text()
    text += "\ndef main(): end_first_thread(lambda: (os.close(4), time.sleep(5)))"
    with setup.start() as launcher:
        assert isinstance(run_file(launcher, text), Stopped)
