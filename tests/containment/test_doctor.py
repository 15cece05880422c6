"""The self-test notices each missing guard, and `grader doctor` and `auto` act on what the host has."""

import os
import subprocess
import sys

import pytest

from grader.isolation.selftest import try_guards

pytestmark = pytest.mark.slow


AS_ROOT = {"use root's privileges"} if os.geteuid() == 0 else set()


def test_every_guard_holds(setup):
    findings = try_guards(setup.launcher, "tests", list(setup.guards_off))
    assert findings.held and not findings.failed
    assert bool(findings.landlock) == (not setup.guards_off)


@pytest.mark.parametrize(
    ("off", "noticed"),
    [
        (["landlock"], {"read the host's files", "write to the host's files"}),
        (["seccomp"], {"change a file's mode", "start a process"}),
        (["landlock", "undumpable", "capabilities"], {"open the runner's channel", *AS_ROOT}),
        (["rlimits", "supervision"], {"exceed its memory", "exceed its disk space", "exceed its threads"}),
        (
            ["landlock", "seccomp", "undumpable", "time"],
            {"open a connection", "signal another process", "open the runner's memory", "exceed its time"},
        ),
    ],
    ids=lambda names: "+".join(sorted(names)),
)
def test_a_missing_guard_is_noticed(off, noticed, monkeypatch):
    monkeypatch.setattr("grader.isolation.selftest._PATIENCE_SECONDS", 0.3)
    assert noticed <= set(try_guards("local", guards_off=off).failed)


def doctor(tmp_path, sandbox):
    environment = os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/none.sock", "GRADER_SANDBOX": sandbox}
    command = [sys.executable, "-m", "grader", "doctor"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_doctor_is_content_with_one_working_sandbox(tmp_path):
    done = doctor(tmp_path, "auto")
    assert done.returncode == 0 and "files run in the local sandbox" in done.stdout
    assert "✓ A file cannot open a connection" in done.stdout and "No Docker engine answers" in done.stdout


def test_doctor_fails_when_the_sandbox_in_use_does_not_work(tmp_path):
    done = doctor(tmp_path, "docker")
    assert done.returncode == 3 and "set GRADER_SANDBOX=local" in done.stderr


def test_on_a_kernel_without_landlock_nothing_runs_and_the_message_says_what_to_install(tmp_path):
    program = """if True:
        import errno, os, sys, pyseccomp
        rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
        rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
        rules.load()
        os.execv(sys.executable, [sys.executable, "-m", "grader", "doctor"])
    """
    environment = os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 3 and "nothing will be graded" in done.stderr
    assert "Linux 5.13" in done.stdout and "Install and start Docker" in done.stdout


def test_auto_does_not_import_the_sdk_where_no_engine_is_configured():
    program = """if True:
        import os, sys
        from grader.isolation.launchers import choose
        os.environ.pop("DOCKER_HOST", None)
        os.path.exists = lambda path: False
        assert choose("auto") == "local" and "docker" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], check=True)
